use std::io::Write;
use std::path::PathBuf;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::util::Result;

/// Print the man page; read it with `fabricbench man | man -l -`
#[derive(clap::Args)]
pub struct Arguments {
    /// Write it and a page for each command into this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments, command: clap::Command, out: &mut dyn Write) -> Result<Exit> {
    match arguments.output {
        None => clap_mangen::Man::new(command).render(out)?,
        Some(folder) => {
            fs_err::create_dir_all(&folder)?;
            clap_mangen::generate_to(command, &folder)?;
            ui::say(format!("wrote the pages into {}", folder.display()));
        }
    }
    Ok(Exit::Success)
}
