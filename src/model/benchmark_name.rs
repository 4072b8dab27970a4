//! A benchmark's name in ASCII, as ids have it, and as the plans of releases up to 0.2.0 do.

use std::borrow::Cow;

use crate::util::names;

/// Only the name of a `custom` benchmark can have other letters.
pub fn ascii_benchmark(name: &str) -> Cow<'_, str> {
    match name.split_once('/') {
        Some((suite, test)) if !test.is_ascii() => format!("{suite}/{}", names::slug(test)).into(),
        _ => name.into(),
    }
}

/// Whether the names are equal, or one is what an earlier release stored for the other.
pub fn is_same_benchmark(a: &str, b: &str) -> bool {
    a == b || !a.is_ascii() && ascii_benchmark(a) == b || !b.is_ascii() && ascii_benchmark(b) == a
}
