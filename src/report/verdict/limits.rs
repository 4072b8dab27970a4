//! Checks against limits, in every format.

use std::io::{self, Write};

use serde_json::json;

use super::json::VERDICT_FORMAT;
use super::junit::{self, JunitStatus, TestCase, TestSuite};
use super::words;
use crate::analysis::Progress;
use crate::analysis::limits::{LimitCheck, LimitOutcome};
use crate::model::Bound;
use crate::report::cell::{Cell, row};
use crate::report::format::{Format, VerdictFormat};
use crate::report::page::Page;
use crate::report::sheet::Sheet;
use crate::util::text;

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

pub fn write_limits(
    out: &mut dyn Write,
    checks: &[LimitCheck],
    unfinished: Option<Progress>,
    format: VerdictFormat,
    is_strict: bool,
) -> io::Result<()> {
    match (format, format.for_people()) {
        (_, Some(format)) => for_people(Page { out, format }, checks, unfinished),
        (VerdictFormat::Junit, _) => {
            let cases = checks.iter().map(|check| test_case(check, is_strict)).collect();
            let limits = TestSuite { name: "floors".to_owned(), cases };
            junit::write(
                out,
                &Vec::from_iter(unfinished.map(TestSuite::unfinished).into_iter().chain([limits])),
            )
        }
        (VerdictFormat::Json, _) => {
            let objects = checks.iter().map(|check| {
                serde_json::Map::from_iter(
                    COLUMNS
                        .iter()
                        .map(|name| (*name).to_owned())
                        .zip(cells(check).iter().map(Cell::to_json)),
                )
            });
            let outcome = checks.iter().map(|check| check.outcome).max();
            let document = json!({
                "format": VERDICT_FORMAT,
                "outcome": outcome.max(unfinished.map(|_| LimitOutcome::Inconclusive)),
                "pending_steps": unfinished.map_or(0, |progress| progress.pending_steps),
                "floors": Vec::from_iter(objects),
            });
            writeln!(out, "{document}")
        }
        _ => {
            let mut sheet = Sheet::new(&COLUMNS);
            sheet.rows = checks.iter().map(cells).collect();
            sheet.write(out, Format::Csv)
        }
    }
}

fn cells(check: &LimitCheck) -> Vec<Cell> {
    let (subject, reading) = (check.case.map(|case| &case.subject), check.reading.as_ref());
    let (minimum, maximum) = match check.limit.bound {
        Bound::Minimum(min) => (Some(min), None),
        Bound::Maximum(max) => (None, Some(max)),
    };
    row![
        check.dataset,
        &check.limit.benchmark,
        subject.map_or(check.limit.nodes, |subject| subject.nodes),
        subject.and_then(|subject| subject.ranks),
        subject.and_then(|subject| subject.placement),
        check.case.map(|case| &case.variant),
        json!(check.outcome).as_str(),
        reading.map(|reading| reading.series),
        reading.map(|reading| &*reading.metric.name),
        reading.map(|reading| reading.metric.unit.symbol()),
        reading.and_then(|reading| reading.size),
        minimum,
        maximum,
        reading.map(|reading| reading.median),
        reading.map(|reading| reading.worst),
        Some(&check.note).filter(|note| !note.is_empty()),
    ]
}

fn optional(part: Option<String>) -> String {
    part.unwrap_or_default()
}

/// The test, as it ran or else as the limit names it.
fn title(check: &LimitCheck) -> String {
    let nodes = check.limit.nodes.map(|nodes| format!(", {}", text::count(nodes as usize, "node")));
    check
        .case
        .map_or_else(|| check.limit.benchmark.clone() + &optional(nodes), |case| case.title.clone())
}

fn describe_bound(check: &LimitCheck) -> String {
    let unit = check.limit.unit.or(check.reading.as_ref().map(|reading| reading.metric.unit));
    let unit = optional(unit.map(|unit| format!(" {}", unit.symbol())));
    match check.limit.bound {
        Bound::Minimum(min) => format!("at least {min}{unit}"),
        Bound::Maximum(max) => format!("at most {max}{unit}"),
    }
}

fn measured(check: &LimitCheck) -> String {
    optional(check.reading.as_ref().map(|reading| {
        let (Bound::Minimum(limit) | Bound::Maximum(limit)) = check.limit.bound;
        format!(
            "{} {} {}",
            reading.metric.name,
            Cell::apart_from(reading.median, limit),
            reading.metric.unit.symbol()
        )
    }))
}

fn for_people(
    mut page: Page,
    checks: &[LimitCheck],
    unfinished: Option<Progress>,
) -> io::Result<()> {
    unfinished.into_iter().try_for_each(|progress| page.heading(&words::unfinished(progress)))?;
    let count = |outcome| checks.iter().filter(|check| check.outcome == outcome).count();
    let all = text::count(checks.len(), "limit");
    page.heading(&match (count(LimitOutcome::Fail), count(LimitOutcome::Inconclusive)) {
        (0, 0) => format!("{} of {all} passed", checks.len()),
        (0, doubtful) => format!("Inconclusive: {doubtful} of {all} neither passed nor failed"),
        (failed, _) => format!("{failed} of {all} failed"),
    })?;
    let has_several_images = checks.iter().any(|check| check.dataset != checks[0].dataset);
    let mut sheet =
        Sheet::new(&["outcome", "image", "test", "size", "limit", "median", "series", "note"]);
    for check in checks {
        let reading = check.reading.as_ref();
        let size =
            reading.map_or(check.limit.sizes.map(|sizes| sizes.first), |reading| reading.size);
        sheet.add(row![
            check.outcome.name(),
            has_several_images.then_some(check.dataset),
            title(check),
            Cell::size(size),
            describe_bound(check),
            measured(check),
            reading.map(|reading| reading.series),
            &check.note
        ]);
    }
    page.sheet(sheet)
}

fn test_case(check: &LimitCheck, is_strict: bool) -> TestCase {
    let message = format!("{}: {} {}", check.outcome.name(), measured(check), check.note);
    let sizes = optional(check.limit.sizes.map(|sizes| format!(", {sizes}")));
    TestCase {
        class: check.limit.benchmark.clone(),
        name: format!("{}: {}{sizes}, {}", check.dataset, title(check), describe_bound(check)),
        ending: match check.outcome {
            LimitOutcome::Pass => JunitStatus::Passed,
            LimitOutcome::Inconclusive => JunitStatus::inconclusive(is_strict),
            LimitOutcome::Fail => JunitStatus::Failed,
        },
        details: vec![message.clone()],
        message,
    }
}
