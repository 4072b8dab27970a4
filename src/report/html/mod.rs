//! The HTML report: one file that needs no network.
//!
//! Its words are in the markup, so they show where scripts don't run. Its figures are JSON, which
//! `templates/report/page.js` draws as they come into view.

mod chart;
mod curves;
mod heat_map;
mod links;
mod nodes;
mod scaling;
mod trends;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::verdict::{Findings, words};
use crate::analysis::{Case, Side};
use crate::config::template::{self, Templates};
use crate::config::variables::HIDDEN;
use crate::config::{Result, text};
use crate::measurement::{Finding, Run};

const TEMPLATE: &str = "report/page.html";
const MARKER: &str = "<meta name=\"generator\" content=\"fabricbench";
/// Of the runs that failed in the same way.
const MOST_SOURCES: usize = 5;
const MOST_COMMANDS: usize = 200;

/// Whether a file that starts with these bytes is a report.
pub fn is_page(start: &[u8]) -> bool {
    memchr::memmem::find(start, MARKER.as_bytes()).is_some()
}

/// `command` is what was typed to get this report.
pub fn page(findings: &Findings, command: &str) -> Result<String> {
    let sections = [
        ("trends", findings.history.as_ref().map(trends::cards).unwrap_or_default()),
        ("curves", curves::cards(findings)),
        ("links", links::cards(&findings.sides)),
        ("scaling", scaling::cards(&findings.sides)),
    ];
    let heat = heat_map::of(findings);
    let counts = sections.iter().map(|(name, cards)| (*name, cards.len()));
    let counts: IndexMap<_, _> = counts.chain([("heat", heat.rows.len())]).collect();
    let figures =
        serde_json::to_string(&Figures { heat, sections: sections.into_iter().collect() });
    let comparisons = findings.worst_first().into_iter().map(|comparison| {
        json!({
            "summary": words::summary(comparison),
            "base": comparison.base.name,
            "new": comparison.new.name,
            "differences": comparison.differences,
        })
    });
    let history = findings.history.as_ref().map(|history| {
        let versions = (1..).zip(history.versions).zip(&history.differences);
        let versions = versions.map(|((number, side), differences)| {
            json!({"number": number, "side": describe(side), "differences": differences})
        });
        json!({"steps": words::steps(history), "versions": Vec::from_iter(versions)})
    });
    let values = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "unfinished": findings.unfinished().map(words::unfinished),
        "no_verdict": words::no_verdict(findings),
        "comparisons": Vec::from_iter(comparisons),
        "sides": Vec::from_iter(findings.sides.iter().map(|side| describe(side))),
        "warnings": findings.warnings(),
        "history": history,
        "nodes": findings.nodes.map(nodes::map),
        "counts": counts,
        "failures": failures(&findings.sides),
        "command": command,
        "sweeps": sweeps(&findings.sides),
        "steps": steps(findings),
        "style": template::file("report/page.css"),
        "script": template::file("report/page.js"),
        // No text in it can then end its element.
        "figures": figures.map_err(std::io::Error::from)?.replace('<', "\\u003c"),
    });
    Templates::load(&[TEMPLATE])?.render(TEMPLATE, &values)
}

#[derive(Serialize)]
struct Figures {
    heat: heat_map::HeatMap,
    sections: IndexMap<&'static str, Vec<chart::Card>>,
}

