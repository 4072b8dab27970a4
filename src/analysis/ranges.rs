//! Splitting one curve into ranges of sizes, each with its verdict.

use std::ops::Range;

use statrs::function::factorial::binomial;

use super::launches::{Launches, Sample};
use super::statistics::{Estimate, TAIL, median};
use super::verdict::Verdict;
use crate::model::Bytes;

/// A slowdown that needs no measure of noise. Real launches of one stack can differ many times
/// over at a single size, but none of those recorded differs by this much at three in a row.
pub const LARGE_PERCENT: f64 = 40.0;
/// So many sizes seldom have a spike together.
pub const IN_A_ROW: usize = 3;
/// A change at one size of a curve is believed where chance would so order the launches only once
/// in this many times, as with five of each. Some sizes flip between two speeds, which fools a t-test.
const ORDERINGS: f64 = 250.0;
/// The widths of the windows that are tested, up to that of the whole curve.
const WIDTHS: [usize; 6] = [3, 5, 8, 13, 21, 34];
/// A curve with more sizes than this gets wider windows, and not more of them.
const FINE_SIZES: usize = 48;
/// The share of a curve's false alarms that goes to single sizes.
const SINGLES_SHARE: f64 = 0.25;
/// A window that has moved against the rest of its launches must also have moved by itself, at
/// this level. Otherwise the rest may be what moved.
const ABSOLUTE_MOVE_LEVEL: f64 = 0.1;
/// Sizes without a change are tested in bands of about this many.
const BAND: usize = 5;
/// What is advised while nothing is known of the noise.
const DEFAULT_REPEATS: u32 = 5;
pub const MAX_ADVISED_REPEATS: u32 = 100;

#[derive(Clone, Copy)]
pub struct Rules {
    pub threshold_percent: f64,
    /// This curve's share of the report's false-alarm rate.
    pub false_alarm: f64,
    /// Whether changes are reported as a rate, so that a regression is negative.
    pub is_rate: bool,
}

/// What a range's effect and interval come from.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    Unpaired,
    Paired,
    /// The change against the other sizes of the same launches.
    Relative,
    /// The gap between the datasets; the interval spans every pair of launches.
    Gap,
    /// One launch of each, so there is no interval.
    NoiseUnknown,
    /// The interval includes the noise between jobs, as assumed or as a history shows it.
    SeparateJobs,
}

impl Basis {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug)]
pub struct RangeResult {
    /// Places among the curve's sizes.
    pub places: Range<usize>,
    pub first: Option<Bytes>,
    pub last: Option<Bytes>,
    pub verdict: Verdict,
    /// In percent of the base, as is its 95% interval.
    pub change: f64,
    pub interval: Option<[f64; 2]>,
    pub basis: Basis,
    /// Inconclusive, though it would be a regression if it were the report's only test.
    pub is_suspect: bool,
    /// The repeats that would probably resolve it. None if it is resolved, or if more than
    /// `MAX_ADVISED_REPEATS` are needed.
    pub repeats_needed: Option<u32>,
}

impl Rules {
    /// A change in log cost, as a percentage of the metric that it is reported in.
    pub fn percent(self, change: f64) -> f64 {
        100.0 * if self.is_rate { -change } else { change }.exp_m1()
    }

    /// The threshold in log cost, on the side of zero that `change` is on.
    fn limit(self, change: f64) -> f64 {
        (self.threshold_percent.copysign(self.percent(change)) / 100.0).ln_1p().abs()
    }

    fn exceeds(self, change: f64) -> bool {
        change.abs() > self.limit(change)
    }

    fn rules_out_loss(self, (estimate, margin): (Estimate, f64)) -> bool {
        estimate.change + margin <= self.limit(1.0)
    }
}

pub fn test_ranges(launches: &Launches, rules: Rules) -> Vec<RangeResult> {
    mark_changes(launches, rules).ranges()
}

