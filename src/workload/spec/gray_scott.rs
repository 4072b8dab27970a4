//! The options of the Gray-Scott solver.

use std::path::PathBuf;

use clap::Args;

use super::common::{Device, Precision, RankCounts, Refusal, WorkloadOptions, within};
use super::shape::Shape;

/// The collocation nodes of a step, which ranks can share.
pub const NODES: usize = 4;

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
    #[arg(long, default_value_t = 0.1, value_parser = parse_step)]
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
    /// On the CPU, threads for each rank [default: its share of the host's cores]
    #[arg(long, value_parser = within::<u16>(1, 1024))]
    pub threads: Option<u16>,
}

fn parse_step(typed: &str) -> Result<f64, String> {
    let step = typed.parse().ok().filter(|step| *step > 0.0 && *step <= 10.0);
    step.ok_or_else(|| "write a number above 0 and up to 10".to_owned())
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "gray-scott";
    const TEST_OPTION: &str = "device";

    fn honours(&self, option: &str) -> bool {
        match option {
            "threads" => self.device == Device::Cpu,
            // A sweep's steps would all write the one file.
            "picture" => false,
            _ => true,
        }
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
        let in_time = self.time_ranks as usize;
        if !NODES.is_multiple_of(in_time) || !ranks.all.is_multiple_of(in_time) {
            let problem =
                format!("`time_ranks` is {in_time}, and the number of ranks is {}", ranks.all);
            return Err(Refusal::new(problem, "choose 1, 2 or 4, and one that divides the ranks"));
        }
        self.size.check_split(ranks.all / in_time, true)
    }
}
