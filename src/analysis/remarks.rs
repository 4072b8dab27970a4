//! What is found of a test apart from its curves' ranges: failures, odd launches and missing parts.

use super::ranges::{IN_A_ROW, LARGE_PERCENT};
use super::statistics::chance_of_failures;
use super::{Case, Curve, Verdict};
use crate::config::text;
use crate::measurement::Run;

/// Some launches of the new side went wrong: below this chance, that is a regression.
pub const FAILURES_LEVEL: f64 = 0.05;

pub type Remark = (Verdict, String);

pub fn tally(case: &Case) -> String {
    let (status, cause) = (case.failed[0].status().name(), case.failed[0].cause());
    let all = text::count(case.failed.len() + case.usable.len(), "run");
    format!("{status} in {} of {all}: {cause}", case.failed.len())
}

pub fn failures(base: &Case, new: &Case) -> Option<Remark> {
    let [before, now] =
        [base, new].map(|case| (case.failed.len(), case.failed.len() + case.usable.len()));
    // A crash can be the cluster's bad luck, but wrong values never are.
    let corrupts = |case: &Case| case.failed.iter().any(|run| run.has_finding("wrong-values"));
    Some(match (base.usable.is_empty(), new.usable.is_empty()) {
        _ if before.1 == 0 || now.1 == 0 => (Verdict::Inconclusive, "it has yet to run".to_owned()),
        (true, true) => (Verdict::Inconclusive, format!("it never passed; now {}", tally(new))),
        (true, false) => (Verdict::Improved, format!("it now passes; it was {}", tally(base))),
        (false, true) => (Verdict::Regressed, format!("it passed before; now {}", tally(new))),
        _ if corrupts(new) && !corrupts(base) => (Verdict::Regressed, tally(new)),
        _ if now.0 * before.1 <= before.0 * now.1 => return None,
        _ => (by_chance(before, now), tally(new)),
    })
}

fn by_chance(before: (usize, usize), now: (usize, usize)) -> Verdict {
    if chance_of_failures(before, now) < FAILURES_LEVEL {
        Verdict::Regressed
    } else {
        Verdict::Inconclusive
    }
}

/// Launches that are far slower than all of the base's. Among others that are not, they blind a t-test.
pub fn slow_launches(base: &Curve, new: &Curve) -> Option<Remark> {
    let limit = |size: &Option<_>| {
        let (spread, factor) = (base.spread(base.position(*size)?), 1.0 + LARGE_PERCENT / 100.0);
        Some(if base.is_higher_better()? {
            0.0..spread.least / factor
        } else {
            spread.most * factor..f64::INFINITY
        })
    };
    let too_slow: Vec<_> = new.sizes.iter().map(limit).collect();
    let is_slow = |values: &[f64]| {
        let holds =
            |at: usize| too_slow[at].as_ref().is_some_and(|slow| slow.contains(&values[at]));
        let width = IN_A_ROW.min(values.len());
        (width..=values.len()).any(|end| (end - width..end).all(holds))
    };
    let slow: Vec<_> = new.launches.iter().filter(|launch| is_slow(&launch.values)).collect();
    let (first, all) = (slow.first()?, new.launches.len());
    let remark = format!(
        "{} of {} took over {LARGE_PERCENT}% longer than any of the base, such as {}",
        slow.len(),
        text::count(all, "run"),
        first.source
    );
    // A curve of one size has spikes, and a report has too many such curves for Fisher's 5%.
    let is_curve = new.sizes.len() >= IN_A_ROW;
    let verdict = by_chance((0, base.launches.len()), (slow.len(), all));
    Some((if is_curve { verdict } else { Verdict::Inconclusive }, remark))
}

/// A log that stops early may have hung at the very sizes that it lacks.
pub fn lost_sizes(base: &Curve, new: &Curve, case: &Case) -> Option<Remark> {
    let cut = case.usable.iter().find(|run| !run.is_whole())?;
    let (last, wanted) = ((*new.sizes.last()?)?, (*base.sizes.last()?)?);
    let remark =
        format!("its logs stop at {last}, and the base's go on to {wanted} (see {})", cut.source);
    (last < wanted).then_some((Verdict::Inconclusive, remark))
}

/// For curves of the base that have no counterpart.
pub fn lost_curves(lost: &[&Curve], new: &Case) -> Option<Remark> {
    let name = |curve: &Curve| format!("{} {}", curve.series, curve.metric.name).trim().to_owned();
    let is_zero = |curve: &&&Curve| {
        let reads_zero = |run: &&Run| {
            let own =
                run.values().filter(|cell| cell.0.label == curve.series && *cell.2 == curve.metric);
            own.map(|(.., value)| value.number()).reduce(f64::max) == Some(0.0)
        };
        curve.is_higher_better() == Some(true) && new.usable.iter().all(reads_zero)
    };
    if let Some(curve) = lost.iter().find(is_zero) {
        return Some((Verdict::Regressed, format!("{} has fallen to 0", name(curve))));
    }
    let (count, first) = (text::count(lost.len(), "curve"), name(lost.first()?));
    Some((
        Verdict::Inconclusive,
        format!("the new side has no usable value for {count} of the base, such as {first}"),
    ))
}
