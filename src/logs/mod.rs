//! Reading a log of any family, as found in the wild, into runs.
//!
//! `source` turns bytes into lines, `clean` takes off what launchers and libraries added, and
//! `splitter` hands each line to a family's `Reader` while `evidence` watches for failures. They only
//! observe. `diagnosis` puts the first cause first, and `validity` alone decides a run's status.

mod clean;
mod collapse;
mod defaults;
mod diagnosis;
mod error_lines;
mod evidence;
mod gin;
mod log;
mod markers;
mod naming;
mod nics;
mod other_benchmarks;
mod platform;
mod signatures;
mod source;
mod splitter;
mod step;
mod tables;
mod validity;
mod wire;

pub use self::log::Log;
pub use self::step::{StepLog, method_of, read_step};
pub use self::validity::{LogState, StepEnd, StepFacts};
pub use self::wire::Wire;
use crate::model::Run;
use crate::util::{ErrorKind, Result};

pub use crate::suites::LogHints;

/// Every run in the log that `input` holds. `name` becomes their source.
pub fn read(name: &str, input: impl std::io::Read, hints: LogHints) -> Result<Vec<Run>> {
    Log::read(name, input, hints).map(Log::into_runs)
}

/// Whether `input` is a binary file, going by its start.
pub fn is_binary(input: impl std::io::Read) -> bool {
    source::LogSource::open(input).is_err_and(|error| error.kind == ErrorKind::NotText)
}
