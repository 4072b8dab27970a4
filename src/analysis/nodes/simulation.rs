//! Node checks of made-up clusters. Each launch is a whole curve, scored as a real one is.

use std::collections::{HashMap, HashSet};

use proptest::test_runner::{RngAlgorithm, TestRng};

use super::check::{ClusterNode, NodeCheck, Pair, Trial};
use super::costs::{Cost, costs};
use crate::analysis::calibration::{happens, normal, uniform};
use crate::model::{Bytes, Metric, Row, Run, Series, Value};

/// As in the built-in sweep.
pub const REPEATS: usize = 5;
/// Pairs across switches take this much longer, which is no fault.
const FAR: f64 = 1.3;
/// How many different launches a made-up test has to draw from.
const LAUNCHES: usize = 1000;
/// Of one GPU's path on p5.48xlarge: 50 GB/s, and about 30 us for an all-reduce of a few bytes.
const BYTES_PER_US: f64 = 50_000.0;
const LATENCY_US: f64 = 30.0;

pub fn seeded() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

/// An all-reduce up to 1 GiB, with the one-sided noise that CSCS published of its cluster Alps.
#[derive(Clone, Copy)]
pub struct AllReduce {
    pub first_size: u64,
    /// The share of launches that take 1.1 to 6 times as long at the large sizes.
    pub delayed_share: f64,
}

impl AllReduce {
    /// Of a pair that has this share of the full bandwidth.
    pub fn launches(self, bandwidth: f64) -> Vec<Cost> {
        let random = &mut seeded();
        let mut draw =
            |count, bandwidth| Vec::from_iter((0..count).map(|_| self.launch(random, bandwidth)));
        let (typical, runs) = (draw(25, 1.0), draw(LAUNCHES, bandwidth));
        costs(&Vec::from_iter(&runs), &Vec::from_iter(&typical))
    }

    fn launch(self, random: &mut TestRng, bandwidth: f64) -> Run {
        let is_delayed = happens(random, self.delayed_share);
        let delay = if is_delayed { uniform(random, 1.1f64.ln(), 6f64.ln()) } else { 0.0 };
        let transfer = (delay + normal(random, 0.005)).exp() / (BYTES_PER_US * bandwidth);
        let latency = LATENCY_US * (0.96 + 0.18 * uniform(random, 0.0, 1.0).powi(2));
        let row = |power: u32| {
            let spike = if happens(random, 0.01) { uniform(random, 1.0, 3.0) } else { 1.0 };
            let time = (latency + transfer * f64::from(1 << power)) * spike;
            let value = Value::computed(time * normal(random, 0.005).exp());
            Row { size: Some(Bytes(1 << power)), values: vec![value] }
        };
        let rows = (self.first_size.ilog2()..=30).map(row).collect();
        let series = Series { metrics: vec![Metric::COLLECTIVE_TIME], rows, ..Series::default() };
        Run { series: vec![series], ..Run::default() }
    }
}

/// Real launches, as noise.
pub fn noise_of(runs: &[Run]) -> Vec<Cost> {
    let runs = Vec::from_iter(runs);
    costs(&runs, &runs)
}

/// The same launch, taking `factor` times as long at every size. An infinite factor fails it.
pub fn slowed(launch: Cost, factor: f64) -> Cost {
    Cost {
        all_sizes: launch.all_sizes + factor.ln(),
        large_sizes: launch.large_sizes + factor.ln(),
    }
}

/// Nodes named by their places, `per_switch` under each switch, or with no topology for 0.
pub fn cluster([count, per_switch]: [usize; 2], threshold_percent: f64) -> NodeCheck {
    let node = |at: usize| ClusterNode {
        name: at.to_string(),
        switches: at
            .checked_div(per_switch)
            .map_or(Vec::new(), |leaf| vec![format!("s{leaf}"), "top".to_owned()]),
    };
    NodeCheck::new(threshold_percent, (0..count).map(node).collect(), Vec::new())
}

/// Runs every round. `luck` draws a factor that stays with a pair, and `launch` gets the pair and the round.
pub fn run(
    random: &mut TestRng,
    mut check: NodeCheck,
    luck: impl Fn(&mut TestRng) -> f64,
    launch: impl Fn(&mut TestRng, Pair, usize) -> Cost,
) -> NodeCheck {
    let mut lucks = HashMap::new();
    for round in 1..=check.max_rounds() {
        let pairs = check.pairs(round);
        assert_eq!(HashSet::<_>::from_iter(pairs.concat()).len(), 2 * pairs.len());
        if pairs.is_empty() && round > check.screenings() {
            break;
        }
        for pair @ [a, b] in pairs {
            let luck = *lucks.entry([a.min(b), a.max(b)]).or_insert_with(|| luck(random));
            let factor = luck * if check.distance(pair) > 0 { FAR } else { 1.0 };
            let mut trial = Trial::new(round, pair);
            for _ in 0..REPEATS {
                match slowed(launch(random, pair, round), factor) {
                    cost if cost.all_sizes.is_finite() => trial.add(cost),
                    _ => trial.failures.push("it hung".to_owned()),
                }
            }
            check.trials.push(trial);
        }
    }
    check
}
