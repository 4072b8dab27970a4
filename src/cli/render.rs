use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Outcome, ui};
use crate::config::Result;
use crate::image::Context;
use crate::stack::{Override, Stack};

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

#[derive(clap::Args, Default)]
pub struct PinArguments {
    /// Change a pin or setting: nccl=2.27.7, nvshmem.from=binary, cufftmp=none, instance=p5en.48xlarge
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<Override>,
    /// Go on with versions that are known not to work together
    #[arg(long)]
    force: bool,
}

impl PinArguments {
    /// The checked stack, not yet held to its lock file.
    pub fn unlocked_stack(&self, profile: &str) -> Result<Stack> {
        Stack::load(profile, Path::new("."), &self.set)?.checked(self.force)
    }

    /// The checked and locked stack, with its warnings shown.
    pub fn stack(&self, profile: &str) -> Result<Stack> {
        let stack = self.unlocked_stack(profile)?.locked()?;
        stack.warnings.iter().for_each(|warning| ui::warn(format!("{}: {warning}", stack.name)));
        Ok(stack)
    }
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let stack = arguments.pins.stack(&arguments.profile)?;
    let context = Context::new(&stack)?;
    match arguments.output {
        None => out.write_all(context.dockerfile.as_bytes())?,
        Some(folder) => {
            context.write(&folder)?;
            ui::hint(format!(
                "build it with `DOCKER_BUILDKIT=1 docker build -t fabricbench:{} {}`",
                stack.tag(),
                ui::path(&folder)
            ));
        }
    }
    Ok(Outcome::Fine)
}
