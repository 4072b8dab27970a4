//! Acceptance testing: measurements against the least that a cluster must reach.

mod file;

use serde::Serialize;

pub use self::file::{Floor, Limit, is_floors_file, load};
use super::statistics::{extremes, median};
use super::{Case, Curve, Side, remarks};
use crate::config::text;
use crate::measurement::{Bytes, Metric};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Met,
    /// The median meets it, but a launch misses it or failed.
    Inconclusive,
    Missed,
}

/// One floor, against one test.
pub struct Check<'a> {
    pub floor: &'a Floor,
    pub side: &'a str,
    pub case: Option<&'a Case<'a>>,
    pub outcome: Outcome,
    /// Where it comes closest to the floor, or falls furthest below it.
    pub reading: Option<Reading<'a>>,
    pub note: String,
}

pub struct Reading<'a> {
    pub series: &'a str,
    pub metric: &'a Metric,
    pub size: Option<Bytes>,
    pub median: f64,
    pub worst: f64,
    /// The largest size of its curve, and whether every launch has all the floor's sizes.
    largest: Option<Bytes>,
    is_in_every_launch: bool,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Inconclusive => "inconclusive",
            Self::Missed => "missed",
        }
    }
}

/// Worst first. A floor that no test answers to is missed.
pub fn check<'a>(floors: &'a [Floor], sides: &'a [Side<'a>]) -> Vec<Check<'a>> {
    let mut checks = Vec::new();
    for (floor, side) in sides.iter().flat_map(|side| floors.iter().map(move |floor| (floor, side)))
    {
        let cases: Vec<_> =
            side.cases.iter().filter(|case| floor.is_about(case)).map(Some).collect();
        for case in if cases.is_empty() { vec![None] } else { cases } {
            let reading = case.and_then(|case| floor.reading(case));
            let (outcome, note) = floor.judge(case, reading.as_ref());
            checks.push(Check { floor, side: &side.name, case, outcome, reading, note });
        }
    }
    checks.sort_by_key(|check| std::cmp::Reverse(check.outcome));
    checks
}

impl Limit {
    /// Below 1 for a value that misses it.
    fn headroom(self, value: f64) -> f64 {
        match self {
            Self::Minimum(least) => value / least,
            Self::Maximum(most) => most / value,
        }
    }
}

/// `in-place` stands for `place=in-place`.
fn has_words(text: &str, wanted: &str) -> bool {
    let forms =
        || text.split_whitespace().flat_map(|own| [own, own.rsplit('=').next().unwrap_or(own)]);
    wanted.split_whitespace().all(|word| forms().any(|own| own.eq_ignore_ascii_case(word)))
}

impl Floor {
    fn is_about(&self, case: &Case) -> bool {
        let subject = &case.subject;
        // A variable that has a single value is in no label.
        let env = case.any_run().setting.iter().flat_map(|setting| &setting.env);
        let words = env.fold(case.variant.clone(), |words, pair| words + " " + pair);
        self.benchmark == subject.benchmark
            && self.nodes.is_none_or(|nodes| subject.nodes == Some(nodes))
            && self.placement.is_none_or(|placement| subject.placement == Some(placement))
            && has_words(&words, &self.variant)
    }

