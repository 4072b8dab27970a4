//! The layers on GPUs, with cuBLAS and NCCL on one stream.

use std::collections::HashMap;

use super::backend::{Backend, Groups};
use super::kernels::Kernels;
use super::layer::{Group, Schedule, Transfer};
use super::pattern::Patterns;
use crate::error::Result;
use crate::gpu::cublas::Cublas;
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, DataType, Gpu, checked_product};
use crate::job::Job;
use crate::spec::llm::ElementType;
use crate::stopwatch::Stopwatch;

pub struct OnGpu {
    gpu: Gpu,
    data_type: DataType,
    cublas: Cublas,
    /// Input, weights and output.
    matrices: [Buffer; 3],
    channels: HashMap<usize, Channel>,
    /// Those of more than one rank.
    groups: Vec<(Group, Communicator)>,
    kernels: Kernels,
    wrong: Buffer,
}

struct Channel {
    transfer: Transfer,
    send: Buffer,
    receive: Buffer,
    expected: Buffer,
}

impl OnGpu {
    pub fn new(
        job: &mut Job,
        groups: &Groups,
        schedule: &Schedule,
        number: ElementType,
    ) -> Result<Self> {
        let (gpu, world) = (Gpu::claim(job)?, job.world);
        gpu.check_room(world, schedule.elements() * number.bytes())?;
        let mut backend = world.agree(Self::prepare(gpu, groups, schedule, number))?;
        job.log.library("cublas", backend.cublas.version);
        if world.size() > 1 {
            let nccl = Nccl::load(job)?;
            for group in [Group::Tensor, Group::Data]
                .into_iter()
                .filter(|group| groups.of(*group).size() > 1)
            {
                backend.groups.push((group, nccl.join(groups.of(group))?));
            }
        }
        Ok(backend)
    }

    fn prepare(
        gpu: Gpu,
        groups: &Groups,
        schedule: &Schedule,
        number: ElementType,
    ) -> Result<Self> {
        let data_type =
            if number == ElementType::Float32 { DataType::Float32 } else { DataType::Bfloat16 };
        let kernels = Kernels::new(&gpu, data_type)?;
        let matrix = |length: usize| -> Result<_> {
            let buffer = gpu.allocate(checked_product(&[length, data_type.bytes()])?)?;
            kernels.fill_with_noise(buffer.span()).map(|()| buffer)
        };
        let channel = |(at, transfer): (usize, Transfer)| {
            let patterns = Patterns::new(transfer, groups.of(transfer.group).rank());
            let ([sends, receives], block) = (transfer.blocks(), transfer.block());
            let buffer =
                |blocks: usize| gpu.allocate(checked_product(&[blocks, block, data_type.bytes()])?);
            let (send, rows) = (buffer(sends)?, gpu.upload(&patterns.sent)?);
            kernels.fill(send.span(), rows.span(), [sends, block])?;
            Ok((
                at,
                Channel {
                    transfer,
                    send,
                    receive: buffer(receives)?,
                    expected: gpu.upload(&patterns.expected)?,
                },
            ))
        };
        let [input, weights, output] = schedule.matrices().map(matrix);
        Ok(Self {
            data_type,
            cublas: Cublas::load(&gpu)?,
            matrices: [input?, weights?, output?],
            channels: schedule.transfers().map(channel).collect::<Result<_>>()?,
            groups: Vec::new(),
            wrong: gpu.upload(&[0f64])?,
            kernels,
            gpu,
        })
    }
}

impl Backend for OnGpu {
    fn multiply(&mut self, sides: [usize; 3]) -> Result {
        self.cublas.multiply(sides, self.data_type, self.matrices.each_ref().map(Buffer::span))
    }

    fn communicate(&mut self, at: usize) -> Result {
        let Channel { transfer, send, receive, .. } = &self.channels[&at];
        let (_, peers) =
            self.groups.iter().find(|(group, _)| *group == transfer.group).expect("it has joined");
        peers.run(
            &self.gpu.stream,
            transfer.collective,
            self.data_type,
            send.span(),
            receive.span(),
        )
    }

    fn check(&mut self, at: usize) -> Result {
        let Channel { transfer, receive, expected, .. } = &self.channels[&at];
        let sides = [transfer.blocks()[1], transfer.block()];
        self.kernels.check(receive.span(), expected.span(), sides, self.wrong.span())
    }

    fn wrong_elements(&mut self) -> Result<f64> {
        Ok(self.gpu.read(self.wrong.span())?[0])
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.gpu.stream.stopwatch()
    }
}
