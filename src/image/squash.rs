//! Converting an image to a squashfs file for enroot: from the engine, a registry or an archive.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bollard::models::ImageConfig;

use super::archive::Archive;
use super::engine::Engine;
use super::layers::LayeredImage;
use super::registry::{self, Registry};
use super::sqsh::{self, Seal};
use super::tree::{self, Visitor};
use super::{enroot, flatten, leftovers, mksquashfs};
use crate::model::Arch;
use crate::stack::parse_image_name;
use crate::util::{Error, Result, WithContext, files, interrupt, trace};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Converter {
    /// Our own: the export goes straight into mksquashfs
    #[default]
    Stream,
    /// `enroot import`
    Enroot,
}

impl Converter {
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Stream => mksquashfs::check_mksquashfs().map(drop),
            Self::Enroot => which::which("enroot").map(drop).map_err(|_| {
                Error::new("enroot is not installed")
                    .hint("install it, or leave out `--via enroot`")
            }),
        }
    }
}

pub enum ImageSource {
    Engine(Box<Engine>, String),
    Registry(String),
    Archive(PathBuf),
}

impl ImageSource {
    /// `on_no_engine` is told why a plain name is taken for a registry's.
    pub fn find(typed: &str, on_no_engine: impl FnOnce(&Error)) -> Result<Self> {
        let is_path = typed.starts_with(['/', '.'])
            || [".tar", ".tgz", ".tar.gz", ".tar.zst"].iter().any(|end| typed.ends_with(end));
        if let Some(name) = typed.strip_prefix("dockerd://") {
            Ok(Self::Engine(Box::new(Engine::connect()?), parse_image_name(name)?))
        } else if is_path && !typed.contains("://") || Path::new(typed).is_file() {
            Ok(Self::Archive(typed.into()))
        } else if registry::names_registry(typed) {
            Ok(Self::Registry(registry::parse_registry_name(typed)?))
        } else {
            let name = parse_image_name(typed)?;
            Ok(match Engine::connect_if_local_one_runs()? {
                Ok(engine) => Self::Engine(Box::new(engine), name),
                Err(absence) => {
                    on_no_engine(&absence);
                    Self::Registry(name)
                }
            })
        }
    }
}

/// An image may replace an image, but not some other file that was named by mistake.
pub(super) fn check_output(output: &Path) -> Result<()> {
    match output.metadata() {
        Ok(found) if !found.is_file() || found.len() > 0 && !sqsh::has_magic(output)? => {
            Err(Error::new(format!("{} exists, and is not a squashfs image", output.display()))
                .hint("name a new file, as in `-o image.sqsh`"))
        }
        _ => Ok(()),
    }
}

/// `output` is replaced only by a whole image. `on_progress` gets the bytes read so far.
pub fn squash(
    source: &ImageSource,
    arch: Option<Arch>,
    output: &Path,
    converter: Converter,
    on_progress: &mut dyn FnMut(u64),
) -> Result<()> {
    check_output(output)?;
    if converter == Converter::Enroot && !matches!(source, ImageSource::Engine(..)) {
        return Err(Error::new("`--via enroot` is only for an image that the engine has")
            .hint("leave it out, or run `enroot import` yourself"));
    }
    converter.check()?;
    match source {
        ImageSource::Engine(engine, name) => {
            let missing = || {
                Error::new(format!("Docker has no image {name}")).hint(format!(
                    "see `docker images`, or take it from its registry as docker://{name}"
                ))
            };
            let found = engine.inspect(name)?.ok_or_else(missing)?;
            super::layers::check_arch(found.architecture.as_deref().unwrap_or_default(), arch)
                .context(name)?;
            let seal = Seal { image_id: found.id.ok_or_else(missing)?, is_built: false };
            from_engine(engine, name, seal, output, converter, on_progress)
        }
        ImageSource::Registry(name) => {
            let registry = Registry::open(name).context(name)?;
            let image = registry.image(arch).context(name)?;
            from_layers(&image, &format!("docker://{name}"), output, on_progress)
        }
        ImageSource::Archive(path) => {
            let archive = Archive::open(path, output)?;
            let image = archive.image(arch).context(path.display())?;
            from_layers(
                &image,
                &path.file_name().unwrap_or_default().to_string_lossy(),
                output,
                on_progress,
            )
        }
    }
}

pub(super) fn from_engine(
    engine: &Engine,
    name: &str,
    seal: Seal,
    output: &Path,
    converter: Converter,
    on_progress: &mut dyn FnMut(u64),
) -> Result<()> {
    let (id, origin) = (&seal.image_id, format!("dockerd://{name}"));
    replace(output, &seal, |file| match converter {
        Converter::Enroot => import(&origin, file),
        Converter::Stream => {
            let config = engine.inspect(id)?.and_then(|image| image.config).unwrap_or_default();
            engine.export(id, |export| {
                pack(file, &origin, &config, on_progress, |visit| tree::read_tar(export, visit))
            })
        }
    })
}

fn from_layers(
    image: &LayeredImage,
    origin: &str,
    output: &Path,
    on_progress: &mut dyn FnMut(u64),
) -> Result<()> {
    replace(output, &Seal { image_id: image.id.clone(), is_built: false }, |file| {
        pack(file, origin, &image.config, on_progress, |visit| {
            flatten::flatten(image, &enroot::OWN_FILES, visit)
        })
    })
}

fn replace(output: &Path, seal: &Seal, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let temp_file = leftovers::temp_image(output)?;
    write(temp_file.path())?;
    interrupt::check()?;
    seal.append_to(temp_file.path())?;
    fs_err::File::open(temp_file.path())?.sync_all()?;
    files::publish(temp_file, output)
}

fn pack(
    file: &Path,
    origin: &str,
    config: &ImageConfig,
    on_progress: &mut dyn FnMut(u64),
    walk: impl FnOnce(&mut Visitor) -> Result<()>,
) -> Result<()> {
    let mut total = 0;
    let mut on_read = |length: usize| {
        total += length as u64;
        on_progress(total);
    };
    mksquashfs::pack(file, |pipe| {
        enroot::rewrite(pipe, origin, config, |visit| {
            walk(&mut |node, data| visit(node, &mut Watched { data, on_read: &mut on_read }))
        })
    })
}

fn import(origin: &str, output: &Path) -> Result<()> {
    // enroot refuses a file that exists.
    fs_err::remove_file(output)?;
    trace::call("enroot", ["import", origin]);
    let import = duct::cmd!("enroot", "import", "--output", output, origin);
    let ended = import.stdin_null().stderr_to_stdout().stdout_capture().unchecked().run()?;
    interrupt::check()?;
    if ended.status.success() {
        Ok(())
    } else {
        Err(mksquashfs::tool_failure("enroot", &ended.stdout))
    }
}

struct Watched<'a> {
    data: &'a mut dyn Read,
    on_read: &'a mut dyn FnMut(usize),
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.data.read(buffer).inspect(|length| (self.on_read)(*length))
    }
}
