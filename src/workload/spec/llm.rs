//! The options of the transformer's layers.

use clap::{Args, ValueEnum};

use super::common::{Device, RankCounts, Refusal, WorkloadOptions, within};

/// More would only make the schedule too long to hold.
const MAX_BUCKETS: usize = 100_000;

#[derive(Args)]
pub struct Arguments {
    /// How a layer is shared between the ranks of a tensor group
    #[arg(long, value_enum, default_value_t = Mode::Tp)]
    pub mode: Mode,
    /// What computes and communicates: cuBLAS and NCCL, or the CPU and MPI
    #[arg(long, value_enum, default_value_t = Device::Gpu)]
    pub device: Device,
    /// The sequence length
    #[arg(short, long, default_value_t = 4608, value_parser = within::<u32>(1, 1 << 24))]
    pub sequence: u32,
    /// The hidden size
    #[arg(short = 'd', long, default_value_t = 9216, value_parser = within::<u32>(1, 1 << 18))]
    pub hidden: u32,
    /// The layers of an iteration
    #[arg(long, default_value_t = 8, value_parser = within::<u32>(1, 1000))]
    pub layers: u32,
    /// Ranks in a tensor group; the groups are data-parallel [default: the ranks of one host]
    #[arg(long, value_parser = within::<u32>(1, 1 << 20))]
    pub tp: Option<u32>,
    /// The type of the matrices and messages
    #[arg(long, value_enum, default_value_t = ElementType::Bfloat16)]
    pub precision: ElementType,
    /// Elements in a bucket of gradients
    #[arg(long, default_value = "5e8", value_parser = parse_count)]
    pub bucket: usize,
    /// Timed iterations
    #[arg(long, default_value_t = 5, value_parser = within::<u32>(1, 100_000))]
    pub iterations: u32,
    /// Untimed iterations before those
    #[arg(long, default_value_t = 2, value_parser = within::<u32>(0, 100_000))]
    pub warmup: u32,
    /// Leave the matrix products out
    #[arg(long)]
    pub communication_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mode {
    /// Tensor parallelism: all-reduce
    Tp,
    /// Sequence parallelism: all-gather and reduce-scatter
    Sp,
    /// DeepSpeed Ulysses: all-to-all
    Ulysses,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ElementType {
    Float32,
    Bfloat16,
}

fn parse_count(typed: &str) -> Result<usize, String> {
    let count = typed
        .parse::<f64>()
        .ok()
        .filter(|count| (1.0..=2e9).contains(count) && count.fract() == 0.0);
    count.map(|count| count as usize).ok_or_else(|| "write a whole number from 1 to 2e9".to_owned())
}

impl Arguments {
    pub fn tensor_ranks(&self, ranks: RankCounts) -> usize {
        self.tp.map_or(ranks.per_host, |tp| tp as usize)
    }
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "llm";
    const TEST_OPTION: &str = "mode";

    fn honours(&self, _: &str) -> bool {
        true
    }

    fn uses_gpus(&self) -> bool {
        self.device == Device::Gpu
    }

    fn check(&self, ranks: RankCounts) -> Result<(), Refusal> {
        let (tp, hidden) = (self.tensor_ranks(ranks), self.hidden as usize);
        let sequence = (self.mode != Mode::Tp).then_some(("`sequence`", self.sequence as usize));
        let mut divided =
            [("the number of ranks", ranks.all), ("`hidden`", hidden)].into_iter().chain(sequence);
        if let Some((what, count)) = divided.find(|(_, count)| count % tp != 0) {
            let problem = format!("a tensor group of {tp} doesn't divide {what}, {count}");
            return Err(Refusal::new(problem, "choose another `tp`"));
        }
        if 10 * hidden.pow(2) * self.layers as usize / self.bucket > MAX_BUCKETS {
            let problem = format!("the gradients come to over {MAX_BUCKETS} buckets");
            return Err(Refusal::new(problem, "use a larger `bucket`"));
        }
        if self.communication_only && ranks.all == 1 {
            let remedy = "use more ranks, or leave out `communication_only`";
            return Err(Refusal::new("one rank has nothing to communicate", remedy));
        }
        Ok(())
    }
}
