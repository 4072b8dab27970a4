use std::io::Write;
use std::path::{Path, PathBuf};

use super::inputs::{LogArguments, Source};
use super::{Outcome, answer, sides, ui};
use crate::analysis::{self, Comparison, Curve, Progress, Side, floors};
use crate::config::{Error, Result, text};
use crate::measurement::parse_threshold;
use crate::report::{Findings, VerdictFormat};

/// Say whether a new version regressed, or whether a cluster meets its floors
///
/// A side is a log, a folder of logs or a run folder. One run folder alone compares its images with
/// its baseline. Exits with 1 on a regression or a missed floor, and with 3 if neither is ruled out.
#[derive(clap::Args)]
pub struct Arguments {
    /// The side to compare with, a file of floors (.yaml or .csv), or a run folder of several images
    base: PathBuf,
    /// The side to judge
    new: Option<PathBuf>,
    /// What a shell makes of `old/*.log new/*.log`
    #[arg(hide = true)]
    more: Vec<PathBuf>,
    /// The image to take from the base's run folder
    #[arg(long, value_name = "NAME")]
    base_image: Option<String>,
    /// The image to take from the new side's run folder
    #[arg(long, value_name = "NAME")]
    new_image: Option<String>,
    /// Check the one side against this file of floors
    #[arg(long, value_name = "FILE", conflicts_with_all = ["new", "base_image", "html"])]
    floors: Option<PathBuf>,
    /// Also write the HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    verdicts: VerdictArguments,
    #[command(flatten)]
    logs: LogArguments,
}

#[derive(clap::Args)]
pub struct VerdictArguments {
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    pub threshold: Option<f64>,
    /// Exit with 1, and not 3, if anything is inconclusive
    #[arg(long)]
    strict: bool,
    /// List every range of sizes, and not only the changes
    #[arg(long)]
    pub detail: bool,
    /// How to print the verdict
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub format: VerdictFormat,
}

impl VerdictArguments {
    /// Prints the findings, and tells what they come to.
    pub fn print(&self, findings: &Findings, out: &mut dyn Write) -> Result<Outcome> {
        findings.write(out, self.format, self.detail, self.strict)?;
        out.flush()?;
        if matches!(self.format, VerdictFormat::Csv | VerdictFormat::Junit) {
            findings.warnings().into_iter().for_each(ui::warn);
        }
        Ok(answer::of_findings(findings, self.strict))
    }
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let paths = [&arguments.base].into_iter().chain(&arguments.new).chain(&arguments.more);
    let mut paths = Vec::from_iter(paths.cloned());
    let named = paths.iter().position(|path| floors::is_floors_file(path) && !path.is_dir());
    let floors = arguments.floors.clone().or_else(|| named.map(|at| paths.remove(at)));
    if paths.is_empty() {
        return Err(Error::new("there is nothing to check against the floors")
            .hint("name a log, a folder of logs or a run folder after them"));
    }
    let floors = floors.as_deref().map(floors::load).transpose()?;
    let is_one_side = floors.is_some() || paths.len() > 2 && sides::are_steps_of_one_run(&paths);
    let groups = if is_one_side { vec![&paths[..]] } else { two_sides(&paths)? };
    let (sources, errors) = arguments.logs.read(&paths)?;
    errors.iter().for_each(ui::error);
    let mut sources = sources.into_iter();
    let of_group = |group: &&[PathBuf]| match group {
        [only] => (only.clone(), sources.next().unwrap_or_default()),
        _ => (
            folder_of(&group[0]).to_owned(),
            Source::merged(sources.by_ref().take(group.len()).flatten()),
        ),
    };
    let (paths, sources): (Vec<_>, Vec<_>) = groups.iter().map(of_group).unzip();
    if sources.iter().any(Vec::is_empty) {
        return Ok(Outcome::CouldNot);
    }
    let outcome = match floors {
        Some(floors) => check_floors(&arguments, &floors, &paths[0], &sources[0], out)?,
        None => compare(&arguments, &paths, &sources, out)?,
    };
    // The process is about to end, and freeing a million values one by one would only delay that.
    std::mem::forget(sources);
    Ok(if errors.is_empty() { outcome } else { Outcome::CouldNot })
}

