//! A candidate against the baseline, test by test.

use std::collections::HashSet;

use rayon::prelude::*;

use super::case::Case;
use super::curve::Curve;
use super::dataset::Dataset;
use super::differences::{self, Difference};
use super::jobs::{self, Jobs};
use super::launches::Launches;
use super::matching::match_cases;
use super::ranges::{self, RangeResult, Rules};
use super::remarks::{self, Remark};
use super::verdict::{DEFAULT_THRESHOLD, FALSE_ALARM, Verdict};
use crate::model::Bytes;
use crate::util::text;

pub struct Comparison<'a> {
    pub baseline: &'a Dataset<'a>,
    pub candidate: &'a Dataset<'a>,
    /// Worst first.
    pub tests: Vec<TestResult<'a>>,
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

pub struct TestResult<'a> {
    pub baseline: &'a Case<'a>,
    pub candidate: Option<&'a Case<'a>>,
    pub threshold_percent: f64,
    /// What was found apart from the figures, such as a failure.
    pub remarks: Vec<Remark>,
    pub curves: Vec<CurveResult<'a>>,
    pub jobs: Jobs,
}

pub struct CurveResult<'a> {
    pub baseline: &'a Curve,
    pub candidate: &'a Curve,
    /// The metric that changes are reported in.
    pub metric: &'a str,
    /// Each size that both have, with the change of its median in percent.
    pub points: Vec<(Option<Bytes>, f64)>,
    /// They cover `points`, in order.
    pub ranges: Vec<RangeResult>,
}

/// The baseline against each of `others`, with one false-alarm rate for them all. A `threshold`,
/// in percent, takes the place of the tests' own.
pub fn compare<'a>(
    baseline: &'a Dataset<'a>,
    others: &[&'a Dataset<'a>],
    threshold: Option<f64>,
) -> Vec<Comparison<'a>> {
    let cases = |dataset: &'a Dataset| Vec::from_iter(&dataset.cases);
    let matches: Vec<_> =
        others.iter().map(|candidate| match_cases(&cases(baseline), &cases(candidate))).collect();
    let matched = matches.iter().flat_map(|found| baseline.cases.iter().zip(found));
    let curves = matched.filter(|(_, at)| at.is_some()).flat_map(|(case, _)| case.tested_curves());
    let false_alarm = FALSE_ALARM / (curves.count().max(1) * baseline.interim_checks) as f64;
    let rules = |baseline: &Case, candidate: &Case| {
        let chosen = candidate.threshold(threshold).or(baseline.threshold(None));
        Rules {
            threshold_percent: chosen.unwrap_or(DEFAULT_THRESHOLD),
            false_alarm,
            is_rate: false,
        }
    };
    others
        .iter()
        .zip(&matches)
        .map(|(candidate, found)| Comparison::new(baseline, candidate, found, &rules))
        .collect()
}

