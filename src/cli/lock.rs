use std::io::Write;

use super::render::PinArguments;
use super::{Outcome, ui};
use crate::config::{Result, files, interrupt};
use crate::image;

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

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let stack = arguments.pins.unlocked_stack(&arguments.profile)?;
    stack.warnings.iter().for_each(ui::warn);
    interrupt::catch()?;
    image::lock(&stack, arguments.update, &mut |what| ui::say(format!("resolving {what}")))?;
    writeln!(out, "{}", files::shown(&stack.lock_path).display())?;
    Ok(Outcome::Fine)
}