fn describe(side: &Side) -> serde_json::Value {
    let gpu = side.usable_runs().find_map(|run| run.facts.gpu.clone());
    let pins = side.origin.iter().flat_map(|(_, image)| &image.software.versions);
    let mut versions: IndexMap<_, _> =
        pins.map(|(name, version)| (name, version.to_string())).collect();
    for (name, version) in side.usable_runs().take(1).flat_map(|run| &run.facts.versions) {
        versions.entry(name).or_insert_with(|| version.clone());
    }
    let facts = [
        side.origin.map(|(folder, _)| folder.time().strftime("%Y-%m-%d %H:%M UTC").to_string()),
        Some(text::count(side.usable_runs().count(), "usable run")),
        side.instance().map(|instance| instance.name.clone()).or(gpu),
    ];
    let versions = versions.iter().map(|(name, version)| format!("{name} {version}"));
    json!({
        "name": side.name,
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

fn failures<'a>(sides: &[&'a Side]) -> Vec<Failure<'a>> {
    let mut failures = Vec::new();
    for (side, case) in
        sides.iter().flat_map(|side| side.cases.iter().map(move |case| (side, case)))
    {
        let mut alike: IndexMap<_, Vec<&Run>> = IndexMap::new();
        case.failed.iter().for_each(|run| alike.entry(run.cause()).or_default().push(run));
        let all = text::count(case.failed.len() + case.usable.len(), "run");
        failures.extend(alike.into_values().map(|runs| Failure {
            title: format!("{}: {}", side.name, case.title),
            status: runs[0].status().name(),
            tally: format!("{} of {all}", runs.len()),
            findings: &runs[0].findings,
            sources: runs.iter().take(MOST_SOURCES).map(|run| run.source.as_str()).collect(),
            // Another's log may be anything, such as JSON with its environment.
            end_of_log: side.origin.and_then(|(folder, _)| folder.end_of_log(runs[0])),
        }));
    }
    failures
}

/// For each run folder: how to build its images and run it again, and its sweep.
fn sweeps(sides: &[&Side]) -> Vec<serde_json::Value> {
    let folders =
        sides.iter().filter_map(|side| side.origin).map(|(folder, _)| (&folder.id, folder));
    let describe = |folder: &crate::store::RunFolder| {
        let builds = folder.plan.images.iter().filter_map(|image| {
            let (profile, crate::sweep::Location::File(file)) =
                (image.profile.as_ref()?, &image.location)
            else {
                return None;
            };
            let [profile, file] = [profile, &*file.to_string_lossy()].map(text::shell_word);
            Some(format!("fabricbench build {profile} -o {file}"))
        });
        let run = folder.command.clone().unwrap_or_else(|| "fabricbench run sweep.yaml".to_owned());
        let commands = Vec::from_iter(builds.chain([run])).join("\n");
        json!({"name": folder.plan.name, "commands": commands, "text": folder.shown_sweep()})
    };
    IndexMap::<_, _>::from_iter(folders).into_values().map(describe).collect()
}

/// What each rank ran, for the worst tests first.
fn steps(findings: &Findings) -> String {
    let judged = findings.comparisons.iter().flat_map(|comparison| {
        comparison.tests.iter().flat_map(|test| {
            [(comparison.base, test.base)]
                .into_iter()
                .chain(test.new.map(|new| (comparison.new, new)))
        })
    });
    let all =
        findings.sides.iter().flat_map(|side| side.cases.iter().map(move |case| (*side, case)));
    let command = |(side, case): (&Side, &Case)| {
        let step = side.configuration(case)?;
        let (folder, _) = side.origin?;
        let passed = folder.plan.passed_secrets().map(|name| (name, HIDDEN));
        let env = step.variables().chain(passed).map(|(name, value)| {
            format!("{name}={}", if step.shows(name) { value } else { HIDDEN })
        });
        let command = step.command.iter().map(|word| folder.secrets().hide_in(word));
        let words = env.chain(command).map(|word| text::shell_word(&word));
        let ranks = text::count(step.layout.ranks_per_node as usize, "rank");
        let about = format!("{}: {}; {ranks} a node", side.name, case.title);
        Some(format!("# {}\nenv {}\n", text::printable(&about), Vec::from_iter(words).join(" ")))
    };
    let mut seen = std::collections::HashSet::new();
    let commands = judged.chain(all).filter_map(command).filter(|line| seen.insert(line.clone()));
    commands.take(MOST_COMMANDS).collect()
}
