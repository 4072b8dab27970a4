use std::io::Write;
use std::path::PathBuf;

use super::shared::{PinArguments, ui};
use crate::app::answer::Exit;
use crate::image::{BuildContext, render_dockerfile};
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
    match arguments.output {
        None => {
            let stack = arguments.pins.stack_without_network(&arguments.profile)?;
            out.write_all(render_dockerfile(&stack)?.as_bytes())?;
        }
        Some(folder) => {
            let stack = arguments.pins.stack(&arguments.profile)?;
            BuildContext::new(&stack)?.write(&folder)?;
            ui::hint(format!(
                "build it with `DOCKER_BUILDKIT=1 docker build -t fabricbench:{} {}`",
                stack.tag(),
                files::shell_path(&folder)
            ));
        }
    }
    Ok(Exit::Success)
}
