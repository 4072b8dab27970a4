//! Whether the file at a profile's place is that profile's image, and whether we may replace it.

use std::path::Path;

use super::manifest::Manifest;
use super::sqsh::Sqsh;
use crate::stack::{Origin, Stack};
use crate::util::{Error, Result, files, text};

pub enum Freshness {
    Missing,
    Fresh(Box<Sqsh>),
    /// Built from this profile, which has changed since.
    Stale,
    /// Built from another profile of this name, or with `--set`.
    Namesake,
    /// It has no fingerprint, and its pins don't tell.
    Unknown,
    /// Another profile's image, or not one of ours at all.
    Foreign,
}

impl Freshness {
    /// Every command asks this, so that all of them agree.
    pub fn of(stack: &Stack, file: &Path) -> Result<Self> {
        if !file.exists() {
            return Ok(Self::Missing);
        }
        let Ok(sqsh) = Sqsh::open(file) else { return Ok(Self::Foreign) };
        let Some(manifest) = &sqsh.manifest else { return Ok(Self::Foreign) };
        let is_fresh = match &manifest.fingerprint {
            Some(fingerprint) => {
                *fingerprint == stack.fingerprint()? && has_downloads_of(manifest, stack)
            }
            None => manifest.tag == stack.tag() && stack.is_described_by_tag(),
        };
        Ok(match &manifest.profile_id {
            _ if is_fresh => Self::Fresh(Box::new(sqsh)),
            _ if manifest.profile != stack.name => Self::Foreign,
            Some(id) if *id == stack.profile_id => Self::Stale,
            Some(_) => Self::Namesake,
            None if has_pins_of(manifest, stack) => Self::Unknown,
            None => Self::Stale,
        })
    }

    /// For a command that builds without being asked to. `profile` is what `build` would be given.
    pub fn check_may_build(&self, profile: &str, file: &Path) -> Result<()> {
        let shown = files::shown(file).display().to_string();
        let build = format!(
            "`fabricbench build {} -o {}`",
            text::shell_word(&files::shown(Path::new(profile)).to_string_lossy()),
            text::shell_word(&shown)
        );
        let profile = files::shown(Path::new(profile)).display();
        match self {
            Self::Missing | Self::Fresh(_) | Self::Stale => Ok(()),
            Self::Unknown => Err(Error::new(format!(
                "{shown} has no fingerprint, and its pins don't tell whether {profile} has changed since it was built"
            ))
            .hint(format!("build it again with {build}, or name the .sqsh file itself in the sweep"))),
            Self::Namesake | Self::Foreign => Err(Error::new(format!(
                "{profile} would be built into {shown}, which was not built from that profile"
            ))
            .hint(format!("move that file away or rename the profile; or replace the file with {build}"))),
        }
    }
}

/// The fingerprint leaves out the checksums that the catalogue or a first build gave.
fn has_downloads_of(manifest: &Manifest, stack: &Stack) -> bool {
    manifest.components.iter().all(|part| {
        let pinned = stack.pin(&part.name).and_then(|pin| pin.download.as_ref()?.sha256.as_ref());
        pinned.zip(part.sha256.as_ref()).is_none_or(|(pinned, built)| pinned == built)
    })
}

fn has_pins_of(manifest: &Manifest, stack: &Stack) -> bool {
    manifest.components.len() == stack.pins.len()
        && manifest.components.iter().all(|part| {
            stack.pin(&part.name).is_some_and(|pin| {
                pin.origin == part.from
                    && pin.source.changes() == part.changes
                    && (pin.origin == Origin::Bundled || pin.version == part.pinned)
            })
        })
}
