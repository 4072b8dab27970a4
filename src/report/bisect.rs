//! The result of a bisection, in words, as a table and as JSON.

use std::io::{self, Write};

use serde_json::json;

use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use crate::analysis::bisect::{BisectResult, FirstBadRelease};
use crate::analysis::probe::TrialOutcome;
use crate::model::PinChange;

fn answer(changes: &[PinChange], outcome: &BisectResult) -> String {
    let changes = changes.iter().filter(|change| outcome.cause.contains(&change.name));
    let cause = Vec::from_iter(
        changes.map(|change| format!("{} ({} to {})", change.name, change.good, change.bad)),
    )
    .join(", ");
    let has = |word| outcome.tries.iter().any(|tried| tried.outcome == word);
    match (&outcome.regression, outcome.is_certain) {
        (None, true) => "No regression: the two profiles run alike in this sweep".to_owned(),
        (None, false) => {
            "Inconclusive: a regression was neither found nor ruled out; try more --repeats in a new folder"
                .to_owned()
        }
        (_, true) if outcome.cause.len() == 1 => format!("The cause is {cause}"),
        (_, true) => format!("The cause is these together: {cause}"),
        _ if outcome.cause.is_empty() => {
            "No answer, as the tries contradict each other; try more --repeats in a new folder"
                .to_owned()
        }
        _ if has(TrialOutcome::Inconclusive) => format!(
            "No single answer, because of noise; try more --repeats. The cause is among {cause}"
        ),
        _ if has(TrialOutcome::Untestable) => format!(
            "No single answer, as some stacks did not build or run. The cause is among {cause}"
        ),
        _ => format!(
            "No single answer, as these components can only be upgraded together. The cause is among {cause}"
        ),
    }
}

fn release_answer(result: &BisectResult) -> Option<String> {
    let FirstBadRelease { last_good, first_bad, undecided } = result.releases.as_ref()?;
    let name = result.cause[0];
    let span = format!(
        "The last good release is {name} {last_good}, and the first bad one is {first_bad}"
    );
    Some(match &undecided[..] {
        [] => span,
        _ => format!(
            "{span}. The rules, a failed build or noise left these undecided: {}",
            undecided.join(", ")
        ),
    })
}

/// The answer, and then each regression.
pub fn bisect_lines(changes: &[PinChange], result: &BisectResult) -> Vec<String> {
    let followed = result.regression.iter().map(|line| format!("regression: {line}"));
    let others = result.other_regressions.iter().map(|line| format!("not followed: {line}"));
    [answer(changes, result)]
        .into_iter()
        .chain(release_answer(result))
        .chain(followed)
        .chain(others)
        .collect()
}

pub fn write_bisection(
    out: &mut dyn Write,
    changes: &[PinChange],
    result: &BisectResult,
    format: Format,
) -> io::Result<()> {
    if format == Format::Json {
        let mut document = json!(result);
        document["format"] = 1.into();
        return writeln!(out, "{document}");
    }
    if format.is_for_people() {
        let mut page = Page { out, format };
        bisect_lines(changes, result).iter().try_for_each(|line| page.paragraph(line))?;
        if result.tries.is_empty() {
            return Ok(());
        }
    }
    let mut sheet = Sheet::new(match format.is_for_people() {
        true => &["bad profile's pins", "outcome", "time / good", "run or note"],
        false => &["changes", "outcome", "time_ratio", "note"],
    });
    for trial in &result.tries {
        let ratio = Cell::rounded(trial.slowdown_percent.map(|percent| 1.0 + percent / 100.0), 3);
        let named = |name: &&str| match &trial.release {
            Some(release) if result.cause == [*name] => format!("{name}={release}"),
            _ => (*name).to_owned(),
        };
        let changes = Vec::from_iter(trial.changes.iter().map(named)).join(" ");
        sheet.add(row![changes, trial.outcome.to_string(), ratio, &trial.note]);
    }
    sheet.write(out, format)
}
