//! `timed.cu` and `untimed.cu` as safe functions, with the memory that they share.

use super::buffers::Buffers;
use crate::error::Result;
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::{Buffer, Gpu, Kernel, Program, Span, invalid_call};
use crate::moe::backend::Outputs;
use crate::moe::routing::Routing;
use crate::spec::common::Precision;
use crate::spec::moe::{Mode, Sizes, TokenType};

const WORD: usize = size_of::<u32>();

/// Every buffer has the length that `sizes` gives it, which the kernels were compiled for.
pub struct Kernels<'a> {
    gpu: Gpu,
    sizes: Sizes,
    buffers: Buffers<'a>,
    kept_rank: usize,
    tokens: Buffer,
    /// All zeros at first, and later those of a `Routing`, which fits the buffers.
    choices: Buffer,
    slots: Buffer,
    sums: Buffer,
    /// For each rank, the address of the first slot that `pack` writes, and that `add_up` reads.
    targets: Buffer,
    sources: Buffer,
    wrong: Buffer,
    has_routing: bool,
    lay_out: Kernel,
    pack: Kernel,
    add_up: Kernel,
    make_tokens: Kernel,
    run_experts: Kernel,
    check_combined: Kernel,
    spoil: Kernel,
    pause: Kernel,
}

fn layout_threads(sizes: Sizes) -> usize {
    sizes.tokens.next_multiple_of(32).min(1024)
}

/// The 16-byte vectors that a thread packs, and that it sums. Decode's few tokens need all the
/// threads that they can get, and prefill needs more loads in flight.
fn vectors_per_thread(sizes: Sizes) -> [usize; 2] {
    if sizes.mode == Mode::Decode { [1, 1] } else { [2, 4] }
}

pub fn program(sizes: Sizes, rank: usize) -> Program {
    let constants = [
        ("TOKENS", sizes.tokens),
        ("HIDDEN", sizes.hidden),
        ("TOP_K", sizes.top_k),
        ("EXPERTS_PER_RANK", sizes.experts_per_rank()),
        ("RANKS", sizes.ranks),
        ("RANK", rank),
        ("CAPACITY", sizes.capacity()),
        ("IS_PREFILL", usize::from(sizes.mode == Mode::Prefill)),
        ("IS_FP8", usize::from(sizes.precision == TokenType::Fp8)),
        ("DISPATCH_BYTES", sizes.dispatch_bytes()),
        ("HEADER_OFFSET", sizes.header_offset()),
        ("HEADER_CHOICES", sizes.header_choices()),
        ("LAYOUT_THREADS", layout_threads(sizes)),
        ("PACK_VECTORS", vectors_per_thread(sizes)[0]),
        ("SUM_VECTORS", vectors_per_thread(sizes)[1]),
    ];
    let sources =
        [include_str!("message.cu"), include_str!("timed.cu"), include_str!("untimed.cu")];
    Program::new(Precision::Single, &constants, &sources)
}

