//! Reading a profile, the ones that it extends, and `--set`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use super::catalogue::{Component, Origin, find_component, parse_sha256};
use super::{Additions, Arch, Instance, Mirror};
use crate::config::builtin::Kind;
use crate::config::yaml::Node;
use crate::config::{Error, Result, Version, files, names, text, variables};

pub const KEYS: [&str; 13] = [
    "description",
    "extends",
    "instance",
    "arch",
    "base",
    "ubuntu",
    "driver",
    "versions",
    "packages",
    "env",
    "fragment",
    "files",
    "mirror",
];
/// The keys that hold one value, which `--set` can therefore give.
const SETTINGS: [&str; 6] = ["instance", "arch", "base", "ubuntu", "driver", "mirror"];
pub const PIN_KEYS: [&str; 4] = ["version", "from", "url", "sha256"];
const MAX_PARENTS: usize = 16;

/// A profile with its parents and overrides applied, not yet checked as a whole.
#[derive(Clone, Default)]
pub struct Profile {
    pub name: String,
    pub description: String,
    pub instance: Option<Instance>,
    pub arch: Option<Arch>,
    pub base: Option<String>,
    pub ubuntu: Option<String>,
    pub driver: Option<Version>,
    pub pins: BTreeMap<String, Wish>,
    pub additions: Additions,
    pub mirror: Mirror,
    pub lock_path: PathBuf,
    pub id: String,
    pub has_overrides: bool,
}

/// What a profile says about one component.
#[derive(Clone, Default)]
pub struct Wish {
    pub version: Option<Version>,
    pub origin: Option<Origin>,
    pub url: Option<String>,
    pub sha256: Option<String>,
    /// Where it last said so, for errors.
    pub node: Option<Node>,
}

/// One `--set NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Override {
    name: String,
    value: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, as in nccl=2.27.7")?;
        Ok(Self { name: name.trim().to_owned(), value: value.trim().to_owned() })
    }
}

