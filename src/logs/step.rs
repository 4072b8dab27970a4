//! The log of a step of ours, read with what its plan and its record say.

use std::path::Path;

use super::splitter;
use super::validity::{self, ObservedRun, StepEnd, StepFacts};
use super::wire::Wire;
use crate::model::{Configuration, Facts, FindingKind, Method, Observation, Run, Software};
use crate::suites::{self, LogHints};
use crate::util::{Result, Version};

pub struct StepLog<'a> {
    /// What output calls the log.
    pub source: String,
    /// None for a step that has not started.
    pub file: Option<&'a Path>,
    pub facts: StepFacts<'a>,
    pub software: &'a Software,
    pub expects_efa: bool,
    pub wire: Wire<'a>,
    /// Its lines may hold a secret that we don't know, so no cause may quote them.
    pub hides_lines: bool,
    /// What was seen beside the log, as on the step's hosts.
    pub observations: Vec<Observation>,
}

pub fn read_step(step: StepLog) -> Run {
    let configuration = step.facts.configuration;
    let hints = LogHints {
        benchmark: Some(&configuration.benchmark),
        is_our_step: true,
        last_size: configuration.last_size,
        expects_efa: step.expects_efa,
        nodes: Some(configuration.layout.nodes),
        ranks: Some(configuration.layout.ranks()),
        versions: Some(&step.software.versions),
        metrics: configuration.metrics.as_deref(),
    };
    let split = |file| splitter::split(&step.source, fs_err::File::open(file)?, hints);
    let mut observed = match step.file.map(split).transpose() {
        Ok(runs) => sole_run(runs.unwrap_or_default()),
        Err(error) => {
            let observations = vec![Observation::new(FindingKind::UnreadableLog, error.message)];
            ObservedRun { observations, ..ObservedRun::default() }
        }
    };
    let (suite, test) = configuration.suite_and_test();
    let run = &mut observed.run;
    (run.source, run.index, run.suite, run.test) =
        (step.source, 1, suite.to_owned(), test.to_owned());
    observed.observations.extend(wrong_version(&run.facts, step.software));
    if matches!(step.facts.end, StepEnd::Exited(0)) {
        // The wire's own finding says more than the log's.
        let is_replaced = |seen: &Observation| seen.kind == FindingKind::TransportUnknown;
        observed.observations.retain(|seen| !configuration.must_show_efa || !is_replaced(seen));
        observed.observations.extend(step.wire.observe(run, configuration));
    }
    observed.observations.extend(step.observations);
    observed.hides_lines = step.hides_lines;
    validity::decide(observed, Some(&step.facts))
}

/// What a planned step measures, where its family can measure two things under one name.
pub fn method_of(configuration: &Configuration) -> Result<Option<Method>> {
    let family = suites::family_named(configuration.suite_and_test().0)?;
    Ok(family.and_then(|family| family.suite.method(configuration)))
}

/// A step is one launch, so a second run in its log means that its ranks didn't find each other.
fn sole_run(runs: Vec<ObservedRun>) -> ObservedRun {
    let copies = runs.len();
    let mut runs = runs.into_iter();
    let mut first = runs.next().unwrap_or_default();
    if copies > 1 {
        let failed = runs.find(ObservedRun::shows_failure).filter(|_| !first.shows_failure());
        first.errors.all.extend(failed.into_iter().flat_map(|other| other.errors.all));
        let cause = format!("the log holds {copies} runs, from processes that each ran alone");
        first.observations.push(validity::wrong_ranks(cause));
    }
    first
}

/// The libraries whose logs name the very release that was loaded.
const CHECKED_LIBRARIES: [&str; 3] = ["nccl", "nvshmem", "aws-ofi-nccl"];

/// Another copy of a library can shadow the image's, and is then measured in its place.
fn wrong_version(facts: &Facts, software: &Software) -> Option<Observation> {
    let shown =
        facts.versions.iter().chain(facts.loaded.iter().map(|(name, version)| (name, version)));
    let mut libraries = shown.filter(|(name, _)| CHECKED_LIBRARIES.contains(&name.as_str()));
    let contradiction = libraries.find_map(|(name, loaded)| {
        let declared = software.stated_version(name)?;
        // A build may add anything to its number, as in 1.9.2-aws or 1.14.0a1.
        let number = loaded.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let number: Version = number.trim_end_matches('.').parse().ok()?;
        let differs = number.numbers().iter().zip(declared.numbers()).any(|(a, b)| a != b);
        differs.then(|| format!("it loaded {name} {loaded}, but its image should have {declared}"))
    });
    contradiction.map(|cause| {
        Observation::new(FindingKind::WrongVersion, cause).remedy(
            "look for another copy of the library in LD_LIBRARY_PATH, LD_PRELOAD or a mount; or correct the sweep's `versions`") })
}
