//! Which files in a folder are logs, and what only lies beside them.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::nodes;
use crate::logs::{self, LogHints};
use crate::model::Run;
use crate::store::{self, RunFolder};
use crate::util::{Error, ErrorKind, Result, text};

/// Extensions of what lies beside logs in people's folders.
const NOT_LOGS: &str = "md tsv csv yaml yml toml lock sh sbatch slurm py ipynb png jpg svg pdf html xlsx sqsh zip xml dockerfile retry counters";
/// Names of such files, without their extension. One that holds a benchmark's output is read all the same.
const NOT_LOG_NAMES: &str = "readme license notes makefile dockerfile hostfile hosts machinefile";

pub enum Found {
    Log(PathBuf),
    RunFolder(PathBuf),
    Unreadable(Error),
}

/// All that is to be read in the folder and below it. `notes` gets what is skipped.
pub fn find(folder: &Path, notes: &mut Vec<String>) -> Vec<Found> {
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    let is_shown = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "lost+found")
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut entries = walk.into_iter().filter_entry(is_shown);
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                match error.path().filter(|path| is_broken_link(path, &error)) {
                    Some(link) if is_named_like_log(link) => {
                        found.push(Found::Unreadable(broken_link(link)))
                    }
                    Some(link) => notes.push(format!("skipped {}, a broken link", link.display())),
                    None => found.push(Found::Unreadable(error.into())),
                }
                continue;
            }
        };
        let (path, is_inside) = (entry.path(), entry.depth() > 0);
        if entry.file_type().is_file() && entry.file_name() != nodes::FILE {
            if is_log(path) {
                found.push(Found::Log(entry.into_path()));
            } else {
                skipped.push(entry.into_path());
            }
        } else if !entry.file_type().is_dir() {
            continue;
        } else if RunFolder::is_at(path) || is_inside && store::has_lost_its_plan(path) {
            if is_inside && !RunFolder::has_started(path) && RunFolder::open(path).is_ok() {
                notes.push(format!("skipped {}, which was only planned", path.display()));
            } else {
                found.push(Found::RunFolder(entry.into_path()));
            }
            entries.skip_current_dir();
        } else if is_inside && nodes::is_at(path) {
            // Its rounds are of other pairs of nodes, and would pass for versions.
            notes.push(format!("skipped {}, which is a node check", path.display()));
            entries.skip_current_dir();
        }
    }
    notes.extend(note_on_skipped(&skipped));
    if found.is_empty() {
        let error = Error::new(format!("{} holds no logs", folder.display()));
        found.push(Found::Unreadable(error.hint("check the path")));
    }
    found
}

pub fn note_on_skipped(files: &[PathBuf]) -> Option<String> {
    Some(format!(
        "skipped {} that {}, such as {}",
        text::count(files.len(), "file"),
        if files.len() == 1 { "is not a log" } else { "are not logs" },
        files.first()?.display()
    ))
}

/// Whether it is a link to nothing, or back to a folder that holds it.
fn is_broken_link(path: &Path, error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || path.is_symlink() && path.try_exists().is_ok_and(|exists| !exists)
}

fn broken_link(link: &Path) -> Error {
    Error::new(format!("{} is a link to a file that is not there", link.display()))
        .hint("restore the log, or remove the link")
}

fn name_matches(path: &Path, pattern: &Regex) -> bool {
    pattern.is_match(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Such a file stands for a launch, so it is an error if it can't be read.
fn is_named_like_log(path: &Path) -> bool {
    static LOG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i-u)\.(log|out|txt|json|err|stdout|stderr|[oe]\d+)($|[.-])|\.(gz|xz|bz2|zst)$")
    });
    static ARCHIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\.tar($|\.)|^a\.out$"));
    name_matches(path, &LOG) && !name_matches(path, &ARCHIVE)
}

fn is_log(path: &Path) -> bool {
    // Only its owner may open a core dump, and a full disk leaves an empty one.
    static CORE_DUMP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(vg)?core([.-].*\d(\.zst|\.lz4|\.xz)?)?$|\.(core|nvcudmp)$"));
    let is_among = |part: Option<&OsStr>, words: &str| {
        words.split(' ').any(|word| part.is_some_and(|part| part.eq_ignore_ascii_case(word)))
    };
    let is_record =
        is_among(path.extension(), "json") && path.ancestors().nth(3).is_some_and(RunFolder::is_at);
    if is_record || is_among(path.extension(), NOT_LOGS) || is_quiet_stderr(path) {
        return false;
    }
    let has_other_name =
        is_among(path.file_stem(), NOT_LOG_NAMES) && !is_among(path.extension(), "log out");
    if has_other_name || name_matches(path, &CORE_DUMP) {
        // Notes may well quote an error, so only results make a log of them.
        return try_to_read(path).is_ok_and(|runs| runs.iter().any(|run| run.printed_rows > 0));
    }
    is_named_like_log(path) || !File::open(path).is_ok_and(logs::is_binary)
}

fn try_to_read(path: &Path) -> Result<Vec<Run>> {
    logs::read("", File::open(path)?, LogHints::default())
}

pub fn is_stderr(path: &Path) -> bool {
    static STDERR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)[._-](err|stderr|error)(\.log|\.txt)?$|\.e\d+$"));
    name_matches(path, &STDERR)
}

/// Whether it is a job's standard error that shows no benchmark and no failure. Unless it is empty,
/// its job's output must lie beside it, or it may be all that is left of a launch.
pub fn is_quiet_stderr(path: &Path) -> bool {
    if !is_stderr(path) {
        return false;
    }
    let shows_nothing =
        || try_to_read(path).is_err_and(|error| error.kind == ErrorKind::NoBenchmark);
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0)
        || stdout_of(path).is_some() && shows_nothing()
}

/// The file with the standard output of the job that wrote this standard error.
pub fn stdout_of(stderr: &Path) -> Option<PathBuf> {
    let name = stderr.file_name()?.to_str()?;
    let spellings =
        [("error", "output"), ("error", "out"), ("err", "out"), ("err", "log"), (".e", ".o")];
    let mut names = spellings.into_iter().filter_map(|(of_errors, of_output)| {
        let (before, after) = name.rsplit_once(of_errors)?;
        Some(stderr.with_file_name(format!("{before}{of_output}{after}")))
    });
    names.find(|stdout| stdout.is_file())
}
