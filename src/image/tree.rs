//! An image's files as a stream of nodes, which is how they pass from any source to mksquashfs.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use tar::{Archive, EntryType};

use crate::util::Result;

#[derive(Clone)]
pub struct Node {
    /// Below the root, which has the empty path.
    pub path: PathBuf,
    pub kind: EntryType,
    pub mode: u32,
    pub mtime: u64,
    pub size: u64,
    /// Of a link. That of a hard link is a node that came earlier.
    pub target: Option<PathBuf>,
}

/// Gets each node with its data.
pub type Visitor<'a> = dyn FnMut(Node, &mut dyn Read) -> Result<()> + 'a;

impl Node {
    pub fn new(path: impl Into<PathBuf>, kind: EntryType, mode: u32) -> Self {
        Self { path: path.into(), kind, mode, mtime: 0, size: 0, target: None }
    }
}

pub fn read_tar(tar: impl Read, visit: &mut Visitor) -> Result<()> {
    for entry in Archive::new(tar).entries()? {
        let mut entry = entry?;
        let kind = match entry.header().entry_type() {
            EntryType::XGlobalHeader => continue,
            // The reader fills in the holes.
            EntryType::GNUSparse | EntryType::Continuous => EntryType::Regular,
            other => other,
        };
        let target =
            entry.link_name()?.filter(|_| matches!(kind, EntryType::Link | EntryType::Symlink));
        let node = Node {
            path: relative(&entry.path()?),
            kind,
            mode: entry.header().mode()? & 0o7777,
            mtime: entry.header().mtime().unwrap_or(0),
            size: entry.size(),
            target: target.map(|target| {
                if kind.is_hard_link() { relative(&target) } else { target.into_owned() }
            }),
        };
        visit(node, &mut entry)?;
    }
    Ok(())
}

pub fn relative(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
