//! Reading a `.sqsh` file: its identity, and the manifest that its build left in it.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use backhand::{FilesystemReader, InnerNode};
use sha2::{Digest, Sha256};

use super::manifest::{MANIFEST_PATH, MAX_MANIFEST_BYTES, Manifest};
use crate::model::Contents;
use crate::util::{Error, Result, WithContext, files};

const MAGIC: &[u8] = b"hsqs";
const SUPERBLOCK_BYTES: usize = 96;
/// Where the superblock holds the image's length, and the start of its tables.
const LENGTH_AT: usize = 40;
const TABLES_AT: usize = 64;
/// mksquashfs pads an image to a multiple of this, and our seal is one more such block.
const BLOCK: u64 = 4096;

pub struct Sqsh {
    /// The hash of the superblock, the tables and any seal, so that gigabytes need not be read.
    /// Without a seal, two images that differ only in their files' bytes can have the same one.
    pub digest: String,
    pub size_bytes: u64,
    /// None for an image that fabricbench didn't build.
    pub manifest: Option<Manifest>,
    pub(super) seal: Option<Seal>,
}

/// What we write after the file system, where nothing that mounts or unpacks it looks.
pub(super) struct Seal {
    /// Of the image that the file was made of. It is a hash of all that is in it.
    pub image_id: String,
    /// Whether `build` made that image.
    pub is_built: bool,
}

impl Seal {
    /// Its place and its first words. They no longer fit once mksquashfs has appended to the image.
    fn start(file: &std::fs::File) -> io::Result<(u64, String)> {
        let mut length = [0; 8];
        file.read_exact_at(&mut length, LENGTH_AT as u64)?;
        let length = u64::from_le_bytes(length);
        Ok((length.div_ceil(BLOCK).saturating_mul(BLOCK), format!("fabricbench: {length} bytes, ")))
    }

    pub fn append_to(&self, path: &Path) -> Result<()> {
        let file = fs_err::File::options().read(true).write(true).open(path)?;
        let (place, start) = Self::start(file.file())?;
        let how = if self.is_built { "built" } else { "converted" };
        let block = format!("{start}{how} as {}", self.image_id);
        let block = format!("{block:\0<0$}", BLOCK as usize);
        file.file().write_all_at(block.as_bytes(), place).context("can't write the image")
    }

    fn read(path: &Path) -> Option<Self> {
        let (file, mut block) = (std::fs::File::open(path).ok()?, [0; BLOCK as usize]);
        let (place, start) = Self::start(&file).ok()?;
        file.read_exact_at(&mut block, place).ok()?;
        let text = str::from_utf8(&block).ok()?.strip_prefix(&start)?.trim_end_matches('\0');
        let (how, id) = text.split_once(" as ")?;
        Some(Self { image_id: id.to_owned(), is_built: how == "built" })
    }
}

impl Sqsh {
    pub fn open(path: &Path) -> Result<Self> {
        let digest = Self::digest(path)?;
        let json = read_with_backhand(path).unwrap_or_else(|_| read_with_unsquashfs(path));
        let manifest = json.map(|json| Manifest::parse(&json)).transpose();
        let manifest = manifest.context(format!("the manifest in {}", path.display()))?;
        Ok(Self {
            digest,
            size_bytes: fs_err::metadata(path)?.len(),
            manifest,
            seal: Seal::read(path),
        })
    }

    /// Reads all of a file whose digest doesn't cover its data. None if it has a seal.
    pub fn contents(path: &Path) -> Result<Option<Contents>> {
        if Seal::read(path).is_some() {
            return Ok(None);
        }
        // First, so that a change during the reading shows later.
        let (stamp, mut hasher) = (stamp(path)?, Sha256::new());
        io::copy(&mut BufReader::with_capacity(1 << 20, fs_err::File::open(path)?), &mut hasher)?;
        Ok(Some(Contents { sha256: format!("{:x}", hasher.finalize()), stamp }))
    }

    /// The file is read only if it has been touched since.
    pub fn still_has(path: &Path, contents: &Contents) -> Result<bool> {
        Ok(stamp(path)? == contents.stamp
            || Self::contents(path)?.is_some_and(|now| now.sha256 == contents.sha256))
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

/// As `has_other_contents` in the job scripts has it from `stat`.
fn stamp(path: &Path) -> Result<String> {
    let file = fs_err::metadata(path)?;
    let modified = format!("{}.{:09}", file.mtime(), file.mtime_nsec());
    Ok(format!(
        "{} {} {modified} {}.{:09}",
        file.ino(),
        file.size(),
        file.ctime(),
        file.ctime_nsec()
    ))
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
