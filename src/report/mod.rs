//! Results as text, a file for each format. Nothing here prints, and text from logs stays text.

mod csv;
mod html;
mod json;
mod nodes;
mod sheet;
mod summary;
mod tables;
mod verdict;

use std::io::{self, Write};

pub use self::html::{is_page, page};
pub use self::nodes::write as write_nodes;
pub use self::sheet::Sheet;
pub use self::tables::{describe_findings, title};
pub use self::verdict::words::{headline, line as verdict_line};
pub use self::verdict::{Findings, VerdictFormat, write_floors};
use crate::measurement::Run;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }
}

pub fn write_runs(out: &mut dyn Write, runs: &[Run], format: Format) -> io::Result<()> {
    match format {
        Format::Csv => csv::write(out, runs),
        Format::Json => json::write(out, runs),
        Format::Table | Format::Markdown => tables::write(out, runs, format),
    }
}

pub fn write_summary(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    summary::write(out, runs, format)
}

/// What went wrong in each test that has a failed, invalid or retried launch.
pub fn write_problems(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    summary::write_problems(out, runs, format)
}

pub fn write_paragraph(out: &mut dyn Write, words: &str, format: Format) -> io::Result<()> {
    tables::Page { out, format }.paragraph(words)
}
