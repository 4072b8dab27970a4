//! Whether a stack shows one regression that is already known.
//!
//! The test, curve and sizes are fixed beforehand, so a single test needs no correction.

use serde::Serialize;

use super::case::{Case, Subject};
use super::compare::Comparison;
use super::method::{Launches, Noise};
use super::ranges::Rules;
use super::remarks::FAILURES_LEVEL;
use super::statistics::p_value_of_failures;
use super::verdict::Verdict;
use crate::model::{Bytes, Labels};

/// The probability with which noise may pass for the regression in one stack.
const LEVEL: f64 = 0.01;

pub struct Symptom {
    /// In the plan in which it was found.
    pub configuration: usize,
    subject: Subject,
    /// None where the test fails instead of slowing down.
    slowdown: Option<Slowdown>,
    rules: Rules,
}

struct Slowdown {
    series: Labels,
    metric: String,
    sizes: [Option<Bytes>; 2],
    /// The logarithm of its ratio. None where the level has stayed, as when more launches are slow.
    size: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrialOutcome {
    Fine,
    Regressed,
    /// Noise leaves it open.
    Inconclusive,
    /// The stack fails in a way of its own.
    Untestable,
}

impl TrialOutcome {
    /// None where the try told nothing.
    pub fn is_bad(self) -> Option<bool> {
        [Self::Fine, Self::Regressed].contains(&self).then_some(self == Self::Regressed)
    }
}

impl Symptom {
    /// The comparison's worst regression.
    pub fn of(comparison: &Comparison) -> Option<Self> {
        let test = comparison.tests.first().filter(|test| test.verdict() == Verdict::Regressed)?;
        let fails = test.candidate.is_some_and(|candidate| !candidate.failed.is_empty())
            && test.remarks.iter().any(|remark| remark.0 == Verdict::Regressed);
        let slowdown = test.curves.first().filter(|_| !fails).map(|curve| {
            let ends = [curve.points[0].size, curve.points[curve.points.len() - 1].size];
            Slowdown {
                series: curve.baseline.series.clone(),
                metric: curve.baseline.metric.name.to_string(),
                sizes: curve.worst_range().map_or(ends, |range| [range.first, range.last]),
                size: curve.worst_range().map(|range| (range.change / 100.0).ln_1p().abs()),
            }
        });
        let configuration = test.baseline.any_run().step.as_ref()?.configuration;
        Some(Self {
            configuration,
            subject: test.baseline.subject.clone(),
            slowdown,
            rules: Rules { threshold_percent: test.threshold_percent, is_rate: false },
        })
    }

    pub fn is_of(&self, case: &Case) -> bool {
        case.subject == self.subject
    }

    /// From interleaved launches of the good stack and another; with how much longer that one takes, in percent.
    pub fn read(&self, good: &Case, other: &Case) -> (TrialOutcome, Option<f64>) {
        let tally = |case: &Case| (case.failed.len(), case.failed.len() + case.usable.len());
        let Some(Slowdown { series, metric, sizes: [first, last], size }) = &self.slowdown else {
            return (by_failures([good, other].map(tally)), None);
        };
        let Some((good, other)) = good.curve(series, metric).zip(other.curve(series, metric))
        else {
            return (TrialOutcome::Untestable, None);
        };
        let launches = Launches::new(good, other, true, self.rules);
        let places = launches.sizes.partition_point(|size| size < first)
            ..launches.sizes.partition_point(|size| size <= last);
        if places.is_empty() {
            return (TrialOutcome::Untestable, None);
        }
        let Some(estimate) = launches.estimate(&launches.over(&places), Noise::default()) else {
            return (TrialOutcome::Inconclusive, None);
        };
        // Far less than the whole regression is none of it, even if noise could hide a small one.
        // A level can't rule out a regression that was not in the level.
        let max_fine = size.map(|size| self.rules.limit(1.0).max(size / 2.0));
        let reading = match estimate.change {
            change if self.rules.is_loss(change) && estimate.p_value() < LEVEL => {
                TrialOutcome::Regressed
            }
            change if max_fine.is_some_and(|max| change + estimate.margin() < max) => {
                TrialOutcome::Fine
            }
            _ => TrialOutcome::Inconclusive,
        };
        (reading, Some(100.0 * estimate.change.exp_m1()))
    }
}

/// Each argument is its failures and its launches.
fn by_failures([good, other]: [(usize, usize); 2]) -> TrialOutcome {
    let only_other_fails = good.0 == 0 && other.0 == other.1;
    match other.0 {
        0 => TrialOutcome::Fine,
        _ if only_other_fails || p_value_of_failures(good, other) < FAILURES_LEVEL => {
            TrialOutcome::Regressed
        }
        _ => TrialOutcome::Inconclusive,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::calibration::PUT_BW;
    use crate::analysis::dataset::Dataset;

    #[test]
    fn an_equal_level_clears_a_stack_only_of_a_loss_in_the_level() {
        let [good, other] =
            [&PUT_BW[..5], &PUT_BW[5..10]].map(|runs| Dataset::new(String::new(), None, runs));
        let (good, other) = (&good.cases[0], &other.cases[0]);
        let curve = good.tested_curves().next().unwrap();
        let read = |size| {
            let slowdown = Slowdown {
                series: curve.series.clone(),
                metric: curve.metric.name.to_string(),
                sizes: [curve.sizes[0], curve.sizes[curve.sizes.len() - 1]],
                size,
            };
            let rules = Rules { threshold_percent: 5.0, is_rate: false };
            let symptom = Symptom {
                configuration: 0,
                subject: good.subject.clone(),
                slowdown: Some(slowdown),
                rules,
            };
            symptom.read(good, other).0
        };
        assert_eq!([read(Some(0.2)), read(None)], [TrialOutcome::Fine, TrialOutcome::Inconclusive]);
    }

    #[test]
    fn one_flaky_launch_is_not_the_regression() {
        let readings =
            [(0, 5), (1, 5), (4, 5), (3, 3)].map(|other| by_failures([(0, other.1), other]));
        assert_eq!(
            readings,
            [
                TrialOutcome::Fine,
                TrialOutcome::Inconclusive,
                TrialOutcome::Regressed,
                TrialOutcome::Regressed
            ]
        );
    }
}