impl<'a> Kernels<'a> {
    /// `near_inboxes` has this rank's slots in each inbox that `pack` is to write itself. If its own
    /// is among them, the outputs of its own experts don't travel either.
    pub fn new(gpu: &Gpu, buffers: Buffers<'a>, near_inboxes: &[Option<Span<'a>>]) -> Result<Self> {
        let (sizes, rank) = (buffers.sizes(), buffers.rank());
        let module = program(sizes, rank).load(gpu)?;
        let keeps_own = near_inboxes[rank].is_some();
        let target = |peer: usize| {
            let slots = near_inboxes[peer].map_or_else(|| buffers.dispatch().sent_to(peer), Ok)?;
            slots.array(&[sizes.capacity(), sizes.dispatch_bytes() / 16], 16).map(Some)
        };
        let source = |peer: usize| match peer == rank && keeps_own {
            true => buffers.combine().sent_to(peer).map(Some),
            false => buffers.combine().received_from(peer).map(Some),
        };
        let targets = (0..sizes.ranks).map(target).collect::<Result<Vec<_>>>()?;
        let sources = (0..sizes.ranks).map(source).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            gpu: gpu.clone(),
            sizes,
            buffers,
            kept_rank: if keeps_own { rank } else { sizes.ranks },
            tokens: gpu.allocate(sizes.tokens * sizes.combine_bytes())?,
            choices: gpu.allocate(sizes.tokens * sizes.top_k * WORD)?,
            slots: gpu.allocate(sizes.tokens * sizes.top_k * WORD)?,
            sums: gpu.allocate(sizes.tokens * sizes.combine_bytes())?,
            targets: gpu.upload_addresses(&targets)?,
            sources: gpu.upload_addresses(&sources)?,
            wrong: gpu.upload(&[0f64])?,
            has_routing: false,
            lay_out: module.tiled_kernel(c"lay_out", layout_threads(sizes), 0)?,
            pack: module.kernel(c"pack")?,
            add_up: module.kernel(c"add_up")?,
            make_tokens: module.kernel(c"make_tokens")?,
            run_experts: module.kernel(c"run_experts")?,
            check_combined: module.kernel(c"check_combined")?,
            spoil: module.tiled_kernel(c"spoil", 1, 0)?,
            pause: module.tiled_kernel(c"pause", 1, 0)?,
        })
    }

    /// Makes the tokens of `key`, and takes their choices.
    pub fn prepare(&mut self, key: u32, routing: &Routing) -> Result {
        let Sizes { tokens, top_k, .. } = self.sizes;
        if routing.sizes() != self.sizes {
            return Err(invalid_call("a routing is for other sizes"));
        }
        let row = |k: usize| (0..tokens).map(move |token| routing.choices(token)[k].0);
        self.gpu.write(&Vec::from_iter((0..top_k).flat_map(row)), self.choices.span())?;
        self.has_routing = true;
        let arguments = [Pointer(self.tokens.span()), Index(key as usize)];
        // SAFETY: a block fills one token.
        unsafe { self.make_tokens.launch(tokens, &arguments) }
    }

    /// Gives every copy a slot, writes it there, and counts those for each rank.
    pub fn pack(&self) -> Result {
        if !self.has_routing {
            return Err(invalid_call("there is no routing yet"));
        }
        let sizes = self.sizes;
        let [tokens, choices, slots, targets] =
            [&self.tokens, &self.choices, &self.slots, &self.targets].map(|it| Pointer(it.span()));
        let blocks = sizes.ranks * sizes.tokens.div_ceil(layout_threads(sizes));
        let counts = Pointer(self.buffers.dispatch().sent_counts());
        let values_per_vector = if sizes.precision == TokenType::Fp8 { 16 } else { 8 };
        let warps = sizes.hidden.div_ceil(32 * values_per_vector * vectors_per_thread(sizes)[0]);
        // SAFETY: the blocks cover each rank and token once. The routing leaves every slot under the
        // capacity, which each target holds.
        unsafe {
            self.lay_out.launch(blocks, &[choices, slots, counts])?;
            self.pack.launch_over(sizes.tokens * warps * 32, &[tokens, choices, slots, targets])
        }
    }

    pub fn add_up(&self) -> Result {
        let Sizes { tokens, hidden, .. } = self.sizes;
        let arguments =
            [&self.choices, &self.slots, &self.sources, &self.sums].map(|it| Pointer(it.span()));
        let warps = tokens * hidden.div_ceil(256 * vectors_per_thread(self.sizes)[1]);
        // SAFETY: every slot is zero or from `lay_out`, and each source holds the capacity.
        unsafe { self.add_up.launch_over(32 * warps, &arguments) }
    }

    pub fn run_experts(&self, key: u32, outputs: Outputs) -> Result {
        let (dispatch, combine) = (self.buffers.dispatch(), self.buffers.combine());
        let arguments = [
            Pointer(dispatch.to()),
            Pointer(dispatch.received_counts()),
            Pointer(combine.from()),
            Index(key as usize),
            Index(usize::from(outputs == Outputs::Write)),
            Pointer(self.wrong.span()),
        ];
        // SAFETY: a block touches one slot of each buffer.
        unsafe { self.run_experts.launch(self.sizes.ranks * self.sizes.capacity(), &arguments) }
    }

    pub fn check_combined(&self) -> Result {
        let spans = [&self.tokens, &self.choices, &self.slots, &self.sources, &self.sums];
        let mut arguments = spans.map(|it| Pointer(it.span())).to_vec();
        arguments.extend([Index(self.kept_rank), Pointer(self.wrong.span())]);
        // SAFETY: as for `add_up`, with a block for each token.
        unsafe { self.check_combined.launch(self.sizes.tokens, &arguments) }
    }

    /// Erases the first copy that `pack` has written, or flips a bit of it.
    pub fn spoil_packed(&self, erases: bool) -> Result {
        self.spoil(&self.targets, self.sizes.dispatch_bytes(), erases)
    }

    /// Flips a bit of the first copy that `add_up` will read.
    pub fn spoil_returned(&self) -> Result {
        self.spoil(&self.sources, self.sizes.combine_bytes(), false)
    }

    fn spoil(&self, firsts: &Buffer, copy_bytes: usize, erases: bool) -> Result {
        let [choices, slots, firsts] =
            [&self.choices, &self.slots, firsts].map(|it| Pointer(it.span()));
        let arguments = [choices, slots, firsts, Index(copy_bytes), Index(erases.into())];
        // SAFETY: a token's first choice always has a slot, and both callers give that table's copy size.
        unsafe { self.spoil.launch(1, &arguments) }
    }

    pub fn pause(&self, microseconds: usize) -> Result {
        // SAFETY: it touches no memory.
        unsafe { self.pause.launch(1, &[Index(1000 * microseconds)]) }
    }

    pub fn wrong(&self) -> Result<f64> {
        Ok(self.gpu.read(self.wrong.span())?[0])
    }
}
