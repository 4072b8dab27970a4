//! Messages and progress on stderr. They read the same without colour, and never fail a command.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::util::Error;
use crate::util::text::printable;

pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

pub fn warn(message: impl Display) {
    say(format!("warning: {message}"));
}

pub fn hint(message: impl Display) {
    say(format!("hint: {message}"));
}

pub fn error(error: &Error) {
    say(format!("error: {error}"));
    error.excerpt.iter().for_each(|line| say(format!("  {line}")));
    error.hint.iter().for_each(hint);
}

pub fn is_live() -> bool {
    io::stderr().is_terminal()
}

/// One line that keeps changing, on a terminal; elsewhere it shows nothing.
pub fn live_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}")
        .expect("the template is valid");
    let line = ProgressBar::new_spinner()
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear);
    if is_live() {
        line.enable_steady_tick(Duration::from_millis(120));
    }
    line
}
