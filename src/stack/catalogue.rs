//! What is known about components: their names, origins, downloads and checksums.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::model::Arch;
use crate::util::yaml::{self, Definitions, FromYaml, Node, yaml_enum};
use crate::util::{Error, ErrorKind, Result, Version, VersionRange, builtin, names};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub title: String,

    /// What each origin needs. The first is the default.
    pub origins: IndexMap<Origin, Vec<Dependency>>,
    pub numbers: usize,
    #[serde(default)]
    pub exact: bool,
    pub readable: usize,
    #[serde(default)]
    suffixes: Vec<Suffix>,
    pub tag: Option<String>,
    pub tag_order: Option<u32>,
    pub newest: Version,
    /// Its known releases, oldest first.
    #[serde(default)]
    pub releases: Vec<Version>,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Suffix {
    versions: VersionRange,
    suffix: String,
}

/// `NAME`, or `NAME from ORIGIN`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Dependency {
    pub component: String,
    pub origin: Option<Origin>,
}

impl TryFrom<String> for Dependency {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(match text.split_once(" from ") {
            Some((name, origin)) => {
                Self { component: name.to_owned(), origin: Some(origin.parse()?) }
            }
            None => Self { component: text, origin: None },
        })
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.component)?;
        self.origin.iter().try_for_each(|origin| write!(f, " from {}", origin.name()))
    }
}

impl Component {
    pub fn default_origin(&self) -> Origin {
        *self.origins.keys().next().expect("the catalogue is checked when it is loaded")
    }

    /// What the name of this source release ends in.
    pub fn default_suffix(&self, version: &Version) -> Option<&str> {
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
        if let Some(entry) = entries.iter().find(|entry| entry.origins.is_empty()) {
            return Err(Error::new(format!("components.yaml: {} has no origin", entry.name))
                .hint("give one, as in `origins: { source: [] }`")
                .with_kind(ErrorKind::Catalogue));
        }
        let by_name: IndexMap<_, _> =
            entries.into_iter().rev().map(|entry| (entry.name.clone(), entry)).collect();
        Ok(by_name.into_values().rev().collect())
    });
    LOADED.as_deref().map_err(Error::clone)
}

pub fn find_component(typed: &str) -> Result<&'static Component> {
    let choices = Vec::from_iter(components()?.iter().map(|entry| (entry.name.as_str(), entry)));
    names::choose("component", typed, &choices)
}

impl FromYaml for &'static Component {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(find_component)
    }

    fn schema(_: &mut Definitions) -> Result<serde_json::Value> {
        Ok(yaml::one_of(components()?.iter().map(|component| component.name.as_str())))
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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

yaml_enum!(Origin, "origin");

impl Origin {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_downloaded(self) -> bool {
        !matches!(self, Self::Bundled | Self::Base)
    }
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        names::choose_variant("origin", text)
    }
}

/// Downloads, their checksums and the installer's bundles.
pub struct Releases {
    locations: Vec<DownloadLocation>,
    checksums: Vec<Checksum>,
    bundles: Vec<Bundle>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DownloadLocation {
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
        let fits = |entry: &&DownloadLocation| {
            entry.component == component && entry.from == origin && entry.versions.contains(version)
        };
        self.locations.iter().find(fits).map(|entry| entry.location.as_str())
    }

    pub fn checksum(&self, location: &str, arch: Arch) -> Result<Option<String>> {
        let file = location.rsplit('/').next().unwrap_or(location);
        let fits = |entry: &&Checksum| {
            (entry.file == file || entry.file == location)
                && entry.arch.is_none_or(|listed| listed == arch)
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
