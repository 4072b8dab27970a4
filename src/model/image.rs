//! An image of a sweep: where it is, and what is known to be in it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::SourceChanges;
use crate::util::{Error, Result, Version};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// None for the host, in a sweep without images.
    pub name: Option<String>,
    pub location: ImageLocation,
    /// That of a file that was there, or the one that a registry gave for the name.
    pub digest: Option<String>,
    /// Only for a file whose digest doesn't cover its data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contents: Option<Contents>,
    /// The path or built-in name of the profile that the file is built from.
    pub profile: Option<String>,
    pub software: Software,
    /// None unsets the variable.
    pub env: BTreeMap<String, Option<String>>,
    /// Those of its profile's variables that may be secrets, so that no quote from a log shows them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub profile_env: BTreeMap<String, String>,
    /// That of its profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// Of the whole file.
    pub sha256: String,
    /// Its inode, size and times then. While they stay, the file need not be read again.
    pub stamp: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageLocation {
    #[default]
    Host,
    File(PathBuf),
    /// `[REGISTRY/]NAME[:TAG]`.
    Registry(String),
}

impl Image {
    /// Whether the sweep names the same thing for both, which is on purpose.
    pub fn is_named_like(&self, other: &Self) -> bool {
        self.location == other.location && self.profile == other.profile
    }

    /// Whether both have a digest, and neither that nor their contents tell them apart.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.digest.is_some() && self.digest == other.digest && !self.has_other_contents(other)
    }

    /// A plan from an earlier release has none, and then this can't be told.
    pub fn has_other_contents(&self, other: &Self) -> bool {
        let both = self.contents.as_ref().zip(other.contents.as_ref());
        both.is_some_and(|(first, second)| first.sha256 != second.sha256)
    }

    /// For a registry's image: its name without tag or digest, and the digest that the nodes must pull.
    pub fn pinned_name(&self) -> Option<(&str, &str)> {
        let ImageLocation::Registry(name) = &self.location else { return None };
        let (name, given) = name
            .split_once("@sha256:")
            .map_or((&**name, None), |(name, digest)| (name, Some(digest)));
        let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        Some((tagged.map_or(name, |(name, _)| name), given.or(self.digest.as_deref())?))
    }

    pub fn runs_like(&self, other: &Self) -> bool {
        self.env == other.env && self.software.paths == other.software.paths
    }

    /// Whether both run the very same software, though the sweep names different things.
    pub fn is_twin_by_accident(&self, other: &Self) -> bool {
        (self.is_copy_of(other)
            || self.fingerprint.is_some() && self.fingerprint == other.fingerprint)
            && self.runs_like(other)
            && !self.is_named_like(other)
    }
}

/// What is known of the software in an image, or on the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Software {
    /// By component. One that is absent is taken to be recent.
    pub versions: BTreeMap<String, Version>,
    /// The components that were built from a branch or a folder, or with patches or flags.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<String, SourceChanges>,
    /// The versions that those from a branch or a folder state of themselves, once they are built.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checkout_versions: BTreeMap<String, Version>,
    /// Where a suite's programs are, if not in their default place.
    pub paths: BTreeMap<String, String>,
    /// For each key of `paths` whose path is on this host, whether that is a folder.
    #[serde(skip)]
    pub is_folder: BTreeMap<&'static str, bool>,
    /// Whether NVSHMEM is NVIDIA's own build, and not one made against this image's libraries.
    #[serde(skip)]
    pub has_prebuilt_nvshmem: bool,
    /// The instance type that its GPU code was compiled for, if any was.
    #[serde(skip)]
    pub compiled_for: Option<String>,
    /// Every benchmark program in it, if a manifest says.
    #[serde(skip)]
    pub programs: Option<Vec<String>>,
    /// Before it is built: the suites that none of its pins includes.
    #[serde(skip)]
    pub unpinned: Vec<&'static str>,
    /// Before it is built: whether a base or a fragment of the user's may add programs to those of its pins.
    #[serde(skip)]
    pub may_have_more: bool,
}

impl Software {
    /// Each component with its version, and with what was changed in it.
    pub fn pins(&self) -> impl Iterator<Item = (&String, String)> {
        self.versions.iter().map(|(name, version)| match self.changes.get(name) {
            Some(changes) => (name, format!("{version} ({changes})")),
            None => (name, version.to_string()),
        })
    }

    /// Those of its components that `other` lacks, or has in another version or with other code.
    pub fn unlike(&self, other: &Self) -> Vec<&String> {
        let is_alike = |name: &String, version: &Version| {
            let [own, others] =
                [self, other].map(|it| it.changes.get(name).cloned().unwrap_or_default());
            other.versions.get(name).is_some_and(|it| it.compare(version).is_eq())
                && own.is_same_code(&others)
        };
        self.versions
            .iter()
            .filter(|(name, it)| !is_alike(name, it))
            .map(|(name, _)| name)
            .collect()
    }

    /// The version that this component should give in a log, if that is known.
    pub fn stated_version(&self, component: &str) -> Option<&Version> {
        match self.changes.get(component) {
            Some(changes) if changes.is_checkout() => self.checkout_versions.get(component),
            _ => self.versions.get(component),
        }
    }

    /// Refuses `what` if it needs a newer `component` than this one.
    pub fn require(&self, component: &str, since: &Version, what: &str) -> Result<()> {
        match self.versions.get(component) {
            Some(version) if version.compare(since).is_lt() => Err(Error::new(format!(
                "{what} needs {component} {since} or newer, and this is {version}"
            ))
            .hint("leave it out, or use a newer image")),
            _ => Ok(()),
        }
    }
}

/// One part in which two profiles differ, with its value in each.
#[derive(Clone)]
pub struct PinChange {
    pub name: &'static str,
    pub good: String,
    pub bad: String,
}
