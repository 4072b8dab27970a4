use std::io::Write;
use std::path::PathBuf;

use indicatif::HumanBytes;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::image::Sqsh;
use crate::report::{Format, Sheet, row};
use crate::util::text::{self, printable};
use crate::util::{Error, Result};

/// Show what a .sqsh file holds
#[derive(clap::Args)]
pub struct Arguments {
    /// An image from `fabricbench build`
    file: PathBuf,
    /// How to print it; json also lists every benchmark program
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let sqsh = Sqsh::open(&arguments.file)?;
    let Some(manifest) = &sqsh.manifest else {
        return Err(Error::new(format!(
            "{} has no manifest, so fabricbench didn't build it",
            arguments.file.display()
        ))
        .hint("it can still be used in a sweep; give its `versions` and `paths` there"));
    };
    if arguments.format == Format::Json {
        writeln!(out, "{}", serde_json::to_string_pretty(&sqsh).map_err(Error::new)?)?;
        return Ok(Exit::Success);
    }
    let mut sheet = Sheet::new(&["component", "from", "pinned", "found"]);
    for part in &manifest.components {
        sheet.add(row![&part.name, part.from.name(), part.pinned.as_ref(), part.found.as_ref()]);
    }
    let about = [
        format!("profile:  {}", manifest.profile),
        format!("tag:      {}", manifest.tag),
        format!("for:      {}", manifest.instance.as_ref().unwrap_or(&manifest.arch)),
        format!("digest:   {}", sqsh.digest),
        format!("size:     {}", HumanBytes(sqsh.size_bytes)),
        format!("programs: {}", text::count(manifest.programs.len(), "benchmark")),
    ];
    match arguments.format {
        Format::Table => about.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?,
        _ => about.iter().for_each(ui::say),
    }
    sheet.write(out, arguments.format)?;
    Ok(Exit::Success)
}
