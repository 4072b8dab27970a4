//! The sizes of one curve whose level has changed, at one standard of proof.

use statrs::function::factorial::binomial;

use super::estimate::Estimate;
use super::evidence::Evidence;
use super::peers::Measure;
use super::sample::Sample;
use super::windows::{self, Window, segments};
use crate::analysis::ranges::{IN_A_ROW, LARGE_PERCENT};
use crate::analysis::statistics::{TAIL, median};

/// A window with fewer sizes can be moved by two spikes.
const NARROW: usize = 5;
/// The same with the fewest launches that prove anything, which can all have their spikes at most sizes of five.
const NARROW_FOR_FEW: usize = 8;
/// A change at one size of a curve is proved where chance would so order the launches only once
/// in this many times, as with five of each. Some sizes flip between two speeds, which fools a t-test.
const ORDERINGS: f64 = 250.0;
/// The same where spikes are known to occur, as with eight of each.
const ORDERINGS_AMONG_SPIKES: f64 = 10_000.0;
/// The shares of a curve's false alarms that go to single sizes, and to the whole curve.
const SINGLES_SHARE: f64 = 0.2;
const WHOLE_SHARE: f64 = 0.35;
/// Over a part of a curve, real noise passes a t-test about this many times as often as normal noise would.
/// Against the neighbouring sizes, most of that cancels.
const HEAVY_TAILS: f64 = 6.0;
/// With fewer launches, a slow one can't be told from the rest, and only a wide gap is proof.
const MIN_LAUNCHES: usize = 3;
/// A window that has moved against its neighbours must also have moved by itself, at
/// this level. Otherwise they may be what moved.
const ABSOLUTE_MOVE_LEVEL: f64 = 0.07;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    None,
    Worse,
    Better,
}

impl Mark {
    pub fn of(change: f64) -> Self {
        if change > 0.0 { Self::Worse } else { Self::Better }
    }
}

/// The probability with which noise alone may mark some size.
#[derive(Clone, Copy)]
pub struct Standard {
    /// For all curves of one test together.
    pub false_alarm: f64,
    pub curves: usize,
    /// Whether a mark is to be a verdict, and not only a suspicion.
    pub is_proof: bool,
}

impl Standard {
    /// Bonferroni's level for one t-test of the window.
    pub fn of_t_test(self, evidence: Evidence, window: &Window, measure: Measure) -> f64 {
        let count = evidence.launches.sizes.len();
        let tries = |window: &Window| 1 + usize::from(windows::neighbours(window, count).is_some());
        let share = match window.len() {
            _ if count == 1 => 1.0,
            1 => SINGLES_SHARE / (count * tries(window)) as f64,
            width if width == count => WHOLE_SHARE,
            _ => {
                let others = windows::all(count)
                    .into_iter()
                    .filter(|other| (2..count).contains(&other.len()));
                (1.0 - SINGLES_SHARE - WHOLE_SHARE)
                    / others.map(|other| tries(&other)).sum::<usize>().max(1) as f64
            }
        };
        let estimates = 1 + usize::from(evidence.launches.has_pairs());
        let has_heavy_tails = window.len() < count && measure == Measure::Absolute;
        let spare = if self.is_proof && has_heavy_tails { HEAVY_TAILS } else { 1.0 };
        self.false_alarm * share / spare / (estimates * self.curves) as f64
    }

    /// A slow launch is slow in all its curves, so only windows that don't overlap are further tries.
    pub fn of_bad_luck(self, evidence: Evidence, window: &Window) -> f64 {
        self.false_alarm * window.len() as f64 / evidence.launches.sizes.len() as f64
    }
}

pub fn is_large(evidence: Evidence, change: f64) -> bool {
    change.abs() > (LARGE_PERCENT / 100.0).ln_1p() && evidence.launches.rules.exceeds(change)
}

/// A mark for each size. `singles` has a sample for each.
pub fn find(evidence: Evidence, singles: &[Sample], standard: Standard) -> Vec<Mark> {
    let (rules, count) = (evidence.launches.rules, singles.len());
    let mut finder = Finder { evidence, singles, standard, marks: vec![Mark::None; count] };
    let is_over = Vec::from_iter(singles.iter().map(|single| rules.exceeds(single.change())));
    if !is_over.contains(&true) {
        return finder.marks;
    }
    finder.mark_large_gaps();
    for alike in windows::all(count).chunk_by(|a, b| a.len() == b.len()) {
        let measures = [Measure::Absolute, Measure::AgainstNeighbours];
        let levels = measures.map(|measure| standard.of_t_test(evidence, &alike[0], measure));
        for window in alike.iter().filter(|window| is_over[(*window).clone()].contains(&true)) {
            finder.test(window, levels);
        }
    }
    finder.spread_marks();
    finder.marks
}

/// The ways in which chance could deal the launches to the two datasets.
fn orderings(sample: &Sample) -> f64 {
    let [baseline, candidate] = sample.counts().map(|count| count as u64);
    binomial(baseline + candidate, candidate)
}

struct Finder<'a> {
    evidence: Evidence<'a>,
    singles: &'a [Sample],
    standard: Standard,
    marks: Vec<Mark>,
}

