//! Lock files: the checksum of every download and the identity of the base image.

use serde::{Deserialize, Serialize};

use super::catalogue::parse_sha256;
use super::resolved::{Authority, Download, Stack, split_query};
use crate::model::Arch;
use crate::util::{Error, Result, WithContext, files};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Lock {
    format: u32,
    pub bases: Vec<LockedBase>,
    pub downloads: Vec<LockedDownload>,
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
}

impl Lock {
    pub fn read(stack: &Stack) -> Result<Option<Self>> {
        let path = &stack.lock_path;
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

    pub fn base(&self, stack: &Stack) -> Option<&LockedBase> {
        self.bases.iter().find(|base| base.image == stack.base)
    }

    /// Two components may come from one address, and differ only in its query.
    pub fn download(
        &self,
        component: &str,
        download: &Download,
        arch: Arch,
    ) -> Option<&LockedDownload> {
        self.downloads.iter().find(|locked| {
            locked.component == component
                && locked.location == download.location
                && locked.arch == arch
        })
    }
}

impl Stack {
    /// Holds the stack to its lock file, if it has one.
    pub fn locked(mut self) -> Result<Self> {
        let Some(lock) = Lock::read(&self)? else { return Ok(self) };
        let path = self.lock_path.display().to_string();
        let digest = |text: &Option<String>| {
            text.as_deref()
                .map(|text| parse_sha256(text).map(|digits| format!("sha256:{digits}")))
                .transpose()
                .context(&path)
        };
        let mut missing = Vec::new();
        match lock.base(&self) {
            Some(base) => {
                (self.base_digest, self.base_id) = (digest(&base.digest)?, digest(&base.id)?)
            }
            None => missing.push(format!("the base image {}", self.base)),
        }
        for pin in &mut self.pins {
            let (name, Some(download)) = (&pin.component.name, &mut pin.download) else { continue };
            let Some(locked) = lock.download(name, download, self.arch) else {
                missing.extend(pin.version.iter().map(|version| format!("{name} {version}")));
                continue;
            };
            let sha256 = parse_sha256(&locked.sha256).context(&path)?;
            if download.checksum_from == Authority::Catalogue {
                download.checksum_from = Authority::Lock;
            }
            if let Some(known) =
                download.sha256.replace(sha256.clone()).filter(|known| *known != sha256)
            {
                return Err(Error::new(format!("{path} has sha256 {sha256} for {name}, but {known} is pinned"))
                    .hint("find out which file is the right one; `fabricbench lock --update` then rewrites the lock"));
            }
        }
        let gap = format!("{path} doesn't cover {}", missing.join(", "));
        match missing[..] {
            [] => {}
            _ if self.has_overrides => self.warnings.push(gap),
            _ => return Err(Error::new(gap).hint("run `fabricbench lock` on this profile again")),
        }
        Ok(self)
    }
}
