//! Lock files: the checksum of every download, the commit of every ref, and the identity of the base images.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::catalogue::parse_sha256;
use super::git;
use super::resolved::{Authority, Pin, Stack, split_query};
use crate::model::{Arch, GitSource};
use crate::util::{Error, Result, Version, WithContext, files};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    pub bases: Vec<LockedBase>,
    pub downloads: Vec<LockedDownload>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    commits: Vec<LockedCommit>,
}

#[derive(Serialize, Deserialize)]
pub struct LockedBase {
    pub image: String,
    /// What a registry serves it by.
    pub digest: Option<String>,
    /// The engine's id, for an image that is in no registry.
    pub id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct LockedDownload {
    pub component: String,
    pub location: String,
    pub arch: Arch,
    pub sha256: String,
    /// The commit that an archive of a git tag was made from.
    pub commit: Option<String>,
    /// The version that it was pinned as, if a build recorded it and `fabricbench lock` has not since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_built_as: Option<Version>,
}

#[derive(Serialize, Deserialize)]
struct LockedCommit {
    component: String,
    #[serde(flatten)]
    git: GitSource,
}

impl Lock {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let mut lock: Self = files::parse_stored(files::read_text(path)?.as_bytes(), FORMAT)
            .context(path.display())?;
        // Release 0.1.0 stored an address with its query, token and all.
        for locked in &mut lock.downloads {
            locked.location = split_query(&locked.location).0.to_owned();
        }
        Ok(Some(lock))
    }

    pub fn write(mut self, stack: &Stack) -> Result<()> {
        self.format = FORMAT;
        files::write_json(&stack.lock_path, &self)
    }

    pub fn base(&self, image: &str) -> Option<&LockedBase> {
        self.bases.iter().find(|base| base.image == image)
    }

    /// Two components may come from one address, and differ only in its query.
    pub fn download(&self, pin: &Pin, arch: Arch) -> Option<&LockedDownload> {
        let location = &pin.download.as_ref()?.location;
        let fitting = self.downloads.iter().filter(|locked| {
            locked.component == pin.component.name
                && locked.location == *location
                && locked.arch == arch
                && (locked.first_built_as.is_none() || locked.first_built_as == pin.version)
        });
        fitting.min_by_key(|locked| locked.first_built_as.is_some())
    }

    /// `path` is this file's own.
    pub fn commit(&self, pin: &Pin, path: &Path) -> Result<Option<String>> {
        let Some(git) = pin.source.git() else { return Ok(None) };
        let locked = self.commits.iter().find(|locked| {
            locked.component == pin.component.name
                && locked.git.url == locked_url(git, path)
                && locked.git.reference == git.reference
        });
        locked.and_then(|locked| locked.git.commit.as_deref()).map(git::parse_commit).transpose()
    }

    /// Adds the commit of a pin that has one.
    pub fn add_commit(&mut self, pin: &Pin, path: &Path) {
        let locked =
            pin.source.git().map(|git| GitSource { url: locked_url(git, path), ..git.clone() });
        let component = pin.component.name.clone();
        self.commits.extend(locked.map(|git| LockedCommit { component, git }));
    }
}

/// A repository in the lock file's folder is named from there, so that the two can move together.
fn locked_url(git: &GitSource, lock: &Path) -> String {
    let (repository, lock) = (Path::new(&git.url), files::absolute(lock));
    let inside = lock.parent().and_then(|folder| repository.strip_prefix(folder).ok());
    inside.map_or(git.url.clone(), |path| format!("./{}", path.display()))
}

impl LockedBase {
    /// Its digest and its id.
    fn identity(&self) -> Result<(Option<String>, Option<String>)> {
        let checked = |text: &Option<String>| {
            let digits = text.as_deref().map(parse_sha256).transpose()?;
            Ok::<_, Error>(digits.map(|digits| format!("sha256:{digits}")))
        };
        Ok((checked(&self.digest)?, checked(&self.id)?))
    }
}

impl Stack {
    /// Holds the stack to its lock file, and asks each repository for a commit that the file lacks.
    pub fn locked(self) -> Result<Self> {
        self.held_to_lock_file()?.with_commits()
    }

    pub fn with_commits(mut self) -> Result<Self> {
        for pin in &mut self.pins {
            pin.look_up_commit()?;
        }
        Ok(self)
    }

