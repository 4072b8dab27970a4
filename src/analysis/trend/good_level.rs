//! A curve's latest night against its good level: the first one, or any faster one that was confirmed since.

use std::collections::BTreeSet;
use std::ops::Range;

use super::causes::Causes;
use super::findings::{self, SizeFinding};
use super::nights::{Nights, Track};
use super::rules::Rules;
use super::segments;
use super::shift::{Evidence, Shift, Tally};
use crate::analysis::statistics::TAIL;
use crate::analysis::verdict::Verdict;

/// A night that has kept less than this share of a loss has recovered from it.
const RECOVERED: f64 = 1.0 / 3.0;
/// The p-value below which a night has too many slow launches to be a baseline. It is generous, as
/// another night can take its place.
const SLOW_NIGHT_LEVEL: f64 = 0.1;

pub struct Standing {
    /// For each size that both the latest night and the good level have.
    pub findings: Vec<SizeFinding>,
    /// The nights that can stand for the good level, in order.
    pub good_nights: Vec<usize>,
    /// The first night of the latest level, if that is confirmed as a change.
    pub changed_since: Option<usize>,
}

/// The earlier nights, as far as they bear on the latest.
pub struct Past<'a> {
    nights: &'a Nights,
    causes: &'a Causes,
    /// The nights from the first or the accepted one up to the latest, a level at a time.
    segments: Vec<Range<usize>>,
    /// Its `false_alarm` is for one band.
    rules: Rules,
}

impl<'a> Past<'a> {
    /// `starts` are those of the confirmed segments. An `accepted` night is one before the latest.
    pub fn new(
        nights: &'a Nights,
        causes: &'a Causes,
        starts: &BTreeSet<usize>,
        accepted: Option<usize>,
        rules: Rules,
    ) -> Self {
        let (first, latest) = (accepted.unwrap_or(0), nights.count() - 1);
        let mut starts = starts.clone();
        let last = starts.range(..latest).next_back().map_or(first, |start| first.max(*start));
        starts.extend(segments::suspected_start(nights, last..latest + 1, rules));
        // The accepted night sets the level, and those after it must agree with it.
        starts.extend(accepted.map(|night| night + 1));
        Self { nights, causes, segments: segments::between(&starts, first..latest), rules }
    }

    pub fn standing(&self) -> Standing {
        let sizes = self.nights.sizes.iter().zip(&self.nights.tracks);
        let test = |track: &Track| {
            let (shift, evidence, _) = self.test_latest(track)?;
            Some((shift, evidence))
        };
        let found =
            sizes.filter_map(|(size, tracks)| SizeFinding::of(*size, tracks, self.rules, test));
        let findings = Vec::from_iter(found);
        let Some(track) = self.clearest_track(&findings) else {
            let all = self.segments.iter().flat_map(Range::clone).collect();
            return Standing {
                findings,
                good_nights: self.on_good_level(all),
                changed_since: None,
            };
        };
        let confirmed = self.test_latest(track).filter(|test| test.1 == Evidence::Confirmed);
        Standing {
            findings,
            good_nights: self.on_good_level(self.good_nights(track).0),
            changed_since: confirmed.map(|(.., since)| since),
        }
    }

    /// The one that shows the curve's verdict best. None if the curve is unchanged.
    fn clearest_track(&self, findings: &[SizeFinding]) -> Option<&Track> {
        let worst =
            findings::ranges(findings, self.rules).into_iter().max_by_key(|range| range.verdict);
        let worst = &findings[worst.filter(|range| range.verdict != Verdict::Unchanged)?.places];
        let clearest = worst.iter().max_by(|a, b| {
            a.evidence.cmp(&b.evidence).then(a.shift.strength().total_cmp(&b.shift.strength()))
        })?;
        let at = self.nights.sizes.binary_search(&clearest.size).ok()?;
        Some(&self.nights.tracks[at][usize::from(clearest.is_narrow)])
    }

    /// Those of the `nights` that are off the good level at no more sizes than the best of them, but for a few.
    fn on_good_level(&self, mut nights: Vec<usize>) -> Vec<usize> {
        // A baseline that lacks sizes of the latest night would leave those untested.
        let latest = self.nights.count() - 1;
        let lacking = |night: &usize| {
            let levels = self.nights.tracks.iter().map(|[_, alone]| &alone.levels);
            levels.filter(|levels| levels[*night].is_nan() && !levels[latest].is_nan()).count()
        };
        let fewest = nights.iter().map(lacking).min().unwrap_or(0);
        nights.retain(|night| lacking(night) == fewest);
        let mut sizes_off = vec![0; self.nights.count()];
        for [band, _] in &self.nights.tracks {
            let Some(good) = band.level(&self.good_nights(band).0) else { continue };
            for night in &nights {
                let is_off = self.rules.change.exceeds(band.levels[*night] - good.mean);
                sizes_off[*night] += usize::from(is_off);
            }
        }
        let fewest = nights.iter().map(|night| sizes_off[*night]).min().unwrap_or(0);
        nights.retain(|night| sizes_off[*night] <= fewest + self.nights.sizes.len() / 10);
        self.without_more_slow_launches(nights)
    }

