//! Rankings of made-up clusters, whose launches are real ones. `make error-rates` prints the rates.

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use super::figures::Figure;
use super::nodes::{NodeRank, rank_by_figures};
use crate::analysis::calibration::{ALLTOALL, PUT_BW, PUT_LATENCY, rate_of_share};
use crate::analysis::nodes::DEFAULT_NODE_THRESHOLD;
use crate::model::Run;

/// Of 2 to 16 nodes, the first of which takes `slowdown` times as long in a `share` of its launches.
fn ranks(
    random: &mut TestRng,
    real: &[Run],
    repeats: usize,
    slowdown: f64,
    share: f64,
) -> Vec<NodeRank> {
    let count = 2 + random.next_u32() as usize % 15;
    let mut draw = |_| &real[random.next_u32() as usize % real.len()];
    let launches = Vec::from_iter((0..count * repeats).map(&mut draw));
    let mut figures = Figure::all_of(&Vec::from_iter(launches.chunks(repeats)));
    for launch in 0..repeats {
        if f64::from(random.next_u32()) <= share * f64::from(u32::MAX) {
            figures.iter_mut().for_each(|figure| figure.costs[0][launch] += slowdown.ln());
        }
    }
    let (findings, _) = rank_by_figures(&figures, &vec![repeats; count], DEFAULT_NODE_THRESHOLD);
    findings.into_iter().map(|finding| finding.unwrap().rank).collect()
}

#[test]
fn calibration_noise_makes_no_node_slow_and_hides_no_slow_one() {
    for (name, real) in
        [("put_bw", &PUT_BW), ("put_latency", &PUT_LATENCY), ("alltoall", &ALLTOALL)]
    {
        for repeats in [1, 5] {
            let rate = |what: &str, slowdown, holds: fn(&[NodeRank]) -> bool| {
                let what = format!("each-node, {name}, {repeats} repeats: {what}");
                rate_of_share(8, &what, |random| {
                    holds(&ranks(random, real, repeats, slowdown, 1.0))
                })
            };
            let named = rate("a healthy node is slow", 1.0, |all| all.contains(&NodeRank::Slow));
            rate("one is inconclusive", 1.0, |all| all.contains(&NodeRank::Inconclusive));
            let missed = rate("a 20% slow node is healthy", 1.2, |all| all[0] == NodeRank::Healthy);
            let found = rate("a 20% slow node is slow", 1.2, |all| all[0] == NodeRank::Slow);
            assert!(named <= 4.0 && missed <= 4.0, "{name}, {repeats}");
            assert!(if repeats == 1 { found == 0.0 } else { found >= 40.0 }, "{name}, {repeats}");
        }
    }
}

#[test]
fn calibration_a_node_that_is_slow_in_most_launches_is_seldom_healthy() {
    for (name, real) in [("put_bw", &PUT_BW), ("put_latency", &PUT_LATENCY)] {
        let what = format!("each-node, {name}: twice as slow in 70% of launches is healthy");
        let is_missed = |random: &mut _| ranks(random, real, 5, 2.0, 0.7)[0] == NodeRank::Healthy;
        assert!(rate_of_share(8, &what, is_missed) <= 20.0);
    }
}
