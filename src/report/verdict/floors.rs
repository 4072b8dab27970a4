//! Checks against floors, in every format.

use std::io::{self, Write};

use serde_json::json;

use super::csv::optional;
use super::junit::{self, Ending, Suite, TestCase};
use super::{VerdictFormat, json, words};
use crate::analysis::Progress;
use crate::analysis::floors::{Check, Limit, Outcome};
use crate::config::text;
use crate::report::tables::{Page, size_cell};
use crate::report::{Format, Sheet};

/// Scripts are written against these; new columns go at the end.
const COLUMNS: [&str; 16] = [
    "side",
    "benchmark",
    "nodes",
    "ranks",
    "placement",
    "variant",
    "outcome",
    "series",
    "metric",
    "unit",
    "size_bytes",
    "minimum",
    "maximum",
    "median",
    "worst",
    "note",
];

pub fn write(
    out: &mut dyn Write,
    checks: &[Check],
    unfinished: Option<Progress>,
    format: VerdictFormat,
    is_strict: bool,
) -> io::Result<()> {
    match (format, format.for_people()) {
        (_, Some(format)) => for_people(Page { out, format }, checks, unfinished),
        (VerdictFormat::Junit, _) => {
            let cases = checks.iter().map(|check| test_case(check, is_strict)).collect();
            let floors = Suite { name: "floors".to_owned(), cases };
            junit::write(
                out,
                &Vec::from_iter(unfinished.map(Suite::unfinished).into_iter().chain([floors])),
            )
        }
        (VerdictFormat::Json, _) => {
            let objects = checks.iter().map(|check| {
                serde_json::Map::from_iter(
                    COLUMNS.iter().map(|name| (*name).to_owned()).zip(cells(check)),
                )
            });
            let outcome = checks.iter().map(|check| check.outcome).max();
            let document = json!({
                "format": json::FORMAT,
                "outcome": outcome.max(unfinished.map(|_| Outcome::Inconclusive)),
                "pending_steps": unfinished.map_or(0, |progress| progress.pending_steps),
                "floors": Vec::from_iter(objects),
            });
            writeln!(out, "{document}")
        }
        _ => {
            let mut sheet = Sheet::new(&COLUMNS);
            for row in checks.iter().map(cells) {
                sheet.add(row.map(|cell| match cell {
                    serde_json::Value::String(text) => text,
                    other => optional(other.as_number()),
                }));
            }
            sheet.write(out, Format::Csv)
        }
    }
}

fn cells(check: &Check) -> [serde_json::Value; 16] {
    let (subject, reading) = (check.case.map(|case| &case.subject), check.reading.as_ref());
    let (minimum, maximum) = match check.floor.limit {
        Limit::Minimum(least) => (Some(least), None),
        Limit::Maximum(most) => (None, Some(most)),
    };
    [
        json!(check.side),
        json!(check.floor.benchmark),
        json!(subject.map_or(check.floor.nodes, |subject| subject.nodes)),
        json!(subject.and_then(|subject| subject.ranks)),
        json!(subject.and_then(|subject| subject.placement)),
        json!(check.case.map(|case| &case.variant)),
        json!(check.outcome),
        json!(reading.map(|reading| reading.series)),
        json!(reading.map(|reading| &reading.metric.name)),
        json!(reading.map(|reading| reading.metric.unit)),
        json!(reading.and_then(|reading| reading.size)),
        json!(minimum),
        json!(maximum),
        json!(reading.map(|reading| reading.median)),
        json!(reading.map(|reading| reading.worst)),
        json!(Some(&check.note).filter(|note| !note.is_empty())),
    ]
}

/// The test, as it ran or else as the floor names it.
fn title(check: &Check) -> String {
    let nodes = check.floor.nodes.map(|nodes| format!(", {}", text::count(nodes as usize, "node")));
    check
        .case
        .map_or_else(|| check.floor.benchmark.clone() + &optional(nodes), |case| case.title.clone())
}

fn limit(check: &Check) -> String {
    let unit = check.floor.unit.or(check.reading.as_ref().map(|reading| reading.metric.unit));
    let unit = optional(unit.map(|unit| format!(" {}", unit.symbol())));
    match check.floor.limit {
        Limit::Minimum(least) => format!("at least {least}{unit}"),
        Limit::Maximum(most) => format!("at most {most}{unit}"),
    }
}

fn measured(check: &Check) -> String {
    optional(check.reading.as_ref().map(|reading| {
        let decimals = if reading.median < 1.0 { 4 } else { 2 };
        format!(
            "{} {:.decimals$} {}",
            reading.metric.name,
            reading.median,
            reading.metric.unit.symbol()
        )
    }))
}

fn for_people(mut page: Page, checks: &[Check], unfinished: Option<Progress>) -> io::Result<()> {
    unfinished.into_iter().try_for_each(|progress| page.heading(&words::unfinished(progress)))?;
    let count = |outcome| checks.iter().filter(|check| check.outcome == outcome).count();
    let all = text::count(checks.len(), "floor");
    page.heading(&match (count(Outcome::Missed), count(Outcome::Inconclusive)) {
        (0, 0) => format!("{} of {all} met", checks.len()),
        (0, doubtful) => format!("Inconclusive: {doubtful} of {all} neither met nor missed"),
        (missed, _) => format!("{missed} of {all} missed"),
    })?;
    let has_sides = checks.iter().any(|check| check.side != checks[0].side);
    let mut sheet =
        Sheet::new(&["outcome", "image", "test", "size", "floor", "median", "series", "note"]);
    for check in checks {
        let size = match &check.reading {
            Some(reading) => size_cell(reading.size),
            None => optional(check.floor.sizes.map(|sizes| size_cell(Some(sizes.first)))),
        };
        let side = if has_sides { check.side } else { "" };
        let series = check.reading.as_ref().map_or("", |reading| reading.series);
        let [title, limit, measured] = [title, limit, measured].map(|cell| cell(check));
        sheet.add([
            check.outcome.name(),
            side,
            &title,
            &size,
            &limit,
            &measured,
            series,
            &check.note,
        ]);
    }
    page.sheet(sheet)
}

fn test_case(check: &Check, is_strict: bool) -> TestCase {
    let message = format!("{}: {} {}", check.outcome.name(), measured(check), check.note);
    let sizes = optional(check.floor.sizes.map(|sizes| format!(", {sizes}")));
    TestCase {
        class: check.floor.benchmark.clone(),
        name: format!("{}: {}{sizes}, {}", check.side, title(check), limit(check)),
        ending: match check.outcome {
            Outcome::Met => Ending::Passed,
            Outcome::Inconclusive => Ending::inconclusive(is_strict),
            Outcome::Missed => Ending::Failed,
        },
        details: vec![message.clone()],
        message,
    }
}
