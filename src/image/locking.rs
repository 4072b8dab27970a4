//! Making a lock file, from a build, or by fetching each download and asking git and Docker.

use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::base::resolve_base;
use super::sqsh::Sqsh;
use crate::stack::{Download, Lock, LockedDownload, Stack};
use crate::util::{Error, Result, WithContext, interrupt};

/// The glibc versions that NVIDIA's wheels are tagged with. pip matches these exactly.
const MANYLINUX: [&str; 7] = ["2014", "_2_17", "_2_18", "_2_24", "_2_27", "_2_28", "_2_34"];

/// Adds what the stack's lock file lacks; with `update`, resolves everything again.
pub fn lock(stack: &Stack, update: bool, on_progress: &mut dyn FnMut(&str)) -> Result<()> {
    // Read even for an update, so that another program's NAME.lock is not written over.
    let earlier = Lock::read(&stack.lock_path).map_err(|error| match update {
        true => error.hint("if it is a damaged lock file, remove it; otherwise rename the profile"),
        false => error,
    })?;
    let mut lock = earlier.filter(|_| !update).unwrap_or_default();
    for image in [&stack.base].into_iter().chain(stack.runtime_base.iter().map(|it| &it.name)) {
        if lock.base(image).is_none() {
            on_progress(image);
            lock.bases.push(resolve_base(image)?);
        }
    }
    let inheriting =
        if update { stack.clone() } else { stack.clone().with_commits_of_parents()? };
    for mut pin in inheriting.pins {
        if let (Some(git), None) = (pin.source.git(), lock.commit(&pin, &stack.lock_path)?) {
            on_progress(&format!("{} of {}", git.reference, git.url));
            pin.look_up_commit()?;
            lock.add_commit(&pin, &stack.lock_path);
        }
        let Some(download) = &pin.download else { continue };
        let first_built = match lock.download(&pin, stack.arch) {
            Some(locked) if locked.first_built_as.is_none() => continue,
            found => found.map(|locked| locked.sha256.clone()),
        };
        let (sha256, commit) = match download.sha256.clone().or(first_built) {
            Some(known) => (known, None),
            None => {
                on_progress(&stack.mirror.address(&download.location));
                resolve_download(download, stack).context(&pin.component.name)?
            }
        };
        let (component, location) = (pin.component.name.clone(), download.location.clone());
        lock.downloads.retain(|other| {
            (&other.component, &other.location, other.arch) != (&component, &location, stack.arch)
        });
        let (arch, first_built_as) = (stack.arch, None);
        lock.downloads.push(LockedDownload {
            component,
            location,
            arch,
            sha256,
            commit,
            first_built_as,
        });
    }
    lock.write(stack)
}

/// Adds the downloads that the image at `file` was built from without a checksum. Returns their components.
pub fn lock_first_downloads(stack: &Stack, file: &Path) -> Result<Vec<String>> {
    let mut downloads = stack.pins.iter().filter_map(|pin| pin.download.as_ref());
    if downloads.all(|download| download.sha256.is_some()) {
        return Ok(Vec::new());
    }
    let installed = Sqsh::open(file)?.manifest.map(|manifest| manifest.components);
    let (mut lock, mut added) = (Lock::read(&stack.lock_path)?.unwrap_or_default(), Vec::new());
    for part in installed.into_iter().flatten() {
        let Some((pin, sha256)) = stack.pin(&part.name).zip(part.sha256) else { continue };
        let unchecked = pin.download.as_ref().filter(|download| download.sha256.is_none());
        if let Some(download) = unchecked.filter(|_| lock.download(pin, stack.arch).is_none()) {
            lock.downloads.push(LockedDownload {
                component: part.name.clone(),
                location: download.location.clone(),
                arch: stack.arch,
                sha256,
                commit: None,
                first_built_as: pin.version.clone(),
            });
            added.push(part.name);
        }
    }
    if !added.is_empty() {
        lock.write(stack)?;
    }
    Ok(added)
}

/// The checksum, and the commit if it is an archive of one.
fn resolve_download(download: &Download, stack: &Stack) -> Result<(String, Option<String>)> {
    let folder = tempfile::tempdir()?;
    let file = fetch(download, stack, folder.path())?;
    let mut hasher = Sha256::new();
    std::io::copy(&mut fs_err::File::open(&file)?, &mut hasher)?;
    Ok((format!("{:x}", hasher.finalize()), archived_commit(&file)))
}

/// Uses the tools that the build uses, and so the same proxies and certificates.
fn fetch(download: &Download, stack: &Stack, folder: &Path) -> Result<PathBuf> {
    let address = stack.mirror.address(&download.location);
    let (tool, mut arguments) = if address.contains("://") {
        ("curl", words("--fail --silent --show-error --location --retry 3 --output archive"))
    } else {
        let mut arguments = words("-m pip download --quiet --no-deps --only-binary=:all:");
        arguments.extend(
            MANYLINUX.map(|glibc| format!("--platform=manylinux{glibc}_{}", stack.arch.name())),
        );
        arguments.extend(stack.mirror.wheels.iter().map(|index| format!("--index-url={index}")));
        ("python3", arguments)
    };
    arguments.push(stack.mirror.secret_address(download));
    let ended = duct::cmd(tool, arguments)
        .dir(folder)
        .stdin_null()
        .stderr_to_stdout()
        .stdout_capture()
        .unchecked()
        .run();
    let ended = ended.map_err(|error| {
        Error::new(format!("can't run {tool}: {error}"))
            .hint("`lock` needs curl, and pip for wheels")
    })?;
    interrupt::check()?;
    match fs_err::read_dir(folder)?.next() {
        Some(entry) if ended.status.success() => Ok(entry?.path()),
        _ => Err(Error::new(format!("can't download {address}"))
            .excerpt(String::from_utf8_lossy(&ended.stdout).lines().take(10))
            .hint("check the version and the network, or set `mirror`")),
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// `git archive` notes its commit in the first header.
fn archived_commit(file: &Path) -> Option<String> {
    let mut archive =
        tar::Archive::new(flate2::read::GzDecoder::new(fs_err::File::open(file).ok()?));
    let first = archive
        .entries()
        .ok()?
        .next()?
        .ok()
        .filter(|entry| entry.header().entry_type().is_pax_global_extensions())?;
    let mut records = String::new();
    first.take(4096).read_to_string(&mut records).ok()?;
    let commit = records.split_once(" comment=")?.1.lines().next()?;
    commit.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| commit.to_owned())
}
