//! What the EFA counters and the logs say of a dataset's steps.

use indexmap::IndexMap;

use super::case::Case;
use crate::model::{FindingKind, Run};
use crate::util::text;

const NOTES: [FindingKind; 6] = [
    FindingKind::EfaUnproven,
    FindingKind::GinUnproven,
    FindingKind::IdleNic,
    FindingKind::WeakNic,
    FindingKind::Retransmissions,
    FindingKind::EfaErrors,
];
/// Of one kind.
const MAX_WARNINGS: usize = 3;

/// Its usable launches that nothing places on EFA or on GIN, though they should have used that.
pub fn unproven<'a>(case: &Case<'a>) -> Vec<&'a Run> {
    let is_unproven = |run: &&Run| {
        run.has_finding(FindingKind::EfaUnproven) || run.has_finding(FindingKind::GinUnproven)
    };
    case.usable.iter().copied().filter(is_unproven).collect()
}

/// What those launches of these tests are not shown to have used.
pub fn unproven_path<'a>(cases: impl IntoIterator<Item = &'a Case<'a>>) -> &'static str {
    let runs = Vec::from_iter(cases.into_iter().flat_map(unproven));
    let any_has = |kind: FindingKind| runs.iter().any(|run| run.has_finding(kind.clone()));
    match (any_has(FindingKind::EfaUnproven), any_has(FindingKind::GinUnproven)) {
        (true, true) => "EFA or GIN",
        (false, true) => "GIN",
        (_, false) => "EFA",
    }
}

/// For each kind of note, the first few different ones.
pub fn warnings<'a>(cases: impl IntoIterator<Item = &'a Case<'a>>) -> Vec<String> {
    let (cases, mut warnings) = (Vec::from_iter(cases), Vec::new());
    for kind in NOTES {
        let mut by_cause = IndexMap::<_, Vec<_>>::new();
        for case in &cases {
            let finding = case.usable.iter().find_map(|run| run.finding(kind.clone()));
            finding
                .into_iter()
                .for_each(|it| by_cause.entry(&it.cause).or_default().push((case, it)));
        }
        warnings.extend(by_cause.values().take(MAX_WARNINGS).map(|tests| {
            let (case, finding) = tests[0];
            let more = (tests.len() > 1)
                .then(|| format!(" (and {})", text::count(tests.len() - 1, "more test")));
            let remedy = finding.remedy.as_deref().unwrap_or_default();
            format!("{}{}: {}; {remedy}", case.title, more.unwrap_or_default(), finding.cause)
        }));
        let rest: usize = by_cause.values().skip(MAX_WARNINGS).map(Vec::len).sum();
        warnings.extend((rest > 0).then(|| {
            format!(
                "`fabricbench parse` shows a note of the same kind for {}",
                text::count(rest, "more test")
            )
        }));
    }
    warnings
}
