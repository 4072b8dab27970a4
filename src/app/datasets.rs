//! From what was read to the datasets that are compared.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::inputs::Source;
use crate::analysis::Dataset;
use crate::model::Run;
use crate::store::StepPath;
use crate::util::{Error, Result, names};

fn image_of(run: &Run) -> Option<&str> {
    run.step.as_ref()?.image.as_deref()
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
pub fn of_image<'a>(name: String, sources: &'a [Source], image: Option<&str>) -> Dataset<'a> {
    let origin = match sources {
        [Source { folder: Some(folder), runs, .. }] => {
            let name = image.or_else(|| runs.first().and_then(image_of));
            let planned = folder.plan.images.iter().find(|planned| planned.name.as_deref() == name);
            planned.map(|planned| folder.image_run(planned))
        }
        _ => None,
    };
    let runs = sources.iter().flat_map(|source| &source.runs);
    Dataset::new(name, origin, runs.filter(|run| image.is_none() || image_of(run) == image))
}

/// A dataset for each image among the sources, or one if they have no images.
pub fn by_image<'a>(path: &Path, sources: &'a [Source]) -> Vec<Dataset<'a>> {
    let images = images(sources);
    if images.is_empty() {
        return vec![of_image(label(path), sources, None)];
    }
    images.par_iter().map(|image| of_image((*image).to_owned(), sources, Some(image))).collect()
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

/// Whether some launch is in both datasets: a step of one run or of its copy, or the very same log.
pub fn share_launches(baseline: &Dataset, candidate: &Dataset) -> bool {
    let is_one_run = baseline
        .origin
        .zip(candidate.origin)
        .is_some_and(|(a, b)| a.provenance.execution == b.provenance.execution);
    let identity = |run: &Run| match &run.step {
        Some(step) if is_one_run => Some(PathBuf::from(&step.id)),
        step => {
            let log = step.as_ref().and_then(|step| step.log.as_deref());
            std::fs::canonicalize(log.unwrap_or(run.source.as_ref())).ok()
        }
    };
    let launches = HashSet::<_>::from_iter(baseline.usable_runs().filter_map(identity));
    candidate.usable_runs().filter_map(identity).any(|launch| launches.contains(&launch))
}
