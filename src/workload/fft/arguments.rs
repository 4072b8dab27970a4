//! The FFT bench's options.

use clap::{Args, ValueEnum, value_parser};

use super::{Shape, Slabs};
use crate::Result;
use crate::precision::Precision;
use crate::world::World;

/// The signal, the spectrum, a packed copy, and a library's work area.
pub const MOST_COPIES: usize = 4;

#[derive(Args)]
pub struct Arguments {
    /// What computes the transform
    #[arg(long, value_enum, default_value_t = Engine::Cpu)]
    pub engine: Engine,
    /// Whether to time it, or only to check it
    #[arg(long, value_enum, default_value_t = Mode::Perf)]
    pub mode: Mode,
    /// The grid: N for a cube, XxYxZ, XxY, or `max` for the largest power of two that fits each rank
    #[arg(short = 'n', long, default_value = "128", value_parser = parse_size)]
    size: Size,
    /// The precision of each real number
    #[arg(long, value_enum, default_value_t = Precision::Single)]
    pub precision: Precision,
    /// The signal's values
    #[arg(long, value_enum, default_value_t = Input::Complex)]
    pub input: Input,
    /// The axis along which the ranks share the signal
    #[arg(short, long, value_enum, ignore_case = true, default_value_t = Axis::X)]
    pub dist: Axis,
    /// Timed cycles, each a forward and an inverse transform
    #[arg(short, long, default_value_t = 10, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub cycles: u32,
    /// Untimed cycles before those
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(..=1_000_000))]
    pub warmup: u32,
    /// cpu: threads for each rank [default: its share of the host's cores]
    #[arg(long, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// cufftmp: what moves the data; nccl needs cuFFTMp 12.6 [default: nvshmem]
    #[arg(long, value_enum)]
    pub backend: Option<Backend>,
    #[command(flatten)]
    pub slab: SlabArguments,
}

#[derive(Args, Clone, Copy, Default)]
pub struct SlabArguments {
    /// slab: exchange in this many chunks, each while the next is being transformed [default: 1]
    #[arg(long, value_parser = value_parser!(u16).range(1..=64))]
    pub chunks: Option<u16>,
    /// slab: launch each kernel by itself, and not a CUDA graph of the cycle
    #[arg(long)]
    pub no_graph: bool,
    /// slab: pack and exchange even on one rank
    #[arg(long)]
    pub force_exchange: bool,
    /// slab: what does the local transforms [default: fused where that is known to be faster]
    #[arg(long, value_enum)]
    pub kernels: Option<Kernels>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    /// rustfft, with MPI between the ranks
    Cpu,
    /// Local transforms on each GPU, with NCCL between them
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
enum Size {
    Given(Shape),
    Largest,
}

fn parse_size(typed: &str) -> Result<Size> {
    if typed.eq_ignore_ascii_case("max") {
        Ok(Size::Largest)
    } else {
        typed.parse().map(Size::Given)
    }
}

impl Arguments {
    pub fn check(&self) -> Result {
        let slab = self.slab;
        let flags = [
            ("--threads", self.threads.is_some(), Engine::Cpu),
            ("--backend", self.backend.is_some(), Engine::Cufftmp),
            ("--chunks", slab.chunks.is_some(), Engine::Slab),
            ("--no-graph", slab.no_graph, Engine::Slab),
            ("--force-exchange", slab.force_exchange, Engine::Slab),
            ("--kernels", slab.kernels.is_some(), Engine::Slab),
        ];
        match flags.into_iter().find(|(_, is_given, engine)| *is_given && *engine != self.engine) {
            Some((flag, _, engine)) => Err(format!(
                "{flag} is only for --engine {}; leave it out",
                crate::log::name_of(engine)
            )),
            None => Ok(()),
        }
    }

    /// `memory` is what a rank can have. Our own engines keep the split axis slowest in memory, so
    /// for them a signal that is split along Y is a grid with X and Y swapped.
    pub fn slabs(&self, world: &World, memory: usize) -> Result<(Shape, Slabs)> {
        let is_real = self.input == Input::Real;
        let shape = match &self.size {
            Size::Given(shape) => shape.clone(),
            Size::Largest => {
                let least = -world.max(-(memory as f64)) as usize;
                let mut values = least / MOST_COPIES / self.precision.complex_bytes();
                if self.engine == Engine::Cpu {
                    // Each is two numbers, and an uneven split gives some ranks more.
                    values = values.min(World::MAX_EXCHANGE / 3);
                }
                let points = values << u8::from(is_real);
                Shape(vec![1; 3]).grown(1 << points.max(1).ilog2()).grown(world.size())
            }
        };
        let mut stored = shape.clone();
        if self.dist == Axis::Y && self.engine != Engine::Cufftmp {
            stored.0.swap(0, 1);
        }
        Ok((shape, world.agree(Slabs::new(stored, is_real, world))?))
    }
}
