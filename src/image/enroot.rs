//! Rewriting a container's export, in flight, into the tree that `enroot import` would make.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::{Component, Path, PathBuf};

use bollard::models::ImageConfig;
use tar::{Archive, Builder, EntryType, Header};

use crate::util::Result;
use crate::util::text::shell_word;

pub fn rewrite(
    export: impl Read,
    output: impl Write,
    name: &str,
    config: &ImageConfig,
) -> Result<()> {
    let own_files = [
        ("etc/environment", config.env.iter().flatten().map(|pair| format!("{pair}\n")).collect()),
        ("etc/fstab", fstab(config)),
        ("etc/rc", start_script(name, config)),
        (
            "etc/rc.local",
            "# Commands in this file run before the entry point, whenever the container starts.\n"
                .to_owned(),
        ),
    ];
    // mksquashfs keeps the first of two entries with one name, so the image's copies must go.
    let is_dropped = |path: &Path| {
        path == Path::new(".dockerenv")
            || path.parent().is_some_and(|parent| parent.starts_with("dev"))
            || own_files.iter().any(|(ours, _)| path == Path::new(ours))
    };
    let working_dir = relative(Path::new(config.working_dir.as_deref().unwrap_or_default()));
    let needed = working_dir
        .ancestors()
        .chain([Path::new("etc")])
        .filter(|path| !path.as_os_str().is_empty());
    let mut missing_folders: BTreeSet<_> = needed.map(Path::to_owned).collect();

    let mut builder = Builder::new(output);
    for entry in Archive::new(export).entries()? {
        let mut entry = entry?;
        let (path, kind) = (relative(&entry.path()?), entry.header().entry_type());
        let target = entry.link_name()?.map(|target| target.into_owned());
        // A device node anywhere makes `enroot create` fail for users other than root.
        let is_device = matches!(kind, EntryType::Char | EntryType::Block);
        let links_to_dropped = kind == EntryType::Link
            && target.as_ref().is_some_and(|target| is_dropped(&relative(target)));
        if is_device || links_to_dropped || is_dropped(&path) || path.as_os_str().is_empty() {
            continue;
        }
        missing_folders.retain(|folder| {
            if kind.is_dir() { *folder != path } else { !folder.starts_with(&path) }
        });
        let owner_needs = if kind.is_dir() { 0o700 } else { 0o400 };
        let mut header = header(kind, entry.header().mode()? & 0o7777 | owner_needs, entry.size());
        header.set_mtime(entry.header().mtime().unwrap_or(0));
        match target {
            Some(target)
                if header.set_link_name_literal(target.as_os_str().as_encoded_bytes()).is_err() =>
            {
                builder.append_link(&mut header, &path, target)?;
            }
            _ => builder.append_data(&mut header, &path, &mut entry)?,
        }
    }
    for folder in missing_folders {
        builder.append_data(&mut header(EntryType::Directory, 0o755, 0), folder, &[][..])?;
    }
    for (path, text) in &own_files {
        builder.append_data(
            &mut header(EntryType::Regular, 0o644, text.len() as u64),
            path,
            text.as_bytes(),
        )?;
    }
    Ok(builder.into_inner()?.flush()?)
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

fn relative(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Makes each of the image's volumes writable.
fn fstab(config: &ImageConfig) -> String {
    let volumes: BTreeSet<_> =
        config.volumes.iter().flatten().map(|path| path.replace(' ', r"\040")).collect();
    volumes
        .iter()
        .map(|path| {
            format!("${{ENROOT_ROOTFS}}{path} {path} none x-create=dir,bind,rw,nosuid,nodev\n")
        })
        .collect()
}

fn start_script(name: &str, config: &ImageConfig) -> String {
    let words = |list: &Option<Vec<String>>| {
        list.iter().flatten().map(|word| format!(" {}", shell_word(word))).collect::<String>()
    };
    let (entry_point, mut command) = (words(&config.entrypoint), words(&config.cmd));
    if entry_point.is_empty() && command.is_empty() {
        command = " /bin/sh".to_owned();
    }
    let labels: BTreeSet<_> =
        config.labels.iter().flatten().map(|(key, value)| format!("{key} {value}")).collect();
    let notes = [format!("enroot-provenance: dockerd://{name}")].into_iter().chain(labels);
    let comments: String =
        notes.map(|note| format!("# {}\n", note.replace(['\n', '\r'], " "))).collect();
    let folder = shell_word(
        config.working_dir.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/"),
    );
    let path = config.env.iter().flatten().find_map(|pair| pair.strip_prefix("PATH="));
    let keep_path = path.map(|path| {
        format!("# enroot starts a login shell, and Debian's /etc/profile then resets PATH.\nexport PATH={}\n\n", shell_word(path))
    });
    format!(
        "{comments}\n{keep_path}\
         mkdir -p {folder} 2>/dev/null\n\
         cd {folder} || exit 1\n\
         unset OLDPWD\n\n\
         # pyxis relies on this step to skip the entry point.\n\
         [ ! -s /etc/rc.local ] || . /etc/rc.local\n\n\
         [ $# -gt 0 ] || set --{command}\n\
         exec{entry_point} \"$@\"\n",
        keep_path = keep_path.unwrap_or_default(),
    )
}
