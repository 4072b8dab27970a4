//! A log that has been read, and can still take in the side files of its launches.

use super::error_lines::ErrorLine;
use super::evidence::uses_network;
use super::splitter;
use super::validity::{self, ObservedRun};
use crate::model::{Facts, FindingKind, Run};
use crate::suites::LogHints;
use crate::util::Result;

pub struct Log(Vec<ObservedRun>);

impl Log {
    /// `name` becomes the source of its runs.
    pub fn read(name: &str, input: impl std::io::Read, hints: LogHints) -> Result<Self> {
        splitter::split(name, input, hints).map(Self)
    }

    /// Whether it has only what libraries and launchers print, and nothing of a benchmark.
    pub fn has_only_messages(&self) -> bool {
        matches!(&self.0[..], [only] if !only.has_benchmark)
    }

    /// Whether it is what NCCL_DEBUG_FILE names.
    pub fn is_debug_file(&self) -> bool {
        let is_of_others = |line: &ErrorLine| line.is_fatal && !line.raw.contains("NCCL WARN");
        self.has_only_messages()
            && self.0[0].uses_nccl
            && !self.0[0].errors.all.iter().any(is_of_others)
    }

    /// Whether it has a line that no run survives.
    pub fn has_fatal_error(&self) -> bool {
        self.0.iter().flat_map(|run| &run.errors.all).any(|line| line.is_fatal)
    }

    pub fn shows_failure(&self) -> bool {
        self.0.iter().any(ObservedRun::shows_failure)
    }

    pub fn run_count(&self) -> usize {
        self.0.len()
    }

    pub fn facts(&self, run: usize) -> &Facts {
        &self.0[run].run.facts
    }

    /// Whether that run is of a benchmark that can have a debug file.
    pub fn may_use_nccl(&self, run: usize) -> bool {
        let run = &self.0[run];
        run.has_benchmark && (run.uses_nccl || run.run.facts.transport.is_none())
    }

    pub fn is_whole(&self, run: usize) -> bool {
        self.0[run].is_whole()
    }

    /// Adds what a file with only messages shows to one of this log's runs.
    pub fn absorb(&mut self, run: usize, side_file: Self) {
        for side in side_file.0 {
            absorb(&mut self.0[run], side);
        }
    }

    pub fn into_runs(self) -> Vec<Run> {
        self.0.into_iter().map(|run| validity::decide(run, None)).collect()
    }
}

fn absorb(observed: &mut ObservedRun, side: ObservedRun) {
    let Run { source: file, facts: shown, .. } = side.run;
    add_facts(&mut observed.run.facts, shown);
    observed.errors.absorb(side.errors, &file);
    observed.gin.absorb(side.gin);
    observed.expects_efa |= side.expects_efa;
    if observed.run.facts.transport.is_some() {
        observed.observations.retain(|seen| seen.kind != FindingKind::TransportUnknown);
    }
    let is_news = uses_network(&observed.run) && !observed.has(FindingKind::SocketFallback);
    let sockets = side.observations.into_iter().find(|it| it.kind == FindingKind::SocketFallback);
    if let Some(mut sockets) = sockets.filter(|_| is_news) {
        sockets.cause += &format!(" (in {file})");
        observed.observations.push(sockets);
    }
}

fn add_facts(facts: &mut Facts, mut shown: Facts) {
    // One rank on sockets is enough to slow all of them down.
    if facts.transport.is_none() || shown.is_over_sockets() {
        facts.transport = shown.transport;
    }
    if facts.defaults.is_empty() {
        facts.defaults = shown.defaults;
    }
    facts.instance = facts.instance.take().or(shown.instance);
    facts.efa_devices = facts.efa_devices.max(shown.efa_devices);
    facts.loaded.append(&mut shown.loaded);
    for (name, version) in shown.versions {
        facts.versions.entry(name).or_insert(version);
    }
    for (name, value) in shown.arguments {
        facts.arguments.entry(name).or_insert(value);
    }
}