impl Profile {
    pub fn read(root: &Node, overrides: &[Override]) -> Result<Self> {
        let mut profile = Self::default();
        profile.apply_file(root, 0)?;
        let stem = root.document_stem();
        profile.lock_path = root.folder().join(format!("{stem}.lock"));
        profile.name = Some(names::slug(&stem))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "image".to_owned());
        let file = root.file().and_then(|file| std::fs::canonicalize(file).ok());
        let mut identity = file.map_or(stem, |file| file.display().to_string());
        for Override { name, value } in overrides {
            let shown =
                if value.contains("://") { name.clone() } else { format!("{name}={value}") };
            profile
                .apply_override(name, value)
                .map_err(|error| error.context(format!("--set {shown}")))?;
            // A mirror changes where the parts come from, and not what they are.
            identity.extend((!names::same(name, "mirror")).then(|| format!(" {shown}")));
        }
        profile.id = files::sha256(identity)[..16].to_owned();
        Ok(profile)
    }

    fn apply_file(&mut self, root: &Node, depth: usize) -> Result<()> {
        if root.is_empty() {
            return Err(root
                .error("this profile is empty")
                .hint("start from a built-in one, as in `extends: efa-2026-05`"));
        }
        if let Some((key, _)) =
            root.entries()?.iter().find(|(key, _)| key.read_with(find_component).is_ok())
        {
            return Err(key
                .error(format!("`{}` is a component, not a key", key.text()?))
                .hint("put it under `versions:`"));
        }
        let fields = root.fields(&KEYS)?;
        if let Some(parent) = fields.get("extends") {
            if depth == MAX_PARENTS {
                let message = format!(
                    "`extends` goes round in a circle, or through more than {MAX_PARENTS} profiles"
                );
                return Err(parent
                    .error(message)
                    .hint("let the chain end at a profile that extends nothing"));
            }
            let file = Kind::Profile
                .open_from(parent.text()?, root)
                .map_err(|error| parent.locate(error))?;
            self.apply_file(&file, depth + 1)?;
        }
        self.description = fields.read("description", Node::string)?.unwrap_or_default();
        for (key, node) in SETTINGS.iter().filter_map(|key| Some((key, fields.get(key)?))) {
            if *key == "mirror" && node.is_map() {
                self.read_mirrors(node)?;
            } else {
                node.read_with(|value| self.set(key, value))?;
            }
        }
        let mut named = Vec::new();
        for (key, node) in fields.entries("versions")? {
            let component = key.read_with(find_component)?;
            if named.contains(&&component.name) {
                return Err(key
                    .error(format!("`{}` is given twice", component.name))
                    .hint("keep one"));
            }
            named.push(&component.name);
            self.read_pin(component, node)?;
        }
        let additions = &mut self.additions;
        additions
            .packages
            .extend(fields.list("packages", |node| node.read_with(parse_packages))?.concat());
        additions
            .env
            .extend(fields.read("env", |env| env.variables(read_value))?.unwrap_or_default());
        additions.fragments.extend(fields.list("fragment", read_fragment)?);
        additions.files.extend(fields.list("files", |node| {
            node.path().and_then(|path| {
                fs_err::metadata(&path).map(|_| path).map_err(|error| node.locate(error.into()))
            })
        })?);
        Ok(())
    }

    fn apply_override(&mut self, name: &str, value: &str) -> Result<()> {
        self.has_overrides = true;
        let (name, part) =
            name.split_once('.').map_or((name, None), |(name, part)| (name, Some(part)));
        let label = match SETTINGS.iter().find(|key| names::same(key, name)) {
            Some(&"mirror") => return self.set("mirror", value),
            Some(key) => self
                .set(key, value)
                .map(|()| if matches!(*key, "ubuntu" | "driver") { *key } else { "" })?,
            None => {
                let component = find_component(name)?;
                let part = part.map(|part| names::resolve("key", part, &PIN_KEYS)).transpose()?;
                self.set_pin(component, part, value)?;
                if matches!(part, Some("url" | "sha256")) {
                    return Ok(());
                }
                &component.name
            }
        };
        self.name = format!("{}-{}", self.name, names::slug(&format!("{label}-{value}")));
        Ok(())
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "instance" => self.instance = Some(value.parse()?),
            "arch" => self.arch = Some(value.parse()?),
            "base" => self.base = Some(parse_image_name(value)?),
            "driver" => self.driver = Some(value.parse()?),
            "ubuntu" => {
                self.ubuntu = Some(
                    names::resolve("Ubuntu release", value, &["20.04", "22.04", "24.04"])?
                        .to_owned(),
                )
            }
            _ => self.mirror.files = Some(parse_mirror(value)?),
        }
        Ok(())
    }

    fn read_mirrors(&mut self, node: &Node) -> Result<()> {
        let fields = node.fields(&["files", "apt", "wheels", "crates"])?;
        let Mirror { files, apt, wheels, crates } = &mut self.mirror;
        for (key, slot) in [("files", files), ("apt", apt), ("wheels", wheels), ("crates", crates)]
        {
            *slot = fields.read(key, |node| node.read_with(parse_mirror))?.or(slot.take());
        }
        Ok(())
    }

    fn read_pin(&mut self, component: &Component, node: &Node) -> Result<()> {
        if node.is_map() {
            let fields = node.fields(&PIN_KEYS)?;
            for key in ["from", "version", "url", "sha256"] {
                fields.read(key, |value| {
                    value.read_with(|text| self.set_pin(component, Some(key), text))
                })?;
            }
            // Given together, a version says what is expected of that origin.
            let origin = fields.read("from", Node::parse)?;
            self.pins
                .entry(component.name.clone())
                .and_modify(|wish| wish.origin = origin.or(wish.origin));
        } else {
            node.read_with(|text| self.set_pin(component, None, text))?;
        }
        self.pins.entry(component.name.clone()).and_modify(|wish| wish.node = Some(node.clone()));
        Ok(())
    }

    /// Sets one `part` of a pin. A bare value is a version, an origin, or `none`.
    fn set_pin(&mut self, component: &Component, part: Option<&str>, value: &str) -> Result<()> {
        if part.is_none() && ["none", "false", "off"].iter().any(|word| names::same(word, value)) {
            self.pins.remove(&component.name);
            return Ok(());
        }
        let wish = self.pins.entry(component.name.clone()).or_default();
        let kept = Wish { version: wish.version.clone(), origin: wish.origin, ..Wish::default() };
        match part.unwrap_or(if value.parse::<Origin>().is_ok() { "from" } else { "version" }) {
            "url" => (wish.url, wish.sha256) = (Some(parse_url(value)?), None),
            "sha256" => wish.sha256 = Some(parse_sha256(value)?),
            "from" => {
                let origin = names::resolve(
                    &format!("origin of {}", component.name),
                    value,
                    &component.origin_names(),
                )?
                .parse::<Origin>()?;
                // What comes with something else is whatever version that has, unless it is said again.
                let is_implied = !origin.is_downloaded()
                    && component.origins.first().is_some_and(|first| *first.0 != origin);
                let version = kept.version.filter(|_| !is_implied);
                *wish = Wish { version, origin: Some(origin), ..Wish::default() };
            }
            _ => {
                // Asking for a version of a bundled component is asking for it to be built.
                let origin = kept.origin.filter(|origin| *origin != Origin::Bundled);
                *wish = Wish { version: Some(value.parse()?), origin, ..Wish::default() };
            }
        }
        Ok(())
    }
}

fn read_value(node: &Node) -> Result<String> {
    let remedy = "write the value out in full, or set it with `ENV` in the profile's `fragment`";
    variables::read_unexpanded(node, remedy)
}

fn read_fragment(node: &Node) -> Result<String> {
    let fragment = text::read(&node.path()?).map_err(|error| node.locate(error))?;
    if fragment.lines().any(|line| line.starts_with("FROM ") || line.starts_with("from ")) {
        return Err(node
            .error("a fragment can't hold FROM, as it continues the image's last stage")
            .hint("set `base` to start from another image"));
    }
    Ok(fragment.trim_end_matches(['\n', ' ', '\\']).to_owned())
}

fn require_plain(kind: &str, text: &str, punctuation: &str, hint: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_plain) {
        return Ok(text.to_owned());
    }
    Err(Error::new(format!("`{text}` is not {kind}")).hint(hint))
}

fn parse_packages(text: &str) -> Result<Vec<String>> {
    let names = text.split([' ', ',']).filter(|name| !name.is_empty());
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
fn parse_url(text: &str) -> Result<String> {
    let url = text.trim_end_matches('/');
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.:/%+~=?&".contains(c);
    if (url.starts_with("https://") || url.starts_with("http://")) && url.chars().all(is_plain) {
        return Ok(url.to_owned());
    }
    Err(Error::new("this is not a web address that can go in an image").hint(
        "start with https:// or http://, percent-encode special characters, and leave out passwords, which would stay in the image",
    ))
}

fn parse_mirror(text: &str) -> Result<String> {
    if text.contains('?') {
        return Err(Error::new(
            "a mirror's address can't have a query, which would stay in the image",
        )
        .hint("remove it; a download that needs a token can have its own `url`"));
    }
    parse_url(text)
}