    /// A profile that changes one thing in its parent must not also get a newer commit of the parent's branch.
    pub fn with_commits_of_parents(mut self) -> Result<Self> {
        for pin in self.pins.iter_mut().filter(|pin| pin.source.git().is_some()) {
            for path in self.parent_locks.iter().rev() {
                if let Some(lock) = Lock::read(path)? {
                    pin.take_commit(&lock, path).context(path.display())?;
                }
            }
        }
        Ok(self)
    }

    /// It needs no network, and so may leave a ref without its commit.
    pub fn held_to_lock_file(mut self) -> Result<Self> {
        self = self.with_commits_of_parents()?;
        let Some(lock) = Lock::read(&self.lock_path)? else { return Ok(self) };
        let path = self.lock_path.display().to_string();
        let mut missing = self.hold_bases_to(&lock).context(&path)?;
        for pin in &mut self.pins {
            if !pin.hold_to(&lock, &self.lock_path, self.arch).context(&path)? {
                let name = &pin.component.name;
                missing.extend(match pin.source.git() {
                    Some(git) => Some(format!("{name} at {}", git.reference)),
                    None => pin.version.as_ref().map(|version| format!("{name} {version}")),
                });
            }
        }
        let gap = format!("{path} doesn't cover {}", missing.join(", "));
        match missing[..] {
            [] => {}
            // Only builds have written to this file, and the next one adds what is new.
            _ if lock.bases.is_empty() => {}
            _ if self.has_overrides => self.warnings.push(gap),
            _ => return Err(Error::new(gap).hint("run `fabricbench lock` on this profile again")),
        }
        Ok(self)
    }

    /// Returns those that the lock file lacks.
    fn hold_bases_to(&mut self, lock: &Lock) -> Result<Vec<String>> {
        let Some(base) = lock.base(&self.base) else {
            return Ok(vec![format!("the base image {}", self.base)]);
        };
        (self.base_digest, self.base_id) = base.identity()?;
        let Some(runtime) = &mut self.runtime_base else { return Ok(Vec::new()) };
        match lock.base(&runtime.name) {
            Some(locked) => (runtime.digest, runtime.id) = locked.identity()?,
            None if runtime.is_named => {
                return Ok(vec![format!("the base image {}", runtime.name)]);
            }
            // The image then starts from the base that is locked, and from nothing that isn't.
            None => {
                self.warnings.push(format!(
                    "{} doesn't cover {}, so the image keeps the compilers of its base; `fabricbench lock` adds it",
                    files::shown(&self.lock_path).display(),
                    runtime.name
                ));
                self.runtime_base = None;
            }
        }
        Ok(Vec::new())
    }
}

impl Pin {
    /// Asks its repository, if it has one and no commit yet.
    pub fn look_up_commit(&mut self) -> Result<()> {
        if let Some(git) = self.source.git_mut().filter(|git| git.commit.is_none()) {
            git.commit =
                Some(git::commit_of(&git.url, &git.reference).context(&self.component.name)?);
        }
        Ok(())
    }

    /// Returns whether the lock file at `path` has one.
    fn take_commit(&mut self, lock: &Lock, path: &Path) -> Result<bool> {
        let Some((commit, git)) = lock.commit(self, path)?.zip(self.source.git_mut()) else {
            return Ok(false);
        };
        git.commit = Some(commit);
        Ok(true)
    }

    /// Returns whether the lock file has all that this pin needs.
    fn hold_to(&mut self, lock: &Lock, path: &Path, arch: Arch) -> Result<bool> {
        if self.source.git().is_some() {
            return self.take_commit(lock, path);
        }
        let locked = lock.download(self, arch);
        let Some(download) = &mut self.download else { return Ok(true) };
        let Some(locked) = locked else { return Ok(false) };
        let sha256 = parse_sha256(&locked.sha256)?;
        if locked.first_built_as.is_some() {
            if download.sha256.is_none() {
                (download.sha256, download.checksum_from) = (Some(sha256), Authority::FirstBuild);
            }
            return Ok(true);
        }
        if let Some(known) = download.sha256.as_ref().filter(|known| **known != sha256) {
            return Err(Error::new(format!("it has sha256 {sha256} for {}, but {known} is pinned", self.component.name))
                .hint("find out which file is the right one; `fabricbench lock --update` then rewrites the lock"));
        }
        download.sha256 = Some(sha256);
        if download.checksum_from == Authority::Catalogue {
            download.checksum_from = Authority::Lock;
        }
        Ok(true)
    }
}
