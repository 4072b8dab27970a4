//! What `compare` makes of its paths: a baseline and its candidates, or results and their limits.

use std::path::{Path, PathBuf};

use super::inputs::Source;
use super::selection::Selection;
use super::{datasets, limits_file};
use crate::analysis::{self, Comparison, Curve, Dataset};
use crate::model::Limit;
use crate::report::Report;
use crate::util::{Error, Result, text};

/// The paths, sorted out.
pub struct ComparePaths {
    pub limits: Option<Vec<Limit>>,
    /// What was skipped in the file of limits.
    pub notes: Vec<String>,
    /// Each log or folder to read.
    pub paths: Vec<PathBuf>,
    /// How many of them, in turn, belong together.
    group_sizes: Vec<usize>,
}

/// What was read of a baseline or a candidate.
pub struct SourceGroup {
    path: PathBuf,
    sources: Vec<Source>,
}

/// The values of `--base-image` and `--new-image`.
#[derive(Clone, Copy)]
pub struct ImageChoice<'a> {
    pub baseline: Option<&'a str>,
    pub candidate: Option<&'a str>,
}

impl ComparePaths {
    /// A file of limits may also stand among the paths.
    pub fn new(mut paths: Vec<PathBuf>, limits: Option<PathBuf>) -> Result<Self> {
        let named =
            paths.iter().position(|path| limits_file::is_limits_file(path) && !path.is_dir());
        let limits = limits.or_else(|| named.map(|at| paths.remove(at)));
        if paths.is_empty() {
            return Err(Error::new("there is nothing to check against the limits")
                .hint("name a log, a folder of logs or a run folder after them"));
        }
        let mut notes = Vec::new();
        let limits = limits.map(|file| limits_file::load(&file, &mut notes)).transpose()?;
        let is_one_group =
            limits.is_some() || paths.len() > 2 && datasets::are_steps_of_one_run(&paths);
        let groups = if is_one_group { vec![&paths[..]] } else { two_groups(&paths)? };
        Ok(Self {
            limits,
            notes,
            group_sizes: groups.iter().map(|group| group.len()).collect(),
            paths,
        })
    }

    /// The limits of the other tests would all fail for lack of a run.
    pub fn select_limits(&mut self, only: &Selection) -> Result<()> {
        let Some(limits) = self.limits.as_mut().filter(|_| !only.is_all()) else { return Ok(()) };
        limits.retain(|limit| only.may_have(limit));
        if limits.is_empty() {
            return Err(Error::new("--only selects no test that has a limit")
                .hint("select one that the file of limits names"));
        }
        Ok(())
    }

    /// From the sources of each path. Otherwise the path of a group that has none.
    pub fn group(&self, sources: Vec<Vec<Source>>) -> Result<Vec<SourceGroup>, PathBuf> {
        let mut read = self.paths.iter().zip(sources);
        let group = |size: &usize| {
            let (paths, mut sources): (Vec<_>, Vec<_>) = read.by_ref().take(*size).unzip();
            let group = match size {
                1 => SourceGroup { path: paths[0].clone(), sources: sources.remove(0) },
                _ => SourceGroup {
                    path: folder_of(paths[0]).to_owned(),
                    sources: Source::merged(sources.into_iter().flatten()),
                },
            };
            if group.sources.is_empty() { Err(group.path) } else { Ok(group) }
        };
        self.group_sizes.iter().map(group).collect()
    }
}

/// The baseline, and then the candidates.
pub fn to_compare<'a>(groups: &'a [SourceGroup], images: ImageChoice) -> Result<Vec<Dataset<'a>>> {
    let [baseline, candidate] = groups else {
        return images_of(images, &groups[0].path, &groups[0].sources);
    };
    let dataset =
        |SourceGroup { path, sources }: &'a SourceGroup, flag, typed| -> Result<Dataset<'a>> {
            let image = datasets::choose(path, sources, flag, typed)?;
            let suffix = image.map(|image| format!(" ({image})")).unwrap_or_default();
            Ok(datasets::of_image(datasets::label(path) + &suffix, sources, image))
        };
    let both = vec![
        dataset(baseline, "--base-image", images.baseline)?,
        dataset(candidate, "--new-image", images.candidate)?,
    ];
    if datasets::share_launches(&both[0], &both[1]) {
        return Err(Error::new("the baseline and the candidate have the same launches, which would be compared with themselves")
            .hint("name another log or run for the baseline"));
    }
    Ok(both)
}

