use std::io::Write;
use std::path::PathBuf;

use super::{Outcome, ui};
use crate::config::Result;
use crate::launch::{Follower, JobProgress};
use crate::report::{Format, Sheet};
use crate::store::RunFolder;

/// Show how far a run has come
///
/// Exits with 1 if a step has failed so far.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// How to print it
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let folder = RunFolder::open(&arguments.folder)?;
    let mut follower = Follower::new(&folder)?;
    let is_queue_known = follower.missing_steps() == 0
        || follower.ask_queue().inspect_err(|error| ui::warn(error)).is_ok();
    let mut sheet =
        Sheet::new(&["job", "nodes", "steps", "finished", "failed", "state", "id", "reason"]);
    for progress in &follower.jobs {
        let JobProgress { job, finished, failed, queued, .. } = progress;
        let state = match queued {
            Some(queued) if progress.is_active() || *finished < job.steps.len() => {
                queued.state.to_lowercase()
            }
            _ if *finished == job.steps.len() => "done".to_owned(),
            _ => if is_queue_known { "not queued" } else { "unknown" }.to_owned(),
        };
        let counts = [job.nodes as usize, job.steps.len(), *finished, *failed]
            .map(|count| count.to_string());
        let (id, reason) = queued
            .clone()
            .map(|queued| (queued.id, queued.reason.replace("None", "")))
            .unwrap_or_default();
        sheet.add([job.name.clone()].into_iter().chain(counts).chain([state, id, reason]));
    }
    if arguments.format.is_for_people() { sheet.without_empty_columns() } else { sheet }
        .write(out, arguments.format)?;
    out.flush()?;
    if follower.missing_steps() > 0 {
        ui::hint(format!(
            "`fabricbench run {}` follows the run, and submits what is not queued",
            ui::path(folder.root())
        ));
    }
    Ok(if follower.jobs.iter().any(|job| job.failed > 0) { Outcome::No } else { Outcome::Fine })
}
