//! How the code of a component in an image differs from its release.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::util::text::shell_word;

/// Enough of a commit or a checksum to tell it from others.
const SHOWN_DIGITS: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceChanges {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<NamedDigest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<NamedDigest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitSource {
    pub url: String,
    #[serde(rename = "ref")]
    pub reference: String,
    /// None until a lock file or the repository has been asked.
    pub commit: Option<String>,
}

/// A file or a folder, without the place where it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedDigest {
    pub name: String,
    pub sha256: String,
}

impl SourceChanges {
    /// Whether both give the same code, whatever their branches and files are called.
    pub fn is_same_code(&self, other: &Self) -> bool {
        let code = |it: &Self| {
            let digests = it.path.iter().chain(&it.patches).map(|file| file.sha256.clone());
            (it.git.as_ref().map(|git| git.commit.clone()), Vec::from_iter(digests))
        };
        code(self) == code(other) && self.flags == other.flags
    }

    /// Whether the code comes from no release, so that its version may be another than the pinned one.
    pub fn is_checkout(&self) -> bool {
        self.git.is_some() || self.path.is_some()
    }
}

fn short(digits: &str) -> &str {
    digits.get(..SHOWN_DIGITS).unwrap_or(digits)
}

impl GitSource {
    pub fn short_commit(&self) -> Option<&str> {
        self.commit.as_deref().map(short)
    }

    /// None where the ref only repeats the commit.
    pub fn named_reference(&self) -> Option<&str> {
        let is_commit = self.commit.as_ref().is_some_and(|it| it.starts_with(&self.reference));
        (!is_commit).then_some(&self.reference)
    }
}

impl fmt::Display for NamedDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, short(&self.sha256))
    }
}

impl fmt::Display for SourceChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let git = self.git.iter().map(|git| {
            let names = git.named_reference().into_iter().chain(git.short_commit());
            format!("git {}", Vec::from_iter(names).join("@"))
        });
        let path = self.path.iter().map(|folder| format!("folder {folder}"));
        let patches = self.patches.iter().map(|patch| format!("patch {patch}"));
        let flags = self.flags.iter().map(|flag| format!("flag {}", shell_word(flag)));
        f.write_str(&Vec::from_iter(git.chain(path).chain(patches).chain(flags)).join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_the_same_code_under_any_ref() {
        let at = |reference: &str, commit: &str| {
            let (url, commit) = ("fork".to_owned(), Some(commit.to_owned()));
            let git = Some(GitSource { url, reference: reference.to_owned(), commit });
            SourceChanges { git, ..SourceChanges::default() }
        };
        assert!(at("master", "089b").is_same_code(&at("089b", "089b")));
        assert!(!at("master", "089b").is_same_code(&at("master", "0447")));
        assert!(!at("master", "089b").is_same_code(&SourceChanges::default()));
    }
}
