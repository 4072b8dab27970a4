//! On real repeats of the same commands on one GPU.

use std::path::PathBuf;
use std::sync::LazyLock;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use super::{rate, regresses, tested};
use crate::analysis::compare::{Comparison, compare};
use crate::analysis::dataset::Dataset;
use crate::analysis::ranges::RangeResult;
use crate::analysis::trend::{HistoryBuilder, Place};
use crate::analysis::verdict::Verdict;
use crate::logs;
use crate::model::{Bytes, Run, Unit, Value};
use crate::suites::LogHints;

const KIB: u64 = 1024;

pub static PUT_BW: LazyLock<Vec<Run>> = LazyLock::new(|| repeats("shmem_put_bw.ctas32"));
static HALF_BLOCKS: LazyLock<Vec<Run>> = LazyLock::new(|| repeats("shmem_put_bw.ctas16"));
pub static PUT_LATENCY: LazyLock<Vec<Run>> = LazyLock::new(|| repeats("shmem_put_latency"));
pub static ALLTOALL: LazyLock<Vec<Run>> = LazyLock::new(|| repeats("alltoall_on_stream"));

/// `REPEATS` names another folder of the same layout.
fn repeats(name: &str) -> Vec<Run> {
    let default = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("samples/h200/repeats");
    let folder = std::env::var_os("REPEATS").map_or_else(default, PathBuf::from).join(name);
    let mut paths: Vec<_> =
        fs_err::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read =
        |path| logs::read(name, fs_err::File::open(path).unwrap(), LogHints::default()).unwrap();
    paths.iter().flat_map(read).collect()
}

/// Runs at random, none of them twice.
fn draw(random: &mut TestRng, runs: &[Run], count: usize) -> Vec<Run> {
    let mut shuffled = Vec::from_iter(runs);
    shuffled.sort_by_cached_key(|_| random.next_u64());
    shuffled[..count].iter().copied().cloned().collect()
}

fn two_groups(random: &mut TestRng, folders: &[&[Run]], counts: [usize; 2]) -> [Vec<Run>; 2] {
    let mut datasets = [Vec::new(), Vec::new()];
    for runs in folders {
        let mut drawn = draw(random, runs, counts[0] + counts[1]);
        datasets[1].extend(drawn.split_off(counts[0]));
        datasets[0].extend(drawn);
    }
    datasets
}

/// Multiplies the time, at the sizes for which `applies(place, count, size)` holds.
fn slow_down(runs: &mut [Run], factor: f64, applies: impl Fn(usize, usize, u64) -> bool) {
    for series in runs.iter_mut().flat_map(|run| &mut run.series) {
        let count = series.rows.len();
        let factor =
            if series.metrics[0].unit == Unit::Microseconds { factor } else { 1.0 / factor };
        for (at, row) in series.rows.iter_mut().enumerate() {
            if let Some(value) =
                row.values[0].as_mut().filter(|_| applies(at, count, row.size.unwrap().0))
            {
                *value = Value::parse(&format!("{:.6}", value.number() * factor)).unwrap();
            }
        }
    }
}

fn largest_third(at: usize, count: usize, _: u64) -> bool {
    at >= count - count / 3
}

/// The verdict on each size of the first curve.
fn by_size(comparison: &Comparison) -> Vec<(u64, Verdict)> {
    let curve = &comparison.tests[0].curves[0];
    let verdicts =
        curve.ranges.iter().flat_map(|range| range.places.clone().map(|_| range.verdict));
    curve.points.iter().map(|point| point.size.unwrap().0).zip(verdicts).collect()
}

fn every_series() -> [(&'static str, Vec<&'static [Run]>); 4] {
    [
        ("put_bw", vec![&PUT_BW]),
        ("put_latency", vec![&PUT_LATENCY]),
        ("alltoall", vec![&ALLTOALL]),
        ("all in one report", vec![&PUT_BW, &PUT_LATENCY, &ALLTOALL]),
    ]
}

#[test]
fn noise_alone_is_seldom_called_a_regression() {
    for (name, folders) in every_series() {
        let alarm = |random: &mut _| tested(&two_groups(random, &folders, [5, 5]), regresses);
        assert!(rate(&format!("false alarms, 5 repeats: {name}"), alarm) <= 2.0);
    }
}

#[test]
fn fewer_launches_raise_few_false_alarms() {
    let all = &every_series()[3].1;
    let rates = [[1, 1], [2, 2], [3, 3], [4, 4], [9, 1], [1, 9], [8, 2], [7, 3]].map(|counts| {
        let alarm = |random: &mut _| tested(&two_groups(random, all, counts), regresses);
        rate(
            &format!("false alarms, {} against {}: all in one report", counts[1], counts[0]),
            alarm,
        )
    });
    assert!(rates.iter().all(|rate| *rate <= 2.0), "{rates:?}");
}

