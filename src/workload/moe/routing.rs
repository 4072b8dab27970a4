//! Which experts a rank's tokens choose, and so how many copies go to each rank.

use half::bf16;

use super::token::mix;
use crate::error::Result;
use crate::noise::Noise;
use crate::spec::moe::{Mode, POPULAR_WEIGHT, Sizes};

/// An expert in the upper half, and its weight as BF16 in the lower. Headers and kernels hold it so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice(pub u32);

impl Choice {
    fn new(expert: usize, weight: f32) -> Self {
        Self((expert as u32) << 16 | u32::from(bf16::from_f32(weight).to_bits()))
    }

    fn expert(self) -> usize {
        (self.0 >> 16) as usize
    }

    pub fn rank(self, sizes: Sizes) -> usize {
        self.expert() / sizes.experts_per_rank()
    }

    pub fn weight(self) -> f32 {
        bf16::from_bits(self.0 as u16).to_f32()
    }

    /// What the expert multiplies by. With a token's four bits, the product fits BF16's eight.
    fn gain(self) -> f32 {
        (1 + self.expert() % 15) as f32
    }
}

/// What `rank` multiplies a copy by, from the choices in its header. In decode, the token's home
/// applies the weights.
pub fn factor(sizes: Sizes, rank: usize, choices: impl Iterator<Item = Choice>) -> f32 {
    let weight = |choice: Choice| if sizes.mode == Mode::Decode { 1.0 } else { choice.weight() };
    let local = choices.filter(|choice| choice.rank(sizes) == rank);
    local.map(|choice| weight(choice) * choice.gain()).sum()
}

/// One rank's choices in one iteration. No rank gets more copies than `Sizes::capacity`.
pub struct Routing {
    sizes: Sizes,
    choices: Vec<Choice>,
    counts: Vec<usize>,
}

/// One copy of a token.
pub struct Route<'a> {
    pub peer: usize,
    pub header_choices: &'a [Choice],
    /// By which the token's home multiplies what comes back.
    pub weight: f32,
}

impl Routing {
    pub fn draw(sizes: Sizes, key: u32) -> Result<Self> {
        let mut noise = Noise(u64::from(mix(key)) << 32 | u64::from(key));
        let mut below = |bound: usize| ((noise.next() + 1.0) / 2.0 * bound as f64) as usize;
        let popular = sizes.weight_of_first(sizes.popular_experts);
        let mut choices: Vec<Choice> = Vec::with_capacity(sizes.tokens * sizes.top_k);
        while choices.len() < sizes.tokens * sizes.top_k {
            let expert = match below(sizes.weight_of_first(sizes.experts)) {
                ticket if ticket < popular => ticket / POPULAR_WEIGHT,
                ticket => sizes.popular_experts + ticket - popular,
            };
            let of_token = &choices[choices.len() - choices.len() % sizes.top_k..];
            if of_token.iter().all(|chosen| chosen.expert() != expert) {
                choices.push(Choice::new(expert, (1 + below(4)) as f32 / 8.0));
            }
        }
        let mut routing = Self { sizes, choices, counts: Vec::new() };
        let mut counts = vec![0; sizes.ranks];
        (0..sizes.tokens).flat_map(|it| routing.routes(it)).for_each(|it| counts[it.peer] += 1);
        if counts.iter().any(|count| *count > sizes.capacity()) {
            return Err("this routing is too uneven for the buffers; choose another `seed`".into());
        }
        routing.counts = counts;
        Ok(routing)
    }

    #[cfg(feature = "cuda")]
    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    pub fn choices(&self, token: usize) -> &[Choice] {
        &self.choices[token * self.sizes.top_k..][..self.sizes.top_k]
    }

    pub fn routes(&self, token: usize) -> impl Iterator<Item = Route<'_>> {
        let (sizes, all) = (self.sizes, self.choices(token));
        all.iter().enumerate().filter_map(move |(at, choice)| {
            let peer = choice.rank(sizes);
            match sizes.mode {
                Mode::Decode => {
                    Some(Route { peer, header_choices: &all[at..=at], weight: choice.weight() })
                }
                Mode::Prefill if all[..at].iter().any(|other| other.rank(sizes) == peer) => None,
                Mode::Prefill => Some(Route { peer, header_choices: all, weight: 1.0 }),
            }
        })
    }

    /// The copies for each rank.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::moe::tests::sizes;

    fn copies_per_token(options: &str, ranks: usize) -> Vec<f64> {
        let routing = Routing::draw(sizes(&format!("--tokens 20000 {options}"), ranks), 1).unwrap();
        routing.counts().iter().map(|count| *count as f64 / 20000.0).collect()
    }

    #[test]
    fn a_token_reaches_as_many_ranks_as_a_uniform_choice_does() {
        for (ranks, reached) in [(2, 1.99), (8, 5.29), (16, 6.52), (64, 7.68)] {
            let copies: f64 = copies_per_token("--mode prefill", ranks).iter().sum();
            assert!((copies - reached).abs() < 0.03, "{ranks} ranks: {copies}");
        }
        assert_eq!(copies_per_token("--mode decode", 1), [8.0]);
    }

    #[test]
    fn skewed_routing_favours_the_first_eighth_fourfold() {
        let copies = copies_per_token("--routing skewed --top-k 1", 8);
        assert!((copies[0] - 4.0 / 11.0).abs() < 0.01, "{copies:?}");
        assert!(copies[1..].iter().all(|share| (share - 1.0 / 11.0).abs() < 0.01), "{copies:?}");
    }

    #[test]
    fn a_token_chooses_each_expert_once() {
        let routing = Routing::draw(sizes("--experts 8 --routing skewed", 2), 5).unwrap();
        let mut experts = Vec::from_iter(routing.choices(77).iter().map(|it| it.expert()));
        experts.sort();
        assert_eq!(experts, [0, 1, 2, 3, 4, 5, 6, 7]);
    }

    #[test]
    fn the_buffers_hold_every_draw_with_far_less_than_the_worst_case() {
        for options in ["", "--routing skewed", "--mode prefill --tokens 64 --routing skewed"] {
            for ranks in [2, 16, 256] {
                let sizes = sizes(options, ranks);
                assert!(
                    (0..200).all(|key| Routing::draw(sizes, key).is_ok()),
                    "{options}, {ranks}"
                );
            }
        }
        assert!(sizes("--mode prefill", 64).rank_bytes() < 2 << 30);
    }
}