fn mark_changes(launches: &Launches, rules: Rules) -> RangeTester<'_> {
    let count = launches.sizes.len();
    let windows = windows(count);
    let interim_checks = if launches.has_pairs() { 2.0 } else { 1.0 };
    let tests =
        windows.iter().map(|window| 1 + usize::from(has_rest(window, count))).sum::<usize>();
    let singles_share = if windows.is_empty() { 1.0 } else { SINGLES_SHARE };
    let mut tester = RangeTester {
        launches,
        rules,
        single_level: rules.false_alarm * singles_share / count as f64 / interim_checks,
        window_level: rules.false_alarm * (1.0 - singles_share)
            / tests.max(1) as f64
            / interim_checks,
        singles: (0..count).map(|at| launches.over(at..at + 1)).collect(),
        is_over_threshold: launches.changes.iter().map(|change| rules.exceeds(*change)).collect(),
        marks: vec![0.0; count],
    };
    tester.mark_large_gaps();
    (0..count).map(|at| at..at + 1).chain(windows).for_each(|window| tester.test(window));
    tester.spread_marks();
    tester
}

/// Sliding windows of every width, the narrowest first.
fn windows(count: usize) -> Vec<Range<usize>> {
    let scale = count.div_ceil(FINE_SIZES).max(1);
    let widths = WIDTHS.iter().map(|width| width * scale).filter(|width| *width < count);
    let of_width = |width: usize| {
        let last = count - width;
        let starts = (0..last).step_by((width / 4).max(scale)).chain([last]);
        starts.map(move |start| start..start + width)
    };
    widths.chain((count > 1).then_some(count)).flat_map(of_width).collect()
}

/// Whether most of the curve lies outside the window, and so can stand for its launch.
fn has_rest(window: &Range<usize>, count: usize) -> bool {
    window.len() > 1 && 2 * window.len() <= count
}

/// The segments over which `keys` stays the same.
fn segments<T: PartialEq + Copy>(keys: &[T]) -> Vec<(Range<usize>, T)> {
    let mut end = 0;
    let segment = |same: &[T]| {
        end += same.len();
        (end - same.len()..end, same[0])
    };
    keys.chunk_by(T::eq).map(segment).collect()
}

struct RangeTester<'a> {
    launches: &'a Launches,
    rules: Rules,
    /// Bonferroni's level for one test of one size, and of one window.
    single_level: f64,
    window_level: f64,
    singles: Vec<Sample>,
    /// For each size, going by its medians. A window's test marks no other size.
    is_over_threshold: Vec<bool>,
    /// For each size: 1 if it is found to be worse, -1 if better, and otherwise 0.
    marks: Vec<f64>,
}

