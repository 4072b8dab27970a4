//! The first question: has the level of the fast launches changed? One curve is split into ranges of sizes,
//! each with its verdict.

use super::evidence::{Evidence, Interval, RESEMBLANCE};
use super::marks::{self, Mark, Standard, is_large};
use super::peers::Measure;
use super::sample::Sample;
use super::windows::{self, Window, segments, span};
use crate::analysis::ranges::{Basis, MAX_ADVISED_REPEATS, RangeResult, Rules};
use crate::analysis::statistics::TAIL;
use crate::analysis::verdict::Verdict;

/// A band that is too noisy to rule a loss out by itself may do so with its neighbours, this many in all.
const MAX_JOINED_BANDS: usize = 3;
/// What is advised while little is known of the noise.
const DEFAULT_REPEATS: u32 = 5;

pub struct Level<'a> {
    evidence: Evidence<'a>,
    rules: Rules,
    singles: Vec<Sample>,
}

/// The standards of proof for a change, and for a suspicion that holds a pass back.
#[derive(Clone, Copy)]
pub struct Standards {
    pub proof: Standard,
    pub suspicion: Standard,
}

/// The sizes of a curve at which too many of the candidate's launches are slow.
pub struct SlowSizes {
    pub places: Window,
    pub repeats_needed: Option<u32>,
}

/// What is known of a size before any loss is ruled out.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Changed,
    Suspect,
    HasSlowLaunches,
    Quiet,
}

impl<'a> Level<'a> {
    pub fn new(evidence: Evidence<'a>) -> Self {
        let launches = evidence.launches;
        let singles = (0..launches.sizes.len()).map(|at| launches.over(&(at..at + 1))).collect();
        Self { evidence, rules: launches.rules, singles }
    }

    pub fn changed_ranges(&self, proof: Standard) -> Vec<RangeResult> {
        let marks = marks::find(self.evidence, &self.singles, proof);
        segments(&marks)
            .into_iter()
            .filter_map(|(window, mark)| self.changed(window, mark))
            .collect()
    }

    /// They cover the curve, in order. No loss is ruled out at the sizes of `slow` launches.
    pub fn ranges(&self, standards: Standards, slow: Option<SlowSizes>) -> Vec<RangeResult> {
        let mut ranges = self.changed_ranges(standards.proof);
        let suspicions = marks::find(self.evidence, &self.singles, standards.suspicion);
        let state = |at: usize| {
            if ranges.iter().any(|range| range.places.contains(&at)) {
                State::Changed
            } else if suspicions[at] == Mark::Worse || self.is_mostly_slow(at) {
                State::Suspect
            } else if slow.as_ref().is_some_and(|slow| slow.places.contains(&at)) {
                State::HasSlowLaunches
            } else {
                State::Quiet
            }
        };
        for (part, state) in segments(&Vec::from_iter((0..self.singles.len()).map(state))) {
            match state {
                State::Changed => {}
                State::Suspect => ranges.push(self.inconclusive(part, true, standards.proof)),
                State::HasSlowLaunches => ranges.push(RangeResult {
                    repeats_needed: slow.as_ref().and_then(|slow| slow.repeats_needed),
                    ..self.by_all_launches(part)
                }),
                State::Quiet => ranges.extend(self.by_bands(part, standards)),
            }
        }
        ranges.sort_by_key(|range| range.places.start);
        ranges
    }

    /// Whether most of the candidate's launches are far slower at this size, or clearly slower at it and
    /// a neighbour. A few fast launches then rule nothing out, nor does a band.
    fn is_mostly_slow(&self, at: usize) -> bool {
        let is_clear = |at: usize| {
            self.singles
                .get(at)
                .is_some_and(|single| single.median_change() > single.min_clear_delay(self.rules))
        };
        let change = self.singles[at].median_change();
        let is_slow = change > 0.0 && is_large(self.evidence, change)
            || is_clear(at) && (is_clear(at + 1) || at.checked_sub(1).is_some_and(is_clear));
        // Where the baseline has such launches too, their share is the other question.
        is_slow && self.singles[at].delays(0).all(|delay| delay < change / RESEMBLANCE)
    }

