//! The seam between the loops of running and analysing, and the terminal.

use std::path::Path;

use crate::model::{Job, Stop};
use crate::stack::Stack;
use crate::store::RunFolder;
use crate::util::{Error, Result, files};

/// How following a run ended.
#[derive(Debug, PartialEq)]
pub enum Ending {
    Finished,
    /// Jobs are still under way, or wait for room in the queue.
    Detached {
        unsubmitted: usize,
    },
    /// Nothing is under way, and steps are missing: because someone said so, or because jobs can't run.
    Cancelled,
    GivenUp,
    /// The same, because a limit leaves no room for them.
    Stopped(Stop),
}

pub trait Driver {
    /// Runs what the folder still lacks.
    fn run(&mut self, folder: RunFolder) -> Result<(RunFolder, Ending)>;

    /// The limit that would probably cut these new jobs of the run short.
    fn obstacle_to(&self, _folder: &RunFolder, _jobs: &[Job]) -> Result<Option<Stop>> {
        Ok(None)
    }

    fn build(&mut self, stack: &Stack, file: &Path) -> Result<()>;

    fn say(&mut self, message: String);

    fn warn(&mut self, message: String);
}

/// For a loop that can't go on before this run has ended.
pub fn unfinished_run(folder: &RunFolder, ending: &Ending) -> Error {
    let shown = files::shown(folder.root()).display();
    if let Ending::Stopped(stop) = ending {
        let more = if *stop == Stop::Budget { " with a higher --max-node-hours" } else { "" };
        return Error::new(format!("{} leaves no room for the rest of {shown}", stop.limit()))
            .hint(format!("repeat this command{more} to go on"));
    }
    Error::new(format!("{shown} has not run to its end")).hint(format!(
        "repeat this command to go on, or stop its jobs with `fabricbench cancel {shown}`"
    ))
}
