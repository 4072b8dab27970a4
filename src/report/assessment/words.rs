//! The sentences of assessments, which every format shares.

use indexmap::{IndexMap, IndexSet};

use crate::analysis::assess::{Assessment, Grade};
use crate::analysis::tally;
use crate::model::{FindingKind, Status};
use crate::report::tables::describe_efa_bytes;
use crate::util::text;

/// Lines of one kind that a report shows without `--detail`.
const MAX_SHOWN: usize = 20;

/// `1 broken, 3 healthy on p5.48xlarge`
pub fn answer(all: &[Assessment]) -> String {
    let failed = all.iter().filter(|each| has_failed(each)).count();
    let count = |grade| all.iter().filter(|each| each.grade == grade && !has_failed(each)).count();
    let counts = Grade::WORST_FIRST.map(|grade| (count(grade), grade.to_string()));
    let counts = [(failed, "failed or invalid".to_owned())].into_iter().chain(counts);
    let counts =
        counts.filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}"));
    let on = only_instance(all).map(|name| format!(" on {name}")).unwrap_or_default();
    format!("Assessment{on}: {}", Vec::from_iter(counts).join(", "))
}

/// `2 broken results`, if any result fails.
pub fn failures(all: &[Assessment]) -> Option<String> {
    let count = |grade: Grade| {
        let count = all.iter().filter(|each| each.grade == grade).count();
        (count > 0).then(|| text::count(count, &format!("{grade} result")))
    };
    let counts = Vec::from_iter([Grade::Impossible, Grade::Broken].into_iter().filter_map(count));
    (!counts.is_empty()).then(|| counts.join(", "))
}

/// `2 low results`, if there are any. They fail nothing, but must not pass unseen.
pub fn low_results(all: &[Assessment]) -> Option<String> {
    let count = all.iter().filter(|each| each.grade == Grade::Low).count();
    (count > 0).then(|| text::count(count, "low result"))
}

pub fn only_instance<'a>(all: &'a [Assessment]) -> Option<&'a str> {
    let name = |each: &'a Assessment| Some(each.instance?.name.as_str());
    name(all.first()?).filter(|first| all.iter().all(|each| name(each) == Some(first)))
}

/// Whether it has no result, as every launch failed or was invalid.
pub fn has_failed(assessment: &Assessment) -> bool {
    assessment.case.usable.is_empty() && !assessment.case.failed.is_empty()
}

/// Of its launches: the worst that stands.
pub fn status(assessment: &Assessment) -> Status {
    let case = assessment.case;
    let runs = case.usable.iter().chain(&case.failed).filter(|run| run.stands());
    runs.map(|run| run.status()).max().unwrap_or(Status::Failed)
}

pub fn worst_first<'r, 'a>(all: &'r [Assessment<'a>]) -> Vec<&'r Assessment<'a>> {
    let mut sorted = Vec::from_iter(all);
    sorted.sort_by_key(|each| std::cmp::Reverse((has_failed(each), each.grade)));
    sorted
}

/// What a report shows.
pub fn foremost<'r, 'a>(all: &'r [Assessment<'a>], has_detail: bool) -> Vec<&'r Assessment<'a>> {
    worst_first(all).into_iter().take(if has_detail { usize::MAX } else { MAX_SHOWN }).collect()
}

pub fn own_remarks(assessment: &Assessment) -> Vec<String> {
    assessment.remarks.clone()
}

/// With what its launches' logs and counters add, which a report has among its warnings.
pub fn all_remarks(assessment: &Assessment) -> Vec<String> {
    let case = assessment.case;
    let mut by_kind = IndexMap::new();
    for finding in case.usable.iter().flat_map(|run| &run.findings) {
        let is_told =
            finding.kind == FindingKind::Collapse || assessment.reason.contains(&finding.cause);
        if !is_told {
            by_kind.entry(finding.kind.to_string()).or_insert_with(|| finding.cause.clone());
        }
    }
    let failures = (!case.failed.is_empty() && !case.usable.is_empty())
        .then(|| format!("it was {}", tally(case)));
    let counters =
        case.usable.first().and_then(|run| run.facts.efa_counters).map(describe_efa_bytes);
    own_remarks(assessment)
        .into_iter()
        .chain(by_kind.into_values())
        .chain(failures)
        .chain(counters)
        .collect()
}

/// The reason of each result that is not healthy, and then the remarks. Those that are alike share a line.
pub fn notes(shown: &[&Assessment], remarks: fn(&Assessment) -> Vec<String>) -> Vec<String> {
    let has_sources = shown.iter().any(|each| each.dataset.name != shown[0].dataset.name);
    let mut subjects: IndexMap<String, Vec<&Assessment>> = IndexMap::new();
    for each in shown.iter().filter(|each| each.grade != Grade::Healthy && !has_failed(each)) {
        subjects.entry(format!("{}: {}", each.grade, each.reason)).or_default().push(each);
    }
    for each in shown {
        for remark in remarks(each) {
            subjects.entry(format!("note: {remark}")).or_default().push(each);
        }
    }
    let line = |(words, subjects): (String, Vec<&Assessment>)| {
        if shown.len() == 1 {
            return words;
        }
        let source =
            if has_sources { format!("{}: ", subjects[0].dataset.name) } else { String::new() };
        let more = (subjects.len() > 1).then(|| format!(", and {} more", subjects.len() - 1));
        format!("{words} ({source}{}{})", subjects[0].case.title, more.unwrap_or_default())
    };
    subjects.into_iter().map(line).collect()
}

/// A line for each published figure, in the order of their numbers.
pub fn origins(shown: &[&Assessment]) -> IndexSet<String> {
    shown.iter().filter_map(|each| each.published).map(|published| published.to_string()).collect()
}
