//! The method by which launches become verdicts. `docs/concepts/verdicts.md` describes it.
//!
//! All numbers are natural logarithms of cost, so that higher is worse and a difference is a ratio.

mod estimate;
mod evidence;
mod launches;
mod level;
mod marks;
mod peers;
mod sample;
mod slow_share;
mod urn;
mod windows;

use rayon::prelude::*;

pub use self::estimate::Noise;
use self::evidence::Evidence;
pub use self::launches::Launches;
use self::level::{Level, SlowSizes, Standards};
use self::marks::Standard;
use self::peers::Peers;
pub use self::slow_share::SlowLaunches;
pub use self::windows::segments;
use super::ranges::RangeResult;
use super::verdict::{FALSE_ALARM, Verdict};

/// The probability with which noise alone may make some size of a report suspect, and so hold its pass back.
const FALSE_SUSPICION: f64 = 0.04;

pub struct TestFindings {
    /// For each curve.
    pub ranges: Vec<Vec<RangeResult>>,
    pub slow_launches: Option<SlowLaunches>,
}

/// All curves of all tests of a report, whose verdict may be taken `interim_checks` times.
pub fn test_report(tests: &[Vec<Launches>], interim_checks: usize) -> Vec<TestFindings> {
    let peers = Peers::of(tests);
    let levels: Vec<Vec<Level>> = tests
        .par_iter()
        .map(|curves| {
            curves.iter().map(|launches| Level::new(Evidence { launches, peers: &peers })).collect()
        })
        .collect();
    let count = tests.iter().filter(|curves| !curves.is_empty()).count().max(1) as f64;
    let share = FALSE_ALARM / interim_checks as f64 / count;
    let false_alarm = share * count_regressions(&levels, share).max(1) as f64;
    let findings = |(curves, slow_launches): (&Vec<Level>, Option<SlowLaunches>)| {
        let standards = Standards {
            proof: proof(false_alarm, curves),
            suspicion: Standard {
                false_alarm: (FALSE_SUSPICION / count).max(false_alarm),
                curves: curves.len(),
                is_proof: false,
            },
        };
        let ranges = |(at, level): (usize, &Level)| {
            let slow = slow_launches.as_ref().and_then(|slow| {
                Some(SlowSizes {
                    places: slow.places.get(&at)?.clone(),
                    repeats_needed: slow.repeats_needed,
                })
            });
            level.ranges(standards, slow)
        };
        TestFindings { ranges: curves.iter().enumerate().map(ranges).collect(), slow_launches }
    };
    levels.par_iter().zip(slow_share::test(tests, interim_checks)).map(findings).collect()
}

fn proof(false_alarm: f64, curves: &[Level]) -> Standard {
    Standard { false_alarm, curves: curves.len(), is_proof: true }
}

/// Benjamini and Hochberg's procedure: the most tests that each regress when given that many tests' `share`
/// of the false alarms. A loss in many tests so needs less proof in each, and a report with none is as safe.
fn count_regressions(tests: &[Vec<Level>], share: f64) -> usize {
    let mut regressed = Vec::from_iter(tests.iter().filter(|curves| !curves.is_empty()));
    loop {
        let count = regressed.len();
        let regresses = |curves: &&Vec<Level>| {
            let mut ranges = curves
                .iter()
                .flat_map(|level| level.changed_ranges(proof(share * count as f64, curves)));
            ranges.any(|range| range.verdict == Verdict::Regressed)
        };
        regressed = regressed.into_par_iter().filter(regresses).collect();
        if regressed.len() == count {
            return count;
        }
    }
}
