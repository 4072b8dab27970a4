//! A sweep's images: where each is, and what is known to be in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::builtin::Kind;
use crate::config::yaml::{Fields, Node};
use crate::config::{Error, Result, files, names, variables};
use crate::image::{Freshness, Manifest, Sqsh};
use crate::stack::{self, Origin, Stack};
use crate::suites::Software;

const WORKLOAD: &str = "fabricbench-workload";
/// The suites whose programs come with a component, unless that is from a wheel.
const SUITE_COMPONENTS: [(&str, &str); 4] =
    [("nccl", "nccl-tests"), ("nvshmem", "nvshmem"), ("ucx", "ucx"), ("realm", "realm")];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// None for the host, in a sweep without images.
    pub name: Option<String>,
    pub location: Location,
    /// None unless it is a file, and that file was there.
    pub digest: Option<String>,
    /// The path or built-in name of the profile that the file is built from.
    pub profile: Option<String>,
    pub software: Software,
    pub env: BTreeMap<String, String>,
    /// Those of its profile's variables that may be secrets, so that no quote from a log shows them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub profile_env: BTreeMap<String, String>,
    /// That of its profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

impl Image {
    /// For a profile's image that was not fresh when it was planned: the profile, its stack as it
    /// now is, and the file.
    pub fn unbuilt(&self) -> Result<Option<(&str, Stack, PathBuf)>> {
        let (Some(profile), Location::File(file), None) =
            (&self.profile, &self.location, &self.digest)
        else {
            return Ok(None);
        };
        let stack = Stack::load(profile, file.parent().unwrap_or(file), &[])?.locked()?;
        Ok(Some((profile, stack, file.clone())))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    #[default]
    Host,
    File(PathBuf),
    /// `[REGISTRY/]NAME[:TAG]`.
    Registry(String),
}

pub(super) fn read(
    sweep: &Fields,
    overrides: &[(Option<String>, String)],
    warnings: &mut Vec<String>,
) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    match sweep.get("images") {
        _ if !overrides.is_empty() => {
            for (name, typed) in overrides {
                let image = load(typed, Path::new("."), warnings)
                    .map_err(|error| error.context("--image"))?;
                images.push((Image { name: name.clone().or(image.name.clone()), ..image }, None));
            }
        }
        Some(map) if map.is_map() => {
            for (name, node) in map.entries()? {
                let (image, details) = read_one(node, warnings)?;
                images.push((Image { name: Some(name.string()?), ..image }, details));
            }
        }
        Some(list) => {
            images =
                list.items().iter().map(|node| read_one(node, warnings)).collect::<Result<_>>()?
        }
        None => {}
    }
    if images.is_empty() {
        images.push((Image::default(), None));
    }
    let mut finished: Vec<Image> = Vec::new();
    for (mut image, details) in images {
        add_details(&mut image, sweep)?;
        if let Some(details) = details {
            add_details(&mut image, &details)?;
            image.env = details
                .read("env", |env| env.variables(variables::read_value))?
                .unwrap_or_default();
        }
        if image.location == Location::Host {
            image.software.paths.entry("workload".to_owned()).or_insert_with(own_workload);
        }
        if finished.iter().any(|other| other.name == image.name) {
            let name = image.name.unwrap_or_default();
            return Err(Error::new(format!("two images are called `{name}`"))
                .hint("name them, as in `images: { old: a/x.sqsh, new: b/x.sqsh }`"));
        }
        finished.push(image);
    }
    warnings.extend(super::check_images_differ(&finished)?);
    Ok(finished)
}

fn read_one(node: &Node, warnings: &mut Vec<String>) -> Result<(Image, Option<Fields<'static>>)> {
    let details =
        node.is_map().then(|| node.fields(&["image", "versions", "paths", "env"])).transpose()?;
    let image = match details.as_ref().map_or(Some(node), |details| details.get("image")) {
        Some(node) => node.read_with(|typed| load(typed, node.folder(), warnings))?,
        None => Image::default(),
    };
    Ok((image, details))
}

