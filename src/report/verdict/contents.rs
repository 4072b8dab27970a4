//! All that one report says, whatever its format.

use indexmap::IndexSet;

use crate::analysis::nodes::Diagnosis;
use crate::analysis::trend::History;
use crate::analysis::{Comparison, Dataset, Progress, Verdict};

#[derive(Default)]
pub struct Report<'a> {
    /// Those whose curves are shown. If there are comparisons, the first is their base.
    pub datasets: Vec<&'a Dataset<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub history: Option<History>,
    /// The datasets of which any failed run fails the report.
    pub gated: &'a [Dataset<'a>],
    pub nodes: Option<&'a Diagnosis<'a>>,
}

impl Report<'_> {
    pub fn unfinished(&self) -> Option<Progress> {
        Progress::if_unfinished(self.datasets.iter().copied())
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
        let of_sides = self.datasets.iter().flat_map(|dataset| &dataset.warnings);
        of_comparisons.chain(of_sides).map(String::as_str).collect()
    }
}