impl Finder<'_> {
    fn exceeds(&self, change: f64) -> bool {
        self.evidence.launches.rules.exceeds(change)
    }

    fn shows(&self, estimate: &Estimate, level: f64) -> bool {
        self.exceeds(estimate.change) && estimate.p_value() < level
    }

    /// A t-test sees nothing in one or two repeats. A wide gap between all launches of the two datasets
    /// needs none, unless the report shows that launches can be so slow by themselves.
    fn mark_large_gaps(&mut self) {
        let direction = |sample: &Sample| match sample.bounds() {
            (min, _) if min > 0.0 && is_large(self.evidence, min) => Mark::Worse,
            (_, max) if max < 0.0 && is_large(self.evidence, max) => Mark::Better,
            _ => Mark::None,
        };
        for (window, mark) in segments(&Vec::from_iter(self.singles.iter().map(direction))) {
            if mark == Mark::None || !self.is_wide_enough(&window) {
                continue;
            }
            let sample = self.evidence.launches.over(&window);
            let (change, slower) = (sample.change(), usize::from(mark == Mark::Worse));
            let urn = self.evidence.urn(&window, &sample, change, f64::INFINITY);
            if !self.standard.is_proof
                || !self.evidence.has_slow_launches(&window, change)
                || urn.all_slow(sample.counts()[slower])
                    < self.standard.of_bad_luck(self.evidence, &window)
            {
                self.marks[window].fill(mark);
            }
        }
    }

    fn is_wide_enough(&self, window: &Window) -> bool {
        !self.standard.is_proof
            || window.len() >= IN_A_ROW.min(self.marks.len())
            || orderings(&self.singles[window.start]) >= ORDERINGS
    }

    fn test(&mut self, window: &Window, levels: [f64; 2]) {
        let marked = self.marks[window.clone()].iter().filter(|mark| **mark != Mark::None).count();
        // Narrower windows may have explained it, and placed the change better.
        if 3 * marked > window.len() || !self.is_wide_enough(window) {
            return;
        }
        let sample = self.evidence.launches.over(window);
        let Some(found) = self.t_test(window, &sample, levels) else { return };
        let luck = self.evidence.chance_of_bad_luck(window, &sample, found.change);
        let is_luck = luck >= self.standard.of_bad_luck(self.evidence, window);
        let holds = match self.standard.is_proof {
            true => !is_luck && self.can_prove(window, &sample, found.change),
            // Two launches can always be bad luck, and that is no reason to pass them.
            false => !is_luck || sample.counts()[1] < MIN_LAUNCHES,
        };
        if !holds {
            return;
        }
        let is_part = |at: &usize| {
            let change = self.singles[*at].change();
            self.exceeds(change) && change / found.change > 0.5
        };
        let parts = Vec::from_iter(window.clone().filter(is_part));
        // Spikes at other sizes in each launch can move a window whose sizes have mostly stayed.
        if 2 * parts.len() >= window.len() || !self.standard.is_proof {
            parts.into_iter().for_each(|at| self.marks[at] = Mark::of(found.change));
        }
    }

    /// A lone fast launch may be a lucky one. A few sizes prove a change only where the report has no
    /// spikes like it, or where the launches are many.
    fn can_prove(&self, window: &Window, sample: &Sample, change: f64) -> bool {
        let has_spikes =
            || window.clone().any(|at| self.evidence.has_slow_launches(&(at..at + 1), change));
        let narrow = if sample.counts().contains(&MIN_LAUNCHES) { NARROW_FOR_FEW } else { NARROW };
        sample.counts().iter().all(|count| *count >= MIN_LAUNCHES)
            && sample.fast.iter().all(|group| group.count > 1)
            && (window.len() >= narrow.min(self.marks.len())
                || orderings(sample) >= ORDERINGS_AMONG_SPIKES
                || !has_spikes())
    }

    /// The window's change by itself or against its neighbours, if either shows at its level.
    fn t_test(&self, window: &Window, sample: &Sample, levels: [f64; 2]) -> Option<Estimate> {
        let absolute = self.evidence.estimate(window, sample, Measure::Absolute)?;
        if self.shows(&absolute, levels[0]) {
            return Some(absolute);
        }
        if !self.shows(&absolute, ABSOLUTE_MOVE_LEVEL) {
            return None;
        }
        let contrast = self.evidence.launches.against_neighbours(window, sample)?;
        let found = self.evidence.estimate(window, &contrast, Measure::AgainstNeighbours)?;
        (absolute.change / found.change > 0.5 && self.shows(&found, levels[1])).then_some(found)
    }

    /// The direction in which one size has changed by the ordinary standard of a single test.
    fn leaning(&self, at: usize) -> Mark {
        let found = self.evidence.estimate(&(at..at + 1), &self.singles[at], Measure::Absolute);
        found
            .filter(|found| self.shows(found, TAIL))
            .map_or(Mark::None, |found| Mark::of(found.change))
    }

    /// Once a change is established, its neighbours need less proof to be a part of it.
    fn spread_marks(&mut self) {
        let onwards = (1..self.marks.len()).map(|at| (at - 1, at));
        for (from, to) in onwards.clone().chain(onwards.rev().map(|(to, from)| (from, to))) {
            if self.marks[from] != Mark::None
                && self.marks[to] == Mark::None
                && self.leaning(to) == self.marks[from]
            {
                self.marks[to] = self.marks[from];
            }
        }
        for three in segments(&self.marks).windows(3) {
            let [(_, before), (gap, Mark::None), (_, after)] = three else { continue };
            let change = median(self.singles[gap.clone()].iter().map(Sample::change));
            let is_part = Mark::of(change) == *before && (gap.len() == 1 || self.exceeds(change));
            if before == after && is_part {
                self.marks[gap.clone()].fill(*before);
            }
        }
    }
}
