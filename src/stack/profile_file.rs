//! A profile as users write it. These types read it, and give its JSON Schema.

use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::catalogue::{Component, Origin};
use super::source::check_flags;
use crate::model::{Arch, Instance};
use crate::util::yaml::{
    self, Definitions, FromYaml, Located, Node, Pairs, Prose, ShortOrLong, TextUse, Unexpanded,
    VariableName, yaml_struct,
};
use crate::util::{Error, Result, Version, files, names, text};

const UBUNTU_RELEASES: [&str; 3] = ["20.04", "22.04", "24.04"];

yaml_struct! {
    pub struct ProfileFile {
        /// What the profile is for.
        description: Prose,
        /// The profile to start from: a path, or a name from `fabricbench list profiles`.
        extends: Option<Located<String>>,
        /// The EC2 instance type. It sets the GPU's architecture and the minimum versions.
        instance: Option<Instance>,
        /// The CPU's architecture, where no `instance` gives it.
        arch: Option<Arch>,
        /// The Docker image to build on, in the place of NVIDIA's CUDA image.
        base: Option<ImageName>,
        /// A smaller image than `base`, without compilers, for the last stage to start from.
        runtime_base: Option<ImageName>,
        /// Whether the image keeps the compilers and headers that its components were built with.
        compilers: Option<bool>,
        /// The Ubuntu release of the default base image.
        ubuntu: Option<UbuntuRelease>,
        /// The version of the nodes' NVIDIA driver, which the rules check CUDA against.
        driver: Option<Version>,
        /// Each component with its version, its origin, or `none` to leave it out.
        versions: Pairs<&'static Component, Located<ShortOrLong<String, PinFile>>>,
        /// More apt packages, each as NAME or NAME=VERSION.
        packages: Vec<Packages>,
        /// Variables to set in the image.
        env: Pairs<VariableName, Unexpanded<InImage>>,
        /// Files of Dockerfile instructions, which continue the image's last stage.
        fragment: Vec<Fragment>,
        /// Files and folders that a fragment can COPY from `files/`.
        files: Vec<Located<PathBuf>>,
        /// Where downloads come from instead of the internet.
        mirror: Option<ShortOrLong<MirrorUrl, MirrorsFile>>,
    }
}

yaml_struct! {
    pub struct PinFile {
        /// The release, such as 2.27.7.
        version: Option<Version>,
        /// Where it comes from. `fabricbench list components` shows each one's origins.
        from: Option<Located<Origin>>,
        /// The address of its archive, in the place of the default one.
        url: Option<Located<String>>,
        /// The checksum that its archive must have.
        sha256: Option<Located<String>>,
        /// A git repository to build, in the place of the release: its address or its path.
        git: Option<Located<String>>,
        /// That repository's branch, tag or commit. By default it is HEAD.
        r#ref: Option<Located<String>>,
        /// A folder of source code to build, in the place of the release.
        path: Option<Located<String>>,
        /// Files of unified diffs, which are applied to the source in this order.
        patches: Option<Vec<Located<PathBuf>>>,
        /// More arguments for the component's make, configure or CMake command.
        flags: Option<BuildFlags>,
    }
}

yaml_struct! {
    pub struct MirrorsFile {
        /// A server that has `https://HOST/PATH` at `HOST/PATH`.
        files: Option<MirrorUrl>,
        /// The same for apt's packages.
        apt: Option<MirrorUrl>,
        /// A pip index.
        wheels: Option<MirrorUrl>,
        /// A sparse cargo registry.
        crates: Option<MirrorUrl>,
    }
}

pub fn profile_schema() -> Result<Json> {
    yaml::schema_of::<ProfileFile>("fabricbench profile")
}

pub struct InImage;

impl TextUse for InImage {
    const REMEDY: &str =
        "write the value out in full, or set it with `ENV` in the profile's `fragment`";
}

pub struct ImageName(pub String);

impl FromYaml for ImageName {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(parse_image_name).map(Self)
    }
}

