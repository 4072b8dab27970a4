//! What the workloads' options have in common.

use std::fmt;

use clap::{Args, ValueEnum};

/// Why a workload can't run with its options.
#[derive(Debug)]
pub struct Refusal {
    pub problem: String,
    pub remedy: String,
}

impl Refusal {
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { problem: problem.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.remedy)
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.to_string()
    }
}

#[derive(Clone, Copy)]
pub struct RankCounts {
    pub all: usize,
    pub per_host: usize,
}

/// The options of one workload, which its fields' names spell as a sweep does.
#[allow(dead_code, reason = "only the planner asks some of these")]
pub trait WorkloadOptions: Args {
    /// The subcommand, and the suite.
    const NAME: &str;
    /// The option whose value names the test, as `cpu` does in `fft/cpu`.
    const TEST_OPTION: &str;

    /// Whether an option has any effect on this test.
    fn honours(&self, option: &str) -> bool;

    fn uses_gpus(&self) -> bool;

    /// The least memory that a rank takes, where that grows with the size.
    fn min_rank_bytes(&self, _ranks: RankCounts) -> Option<u64> {
        None
    }

    fn check(&self, ranks: RankCounts) -> Result<(), Refusal>;
}

#[derive(Args)]
pub struct GlobalOptions {
    /// Let ranks share a GPU, with NCCL over sockets: results can then be checked, but times mean nothing
    #[arg(long, global = true)]
    pub share_gpu: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    Gpu,
    Cpu,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn real_bytes(self) -> usize {
        if self == Self::Single { 4 } else { 8 }
    }
}

/// An option's value, as it is typed.
pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}

/// A parser for a number above zero.
pub fn up_to(max: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |typed| {
        let number = typed.parse().ok().filter(|number| *number > 0.0 && *number <= max);
        number.ok_or_else(|| format!("write a number above 0 and up to {max}"))
    }
}

/// A parser for a whole number. clap's own would word its range as Rust does.
pub fn within<T>(min: T, max: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + PartialOrd + fmt::Display + Copy,
{
    move |typed| {
        let number = typed.parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| format!("give a whole number from {min} to {max}"))
    }
}
