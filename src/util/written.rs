//! A record of the files that we wrote into a folder, so that we never replace or delete another.
//!
//! It has the form of sha256sum's output. A file is ours only while it has the contents that we gave it.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::error::{Error, Result};
use super::files;

const RECORD: &str = ".written";

pub struct Written {
    folder: PathBuf,
    /// Each checksum, with its path within the folder.
    entries: HashSet<(String, PathBuf)>,
}

impl Written {
    pub fn is_kept_in(folder: &Path) -> bool {
        folder.join(RECORD).is_file()
    }

    pub fn open(folder: &Path) -> Self {
        let record = std::fs::read_to_string(folder.join(RECORD)).unwrap_or_default();
        let entries = record.lines().filter_map(|line| line.split_once("  "));
        let entries = entries.map(|(sha256, path)| (sha256.to_owned(), PathBuf::from(path)));
        Self { folder: folder.to_owned(), entries: entries.collect() }
    }

    /// For a folder from a release that kept no record: takes a file for ours, unless it has changed
    /// since that release wrote its `last` file there.
    pub fn adopt(&mut self, path: &Path, last: &Path) {
        let modified =
            |path| self.folder.join(path).metadata().and_then(|metadata| metadata.modified()).ok();
        if modified(path) <= modified(last) {
            self.entries.extend(self.entry_of(path));
        }
    }

    fn entry_of(&self, path: &Path) -> Option<(String, PathBuf)> {
        Some((files::sha256(std::fs::read(self.folder.join(path)).ok()?), path.to_owned()))
    }

    fn is_ours(&self, path: &Path) -> bool {
        self.entry_of(path).is_some_and(|entry| self.entries.contains(&entry))
    }

    /// Whether we wrote the file, and it now has other contents.
    pub fn is_edited(&self, path: &Path) -> bool {
        self.entries.iter().any(|(_, written)| written == path)
            && self.entry_of(path).is_some_and(|entry| !self.entries.contains(&entry))
    }

    /// Whether the file is there with just these contents, whoever wrote it.
    pub fn holds(&self, path: &Path, contents: &[u8]) -> bool {
        std::fs::read(self.folder.join(path)).is_ok_and(|stored| stored == contents)
    }

    /// Refuses a path at which there is a file that is not ours.
    pub fn check(&self, path: &Path) -> Result<()> {
        let file = self.folder.join(path);
        if file.symlink_metadata().is_err() || self.is_ours(path) {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} would be replaced, but fabricbench didn't write it, or it was edited since",
            files::shown(&file).display()
        ))
        .hint("move that file away, or choose another folder with -o"))
    }

    /// Deletes every file that is still ours.
    pub fn remove_all(&mut self) -> Result<()> {
        let is_inside = |path: &Path| {
            path.components().all(|part| matches!(part, std::path::Component::Normal(_)))
        };
        for (_, path) in &self.entries {
            if is_inside(path) && self.is_ours(path) {
                fs_err::remove_file(self.folder.join(path))?;
            }
        }
        self.entries.clear();
        fs_err::create_dir_all(&self.folder)?;
        Ok(fs_err::write(self.folder.join(RECORD), "")?)
    }

    /// The record comes first, so that a file is known for ours even if we are killed.
    pub fn write(&mut self, path: &Path, contents: &[u8], is_executable: bool) -> Result<()> {
        if self.holds(path, contents) {
            return Ok(());
        }
        self.check(path)?;
        let sha256 = files::sha256(contents);
        let mut record =
            fs_err::OpenOptions::new().append(true).create(true).open(self.folder.join(RECORD))?;
        record.write_all(format!("{sha256}  {}\n", path.display()).as_bytes())?;
        self.entries.insert((sha256, path.to_owned()));
        match is_executable {
            true => files::write_executable(&self.folder.join(path), contents),
            false => files::write(&self.folder.join(path), contents),
        }
    }
}
