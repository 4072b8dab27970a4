//! Loops of running and analysing: slow nodes, the pin behind a regression, and automatic repeats.

pub mod bisect;
pub mod nodes;
pub mod repeats;
mod search;

use std::path::{Path, PathBuf};

use crate::analysis::Side;
use crate::config::{Error, Result, files};
use crate::image::Freshness;
use crate::launch::Ending;
use crate::measurement::Run;
use crate::stack::Stack;
use crate::store::RunFolder;

/// What these loops need done, and shown to the user.
pub trait Driver {
    /// Runs what the folder still lacks.
    fn run(&mut self, folder: RunFolder) -> Result<(RunFolder, Ending)>;

    fn build(&mut self, stack: &Stack, file: &Path) -> Result<()>;

    fn say(&mut self, message: String);
}

/// Builds each profile into its file, unless that is fresh. If one may not be replaced, none is built.
pub fn build_stale(images: &[(&str, Stack, PathBuf)], driver: &mut dyn Driver) -> Result<()> {
    let mut stale = Vec::new();
    for (profile, stack, file) in images {
        let freshness = Freshness::of(stack, file)?;
        freshness.check_may_build(profile, file)?;
        if !matches!(freshness, Freshness::Fresh(_)) {
            stale.push((stack.clone().checked(false)?, file));
        }
    }
    stale.iter().try_for_each(|(stack, file)| driver.build(stack, file))
}

fn unfinished(folder: &RunFolder) -> Error {
    let shown = files::shown(folder.root()).display();
    Error::new(format!("{shown} has not run to its end")).hint(format!(
        "repeat this command to go on, or stop its jobs with `fabricbench cancel {shown}`"
    ))
}

/// A side for each image, the baseline first.
fn sides<'a>(folder: &'a RunFolder, runs: &'a [Run]) -> Vec<Side<'a>> {
    let mut images = Vec::from_iter(&folder.plan.images);
    images.sort_by_key(|image| image.name != folder.plan.baseline);
    let side = |image: &'a crate::sweep::Image| {
        let is_own =
            |run: &&Run| run.setting.as_ref().is_some_and(|setting| setting.image == image.name);
        Side::new(
            image.name.clone().unwrap_or_default(),
            Some((folder, image)),
            runs.iter().filter(is_own),
        )
    };
    images.into_iter().map(side).collect()
}
