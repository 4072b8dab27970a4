//! What `report` takes for the versions of a stack, and which it compares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::datasets;
use super::inputs::{Listing, Source};
pub use super::moments::Problems;
use super::moments::{self, Moment};
use crate::analysis::trend::{History, HistoryBuilder};
use crate::analysis::{self, Case, Comparison, Dataset, Progress};
use crate::report::Report;
use crate::util::Result;

/// The results that a verdict rests on: the latest moment's, and the earlier ones that they are compared with.
pub struct Timeline {
    baselines: Vec<Baseline>,
    latest: Results,
}

/// One moment, read. It has a version for each of its images.
struct Results {
    path: PathBuf,
    sources: Arc<[Source]>,
    /// Whether its timeline has no other moment.
    is_alone: bool,
}

/// One version of an earlier moment.
struct Baseline {
    /// The moment's place in the timeline, and the version's in the moment.
    place: (usize, usize),
    results: Results,
}

/// What is remembered of an earlier version, to tell whether the verdict needs it.
struct Earlier {
    place: (usize, usize),
    is_finished: bool,
    /// For each test of the latest version.
    has_test: Vec<bool>,
}

impl Earlier {
    fn of(place: (usize, usize), version: &Dataset, latest: &Dataset) -> Self {
        // Most nights have their tests in the same order.
        let has_test = |(at, test): (usize, &Case)| {
            version.cases.get(at).into_iter().chain(&version.cases).any(|case| case.could_be(test))
        };
        Self {
            place,
            is_finished: Progress::if_unfinished([version]).is_none(),
            has_test: latest.cases.iter().enumerate().map(has_test).collect(),
        }
    }
}

impl Results {
    fn read(moment: &Moment, is_alone: bool) -> Result<Self> {
        Ok(Self { path: moment.path.clone(), sources: moment.read()?, is_alone })
    }

    fn versions(&self) -> Vec<Dataset<'_>> {
        let mut images = datasets::by_image(&self.path, &self.sources);
        if !self.is_alone && !datasets::images(&self.sources).is_empty() {
            let label = datasets::label(&self.path);
            images.iter_mut().for_each(|image| image.name = format!("{label} ({})", image.name));
        }
        images
    }
}

impl Baseline {
    fn dataset(&self) -> Option<Dataset<'_>> {
        self.results.versions().into_iter().nth(self.place.1)
    }
}

impl Timeline {
    /// With the history, if there are several moments. None if nothing could be read.
    pub fn read(
        paths: &[PathBuf],
        listing: Listing,
        threshold: Option<f64>,
        problems: &mut Problems,
    ) -> Result<Option<(Self, Option<History>)>> {
        let mut moments = moments::in_order(paths, listing, problems)?;
        let latest = loop {
            let Some(moment) = moments.pop() else {
                problems.resolve_damaged(None);
                return Ok(None);
            };
            match Results::read(&moment, moments.is_empty()) {
                Ok(latest) => break latest,
                Err(error) => problems.errors.push(error),
            }
        };
        let gated = latest.versions();
        let (earlier, history) = follow(&moments, &gated, threshold, problems);
        let baselines = match &gated[..] {
            [only] => choose_baselines(&moments, earlier, only, threshold)?,
            _ => Vec::new(),
        };
        // With nothing to compare, the damaged run may have been the baseline.
        let has_verdict = gated.len() > 1 || !baselines.is_empty();
        problems.resolve_damaged(latest.sources[0].folder.as_deref().filter(|_| has_verdict));
        drop(gated);
        Ok(Some((Self { baselines, latest }, history)))
    }

    pub fn latest(&self) -> &[Source] {
        &self.latest.sources
    }

    /// The run folder's path, if the timeline is just that one, whole.
    pub fn only_folder(&self) -> Option<&Path> {
        let Results { path, sources, is_alone } = &self.latest;
        (*is_alone && sources[0].folder.is_some() && !sources[0].is_part).then_some(path)
    }

    /// Its versions, oldest first, and how many of them are of the latest moment.
    pub fn versions(&self) -> (Vec<Dataset<'_>>, usize) {
        let latest = self.latest.versions();
        let count = latest.len();
        (self.baselines.iter().filter_map(Baseline::dataset).chain(latest).collect(), count)
    }
}

/// Reads the earlier moments one at a time, and keeps only their figures.
fn follow(
    moments: &[Moment],
    latest: &[Dataset],
    threshold: Option<f64>,
    problems: &mut Problems,
) -> (Vec<Earlier>, Option<History>) {
    let (mut earlier, mut history) = (Vec::new(), HistoryBuilder::default());
    let mut add = |moment: usize, read: Result<Results>| match read {
        Ok(results) => {
            for (image, version) in results.versions().iter().enumerate() {
                earlier.push(Earlier::of((moment, image), version, &latest[0]));
                history.add(version);
            }
        }
        Err(error) => problems.damaged.push((moments[moment].path.clone(), error)),
    };
    let read = |at: usize| moments.get(at).map(|moment| Results::read(moment, false));
    let (mut at, mut next) = (0, read(0));
    while let Some(current) = next {
        // Adding has work for only one core, so the others read ahead.
        next = rayon::join(|| add(at, current), || read(at + 1)).1;
        at += 1;
    }
    let history = (!earlier.is_empty()).then(|| {
        latest.iter().for_each(|version| history.add(version));
        history.finish(threshold)
    });
    (earlier, history)
}

/// The versions that `latest_report` would use of them all, oldest first. Only those stay in memory.
fn choose_baselines(
    moments: &[Moment],
    mut earlier: Vec<Earlier>,
    latest: &Dataset,
    threshold: Option<f64>,
) -> Result<Vec<Baseline>> {
    earlier.sort_by_key(|version| std::cmp::Reverse((version.is_finished, version.place)));
    let (mut chosen, mut left) = (Vec::<Baseline>::new(), Vec::from_iter(0..latest.cases.len()));
    for Earlier { place, has_test, .. } in earlier {
        if !chosen.is_empty() && !left.iter().any(|at| has_test[*at]) {
            continue;
        }
        chosen.push(Baseline { place, results: Results::read(&moments[place.0], false)? });
        let baselines = Vec::from_iter(chosen.iter().filter_map(Baseline::dataset));
        let comparisons = analysis::compare_with_earlier(&baselines, latest, threshold);
        left.retain(|at| !comparisons.iter().any(|each| is_tested(&latest.cases[*at], each)));
        let used = comparisons.len();
        chosen.truncate(used);
    }
    chosen.sort_by_key(|baseline| baseline.place);
    Ok(chosen)
}

fn is_tested(case: &Case, comparison: &Comparison) -> bool {
    let mut tested = comparison.tests.iter().filter_map(|test| test.candidate);
    tested.any(|tested| std::ptr::eq(tested, case))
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
    Report { datasets, comparisons, gated, ..Report::default() }
}
