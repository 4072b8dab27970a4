use std::io::Write;
use std::path::PathBuf;

use indicatif::HumanBytes;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::image::{self, Converter, Engine};
use crate::util::{Result, files, interrupt};

/// Convert any local Docker image to a .sqsh file for enroot
#[derive(clap::Args)]
pub struct Arguments {
    /// The image's name or id in Docker
    image: String,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What converts the image
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    via: Converter,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    interrupt::catch()?;
    let (engine, line) = (Engine::connect()?, ui::live_line());
    let name = crate::stack::parse_image_name(arguments.image.trim_start_matches("dockerd://"))?;
    let mut show = |bytes| line.set_message(format!("converting: {}", HumanBytes(bytes)));
    image::squash(&engine, &name, &arguments.output, arguments.via, &mut show)?;
    writeln!(out, "{}", files::absolute(&arguments.output).display())?;
    Ok(Exit::Success)
}
