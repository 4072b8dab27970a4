//! What `report` takes for the moments of a timeline, and their order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::datasets;
use super::inputs::{self, Inputs, Listing, Source};
use super::selection::Selection;
use crate::analysis::Dataset;
use crate::store::{self, RunFolder, StepPath};
use crate::util::{Error, Result, files};

/// A run folder, a folder of logs, or all logs that were named one by one.
pub struct Moment {
    pub path: PathBuf,
    /// The name of the sweep whose history it is a part of. None if there are only logs.
    pub sweep: Option<String>,
    /// None for a whole run folder, which is read whenever it is needed, so that a year of them fits in memory.
    sources: Option<Arc<[Source]>>,
    only: Selection,
}

impl Moment {
    fn of_sources(path: PathBuf, sources: Vec<Source>) -> Self {
        let sweep = sources[0].folder.as_ref().map(|folder| folder.plan.name.clone());
        Self { path, sweep, sources: Some(sources.into()), only: Selection::default() }
    }

    fn read(&self) -> Result<Arc<[Source]>> {
        match &self.sources {
            Some(sources) => Ok(Arc::clone(sources)),
            None => Ok([Source::of_folder(self.path.clone(), RunFolder::open(&self.path)?)?
                .narrowed(&self.only)]
            .into()),
        }
    }
}

/// One moment, read. It has a version for each of its images.
#[derive(Clone)]
pub struct Results {
    pub path: PathBuf,
    pub sources: Arc<[Source]>,
    /// Whether its timeline has no other moment.
    pub is_alone: bool,
}

impl Results {
    pub fn read(moment: &Moment) -> Result<Self> {
        Ok(Self { path: moment.path.clone(), sources: moment.read()?, is_alone: false })
    }

    pub fn versions(&self) -> Vec<Dataset<'_>> {
        let mut images = datasets::by_image(&self.path, &self.sources);
        if !self.is_alone && !datasets::images(&self.sources).is_empty() {
            let label = datasets::label(&self.path);
            images.iter_mut().for_each(|image| image.name = format!("{label} ({})", image.name));
        }
        images
    }
}

/// What could not be read.
#[derive(Default)]
pub struct Problems {
    pub errors: Vec<Error>,
    /// Of damaged run folders that the verdict can do without.
    pub warnings: Vec<String>,
    /// Run folders that are yet to be sorted into those two.
    pub(super) damaged: Vec<(PathBuf, Error)>,
}

impl Problems {
    /// Only a run from before the latest of its sweep may be left out, and only if that has a
    /// verdict without it. `latest` has each sweep's latest run, and whether it has one.
    pub(super) fn resolve_damaged(&mut self, latest: &[(Option<&RunFolder>, bool)]) {
        for (path, error) in std::mem::take(&mut self.damaged) {
            let is_of_it = |(folder, _): &&(Option<&RunFolder>, _)| {
                folder.is_some_and(|folder| store::is_of_sweep(&path, folder))
            };
            let can_do_without = |(folder, has_verdict): &(Option<&RunFolder>, bool)| {
                *has_verdict && folder.is_some_and(|folder| store::started_before(&path, folder))
            };
            // One whose sweep is not known may be of any.
            let is_spare = match latest.iter().find(is_of_it) {
                Some(own) => can_do_without(own),
                None => !latest.is_empty() && latest.iter().all(can_do_without),
            };
            if is_spare {
                let path = path.display();
                self.warnings
                    .push(format!("skipped {path}, an earlier run that can't be read: {error}"));
            } else {
                self.errors.push(error);
            }
        }
    }

    /// An error if one of the `accepted` runs is damaged.
    pub(super) fn check_readable(&mut self, accepted: &[PathBuf]) -> Result<()> {
        let is_accepted =
            |(path, _): &mut (PathBuf, _)| accepted.iter().any(|run| files::is_same(run, &path));
        let damaged = self.damaged.extract_if(.., is_accepted).next();
        damaged.map_or(Ok(()), |(_, error)| Err(error.context("--baseline")))
    }
}

