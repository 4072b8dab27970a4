//! Reading a `.sqsh` file: its identity, and the manifest that its build left in it.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use backhand::{FilesystemReader, InnerNode};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::manifest::{MANIFEST_PATH, MAX_MANIFEST_BYTES, Manifest};
use crate::util::{Error, Result, WithContext, files};

const MAGIC: &[u8] = b"hsqs";
const SUPERBLOCK_BYTES: usize = 96;
/// Where the superblock holds the image's length, and the start of its tables.
const LENGTH_AT: usize = 40;
const TABLES_AT: usize = 64;

#[derive(Serialize)]
pub struct Sqsh {
    /// The hash of the superblock and the tables. They hold the time of packing, and every file's
    /// name, time and compressed block sizes, so gigabytes of data need not be read.
    pub digest: String,
    pub size_bytes: u64,
    /// None for an image that fabricbench didn't build.
    pub manifest: Option<Manifest>,
}

impl Sqsh {
    pub fn open(path: &Path) -> Result<Self> {
        let digest = Self::digest(path)?;
        let json = read_with_backhand(path).unwrap_or_else(|_| read_with_unsquashfs(path));
        let manifest = json.map(|json| Manifest::parse(&json)).transpose();
        let manifest = manifest.context(format!("the manifest in {}", path.display()))?;
        Ok(Self { digest, size_bytes: fs_err::metadata(path)?.len(), manifest })
    }

    pub fn digest(path: &Path) -> Result<String> {
        let mut file = fs_err::File::open(path)?;
        let mut superblock = [0; SUPERBLOCK_BYTES];
        if file.read_exact(&mut superblock).is_err() || !superblock.starts_with(MAGIC) {
            return Err(Error::new(format!("{} is not a squashfs image", path.display()))
                .hint("make one with `fabricbench build` or `fabricbench squash`"));
        }
        let number = |at: usize| {
            u64::from_le_bytes(superblock[at..at + 8].try_into().expect("it is 8 bytes"))
        };
        if file.metadata()?.len() < number(LENGTH_AT) {
            return Err(Error::new(format!("{} is cut short", path.display()))
                .hint("copy or build it again"));
        }
        let mut hasher = Sha256::new_with_prefix(superblock);
        file.seek(SeekFrom::Start(number(TABLES_AT).min(number(LENGTH_AT))))?;
        io::copy(&mut file, &mut hasher)?;
        Ok(format!("{:x}", hasher.finalize()))
    }
}

pub(super) fn has_magic(path: &Path) -> Result<bool> {
    Ok(files::read_start(path, MAGIC.len())? == MAGIC)
}

fn read_with_backhand(path: &Path) -> Result<Option<Vec<u8>>> {
    let image = FilesystemReader::from_reader(BufReader::new(std::fs::File::open(path)?))
        .map_err(Error::new)?;
    let node = image.files().find(|node| node.fullpath == Path::new(MANIFEST_PATH));
    let Some(InnerNode::File(file)) = node.map(|node| &node.inner) else { return Ok(None) };
    let mut json = Vec::new();
    image.file(file).reader().take(MAX_MANIFEST_BYTES).read_to_end(&mut json)?;
    Ok(Some(json))
}

/// For enroot's default compressor, lzo, whose only Rust crate is under the GPL.
fn read_with_unsquashfs(path: &Path) -> Option<Vec<u8>> {
    let output = duct::cmd!("unsquashfs", "-cat", files::absolute(path), MANIFEST_PATH)
        .stdout_capture()
        .stderr_null()
        .run();
    output.ok().map(|output| output.stdout).filter(|json| !json.is_empty())
}
