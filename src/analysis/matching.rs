//! Which test of one dataset is which of the other.

use std::collections::{HashMap, HashSet};

use super::case::Case;

/// For each of `baseline`, its place in `candidate`.
///
/// Tests that differ in arguments match only where neither has another candidate, as when someone
/// compares two settings on purpose. Different numbers of ranks or nodes never match.
pub fn match_cases(baseline: &[&Case], candidate: &[&Case]) -> Vec<Option<usize>> {
    let by_subject: HashMap<_, _> =
        candidate.iter().enumerate().map(|(at, case)| (&case.subject, at)).collect();
    let mut matches: Vec<_> =
        baseline.iter().map(|case| by_subject.get(&case.subject).copied()).collect();
    let mut taken: HashSet<_> = matches.iter().flatten().copied().collect();
    let likenesses: [fn(&Case, &Case) -> bool; 3] = [
        |a, b| a.could_be(b),
        |a, b| a.subject.has_layout_of(&b.subject),
        |a, b| a.subject.benchmark == b.subject.benchmark && a.subject.has_size_of(&b.subject),
    ];
    for is_like in likenesses {
        let sole_match = |case: &Case, others: &[&Case]| {
            let mut found = (0..others.len()).filter(|at| is_like(case, others[*at]));
            found.next().filter(|_| found.next().is_none())
        };
        for (at, found) in matches.iter_mut().enumerate().filter(|(_, found)| found.is_none()) {
            *found = sole_match(baseline[at], candidate).filter(|other| {
                sole_match(candidate[*other], baseline) == Some(at) && taken.insert(*other)
            });
        }
    }
    matches
}
