//! The versions of a history, and each test's curves across them.
//!
//! Versions are added one at a time, and only their figures are kept, so that a long history fits in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::causes::Causes;
use super::change_points::{self, Change, Changes};
use super::findings::SizeFinding;
use super::good_level::{Past, Standing};
use super::nights::Nights;
use super::packed_curve::PackedCurve;
use super::rules::Rules;
use super::segments;
use crate::analysis::case::{Case, Subject};
use crate::analysis::curve::Curve;
use crate::analysis::dataset::Dataset;
use crate::analysis::differences::{Difference, DifferenceKind, StackProperties, TestProperties};
use crate::analysis::jobs;
use crate::analysis::matching::match_cases;
use crate::analysis::overview::Overview;
use crate::analysis::ranges::{self, RangeResult};
use crate::analysis::verdict::{DEFAULT_THRESHOLD, Verdict};
use crate::model::{Labels, Run};

/// The p-value that a band's change must be below, shared among all curves, and at least two. A
/// curve has a few bands that move apart, so the chance of a false alarm in a whole report is about 1%.
const FALSE_ALARM: f64 = 0.005;

pub struct History {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// Those with change points first.
    pub trends: Vec<Trend>,
}

pub struct Version {
    pub overview: Overview,
    /// The number of its series: the versions of one image of one sweep. Series are never compared.
    pub series: usize,
    /// The version before it in its series, and the pins and the hardware that differ from that one.
    pub previous: Option<usize>,
    pub differences: Vec<Difference>,
}

/// Where a version goes in a history.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub series: usize,
    /// Whether the user has made its level the good one.
    pub is_accepted: bool,
}

/// Its names and its two curves are those of the first version that has it.
pub struct Trend {
    pub title: String,
    pub subject: Subject,
    pub variant: Labels,
    pub tested: Curve,
    /// The metric that change points are reported in.
    pub reported_as: Curve,
    /// Each version of its series that has the curve.
    pub entries: Vec<TrendEntry>,
    pub change_points: Vec<ChangePoint>,
    /// None if it has too few entries to show their noise.
    pub(super) latest: Option<Latest>,
    /// These three are of its latest entry.
    properties: Arc<TestProperties>,
    threshold_percent: Option<f64>,
    test: usize,
    /// The place of the entry that the user has accepted.
    accepted: Option<usize>,
}

pub struct TrendEntry {
    /// Its place in the history.
    pub version: usize,
    pub tested: PackedCurve,
    /// Where changes are reported in another metric than the tested one.
    pub reported_as: Option<PackedCurve>,
    /// The test's settings that differ from the entry before.
    differences: Vec<Difference>,
    /// A compact list.
    nodes: Arc<str>,
    /// Whether it is of a run folder.
    is_job: bool,
    /// Whether all its launches had the same nodes.
    has_own_nodes: bool,
}

pub struct ChangePoint {
    /// The first version on the new level, and the last that was measured on the old one.
    pub version: usize,
    pub after: usize,
    /// Whether the change has added up over the versions between those two.
    pub is_creep: bool,
    /// The ranges that changed.
    pub ranges: Vec<RangeResult>,
    /// The pins, the test's settings, the hardware and the nodes that differ between the two.
    pub differences: Vec<Difference>,
    /// Whether the nodes change so often that they are the least likely cause.
    pub do_nodes_often_change: bool,
}

/// A trend's latest entry against its good level.
pub(super) struct Latest {
    pub version: usize,
    /// The place of its test in that version.
    pub test: usize,
    pub findings: Vec<SizeFinding>,
    pub good_versions: Vec<usize>,
    /// Whether creep has lowered its level since the last of those.
    pub is_creep: bool,
    pub rules: Rules,
}

#[derive(Default)]
pub struct HistoryBuilder {
    versions: Vec<Version>,
    stacks: Vec<StackProperties>,
    series: BTreeMap<usize, Series>,
}

#[derive(Default)]
struct Series {
    latest_version: Option<usize>,
    lineages: Vec<Lineage>,
}

/// One test across the versions that have it. It may skip versions.
struct Lineage {
    /// Its latest version, whose subject and one of whose runs follow.
    version: usize,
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
    /// Adds the next version in order of time, and returns its number.
    pub fn add(&mut self, dataset: &Dataset, Place { series, is_accepted }: Place) -> usize {
        let version = self.versions.len();
        let Series { latest_version, lineages } = self.series.entry(series).or_default();
        let latest = Vec::from_iter(lineages.iter().map(Lineage::case));
        let mut places = match_cases(&Vec::from_iter(&dataset.cases), &Vec::from_iter(&latest));
        for (case, place) in dataset.cases.iter().zip(&mut places) {
            // As in a comparison, a test whose arguments have changed continues the one that it replaces.
            place.take_if(|at| {
                let is_it =
                    case.could_be(&latest[*at]) || Some(lineages[*at].version) == *latest_version;
                !is_it || case.unlike_methods(&latest[*at]).is_some()
            });
        }
        for (test, (case, place)) in dataset.cases.iter().zip(places).enumerate() {
            let earlier = place.map(|at| std::mem::take(&mut lineages[at].trends));
            let mut trends = earlier.unwrap_or_default();
            let properties = Arc::new(TestProperties::of(dataset, case));
            let nodes = (Arc::from(jobs::node_list(case)), jobs::own_nodes(case).is_some());
            for curve in case.tested_curves() {
                let known = trends.iter().position(|trend| trend.tested.is_like(curve));
                let at = known.unwrap_or(trends.len());
                trends.extend(known.is_none().then(|| Trend::new(case, curve, &properties)));
                let trend = &mut trends[at];
                trend.accepted = is_accepted.then_some(trend.entries.len()).or(trend.accepted);
                trend.test = test;
                trend.add(version, case, curve, &properties, nodes.clone());
            }
            let run = case.any_run().without_figures();
            let lineage = Lineage {
                version,
                subject: case.subject.clone(),
                nvlink_spans_nodes: case.nvlink_spans_nodes,
                run,
                trends,
            };
            match place {
                Some(at) => lineages[at] = lineage,
                None => lineages.push(lineage),
            }
        }
        let (stack, previous) = (StackProperties::of(dataset), latest_version.replace(version));
        let differences = previous.map(|at| self.stacks[at].against(&stack)).unwrap_or_default();
        self.versions.push(Version {
            overview: Overview::of(dataset),
            series,
            previous,
            differences,
        });
        self.stacks.push(stack);
        version
    }

