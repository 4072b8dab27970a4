//! A candidate against the baseline, test by test.

use std::collections::HashSet;

use rayon::prelude::*;

use super::case::Case;
use super::dataset::Dataset;
use super::differences::{self, Difference};
use super::jobs::{self, Jobs};
use super::matching::match_cases;
use super::method::{self, Launches};
use super::remarks::{self, Remark};
use super::test_result::{CurveResult, TestResult, not_comparable};
use super::verdict::{DEFAULT_THRESHOLD, Verdict};
use crate::util::text;

pub struct Comparison<'a> {
    pub baseline: &'a Dataset<'a>,
    pub candidate: &'a Dataset<'a>,
    /// Worst first.
    pub tests: Vec<TestResult<'a>>,
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

/// The baseline against each of `others`, with one false-alarm rate for them all. A `threshold`,
/// in percent, takes the place of the tests' own.
pub fn compare<'a>(
    baseline: &'a Dataset<'a>,
    others: &[&'a Dataset<'a>],
    threshold: Option<f64>,
) -> Vec<Comparison<'a>> {
    let pairings =
        Vec::from_iter(others.iter().map(|candidate| Pairing::new(baseline, candidate, threshold)));
    let (mut tests, launches): (Vec<_>, Vec<_>) =
        pairings.iter().flat_map(Pairing::begin_tests).unzip();
    let findings = method::test_report(&launches, baseline.interim_checks);
    for ((test, launches), findings) in tests.iter_mut().zip(&launches).zip(findings) {
        test.conclude(launches, findings);
    }
    let mut tests = tests.into_iter();
    let comparison =
        |pairing| Comparison::new(pairing, tests.by_ref().take(baseline.cases.len()).collect());
    pairings.into_iter().map(comparison).collect()
}

/// Which test of one candidate is which of the baseline.
struct Pairing<'a> {
    baseline: &'a Dataset<'a>,
    candidate: &'a Dataset<'a>,
    /// For each test of the baseline, its place in the candidate.
    matches: Vec<Option<usize>>,
    /// The tests that only the candidate has.
    spare: Vec<&'a Case<'a>>,
    threshold: Option<f64>,
}

impl<'a> Pairing<'a> {
    fn new(baseline: &'a Dataset<'a>, candidate: &'a Dataset<'a>, threshold: Option<f64>) -> Self {
        let matches =
            match_cases(&Vec::from_iter(&baseline.cases), &Vec::from_iter(&candidate.cases));
        let taken: HashSet<_> = matches.iter().flatten().collect();
        let spare = (0..candidate.cases.len()).filter(|at| !taken.contains(at));
        let spare = spare.map(|at| &candidate.cases[at]).collect();
        Self { baseline, candidate, matches, spare, threshold }
    }

    fn threshold_percent(&self, baseline: &Case, candidate: &Case) -> f64 {
        candidate
            .threshold(self.threshold)
            .or(baseline.threshold(None))
            .unwrap_or(DEFAULT_THRESHOLD)
    }

    /// One for each test of the baseline.
    fn begin_tests(&self) -> Vec<(TestResult<'a>, Vec<Launches>)> {
        let Self { baseline, candidate, .. } = *self;
        let begin = |(case, found): (&'a Case, &Option<usize>)| {
            let Some(other) = found.map(|at| &candidate.cases[at]) else {
                let remark = missing(case, candidate, &self.spare);
                return (
                    TestResult::alone(case, remark, self.threshold_percent(case, case)),
                    Vec::new(),
                );
            };
            TestResult::begin(
                (baseline, case),
                (candidate, other),
                self.threshold_percent(case, other),
            )
        };
        baseline.cases.par_iter().zip(&self.matches).map(begin).collect()
    }
}

