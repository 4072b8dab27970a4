use std::io::Write;
use std::path::{Path, PathBuf};

use super::driver::Terminal;
use super::plan::SweepArguments;
use super::{Outcome, ui};
use crate::config::{Error, Result, interrupt, text};
use crate::image::BuildOptions;
use crate::investigate::bisect::{self, Bisection};
use crate::measurement::parse_threshold;
use crate::report::{Format, Sheet};
use crate::stack::Between;
use crate::store::RunFolder;
use crate::sweep::Repeats;

/// Fewer can't tell a regression from noise.
const FEWEST_REPEATS: u32 = 3;

/// Find the pin, or the smallest set of pins, that brings a regression
///
/// It builds and runs stacks between the two profiles. The same command picks up an interrupted
/// search. Exits with 1 if BAD has regressed, and with 3 if that is not ruled out.
#[derive(clap::Args)]
pub struct Arguments {
    /// The profile that is fast
    good: String,
    /// The profile that has regressed
    bad: String,
    /// A sweep that shows the regression; its own `images` are not used
    sweep: String,
    /// The folder for its images and runs [default: runs/bisect-GOOD-BAD]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A cluster file to use instead of the sweep's `cluster`
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// Launches of each step, or auto, instead of the sweep's `repeats`
    #[arg(long)]
    repeats: Option<Repeats>,
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// Docker's network for the builds, such as host
    #[arg(long)]
    network: Option<String>,
    /// Show the pins, the builds and the node-hours, and stop
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    interrupt::catch()?;
    let between = Between::new(&arguments.good, &arguments.bad)?;
    let load = |images: [(&str, &Path); 2]| {
        let image = images.map(|(name, file)| format!("{name}={}", file.display())).to_vec();
        let options = SweepArguments {
            output: None,
            cluster: arguments.cluster.clone(),
            image,
            repeats: arguments.repeats,
        };
        let sweep = options.load(&arguments.sweep)?;
        if sweep.fewest_repeats() < FEWEST_REPEATS {
            return Err(Error::new(format!(
                "fewer than {FEWEST_REPEATS} repeats can't tell a regression from noise"
            ))
            .hint("pass --repeats 5"));
        }
        Ok(sweep)
    };
    let [good, bad] = between.ends.each_ref().map(|stack| &stack.name);
    let root =
        arguments.output.clone().unwrap_or_else(|| format!("runs/bisect-{good}-{bad}").into());
    if !bisect::is_at(&root) {
        RunFolder::check_free(&root)?;
    }
    let bisection = Bisection::new(&between, &root, &load, arguments.threshold)?;
    let cost = bisection.cost()?;
    between.changes.iter().for_each(|change| {
        ui::say(format!(
            "{}: {} to {}",
            change.name,
            text::shorten(&change.good, 80),
            text::shorten(&change.bad, 80)
        ))
    });
    let search = match between.changes.len() {
        1 => "it takes only the two ends".to_owned(),
        _ => format!(
            "the rules allow {} between them. If one pin is the cause, it takes up to {} beside the two ends",
            text::count(cost.compatible, "stack"),
            text::count(cost.most_tries, "build"),
        ),
    };
    let hours = cost.most_node_hours;
    ui::say(format!(
        "{search}, and at most {hours:.1} node-hours (if every step ran into its time-out)"
    ));
    if arguments.dry_run {
        return Ok(Outcome::Fine);
    }
    let options = BuildOptions { network: arguments.network.clone(), ..BuildOptions::default() };
    let outcome = bisection.run(&mut Terminal { options, ..Terminal::default() })?;
    print(&between, &outcome, arguments.format, out)?;
    Ok(match outcome.regression {
        Some(_) => Outcome::No,
        None if outcome.is_certain => Outcome::Fine,
        None => Outcome::Inconclusive,
    })
}

fn answer(between: &Between, outcome: &bisect::Outcome) -> String {
    let changes = between.changes.iter().filter(|change| outcome.cause.contains(&change.name));
    let cause = Vec::from_iter(
        changes.map(|change| format!("{} ({} to {})", change.name, change.good, change.bad)),
    )
    .join(", ");
    let has = |word| outcome.tries.iter().any(|tried| tried.outcome == word);
    match (&outcome.regression, outcome.is_certain) {
        (None, true) => "No regression: the two profiles run alike in this sweep".to_owned(),
        (None, false) => {
            "Inconclusive: a regression was neither found nor ruled out; try more --repeats in a new folder"
                .to_owned()
        }
        (_, true) if outcome.cause.len() == 1 => format!("The cause is {cause}"),
        (_, true) => format!("The cause is these together: {cause}"),
        _ if outcome.cause.is_empty() => {
            "No answer, as the tries contradict each other; try more --repeats in a new folder"
                .to_owned()
        }
        _ if has("inconclusive") => format!(
            "No single answer, because of noise; try more --repeats. The cause is among {cause}"
        ),
        _ if has("untestable") => format!(
            "No single answer, as some stacks did not build or run. The cause is among {cause}"
        ),
        _ => format!(
            "No single answer, as the rules allow no stack that parts them. The cause is among {cause}"
        ),
    }
}

fn print(
    between: &Between,
    outcome: &bisect::Outcome,
    format: Format,
    out: &mut dyn Write,
) -> Result<()> {
    if format == Format::Json {
        let mut document = serde_json::json!(outcome);
        document["format"] = 1.into();
        return Ok(writeln!(out, "{document}")?);
    }
    let followed = outcome.regression.iter().map(|line| format!("regression: {line}"));
    let others = outcome.other_regressions.iter().map(|line| format!("not followed: {line}"));
    for line in [answer(between, outcome)].into_iter().chain(followed).chain(others) {
        match format.is_for_people() {
            true => crate::report::write_paragraph(out, &line, format)?,
            false => ui::say(line),
        }
    }
    let mut sheet = Sheet::new(&["changes", "outcome", "time_ratio", "note"]);
    for tried in &outcome.tries {
        let ratio = tried
            .slowdown_percent
            .map(|percent| format!("{:.3}", 1.0 + percent / 100.0))
            .unwrap_or_default();
        sheet.add([&tried.changes.join(" "), tried.outcome, &ratio, &tried.note]);
    }
    if !outcome.tries.is_empty() || !format.is_for_people() {
        sheet.write(out, format)?;
    }
    Ok(())
}
