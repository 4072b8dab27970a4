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
    pub kind: ErrorKind,
}

/// What a caller may need to know of an error. Nothing branches on a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    Other,
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The reader of a pipe went away.
    BrokenPipe,
    /// Or a quota.
    DiskFull,
    /// Trying again later can help, as with a full queue or a controller that is restarting.
    Transient,
    /// A catalogue file is at fault, and not the line of a profile or sweep that needed it.
    Catalogue,
    /// A file that was taken for a log is binary.
    NotText,
    /// A file that was taken for a log shows neither a benchmark nor a failure.
    NoBenchmark,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            excerpt: Vec::new(),
            hint: None,
            kind: ErrorKind::Other,
        }
    }

    /// For what no input should be able to cause.
    pub fn internal(message: impl Display) -> Self {
        Self::new(message).hint("this is a fault in fabricbench; please report it with the command")
    }

    /// For a hint that is only needed where nothing more particular is known.
    pub fn or_hint(self, hint: impl Display) -> Self {
        if self.hint.is_some() { self } else { self.hint(hint) }
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// For a caller that can only try again, whatever went wrong. Ctrl-C stays what it is.
    pub fn into_transient(self) -> Self {
        if self.kind == ErrorKind::Interrupted {
            self
        } else {
            self.with_kind(ErrorKind::Transient)
        }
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
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::NotFound => Some("check the path"),
            io::ErrorKind::IsADirectory => Some("name a file, and not a folder"),
            io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => {
                Some("a file is in the place of a folder; check the path")
            }
            io::ErrorKind::InvalidFilename => Some("choose a shorter path"),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Some("check the permissions, or choose another path")
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Some("free some disk space, or choose another path")
            }
            _ => None,
        };
        let kind = match error.kind() {
            io::ErrorKind::BrokenPipe => ErrorKind::BrokenPipe,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::DiskFull,
            _ => ErrorKind::Other,
        };
        Self { hint: hint.map(str::to_owned), kind, ..Self::new(error) }
    }
}

impl From<walkdir::Error> for Error {
    fn from(error: walkdir::Error) -> Self {
        Self::new(error).hint("check the permissions and the links in that folder")
    }
}

pub trait WithContext<T> {
    fn context(self, context: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> WithContext<T> for Result<T, E> {
    fn context(self, context: impl Display) -> Result<T> {
        self.map_err(|error| error.into().context(context))
    }
}
