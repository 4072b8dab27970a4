//! `run DIR --interleave-with BASE`: one new run of the images of two earlier ones.

use std::iter::repeat_n;
use std::path::{Path, PathBuf};

use super::compare::ImageChoice;
use super::images::{check_unchanged, identify};
use super::inputs::check_started;
use super::request::SweepRequest;
use crate::image::{Manifest, Sqsh};
use crate::model::{Image, ImageLocation, ImagePair, ImageRun, Obstacle, Plan, Software};
use crate::store::RunFolder;
use crate::sweep::default_schedule;
use crate::util::{Error, Result, WithContext, files, names, text};

/// It stands in the new folder for a sweep.
pub const NO_SWEEP: &str = "# This run has no sweep. It interleaves two earlier runs, which `command` in plan.json names.\n";

pub struct Interleaving<'a> {
    /// The baseline's run folder. The candidate's is the request's `sweep`.
    pub baseline: &'a Path,
    pub images: ImageChoice<'a>,
}

impl Interleaving<'_> {
    pub fn plan(&self, request: &SweepRequest) -> Result<Plan> {
        if request.cluster.is_some() {
            return Err(Error::new("--interleave-with runs on the cluster of the earlier runs")
                .hint("leave out --cluster"));
        }
        let [baseline, candidate] = [self.baseline, Path::new(&request.sweep)].map(open);
        let (baseline, candidate) = (baseline?, candidate?);
        let pair = ImagePair {
            baseline: choose(&baseline, "--base-image", self.images.baseline)?,
            candidate: choose(&candidate, "--new-image", self.images.candidate)?,
        };
        pair.obstacle().map_or(Ok(()), |obstacle| Err(refusal(obstacle)))?;
        let (repeats, interim_checks) = default_schedule(request.repeats);
        let mut plan = Plan::interleaving(pair, repeats, interim_checks)?;
        replace_lost_files(&mut plan, request)?;
        Ok(plan)
    }

    /// What does the same again, from anywhere, in a new folder.
    pub fn command(&self, request: &SweepRequest) -> String {
        let flags = [
            ("--interleave-with", self.baseline.to_str()),
            ("--base-image", self.images.baseline),
            ("--new-image", self.images.candidate),
        ];
        let word =
            |(flag, value): (_, Option<_>)| Some(format!(" {flag}={}", text::shell_word(value?)));
        request.command() + &String::from_iter(flags.into_iter().filter_map(word))
    }
}

fn open(path: &Path) -> Result<RunFolder> {
    let folder = RunFolder::open(path)?;
    check_started(path).map(|()| folder)
}

/// The image that `flag` names, which may be left out where there is no choice.
fn choose<'a>(folder: &'a RunFolder, flag: &str, typed: Option<&str>) -> Result<ImageRun<'a>> {
    let (images, path) = (&folder.plan.images, files::shown(folder.root()).display());
    let known = Vec::from_iter(images.iter().filter_map(|image| image.name.as_deref()));
    let name = match (typed, &known[..]) {
        (Some(_), []) => {
            return Err(Error::new(format!("{flag}: {path} has no images")).hint("leave it out"));
        }
        (Some(typed), _) => Some(names::resolve("image", typed, &known).context(flag)?),
        (None, [_, _, ..]) => {
            return Err(Error::new(format!("{path} has several images: {}", known.join(", ")))
                .hint(format!("choose one with {flag}")));
        }
        (None, _) => known.first().copied(),
    };
    let image = images.iter().find(|image| image.name.as_deref() == name);
    Ok(folder.image_run(image.expect("the name is that of one of its images")))
}

fn refusal(obstacle: Obstacle) -> Error {
    match obstacle {
        Obstacle::NoSharedTest => Error::new("the two runs have no test with the same arguments")
            .hint("run one sweep that has both under `images`"),
        Obstacle::ClusterKey(key) => Error::new(format!(
            "the two runs differ in the cluster's `{key}`, so one job can't interleave them"
        ))
        .hint("run one sweep that has both under `images`, on one cluster"),
        Obstacle::ChangedInPlace => Error::new(
            "the software was changed in place between the two runs, so only one version is left",
        )
        .hint("install both side by side, and run one sweep that has both under `images`"),
        Obstacle::NoDifference => Error::new(
            "both runs name the same software and settings, so there is nothing to interleave",
        )
        .hint("check the nodes with `fabricbench nodes`, or run the sweep again"),
    }
}

/// Each `--image` takes the place of an image whose file is gone or has changed, the baseline's first.
fn replace_lost_files(plan: &mut Plan, request: &SweepRequest) -> Result<()> {
    let has_two_images = plan.images[0].digest != plan.images[1].digest
        || plan.images[0].has_other_contents(&plan.images[1]);
    let given = request.images.iter().map(|(_, file)| files::absolute(Path::new(file)));
    // Where only settings differ, one file serves both.
    let mut given = given.flat_map(|file| repeat_n(file, if has_two_images { 1 } else { 2 }));
    for image in plan.images.iter_mut().filter(|image| check_unchanged(image).is_err()) {
        let ImageLocation::File(lost) = &image.location else { continue };
        let role = image.name.clone().unwrap_or_default();
        let Some(file) = given.next() else {
            let lost = files::shown(lost).display();
            return Err(Error::new(format!(
                "{lost} no longer holds the image that the {role} ran"
            ))
            .hint("restore or rebuild that image as another file, and name it with --image"));
        };
        plan.notes.extend(move_image(image, file, &role).context("--image")?);
    }
    if given.next().is_some() {
        return Err(Error::new("--image has no image to replace: the runs' own are still there")
            .hint("leave it out"));
    }
    if has_two_images && plan.images[0].is_copy_of(&plan.images[1]) {
        return Err(Error::new("with --image, one image would be compared with itself")
            .hint("name the file of the image that was replaced"));
    }
    Ok(())
}

/// Returns a warning if the file is not the one that ran, as after a rebuild. Other pins are an error,
/// since the verdict would name a version that never ran.
fn move_image(image: &mut Image, file: PathBuf, role: &str) -> Result<Option<String>> {
    let lost = image.clone();
    (image.location, image.profile) = (ImageLocation::File(file.clone()), None);
    identify(image)?;
    if image.is_copy_of(&lost) {
        return Ok(None);
    }
    let shown = files::shown(&file).display();
    let Some(found) = Sqsh::open(&file)?.manifest.map(Manifest::into_software) else {
        return Ok(Some(format!(
            "{shown} is not the file that the {role} ran, and has no manifest to show that it holds the same software"
        )));
    };
    let differences = Vec::from_iter(lost.software.unlike(&found).into_iter().map(|name| {
        let pin = |software: &Software| software.pins().find(|pin| pin.0 == name).map(|pin| pin.1);
        let [ran, has] = [&lost.software, &found].map(|it| pin(it).unwrap_or("none".to_owned()));
        format!("{name}: the {role} ran {ran}, and this file has {has}")
    }));
    if !differences.is_empty() {
        return Err(Error::new(format!("{shown} holds other software than the {role} ran"))
            .excerpt(differences)
            .hint("build an image with the pins that it ran, with a branch's commit as `ref`"));
    }
    Ok(Some(format!("{shown} is not the file that the {role} ran, but has the same pins")))
}
