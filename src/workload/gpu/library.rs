//! Loading a shared library, and asking for its version.

use std::error::Error;
use std::ffi::c_int;

use libloading::Library;

use super::bindings::bindings;
use crate::error::Result;

bindings! {
    header "library_types.h";
    type libraryPropertyType = c_int;
    const MAJOR_VERSION: libraryPropertyType = 0;
    const MINOR_VERSION: libraryPropertyType = 1;
    const PATCH_LEVEL: libraryPropertyType = 2;
}

/// The first of `names` that loads. It stays loaded, as do NVIDIA's threads within it.
pub fn open(names: &[&str], remedy: &str) -> Result<&'static Library> {
    let mut reasons = Vec::new();
    for name in names {
        // SAFETY: these are NVIDIA's libraries, whose initialisers have no preconditions.
        match unsafe { Library::new(*name) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(error) => reasons.push(error.source().unwrap_or(&error).to_string()),
        }
    }
    // One that is there, but lacks what it needs, says more than one that isn't.
    reasons.retain(|reason| {
        !names.iter().any(|name| reason.starts_with(&format!("{name}: cannot open")))
    });
    let reason = reasons.first().map_or("it is not on the library path", String::as_str);
    Err(format!(
        "{} could not be loaded on {}: {reason}; {remedy}",
        names.join(" or "),
        crate::host::name()
    ))
}

/// Major, minor and patch, from a `GetProperty` function of the kind that CUDA's math libraries have.
pub fn version(
    get_property: impl Fn(libraryPropertyType, &mut c_int) -> Result,
) -> Result<[i32; 3]> {
    let mut version = [0; 3];
    for (property, part) in
        [MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL].into_iter().zip(&mut version)
    {
        get_property(property, part)?;
    }
    Ok(version)
}
