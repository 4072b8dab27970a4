//! The error rates of separate jobs and of histories, on made-up noise. `make error-rates` prints them.

use std::collections::BTreeSet;

use proptest::test_runner::TestRng;

use super::gate::Gate;
use super::history::{History, HistoryBuilder, Place};
use crate::analysis::calibration::{happens, normal, rate_of_share, uniform};
use crate::analysis::compare::compare;
use crate::analysis::dataset::Dataset;
use crate::analysis::verdict::Verdict;
use crate::model::{Bytes, Metric, Row, Run, Series, Unit, Value};

const SIZES: usize = 18;
/// A planted loss is of the sizes from this place on.
const FIRST_LARGE: usize = 12;

/// Each night is a job on nodes of its own. All spreads are standard deviations in percent.
#[derive(Clone, Copy)]
struct Cluster {
    job_spread: f64,
    launches: usize,
    /// The share of launches that take from 10% longer to five times as long at the large sizes.
    slow_share: f64,
}

const QUIET: Cluster = Cluster { job_spread: 0.0, launches: 5, slow_share: 0.0 };
const SINGLE_LAUNCHES: Cluster = Cluster { launches: 1, slow_share: 0.2, ..QUIET };

impl Cluster {
    /// Latency and bandwidth move apart, so each third of the sizes has noise of its own.
    fn night(self, random: &mut TestRng, night: usize, time_factor: f64) -> Vec<Run> {
        let of_job = [(); 3].map(|()| normal(random, self.job_spread / 100.0));
        let launch = |_| {
            let mut thirds = of_job.map(|level| level + normal(random, 0.008));
            if happens(random, self.slow_share) {
                thirds[2] += (0.1 * 40f64.powf(uniform(random, 0.0, 1.0))).ln_1p();
            }
            let row = |at: usize| {
                let planted = if at >= FIRST_LARGE { time_factor } else { 1.0 };
                let noise = (thirds[3 * at / SIZES] + normal(random, 0.006)).exp();
                let nanoseconds = (4e4 + f64::from(8 << at)) * planted * noise;
                let value = Value::parse(&format!("{}e-3", nanoseconds as u64));
                Row { size: Some(Bytes(8 << at)), values: vec![value] }
            };
            let metrics = vec![Metric::tested("time", Unit::Microseconds)];
            let series =
                Series { metrics, rows: (0..SIZES).map(row).collect(), ..Series::default() };
            let mut run = Run { test: "test".to_owned(), series: vec![series], ..Run::default() };
            run.facts.hosts.insert(format!("node-{night}"));
            run
        };
        (0..self.launches).map(launch).collect()
    }

    /// The history of nights with these factors on their time, and the verdict on the last.
    fn report(self, random: &mut TestRng, factors: &[f64]) -> (History, Verdict) {
        let nights = factors.iter().enumerate().map(|(at, factor)| self.night(random, at, *factor));
        let nights = Vec::from_iter(nights);
        let versions = nights.iter().map(|runs| Dataset::new(String::new(), None, runs));
        let (versions, latest) = (Vec::from_iter(versions), nights.len() - 1);
        let mut builder = HistoryBuilder::default();
        for version in &versions {
            builder.add(version, Place::default());
        }
        let history = builder.finish(None);
        let gate = Gate::of(&history, latest);
        let baseline = gate.baselines(&BTreeSet::from_iter(0..latest)).remove(&0);
        let baseline = &versions[baseline.unwrap_or(latest - 1)];
        let mut comparison = compare(baseline, &[&versions[latest]], None).remove(0);
        gate.apply(&mut comparison);
        let verdict = comparison.verdict();
        (history, verdict)
    }

    fn rate(self, share: u64, what: &str, factors: &[f64], verdict: Verdict) -> f64 {
        let what = format!("{}, {what}: {}", verdict.name(), self.name());
        rate_of_share(share, &what, |random| self.report(random, factors).1 == verdict)
    }

    fn name(self) -> String {
        let Self { job_spread, launches, slow_share } = self;
        format!("jobs of sd {job_spread}%, {launches} a night, {}% slow", 100.0 * slow_share)
    }
}

fn with_spread(job_spread: f64) -> Cluster {
    Cluster { job_spread, ..QUIET }
}

/// `good` nights, and then `bad` ones that have lost this much bandwidth.
fn step(good: usize, bad: usize, percent: f64) -> Vec<f64> {
    [vec![1.0; good], vec![100.0 / (100.0 - percent); bad]].concat()
}

