//! What a curve's segments show: steps to a new level, creep, and lone slow nights that have a cause.

use std::collections::BTreeSet;
use std::ops::Range;

use super::causes::Causes;
use super::findings::{self, SizeFinding};
use super::nights::{MIN_LAUNCHES, NEARBY, Nights, Track};
use super::rules::Rules;
use super::segments;
use super::shift::{Evidence, Shift};
use crate::analysis::ranges::RangeResult;
use crate::analysis::statistics::median;
use crate::analysis::verdict::Verdict;

pub struct Change {
    /// The last night on the old level, and the first on the new one.
    pub nights: [usize; 2],
    pub is_creep: bool,
    pub ranges: Vec<RangeResult>,
}

pub struct Changes<'a> {
    pub nights: &'a Nights,
    pub causes: &'a Causes,
    /// Its `false_alarm` is for one band at a place that is given.
    pub rules: Rules,
}

impl Changes<'_> {
    /// In order of time. `starts` are those of the segments.
    pub fn find(&self, starts: &BTreeSet<usize>) -> Vec<Change> {
        let segments = segments::between(starts, 0..self.nights.count());
        let (mut changes, mut since_step) = (Vec::new(), &segments[0]);
        for pair in segments.windows(2) {
            if let Some(step) = self.step(&pair[0], &pair[1]) {
                changes.extend(self.creep(since_step, &pair[0]));
                changes.push(step);
                since_step = &pair[1];
            }
        }
        changes.extend(self.creep(since_step, &segments[segments.len() - 1]));
        for segment in &segments {
            let inner = segment.start + 1..segment.end - 1;
            changes.extend(inner.filter_map(|night| self.lone_night(night, segment)).flatten());
        }
        changes.sort_by_key(|change| change.nights[1]);
        changes
    }

    /// The ranges that have changed, given evidence of at least `min`.
    fn ranges(&self, sets: [&[usize]; 2], min: Evidence, rules: Rules) -> Vec<RangeResult> {
        let test = |track: &Track| {
            let shift = Shift::between(track, sets[0], sets[1])?;
            let evidence = shift.evidence(self.nights, track, sets, rules);
            Some((shift, if evidence >= min { Evidence::Confirmed } else { evidence }))
        };
        let sizes = self.nights.sizes.iter().zip(&self.nights.tracks);
        let found = Vec::from_iter(
            sizes.filter_map(|(size, tracks)| SizeFinding::of(*size, tracks, rules, test)),
        );
        if found.iter().all(|finding| finding.evidence < Evidence::Confirmed) {
            return Vec::new();
        }
        let mut ranges = findings::ranges(&found, rules);
        ranges.retain(|range| range.verdict.is_change());
        ranges
    }

    /// The ranges that differ between two segments, and the tracks that show the largest of them, the clearest first.
    fn between(
        &self,
        before: &Range<usize>,
        after: &Range<usize>,
    ) -> Option<(Vec<RangeResult>, Vec<&Track>)> {
        let [before, after] = [before, after].map(|segment| Vec::from_iter(segment.clone()));
        let ranges = self.ranges([&before, &after], Evidence::Confirmed, self.rules);
        let area = |range: &RangeResult| range.change.abs() * range.places.len() as f64;
        let largest = ranges.iter().max_by(|a, b| area(a).total_cmp(&area(b)))?;
        let sizes = self.nights.sizes.iter().zip(&self.nights.tracks);
        let tracks = sizes.filter(|(size, _)| (largest.first..=largest.last).contains(size));
        let with_shift = |track| Some((Shift::between(track, &before, &after)?, track));
        let mut tracks =
            Vec::from_iter(tracks.flat_map(|(_, tracks)| tracks).filter_map(with_shift));
        tracks.retain(|(shift, _)| shift.exceeds(self.rules));
        tracks.sort_by(|a, b| b.0.strength().total_cmp(&a.0.strength()));
        Some((ranges, tracks.into_iter().map(|(_, track)| track).collect()))
    }

    fn step(&self, before: &Range<usize>, after: &Range<usize>) -> Option<Change> {
        let (ranges, tracks) = self.between(before, after)?;
        let gradual = tracks.iter().filter(|track| is_gradual(track, before, after)).count();
        let is_sudden = 2 * gradual <= tracks.len() || self.causes.has_rare(after.start);
        is_sudden.then_some(Change {
            nights: [after.start - 1, after.start],
            is_creep: false,
            ranges,
        })
    }

    /// What has added up between two segments that no step parts.
    fn creep(&self, first: &Range<usize>, last: &Range<usize>) -> Option<Change> {
        if first == last {
            return None;
        }
        let (ranges, tracks) = self.between(first, last)?;
        let track = tracks.first()?;
        let [from, to] = [first, last].map(|segment| median_of(track, segment));
        let beyond = |night: &usize, level: f64| (track.levels[*night] - level) * (to - from);
        let start = first.clone().rfind(|night| beyond(night, from) <= 0.0)?;
        let end = last.clone().find(|night| beyond(night, to) >= 0.0)?;
        Some(Change { nights: [start, end], is_creep: true, ranges })
    }

    /// The changes to and from a slow night, if something is known to have changed there.
    fn lone_night(&self, night: usize, segment: &Range<usize>) -> Option<[Change; 2]> {
        // What came with that night and went with it makes up for its having few launches.
        let is_explained = self.causes.has_rare(night) && self.causes.has_rare(night + 1);
        let has_launches = self.nights.launch_count(night) >= MIN_LAUNCHES;
        let is_slower = |track: &Track| {
            let rise = track.levels[night] - track.levels[night - 1].max(track.levels[night + 1]);
            self.rules.change.is_loss(rise)
        };
        let is_candidate = is_explained || has_launches && self.causes.has_any(night);
        if !is_candidate || !self.nights.tracks.iter().any(|[band, _]| is_slower(band)) {
            return None;
        }
        let nearby =
            night.saturating_sub(NEARBY).max(segment.start)..segment.end.min(night + NEARBY);
        let rest = Vec::from_iter(nearby.filter(|other| *other != night));
        let min = if is_explained { Evidence::Significant } else { Evidence::Confirmed };
        let rules = at_any_place(self.rules, self.nights);
        let change = |start: usize, sets, verdict| {
            let mut ranges = self.ranges(sets, min, rules);
            ranges.retain(|range| range.verdict == verdict);
            (!ranges.is_empty()).then_some(Change {
                nights: [start - 1, start],
                is_creep: false,
                ranges,
            })
        };
        let lone = [night];
        Some([
            change(night, [&rest, &lone], Verdict::Regressed)?,
            change(night + 1, [&lone, &rest], Verdict::Improved)?,
        ])
    }
}

