//! The solver on GPUs, with NCCL in space and in time.

mod advection;
pub mod program;
mod solves;

use std::ops::Range;

use rustfft::num_complex::Complex64;

use self::advection::Advection;
use self::program::Sizes;
use self::solves::Solves;
use super::backend::{Backend, Stored};
use super::layer::{CARRIED, FIELDS, Fields, Layer};
use crate::error::Result;
use crate::fft::TRANSFORM;
use crate::gpu::Argument::{Doubles, Index, Pointer};
use crate::gpu::{Buffer, Gpu, Kernel, Span, invalid_call};
use crate::job::Job;
use crate::sdc::gpu::GpuNodes;
use crate::sdc::timing::SOLVE;
use crate::sdc::{NODES, Nodes, Problem, Ranks, Weights, own_nodes};
use crate::spec::common::Precision;
use crate::stopwatch::Stopwatch;

/// In `largest`, where more threads would queue at the one result.
const NUMBERS_PER_THREAD: usize = 8;

pub struct OnGpu<'a> {
    gpu: Gpu,
    sizes: Sizes,
    nodes: GpuNodes<'a>,
    advection: Advection,
    solves: Solves,
    slots: Buffer,
    found: Buffer,
    integrate: Kernel,
    combine: Kernel,
    largest: Kernel,
}

impl<'a> OnGpu<'a> {
    /// It takes about so many `bytes`. Every rank of the job calls it.
    pub fn new(job: &mut Job, layer: &Layer, ranks: &'a Ranks, bytes: usize) -> Result<Self> {
        let (gpu, world) = (Gpu::claim(job)?, job.world);
        gpu.check_room(world, bytes)?;
        let (slabs, own_nodes) = (layer.rows_to_modes(1, &ranks.space)?, own_nodes(&ranks.time));
        let sizes = Sizes { layer: layer.clone(), own_nodes: own_nodes.len(), slabs };
        let module = world.agree(sizes.program().load(&gpu))?;
        let advection = Advection::new(job, &gpu, &module, &sizes, &ranks.space)?;
        let bytes = [FIELDS, CARRIED].map(|fields| sizes.bytes(fields));
        let nodes = GpuNodes::new(job, &gpu, &ranks.time, Precision::Double, bytes)?;
        let prepare = || {
            Ok(Self {
                nodes,
                advection,
                solves: Solves::new(&gpu, &module, &sizes)?,
                slots: gpu.allocate(sizes.bytes(sizes.own_nodes * CARRIED))?,
                found: gpu.allocate(size_of::<f64>())?,
                integrate: module.kernel(c"integrate")?,
                combine: module.kernel(c"combine")?,
                largest: module.kernel(c"largest")?,
                gpu,
                sizes,
            })
        };
        world.agree(prepare())
    }

    fn slot(&self, slot: usize) -> Result<Span<'_>> {
        self.slots.span().nth(slot, self.sizes.own_nodes)
    }
}

/// Each field has so many rows before, and as many columns after.
fn transposed(layer: &Layer, fields: &[Complex64], rows: usize) -> Vec<Complex64> {
    let columns = layer.field_length() / rows;
    let places = || (0..columns).flat_map(move |column| (0..rows).map(move |row| (row, column)));
    let fields = fields.chunks(layer.field_length());
    fields.flat_map(|field| places().map(|(row, column)| field[row * columns + column])).collect()
}

impl Problem for OnGpu<'_> {
    fn nodes(&mut self) -> &mut dyn Nodes {
        &mut self.nodes
    }

    fn evaluate(&mut self, state: usize, slot: usize, watch: &mut dyn Stopwatch) -> Result {
        self.advection.run(self.nodes.state(state)?, self.slot(slot)?, watch)
    }

    fn integrate(&mut self, weights: &Weights) -> Result {
        let (sizes, nodes, count) = (&self.sizes, &self.nodes, weights.sources.len());
        let constants =
            [sizes.layer.wave_number(1), sizes.layer.viscosity, sizes.layer.diffusivity];
        let numbers = weights.numbers();
        let arguments = [
            Pointer(sizes.fields(nodes.sums(0..NODES)?, NODES * CARRIED)?),
            Pointer(sizes.fields(nodes.state(nodes.start())?, FIELDS)?),
            Pointer(sizes.fields(nodes.states(weights.sources.clone())?, count * FIELDS)?),
            Pointer(sizes.fields(self.slots.span(), count * CARRIED)?),
            Index(count),
            Index(weights.targets.start),
            Index(weights.targets.end),
            Doubles(&constants),
            Doubles(&numbers),
        ];
        // SAFETY: each span holds its fields, and whatever the targets, it writes only NODES sums.
        unsafe { self.integrate.launch_over(sizes.reals(), &arguments) }
    }

    fn solve(&mut self, weights: &Weights, watch: &mut dyn Stopwatch) -> Result {
        let (nodes, start) = (&self.nodes, self.nodes.start());
        let steps = Vec::from_iter(nodes.own().map(|node| weights.implicit_step(node)));
        let (states, sums) = (nodes.states(0..start + 1)?, nodes.sums(nodes.own())?);
        watch.lap(TRANSFORM)?;
        self.solves.run(states, sums, &steps, weights.sources.contains(&start))?;
        watch.lap(SOLVE)
    }
}

impl Backend for OnGpu<'_> {
    fn load_start(&mut self, start: &Fields) -> Result {
        let layer = &self.sizes.layer;
        let fields = transposed(layer, &start.coefficients, layer.modes.len());
        self.gpu.write(&fields, self.nodes.state(self.nodes.start())?)
    }

    fn read(&mut self, stored: Stored) -> Result<Fields> {
        let span = match stored {
            Stored::Start => self.nodes.state(self.nodes.start()),
            Stored::Advection => self.slot(0),
            Stored::Sums => self.nodes.sums(self.nodes.own()),
        };
        let layer = &self.sizes.layer;
        Ok(Fields::new(layer, transposed(layer, &self.gpu.read(span?)?, layer.nz)))
    }

    fn combine(&mut self, weights: &[f64]) -> Result {
        let (sizes, count) = (&self.sizes, self.sizes.own_nodes + 1);
        if weights.len() != count {
            return Err(invalid_call(format!("{} weights for {count} states", weights.len())));
        }
        let sum = sizes.fields(self.nodes.sums(0..1)?, CARRIED)?;
        let states = sizes.fields(self.nodes.states(0..count)?, count * FIELDS)?;
        let arguments = [Pointer(sum), Pointer(states), Doubles(weights)];
        // SAFETY: the spans hold a sum and every state, and each state has a weight.
        unsafe { self.combine.launch_over(CARRIED * sizes.reals(), &arguments) }
    }

    fn largest(&mut self, parts: Range<usize>, count: usize) -> Result<f64> {
        let (numbers, found) = (self.nodes.sums(0..NODES)?.parts(parts, count)?, self.found.span());
        let length = numbers.bytes() / size_of::<f64>();
        let arguments =
            [Pointer(numbers.array(&[length], size_of::<f64>())?), Index(length), Pointer(found)];
        self.gpu.clear(found)?;
        // SAFETY: the spans hold `length` numbers and one.
        unsafe { self.largest.launch_over(length / NUMBERS_PER_THREAD, &arguments) }?;
        Ok(self.gpu.read(found)?[0])
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.gpu.stream.stopwatch()
    }
}
