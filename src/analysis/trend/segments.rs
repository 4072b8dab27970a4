//! Splitting a curve's nights into segments, each on a level of its own.

use std::collections::BTreeSet;
use std::iter;
use std::ops::Range;

use super::causes::Causes;
use super::nights::{Level, Nights, Track};
use super::rules::Rules;
use super::shift::{self, Evidence, Shift};
use crate::analysis::statistics::{TAIL, lower_median, median};

/// In the search for a split, no night counts for more standard deviations than this.
const MAX_SCORE: f64 = 4.0;
/// The p-value, over all places, of a split that keeps a pass back although it is not confirmed.
const SUSPECT_LEVEL: f64 = 0.05;

/// The first night of each segment but the first. The rules' `false_alarm` is for one place.
///
/// A segment is split where its two parts differ most, or around the part that differs most from
/// the rest. If the difference is confirmed, the parts are searched in turn.
pub fn starts(nights: &Nights, causes: &Causes, rules: Rules) -> BTreeSet<usize> {
    let (mut starts, mut open) = (BTreeSet::new(), Vec::from_iter(iter::once(0..nights.count())));
    while let Some(segment) = open.pop() {
        let scores = Scores::of(nights, segment.clone(), rules);
        let is_allowed = |part: &Range<usize>, shift: Shift| match (part.start, part.len()) {
            // A lone slow night that recovers needs a cause, and a lone fast one a lasting cause.
            (1, _) if part.end == segment.end && shift.change < 0.0 => causes.has_any(1),
            (start, 1) if part.end < segment.end => shift.change < 0.0 && causes.has_lasting(start),
            _ => true,
        };
        let holds = |part: &Range<usize>| {
            // A part in the middle has a second end to choose, and so many more tries.
            let ends = if part.end < segment.end { segment.len() as f64 / 2.0 } else { 1.0 };
            let rules = Rules { false_alarm: rules.false_alarm / ends, ..rules };
            let (inside, rest): (Vec<_>, Vec<_>) =
                segment.clone().partition(|at| part.contains(at));
            nights.tracks.iter().flatten().any(|track| {
                Shift::between(track, &rest, &inside).is_some_and(|shift| {
                    is_allowed(part, shift)
                        && shift.evidence(nights, track, [&rest, &inside], rules)
                            == Evidence::Confirmed
                })
            })
        };
        let split = scores.likeliest_split(f64::abs);
        let split = split.map(|at| placed(nights, &segment, at, rules)..segment.end);
        let inner = [1.0, -1.0].into_iter().filter_map(|sign| scores.likeliest_part(sign));
        if let Some(part) = split.into_iter().chain(inner).find(holds) {
            let parts = [segment.start..part.start, part.clone(), part.end..segment.end];
            open.extend(parts.into_iter().filter(|part| part.len() > 1));
            starts.extend([part.start, part.end].into_iter().filter(|at| *at < segment.end));
        }
    }
    starts
}

/// Where the nights of a segment may have got slower, without that being confirmed. Otherwise an
/// unconfirmed loss would become the good level, merely by lasting.
pub fn suspected_start(nights: &Nights, segment: Range<usize>, rules: Rules) -> Option<usize> {
    let at = Scores::of(nights, segment.clone(), rules).likeliest_split(|gain| gain.max(0.0))?;
    let at = placed(nights, &segment, at, rules);
    let [before, after] = [segment.start..at, at..segment.end].map(Vec::from_iter);
    let is_suspect = |track: &Track| {
        let level = shift::level_of(nights, track, SUSPECT_LEVEL / (segment.len() - 1) as f64);
        let is_lasting = |from: Level| {
            let mut rises = after.iter().map(|night| track.levels[*night] - from.mean);
            after.len() > 1 && rises.all(|rise| rules.change.is_loss(rise))
        };
        track.level(&before).is_some_and(is_lasting)
            || Shift::between(track, &before, &after).is_some_and(|shift| {
                shift.change > 0.0 && shift.exceeds(rules) && shift.is_significant(level)
            })
    };
    nights.tracks.iter().flatten().any(is_suspect).then_some(at)
}

