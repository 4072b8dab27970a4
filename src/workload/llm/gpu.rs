//! The layers on GPUs, with cuBLAS and NCCL on one stream.

use std::collections::HashMap;

use super::layer::{Group, Schedule, Transfer};
use super::pattern::{PERIOD, Patterns};
use super::{Backend, Groups, Number};
use crate::gpu::cublas::Cublas;
use crate::gpu::nccl::{self, Communicator, Nccl};
use crate::gpu::{Gpu, Kernel, Program, Span};
use crate::precision::Precision;
use crate::stopwatch::Stopwatch;
use crate::{Job, Result};

pub struct OnGpu {
    gpu: Gpu,
    number: Number,
    cublas: Cublas,
    /// Input, weights and output.
    matrices: [Span; 3],
    channels: HashMap<usize, Channel>,
    /// Those of more than one rank.
    groups: Vec<(Group, Communicator)>,
    check: Kernel,
    wrong: Span,
}

struct Channel {
    transfer: Transfer,
    send: Span,
    receive: Span,
    expected: Span,
}

impl OnGpu {
    pub fn new(
        job: &mut Job,
        groups: &Groups,
        schedule: &Schedule,
        number: Number,
    ) -> Result<Self> {
        let (gpu, world) = (Gpu::claim(job)?, job.world);
        gpu.check_room(world, schedule.elements() * number.bytes())?;
        let mut own = world.agree(Self::prepare(gpu, groups, schedule, number))?;
        job.log.library("cublas", own.cublas.version());
        if world.size() > 1 {
            let nccl = Nccl::load(job)?;
            for group in [Group::Tensor, Group::Data]
                .into_iter()
                .filter(|group| groups.of(*group).size() > 1)
            {
                own.groups.push((group, nccl.join(groups.of(group))?));
            }
        }
        Ok(own)
    }

    fn prepare(gpu: Gpu, groups: &Groups, schedule: &Schedule, number: Number) -> Result<Self> {
        let constants =
            [("PERIOD", PERIOD), ("IS_BFLOAT16", usize::from(number == Number::Bfloat16))];
        let module = Program::new(Precision::Single, &constants, &[include_str!("kernels.cu")])
            .load(&gpu)?;
        let (fill, fill_with_noise) = (module.kernel(c"fill")?, module.kernel(c"fill_with_noise")?);
        let matrix = |length: usize| -> Result<_> {
            let span = gpu.allocate(length * number.bytes())?;
            fill_with_noise.over(length, &[span.address, length as u64]).map(|()| span)
        };
        let channel = |(at, transfer): (usize, Transfer)| {
            let patterns = Patterns::new(transfer, groups.of(transfer.group).rank());
            let ([sends, receives], block) = (transfer.blocks(), transfer.block());
            let buffer = |blocks: usize| gpu.allocate(blocks * block * number.bytes());
            let (send, rows) = (buffer(sends)?, gpu.upload(&patterns.sent)?);
            fill.over(sends * block, &[send.address, rows.address, sends as u64, block as u64])?;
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
            number,
            cublas: Cublas::load(&gpu)?,
            matrices: [input?, weights?, output?],
            channels: schedule.transfers().map(channel).collect::<Result<_>>()?,
            groups: Vec::new(),
            check: module.kernel(c"check")?,
            wrong: gpu.upload(&[0f64])?,
            gpu,
        })
    }
}

impl Backend for OnGpu {
    fn multiply(&mut self, sides: [usize; 3]) -> Result {
        self.cublas.multiply(sides, self.number == Number::Bfloat16, self.matrices)
    }

    fn communicate(&mut self, at: usize) -> Result {
        let Channel { transfer, send, receive, .. } = self.channels[&at];
        let (_, peers) =
            self.groups.iter().find(|own| own.0 == transfer.group).expect("it has joined");
        let number = if self.number == Number::Float32 {
            nccl::Number::Float32
        } else {
            nccl::Number::Bfloat16
        };
        peers.run(&self.gpu.stream, transfer.collective, number, send, receive)
    }

    fn check(&mut self, at: usize) -> Result {
        let Channel { transfer, receive, expected, .. } = self.channels[&at];
        let (blocks, block) = (transfer.blocks()[1], transfer.block());
        self.check.over(
            blocks * block,
            &[receive.address, expected.address, blocks as u64, block as u64, self.wrong.address],
        )
    }

    fn wrong_elements(&mut self) -> Result<f64> {
        Ok(self.gpu.read(self.wrong)?[0])
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.gpu.stream.stopwatch()
    }
}
