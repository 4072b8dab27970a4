//! The commands, a file for each. Only this module prints: data to stdout, all else to stderr.

mod assess;
mod bisect;
mod build;
mod cancel;
mod compare;
mod completions;
mod demo;
mod doctor;
mod help;
mod init;
mod inspect;
mod list;
mod lock;
mod man;
mod nodes;
mod parse;
mod plan;
mod render;
mod report;
mod reproduce;
mod run;
mod schema;
mod shared;
mod shell;
mod squash;
mod status;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::shared::ui;
use crate::app::answer::Exit;
use crate::util::{Result, trace};

/// Build pinned GPU networking images, benchmark them through Slurm, and say what regressed.
#[derive(Parser)]
#[command(name = "fabricbench", version, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Show each call to Slurm and Docker
    #[arg(short, long, global = true, display_order = 100)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Arguments),
    Init(init::Arguments),
    List(list::Arguments),
    Doctor(doctor::Arguments),
    Render(render::Arguments),
    Lock(lock::Arguments),
    Build(build::Arguments),
    Squash(squash::Arguments),
    Inspect(inspect::Arguments),
    Plan(plan::Arguments),
    Run(run::Arguments),
    Status(status::Arguments),
    Cancel(cancel::Arguments),
    Shell(shell::Arguments),
    Parse(parse::Arguments),
    Assess(assess::Arguments),
    Compare(compare::Arguments),
    Report(report::Arguments),
    Reproduce(reproduce::Arguments),
    Nodes(nodes::Arguments),
    Bisect(bisect::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
    Schema(schema::Arguments),
}

fn described() -> clap::Command {
    help::arranged(Arguments::command())
}

pub fn main() -> ExitCode {
    let parsed = Arguments::from_arg_matches(&described().get_matches());
    let Arguments { command, verbose } = parsed.unwrap_or_else(|error| error.exit());
    if verbose {
        trace::listen(|call| ui::say(format!("+ {call}")));
    }
    let mut out = BufWriter::with_capacity(1 << 16, QuietPipe(io::stdout().lock()));
    let outcome = dispatch(command, &mut out);
    let exit = out.flush().map_err(Into::into).and(outcome).inspect_err(ui::error);
    exit.unwrap_or(Exit::Error).code().into()
}

fn dispatch(command: Command, out: &mut dyn Write) -> Result<Exit> {
    match command {
        Command::Demo(arguments) => demo::run(arguments, out),
        Command::Init(arguments) => init::run(arguments),
        Command::List(arguments) => list::run(arguments, out),
        Command::Doctor(arguments) => doctor::run(arguments, out),
        Command::Render(arguments) => render::run(arguments, out),
        Command::Lock(arguments) => lock::run(arguments, out),
        Command::Build(arguments) => build::run(arguments, out),
        Command::Squash(arguments) => squash::run(arguments, out),
        Command::Inspect(arguments) => inspect::run(arguments, out),
        Command::Plan(arguments) => plan::run(arguments, out),
        Command::Run(arguments) => run::run(arguments, out),
        Command::Status(arguments) => status::run(arguments, out),
        Command::Cancel(arguments) => cancel::run(arguments),
        Command::Shell(arguments) => shell::run(arguments, out),
        Command::Parse(arguments) => parse::run(arguments, out),
        Command::Assess(arguments) => assess::run(arguments, out),
        Command::Compare(arguments) => compare::run(arguments, out),
        Command::Report(arguments) => report::run(arguments, out),
        Command::Reproduce(arguments) => reproduce::run(arguments, out),
        Command::Nodes(arguments) => nodes::run(arguments, out),
        Command::Bisect(arguments) => bisect::run(arguments, out),
        Command::Completions(arguments) => completions::run(arguments, described(), out),
        Command::Man(arguments) => man::run(arguments, described(), out),
        Command::Schema(arguments) => schema::run(arguments, out),
    }
}

/// A reader such as `head` may leave early. The command then ends quietly, with its true exit code.
struct QuietPipe<W>(W);

impl<W: Write> Write for QuietPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe { Ok(bytes.len()) } else { Err(error) }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
        })
    }
}
