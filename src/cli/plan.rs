use std::io::Write;
use std::path::Path;

use super::shared::{SweepArguments, Terminal, output, ui};
use crate::app::answer::Exit;
use crate::app::folders;
use crate::app::images::all_unbuilt;
use crate::report::{Format, Page, added_variables, every_step, plan_overview};
use crate::util::{Result, files};

/// Write a sweep's run folder with its job scripts, and show what it would cost; submit nothing
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep's path, or a built-in name from `fabricbench list sweeps`
    sweep: String,
    #[command(flatten)]
    options: SweepArguments,
    /// How to print the steps
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let request = arguments.options.request(arguments.sweep)?;
    let folder = folders::plan(&request, &mut Terminal::default())?;
    let plan = &folder.plan;
    output::say_variables(plan);
    if arguments.format.is_for_people() {
        plan_overview(plan).write(out, arguments.format)?;
        writeln!(out)?;
        let (mut page, lines) =
            (Page { out, format: arguments.format }, output::plan_lines(&folder)?);
        if let Some(sheet) = added_variables(plan) {
            page.sheet(sheet)?;
            page.paragraph("To run without one of these, set it to null under env.")?;
            page.gap()?;
        }
        page.paragraph(&lines[0])?;
        page.notes(lines[1..].iter().map(|line| line.trim_start().to_owned()))?;
    } else {
        every_step(plan).write(out, arguments.format)?;
        output::plan_lines(&folder)?.into_iter().for_each(ui::say);
    }
    out.flush()?;
    for image in all_unbuilt(&plan.images)? {
        match image.is_stale() {
            Ok(_) => ui::hint(format!(
                "first run `fabricbench build {}`",
                files::shell_path(Path::new(&image.profile))
            )),
            Err(error) => {
                ui::warn(&error);
                error.hint.iter().for_each(ui::hint);
            }
        }
    }
    let shown = files::shown(folder.root());
    ui::hint(format!(
        "the scripts are in {}; submit them with `fabricbench run {}`",
        shown.join("scripts").display(),
        files::shell_path(shown)
    ));
    Ok(Exit::Success)
}
