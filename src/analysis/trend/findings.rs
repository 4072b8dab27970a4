//! From what was found at each size of a curve's history to ranges of sizes, each with its verdict.

use std::ops::Range;

use super::nights::{BAND, Track};
use super::rules::Rules;
use super::shift::{Evidence, Shift};
use crate::analysis::jobs;
use crate::analysis::method::segments;
use crate::analysis::ranges::{Basis, RangeResult};
use crate::analysis::statistics::median;
use crate::analysis::verdict::Verdict;
use crate::model::Bytes;

#[derive(Clone, Copy)]
pub struct SizeFinding {
    pub size: Option<Bytes>,
    pub shift: Shift,
    pub evidence: Evidence,
    /// Whether it is of the size alone, and not of its band.
    pub is_narrow: bool,
}

impl SizeFinding {
    /// That of the size's band, unless the size alone shows more.
    pub fn of(
        size: Option<Bytes>,
        [band, alone]: &[Track; 2],
        rules: Rules,
        test: impl Fn(&Track) -> Option<(Shift, Evidence)>,
    ) -> Option<Self> {
        let test = |track: &Track| {
            let (shift, evidence) = test(track)?;
            let evidence = if shift.exceeds(rules) { evidence } else { Evidence::Noise };
            Some(Self { size, shift, evidence, is_narrow: track.is_narrow })
        };
        let of_band = test(band)?;
        let alone = Some(alone).filter(|track| track.is_narrow).and_then(test);
        Some(alone.filter(|alone| alone.evidence > of_band.evidence).unwrap_or(of_band))
    }
}

/// They cover the `findings`, in order.
pub fn ranges(findings: &[SizeFinding], rules: Rules) -> Vec<RangeResult> {
    let direction = |finding: &SizeFinding| match finding.shift.exceeds(rules) {
        true => finding.shift.change.signum(),
        false => 0.0,
    };
    let is_wide = |count: usize| count >= BAND.min(findings.len());
    let mut verdicts = Vec::new();
    for alike in findings.chunk_by(|a, b| direction(a) == direction(b)) {
        // Once a change is established, its neighbours need no proof to be a part of it.
        let evidence = alike.iter().map(|finding| finding.evidence).max();
        let verdict = match (direction(&alike[0]), evidence) {
            (1.0, Some(Evidence::Confirmed)) => Verdict::Regressed,
            (-1.0, Some(Evidence::Confirmed)) => Verdict::Improved,
            (1.0, _) if evidence > Some(Evidence::Noise) || is_wide(alike.len()) => {
                Verdict::Inconclusive
            }
            _ => Verdict::Unchanged,
        };
        // Among nights that differ by so much, one that looks healthy proves nothing.
        let is_open = |finding: &SizeFinding| {
            let max = finding.shift.high();
            !finding.is_narrow && max > jobs::hurdle() && rules.change.exceeds(max)
        };
        verdicts.extend(alike.iter().map(|finding| match verdict {
            Verdict::Unchanged if is_open(finding) => Verdict::Inconclusive,
            verdict => verdict,
        }));
    }
    let range = |(places, verdict)| range(findings, places, verdict, rules);
    segments(&verdicts).into_iter().map(range).collect()
}

fn range(all: &[SizeFinding], places: Range<usize>, verdict: Verdict, rules: Rules) -> RangeResult {
    let findings = &all[places.clone()];
    let change = median(findings.iter().map(|finding| finding.shift.change));
    let margin = median(findings.iter().map(|finding| finding.shift.margin()));
    let [a, b] = [change - margin, change + margin].map(|end| rules.change.percent(end));
    let of_bands = findings.iter().filter(|finding| !finding.is_narrow);
    let max = of_bands.map(|finding| finding.shift.high()).fold(change + margin, f64::max);
    RangeResult {
        first: all[places.start].size,
        last: all[places.end - 1].size,
        places,
        verdict,
        change: rules.change.percent(change),
        interval: Some([a.min(b), a.max(b)]),
        max_loss: Some(rules.change.loss_percent(max)),
        basis: Basis::SeparateJobs,
        is_suspect: verdict == Verdict::Inconclusive && rules.change.is_loss(change),
        repeats_needed: None,
    }
}