    /// Marked sizes as a range, unless, taken by themselves, they don't bear the mark out.
    fn changed(&self, window: Window, mark: Mark) -> Option<RangeResult> {
        let verdict = match mark {
            Mark::None => return None,
            Mark::Worse => Verdict::Regressed,
            Mark::Better => Verdict::Improved,
        };
        let sample = self.evidence.launches.over(&window);
        let agrees = |change: f64| Mark::of(change) == mark && self.rules.exceeds(change);
        let is_clear =
            |found: &Interval| agrees(found.estimate.change) && found.low() * found.high() > 0.0;
        let absolute = self.evidence.interval(&window, &sample, Measure::Absolute);
        if let Some(found) = absolute.filter(is_clear) {
            return Some(self.estimated(window, verdict, found));
        }
        let (min, max) = sample.bounds();
        if min * max > 0.0 && agrees(sample.change()) {
            let range = self.bare(window, verdict, sample.change());
            return Some(match sample.counts() {
                [1, 1] => range,
                _ => RangeResult { basis: Basis::Gap, ..self.with_interval(range, min, max) },
            });
        }
        // A gain against the neighbours may be their loss.
        if mark == Mark::Better && !absolute.is_some_and(|absolute| self.rules_out_loss(absolute)) {
            return None;
        }
        let contrast = self.evidence.launches.against_neighbours(&window, &sample)?;
        let found =
            self.evidence.interval(&window, &contrast, Measure::AgainstNeighbours).filter(is_clear);
        let range = self.estimated(window, verdict, found.filter(|_| agrees(sample.change()))?);
        Some(RangeResult { basis: Basis::Relative, max_loss: None, ..range })
    }

    fn rules_out_loss(&self, interval: Interval) -> bool {
        interval.high() <= self.rules.limit(1.0)
    }

    fn over_bands(&self, bands: &[Window]) -> Option<Interval> {
        let (sample, whole) = (self.evidence.launches.over_bands(bands), span(bands));
        // The candidate's only fast launch may be a lucky one.
        if sample.fast[1].count == 1 && self.rules.is_loss(sample.median_change()) {
            return None;
        }
        self.evidence.interval(&whole, &sample, Measure::Absolute)
    }

    /// For sizes with no sign of a change: whether a loss is ruled out.
    fn by_bands(&self, part: Window, standards: Standards) -> Vec<RangeResult> {
        let bands = Vec::from_iter(windows::bands(part, self.singles.len()));
        let bounds = self.bounds(&bands, standards.suspicion);
        let mut ranges = Vec::new();
        for (run, is_cleared) in segments(&Vec::from_iter(bounds.iter().map(Option::is_some))) {
            let (bands, bounds) = (&bands[run.clone()], bounds[run].iter().flatten());
            match self.over_bands(bands).filter(|_| is_cleared) {
                Some(whole) => {
                    let max_loss = bounds
                        .copied()
                        .reduce(f64::max)
                        .map(|bound| self.rules.loss_percent(bound));
                    let range = self.estimated(span(bands), Verdict::Unchanged, whole);
                    ranges.push(RangeResult { max_loss, ..range });
                }
                None => ranges.extend(
                    bands
                        .iter()
                        .map(|band| self.inconclusive(band.clone(), false, standards.proof)),
                ),
            }
        }
        ranges
    }

    /// For each band, the loss that it rules out by itself or with its neighbours, if that is within the threshold.
    fn bounds(&self, bands: &[Window], suspicion: Standard) -> Vec<Option<f64>> {
        let alone = Vec::from_iter(bands.chunks(1).map(|band| self.over_bands(band)));
        let bound = |interval: Option<Interval>| {
            interval.filter(|interval| self.rules_out_loss(*interval)).map(Interval::high)
        };
        // In a mean, a band's loss would be diluted, and its gain would pay for another's loss.
        let can_join = |interval: &Option<Interval>| {
            interval.is_some_and(|Interval { estimate, .. }| {
                let limit = self.rules.limit(1.0);
                (-limit / 2.0..limit).contains(&estimate.change)
                    || estimate.p_value()
                        >= suspicion.false_alarm / (suspicion.curves * bands.len()) as f64
            })
        };
        let mut bounds = Vec::from_iter(alone.iter().copied().map(bound));
        for width in 2..=MAX_JOINED_BANDS {
            for run in (width..=bands.len()).map(|end| end - width..end) {
                if bounds[run.clone()].contains(&None) && alone[run.clone()].iter().all(can_join) {
                    let joined = bound(self.over_bands(&bands[run.clone()]));
                    bounds[run].iter_mut().for_each(|own| *own = own.or(joined));
                }
            }
        }
        bounds
    }

