use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Outcome, ui};
use crate::config::yaml::Node;
use crate::config::{Result, files, text, variables};
use crate::image::Freshness;
use crate::launch;
use crate::report::{Format, Sheet};
use crate::store::RunNames;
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

    /// Once the folder has been written, notes its name as taken if it is one that runs get by default.
    pub fn register(name: &str, folder: &Path) {
        if let Err(error) = RunNames::of(name).register(files::shown(&files::absolute(folder))) {
            ui::warn(format!(
                "{error}; if {} is deleted, a later run may get its name",
                folder.display()
            ));
        }
    }
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let sweep = arguments.options.load(&arguments.sweep)?;
    sweep.warnings.iter().for_each(ui::warn);
    let root = arguments.options.output.clone().unwrap_or_else(|| RunNames::of(&sweep.name).next());
    let folder = launch::write(
        &root,
        sweep.plan()?,
        &sweep.text,
        Some(arguments.options.command(&arguments.sweep)),
    )?;
    SweepArguments::register(&sweep.name, &root);
    let plan = &folder.plan;
    plan.notes.iter().for_each(ui::warn);
    say_variables(plan);
    if arguments.format.is_for_people() {
        overview(plan).write(out, arguments.format)?;
        writeln!(out, "\n{}", describe(plan)?)?;
    } else {
        every_step(plan).write(out, arguments.format)?;
        ui::say(describe(plan)?);
    }
    out.flush()?;
    for image in &plan.images {
        let Some((profile, stack, file)) = image.unbuilt()? else { continue };
        match Freshness::of(&stack, &file)?.check_may_build(profile, &file) {
            Ok(()) => {
                ui::hint(format!("first run `fabricbench build {}`", ui::path(Path::new(profile))))
            }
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
        ui::path(shown)
    ));
    Ok(Outcome::Fine)
}

/// Says which of the shell's variables the steps get, and which they don't.
pub fn say_variables(plan: &Plan) {
    if !plan.passed_env.is_empty() {
        ui::say(format!(
            "the steps get these variables from the shell: {}",
            plan.passed_env.join(", ")
        ));
    }
    let mut left_out = variables::tuning_in_shell();
    left_out.retain(|name| !plan.passed_env.contains(name));
    if !left_out.is_empty() {
        ui::say(format!(
            "this shell's {} won't reach the steps; to pass a variable on, name it in the sweep's `pass_env`",
            left_out.join(", ")
        ));
    }
}

pub fn describe(plan: &Plan) -> Result<String> {
    let (steps, cost) = (plan.steps().count(), plan.max_cost()?);
    let place = match plan.cluster.launcher {
        Launcher::Local => "on this machine".to_owned(),
        Launcher::Slurm => format!("in {}", text::count(plan.jobs.len(), "job")),
    };
    let mut parts = vec![format!("{}: {} {place}", plan.name, text::count(steps, "step"))];
    let budget = plan.looks.last().filter(|_| cost.steps > steps);
    parts.extend(budget.map(|budget| {
        format!(
            "up to {budget} repeats where the verdict is inconclusive, which makes {} steps",
            cost.steps
        )
    }));
    if plan.cluster.launcher == Launcher::Slurm {
        let all = if budget.is_some() { "every repeat were added, and " } else { "" };
        parts.push(format!(
            "at most {:.1} node-hours (if {all}every step ran into its time-out)",
            cost.node_hours
        ));
    }
    parts.extend(plan.baseline.iter().map(|name| format!("baseline: {}", text::printable(name))));
    Ok(parts.join("; "))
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
