use std::io::Write;

use super::shared::{PinArguments, ui};
use crate::app::answer::Exit;
use crate::image;
use crate::util::{Result, files, interrupt};

/// Record every download's checksum and the base image's digest, for later builds to enforce
///
/// The lock file is NAME.lock beside the profile, or in this folder for a built-in one.
#[derive(clap::Args)]
pub struct Arguments {
    /// A profile's path, or a built-in name
    profile: String,
    /// Resolve everything again, and not only what the lock file lacks
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    pins: PinArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let stack = arguments.pins.unlocked_stack(&arguments.profile)?;
    stack.warnings.iter().for_each(ui::warn);
    interrupt::catch()?;
    image::lock(&stack, arguments.update, &mut |what| ui::say(format!("resolving {what}")))?;
    writeln!(out, "{}", files::shown(&stack.lock_path).display())?;
    Ok(Exit::Success)
}
