//! The paths that `parse`, `compare` and `report` take: logs, folders of logs and run folders.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::nodes;
use crate::logs;
use crate::model::{Run, Step};
use crate::store::{RunFolder, StepPath};
use crate::suites::{self, LogHints};
use crate::util::{Error, Result, WithContext, files, text};

/// What lies beside logs in people's folders, and is skipped there.
const NOT_LOGS: [&str; 22] = [
    "md",
    "tsv",
    "csv",
    "yaml",
    "yml",
    "toml",
    "lock",
    "sh",
    "sbatch",
    "slurm",
    "py",
    "ipynb",
    "png",
    "jpg",
    "svg",
    "pdf",
    "html",
    "xlsx",
    "sqsh",
    "zip",
    "xml",
    "dockerfile",
];

/// A log, a run folder or some of its steps, read.
pub struct Source {
    pub path: PathBuf,
    pub folder: Option<Arc<RunFolder>>,
    /// Whether it has only some of its folder's steps.
    pub is_part: bool,
    pub runs: Vec<Run>,
}

impl Source {
    pub fn of_folder(path: PathBuf, folder: RunFolder) -> Result<Self> {
        Ok(Self {
            runs: folder.results(&path)?,
            path,
            folder: Some(Arc::new(folder)),
            is_part: false,
        })
    }

    /// All the steps of a folder that is open already.
    pub fn of_open_folder(folder: &RunFolder) -> Result<Self> {
        Self::of_folder(files::shown(folder.root()).to_owned(), folder.clone())
    }

    /// With the parts of each run folder as one source, which has each of their attempts once.
    pub fn merged(sources: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let (mut merged, mut places, mut seen) =
            (Vec::<Self>::new(), HashMap::new(), HashSet::new());
        for mut source in sources {
            let Some(root) = source.folder.as_ref().map(|folder| folder.root().to_owned()) else {
                merged.push(source);
                continue;
            };
            source.runs.retain(|run| {
                seen.insert((
                    root.clone(),
                    run.step.as_ref().map(|step| (step.id.clone(), step.log.clone())),
                ))
            });
            match *places.entry(root).or_insert(merged.len()) {
                at if at == merged.len() => merged.push(source),
                at => {
                    merged[at].is_part &= source.is_part;
                    merged[at].runs.append(&mut source.runs);
                }
            }
        }
        merged
    }
}

enum Input {
    Log(PathBuf),
    Stdin,
    RunFolder(PathBuf),
    /// One step, or one attempt at it, with its run folder and that folder's path.
    Step(PathBuf, Arc<RunFolder>, Step, Option<u32>),
    Unreadable(Error),
}

/// The run folders that paths lead into, each opened once, with its steps by their ids.
#[derive(Default)]
struct Folders(HashMap<PathBuf, (Arc<RunFolder>, HashMap<String, Step>)>);

impl Folders {
    /// Only the plan tells which image a step's log is of, and which image is the baseline.
    fn input(&mut self, path: &Path) -> Option<Input> {
        let StepPath { root, step, attempt } = StepPath::of(path)?;
        let Some(id) = step else { return Some(Input::RunFolder(root)) };
        if !self.0.contains_key(&root) {
            let folder = RunFolder::open(&root).ok()?;
            let steps = folder.plan.steps().map(|step| (folder.plan.step_id(step), step)).collect();
            self.0.insert(root.clone(), (Arc::new(folder), steps));
        }
        let (folder, steps) = &self.0[&root];
        Some(Input::Step(root, Arc::clone(folder), *steps.get(&id)?, attempt))
    }
}

/// What the user says of logs that are not steps of a run.
#[derive(Default)]
pub struct LogOptions {
    pub test: Option<String>,
    pub expect_efa: bool,
}

pub struct Inputs {
    /// What each path holds.
    pub sources: Vec<Vec<Source>>,
    /// Of what could not be read, which stops nothing else.
    pub errors: Vec<Error>,
    /// What was skipped.
    pub notes: Vec<String>,
}

