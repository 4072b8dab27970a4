//! What a reader needs to run it all again: the commands, the sweeps, and how each test is launched.

use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use crate::analysis::{Case, Dataset, Verdict};
use crate::model::{Configuration, ImageLocation, ImageRun, Plan};
use crate::report::verdict::Report;
use crate::util::{host_list, text};

/// It gives a line for a shell that launches the test, and shows no secret.
pub type CommandLine = fn(&Plan, &Configuration) -> Option<String>;

const MAX_COMMANDS: usize = 200;

/// For each run folder: how to build its images and run it again, and its sweep.
pub fn sweeps(datasets: &[&Dataset]) -> Vec<serde_json::Value> {
    let folders = datasets
        .iter()
        .filter_map(|dataset| dataset.origin)
        .map(|origin| (&origin.provenance.execution, origin));
    let describe = |origin: ImageRun| {
        let builds = origin.plan.images.iter().filter_map(|image| {
            let (profile, ImageLocation::File(file)) = (image.profile.as_ref()?, &image.location)
            else {
                return None;
            };
            let [profile, file] = [profile, &*file.to_string_lossy()].map(text::shell_word);
            Some(format!("fabricbench build {profile} -o {file}"))
        });
        let run = origin
            .provenance
            .command
            .clone()
            .unwrap_or_else(|| "fabricbench run sweep.yaml".to_owned());
        let commands = Vec::from_iter(builds.chain([run])).join("\n");
        json!({"name": origin.plan.name, "commands": commands, "text": origin.provenance.shown_sweep})
    };
    IndexMap::<_, _>::from_iter(folders).into_values().map(describe).collect()
}

/// For each run folder that has a regression or a failure, what writes a folder for a vendor.
pub fn commands_for_vendor(report: &Report) -> Vec<String> {
    let regressed = report.comparisons.iter().filter(|comparison| {
        comparison.verdict() == Verdict::Regressed
            && comparison.baseline.is_interleaved_with(comparison.candidate)
    });
    let failed =
        report.datasets.iter().filter(|it| it.cases.iter().any(|case| !case.failed.is_empty()));
    let broken = report.assessments.iter().filter(|it| it.grade.fails()).map(|it| it.dataset);
    let datasets =
        regressed.map(|comparison| comparison.candidate).chain(failed.copied()).chain(broken);
    let folders =
        IndexSet::<_>::from_iter(datasets.filter_map(|it| Some(&it.origin?.provenance.folder)));
    let command = |folder: &PathBuf| {
        format!(
            "fabricbench reproduce {} -o reproducer",
            text::shell_word(&folder.to_string_lossy())
        )
    };
    folders.into_iter().map(command).collect()
}

/// How each test is launched, for the worst tests first.
pub fn steps(report: &Report, line_of: CommandLine) -> String {
    let tested = report.comparisons.iter().flat_map(|comparison| {
        comparison.tests.iter().flat_map(|test| {
            [(comparison.baseline, test.baseline)]
                .into_iter()
                .chain(test.candidate.map(|candidate| (comparison.candidate, candidate)))
        })
    });
    let all = report
        .datasets
        .iter()
        .flat_map(|dataset| dataset.cases.iter().map(move |case| (*dataset, case)));
    let command = |(dataset, case): (&Dataset, &Case)| {
        let line = line_of(dataset.origin?.plan, dataset.configuration(case)?)?;
        let hosts =
            BTreeSet::from_iter(case.usable.iter().chain(&case.failed).flat_map(|run| run.hosts()));
        let hosts =
            (!hosts.is_empty()).then(|| format!("; it ran on {}", host_list::compress(&hosts)));
        let about = format!("{}: {}{}", dataset.name, case.title, hosts.unwrap_or_default());
        Some(format!("# {}\n{line}\n", text::printable(&about)))
    };
    let mut seen = std::collections::HashSet::new();
    let commands = tested.chain(all).filter_map(command).filter(|line| seen.insert(line.clone()));
    commands.take(MAX_COMMANDS).collect()
}