/// Each image of the group, or the one that is named.
pub fn to_check<'a>(
    SourceGroup { path, sources }: &'a SourceGroup,
    image: Option<&str>,
) -> Result<Vec<Dataset<'a>>> {
    if image.is_none() {
        return Ok(datasets::by_image(path, sources));
    }
    let image = datasets::choose(path, sources, "--new-image", image)?;
    Ok(vec![datasets::of_image(image.unwrap_or_default().to_owned(), sources, image)])
}

/// The first is the baseline. An error if it has nothing in common with a candidate.
pub fn comparison_report<'a>(all: &'a [Dataset<'a>], threshold: Option<f64>) -> Result<Report<'a>> {
    let datasets = Vec::from_iter(all);
    let comparisons = analysis::compare(datasets[0], &datasets[1..], threshold);
    let report = Report { datasets, comparisons, ..Report::default() };
    match report.comparisons.iter().find(|comparison| !comparison.has_substance()) {
        Some(empty) if report.unfinished().is_none() && report.unmeasured().next().is_none() => {
            Err(nothing_to_compare(empty))
        }
        _ => Ok(report),
    }
}

/// The baseline, then the candidates.
fn images_of<'a>(
    choice: ImageChoice,
    path: &Path,
    sources: &'a [Source],
) -> Result<Vec<Dataset<'a>>> {
    let images = datasets::images(sources);
    if images.len() < 2 {
        return Err(Error::new(format!("{} has nothing to be compared with", path.display()))
            .hint("name a second one, or a run folder of a sweep with two `images`"));
    }
    let named = |flag, typed: Option<&str>| {
        typed.map_or(Ok(None), |typed| datasets::choose(path, sources, flag, Some(typed)))
    };
    let candidate = named("--new-image", choice.candidate)?;
    let default = images.iter().copied().find(|image| Some(*image) != candidate);
    let baseline = named("--base-image", choice.baseline)?.or(default);
    if baseline == candidate {
        return Err(Error::new("--base-image and --new-image name the same image")
            .hint(format!("choose two of: {}", images.join(", "))));
    }
    let others = images.iter().copied().filter(|image| Some(*image) != baseline);
    let chosen = baseline
        .into_iter()
        .chain(others.filter(|image| candidate.is_none_or(|candidate| candidate == *image)));
    Ok(chosen.map(|image| datasets::of_image(image.to_owned(), sources, Some(image))).collect())
}

fn folder_of(log: &Path) -> &Path {
    log.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn two_groups(paths: &[PathBuf]) -> Result<Vec<&[PathBuf]>> {
    let by_folder = Vec::from_iter(paths.chunk_by(|a, b| folder_of(a) == folder_of(b)));
    match paths.len() {
        ..=2 => Ok(paths.chunks(1).collect()),
        _ if by_folder.len() == 2 => Ok(by_folder),
        count => Err(Error::new(format!("it is not clear which of {count} paths are the baseline and which the candidate"))
            .hint("put the baseline's logs in one folder and the candidate's in another; `report` takes many versions")),
    }
}

fn nothing_to_compare(comparison: &Comparison) -> Error {
    let describe = |dataset: &Dataset| {
        let cases = dataset.cases.iter().take(4).map(|case| {
            let has = match case.curves.first() {
                _ if case.usable.is_empty() => case.any_run().cause().to_owned(),
                Some(Curve { series, sizes, .. }) => match (sizes[0], sizes[sizes.len() - 1]) {
                    (Some(first), Some(last)) => format!("{first} to {last} {series}"),
                    _ => series.to_string(),
                },
                None => case.any_run().cause().to_owned(),
            };
            let ranks = case
                .subject
                .ranks
                .map(|ranks| format!(" ({})", text::count(ranks as usize, "rank")));
            format!("{}{}: {}: {has}", dataset.name, ranks.unwrap_or_default(), case.title)
        });
        Vec::from_iter(cases.map(|line| line.trim_end_matches([':', ' ']).to_owned()))
    };
    Error::new("there is nothing to compare: the baseline and the candidate share no usable curve")
        .excerpt([comparison.baseline, comparison.candidate].into_iter().flat_map(describe))
        .hint("both need the same test, ranks, nodes, series and sizes; --test names a log's test")
}
