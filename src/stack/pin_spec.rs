//! What a profile, its parents and `--set` say about one component.

use std::path::Path;

use super::catalogue::{Component, Origin, parse_sha256};
use super::git;
use super::profile_file::{PinFile, parse_url};
use super::resolved::split_query;
use super::source::{Checkout, Patch, Source, check_flags};
use crate::model::{GitSource, SourceChanges};
use crate::util::yaml::{Located, Node};
use crate::util::{Error, Result, Version, files, names, text};

#[derive(Clone, Default)]
pub struct PinSpec {
    pub version: Option<Version>,
    pub origin: Option<Origin>,
    pub url: Option<String>,
    pub sha256: Option<String>,
    pub source: Source,
    /// What a later origin has made void.
    pub dropped: Option<SourceChanges>,
    /// Where it last said so, for errors.
    pub node: Option<Node>,
}

/// What may follow the dot in `--set nccl.from=wheel`.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum PinKey {
    Version,
    From,
    Url,
    Sha256,
    Git,
    Ref,
    Path,
    Patches,
    Flags,
}

impl PinSpec {
    /// The long form of a pin, which is at `node`.
    pub fn apply(&mut self, component: &Component, file: PinFile, node: &Node) -> Result<()> {
        if [file.url.is_some(), file.git.is_some(), file.path.is_some()]
            .iter()
            .filter(|it| **it)
            .count()
            > 1
        {
            return Err(node
                .error("`url`, `git` and `path` each say where the code is")
                .hint("keep one of them"));
        }
        // A template that lost its value would otherwise build other code than was meant.
        for key in ["git", "ref", "path", "patches", "flags"] {
            if let Some(value) = node.get(key).filter(|value| value.is_empty()) {
                return Err(value
                    .error(format!("`{key}` has no value"))
                    .hint("give it one, or remove the key"));
            }
        }
        if let Some(Located { value: origin, node }) = &file.from {
            self.set_origin(component, origin.name()).map_err(|error| node.locate(error))?;
        }
        if let Some(version) = file.version {
            self.set_version(version);
        }
        let texts = [
            (PinKey::Url, file.url),
            (PinKey::Git, file.git),
            (PinKey::Ref, file.r#ref),
            (PinKey::Path, file.path),
            (PinKey::Sha256, file.sha256),
        ];
        for (key, Located { node, .. }) in
            texts.into_iter().filter_map(|(key, it)| Some((key, it?)))
        {
            node.read_with(|text| self.set_from(node.folder(), component, key, text))?;
        }
        if let Some(paths) = file.patches {
            let read = |path: &Located<_>| {
                Patch::read(Path::new(&path.value)).map_err(|error| path.node.locate(error))
            };
            add_or_clear(&mut self.source.patches, paths.iter().map(read).collect::<Result<_>>()?);
        }
        if let Some(flags) = file.flags {
            add_or_clear(&mut self.source.flags, flags.0);
        }
        self.build_if_changed(component).map_err(|error| node.locate(error))?;
        // Given together, the other keys say what is expected of that origin.
        let Some(Located { value: origin, node }) = file.from else { return Ok(()) };
        if origin != Origin::Source && self.source.is_changed() {
            return Err(node
                .error(format!(
                    "`git`, `path`, `patches` and `flags` don't apply to {} from {}",
                    component.name,
                    origin.name()
                ))
                .hint("write `from: source`, or leave `from` out"));
        }
        self.origin = Some(origin);
        Ok(())
    }

    /// One `--set COMPONENT.KEY=VALUE`. Returns what that adds to the image's name.
    pub fn set(
        &mut self,
        component: &Component,
        key: PinKey,
        value: &str,
    ) -> Result<Option<String>> {
        self.set_from(Path::new("."), component, key, value)?;
        self.build_if_changed(component)?;
        // Two values must never give one name, or the second image would replace the first.
        let with_digest = |text: &str| {
            format!("{}-{}", String::from_iter(text.chars().take(24)), &files::sha256(value)[..6])
        };
        Ok(match key {
            PinKey::Url | PinKey::Sha256 => None,
            PinKey::Version | PinKey::From => Some(value.to_owned()),
            PinKey::Ref | PinKey::Flags => Some(with_digest(value)),
            PinKey::Git | PinKey::Path | PinKey::Patches => Some(with_digest(
                &Path::new(value).file_stem().unwrap_or_default().to_string_lossy(),
            )),
        })
    }

    fn set_from(
        &mut self,
        folder: &Path,
        component: &Component,
        key: PinKey,
        value: &str,
    ) -> Result<()> {
        match key {
            PinKey::Git | PinKey::Path if value.is_empty() => {
                return Err(Error::new("this names no code").hint("give an address or a path"));
            }
            PinKey::Version => self.set_version(value.parse()?),
            PinKey::From => self.set_origin(component, value)?,
            PinKey::Url => self.set_url(parse_url(value)?),
            PinKey::Sha256 if self.source.checkout.is_some() => {
                return Err(Error::new(
                    "`sha256` is for an archive, and this pin has `git` or `path`",
                )
                .hint("remove it; to hold a repository to one commit, give that as `ref`"));
            }
            PinKey::Sha256 => self.sha256 = Some(parse_sha256(value)?),
            PinKey::Git => self.set_checkout(Checkout::Git(GitSource {
                url: git::parse_repository(value, folder)?,
                reference: self
                    .source
                    .git()
                    .map_or(git::DEFAULT_REFERENCE, |git| &git.reference)
                    .to_owned(),
                commit: None,
            })),
            PinKey::Ref => {
                let no_repository = || {
                    Error::new("`ref` names a commit of a repository, and this pin has none")
                        .hint("give the repository's address as `git`, before `ref`")
                };
                self.source.git_mut().ok_or_else(no_repository)?.reference =
                    git::parse_reference(value)?;
            }
            PinKey::Path => self.set_checkout(Checkout::of_folder(files::resolve(value, folder))?),
            PinKey::Patches => {
                let paths = value.split(',').filter(|path| !path.is_empty());
                let patches = paths.map(|path| Patch::read(&files::resolve(path.trim(), folder)));
                add_or_clear(&mut self.source.patches, patches.collect::<Result<_>>()?);
            }
            PinKey::Flags => {
                add_or_clear(&mut self.source.flags, check_flags(text::split_words(value)?)?)
            }
        }
        Ok(())
    }

    /// Changing a component's source is asking for it to be built.
    fn build_if_changed(&mut self, component: &Component) -> Result<()> {
        if !self.source.is_changed() {
            return Ok(());
        }
        if !component.origins.contains_key(&Origin::Source) {
            return Err(Error::new(format!("{} is never built from source", component.name)).hint(
                "remove `git`, `path`, `patches` and `flags`; `url` can name another archive",
            ));
        }
        if self.origin.replace(Origin::Source).is_some_and(|origin| origin != Origin::Source) {
            (self.url, self.sha256) = (None, None);
        }
        Ok(())
    }

    /// That release itself, and no longer a branch that is taken for it. Patches and flags stay.
    pub fn set_release(&mut self, version: Version) {
        self.set_version(version);
        self.source.checkout = None;
    }

    /// A new version is another download, so it drops the address and the checksum.
    fn set_version(&mut self, version: Version) {
        // Asking for a version of a bundled component is asking for it to be built.
        self.origin = self.origin.filter(|origin| *origin != Origin::Bundled);
        (self.version, self.url, self.sha256) = (Some(version), None, None);
        self.node = None;
    }

    pub fn set_origin(&mut self, component: &Component, typed: &str) -> Result<()> {
        let choices =
            Vec::from_iter(component.origins.keys().map(|origin| (origin.name(), *origin)));
        let origin = names::choose(&format!("origin of {}", component.name), typed, &choices)?;
        // What comes with something else is whatever version that has, unless it is said again.
        let is_implied = !origin.is_downloaded() && component.default_origin() != origin;
        let version = self.version.take().filter(|_| !is_implied);
        let mut source = std::mem::take(&mut self.source);
        let dropped = (origin != Origin::Source).then(|| std::mem::take(&mut source).changes());
        let dropped = dropped.flatten().or(self.dropped.take());
        *self = Self { version, origin: Some(origin), source, dropped, ..Self::default() };
        Ok(())
    }

    fn set_url(&mut self, url: String) {
        // A tar archive is no wheel, whatever the profile's parent takes.
        let is_tar =
            [".tar", ".tgz", ".txz"].iter().any(|ending| split_query(&url).0.contains(ending));
        self.origin = self.origin.filter(|origin| *origin != Origin::Wheel || !is_tar);
        (self.url, self.sha256, self.source.checkout) = (Some(url), None, None);
    }

    fn set_checkout(&mut self, checkout: Checkout) {
        (self.url, self.sha256, self.source.checkout) = (None, None, Some(checkout));
    }
}

/// An empty list is the way to be rid of a parent's.
fn add_or_clear<T>(list: &mut Vec<T>, more: Vec<T>) {
    if more.is_empty() { list.clear() } else { list.extend(more) }
}
