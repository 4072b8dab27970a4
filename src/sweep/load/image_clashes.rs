//! Images of one sweep that would overwrite each other, or be compared with themselves.

use crate::model::{Image, ImageLocation};
use crate::util::{Error, Result, files};

fn share_file(first: &Image, second: &Image) -> bool {
    match (&first.location, &second.location) {
        (ImageLocation::File(a), ImageLocation::File(b)) => a == b || files::is_same(a, b),
        _ => false,
    }
}

/// Two paths may lead to one profile.
fn are_named_alike(first: &Image, second: &Image) -> bool {
    let profiles = first.profile.as_ref().zip(second.profile.as_ref());
    first.is_named_like(second)
        || first.location == second.location && profiles.is_some_and(|(a, b)| files::is_same(a, b))
}

/// Returns a warning for each two that are the same on purpose.
pub fn check_images_differ(images: &[Image]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (at, second) in images.iter().enumerate() {
        for first in &images[..at] {
            let [a, b] = [first, second].map(|image| image.name.as_deref().unwrap_or_default());
            if are_named_alike(first, second) {
                let is_same = first.runs_like(second) && first.software == second.software;
                warnings.extend(is_same.then(|| {
                    format!("the images {a} and {b} are the same, so their comparison measures only noise")
                }));
                continue;
            }
            if share_file(first, second) {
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
    let (Some(profile), ImageLocation::File(file)) = (&built.profile, &built.location) else {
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
