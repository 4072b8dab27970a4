//! What `report` takes for the moments of a timeline, and their order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::inputs::{self, Inputs, Listing, Source};
use crate::store::{self, RunFolder, StepPath};
use crate::util::{Error, Result};

/// A run folder, a folder of logs, or all logs that were named one by one.
pub struct Moment {
    pub path: PathBuf,
    /// None for a whole run folder, which is read whenever it is needed, so that a year of them fits in memory.
    sources: Option<Arc<[Source]>>,
}

impl Moment {
    fn of_sources(path: PathBuf, sources: Vec<Source>) -> Self {
        Self { path, sources: Some(sources.into()) }
    }

    pub fn read(&self) -> Result<Arc<[Source]>> {
        match &self.sources {
            Some(sources) => Ok(Arc::clone(sources)),
            None => {
                Ok([Source::of_folder(self.path.clone(), RunFolder::open(&self.path)?)?].into())
            }
        }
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
    /// Only a run from before the `latest` may be left out. Any other could be the one that the verdict is about.
    pub(super) fn resolve_damaged(&mut self, latest: Option<&RunFolder>) {
        for (path, error) in std::mem::take(&mut self.damaged) {
            if latest.is_some_and(|latest| store::started_before(&path, latest)) {
                let path = path.display();
                self.warnings
                    .push(format!("skipped {path}, an earlier run that can't be read: {error}"));
            } else {
                self.errors.push(error);
            }
        }
    }
}

/// Run folders go by time; the others come first, as they were given.
pub fn in_order(
    paths: &[PathBuf],
    mut listing: Listing,
    problems: &mut Problems,
) -> Result<Vec<Moment>> {
    let whole_folders = listing.take_run_folders();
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
    moments.extend(by_time(Source::merged(parts), whole_folders, problems));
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
fn by_time(parts: Vec<Source>, whole: Vec<PathBuf>, problems: &mut Problems) -> Vec<Moment> {
    let place = |folder: &RunFolder| {
        (folder.provenance().time, folder.id.clone(), folder.provenance().execution.clone())
    };
    let mut placed = Vec::new();
    let open = |path: &PathBuf| Ok((place(&RunFolder::open(path)?), inputs::check_started(path)));
    let opened: Vec<Result<_>> = whole.par_iter().map(open).collect();
    for (path, opened) in whole.into_iter().zip(opened) {
        match opened {
            Ok((place, Ok(()))) => placed.push((Some(place), Moment { path, sources: None })),
            Ok((_, Err(error))) => problems.errors.push(error),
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