/// The rules for a change that may be found between any two nights.
pub fn at_any_place(rules: Rules, nights: &Nights) -> Rules {
    Rules { false_alarm: rules.false_alarm / (nights.count() - 1) as f64, ..rules }
}

fn median_of(track: &Track, nights: &Range<usize>) -> f64 {
    median(track.levels[nights.clone()].iter().copied())
}

/// Whether a slope fits the nights around the boundary of two segments better than a step does.
fn is_gradual(track: &Track, before: &Range<usize>, after: &Range<usize>) -> bool {
    let at = after.start;
    let sides = [at.saturating_sub(NEARBY).max(before.start)..at, at..after.end.min(at + NEARBY)];
    let median = |nights: &Range<usize>| median_of(track, nights);
    let [from, to] = sides.each_ref().map(median);
    let [start, end] = sides.each_ref().map(|side| (side.start + side.end - 1) as f64 / 2.0);
    let misfit = |fit: &dyn Fn(usize) -> f64| {
        let distances =
            (sides[0].start..sides[1].end).map(|night| track.levels[night] - fit(night));
        distances.filter(|distance| !distance.is_nan()).map(f64::abs).sum::<f64>()
    };
    let slope = misfit(&|night| from + (to - from) * (night as f64 - start) / (end - start));
    let step = misfit(&|night| if night < at { from } else { to });
    // Very slow creep shows neither, but then most of the change lies farther away.
    let share = (to - from) / (median(after) - median(before));
    slope + track.noise.measured < step || share < 0.5
}
