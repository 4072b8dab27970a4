//! The paths that `parse`, `compare` and `report` take: logs, folders of logs and run folders.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::log_folder::{self, Found};
use super::selection::Selection;
use super::side_files::{self, LogFile};
use crate::logs::{self, Log};
use crate::model::{Run, Step};
use crate::store::{RunFolder, StepPath};
use crate::suites::{self, LogHints};
use crate::util::{Error, ErrorKind, Result, WithContext, files, text};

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

    /// With only the selected tests.
    pub fn narrowed(mut self, only: &Selection) -> Self {
        let (count, selected) =
            (self.runs.len(), self.folder.as_ref().map(|it| only.among(&it.plan)));
        self.runs.retain(|run| match selected.as_ref().zip(run.step.as_ref()) {
            Some((selected, step)) => selected[step.configuration],
            None => only.has_log(run),
        });
        Self { is_part: self.is_part || self.runs.len() < count, ..self }
    }

    /// For its runs that don't tell their number of nodes.
    pub fn assume_nodes(&mut self, nodes: Option<u32>) {
        for run in self.runs.iter_mut().filter(|run| run.step.is_none()) {
            run.facts.nodes = run.facts.nodes.or(nodes);
        }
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
    /// With whether the command line names it, and not only its folder.
    Log(PathBuf, bool),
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
            Self::Log(path, _) => path.metadata().map_or(0, |metadata| metadata.len()),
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

/// What the user says of logs that are not steps of a run, and which tests are wanted.
#[derive(Default)]
pub struct LogOptions {
    pub test: Option<String>,
    pub expect_efa: bool,
    pub nodes: Option<u32>,
    pub only: Selection,
}

/// What the paths hold, not yet read.
pub struct Listing {
    /// Each with the place of its path.
    inputs: Vec<(usize, Input)>,
    path_count: usize,
    hints: LogHints<'static>,
    /// Its caller checks, after the last input, that it has selected something.
    pub only: Selection,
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
            nodes: self.nodes,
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
                inputs.push((at, Input::Log(path.clone(), true)));
            }
        }
        notes.extend(log_folder::note_on_skipped(&skipped));
        let is_planned = |(_, input): &(usize, Input)| input.run_folder().is_some();
        if let Some(name) = self.test.as_ref().filter(|_| inputs.iter().all(is_planned)) {
            return Err(Error::new("--test names the benchmark of a log, and a run knows its own")
                .hint(format!("to select that test, use --only {}", text::shell_word(name))));
        }
        Ok(Listing { inputs, path_count: paths.len(), hints, only: self.only.clone(), notes })
    }
}

impl From<Found> for Input {
    fn from(found: Found) -> Self {
        match found {
            Found::Log(path) => Self::Log(path, false),
            Found::RunFolder(path) => Self::RunFolder(path),
            Found::Unreadable(error) => Self::Unreadable(error),
        }
    }
}

impl Listing {
    /// All of them at once, unless the selection matches nothing.
    pub fn read_selected(self) -> Result<Inputs> {
        let (only, inputs) = (self.only.clone(), self.read());
        only.check().map(|()| inputs)
    }

    pub fn read(self) -> Inputs {
        let mut sources = Vec::from_iter((0..self.path_count).map(|_| Vec::new()));
        let mut errors = Vec::new();
        let (places, inputs): (Vec<_>, Vec<_>) = self.inputs.into_iter().unzip();
        let results = inputs.into_par_iter().map(|input| read(input, self.hints)).collect();
        for (at, result) in places.into_iter().zip(with_side_files(results)) {
            match result {
                Some(Ok(source)) if self.only.is_all() => sources[at].push(source),
                Some(Ok(source)) => sources[at]
                    .extend(Some(source.narrowed(&self.only)).filter(|it| !it.runs.is_empty())),
                Some(Err(error)) => errors.push(error),
                None => {}
            }
        }
        Inputs { sources, errors }
    }

    /// Reads a few logs or one run folder at a time, with the parts of each run folder merged.
    pub fn read_in_batches(self) -> impl Iterator<Item = (Vec<Source>, Vec<Error>)> {
        let mut groups: IndexMap<Result<PathBuf, usize>, Vec<Input>> = IndexMap::new();
        let may_be_side_file = |(_, input): &(usize, Input)| matches!(input, Input::Log(path, _) if side_files::may_be_one(path));
        let has_side_files = self.inputs.par_iter().any(may_be_side_file);
        for (_, input) in self.inputs {
            // Only all the tables together tell which of them a side file belongs to.
            let is_kept_together = has_side_files && matches!(input, Input::Log(..));
            let number = if is_kept_together { usize::MAX } else { groups.len() };
            groups.entry(input.run_folder().ok_or(number)).or_default().push(input);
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
            let batch = Self {
                inputs,
                path_count: 1,
                hints: self.hints,
                only: self.only.clone(),
                notes: Vec::new(),
            };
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

/// An input that has been read.
enum Content {
    Source(Source),
    Log(LogFile),
    /// A file with no benchmark and no failure in it.
    Blank(PathBuf, Error),
}

/// Has `None` in the place of each file that turns out to be part of another's run.
fn with_side_files(results: Vec<Result<Content>>) -> Vec<Option<Result<Source>>> {
    let (mut logs, mut others) = (Vec::new(), Vec::new());
    for result in results {
        let (log, other) = match result {
            Ok(Content::Log(log)) => (Some(log), None),
            other => (None, Some(other)),
        };
        logs.push(log);
        others.push(other);
    }
    side_files::attach(&mut logs);
    // A launch that fails to start leaves an empty output, which its standard error explains.
    let failed = logs.iter().flatten().filter(|file| file.log.has_fatal_error());
    let explained =
        HashSet::<_>::from_iter(failed.filter_map(|file| side_files::stdout_of(&file.path)));
    let finish = |(log, other): (Option<LogFile>, Option<Result<Content>>)| match log
        .map(Content::Log)
        .map(Ok)
        .or(other)?
    {
        Ok(Content::Log(LogFile { path, log, .. })) => {
            Some(Ok(Source { path, folder: None, is_part: false, runs: log.into_runs() }))
        }
        Ok(Content::Source(source)) => Some(Ok(source)),
        Ok(Content::Blank(path, _)) if explained.contains(&path) => None,
        Ok(Content::Blank(_, error)) | Err(error) => Some(Err(error)),
    };
    logs.into_par_iter().zip(others).map(finish).collect()
}

fn read(input: Input, hints: LogHints) -> Result<Content> {
    match input {
        Input::Stdin => {
            let runs = logs::read("stdin", io::stdin().lock(), hints).context("standard input")?;
            Ok(Content::Source(Source { path: "stdin".into(), folder: None, is_part: false, runs }))
        }
        Input::Log(path, is_named) => {
            let log = Log::read(&path.to_string_lossy(), fs_err::File::open(&path)?, hints);
            match log.context(path.display()) {
                Err(error) if error.kind == ErrorKind::NoBenchmark => {
                    Ok(Content::Blank(path, error))
                }
                log => Ok(Content::Log(LogFile { path, is_named, log: log? })),
            }
        }
        Input::Unreadable(error) => Err(error),
        Input::Step(path, folder, step, attempt) => {
            let runs = match attempt {
                Some(number) => vec![folder.result_of_attempt(step, number, &path)?],
                None => folder.results_of(step, &path)?,
            };
            Ok(Content::Source(Source { path, folder: Some(folder), is_part: true, runs }))
        }
        Input::RunFolder(path) => {
            let folder = RunFolder::open(&path)?;
            check_started(&path)?;
            Source::of_folder(path, folder).map(Content::Source)
        }
    }
}
