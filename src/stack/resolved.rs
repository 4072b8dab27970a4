//! A `Stack`: every component with its exact version and download.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::additions::Additions;
use super::catalogue::{Component, Origin};
use super::source::Source;
use crate::model::{Arch, Instance, SourceChanges};
use crate::util::{Error, Result, Version};

#[derive(Clone, Debug)]
pub struct Stack {
    /// The profile's name, with its overrides. It names the `.sqsh` file.
    pub name: String,
    pub description: String,
    pub base: String,
    /// The registry digest of the base, from a lock file.
    pub base_digest: Option<String>,
    /// The id of a base that is in no registry, from a lock file.
    pub base_id: Option<String>,
    /// What the last stage starts from, if that is not the base.
    pub runtime_base: Option<BaseImage>,
    pub arch: Arch,
    pub instance: Option<Instance>,
    /// In the order in which they are built.
    pub pins: Vec<Pin>,
    pub additions: Additions,
    pub mirror: Mirror,
    /// Where its lock file is, or would be.
    pub lock_path: PathBuf,
    /// The same for the profiles that it extends, the nearest first.
    pub(super) parent_locks: Vec<PathBuf>,
    /// Tells the profile's file, with its overrides, from others of the same name.
    pub profile_id: String,
    pub warnings: Vec<String>,
    /// Pairings that are known to be broken.
    pub conflicts: Vec<Error>,
    pub(super) has_overrides: bool,
}

#[derive(Clone, Debug)]
pub struct BaseImage {
    pub name: String,
    /// Its registry's digest, from a lock file.
    pub digest: Option<String>,
    /// The id of an image that is in no registry, from a lock file.
    pub id: Option<String>,
    /// Whether the profile named it. Otherwise it follows from the pins.
    pub is_named: bool,
}

#[derive(Clone, Debug)]
pub struct Pin {
    pub component: &'static Component,
    /// None only for what the base image or the EFA installer includes, in a version that we don't know.
    pub version: Option<Version>,
    pub origin: Origin,
    pub download: Option<Download>,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub struct Download {
    /// The upstream address without its query, or a pip requirement.
    pub location: String,
    /// What follows the `?` of the profile's `url`. It may hold a token, so it is never written out.
    pub query: Option<String>,
    pub sha256: Option<String>,
    /// Whether the profile gave the location. Otherwise our catalogue did.
    pub(super) has_own_url: bool,
    /// Who gave the checksum, if there is one.
    pub checksum_from: Authority,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Authority {
    Catalogue,
    Profile,
    Lock,
    /// The lock file, which has it from the download's first build and not from `fabricbench lock`.
    FirstBuild,
}

impl Authority {
    pub(super) fn is_user(self) -> bool {
        matches!(self, Self::Profile | Self::Lock)
    }
}

impl Download {
    /// With its query.
    pub fn url(&self) -> String {
        with_query(self.location.clone(), self.query.as_deref())
    }
}

pub fn with_query(address: String, query: Option<&str>) -> String {
    query.iter().fold(address, |address, query| format!("{address}?{query}"))
}

pub fn split_query(url: &str) -> (&str, Option<&str>) {
    url.split_once('?').map_or((url, None), |(location, query)| (location, Some(query)))
}

/// Where downloads come from instead of the internet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mirror {
    /// Serves `https://HOST/PATH` as `HOST/PATH`; `apt` does the same for Debian's packages.
    pub files: Option<String>,
    pub apt: Option<String>,
    /// A pip index and a sparse cargo registry.
    pub wheels: Option<String>,
    pub crates: Option<String>,
}

impl Mirror {
    pub fn address(&self, location: &str) -> String {
        match (&self.files, location.strip_prefix("https://")) {
            (Some(mirror), Some(rest)) if !location.starts_with(mirror) => {
                format!("{mirror}/{rest}")
            }
            _ => location.to_owned(),
        }
    }

    /// With the download's query, so it is for curl alone.
    pub fn secret_address(&self, download: &Download) -> String {
        with_query(self.address(&download.location), download.query.as_deref())
    }
}

impl Stack {
    /// Refuses a stack with a known conflict, unless `force` turns those into warnings.
    pub fn checked(mut self, force: bool) -> Result<Self> {
        let conflicts = std::mem::take(&mut self.conflicts);
        if force {
            self.warnings.extend(conflicts.iter().map(|conflict| format!("{conflict} (forced)")));
            return Ok(self);
        }
        let fixes: Vec<_> =
            conflicts.iter().filter_map(|conflict| conflict.hint.as_deref()).collect();
        let hint = format!("{}; or pass --force to `build`, to take it as it is", fixes.join("; "));
        match &conflicts[..] {
            [] => Ok(self),
            [only] => Err(only.clone().context(&self.name).hint(hint)),
            all => Err(Error::new(format!("{}: these pins don't go together", self.name))
                .excerpt(all)
                .hint(hint)),
        }
    }

    /// By component, for those that are not built as they were released.
    pub fn source_changes(&self) -> BTreeMap<String, SourceChanges> {
        let changed = |pin: &Pin| Some((pin.component.name.clone(), pin.source.changes()?));
        self.pins.iter().filter_map(changed).collect()
    }

    /// Whether its base is NVIDIA's CUDA image or a bare distribution, which has no benchmarks.
    pub fn has_stock_base(&self) -> bool {
        let name = self.base.trim_start_matches("docker.io/").trim_start_matches("nvcr.io/");
        ["nvidia/cuda:", "ubuntu:", "debian:"].iter().any(|stock| name.starts_with(stock))
    }

    pub fn pin(&self, component: &str) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.component.name == component)
    }
}
