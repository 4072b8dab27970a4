//! What can be learnt of a registry's image in a moment: its digest, and the manifest of its build.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::flatten::Merger;
use super::manifest::{MANIFEST_PATH, MAX_MANIFEST_BYTES, Manifest};
use super::registry::Registry;
use super::tree::relative;
use crate::model::Arch;
use crate::util::{Error, Result, WithContext};

/// For all of it, a credential helper and name resolution too.
const TIME_LIMIT: Duration = Duration::from_secs(20);
/// The manifest is in the last layer of a build, which is tiny. This leaves room for a few more on top.
const MAX_DOWNLOAD: u64 = 4 << 20;

pub struct Published {
    /// The registry's own, without `sha256:`.
    pub digest: String,
    /// Of the compressed layers.
    pub size_bytes: u64,
    /// None unless its last layers have one.
    pub manifest: Option<Manifest>,
}

impl Published {
    pub fn look_up(name: &str, arch: Option<Arch>) -> Result<Self> {
        let (owned, (sender, receiver)) = (name.to_owned(), mpsc::channel());
        std::thread::spawn(move || drop(sender.send(Self::read(&owned, arch))));
        let late = |_| {
            Err(Error::new(format!(
                "its registry gave no answer in {} seconds",
                TIME_LIMIT.as_secs()
            ))
            .hint("check the network, and any credential helper"))
        };
        receiver.recv_timeout(TIME_LIMIT).unwrap_or_else(late).context(name)
    }

    fn read(name: &str, arch: Option<Arch>) -> Result<Self> {
        let registry = Registry::open(name)?;
        let image = registry.image(arch)?;
        let (wanted, mut merger) = (relative(Path::new(MANIFEST_PATH)), Merger::default());
        let (mut json, mut downloaded) = (Vec::new(), 0u64);
        for (depth, layer) in image.layers.iter().enumerate() {
            downloaded = downloaded.saturating_add(layer.size);
            if !json.is_empty() || downloaded > MAX_DOWNLOAD {
                break;
            }
            merger.add_layer_of(&image, depth, &mut |node, data| {
                if node.path == wanted {
                    data.take(MAX_MANIFEST_BYTES).read_to_end(&mut json)?;
                }
                Ok(())
            })?;
        }
        let digest = registry.digest.strip_prefix("sha256:");
        Ok(Self {
            digest: digest
                .ok_or_else(|| {
                    Error::new("its digest is not a SHA-256")
                        .hint("convert it with `fabricbench squash`, and name the file")
                })?
                .to_owned(),
            size_bytes: image.layers.iter().fold(0, |sum, layer| layer.size.saturating_add(sum)),
            manifest: (!json.is_empty())
                .then(|| Manifest::parse(&json))
                .transpose()
                .context("its manifest")?,
        })
    }
}
