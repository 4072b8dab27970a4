//! What `report` takes for the versions of a stack, and which it compares.
//!
//! The verdict is on the latest run of every sweep: its images against its baseline, and each
//! image against its own good level.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::baselines::{self, Baseline, Earlier};
use super::inputs::{Listing, Source};
pub use super::moments::Problems;
use super::moments::{self, Moment, Results};
use super::series::SeriesNumbers;
use crate::analysis::trend::{self, Gate, History, HistoryBuilder, Place};
use crate::analysis::{self, Comparison, Dataset, Verdict};
use crate::report::Report;
use crate::util::{Error, Result, files};

/// The results that a verdict rests on.
pub struct Timeline {
    /// In order of time.
    latest: Vec<LatestRun>,
    threshold: Option<f64>,
}

/// Of one sweep.
struct LatestRun {
    results: Results,
    /// For each image, its number in the history and the earlier versions that it is compared with.
    images: Vec<(usize, Vec<Baseline>)>,
    is_accepted: bool,
}

/// The timeline's versions, read.
pub struct Versions<'a> {
    /// Both are in the order of the latest runs and of their images.
    baselines: Vec<Dataset<'a>>,
    pub latest: Vec<Dataset<'a>>,
}

impl LatestRun {
    fn has_verdict(&self) -> bool {
        self.is_accepted
            || self.images.len() > 1
            || self.images.iter().any(|(_, baselines)| !baselines.is_empty())
    }
}

impl Timeline {
    /// With the history, if there are several moments. None if nothing could be read.
    /// `accepted_runs` are those whose levels the user has made the good ones.
    pub fn read(
        paths: &[PathBuf],
        listing: Listing,
        accepted_runs: &[PathBuf],
        threshold: Option<f64>,
        problems: &mut Problems,
    ) -> Result<Option<(Self, Option<History>)>> {
        let mut moments = moments::in_order(paths, listing, problems)?;
        let latest = read_latest(&mut moments, problems);
        if latest.is_empty() {
            problems.resolve_damaged(&[]);
            return Ok(None);
        }
        problems.check_readable(accepted_runs)?;
        let accepted = moments::accepted(&moments, accepted_runs)?;
        let (versions, history) = follow(&moments, &latest, &accepted, threshold, problems);
        problems.check_readable(accepted_runs)?;
        let mut runs = Vec::new();
        for (at, results) in latest {
            let (datasets, is_accepted) = (results.versions(), accepted.contains(&at));
            let mut images = Vec::new();
            for own in versions.iter().filter(|version| version.place.0 == at) {
                let series = |each: &Earlier| history.versions[each.version].series;
                // An unfinished baseline would withhold the verdict that several images have without it.
                let earlier = versions[..own.version].iter().filter(|each| {
                    !is_accepted
                        && series(each) == series(own)
                        && (each.is_finished || datasets.len() == 1)
                });
                let (image, gate) =
                    ((own.place.1, &datasets[own.place.1]), Gate::of(&history, own.version));
                let chosen =
                    baselines::choose(&moments, earlier.collect(), image, &gate, threshold)?;
                images.push((own.version, chosen));
            }
            drop(datasets);
            runs.push((at, LatestRun { results, images, is_accepted }));
        }
        check_verdicts(&moments, &runs, problems);
        let has_history = versions.iter().any(|version| version.place.0 != versions[0].place.0);
        let latest = runs.into_iter().map(|(_, run)| run).collect();
        Ok(Some((Self { latest, threshold }, has_history.then_some(history))))
    }

    /// The sources of each sweep's latest run.
    pub fn latest(&self) -> impl Iterator<Item = &[Source]> {
        self.latest.iter().map(|run| &*run.results.sources)
    }

    /// The run folder's path, if the timeline is just that one, whole.
    pub fn only_folder(&self) -> Option<&Path> {
        let Results { path, sources, is_alone } = &self.latest[0].results;
        (*is_alone && sources[0].folder.is_some() && !sources[0].is_part).then_some(path)
    }

    pub fn versions(&self) -> Versions<'_> {
        let images = self.latest.iter().flat_map(|run| &run.images);
        Versions {
            baselines: images.flat_map(|(_, baselines)| baselines).map(Baseline::dataset).collect(),
            latest: self.latest.iter().flat_map(|run| run.results.versions()).collect(),
        }
    }

    /// With the paths of the latest runs that have fallen below their good level.
    pub fn report<'a>(
        &self,
        versions: &'a Versions<'a>,
        history: Option<History>,
    ) -> (Report<'a>, Vec<&Path>) {
        let mut report = Report { gated: &versions.latest, ..Report::default() };
        let (mut earlier, mut rest, mut fallen) =
            (versions.baselines.iter(), &versions.latest[..], Vec::new());
        for run in &self.latest {
            let images = rest.split_off(..run.images.len()).expect("a run has its images");
            let mut over_time = Vec::new();
            for (image, (version, baselines)) in images.iter().zip(&run.images) {
                over_time.extend(run.is_accepted.then(|| trend::accepted(image, self.threshold)));
                let gate = history.as_ref().map(|history| Gate::of(history, *version));
                for (baseline, dataset) in baselines.iter().zip(earlier.by_ref()) {
                    let mut comparison = baseline.compare(dataset, image, self.threshold);
                    gate.iter().for_each(|gate| gate.apply(&mut comparison));
                    over_time.push(comparison);
                }
            }
            let has_fallen = |each: &Comparison| {
                let mut curves = each.tests.iter().flat_map(|test| &test.curves);
                curves.any(|curve| curve.verdict() == Verdict::Regressed)
            };
            fallen.extend(over_time.iter().any(has_fallen).then_some(&*run.results.path));
            let before = over_time.first().filter(|_| images.len() == 1 && !run.is_accepted);
            report.datasets.extend(before.map(|first| first.baseline).into_iter().chain(images));
            report.comparisons.extend(run_report(images, self.threshold).comparisons);
            report.comparisons.extend(over_time);
        }
        fallen.retain(|path| path.is_dir());
        let newest = self.latest.last().filter(|run| self.latest.len() > 1 && !run.has_verdict());
        let newest_without_verdict = newest.map(|run| run.results.path.display().to_string());
        (Report { history, newest_without_verdict, ..report }, fallen)
    }
}

