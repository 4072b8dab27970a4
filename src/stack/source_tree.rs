//! A folder of source code as a tar archive, which is the same whenever the code is.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::git;
use crate::util::{Error, Result};

/// The archive is held in memory.
const MAX_BYTES: u64 = 256 << 20;
/// One time for all files, so that make regenerates none of them. Some build tools take 0 for a missing file.
const FILE_TIME: u64 = 946_684_800;

pub fn pack(folder: &Path) -> Result<Vec<u8>> {
    let mut paths = BTreeSet::new();
    list(folder, Path::new(""), &mut paths)?;
    if paths.is_empty() {
        return Err(Error::new(format!("{} holds no source files", folder.display()))
            .hint("name the top folder of the component's source"));
    }
    let (mut archive, mut total) = (tar::Builder::new(Vec::new()), 0);
    for path in paths {
        let file = folder.join(&path);
        let metadata = fs_err::symlink_metadata(&file)?;
        total += metadata.len();
        if total > MAX_BYTES {
            return Err(Error::new(format!(
                "the source in {} is over the limit of 256 MiB",
                folder.display()
            ))
            .hint("remove what is not source, or list it in the repository's .gitignore"));
        }
        let mut header = tar::Header::new_gnu();
        header.set_mtime(FILE_TIME);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mode(if metadata.permissions().mode() & 0o100 != 0 { 0o755 } else { 0o644 });
        if metadata.is_symlink() {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            archive.append_link(&mut header, &path, fs_err::read_link(&file)?)?;
        } else {
            let contents = fs_err::read(&file)?;
            header.set_size(contents.len() as u64);
            archive.append_data(&mut header, &path, &*contents)?;
        }
    }
    Ok(archive.into_inner()?)
}

/// Adds the files and links under `inside`, which is the root or one of its submodules.
fn list(root: &Path, inside: &Path, paths: &mut BTreeSet<PathBuf>) -> Result<()> {
    let folder = root.join(inside);
    let is_in_repository = folder.ancestors().any(|parent| parent.join(".git").exists());
    let tracked = if is_in_repository { git::files_in(&folder, true)? } else { Vec::new() };
    // A repository around the folder has no say if it tracks nothing there, as with an unpacked release.
    let others = match tracked.is_empty() && !folder.join(".git").exists() {
        true => all_files_in(&folder)?,
        false => git::files_in(&folder, false)?,
    };
    for path in tracked.iter().chain(others.iter().filter(|path| !is_output(path))) {
        // git also lists a tracked file that has been deleted.
        let Ok(metadata) = folder.join(path).symlink_metadata() else { continue };
        if metadata.is_dir() {
            list(root, &inside.join(path), paths)?;
        } else if metadata.is_file() || metadata.is_symlink() {
            paths.insert(inside.join(path));
        }
    }
    Ok(())
}

fn all_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let inside = |entry: &walkdir::DirEntry| {
        entry.path().strip_prefix(folder).expect("the walk starts there").to_owned()
    };
    let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|it| it.file_name() != ".git" && !is_output(&inside(it))) {
        let entry = entry?;
        files.extend((!entry.file_type().is_dir()).then(|| inside(&entry)));
    }
    Ok(files)
}

fn is_output(path: &Path) -> bool {
    is_compiled(path) || is_ours(path)
}

/// With the profile in the source's own folder, each build and run would otherwise change the source.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.starts_with("runs")
        || path.iter().any(|part| part.as_encoded_bytes().starts_with(b".fabricbench"))
        || [".sqsh", ".build.log", ".lock"].iter().any(|ending| name.ends_with(ending))
}

/// make would take the output of an earlier build for current, and install it in the place of this source.
fn is_compiled(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.starts_with("build")
        || path.iter().any(|part| part == ".libs" || part == ".deps" || part == "CMakeFiles")
        || [".o", ".lo", ".la", ".a", ".so"].iter().any(|ending| name.ends_with(ending))
        || name.split_once(".so.").is_some_and(|(_, rest)| rest.starts_with(char::is_numeric))
        || ["config.status", "config.log", "CMakeCache.txt"].contains(&&*name)
}
