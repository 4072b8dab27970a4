//! The assessments of whole datasets.

use rayon::prelude::*;

use super::assessment::Assessment;
use super::hardware::Given;
use super::loose_logs;
use crate::analysis::dataset::Dataset;
use crate::model::Expectations;

/// Of each test of each dataset.
pub fn assess<'a>(
    datasets: &[&'a Dataset<'a>],
    given: Given<'a>,
    expectations: &'a Expectations,
) -> Vec<Assessment<'a>> {
    let cases =
        datasets.iter().flat_map(|dataset| dataset.cases.iter().map(|case| (*dataset, case)));
    let assess = |(dataset, case)| {
        let together = Assessment::of(dataset, case, given, expectations);
        loose_logs::worst(&together, given, expectations).unwrap_or(together)
    };
    Vec::from_iter(cases).into_par_iter().map(assess).collect()
}
