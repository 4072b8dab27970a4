//! Paths as users write them, and files that appear whole or not at all.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::error::{Error, Result, WithContext};
use super::text;

/// The absolute form of a path that was written in a file in `folder`. `~/` is the home folder.
pub fn resolve(typed: &str, folder: &Path) -> PathBuf {
    match (typed.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => absolute(&folder.join(typed)),
    }
}

/// Keeps symbolic links, as other nodes may know a shared folder only by its link.
pub fn absolute(path: &Path) -> PathBuf {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let mut tidy = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == Component::ParentDir && !tidy.is_symlink() && tidy.file_name().is_some() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// A path as the user would type it here.
pub fn shown(path: &Path) -> &Path {
    let inside = path.strip_prefix(absolute(Path::new("."))).ok();
    inside.filter(|inside| !inside.as_os_str().is_empty()).unwrap_or(path)
}

/// A hidden file beside `path`, which is removed unless `publish` renames it.
pub fn temp_file(path: &Path, mode: u32) -> Result<NamedTempFile> {
    temp_file_named(".fabricbench-", path, mode)
}

pub fn temp_file_named(prefix: &str, path: &Path, mode: u32) -> Result<NamedTempFile> {
    let folder = absolute(path).parent().map_or_else(PathBuf::new, Path::to_owned);
    fs_err::create_dir_all(&folder)?;
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(std::fs::Permissions::from_mode(mode))
        .tempfile_in(folder)
        .context(format!("can't write {}", path.display()))
}

pub fn publish(temp_file: NamedTempFile, path: &Path) -> Result<()> {
    let renamed = temp_file.persist(path).map(drop).map_err(|failure| failure.error);
    renamed.context(format!("can't write {}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o666)
}

pub fn write_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o777)
}

fn write_with_mode(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let mut temp_file = temp_file(path, mode)?;
    temp_file.write_all(contents).context(format!("can't write {}", path.display()))?;
    publish(temp_file, path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let temp_file = temp_file(path, 0o666)?;
    let write = || {
        let mut writer = std::io::BufWriter::new(temp_file.as_file());
        serde_json::to_writer_pretty(&mut writer, value)?;
        writer.write_all(b"\n")?;
        writer.flush()
    };
    write().context(format!("can't write {}", path.display()))?;
    publish(temp_file, path)
}

/// The `format` key of JSON that we stored, which may be at most `newest`.
pub fn stored_format(json: &[u8], newest: u32) -> Result<u32> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    check_format(serde_json::from_slice::<Header>(json).map_err(damaged)?.format, newest)
}

pub fn check_format(format: u32, newest: u32) -> Result<u32> {
    match format {
        format if format > newest => Err(Error::new(format!(
            "it has format version {format}, and this fabricbench reads up to {newest}"
        ))
        .hint("upgrade fabricbench")),
        format => Ok(format),
    }
}

pub fn parse_stored<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T> {
    stored_format(json, newest)?;
    serde_json::from_slice(json).map_err(damaged)
}

pub fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("not a file that fabricbench wrote, or damaged ({error})"))
        .hint("restore it from a copy, or make it again")
}

/// A path that can be pasted into a command.
pub fn shell_path(path: &Path) -> String {
    text::shell_word(&shown(path).to_string_lossy())
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Whether both paths lead to one file or folder that exists, through whatever links.
pub fn is_same(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    let a = std::fs::canonicalize(a).ok();
    a.is_some() && a == std::fs::canonicalize(b).ok()
}

/// The names in a folder, and none if there is no such folder.
pub fn names_in(folder: &Path) -> Result<BTreeSet<String>> {
    match fs_err::read_dir(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(BTreeSet::new()),
        entries => {
            entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        }
    }
}

pub fn own_user() -> u32 {
    rustix::process::getuid().as_raw()
}

/// A file's first bytes, which tell what kind of file it is.
pub fn read_start(path: &Path, length: usize) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(length as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// The largest profile, sweep or fragment.
const MAX_FILE_BYTES: usize = 1 << 20;

/// A small file that a user wrote.
pub fn read_small(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_start(path, MAX_FILE_BYTES + 1)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::new(format!("{} is larger than the limit of 1 MiB", path.display()))
            .hint("is it the right file?"));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(text::decode(&read_small(path)?))
}
