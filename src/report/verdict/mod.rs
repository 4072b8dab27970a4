//! Verdicts, a file for each format.

mod advice;
pub(super) mod change;
mod contents;
mod csv;
pub(super) mod history;
mod jobs;
mod json;
mod junit;
mod limits;
mod text;
pub(super) mod words;

use std::io::{self, Write};

pub(super) use self::advice::NextStep;
pub use self::contents::{NodeResults, Report};
pub use self::limits::write_limits;
use super::format::{Format, VerdictFormat};
use super::page::Page;

impl Report<'_> {
    /// Only the assessments, for people. Nothing if there are none.
    pub fn write_assessments(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        text::write_assessments(&mut Page { out, format }, self, false)
    }

    /// Only a scaling study's tables, for people. Nothing if it is no study.
    pub fn write_scaling_study(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        text::write_scaling(&mut Page { out, format }, self, false)
    }

    /// `is_strict` makes JUnit count what is inconclusive as failed, and not as skipped.
    pub fn write(
        &self,
        out: &mut dyn Write,
        format: VerdictFormat,
        has_detail: bool,
        is_strict: bool,
    ) -> io::Result<()> {
        match format {
            VerdictFormat::Table => text::write(out, self, Format::Table, has_detail),
            VerdictFormat::Markdown => text::write(out, self, Format::Markdown, has_detail),
            VerdictFormat::Csv => csv::write(out, self, has_detail),
            VerdictFormat::Json => json::write(out, self),
            VerdictFormat::Junit => junit::write_report(out, self, is_strict),
        }
    }
}
