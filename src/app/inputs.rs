//! The paths that `parse`, `compare` and `report` take: logs, folders of logs and run folders.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::log_folder::{self, Found};
use crate::logs;
use crate::model::{Run, Step};
use crate::store::{RunFolder, StepPath};
use crate::suites::{self, LogHints};
use crate::util::{Error, Result, WithContext, files};

/// Of the logs that are read side by side, where they need not all be in memory at once.
const BATCH_BYTES: u64 = 8 << 20;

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

impl Input {
    fn run_folder(&self) -> Option<PathBuf> {
        match self {
            Self::RunFolder(path) | Self::Step(path, ..) => Some(files::absolute(path)),
            _ => None,
        }
    }

    /// What it counts for in a batch.
    fn bytes(&self) -> u64 {
        match self {
            Self::Log(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            _ => BATCH_BYTES,
        }
    }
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

/// What the paths hold, not yet read.
pub struct Listing {
    /// Each with the place of its path.
    inputs: Vec<(usize, Input)>,
    path_count: usize,
    hints: LogHints<'static>,
    /// What was skipped.
    pub notes: Vec<String>,
}

pub struct Inputs {
    /// What each path holds.
    pub sources: Vec<Vec<Source>>,
    /// Of what could not be read, which stops nothing else.
    pub errors: Vec<Error>,
}

impl LogOptions {
    pub fn list(&self, paths: &[PathBuf]) -> Result<Listing> {
        let benchmark =
            self.test.as_deref().map(suites::select_one).transpose().context("--test")?;
        let hints = LogHints {
            benchmark: benchmark.map(|benchmark| benchmark.name.as_str()),
            expects_efa: self.expect_efa,
            ..LogHints::default()
        };
        let (mut folders, mut inputs) = (Folders::default(), Vec::new());
        let (mut notes, mut skipped) = (Vec::new(), Vec::new());
        // A shell's pattern names a job's standard error along with its output.
        let named = HashSet::<_>::from_iter(paths);
        let is_beside_its_log =
            |path: &Path| log_folder::stdout_of(path).is_some_and(|stdout| named.contains(&stdout));
        for (at, path) in paths.iter().enumerate() {
            if let Some(input) = folders.input(path) {
                inputs.push((at, input));
            } else if path == Path::new("-") {
                inputs.push((at, Input::Stdin));
            } else if path.is_dir() {
                let found = log_folder::find(path, &mut notes);
                inputs.extend(found.into_iter().map(|found| (at, found.into())));
            } else if is_beside_its_log(path) && log_folder::is_quiet_stderr(path) {
                skipped.push(path.clone());
            } else {
                inputs.push((at, Input::Log(path.clone())));
            }
        }
        notes.extend(log_folder::note_on_skipped(&skipped));
        Ok(Listing { inputs, path_count: paths.len(), hints, notes })
    }
}

impl From<Found> for Input {
    fn from(found: Found) -> Self {
        match found {
            Found::Log(path) => Self::Log(path),
            Found::RunFolder(path) => Self::RunFolder(path),
            Found::Unreadable(error) => Self::Unreadable(error),
        }
    }
}

impl Listing {
    pub fn read(self) -> Inputs {
        let mut sources = Vec::from_iter((0..self.path_count).map(|_| Vec::new()));
        let mut errors = Vec::new();
        let results = self.inputs.into_par_iter().map(|(at, input)| (at, read(input, self.hints)));
        for (at, result) in results.collect::<Vec<_>>() {
            match result {
                Ok(source) => sources[at].push(source),
                Err(error) => errors.push(error),
            }
        }
        Inputs { sources, errors }
    }

    /// Reads a few logs or one run folder at a time, with the parts of each run folder merged.
    pub fn read_in_batches(self) -> impl Iterator<Item = (Vec<Source>, Vec<Error>)> {
        let mut groups: IndexMap<Result<PathBuf, usize>, Vec<Input>> = IndexMap::new();
        for (_, input) in self.inputs {
            groups.entry(input.run_folder().ok_or(groups.len())).or_default().push(input);
        }
        let mut groups = groups.into_values();
        std::iter::from_fn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some(group) = groups.next()
            {
                bytes += group[0].bytes();
                batch.extend(group.into_iter().map(|input| (0, input)));
            }
            let inputs = Some(batch).filter(|batch| !batch.is_empty())?;
            let batch = Self { inputs, path_count: 1, hints: self.hints, notes: Vec::new() };
            let Inputs { sources, errors } = batch.read();
            Some((Source::merged(sources.into_iter().flatten()), errors))
        })
    }

    /// Takes out the run folders that are to be read whole, for the caller to read one by one.
    pub fn take_run_folders(&mut self) -> Vec<PathBuf> {
        let parts = self.inputs.iter().filter(|(_, input)| matches!(input, Input::Step(..)));
        let in_parts = HashSet::<_>::from_iter(parts.map(|(_, input)| input.run_folder()));
        let mut folders = Vec::new();
        self.inputs.retain(|(_, input)| match input {
            Input::RunFolder(path) if !in_parts.contains(&input.run_folder()) => {
                folders.push(path.clone());
                false
            }
            _ => true,
        });
        folders
    }
}

/// An error for a run folder that was only planned.
pub fn check_started(path: &Path) -> Result<()> {
    if RunFolder::has_started(path) {
        return Ok(());
    }
    Err(Error::new(format!("no step of {} has run yet", path.display()))
        .hint(format!("start it with `fabricbench run {}`", files::shell_path(path))))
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
            check_started(&path)?;
            Source::of_folder(path, folder)
        }
    }
}
