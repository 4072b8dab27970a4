//! The latest version against its good level, as ordinary comparisons.
//!
//! Each test is compared with its last good version, which tells of failures, of missing parts and
//! of what differs. The ranges then come from the levels of all the nights.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::findings::{self, SizeFinding};
use super::history::{History, Latest, Trend};
use super::nights::MIN_LAUNCHES;
use super::shift::Evidence;
use crate::analysis::compare::{self, Comparison};
use crate::analysis::dataset::Dataset;
use crate::analysis::differences::DifferenceKind;
use crate::analysis::jobs::Jobs;
use crate::analysis::ranges::{Basis, Point, RangeResult};
use crate::analysis::test_result::{CurveResult, TestResult};
use crate::analysis::verdict::Verdict;

pub struct Gate<'h> {
    /// For each test of the version, by its place, the curves that have a good level.
    curves: BTreeMap<usize, Vec<(&'h Trend, &'h Latest)>>,
}

impl<'h> Gate<'h> {
    pub fn of(history: &'h History, version: usize) -> Self {
        let mut curves = BTreeMap::<_, Vec<_>>::new();
        for trend in &history.trends {
            if let Some(latest) = trend.latest.as_ref().filter(|latest| latest.version == version) {
                curves.entry(latest.test).or_default().push((trend, latest));
            }
        }
        Self { curves }
    }

    /// For each test that has one, by its place, the `usable` version to compare it with. Tests share as few as they can.
    pub fn baselines(&self, usable: &BTreeSet<usize>) -> HashMap<usize, usize> {
        let good_versions = |(test, curves): (&usize, &Vec<(&Trend, &Latest)>)| {
            let lists = curves.iter().map(|(_, latest)| &latest.good_versions);
            let lists =
                lists.map(|list| list.iter().copied().filter(|at| usable.contains(at)).collect());
            let shared =
                |a: BTreeSet<usize>, b| Some(&a & &b).filter(|both| !both.is_empty()).unwrap_or(a);
            Some((*test, lists.reduce(shared).filter(|versions| !versions.is_empty())?))
        };
        let mut left = Vec::from_iter(self.curves.iter().filter_map(good_versions));
        let mut chosen = HashMap::new();
        loop {
            let newest =
                BTreeSet::from_iter(left.iter().filter_map(|(_, good)| good.last().copied()));
            let served =
                |version: &usize| left.iter().filter(|(_, good)| good.contains(version)).count();
            let Some(best) = newest.into_iter().max_by_key(served) else { return chosen };
            let served = left.extract_if(.., |(_, good)| good.contains(&best));
            chosen.extend(served.map(|(test, _)| (test, best)));
        }
    }

    /// `comparison` is of the gate's version against an earlier one.
    pub fn apply(&self, comparison: &mut Comparison) {
        for test in &mut comparison.tests {
            let place = test.candidate.and_then(|case| comparison.candidate.place_of(case));
            if let Some(curves) = place.and_then(|at| self.curves.get(&at)) {
                apply_to_test(test, curves);
            }
        }
        compare::sort_worst_first(&mut comparison.tests);
        comparison.differences.retain(|difference| difference.kind != DifferenceKind::Nodes);
        comparison.differences.extend(compare::changed_nodes(&comparison.tests));
    }
}

fn apply_to_test(test: &mut TestResult, curves: &[(&Trend, &Latest)]) {
    let (are_independent, mut is_creep) = (test.jobs == Jobs::Shared, false);
    for curve in &mut test.curves {
        let is_it = |(trend, _): &&(&Trend, _)| trend.tested.is_like(curve.candidate);
        let Some((_, latest)) = curves.iter().find(is_it) else { continue };
        let Some(ranges) = ranges(curve, latest) else { continue };
        let verdict = ranges.iter().map(|range| range.verdict).max();
        // Independent launches need no history, except to show what has added up over it.
        if are_independent
            && launches(curve) > 1
            && verdict <= Some(curve.verdict())
            && !latest.is_creep
        {
            continue;
        }
        curve.ranges = ranges;
        is_creep |= latest.is_creep && verdict == Some(Verdict::Regressed);
        test.jobs = Jobs::History { is_creep };
    }
}

fn launches(curve: &CurveResult) -> usize {
    curve.baseline.launches.len().min(curve.candidate.launches.len())
}

/// None if the good level lacks a size of the comparison.
fn ranges(curve: &CurveResult, latest: &Latest) -> Option<Vec<RangeResult>> {
    let is_loss = |range: &&RangeResult| {
        range.verdict == Verdict::Regressed
            || range.basis == Basis::SeparateJobs && range.is_suspect
    };
    let losses = curve.ranges.iter().filter(is_loss).filter(|_| launches(curve) >= MIN_LAUNCHES);
    let losses = Vec::from_iter(losses.map(|range| &range.places));
    let finding = |(at, Point { size, .. }): (usize, &Point)| {
        let place = latest.findings.binary_search_by_key(size, |finding| finding.size).ok()?;
        let finding = latest.findings[place];
        // The comparison of the launches has then shown that a few slow ones are not the cause.
        let is_confirmed = finding.evidence == Evidence::Significant
            && finding.shift.change > 0.0
            && losses.iter().any(|places| places.contains(&at));
        let evidence = if is_confirmed { Evidence::Confirmed } else { finding.evidence };
        Some(SizeFinding { evidence, ..finding })
    };
    let found: Option<Vec<_>> = curve.points.iter().enumerate().map(finding).collect();
    Some(findings::ranges(&found?, latest.rules))
}

/// The answer for a version whose own level the user has made the good one.
pub fn accepted<'a>(version: &'a Dataset<'a>, threshold: Option<f64>) -> Comparison<'a> {
    let mut comparison = compare::compare(version, &[version], threshold).remove(0);
    for test in comparison.tests.iter_mut().filter(|test| !test.baseline.usable.is_empty()) {
        test.remarks = vec![(Verdict::Unchanged, "its level has been accepted".to_owned())];
        (test.curves, test.jobs) = (Vec::new(), Jobs::Accepted);
    }
    compare::sort_worst_first(&mut comparison.tests);
    comparison
}
