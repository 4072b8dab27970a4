//! What says how an image was made: its pins, its Dockerfile with the files that it reads, and its lock file.

use std::path::{Path, PathBuf};

use crate::app::images::check_unchanged;
use crate::image::{BuildContext, Freshness, Sqsh};
use crate::model::{Image, ImageLocation};
use crate::stack::{Additions, Mirror, Stack, load_stack};
use crate::util::Result;
use crate::util::variables::{HIDDEN, is_library_setting};

pub struct ImageFiles {
    /// By their paths within the image's folder.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// What the folder lacks, as the end of a sentence about the image.
    pub lack: Option<String>,
}

impl ImageFiles {
    /// The values of the `shown` variables stay in the Dockerfile.
    pub fn of(image: &Image, shown: &[String]) -> Result<Self> {
        let digest = image.digest.iter().map(|digest| format!("digest {digest}\n"));
        let pins = image.software.pins().map(|(name, pin)| format!("{name} {pin}\n"));
        let pins = String::from_iter(pins.chain(digest));
        let mut files =
            Vec::from_iter((!pins.is_empty()).then(|| ("pins.txt".into(), pins.into_bytes())));
        let stack = match &image.location {
            ImageLocation::Host => Err("it is the nodes' own software"),
            ImageLocation::Registry(_) => Err("it is a registry's image"),
            ImageLocation::File(file) => recipe_of(image, file),
        };
        let mut stack = match stack {
            Ok(stack) => stack,
            Err(why) => {
                return Ok(Self { files, lack: Some(format!("has no Dockerfile here, as {why}")) });
            }
        };
        files.extend(
            std::fs::read(&stack.lock_path)
                .map(|lock| (format!("{}.lock", stack.name).into(), lock)),
        );
        let has_own_files = !stack.additions.files.is_empty()
            || !stack.additions.fragments.is_empty()
            || stack.pins.iter().any(|pin| pin.source.checkout.is_some());
        hide_secrets(&mut stack.additions, shown);
        // The receiver has none of the site's mirrors.
        stack.mirror = Mirror::default();
        files.extend(BuildContext::public_files(&stack)?);
        let lack =
            "has a `fragment`, `files` or a checkout in its profile, which this folder leaves out";
        Ok(Self { files, lack: has_own_files.then(|| lack.to_owned()) })
    }
}

/// Only a profile that still describes the very image that ran.
fn recipe_of(image: &Image, file: &Path) -> Result<Stack, &'static str> {
    let folder = file.parent().unwrap_or(file);
    let load = |profile: &str, folder: &Path| load_stack(profile, folder, &[])?.locked();
    if let Some((profile, fingerprint)) = image.profile.as_ref().zip(image.fingerprint.as_ref()) {
        let stack = load(profile, folder)
            .ok()
            .filter(|it| it.fingerprint().is_ok_and(|now| now == *fingerprint));
        return stack.ok_or("its profile has changed since the run");
    }
    check_unchanged(image).map_err(|_| "its file is gone, or has changed since the run")?;
    let manifest = Sqsh::open(file).ok().and_then(|sqsh| sqsh.manifest);
    let name = manifest.ok_or("fabricbench didn't build it")?.profile;
    let names = image.profile.clone().into_iter().chain([
        format!("{name}.yaml"),
        format!("{name}.yml"),
        name,
    ]);
    let mut stacks =
        names.flat_map(|name| [folder, Path::new(".")].map(|folder| load(&name, folder))).flatten();
    let is_fresh = |stack: &Stack| matches!(Freshness::of(stack, file), Ok(Freshness::Fresh(_)));
    stacks.find(is_fresh).ok_or("no profile beside its file or in this folder still describes it")
}

/// A fragment is left out whole, since no pattern can tell where free text holds a secret.
fn hide_secrets(additions: &mut Additions, shown: &[String]) {
    for (name, value) in &mut additions.env {
        if !is_library_setting(name) && !shown.contains(name) {
            *value = HIDDEN.into();
        }
    }
    additions.fragments.fill("# The sender's own instructions are left out here.".to_owned());
}
