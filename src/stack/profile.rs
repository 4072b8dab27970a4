//! Reading a profile, the ones that it extends, and `--set`.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::str::FromStr;

use super::additions::Additions;
use super::catalogue::{Component, Origin, find_component};
use super::instance::find_instance;
use super::pin_spec::PinSpec;
use super::profile_file::{
    MirrorsFile, PinFile, ProfileFile, parse_image_name, parse_mirror, parse_ubuntu,
};
use super::resolved::Mirror;
use crate::model::{Arch, Instance};
use crate::util::builtin::FileKind;
use crate::util::yaml::{FromYaml, Located, Node, ShortOrLong};
use crate::util::{Result, Version, files, names, text};

const MAX_PARENTS: usize = 16;

/// The keys that hold one value, which `--set` can therefore give.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum SingleKey {
    Instance,
    Arch,
    Base,
    RuntimeBase,
    Compilers,
    Ubuntu,
    Driver,
    Mirror,
}

/// A profile with its parents and overrides applied, not yet checked as a whole.
#[derive(Clone, Default)]
pub struct Profile {
    pub name: String,
    pub description: String,
    pub instance: Option<Instance>,
    pub arch: Option<Arch>,
    pub base: Option<String>,
    pub runtime_base: Option<String>,
    pub ubuntu: Option<String>,
    pub driver: Option<Version>,
    pub pins: BTreeMap<String, PinSpec>,
    pub additions: Additions,
    pub mirror: Mirror,
    pub lock_path: PathBuf,
    pub parent_locks: Vec<PathBuf>,
    pub id: String,
    pub has_overrides: bool,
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
        profile.lock_path = lock_path_of(root);
        profile.name = Some(names::slug(&stem))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "image".to_owned());
        let file = root.file().and_then(|file| std::fs::canonicalize(file).ok());
        let mut identity = file.map_or(stem, |file| file.display().to_string());
        for Override { name, value } in overrides {
            let shown =
                if value.contains("://") { name.clone() } else { format!("{name}={value}") };
            profile.apply_override(name, value).map_err(|error| {
                error.context(format!("--set {}", if value.contains('@') { name } else { &shown }))
            })?;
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
            root.entries()?.iter().find(|(key, _)| key.text().and_then(find_component).is_ok())
        {
            return Err(key
                .error(format!("`{}` is a component, not a key", key.text()?))
                .hint("put it under `versions:`"));
        }
        let file = ProfileFile::from_yaml(root)?;
        if let Some(Located { value: name, node }) = &file.extends {
            if depth == MAX_PARENTS {
                let message = format!(
                    "`extends` goes round in a circle, or through more than {MAX_PARENTS} profiles"
                );
                return Err(node
                    .error(message)
                    .hint("let the chain end at a profile that extends nothing"));
            }
            let parent =
                FileKind::Profile.open_from(name, root).map_err(|error| node.locate(error))?;
            self.parent_locks.push(lock_path_of(&parent));
            self.apply_file(&parent, depth + 1)?;
        }
        self.description = file.description.0;
        self.instance = file.instance.or(self.instance.take());
        self.arch = file.arch.or(self.arch);
        self.base = file.base.map(|base| base.0).or(self.base.take());
        self.runtime_base = file.runtime_base.map(|base| base.0).or(self.runtime_base.take());
        self.additions.compilers = file.compilers.unwrap_or(self.additions.compilers);
        self.ubuntu = file.ubuntu.map(|release| release.0).or(self.ubuntu.take());
        self.driver = file.driver.or(self.driver.take());
        match file.mirror {
            Some(ShortOrLong::Short(url)) => self.mirror.files = Some(url.0),
            Some(ShortOrLong::Long(urls)) => self.set_mirrors(*urls),
            None => {}
        }
        let mut named = HashSet::new();
        for (Located { value: component, node }, pin) in file.versions.0 {
            if !named.insert(&component.name) {
                return Err(node
                    .error(format!("`{}` is given twice", component.name))
                    .hint("keep one"));
            }
            self.apply_pin(component, pin)?;
        }
        let additions = &mut self.additions;
        additions.packages.extend(file.packages.into_iter().flat_map(|packages| packages.0));
        additions.env.extend(file.env.0.into_iter().map(|(name, value)| (name.value.0, value.0)));
        additions.fragments.extend(file.fragment.into_iter().map(|fragment| fragment.0));
        for Located { value: path, node } in file.files {
            fs_err::metadata(&path).map_err(|error| node.locate(error.into()))?;
            additions.files.push(path);
        }
        Ok(())
    }

    fn set_mirrors(&mut self, urls: MirrorsFile) {
        let Mirror { files, apt, wheels, crates } = &mut self.mirror;
        for (slot, url) in
            [(files, urls.files), (apt, urls.apt), (wheels, urls.wheels), (crates, urls.crates)]
        {
            *slot = url.map(|url| url.0).or(slot.take());
        }
    }

    fn apply_pin(
        &mut self,
        component: &Component,
        pin: Located<ShortOrLong<String, PinFile>>,
    ) -> Result<()> {
        match pin.value {
            ShortOrLong::Short(_) => pin.node.read_with(|text| self.set_pin(component, text))?,
            ShortOrLong::Long(file) => self.spec(component).apply(component, *file, &pin.node)?,
        }
        self.pins.entry(component.name.clone()).and_modify(|spec| spec.node = Some(pin.node));
        Ok(())
    }

    fn spec(&mut self, component: &Component) -> &mut PinSpec {
        self.pins.entry(component.name.clone()).or_default()
    }

    /// From a version, an origin, or `none`.
    fn set_pin(&mut self, component: &Component, value: &str) -> Result<()> {
        if names::same(value, "none") {
            self.pins.remove(&component.name);
        } else if value.parse::<Origin>().is_ok() {
            self.spec(component).set_origin(component, value)?;
        } else {
            self.spec(component).set_release(value.parse()?);
        }
        Ok(())
    }

    fn apply_override(&mut self, name: &str, value: &str) -> Result<()> {
        self.has_overrides = true;
        let (name, part) =
            name.split_once('.').map_or((name, None), |(name, part)| (name, Some(part)));
        let Ok(key) = names::choose_variant("key", name) else {
            return self.override_pin(find_component(name)?, part, value);
        };
        match key {
            SingleKey::Instance => self.instance = Some(find_instance(value)?),
            SingleKey::Arch => self.arch = Some(value.parse()?),
            SingleKey::Base => self.base = Some(parse_image_name(value)?),
            SingleKey::RuntimeBase => self.runtime_base = Some(parse_image_name(value)?),
            SingleKey::Compilers => self.additions.compilers = text::parse_flag(value)?,
            SingleKey::Ubuntu => self.ubuntu = Some(parse_ubuntu(value)?),
            SingleKey::Driver => self.driver = Some(value.parse()?),
            SingleKey::Mirror => self.mirror.files = Some(parse_mirror(value)?),
        }
        match key {
            SingleKey::Mirror => {}
            SingleKey::Ubuntu | SingleKey::Driver | SingleKey::Compilers => {
                self.add_to_name(key.into(), value)
            }
            _ => self.add_to_name("", value),
        }
        Ok(())
    }

    fn override_pin(
        &mut self,
        component: &Component,
        part: Option<&str>,
        value: &str,
    ) -> Result<()> {
        let name_part = match part {
            None => self.set_pin(component, value).map(|()| Some(value.to_owned()))?,
            Some(part) => {
                self.spec(component).set(component, names::choose_variant("key", part)?, value)?
            }
        };
        name_part.iter().for_each(|part| self.add_to_name(&component.name, part));
        Ok(())
    }

    fn add_to_name(&mut self, label: &str, value: &str) {
        self.name = format!("{}-{}", self.name, names::slug(&format!("{label}-{value}")));
    }
}

fn lock_path_of(profile: &Node) -> PathBuf {
    profile.folder().join(format!("{}.lock", profile.document_stem()))
}
