//! The node check's error rates. `make error-rates` prints them.

use std::ops::RangeInclusive;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use super::check::DEFAULT_NODE_THRESHOLD;
use super::costs::Cost;
use super::diagnosis::{Diagnosis, NodeState};
use super::simulation::{AllReduce, REPEATS, cluster, noise_of, run, slowed};
use crate::analysis::calibration::{
    ALLTOALL, PUT_BW, PUT_LATENCY, happens, normal, pick, rate_of_share, uniform,
};

#[derive(Clone, Copy)]
struct Sweep {
    name: &'static str,
    test: AllReduce,
    threshold_percent: f64,
}

const BUILT_IN: Sweep = Sweep {
    name: "node-check",
    test: AllReduce { first_size: 64 << 20, delayed_share: 0.2 },
    threshold_percent: 4.0,
};
/// A user's own, most of whose sizes don't depend on bandwidth.
const FROM_8_BYTES: Sweep = Sweep {
    name: "sizes from 8 B",
    test: AllReduce { first_size: 8, ..BUILT_IN.test },
    threshold_percent: DEFAULT_NODE_THRESHOLD,
};

/// What routing does to all launches of a pair.
#[derive(Clone, Copy, Debug)]
enum Luck {
    None,
    /// With this standard deviation.
    Normal(f64),
    /// This share of the pairs is 15 to 35% slow.
    Routes(f64),
}

const LUCKS: [Luck; 3] = [Luck::None, Luck::Normal(0.05), Luck::Routes(0.3)];

impl Luck {
    fn draw(self, random: &mut TestRng) -> f64 {
        match self {
            Self::Normal(deviation) => normal(random, deviation).exp(),
            Self::Routes(share) if happens(random, share) => uniform(random, 1.15, 1.35),
            _ => 1.0,
        }
    }
}

/// Clusters of some number of nodes, with switches or with no topology.
struct Clusters {
    counts: RangeInclusive<usize>,
    sweep: Sweep,
    luck: Luck,
    healthy: Vec<Cost>,
}

/// Draws a launch of the faulty node's pairs, given a healthy launch.
type Fault<'a> = &'a (dyn Fn(&mut TestRng, Cost) -> Cost + Sync);

impl Clusters {
    fn new(counts: RangeInclusive<usize>, sweep: Sweep, luck: Luck) -> Self {
        Self { counts, sweep, luck, healthy: sweep.test.launches(1.0) }
    }

    fn small_and_large(sweep: Sweep, lucks: &[Luck]) -> impl Iterator<Item = Self> {
        let of_luck = move |luck: &Luck| [4..=16, 128..=128].map(|it| Self::new(it, sweep, *luck));
        lucks.iter().flat_map(of_luck)
    }

    /// The percentage of checks for which `holds`, given the node that has the fault.
    fn rate(&self, what: &str, fault: Fault, holds: fn(&Diagnosis, usize) -> bool) -> f64 {
        let is_large = *self.counts.end() > 16;
        let draw = |random: &mut TestRng| {
            let count = pick(random, &Vec::from_iter(self.counts.clone()));
            let per_switch = pick(random, if is_large { &[0, 8, 16] } else { &[0, 4] });
            let faulty = random.next_u64() as usize % count;
            let check = cluster([count, per_switch], self.sweep.threshold_percent);
            let check = run(
                random,
                check,
                |random| self.luck.draw(random),
                |random, pair, _| {
                    let launch = pick(random, &self.healthy);
                    if pair.contains(&faulty) { fault(random, launch) } else { launch }
                },
            );
            holds(&Diagnosis::of(&check), faulty)
        };
        let Self { counts, sweep, luck, .. } = self;
        let what = format!("{what}: {}, {counts:?} nodes, luck {luck:?}", sweep.name);
        rate_of_share(if is_large { 8 } else { 2 }, &what, draw)
    }

    fn found(&self, what: &str, fault: Fault) -> f64 {
        let is_found = |found: &Diagnosis, node: usize| found.nodes[node].state == NodeState::Slow;
        self.rate(&format!("found, {what}"), fault, is_found)
    }

