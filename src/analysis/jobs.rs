//! Launches in one job share its nodes and its neighbours, so they can't show how much jobs differ.
//!
//! This is what is assumed where no history measures it. `docs/concepts/histories.md` has the method.

use std::collections::BTreeSet;

use super::case::Case;
use super::dataset::Dataset;
use super::ranges::{Basis, Point, RangeResult, Rules};
use super::statistics::median;
use super::verdict::Verdict;
use crate::model::Run;
use crate::util::host_list;

/// The standard deviation of a job's level, as the logarithm of a ratio, until it is measured.
pub(super) const ASSUMED_SPREAD: f64 = 0.03;
/// The extra time that two jobs seldom differ by, even where their spread is 5%. It is just
/// below 20, so that a loss of that round size is no toss of a coin.
pub const HURDLE_PERCENT: f64 = 19.0;
/// Standard errors in half of a 95% interval.
pub(super) const MARGIN: f64 = 1.96;

/// Where a test's two sets of launches ran, and so what is known of the noise between them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jobs {
    /// They took turns on the same nodes, or are independent launches.
    Shared,
    Separate,
    /// The candidate is the latest version of a history, and was compared with its good level.
    History {
        is_creep: bool,
    },
    /// The candidate is itself the run whose level the user has accepted.
    Accepted,
}

impl Jobs {
    pub fn is_creep(self) -> bool {
        matches!(self, Self::History { is_creep: true })
    }

    pub(super) fn of(baseline: (&Dataset, &Case), candidate: (&Dataset, &Case)) -> Self {
        let folders = |case: &Case| {
            let steps = case.usable.iter().map(|run| Some(run.step.as_ref()?.folder.clone()));
            steps.collect::<Option<BTreeSet<_>>>()
        };
        let are_separate = match folders(baseline.1).zip(folders(candidate.1)) {
            Some((a, b)) => !baseline.0.is_interleaved_with(candidate.0) && a.is_disjoint(&b),
            None => own_nodes(baseline.1).zip(own_nodes(candidate.1)).is_some_and(|(a, b)| a != b),
        };
        if are_separate { Self::Separate } else { Self::Shared }
    }
}

/// As its job's record names them, or else its log.
fn hosts(run: &Run) -> BTreeSet<String> {
    let recorded = run.step.as_ref().map(|step| host_list::expand(&step.node_list));
    recorded.filter(|hosts| !hosts.is_empty()).unwrap_or_else(|| run.facts.hosts.clone())
}

/// The nodes that all its launches ran on, if that is known to be one set.
pub(super) fn own_nodes(case: &Case) -> Option<BTreeSet<String>> {
    let mut sets = case.usable.iter().map(|run| hosts(run)).filter(|hosts| !hosts.is_empty());
    let first = sets.next()?;
    sets.all(|hosts| hosts == first).then_some(first)
}

/// The nodes that any of its launches ran on, as a compact list. It is empty if they are not known.
pub(super) fn node_list(case: &Case) -> String {
    host_list::compress(&case.usable.iter().flat_map(|run| hosts(run)).collect())
}

/// As the logarithm of a ratio.
pub(super) fn hurdle() -> f64 {
    (HURDLE_PERCENT / 100.0).ln_1p()
}

/// Adds the noise between two jobs to what their launches show. `points` are the curve's.
pub(super) fn allow_for_noise(range: &mut RangeResult, points: &[Point], rules: Rules) {
    // The sign that a loss has in the metric.
    let loss = rules.percent(1.0).signum();
    let cost = |percent: f64| loss * (percent / 100.0).ln_1p();
    let (change, of_jobs) = (cost(range.change), MARGIN * ASSUMED_SPREAD * 2f64.sqrt());
    let widened = |end: f64, side: f64| change + side * (cost(end) - change).hypot(of_jobs);
    range.max_loss = range.max_loss.map(|max| rules.loss_percent(widened(loss * max, 1.0)));
    if let Some([low, high]) = range.interval {
        range.interval =
            Some([widened(low, -loss), widened(high, loss)].map(|end| rules.percent(end)));
        // More launches can still resolve an inconclusive range as far as two jobs allow.
        if range.verdict != Verdict::Inconclusive {
            range.basis = Basis::SeparateJobs;
        }
    }
    if !range.verdict.is_change() {
        return;
    }
    let sizes =
        points[range.places.clone()].iter().map(|point| cost(point.change) * change.signum());
    if change.abs() > hurdle() || has_cliff(&Vec::from_iter(sizes)) {
        return;
    }
    range.basis = Basis::SeparateJobs;
    range.is_suspect = range.verdict == Verdict::Regressed;
    range.verdict = if range.is_suspect { Verdict::Inconclusive } else { Verdict::Unchanged };
}

/// A range's change is its median size's, and some of its sizes may have changed far more.
fn has_cliff(changes: &[f64]) -> bool {
    changes.iter().any(|change| *change > 2.0 * hurdle())
        || changes.windows(3).any(|three| median(three.iter().copied()) > hurdle())
}
