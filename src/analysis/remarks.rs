//! What is found of a test apart from its curves' ranges: failures, odd launches and missing parts.

use std::collections::{BTreeSet, HashSet};

use super::case::Case;
use super::curve::{Curve, LaunchValues};
use super::method::SlowLaunches;
use super::statistics::{median, p_value_of_failures};
use super::verdict::Verdict;
use crate::model::{Bytes, FindingKind, Run};
use crate::util::text;

/// Some launches of the candidate went wrong: below this p-value, that is a regression.
pub const FAILURES_LEVEL: f64 = 0.05;

/// Below this p-value, more launches with slow spells hold a pass back.
const MORE_SPELLS_LEVEL: f64 = 0.25;

/// A value of less than five units of its last digit can print as zero by noise alone.
const MAY_ROUND_TO_ZERO: f64 = 0.2;

pub type Remark = (Verdict, String);

pub fn tally(case: &Case) -> String {
    let (status, cause) = (case.failed[0].status().name(), case.failed[0].cause());
    let all = text::count(case.failed.len() + case.usable.len(), "run");
    format!("{status} in {} of {all}: {cause}", case.failed.len())
}

pub fn computes_wrong_values(case: &Case) -> bool {
    case.failed.iter().any(|run| run.has_finding(FindingKind::WrongValues))
}

/// A failed launch of the candidate is never a pass, however often the baseline failed too.
pub fn failures(baseline: &Case, candidate: &Case) -> Option<Remark> {
    let [before, now] = [baseline, candidate]
        .map(|case| (case.failed.len(), case.failed.len() + case.usable.len()));
    Some(match (baseline.usable.is_empty(), candidate.usable.is_empty()) {
        // A crash can be the cluster's bad luck, but wrong values never are.
        (false, false) if computes_wrong_values(candidate) && !computes_wrong_values(baseline) => {
            (Verdict::Regressed, tally(candidate))
        }
        _ if before.1 == 0 && now.0 == 0 || now.1 == 0 => return None,
        (true, true) => {
            (Verdict::Inconclusive, format!("it never passed; now {}", tally(candidate)))
        }
        (false, true) => {
            (Verdict::Regressed, format!("it passed before; now {}", tally(candidate)))
        }
        _ if now.0 > 0 => (by_fisher_test(before, now), tally(candidate)),
        (true, false) => (
            Verdict::Inconclusive,
            format!(
                "it now passes, but the baseline has no figure to compare with; it was {}",
                tally(baseline)
            ),
        ),
        (false, false) => return None,
    })
}

pub fn pending(cases: [&Case; 2]) -> Option<Remark> {
    let count = cases.iter().map(|case| case.pending.len()).sum();
    (count > 0).then(|| {
        (Verdict::Inconclusive, format!("it has {} still to run", text::count(count, "step")))
    })
}

/// The baseline can do without a few launches, but one that the candidate lacks may have been a bad one.
pub fn unmeasured(baseline: &Case, candidate: &Case) -> Option<Remark> {
    let of_baseline = baseline.unmeasured.iter().filter(|_| baseline.usable.is_empty());
    let runs = Vec::from_iter(candidate.unmeasured.iter().chain(of_baseline));
    let (count, cause) = (text::count(runs.len(), "step"), runs.first()?.cause());
    Some((Verdict::Inconclusive, format!("it lacks the result of {count}: {cause}")))
}

/// Two stacks that both fell back to TCP would look unchanged.
pub fn unproven_transport(cases: [&Case; 2]) -> Option<Remark> {
    let count: usize = cases.into_iter().map(|case| super::wire::unproven(case).len()).sum();
    let path = super::wire::unproven_path(cases);
    let remark = format!("{count} of its steps can't be shown to have used {path}");
    (count > 0).then_some((Verdict::Inconclusive, remark))
}

/// Logs that may be of two different tests can't rule a loss out.
pub fn unknown_test(cases: [&Case; 2]) -> Option<Remark> {
    let is_unknown = cases
        .iter()
        .any(|case| case.usable.iter().any(|run| run.has_finding(FindingKind::AmbiguousTest)));
    let remark = "its logs don't tell which test they are of; name it with --test";
    is_unknown.then(|| (Verdict::Inconclusive, remark.to_owned()))
}

/// A copy of the baseline's log says nothing of the candidate.
pub fn copied_log(baseline: &Case, candidate: &Case) -> Option<Remark> {
    let logs =
        HashSet::<_>::from_iter(baseline.usable.iter().filter_map(|run| run.unique_figures()));
    let is_copy = |run: &&&Run| run.unique_figures().is_some_and(|figures| logs.contains(&figures));
    let source = &candidate.usable.iter().find(is_copy)?.source;
    Some((Verdict::Inconclusive, format!("{source} has the very figures of a log of the baseline")))
}

