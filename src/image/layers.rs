//! An image as registries and archives hold it: a configuration, and layers that it has the hashes of.

use std::io::{self, BufRead, BufReader, Read};

use bollard::models::ImageConfig;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::tree::{self, Visitor};
use crate::model::Arch;
use crate::util::{Error, Result, files, interrupt};

/// For a manifest or a configuration. Registries have the same limit.
const MAX_JSON_BYTES: u64 = 4 << 20;
const BUFFER: usize = 128 << 10;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Where an image's parts are kept.
pub trait Blobs {
    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>>;

    fn read_small(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(name)?.take(MAX_JSON_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub struct LayeredImage<'a> {
    blobs: &'a dyn Blobs,
    /// The hash of the configuration, and so of all that is in the image.
    pub id: String,
    pub config: ImageConfig,
    pub os: String,
    pub architecture: String,
    /// The last one first.
    pub layers: Vec<Layer>,
}

pub struct Layer {
    blob: String,
    /// As it is stored.
    pub size: u64,
    /// The hash of its tar stream.
    diff_id: String,
}

impl<'a> LayeredImage<'a> {
    /// `layers` are names and sizes, in the order of a manifest.
    pub fn new(blobs: &'a dyn Blobs, config: &str, layers: Vec<(String, u64)>) -> Result<Self> {
        #[derive(Deserialize)]
        struct ConfigFile {
            os: String,
            architecture: String,
            config: Option<ImageConfig>,
            rootfs: RootFs,
        }
        #[derive(Deserialize)]
        struct RootFs {
            diff_ids: Vec<String>,
        }

        let json = blobs.read_small(config)?;
        let file: ConfigFile = serde_json::from_slice(&json).map_err(not_an_image)?;
        if file.rootfs.diff_ids.len() != layers.len() {
            return Err(not_an_image("its manifest and its configuration list different layers"));
        }
        let layers = layers.into_iter().zip(file.rootfs.diff_ids).rev();
        Ok(Self {
            blobs,
            id: format!("sha256:{}", files::sha256(json)),
            config: file.config.unwrap_or_default(),
            os: file.os,
            architecture: file.architecture,
            layers: layers.map(|((blob, size), diff_id)| Layer { blob, size, diff_id }).collect(),
        })
    }

    /// A layer is known to be the right one only once all of it has been visited.
    pub fn read_layer(&self, layer: &Layer, visit: &mut Visitor) -> Result<()> {
        let data = decompress(self.blobs.open(&layer.blob)?)?;
        let mut stream = BufReader::with_capacity(BUFFER, Hashed { data, hasher: Sha256::new() });
        tree::read_tar(&mut stream, visit)?;
        io::copy(&mut stream, &mut io::sink())?;
        if format!("sha256:{:x}", stream.into_inner().hasher.finalize()) != layer.diff_id {
            return Err(Error::new("it doesn't have the checksum that the image records"));
        }
        Ok(())
    }
}

pub fn not_an_image(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this is not a container image, or it is damaged ({cause})"))
        .hint("check its name, or save or push it again")
}

pub fn is_compressed(start: &[u8]) -> bool {
    start.starts_with(GZIP_MAGIC) || start.starts_with(ZSTD_MAGIC)
}

/// By its first bytes, since `docker save` gives no media types.
pub fn decompress<'a>(mut data: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    data.by_ref().take(ZSTD_MAGIC.len() as u64).read_to_end(&mut start)?;
    let mut data = BufReader::with_capacity(BUFFER, io::Cursor::new(start).chain(data));
    Ok(match data.fill_buf()? {
        start if start.starts_with(GZIP_MAGIC) => {
            Box::new(flate2::bufread::MultiGzDecoder::new(data))
        }
        start if start.starts_with(ZSTD_MAGIC) => Box::new(zstd::Decoder::with_buffer(data)?),
        _ => Box::new(data),
    })
}

/// Of an image's platforms, each with Docker's name for its CPU: the one for `arch`. Without
/// `arch`, the only one, or else this host's.
pub fn choose_platform<T>(mut all: Vec<(String, T)>, arch: Option<Arch>) -> Result<T> {
    let wanted = arch.unwrap_or_else(Arch::of_this_host);
    let only = (all.len() == 1 && arch.is_none()).then_some(0);
    match only.or_else(|| all.iter().position(|(name, _)| name == wanted.docker_name())) {
        Some(at) => Ok(all.swap_remove(at).1),
        None if all.is_empty() => Err(not_an_image("it has nothing for Linux")),
        None => {
            let offered = Vec::from_iter(all.iter().map(|(name, _)| name.as_str())).join(" and ");
            Err(Error::new(format!("the image is for {offered}, and not for {}", wanted.name()))
                .hint("use an image that was built for the nodes' CPU"))
        }
    }
}

pub fn check_arch(architecture: &str, arch: Option<Arch>) -> Result<()> {
    choose_platform(vec![(architecture.to_owned(), ())], arch)
}

struct Hashed<R> {
    data: R,
    hasher: Sha256,
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        interrupt::check().map_err(io::Error::other)?;
        self.data.read(buffer).inspect(|length| self.hasher.update(&buffer[..*length]))
    }
}
