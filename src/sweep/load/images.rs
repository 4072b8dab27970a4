//! A sweep's images: where each is, and what is known to be in it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::image_clashes::check_images_differ;
use crate::image::{Freshness, Manifest, Published, Sqsh, parse_registry_name};
use crate::model::{Arch, Image, ImageLocation, Software};
use crate::stack::{Origin, load_stack};
use crate::suites::{self, Family, InOurImages, WORKLOAD, WORKLOAD_PROGRAM};
use crate::sweep::file::{ImageFile, PathsFile, SweepFile, VersionsFile};
use crate::util::builtin::FileKind;
use crate::util::yaml::{Located, ShortOrLong};
use crate::util::{Error, ErrorKind, Result, WithContext, files, names, variables};

/// Those of the command line, if it has any, or else the sweep's own. `arch` is the nodes', if known.
pub fn load_images(
    file: &SweepFile,
    overrides: &[(Option<String>, String)],
    arch: Option<Arch>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    for (name, typed) in overrides {
        let image = load(typed, Path::new("."), arch, warnings).context("--image")?;
        images.push(complete(image, name, None, file)?);
    }
    for (name, Located { value: entry, node }) in
        file.images.0.iter().filter(|_| overrides.is_empty())
    {
        let (named, details) = match entry {
            ShortOrLong::Short(_) => (Some(node), None),
            ShortOrLong::Long(details) => {
                (details.image.as_ref().map(|image| &image.node), Some(&**details))
            }
        };
        let image = named
            .map(|node| node.read_with(|typed| load(typed, node.folder(), arch, warnings)))
            .transpose()?;
        images.push(complete(image.unwrap_or_default(), name, details, file)?);
    }
    if images.is_empty() {
        images.push(complete(Image::default(), &None, None, file)?);
    }
    let mut names = HashSet::new();
    if let Some(twin) = images.iter().find(|image| !names.insert(&image.name)) {
        return Err(Error::new(format!(
            "two images are called `{}`",
            twin.name.as_deref().unwrap_or_default()
        ))
        .hint("name them, as in `images: { old: a/x.sqsh, new: b/x.sqsh }`"));
    }
    warnings.extend(check_images_differ(&images)?);
    Ok(images)
}

/// Adds what the sweep says of all its images, and then of this one.
fn complete(
    mut image: Image,
    name: &Option<String>,
    details: Option<&ImageFile>,
    file: &SweepFile,
) -> Result<Image> {
    image.name = name.clone().or(image.name);
    add_details(&mut image, &file.versions, &file.paths)?;
    if let Some(details) = details {
        add_details(&mut image, &details.versions, &details.paths)?;
        image.env = details
            .env
            .0
            .iter()
            .map(|(name, value)| (name.value.0.clone(), value.0.clone().map(|text| text.0)))
            .collect();
    }
    if image.location == ImageLocation::Host {
        image.software.paths.entry(WORKLOAD.key.to_owned()).or_insert_with(installed_workload);
    }
    Ok(image)
}

fn add_details(image: &mut Image, versions: &VersionsFile, paths: &PathsFile) -> Result<()> {
    let software = &mut image.software;
    software.versions.extend(
        versions
            .0
            .iter()
            .map(|(component, version)| (component.value.name.clone(), version.clone())),
    );
    for (key, Located { value: path, node }) in &paths.0 {
        if image.location != ImageLocation::Host && !node.text()?.starts_with('/') {
            return Err(node
                .error("a path inside an image must be absolute")
                .hint("start it with /"));
        }
        software.paths.insert(key.value.0.to_owned(), path.display().to_string());
        software.is_folder.remove(key.value.0);
        if image.location == ImageLocation::Host && path.exists() {
            software.is_folder.insert(key.value.0, path.is_dir());
        }
        let is_of_key =
            |family: &&Family| family.info.programs.iter().any(|it| it.key == key.value.0);
        for family in suites::families()?.iter().filter(is_of_key) {
            software.unpinned.retain(|name| *name != family.info.name);
        }
    }
    Ok(())
}