/// The places of the runs that `--baseline` names.
pub fn accepted(moments: &[Moment], runs: &[PathBuf]) -> Result<Vec<usize>> {
    let mut places: Vec<usize> = Vec::new();
    for run in runs {
        let Some(at) = moments.iter().position(|moment| files::is_same(&moment.path, run)) else {
            let problem = if run.exists() {
                "is not one of the runs in this report"
            } else {
                "doesn't exist"
            };
            let newest = moments.last().map(|moment| files::shell_path(&moment.path));
            return Err(Error::new(format!("--baseline: {} {problem}", run.display())).hint(
                format!(
                    "name the folder of one of its runs, such as {}",
                    newest.unwrap_or_default()
                ),
            ));
        };
        if let Some(other) =
            places.iter().find(|other| **other != at && moments[**other].sweep == moments[at].sweep)
        {
            let other = moments[*other].path.display();
            return Err(Error::new(format!(
                "--baseline: {other} and {} are of the same sweep",
                run.display()
            ))
            .hint("name one run for each sweep"));
        }
        places.push(at);
    }
    Ok(places)
}

/// Run folders go by time. The others come first, as they were given, and begin the oldest sweep's history.
pub fn in_order(
    paths: &[PathBuf],
    mut listing: Listing,
    problems: &mut Problems,
) -> Result<Vec<Moment>> {
    let (whole_folders, only) = (listing.take_run_folders(), listing.only.clone());
    let Inputs { sources, errors } = listing.read();
    problems.errors.extend(errors);
    let (mut moments, mut named_logs, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for (path, sources) in paths.iter().zip(sources) {
        let (of_folders, logs): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|source| source.folder.is_some());
        parts.extend(of_folders);
        if !path.is_dir() {
            named_logs.extend(logs);
        } else if !logs.is_empty() {
            moments.push(Moment::of_sources(path.clone(), logs));
        }
    }
    check_are_versions(&moments)?;
    let name = if let [only] = &named_logs[..] { only.path.clone() } else { "logs".into() };
    moments.extend((!named_logs.is_empty()).then(|| Moment::of_sources(name, named_logs)));
    let runs = by_time(Source::merged(parts), whole_folders, &only, problems);
    only.check()?;
    let oldest = runs.first().and_then(|run| run.sweep.clone());
    moments.iter_mut().for_each(|logs| logs.sweep.clone_from(&oldest));
    moments.extend(runs);
    Ok(moments)
}

fn check_are_versions(folders_of_logs: &[Moment]) -> Result<()> {
    let paths = folders_of_logs.iter().map(|moment| &*moment.path);
    let [first, _, ..] =
        Vec::<&Path>::from_iter(paths.filter(|path| StepPath::is_named_as_step(path)))[..]
    else {
        return Ok(());
    };
    Err(Error::new(format!(
        "{} and others are launches of one run, and not versions",
        first.display()
    ))
    .hint("name their run folder, whose plan says which image is the baseline"))
}

/// A run and its copy are one moment.
fn by_time(
    parts: Vec<Source>,
    whole: Vec<PathBuf>,
    only: &Selection,
    problems: &mut Problems,
) -> Vec<Moment> {
    let place = |folder: &RunFolder| {
        (folder.provenance().time, folder.id.clone(), folder.provenance().execution.clone())
    };
    let mut placed = Vec::new();
    let open = |path: &PathBuf| {
        let folder = RunFolder::open(path)?;
        let is_wanted = only.among(&folder.plan).contains(&true);
        Ok((
            place(&folder),
            Some(folder.plan.name),
            inputs::check_started(path).map(|()| is_wanted),
        ))
    };
    let opened: Vec<Result<_>> = whole.par_iter().map(open).collect();
    for (path, opened) in whole.into_iter().zip(opened) {
        match opened {
            Ok((.., Ok(false))) => {}
            Ok((place, sweep, Ok(true))) => placed
                .push((Some(place), Moment { path, sweep, sources: None, only: only.clone() })),
            Ok((.., Err(error))) => problems.errors.push(error),
            Err(error) => problems.damaged.push((path, error)),
        }
    }
    placed.extend(parts.into_iter().map(|source| {
        (source.folder.as_deref().map(place), Moment::of_sources(source.path.clone(), vec![source]))
    }));
    placed.sort_by_cached_key(|(place, _)| place.clone().map(|(time, id, _)| (time, id)));
    placed.dedup_by(|a, b| a.0 == b.0);
    placed.into_iter().map(|(_, moment)| moment).collect()
}
