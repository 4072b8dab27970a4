//! Acceptance testing: measurements against the least that a cluster must reach.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use super::case::Case;
use super::curve::{Curve, Spread};
use super::curve_extremes::CurveExtremes;
use super::dataset::Dataset;
use super::spells::Spell;
use super::{remarks, wire};
use crate::model::{Bound, Bytes, Label, Labels, Limit, Metric, is_same_benchmark};
use crate::util::text;

/// From best to worst. CSV and JSON keep the names that scripts are written against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum LimitOutcome {
    #[serde(rename = "met")]
    Pass,
    /// The median meets it, but a launch misses it or failed.
    Inconclusive,
    #[serde(rename = "missed")]
    Fail,
}

/// One limit, against one test.
pub struct LimitCheck<'a> {
    pub limit: &'a Limit,
    pub dataset: &'a str,
    pub case: Option<&'a Case<'a>>,
    pub outcome: LimitOutcome,
    /// Where it comes closest to the limit, or falls furthest below it.
    pub reading: Option<LimitReading<'a>>,
    pub note: String,
}

pub struct LimitReading<'a> {
    pub series: &'a Labels,
    pub metric: &'a Metric,
    pub size: Option<Bytes>,
    pub median: f64,
    pub worst: f64,
    /// The largest size of its curve, and whether every launch has all the limit's sizes.
    largest: Option<Bytes>,
    is_in_every_launch: bool,
    spell: Option<Spell>,
}

impl LimitReading<'_> {
    fn spell_note(&self) -> Option<String> {
        let Spell { slow_cycles, cycles, .. } = self.spell?;
        Some(format!(
            "a launch had a slow spell in {slow_cycles} of its {cycles} cycles, and counts at that speed"
        ))
    }
}

impl LimitOutcome {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// For each curve that a limit has been about, by its address.
type KnownExtremes = HashMap<*const Curve, CurveExtremes>;

/// Worst first. A limit that matches no test fails.
pub fn check_limits<'a>(limits: &'a [Limit], datasets: &'a [Dataset<'a>]) -> Vec<LimitCheck<'a>> {
    let (mut checks, mut extremes) = (Vec::new(), KnownExtremes::new());
    for (limit, dataset) in
        datasets.iter().flat_map(|dataset| limits.iter().map(move |limit| (limit, dataset)))
    {
        let cases: Vec<_> =
            dataset.cases.iter().filter(|case| limit.is_about(case)).map(Some).collect();
        for case in if cases.is_empty() { vec![None] } else { cases } {
            let reading = case.and_then(|case| limit.reading(case, &mut extremes));
            let (outcome, mut note) = limit.decide(case, reading.as_ref());
            if case.is_none() && dataset.cases.iter().any(|case| limit.needs_nodes_of(case)) {
                note += ", or its log doesn't tell its nodes; pass --nodes";
            }
            checks.push(LimitCheck { limit, dataset: &dataset.name, case, outcome, reading, note });
        }
    }
    checks.sort_by_key(|check| std::cmp::Reverse(check.outcome));
    checks
}

fn has_labels<'a>(labels: impl Iterator<Item = &'a Label> + Clone, wanted: &[String]) -> bool {
    wanted.iter().all(|typed| labels.clone().any(|label| label.matches(typed)))
}

impl Limit {
    fn is_about(&self, case: &Case) -> bool {
        let subject = &case.subject;
        // A variable that has a single value is in no label.
        let variables = || {
            let env = case.any_run().step.iter().flat_map(|step| &step.env);
            Labels::from_iter(env.map(|(name, value)| Label::new(name, value)))
        };
        is_same_benchmark(&self.benchmark, &subject.benchmark)
            && self.nodes.is_none_or(|nodes| subject.nodes == Some(nodes))
            && self.placement.is_none_or(|placement| subject.placement == Some(placement))
            && (self.variant.is_empty()
                || has_labels(case.variant.iter().chain(variables().iter()), &self.variant))
    }

    fn needs_nodes_of(&self, case: &Case) -> bool {
        self.nodes.is_some()
            && case.subject.nodes.is_none()
            && is_same_benchmark(&self.benchmark, &case.subject.benchmark)
    }

