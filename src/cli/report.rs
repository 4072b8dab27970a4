use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::compare::VerdictArguments;
use super::inputs::{LogArguments, Source};
use super::{Outcome, parse, sides, ui};
use crate::analysis::trend::History;
use crate::analysis::{self, Comparison, Side};
use crate::config::{Error, Result, files, text};
use crate::investigate::nodes::Stored;
use crate::measurement::Run;
use crate::report::{self, Findings, Format, VerdictFormat};

pub const USUAL_NAME: &str = "report.html";
/// Of the end of a failed step's log.
const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 12;

/// Give the verdict and the tables of one or many runs, and write them as one HTML file
///
/// Several run folders are put in order of time, and show the trend across versions. The verdict is
/// on the latest: its images against its baseline, or else itself against the version before.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run folders, folders of them, logs, or folders of logs
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The HTML file [default: report.html, in the run folder if there is only one]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    verdicts: VerdictArguments,
    #[command(flatten)]
    logs: LogArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    if let [root] = &arguments.paths[..]
        && let Some(stored) = Stored::open(root)?
    {
        return report_nodes(&arguments, root, &stored, out);
    }
    let (sources, errors) = arguments.logs.read(&arguments.paths)?;
    errors.iter().for_each(ui::error);
    let moments = sides::moments(&arguments.paths, sources);
    let Some((latest_path, latest)) = moments.last() else { return Ok(Outcome::CouldNot) };
    let (mut versions, mut latest_count) = (Vec::new(), 0);
    for (path, sources) in &moments {
        let mut own = sides::by_image(path, sources);
        for side in
            own.iter_mut().filter(|_| moments.len() > 1 && !sides::images(sources).is_empty())
        {
            side.name = format!("{} ({})", sides::label(path), side.name);
        }
        latest_count = own.len();
        versions.append(&mut own);
    }
    let findings =
        findings(&versions, latest_count, moments.len() > 1, arguments.verdicts.threshold);
    let outcome = arguments.verdicts.print(&findings, out)?;
    write_tables(latest, arguments.verdicts.format, out)?;
    if versions.len() == 1 && latest.len() > 1 {
        ui::hint(
            "for a verdict, name each version's folder, oldest first; `compare` also takes two logs",
        );
    }

    let is_one_folder = moments.len() == 1 && latest[0].folder.is_some();
    let folder = if is_one_folder { latest_path } else { Path::new("") };
    let file = page_file(&arguments, folder);
    write_page(&findings, &file)?;
    let runs = latest.iter().flat_map(|source| &source.runs).filter(|run| !run.is_pending());
    Ok(if errors.is_empty() { outcome.max(parse::outcome_of(runs)) } else { Outcome::CouldNot })
}

fn page_file(arguments: &Arguments, usual_folder: &Path) -> PathBuf {
    match &arguments.output {
        Some(folder) if folder.is_dir() => folder.join(USUAL_NAME),
        named => named.clone().unwrap_or_else(|| usual_folder.join(USUAL_NAME)),
    }
}

fn report_nodes(
    arguments: &Arguments,
    root: &Path,
    stored: &Stored,
    out: &mut dyn Write,
) -> Result<Outcome> {
    if !stored.is_finished {
        return Err(Error::new(format!("the survey in {} has not ended", root.display()))
            .hint("repeat the `fabricbench nodes` that began it"));
    }
    let format = match arguments.verdicts.format {
        VerdictFormat::Junit => {
            return Err(Error::new("a survey of nodes has no JUnit form").hint("use --format json"));
        }
        VerdictFormat::Csv => Format::Csv,
        VerdictFormat::Json => Format::Json,
        other => other.for_people().unwrap_or_default(),
    };
    super::nodes::show(&stored.survey, |_| None, format, page_file(arguments, root), out)
}

fn findings<'a>(
    versions: &'a [Side<'a>],
    latest: usize,
    has_history: bool,
    threshold: f64,
) -> Findings<'a> {
    let (earlier, gated) = versions.split_at(versions.len() - latest);
    let against = |base, others: &'a [Side<'a>]| {
        let mut comparisons = analysis::compare(base, &Vec::from_iter(others), threshold);
        comparisons.retain(Comparison::has_substance);
        (!comparisons.is_empty()).then_some(comparisons)
    };
    let comparisons = match gated {
        [_] => earlier.iter().rev().find_map(|base| against(base, gated)),
        _ => against(&gated[0], &gated[1..]),
    };
    let comparisons = comparisons.unwrap_or_default();
    let before = comparisons.first().filter(|_| latest == 1).map(|comparison| comparison.base);
    let sides = before.into_iter().chain(gated).collect();
    let history = has_history.then(|| History::new(versions, threshold));
    Findings { sides, comparisons, history, gated, nodes: None }
}

fn write_tables(sources: &[Source], format: VerdictFormat, out: &mut dyn Write) -> Result<()> {
    let Some(format) = format.for_people() else { return Ok(()) };
    let runs: Vec<_> = sources.iter().flat_map(|source| &source.runs).collect();
    writeln!(out, "{}", if format == Format::Markdown { "\n### Figures\n" } else { "" })?;
    report::write_summary(out, &runs, format)?;
    Ok(out.flush()?)
}

/// Replaces only a page of ours, so that a slip such as `-o *.log` costs nothing.
pub fn write_page(findings: &Findings, file: &Path) -> Result<()> {
    let mut start = Vec::new();
    if file.is_file() {
        fs_err::File::open(file)?.take(1024).read_to_end(&mut start)?;
    }
    if !start.is_empty() && !report::is_page(&start) || file.exists() && !file.is_file() {
        return Err(Error::new(format!(
            "{} is there already, and is not a report",
            file.display()
        ))
        .hint("name another file"));
    }
    let words = std::env::args_os().skip(1).map(|word| text::shell_word(&word.to_string_lossy()));
    let command = format!("fabricbench {}", text::shorten(&Vec::from_iter(words).join(" "), 2000));
    files::write(file, report::page(findings, &command, &end_of_log)?)?;
    ui::say(format!("wrote {}", file.display()));
    Ok(())
}

/// Only of a step of ours: another's log may be anything, such as JSON with its environment.
fn end_of_log(run: &Run) -> Option<String> {
    run.setting.as_ref()?;
    let mut file = std::fs::File::open(&run.source).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.take(TAIL_BYTES).read_to_end(&mut bytes))
        .ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().map(text::printable).collect();
    Some(lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
}