fn load(
    typed: &str,
    folder: &Path,
    arch: Option<Arch>,
    warnings: &mut Vec<String>,
) -> Result<Image> {
    let path = files::resolve(typed, folder);
    let stem = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let extension = path
        .extension()
        .map(|extension| extension.to_string_lossy().to_lowercase())
        .unwrap_or_default();
    let is_file = matches!(extension.as_str(), "sqsh" | "squashfs")
        || typed.starts_with(['/', '.', '~'])
        || path.is_file();
    if !is_file && typed.contains([':', '#']) {
        return load_published(parse_registry_name(typed)?, arch, warnings);
    }
    let is_yaml = matches!(extension.as_str(), "yaml" | "yml");
    if !is_file && !is_yaml && typed.contains('/') {
        return Err(Error::new(format!("there is no file at {}", path.display())).hint(format!(
            "check the path; a registry's image needs its tag, as in `{typed}:TAG`"
        )));
    }
    if !is_file || is_yaml {
        return load_profile(typed, folder);
    }
    let mut image =
        Image { name: stem, location: ImageLocation::File(path.clone()), ..Image::default() };
    match Sqsh::open(&path) {
        Ok(sqsh) => {
            (image.digest, image.contents) = (Some(sqsh.digest), Sqsh::contents(&path)?);
            image.software = sqsh.manifest.map(Manifest::into_software).unwrap_or_default();
        }
        Err(error) => warnings
            .push(format!("{error}; the plan assumes recent versions in their default places")),
    }
    Ok(image)
}

/// The nodes may reach a registry that this host can't, so a failure to ask it is only a warning.
fn load_published(
    reference: String,
    arch: Option<Arch>,
    warnings: &mut Vec<String>,
) -> Result<Image> {
    let mut image =
        Image { name: reference.rsplit('/').next().map(names::slug), ..Image::default() };
    match Published::look_up(&reference, arch) {
        Ok(published) => {
            image.digest = Some(published.digest);
            image.software = published.manifest.map(Manifest::into_software).unwrap_or_default();
        }
        Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
        Err(error) => {
            let risk = if reference.contains('@') {
                ""
            } else {
                ", and can't tell if the tag moves during the run"
            };
            warnings.push(format!(
                "{error}; the plan assumes recent versions in their default places{risk}"
            ));
        }
    }
    Ok(Image { location: ImageLocation::Registry(reference), ..image })
}

/// Its file is the one that `fabricbench build` writes in that folder.
fn load_profile(typed: &str, folder: &Path) -> Result<Image> {
    let file = FileKind::Profile.open(typed, folder)?.file().map(|file| file.display().to_string());
    let stack = load_stack(typed, folder, &[])?.locked()?;
    let path = files::resolve(&format!("{}.sqsh", stack.name), folder);
    let versions = stack
        .pins
        .iter()
        .filter_map(|pin| Some((pin.component.name.clone(), pin.version.clone()?)));
    let (digest, manifest) = match Freshness::of(&stack, &path)? {
        Freshness::Fresh(sqsh) => (Some(sqsh.digest), sqsh.manifest),
        // Only an image that was built with `--force` may have pins that don't go together.
        _ => stack.clone().checked(false).map(|_| (None, None))?,
    };
    let is_unpinned = |family: &&Family| match family.info.in_our_images {
        InOurImages::WithComponent(name) => {
            stack.pin(name).is_none_or(|pin| pin.origin == Origin::Wheel)
        }
        _ => false,
    };
    let unpinned =
        suites::families()?.iter().filter(is_unpinned).map(|family| family.info.name).collect();
    let software = manifest.map(Manifest::into_software).unwrap_or_else(|| Software {
        versions: versions.collect(),
        changes: stack.source_changes(),
        compiled_for: stack
            .instance
            .as_ref()
            .filter(|_| stack.pins.iter().any(|pin| pin.origin == Origin::Source))
            .map(|instance| instance.name.clone()),
        has_prebuilt_nvshmem: stack.pin("nvshmem").is_some_and(|pin| pin.origin != Origin::Source),
        unpinned,
        may_have_more: !stack.additions.fragments.is_empty() || !stack.has_stock_base(),
        ..Software::default()
    });
    let profile = file.or_else(|| Some(typed.to_owned()));
    let mut profile_env = stack.additions.env.clone();
    profile_env.retain(|name, _| !variables::is_library_setting(name));
    Ok(Image {
        fingerprint: Some(stack.fingerprint()?),
        profile_env,
        contents: if digest.is_some() { Sqsh::contents(&path)? } else { None },
        name: Some(stack.name),
        location: ImageLocation::File(path),
        digest,
        profile,
        software,
        env: BTreeMap::new(),
    })
}

/// The workload that was installed with this fabricbench, or else the one on PATH.
fn installed_workload() -> String {
    let beside_us = std::env::current_exe()
        .ok()
        .map(|binary| binary.with_file_name(WORKLOAD_PROGRAM))
        .filter(|path| path.is_file());
    beside_us.map_or_else(|| WORKLOAD_PROGRAM.to_owned(), |path| path.display().to_string())
}
