//! Node checks of made-up clusters, in which each launch has the noise of a real one.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::check::{ClusterNode, DEFAULT_NODE_THRESHOLD, NodeCheck, Pair, Trial};
use super::diagnosis::{Diagnosis, NodeState};
use super::scores::costs;
use crate::analysis::calibration::{ALLTOALL, PUT_BW, PUT_LATENCY, rate_of_share};
use crate::model::Run;

/// As in the built-in sweep.
const REPEATS: usize = 5;
/// Pairs across switches take this much longer, which is no fault.
const FAR: f64 = 1.3;

fn noise_of(runs: &[Run]) -> Vec<f64> {
    let runs = Vec::from_iter(runs);
    costs(&runs, &runs)
}

/// `slowdown` gives the factor on a pair's time; an infinite one fails it.
fn node_check(
    random: &mut TestRng,
    noise: &[f64],
    [count, per_switch]: [usize; 2],
    slowdown: impl Fn(Pair) -> f64,
) -> NodeCheck {
    let node = |at: usize| ClusterNode {
        name: at.to_string(),
        switches: at
            .checked_div(per_switch)
            .map_or(Vec::new(), |leaf| vec![format!("s{leaf}"), "top".to_owned()]),
    };
    let nodes = (0..count).map(node).collect();
    let mut node_check = NodeCheck {
        threshold_percent: DEFAULT_NODE_THRESHOLD,
        nodes,
        left_out: Vec::new(),
        is_named: false,
        trials: Vec::new(),
    };
    for round in 1..=node_check.rounds() {
        let pairs = node_check.pairs(round);
        assert_eq!(
            std::collections::HashSet::<_>::from_iter(pairs.concat()).len(),
            2 * pairs.len()
        );
        for pair in pairs {
            let cost =
                (slowdown(pair) * if node_check.distance(pair) > 0 { FAR } else { 1.0 }).ln();
            let costs =
                (0..REPEATS).map(|_| cost + noise[random.next_u32() as usize % noise.len()]);
            let costs = Vec::from_iter(costs.filter(|cost| cost.is_finite()));
            node_check.trials.push(Trial {
                round,
                pair,
                failures: vec!["it hung".to_owned(); REPEATS - costs.len()],
                costs,
            });
        }
    }
    node_check
}

fn with_slow(slow: &[usize], factor: f64) -> impl Fn(Pair) -> f64 {
    move |pair| if pair.iter().any(|node| slow.contains(node)) { factor } else { 1.0 }
}

#[test]
fn calibration_five_slow_nodes_of_1024_are_named_and_no_other() {
    for (name, runs) in
        [("put_bw", &PUT_BW), ("put_latency", &PUT_LATENCY), ("alltoall", &ALLTOALL)]
    {
        let noise = noise_of(runs);
        let is_exact = |random: &mut TestRng| {
            let mut slow = Vec::from_iter((0..5).map(|_| random.next_u32() as usize % 1024));
            slow.sort();
            slow.dedup();
            let node_check = node_check(random, &noise, [1024, 32], with_slow(&slow, 1.2));
            Diagnosis::of(&node_check).named(NodeState::Switch..)
                == Vec::from_iter(slow.iter().map(usize::to_string))
        };
        assert!(
            rate_of_share(4, &format!("just the 5 slow nodes of 1,024 named: {name}"), is_exact)
                >= 95.0
        );
    }
}

/// Each node's state by its first letter, and each switch that is at fault.
fn diagnose(cluster: [usize; 2], slowdown: impl Fn(Pair) -> f64) -> String {
    let node_check = node_check(
        &mut TestRng::deterministic_rng(RngAlgorithm::ChaCha),
        &noise_of(&PUT_BW),
        cluster,
        slowdown,
    );
    let diagnosis = Diagnosis::of(&node_check);
    let states = diagnosis.nodes.iter().map(|node| ['.', '?', 'w', 's', 'f'][node.state as usize]);
    let faults = diagnosis
        .switches
        .iter()
        .map(|fault| format!(" {} uplink={}", fault.switch, fault.is_uplink));
    String::from_iter(states) + &String::from_iter(faults)
}

