//! Paths that lead into a run folder's steps, as a shell's pattern gives them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::folder::{RunFolder, STEPS};
use crate::util::files;

pub struct StepPath {
    /// The run folder, as the path gives it.
    pub root: PathBuf,
    /// None for the folder of all steps.
    pub step: Option<String>,
    /// Where it names one log.
    pub attempt: Option<u32>,
}

impl StepPath {
    /// Whether it is called as a step's folder is, wherever it has been copied to.
    pub fn is_named_as_step(path: &Path) -> bool {
        static STEP_ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\.[0-9a-f]{10}(-\d+)?(\.[0-9a-f]{8})?\.r\d+$")
                .expect("the pattern is valid")
        });
        path.file_name().is_some_and(|name| STEP_ID.is_match(&name.to_string_lossy()))
    }

    pub fn of(path: &Path) -> Option<Self> {
        let number = path.file_name()?.to_str()?.trim_end_matches(".gz").strip_suffix(".log");
        let attempt = number.and_then(|number| number.parse().ok()).filter(|_| path.is_file());
        let whole = files::absolute(path);
        let folder =
            if attempt.is_some() { whole.parent()? } else { whole.is_dir().then_some(&*whole)? };
        let is_all = attempt.is_none() && folder.ends_with(STEPS);
        let root =
            if is_all { folder } else { folder.parent().filter(|steps| steps.ends_with(STEPS))? }
                .parent()?;
        let step = folder.file_name()?.to_str().filter(|_| !is_all).map(str::to_owned);
        let root = if path.is_absolute() { root } else { files::shown(root) };
        RunFolder::is_at(root).then(|| Self { root: root.to_owned(), step, attempt })
    }
}
