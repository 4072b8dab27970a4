use std::io::Write;

use crate::app::answer::Exit;
use crate::util::Result;

/// Print a shell's completions; for bash, `source <(fabricbench completions bash)`
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(arguments: Arguments, mut command: clap::Command, out: &mut dyn Write) -> Result<Exit> {
    clap_complete::generate(arguments.shell, &mut command, "fabricbench", out);
    Ok(Exit::Success)
}
