//! One attempt at a step: `N.log`, and `N.json` once it has ended.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::logs::StepEnd;
use crate::util::{Result, files};

const RECORD_FORMAT: u32 = 1;

pub struct Attempt {
    /// From 1.
    pub(super) number: u32,
    pub log: PathBuf,
    /// None while it runs, or if its node died under it.
    pub record: Option<Record>,
    /// `--retry-failed` has asked for another attempt.
    pub(super) is_superseded: bool,
}

#[derive(Debug, Deserialize)]
pub struct Record {
    pub outcome: AttemptOutcome,
    pub exit_code: i32,
    /// Seconds since 1970.
    pub started: u64,
    pub ended: u64,
    /// What the files of its allocation under `jobs/` are called.
    pub allocation: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum AttemptOutcome {
    Exited,
    TimedOut,
    /// Its job was cancelled or lost, Slurm could not start it, its image was replaced, or its log
    /// could not be written. It says nothing of the benchmark.
    Interrupted,
}

impl Attempt {
    pub(super) fn latest(folder: &Path) -> Result<Option<Self>> {
        let exists = |number: &u32| folder.join(format!("{number}.log")).exists();
        (1..).take_while(exists).last().map(|number| Self::open(folder, number)).transpose()
    }

    pub(super) fn open(folder: &Path, number: u32) -> Result<Self> {
        let log = folder.join(format!("{number}.log"));
        let record = match fs_err::read(log.with_extension("json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            // A node that loses power can leave an empty file under the final name.
            Ok(json)
                if !json.ends_with(b"}\n")
                    && !json.ends_with(b"}\r\n")
                    && !json.ends_with(b"}") =>
            {
                None
            }
            json => Some(
                files::parse_stored(&json?, RECORD_FORMAT)
                    .map_err(|error| error.context(folder.display()))?,
            ),
        };
        Ok(Self { number, record, is_superseded: log.with_extension("retry").exists(), log })
    }

    pub(super) fn end(&self) -> StepEnd {
        match self.record.as_ref().map(|record| (record.outcome, record.exit_code)) {
            None | Some((AttemptOutcome::Interrupted, _)) => StepEnd::Interrupted,
            Some((AttemptOutcome::TimedOut, _)) => StepEnd::TimedOut,
            Some((AttemptOutcome::Exited, code)) => StepEnd::Exited(code),
        }
    }

    /// Whether the step needs no further attempt.
    pub fn is_final(&self) -> bool {
        !self.is_superseded
            && self
                .record
                .as_ref()
                .is_some_and(|record| record.outcome != AttemptOutcome::Interrupted)
    }

    pub(super) fn ask_for_retry(&self) -> Result<()> {
        files::write(&self.log.with_extension("retry"), "")
    }
}