    /// A `threshold`, in percent, takes the place of the tests' own.
    pub fn finish(self, threshold: Option<f64>) -> History {
        let lineages = self.series.into_values().flat_map(|series| series.lineages);
        let trends = lineages.flat_map(|lineage| lineage.trends);
        let mut trends = Vec::from_iter(trends.filter(|trend| trend.entries.len() > 1));
        let false_alarm = FALSE_ALARM / trends.len().max(2) as f64;
        trends.par_iter_mut().for_each(|trend| {
            let threshold = threshold.or(trend.threshold_percent);
            let change = ranges::Rules {
                threshold_percent: threshold.unwrap_or(DEFAULT_THRESHOLD),
                is_rate: trend.reported_as.is_higher_better() == Some(true),
            };
            trend.analyse(Rules { change, false_alarm }, &self.stacks);
        });
        trends.sort_by_key(|trend| trend.change_points.is_empty());
        History { versions: self.versions, trends }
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
            latest: None,
            properties: Arc::clone(properties),
            threshold_percent: None,
            test: 0,
            accepted: None,
        }
    }

    fn add(
        &mut self,
        version: usize,
        case: &Case,
        curve: &Curve,
        properties: &Arc<TestProperties>,
        (nodes, has_own_nodes): (Arc<str>, bool),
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
            nodes,
            is_job: case.any_run().step.is_some(),
            has_own_nodes,
        });
        (self.properties, self.threshold_percent) = (Arc::clone(properties), case.threshold(None));
    }

    /// What differs between two entries. A setting is listed each time that it changed.
    fn differences(&self, [from, to]: [usize; 2], stacks: &[StackProperties]) -> Vec<Difference> {
        let (first, last) = (&self.entries[from], &self.entries[to]);
        let mut all = stacks[first.version].against(&stacks[last.version]);
        let between = self.entries[from + 1..=to].iter();
        all.extend(between.flat_map(|entry| &entry.differences).cloned());
        all.extend(Difference::of_nodes(&first.nodes, &last.nodes));
        all
    }

    /// Whether no version's launches share a job that the other versions didn't have.
    fn has_independent_launches(&self) -> bool {
        let with_own = self.entries.iter().filter(|entry| entry.has_own_nodes);
        !self.entries.iter().any(|entry| entry.is_job)
            && BTreeSet::from_iter(with_own.map(|entry| &entry.nodes)).len() < 2
    }

    /// The rules' `false_alarm` is for one band at one place.
    fn analyse(&mut self, rules: Rules, stacks: &[StackProperties]) {
        let curves = Vec::from_iter(self.entries.iter().map(|entry| &entry.tested));
        let is_higher_better = self.tested.is_higher_better() == Some(true);
        let nights = &Nights::new(&curves, is_higher_better, self.has_independent_launches());
        let last = nights.count() - 1;
        let of_night = |at: usize| self.differences([at.saturating_sub(1), at], stacks);
        let causes = &Causes::new((0..=last).map(of_night).collect());
        let mut starts =
            segments::starts(nights, causes, change_points::at_any_place(rules, nights));
        let standing = (last > 1 && self.accepted != Some(last))
            .then(|| Past::new(nights, causes, &starts, self.accepted, rules).standing());
        // What fails the latest night is in its history too.
        let is_new = |standing: &&Standing| starts.last() <= standing.good_nights.last();
        starts.extend(standing.as_ref().filter(is_new).and_then(|standing| standing.changed_since));
        let change_point = |Change { nights, is_creep, ranges }| {
            let differences = self.differences(nights, stacks);
            let mut of_nodes = differences.iter().filter(|each| each.kind == DifferenceKind::Nodes);
            ChangePoint {
                version: self.entries[nights[1]].version,
                after: self.entries[nights[0]].version,
                is_creep,
                ranges,
                do_nodes_often_change: of_nodes.any(|nodes| causes.is_common(nodes)),
                differences,
            }
        };
        let changes = Changes { nights, causes, rules }.find(&starts);
        self.change_points = changes.into_iter().map(change_point).collect();
        self.latest = standing.map(|standing| {
            let version = |night: &usize| self.entries[*night].version;
            let good_versions = Vec::from_iter(standing.good_nights.iter().map(version));
            let is_creep = self.change_points.iter().any(|change| {
                change.is_creep
                    && Some(&change.version) > good_versions.last()
                    && change.ranges.iter().any(|range| range.verdict == Verdict::Regressed)
            });
            let (version, findings) = (version(&last), standing.findings);
            Latest { version, test: self.test, findings, good_versions, is_creep, rules }
        });
    }
}
