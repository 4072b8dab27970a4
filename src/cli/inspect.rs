use std::io::Write;
use std::path::PathBuf;

use indicatif::HumanBytes;

use super::shared::ui;
use crate::app::answer::Exit;
use crate::image::{self, Manifest, Published, Sqsh};
use crate::report::{Format, Sheet, row};
use crate::util::text::{self, printable};
use crate::util::{Error, Result};

/// Show what a .sqsh file or a registry's image holds
#[derive(clap::Args)]
pub struct Arguments {
    /// An image from `fabricbench build`: its file, or docker://REGISTRY/NAME:TAG
    file: PathBuf,
    /// How to print it; json also lists every benchmark program
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Found {
    digest: String,
    size_bytes: u64,
    manifest: Option<Manifest>,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let typed = arguments.file.to_string_lossy();
    let found = if image::names_registry(&typed) && !arguments.file.exists() {
        let Published { digest, size_bytes, manifest } =
            Published::look_up(&image::parse_registry_name(&typed)?, None)?;
        Found { digest, size_bytes, manifest }
    } else {
        let Sqsh { digest, size_bytes, manifest, .. } = Sqsh::open(&arguments.file)?;
        Found { digest, size_bytes, manifest }
    };
    let Some(manifest) = &found.manifest else {
        return Err(Error::new(format!(
            "{} has no manifest, so fabricbench didn't build it",
            arguments.file.display()
        ))
        .hint("it can still be used in a sweep; give its `versions` and `paths` there"));
    };
    if arguments.format == Format::Json {
        writeln!(out, "{}", serde_json::to_string_pretty(&found).map_err(Error::internal)?)?;
        return Ok(Exit::Success);
    }
    let mut sheet = Sheet::new(&["component", "from", "pinned", "found", "changes"]);
    for part in &manifest.components {
        let changes = part.changes.as_ref().map(ToString::to_string).unwrap_or_default();
        sheet.add(row![
            &part.name,
            part.from.name(),
            part.pinned.as_ref(),
            part.found.as_ref(),
            changes
        ]);
    }
    let about = [
        format!("profile:  {}", manifest.profile),
        format!("tag:      {}", manifest.tag),
        format!("for:      {}", manifest.instance.as_ref().unwrap_or(&manifest.arch)),
        format!("digest:   {}", found.digest),
        format!("size:     {}", HumanBytes(found.size_bytes)),
        format!("programs: {}", text::count(manifest.programs.len(), "benchmark")),
    ];
    match arguments.format {
        Format::Table => about.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?,
        _ => about.iter().for_each(ui::say),
    }
    sheet.write(out, arguments.format)?;
    Ok(Exit::Success)
}
