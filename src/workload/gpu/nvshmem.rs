//! NVSHMEM, of which we ask only the version: cuFFTMp starts it.

use std::ffi::c_int;

use super::bindings::bindings;
use super::library;
use crate::error::Result;

bindings! {
    header "nvshmem_host.h";
    functions Functions {
        fn nvshmemx_vendor_get_version_info(*mut c_int, *mut c_int, *mut c_int);
    }
}

/// Loads it now, so that a node that lacks it is found before the others wait for that node.
pub fn version() -> Result<[i32; 3]> {
    let remedy = "install NVSHMEM, or add `nvshmem` to the image's profile";
    let functions = Functions::bind(library::open(&["libnvshmem_host.so.3"], remedy)?)?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes three ints, and needs no initialisation.
    unsafe { (functions.nvshmemx_vendor_get_version_info)(&mut major, &mut minor, &mut patch) };
    Ok([major, minor, patch])
}
