//! The two GPU engines.

mod exchange;
mod field;
mod fused;
mod layout;
mod local;
mod routes;
pub mod slab;

pub use self::field::FieldKernels;
use self::slab::Peers;
use super::check::{Domain, Engine};
use super::measure::measure;
use super::reference::Part;
use super::{Direction, Slabs};
use crate::error::Result;
use crate::gpu::cufftmp::{self, Cufftmp, Problem};
use crate::gpu::nccl::Nccl;
use crate::gpu::nvshmem::{self, Nvshmem};
use crate::gpu::{Gpu, Graph};
use crate::job::Job;
use crate::spec::common::name_of;
pub use crate::spec::fft::SlabArguments;
use crate::spec::fft::{self as arguments, Arguments, Axis, Backend};
use crate::stopwatch::{Stopwatch, Untimed};

/// The first releases in which cuFFTMp can use NCCL.
const CUFFTMP_WITH_NCCL: [i32; 3] = [12, 6, 0];
const NCCL_FOR_CUFFTMP: [i32; 3] = [2, 30, 7];

pub(super) fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let (gpu, world) = (Gpu::claim(job)?, job.world);
    let (shape, slabs) = Slabs::of_options(arguments, world, gpu.memory_share()?)?;
    let fields = world.agree(FieldKernels::new(&gpu, arguments.precision))?;
    if arguments.engine == arguments::Engine::Cufftmp {
        let plan = plan_cufftmp(arguments, job, &gpu, &slabs)?;
        let engine = Library { plan, fields, is_split_along_y: arguments.dist == Axis::Y };
        return measure(arguments, job, &shape, &slabs, Box::new(engine));
    }
    let backend = arguments.backend.unwrap_or(Backend::Nccl);
    job.log.setting("backend", name_of(backend));
    let nvshmem = (backend == Backend::Nvshmem).then(|| Nvshmem::start(job)).transpose()?;
    let passed = {
        let peers = nvshmem.as_ref().map_or(Peers::OverNccl(world), Peers::OverNvshmem);
        let (precision, options) = (arguments.precision, arguments.slab);
        let transform = slab::Transform::new(job, peers, &gpu, slabs.clone(), precision, options)?;
        gpu.check_room(world, transform.pair_bytes())?;
        let pair = world.agree(transform.pair())?;
        let mut engine = Slab::new(&transform, &pair, &fields);
        // NVSHMEM's barrier can't always be captured: between ranks on one GPU, it waits on the host.
        engine.wants_graph = !options.no_graph && nvshmem.is_none();
        job.log.setting("graph", engine.wants_graph);
        measure(arguments, job, &shape, &slabs, Box::new(engine))?
    };
    nvshmem.map_or(Ok(()), |nvshmem| nvshmem.finish(world, &gpu)).map(|()| passed)
}

fn plan_cufftmp(
    arguments: &Arguments,
    job: &mut Job,
    gpu: &Gpu,
    slabs: &Slabs,
) -> Result<cufftmp::Plan> {
    let (world, is_split_along_y) = (job.world, arguments.dist == Axis::Y);
    let library = world.agree(Cufftmp::load())?;
    job.log.library("cufftmp", library.version);
    // The slab, and a work area of the same size for each plan.
    let slab = slabs.lengths().into_iter().max().unwrap_or(0) * arguments.precision.complex_bytes();
    gpu.check_room(world, slab * (2 + usize::from(slabs.is_real)))?;
    let backend = arguments.backend.unwrap_or(Backend::Nvshmem);
    job.log.setting("backend", name_of(backend));
    let peers = match backend {
        Backend::Nvshmem => {
            job.log.library("nvshmem", world.agree(nvshmem::version())?);
            None
        }
        Backend::Nccl => {
            let nccl = Nccl::load(job)?;
            let is_recent =
                library.version >= CUFFTMP_WITH_NCCL && nccl.version >= NCCL_FOR_CUFFTMP;
            let too_old = || {
                "--backend nccl needs cuFFTMp 12.6 and NCCL 2.30.7, or newer; use those, or --backend nvshmem".to_owned()
            };
            world.agree(is_recent.then_some(()).ok_or_else(too_old))?;
            Some(nccl.join(world)?)
        }
    };
    let problem = Problem {
        sides: &slabs.shape.0,
        precision: arguments.precision,
        is_real: slabs.is_real,
        is_split_along_y,
    };
    library.plan(gpu, world, peers.as_ref(), &problem)
}

