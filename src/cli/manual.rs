//! What editors, shells and `man` need to know about fabricbench.

use std::io::Write;
use std::path::PathBuf;

use clap::CommandFactory;

use super::{Outcome, ui};
use crate::config::Result;

/// Print a shell's completions; for bash, `source <(fabricbench completions bash)`
#[derive(clap::Args)]
pub struct Completions {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the man page; read it with `fabricbench man | man -l -`
#[derive(clap::Args)]
pub struct Man {
    /// Write it and a page for each command into this folder, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

/// Print the JSON Schema of a profile or a sweep, for an editor to complete and check them
#[derive(clap::Args)]
pub struct Schema {
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Profile,
    Sweep,
}

pub fn completions(arguments: Completions, out: &mut dyn Write) -> Result<Outcome> {
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "fabricbench", out);
    Ok(Outcome::Fine)
}

pub fn man(arguments: Man, out: &mut dyn Write) -> Result<Outcome> {
    let command = super::Arguments::command();
    match arguments.output {
        None => clap_mangen::Man::new(command).render(out)?,
        Some(folder) => {
            fs_err::create_dir_all(&folder)?;
            clap_mangen::generate_to(command, &folder)?;
            ui::say(format!("wrote the pages into {}", folder.display()));
        }
    }
    Ok(Outcome::Fine)
}

pub fn schema(arguments: Schema, out: &mut dyn Write) -> Result<Outcome> {
    let schema = match arguments.kind {
        Kind::Profile => crate::schema::profile()?,
        Kind::Sweep => crate::schema::sweep()?,
    };
    writeln!(out, "{schema:#}")?;
    Ok(Outcome::Fine)
}
