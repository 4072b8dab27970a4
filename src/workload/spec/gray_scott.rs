//! The options of the Gray-Scott solver.

use std::f64::consts::TAU;
use std::path::PathBuf;

use clap::Args;

use super::common::{Device, Precision, RankCounts, Refusal, WorkloadOptions, up_to, within};
use super::fft::Kernels;
use super::sdc::{self, NODES};
use super::shape::Shape;

/// Those of pySDC's scaling study: Du and Dv, and the side of the periodic box.
pub const DIFFUSION: [f64; 2] = [2e-5, 1e-5];
pub const LENGTH: f64 = 2.0;

#[derive(Args)]
pub struct Arguments {
    /// What computes and communicates: cuFFT and NCCL, or the CPU and MPI
    #[arg(long, value_enum, default_value_t = Device::Gpu)]
    pub device: Device,
    /// The grid: N for a cube, XxYxZ, or XxY
    #[arg(short = 'n', long, default_value = "128")]
    pub size: Shape,
    /// The precision of each real number
    #[arg(long, value_enum, default_value_t = Precision::Double)]
    pub precision: Precision,
    /// Ranks that share a step's four nodes: 1, 2 or 4. The others share the grid
    #[arg(long, default_value_t = 1, value_parser = within(1, NODES as u32))]
    pub time_ranks: u32,
    /// The length of a step
    #[arg(long, default_value_t = 0.1, value_parser = up_to(10.0))]
    pub dt: f64,
    /// Sweeps in a step; each raises the order by one, up to 7
    #[arg(long, default_value_t = 4, value_parser = within::<u32>(1, 100))]
    pub sweeps: u32,
    /// Timed steps
    #[arg(long, default_value_t = 15, value_parser = within::<u32>(1, 1_000_000))]
    pub steps: u32,
    /// Also solve it on each rank's CPU alone, and compare the whole fields; for small grids
    #[arg(long)]
    pub verify: bool,
    /// Write the final v to this PNG file
    #[arg(long, value_name = "FILE")]
    pub picture: Option<PathBuf>,
    /// On the GPU, what does the FFT's local transforms [default: fused where that is known to be faster]
    #[arg(long, value_enum)]
    pub kernels: Option<Kernels>,
    /// On the CPU, threads for each rank [default: its share of the host's cores]
    #[arg(long, value_parser = within::<u16>(1, 1024))]
    pub threads: Option<u16>,
}

impl Arguments {
    /// Refuses sweeps that would amplify the finest mode of u, which diffuses faster than v.
    fn check_stability(&self) -> Result<(), Refusal> {
        let squared = self.size.0.iter().map(|side| (TAU * (side / 2) as f64 / LENGTH).powi(2));
        let stiffness = self.dt * DIFFUSION[0] * squared.sum::<f64>();
        if sdc::amplification(self.sweeps, stiffness).abs() <= 1.0 {
            return Ok(());
        }
        let problem = format!(
            "`sweeps: {}` is unstable on a {} grid with `dt: {}`",
            self.sweeps, self.size, self.dt
        );
        Err(Refusal::new(problem, "set `sweeps` to at least 3, or use a smaller `dt`"))
    }
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "gray-scott";
    const TEST_OPTION: &str = "device";

    fn honours(&self, option: &str) -> bool {
        sdc::honours(self.device, option)
    }

    fn uses_gpus(&self) -> bool {
        self.device == Device::Gpu
    }

    /// The step's start and each of the rank's nodes have a grid and the spectra of both fields.
    /// Each node's sum has two more.
    fn min_rank_bytes(&self, ranks: RankCounts) -> Option<u64> {
        let in_time = self.time_ranks as usize;
        let fields = 3 * (NODES / in_time + 1) + 2 * NODES;
        Some(self.size.share_bytes(fields * self.precision.real_bytes(), ranks.all / in_time))
    }

    fn check(&self, ranks: RankCounts) -> Result<(), Refusal> {
        self.size.check_split(sdc::ranks_in_space(self.time_ranks, ranks)?, true)?;
        self.check_stability()
    }
}
