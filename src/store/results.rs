//! A step's log, read with all that the plan and the step's record add to it.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;

use super::attempt::{Attempt, Attempts, is_packed, open_unpacked, read_unpacked};
use super::folder::{RunFolder, STEPS};
use super::hosts::Hosts;
use super::records::Records;
use crate::logs::{self, LogState, StepEnd, StepFacts, StepLog, Wire};
use crate::model::{Facts, FindingKind, Observation, Run, Secrets, Software, Step, StepInfo};
use crate::util::{Result, text};

/// Of the end of a failed step's log.
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 12;

impl RunFolder {
    /// What came of every step, in the order of the sweep. `shown_as` is the folder's path as the user gave it.
    pub fn results(&self, shown_as: &Path) -> Result<Vec<Run>> {
        let (records, mut steps) = (self.records()?, Vec::from_iter(self.plan.steps()));
        steps.sort_by_key(|step| (step.configuration, step.repeat));
        let runs = steps.par_iter().map(|step| records.results_of(*step, shown_as));
        Ok(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn results_of(&self, step: Step, shown_as: &Path) -> Result<Vec<Run>> {
        self.job_records()?.results_of(step, shown_as)
    }

    pub fn result_of_attempt(&self, step: Step, number: u32, shown_as: &Path) -> Result<Run> {
        let attempt = Attempts::list(self.step_folder(step))?.open(number)?;
        self.job_records()?.read(step, Some(&attempt), false, shown_as)
    }

    /// Of one of its results, unless that has been deleted.
    pub fn log_of(&self, run: &Run) -> Result<Option<String>> {
        let log = run.step.as_ref().and_then(|step| step.log.as_ref()).filter(|log| log.exists());
        log.map(|log| Ok(String::from_utf8_lossy(&read_unpacked(log)?).into_owned())).transpose()
    }

    /// What the nodes of one of its results said of themselves.
    pub fn description_of_hosts(&self, run: &Run) -> Result<Option<String>> {
        let (allocation, records) =
            (run.step.as_ref().map(|step| &step.allocation), self.job_records()?);
        Ok(allocation.and_then(|allocation| records.text_of(&format!("{allocation}.before"))))
    }

    /// Asks for another attempt at each step that failed, was invalid or was skipped, if its
    /// configuration is wanted.
    pub fn retry_failed(&self, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        let records = self.records()?;
        for step in self.plan.steps().filter(|step| is_wanted(step.configuration)) {
            if let Some((Some(attempt), run)) = records.history(step, self.root())?.pop()
                && !run.status().is_usable()
                && !run.is_pending()
            {
                attempt.ask_for_retry()?;
            }
        }
        records.skip_no_more(is_wanted)
    }
}

impl Records<'_> {
    fn results_of(&self, step: Step, shown_as: &Path) -> Result<Vec<Run>> {
        Ok(self.history(step, shown_as)?.into_iter().map(|(_, run)| run).collect())
    }

    /// The one that counts.
    pub fn result(&self, step: Step, shown_as: &Path) -> Result<Run> {
        Ok(self.results_of(step, shown_as)?.pop().expect("a step has a run that stands for it"))
    }

    /// A step's failed attempts that were retried, and then the one that counts. If it has yet to get
    /// that one, or was skipped, a run without a log stands for it.
    fn history(&self, step: Step, shown_as: &Path) -> Result<Vec<(Option<Attempt>, Run)>> {
        let mut attempts = match self.attempts(step)? {
            Some(all) => {
                all.numbers().iter().map(|number| all.open(*number)).collect::<Result<_>>()?
            }
            None => Vec::new(),
        };
        let is_skipped = self.skip_reason(step).is_some();
        let latest = attempts.pop_if(|latest: &mut Attempt| {
            latest.is_final() || !latest.is_superseded() && !is_skipped
        });
        let mut runs = Vec::new();
        for attempt in attempts {
            let counts_if_failed = attempt.is_moved && !attempt.is_retried;
            let run = self.read(step, Some(&attempt), !counts_if_failed, shown_as)?;
            if !run.status().is_usable() && !run.is_pending() && !run.is_unmeasured() {
                runs.push((Some(attempt), run));
                if counts_if_failed {
                    return Ok(runs);
                }
            }
        }
        let run = self.read(step, latest.as_ref(), false, shown_as)?;
        runs.push((latest, run));
        Ok(runs)
    }

    fn read(
        &self,
        step: Step,
        attempt: Option<&Attempt>,
        is_retried: bool,
        shown_as: &Path,
    ) -> Result<Run> {
        let plan = &self.folder.plan;
        let (configuration, image) = (plan.configuration(step), plan.image(step));
        let file = attempt.and_then(|attempt| attempt.log.as_deref());
        let log = attempt.map(|attempt| file.map_or_else(|| attempt.file("log"), Path::to_owned));
        let mut source = shown_as.join(STEPS).join(plan.shown_step_id(step));
        source.extend(log.as_deref().and_then(Path::file_name));
        let record = attempt.and_then(|attempt| attempt.record.as_ref());
        let hosts = record.map(|record| self.hosts(&record.allocation)).unwrap_or_default();
        let not_started = self.skip_reason(step).map_or(StepEnd::NotStarted, StepEnd::Skipped);
        let mut run = logs::read_step(StepLog {
            source: source.display().to_string(),
            file,
            facts: StepFacts {
                configuration,
                end: attempt.map_or(not_started, Attempt::end),
                log: attempt.map_or(LogState::Whole, log_state),
                is_retried,
            },
            software: &image.software,
            expects_efa: plan.cluster.efa && configuration.layout.uses_network(),
            wire: Wire {
                cluster: &plan.cluster,
                counters: &attempt.map(Attempt::counters).unwrap_or_default(),
            },
            hides_lines: self.folder.secrets().quote_log("").is_none(),
            observations: Vec::from_iter(efa_errors(&hosts.efa_errors)),
        });
        if attempt.is_some() {
            add_known_facts(&mut run.facts, &image.software, &hosts.before);
        }
        let secrets = self.folder.secrets();
        for finding in &mut run.findings {
            finding.cause = secrets.hide_in(&finding.cause);
            finding.excerpt = finding.excerpt.take().and_then(|line| secrets.quote_log(&line));
        }
        let layout = configuration.layout;
        run.step = Some(StepInfo {
            id: plan.shown_step_id(step),
            folder: shown_as.to_owned(),
            configuration: step.configuration,
            image: image.name.clone(),
            nodes: layout.nodes,
            ranks: layout.ranks(),
            placement: layout.placement,
            variant: configuration.variant.clone(),
            repeat: step.repeat,
            is_retried,
            duration: record.map(|it| Duration::from_secs(it.seconds())),
            started: record.and_then(|it| jiff::Timestamp::from_second(it.started as i64).ok()),
            job_id: record.map(|record| record.job_id.clone()).filter(|id| !id.is_empty()),
            allocation: record.map(|record| record.allocation.clone()).unwrap_or_default(),
            sweep: plan.name.clone(),
            labels: plan.labels.clone(),
            node_list: record.map(|record| record.nodes.clone()).unwrap_or_default(),
            end_of_log: file
                .filter(|_| !run.status().is_usable())
                .and_then(|log| end_of_log(log, secrets)),
            log,
            env: configuration.env.clone(),
            method: logs::method_of(configuration)?,
            threshold_percent: configuration.threshold_percent,
        });
        Ok(run)
    }
}

fn log_state(attempt: &Attempt) -> LogState {
    let Some(log) = &attempt.log else { return LogState::Gone };
    let written = attempt.record.as_ref().map_or(0, |record| record.log_bytes);
    match log.metadata().map(|metadata| metadata.len()) {
        Ok(length) if is_packed(log) || length >= written => LogState::Whole,
        Ok(1..) => LogState::Shortened,
        _ => LogState::Gone,
    }
}

/// The last lines of a step's log, unless they may show a secret.
fn end_of_log(log: &Path, secrets: &Secrets) -> Option<String> {
    let (start, mut tail) = skip_to_tail(log).ok()?;
    let mut bytes = Vec::new();
    tail.read_to_end(&mut bytes).ok()?;
    let text = secrets.quote_log(&String::from_utf8_lossy(&bytes))?;
    // A line that is cut may begin with the end of a secret.
    let lines: Vec<_> = text.lines().skip(usize::from(start > 0)).map(text::printable).collect();
    Some(lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
}

/// Where the tail begins, and a reader of it.
fn skip_to_tail(log: &Path) -> Result<(u64, Box<dyn Read>)> {
    if is_packed(log) {
        let start = io::copy(&mut open_unpacked(log)?, &mut io::sink())?.saturating_sub(TAIL_BYTES);
        let mut unpacked = open_unpacked(log)?;
        io::copy(&mut unpacked.by_ref().take(start), &mut io::sink())?;
        return Ok((start, unpacked));
    }
    let mut file = fs_err::File::open(log)?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    Ok((start, Box::new(file.take(TAIL_BYTES))))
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
    facts.instance =
        hosts.distinct("instance").filter(|name| name.contains("xlarge")).or(facts.instance.take());
    if facts.hosts.is_empty() {
        facts.hosts = hosts.values("kernel").map(|(host, _)| host.to_owned()).collect();
    }
}

fn efa_errors(errors: &[String]) -> Option<Observation> {
    let errors = Some(errors).filter(|errors| !errors.is_empty())?;
    let cause = format!(
        "EFA's error counters rose during this step's job: {}",
        text::shorten(&errors.join(", "), 300)
    );
    Some(Observation::new(FindingKind::EfaErrors, cause).remedy("suspect those nodes before a pin"))
}
