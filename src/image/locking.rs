//! Making a lock file, by fetching each download and asking Docker about the base image.

use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::engine::Engine;
use crate::stack::{Download, Lock, LockedBase, LockedDownload, Stack};
use crate::util::{Error, Result, WithContext, interrupt};

/// The glibc versions that NVIDIA's wheels are tagged with. pip matches these exactly.
const MANYLINUX: [&str; 7] = ["2014", "_2_17", "_2_18", "_2_24", "_2_27", "_2_28", "_2_34"];

/// Adds what the stack's lock file lacks; with `update`, resolves everything again.
pub fn lock(stack: &Stack, update: bool, on_progress: &mut dyn FnMut(&str)) -> Result<()> {
    // Read even for an update, so that another program's NAME.lock is not written over.
    let earlier = Lock::read(stack).map_err(|error| match update {
        true => error.hint("if it is a damaged lock file, remove it; otherwise rename the profile"),
        false => error,
    })?;
    let mut lock = earlier.filter(|_| !update).unwrap_or_default();
    if lock.base(stack).is_none() {
        on_progress(&stack.base);
        lock.bases.push(resolve_base(&stack.base)?);
    }
    for pin in &stack.pins {
        let is_new = |download: &&Download| {
            lock.download(&pin.component.name, download, stack.arch).is_none()
        };
        let Some(download) = pin.download.as_ref().filter(is_new) else { continue };
        let (sha256, commit) = match &download.sha256 {
            Some(known) => (known.clone(), None),
            None => {
                on_progress(&stack.mirror.address(&download.location));
                resolve_download(download, stack).context(&pin.component.name)?
            }
        };
        let (component, location) = (pin.component.name.clone(), download.location.clone());
        lock.downloads.push(LockedDownload {
            component,
            location,
            arch: stack.arch,
            sha256,
            commit,
        });
    }
    lock.write(stack)
}

fn resolve_base(image: &str) -> Result<LockedBase> {
    let locked = |digest: Option<&str>, id| LockedBase {
        image: image.to_owned(),
        digest: digest.map(str::to_owned),
        id,
    };
    if let Some((_, digest)) = image.split_once('@') {
        return Ok(locked(Some(digest), None));
    }
    let engine = Engine::connect()?;
    let Some(local) = engine.inspect(image)? else {
        let hint = format!("check the name and the network, or run `docker pull {image}` first");
        let digest =
            engine.registry_digest(image).map_err(|error| error.context(image).hint(hint))?;
        return Ok(locked(Some(&digest), None));
    };
    let repository = image
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .map_or(image, |(name, _)| name);
    let digests = local.repo_digests.unwrap_or_default();
    let digest = digests.iter().find_map(|known| known.strip_prefix(repository)?.strip_prefix('@'));
    Ok(locked(digest, local.id.filter(|_| digest.is_none())))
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