fn by_fisher_test(before: (usize, usize), now: (usize, usize)) -> Verdict {
    if p_value_of_failures(before, now) < FAILURES_LEVEL {
        Verdict::Regressed
    } else {
        Verdict::Inconclusive
    }
}

/// `example` is the candidate's curve in which they show best.
pub fn slow_launches(slow: &SlowLaunches, example: &Curve) -> Remark {
    let ([before, now], source) = (slow.tallies, &example.launches[slow.example.1].source);
    let in_all = slow.in_all_tests.map(|[before, now]| {
        format!("; in all tests, {} of {} against {} of {}", now.0, now.1, before.0, before.1)
    });
    let remark = format!(
        "{} of {} took {:.0}% longer, against {} of {} in the baseline, such as {source}{}",
        now.0,
        text::count(now.1, "run"),
        slow.delay_percent,
        before.0,
        before.1,
        in_all.unwrap_or_default(),
    );
    (slow.verdict, remark)
}

/// Looping logs of the candidate that have more slow spells than those of the baseline, or worse ones.
pub fn slow_spells(baseline: &Curve, candidate: &Curve, threshold_percent: f64) -> Option<Remark> {
    let spells = candidate.launches.iter().flat_map(|launch| &launch.spells);
    let places = BTreeSet::from_iter(spells.map(|spell| spell.place));
    let at_size = |at: usize| {
        let places = [baseline.position(candidate.sizes[at])?, at];
        spells_at([baseline, candidate], places, threshold_percent / 100.0)
    };
    places.into_iter().filter_map(at_size).max()
}

/// `places` are those of one size in the two curves, and `threshold` is a share.
fn spells_at(curves: [&Curve; 2], places: [usize; 2], threshold: f64) -> Option<Remark> {
    let [usual, slow] = [0, 1].map(|side| {
        let launches = curves[side].launches.iter();
        let spells =
            launches.filter_map(|launch| Some((launch.spell(places[side])?, &launch.source)));
        Vec::from_iter(spells.filter(|(spell, _)| spell.delay > threshold))
    });
    let (before, now) =
        ((usual.len(), curves[0].launches.len()), (slow.len(), curves[1].launches.len()));
    let (worst, source) = slow.iter().max_by(|a, b| a.0.lost_time().total_cmp(&b.0.lost_time()))?;
    let is_worse = usual.iter().all(|(spell, _)| worst.lost_time() > spell.lost_time() + threshold);
    if !is_worse && p_value_of_failures(before, now) > MORE_SPELLS_LEVEL {
        return None;
    }
    let is_everywhere =
        before.0 == 0 && now.0 == now.1 && slow.iter().all(|(spell, _)| spell.is_large());
    let verdict = match median(slow.iter().map(|(spell, _)| spell.lost_time())) > threshold {
        true if is_everywhere => Verdict::Regressed,
        true => by_fisher_test(before, now),
        false => Verdict::Inconclusive,
    };
    let remark = format!(
        "{} of {} had a slow spell, such as {source}, where {} of {} cycles took {:.0}% longer",
        now.0,
        text::count(now.1, "run"),
        worst.slow_cycles,
        worst.cycles,
        100.0 * worst.delay
    );
    Some((verdict, remark))
}

/// No loss is ruled out at a size that the candidate lacks, or that the baseline's logs were cut before.
pub fn lost_sizes(baseline: (&Case, &Curve), candidate: (&Case, &Curve)) -> Option<Remark> {
    // The smallest sizes can be rounded away or move no data, and releases differ in which.
    let has_defects = candidate.0.usable.iter().flat_map(|run| run.values()).any(
        |(series, .., metric, value)| {
            series.labels == candidate.1.series
                && *metric == candidate.1.metric
                && value.defect.is_some()
        },
    );
    let is_lost = |size: &&Option<Bytes>| {
        candidate.1.position(**size).is_none() && !(has_defects && **size < candidate.1.sizes[0])
    };
    let lost = Vec::from_iter(baseline.1.sizes.iter().filter(is_lost).flatten());
    let remark = stops_early(candidate.0, baseline.1, "its logs", "the baseline's").or_else(|| {
        let (first, count) = (lost.first()?, text::count(lost.len(), "size"));
        Some(format!("the candidate lacks {count} of the baseline, from {first}"))
    });
    let remark = remark.or_else(|| {
        let ends_first = baseline.1.sizes.last() < candidate.1.sizes.last();
        stops_early(baseline.0, candidate.1, "the baseline's logs", "the candidate's")
            .filter(|_| ends_first)
    });
    Some((Verdict::Inconclusive, remark?))
}

