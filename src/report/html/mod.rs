//! The HTML report: one file that needs no network.
//!
//! Its words and its charts are in the markup, so they show where scripts don't run.
//! `templates/report/page.js` only adds the filter, the readings under the pointer, and saving.

mod assessment;
mod axes;
mod chart;
mod curves;
mod drawn;
mod heat_map;
mod links;
mod nodes;
mod outlook;
mod ranking;
mod reproduce;
mod scaling;
mod svg;
mod trends;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use self::drawn::DrawnCard;
use self::reproduce::CommandLine;
use super::verdict::{NodeResults, Report, history, words};
use crate::analysis::{Dataset, Overview, Verdict};
use crate::model::{Finding, Run};
use crate::util::template::{self, Templates};
use crate::util::{Result, text};

const TEMPLATE: &str = "report/page.html";
const MARKER: &str = "<meta name=\"generator\" content=\"fabricbench";
/// Of the runs that failed in the same way.
const MAX_SOURCES: usize = 5;

/// Whether a file that starts with these bytes is a report.
pub fn is_page(start: &[u8]) -> bool {
    memchr::memmem::find(start, MARKER.as_bytes()).is_some()
}

/// `command` is what was typed to get this report.
pub fn html_page(report: &Report, command: &str, line_of: CommandLine) -> Result<String> {
    let ceilings = assessment::Ceilings::new(&report.assessments);
    let lines_of_scaling = report.scaling();
    let [trends, curves, links, scaling] = [
        report.history.as_ref().map(trends::cards).unwrap_or_default(),
        curves::cards(report, &lines_of_scaling, &ceilings),
        links::cards(&report.datasets, &ceilings),
        scaling::cards(&lines_of_scaling, &report.datasets, &ceilings),
    ]
    .map(drawn::all);
    let lead = lead(report, &trends, &curves);
    let comparisons = report.worst_first().into_iter().map(|comparison| {
        json!({
            "summary": words::summary(comparison),
            "base": comparison.baseline.name,
            "new": comparison.candidate.name,
            "differences": comparison.differences,
        })
    });
    let history = report.history.as_ref().map(|history| {
        let versions = (1..).zip(&history.versions).map(|(number, version)| {
            json!({"number": number, "dataset": describe(&version.overview), "differences": version.differences})
        });
        json!({"steps": history::change_points(history), "versions": Vec::from_iter(versions)})
    });
    let values = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "unfinished": report.unfinished().map(words::unfinished),
        "no_verdict": words::no_verdict(report),
        "comparisons": Vec::from_iter(comparisons),
        "datasets": Vec::from_iter(report.datasets.iter().map(|dataset| describe(&Overview::of(dataset)))),
        "warnings": report.warnings(),
        "history": history,
        "nodes": match &report.nodes {
            Some(NodeResults::Pairs(diagnosis)) => Some(nodes::map(diagnosis)),
            _ => None,
        },
        "ranking": report.ranking().map(ranking::of),
        "assessment": assessment::of(&report.assessments),
        "outlook": outlook::of(report),
        "heat": heat_map::of(report),
        "lead": lead,
        "failures": failures(&report.datasets),
        "command": command,
        "sweeps": reproduce::sweeps(&report.datasets),
        "steps": reproduce::steps(report, line_of),
        "for_vendor": reproduce::commands_for_vendor(report),
        "study": scaling::study(report),
        "style": template::file("report/page.css"),
        "script": template::file("report/page.js"),
    });
    let sections = Sections { trends, curves, links, scaling, values };
    Templates::load(&[TEMPLATE, "report/card.html", "report/scaling.html", "report/table.html"])?
        .render(TEMPLATE, &sections)
}

/// The cards are most of the page, so they are not copied into the other values.
#[derive(Serialize)]
struct Sections {
    trends: Vec<DrawnCard>,
    curves: Vec<DrawnCard>,
    links: Vec<DrawnCard>,
    scaling: Vec<DrawnCard>,
    #[serde(flatten)]
    values: serde_json::Value,
}

/// The chart beside the verdict: a history's, unless only a comparison shows a loss.
fn lead(report: &Report, trends: &[DrawnCard], curves: &[DrawnCard]) -> Option<DrawnCard> {
    let [trend, curve] = [trends, curves].map(|it| it.iter().rev().max_by_key(|card| card.verdict));
    let curve = curve.filter(|_| !report.comparisons.is_empty());
    let is_loss = |card: &&DrawnCard| card.verdict == Some(Verdict::Regressed);
    trend.filter(is_loss).or(curve.filter(is_loss)).or(trend).or(curve).map(DrawnCard::as_lead)
}

fn describe(dataset: &Overview) -> serde_json::Value {
    let facts = [
        dataset.time.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()),
        Some(text::count(dataset.usable_runs, "usable run")),
        dataset.hardware.clone(),
        Some(dataset.labels.to_string()).filter(|labels| !labels.is_empty()),
    ];
    let versions = dataset.versions.iter().map(|(name, version)| format!("{name} {version}"));
    json!({
        "name": dataset.name,
        "facts": Vec::from_iter(facts.into_iter().flatten()).join(", "),
        "versions": Vec::from_iter(versions).join(", "),
    })
}

#[derive(Serialize)]
struct Failure<'a> {
    title: String,
    status: &'static str,
    tally: String,
    findings: &'a [Finding],
    sources: Vec<&'a str>,
    end_of_log: Option<String>,
}

fn failures<'a>(datasets: &[&'a Dataset]) -> Vec<Failure<'a>> {
    let mut failures = Vec::new();
    for (dataset, case) in
        datasets.iter().flat_map(|dataset| dataset.cases.iter().map(move |case| (dataset, case)))
    {
        let mut alike: IndexMap<_, Vec<&Run>> = IndexMap::new();
        case.failed.iter().for_each(|run| alike.entry(run.cause()).or_default().push(run));
        let all = text::count(case.failed.len() + case.usable.len(), "run");
        failures.extend(alike.into_values().map(|runs| Failure {
            title: format!("{}: {}", dataset.name, case.title),
            status: runs[0].status().name(),
            tally: format!("{} of {all}", runs.len()),
            findings: &runs[0].findings,
            sources: runs.iter().take(MAX_SOURCES).map(|run| run.source.as_str()).collect(),
            // Another's log may be anything, such as JSON with its environment.
            end_of_log: runs[0].step.as_ref().and_then(|step| step.end_of_log.clone()),
        }));
    }
    failures
}
