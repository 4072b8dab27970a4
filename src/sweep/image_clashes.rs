//! Images of one sweep that would overwrite each other, or be compared with themselves.

use super::{Image, Location};
use crate::config::{Error, Result, files};

impl Image {
    fn shares_file_with(&self, other: &Self) -> bool {
        match (&self.location, &other.location) {
            (Location::File(own), Location::File(others)) => {
                own == others || files::is_same(own, others)
            }
            _ => false,
        }
    }

    /// Whether the sweep names the same thing for both, which is on purpose.
    fn is_named_like(&self, other: &Self) -> bool {
        let profiles = self.profile.as_ref().zip(other.profile.as_ref());
        self.location == other.location
            && (self.profile == other.profile
                || profiles.is_some_and(|(a, b)| files::is_same(a, b)))
    }

    fn runs_like(&self, other: &Self) -> bool {
        self.env == other.env && self.software.paths == other.software.paths
    }

    /// Whether both run the very same software, though the sweep names different things.
    pub fn is_twin_by_accident(&self, other: &Self) -> bool {
        let agree = |own: &Option<String>, others: &Option<String>| own.is_some() && own == others;
        (agree(&self.digest, &other.digest) || agree(&self.fingerprint, &other.fingerprint))
            && self.runs_like(other)
            && !self.is_named_like(other)
    }
}

/// Returns a warning for each two that are the same on purpose.
pub fn check_images_differ(images: &[Image]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (at, second) in images.iter().enumerate() {
        for first in &images[..at] {
            let [a, b] = [first, second].map(|image| image.name.as_deref().unwrap_or_default());
            if first.is_named_like(second) {
                let is_same = first.runs_like(second) && first.software == second.software;
                warnings.extend(is_same.then(|| {
                    format!("the images {a} and {b} are the same, so their comparison measures only noise")
                }));
                continue;
            }
            if first.shares_file_with(second) {
                check_not_built_over(first, second)?;
                check_not_built_over(second, first)?;
            }
            if first.is_twin_by_accident(second) {
                return Err(Error::new(format!(
                    "the images {a} and {b} hold the same software, so it would be compared with itself"
                ))
                .hint("check their paths and pins; to measure noise on purpose, name the same image twice"));
            }
        }
    }
    Ok(warnings)
}

fn check_not_built_over(built: &Image, other: &Image) -> Result<()> {
    let (Some(profile), Location::File(file)) = (&built.profile, &built.location) else {
        return Ok(());
    };
    let (file, name) = (files::shown(file).display(), other.name.as_deref().unwrap_or_default());
    match &other.profile {
        Some(second) => {
            Err(Error::new(format!("{profile} and {second} would be built into one file"))
                .hint("an image is named after its profile's file, so rename one of them"))
        }
        None if built.digest.is_none() => Err(Error::new(format!(
            "{} would be built into {file}, which the sweep names as the image {name}",
            files::shown(profile.as_ref()).display()
        ))
        .hint(format!("rename {file} to keep it, and give the sweep its new name"))),
        None => Ok(()),
    }
}
