//! From findings to the exit code, the same for every command, and the page that goes with them.

use std::path::Path;

use super::{Outcome, ui};
use crate::analysis::trend::History;
use crate::analysis::{self, Progress, Side, Verdict};
use crate::config::{Error, Result, files, text};
use crate::measurement::Run;
use crate::report::{self, Findings};
use crate::store::StepPath;

pub const PAGE: &str = "report.html";

/// Of runs by themselves, with nothing to compare them with.
pub fn of_runs<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Outcome {
    let of_run = |run: &Run| match run.status().is_usable() {
        _ if run.is_pending() || run.is_blank() => Outcome::CouldNot,
        false if run.stands() => Outcome::No,
        _ => Outcome::Fine,
    };
    runs.into_iter().map(of_run).max().unwrap_or(Outcome::Fine)
}

pub fn inconclusive(is_strict: bool) -> Outcome {
    if is_strict { Outcome::No } else { Outcome::Inconclusive }
}

pub fn of_findings(findings: &Findings, is_strict: bool) -> Outcome {
    let cases = findings.gated.iter().flat_map(|side| &side.cases);
    let of_gated = of_runs(cases.flat_map(|case| case.usable.iter().chain(&case.failed)).copied());
    of_gated.max(match findings.verdict() {
        _ if findings.unfinished().is_some() => Outcome::CouldNot,
        Some(Verdict::Regressed) => Outcome::No,
        Some(Verdict::Inconclusive) => inconclusive(is_strict),
        Some(Verdict::Improved | Verdict::Unchanged) => Outcome::Fine,
        // Several versions were given, so a verdict was asked for.
        None if findings.history.is_some() && of_gated == Outcome::Fine => Outcome::CouldNot,
        None if is_strict => Outcome::No,
        None => Outcome::Fine,
    })
}

/// The last `latest` of the versions are one run's images, the baseline first. One alone is compared
/// with the newest version before it that has each test, and a finished one if there is any.
pub fn findings<'a>(
    versions: &'a [Side<'a>],
    latest: usize,
    threshold: Option<f64>,
) -> Findings<'a> {
    let (earlier, gated) = versions.split_at(versions.len() - latest);
    let comparisons = match gated {
        [only] => {
            let (finished, unfinished): (Vec<_>, Vec<_>) =
                earlier.iter().rev().partition(|side| Progress::if_unfinished([*side]).is_none());
            analysis::compare_with_earlier(finished.into_iter().chain(unfinished), only, threshold)
        }
        _ => analysis::compare(&gated[0], &Vec::from_iter(&gated[1..]), threshold),
    };
    let before = comparisons.first().filter(|_| latest == 1).map(|comparison| comparison.base);
    let sides = before.into_iter().chain(gated).collect();
    let history = (!earlier.is_empty()).then(|| History::new(versions, threshold));
    Findings { sides, comparisons, history, gated, nodes: None }
}

/// Replaces only a page of ours, so that a slip such as `-o *.log` costs nothing.
pub fn write_page(findings: &Findings, file: &Path) -> Result<()> {
    let start = if file.is_file() { files::read_start(file, 1024)? } else { Vec::new() };
    if !start.is_empty() && !report::is_page(&start) || file.exists() && !file.is_file() {
        return Err(Error::new(format!(
            "{} is there already, and is not a report",
            file.display()
        ))
        .hint("name another file"));
    }
    let words = std::env::args_os().skip(1).map(|word| shown_argument(word.as_ref()));
    let command = format!("fabricbench {}", text::shorten(&Vec::from_iter(words).join(" "), 2000));
    files::write(file, report::page(findings, &command)?)?;
    ui::say(format!("wrote {}", file.display()));
    Ok(())
}

/// Release 0.1.0 put the values of variables into a step's id, so the page quotes no step's path.
fn shown_argument(word: &Path) -> String {
    match StepPath::of(word) {
        Some(StepPath { root, step: Some(_), .. }) => format!("{}/steps/STEP", ui::path(&root)),
        _ => text::shell_word(&word.to_string_lossy()),
    }
}
