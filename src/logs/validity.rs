//! The one place that decides what a log's observations make of its run.

use std::collections::BTreeSet;

use super::diagnosis::{self, Circumstances, Role};
use super::error_lines::{ErrorLine, ErrorLines};
use super::gin::GinEvidence;
use crate::model::{
    Configuration, FAILURES_ALIKE, Facts, Finding, FindingKind, Layout, Observation, Placement,
    Run, SkipReason, Status,
};

/// A run with all that was seen of it, and no status yet.
#[derive(Default)]
pub struct ObservedRun {
    pub run: Run,
    pub observations: Vec<Observation>,
    pub errors: ErrorLines,
    pub gin: GinEvidence,
    /// Whether any line is the benchmark's own.
    pub has_benchmark: bool,
    pub uses_nccl: bool,
    /// Whether its causes must do without the log's own words.
    pub hides_lines: bool,
    /// The launcher's task that printed its rows, where the lines are tagged.
    pub task: Option<u32>,
    /// Whether any line was taken as a row, even if it was dropped later.
    pub has_rows: bool,
    /// Whether the plan, the user or the log itself says that it should have used EFA.
    pub expects_efa: bool,
}

/// How a step's process ended, by its record.
#[derive(Clone, Copy)]
pub enum StepEnd {
    NotStarted,
    Skipped(SkipReason),
    /// Or still running. It says nothing of the benchmark.
    Interrupted,
    /// Its record is damaged.
    Unknown,
    TimedOut,
    Exited(i32),
}

/// A step's log, against what the step wrote.
#[derive(Clone, Copy, PartialEq)]
pub enum LogState {
    Whole,
    Shortened,
    /// Deleted or emptied.
    Gone,
}

/// What the plan and the record tell of a step.
pub struct StepFacts<'a> {
    pub configuration: &'a Configuration,
    pub end: StepEnd,
    pub log: LogState,
    pub is_retried: bool,
}

fn status_of(kind: &FindingKind, expects_efa: bool) -> Status {
    use FindingKind::*;
    match kind {
        BelowMinimum | EndedEarly | ExitCode | Interrupted | ResultLost | NcclTestFailure
        | NoRows | Skipped | TimedOut | UnreadableLog | Catalogued(_) => Status::Failed,
        WrongGinBackend | WrongRanks | WrongTest | WrongValues | WrongVersion => Status::Invalid,
        LastLine | StoppedAfterEnd => Status::Ok,
        SocketFallback if expects_efa => Status::Invalid,
        EfaUnused => Status::Invalid,
        Collapse | EfaUnproven | GinUnproven | IdleNic | Retransmissions | WeakNic => Status::Ok,
        CutShort | Interleaved | LogCapped | LostRows | MissingRows => Status::Incomplete,
        AmbiguousTest | CasesDropped | EfaErrors | NotANumber | OtherTest | RatesRecomputed
        | SharedGpu | SingleRank | SizeIsThreads | SizesDropped | SocketFallback
        | TransportUnknown => Status::Ok,
    }
}

fn finding(
    Observation { kind, cause, remedy, line, excerpt }: Observation,
    status: Status,
) -> Finding {
    Finding { kind, status, cause, remedy, line, excerpt }
}

impl ObservedRun {
    pub fn has(&self, kind: FindingKind) -> bool {
        self.observations.iter().any(|seen| seen.kind == kind)
    }

    pub fn is_whole(&self) -> bool {
        self.run.printed_rows > 0 && !self.has(FindingKind::CutShort)
    }

    /// Whether its error lines say that the run failed.
    pub fn shows_failure(&self) -> bool {
        self.diagnosis(None).iter().any(|(_, role)| *role == Role::Failure)
    }

    fn diagnosis(&self, step: Option<&StepFacts>) -> Vec<(&ErrorLine, Role)> {
        if self.errors.all.is_empty() {
            return Vec::new();
        }
        let end = step.map(|step| step.end);
        let metrics = step.and_then(|step| step.configuration.metrics.as_deref());
        let only_passes = metrics.is_some_and(<[_]>::is_empty);
        let has_wrong_values = self.has(FindingKind::WrongValues)
            || self
                .errors
                .all
                .iter()
                .any(|line| line.signature.id.parse() == Ok(FindingKind::WrongValues));
        let circumstances = Circumstances {
            is_whole: self.is_whole() || only_passes && matches!(end, Some(StepEnd::Exited(0))),
            has_rows: self.has_rows,
            has_wrong_values,
            fell_back: self.expects_efa && self.has(FindingKind::SocketFallback),
            exited_with_error: matches!(end, Some(StepEnd::Exited(code)) if code != 0),
            timed_out: matches!(end, Some(StepEnd::TimedOut)),
        };
        diagnosis::diagnose(&self.errors, circumstances)
    }

