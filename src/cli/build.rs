use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use indicatif::{HumanBytes, HumanDuration, MultiProgress, ProgressBar};

use super::render::PinArguments;
use super::{Outcome, ui};
use crate::config::{Error, Result, files, interrupt, text};
use crate::image::{self, BuildOptions, Converter, Freshness, Progress};
use crate::stack::{self, Stack};

/// Build profiles with Docker, verify what is inside, and write each as NAME.sqsh
#[derive(clap::Args)]
pub struct Arguments {
    /// Profiles' paths, or built-in names
    #[arg(required = true)]
    profiles: Vec<String>,
    /// The folder for the images; or, for one profile, the .sqsh file
    #[arg(short, long, value_name = "PATH", default_value = ".")]
    output: PathBuf,
    /// The image's name in Docker, for one profile [default: fabricbench:PINS]
    #[arg(short, long)]
    tag: Option<String>,
    /// Docker's network for the build, such as host
    #[arg(long)]
    network: Option<String>,
    /// Compiler processes for each component [default: one for each CPU]
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// Build every stage again
    #[arg(long)]
    no_cache: bool,
    /// What converts the image: stream or enroot
    #[arg(long, default_value = "stream")]
    via: Converter,
    #[command(flatten)]
    pins: PinArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let Arguments { profiles, output, tag, network, jobs, no_cache, via, pins } = arguments;
    let names_file =
        output.extension().is_some_and(|extension| extension == "sqsh" || extension == "squashfs")
            || output.is_file();
    if profiles.len() > 1 && (names_file || tag.is_some()) {
        return Err(Error::new("several profiles can't share one file or tag")
            .hint("give -o a folder, and leave out --tag"));
    }
    // Every profile is checked before the first long build starts.
    let stacks = profiles.iter().map(|profile| pins.stack(profile)).collect::<Result<Vec<_>>>()?;
    if let Some(twin) = stacks
        .iter()
        .enumerate()
        .find(|(at, stack)| stacks[..*at].iter().any(|other| other.name == stack.name))
    {
        return Err(Error::new(format!(
            "two profiles would both be written to {}.sqsh",
            twin.1.name
        ))
        .hint("rename one"));
    }
    let tag = tag.as_deref().map(stack::parse_image_name).transpose()?;
    let options = BuildOptions { tag, network, no_cache, jobs, converter: via };
    interrupt::catch()?;
    let mut outcome = Outcome::Fine;
    for stack in &stacks {
        let file =
            if names_file { output.clone() } else { output.join(format!("{}.sqsh", stack.name)) };
        let file = files::absolute(&file);
        let checked = if names_file { Ok(()) } else { check_is_ours(stack, files::shown(&file)) };
        match checked.and_then(|()| build(stack, files::shown(&file), &options)) {
            Ok(()) => writeln!(out, "{}", file.display()).and_then(|()| out.flush())?,
            Err(error) if interrupt::requested() => return Err(error),
            Err(error) => {
                ui::error(&error);
                outcome = Outcome::CouldNot;
            }
        }
    }
    Ok(outcome)
}

/// A file that the user has not named is replaced only if it is an image of a profile of this name.
fn check_is_ours(stack: &Stack, file: &Path) -> Result<()> {
    if matches!(Freshness::of(stack, file)?, Freshness::Foreign) {
        return Err(Error::new(format!(
            "{} is there already, and is not an image of the profile {}",
            file.display(),
            stack.name
        ))
        .hint(format!("move that file away, or replace it with `-o {}`", ui::path(file))));
    }
    Ok(())
}

pub fn build(stack: &Stack, file: &Path, options: &BuildOptions) -> Result<()> {
    let start = Instant::now();
    let mut display = Display::default();
    let built =
        image::build(stack, file, options, &mut |progress| display.show(&stack.name, progress));
    drop(display);
    let built = built?;
    if built.was_up_to_date {
        ui::say(format!("{} is up to date", file.display()));
    } else {
        let (size, time) =
            (HumanBytes(fs_err::metadata(file)?.len()), HumanDuration(start.elapsed()));
        ui::say(format!(
            "built and verified {} in {time}: {} ({size}); log: {}",
            built.image,
            file.display(),
            built.log.display()
        ));
    }
    Ok(())
}

/// A line for each step as it starts, and on a terminal a live line for each stage at work.
#[derive(Default)]
struct Display {
    lines: MultiProgress,
    stages: HashMap<String, ProgressBar>,
}

impl Display {
    fn show(&mut self, profile: &str, progress: Progress) {
        match progress {
            Progress::Step { stage: "internal" | "docker", .. } => {}
            Progress::Step { stage, instruction, is_cached } => {
                let words = text::shorten(
                    &instruction.split_whitespace().collect::<Vec<_>>().join(" "),
                    70,
                );
                self.lines.suspend(|| {
                    ui::say(format!(
                        "{profile} [{stage}] {words}{}",
                        if is_cached { " (cached)" } else { "" }
                    ))
                });
            }
            Progress::Output { stage, line } => {
                self.line(stage).set_message(format!("{stage}: {}", text::printable(line)))
            }
            Progress::StepDone { stage } => drop(self.stages.remove(stage)),
            Progress::Converted(bytes) => {
                self.line("squash").set_message(format!("converting: {}", HumanBytes(bytes)))
            }
        }
    }

    fn line(&mut self, stage: &str) -> &ProgressBar {
        self.stages.entry(stage.to_owned()).or_insert_with(|| self.lines.add(ui::live_line()))
    }
}
