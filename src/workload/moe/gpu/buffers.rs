//! The device memory that copies are sent from and received in.

use crate::error::Result;
use crate::gpu::Span;
use crate::spec::moe::Sizes;

/// Parts of one allocation, at the same offsets on every rank.
#[derive(Clone, Copy)]
pub struct Buffers<'a> {
    sizes: Sizes,
    rank: usize,
    dispatch: Leg<'a>,
    combine: Leg<'a>,
}

/// One direction of the round trip. Both of its buffers have `Sizes::capacity` slots for each rank.
#[derive(Clone, Copy)]
pub struct Leg<'a> {
    ranks: usize,
    copy_bytes: usize,
    from: Span<'a>,
    to: Span<'a>,
    sent_counts: Span<'a>,
    received_counts: Span<'a>,
}

/// Of each leg's two buffers, and then of three arrays with a count for each rank.
fn lengths(sizes: Sizes) -> [usize; 7] {
    let [out, back] = [sizes.dispatch_bytes(), sizes.combine_bytes()]
        .map(|bytes| sizes.ranks * sizes.capacity() * bytes);
    let counts = sizes.ranks * size_of::<u32>();
    [out, out, back, back, counts, counts, counts]
}

const ALIGNMENT: usize = 256;

impl<'a> Buffers<'a> {
    pub fn bytes(sizes: Sizes) -> usize {
        lengths(sizes).iter().map(|bytes| bytes.next_multiple_of(ALIGNMENT)).sum()
    }

    pub fn new(memory: Span<'a>, sizes: Sizes, rank: usize) -> Result<Self> {
        let (memory, mut start) = (memory.array(&[Self::bytes(sizes) / 16], 16)?, 0);
        let [outbox, inbox, outputs, returns, dispatched, received, returned] =
            lengths(sizes).map(|bytes| {
                let part = memory.slice(start..start + bytes, 1);
                start += bytes.next_multiple_of(ALIGNMENT);
                part.expect("the parts add up to its length")
            });
        let leg = |copy_bytes, [from, to, sent_counts, received_counts]: [Span<'a>; 4]| Leg {
            ranks: sizes.ranks,
            copy_bytes,
            from,
            to,
            sent_counts,
            received_counts,
        };
        Ok(Self {
            sizes,
            rank,
            dispatch: leg(sizes.dispatch_bytes(), [outbox, inbox, dispatched, received]),
            combine: leg(sizes.combine_bytes(), [outputs, returns, received, returned]),
        })
    }

    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn dispatch(&self) -> Leg<'a> {
        self.dispatch
    }

    pub fn combine(&self) -> Leg<'a> {
        self.combine
    }
}

impl<'a> Leg<'a> {
    pub fn copy_bytes(self) -> usize {
        self.copy_bytes
    }

    pub fn from(self) -> Span<'a> {
        self.from
    }

    pub fn to(self) -> Span<'a> {
        self.to
    }

    pub fn sent_counts(self) -> Span<'a> {
        self.sent_counts
    }

    pub fn received_counts(self) -> Span<'a> {
        self.received_counts
    }

    pub fn sent_to(self, peer: usize) -> Result<Span<'a>> {
        self.from.nth(peer, self.ranks)
    }

    pub fn received_from(self, peer: usize) -> Result<Span<'a>> {
        self.to.nth(peer, self.ranks)
    }
}
