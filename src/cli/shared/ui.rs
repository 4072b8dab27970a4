//! Messages and progress on stderr. They read the same without colour, and never fail a command.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::util::text::printable;
use crate::util::{Error, ErrorKind, window};

/// In a log file a message stays on one line, where grep finds all of it.
pub fn say(message: impl Display) {
    let line = printable(&message.to_string()).into_owned();
    let columns = window::asked_columns().or_else(|| is_live().then(window::columns));
    quote(window::wrap(&line, columns.unwrap_or(usize::MAX), 2));
}

fn quote(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(message: impl Display) {
    say(format!("warning: {message}"));
}

pub fn hint(message: impl Display) {
    say(format!("hint: {message}"));
}

pub fn error(error: &Error) {
    say(format!("error: {error}"));
    // Wrapping would move a line away from the caret beneath it.
    error.excerpt.iter().for_each(|line| quote(format!("  {}", printable(line))));
    hint(error.hint.as_deref().unwrap_or(match error.kind {
        ErrorKind::Interrupted => "the same command goes on from where this one stopped",
        _ => "correct that, or try again if it may pass; -v shows each call to Slurm and Docker",
    }));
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
