//! What is known about components: their names, origins, downloads and checksums.

use std::str::FromStr;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Arch;
use crate::config::{Error, Result, Version, VersionRange, builtin, names};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub title: String,
    #[serde(default)]
    aliases: Vec<String>,
    /// What each origin needs: `NAME`, or `NAME from ORIGIN`.
    pub origins: IndexMap<Origin, Vec<String>>,
    pub numbers: usize,
    #[serde(default)]
    pub exact: bool,
    pub readable: usize,
    #[serde(default)]
    suffixes: Vec<Suffix>,
    pub tag: Option<String>,
    pub tag_order: Option<u32>,
    pub newest: Version,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Suffix {
    versions: VersionRange,
    suffix: String,
}

impl Component {
    /// What the name of this source release ends in.
    pub fn usual_suffix(&self, version: &Version) -> Option<&str> {
        self.suffixes
            .iter()
            .find(|entry| entry.versions.contains(version))
            .map(|entry| entry.suffix.as_str())
    }

    pub fn origin_names(&self) -> Vec<&'static str> {
        self.origins.keys().map(|origin| origin.name()).collect()
    }
}

/// In the built-in order, with a user's entry in the place of ours of the same name.
pub fn components() -> Result<&'static [Component]> {
    static LOADED: LazyLock<Result<Vec<Component>>> = LazyLock::new(|| {
        let entries: Vec<Component> = builtin::catalogue("components.yaml")?;
        let by_name: IndexMap<_, _> =
            entries.into_iter().rev().map(|entry| (entry.name.clone(), entry)).collect();
        Ok(by_name.into_values().rev().collect())
    });
    LOADED.as_deref().map_err(Error::clone)
}

pub fn find_component(typed: &str) -> Result<&'static Component> {
    let all = components()?;
    let is_named = |entry: &&Component| {
        entry.aliases.iter().chain([&entry.name]).any(|name| names::same(name, typed))
    };
    let known = || all.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>();
    all.iter().find(is_named).ok_or_else(|| names::unknown("component", typed, &known()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Source,
    /// Its maker's own archive.
    Binary,
    Wheel,
    /// Installed by the EFA installer.
    Bundled,
    /// Already in the base image.
    Base,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Binary => "binary",
            Self::Wheel => "wheel",
            Self::Bundled => "bundled",
            Self::Base => "base",
        }
    }

    pub fn is_downloaded(self) -> bool {
        !matches!(self, Self::Bundled | Self::Base)
    }
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Self::Source, Self::Binary, Self::Wheel, Self::Bundled, Self::Base];
        names::choose("origin", text, &all.map(|origin| (origin.name(), origin)))
    }
}

/// Downloads, their checksums and the installer's bundles.
pub struct Releases {
    locations: Vec<Location>,
    checksums: Vec<Checksum>,
    bundles: Vec<Bundle>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Location {
    component: String,
    from: Origin,
    #[serde(default)]
    versions: VersionRange,
    location: String,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Checksum {
    file: String,
    arch: Option<Arch>,
    sha256: String,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bundle {
    efa: Version,
    plugin: Version,
    #[serde(rename = "source")]
    _source: String,
}

impl Releases {
    pub fn load() -> Result<Self> {
        Ok(Self {
            locations: builtin::catalogue("downloads.yaml")?,
            checksums: builtin::catalogue("checksums.yaml")?,
            bundles: builtin::catalogue("bundles.yaml")?,
        })
    }

    /// The location with its placeholders still in it.
    pub fn location(&self, component: &str, origin: Origin, version: &Version) -> Option<&str> {
        let fits = |entry: &&Location| {
            entry.component == component && entry.from == origin && entry.versions.contains(version)
        };
        self.locations.iter().find(fits).map(|entry| entry.location.as_str())
    }

    pub fn checksum(&self, location: &str, arch: Arch) -> Result<Option<String>> {
        let file = location.rsplit('/').next().unwrap_or(location);
        let fits = |entry: &&Checksum| {
            (entry.file == file || entry.file == location)
                && entry.arch.is_none_or(|own| own == arch)
        };
        self.checksums.iter().find(fits).map(|entry| parse_sha256(&entry.sha256)).transpose()
    }

    pub fn bundled_plugin(&self, efa: &Version) -> Option<&Version> {
        self.bundles
            .iter()
            .find(|bundle| bundle.efa.compare(efa).is_eq())
            .map(|bundle| &bundle.plugin)
    }
}

pub fn parse_sha256(text: &str) -> Result<String> {
    let digits = text.trim().to_lowercase().replace("sha256:", "");
    if digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(digits);
    }
    Err(Error::new(format!("`{text}` is not a sha256"))
        .hint("give the 64 hexadecimal digits that sha256sum prints"))
}
