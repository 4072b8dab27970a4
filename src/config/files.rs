//! Paths as users write them, and files that appear whole or not at all.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::{Error, Result, WithContext};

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
pub fn draft(path: &Path, mode: u32) -> Result<NamedTempFile> {
    let folder = absolute(path).parent().map_or_else(PathBuf::new, Path::to_owned);
    fs_err::create_dir_all(&folder)?;
    tempfile::Builder::new()
        .prefix(".fabricbench-")
        .permissions(std::fs::Permissions::from_mode(mode))
        .tempfile_in(folder)
        .context(format!("can't write {}", path.display()))
}

pub fn publish(draft: NamedTempFile, path: &Path) -> Result<()> {
    let renamed = draft.persist(path).map(drop).map_err(|failure| failure.error);
    renamed.context(format!("can't write {}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o666)
}

pub fn write_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with_mode(path, contents.as_ref(), 0o777)
}

fn write_with_mode(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let mut draft = draft(path, mode)?;
    draft.write_all(contents).context(format!("can't write {}", path.display()))?;
    publish(draft, path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = draft(path, 0o666)?;
    let write = || {
        let mut writer = std::io::BufWriter::new(draft.as_file());
        serde_json::to_writer_pretty(&mut writer, value)?;
        writer.write_all(b"\n")?;
        writer.flush()
    };
    write().context(format!("can't write {}", path.display()))?;
    publish(draft, path)
}

/// Reads JSON that we stored, whose `format` key may be at most `newest`.
pub fn parse_stored<T: DeserializeOwned>(json: &[u8], newest: u32) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
    }
    let damaged = |error| {
        Error::new(format!("not a file that fabricbench wrote, or damaged ({error})"))
            .hint("restore it from a copy, or make it again")
    };
    match serde_json::from_slice::<Header>(json).map_err(damaged)?.format {
        format if format > newest => Err(Error::new(format!(
            "it has format version {format}, and this fabricbench reads up to {newest}"
        ))
        .hint("upgrade fabricbench")),
        _ => serde_json::from_slice(json).map_err(damaged),
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Whether both paths lead to one file or folder that exists, through whatever links.
pub fn is_same(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    let a = std::fs::canonicalize(a).ok();
    a.is_some() && a == std::fs::canonicalize(b).ok()
}

/// A file's first bytes, which tell what kind of file it is.
pub fn read_start(path: &Path, length: usize) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(length as u64).read_to_end(&mut start)?;
    Ok(start)
}
