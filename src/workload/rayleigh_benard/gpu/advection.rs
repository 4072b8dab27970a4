//! The advection on GPUs: `advection.cu` around cuFFT's batches and NCCL's all-to-all.

use super::program::{COMPLEX_BYTES, Sizes, WARP};
use crate::direction::Direction::{self, Forward, Inverse};
use crate::error::Result;
use crate::fft::{EXCHANGE, Slabs, TRANSFORM};
use crate::gpu::Argument::{Double, Pointer};
use crate::gpu::cufft::{Batch, Cufft, Plan};
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, Gpu, Kernel, Module, Span};
use crate::job::Job;
use crate::rayleigh_benard::layer::{CARRIED, FACTORS};
use crate::spec::common::Precision;
use crate::stopwatch::Stopwatch;
use crate::world::World;

pub struct Advection {
    gpu: Gpu,
    sizes: Sizes,
    slopes: Buffer,
    columns: Buffer,
    lines: Buffer,
    /// The other ranks, and the blocks. One rank's blocks are its columns.
    exchange: Option<(Communicator, Buffer)>,
    /// Along z and x for the factors, then along x and z for the products.
    plans: Vec<Plan>,
    differentiate: Kernel,
    spread: Kernel,
    pad: Kernel,
    multiply: Kernel,
    cut: Kernel,
    fit: Kernel,
}

impl Advection {
    /// Every rank of the job calls it.
    pub fn new(
        job: &mut Job,
        gpu: &Gpu,
        module: &Module,
        sizes: &Sizes,
        space: &World,
    ) -> Result<Self> {
        let (world, [points, rows]) = (job.world, sizes.layer.padded());
        let (own_rows, [in_blocks, in_columns]) = (sizes.slabs.planes(), sizes.slabs.lengths());
        let factors = |length: usize| gpu.allocate(FACTORS * length * COMPLEX_BYTES);
        let cufft = world.agree(Cufft::load())?;
        job.log.library("cufft", cufft.version);
        let exchange = (space.size() > 1).then(|| -> Result<_> {
            let blocks = world.agree(factors(in_blocks))?;
            Ok((Nccl::load(job)?.join(space)?, blocks))
        });
        let exchange = exchange.transpose()?;
        let (z, x, modes) = ([rows], [points], sizes.layer.modes.len());
        let along_z =
            |fields| Batch { sides: &z, is_real: false, count: fields * modes, is_columns: true };
        let along_x = |fields: usize| Batch {
            sides: &x,
            is_real: false,
            count: fields.div_ceil(2) * own_rows,
            is_columns: false,
        };
        let batches = [along_z(FACTORS), along_x(FACTORS), along_x(CARRIED), along_z(CARRIED)];
        let prepare = || {
            Ok(Self {
                gpu: gpu.clone(),
                sizes: sizes.clone(),
                slopes: gpu.allocate(sizes.bytes(CARRIED))?,
                columns: factors(in_columns)?,
                lines: gpu.allocate(FACTORS / 2 * own_rows * points * COMPLEX_BYTES)?,
                exchange,
                plans: cufft.plans(gpu, Precision::Double, &batches)?,
                differentiate: module.tiled_kernel(c"differentiate", WARP, 0)?,
                spread: module.kernel(c"spread")?,
                pad: module.kernel(c"pad")?,
                multiply: module.kernel(c"multiply")?,
                cut: module.kernel(c"cut")?,
                fit: module.kernel(c"fit")?,
            })
        };
        world.agree(prepare())
    }

    pub fn run(&self, state: Span, advection: Span, watch: &mut dyn Stopwatch) -> Result {
        let Sizes { layer, slabs, .. } = &self.sizes;
        let [state, advection] = [state, advection].map(|span| self.sizes.fields(span, CARRIED));
        let (columns, lines) = (self.columns.span(), self.lines.span());
        let blocks = self.exchange.as_ref().map_or(columns, |(_, blocks)| blocks.span());
        let [state, advection, slopes, in_columns, in_blocks, in_lines] =
            [state?, advection?, self.slopes.span(), columns, blocks, lines].map(Pointer);
        let (k, grid_points) = (Double(layer.wave_number(1)), slabs.planes() * layer.padded()[0]);
        let [per_block, per_column] = slabs.lengths();
        // SAFETY: the two spans were checked above, and `new` made the buffers for the sizes that
        // the kernels were compiled for.
        unsafe {
            self.differentiate.launch_over(CARRIED * 4 * layer.modes.len(), &[state, slopes])?;
            self.spread.launch_over(per_column, &[state, slopes, in_columns, k])?;
            self.plans[0].run(columns, Inverse)?;
            self.exchange(Inverse, FACTORS, watch)?;
            self.pad.launch_over(grid_points, &[in_blocks, in_lines])?;
            self.plans[1].run(lines, Inverse)?;
            self.multiply.launch_over(grid_points, &[in_lines])?;
            self.plans[2].run(lines, Forward)?;
            self.cut.launch_over(per_block, &[in_lines, in_blocks])?;
            self.exchange(Forward, CARRIED, watch)?;
            self.plans[3].run(columns, Forward)?;
            self.fit.launch_over(layer.field_length(), &[in_columns, advection])
        }
    }

    /// Forward from the blocks to the columns, and inverse the other way.
    fn exchange(&self, direction: Direction, fields: usize, watch: &mut dyn Stopwatch) -> Result {
        let Some((peers, blocks)) = &self.exchange else { return Ok(()) };
        let slabs = Slabs { nz: fields, ..self.sizes.slabs.clone() };
        let in_blocks = |peer| slabs.packed_for(peer, 0..slabs.planes());
        let in_columns = |peer| slabs.received_from(peer, 0..slabs.x_of(peer).len());
        watch.lap(TRANSFORM)?;
        peers.transpose(
            &self.gpu.stream,
            direction,
            |peer| blocks.span().slice(in_blocks(peer), COMPLEX_BYTES),
            |peer| self.columns.span().slice(in_columns(peer), COMPLEX_BYTES),
        )?;
        watch.lap(EXCHANGE)
    }
}
