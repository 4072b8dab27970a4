//! A step's log, read with all that the plan and the step's record add to it.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::judge::{judge_ending, judge_layout, judge_versions, sole_run};
use super::{Attempt, Hosts, RunFolder, STEPS};
use crate::config::{Result, text};
use crate::measurement::{Finding, Run, Setting, Status};
use crate::suites::log::{self, Hints};
use crate::sweep::{Configuration, Step};

/// Of the end of a failed step's log.
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 12;

/// The host's side of the stack, by its key in the hosts file.
pub const HOST_VERSIONS: [&str; 3] = ["driver", "kernel", "efa-module"];

impl RunFolder {
    /// `shown_as` is the folder's path as the user gave it.
    pub fn result(&self, step: Step, attempt: &Attempt, shown_as: &Path) -> Run {
        let (configuration, image) = (self.plan.configuration(step), self.plan.image(step));
        let layout = configuration.layout;
        let hints = Hints {
            benchmark: Some(&configuration.benchmark),
            is_our_step: true,
            expects_efa: self.plan.cluster.efa && layout.nodes > 1,
            nvshmem: image.software.versions.get("nvshmem"),
            metrics: configuration.metrics.as_ref(),
        };
        let source = self.shown_folder(step, shown_as).join(format!("{}.log", attempt.number));
        let source = source.display().to_string();
        let runs = fs_err::File::open(&attempt.log)
            .map_err(Into::into)
            .and_then(|file| log::read(&source, file, hints));
        let mut run = match runs {
            Ok(runs) => sole_run(runs),
            Err(error) => {
                let finding = Finding::new("unreadable-log", Status::Failed, error.message);
                without_log(configuration, source, finding)
            }
        };
        judge_ending(&mut run, attempt, configuration);
        judge_layout(&mut run, layout);
        judge_versions(&mut run, &image.software);
        for (name, version) in &image.software.versions {
            run.facts.versions.entry(name.clone()).or_insert_with(|| version.to_string());
        }
        if let Some(record) = &attempt.record {
            self.add_hosts(&mut run, &record.allocation);
        }
        run.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        for finding in &mut run.findings {
            finding.cause = self.secrets().hide_in(&finding.cause);
            finding.excerpt =
                finding.excerpt.take().and_then(|line| self.secrets().quote_log(&line));
        }
        Run {
            setting: Some(Setting { log: Some(attempt.log.clone()), ..self.setting(step) }),
            ..run
        }
    }

    /// What came of every step, in the order of the sweep.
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
        let earlier = latest.as_ref().map_or(0, |own| own.number - u32::from(!own.is_superseded));
        let retried = |number| {
            let attempt = Attempt::open(&self.step_folder(step), number).ok()?;
            let mut run = self.result(step, &attempt, shown_as);
            // An interruption says nothing of the benchmark, but wrong values before it do.
            if run.has_finding(Finding::WRONG_VALUES) {
                run.findings.retain(|finding| finding.id != Finding::INTERRUPTED);
            }
            run.setting.as_mut()?.is_retried = true;
            (!run.status().is_usable() && !run.is_pending()).then_some(run)
        };
        let mut runs = Vec::from_iter((1..=earlier).filter_map(retried));
        runs.push(match latest.filter(|own| !own.is_superseded) {
            Some(attempt) => self.result(step, &attempt, shown_as),
            None => {
                let finding = Finding::new(Finding::INTERRUPTED, Status::Failed, "it has not run");
                let source = self.shown_folder(step, shown_as);
                let run = without_log(self.plan.configuration(step), source.display(), finding);
                Run { setting: Some(self.setting(step)), ..run }
            }
        });
        Ok(runs)
    }

    pub fn result_of_attempt(&self, step: Step, number: u32, shown_as: &Path) -> Result<Run> {
        Ok(self.result(step, &Attempt::open(&self.step_folder(step), number)?, shown_as))
    }

    /// The last lines of the log of one of its steps, unless they may show a secret.
    pub fn end_of_log(&self, run: &Run) -> Option<String> {
        let mut file = std::fs::File::open(run.setting.as_ref()?.log.as_ref()?).ok()?;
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

    fn shown_folder(&self, step: Step, shown_as: &Path) -> PathBuf {
        shown_as.join(STEPS).join(self.plan.shown_step_id(step))
    }

    fn setting(&self, step: Step) -> Setting {
        let configuration = self.plan.configuration(step);
        let layout = configuration.layout;
        Setting {
            step: self.plan.shown_step_id(step),
            configuration: step.configuration,
            image: self.plan.image(step).name.clone(),
            nodes: layout.nodes,
            ranks: layout.ranks(),
            placement: layout.placement,
            variant: configuration.variant.clone(),
            repeat: step.repeat,
            is_retried: false,
            log: None,
            env: configuration.env.clone(),
            method: configuration.method(),
            threshold_percent: configuration.threshold_percent,
        }
    }

    fn add_hosts(&self, run: &mut Run, allocation: &str) {
        let [before, after] = ["before", "after"]
            .map(|when| Hosts::read(&self.jobs().join(format!("{allocation}.{when}"))));
        run.facts.versions.extend(
            HOST_VERSIONS.iter().filter_map(|key| Some(((*key).to_owned(), before.distinct(key)?))),
        );
        if run.facts.hosts.is_empty() {
            run.facts.hosts = before.values("kernel").map(|(host, _)| host.to_owned()).collect();
        }
        let errors = after.errors_since(&before);
        if !errors.is_empty() {
            let cause = format!(
                "EFA's error counters rose during this step's job: {}",
                text::shorten(&errors.join(", "), 300)
            );
            run.findings.push(
                Finding::new("efa-errors", Status::Ok, cause)
                    .remedy("suspect those nodes before a pin"),
            );
        }
    }
}

fn without_log(configuration: &Configuration, source: impl ToString, finding: Finding) -> Run {
    let (suite, test) = configuration.benchmark.split_once('/').unwrap_or_default();
    Run {
        source: source.to_string(),
        index: 1,
        suite: suite.to_owned(),
        test: test.to_owned(),
        findings: vec![finding],
        ..Run::default()
    }
}