    /// With whether it only echoes how the process ended.
    fn finding_of(&self, line: &ErrorLine, role: Role) -> (Finding, bool) {
        let mut seen = line.observation(self.errors.has_debug, !self.hides_lines);
        let status = match role {
            Role::Failure => Status::Failed,
            Role::Invalid | Role::FallbackReason => Status::Invalid,
            Role::Incomplete => Status::Incomplete,
            Role::Survived => {
                seen.cause = format!("the run went on despite this error: {}", seen.cause);
                Status::Ok
            }
            Role::Related => {
                seen.cause = format!("this may be related: {}", seen.cause);
                Status::Ok
            }
        };
        (finding(seen, status), line.signature.launcher_echo)
    }

    /// Where all that is known is that the run ended with an error, its last line is the best lead.
    fn last_words(&self, findings: &[(Finding, bool)]) -> Option<Observation> {
        use FindingKind::{EndedEarly, ExitCode, NoRows};
        let (line, text) = self.errors.last_words.as_ref().filter(|_| !self.hides_lines)?;
        let (first, is_echo) = findings.first()?;
        let is_unexplained = first.status == Status::Failed
            && (*is_echo || [EndedEarly, ExitCode, NoRows].contains(&first.kind));
        let cause = "this is the last line that it printed";
        is_unexplained.then(|| Observation::new(FindingKind::LastLine, cause).at(*line, text))
    }

    /// What the log alone shows, each with whether it only echoes how the process ended.
    fn findings_of_log(&self, step: Option<&StepFacts>) -> Vec<(Finding, bool)> {
        let (reasons, failures): (Vec<_>, Vec<_>) =
            self.diagnosis(step).into_iter().partition(|(_, role)| *role == Role::FallbackReason);
        let has_failed = failures.iter().any(|(_, role)| *role == Role::Failure);
        let has_lost_rows = self.has(FindingKind::LostRows) || self.has(FindingKind::Interleaved);
        let is_lack =
            |kind: &FindingKind| matches!(kind, FindingKind::CutShort | FindingKind::NoRows);
        // A failure explains why results are lacking, and a lost row explains a gap.
        let is_explained = |seen: &&Observation| {
            has_failed && is_lack(&seen.kind)
                || has_lost_rows && seen.kind == FindingKind::MissingRows
        };
        let observed = self.observations.iter().filter(|seen| !is_explained(seen));
        let observed = observed.map(|seen| {
            (finding(seen.clone(), status_of(&seen.kind, self.expects_efa)), is_lack(&seen.kind))
        });
        let known = |(line, role)| self.finding_of(line, role);
        let mut all = Vec::from_iter(
            failures.into_iter().map(known).chain(observed).chain(reasons.into_iter().map(known)),
        );
        if self.run.printed_rows == 0 && all.iter().all(|(finding, _)| finding.status == Status::Ok)
        {
            all.push((
                finding(
                    Observation::cut_short("the log ends before any result"),
                    Status::Incomplete,
                ),
                true,
            ));
        }
        all
    }
}

/// Gives a run its findings, the worst first.
pub fn decide(observed: ObservedRun, step: Option<&StepFacts>) -> Run {
    let mut findings = observed.findings_of_log(step);
    if let Some(step) = step {
        add_ending(&mut findings, &observed.run, step);
    }
    findings.extend(observed.last_words(&findings).map(|seen| (finding(seen, Status::Ok), false)));
    let mut run = observed.run;
    run.facts.processes.clear();
    run.findings = findings.into_iter().map(|(finding, _)| finding).collect();
    // A failed run's log is cut, so it can't tell how many ranks there were.
    let planned = step.filter(|_| run.status().is_usable()).map(|step| step.configuration.layout);
    let mismatch = planned.and_then(|layout| wrong_layout(&run.facts, layout));
    run.findings.extend(mismatch.map(|seen| finding(seen, Status::Invalid)));
    run.facts.gin_backends = observed.gin.backends();
    let configuration = step.map(|step| step.configuration);
    let unproven = observed.gin.unproven(&run, configuration).filter(|_| run.status().is_usable());
    for seen in observed.gin.wrong_backend(configuration).into_iter().chain(unproven) {
        let status = status_of(&seen.kind, observed.expects_efa);
        run.findings.push(finding(seen, status));
    }
    run.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    run
}

