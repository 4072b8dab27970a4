//! What a profile changes in a component that is built from source: its code, patches and flags.

use std::path::{Path, PathBuf};

use super::{git, source_tree};
use crate::model::{GitSource, NamedDigest, SourceChanges};
use crate::util::{Error, Result, files};

const MAX_PATCH_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// In the place of the release's archive.
    pub checkout: Option<Checkout>,
    pub patches: Vec<Patch>,
    /// More words for its make, configure or CMake command.
    pub flags: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Checkout {
    Git(GitSource),
    Folder { path: PathBuf, sha256: String },
}

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    pub contents: Vec<u8>,
}

impl Source {
    pub fn has_changed_files(&self) -> bool {
        self.checkout.is_some() || !self.patches.is_empty()
    }

    pub fn is_changed(&self) -> bool {
        self.has_changed_files() || !self.flags.is_empty()
    }

    /// None for the release as it was published.
    pub fn changes(&self) -> Option<SourceChanges> {
        let patch = |patch: &Patch| NamedDigest {
            name: patch.name.clone(),
            sha256: files::sha256(&patch.contents),
        };
        let mut changes = SourceChanges {
            patches: self.patches.iter().map(patch).collect(),
            flags: self.flags.clone(),
            ..SourceChanges::default()
        };
        match &self.checkout {
            Some(Checkout::Git(git)) => {
                // A path on this host means nothing where the image runs.
                let url = if git.url.starts_with('/') {
                    name_of(git.url.as_ref())
                } else {
                    git.url.clone()
                };
                changes.git = Some(GitSource { url, ..git.clone() });
            }
            Some(Checkout::Folder { path, sha256 }) => {
                changes.path = Some(NamedDigest { name: name_of(path), sha256: sha256.clone() })
            }
            None => {}
        }
        self.is_changed().then_some(changes)
    }

    pub fn git(&self) -> Option<&GitSource> {
        match &self.checkout {
            Some(Checkout::Git(git)) => Some(git),
            _ => None,
        }
    }

    pub fn git_mut(&mut self) -> Option<&mut GitSource> {
        match &mut self.checkout {
            Some(Checkout::Git(git)) => Some(git),
            _ => None,
        }
    }
}

impl Checkout {
    pub fn of_folder(path: PathBuf) -> Result<Self> {
        if !fs_err::metadata(&path)?.is_dir() {
            return Err(Error::new(format!("{} is not a folder", path.display()))
                .hint("name the top folder of the component's source; unpack an archive first"));
        }
        Ok(Self::Folder { sha256: files::sha256(source_tree::pack(&path)?), path })
    }

    /// Its files as a tar archive.
    pub fn archive(&self) -> Result<Vec<u8>> {
        match self {
            Self::Git(source) => {
                let commit = source.commit.as_ref().expect("a stack is locked before it is built");
                let folder = tempfile::tempdir()?;
                git::check_out(&source.url, commit, folder.path())?;
                source_tree::pack(folder.path())
            }
            Self::Folder { path, sha256 } => {
                let archive = source_tree::pack(path)?;
                if files::sha256(&archive) != *sha256 {
                    return Err(Error::new(format!(
                        "{} changed while this command ran",
                        path.display()
                    ))
                    .hint("repeat the command; keep images and run folders outside that folder"));
                }
                Ok(archive)
            }
        }
    }
}

impl Patch {
    pub fn read(path: &Path) -> Result<Self> {
        let mut contents = files::read_start(path, MAX_PATCH_BYTES + 1)?;
        if contents.len() > MAX_PATCH_BYTES {
            return Err(Error::new(format!("{} is over the limit of 16 MiB", path.display()))
                .hint("build a change of that size with `git` or `path`"));
        }
        // `patch` accepts an empty file, and the image would then be the baseline under another name.
        let starts_change =
            |line: &[u8]| line.starts_with(b"@@ -") || line.starts_with(b"diff --git ");
        if !contents.split(|byte| *byte == b'\n').any(starts_change) {
            return Err(Error::new(format!("{} holds no unified diff", path.display()))
                .hint("make it with `git diff` or `git format-patch`, and save it as UTF-8"));
        }
        let is_binary = |line: &[u8]| {
            line.starts_with(b"Binary files ") || line.starts_with(b"GIT binary patch")
        };
        if contents.split(|byte| *byte == b'\n').any(is_binary) {
            return Err(Error::new(format!(
                "{} changes a binary file, which `patch` can't do",
                path.display()
            ))
            .hint("commit the change, and build it with `git` or `path`"));
        }
        // Editors and pasting drop the last line's end, without which `patch` rejects that line.
        if !contents.ends_with(b"\n") {
            contents.push(b'\n');
        }
        Ok(Self { name: name_of(path), contents })
    }
}

pub fn check_flags(flags: Vec<String>) -> Result<Vec<String>> {
    if flags.iter().any(|flag| flag.is_empty() || flag.contains(char::is_control)) {
        return Err(Error::new("a flag is empty, or holds a line break")
            .hint("give each as one word, as in `flags: [--enable-trace, 'CFLAGS=-O2 -g']`"));
    }
    Ok(flags)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, " ")
}
