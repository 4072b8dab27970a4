//! What each rank sends, and what it must then receive.
//!
//! A block repeats a row of small whole numbers, so that sums are exact in any order even in
//! bfloat16, and each rank knows the result without asking any other.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::layer::Transfer;
use crate::world::Collective;

/// A prime, so that no shift by a power of two goes unnoticed.
pub const PERIOD: usize = 1021;
/// With numbers up to 7, so many add up to less than 256, up to which bfloat16 is exact.
const MAX_TERMS: usize = 32;

/// A row of `PERIOD` numbers for each block. No expected number is 0.
pub struct Patterns {
    pub sent: Vec<f32>,
    pub expected: Vec<f32>,
}

impl Patterns {
    pub fn new(transfer: Transfer, rank: usize) -> Self {
        let Transfer { collective, ranks, .. } = transfer;
        let is_sum = matches!(collective, Collective::AllReduce | Collective::ReduceScatter);
        // In a large group, each place has its own few ranks that add to it.
        let stride = if is_sum { ranks.div_ceil(MAX_TERMS) } else { 1 };
        let number = |rank: usize, block: usize, at: usize| match (rank + at) % stride {
            0 => {
                (1 + BuildHasherDefault::<DefaultHasher>::new().hash_one((rank, block, at)) % 7)
                    as f32
            }
            _ => 0.0,
        };
        let sum = |block, at| (0..ranks).map(|from| number(from, block, at)).sum();
        let rows = |blocks: usize, number: &dyn Fn(usize, usize) -> f32| {
            (0..blocks * PERIOD).map(|at| number(at / PERIOD, at % PERIOD)).collect()
        };
        let [sends, receives] = transfer.blocks();
        Self {
            sent: rows(sends, &|block, at| number(rank, block, at)),
            expected: rows(receives, &|block, at| match collective {
                Collective::AllReduce => sum(0, at),
                Collective::ReduceScatter => sum(rank, at),
                Collective::AllGather => number(block, 0, at),
                Collective::AllToAll => number(block, rank, at),
            }),
        }
    }
}

/// The numbers of a whole buffer of blocks of that length.
pub fn repeated(rows: &[f32], block: usize) -> impl Iterator<Item = f32> {
    rows.chunks(PERIOD).flat_map(move |row| row.iter().copied().cycle().take(block))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llm::layer::Group;

    #[test]
    fn a_sum_over_many_ranks_is_exact_in_bfloat16_and_needs_every_rank() {
        let transfer = Transfer {
            collective: Collective::AllReduce,
            group: Group::Data,
            ranks: 70,
            elements: 9,
        };
        let mut sums = vec![half::bf16::ZERO; PERIOD];
        let expected = Patterns::new(transfer, 0).expected;
        for rank in 0..70 {
            assert!(sums.iter().map(|sum| sum.to_f32()).ne(expected.iter().copied()));
            let sent = Patterns::new(transfer, rank).sent;
            sums.iter_mut().zip(sent).for_each(|(sum, part)| *sum += half::bf16::from_f32(part));
        }
        assert!(sums.iter().map(|sum| sum.to_f32()).eq(expected));
    }
}
