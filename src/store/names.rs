//! The folders that runs get by default: runs/NAME, runs/NAME-2 and so on, each given out only once.
//!
//! A script may hold a folder's name as its baseline, so a deleted run's name must not come back.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::folder::RunFolder;
use crate::util::Result;

const RUNS: &str = "runs";
/// A line of `NAME FOLDER` for each name that was given out. It is beside `runs`, to outlast that folder.
const REGISTER: &str = ".fabricbench-runs";

pub struct RunNames<'a> {
    name: &'a str,
    /// Each sweep's name, with a folder that it was given.
    given: Vec<(String, PathBuf)>,
}

impl<'a> RunNames<'a> {
    pub fn of(name: &'a str) -> Self {
        let register = std::fs::read_to_string(REGISTER).unwrap_or_default();
        let lines = register.lines().filter_map(|line| line.split_once(' '));
        Self { name, given: lines.map(|(name, folder)| (name.to_owned(), folder.into())).collect() }
    }

    fn folder(&self, number: u64) -> PathBuf {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        Path::new(RUNS).join(format!("{}{suffix}", self.name))
    }

    fn number(&self, folder: &Path) -> Option<u64> {
        match folder.file_name()?.to_str()?.strip_prefix(self.name)? {
            "" => Some(1),
            suffix => suffix.strip_prefix('-')?.parse::<u32>().ok().map(u64::from),
        }
        .filter(|number| self.folder(*number) == folder)
    }

    fn was_given(&self, folder: &Path) -> bool {
        self.given.iter().any(|(_, given)| given == folder)
    }

    /// The folders that are there, the newest first.
    pub fn existing(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(RUNS).into_iter().flatten().flatten();
        let mut numbers = Vec::from_iter(entries.filter_map(|entry| self.number(&entry.path())));
        numbers.sort_unstable();
        numbers.into_iter().rev().map(|number| self.folder(number)).collect()
    }

    /// The newest folder if it holds only a plan; otherwise the first after every one so far.
    pub fn next(&self) -> PathBuf {
        // runs/NAME-2026 may be the first run of a sweep that is called so.
        let is_own =
            |folder: &PathBuf| !RunFolder::open(folder).is_ok_and(|run| run.plan.name != self.name);
        let newest = self.existing().into_iter().find(is_own);
        let given =
            self.given.iter().filter(|(name, _)| name == self.name).map(|(_, folder)| folder);
        let highest =
            given.chain(&newest).filter_map(|folder| self.number(folder)).max().unwrap_or(0);
        let is_free = |folder: &PathBuf| {
            *folder == self.folder(highest)
                && (RunFolder::is_at(folder) || !self.was_given(folder))
                && RunFolder::check_free(folder).is_ok()
        };
        let mut later = (highest + 1..).map(|number| self.folder(number));
        let unused = || later.find(|folder| !folder.exists() && !self.was_given(folder));
        newest.filter(is_free).or_else(unused).expect("the numbers don't run out")
    }

    /// Once the folder has been written.
    pub fn register(&self, folder: &Path) -> Result<()> {
        if self.number(folder).is_none() || self.was_given(folder) {
            return Ok(());
        }
        let mut register = fs_err::OpenOptions::new().append(true).create(true).open(REGISTER)?;
        Ok(register.write_all(format!("{} {}\n", self.name, folder.display()).as_bytes())?)
    }
}
