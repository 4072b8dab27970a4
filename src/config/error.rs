//! The one error type: what happened, where in the user's file, and what to do about it.

use std::fmt::{self, Display};
use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    /// Lines shown under the message: the offending input, or the end of a log.
    pub excerpt: Vec<String>,
    pub hint: Option<String>,
    broken_pipe: bool,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), excerpt: Vec::new(), hint: None, broken_pipe: false }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub fn excerpt(self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        Self { excerpt: lines.into_iter().map(|line| line.to_string()).collect(), ..self }
    }

    /// Puts what was being done, or where, in front of the message.
    pub fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The reader of our output went away, which is no failure.
    pub fn is_broken_pipe(&self) -> bool {
        self.broken_pipe
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::NotFound => Some("check the path"),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Some("check the permissions, or choose another path")
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Some("free some disk space, or choose another path")
            }
            _ => None,
        };
        Self {
            hint: hint.map(str::to_owned),
            broken_pipe: error.kind() == io::ErrorKind::BrokenPipe,
            ..Self::new(error)
        }
    }
}

pub trait WithContext<T> {
    fn context(self, context: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> WithContext<T> for Result<T, E> {
    fn context(self, context: impl Display) -> Result<T> {
        self.map_err(|error| Error { broken_pipe: false, ..error.into() }.context(context))
    }
}