    fn curves<'a>(&self, case: &'a Case) -> impl Iterator<Item = &'a Curve> {
        let is_meant = |curve: &&Curve| match (&self.metric, self.unit, self.bound) {
            (Some(name), ..) => curve.metric.name.eq_ignore_ascii_case(name),
            (None, Some(unit), _) if curve.metric.unit != unit => false,
            (None, _, Bound::Maximum(_)) => curve.is_higher_better() != Some(true),
            (None, unit, Bound::Minimum(_)) => case.rate(&curve.series).is_some_and(|rate| {
                rate.is_like(curve) || unit.is_some_and(|unit| unit != rate.metric.unit)
            }),
        };
        let has_unit = |curve: &&Curve| self.unit.is_none_or(|unit| unit == curve.metric.unit);
        let curves =
            case.curves.iter().filter(|curve| has_labels(curve.series.iter(), &self.series));
        curves.filter(is_meant).filter(has_unit)
    }

    /// Every series must meet the limit: at each of its sizes, or, if it names none, at its best.
    fn reading<'a>(&self, case: &'a Case, known: &mut KnownExtremes) -> Option<LimitReading<'a>> {
        // A median that misses it comes first, then a launch that does, and then the closest median.
        let urgency = |median: f64, worst: f64| match [median, worst]
            .map(|value| self.bound.headroom(value))
        {
            [median, _] if median < 1.0 => median - 2.0,
            [_, worst] if worst < 1.0 => worst,
            [median, _] => median,
        };
        let of_curve = |curve: &'a Curve| {
            let extremes = known.entry(curve).or_insert_with(|| CurveExtremes::of(curve));
            let places = self.places(curve);
            let figures = |at: usize| {
                let Spread { median, min, max } = extremes.spreads[at];
                (at, median, if matches!(self.bound, Bound::Minimum(_)) { min } else { max })
            };
            let contenders = extremes.contenders(places.clone()).map(figures);
            let (at, median, worst) = match self.sizes {
                Some(_) => {
                    contenders.min_by(|a, b| urgency(a.1, a.2).total_cmp(&urgency(b.1, b.2)))
                }
                None => contenders
                    .max_by(|a, b| self.bound.headroom(a.1).total_cmp(&self.bound.headroom(b.1))),
            }?;
            Some(LimitReading {
                series: &curve.series,
                metric: &curve.metric,
                size: curve.sizes[at],
                median,
                worst,
                spell: curve.launches.iter().find_map(|launch| launch.spell(at)),
                largest: curve.sizes[curve.sizes.len() - 1],
                is_in_every_launch: self.sizes.is_none() || extremes.is_in_every_launch(&places),
            })
        };
        self.curves(case)
            .filter_map(of_curve)
            .min_by(|a, b| urgency(a.median, a.worst).total_cmp(&urgency(b.median, b.worst)))
    }

    /// Those of the curve's sizes that the limit is about.
    fn places(&self, curve: &Curve) -> Range<usize> {
        let Some(range) = self.sizes else { return 0..curve.sizes.len() };
        // nccl-tests rounds a size down to whole elements for each rank.
        let first = Bytes(range.first.0 - range.first.0 / 1000);
        curve.sizes.partition_point(|size| *size < Some(first))
            ..curve.sizes.partition_point(|size| *size <= Some(range.last))
    }

    fn decide(
        &self,
        case: Option<&Case>,
        reading: Option<&LimitReading>,
    ) -> (LimitOutcome, String) {
        let Some(case) = case else {
            return (LimitOutcome::Fail, "no run matches this limit".to_owned());
        };
        let failed = Vec::from_iter(case.failed.iter().filter(|run| run.stands()));
        let failure = failed.first().map(|run| {
            let runs = text::count(failed.len(), "run");
            format!("{runs} {}: {}", run.status().name(), run.cause())
        });
        match (reading, failure) {
            (None, Some(failure)) if case.usable.is_empty() => (LimitOutcome::Fail, failure),
            (None, _) if case.usable.is_empty() => {
                let cause = case.unmeasured.first().map_or("it has yet to run", |run| run.cause());
                (LimitOutcome::Fail, cause.to_owned())
            }
            (None, _) => {
                let has = case.curves.first().map_or(String::new(), |curve| {
                    format!("; it has, for one, {} {}", curve.metric.name, curve.series)
                });
                (
                    LimitOutcome::Fail,
                    format!("it has no usable value of that metric, series and size{has}"),
                )
            }
            (Some(LimitReading { largest: Some(largest), .. }), _)
                if self.sizes.is_some_and(|range| largest.0 <= range.last.0 / 2) =>
            {
                (LimitOutcome::Fail, format!("no size above {largest} was measured"))
            }
            (_, Some(failure)) if remarks::computes_wrong_values(case) => {
                (LimitOutcome::Fail, failure)
            }
            (Some(reading), _) if self.bound.headroom(reading.median) < 1.0 => {
                (LimitOutcome::Fail, reading.spell_note().unwrap_or_default())
            }
            (_, Some(failure)) => (LimitOutcome::Inconclusive, failure),
            _ if !case.pending.is_empty() => {
                (LimitOutcome::Inconclusive, "some launches have yet to run".to_owned())
            }
            _ if !wire::unproven(case).is_empty() => {
                let path = wire::unproven_path([case]);
                (LimitOutcome::Inconclusive, format!("nothing shows that it used {path}"))
            }
            _ if !case.unmeasured.is_empty() || case.usable.iter().any(|run| run.is_blank()) => {
                (LimitOutcome::Inconclusive, "some launches left no result".to_owned())
            }
            (Some(reading), _) if !reading.is_in_every_launch => {
                (LimitOutcome::Inconclusive, "some launches lack the size".to_owned())
            }
            (Some(reading), _) if self.bound.headroom(reading.worst) < 1.0 => (
                LimitOutcome::Inconclusive,
                reading.spell_note().unwrap_or_else(|| {
                    "the median meets it, but the worst launch doesn't".to_owned()
                }),
            ),
            _ => (LimitOutcome::Pass, String::new()),
        }
    }
}
