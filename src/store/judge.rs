//! Whether a step's log is of what its plan asked for, and ended as it should.

use super::{Attempt, Outcome};
use crate::config::Version;
use crate::measurement::{Finding, Placement, Run, Status};
use crate::suites::{Layout, Software};
use crate::sweep::Configuration;

/// The libraries whose logs name the very release that was loaded.
const CHECKED_LIBRARIES: [&str; 3] = ["nccl", "nvshmem", "aws-ofi-nccl"];

/// A step is one launch, so a second run in its log means that its ranks didn't find each other.
pub fn sole_run(runs: Vec<Run>) -> Run {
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

pub fn judge_ending(run: &mut Run, attempt: &Attempt, configuration: &Configuration) {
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

pub fn judge_layout(run: &mut Run, planned: Layout) {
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

/// Another copy of a library can shadow the image's, and is then measured in its place.
pub fn judge_versions(run: &mut Run, software: &Software) {
    let shown = run
        .facts
        .versions
        .iter()
        .chain(run.facts.loaded.iter().map(|(name, version)| (name, version)));
    let mut libraries = shown.filter(|(name, _)| CHECKED_LIBRARIES.contains(&name.as_str()));
    let contradiction = libraries.find_map(|(name, loaded)| {
        let declared = software.versions.get(name)?;
        // A build may add anything to its number, as in 1.9.2-aws or 1.14.0a1.
        let number = loaded.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let number: Version = number.trim_end_matches('.').parse().ok()?;
        let differs = number.numbers().iter().zip(declared.numbers()).any(|(a, b)| a != b);
        differs.then(|| format!("it loaded {name} {loaded}, but its image should have {declared}"))
    });
    run.findings.extend(contradiction.map(|cause| {
        Finding::new("wrong-version", Status::Invalid, cause).remedy(
            "look for another copy of the library in LD_LIBRARY_PATH, LD_PRELOAD or a mount; or correct the sweep's `versions`",
        )
    }));
}
