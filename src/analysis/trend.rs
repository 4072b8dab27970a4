//! Each curve across many versions, and its change points.
//!
//! Versions are added one at a time, and only their figures are kept, so that a long history fits in memory.

use std::sync::Arc;

use rayon::prelude::*;

use super::case::{Case, Subject};
use super::change_points;
use super::curve::Curve;
use super::dataset::Dataset;
use super::differences::{Difference, StackProperties, TestProperties};
use super::matching::match_cases;
use super::overview::Overview;
use super::packed_curve::PackedCurve;
use super::ranges::{RangeResult, Rules};
use super::verdict::{DEFAULT_THRESHOLD, FALSE_ALARM};
use crate::model::{Labels, Run};

pub struct History {
    /// Oldest first.
    pub versions: Vec<Overview>,
    /// For each version, what differs from the one before.
    pub differences: Vec<Vec<Difference>>,
    /// Those with change points first.
    pub trends: Vec<Trend>,
}

/// Its names and its two curves are those of the first version that has it.
pub struct Trend {
    pub title: String,
    pub subject: Subject,
    pub variant: Labels,
    pub tested: Curve,
    /// The metric that change points are reported in.
    pub reported_as: Curve,
    /// Each version that has the curve.
    pub entries: Vec<TrendEntry>,
    pub change_points: Vec<ChangePoint>,
    /// Of its latest entry.
    properties: Arc<TestProperties>,
    threshold_percent: Option<f64>,
}

pub struct TrendEntry {
    /// Its place in the history.
    pub version: usize,
    pub tested: PackedCurve,
    /// Where changes are reported in another metric than the tested one.
    pub reported_as: Option<PackedCurve>,
    /// The test's settings that differ from the entry before.
    differences: Vec<Difference>,
}

pub struct ChangePoint {
    /// The first version on the new level, and the last that was measured before it.
    pub version: usize,
    pub after: usize,
    /// The ranges that changed.
    pub ranges: Vec<RangeResult>,
    /// The pins and the test's settings that differ between the two.
    pub differences: Vec<Difference>,
}

#[derive(Default)]
pub struct HistoryBuilder {
    versions: Vec<Overview>,
    stacks: Vec<StackProperties>,
    lineages: Vec<Lineage>,
}

/// One test across the versions that have it. It may skip versions.
struct Lineage {
    /// Of its latest version, with one of that version's runs.
    subject: Subject,
    nvlink_spans_nodes: Option<bool>,
    run: Run,
    trends: Vec<Trend>,
}

impl Lineage {
    /// As much of its latest case as matching needs.
    fn case(&self) -> Case<'_> {
        Case {
            subject: self.subject.clone(),
            title: String::new(),
            variant: Labels::default(),
            usable: vec![&self.run],
            failed: Vec::new(),
            pending: Vec::new(),
            unmeasured: Vec::new(),
            nvlink_spans_nodes: self.nvlink_spans_nodes,
            curves: Vec::new(),
        }
    }
}

impl HistoryBuilder {
    /// Adds the next version in order of time.
    pub fn add(&mut self, dataset: &Dataset) {
        let latest = Vec::from_iter(self.lineages.iter().map(Lineage::case));
        let mut places = match_cases(&Vec::from_iter(&dataset.cases), &Vec::from_iter(&latest));
        for (case, place) in dataset.cases.iter().zip(&mut places) {
            place.take_if(|at| {
                !case.could_be(&latest[*at]) || case.unlike_methods(&latest[*at]).is_some()
            });
        }
        for (case, place) in dataset.cases.iter().zip(places) {
            let earlier = place.map(|at| std::mem::take(&mut self.lineages[at].trends));
            let mut trends = earlier.unwrap_or_default();
            let properties = Arc::new(TestProperties::of(dataset, case));
            for curve in case.tested_curves() {
                let known = trends.iter().position(|trend| trend.tested.is_like(curve));
                let at = known.unwrap_or(trends.len());
                trends.extend(known.is_none().then(|| Trend::new(case, curve, &properties)));
                trends[at].add(self.versions.len(), case, curve, &properties);
            }
            let run = case.any_run().without_figures();
            let lineage = Lineage {
                subject: case.subject.clone(),
                nvlink_spans_nodes: case.nvlink_spans_nodes,
                run,
                trends,
            };
            match place {
                Some(at) => self.lineages[at] = lineage,
                None => self.lineages.push(lineage),
            }
        }
        self.versions.push(Overview::of(dataset));
        self.stacks.push(StackProperties::of(dataset));
    }

    /// A `threshold`, in percent, takes the place of the tests' own.
    pub fn finish(self, threshold: Option<f64>) -> History {
        let trends = self.lineages.into_iter().flat_map(|lineage| lineage.trends);
        let mut trends = Vec::from_iter(trends.filter(|trend| trend.entries.len() > 1));
        // Each boundary is tested twice: between neighbours, and between whole segments.
        let interim_checks = 2 * trends.iter().map(|trend| trend.entries.len() - 1).sum::<usize>();
        trends.par_iter_mut().for_each(|trend| {
            let threshold = threshold.or(trend.threshold_percent);
            let rules = Rules {
                threshold_percent: threshold.unwrap_or(DEFAULT_THRESHOLD),
                false_alarm: FALSE_ALARM / interim_checks as f64,
                is_rate: trend.reported_as.is_higher_better() == Some(true),
            };
            trend.find_change_points(rules, &self.stacks);
        });
        trends.sort_by_key(|trend| trend.change_points.is_empty());
        let changes = self.stacks.windows(2).map(|pair| pair[0].against(&pair[1]));
        let differences = [Vec::new()].into_iter().chain(changes).collect();
        History { versions: self.versions, differences, trends }
    }
}

impl Trend {
    fn new(case: &Case, curve: &Curve, properties: &Arc<TestProperties>) -> Self {
        Self {
            title: case.title.clone(),
            subject: case.subject.clone(),
            variant: case.variant.clone(),
            tested: curve.clone(),
            reported_as: case.reported_as(curve).clone(),
            entries: Vec::new(),
            change_points: Vec::new(),
            properties: Arc::clone(properties),
            threshold_percent: None,
        }
    }

    fn add(
        &mut self,
        version: usize,
        case: &Case,
        curve: &Curve,
        properties: &Arc<TestProperties>,
    ) {
        let before = self.entries.last();
        let is_reported =
            |other: &&Curve| other.is_like(&self.reported_as) && !other.is_like(curve);
        let reported_as = case.curves.iter().find(is_reported).map(|reported| {
            PackedCurve::new(reported, before.and_then(|before| before.reported_as.as_ref()))
        });
        self.entries.push(TrendEntry {
            version,
            tested: PackedCurve::new(curve, before.map(|before| &before.tested)),
            reported_as,
            differences: self.properties.against(properties),
        });
        (self.properties, self.threshold_percent) = (Arc::clone(properties), case.threshold(None));
    }

    fn find_change_points(&mut self, rules: Rules, stacks: &[StackProperties]) {
        let curves = self.entries.iter().map(|entry| entry.tested.unpack(&self.tested));
        let change_point = |(at, ranges): (usize, _)| {
            let (before, entry) = (&self.entries[at - 1], &self.entries[at]);
            let mut differences = stacks[before.version].against(&stacks[entry.version]);
            differences.extend_from_slice(&entry.differences);
            ChangePoint { version: entry.version, after: before.version, ranges, differences }
        };
        let found = change_points::find(&Vec::from_iter(curves), rules);
        self.change_points = found.into_iter().map(change_point).collect();
    }
}