impl<'a> Comparison<'a> {
    fn new(
        baseline: &'a Dataset,
        candidate: &'a Dataset,
        matches: &[Option<usize>],
        rules: &(dyn Fn(&Case, &Case) -> Rules + Sync),
    ) -> Self {
        let taken: HashSet<_> = matches.iter().flatten().collect();
        let spare = (0..candidate.cases.len()).filter(|at| !taken.contains(at));
        let spare: Vec<_> = spare.map(|at| &candidate.cases[at]).collect();
        let compare_one = |(case, found): (&'a Case, &Option<usize>)| match found
            .map(|at| &candidate.cases[at])
        {
            Some(other) => {
                TestResult::new((baseline, case), (candidate, other), rules(case, other))
            }
            None => TestResult::alone(case, missing(case, candidate, &spare), rules(case, case)),
        };
        let tests: Vec<_> = baseline.cases.par_iter().zip(matches).map(compare_one).collect();
        let (empty, mut tests): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
            test.baseline.measures_nothing() && test.candidate.is_some_and(Case::measures_nothing)
        });
        tests.extend(spare.iter().filter(|case| !case.failed.is_empty()).map(|case| {
            let remark = format!("it is only in {}, and {}", candidate.name, remarks::tally(case));
            TestResult::alone(case, (Verdict::Inconclusive, remark), rules(case, case))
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

fn not_comparable(reason: &str) -> Remark {
    (Verdict::Inconclusive, format!("not comparable, as {reason}"))
}

impl<'a> TestResult<'a> {
    fn alone(case: &'a Case, remark: Remark, Rules { threshold_percent, .. }: Rules) -> Self {
        Self {
            baseline: case,
            candidate: None,
            threshold_percent,
            remarks: vec![remark],
            curves: Vec::new(),
            jobs: Jobs::Shared,
        }
    }

    fn new(
        (baseline_set, baseline): (&Dataset, &'a Case),
        (candidate_set, candidate): (&Dataset, &'a Case),
        rules: Rules,
    ) -> Self {
        let (threshold_percent, is_interleaved) =
            (rules.threshold_percent, baseline_set.is_interleaved_with(candidate_set));
        let unlike = match baseline.unlike_methods(candidate) {
            Some([before, now]) => {
                Some(format!("the baseline measured {before}, and the candidate {now}"))
            }
            None => baseline_set
                .is_twin_of(candidate_set)
                .then(|| "both images hold the same software".to_owned()),
        };
        let mut remarks = Vec::from_iter(remarks::failures(baseline, candidate));
        remarks.extend(remarks::pending([baseline, candidate]));
        remarks.extend(remarks::unmeasured(baseline, candidate));
        if let Some(reason) = unlike {
            remarks.push(not_comparable(&reason));
            return Self {
                baseline,
                candidate: Some(candidate),
                threshold_percent,
                remarks,
                curves: Vec::new(),
                jobs: Jobs::Shared,
            };
        }
        remarks.extend(remarks::blank_launches(candidate));
        remarks.extend(remarks::unknown_test([baseline, candidate]));
        remarks.extend(remarks::copied_log(baseline, candidate));
        let (mut curves, mut lost) = (Vec::new(), Vec::new());
        for curve in baseline.tested_curves().filter(|_| !candidate.usable.is_empty()) {
            let other = candidate.curves.iter().find(|other| other.is_like(curve));
            let compare_one =
                |other| CurveResult::new(baseline, curve, other, is_interleaved, rules);
            match other.map(compare_one).filter(|tested| !tested.points.is_empty()) {
                Some(tested) => curves.push(tested),
                None => lost.push(curve),
            }
        }
        remarks.extend(remarks::lost_curves(&lost, candidate));
        remarks.extend(curves.iter().find_map(|curve| {
            let (baseline, candidate) = ((baseline, curve.baseline), (candidate, curve.candidate));
            remarks::lost_sizes(baseline, candidate).or_else(|| remarks::gaps(baseline, candidate))
        }));
        if !candidate.usable.is_empty() {
            remarks.extend(remarks::undirected_change(baseline, candidate, threshold_percent));
        }
        if curves.iter().all(|curve| curve.verdict() != Verdict::Regressed) {
            remarks.extend(
                curves
                    .iter()
                    .filter_map(|curve| remarks::slow_launches(curve.baseline, curve.candidate))
                    .max(),
            );
        }
        if remarks.is_empty() && curves.is_empty() {
            remarks.push(
                match baseline.usable.iter().all(|run| run.is_whole() && run.series.is_empty()) {
                    true => (
                        Verdict::Unchanged,
                        "it passes in the baseline and in the candidate".to_owned(),
                    ),
                    false => (Verdict::Inconclusive, "it has no figure to compare".to_owned()),
                },
            );
        }
        let jobs = Jobs::of((baseline_set, baseline), (candidate_set, candidate));
        for curve in curves.iter_mut().filter(|_| jobs == Jobs::Separate) {
            let is_rate = baseline.reported_as(curve.baseline).is_higher_better() == Some(true);
            for range in &mut curve.ranges {
                jobs::allow_for_noise(range, &curve.points, Rules { is_rate, ..rules });
            }
        }
        Self { baseline, candidate: Some(candidate), threshold_percent, remarks, curves, jobs }
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        let ranges = self.curves.iter().flat_map(|curve| &curve.ranges);
        self.remarks.iter().map(|remark| remark.0).chain(ranges.map(|range| range.verdict))
    }

    pub fn verdict(&self) -> Verdict {
        self.verdicts().max().unwrap_or(Verdict::Inconclusive)
    }

    /// A failure outranks any slowdown.
    fn size(&self) -> f64 {
        match self.remarks.iter().any(|remark| remark.0 == self.verdict()) {
            true => f64::INFINITY,
            false => self.curves.first().map_or(0.0, CurveResult::size),
        }
    }
}

impl<'a> CurveResult<'a> {
    fn new(
        case: &'a Case,
        baseline: &'a Curve,
        candidate: &'a Curve,
        is_interleaved: bool,
        rules: Rules,
    ) -> Self {
        let reported = case.reported_as(baseline);
        let rules = Rules { is_rate: reported.is_higher_better() == Some(true), ..rules };
        let launches = Launches::new(baseline, candidate, is_interleaved);
        let changes = launches.changes.iter().map(|change| rules.percent(*change));
        Self {
            baseline,
            candidate,
            metric: &reported.metric.name,
            points: launches.sizes.iter().copied().zip(changes).collect(),
            ranges: ranges::test_ranges(&launches, rules),
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.ranges.iter().map(|range| range.verdict).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The largest change that has the curve's own verdict, as the logarithm of a ratio.
    fn size(&self) -> f64 {
        let verdict = self.verdict();
        let ranges = self.ranges.iter().filter(|range| range.verdict == verdict);
        ranges.map(|range| (range.change / 100.0).ln_1p().abs()).fold(0.0, f64::max)
    }

    /// The range that has regressed the most.
    pub fn worst_range(&self) -> Option<&RangeResult> {
        let worse = self.ranges.iter().filter(|range| range.verdict == Verdict::Regressed);
        worse.max_by(|a, b| a.change.abs().total_cmp(&b.change.abs()))
    }

    fn lacks_sizes(&self) -> bool {
        self.points.len() < self.baseline.sizes.len().max(self.candidate.sizes.len())
    }
}
