use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use super::shared::{OnlyArguments, PlaceArguments, ShownArguments, named_images, ui};
use crate::app::SweepRequest;
use crate::app::answer::Exit;
use crate::app::shell::{Lines, SelectedTests};
use crate::backend::Masks;
use crate::util::{Error, Result, text, yaml};

/// Open a shell on a node, in a step's image and with its variables and mounts
///
/// The selected tests must share one image and one set of variables. With a command after `--`, it
/// runs that instead. It ends with the exit code of the shell or the command.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep's path or built-in name, or a run folder
    #[arg(value_name = "SWEEP|DIR")]
    target: String,
    #[command(flatten)]
    only: OnlyArguments,
    /// Print each selected test's command, as one line that can be pasted, and start nothing
    #[arg(long, conflicts_with_all = ["command", "time"])]
    print: bool,
    #[command(flatten)]
    shown: ShownArguments,
    /// How long to keep the node, as in 30m or 2h
    #[arg(long, default_value = "1h")]
    time: String,
    #[command(flatten)]
    place: PlaceArguments,
    /// A cluster file to use instead of the sweep's `cluster`
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// An image to use instead of the sweep's `images`
    #[arg(long, value_name = "[NAME=]IMAGE")]
    image: Vec<String>,
    /// A command to run in the place of the shell
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let selected = SelectedTests::load(&SweepRequest {
        sweep: arguments.target,
        cluster: arguments.cluster,
        images: named_images(&arguments.image),
        only: arguments.only.selection()?,
        ..SweepRequest::default()
    })?;
    let (place, shown) = (arguments.place.place(), arguments.shown.names(&selected.plan)?);
    if arguments.print {
        let Lines { lines, note } = selected.lines(place, &shown)?;
        note.iter().for_each(|note| ui::warn(format!("these lines are for {note}")));
        return print(&selected, lines, out);
    }
    let time = yaml::parse_duration(&arguments.time).ok_or_else(|| {
        Error::new(format!("--time: `{}` is not a length of time", arguments.time))
            .hint("give a unit, as in 30m or 2h")
    })?;
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let start =
        selected.start(&arguments.command, place, time.as_secs().div_ceil(60), has_terminal)?;
    start.note.iter().for_each(ui::say);
    if arguments.command.is_empty() {
        let test = selected.test_to_enter()?;
        ui::say(format!("opening a shell for {}", selected.plan.pattern_of(test)));
        let command = Masks::of(&selected.plan, test, &shown).words(&test.command);
        ui::hint(format!("each rank of the test runs: {}", text::shorten(&command, 400)));
    }
    let failure = std::process::Command::new("bash").args(["-c", &start.line]).exec();
    Err(Error::from(failure).context("bash"))
}

/// Only the commands go to stdout, so that it can be run as it is.
fn print(
    selected: &SelectedTests,
    lines: Vec<(String, Masks)>,
    out: &mut dyn Write,
) -> Result<Exit> {
    let mut needed = BTreeSet::new();
    for (test, (line, masks)) in selected.tests().zip(&lines) {
        ui::say(format!("# {}", selected.plan.pattern_of(test)));
        writeln!(out, "{line}")?;
        out.flush()?;
        needed.extend(masks.variables().map(|(variable, _)| variable));
    }
    needed.extend(selected.plan.passed_secrets());
    if !needed.is_empty() {
        ui::hint(format!(
            "export {} first, since values that may be secrets are not printed; --show-env NAME prints one from the sweep",
            Vec::from_iter(needed).join(", ")
        ));
    }
    Ok(Exit::Success)
}