    fn curves<'a>(&self, case: &'a Case) -> impl Iterator<Item = &'a Curve> {
        let is_meant = |curve: &&Curve| match (&self.metric, self.unit, self.limit) {
            (Some(name), ..) => curve.metric.name.eq_ignore_ascii_case(name),
            (None, Some(unit), _) if curve.metric.unit != unit => false,
            (None, _, Limit::Maximum(_)) => curve.is_higher_better() != Some(true),
            (None, unit, Limit::Minimum(_)) => case.rate(&curve.series).is_some_and(|rate| {
                rate.is_like(curve) || unit.is_some_and(|unit| unit != rate.metric.unit)
            }),
        };
        let has_unit = |curve: &&Curve| self.unit.is_none_or(|unit| unit == curve.metric.unit);
        let curves = case.curves.iter().filter(|curve| has_words(&curve.series, &self.series));
        curves.filter(is_meant).filter(has_unit)
    }

    /// Every series must meet the floor: at each of its sizes, or, if it names none, at its best.
    fn reading<'a>(&self, case: &'a Case) -> Option<Reading<'a>> {
        let by_headroom = |a: &Reading, b: &Reading| {
            self.limit.headroom(a.median).total_cmp(&self.limit.headroom(b.median))
        };
        let of_curve = |curve: &'a Curve| {
            let places = (0..curve.sizes.len()).filter(|at| self.covers(curve.sizes[*at]));
            let is_in_every_launch = self.sizes.is_none()
                || places
                    .clone()
                    .all(|at| curve.launches.iter().all(|launch| !launch.values[at].is_nan()));
            let largest = curve.sizes[curve.sizes.len() - 1];
            let readings = places.map(|at| {
                let values = curve.launches.iter().map(|launch| launch.values[at]);
                let (least, most) = extremes(values.clone());
                let worst = if matches!(self.limit, Limit::Minimum(_)) { least } else { most };
                let (series, metric, size) = (&curve.series, &curve.metric, curve.sizes[at]);
                Reading {
                    series,
                    metric,
                    size,
                    median: median(values),
                    worst,
                    largest,
                    is_in_every_launch,
                }
            });
            if self.sizes.is_some() {
                readings.min_by(by_headroom)
            } else {
                readings.max_by(by_headroom)
            }
        };
        self.curves(case).filter_map(of_curve).min_by(by_headroom)
    }

    /// nccl-tests rounds a size down to whole elements for each rank.
    fn covers(&self, size: Option<Bytes>) -> bool {
        self.sizes.is_none_or(|range| {
            size.is_some_and(|size| {
                size.0 >= range.first.0 - range.first.0 / 1000 && size <= range.last
            })
        })
    }

    fn judge(&self, case: Option<&Case>, reading: Option<&Reading>) -> (Outcome, String) {
        let Some(case) = case else {
            return (Outcome::Missed, "no run is of this test".to_owned());
        };
        let failed = Vec::from_iter(case.failed.iter().filter(|run| run.stands()));
        let failure = failed.first().map(|run| {
            let runs = text::count(failed.len(), "run");
            format!("{runs} {}: {}", run.status().name(), run.cause())
        });
        match (reading, failure) {
            (None, Some(failure)) if case.usable.is_empty() => (Outcome::Missed, failure),
            (None, _) if case.usable.is_empty() => {
                (Outcome::Missed, "it has yet to run".to_owned())
            }
            (None, _) => {
                let has = case.curves.first().map_or(String::new(), |curve| {
                    format!("; it has, for one, {} {}", curve.metric.name, curve.series)
                });
                (
                    Outcome::Missed,
                    format!("it has no usable value of that metric, series and size{has}"),
                )
            }
            (Some(Reading { largest: Some(largest), .. }), _)
                if self.sizes.is_some_and(|range| largest.0 <= range.last.0 / 2) =>
            {
                (Outcome::Missed, format!("no size above {largest} was measured"))
            }
            (_, Some(failure)) if remarks::computes_wrong_values(case) => {
                (Outcome::Missed, failure)
            }
            (Some(reading), _) if self.limit.headroom(reading.median) < 1.0 => {
                (Outcome::Missed, String::new())
            }
            (_, Some(failure)) => (Outcome::Inconclusive, failure),
            _ if !case.pending.is_empty() => {
                (Outcome::Inconclusive, "some launches have yet to run".to_owned())
            }
            _ if case.usable.iter().any(|run| run.is_blank()) => {
                (Outcome::Inconclusive, "some launches left no result".to_owned())
            }
            (Some(reading), _) if !reading.is_in_every_launch => {
                (Outcome::Inconclusive, "some launches lack the size".to_owned())
            }
            (Some(reading), _) if self.limit.headroom(reading.worst) < 1.0 => (
                Outcome::Inconclusive,
                "the median meets it, but the worst launch doesn't".to_owned(),
            ),
            _ => (Outcome::Met, String::new()),
        }
    }
}
