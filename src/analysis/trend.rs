//! Each curve across many versions, and the versions at which it took a step.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::case::Case;
use super::curve::Curve;
use super::dataset::Dataset;
use super::differences::{self, Difference};
use super::launches::{LEAST_NOISE, Launches};
use super::matching::match_cases;
use super::ranges::{self, JudgedRange, Rules};
use super::statistics::{median, moments};
use super::verdict::{FALSE_ALARM, USUAL_THRESHOLD};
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
    /// The metric that steps are told in.
    pub told_in: &'a Curve,
    /// Each version that has the curve, by its place in the history.
    pub entries: Vec<TrendEntry<'a>>,
    pub steps: Vec<ChangePoint>,
}

pub struct TrendEntry<'a> {
    pub version: usize,
    side: &'a Dataset<'a>,
    pub case: &'a Case<'a>,
    pub curve: &'a Curve,
}

pub struct ChangePoint {
    /// The first version on the new level, and the last that was measured before it.
    pub version: usize,
    pub after: usize,
    /// The ranges that changed.
    pub ranges: Vec<JudgedRange>,
    /// The pins and the test's settings that differ between the two.
    pub differences: Vec<Difference>,
}

impl<'a> History<'a> {
    pub fn new(versions: &'a [Dataset<'a>], threshold: Option<f64>) -> Self {
        let mut trends: Vec<_> =
            lineages(versions).iter().flat_map(|cases| Trend::all_of(versions, cases)).collect();
        // Each boundary is looked at twice: between neighbours, and between whole stretches.
        let looks = 2 * trends.iter().map(|trend| trend.entries.len() - 1).sum::<usize>();
        trends.par_iter_mut().for_each(|trend| {
            let latest = trend.entries[trend.entries.len() - 1].case;
            trend.find_steps(Rules {
                threshold_percent: latest.threshold(threshold).unwrap_or(USUAL_THRESHOLD),
                false_alarm: FALSE_ALARM / looks as f64,
                is_rate: trend.told_in.is_higher_better() == Some(true),
            })
        });
        trends.sort_by_key(|trend| trend.steps.is_empty());
        let changes = versions.windows(2).map(|pair| differences::of_stacks(&pair[0], &pair[1]));
        Self { versions, differences: [Vec::new()].into_iter().chain(changes).collect(), trends }
    }
}

/// Each test, with the versions that have it. A test may skip versions.
fn lineages<'a>(versions: &'a [Dataset<'a>]) -> Vec<Vec<(usize, &'a Case<'a>)>> {
    let mut lineages: Vec<Vec<(usize, &Case)>> = Vec::new();
    for (version, side) in versions.iter().enumerate() {
        let latest: Vec<_> = lineages.iter().map(|cases| cases[cases.len() - 1].1).collect();
        let own: Vec<_> = side.cases.iter().collect();
        for (case, found) in own.iter().zip(match_cases(&own, &latest)) {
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
            for curve in case.judged_curves() {
                let entry = TrendEntry { version, side: &versions[version], case, curve };
                match trends.iter_mut().find(|trend| trend.entries[0].curve.is_like(curve)) {
                    Some(trend) => trend.entries.push(entry),
                    None => trends.push(Self {
                        title: &case.title,
                        series: &curve.series,
                        told_in: case.told_in(curve),
                        entries: vec![entry],
                        steps: Vec::new(),
                    }),
                }
            }
        }
        trends.retain(|trend| trend.entries.len() > 1);
        trends
    }

    /// Neighbours are compared first, which finds even a step that the next version takes back. The
    /// stretches between those steps are then split, which finds steps too small for two versions
    /// alone to show.
    fn find_steps(&mut self, rules: Rules) {
        let count = self.entries.len();
        let (mut stretches, mut start) = (Vec::new(), 0);
        for at in 1..count {
            if self.try_step(at - 1..at + 1, at, rules) {
                stretches.push(start..at);
                start = at;
            }
        }
        stretches.push(start..count);
        while let Some(stretch) = stretches.pop() {
            let split = (stretch.len() > 2).then(|| self.likeliest_split(stretch.clone()));
            if let Some(at) = split.filter(|at| self.try_step(stretch.clone(), *at, rules)) {
                stretches.extend([stretch.start..at, at..stretch.end]);
            }
        }
        self.steps.sort_by_key(|step| step.version);
    }

    fn try_step(&mut self, stretch: Range<usize>, at: usize, rules: Rules) -> bool {
        let [before, after] = [stretch.start..at, at..stretch.end].map(|part| {
            Curve::pooled(&Vec::from_iter(self.entries[part].iter().map(|entry| entry.curve)))
        });
        let mut ranges = ranges::judge(&Launches::new(&before, &after, false), rules);
        ranges.retain(|range| range.verdict.is_change());
        if ranges.is_empty() {
            return false;
        }
        let (old, new) = (&self.entries[at - 1], &self.entries[at]);
        let mut differences = differences::of_stacks(old.side, new.side);
        differences.extend(differences::of_cases((old.side, old.case), (new.side, new.case)));
        self.steps.push(ChangePoint {
            version: new.version,
            after: old.version,
            ranges,
            differences,
        });
        true
    }

    /// The boundary that explains the most of the variation among the stretch's versions.
    fn likeliest_split(&self, stretch: Range<usize>) -> usize {
        let entries = &self.entries[stretch.clone()];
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
            let least = entries.len() as f64 * LEAST_NOISE.powi(2);
            // By the logarithm, so that a noisy band has no more say than a steady one.
            bands.iter().map(|all| (squares(&all[..at]) + squares(&all[at..]) + least).ln()).sum()
        };
        let best =
            (1..entries.len()).map(|at| (unexplained(at), at)).min_by(|a, b| a.0.total_cmp(&b.0));
        stretch.start + best.map_or(1, |(_, at)| at)
    }
}