impl LogOptions {
    pub fn read(&self, paths: &[PathBuf]) -> Result<Inputs> {
        let mut notes = Vec::new();
        let benchmark =
            self.test.as_deref().map(suites::select_one).transpose().context("--test")?;
        let hints = LogHints {
            benchmark: benchmark.map(|benchmark| benchmark.name.as_str()),
            expects_efa: self.expect_efa,
            ..LogHints::default()
        };
        let (mut folders, mut inputs) = (Folders::default(), Vec::new());
        for (at, path) in paths.iter().enumerate() {
            let found = folders
                .input(path)
                .map_or_else(|| inputs_in(path, &mut notes), |input| vec![input]);
            inputs.extend(found.into_iter().map(|input| (at, input)));
        }
        let (mut sources, mut errors) =
            (Vec::from_iter(paths.iter().map(|_| Vec::new())), Vec::new());
        let results = inputs.into_par_iter().map(|(at, input)| (at, read(input, hints)));
        for (at, result) in results.collect::<Vec<_>>() {
            result
                .map(|source| sources[at].push(source))
                .unwrap_or_else(|error| errors.push(error));
        }
        Ok(Inputs { sources, errors, notes })
    }
}

fn inputs_in(path: &Path, notes: &mut Vec<String>) -> Vec<Input> {
    if path == Path::new("-") {
        return vec![Input::Stdin];
    }
    if !path.is_dir() {
        return vec![Input::Log(path.to_owned())];
    }
    let (mut inputs, mut skipped) = (Vec::new(), Vec::new());
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut entries = walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown);
    while let Some(entry) = entries.next() {
        match entry {
            Err(error) => inputs.push(Input::Unreadable(Error::new(error))),
            Ok(entry) if entry.file_type().is_dir() && RunFolder::is_at(entry.path()) => {
                if entry.depth() == 0
                    || RunFolder::has_started(entry.path())
                    || RunFolder::open(entry.path()).is_err()
                {
                    inputs.push(Input::RunFolder(entry.into_path()));
                } else {
                    notes.push(format!(
                        "skipped {}, which was only planned",
                        entry.path().display()
                    ));
                }
                entries.skip_current_dir();
            }
            // Its rounds are of other pairs of nodes, and would pass for versions.
            Ok(entry)
                if entry.depth() > 0
                    && entry.file_type().is_dir()
                    && nodes::is_at(entry.path()) =>
            {
                notes.push(format!("skipped {}, which is a node check", entry.path().display()));
                entries.skip_current_dir();
            }
            Ok(entry) if entry.file_type().is_file() && entry.file_name() != nodes::FILE => {
                let extension = entry.path().extension().unwrap_or_default();
                let is_record = extension == "json"
                    && entry.path().ancestors().nth(3).is_some_and(RunFolder::is_at);
                match is_record
                    || extension == "retry"
                    || NOT_LOGS.iter().any(|other| extension.eq_ignore_ascii_case(other))
                {
                    true => skipped.push(entry.into_path()),
                    false => inputs.push(Input::Log(entry.into_path())),
                }
            }
            Ok(_) => {}
        }
    }
    if let Some(first) = skipped.first() {
        notes.push(format!(
            "skipped {} that {}, such as {}",
            text::count(skipped.len(), "file"),
            if skipped.len() == 1 { "is not a log" } else { "are not logs" },
            first.display()
        ));
    }
    if inputs.is_empty() {
        inputs.push(Input::Unreadable(
            Error::new(format!("{} holds no logs", path.display())).hint("check the path"),
        ));
    }
    inputs
}

fn read(input: Input, hints: LogHints) -> Result<Source> {
    let of_log = |path, runs| Source { path, folder: None, is_part: false, runs };
    match input {
        Input::Stdin => {
            let runs = logs::read("stdin", io::stdin().lock(), hints).context("standard input")?;
            Ok(of_log("stdin".into(), runs))
        }
        Input::Log(path) => {
            let runs = logs::read(&path.to_string_lossy(), fs_err::File::open(&path)?, hints);
            let runs = runs.context(path.display())?;
            Ok(of_log(path, runs))
        }
        Input::Unreadable(error) => Err(error),
        Input::Step(path, folder, step, attempt) => {
            let runs = match attempt {
                Some(number) => vec![folder.result_of_attempt(step, number, &path)?],
                None => folder.results_of(step, &path)?,
            };
            Ok(Source { path, folder: Some(folder), is_part: true, runs })
        }
        Input::RunFolder(path) => {
            let folder = RunFolder::open(&path)?;
            if !RunFolder::has_started(&path) {
                return Err(Error::new(format!("no step of {} has run yet", path.display())).hint(
                    format!("start it with `fabricbench run {}`", files::shell_path(&path)),
                ));
            }
            Source::of_folder(path, folder)
        }
    }
}
