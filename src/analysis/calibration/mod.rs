//! The verdicts' error rates, from seeded draws. `make error-rates` prints them.

mod cluster;
mod gpu;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;

pub use self::gpu::{ALLTOALL, PUT_BW, PUT_LATENCY};
use super::compare::{Comparison, compare};
use super::dataset::Dataset;
use super::verdict::Verdict;
use crate::model::Run;

/// The percentage of draws in which `holds`. `DRAWS` sets their number.
fn rate(what: &str, holds: impl Fn(&mut TestRng) -> bool + Sync) -> f64 {
    rate_of_share(1, what, holds)
}

/// The same with only one in `share` of the draws, for those that take long.
pub fn rate_of_share(share: u64, what: &str, holds: impl Fn(&mut TestRng) -> bool + Sync) -> f64 {
    let draws = std::env::var("DRAWS").map_or(400, |draws| draws.parse().unwrap()) / share;
    let is_hit = |seed: &u64| {
        let seed: Vec<_> = seed.to_le_bytes().into_iter().cycle().take(32).collect();
        holds(&mut TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
    };
    let percent = 100.0 * (0..draws).into_par_iter().filter(is_hit).count() as f64 / draws as f64;
    println!("{percent:5.1}%  {what}");
    percent
}

pub fn uniform(random: &mut TestRng, from: f64, to: f64) -> f64 {
    from + (to - from) * (f64::from(random.next_u32()) + 0.5) / 2f64.powi(32)
}

pub fn happens(random: &mut TestRng, probability: f64) -> bool {
    uniform(random, 0.0, 1.0) < probability
}

/// By Box and Muller's method.
pub fn normal(random: &mut TestRng, deviation: f64) -> f64 {
    let angle = uniform(random, 0.0, std::f64::consts::TAU);
    deviation * (-2.0 * uniform(random, 0.0, 1.0).ln()).sqrt() * angle.cos()
}

pub fn pick<T: Copy>(random: &mut TestRng, all: &[T]) -> T {
    all[random.next_u32() as usize % all.len()]
}

fn tested<T>(datasets: &[Vec<Run>; 2], read: impl Fn(&Comparison) -> T) -> T {
    let [baseline, candidate] =
        datasets.each_ref().map(|runs| Dataset::new(String::new(), None, runs));
    read(&compare(&baseline, &[&candidate], None)[0])
}

fn regresses(comparison: &Comparison) -> bool {
    comparison.verdict() == Verdict::Regressed
}