/// A split near `at`, with each night on the side whose level it is nearer to in most of the
/// tracks that have changed. The search itself can't tell a small distance from a large one.
fn placed(nights: &Nights, segment: &Range<usize>, at: usize, rules: Rules) -> usize {
    let [before, after] = [segment.start..at, at..segment.end].map(Vec::from_iter);
    let changed = |track| {
        let (from, to) = (Track::level(track, &before)?, track.level(&after)?);
        let shift = Shift::new(track, from, to);
        (shift.exceeds(rules) && shift.p_value() < TAIL).then_some((track, from.mean, shift.change))
    };
    let changed = Vec::from_iter(nights.tracks.iter().flatten().filter_map(changed));
    let (mut best, mut cost) = ((f64::INFINITY, at), 0.0);
    for night in segment.start..segment.end - 1 {
        let shares =
            changed.iter().map(|(track, from, change)| (track.levels[night] - from) / change);
        let share = median(shares);
        cost += if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) - 0.5 };
        // A night that lacks the changed sizes is not the first to show the change.
        let is_tied = night + 1 == at || !changed.is_empty() && share.is_nan();
        if cost < best.0 || cost == best.0 && is_tied {
            best = (cost, night + 1);
        }
    }
    best.1
}

/// The ranges between `starts`.
pub fn between(starts: &BTreeSet<usize>, nights: Range<usize>) -> Vec<Range<usize>> {
    let inner = starts.iter().copied().filter(|at| nights.start < *at && *at < nights.end);
    let edges = Vec::from_iter([nights.start].into_iter().chain(inner).chain([nights.end]));
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// For each track and night of a segment, its distance from the median night in standard deviations.
struct Scores {
    segment: Range<usize>,
    tracks: Vec<Vec<f64>>,
}

impl Scores {
    fn of(nights: &Nights, segment: Range<usize>, rules: Rules) -> Self {
        let scores = |track: &Track| {
            let levels = &track.levels[segment.clone()];
            let middle = lower_median(levels.iter().copied());
            // However steady a track is, what is far below the threshold should not lead the search.
            let unit = track.noise.spread.max(rules.change.threshold_percent / 100.0 / MAX_SCORE);
            let score = |level: &f64| match (level - middle) / unit {
                score if score.is_nan() => 0.0,
                score => score.clamp(-MAX_SCORE, MAX_SCORE),
            };
            levels.iter().map(score).collect()
        };
        Self { tracks: nights.tracks.iter().flatten().map(scores).collect(), segment }
    }

    /// The first night of the second part. `weight` gets how much slower that part is, in standard errors.
    fn likeliest_split(&self, weight: fn(f64) -> f64) -> Option<usize> {
        let count = self.segment.len();
        let mut weights = vec![0.0; count];
        for scores in &self.tracks {
            let (total, mut before) = (scores.iter().sum::<f64>(), 0.0);
            for at in 1..count {
                before += scores[at - 1];
                let (a, b) = (at as f64, (count - at) as f64);
                let gain = ((total - before) / b - before / a) / (1.0 / a + 1.0 / b).sqrt();
                // A high power lets a few tracks that have moved outweigh many that have not.
                weights[at] += weight(gain).powi(6);
            }
        }
        let best = (1..count).max_by(|a, b| weights[*a].total_cmp(&weights[*b]))?;
        Some(self.segment.start + best)
    }

    /// The nights in a row that are slowest, or with a negative `sign` fastest, by Kadane's algorithm.
    fn likeliest_part(&self, sign: f64) -> Option<Range<usize>> {
        let (mut best, mut best_sum) = (None, 0.0);
        for scores in &self.tracks {
            let (mut start, mut sum) = (0, 0.0);
            for (at, score) in scores.iter().enumerate() {
                if sum <= 0.0 {
                    (start, sum) = (at, 0.0);
                }
                sum += sign * score - MAX_SCORE / 2.0;
                if sum > best_sum && start > 0 {
                    (best, best_sum) = (Some(start..at + 1), sum);
                }
            }
        }
        best.map(|part| self.segment.start + part.start..self.segment.start + part.end)
    }
}