#[test]
fn looking_again_as_repeats_are_added_raises_few_false_alarms() {
    let alarm = |random: &mut _| {
        let drawn = [&*PUT_BW, &*ALLTOALL].map(|runs| two_groups(random, &[runs], [7, 7]));
        [3, 5, 7].into_iter().any(|count| {
            let dataset = |at: usize| {
                Dataset::new(
                    String::new(),
                    None,
                    drawn.iter().flat_map(|datasets| &datasets[at][..count]),
                )
            };
            regresses(
                &compare(&Dataset { interim_checks: 3, ..dataset(0) }, &[&dataset(1)], None)[0],
            )
        })
    };
    assert!(rate("false alarms at any of three interim checks: put_bw and alltoall", alarm) <= 2.0);
}

#[test]
fn ten_percent_on_the_largest_third_is_caught() {
    for (name, folders) in &every_series()[..2] {
        let caught = |random: &mut _| {
            let mut datasets = two_groups(random, folders, [5, 5]);
            slow_down(&mut datasets[1], 1.1, largest_third);
            tested(&datasets, regresses)
        };
        assert!(rate(&format!("caught, 10% on the largest third: {name}"), caught) >= 95.0);
    }
}

#[test]
fn a_cliff_at_one_size_is_caught_there() {
    let caught = |random: &mut TestRng| {
        let (mut datasets, cliff) =
            (two_groups(random, &[&PUT_BW], [5, 5]), KIB << (random.next_u32() % 15));
        slow_down(&mut datasets[1], 2.0, |_, _, size| size == cliff);
        tested(&datasets, |found| by_size(found).contains(&(cliff, Verdict::Regressed)))
    };
    assert!(rate("caught, twice as slow at one size: put_bw", caught) >= 90.0);
}

#[test]
fn twenty_percent_shows_through_spikes_and_shifted_launches() {
    let with = |factor, applies: fn(usize, usize, u64) -> bool, holds: fn(&Comparison) -> bool| {
        move |random: &mut TestRng| {
            let mut datasets = two_groups(random, &[&ALLTOALL], [5, 5]);
            slow_down(&mut datasets[1], factor, applies);
            tested(&datasets, holds)
        }
    };
    assert!(
        rate("caught, 20% on the largest third: alltoall", with(1.2, largest_third, regresses))
            >= 70.0
    );
    // Each launch has a level of its own, and no size is left to show it.
    let everywhere = with(1.2, |_, _, _| true, regresses);
    assert!(rate("caught, 20% at every size: alltoall", everywhere) >= 30.0);
    let hides = |found: &Comparison| {
        let largest = by_size(found).into_iter().rev().take(6);
        largest.filter(|(_, verdict)| *verdict == Verdict::Unchanged).count() >= 3
    };
    assert!(rate("called unchanged, the same", with(1.2, largest_third, hides)) <= 5.0);
    // Against the other sizes, this looks just the same.
    let mirror = with(1.0 / 1.2, |at, count, size| !largest_third(at, count, size), regresses);
    assert!(rate("false alarms, 20% faster on all other sizes: alltoall", mirror) <= 10.0);
}

#[test]
fn half_the_thread_blocks_is_always_caught_at_the_large_sizes() {
    let placed = |random: &mut _| {
        tested(&[draw(random, &PUT_BW, 5), draw(random, &HALF_BLOCKS, 5)], |found| {
            by_size(found).into_iter().all(|(size, verdict)| match verdict {
                Verdict::Regressed => size >= 64 * KIB,
                _ => size < 2048 * KIB,
            })
        })
    };
    assert_eq!(rate("caught from 2 MiB and not below 64 KiB: ctas16", placed), 100.0);
}

#[test]
fn steady_curves_are_called_unchanged() {
    let resolved = |random: &mut _| {
        tested(&two_groups(random, &[&PUT_LATENCY], [5, 5]), |found| {
            let curves = &found.tests[0].curves;
            curves.iter().any(|curve| {
                curve.baseline.series.iter().any(|label| label.value == "warp")
                    && curve.verdict() == Verdict::Unchanged
            })
        })
    };
    assert!(rate("called unchanged at every size: put_latency's warps", resolved) >= 80.0);
}

#[test]
fn a_step_among_single_launches_is_placed_at_its_version() {
    let steps = |random: &mut _, factor| {
        let mut runs = draw(random, &PUT_BW, 12);
        slow_down(&mut runs[7..], factor, largest_third);
        let mut history = HistoryBuilder::default();
        for run in &runs {
            history.add(&Dataset::new(String::new(), None, [run]), Place::default());
        }
        let history = history.finish(None);
        let is_large = |range: &RangeResult| range.last >= Some(Bytes(4096 * KIB));
        let steps = history.trends[0].change_points.iter();
        steps.map(|step| (step.version, step.ranges.iter().any(is_large))).collect::<Vec<_>>()
    };
    assert!(
        rate("placed, 20% at version 8 of 12: put_bw", |random| steps(random, 1.2) == [(7, true)])
            >= 90.0
    );
    assert!(
        rate("false steps, 12 versions: put_bw", |random| !steps(random, 1.0).is_empty()) <= 2.0
    );
}
