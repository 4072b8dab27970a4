use std::io::Write;
use std::path::PathBuf;

use super::shared::{PinArguments, ui};
use crate::app::answer::Exit;
use crate::image::BuildContext;
use crate::util::{Result, files};

/// Check a profile's pins, and print its Dockerfile
#[derive(clap::Args)]
pub struct Arguments {
    /// A profile's path, or a built-in name from `fabricbench list profiles`
    profile: String,
    /// Write the whole build context into this folder instead
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pins: PinArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let stack = arguments.pins.stack(&arguments.profile)?;
    let context = BuildContext::new(&stack)?;
    match arguments.output {
        None => out.write_all(context.dockerfile.as_bytes())?,
        Some(folder) => {
            context.write(&folder)?;
            ui::hint(format!(
                "build it with `DOCKER_BUILDKIT=1 docker build -t fabricbench:{} {}`",
                stack.tag(),
                files::shell_path(&folder)
            ));
        }
    }
    Ok(Exit::Success)
}
