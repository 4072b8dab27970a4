//! Refusing a test whose program its image is known to lack.

use std::path::Path;

use crate::model::Image;
use crate::suites::{Family, InOurImages};
use crate::util::{Error, Result};

pub fn check_has(image: &Image, family: &Family, program: &str) -> Result<()> {
    let software = &image.software;
    // A manifest lists only the programs in their default places.
    let is_placed = software.paths.values().any(|place| Path::new(program).starts_with(place));
    if is_placed || family.info.in_our_images == InOurImages::Never {
        return Ok(());
    }
    let only_pins = image.profile.is_some() && !software.may_have_more;
    let mut places = family.info.programs.iter();
    if let Some(place) = places.find(|it| !it.is_in_our_images && program.starts_with(it.default))
        && (only_pins || software.programs.is_some())
    {
        let key = place.key;
        return Err(Error::new("the image doesn't have it").hint(format!(
            "install it with a fragment in the profile, and name its folder in the sweep, as in `paths: {{ {key}: {} }}`",
            place.default
        )));
    }
    match (&software.programs, family.info.in_our_images) {
        (Some(listed), _) if !listed.iter().any(|listed| listed == program) => {
            Err(Error::new("the image doesn't have it")
                .hint("`fabricbench inspect` shows what an image holds"))
        }
        (None, InOurImages::WithComponent(component))
            if only_pins && software.unpinned.contains(&family.info.name) =>
        {
            Err(Error::new(format!("the image doesn't include the programs of {component}"))
                .hint(format!("pin {component} in its profile, and not from a wheel")))
        }
        _ => Ok(()),
    }
}
