//! The second question: are more of the candidate's launches slow than of the baseline's?

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::evidence::RESEMBLANCE;
use super::launches::Launches;
use super::peers::SlowCount;
use super::urn::Urn;
use super::windows::{self, Window};
use crate::analysis::ranges::MAX_ADVISED_REPEATS;
use crate::analysis::statistics::{median, p_value_of_failures};
use crate::analysis::verdict::Verdict;

/// The level of Fisher's test over the whole report. Four slow launches of five against none just pass it.
const LEVEL: f64 = 0.0125;
/// The same where the baseline has slow launches too. Luck then has many more ways to put them on one side.
const NOISY_LEVEL: f64 = 0.0025;
/// The level for all tests' launches counted together.
const POOLED_LEVEL: f64 = 0.001;
/// The probability with which noise alone may hold a report's pass back.
const DOUBT_LEVEL: f64 = 0.03;
/// Many launches can prove a rise in the share that is too small to matter.
const MIN_RISE: f64 = 0.1;
/// One slow launch is no sign of anything.
const MIN_SLOW: usize = 2;

/// The slow launches of one test, at the sizes where they most tell against the candidate.
#[derive(Clone, Debug)]
pub struct SlowLaunches {
    pub verdict: Verdict,
    /// The sizes at which they are slow, by the place of their curve in its test.
    pub places: BTreeMap<usize, Window>,
    /// Of the baseline and of the candidate: how many are slow, and of how many.
    pub tallies: [(usize, usize); 2],
    /// The same over all tests, if it is that which shows the regression.
    pub in_all_tests: Option<[(usize, usize); 2]>,
    /// The place of the curve in its test, and of a slow launch of the candidate in that curve.
    pub example: (usize, usize),
    /// How much longer the candidate's slow launches take, in percent.
    pub delay_percent: f64,
    pub repeats_needed: Option<u32>,
}

/// Launches that are slow together at some band of sizes.
struct SlowSet {
    tallies: [(usize, usize); 2],
    example: Option<(usize, usize)>,
    delay: f64,
    places: BTreeMap<usize, Window>,
}

struct TestSets {
    sets: Vec<SlowSet>,
    /// Of the launches that are in any of them.
    tallies: [(usize, usize); 2],
}

/// For each test, None if luck explains its slow launches. `interim_checks` share the false alarms.
pub fn test(tests: &[Vec<Launches>], interim_checks: usize) -> Vec<Option<SlowLaunches>> {
    let all: Vec<_> = tests.par_iter().map(|curves| TestSets::of(curves)).collect();
    let sum = |side: usize| {
        all.iter()
            .fold((0, 0), |sum, test| (sum.0 + test.tallies[side].0, sum.1 + test.tallies[side].1))
    };
    let (pooled, checks) = ([sum(0), sum(1)], interim_checks as f64);
    let sets = all.iter().flat_map(|test| &test.sets);
    let level = if pooled[0].0 == 0 { LEVEL } else { NOISY_LEVEL };
    let level = share_among(level, sets.map(|set| lowest_p_value(set.tallies)).collect());
    let is_pooled_rise = has_risen(pooled) && p_value(pooled) < POOLED_LEVEL / checks;
    let with_slow =
        all.iter().filter(|test| test.tallies.iter().any(|(slow, _)| *slow > 0)).count();
    let verdict = |tallies @ [before, now]: [(usize, usize); 2]| {
        if !has_risen(tallies) {
            return None;
        }
        if is_pooled_rise || p_value(tallies) < level / checks {
            return Some(Verdict::Regressed);
        }
        let is_unusual = || {
            let chance = Urn::new(count(before), count(pooled[0])).at_least(now.0, now.1);
            p_value(tallies) < LEVEL || chance < DOUBT_LEVEL / with_slow as f64
        };
        // One slow launch of two leaves it open which is the usual kind.
        (now.1 <= 2 || now.0 >= MIN_SLOW && is_unusual()).then_some(Verdict::Inconclusive)
    };
    let of_test = |test: &TestSets| {
        let found = test
            .sets
            .iter()
            .filter_map(|set| Some((verdict(set.tallies)?, p_value(set.tallies), set)));
        let found = Vec::from_iter(found);
        let &(verdict, p_value, worst) = found.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let mut places = BTreeMap::new();
        for (curve, window) in found.iter().flat_map(|(.., set)| &set.places) {
            widen(&mut places, *curve, window);
        }
        Some(SlowLaunches {
            verdict,
            places,
            tallies: worst.tallies,
            in_all_tests: (is_pooled_rise && p_value >= level / checks).then_some(pooled),
            example: worst.example?,
            delay_percent: 100.0 * worst.delay.exp_m1(),
            repeats_needed: repeats_needed(worst.tallies, level / checks),
        })
    };
    all.iter().map(of_test).collect()
}

