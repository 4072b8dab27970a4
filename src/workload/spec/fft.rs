//! The FFT bench's options.

use clap::{Args, ValueEnum};

use super::common::{Precision, RankCounts, Refusal, WorkloadOptions, name_of, within};
use super::shape::Shape;

#[derive(Args)]
pub struct Arguments {
    /// What computes the transform
    #[arg(long, value_enum, default_value_t = Engine::Cpu)]
    pub engine: Engine,
    /// The grid: N for a cube, XxYxZ, XxY, or `max` for the largest power of two that fits each rank
    #[arg(short = 'n', long, default_value = "128")]
    pub size: Size,
    /// The precision of each real number
    #[arg(long, value_enum, default_value_t = Precision::Single)]
    pub precision: Precision,
    /// The signal's values
    #[arg(long, value_enum, default_value_t = Input::Complex)]
    pub input: Input,
    /// The axis along which the ranks share the signal
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Axis::X)]
    pub dist: Axis,
    /// Whether to time it, or only to check it
    #[arg(long, value_enum, default_value_t = Mode::Perf)]
    pub mode: Mode,
    /// Timed cycles, each a forward and an inverse transform
    #[arg(short, long, default_value_t = 10, value_parser = within::<u32>(1, 1_000_000))]
    pub cycles: u32,
    /// Untimed cycles before those
    #[arg(long, default_value_t = 2, value_parser = within::<u32>(0, 1_000_000))]
    pub warmup: u32,
    /// cpu: threads for each rank [default: its share of the host's cores]
    #[arg(long, value_parser = within::<u16>(1, 1024))]
    pub threads: Option<u16>,
    /// What moves the data; for cufftmp, nccl needs cuFFTMp 12.6 [default: nccl for slab, nvshmem for cufftmp]
    #[arg(long, value_enum)]
    pub backend: Option<Backend>,
    #[command(flatten)]
    pub slab: SlabArguments,
}

#[derive(Args, Clone, Copy, Default)]
pub struct SlabArguments {
    /// slab: exchange in this many chunks, each while the next is being transformed [default: 1]
    #[arg(long, value_parser = within::<u16>(1, 64))]
    pub chunks: Option<u16>,
    /// slab: what does the local transforms [default: fused where that is known to be faster]
    #[arg(long, value_enum)]
    pub kernels: Option<Kernels>,
    /// slab over nccl: launch each kernel by itself, and not a CUDA graph of the cycle
    #[arg(long)]
    pub no_graph: bool,
    /// slab: pack and exchange even on one rank
    #[arg(long)]
    pub force_exchange: bool,
    /// slab over nvshmem: store only within groups of this many ranks, and put to the others [default: store to every rank in reach]
    #[arg(long, value_parser = within::<u32>(1, 1_000_000))]
    pub store_ranks: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    /// rustfft, with MPI between the ranks
    Cpu,
    /// Local transforms on each GPU, with NCCL or NVSHMEM between them
    Slab,
    /// NVIDIA's cuFFTMp
    Cufftmp,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mode {
    Perf,
    Test,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Input {
    Complex,
    Real,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Axis {
    X,
    Y,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Backend {
    Nvshmem,
    Nccl,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kernels {
    Cufft,
    Fused,
}

#[derive(Clone)]
pub enum Size {
    Given(Shape),
    Largest,
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        if typed.eq_ignore_ascii_case("max") {
            return Ok(Self::Largest);
        }
        typed.parse().map(Self::Given)
    }
}

impl Arguments {
    /// The options that only some engines have, with whether each was given.
    fn engine_options(&self) -> [(&'static str, &'static [Engine], bool); 7] {
        let slab = self.slab;
        [
            ("threads", &[Engine::Cpu], self.threads.is_some()),
            ("backend", &[Engine::Slab, Engine::Cufftmp], self.backend.is_some()),
            ("chunks", &[Engine::Slab], slab.chunks.is_some()),
            ("kernels", &[Engine::Slab], slab.kernels.is_some()),
            ("no_graph", &[Engine::Slab], slab.no_graph),
            ("force_exchange", &[Engine::Slab], slab.force_exchange),
            ("store_ranks", &[Engine::Slab], slab.store_ranks.is_some()),
        ]
    }

    /// What `slab` keeps in NVSHMEM's heap: the largest rank's packed blocks and its spectrum.
    #[allow(dead_code, reason = "only the planner asks")]
    pub fn heap_bytes(&self, ranks: usize) -> Option<u64> {
        let Size::Given(shape) = &self.size else { return None };
        let sides = self.stored_shape(shape).complex_sides(self.input == Input::Real);
        let [x, y, z] = sides.map(|side| side as u64);
        let share = |side: u64| side.div_ceil(ranks as u64);
        Some((share(x) * y + x * share(y)) * z * 2 * self.precision.real_bytes() as u64)
    }

    /// Our own engines keep the split axis slowest in memory, so for them a signal that is split
    /// along Y is a grid with X and Y swapped.
    pub fn stored_shape(&self, shape: &Shape) -> Shape {
        let mut stored = shape.clone();
        if self.dist == Axis::Y && self.engine != Engine::Cufftmp {
            stored.0.swap(0, 1);
        }
        stored
    }
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "fft";
    const TEST_OPTION: &str = "engine";

    fn honours(&self, option: &str) -> bool {
        let mut others = self
            .engine_options()
            .into_iter()
            .filter(|(_, engines, _)| !engines.contains(&self.engine));
        others.all(|(name, ..)| name != option)
    }

    fn uses_gpus(&self) -> bool {
        self.engine != Engine::Cpu
    }

    /// An exchange takes a packed copy and the other slab, or in cuFFTMp a work area.
    fn min_rank_bytes(&self, ranks: RankCounts) -> Option<u64> {
        let Size::Given(shape) = &self.size else { return None };
        let copies = match self.engine {
            _ if ranks.all == 1 => 1,
            Engine::Slab => 3,
            Engine::Cpu | Engine::Cufftmp => 2,
        };
        let numbers = if self.input == Input::Real { 1 } else { 2 };
        Some(shape.share_bytes(copies * numbers * self.precision.real_bytes(), ranks.all))
    }

    fn check(&self, ranks: RankCounts) -> Result<(), Refusal> {
        for (name, engines, is_given) in self.engine_options() {
            if is_given && !engines.contains(&self.engine) {
                let problem = format!(
                    "--{} is only for --engine {}",
                    name.replace('_', "-"),
                    Vec::from_iter(engines.iter().copied().map(name_of)).join(" or ")
                );
                return Err(Refusal::new(problem, "leave it out"));
            }
        }
        if self.slab.store_ranks.is_some() && self.backend != Some(Backend::Nvshmem) {
            let remedy = "set `backend` to nvshmem, or leave `store_ranks` out";
            return Err(Refusal::new("NCCL would ignore `store_ranks`", remedy));
        }
        let Size::Given(shape) = &self.size else { return Ok(()) };
        let is_real = self.input == Input::Real;
        if self.engine == Engine::Cufftmp && self.dist == Axis::Y && is_real && shape.0.len() == 2 {
            return Err(Refusal::new(
                "cuFFTMp can't split a real 2D signal along Y",
                "set `dist` to x",
            ));
        }
        self.stored_shape(shape).check_split(ranks.all, is_real).map_err(|refusal| Refusal {
            problem: format!("a {shape} grid has too few planes for {} ranks", ranks.all),
            ..refusal
        })
    }
}
