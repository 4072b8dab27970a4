//! Verdicts, a file for each format.

mod csv;
mod floors;
mod json;
mod junit;
mod text;
pub(super) mod words;

use std::io::{self, Write};

use indexmap::IndexSet;

pub use self::floors::write as write_floors;
use super::Format;
use crate::analysis::nodes::Diagnosis;
use crate::analysis::trend::History;
use crate::analysis::{Comparison, Progress, Side, Verdict};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum VerdictFormat {
    #[default]
    Table,
    Csv,
    Json,
    #[value(alias = "md")]
    Markdown,
    Junit,
}

impl VerdictFormat {
    pub fn for_people(self) -> Option<Format> {
        match self {
            Self::Table => Some(Format::Table),
            Self::Markdown => Some(Format::Markdown),
            _ => None,
        }
    }
}

/// All that one report says.
#[derive(Default)]
pub struct Findings<'a> {
    /// Those whose curves are shown. If there are comparisons, the first is their base.
    pub sides: Vec<&'a Side<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub history: Option<History<'a>>,
    /// The sides of which any failed run fails the report.
    pub gated: &'a [Side<'a>],
    pub nodes: Option<&'a Diagnosis<'a>>,
}

impl Findings<'_> {
    pub fn unfinished(&self) -> Option<Progress> {
        Progress::if_unfinished(self.sides.iter().copied())
    }

    /// None where there is nothing to compare.
    pub fn verdict(&self) -> Option<Verdict> {
        let worst = self.comparisons.iter().map(Comparison::verdict).max()?;
        Some(if self.unfinished().is_some() { worst.max(Verdict::Inconclusive) } else { worst })
    }

    pub fn worst_first(&self) -> Vec<&Comparison<'_>> {
        let mut comparisons = Vec::from_iter(&self.comparisons);
        comparisons.sort_by_key(|comparison| std::cmp::Reverse(comparison.verdict()));
        comparisons
    }

    pub fn warnings(&self) -> IndexSet<&str> {
        let of_comparisons = self.comparisons.iter().flat_map(|comparison| &comparison.warnings);
        let of_sides = self.sides.iter().flat_map(|side| &side.warnings);
        of_comparisons.chain(of_sides).map(String::as_str).collect()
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
            VerdictFormat::Csv => csv::write(out, &self.comparisons),
            VerdictFormat::Json => json::write(out, self),
            VerdictFormat::Junit => junit::write_findings(out, self, is_strict),
        }
    }
}
