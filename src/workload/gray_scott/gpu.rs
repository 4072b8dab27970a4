//! The solver on GPUs: the slab transform in space, and NCCL in time.

use super::kernels::Kernels;
use super::solver::Backend;
use crate::error::Result;
use crate::fft::Slabs;
use crate::fft::check::Engine;
use crate::fft::gpu::slab::{Pair, Peers, Transform};
use crate::fft::gpu::{FieldKernels, Slab, SlabArguments};
use crate::gpu::Gpu;
use crate::job::Job;
use crate::sdc::gpu::GpuNodes;
use crate::sdc::{NODES, Nodes, Weights, own_nodes};
use crate::spec::common::Precision;
use crate::spec::gray_scott::Arguments;
use crate::world::World;

pub struct OnGpu<'a> {
    slabs: Slabs,
    precision: Precision,
    nodes: GpuNodes<'a>,
    transform: Transform<'static>,
    fields: FieldKernels,
    grids: Vec<Pair<'static>>,
    kernels: Kernels,
}

impl<'a> OnGpu<'a> {
    pub fn new(
        job: &mut Job,
        slabs: &Slabs,
        space: &World,
        time: &'a World,
        &Arguments { precision, kernels, .. }: &Arguments,
    ) -> Result<Self> {
        let (gpu, world, count) = (Gpu::claim(job)?, job.world, own_nodes(time).len() + 1);
        let transform = Transform::new(
            job,
            Peers::OverNccl(space),
            &gpu,
            slabs.clone(),
            precision,
            SlabArguments { kernels, ..SlabArguments::default() },
        )?;
        let state = 2 * slabs.lengths()[1] * precision.complex_bytes();
        gpu.check_room(world, count * transform.pair_bytes() + (count + NODES) * state)?;
        let nodes = GpuNodes::new(job, &gpu, time, precision, [state; 2])?;
        let prepare = || {
            Ok(Self {
                kernels: Kernels::new(&gpu, slabs, precision)?,
                slabs: slabs.clone(),
                precision,
                nodes,
                fields: FieldKernels::new(&gpu, precision)?,
                grids: (0..count).map(|_| transform.pair()).collect::<Result<_>>()?,
                transform,
            })
        };
        world.agree(prepare())
    }

    fn last(&self) -> usize {
        self.grids.len() - 1
    }
}

impl Backend for OnGpu<'_> {
    fn nodes(&mut self) -> &mut dyn Nodes {
        &mut self.nodes
    }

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
        self.kernels.state_to_grids(
            self.nodes.state(state)?,
            spectra,
            1.0 / self.slabs.points() as f64,
        )
    }

    fn start_from_grids(&mut self) -> Result {
        let start = self.nodes.state(self.last())?;
        let mut grids = [0, self.last()].into_iter().enumerate();
        grids.try_for_each(|(field, grid)| {
            self.fields.gpu.copy(self.grids[grid].y_slab(), start.nth(field, 2)?)
        })
    }

    fn react(&mut self, grid: usize) -> Result {
        self.kernels.react([grid, self.last()].map(|grid| self.grids[grid].x_slab()))
    }

    fn integrate(&mut self, weights: &Weights) -> Result {
        let (nodes, sources) = (&self.nodes, weights.sources.clone());
        let reactions = Vec::from_iter(self.grids[..sources.len()].iter().map(Pair::y_slab));
        let (start, states) = (nodes.state(self.last())?, nodes.states(sources)?);
        self.kernels.integrate(nodes.sums(0..NODES)?, weights, start, states, &reactions)
    }

    fn solve(&mut self, state: usize, node: usize, factors: [f64; 2]) -> Result {
        self.kernels.solve(self.nodes.state(state)?, self.nodes.sums(node..node + 1)?, factors)
    }
}