/// Launches of the candidate that lack a value, or read zero, where every launch of the baseline has
/// one. The other launches alone would make the size look unchanged.
pub fn gaps(baseline: (&Case, &Curve), (case, curve): (&Case, &Curve)) -> Option<Remark> {
    let is_everywhere = |(case, curve): (&Case, &Curve), at: usize| {
        let has_value = |launch: &&LaunchValues| !launch.values[at].is_nan();
        curve.launches.iter().filter(has_value).count() >= case.usable.len()
    };
    let gap_at = |(at, size): (usize, &Option<Bytes>)| {
        if is_everywhere((case, curve), at) || !is_everywhere(baseline, baseline.1.position(*size)?)
        {
            return None;
        }
        let lacks = |run: &&&Run| {
            !run.values().any(|(series, own_size, metric, value)| {
                (&series.labels, own_size, metric) == (&curve.series, *size, &curve.metric)
                    && (value.number() > 0.0 || curve.rounding[at] > MAY_ROUND_TO_ZERO)
            })
        };
        let lacking = Vec::from_iter(case.usable.iter().filter(lacks));
        // A row that other output has torn says nothing of the benchmark, unless it recurs.
        if matches!(lacking[..], [only] if only.has_finding(FindingKind::LostRows)) {
            return None;
        }
        let (first, all) = (lacking.first()?, text::count(case.usable.len(), "run"));
        let place = size.map(|size| format!(" at {size}")).unwrap_or_default();
        Some(format!(
            "{} of {all} had no value or zero{place}, such as {}",
            lacking.len(),
            first.source
        ))
    };
    Some((Verdict::Inconclusive, curve.sizes.iter().enumerate().find_map(gap_at)?))
}

/// A metric whose unit doesn't tell which way is better may have got worse whichever way it moved.
pub fn undirected_change(
    baseline: &Case,
    candidate: &Case,
    threshold_percent: f64,
) -> Option<Remark> {
    let has_moved = |before: &&Curve| {
        let now = candidate.curves.iter().find(|other| other.is_like(before));
        let median = |curve: &Curve, size| Some(curve.spread(curve.position(size)?).median);
        before.sizes.iter().any(|size| {
            let medians = median(before, *size).zip(now.and_then(|now| median(now, *size)));
            medians
                .is_none_or(|(before, now)| (now / before - 1.0).abs() * 100.0 > threshold_percent)
        })
    };
    let undirected = |curve: &&Curve| curve.is_tested() && curve.is_higher_better().is_none();
    let name = &baseline.curves.iter().filter(undirected).find(has_moved)?.metric.name;
    let remark = format!(
        "{name} changed by over {threshold_percent}%, and its unit doesn't tell which way is better"
    );
    Some((Verdict::Inconclusive, remark))
}

/// A log that stops early may have hung at the very sizes that it lacks.
fn stops_early(case: &Case, other: &Curve, subject: &str, others: &str) -> Option<String> {
    let wanted = (*other.sizes.last()?)?;
    let last = |run: &Run| run.values().filter_map(|(_, size, ..)| size).max();
    let cut = case.usable.iter().filter(|run| !run.is_whole());
    let cut =
        Vec::from_iter(cut.filter_map(|run| Some((last(run).filter(|last| *last < wanted)?, run))));
    let (last, run) = cut.first()?;
    let some = if cut.len() < case.usable.len() { "some of " } else { "" };
    Some(format!(
        "{some}{subject} stop at {last}, and {others} go on to {wanted} (see {})",
        run.source
    ))
}

/// A launch of the candidate that printed no result may have hung.
pub fn blank_launches(candidate: &Case) -> Option<Remark> {
    let blank = Vec::from_iter(candidate.usable.iter().filter(|run| run.is_blank()));
    let (first, all) =
        (blank.first()?, text::count(candidate.usable.len() + candidate.failed.len(), "run"));
    Some((
        Verdict::Inconclusive,
        format!("{} of {all} left no result, such as {}", blank.len(), first.source),
    ))
}

/// For curves of the base that have no counterpart.
pub fn lost_curves(lost: &[&Curve], candidate: &Case) -> Option<Remark> {
    let name = |curve: &Curve| format!("{} {}", curve.series, curve.metric.name).trim().to_owned();
    let is_zero = |curve: &&&Curve| {
        let reads_zero = |run: &&Run| {
            let cells = run
                .values()
                .filter(|cell| cell.0.labels == curve.series && *cell.2 == curve.metric);
            cells.map(|(.., value)| value.number()).reduce(f64::max) == Some(0.0)
        };
        curve.is_higher_better() == Some(true) && candidate.usable.iter().all(reads_zero)
    };
    if let Some(curve) = lost.iter().find(is_zero) {
        return Some((Verdict::Regressed, format!("{} has fallen to 0", name(curve))));
    }
    let (count, first) = (text::count(lost.len(), "curve"), name(lost.first()?));
    Some((
        Verdict::Inconclusive,
        format!("the candidate has no usable value for {count} of the baseline, such as {first}"),
    ))
}
