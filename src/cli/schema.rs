use std::io::Write;

use crate::app::answer::Exit;
use crate::backend;
use crate::stack::profile_schema;
use crate::sweep::sweep_schema;
use crate::util::Result;

/// Print the JSON Schema of a profile or a sweep, for an editor to complete and check them
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    kind: SchemaKind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaKind {
    Profile,
    Sweep,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let schema = match arguments.kind {
        SchemaKind::Profile => profile_schema()?,
        SchemaKind::Sweep => sweep_schema(&backend::launchers())?,
    };
    writeln!(out, "{schema:#}")?;
    Ok(Exit::Success)
}
