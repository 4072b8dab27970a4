//! An image in a tar archive, from `docker save` or in the OCI layout.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use oci_client::manifest::OciManifest;
use serde::Deserialize;

use super::layers::{self, Blobs, LayeredImage, not_an_image};
use super::leftovers;
use crate::model::Arch;
use crate::util::{Error, Result, WithContext, files, interrupt};

const DOCKER_INDEX: &str = "manifest.json";
const OCI_INDEX: &str = "index.json";
const COPY_STEP: u64 = 16 << 20;

pub struct Archive {
    file: File,
    /// The start and the length of each member.
    members: HashMap<PathBuf, (u64, u64)>,
}

/// The names of an image's parts.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "PascalCase")]
struct Parts {
    config: String,
    layers: Vec<String>,
}

impl Archive {
    /// Layers are not read in their order, so a compressed archive is first expanded beside `output`.
    pub fn open(path: &Path, output: &Path) -> Result<Self> {
        let mut file = fs_err::File::open(path)?.into_file();
        if !file.metadata()?.is_file() {
            return Err(Error::new(format!("{} is not a plain file", path.display()))
                .hint("write the image to one, with `docker save -o FILE IMAGE`"));
        }
        if layers::is_compressed(&files::read_start(path, 4)?) {
            let mut data = layers::decompress(file)?;
            file = leftovers::temp_image(output)?.into_file();
            while io::copy(&mut data.by_ref().take(COPY_STEP), &mut file)
                .context(format!("can't expand {}", path.display()))?
                > 0
            {
                interrupt::check()?;
            }
            file.rewind()?;
        }
        // The reader's own message would quote the bytes that it took for a name.
        let members = list(&file)
            .map_err(|_| not_an_image("it is not a whole tar archive").context(path.display()))?;
        Ok(Self { file, members })
    }

    pub fn image(&self, arch: Option<Arch>) -> Result<LayeredImage<'_>> {
        let mut listed = BTreeSet::new();
        if self.has(OCI_INDEX) {
            self.add_oci_images(OCI_INDEX, &mut listed)?;
        } else if self.has(DOCKER_INDEX) {
            listed =
                serde_json::from_slice(&self.read_small(DOCKER_INDEX)?).map_err(not_an_image)?;
        } else {
            return Err(Error::new(format!("it has neither {DOCKER_INDEX} nor {OCI_INDEX}"))
                .hint("make it with `docker save`, and not with `docker export`"));
        }
        let mut images = Vec::<(String, LayeredImage)>::new();
        for Parts { config, layers } in listed {
            self.read_checked(&config)?;
            let size = |name: &str| self.members.get(Path::new(name)).map_or(0, |(_, size)| *size);
            let layers = layers.iter().map(|name| (name.clone(), size(name))).collect();
            let image = LayeredImage::new(self, &config, layers)?;
            if images.iter().any(|(architecture, _)| *architecture == image.architecture) {
                return Err(
                    Error::new("it holds several images").hint("save only the one to convert")
                );
            }
            // An attestation is stored as an image for an unknown system.
            images.extend((image.os == "linux").then(|| (image.architecture.clone(), image)));
        }
        layers::choose_platform(images, arch)
    }

    fn has(&self, name: &str) -> bool {
        self.members.contains_key(Path::new(name))
    }

    /// An index may also list platforms that were not saved.
    fn add_oci_images(&self, name: &str, images: &mut BTreeSet<Parts>) -> Result<()> {
        let blob = |digest: &str| format!("blobs/{}", digest.replace(':', "/"));
        match serde_json::from_slice(&self.read_checked(name)?).map_err(not_an_image)? {
            OciManifest::Image(image) => {
                let layers = image.layers.iter().map(|layer| blob(&layer.digest)).collect();
                let parts = Parts { config: blob(&image.config.digest), layers };
                images.extend(self.has(&parts.config).then_some(parts));
                Ok(())
            }
            OciManifest::ImageIndex(index) => {
                let names = index.manifests.iter().map(|entry| blob(&entry.digest));
                let mut names =
                    names.filter(|name| name.starts_with("blobs/sha256/") && self.has(name));
                names.try_for_each(|name| self.add_oci_images(&name, images))
            }
        }
    }

    /// Apart from the index, each of these parts is named after its hash.
    fn read_checked(&self, name: &str) -> Result<Vec<u8>> {
        let bytes = self.read_small(name)?;
        if name != OCI_INDEX && !name.contains(&files::sha256(&bytes)) {
            return Err(not_an_image(format!("{name} has another checksum")));
        }
        Ok(bytes)
    }
}

fn list(file: &File) -> io::Result<HashMap<PathBuf, (u64, u64)>> {
    let (mut members, mut links, length) = (HashMap::new(), Vec::new(), file.metadata()?.len());
    let within = |path: &Path| {
        files::absolute(&Path::new("/").join(path)).iter().skip(1).collect::<PathBuf>()
    };
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let (path, is_symlink) = (within(&entry.path()?), entry.header().entry_type().is_symlink());
        if entry.raw_file_position().saturating_add(entry.size()) > length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match entry.link_name()? {
            // `docker save` stores a layer once, however often it is used.
            Some(target) if is_symlink => {
                links.push((within(&path.with_file_name(&*target)), path))
            }
            Some(target) => links.push((within(&target), path)),
            None => drop(members.insert(path, (entry.raw_file_position(), entry.size()))),
        }
    }
    for (target, path) in links {
        members.extend(members.get(&target).copied().map(|place| (path, place)));
    }
    Ok(members)
}

impl Blobs for Archive {
    fn open(&self, name: &str) -> Result<Box<dyn Read + '_>> {
        let (start, length) = self
            .members
            .get(Path::new(name))
            .ok_or_else(|| not_an_image(format!("{name} is missing")))?;
        (&self.file).seek(SeekFrom::Start(*start))?;
        Ok(Box::new((&self.file).take(*length)))
    }
}
