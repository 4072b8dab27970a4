//! From what was read to the sides that are compared.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::inputs::Source;
use crate::analysis::Side;
use crate::config::{Error, Result, names};
use crate::measurement::Run;
use crate::store::StepPath;

fn image_of(run: &Run) -> Option<&str> {
    run.setting.as_ref()?.image.as_deref()
}

/// The names of the images among the sources, a baseline first.
pub fn images(sources: &[Source]) -> Vec<&str> {
    let plans = sources.iter().filter_map(|source| Some(&source.folder.as_ref()?.plan));
    let names = plans.flat_map(|plan| {
        plan.baseline.iter().chain(plan.images.iter().filter_map(|image| image.name.as_ref()))
    });
    let present = HashSet::<_>::from_iter(
        sources.iter().flat_map(|source| &source.runs).filter_map(image_of),
    );
    let names = names.map(String::as_str).filter(|name| present.contains(name));
    IndexSet::<_>::from_iter(names).into_iter().collect()
}

/// The runs of that image, or all of them.
pub fn side<'a>(name: String, sources: &'a [Source], image: Option<&str>) -> Side<'a> {
    let origin = match sources {
        [Source { folder: Some(folder), runs, .. }] => {
            let name = image.or_else(|| runs.first().and_then(image_of));
            let own = folder.plan.images.iter().find(|own| own.name.as_deref() == name);
            own.map(|own| (&**folder, own))
        }
        _ => None,
    };
    let runs = sources.iter().flat_map(|source| &source.runs);
    Side::new(name, origin, runs.filter(|run| image.is_none() || image_of(run) == image))
}

/// A side for each image among the sources, or one if they have no images.
pub fn by_image<'a>(path: &Path, sources: &'a [Source]) -> Vec<Side<'a>> {
    let images = images(sources);
    if images.is_empty() {
        return vec![side(label(path), sources, None)];
    }
    images.par_iter().map(|image| side((*image).to_owned(), sources, Some(image))).collect()
}

/// The image that `flag` names, which may be left out where there is no choice.
pub fn choose<'a>(
    path: &Path,
    sources: &'a [Source],
    flag: &str,
    typed: Option<&str>,
) -> Result<Option<&'a str>> {
    match (typed, &images(sources)[..]) {
        (Some(_), []) => Err(Error::new(format!("{flag}: {} has no images", path.display()))
            .hint("leave it out: only a run folder of a sweep with `images` has any")),
        (Some(typed), known) => {
            names::resolve("image", typed, known).map(Some).map_err(|error| error.context(flag))
        }
        (None, known @ [_, _, ..]) => {
            Err(Error::new(format!("{} has several images: {}", path.display(), known.join(", ")))
                .hint(format!("choose one with {flag}")))
        }
        (None, _) => Ok(None),
    }
}

pub fn label(path: &Path) -> String {
    if path == Path::new("-") {
        "stdin".to_owned()
    } else {
        path.components().as_path().display().to_string()
    }
}

pub fn are_steps_of_one_run(paths: &[PathBuf]) -> bool {
    let roots = Vec::from_iter(paths.iter().map(|path| Some(StepPath::of(path)?.root)));
    roots.iter().all(|root| root.is_some() && *root == roots[0])
}

/// Whether some launch is on both sides: a step of one run or of its copy, or the very same log.
pub fn share_launches(base: &Side, new: &Side) -> bool {
    let is_one_run = base.origin.zip(new.origin).is_some_and(|(a, b)| a.0.is_same_run(b.0));
    let identity = |run: &Run| match &run.setting {
        Some(setting) if is_one_run => Some(PathBuf::from(&setting.step)),
        setting => {
            let log = setting.as_ref().and_then(|setting| setting.log.as_deref());
            std::fs::canonicalize(log.unwrap_or(run.source.as_ref())).ok()
        }
    };
    let launches = HashSet::<_>::from_iter(base.usable_runs().filter_map(identity));
    new.usable_runs().filter_map(identity).any(|launch| launches.contains(&launch))
}

/// What `report` takes for one moment in time: a run folder, a folder of logs, or all logs that
/// were named one by one. Run folders go by time; the others come first, as they were given.
pub fn moments(
    paths: &[PathBuf],
    sources: Vec<Vec<Source>>,
) -> Result<Vec<(PathBuf, Vec<Source>)>> {
    let (mut moments, mut named_logs, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    for (path, sources) in paths.iter().zip(sources) {
        let (own, logs): (Vec<_>, Vec<_>) = sources.into_iter().partition(|s| s.folder.is_some());
        folders.extend(own);
        match path.is_dir() {
            true => moments.push((path.clone(), logs)),
            false => named_logs.extend(logs),
        }
    }
    moments.retain(|(_, sources)| !sources.is_empty());
    if let [first, _, ..] =
        Vec::from_iter(moments.iter().filter(|own| StepPath::is_named_as_step(&own.0)))[..]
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
        source.folder.as_ref().map(|own| (own.time(), own.id.clone()))
    });
    folders.dedup_by(|a, b| {
        a.folder.as_ref().zip(b.folder.as_ref()).is_some_and(|(a, b)| a.is_same_run(b))
    });
    moments.extend(folders.into_iter().map(|source| (source.path.clone(), vec![source])));
    Ok(moments)
}
