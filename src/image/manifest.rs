//! The manifest that a build leaves in its image.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Software, SourceChanges};
use crate::stack::Origin;
use crate::util::{Result, Version, files};

pub(super) const MANIFEST_PATH: &str = "/etc/fabricbench/manifest.json";
pub(super) const MAX_MANIFEST_BYTES: u64 = 1 << 20;
/// `templates/image/verify.sh` writes this format.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub profile: String,
    pub tag: String,
    pub instance: Option<String>,
    pub arch: String,
    /// The stack's own; see `Stack::fingerprint`. These three are None after a plain `docker build`,
    /// and in an image of release 0.1.0.
    pub fingerprint: Option<String>,
    pub profile_id: Option<String>,
    /// The engine's id of a base image that no lock file held.
    pub base_id: Option<String>,
    /// Only release 0.1.0 wrote this hash, which also covers its own templates.
    #[serde(skip_serializing_if = "Option::is_none")]
    recipe: Option<String>,
    pub components: Vec<Installed>,
    /// The paths of its benchmarks.
    pub programs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installed {
    pub name: String,
    pub from: Origin,
    pub pinned: Option<Version>,
    /// As much of the version as the image's files show.
    pub found: Option<Version>,
    /// Of its download. Release 0.2.0 and those before it wrote neither this nor `changes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<SourceChanges>,
}

impl Manifest {
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        files::parse_stored(json, FORMAT)
    }

    pub fn into_software(self) -> Software {
        let components = self.components.iter();
        Software {
            has_prebuilt_nvshmem: components
                .clone()
                .any(|part| part.name == "nvshmem" && part.from != Origin::Source),
            changes: components
                .clone()
                .filter_map(|part| Some((part.name.clone(), part.changes.clone()?)))
                .collect(),
            checkout_versions: components
                .clone()
                .filter(|part| part.changes.as_ref().is_some_and(SourceChanges::is_checkout))
                .filter_map(|part| Some((part.name.clone(), part.found.clone()?)))
                .collect(),
            versions: components
                .filter_map(|part| {
                    Some((part.name.clone(), part.pinned.clone().or(part.found.clone())?))
                })
                .collect(),
            compiled_for: self
                .instance
                .filter(|_| self.components.iter().any(|part| part.from == Origin::Source)),
            paths: BTreeMap::new(),
            is_folder: BTreeMap::new(),
            programs: Some(self.programs),
            unpinned: Vec::new(),
            may_have_more: false,
        }
    }
}
