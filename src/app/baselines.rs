//! The earlier versions that an image of the latest run is compared with, and for which tests.

use std::collections::HashSet;

use super::moments::{Moment, Results};
use crate::analysis::trend::Gate;
use crate::analysis::{self, Case, Comparison, Dataset, Progress};
use crate::util::Result;

/// What is remembered of an earlier version, to tell whether the verdict needs it.
pub struct Earlier {
    /// Its number in the history.
    pub version: usize,
    /// The moment's place in the timeline, and the version's in the moment.
    pub place: (usize, usize),
    pub is_finished: bool,
    /// For each image of its sweep's latest run, and each test of that image.
    has_test: Vec<Vec<bool>>,
}

impl Earlier {
    pub fn of(
        version: usize,
        place: (usize, usize),
        dataset: &Dataset,
        latest: &[Dataset],
    ) -> Self {
        // Most nights have their tests in the same order.
        let has_test = |(at, test): (usize, &Case)| {
            dataset.cases.get(at).into_iter().chain(&dataset.cases).any(|case| case.could_be(test))
        };
        let has_tests = |image: &Dataset| image.cases.iter().enumerate().map(has_test).collect();
        Self {
            version,
            place,
            is_finished: Progress::if_unfinished([dataset]).is_none(),
            has_test: latest.iter().map(has_tests).collect(),
        }
    }
}

/// One version of an earlier moment.
pub struct Baseline {
    results: Results,
    image: usize,
    /// The places of the candidate's tests that it is the baseline of.
    tests: HashSet<usize>,
    /// Whether it is the version just before, so that a test which only it has is missing.
    is_previous: bool,
}

impl Baseline {
    pub fn dataset(&self) -> Dataset<'_> {
        self.results.versions().swap_remove(self.image)
    }

    /// `dataset` is its own.
    pub fn compare<'a>(
        &self,
        dataset: &'a Dataset<'a>,
        candidate: &'a Dataset<'a>,
        threshold: Option<f64>,
    ) -> Comparison<'a> {
        let mut comparison = analysis::compare(dataset, &[candidate], threshold).remove(0);
        self.narrow(&mut comparison);
        comparison
    }

    fn narrow(&self, comparison: &mut Comparison) {
        let candidate = comparison.candidate;
        comparison.tests.retain(|test| {
            let place = test.candidate.and_then(|case| candidate.place_of(case));
            place.map_or(self.is_previous, |at| self.tests.contains(&at))
        });
    }
}

/// Each test of the latest run's `image` gets its last good version, or else the newest that has
/// it, so that a night of fewer tests hides no regression. Finished versions come first. Only
/// those that are chosen stay in memory.
pub fn choose(
    moments: &[Moment],
    mut earlier: Vec<&Earlier>,
    (image, candidate): (usize, &Dataset),
    gate: &Gate,
    threshold: Option<f64>,
) -> Result<Vec<Baseline>> {
    earlier.sort_by_key(|each| std::cmp::Reverse((each.is_finished, each.version)));
    let finished = earlier.iter().filter(|each| each.is_finished).map(|each| each.version);
    let good = gate.baselines(&finished.collect());
    let (mut chosen, mut left) = (Vec::new(), HashSet::<_>::from_iter(0..candidate.cases.len()));
    let mut is_previous = true;
    for Earlier { version, place, has_test, .. } in earlier {
        let is_for = |at: &usize| match good.get(at) {
            Some(good) => good == version,
            None => is_previous || has_test[image][*at],
        };
        let tests = HashSet::from_iter(left.iter().copied().filter(is_for));
        if tests.is_empty() && !is_previous {
            continue;
        }
        let results = Results::read(&moments[place.0])?;
        let baseline = Baseline { results, image: place.1, tests, is_previous };
        let dataset = baseline.dataset();
        let mut comparison = analysis::compare(&dataset, &[candidate], threshold).remove(0);
        if !comparison.has_substance() {
            continue;
        }
        baseline.narrow(&mut comparison);
        let is_used = !comparison.tests.is_empty() && (is_previous || comparison.has_substance());
        is_previous = false;
        if is_used {
            let tested = comparison.tests.iter().filter_map(|test| test.candidate);
            tested.filter_map(|case| candidate.place_of(case)).for_each(|at| _ = left.remove(&at));
            drop(dataset);
            chosen.push(baseline);
        }
    }
    Ok(chosen)
}
