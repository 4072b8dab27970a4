use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Outcome, ui};
use crate::config::yaml::Node;
use crate::config::{Result, files, text};
use crate::launch;
use crate::report::{Format, Sheet};
use crate::store::RunFolder;
use crate::sweep::{Launcher, Overrides, Plan, Repeats, Sweep};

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

#[derive(clap::Args, Default, PartialEq)]
pub struct SweepArguments {
    /// The run folder, on a file system that the nodes share [default: runs/NAME]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// A cluster file to use instead of the sweep's `cluster`
    #[arg(long, value_name = "FILE")]
    pub cluster: Option<PathBuf>,
    /// An image to use instead of the sweep's `images`; the first is the baseline
    #[arg(long, value_name = "[NAME=]IMAGE")]
    pub image: Vec<String>,
    /// Launches of each step, or auto, instead of the sweep's `repeats`
    #[arg(long)]
    pub repeats: Option<Repeats>,
}

impl SweepArguments {
    pub fn load(&self, sweep: &str) -> Result<Sweep> {
        let named = |typed: &String| match typed.split_once('=') {
            Some((name, image)) if !name.contains('/') => (Some(name.to_owned()), image.to_owned()),
            _ => (None, typed.clone()),
        };
        let cluster = self.cluster.as_deref().map(Node::read).transpose()?;
        Sweep::load(
            sweep,
            &Overrides {
                cluster,
                images: self.image.iter().map(named).collect(),
                repeats: self.repeats,
            },
        )
    }

    /// What runs this sweep again, from anywhere, in a new folder.
    pub fn command(&self, sweep: &str) -> String {
        let cluster = self.cluster.iter().map(|file| ("--cluster", file.display().to_string()));
        let images = self.image.iter().map(|image| ("--image", image.clone()));
        let repeats = self.repeats.map(|repeats| ("--repeats", repeats.to_string()));
        let flags = cluster.chain(images).chain(repeats);
        format!(
            "cd {} && fabricbench run {}{}",
            text::shell_word(&files::absolute(Path::new(".")).to_string_lossy()),
            text::shell_word(sweep),
            String::from_iter(
                flags.map(|(flag, value)| format!(" {flag} {}", text::shell_word(&value)))
            )
        )
    }

    /// The folder that was asked for, or the first of runs/NAME, runs/NAME-2, ... that is free or `fits`.
    pub fn folder(&self, name: &str, fits: impl Fn(&Path) -> bool) -> PathBuf {
        let numbered = (1..).map(|number| {
            Path::new("runs").join(if number == 1 {
                name.to_owned()
            } else {
                format!("{name}-{number}")
            })
        });
        let mut usual = numbered.filter(|path| RunFolder::check_free(path).is_ok() || fits(path));
        self.output.clone().or_else(|| usual.next()).expect("the numbers don't run out")
    }
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let sweep = arguments.options.load(&arguments.sweep)?;
    sweep.warnings.iter().for_each(ui::warn);
    let folder = launch::write(
        &arguments.options.folder(&sweep.name, |_| false),
        sweep.plan()?,
        &sweep.text,
        Some(arguments.options.command(&arguments.sweep)),
    )?;
    let plan = &folder.plan;
    plan.notes.iter().for_each(ui::warn);
    if arguments.format.is_for_people() {
        overview(plan).write(out, arguments.format)?;
        writeln!(out, "\n{}", describe(plan))?;
    } else {
        every_step(plan).write(out, arguments.format)?;
        ui::say(describe(plan));
    }
    out.flush()?;
    for image in plan.images.iter().filter(|image| image.digest.is_none()) {
        image.profile.iter().for_each(|profile| {
            ui::hint(format!("first run `fabricbench build {}`", text::shell_word(profile)))
        });
    }
    let shown = files::shown(folder.root());
    ui::hint(format!(
        "the scripts are in {}; submit them with `fabricbench run {}`",
        shown.join("scripts").display(),
        ui::path(shown)
    ));
    Ok(Outcome::Fine)
}

pub fn describe(plan: &Plan) -> String {
    let steps = text::count(plan.steps().count(), "step");
    let baseline = plan
        .baseline
        .iter()
        .map(|name| format!("; baseline: {}", text::printable(name)))
        .collect::<String>();
    let auto = plan
        .looks
        .last()
        .map(|most| format!("; up to {most} repeats where the verdict is inconclusive"));
    let baseline = baseline + &auto.unwrap_or_default();
    match plan.cluster.launcher {
        Launcher::Local => format!("{}: {steps} on this machine{baseline}", plan.name),
        Launcher::Slurm => format!(
            "{}: {steps} in {}, at most {:.1} node-hours (if every step ran into its time-out){baseline}",
            plan.name,
            text::count(plan.jobs.len(), "job"),
            plan.most_node_hours(),
        ),
    }
}

/// A line for each benchmark and layout, however many variants and repeats it has.
pub fn overview(plan: &Plan) -> Sheet {
    let mut counts = indexmap::IndexMap::new();
    for configuration in &plan.configurations {
        counts.insert((&configuration.benchmark, configuration.layout), 0);
    }
    for configuration in plan.steps().map(|step| plan.configuration(step)) {
        counts[&(&configuration.benchmark, configuration.layout)] += 1;
    }
    let mut sheet = Sheet::new(&["benchmark", "placement", "nodes", "ranks", "steps"]);
    for ((benchmark, layout), steps) in counts {
        let [nodes, ranks, steps] =
            [layout.nodes, layout.ranks(), steps].map(|number| number.to_string());
        sheet.add([benchmark, layout.placement.name(), &nodes, &ranks, &steps]);
    }
    sheet
}

fn every_step(plan: &Plan) -> Sheet {
    let mut sheet = Sheet::new(&[
        "job",
        "step",
        "benchmark",
        "image",
        "nodes",
        "ranks",
        "placement",
        "variant",
        "repeat",
    ]);
    for (job, step) in
        plan.jobs.iter().flat_map(|job| job.steps.iter().map(move |step| (job, *step)))
    {
        let (configuration, image) =
            (plan.configuration(step), plan.image(step).name.as_deref().unwrap_or_default());
        let layout = configuration.layout;
        let [nodes, ranks, repeat] =
            [layout.nodes, layout.ranks(), step.repeat].map(|number| number.to_string());
        let id = plan.step_id(step);
        sheet.add([
            &job.name,
            &id,
            &configuration.benchmark,
            image,
            &nodes,
            &ranks,
            layout.placement.name(),
            &configuration.variant,
            &repeat,
        ]);
    }
    sheet
}