    /// One of the `rails` that share a path's traffic is 40% down.
    fn found_with_rail_down(&self, rails: u32) -> f64 {
        let launches = self.sweep.test.launches(1.0 - 0.4 / f64::from(rails));
        self.found(&format!("1 rail of {rails} down by 40%"), &|random, _| pick(random, &launches))
    }

    fn found_when_often_slow(&self) -> f64 {
        self.found("twice as slow in 70% of launches", &|random, launch| {
            slowed(launch, if happens(random, 0.7) { 2.0 } else { 1.0 })
        })
    }

    fn false_alarms(&self) -> f64 {
        self.rate("a healthy node named", &|_, launch| launch, |found, _| found.has_faults())
    }
}

fn assert_all(rates: impl IntoIterator<Item = f64>, range: RangeInclusive<f64>) {
    let rates = Vec::from_iter(rates);
    assert!(rates.iter().all(|rate| range.contains(rate)), "{rates:?}");
}

#[test]
fn the_simulated_sweep_is_the_built_in_one() {
    let sweep = include_str!("../../../profiles/sweeps/node-check.yaml");
    let lines = [
        format!("repeats: {REPEATS}\n"),
        format!("threshold: {}%\n", BUILT_IN.threshold_percent),
        format!("sizes: {}MiB..1GiB\n", BUILT_IN.test.first_size >> 20),
    ];
    assert!(lines.iter().all(|line| sweep.contains(line)), "{sweep}");
}

#[test]
fn a_node_that_is_twice_as_slow_in_most_launches_is_found() {
    let clusters = Clusters::small_and_large(BUILT_IN, &LUCKS);
    assert_all(clusters.map(|it| it.found_when_often_slow()), 90.0..=100.0);
}

#[test]
fn such_a_node_is_found_without_noise_and_with_other_sizes() {
    let test = AllReduce { delayed_share: 0.0, ..BUILT_IN.test };
    let sweeps = [Sweep { name: "no delays", test, ..BUILT_IN }, FROM_8_BYTES];
    let clusters = sweeps.into_iter().flat_map(|it| Clusters::small_and_large(it, &[Luck::None]));
    assert_all(clusters.map(|it| it.found_when_often_slow()), 90.0..=100.0);
}

#[test]
fn a_rail_that_holds_up_the_whole_test_is_found() {
    let clusters = Clusters::small_and_large(BUILT_IN, &LUCKS);
    assert_all(clusters.map(|it| it.found_with_rail_down(1)), 90.0..=100.0);
}

#[test]
fn a_rail_is_found_though_most_sizes_do_not_show_it() {
    let clusters = Clusters::small_and_large(FROM_8_BYTES, &[Luck::None, Luck::Routes(0.3)]);
    assert_all(clusters.map(|it| it.found_with_rail_down(1)), 90.0..=100.0);
}

#[test]
fn a_rail_that_costs_only_its_share_is_found_among_eight_nodes_or_more() {
    let clusters = [8..=16, 128..=128].map(|counts| Clusters::new(counts, BUILT_IN, Luck::None));
    let rates = clusters.iter().flat_map(|it| [4, 8].map(|rails| it.found_with_rail_down(rails)));
    assert_all(rates, 90.0..=100.0);
}

#[test]
fn a_healthy_node_is_seldom_named() {
    let clusters = Clusters::small_and_large(BUILT_IN, &LUCKS);
    assert_all(clusters.map(|it| it.false_alarms()), 0.0..=5.0);
}

#[test]
fn a_healthy_node_is_seldom_named_with_other_sizes_or_less_luck() {
    let lucks = [Luck::Normal(0.02), Luck::Routes(0.1)];
    let clusters = Clusters::small_and_large(FROM_8_BYTES, &[Luck::Routes(0.3)]);
    let clusters = clusters.chain(Clusters::small_and_large(BUILT_IN, &lucks));
    assert_all(clusters.map(|it| it.false_alarms()), 0.0..=5.0);
}