fn widen(places: &mut BTreeMap<usize, Window>, curve: usize, window: &Window) {
    let known = places.entry(curve).or_insert(window.clone());
    *known = known.start.min(window.start)..known.end.max(window.end);
}

impl TestSets {
    fn of(curves: &[Launches]) -> Self {
        let mut sets = IndexMap::new();
        for (curve, launches) in curves.iter().enumerate() {
            for window in windows::for_slow_launches(launches.sizes.len()) {
                let sample = launches.over(&window);
                // Against the slower level, so that a gain in only some launches is no loss.
                let level = sample.fast[0].mean.max(sample.fast[1].mean);
                let delays =
                    sample.launches.each_ref().map(|side| side.iter().map(|cost| cost - level));
                let delay_over = |min: f64| median(delays[1].clone().filter(|delay| *delay > min));
                let min = sample.min_clear_delay(launches.rules);
                // A slightly slow launch of the baseline is no excuse for far slower ones.
                for min in [min, min.max(delay_over(min) / RESEMBLANCE)] {
                    let is_slow =
                        delays.clone().map(|side| Vec::from_iter(side.map(|delay| delay > min)));
                    let set = SlowSet {
                        tallies: [0, 1]
                            .map(|side| (tally(&is_slow[side]).0, sample.counts()[side])),
                        example: is_slow[1]
                            .iter()
                            .position(|is_slow| *is_slow)
                            .map(|at| (curve, at)),
                        delay: f64::NAN,
                        places: BTreeMap::new(),
                    };
                    let known = sets.entry(is_slow).or_insert(set);
                    known.delay = known.delay.max(delay_over(min));
                    widen(&mut known.places, curve, &window);
                }
            }
        }
        let tallies = [0, 1].map(|side| {
            let count = sets.keys().map(|is_slow| is_slow[side].len()).max().unwrap_or(0);
            let is_ever_slow = |at| sets.keys().any(|is_slow| is_slow[side].get(at) == Some(&true));
            tally(&Vec::from_iter((0..count).map(is_ever_slow)))
        });
        Self { sets: sets.into_values().collect(), tallies }
    }
}

fn tally(is_slow: &[bool]) -> (usize, usize) {
    (is_slow.iter().filter(|is_slow| **is_slow).count(), is_slow.len())
}

fn count((slow, launches): (usize, usize)) -> SlowCount {
    SlowCount { slow: slow as f64, launches: launches as f64 }
}

fn has_risen(tallies: [(usize, usize); 2]) -> bool {
    let [before, now] = tallies.map(|(slow, all)| slow as f64 / all as f64);
    now - before >= MIN_RISE
}

/// Fisher's test, counting half of the outcome that was seen. With so few launches, the whole is too cautious.
fn p_value([before, now]: [(usize, usize); 2]) -> f64 {
    let can_be_worse = before.0 > 0 && now.0 < now.1;
    let worse = if can_be_worse {
        p_value_of_failures((before.0 - 1, before.1), (now.0 + 1, now.1))
    } else {
        0.0
    };
    (p_value_of_failures(before, now) + worse) / 2.0
}

/// What `p_value` would be if as many of the slow launches as possible were the candidate's.
fn lowest_p_value([before, now]: [(usize, usize); 2]) -> f64 {
    let (slow, of_candidate) = (before.0 + now.0, (before.0 + now.0).min(now.1));
    p_value([(slow - of_candidate, before.1), (of_candidate, now.1)])
}

/// Tarone's correction: the level is shared only among the sets that are large enough to reach their share.
/// So a sweep's quiet tests cost the others nothing.
fn share_among(level: f64, mut lowest: Vec<f64>) -> f64 {
    lowest.sort_by(f64::total_cmp);
    let fits =
        |shares: &usize| lowest.get(*shares).is_none_or(|next| *next >= level / *shares as f64);
    level / (1..).find(fits).unwrap_or(1) as f64
}

/// The repeats that would prove the rise, if the baseline's share were a little higher than seen and the
/// candidate's a little lower.
fn repeats_needed([before, now]: [(usize, usize); 2], level: f64) -> Option<u32> {
    let shares = [before.0 as f64 / before.1 as f64, (now.0 as f64 - 1.0).max(0.5) / now.1 as f64];
    let proves = |repeats: &u32| {
        let tallies =
            shares.map(|share| ((share * f64::from(*repeats)) as usize, *repeats as usize));
        p_value(tallies) < level / 2.0
    };
    (now.1 as u32 + 1..=MAX_ADVISED_REPEATS).find(proves)
}
