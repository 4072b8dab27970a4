use std::path::PathBuf;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::app::folders;
use crate::backend::backend_of;
use crate::store::RunFolder;
use crate::util::{Result, files, text};

/// Stop a run's jobs; the steps that have finished are kept
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = RunFolder::open(&arguments.folder)?;
    ui::say(format!(
        "cancelled {}",
        text::count(folders::cancel(&folder, backend_of(&folder.plan.cluster)?)?, "job")
    ));
    ui::hint(format!(
        "`fabricbench run {}` runs what is missing",
        files::shell_path(folder.root())
    ));
    Ok(Exit::Success)
}
