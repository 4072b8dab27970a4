//! Reports each call to another program, for `--verbose`.

use std::sync::OnceLock;

use super::text;

static LISTENER: OnceLock<fn(&str)> = OnceLock::new();

pub fn listen(listener: fn(&str)) {
    LISTENER.get_or_init(|| listener);
}

/// A program with its arguments. Its environment is left out, as that may hold secrets.
pub fn call(program: &str, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) {
    let Some(listener) = LISTENER.get() else { return };
    let words =
        arguments.into_iter().map(|word| text::shell_word(&word.as_ref().to_string_lossy()));
    listener(&Vec::from_iter([program.to_owned()].into_iter().chain(words)).join(" "));
}
