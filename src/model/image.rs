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

    pub fn runs_like(&self, other: &Self) -> bool {
        self.env == other.env && self.software.paths == other.software.paths
    }

    /// Whether both run the very same software, though the sweep names different things.
    pub fn is_twin_by_accident(&self, other: &Self) -> bool {
        let agree =
            |first: &Option<String>, others: &Option<String>| first.is_some() && first == others;
        (agree(&self.digest, &other.digest) || agree(&self.fingerprint, &other.fingerprint))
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
    /// Whether NVSHMEM is NVIDIA's own build, and not one made against this image's libraries.
    #[serde(skip)]
    pub has_prebuilt_nvshmem: bool,
    /// The instance type that its GPU code was compiled for, if any was.
    #[serde(skip)]
    pub compiled_for: Option<String>,
    /// Every benchmark program in it, if a manifest says.
    #[serde(skip)]
    pub programs: Option<Vec<String>>,
    /// Before it is built: the suites that none of its pins includes. Its base or a fragment still might.
    #[serde(skip)]
    pub unpinned: Vec<&'static str>,
}

impl Software {
    /// Each component with its version, and with what was changed in it.
    pub fn pins(&self) -> impl Iterator<Item = (&String, String)> {
        self.versions.iter().map(|(name, version)| match self.changes.get(name) {
            Some(changes) => (name, format!("{version} ({changes})")),
            None => (name, version.to_string()),
        })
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