impl RangeTester<'_> {
    fn is_large(&self, change: f64) -> bool {
        change.abs() > (LARGE_PERCENT / 100.0).ln_1p() && self.rules.exceeds(change)
    }

    /// Whether an estimate passes the threshold, and its p-value is below `level`.
    fn shows(&self, estimate: &Estimate, level: f64) -> bool {
        self.rules.exceeds(estimate.change) && estimate.p_value() < level
    }

    /// Odd launches are far commoner than a t-test allows for, and a lone one may be such a launch.
    fn is_proof(&self, estimate: &Estimate, sample: &Sample) -> bool {
        !sample.counts().contains(&1) || self.is_large(estimate.change)
    }

    fn level(&self, window: &Range<usize>) -> f64 {
        if window.len() == 1 { self.single_level } else { self.window_level }
    }

    /// A t-test sees nothing in one or two repeats, and is blinded by one spike. A wide gap
    /// between all launches of the two datasets needs no test.
    fn mark_large_gaps(&mut self) {
        let direction = |sample: &Sample| match sample.bounds() {
            (min, _) if min > 0.0 && self.is_large(min) => 1.0,
            (_, max) if max < 0.0 && self.is_large(max) => -1.0,
            _ => 0.0,
        };
        for (sizes, direction) in segments(&Vec::from_iter(self.singles.iter().map(direction))) {
            if self.can_stand_alone(&sizes) {
                self.marks[sizes].fill(direction);
            }
        }
    }

    fn can_stand_alone(&self, sizes: &Range<usize>) -> bool {
        let [baseline, candidate] = self.singles[sizes.start].counts().map(|count| count as u64);
        sizes.len() >= IN_A_ROW.min(self.marks.len())
            || binomial(baseline + candidate, candidate) >= ORDERINGS
    }

    fn test(&mut self, window: Range<usize>) {
        if !self.is_over_threshold[window.clone()].contains(&true) {
            return;
        }
        let marked = self.marks[window.clone()].iter().filter(|mark| **mark != 0.0).count();
        // Narrower windows may have explained it, and placed the change better.
        if 3 * marked > window.len() || !self.can_stand_alone(&window) {
            return;
        }
        let (sample, level) = (self.launches.over(window.clone()), self.level(&window));
        let absolute =
            self.launches.estimates(&sample).find(|estimate| self.shows(estimate, level));
        let found = absolute.or_else(|| self.relative(&window, &sample, level));
        let Some(found) = found.filter(|found| self.is_proof(found, &sample)) else { return };
        for at in window {
            let change = self.launches.changes[at];
            if self.is_over_threshold[at] && change / found.change > 0.5 && self.marks[at] == 0.0 {
                self.marks[at] = found.change.signum();
            }
        }
    }

    /// The window's change against the rest of the curve, if that shows at `level`.
    fn relative(&self, window: &Range<usize>, sample: &Sample, level: f64) -> Option<Estimate> {
        if !has_rest(window, self.marks.len()) {
            return None;
        }
        let absolute = self
            .launches
            .estimates(sample)
            .find(|absolute| self.shows(absolute, ABSOLUTE_MOVE_LEVEL))?;
        let contrast = self.launches.against_the_rest(window.clone(), sample);
        let mut estimates = self.launches.estimates(&contrast);
        estimates.find(|found| absolute.change / found.change > 0.5 && self.shows(found, level))
    }

    /// The direction in which one size has changed by the ordinary standard of a single test.
    fn leaning(&self, at: usize) -> f64 {
        let mut estimates = self.launches.estimates(&self.singles[at]);
        estimates
            .find(|estimate| self.shows(estimate, TAIL))
            .map_or(0.0, |found| found.change.signum())
    }

    /// Once a change is established, its neighbours need less proof to be a part of it.
    fn spread_marks(&mut self) {
        let count = self.marks.len();
        let onwards = (1..count).map(|at| (at - 1, at));
        for (from, to) in onwards.clone().chain(onwards.rev().map(|(to, from)| (from, to))) {
            if self.marks[from] != 0.0
                && self.marks[to] == 0.0
                && self.leaning(to) == self.marks[from]
            {
                self.marks[to] = self.marks[from];
            }
        }
        for three in segments(&self.marks).windows(3) {
            let [(_, before), (gap, 0.0), (_, after)] = three else { continue };
            let change = median(self.launches.changes[gap.clone()].iter().copied());
            let is_part = change * before > 0.0 && (gap.len() == 1 || self.rules.exceeds(change));
            if before == after && is_part {
                self.marks[gap.clone()].fill(*before);
            }
        }
    }

    fn changed_ranges(&self) -> Vec<RangeResult> {
        let changed = |(sizes, mark)| self.changed(sizes, mark);
        segments(&self.marks).into_iter().filter_map(changed).collect()
    }

    fn ranges(&self) -> Vec<RangeResult> {
        let mut ranges = self.changed_ranges();
        let mut is_open = vec![true; self.marks.len()];
        ranges.iter().for_each(|range| is_open[range.places.clone()].fill(false));
        for (sizes, _) in segments(&is_open).into_iter().filter(|(_, is_open)| *is_open) {
            let bands =
                Vec::from_iter(self.bands(sizes).into_iter().map(|band| self.unmarked(band)));
            let both_unchanged =
                |a: &RangeResult, b: &RangeResult| a.verdict.max(b.verdict) == Verdict::Unchanged;
            for alike in bands.chunk_by(both_unchanged) {
                let whole = alike[0].places.start..alike[alike.len() - 1].places.end;
                let merged = (alike.len() > 1).then(|| self.unmarked(whole));
                match merged.filter(|merged| merged.verdict == Verdict::Unchanged) {
                    Some(merged) => ranges.push(merged),
                    None => ranges.extend_from_slice(alike),
                }
            }
        }
        ranges.sort_by_key(|range| range.places.start);
        ranges
    }

    /// Marked sizes as a range, unless, taken by themselves, they don't bear the mark out.
    fn changed(&self, sizes: Range<usize>, mark: f64) -> Option<RangeResult> {
        let verdict = match mark {
            0.0 => return None,
            1.0 => Verdict::Regressed,
            _ => Verdict::Improved,
        };
        let sample = self.launches.over(sizes.clone());
        let agrees = |change: f64| change * mark > 0.0 && self.rules.exceeds(change);
        let is_clear = |(found, margin): &(Estimate, f64)| {
            agrees(found.change) && *margin < found.change.abs()
        };
        if let Some(found) = self.launches.sharpest(&sample).filter(is_clear) {
            return Some(self.estimated(sizes, verdict, found));
        }
        let (min, max) = sample.bounds();
        if min * max > 0.0 && agrees(sample.change()) {
            let range = self.bare(sizes, verdict, sample.change());
            return Some(match sample.counts() {
                [1, 1] => range,
                _ => RangeResult { interval: self.interval(min, max), basis: Basis::Gap, ..range },
            });
        }
        // A gain against the other sizes may be their loss.
        if mark < 0.0
            && !self
                .launches
                .sharpest(&sample)
                .is_some_and(|absolute| self.rules.rules_out_loss(absolute))
        {
            return None;
        }
        let contrast = self.launches.against_the_rest(sizes.clone(), &sample);
        let found = self.launches.sharpest(&contrast).filter(is_clear);
        let range = self.estimated(sizes, verdict, found.filter(|_| agrees(sample.change()))?);
        Some(RangeResult { basis: Basis::Relative, ..range })
    }

    /// A size that may have changed stands apart, so that its band's median doesn't hide it.
    fn bands(&self, sizes: Range<usize>) -> Vec<Range<usize>> {
        let is_suspect = |at| self.is_large(self.launches.changes[at]) || self.leaning(at) != 0.0;
        let width = BAND * self.marks.len().div_ceil(FINE_SIZES);
        let mut bands = Vec::new();
        for (part, _) in segments(&Vec::from_iter(sizes.clone().map(is_suspect))) {
            let count = ((part.len() + width / 2) / width).max(1);
            let edge = |band| sizes.start + part.start + band * part.len() / count;
            bands.extend((0..count).map(|band| edge(band)..edge(band + 1)));
        }
        bands
    }

    fn unmarked(&self, sizes: Range<usize>) -> RangeResult {
        let sample = self.launches.over(sizes.clone());
        let Some((estimate, margin)) = self.launches.sharpest(&sample) else {
            let is_suspect =
                sizes.len() > 1 && sample.change() > 0.0 && self.is_large(sample.change());
            let range = self.bare(sizes, Verdict::Inconclusive, sample.change());
            return RangeResult { is_suspect, repeats_needed: Some(DEFAULT_REPEATS), ..range };
        };
        let change = estimate.change;
        if self.rules.rules_out_loss((estimate, margin)) {
            return self.estimated(sizes, Verdict::Unchanged, (estimate, margin));
        }
        // Plan for no change, unless the launches so far speak against that.
        let (distance, level) = match change.abs() {
            size if size < margin => (self.rules.limit(1.0), TAIL),
            size if self.rules.exceeds(change) => (size, self.level(&sizes)),
            size => (self.rules.limit(change) - size, TAIL),
        };
        let needed = estimate.repeats_to_show(distance, level, MAX_ADVISED_REPEATS);
        // Two repeats tell too little of the noise to promise anything with three.
        let repeats_needed = needed.map(|needed| needed.max(DEFAULT_REPEATS));
        RangeResult {
            is_suspect: change > margin && self.rules.exceeds(change - margin),
            repeats_needed,
            ..self.estimated(sizes, Verdict::Inconclusive, (estimate, margin))
        }
    }

    fn estimated(
        &self,
        sizes: Range<usize>,
        verdict: Verdict,
        (estimate, margin): (Estimate, f64),
    ) -> RangeResult {
        RangeResult {
            interval: self.interval(estimate.change - margin, estimate.change + margin),
            basis: if estimate.is_paired { Basis::Paired } else { Basis::Unpaired },
            ..self.bare(sizes, verdict, estimate.change)
        }
    }

    fn interval(&self, min: f64, max: f64) -> Option<[f64; 2]> {
        let [a, b] = [min, max].map(|change| self.rules.percent(change));
        Some([a.min(b), a.max(b)])
    }

    fn bare(&self, places: Range<usize>, verdict: Verdict, change: f64) -> RangeResult {
        RangeResult {
            first: self.launches.sizes[places.start],
            last: self.launches.sizes[places.end - 1],
            places,
            verdict,
            change: self.rules.percent(change),
            interval: None,
            basis: Basis::NoiseUnknown,
            is_suspect: false,
            repeats_needed: None,
        }
    }
}
