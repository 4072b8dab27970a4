use std::io::Write;
use std::path::PathBuf;

use indicatif::HumanBytes;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::image::{self, Converter, ImageSource};
use crate::model::Arch;
use crate::util::{Result, files, interrupt};

/// Convert any container image to a .sqsh file for enroot
///
/// An image in a registry or in an archive needs no Docker. Where no engine runs, a plain name is
/// taken from its registry.
#[derive(clap::Args)]
pub struct Arguments {
    /// A name or id in Docker, docker://REGISTRY/NAME:TAG, or an archive from `docker save`
    image: String,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The nodes' CPU, x86_64 or aarch64, for an image that is made for several [default: this host's]
    #[arg(long)]
    arch: Option<Arch>,
    /// What converts the image
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    via: Converter,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    interrupt::catch()?;
    let source = ImageSource::find(&arguments.image, |absence| {
        ui::say(format!("{absence}; taking {} from its registry", arguments.image));
    })?;
    let line = ui::live_line();
    let mut show = |bytes| line.set_message(format!("converting: {}", HumanBytes(bytes)));
    image::squash(&source, arguments.arch, &arguments.output, arguments.via, &mut show)?;
    writeln!(out, "{}", files::absolute(&arguments.output).display())?;
    Ok(Exit::Success)
}