    /// More slow launches are a loss too, which a level doesn't show. Such a night must not become
    /// the baseline, or the next one like it would pass.
    fn without_more_slow_launches(&self, mut nights: Vec<usize>) -> Vec<usize> {
        let (mut usual, limit) =
            (Tally { slow: 0, all: 0 }, self.rules.change.threshold_percent / 100.0);
        nights.retain(|night| {
            let [slow, all] =
                [self.nights.slow_launches(*night, limit), self.nights.launch_count(*night)];
            let own = Tally { slow: slow as u64, all: all as u64 };
            let is_usual = usual.all == 0 || own.p_value(usual) >= SLOW_NIGHT_LEVEL;
            if is_usual {
                usual = Tally { slow: usual.slow + own.slow, all: usual.all + own.all };
            }
            is_usual
        });
        nights
    }

    /// The nights of the good level, and those of the last segment if it is slower.
    fn good_nights(&self, track: &Track) -> (Vec<usize>, Option<Range<usize>>) {
        let (mut good, mut slower) = (Vec::new(), None);
        for segment in &self.segments {
            let own = Vec::from_iter(segment.clone());
            slower = None;
            match Shift::between(track, &good, &own) {
                Some(shift) if self.is_slower(shift) => slower = Some(segment.clone()),
                Some(shift) if self.is_confirmed_gain(shift, track, [&good, &own]) => good = own,
                _ => good.extend(own),
            }
        }
        // Of two nights that disagree, the faster one would count. One launch is more often slow
        // than lucky, but the fast launches of several are not.
        if let [first, second] = good[..]
            && self.nights.launch_count(first) > 1
            && self.rules.change.exceeds((track.levels[second] - track.levels[first]).min(0.0))
        {
            good.pop();
        }
        (good, slower)
    }

    fn is_slower(&self, shift: Shift) -> bool {
        shift.change > 0.0
            && (shift.exceeds(self.rules) || shift.matters(self.rules) && shift.p_value() < TAIL)
    }

    fn is_confirmed_gain(&self, shift: Shift, track: &Track, sets: [&[usize]; 2]) -> bool {
        shift.change < 0.0
            && (sets[1].len() > 1 || self.causes.has_lasting(sets[1][0]))
            && shift.evidence(self.nights, track, sets, self.rules) == Evidence::Confirmed
    }

    /// The latest night alone, or with the slower nights before it if they show more. Also the
    /// first night of whichever it is.
    fn test_latest(&self, track: &Track) -> Option<(Shift, Evidence, usize)> {
        let ((good, slower), latest) = (self.good_nights(track), self.nights.count() - 1);
        let test = |recent: Range<usize>| {
            let nights = Vec::from_iter(recent.clone());
            let shift = Shift::between(track, &good, &nights)?;
            // The start of several nights was chosen from the data, and so needs more evidence.
            let rules = Rules {
                false_alarm: self.rules.false_alarm / (nights.len() as f64).sqrt(),
                ..self.rules
            };
            Some((shift, shift.evidence(self.nights, track, [&good, &nights], rules), recent.start))
        };
        let mut alone = test(latest..latest + 1)?;
        if alone.1 < Evidence::Confirmed && self.is_ordinary_spike(track, alone.0) {
            alone.1 = Evidence::Noise;
        }
        let has_recovered = |slower: &Range<usize>| {
            let since = Shift::between(track, &Vec::from_iter(slower.clone()), &[latest]);
            since.is_none_or(|since| {
                let kept = alone.0.change / (alone.0.change - since.change);
                since.change < 0.0 && (kept < RECOVERED || since.p_value() < TAIL)
            })
        };
        let lasting = slower.filter(|slower| !has_recovered(slower));
        let lasting = lasting.and_then(|slower| test(slower.start..latest + 1));
        let weight = |(shift, evidence, _): &(Shift, Evidence, usize)| {
            (shift.exceeds(self.rules), *evidence, shift.strength())
        };
        Some(lasting.filter(|lasting| weight(lasting) > weight(&alone)).unwrap_or(alone))
    }

    /// Whether one size of a night's only launch stands out no more than sizes of earlier nights did.
    fn is_ordinary_spike(&self, track: &Track, shift: Shift) -> bool {
        let latest = self.nights.count() - 1;
        let has_spike = |[band, alone]: &[Track; 2]| {
            (0..latest).any(|at| alone.levels[at] - band.levels[at] > shift.change / 2.0)
        };
        track.is_narrow
            && shift.exceeds(self.rules)
            && self.nights.launch_count(latest) == 1
            && self.nights.tracks.iter().any(has_spike)
    }
}