    fn inconclusive(&self, window: Window, is_suspect: bool, proof: Standard) -> RangeResult {
        let sample = self.evidence.launches.over(&window);
        let Some(interval) = self.evidence.interval(&window, &sample, Measure::Absolute) else {
            let is_suspect = is_suspect && window.len() > 1;
            let range = self.bare(window, Verdict::Inconclusive, sample.change());
            return RangeResult { is_suspect, repeats_needed: Some(DEFAULT_REPEATS), ..range };
        };
        let repeats_needed = self.repeats_needed(&window, &sample, interval, proof);
        let shows_loss = self.rules.is_loss(interval.low());
        if self.rules_out_loss(interval) {
            return RangeResult { is_suspect, repeats_needed, ..self.by_all_launches(window) };
        }
        let range = self.estimated(window, Verdict::Inconclusive, interval);
        RangeResult { is_suspect: is_suspect || shows_loss, repeats_needed, ..range }
    }

    /// Where the fast launches are not what is in doubt, their interval would mislead.
    fn by_all_launches(&self, window: Window) -> RangeResult {
        let sample = self.evidence.launches.over(&window);
        let (min, max) = sample.bounds();
        let range = self.bare(window, Verdict::Inconclusive, sample.median_change());
        RangeResult { basis: Basis::Gap, is_suspect: true, ..self.with_interval(range, min, max) }
    }

    /// To prove the loss, if the launches so far speak for one, and otherwise to rule it out.
    fn repeats_needed(
        &self,
        window: &Window,
        sample: &Sample,
        interval: Interval,
        proof: Standard,
    ) -> Option<u32> {
        let (estimate, limit) = (interval.estimate, self.rules.limit(1.0));
        let is_loss = estimate.change > limit && interval.low() > 0.0;
        let urn = self.evidence.urn(window, sample, estimate.change, f64::INFINITY);
        let (level, luck) = (
            proof.of_t_test(self.evidence, window, Measure::Absolute),
            proof.of_bad_luck(self.evidence, window),
        );
        let is_too_few = |repeats: &u32| match is_loss {
            true => {
                !estimate.would_show(estimate.change, level, *repeats)
                    || urn.all_slow(*repeats as usize) >= luck
            }
            false => !estimate.would_show(limit - interval.low().max(0.0), TAIL, *repeats),
        };
        let so_far = sample.counts().into_iter().min().unwrap_or_default() as u32;
        let choices = Vec::from_iter((so_far + 1).max(DEFAULT_REPEATS)..=MAX_ADVISED_REPEATS);
        choices.get(choices.partition_point(is_too_few)).copied()
    }

    fn estimated(&self, window: Window, verdict: Verdict, found: Interval) -> RangeResult {
        let basis = if found.estimate.is_paired { Basis::Paired } else { Basis::Unpaired };
        let range = RangeResult { basis, ..self.bare(window, verdict, found.estimate.change) };
        self.with_interval(range, found.low(), found.high())
    }

    fn with_interval(&self, range: RangeResult, low: f64, high: f64) -> RangeResult {
        let [a, b] = [low, high].map(|change| self.rules.percent(change));
        RangeResult {
            interval: Some([a.min(b), a.max(b)]),
            max_loss: Some(self.rules.loss_percent(high)),
            ..range
        }
    }

    fn bare(&self, places: Window, verdict: Verdict, change: f64) -> RangeResult {
        let sizes = &self.evidence.launches.sizes;
        RangeResult {
            first: sizes[places.start],
            last: sizes[places.end - 1],
            places,
            verdict,
            change: self.rules.percent(change),
            interval: None,
            max_loss: None,
            basis: Basis::NoiseUnknown,
            is_suspect: false,
            repeats_needed: None,
        }
    }
}
