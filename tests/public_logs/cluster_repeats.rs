//! The verdicts' error rates on real launches of CSCS's cluster Alps. `DRAWS` sets the number of draws.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;
use serde_json::Value as Json;

use crate::folder;
use crate::support::Sandbox;

const NODES: [u32; 4] = [2, 4, 8, 16];
const SIZES: usize = 30;
/// A planted loss is of so many of the largest sizes.
const LARGE: usize = 10;

/// The times in microseconds, out of place and in place, at each size.
type Launch = Vec<[f64; 2]>;

fn recorded(setting: &str, nodes: u32) -> Vec<Launch> {
    let launch = |number| {
        let name = format!("{setting}/{nodes}-nodes/all_reduce.{number}.log");
        let log = std::fs::read_to_string(folder("cluster-repeats").join(name)).unwrap();
        let times = |line: &str| {
            let cells = Vec::from_iter(line.split_once(" float ")?.1.split_whitespace());
            Some([cells[2], cells[6]].map(|time| time.parse().unwrap()))
        };
        log.lines().filter_map(times).collect()
    };
    (1..=6).map(launch).collect()
}

/// Twelve launches with one true curve: those of two settings, the second scaled to the first.
fn pool(nodes: u32) -> Vec<Launch> {
    let [first, mut second] =
        ["safe_devmem", "cross_nic_1"].map(|setting| recorded(setting, nodes));
    for (at, place) in (0..SIZES).flat_map(|at| [(at, 0), (at, 1)]) {
        let typical = |launches: &[Launch]| {
            let mut times = Vec::from_iter(launches.iter().map(|launch| launch[at][place]));
            *times.select_nth_unstable_by(2, f64::total_cmp).1
        };
        let scale = typical(&first) / typical(&second);
        second.iter_mut().for_each(|launch| launch[at][place] *= scale);
    }
    [first, second].concat()
}

fn log(launch: &Launch, nodes: u32, slowdown: f64) -> String {
    let mut log = "# Collective test starting: all_reduce_perf\n".to_owned();
    for rank in 0..nodes {
        log +=
            &format!("#  Rank {rank} Group 0 Pid 1 on gpu-{rank} device 0 [0x01] NVIDIA GH200\n");
    }
    log += "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n\
            # (B) (elements) (us) (GB/s) (GB/s) (us) (GB/s) (GB/s)\n";
    for (at, times) in launch.iter().enumerate() {
        let (size, factor) = (8u64 << at, if at >= SIZES - LARGE { slowdown } else { 1.0 });
        log += &format!("{size} {} float sum -1", size / 4);
        for time in times.map(|time| time * factor) {
            let algbw = size as f64 / time / 1e3;
            let busbw = algbw * 2.0 * f64::from(nodes - 1) / f64::from(nodes);
            log += &format!(" {time:.2} {algbw:.2} {busbw:.2} 0");
        }
        log += "\n";
    }
    log + "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 50\n"
}

/// For each draw, the four tests of one report.
fn reports(repeats: usize, slowdown: f64) -> Vec<Vec<Json>> {
    let (pools, draws) =
        (NODES.map(pool), std::env::var("DRAWS").map_or(50, |draws| draws.parse().unwrap()));
    let report = |seed: u32| {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8));
        let sandbox = Sandbox::new();
        for (nodes, pool) in NODES.into_iter().zip(&pools) {
            let mut shuffled = Vec::from_iter(pool);
            shuffled.sort_by_cached_key(|_| random.next_u64());
            for (at, launch) in shuffled[..2 * repeats].iter().enumerate() {
                let (side, factor) = if at < repeats { ("old", 1.0) } else { ("new", slowdown) };
                sandbox.write(&format!("{side}/{nodes}-{at}.log"), log(launch, nodes, factor));
            }
        }
        let report = sandbox.run("compare old new --format json").json();
        let tests = report["comparisons"][0]["tests"].as_array().unwrap().clone();
        assert_eq!(tests.len(), NODES.len());
        tests
    };
    (0..draws).into_par_iter().map(report).collect()
}

fn percent(what: &str, hits: impl Iterator<Item = bool>) -> f64 {
    let hits = Vec::from_iter(hits);
    let percent = 100.0 * hits.iter().filter(|is_hit| **is_hit).count() as f64 / hits.len() as f64;
    println!("{percent:5.1}%  {what}");
    percent
}

fn regresses(test: &Json) -> bool {
    test["verdict"] == "regressed"
}

fn false_alarms(reports: &[Vec<Json>], repeats: usize) -> f64 {
    let alarms = reports.iter().map(|tests| tests.iter().any(regresses));
    percent(&format!("false alarms, {repeats} repeats"), alarms)
}

#[test]
fn unchanged_launches_raise_few_false_alarms_and_clear_the_large_sizes() {
    let unchanged = reports(5, 1.0);
    assert!(false_alarms(&unchanged, 5) <= 2.0);
    let is_cleared = |test: &Json| {
        let curves = test["curves"].as_array().unwrap().iter();
        let ranges = curves.flat_map(|curve| curve["ranges"].as_array().unwrap());
        let mut large =
            ranges.filter(|range| range["last_size_bytes"].as_u64() >= Some(8 << (SIZES - LARGE)));
        large.all(|range| range["verdict"] == "unchanged")
    };
    assert!(
        percent(
            "large sizes called unchanged, 5 repeats",
            unchanged.iter().flatten().map(is_cleared)
        ) >= 90.0
    );
    assert!(false_alarms(&reports(3, 1.0), 3) <= 4.0);
}

#[test]
fn ten_percent_at_the_largest_sizes_is_caught() {
    for (repeats, min) in [(5, 90.0), (3, 70.0)] {
        let slower = reports(repeats, 1.1);
        assert!(
            percent(
                &format!("caught, 10%, {repeats} repeats"),
                slower.iter().flatten().map(regresses)
            ) >= min
        );
    }
}

#[test]
fn a_real_change_of_setting_is_found_at_its_sizes() {
    let [old, new] = ["default", "cross_nic_1"]
        .map(|setting| folder("cluster-repeats").join(setting).join("2-nodes"));
    let ended =
        Sandbox::new().run(&format!("compare {} {} --format csv", old.display(), new.display()));
    let size = |cell: &str| cell.parse::<u64>().unwrap();
    let ranges = ended.exits(1).csv();
    let mut worse = ranges.iter().filter(|range| range["verdict"] == "regressed");
    assert!(worse.any(|range| {
        (size(&range["first_size_bytes"])..=size(&range["last_size_bytes"])).contains(&(8 << 20))
    }));
}
