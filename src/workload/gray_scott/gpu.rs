//! The solver on GPUs: the slab transform in space, and NCCL in time.

use std::ops::Range;

use super::kernels::Kernels;
use super::scheme::{DIFFUSION, NODES, Weights};
use super::solver::{Backend, own_nodes};
use crate::error::Result;
use crate::fft::Slabs;
use crate::fft::check::Engine;
use crate::fft::gpu::slab::{Pair, Transform};
use crate::fft::gpu::{FieldKernels, Slab, SlabArguments};
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, DataType, Gpu, Span};
use crate::job::Job;
use crate::spec::common::Precision;
use crate::world::{Collective, World};

pub struct OnGpu<'a> {
    slabs: Slabs,
    precision: Precision,
    time: &'a World,
    peers_in_time: Option<Communicator>,
    transform: Transform,
    fields: FieldKernels,
    grids: Vec<Pair>,
    states: Buffer,
    sums: Buffer,
    kernels: Kernels,
}

impl<'a> OnGpu<'a> {
    pub fn new(
        job: &mut Job,
        slabs: &Slabs,
        space: &World,
        time: &'a World,
        precision: Precision,
    ) -> Result<Self> {
        let (gpu, world, count) = (Gpu::claim(job)?, job.world, own_nodes(time).len() + 1);
        let transform =
            Transform::new(job, space, &gpu, slabs.clone(), precision, SlabArguments::default())?;
        let state = 2 * slabs.lengths()[1] * precision.complex_bytes();
        gpu.check_room(world, count * transform.pair_bytes() + (count + NODES) * state)?;
        let prepare = || {
            Ok(Self {
                kernels: Kernels::new(&gpu, slabs, precision)?,
                slabs: slabs.clone(),
                precision,
                time,
                peers_in_time: None,
                fields: FieldKernels::new(&gpu, precision)?,
                grids: (0..count).map(|_| transform.pair()).collect::<Result<_>>()?,
                transform,
                states: gpu.allocate(count * state)?,
                sums: gpu.allocate(NODES * state)?,
            })
        };
        let backend = world.agree(prepare())?;
        let peers_in_time = (time.size() > 1).then(|| Nccl::load(job)?.join(time)).transpose()?;
        Ok(Self { peers_in_time, ..backend })
    }

    fn last(&self) -> usize {
        self.grids.len() - 1
    }

    fn state(&self, state: usize) -> Result<Span<'_>> {
        self.states.span().nth(state, self.grids.len())
    }

    fn peers(&self) -> &Communicator {
        self.peers_in_time.as_ref().expect("only several ranks in time communicate")
    }
}

impl Backend for OnGpu<'_> {
    fn grid(&mut self, grid: usize) -> Box<dyn Engine + '_> {
        Box::new(Slab::new(&self.transform, &self.grids[grid], &self.fields))
    }

    fn signal(&mut self, grid: usize) -> Result<Vec<f64>> {
        let (gpu, slab) = (&self.fields.gpu, self.grids[grid].x_slab());
        match self.precision {
            Precision::Single => Ok(gpu.read::<f32>(slab)?.into_iter().map(f64::from).collect()),
            Precision::Double => gpu.read(slab),
        }
    }

    fn state_to_grids(&mut self, state: usize, grid: usize) -> Result {
        let spectra = [grid, self.last()].map(|grid| self.grids[grid].y_slab());
        self.kernels.state_to_grids(self.state(state)?, spectra, 1.0 / self.slabs.points() as f64)
    }

    fn start_from_grids(&mut self) -> Result {
        let start = self.state(self.last())?;
        let mut grids = [0, self.last()].into_iter().enumerate();
        grids.try_for_each(|(field, grid)| {
            self.fields.gpu.copy(self.grids[grid].y_slab(), start.nth(field, 2)?)
        })
    }

    fn react(&mut self, grid: usize) -> Result {
        self.kernels.react([grid, self.last()].map(|grid| self.grids[grid].x_slab()))
    }

    fn integrate(&mut self, weights: &Weights, states: Range<usize>) -> Result {
        let (start, bytes) = (self.state(self.last())?, self.state(0)?.bytes());
        let reactions = Vec::from_iter(self.grids[..states.len()].iter().map(Pair::y_slab));
        let states = self.states.span().slice(states.start * bytes..states.end * bytes, 1)?;
        self.kernels.integrate(self.sums.span(), weights, start, states, &reactions)
    }

    fn reduce(&mut self) -> Result {
        let data_type =
            if self.precision == Precision::Single { DataType::Float32 } else { DataType::Float64 };
        let (stream, sums) = (&self.fields.gpu.stream, self.sums.span());
        let share = sums.nth(self.time.rank(), self.time.size())?;
        self.peers().run(stream, Collective::ReduceScatter, data_type, sums, share)
    }

    fn solve(&mut self, state: usize, node: usize, step: f64) -> Result {
        let factors = DIFFUSION.map(|diffusion| step * diffusion);
        self.kernels.solve(self.state(state)?, self.sums.span().nth(node, NODES)?, factors)
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result {
        self.fields.gpu.copy(self.state(from)?, self.state(to)?)
    }

    fn share_start(&mut self) -> Result {
        let start = self.state(self.last())?;
        self.peers().broadcast(&self.fields.gpu.stream, self.time.size() - 1, start)
    }
}
