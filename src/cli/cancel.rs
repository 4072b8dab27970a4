use std::path::PathBuf;

use super::{Outcome, ui};
use crate::config::{Result, text};
use crate::launch;
use crate::store::RunFolder;

/// Stop a run's jobs; the steps that have finished are kept
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let folder = RunFolder::open(&arguments.folder)?;
    ui::say(format!("cancelled {}", text::count(launch::cancel(&folder)?, "job")));
    ui::hint(format!("`fabricbench run {}` runs what is missing", ui::path(folder.root())));
    Ok(Outcome::Fine)
}