/// cuFFTMp, which works in place.
struct Library {
    plan: cufftmp::Plan,
    fields: FieldKernels,
    is_split_along_y: bool,
}

impl Engine for Library {
    fn load(&mut self, signal: &Part) -> Result {
        self.fields.fill(self.plan.data(), signal)
    }

    fn compare(&mut self, _: Domain, expected: &Part) -> Result<[f64; 2]> {
        self.fields.compare(self.plan.data(), expected)
    }

    fn transform(&mut self, direction: Direction, _: &mut dyn Stopwatch) -> Result {
        self.plan.run(direction)
    }

    fn scale_signal(&mut self, factor: f64) -> Result {
        self.fields.scale(self.plan.data(), factor)
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.fields.gpu.stream.stopwatch()
    }

    fn is_signal_in_y_slab(&self) -> bool {
        self.is_split_along_y
    }

    fn close(self: Box<Self>) -> Result {
        self.plan.close()
    }
}

/// Our slab transform, with the grid that it works on.
pub struct Slab<'a, 'heap> {
    transform: &'a slab::Transform<'heap>,
    pair: &'a slab::Pair<'heap>,
    fields: &'a FieldKernels,
    wants_graph: bool,
    graph: Option<Graph>,
}

impl<'a, 'heap> Slab<'a, 'heap> {
    pub fn new(
        transform: &'a slab::Transform<'heap>,
        pair: &'a slab::Pair<'heap>,
        fields: &'a FieldKernels,
    ) -> Self {
        Self { transform, pair, fields, wants_graph: false, graph: None }
    }
}

impl Engine for Slab<'_, '_> {
    fn load(&mut self, signal: &Part) -> Result {
        self.fields.fill(self.pair.x_slab(), signal)
    }

    fn compare(&mut self, domain: Domain, expected: &Part) -> Result<[f64; 2]> {
        self.fields.compare([self.pair.x_slab(), self.pair.y_slab()][domain as usize], expected)
    }

    fn transform(&mut self, direction: Direction, watch: &mut dyn Stopwatch) -> Result {
        self.transform.run(direction, self.pair, watch)
    }

    /// The graph is captured here, once a plain cycle has made NCCL's connections.
    fn cycle(&mut self) -> Result {
        let both = || {
            self.transform.run(Direction::Forward, self.pair, &mut Untimed)?;
            self.transform.run(Direction::Inverse, self.pair, &mut Untimed)
        };
        if self.wants_graph && self.graph.is_none() {
            self.graph = Some(self.fields.gpu.stream.capture(both)?);
        }
        self.graph.as_ref().map_or_else(both, Graph::launch)
    }

    fn scale_signal(&mut self, factor: f64) -> Result {
        self.fields.scale(self.pair.x_slab(), factor)
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.fields.gpu.stream.stopwatch()
    }
}

#[cfg(test)]
pub fn program_variants() -> Vec<crate::gpu::Program> {
    use crate::spec::common::Precision;

    let mut programs = Vec::new();
    for precision in [Precision::Single, Precision::Double] {
        programs.push(field::program(precision));
        // A 2D grid on one rank, and a 3D grid that its ranks don't divide.
        for (sides, ranks) in [([500, 301, 1], 1), ([50, 37, 21], 3)] {
            let layout = layout::Layout::example(sides, false, ranks, precision);
            programs.push(local::pack_program(&layout).unwrap());
        }
        programs.extend(fused::program_variants(precision));
    }
    programs
}
