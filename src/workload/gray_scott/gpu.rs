//! The solver on GPUs: the slab transform in space, and NCCL in time.

use std::ops::Range;

use super::scheme::{self, DECAY, DIFFUSION, FEED, NODES, Weights};
use super::solver::{Backend, own_nodes};
use crate::fft::Slabs;
use crate::fft::check::Engine;
use crate::fft::gpu::slab::{Pair, Transform};
use crate::fft::gpu::{FieldKernels, Slab, SlabArguments};
use crate::gpu::nccl::{Communicator, Nccl, Number};
use crate::gpu::{Gpu, Kernel, Program, Span};
use crate::precision::Precision;
use crate::world::{Collective, World};
use crate::{Job, Result};

pub struct OnGpu<'a> {
    slabs: Slabs,
    precision: Precision,
    time: &'a World,
    peers_in_time: Option<Communicator>,
    transform: Transform,
    fields: FieldKernels,
    grids: Vec<Pair>,
    states: Span,
    sums: Span,
    wave_numbers: Span,
    /// Each set of weights so far, and its place on the GPU.
    uploaded: Vec<(Vec<f64>, Span)>,
    kernels: Kernels,
}

struct Kernels {
    state_to_grids: Kernel,
    react: Kernel,
    integrate: Kernel,
    solve: Kernel,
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
            let rows = slabs.y_of(slabs.rank).len();
            let constants = [("NX", slabs.nx), ("ROWS", rows), ("NZ", slabs.nz), ("NODES", NODES)];
            let module =
                Program::new(precision, &constants, &[include_str!("kernels.cu")]).load(&gpu)?;
            Ok(Self {
                slabs: slabs.clone(),
                precision,
                time,
                peers_in_time: None,
                fields: FieldKernels::new(&gpu, precision)?,
                grids: (0..count).map(|_| transform.pair()).collect::<Result<_>>()?,
                transform,
                states: gpu.allocate(count * state)?,
                sums: gpu.allocate(NODES * state)?,
                wave_numbers: gpu.upload(&scheme::wave_numbers(slabs).concat())?,
                uploaded: Vec::new(),
                kernels: Kernels {
                    state_to_grids: module.kernel(c"state_to_grids")?,
                    react: module.kernel(c"react")?,
                    integrate: module.kernel(c"integrate")?,
                    solve: module.kernel(c"solve")?,
                },
            })
        };
        let own = world.agree(prepare())?;
        let peers_in_time = (time.size() > 1).then(|| Nccl::load(job)?.join(time)).transpose()?;
        Ok(Self { peers_in_time, ..own })
    }

    fn last(&self) -> usize {
        self.grids.len() - 1
    }

    fn state(&self, state: usize) -> Span {
        self.states.nth(state, self.grids.len())
    }

    fn modes(&self) -> usize {
        self.slabs.lengths()[1]
    }

    fn numbers(&mut self, weights: &Weights) -> Result<Span> {
        let one = if self.slabs.rank == 0 { self.slabs.points() as f64 } else { 0.0 };
        let Weights { start, quadrature, implicit, .. } = weights;
        let numbers = [
            &DIFFUSION[..],
            &[FEED, DECAY, one],
            start,
            quadrature.as_flattened(),
            implicit.as_flattened(),
        ]
        .concat();
        if let Some((_, span)) = self.uploaded.iter().find(|known| known.0 == numbers) {
            return Ok(*span);
        }
        let span = self.fields.gpu.upload(&numbers)?;
        self.uploaded.push((numbers, span));
        Ok(span)
    }

    fn peers(&self) -> &Communicator {
        self.peers_in_time.as_ref().expect("only several ranks in time communicate")
    }
}

impl Backend for OnGpu<'_> {
    fn grid(&mut self, grid: usize) -> Box<dyn Engine + '_> {
        Box::new(Slab::new(&self.transform, self.grids[grid], &self.fields))
    }

    fn signal(&mut self, grid: usize) -> Result<Vec<f64>> {
        let (gpu, slab) = (&self.fields.gpu, self.grids[grid].x_slab);
        match self.precision {
            Precision::Single => Ok(gpu.read::<f32>(slab)?.into_iter().map(f64::from).collect()),
            Precision::Double => gpu.read(slab),
        }
    }

    fn state_to_grids(&mut self, state: usize, grid: usize) -> Result {
        let [u, v] = [grid, self.last()].map(|grid| self.grids[grid].y_slab.address);
        let scale = 1.0 / self.slabs.points() as f64;
        self.kernels
            .state_to_grids
            .over(self.modes(), &[self.state(state).address, u, v, scale.to_bits()])
    }

    fn start_from_grids(&mut self) -> Result {
        let mut grids = [0, self.last()].into_iter().enumerate();
        grids.try_for_each(|(field, grid)| {
            self.fields.gpu.copy(self.grids[grid].y_slab, self.state(self.last()).nth(field, 2))
        })
    }

    fn react(&mut self, grid: usize) -> Result {
        let ([u, v], count) = (
            [grid, self.last()].map(|grid| self.grids[grid].x_slab.address),
            self.slabs.lengths()[0],
        );
        self.kernels.react.over(count, &[u, v, count as u64])
    }

    fn integrate(&mut self, weights: &Weights, states: Range<usize>) -> Result {
        let mut arguments = vec![
            self.sums.address,
            self.state(self.last()).address,
            self.state(states.start).address,
            states.len() as u64,
            self.wave_numbers.address,
            self.numbers(weights)?.address,
            weights.targets.start as u64,
            weights.targets.end as u64,
        ];
        arguments.extend(self.grids[..states.len()].iter().map(|grid| grid.y_slab.address));
        self.kernels.integrate.over(self.modes(), &arguments)
    }

    fn reduce(&mut self) -> Result {
        let number =
            if self.precision == Precision::Single { Number::Float32 } else { Number::Float64 };
        let own = self.sums.nth(self.time.rank(), self.time.size());
        self.peers().run(&self.fields.gpu.stream, Collective::ReduceScatter, number, self.sums, own)
    }

    fn solve(&mut self, state: usize, node: usize, step: f64) -> Result {
        let [u, v] = DIFFUSION.map(|diffusion| (step * diffusion).to_bits());
        let arguments = [
            self.state(state).address,
            self.sums.nth(node, NODES).address,
            self.wave_numbers.address,
            u,
            v,
        ];
        self.kernels.solve.over(self.modes(), &arguments)
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result {
        self.fields.gpu.copy(self.state(from), self.state(to))
    }

    fn share_start(&mut self) -> Result {
        self.peers().broadcast(
            &self.fields.gpu.stream,
            self.time.size() - 1,
            self.state(self.last()),
        )
    }
}