fn folder_of(log: &Path) -> &Path {
    log.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn two_sides(paths: &[PathBuf]) -> Result<Vec<&[PathBuf]>> {
    let by_folder = Vec::from_iter(paths.chunk_by(|a, b| folder_of(a) == folder_of(b)));
    match paths.len() {
        ..=2 => Ok(paths.chunks(1).collect()),
        _ if by_folder.len() == 2 => Ok(by_folder),
        count => Err(Error::new(format!("it is not clear which of {count} paths are which side"))
            .hint("put each side's logs in a folder of its own; `report` takes many versions")),
    }
}

fn compare(
    arguments: &Arguments,
    paths: &[PathBuf],
    sources: &[Vec<Source>],
    out: &mut dyn Write,
) -> Result<Outcome> {
    let sides = match sources {
        [only] => images_of(arguments, &paths[0], only)?,
        _ => {
            let flags =
                [("--base-image", &arguments.base_image), ("--new-image", &arguments.new_image)];
            let side = |((path, sources), (flag, typed)): ((&PathBuf, _), (_, &Option<String>))| {
                let image = sides::choose(path, sources, flag, typed.as_deref())?;
                let suffix = image.map(|image| format!(" ({image})")).unwrap_or_default();
                Ok(sides::side(sides::label(path) + &suffix, sources, image))
            };
            let pairs = paths.iter().zip(sources.iter().map(Vec::as_slice));
            pairs.zip(flags).map(side).collect::<Result<_>>()?
        }
    };
    if sources.len() > 1 && sides::share_launches(&sides[0], &sides[1]) {
        return Err(Error::new(
            "both sides have the same launches, which would be compared with themselves",
        )
        .hint("name another log or run for the baseline"));
    }
    let shown = Vec::from_iter(&sides);
    let comparisons = analysis::compare(shown[0], &shown[1..], arguments.verdicts.threshold);
    let findings = Findings { sides: shown, comparisons, ..Findings::default() };
    let empty = findings.comparisons.iter().find(|comparison| !comparison.has_substance());
    if let Some(empty) = empty.filter(|_| findings.unfinished().is_none()) {
        return Err(nothing_to_compare(empty));
    }
    let outcome = arguments.verdicts.print(&findings, out)?;
    arguments.html.iter().try_for_each(|file| answer::write_page(&findings, file))?;
    Ok(outcome)
}

/// The base, then the images to judge.
fn images_of<'a>(
    arguments: &Arguments,
    path: &Path,
    sources: &'a [Source],
) -> Result<Vec<Side<'a>>> {
    let images = sides::images(sources);
    if images.len() < 2 {
        return Err(Error::new(format!("{} is only one side", path.display()))
            .hint("name a second one, or a run folder of a sweep with two `images`"));
    }
    let named = |flag, typed: &Option<String>| {
        typed.as_deref().map_or(Ok(None), |typed| sides::choose(path, sources, flag, Some(typed)))
    };
    let new = named("--new-image", &arguments.new_image)?;
    let usual = images.iter().copied().find(|image| Some(*image) != new);
    let base = named("--base-image", &arguments.base_image)?.or(usual);
    if base == new {
        return Err(Error::new("--base-image and --new-image name the same image")
            .hint(format!("choose two of: {}", images.join(", "))));
    }
    let others = images.iter().copied().filter(|image| Some(*image) != base);
    let chosen = base.into_iter().chain(others.filter(|image| new.is_none_or(|new| new == *image)));
    Ok(chosen.map(|image| sides::side(image.to_owned(), sources, Some(image))).collect())
}

fn nothing_to_compare(comparison: &Comparison) -> Error {
    let describe = |side: &Side| {
        let cases = side.cases.iter().take(4).map(|case| {
            let has = match case.curves.first() {
                _ if case.usable.is_empty() => case.any_run().cause().to_owned(),
                Some(Curve { series, sizes, .. }) => match (sizes[0], sizes[sizes.len() - 1]) {
                    (Some(first), Some(last)) => format!("{first} to {last} {series}"),
                    _ => series.clone(),
                },
                None => String::new(),
            };
            let ranks = case
                .subject
                .ranks
                .map(|ranks| format!(" ({})", text::count(ranks as usize, "rank")));
            format!("{}{}: {}: {has}", side.name, ranks.unwrap_or_default(), case.title)
        });
        Vec::from_iter(cases.map(|line| line.trim_end_matches([':', ' ']).to_owned()))
    };
    Error::new("there is nothing to compare: no usable curve is on both sides")
        .excerpt([comparison.base, comparison.new].into_iter().flat_map(describe))
        .hint("both need the same test, ranks, nodes, series and sizes; --test names a log's test")
}

fn check_floors(
    arguments: &Arguments,
    floors: &[floors::Floor],
    path: &Path,
    sources: &[Source],
    out: &mut dyn Write,
) -> Result<Outcome> {
    if arguments.html.is_some() || arguments.base_image.is_some() {
        return Err(Error::new("--html and --base-image have no use with floors").hint(
            "leave them out; `fabricbench report` writes a page, and --new-image picks an image",
        ));
    }
    let sides = match arguments.new_image.as_deref() {
        None => sides::by_image(path, sources),
        typed => {
            let image = sides::choose(path, sources, "--new-image", typed)?;
            vec![sides::side(image.unwrap_or_default().to_owned(), sources, image)]
        }
    };
    let (checks, strict) = (floors::check(floors, &sides), arguments.verdicts.strict);
    let unfinished = Progress::if_unfinished(&sides);
    crate::report::write_floors(out, &checks, unfinished, arguments.verdicts.format, strict)?;
    out.flush()?;
    sides.iter().flat_map(|side| &side.warnings).for_each(ui::warn);
    Ok(match checks.iter().map(|check| check.outcome).max() {
        _ if unfinished.is_some() => Outcome::CouldNot,
        Some(floors::Outcome::Missed) => Outcome::No,
        Some(floors::Outcome::Inconclusive) => answer::inconclusive(strict),
        Some(floors::Outcome::Met) | None => Outcome::Fine,
    })
}
