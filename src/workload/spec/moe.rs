//! The options of mixture-of-experts dispatch and combine, and the sizes that follow from them.

use clap::{Args, ValueEnum};

use super::common::{RankCounts, Refusal, WorkloadOptions, within};

/// In FP8, this many values share a scale.
pub const SCALE_GROUP: usize = 128;
/// With skewed routing, the first eighth of the experts are each four times as likely as another.
const POPULAR_ONE_IN: usize = 8;
pub const POPULAR_WEIGHT: usize = 4;
/// MPI counts in 32 bits, and so do the kernels.
const MAX_TRANSFER_BYTES: usize = i32::MAX as usize;
/// The first whose headers hold all of its device code, which NVRTC compiles.
#[allow(dead_code, reason = "a workload without CUDA never loads NVSHMEM")]
pub const OLDEST_NVSHMEM: [i32; 2] = [3, 3];

/// DeepSeek-V3's shape.
pub const DECODE_TOKENS: u32 = 128;
pub const PREFILL_TOKENS: u32 = 4096;
pub const DEFAULT_HIDDEN: u32 = 7168;
pub const DEFAULT_TOP_K: u32 = 8;
pub const DEFAULT_EXPERTS: u32 = 256;

#[derive(Args)]
pub struct Arguments {
    /// The stage of inference
    #[arg(long, value_enum, default_value_t = Mode::Decode)]
    pub mode: Mode,
    /// What carries the tokens
    #[arg(long, value_enum, default_value_t = Engine::Nvshmem)]
    pub engine: Engine,
    /// For nvshmem, what one put holds [default: token in decode, peer in prefill]
    #[arg(long, value_enum)]
    pub puts: Option<Puts>,
    /// The tokens of each rank [default: 128 in decode, 4096 in prefill]
    #[arg(long, value_parser = within::<u32>(1, 1 << 16))]
    pub tokens: Option<u32>,
    /// The values of a token
    #[arg(long, default_value_t = DEFAULT_HIDDEN, value_parser = within::<u32>(8, 1 << 16))]
    pub hidden: u32,
    /// The experts that a token chooses
    #[arg(long, default_value_t = DEFAULT_TOP_K, value_parser = within::<u32>(1, 32))]
    pub top_k: u32,
    /// The experts of all ranks together
    #[arg(long, default_value_t = DEFAULT_EXPERTS, value_parser = within::<u32>(1, 1 << 16))]
    pub experts: u32,
    /// The type in which tokens are dispatched; combine is always in BF16
    #[arg(long, value_enum, default_value_t = TokenType::Fp8)]
    pub precision: TokenType,
    /// How tokens choose their experts
    #[arg(long, value_enum, default_value_t = Distribution::Uniform)]
    pub routing: Distribution,
    /// It sets the routing and the tokens' values
    #[arg(long, default_value_t = 0, value_parser = within::<u32>(0, u32::MAX))]
    pub seed: u32,
    /// Timed iterations, each with a new routing [default: 300 on GPUs, 10 on the CPU]
    #[arg(long, value_parser = within::<u32>(1, 1_000_000))]
    pub iterations: Option<u32>,
    /// Untimed iterations before those [default: 20 on GPUs, 1 on the CPU]
    #[arg(long, value_parser = within::<u32>(0, 100_000))]
    pub warmup: Option<u32>,
    /// The seconds that a rank waits for another's tokens
    #[arg(long, default_value_t = 60, value_parser = within::<u32>(1, 86_400))]
    pub timeout: u32,
    /// Send to every rank through the library, and to this rank too
    #[arg(long)]
    pub force_exchange: bool,
    /// Cause a fault in the last iteration, to see that the run fails
    #[arg(long, value_enum)]
    pub inject: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mode {
    /// Few tokens, and a copy for each chosen expert
    Decode,
    /// Many tokens, and a copy for each rank that has a chosen expert
    Prefill,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    /// Puts with signals, which the GPU starts
    Nvshmem,
    /// Grouped sends and receives
    Nccl,
    /// MPI, with no GPU
    Cpu,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Puts {
    /// One copy of a token
    Token,
    /// All the copies for one rank, up to 1 MiB of them
    Peer,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TokenType {
    /// E4M3, with a float32 scale for every 128 values
    Fp8,
    Bf16,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Distribution {
    /// All experts are equally likely
    Uniform,
    /// The first eighth of the experts are each four times as likely as another
    Skewed,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Fault {
    /// Lose one copy of a token in dispatch
    Drop,
    /// Flip one bit of one copy in the round trip's dispatch
    Corrupt,
    /// Flip one bit of one copy in combine
    CorruptReturn,
    /// Stop the last rank as the round trip starts
    Stall,
}

/// What the buffers and the kernels are made for.
#[derive(Clone, Copy, PartialEq)]
pub struct Sizes {
    pub mode: Mode,
    pub precision: TokenType,
    pub tokens: usize,
    pub hidden: usize,
    pub top_k: usize,
    pub experts: usize,
    /// The first experts, which are more likely than the rest.
    pub popular_experts: usize,
    pub ranks: usize,
}

impl Sizes {
    pub fn experts_per_rank(self) -> usize {
        self.experts / self.ranks
    }

    /// A dispatched copy has the values, then any scales, then a header that starts here.
    pub fn header_offset(self) -> usize {
        match self.precision {
            TokenType::Fp8 => self.hidden + 4 * self.hidden / SCALE_GROUP,
            TokenType::Bf16 => 2 * self.hidden,
        }
    }

    /// The header has a word for the token's number, and one for each of these choices.
    pub fn header_choices(self) -> usize {
        if self.mode == Mode::Decode { 1 } else { self.top_k }
    }

    pub fn dispatch_bytes(self) -> usize {
        (self.header_offset() + 4 + 4 * self.header_choices()).next_multiple_of(16)
    }

    pub fn combine_bytes(self) -> usize {
        2 * self.hidden
    }

    /// The weight that the first `experts` have together when a token chooses.
    pub fn weight_of_first(self, experts: usize) -> usize {
        experts + (POPULAR_WEIGHT - 1) * experts.min(self.popular_experts)
    }

    /// The copies that one rank has room to send to another. Room for the worst case would take
    /// gigabytes, so this is seven standard deviations above the mean of the busiest pair.
    pub fn capacity(self) -> usize {
        let left = self.weight_of_first(self.experts) - self.weight_of_first(self.top_k - 1);
        let chance = (self.weight_of_first(self.experts_per_rank()) as f64 / left as f64).min(1.0);
        let (mean, worst) = match self.mode {
            Mode::Decode => (self.top_k as f64 * chance, self.top_k.min(self.experts_per_rank())),
            Mode::Prefill => (1.0 - (1.0 - chance).powi(self.top_k as i32), 1),
        };
        let mean = mean * self.tokens as f64;
        ((mean + 7.0 * mean.sqrt()) as usize + 12).min(worst * self.tokens)
    }

    /// A rank's tokens and their sums, and a buffer to send from and one to receive in, both ways.
    pub fn rank_bytes(self) -> usize {
        let copy = self.dispatch_bytes() + self.combine_bytes();
        2 * (self.tokens * self.combine_bytes() + self.ranks * self.capacity() * copy)
    }
}

pub fn check_experts(experts: usize, top_k: usize, ranks: usize) -> Result<(), Refusal> {
    if !experts.is_multiple_of(ranks) {
        let problem = format!("{ranks} ranks can't share {experts} experts evenly");
        let fitting = experts.next_multiple_of(ranks);
        let remedy = format!("make `experts` a multiple of the ranks, such as {fitting}");
        return Err(Refusal::new(problem, remedy));
    }
    if top_k > experts {
        let problem = format!("a token can't choose {top_k} of {experts} experts");
        return Err(Refusal::new(problem, "lower `top_k`, or raise `experts`"));
    }
    Ok(())
}

impl Arguments {
    pub fn sizes(&self, ranks: usize) -> Sizes {
        let default_tokens = if self.mode == Mode::Decode { DECODE_TOKENS } else { PREFILL_TOKENS };
        let experts = self.experts as usize;
        Sizes {
            mode: self.mode,
            precision: self.precision,
            tokens: self.tokens.unwrap_or(default_tokens) as usize,
            hidden: self.hidden as usize,
            top_k: self.top_k as usize,
            experts,
            popular_experts: match self.routing {
                Distribution::Uniform => 0,
                Distribution::Skewed => experts.div_ceil(POPULAR_ONE_IN),
            },
            ranks,
        }
    }

    #[allow(dead_code, reason = "a workload without CUDA makes no puts")]
    pub fn puts(&self) -> Puts {
        self.puts.unwrap_or(if self.mode == Mode::Decode { Puts::Token } else { Puts::Peer })
    }

    fn check_shape(&self, ranks: usize) -> Result<(), Refusal> {
        let Sizes { hidden, top_k, experts, .. } = self.sizes(ranks);
        check_experts(experts, top_k, ranks)?;
        let (step, remedy) = match self.precision {
            TokenType::Fp8 => (SCALE_GROUP, "change `hidden`, or set `precision` to bf16"),
            TokenType::Bf16 => (8, "change `hidden`"),
        };
        if !hidden.is_multiple_of(step) {
            let problem = format!("`hidden` is {hidden}, which is not a multiple of {step}");
            return Err(Refusal::new(problem, remedy));
        }
        Ok(())
    }
}

impl WorkloadOptions for Arguments {
    const NAME: &str = "moe";
    const TEST_OPTION: &str = "mode";

    fn honours(&self, _: &str) -> bool {
        true
    }

    fn uses_gpus(&self) -> bool {
        self.engine != Engine::Cpu
    }

    fn min_rank_bytes(&self, ranks: RankCounts) -> Option<u64> {
        Some(self.sizes(ranks.all).rank_bytes() as u64)
    }

    fn check(&self, ranks: RankCounts) -> Result<(), Refusal> {
        self.check_shape(ranks.all)?;
        if self.puts.is_some() && self.engine != Engine::Nvshmem {
            let remedy = "leave it out, or give the other engines an entry of their own";
            return Err(Refusal::new("`puts` is only for the engine nvshmem", remedy));
        }
        if self.force_exchange && self.engine == Engine::Cpu {
            return Err(Refusal::new("`force_exchange` is only for GPU engines", "leave it out"));
        }
        let sizes = self.sizes(ranks.all);
        let peers = if self.engine == Engine::Cpu { ranks.all } else { 1 };
        let bytes = peers * sizes.capacity() * sizes.dispatch_bytes().max(sizes.combine_bytes());
        if bytes > MAX_TRANSFER_BYTES {
            let problem =
                format!("one transfer could be {} MiB, over the limit of 2 GiB", bytes >> 20);
            return Err(Refusal::new(problem, "use fewer `tokens`, or a smaller `hidden`"));
        }
        Ok(())
    }
}
