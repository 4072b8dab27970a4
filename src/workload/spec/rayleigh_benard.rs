//! The options of the Rayleigh-Benard solver.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::common::{Device, RankCounts, Refusal, WorkloadOptions, up_to, within};
use super::sdc::{self, NODES};
use super::shape::Shape;

/// One free-fall time. Convection turns over in a few of them.
pub const MAX_DT: f64 = 1.0;
/// Those that are redone count too.
pub const MAX_STEPS: usize = 1_000_000;
const SIDES: RangeInclusive<usize> = 8..=1 << 15;
const DEFAULT_TOLERANCE: f64 = 1e-5;
/// As in pySDC's large run.
const DT_K_SWEEPS: u32 = 16;

#[derive(Args)]
pub struct Arguments {
    /// What computes and communicates: cuFFT and NCCL, or the CPU and MPI
    #[arg(long, value_enum, default_value_t = Device::Gpu)]
    pub device: Device,
    /// The grid, as XxZ: Fourier points along the walls, and Chebyshev coefficients between them
    #[arg(short = 'n', long, default_value = "256x64", value_parser = parse_grid)]
    pub size: Shape,
    /// The Rayleigh number
    #[arg(long, default_value_t = 2e6, value_parser = between(1.0, 1e15))]
    pub rayleigh: f64,
    /// The Prandtl number
    #[arg(long, default_value_t = 1.0, value_parser = between(1e-3, 1e4))]
    pub prandtl: f64,
    /// The period along X, in heights of the layer
    #[arg(long, default_value_t = 4.0, value_parser = between(0.1, 100.0))]
    pub width: f64,
    /// The length of a step in free-fall times, or with adaptivity that of the first
    #[arg(long, default_value_t = 0.01, value_parser = up_to(MAX_DT))]
    pub dt: f64,
    /// The time at which the run ends
    #[arg(long, default_value_t = 0.5, value_parser = up_to(1e5))]
    pub end: f64,
    /// Sweeps in a step, or with dt-k their limit [default: 4, or 16 with dt-k]
    #[arg(long, value_parser = within::<u32>(1, 100))]
    pub sweeps: Option<u32>,
    /// Ranks that share a step's four nodes: 1, 2 or 4. The others share the grid
    #[arg(long, default_value_t = 1, value_parser = within(1, NODES as u32))]
    pub time_ranks: u32,
    /// What disturbs the fluid at rest
    #[arg(long, value_enum, default_value_t = Start::Noise)]
    pub start: Start,
    /// What is chosen anew in each step
    #[arg(long, value_enum, default_value_t = Adaptivity::None)]
    pub adaptivity: Adaptivity,
    /// With adaptivity, the limit on a step's estimated error [default: 1e-5]
    #[arg(long, value_parser = between(1e-10, 1e-2))]
    pub tolerance: Option<f64>,
    /// Write the final temperature to this PNG file
    #[arg(long, value_name = "FILE")]
    pub picture: Option<PathBuf>,
    /// On the CPU, threads for each rank [default: its share of the host's cores]
    #[arg(long, value_parser = within::<u16>(1, 1024))]
    pub threads: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Start {
    /// Weak noise in the temperature
    Noise,
    /// One wave of temperature, 0.1 cos(kx) sin(pi z)
    Roll,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Adaptivity {
    /// Nothing, so that every run does the same work
    None,
    /// The step's length
    Dt,
    /// The step's length and the number of sweeps
    DtK,
}

fn parse_grid(typed: &str) -> Result<Shape, String> {
    let fits = |side: &usize| SIDES.contains(side) && side.is_multiple_of(2);
    let shape =
        typed.parse().ok().filter(|Shape(sides)| sides.len() == 2 && sides.iter().all(fits));
    shape.ok_or_else(|| {
        format!("write two even sides from {} to {}, as in 1024x256", SIDES.start(), SIDES.end())
    })
}

fn between(min: f64, max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |typed| {
        let number = typed.parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| format!("write a number from {min:e} to {max:e}"))
    }
}

/// The fewest equal steps of at most `dt` that make up `time`.
pub fn step_count(time: f64, dt: f64) -> f64 {
    // 0.3 / 0.1 is not quite 3.
    (time / dt - 1e-6).ceil().max(1.0)
}

impl Arguments {
    pub fn sweeps(&self) -> u32 {
        let is_limit = self.adaptivity == Adaptivity::DtK;
        self.sweeps.unwrap_or(if is_limit { DT_K_SWEEPS } else { NODES as u32 })
    }

    /// None for fixed steps.
    pub fn tolerance(&self) -> Option<f64> {
        (self.adaptivity != Adaptivity::None).then(|| self.tolerance.unwrap_or(DEFAULT_TOLERANCE))
    }

    /// Each of the rank's nodes takes as much as 25 fields, of which its LU factors take 17. The
    /// padded transforms, the sums and the step's start take 49 more.
    pub fn rank_bytes(&self, ranks: usize) -> u64 {
        let in_time = self.time_ranks as usize;
        self.size.share_bytes((25 * NODES / in_time + 49) * size_of::<f64>(), ranks / in_time)
    }

    fn check_steps(&self) -> Result<(), Refusal> {
        if self.sweeps() < NODES as u32 {
            let problem = format!(
                "`sweeps: {}` leaves the stiffest modes undamped, however short the step",
                self.sweeps()
            );
            return Err(Refusal::new(problem, format!("set `sweeps` to at least {NODES}")));
        }
        if self.tolerance().is_some() {
            return Ok(());
        }
        if self.tolerance.is_some() {
            let remedy = "set `adaptivity` to dt or dt-k, or leave `tolerance` out";
            return Err(Refusal::new("fixed steps would ignore `tolerance`", remedy));
        }
        if step_count(self.end, self.dt) > MAX_STEPS as f64 {
            let problem = format!("`end` is more than {MAX_STEPS} steps of `dt` away");
            return Err(Refusal::new(problem, "use a longer `dt` or an earlier `end`"));
        }
        Ok(())
    }
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "rayleigh-benard";
    const TEST_OPTION: &str = "device";

    fn honours(&self, option: &str) -> bool {
        sdc::honours(self.device, option)
    }

    fn uses_gpus(&self) -> bool {
        self.device == Device::Gpu
    }

    fn min_rank_bytes(&self, ranks: RankCounts) -> Option<u64> {
        Some(self.rank_bytes(ranks.all))
    }

    /// Each rank in space needs a Fourier mode, and a row of the padded grid.
    fn check(&self, ranks: RankCounts) -> Result<(), Refusal> {
        let in_space = sdc::ranks_in_space(self.time_ranks, ranks)?;
        if (self.size.0[0] / 2).min(3 * self.size.0[1] / 2) < in_space {
            let problem = format!("a {} grid is too small for {in_space} ranks", self.size);
            let remedy =
                format!("make it at least {}x{}", 2 * in_space, (2 * in_space.div_ceil(3)).max(8));
            return Err(Refusal::new(problem, remedy));
        }
        self.check_steps()
    }
}
