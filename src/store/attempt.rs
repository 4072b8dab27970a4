//! One attempt at a step: `N.log`, and `N.json` once it has ended.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::{Result, files};

const RECORD_FORMAT: u32 = 1;

pub struct Attempt {
    pub log: PathBuf,
    /// None while it runs, or if its node died under it.
    pub record: Option<Record>,
    /// `--retry-failed` has asked for another attempt.
    is_superseded: bool,
}

#[derive(Deserialize)]
pub struct Record {
    pub outcome: Outcome,
    pub exit_code: i32,
    /// Seconds since 1970.
    pub started: u64,
    pub ended: u64,
    /// What the files of its allocation under `jobs/` are called.
    pub allocation: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Exited,
    TimedOut,
    /// Its job was cancelled or lost, or Slurm could not start it. It says nothing of the benchmark.
    Interrupted,
}

impl Attempt {
    pub(super) fn latest(folder: &Path) -> Result<Option<Self>> {
        let log = |number: &u32| folder.join(format!("{number}.log"));
        let Some(number) = (1..).take_while(|number| log(number).exists()).last() else {
            return Ok(None);
        };
        let log = log(&number);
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
        Ok(Some(Self { record, is_superseded: log.with_extension("retry").exists(), log }))
    }

    /// Whether the step needs no further attempt.
    pub fn is_final(&self) -> bool {
        !self.is_superseded
            && self.record.as_ref().is_some_and(|record| record.outcome != Outcome::Interrupted)
    }

    pub fn ask_for_retry(&self) -> Result<()> {
        files::write(&self.log.with_extension("retry"), "")
    }
}