impl<'a> Comparison<'a> {
    fn new(pairing: Pairing<'a>, tests: Vec<TestResult<'a>>) -> Self {
        let Pairing { baseline, candidate, ref spare, .. } = pairing;
        let (empty, mut tests): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
            test.baseline.measures_nothing() && test.candidate.is_some_and(Case::measures_nothing)
        });
        tests.extend(spare.iter().filter(|case| !case.failed.is_empty()).map(|case| {
            let remark = format!("it is only in {}, and {}", candidate.name, remarks::tally(case));
            TestResult::alone(
                case,
                (Verdict::Inconclusive, remark),
                pairing.threshold_percent(case, case),
            )
        }));
        sort_worst_first(&mut tests);

        let (mut differences, mut warnings) = differences::between(
            baseline,
            candidate,
            tests.iter().filter_map(|test| Some((test.baseline, test.candidate?))),
        );
        differences.extend(changed_nodes(&tests));
        warnings.extend(baseline.warnings.iter().chain(&candidate.warnings).cloned());
        let mut warn = |titles: Vec<&String>, what: &str| {
            let Some(first) = titles.first() else { return };
            let such_as = if titles.len() > 1 { "such as " } else { "" };
            warnings
                .push(format!("{} {what} ({such_as}{first})", text::count(titles.len(), "test")));
        };
        let titles_where = |holds: fn(&TestResult) -> bool| {
            tests.iter().filter(|test| holds(test)).map(|test| &test.baseline.title).collect()
        };
        warn(
            spare.iter().filter(|case| !case.usable.is_empty()).map(|case| &case.title).collect(),
            &format!("only in {}", candidate.name),
        );
        warn(
            empty.iter().map(|test| &test.baseline.title).collect(),
            "that ran without error, but whose figures are known to measure nothing",
        );
        warn(
            titles_where(|test| test.curves.iter().any(CurveResult::lacks_sizes)),
            "with sizes that only the baseline or only the candidate has, which were not compared",
        );
        warn(
            titles_where(|test| {
                test.baseline.curves.iter().any(|c| c.is_tested() && c.is_higher_better().is_none())
            }),
            "with a metric whose unit doesn't tell which way is better, of which only the medians were compared",
        );
        Self { baseline, candidate, tests, differences, warnings }
    }

    /// The threshold of its tests, if they all have the same.
    pub fn threshold_percent(&self) -> Option<f64> {
        let first = self.tests.first()?.threshold_percent;
        self.tests.iter().all(|test| test.threshold_percent == first).then_some(first)
    }

    pub fn verdict(&self) -> Verdict {
        self.tests.first().map_or(Verdict::Inconclusive, TestResult::verdict)
    }

    /// False where the datasets have nothing in common, so that "missing" would be no verdict on
    /// the stack, but on the choice of files.
    pub fn has_substance(&self) -> bool {
        let has_failures = self.candidate.cases.iter().any(|case| !case.failed.is_empty());
        self.tests.iter().any(|test| {
            !test.curves.is_empty()
                || test.verdict().is_change() && (test.candidate.is_some() || has_failures)
                || test.verdict() == Verdict::Unchanged
                || test
                    .candidate
                    .is_some_and(|candidate| test.baseline.unlike_methods(candidate).is_some())
                || self.baseline.is_twin_of(self.candidate)
        })
    }
}

/// The tests, and the curves of each.
pub(super) fn sort_worst_first(tests: &mut [TestResult]) {
    for TestResult { curves, .. } in tests.iter_mut() {
        curves.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));
    }
    tests.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));
}

/// Where the worst test ran, if that may be why it is not unchanged.
pub(super) fn changed_nodes(tests: &[TestResult]) -> Option<Difference> {
    let worst = tests.first().filter(|test| test.jobs != Jobs::Shared)?;
    let candidate = worst.candidate.filter(|_| worst.verdict() != Verdict::Unchanged)?;
    Difference::of_nodes(&jobs::node_list(worst.baseline), &jobs::node_list(candidate))
}

/// What to make of a test of the baseline that the candidate lacks. `spare` are the candidate's own.
fn missing(baseline: &Case, candidate: &Dataset, spare: &[&Case]) -> Remark {
    let mut failures = candidate.cases.iter().filter(|case| case.usable.is_empty());
    let nameless = failures.find(|case| case.any_run().test.is_empty());
    let resized = spare.iter().find(|case| {
        case.subject.benchmark == baseline.subject.benchmark
            && !case.subject.has_size_of(&baseline.subject)
    });
    if baseline.usable.is_empty() {
        return (
            Verdict::Inconclusive,
            "neither the baseline nor the candidate has a usable run".to_owned(),
        );
    }
    if candidate.cases.iter().any(|case| case.could_be(baseline)) {
        return (Verdict::Inconclusive, "its logs don't tell which test it matches".to_owned());
    }
    match (nameless.and_then(|case| case.failed.first()), resized) {
        (Some(run), _) => {
            let (status, cause) = (run.status().name(), run.cause());
            (Verdict::Regressed, format!("it is missing, and {} is {status}: {cause}", run.source))
        }
        (None, Some(other)) => not_comparable(&format!(
            "the baseline ran with {}, and the candidate with {}",
            baseline.subject.size(),
            other.subject.size()
        )),
        (None, None) => (Verdict::Regressed, "it passed before, and is now missing".to_owned()),
    }
}