#[test]
fn two_jobs_are_seldom_called_a_regression_by_their_nodes() {
    for (spread, max) in [(3.0, 2.0), (5.0, 4.0)] {
        assert!(
            with_spread(spread).rate(1, "two equal jobs", &[1.0; 2], Verdict::Regressed) <= max
        );
    }
    assert!(QUIET.rate(4, "two equal jobs", &[1.0; 2], Verdict::Unchanged) >= 95.0);
    assert!(
        QUIET.rate(4, "two jobs, a loss of 10%", &step(1, 1, 10.0), Verdict::Inconclusive) >= 95.0
    );
    assert!(
        with_spread(3.0).rate(4, "two jobs, a loss of 25%", &step(1, 1, 25.0), Verdict::Regressed)
            >= 95.0
    );
}

fn check_unchanged_nights(cluster: Cluster) {
    let shows_something = |random: &mut _| {
        let (history, verdict) = cluster.report(random, &[1.0; 30]);
        verdict == Verdict::Regressed || !history.trends[0].change_points.is_empty()
    };
    let what = format!("regressed or a change point, 30 equal nights: {}", cluster.name());
    assert!(rate_of_share(8, &what, shows_something) <= 5.0);
}

#[test]
fn thirty_equal_nights_show_nothing_on_a_quiet_cluster() {
    check_unchanged_nights(QUIET);
}

#[test]
fn thirty_equal_nights_show_nothing_where_jobs_differ_a_little() {
    check_unchanged_nights(with_spread(2.0));
}

#[test]
fn thirty_equal_nights_show_nothing_where_jobs_differ_more() {
    check_unchanged_nights(with_spread(3.0));
}

#[test]
fn thirty_equal_nights_show_nothing_where_launches_are_slow() {
    check_unchanged_nights(SINGLE_LAUNCHES);
    check_unchanged_nights(Cluster { job_spread: 2.0, ..SINGLE_LAUNCHES });
}

#[test]
fn equal_nights_mostly_pass() {
    let clusters = [QUIET, with_spread(2.0), with_spread(3.0), SINGLE_LAUNCHES];
    for (cluster, min) in clusters.into_iter().zip([95.0, 85.0, 60.0, 65.0]) {
        assert!(cluster.rate(8, "12 equal nights", &[1.0; 12], Verdict::Unchanged) >= min);
    }
}

#[test]
fn creep_fails_and_is_called_creep() {
    let factors = Vec::from_iter((0..10).map(|version| 0.98f64.powi(-version)));
    for cluster in [QUIET, with_spread(1.0)] {
        assert!(
            cluster.rate(8, "ten versions, each 2% slower", &factors, Verdict::Regressed) >= 90.0
        );
    }
    let is_creep = |random: &mut _| {
        let history = QUIET.report(random, &factors).0;
        matches!(&history.trends[0].change_points[..], [only] if only.is_creep)
    };
    assert!(rate_of_share(8, "called creep, the same", is_creep) >= 90.0);
}

#[test]
fn a_step_still_fails_when_it_is_a_night_old() {
    for cluster in [QUIET, with_spread(2.0), with_spread(3.0)] {
        let what = "a loss of 15% for 2 of 10 nights";
        assert!(cluster.rate(8, what, &step(8, 2, 15.0), Verdict::Regressed) >= 90.0);
    }
}

#[test]
fn a_loss_from_the_third_night_keeps_failing() {
    for bad in 1..=3 {
        let what = format!("a loss of 25% for {bad} of {} nights", 2 + bad);
        assert!(with_spread(2.0).rate(8, &what, &step(2, bad, 25.0), Verdict::Regressed) >= 95.0);
    }
}

#[test]
fn several_nights_confirm_what_one_cannot() {
    let cluster = with_spread(3.0);
    assert!(
        cluster.rate(8, "a loss of 8% for 1 of 13 nights", &step(12, 1, 8.0), Verdict::Regressed)
            <= 50.0
    );
    assert!(
        cluster.rate(8, "a loss of 8% for 8 of 20 nights", &step(12, 8, 8.0), Verdict::Regressed)
            >= 80.0
    );
}

#[test]
fn single_launches_never_pass_a_loss_and_confirm_it_in_time() {
    let rate = |bad, verdict| {
        let what = format!("a loss of 25% for {bad} of {} nights", 20 + bad);
        SINGLE_LAUNCHES.rate(4, &what, &step(20, bad, 25.0), verdict)
    };
    assert!(rate(1, Verdict::Unchanged) <= 1.0);
    assert!(rate(7, Verdict::Regressed) >= 75.0);
}
