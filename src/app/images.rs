//! Which of a sweep's images have to be built, and where a build may write.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::driver::Driver;
use crate::image::{Freshness, Sqsh};
use crate::model::{Image, ImageLocation};
use crate::stack::{Stack, load_stack};
use crate::util::{Error, Result, files};

/// A profile with its stack as it now is, and the file that it is built into.
pub struct ProfileImage {
    /// Its path or built-in name.
    pub profile: String,
    pub stack: Stack,
    pub file: PathBuf,
}

impl ProfileImage {
    /// Whether it has to be built. An error if that would replace a file that is not its own.
    pub fn is_stale(&self) -> Result<bool> {
        let freshness = Freshness::of(&self.stack, &self.file)?;
        freshness.check_may_build(&self.profile, &self.file)?;
        Ok(!matches!(freshness, Freshness::Fresh(_)))
    }
}

/// Some for a profile's image that was not fresh when it was planned.
pub fn unbuilt(image: &Image) -> Result<Option<ProfileImage>> {
    let (Some(profile), ImageLocation::File(file), None) =
        (&image.profile, &image.location, &image.digest)
    else {
        return Ok(None);
    };
    let stack = load_stack(profile, file.parent().unwrap_or(file), &[])?.locked()?;
    Ok(Some(ProfileImage { profile: profile.clone(), stack, file: file.clone() }))
}

pub fn all_unbuilt(images: &[Image]) -> Result<Vec<ProfileImage>> {
    images.iter().filter_map(|image| unbuilt(image).transpose()).collect()
}

/// Builds each profile into its file, unless that is fresh. If one may not be replaced, none is built.
pub fn build_stale(images: &[ProfileImage], driver: &mut dyn Driver) -> Result<()> {
    let mut stale = Vec::new();
    for image in images {
        if image.is_stale()? {
            stale.push((image.stack.clone().checked(false)?, &image.file));
        }
    }
    stale.iter().try_for_each(|(stack, file)| driver.build(stack, file))
}

/// A profile's image that was missing or stale in the plan must have been built since.
pub fn check_built(image: &Image) -> Result<()> {
    let Some(ProfileImage { profile, stack, file }) = unbuilt(image)? else { return Ok(()) };

    let (freshness, profile, file) = (
        Freshness::of(&stack, &file)?,
        files::shell_path(Path::new(&profile)),
        files::shell_path(&file),
    );
    if image.fingerprint.is_some() && image.fingerprint != Some(stack.fingerprint()?) {
        return Err(Error::new(format!("{profile} has changed since this run was planned"))
            .hint("plan or run the sweep afresh"));
    }
    if !matches!(freshness, Freshness::Fresh(_)) {
        return Err(Error::new(format!("{file} has not been built from {profile} as it now is"))
            .hint(format!("build it with `fabricbench build {profile} -o {file}`")));
    }
    Ok(())
}

/// An image that is a file must be there, and still be the one in the plan.
pub fn check_unchanged(image: &Image) -> Result<()> {
    let ImageLocation::File(path) = &image.location else { return Ok(()) };
    let digest = Sqsh::digest(path)?;
    if image.digest.as_ref().is_some_and(|planned| *planned != digest)
        || !image.contents.as_ref().map_or(Ok(true), |planned| Sqsh::still_has(path, planned))?
    {
        return Err(Error::new(format!(
            "{} has changed since this run was planned",
            path.display()
        ))
        .hint("put the old file back, or run the sweep afresh in another folder"));
    }
    Ok(())
}

/// Takes an image's file as it now is.
pub fn identify(image: &mut Image) -> Result<()> {
    if let ImageLocation::File(path) = &image.location {
        (image.digest, image.contents) = (Some(Sqsh::digest(path)?), Sqsh::contents(path)?);
    }
    Ok(())
}

/// Where `build` writes: a file that the user named, or a folder for files named after their profiles.
pub struct BuildTarget {
    output: PathBuf,
    pub is_file: bool,
}

impl BuildTarget {
    pub fn new(output: PathBuf) -> Self {
        let is_named_as_image = output
            .extension()
            .is_some_and(|extension| extension == "sqsh" || extension == "squashfs");
        Self { is_file: is_named_as_image || output.is_file(), output }
    }

    pub fn check_distinct(stacks: &[Stack]) -> Result<()> {
        let mut names = HashSet::new();
        match stacks.iter().find(|stack| !names.insert(&stack.name)) {
            Some(twin) => {
                Err(Error::new(format!("two profiles would both be written to {}.sqsh", twin.name))
                    .hint("rename one"))
            }
            None => Ok(()),
        }
    }

    /// A file that the user has not named is replaced only if it is an image of a profile of this name.
    pub fn file_of(&self, stack: &Stack) -> Result<PathBuf> {
        if self.is_file {
            return Ok(files::absolute(&self.output));
        }
        let file = files::absolute(&self.output.join(format!("{}.sqsh", stack.name)));
        if matches!(Freshness::of(stack, &file)?, Freshness::Foreign) {
            let shown = files::shown(&file).display();
            return Err(Error::new(format!(
                "{shown} is there already, and is not an image of the profile {}",
                stack.name
            ))
            .hint(format!(
                "move that file away, or replace it with `-o {}`",
                files::shell_path(&file)
            )));
        }
        Ok(file)
    }
}