#[test]
fn a_healthy_node_is_seldom_named_where_some_pairs_have_most_of_the_delays() {
    let launches = AllReduce { delayed_share: 0.05, ..BUILT_IN.test }.launches(1.0);
    let names_one = |random: &mut TestRng| {
        let is_unlucky = Vec::from_iter((0..128 * 128).map(|_| happens(random, 0.2)));
        let launch = |random: &mut TestRng, [a, b]: [usize; 2], _| {
            let is_delayed = is_unlucky[128 * a.min(b) + a.max(b)] && happens(random, 0.7);
            slowed(pick(random, &launches), if is_delayed { 2.0 } else { 1.0 })
        };
        let check = run(random, cluster([128, 0], BUILT_IN.threshold_percent), |_| 1.0, launch);
        Diagnosis::of(&check).has_faults()
    };
    let what = "a healthy node named: 128 nodes, a fifth of the pairs delay 70% of their launches";
    assert!(rate_of_share(8, what, names_one) <= 5.0);
}

#[test]
fn a_healthy_cluster_is_seldom_inconclusive() {
    let is_open =
        |found: &Diagnosis, _| found.nodes.iter().any(|it| it.state == NodeState::Inconclusive);
    let clusters = Clusters::small_and_large(BUILT_IN, &LUCKS);
    let rate = |it: Clusters| it.rate("a healthy node inconclusive", &|_, launch| launch, is_open);
    assert_all(clusters.map(rate), 0.0..=20.0);
}

#[test]
fn five_slow_nodes_of_1024_are_named_and_no_other() {
    for (name, runs) in
        [("put_bw", &PUT_BW), ("put_latency", &PUT_LATENCY), ("alltoall", &ALLTOALL)]
    {
        let noise = noise_of(runs);
        let is_exact = |random: &mut TestRng| {
            let mut slow = Vec::from_iter((0..5).map(|_| random.next_u32() as usize % 1024));
            slow.sort();
            slow.dedup();
            let cluster = cluster([1024, 32], DEFAULT_NODE_THRESHOLD);
            let check = run(
                random,
                cluster,
                |_| 1.0,
                |random, pair, _| {
                    let is_slow = pair.iter().any(|node| slow.contains(node));
                    slowed(pick(random, &noise), if is_slow { 1.2 } else { 1.0 })
                },
            );
            Diagnosis::of(&check).named(NodeState::Switch..)
                == Vec::from_iter(slow.iter().map(usize::to_string))
        };
        let what = format!("just the 5 slow nodes of 1,024 named: {name}");
        assert!(rate_of_share(16, &what, is_exact) >= 95.0);
    }
}

#[test]
fn no_node_of_a_small_healthy_cluster_is_named() {
    let noise = noise_of(&ALLTOALL);
    let names_one = |random: &mut TestRng| {
        let nodes = [3 + random.next_u32() as usize % 14, pick(random, &[0, 2, 4])];
        let cluster = cluster(nodes, DEFAULT_NODE_THRESHOLD);
        let check = run(random, cluster, |_| 1.0, |random, _, _| pick(random, &noise));
        Diagnosis::of(&check).has_faults()
    };
    assert!(rate_of_share(1, "a name among 3 to 16 healthy nodes: alltoall", names_one) <= 2.0);
}

#[test]
fn three_nodes_give_a_rough_answer() {
    let [alike, unlucky] =
        [Luck::None, Luck::Routes(0.3)].map(|it| Clusters::new(3..=3, BUILT_IN, it));
    assert!(alike.false_alarms() <= 5.0 && unlucky.false_alarms() <= 25.0);
    assert!(alike.found_with_rail_down(1) >= 90.0 && alike.found_when_often_slow() >= 60.0);
}

#[test]
fn a_rail_that_costs_only_its_share_is_mostly_found_through_luck_of_its_own_size() {
    for (luck, min) in [(Luck::Normal(0.02), 50.0), (Luck::Routes(0.3), 90.0)] {
        assert!(Clusters::new(128..=128, BUILT_IN, luck).found_with_rail_down(8) >= min);
    }
    assert!(Clusters::new(128..=128, BUILT_IN, Luck::Normal(0.05)).found_with_rail_down(4) >= 60.0);
}
