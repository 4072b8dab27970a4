//! All that one report says, whatever its format.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::analysis::assess::{self, Assessment, Given, Grade};
use crate::analysis::nodes::Diagnosis;
use crate::analysis::ranking::Ranking;
use crate::analysis::scaling::{self, Scaling};
use crate::analysis::trend::History;
use crate::analysis::{Comparison, Dataset, Progress, Verdict, wire};
use crate::model::{Expectations, Run, Trouble};
use crate::report::trouble::describe_troubles;

#[derive(Default)]
pub struct Report<'a> {
    /// Those whose curves are shown. If there are comparisons, the first is their base.
    pub datasets: Vec<&'a Dataset<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub history: Option<History>,
    /// The datasets of which any failed run fails the report.
    pub gated: &'a [Dataset<'a>],
    pub nodes: Option<NodeResults<'a>>,
    /// Of the tests whose hardware gives them a ceiling or a published figure.
    pub assessments: Vec<Assessment<'a>>,
    /// The newest run of all, if it has nothing to be compared with. Other sweeps' verdicts say nothing of it.
    pub newest_without_verdict: Option<String>,
}

pub enum NodeResults<'a> {
    Pairs(&'a Diagnosis<'a>),
    EachNode(Ranking<'a>),
}

impl<'a> Report<'a> {
    /// With the assessments of the gated datasets, or else of the candidates, and with the ranking of
    /// the nodes if any test ran on each node.
    pub fn with_hardware(
        self,
        given: Given<'a>,
        expectations: &'a Expectations,
        threshold: Option<f64>,
    ) -> Self {
        let assessed = match self.gated {
            [] => Vec::from_iter(self.comparisons.iter().map(|comparison| comparison.candidate)),
            gated => Vec::from_iter(gated),
        };
        let mut assessments = assess::assess(&assessed, given, expectations);
        assessments.retain(|each| each.has_basis() || each.contradicts(given));
        let ranking =
            Ranking::of(self.gated, threshold).map(|it| it.with_assessments(&assessments));
        Self { nodes: ranking.map(NodeResults::EachNode), assessments, ..self }
    }

    pub fn has_broken_result(&self) -> bool {
        self.assessments.iter().any(|assessment| assessment.grade.fails())
    }

    pub fn has_low_result(&self) -> bool {
        self.assessments.iter().any(|assessment| assessment.grade == Grade::Low)
    }

    /// Whether a test could not be assessed, as its log contradicts the instance type that was named.
    pub fn has_other_hardware(&self) -> bool {
        self.assessments.iter().any(|assessment| !assessment.has_basis())
    }

    /// The gated steps that nothing places on EFA, or on GIN.
    pub fn unproven_steps(&self) -> usize {
        let cases = self.gated.iter().flat_map(|dataset| &dataset.cases);
        cases.map(|case| wire::unproven(case).len()).sum()
    }

    /// Which of the two that is.
    pub fn unproven_path(&self) -> &'static str {
        wire::unproven_path(self.gated.iter().flat_map(|dataset| &dataset.cases))
    }

    /// What the EFA counters and the logs say of the gated steps' traffic.
    pub fn wire_warnings(&self) -> Vec<String> {
        self.gated.iter().flat_map(|dataset| wire::warnings(&dataset.cases)).collect()
    }

    pub fn ranking(&self) -> Option<&Ranking<'a>> {
        match &self.nodes {
            Some(NodeResults::EachNode(ranking)) => Some(ranking),
            _ => None,
        }
    }

    pub fn scaling(&self) -> Vec<Scaling<'a>> {
        scaling::all_of(&self.datasets)
    }

    /// Its lines of scaling, where they are its result, as it has nothing to compare. Otherwise none.
    pub fn scaling_study(&self) -> Vec<Scaling<'a>> {
        let is_alone = self.datasets.len() == 1 && self.history.is_none() && self.nodes.is_none();
        let (mut lines, mut seen) =
            (if is_alone { self.scaling() } else { Vec::new() }, HashSet::new());
        // Of a test's series, such as out of place and in place, the first stands for all.
        lines.retain(|line| {
            seen.insert((line.kind, Vec::from_iter(line.points.iter().map(|it| it.case))))
        });
        lines
    }

    pub fn unfinished(&self) -> Option<Progress> {
        Progress::if_unfinished(self.datasets.iter().copied())
    }

    /// The steps without a result in the runs that it is about, which an earlier run is not.
    pub fn unmeasured(&self) -> impl Iterator<Item = &Run> {
        let candidates = self.comparisons.iter().flat_map(|comparison| {
            let Comparison { baseline, candidate, .. } = *comparison;
            [candidate]
                .into_iter()
                .chain(baseline.is_interleaved_with(candidate).then_some(baseline))
        });
        let cases = candidates.chain(self.gated).flat_map(|dataset| &dataset.cases);
        cases.flat_map(|case| case.unmeasured.iter().copied())
    }

    /// None where there is nothing to compare.
    pub fn verdict(&self) -> Option<Verdict> {
        let worst = self.comparisons.iter().map(Comparison::verdict).max()?;
        let is_open = self.unfinished().is_some() || self.newest_without_verdict.is_some();
        Some(if is_open { worst.max(Verdict::Inconclusive) } else { worst })
    }

    pub fn worst_first(&self) -> Vec<&Comparison<'_>> {
        let mut comparisons = Vec::from_iter(&self.comparisons);
        comparisons.sort_by_key(|comparison| std::cmp::Reverse(comparison.verdict()));
        comparisons
    }

    pub fn warnings(&self) -> IndexSet<String> {
        let of_comparisons = self.comparisons.iter().flat_map(|comparison| &comparison.warnings);
        let of_datasets = self.datasets.iter().flat_map(|dataset| &dataset.warnings);
        of_comparisons
            .chain(of_datasets)
            .cloned()
            .chain(describe_troubles(self.troubles()))
            .collect()
    }

    /// What the cluster did to the latest run.
    pub fn troubles(&self) -> &[Trouble] {
        let latest = self.datasets.last().and_then(|dataset| dataset.origin);
        latest.map_or(&[], |origin| &origin.provenance.troubles)
    }
}
