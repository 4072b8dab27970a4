//! Rewriting an image's files, in flight, into the tree that `enroot import dockerd://` would make.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::path::Path;

use bollard::models::ImageConfig;
use tar::{Builder, EntryType, Header};

use super::tree::{Node, Visitor, relative};
use crate::util::Result;
use crate::util::text::shell_word;

/// Docker adds these to each container, and the last four of `OWN_FILES`. We do too, so that the
/// tree is the same from every source.
const MOUNT_POINTS: [&str; 3] = ["dev", "proc", "sys"];
const MOUNT_TABLE: &str = "etc/mtab";
/// mksquashfs keeps the first of two entries with one name, so the image's copies of these must go.
pub const OWN_FILES: [&str; 8] = [
    "etc/environment",
    "etc/fstab",
    "etc/rc",
    "etc/rc.local",
    "etc/hostname",
    "etc/hosts",
    "etc/resolv.conf",
    MOUNT_TABLE,
];
const RC_LOCAL: &str =
    "# Commands in this file run before the entry point, whenever the container starts.\n";

/// `walk` gives the image's nodes to its visitor, and `output` gets a tar stream.
pub fn rewrite(
    output: impl Write,
    origin: &str,
    config: &ImageConfig,
    walk: impl FnOnce(&mut Visitor) -> Result<()>,
) -> Result<()> {
    let is_dropped = |path: &Path| {
        path == Path::new(".dockerenv")
            || path.parent().is_some_and(|parent| parent.starts_with("dev"))
            || OWN_FILES.iter().any(|ours| path == Path::new(ours))
    };
    let working_dir = relative(Path::new(config.working_dir.as_deref().unwrap_or_default()));
    let needed = working_dir
        .ancestors()
        .chain(MOUNT_POINTS.iter().chain(&["etc"]).map(Path::new))
        .filter(|path| !path.as_os_str().is_empty());
    let mut missing_folders: BTreeSet<_> = needed.map(Path::to_owned).collect();

    let mut builder = Builder::new(output);
    walk(&mut |mut node, data| {
        let (path, kind) = (&node.path, node.kind);
        // A device node anywhere makes `enroot create` fail for users other than root.
        let is_device = matches!(kind, EntryType::Char | EntryType::Block);
        let links_to_dropped =
            kind.is_hard_link() && node.target.as_deref().is_some_and(is_dropped);
        if is_device || links_to_dropped || is_dropped(path) || path.as_os_str().is_empty() {
            return Ok(());
        }
        missing_folders.retain(|folder| {
            if kind.is_dir() { folder != path } else { !folder.starts_with(path) }
        });
        node.mode |= if kind.is_dir() { 0o700 } else { 0o400 };
        append(&mut builder, node, data)
    })?;
    for folder in missing_folders {
        append(&mut builder, Node::new(folder, EntryType::Directory, 0o755), io::empty())?;
    }
    for path in OWN_FILES {
        let text = match path {
            "etc/environment" => {
                config.env.iter().flatten().map(|pair| format!("{pair}\n")).collect()
            }
            "etc/fstab" => fstab(config),
            "etc/rc" => start_script(origin, config),
            "etc/rc.local" => RC_LOCAL.to_owned(),
            _ => String::new(),
        };
        let node = match path {
            MOUNT_TABLE => Node {
                target: Some("/proc/mounts".into()),
                ..Node::new(path, EntryType::Symlink, 0o777)
            },
            _ => Node { size: text.len() as u64, ..Node::new(path, EntryType::Regular, 0o644) },
        };
        append(&mut builder, node, text.as_bytes())?;
    }
    Ok(builder.into_inner()?.flush()?)
}

fn append(builder: &mut Builder<impl Write>, node: Node, data: impl Read) -> Result<()> {
    let mut header = Header::new_gnu();
    header.set_entry_type(node.kind);
    header.set_mode(node.mode);
    header.set_size(node.size);
    header.set_mtime(node.mtime);
    header.set_uid(0);
    header.set_gid(0);
    match node.target {
        Some(target)
            if header.set_link_name_literal(target.as_os_str().as_encoded_bytes()).is_err() =>
        {
            Ok(builder.append_link(&mut header, node.path, target)?)
        }
        _ => Ok(builder.append_data(&mut header, node.path, data)?),
    }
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

fn start_script(origin: &str, config: &ImageConfig) -> String {
    let words = |list: &Option<Vec<String>>| {
        list.iter().flatten().map(|word| format!(" {}", shell_word(word))).collect::<String>()
    };
    let (entry_point, mut command) = (words(&config.entrypoint), words(&config.cmd));
    if entry_point.is_empty() && command.is_empty() {
        command = " /bin/sh".to_owned();
    }
    let labels: BTreeSet<_> =
        config.labels.iter().flatten().map(|(key, value)| format!("{key} {value}")).collect();
    let notes = [format!("enroot-provenance: {origin}")].into_iter().chain(labels);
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