/// A step of ours that was cut short is never a data point, however good its rows look.
fn add_ending(findings: &mut Vec<(Finding, bool)>, run: &Run, step: &StepFacts) {
    use FindingKind::{CutShort, Interleaved, LostRows, MissingRows};
    let has = |kind| findings.iter().any(|(finding, _)| finding.kind == kind);
    // A wrong version is found by comparing with the plan, and doesn't explain how the process ended.
    let is_cause = |finding: &Finding| {
        !finding.status.is_usable() && finding.kind != FindingKind::WrongVersion
    };
    let has_cause = findings.iter().any(|(finding, _)| is_cause(finding));
    let ending = |kind, cause: &str, remedy: &str| Observation::new(kind, cause).remedy(remedy);
    let run_alone = "run it alone with its script, which is in the run folder's `scripts`";
    let retry = "`fabricbench run --retry-failed` on the folder runs it";
    let metrics = step.configuration.metrics.as_deref();
    let lacks_rows = run.printed_rows == 0
        || [CutShort, Interleaved, LostRows, MissingRows].into_iter().any(has);
    let ending = match step.end {
        StepEnd::NotStarted => Observation::new(FindingKind::Interrupted, "it has not run"),
        StepEnd::Skipped(reason) => {
            let why = match reason {
                SkipReason::FailsAlike => {
                    format!("its first {FAILURES_ALIKE} repeats failed alike")
                }
                SkipReason::FailFast => "--fail-fast stopped the run".to_owned(),
            };
            ending(FindingKind::Skipped, &format!("it was skipped, as {why}"), retry)
        }
        // An interruption says nothing of the benchmark, but wrong values before it do.
        StepEnd::Interrupted | StepEnd::Unknown
            if step.is_retried && has(FindingKind::WrongValues) =>
        {
            return findings.retain(|(_, is_echo)| !is_echo);
        }
        StepEnd::Interrupted => ending(
            FindingKind::Interrupted,
            "the step was interrupted, or is still running",
            "`fabricbench run` on the folder finishes it",
        ),
        StepEnd::Unknown => ending(
            FindingKind::ResultLost,
            "the record of how it ended is damaged",
            "`fabricbench run` on the folder runs it again",
        ),
        StepEnd::TimedOut => {
            let seconds = step.configuration.timeout_seconds;
            let cause =
                format!("it was stopped at its time-out of {seconds} s: it hung, or needs longer");
            ending(
                FindingKind::TimedOut,
                &cause,
                "raise `timeout`, or use fewer sizes and iterations",
            )
        }
        _ if has_cause => return,
        // A command without metrics only passes or fails.
        StepEnd::Exited(0) if metrics.is_some_and(<[_]>::is_empty) => {
            return findings.retain(|(_, is_echo)| !is_echo);
        }
        StepEnd::Exited(0)
            if step.log == LogState::Gone || step.log == LogState::Shortened && lacks_rows =>
        {
            let cause = "it ran to its end, but its log has been deleted or cut since";
            ending(FindingKind::ResultLost, cause, &format!("restore the log; or {retry} again"))
        }
        // Nothing in a command's own output tells how many values it printed.
        StepEnd::Exited(0) if has(FindingKind::LogCapped) && (lacks_rows || metrics.is_some()) => {
            let cause = "it printed more than a log may hold, and results may have been left out";
            ending(FindingKind::LogCapped, cause, "make it print less, or raise `max_log_size`")
        }
        StepEnd::Exited(0) if run.printed_rows == 0 => {
            ending(FindingKind::NoRows, "it exited with 0 but printed no result", run_alone)
        }
        StepEnd::Exited(0) if has(FindingKind::CutShort) => {
            ending(FindingKind::EndedEarly, "it exited with 0 before its last result", run_alone)
        }
        StepEnd::Exited(0) => return,
        StepEnd::Exited(code) => {
            ending(FindingKind::ExitCode, &format!("it exited with {code}"), run_alone)
        }
    };
    findings.retain(|(_, is_echo)| !is_echo || ending.kind == FindingKind::EndedEarly);
    let is_time_out = ending.kind == FindingKind::TimedOut;
    findings.insert(0, (finding(ending, Status::Failed), false));
    // An error can leave the other ranks waiting, and sockets are slow. The time-out is then only their consequence.
    let came_first = |(finding, _): &(Finding, bool)| {
        is_cause(finding)
            && (finding.status == Status::Failed || finding.kind == FindingKind::SocketFallback)
    };
    if is_time_out && let Some(at) = findings[1..].iter().position(came_first) {
        findings[0].0.cause = format!("then {}", findings[0].0.cause);
        findings[0].0.remedy = None;
        findings[..at + 2].rotate_right(1);
        findings[0].0.status = Status::Failed;
    }
}

fn wrong_layout(facts: &Facts, planned: Layout) -> Option<Observation> {
    let group =
        facts.group_ranks.or(facts.ranks).filter(|_| planned.placement == Placement::NetworkOnly);
    let counts = [
        ("ranks", facts.ranks, planned.ranks()),
        ("nodes", facts.nodes, planned.nodes),
        ("ranks in a group", group, planned.group_ranks()),
    ];
    counts.into_iter().find_map(|(what, found, planned)| {
        let found = found.filter(|found| *found != planned)?;
        Some(wrong_ranks(format!(
            "it ran with {found} {what}, not the {planned} that were planned"
        )))
    })
}

/// Only one task of a job prints nccl-tests' table, so tables from several are of copies that never met.
pub fn mark_copies(runs: &mut [ObservedRun]) {
    let lone_task = |it: &ObservedRun| {
        it.task.filter(|_| it.run.suite == "nccl" && it.run.facts.nodes == Some(1))
    };
    let tasks = BTreeSet::from_iter(runs.iter().filter_map(lone_task)).len();
    for copy in runs.iter_mut().filter(|it| tasks > 1 && lone_task(it).is_some()) {
        let cause = format!("{tasks} independent copies ran, and not one job of all their ranks");
        copy.observations.push(wrong_ranks(cause));
    }
}

pub fn wrong_ranks(cause: String) -> Observation {
    Observation::new(FindingKind::WrongRanks, cause)
        .remedy("check that the benchmark was built with MPI, and `mpi` under `cluster`")
}
