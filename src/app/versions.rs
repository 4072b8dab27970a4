//! What `report` takes for the versions of a stack, and which it compares.

use std::path::{Path, PathBuf};

use super::datasets;
use super::inputs::Source;
use crate::analysis::trend::History;
use crate::analysis::{self, Dataset, Progress};
use crate::report::Report;
use crate::store::{RunFolder, StepPath};
use crate::util::{Error, Result};

/// Results in order of time. Each moment is one path's, and has a version for each of its images.
pub struct Timeline(Vec<(PathBuf, Vec<Source>)>);

impl Timeline {
    /// None if nothing could be read.
    pub fn new(paths: &[PathBuf], sources: Vec<Vec<Source>>) -> Result<Option<Self>> {
        Ok(Some(Self(moments(paths, sources)?)).filter(|timeline| !timeline.0.is_empty()))
    }

    pub fn latest(&self) -> &[Source] {
        &self.0[self.0.len() - 1].1
    }

    /// The run folder and its path, if the timeline is just that one, whole.
    pub fn only_folder(&self) -> Option<(&Path, &RunFolder)> {
        let [(path, sources)] = &self.0[..] else { return None };
        Some((path, sources[0].folder.as_deref().filter(|_| !sources[0].is_part)?))
    }

    /// Every version, and how many of them are of the latest moment.
    pub fn versions(&self) -> (Vec<Dataset<'_>>, usize) {
        let (mut versions, mut latest) = (Vec::new(), 0);
        for (path, sources) in &self.0 {
            let mut images = datasets::by_image(path, sources);
            if self.0.len() > 1 && !datasets::images(sources).is_empty() {
                images.iter_mut().for_each(|image| {
                    image.name = format!("{} ({})", datasets::label(path), image.name)
                });
            }
            latest = images.len();
            versions.append(&mut images);
        }
        (versions, latest)
    }
}

/// The last `latest` of the versions are one run's images, the baseline first. One alone is compared
/// with the newest version before it that has each test, and a finished one if there is any.
pub fn latest_report<'a>(
    versions: &'a [Dataset<'a>],
    latest: usize,
    threshold: Option<f64>,
) -> Report<'a> {
    let (earlier, gated) = versions.split_at(versions.len() - latest);
    let comparisons = match gated {
        [only] => {
            let (finished, unfinished): (Vec<_>, Vec<_>) = earlier
                .iter()
                .rev()
                .partition(|dataset| Progress::if_unfinished([*dataset]).is_none());
            analysis::compare_with_earlier(finished.into_iter().chain(unfinished), only, threshold)
        }
        _ => analysis::compare(&gated[0], &Vec::from_iter(&gated[1..]), threshold),
    };
    let before = comparisons.first().filter(|_| latest == 1).map(|comparison| comparison.baseline);
    let datasets = before.into_iter().chain(gated).collect();
    let history = (!earlier.is_empty()).then(|| History::new(versions, threshold));
    Report { datasets, comparisons, history, gated, nodes: None }
}

/// What `report` takes for one moment in time: a run folder, a folder of logs, or all logs that
/// were named one by one. Run folders go by time; the others come first, as they were given.
fn moments(paths: &[PathBuf], sources: Vec<Vec<Source>>) -> Result<Vec<(PathBuf, Vec<Source>)>> {
    let (mut moments, mut named_logs, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    for (path, sources) in paths.iter().zip(sources) {
        let (of_folders, logs): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|s| s.folder.is_some());
        folders.extend(of_folders);
        match path.is_dir() {
            true => moments.push((path.clone(), logs)),
            false => named_logs.extend(logs),
        }
    }
    moments.retain(|(_, sources)| !sources.is_empty());
    if let [first, _, ..] =
        Vec::from_iter(moments.iter().filter(|moment| StepPath::is_named_as_step(&moment.0)))[..]
    {
        return Err(Error::new(format!(
            "{} and others are launches of one run, and not versions",
            first.0.display()
        ))
        .hint("name their run folder, whose plan says which image is the baseline"));
    }
    let name = if let [only] = &named_logs[..] { only.path.clone() } else { "logs".into() };
    moments.extend((!named_logs.is_empty()).then_some((name, named_logs)));
    let mut folders = Source::merged(folders);
    folders.sort_by_cached_key(|source| {
        source.folder.as_ref().map(|folder| (folder.provenance().time, folder.id.clone()))
    });
    folders.dedup_by(|a, b| {
        a.folder
            .as_ref()
            .zip(b.folder.as_ref())
            .is_some_and(|(a, b)| a.provenance().execution == b.provenance().execution)
    });
    moments.extend(folders.into_iter().map(|source| (source.path.clone(), vec![source])));
    Ok(moments)
}
