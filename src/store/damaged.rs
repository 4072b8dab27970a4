//! What can still be told of a run folder that can't be read.

use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::attempt::Attempts;
use super::folder::{JOBS, RunFolder, STEPS, SWEEP_FILE};

/// Whether the folder has all that a started run has, but for its plan.
pub fn has_lost_its_plan(path: &Path) -> bool {
    path.join(STEPS).is_dir()
        && path.join(JOBS).is_dir()
        && path.join(SWEEP_FILE).is_file()
        && !RunFolder::is_at(path)
}

/// Whether the run in the `damaged` folder is shown to be of the same sweep as `other`.
pub fn is_of_sweep(damaged: &Path, other: &RunFolder) -> bool {
    let sweep = |root: &Path| std::fs::read(root.join(SWEEP_FILE)).ok();
    match RunFolder::open(damaged) {
        Ok(folder) => folder.plan.name == other.plan.name,
        Err(_) => sweep(damaged).is_some_and(|own| Some(own) == sweep(other.root())),
    }
}

/// Whether the run in the `damaged` folder is shown to have started before `other`.
pub fn started_before(damaged: &Path, other: &RunFolder) -> bool {
    match first_start(damaged).zip(first_start(other.root())) {
        Some((own, others)) if own != others => own < others,
        // Copying and damage only make a file newer, so this errs towards no.
        _ => last_change(&damaged.join(STEPS))
            .or_else(|| last_change(damaged))
            .is_some_and(|time| time < SystemTime::from(other.provenance().time)),
    }
}

/// In seconds since 1970, from the records that can be read.
fn first_start(root: &Path) -> Option<u64> {
    let steps = std::fs::read_dir(root.join(STEPS)).ok()?.flatten();
    let records = steps.filter_map(|step| Attempts::list(step.path()).ok()?.open(1).ok()?.record);
    records.map(|record| record.started).min()
}

/// Of the files in the folder and below it.
fn last_change(folder: &Path) -> Option<SystemTime> {
    let files =
        WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file());
    files.filter_map(|file| file.metadata().ok()?.modified().ok()).max()
}