fn add_details(image: &mut Image, fields: &Fields) -> Result<()> {
    for (name, version) in fields.entries("versions")? {
        image
            .software
            .versions
            .insert(name.read_with(stack::find_component)?.name.clone(), version.parse()?);
    }
    for (name, node) in fields.entries("paths")? {
        let key = name.read_with(|typed| {
            names::resolve("path", typed, &Software::USUAL_PATHS.map(|usual| usual.0))
        })?;
        if image.location != Location::Host && !node.text()?.starts_with('/') {
            return Err(node
                .error("a path inside an image must be absolute")
                .hint("start it with /"));
        }
        image.software.paths.insert(key.to_owned(), node.path()?.display().to_string());
        // The manifest lists only the programs in their usual places.
        (image.software.programs, image.software.unpinned) = (None, Vec::new());
    }
    Ok(())
}

fn load(typed: &str, folder: &Path, warnings: &mut Vec<String>) -> Result<Image> {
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
        let reference =
            stack::parse_image_name(&typed.trim_start_matches("docker://").replace('#', "/"))?;
        let name = reference.rsplit('/').next().map(names::slug);
        return Ok(Image { name, location: Location::Registry(reference), ..Image::default() });
    }
    if !is_file || matches!(extension.as_str(), "yaml" | "yml") {
        return load_profile(typed, folder);
    }
    let mut image =
        Image { name: stem, location: Location::File(path.clone()), ..Image::default() };
    match Sqsh::open(&path) {
        Ok(sqsh) => {
            image.digest = Some(sqsh.digest);
            image.software = sqsh.manifest.map(software_in).unwrap_or_default();
        }
        Err(error) => warnings
            .push(format!("{error}; the plan assumes recent versions in their usual places")),
    }
    Ok(image)
}

/// Its file is the one that `fabricbench build` writes in that folder.
fn load_profile(typed: &str, folder: &Path) -> Result<Image> {
    let file = Kind::Profile.open(typed, folder)?.file().map(|file| file.display().to_string());
    let stack = Stack::load(typed, folder, &[])?.locked()?;
    let path = files::resolve(&format!("{}.sqsh", stack.name), folder);
    let versions = stack
        .pins
        .iter()
        .filter_map(|pin| Some((pin.component.name.clone(), pin.version.clone()?)));
    let (digest, manifest) = match Freshness::of(&stack, &path)? {
        Freshness::Fresh(sqsh) => (Some(sqsh.digest), sqsh.manifest),
        _ => (None, None),
    };
    let software = manifest.map(software_in).unwrap_or_else(|| Software {
        versions: versions.collect(),
        compiled_for: stack
            .instance
            .as_ref()
            .filter(|_| stack.pins.iter().any(|pin| pin.origin == Origin::Source))
            .map(|instance| instance.name.clone()),
        has_prebuilt_nvshmem: stack.pin("nvshmem").is_some_and(|pin| pin.origin != Origin::Source),
        unpinned: SUITE_COMPONENTS
            .into_iter()
            .filter(|(_, name)| stack.pin(name).is_none_or(|pin| pin.origin == Origin::Wheel))
            .map(|(suite, _)| suite)
            .collect(),
        ..Software::default()
    });
    let profile = file.or_else(|| Some(typed.to_owned()));
    let mut profile_env = stack.additions.env.clone();
    profile_env.retain(|name, _| !variables::is_library_setting(name));
    Ok(Image {
        fingerprint: Some(stack.fingerprint()?),
        profile_env,
        name: Some(stack.name),
        location: Location::File(path),
        digest,
        profile,
        software,
        env: BTreeMap::new(),
    })
}

fn software_in(manifest: Manifest) -> Software {
    let components = manifest.components.iter();
    Software {
        has_prebuilt_nvshmem: components
            .clone()
            .any(|part| part.name == "nvshmem" && part.from != Origin::Source),
        versions: components
            .filter_map(|part| {
                Some((part.name.clone(), part.pinned.clone().or(part.found.clone())?))
            })
            .collect(),
        compiled_for: manifest
            .instance
            .filter(|_| manifest.components.iter().any(|part| part.from == Origin::Source)),
        paths: BTreeMap::new(),
        programs: Some(manifest.programs),
        unpinned: Vec::new(),
    }
}

/// The workload that was installed with this fabricbench, or else the one on PATH.
fn own_workload() -> String {
    let beside_us = std::env::current_exe()
        .ok()
        .map(|own| own.with_file_name(WORKLOAD))
        .filter(|path| path.is_file());
    beside_us.map_or_else(|| WORKLOAD.to_owned(), |path| path.display().to_string())
}
