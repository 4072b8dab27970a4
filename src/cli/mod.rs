//! The commands, a file for each. Only this module prints: data to stdout, all else to stderr.

mod answer;
mod bisect;
mod build;
mod cancel;
mod compare;
mod demo;
mod doctor;
mod driver;
mod init;
mod inputs;
mod inspect;
mod list;
mod lock;
mod manual;
mod nodes;
mod parse;
mod plan;
mod render;
mod report;
mod run;
mod run_start;
mod sides;
mod squash;
mod status;
mod ui;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::config::Result;

/// Build pinned GPU networking images, benchmark them through Slurm, and say what regressed.
#[derive(Parser)]
#[command(name = "fabricbench", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 fine; 1 a regression, or a failed or invalid benchmark; 2 the job could not be done, or the run is unfinished; 3 inconclusive.\nNew here? Try `fabricbench demo`."
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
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
    Parse(parse::Arguments),
    Compare(compare::Arguments),
    Report(report::Arguments),
    Nodes(nodes::Arguments),
    Bisect(bisect::Arguments),
    Completions(manual::Completions),
    Man(manual::Man),
    Schema(manual::Schema),
}

/// From best to worst; where two apply, the worse one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Fine,
    /// No regression was found, and none was ruled out.
    Inconclusive,
    /// The job was done, and the answer is no.
    No,
    CouldNot,
}

impl Outcome {
    fn code(self) -> u8 {
        match self {
            Self::Fine => 0,
            Self::No => 1,
            Self::CouldNot => 2,
            Self::Inconclusive => 3,
        }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(outcome.code())
    }
}

pub fn main() -> Outcome {
    let command = Arguments::parse().command;
    let mut out = BufWriter::with_capacity(1 << 16, QuietPipe(io::stdout().lock()));
    let outcome = dispatch(command, &mut out);
    match out.flush().map_err(Into::into).and(outcome) {
        Ok(outcome) => outcome,
        Err(error) => {
            ui::error(&error);
            Outcome::CouldNot
        }
    }
}

fn dispatch(command: Command, out: &mut dyn Write) -> Result<Outcome> {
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
        Command::Parse(arguments) => parse::run(arguments, out),
        Command::Compare(arguments) => compare::run(arguments, out),
        Command::Report(arguments) => report::run(arguments, out),
        Command::Nodes(arguments) => nodes::run(arguments, out),
        Command::Bisect(arguments) => bisect::run(arguments, out),
        Command::Completions(arguments) => manual::completions(arguments, out),
        Command::Man(arguments) => manual::man(arguments, out),
        Command::Schema(arguments) => manual::schema(arguments, out),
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