#[test]
fn any_one_node_is_found_in_any_small_cluster() {
    for (count, per_switch) in
        (3..=12).flat_map(|count| [0, 2, 3, 4].map(|per_switch| (count, per_switch)))
    {
        assert_eq!(diagnose([count, per_switch], |_| 1.0), ".".repeat(count));
        for (node, (factor, mark)) in (0..count)
            .flat_map(|node| [(1.2, "s"), (f64::INFINITY, "f")].map(|fault| (node, fault)))
        {
            let expected = format!("{}{mark}{}", ".".repeat(node), ".".repeat(count - node - 1));
            // So few can't always tell a slow node from a far one.
            let found = diagnose([count, per_switch], with_slow(&[node], factor));
            assert!(
                found == expected
                    || count < 8
                        && per_switch > 0
                        && found
                            .chars()
                            .zip(expected.chars())
                            .all(|(found, expected)| found == expected || ".?".contains(found)),
                "{found} for {expected}, {per_switch} a switch"
            );
        }
    }
}

#[test]
fn a_slow_switch_and_a_slow_uplink_are_told_from_slow_nodes() {
    assert_eq!(
        diagnose([16, 4], with_slow(&[4, 5, 6, 7, 13], 1.3)),
        "....wwww.....s.. s1 uplink=false"
    );
    let leaves_s2 = |pair: Pair| if (pair[0] / 4 == 2) != (pair[1] / 4 == 2) { 1.3 } else { 1.0 };
    assert_eq!(diagnose([20, 4], leaves_s2), "........wwww........ s2 uplink=true");
}

#[test]
fn slow_nodes_that_spoil_most_pairs_of_a_small_cluster_are_not_taken_for_usual() {
    for (a, b) in (0..6).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let expected =
            String::from_iter((0..6).map(|at| if at == a || at == b { 's' } else { '.' }));
        assert_eq!(diagnose([6, 0], with_slow(&[a, b], 1.6)), expected);
    }
    assert_eq!(diagnose([6, 2], with_slow(&[0, 1], 1.6)), "ww.... s0 uplink=false");
}

#[test]
fn a_slow_node_is_found_without_any_pair_across_blocks() {
    let node =
        |at: usize| ClusterNode { name: at.to_string(), switches: vec![(at / 5).to_string()] };
    let mut check = NodeCheck {
        threshold_percent: DEFAULT_NODE_THRESHOLD,
        nodes: (0..15).map(node).collect(),
        left_out: Vec::new(),
        is_named: false,
        trials: Vec::new(),
    };
    for round in 1..=check.rounds() {
        for pair in check.pairs(round) {
            assert_eq!(pair[0] / 5, pair[1] / 5);
            let costs = vec![if pair.contains(&9) { 0.3 } else { 0.0 }; REPEATS];
            check.trials.push(Trial { round, pair, costs, failures: Vec::new() });
        }
    }
    assert_eq!(Diagnosis::of(&check).named(NodeState::Inconclusive..), ["9"]);
    assert_eq!(Diagnosis::of(&check).named(NodeState::Slow..), ["9"]);
}

#[test]
fn calibration_no_node_of_a_small_healthy_cluster_is_named() {
    let noise = noise_of(&ALLTOALL);
    let names_one = |random: &mut TestRng| {
        let cluster = [3 + random.next_u32() as usize % 14, 2 * (random.next_u32() as usize % 3)];
        Diagnosis::of(&node_check(random, &noise, cluster, |_| 1.0)).has_faults()
    };
    assert!(rate_of_share(1, "a name among 3 to 16 healthy nodes: alltoall", names_one) <= 2.0);
}
