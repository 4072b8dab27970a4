//! Each curve across many versions, and the versions at which it took a step.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::case::Case;
use super::curve::Curve;
use super::dataset::Dataset;
use super::differences::{self, Difference};
use super::launches::{Launches, MIN_NOISE};
use super::matching::match_cases;
use super::ranges::{self, RangeResult, Rules};
use super::statistics::{median, moments};
use super::verdict::{DEFAULT_THRESHOLD, FALSE_ALARM};
use crate::model::{Bytes, Labels};

pub struct History<'a> {
    /// Oldest first.
    pub versions: &'a [Dataset<'a>],
    /// For each version, what differs from the one before.
    pub differences: Vec<Vec<Difference>>,
    /// Those with steps first.
    pub trends: Vec<Trend<'a>>,
}

pub struct Trend<'a> {
    pub title: &'a str,
    pub series: &'a Labels,
    /// The metric that change points are reported in.
    pub reported_as: &'a Curve,
    /// Each version that has the curve, by its place in the history.
    pub entries: Vec<TrendEntry<'a>>,
    pub change_points: Vec<ChangePoint>,
}

pub struct TrendEntry<'a> {
    pub version: usize,
    dataset: &'a Dataset<'a>,
    pub case: &'a Case<'a>,
    pub curve: &'a Curve,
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

impl<'a> History<'a> {
    pub fn new(versions: &'a [Dataset<'a>], threshold: Option<f64>) -> Self {
        let mut trends: Vec<_> =
            lineages(versions).iter().flat_map(|cases| Trend::all_of(versions, cases)).collect();
        // Each boundary is tested twice: between neighbours, and between whole segments.
        let interim_checks = 2 * trends.iter().map(|trend| trend.entries.len() - 1).sum::<usize>();
        trends.par_iter_mut().for_each(|trend| {
            let latest = trend.entries[trend.entries.len() - 1].case;
            trend.find_change_points(Rules {
                threshold_percent: latest.threshold(threshold).unwrap_or(DEFAULT_THRESHOLD),
                false_alarm: FALSE_ALARM / interim_checks as f64,
                is_rate: trend.reported_as.is_higher_better() == Some(true),
            })
        });
        trends.sort_by_key(|trend| trend.change_points.is_empty());
        let changes = versions.windows(2).map(|pair| differences::of_stacks(&pair[0], &pair[1]));
        Self { versions, differences: [Vec::new()].into_iter().chain(changes).collect(), trends }
    }
}

/// Each test, with the versions that have it. A test may skip versions.
fn lineages<'a>(versions: &'a [Dataset<'a>]) -> Vec<Vec<(usize, &'a Case<'a>)>> {
    let mut lineages: Vec<Vec<(usize, &Case)>> = Vec::new();
    for (version, dataset) in versions.iter().enumerate() {
        let latest: Vec<_> = lineages.iter().map(|cases| cases[cases.len() - 1].1).collect();
        let cases: Vec<_> = dataset.cases.iter().collect();
        for (case, found) in cases.iter().zip(match_cases(&cases, &latest)) {
            match found.filter(|at| {
                case.could_be(latest[*at]) && case.unlike_methods(latest[*at]).is_none()
            }) {
                Some(at) => lineages[at].push((version, case)),
                None => lineages.push(vec![(version, case)]),
            }
        }
    }
    lineages
}

impl<'a> Trend<'a> {
    fn all_of(versions: &'a [Dataset<'a>], cases: &[(usize, &'a Case<'a>)]) -> Vec<Self> {
        let mut trends: Vec<Self> = Vec::new();
        for &(version, case) in cases {
            for curve in case.tested_curves() {
                let entry = TrendEntry { version, dataset: &versions[version], case, curve };
                match trends.iter_mut().find(|trend| trend.entries[0].curve.is_like(curve)) {
                    Some(trend) => trend.entries.push(entry),
                    None => trends.push(Self {
                        title: &case.title,
                        series: &curve.series,
                        reported_as: case.reported_as(curve),
                        entries: vec![entry],
                        change_points: Vec::new(),
                    }),
                }
            }
        }
        trends.retain(|trend| trend.entries.len() > 1);
        trends
    }

    /// Neighbours are compared first, which finds even a step that the next version takes back. The
    /// segments between those change points are then split, which finds changes too small for two versions
    /// alone to show.
    fn find_change_points(&mut self, rules: Rules) {
        let count = self.entries.len();
        let (mut segments, mut start) = (Vec::new(), 0);
        for at in 1..count {
            if self.try_change_point(at - 1..at + 1, at, rules) {
                segments.push(start..at);
                start = at;
            }
        }
        segments.push(start..count);
        while let Some(segment) = segments.pop() {
            let split = (segment.len() > 2).then(|| self.likeliest_split(segment.clone()));
            if let Some(at) = split.filter(|at| self.try_change_point(segment.clone(), *at, rules))
            {
                segments.extend([segment.start..at, at..segment.end]);
            }
        }
        self.change_points.sort_by_key(|change_point| change_point.version);
    }

    fn try_change_point(&mut self, segment: Range<usize>, at: usize, rules: Rules) -> bool {
        let [before, after] = [segment.start..at, at..segment.end].map(|part| {
            Curve::pooled(&Vec::from_iter(self.entries[part].iter().map(|entry| entry.curve)))
        });
        let mut ranges = ranges::test_ranges(&Launches::new(&before, &after, false), rules);
        ranges.retain(|range| range.verdict.is_change());
        if ranges.is_empty() {
            return false;
        }
        let (old, candidate) = (&self.entries[at - 1], &self.entries[at]);
        let mut differences = differences::of_stacks(old.dataset, candidate.dataset);
        differences.extend(differences::of_cases(
            (old.dataset, old.case),
            (candidate.dataset, candidate.case),
        ));
        self.change_points.push(ChangePoint {
            version: candidate.version,
            after: old.version,
            ranges,
            differences,
        });
        true
    }

    /// The boundary that explains the most of the variation among the segment's versions.
    fn likeliest_split(&self, segment: Range<usize>) -> usize {
        let entries = &self.entries[segment.clone()];
        let sizes: BTreeSet<Option<Bytes>> =
            entries.iter().flat_map(|entry| &entry.curve.sizes).copied().collect();
        let level = |size, entry: &TrendEntry| {
            entry.curve.position(size).map_or(f64::NAN, |at| entry.curve.spread(at).median.ln())
        };
        let centred = |size| {
            let levels: Vec<_> = entries.iter().map(|entry| level(size, entry)).collect();
            let centre = median(levels.iter().copied());
            levels.into_iter().map(|level| level - centre).collect()
        };
        let levels: Vec<Vec<f64>> = sizes.into_iter().map(centred).collect();
        // The median of three neighbouring sizes leaves out the spikes of single launches.
        let smooth = |sizes: &[Vec<f64>]| {
            (0..entries.len()).map(|at| median(sizes.iter().map(|levels| levels[at]))).collect()
        };
        let bands: Vec<Vec<f64>> = levels.windows(levels.len().min(3)).map(smooth).collect();
        let unexplained = |at: usize| -> f64 {
            let squares = |part: &[f64]| moments(part.iter().copied()).2;
            let min = entries.len() as f64 * MIN_NOISE.powi(2);
            // By the logarithm, so that a noisy band has no more say than a steady one.
            bands.iter().map(|all| (squares(&all[..at]) + squares(&all[at..]) + min).ln()).sum()
        };
        let best =
            (1..entries.len()).map(|at| (unexplained(at), at)).min_by(|a, b| a.0.total_cmp(&b.0));
        segment.start + best.map_or(1, |(_, at)| at)
    }
}