pub struct MirrorUrl(pub String);

impl FromYaml for MirrorUrl {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(parse_mirror).map(Self)
    }
}

pub struct UbuntuRelease(pub String);

impl FromYaml for UbuntuRelease {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(parse_ubuntu).map(Self)
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        let numbers = UBUNTU_RELEASES.map(|release| release.parse::<f64>().ok());
        Ok(yaml::any_of([yaml::one_of(UBUNTU_RELEASES), json!({"enum": numbers})]))
    }
}

/// A list has one flag in each item. A single text is split as a shell would.
pub struct BuildFlags(pub Vec<String>);

impl FromYaml for BuildFlags {
    fn from_yaml(node: &Node) -> Result<Self> {
        let flags = match node.is_list() {
            true => Vec::<String>::from_yaml(node),
            false => text::split_words(node.lines()?),
        };
        flags.and_then(check_flags).map(Self).map_err(|error| node.locate(error))
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        Vec::<String>::schema(definitions)
    }
}

pub struct Packages(pub Vec<String>);

impl FromYaml for Packages {
    fn from_yaml(node: &Node) -> Result<Self> {
        parse_packages(node.lines()?).map(Self).map_err(|error| node.locate(error))
    }
}

/// The instructions in the file that is named.
pub struct Fragment(pub String);

impl FromYaml for Fragment {
    fn from_yaml(node: &Node) -> Result<Self> {
        let fragment = files::read_text(&node.path()?).map_err(|error| node.locate(error))?;
        if fragment.lines().any(|line| line.starts_with("FROM ") || line.starts_with("from ")) {
            return Err(node
                .error("a fragment can't hold FROM, as it continues the image's last stage")
                .hint("set `base` to start from another image"));
        }
        let is_damaged = |line: &str| {
            !line.starts_with('#') && line.contains(['\0', char::REPLACEMENT_CHARACTER])
        };
        if let Some(at) = fragment.lines().position(is_damaged) {
            let problem = format!("line {} of this fragment is not UTF-8 text", at + 1);
            return Err(node.error(problem).hint("save the file as UTF-8"));
        }
        Ok(Self(fragment.trim_end_matches(['\n', ' ', '\\']).to_owned()))
    }
}

pub fn parse_ubuntu(text: &str) -> Result<String> {
    names::resolve("Ubuntu release", text, &UBUNTU_RELEASES).map(str::to_owned)
}

fn require_plain(kind: &str, text: &str, punctuation: &str, hint: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_plain) {
        return Ok(text.to_owned());
    }
    Err(Error::new(format!("`{text}` is not {kind}")).hint(hint))
}

fn parse_packages(text: &str) -> Result<Vec<String>> {
    let names = text.split([' ', ',', '\n']).filter(|name| !name.is_empty());
    names
        .map(|name| {
            require_plain(
                "the name of a package",
                name,
                "+-.:=~",
                "write NAME or NAME=VERSION, as for apt-get",
            )
        })
        .collect()
}

pub fn parse_image_name(text: &str) -> Result<String> {
    require_plain("the name of an image", text, "_-.:/@", "write it as for `docker pull`")
}

/// Its errors leave the address out, as it may hold a password.
pub fn parse_url(text: &str) -> Result<String> {
    let url = text.trim_end_matches('/');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:/%+~=?&".contains(c);
    if (url.starts_with("https://") || url.starts_with("http://")) && url.chars().all(is_plain) {
        return Ok(url.to_owned());
    }
    Err(Error::new("this is not a web address that can go in an image").hint(
        "start with https:// or http://, percent-encode special characters, and leave out passwords, which would stay in the image",
    ))
}

pub fn parse_mirror(text: &str) -> Result<String> {
    if text.contains('?') {
        return Err(Error::new(
            "a mirror's address can't have a query, which would stay in the image",
        )
        .hint("remove it; a download that needs a token can have its own `url`"));
    }
    parse_url(text)
}