/// Of one run's images, the baseline first.
pub fn run_report<'a>(images: &'a [Dataset<'a>], threshold: Option<f64>) -> Report<'a> {
    let comparisons = analysis::compare(&images[0], &Vec::from_iter(&images[1..]), threshold);
    Report { datasets: images.iter().collect(), comparisons, gated: images, ..Report::default() }
}

/// The latest moment of each sweep, by its place. One that can't be read is an error, and is taken out.
fn read_latest(moments: &mut Vec<Moment>, problems: &mut Problems) -> BTreeMap<usize, Results> {
    let (mut sweeps, mut from_the_end) = (HashSet::new(), Vec::new());
    for at in (0..moments.len()).rev() {
        if sweeps.contains(&moments[at].sweep) {
            continue;
        }
        match Results::read(&moments[at]) {
            Ok(results) => {
                sweeps.insert(moments[at].sweep.clone());
                from_the_end.push((moments.len() - at, results));
            }
            Err(error) => {
                moments.remove(at);
                problems.errors.push(error);
            }
        }
    }
    let (count, is_alone) = (moments.len(), moments.len() == 1);
    from_the_end
        .into_iter()
        .map(|(back, results)| (count - back, Results { is_alone, ..results }))
        .collect()
}

/// Reads the moments one at a time, and keeps only their figures.
fn follow(
    moments: &[Moment],
    latest: &BTreeMap<usize, Results>,
    accepted: &[usize],
    threshold: Option<f64>,
    problems: &mut Problems,
) -> (Vec<Earlier>, History) {
    let latest_images: HashMap<_, _> =
        latest.iter().map(|(at, results)| (&moments[*at].sweep, results.versions())).collect();
    let (mut versions, mut history) = (Vec::new(), HistoryBuilder::default());
    let mut numbers = SeriesNumbers::default();
    let mut add = |at: usize, read: Result<Results>| match read {
        Ok(results) => {
            let (sweep, datasets) = (&moments[at].sweep, results.versions());
            let name = |dataset: &Dataset| dataset.origin?.image.name.clone();
            let [own, latest] = [&datasets, &latest_images[sweep]]
                .map(|images| Vec::from_iter(images.iter().map(name)));
            let series = numbers.of_run(sweep, &own, &latest);
            for (image, (dataset, series)) in datasets.iter().zip(series).enumerate() {
                let version =
                    history.add(dataset, Place { series, is_accepted: accepted.contains(&at) });
                versions.push(Earlier::of(version, (at, image), dataset, &latest_images[sweep]));
            }
        }
        Err(error) => problems.damaged.push((moments[at].path.clone(), error)),
    };
    let read = |at: usize| {
        let known = latest.get(&at).cloned().map(Ok);
        known.or_else(|| moments.get(at).map(Results::read))
    };
    let (mut at, mut next) = (0, read(0));
    while let Some(current) = next {
        // Adding has work for only one core, so the others read ahead.
        next = rayon::join(|| add(at, current), || read(at + 1)).1;
        at += 1;
    }
    (versions, history.finish(threshold))
}

/// One sweep's verdict must not hide that another has none. Where none has any, the report says so itself.
fn check_verdicts(moments: &[Moment], runs: &[(usize, LatestRun)], problems: &mut Problems) {
    let has_earlier = |at: usize| moments[..at].iter().any(|each| each.sweep == moments[at].sweep);
    let has_any_verdict = runs.iter().any(|(_, run)| run.has_verdict());
    for (at, run) in runs.iter().filter(|(_, run)| runs.len() > 1 && !run.has_verdict()) {
        let (path, sweep) =
            (run.results.path.display(), moments[*at].sweep.as_deref().unwrap_or_default());
        if !has_earlier(*at) {
            problems.warnings.push(format!(
                "{path} has no verdict, as it is the only run of the sweep {sweep}; `fabricbench compare` takes runs of different sweeps"
            ));
        } else if has_any_verdict {
            problems.errors.push(
                Error::new(format!(
                    "{path} shares no usable curve with the earlier runs of the sweep {sweep}"
                ))
                .hint(format!(
                    "to start afresh from it, add `--baseline {}`",
                    files::shell_path(&run.results.path)
                )),
            );
        }
    }
    let folders =
        runs.iter().map(|(_, run)| (run.results.sources[0].folder.as_deref(), run.has_verdict()));
    problems.resolve_damaged(&Vec::from_iter(folders));
}
