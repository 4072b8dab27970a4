//! Writing the HTML report to its file.

use std::path::Path;

use super::shell::shared_line;
use crate::report::{Report, html_page, is_page};
use crate::store::StepPath;
use crate::util::{Error, Result, files, text};

pub const PAGE: &str = "report.html";
/// A report on some tests must not replace that on all.
pub const SELECTION_PAGE: &str = "report-only.html";

/// Replaces only a page of ours, so that a slip such as `-o *.log` costs nothing.
pub fn write_page(report: &Report, file: &Path) -> Result<()> {
    let start = if file.is_file() { files::read_start(file, 1024)? } else { Vec::new() };
    if !start.is_empty() && !is_page(&start) || file.exists() && !file.is_file() {
        return Err(Error::new(format!(
            "{} is there already, and is not a report",
            file.display()
        ))
        .hint("name another file"));
    }
    let words = std::env::args_os().skip(1).map(|word| shown_argument(word.as_ref()));
    let command = format!("fabricbench {}", text::shorten(&Vec::from_iter(words).join(" "), 2000));
    files::write(file, html_page(report, &command, shared_line)?)
}

/// Release 0.1.0 put the values of variables into a step's id, so the page quotes no step's path.
fn shown_argument(word: &Path) -> String {
    match StepPath::of(word) {
        Some(StepPath { root, step: Some(_), .. }) => {
            format!("{}/steps/STEP", files::shell_path(&root))
        }
        _ => text::shell_word(&word.to_string_lossy()),
    }
}
