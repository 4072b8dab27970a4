//! Loading a shared library, and looking up its functions.

use std::error::Error;

pub use libloading::Library;

use crate::Result;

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

/// A struct of C functions, with `bind` to find them. Each must be declared as its header has it.
macro_rules! functions {
    ($name:ident { $(fn $function:ident($($argument:ty),* $(,)?) $(-> $returned:ty)?;)* }) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        struct $name {
            $($function: unsafe extern "C" fn($($argument),*) $(-> $returned)?,)*
        }

        impl $name {
            fn bind(library: &'static $crate::gpu::library::Library) -> $crate::Result<Self> {
                Ok(Self {
                    // SAFETY: the declaration follows the header, and the library is never unloaded.
                    $($function: *unsafe { library.get(stringify!($function)) }.map_err(|_| {
                        concat!("the library lacks ", stringify!($function), "; use a newer release")
                    })?,)*
                })
            }
        }
    };
}
pub(super) use functions;

/// Major, minor and patch, from a `GetProperty` function of the kind that CUDA's math libraries have.
pub fn version(property: unsafe extern "C" fn(i32, *mut i32) -> i32) -> [i32; 3] {
    let part = |which| {
        let mut number = 0;
        // SAFETY: it writes one int.
        unsafe { property(which, &mut number) };
        number
    };
    [0, 1, 2].map(part)
}
