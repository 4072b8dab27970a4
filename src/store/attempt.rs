//! One attempt at a step: `N.log`, and `N.json` and `N.counters` once it has ended. Any may have been gzipped.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use super::counters;
use crate::logs::StepEnd;
use crate::model::DeviceCounters;
use crate::util::{Result, WithContext, files};

const RECORD_FORMAT: u32 = 1;

pub struct Attempt {
    /// From 1.
    pub(super) number: u32,
    folder: PathBuf,
    /// None if it has been deleted.
    pub log: Option<PathBuf>,
    /// None unless it ended well on nodes with EFA.
    counters: Option<PathBuf>,
    /// None while it runs, if its node died under it, or if the file is damaged.
    pub record: Option<Record>,
    pub(super) has_damaged_record: bool,
    /// Another attempt has been asked for, in the place of this one.
    pub(super) is_retried: bool,
    /// It is made again only because its repeat went on on other nodes. If it failed, that stands.
    pub(super) is_moved: bool,
}

#[derive(Debug, Deserialize)]
pub struct Record {
    pub outcome: AttemptOutcome,
    pub exit_code: i32,
    /// Seconds since 1970.
    pub started: u64,
    pub ended: u64,
    #[serde(default)]
    pub job_id: String,
    /// What the files of its allocation under `jobs/` are called.
    pub allocation: String,
    /// Those of its job, as the scheduler lists them.
    #[serde(default)]
    pub nodes: String,
    /// The size that its log had then.
    #[serde(default)]
    pub log_bytes: u64,
}

impl Record {
    pub fn seconds(&self) -> u64 {
        self.ended.saturating_sub(self.started)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum AttemptOutcome {
    Exited,
    TimedOut,
    /// By the cluster or by the user. It says nothing of the benchmark.
    Interrupted,
}

/// The files in a step's folder. Any one of an attempt's files shows that it was made.
pub(super) struct Attempts {
    folder: PathBuf,
    names: BTreeSet<String>,
}

impl Attempts {
    pub fn list(folder: PathBuf) -> Result<Self> {
        Ok(Self { names: files::names_in(&folder)?, folder })
    }

    pub fn numbers(&self) -> BTreeSet<u32> {
        self.names.iter().filter_map(|name| name.split_once('.')?.0.parse().ok()).collect()
    }

    pub fn latest(&self) -> Result<Option<Attempt>> {
        self.numbers().last().map(|number| self.open(*number)).transpose()
    }

    pub fn open(&self, number: u32) -> Result<Attempt> {
        let file = |kind: &str| {
            let names = [format!("{number}.{kind}"), format!("{number}.{kind}.gz")];
            Some(self.folder.join(names.iter().find(|name| self.names.contains(*name))?))
        };
        let record = file("json").map(|file| read_record(&file)).transpose()?;
        Ok(Attempt {
            number,
            folder: self.folder.clone(),
            log: file("log"),
            counters: file("counters"),
            has_damaged_record: matches!(record, Some(None)),
            record: record.flatten(),
            is_retried: file("retry").is_some(),
            is_moved: file("moved").is_some(),
        })
    }
}

/// A file whose presence says it all. It is not left empty, as tidying tends to delete such files.
pub(super) fn write_mark(path: &Path) -> Result<()> {
    files::write(path, format!("{:.0}\n", jiff::Timestamp::now()))
}

pub(super) fn read_unpacked(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_unpacked(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file's contents, unpacked if its name says that it is packed.
pub(super) fn open_unpacked(path: &Path) -> Result<Box<dyn Read>> {
    let file = fs_err::File::open(path)?;
    Ok(if is_packed(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

pub(super) fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

/// None if it is damaged, as a node that loses power can leave it. One that can't be read at all,
/// or only by a later release, is an error: its step may well have finished.
fn read_record(path: &Path) -> Result<Option<Record>> {
    let json = match read_unpacked(path) {
        Err(_) if is_packed(path) && fs_err::File::open(path).is_ok() => return Ok(None),
        other => other?,
    };
    let Ok(format) = files::stored_format(&json, u32::MAX) else { return Ok(None) };
    files::check_format(format, RECORD_FORMAT).context(path.display())?;
    Ok(serde_json::from_slice(&json).ok())
}

impl Attempt {
    pub(super) fn end(&self) -> StepEnd {
        match self.record.as_ref().map(|record| (record.outcome, record.exit_code)) {
            None if self.has_damaged_record => StepEnd::Unknown,
            None | Some((AttemptOutcome::Interrupted, _)) => StepEnd::Interrupted,
            Some((AttemptOutcome::TimedOut, _)) => StepEnd::TimedOut,
            Some((AttemptOutcome::Exited, code)) => StepEnd::Exited(code),
        }
    }

    pub(super) fn counters(&self) -> Vec<DeviceCounters> {
        let bytes = self.counters.as_deref().and_then(|file| read_unpacked(file).ok());
        counters::parse(&String::from_utf8_lossy(&bytes.unwrap_or_default()))
    }

    pub(super) fn is_superseded(&self) -> bool {
        self.is_retried || self.is_moved
    }

    /// Whether the step needs no further attempt.
    pub fn is_final(&self) -> bool {
        !self.is_superseded() && matches!(self.end(), StepEnd::Exited(_) | StepEnd::TimedOut)
    }

    pub(super) fn file(&self, kind: &str) -> PathBuf {
        self.folder.join(format!("{}.{kind}", self.number))
    }

    pub(super) fn ask_for_retry(&self) -> Result<()> {
        write_mark(&self.file("retry"))
    }
}
