//! A step's log, read with all that the plan and the step's record add to it.

use std::path::Path;

use rayon::iter::Either;
use rayon::prelude::*;

use super::{Attempt, Hosts, Outcome, RunFolder, STEPS};
use crate::config::{Result, text};
use crate::measurement::{Finding, Placement, Run, Setting, Status};
use crate::suites::Layout;
use crate::suites::log::{self, Hints};
use crate::sweep::{Configuration, Step};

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
        let source = shown_as
            .join(attempt.log.strip_prefix(&self.root).unwrap_or(&attempt.log))
            .display()
            .to_string();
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
        for (name, version) in &image.software.versions {
            run.facts.versions.entry(name.clone()).or_insert_with(|| version.to_string());
        }
        if let Some(record) = &attempt.record {
            self.add_hosts(&mut run, &record.allocation);
        }
        run.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        Run { setting: Some(self.setting(step)), ..run }
    }

    /// The latest attempt at each step, in the order of the sweep; and, as runs without a log, the
    /// steps that have had none.
    pub fn results(&self, shown_as: &Path) -> Result<(Vec<Run>, Vec<Run>)> {
        let mut steps: Vec<_> = self.plan.steps().collect();
        steps.sort_by_key(|step| (step.configuration, step.repeat));
        let attempts = steps.par_iter().map(|step| Ok((*step, self.latest_attempt(*step)?)));
        let read = |(step, attempt): (Step, Option<Attempt>)| match attempt {
            Some(attempt) => Either::Left(self.result(step, &attempt, shown_as)),
            None => {
                let finding = Finding::new(Finding::INTERRUPTED, Status::Failed, "it has not run");
                let source = shown_as.join(STEPS).join(self.plan.step_id(step));
                let run = without_log(self.plan.configuration(step), source.display(), finding);
                Either::Right(Run { setting: Some(self.setting(step)), ..run })
            }
        };
        Ok(attempts.collect::<Result<Vec<_>>>()?.into_par_iter().partition_map(read))
    }

    fn setting(&self, step: Step) -> Setting {
        let Configuration { layout, variant, .. } = self.plan.configuration(step);
        Setting {
            step: self.plan.step_id(step),
            configuration: step.configuration,
            image: self.plan.image(step).name.clone(),
            nodes: layout.nodes,
            ranks: layout.ranks(),
            placement: layout.placement,
            variant: variant.clone(),
            repeat: step.repeat,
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

/// A step is one launch, so a second run in its log means that its ranks didn't find each other.
fn sole_run(runs: Vec<Run>) -> Run {
    let copies = runs.len();
    let mut runs = runs.into_iter();
    let mut run = runs.next().unwrap_or_default();
    if copies > 1 {
        let others: Vec<_> = runs
            .flat_map(|other| other.findings)
            .filter(|finding| finding.status == Status::Failed)
            .collect();
        run.findings.extend(others.into_iter().take(1));
        run.findings.push(wrong_ranks(format!(
            "the log holds {copies} runs, from processes that each ran alone"
        )));
    }
    run
}

fn judge_ending(run: &mut Run, attempt: &Attempt, configuration: &Configuration) {
    let failed = |id, cause: String, remedy: &str| {
        Some(Finding::new(id, Status::Failed, cause).remedy(remedy))
    };
    let has_cause = !run.status().is_usable();
    let is_cut = run.has_finding("cut-short");
    let ending = match attempt.record.as_ref().map(|record| (record.outcome, record.exit_code)) {
        None | Some((Outcome::Interrupted, _)) => failed(
            Finding::INTERRUPTED,
            "the step was interrupted, or is still running".to_owned(),
            "`fabricbench run` on the folder finishes it",
        ),
        Some((Outcome::TimedOut, _)) => {
            let cause = format!(
                "it was stopped at its time-out of {} s: it hung, or needs longer",
                configuration.timeout_seconds
            );
            failed("timed-out", cause, "raise `timeout`, or use fewer sizes and iterations")
        }
        _ if has_cause => None,
        Some((_, 0))
            if configuration.metrics.as_ref().is_some_and(|metrics| metrics.is_empty()) =>
        {
            run.findings.retain(|finding| finding.id != "cut-short");
            None
        }
        Some((_, 0)) if run.printed_rows == 0 => {
            failed("no-rows", "it exited with 0 but printed no result".to_owned(), "read its log")
        }
        Some((_, 0)) if is_cut => failed(
            "ended-early",
            "it exited with 0 before its last result".to_owned(),
            "read the end of its log",
        ),
        Some((_, 0)) => None,
        Some((_, code)) => {
            failed("exit-code", format!("it exited with {code}"), "read the end of its log")
        }
    };
    if let Some(ending) = ending {
        // What the launcher prints when we stop a step only repeats this.
        let echoes: &[&str] = if ending.id == "ended-early" {
            &[]
        } else {
            &["stopped", "rank-failed", "cut-short", "no-rows"]
        };
        run.findings.retain(|finding| !echoes.contains(&finding.id.as_str()));
        run.findings.insert(0, ending);
    }
}

fn judge_layout(run: &mut Run, planned: Layout) {
    if !run.status().is_usable() {
        return;
    }
    let facts = &run.facts;
    let group =
        facts.group_ranks.or(facts.ranks).filter(|_| planned.placement == Placement::NetworkOnly);
    let counts = [
        ("ranks", facts.ranks, planned.ranks()),
        ("nodes", facts.nodes, planned.nodes),
        ("ranks in a group", group, planned.nodes),
    ];
    let mismatch = counts.into_iter().find_map(|(what, found, planned)| {
        found
            .filter(|found| *found != planned)
            .map(|found| format!("it ran with {found} {what}, not the {planned} that were planned"))
    });
    run.findings.extend(mismatch.map(wrong_ranks));
}

fn wrong_ranks(cause: String) -> Finding {
    Finding::new("wrong-ranks", Status::Invalid, cause)
        .remedy("check that the benchmark was built with MPI, and `mpi` under `cluster`")
}
