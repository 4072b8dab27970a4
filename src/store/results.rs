//! A step's log, read with all that the plan and the step's record add to it.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;

use super::attempt::Attempt;
use super::folder::{RunFolder, STEPS};
use super::hosts::Hosts;
use crate::logs::{self, StepEnd, StepFacts, StepLog};
use crate::model::{Facts, FindingKind, Observation, Run, Software, Step, StepInfo};
use crate::util::{Result, text};

/// Of the end of a failed step's log.
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 12;

impl RunFolder {
    /// What came of every step, in the order of the sweep. `shown_as` is the folder's path as the user gave it.
    pub fn results(&self, shown_as: &Path) -> Result<Vec<Run>> {
        let mut steps: Vec<_> = self.plan.steps().collect();
        steps.sort_by_key(|step| (step.configuration, step.repeat));
        let runs = steps.par_iter().map(|step| self.results_of(*step, shown_as));
        Ok(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// A step's failed attempts that were retried, and then its latest. If it has yet to get that
    /// one, a pending run without a log stands for it.
    pub fn results_of(&self, step: Step, shown_as: &Path) -> Result<Vec<Run>> {
        let latest = self.latest_attempt(step)?;
        let earlier =
            latest.as_ref().map_or(0, |attempt| attempt.number - u32::from(!attempt.is_superseded));
        let mut runs = Vec::new();
        for attempt in
            (1..=earlier).filter_map(|number| Attempt::open(&self.step_folder(step), number).ok())
        {
            let run = self.read(step, Some(&attempt), true, shown_as)?;
            runs.extend((!run.status().is_usable() && !run.is_pending()).then_some(run));
        }
        runs.push(self.read(
            step,
            latest.filter(|attempt| !attempt.is_superseded).as_ref(),
            false,
            shown_as,
        )?);
        Ok(runs)
    }

    pub fn result(&self, step: Step, attempt: &Attempt, shown_as: &Path) -> Result<Run> {
        self.read(step, Some(attempt), false, shown_as)
    }

    pub fn result_of_attempt(&self, step: Step, number: u32, shown_as: &Path) -> Result<Run> {
        self.result(step, &Attempt::open(&self.step_folder(step), number)?, shown_as)
    }

    /// Asks for another attempt at each step that failed or was invalid.
    pub fn retry_failed(&self) -> Result<()> {
        for step in self.plan.steps() {
            let Some(attempt) = self.latest_attempt(step)?.filter(Attempt::is_final) else {
                continue;
            };
            if !self.result(step, &attempt, self.root())?.status().is_usable() {
                attempt.ask_for_retry()?;
            }
        }
        Ok(())
    }

    fn read(
        &self,
        step: Step,
        attempt: Option<&Attempt>,
        is_retried: bool,
        shown_as: &Path,
    ) -> Result<Run> {
        let (configuration, image) = (self.plan.configuration(step), self.plan.image(step));
        let mut source = shown_as.join(STEPS).join(self.plan.shown_step_id(step));
        source.extend(attempt.map(|attempt| format!("{}.log", attempt.number)));
        let [before, after] = ["before", "after"].map(|when| {
            let record = attempt.and_then(|attempt| attempt.record.as_ref());
            record.map_or_else(Hosts::default, |record| {
                Hosts::read(&self.jobs().join(format!("{}.{when}", record.allocation)))
            })
        });
        let mut run = logs::read_step(StepLog {
            source: source.display().to_string(),
            file: attempt.map(|attempt| attempt.log.as_path()),
            facts: StepFacts {
                configuration,
                end: attempt.map_or(StepEnd::NotStarted, Attempt::end),
                is_retried,
            },
            software: &image.software,
            expects_efa: self.plan.cluster.efa && configuration.layout.nodes > 1,
            observations: Vec::from_iter(efa_errors(&before, &after)),
        });
        if attempt.is_some() {
            add_known_facts(&mut run.facts, &image.software, &before);
        }
        for finding in &mut run.findings {
            finding.cause = self.secrets().hide_in(&finding.cause);
            finding.excerpt =
                finding.excerpt.take().and_then(|line| self.secrets().quote_log(&line));
        }
        let (layout, log) = (configuration.layout, attempt.map(|attempt| attempt.log.clone()));
        run.step = Some(StepInfo {
            id: self.plan.shown_step_id(step),
            folder: shown_as.to_owned(),
            configuration: step.configuration,
            image: image.name.clone(),
            nodes: layout.nodes,
            ranks: layout.ranks(),
            placement: layout.placement,
            variant: configuration.variant.clone(),
            repeat: step.repeat,
            is_retried,
            end_of_log: log
                .as_ref()
                .filter(|_| !run.status().is_usable())
                .and_then(|log| self.end_of_log(log)),
            log,
            env: configuration.env.clone(),
            method: logs::method_of(configuration)?,
            threshold_percent: configuration.threshold_percent,
        });
        Ok(run)
    }

    /// The last lines of the log of one of its steps, unless they may show a secret.
    fn end_of_log(&self, log: &Path) -> Option<String> {
        let mut file = std::fs::File::open(log).ok()?;
        let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.take(TAIL_BYTES).read_to_end(&mut bytes))
            .ok()?;
        let text = self.secrets().quote_log(&String::from_utf8_lossy(&bytes))?;
        // A line that is cut may begin with the end of a secret.
        let lines: Vec<_> =
            text.lines().skip(usize::from(start > 0)).map(text::printable).collect();
        Some(lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
    }
}

/// What the plan and the hosts tell, where the log doesn't.
fn add_known_facts(facts: &mut Facts, software: &Software, hosts: &Hosts) {
    for (name, version) in &software.versions {
        facts.versions.entry(name.clone()).or_insert_with(|| version.to_string());
    }
    facts.versions.extend(
        Facts::HOST_COMPONENTS
            .iter()
            .filter_map(|key| Some(((*key).to_owned(), hosts.distinct(key)?))),
    );
    if facts.hosts.is_empty() {
        facts.hosts = hosts.values("kernel").map(|(host, _)| host.to_owned()).collect();
    }
}

fn efa_errors(before: &Hosts, after: &Hosts) -> Option<Observation> {
    let errors = Some(after.errors_since(before)).filter(|errors| !errors.is_empty())?;
    let cause = format!(
        "EFA's error counters rose during this step's job: {}",
        text::shorten(&errors.join(", "), 300)
    );
    Some(Observation::new(FindingKind::EfaErrors, cause).remedy("suspect those nodes before a pin"))
}
