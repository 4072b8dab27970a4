//! What a reader needs to run it all again: the commands, the sweeps, and what each rank ran.

use indexmap::IndexMap;
use serde_json::json;

use crate::analysis::{Case, Dataset};
use crate::model::{ImageLocation, ImageRun};
use crate::report::verdict::Report;
use crate::util::text;
use crate::util::variables::HIDDEN;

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

/// What each rank ran, for the worst tests first.
pub fn steps(report: &Report) -> String {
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
        let step = dataset.configuration(case)?;
        let origin = dataset.origin?;
        let passed = origin.plan.passed_secrets().map(|name| (name, HIDDEN));
        let env = step.variables().chain(passed).map(|(name, value)| {
            format!("{name}={}", if step.shows(name) { value } else { HIDDEN })
        });
        let command = step.command.iter().map(|word| origin.secrets.hide_in(word));
        let words = env.chain(command).map(|word| text::shell_word(&word));
        let ranks = text::count(step.layout.ranks_per_node as usize, "rank");
        let about = format!("{}: {}; {ranks} a node", dataset.name, case.title);
        Some(format!("# {}\nenv {}\n", text::printable(&about), Vec::from_iter(words).join(" ")))
    };
    let mut seen = std::collections::HashSet::new();
    let commands = tested.chain(all).filter_map(command).filter(|line| seen.insert(line.clone()));
    commands.take(MAX_COMMANDS).collect()
}
