//! One side against another, test by test.

use std::collections::HashSet;

use rayon::prelude::*;

use super::case::Case;
use super::curve::Curve;
use super::dataset::Dataset;
use super::differences::{self, Difference};
use super::launches::Launches;
use super::matching::match_cases;
use super::ranges::{self, JudgedRange, Rules};
use super::remarks::{self, Remark};
use super::verdict::{FALSE_ALARM, USUAL_THRESHOLD, Verdict};
use crate::model::Bytes;
use crate::util::text;

pub struct Comparison<'a> {
    pub base: &'a Dataset<'a>,
    pub new: &'a Dataset<'a>,
    /// Worst first.
    pub tests: Vec<JudgedTest<'a>>,
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

pub struct JudgedTest<'a> {
    pub base: &'a Case<'a>,
    pub new: Option<&'a Case<'a>>,
    pub threshold_percent: f64,
    /// What was found apart from the figures, such as a failure.
    pub remarks: Vec<Remark>,
    pub curves: Vec<JudgedCurve<'a>>,
}

pub struct JudgedCurve<'a> {
    pub base: &'a Curve,
    pub new: &'a Curve,
    /// The metric that changes are told in.
    pub metric: &'a str,
    /// Each size that both have, with the change of its median in percent.
    pub points: Vec<(Option<Bytes>, f64)>,
    /// They cover `points`, in order.
    pub ranges: Vec<JudgedRange>,
}

/// The base against each of `others`, with one chance of a false alarm for them all. A `threshold`,
/// in percent, takes the place of the tests' own.
pub fn compare<'a>(
    base: &'a Dataset<'a>,
    others: &[&'a Dataset<'a>],
    threshold: Option<f64>,
) -> Vec<Comparison<'a>> {
    let cases = |side: &'a Dataset| Vec::from_iter(&side.cases);
    let matches: Vec<_> = others.iter().map(|new| match_cases(&cases(base), &cases(new))).collect();
    let matched = matches.iter().flat_map(|found| base.cases.iter().zip(found));
    let curves = matched.filter(|(_, at)| at.is_some()).flat_map(|(case, _)| case.judged_curves());
    let false_alarm = FALSE_ALARM / (curves.count().max(1) * base.looks) as f64;
    let rules = |base: &Case, new: &Case| {
        let own = new.threshold(threshold).or(base.threshold(None));
        Rules { threshold_percent: own.unwrap_or(USUAL_THRESHOLD), false_alarm, is_rate: false }
    };
    others
        .iter()
        .zip(&matches)
        .map(|(new, found)| Comparison::new(base, new, found, &rules))
        .collect()
}

/// `new` against the first of `earlier` that has its tests. A test which that one lacks is compared
/// with the first that has it, so that a night of fewer tests hides no regression.
pub fn compare_with_earlier<'a>(
    earlier: impl IntoIterator<Item = &'a Dataset<'a>>,
    new: &'a Dataset<'a>,
    threshold: Option<f64>,
) -> Vec<Comparison<'a>> {
    let (mut comparisons, mut left) = (Vec::new(), Vec::from_iter(&new.cases));
    for base in earlier {
        let is_first = comparisons.is_empty();
        if !is_first && !left.iter().any(|case| base.cases.iter().any(|own| own.could_be(case))) {
            continue;
        }
        let mut comparison = compare(base, &[new], threshold).remove(0);
        let is_of = |test: &JudgedTest, case| test.new.is_some_and(|own| std::ptr::eq(own, case));
        comparison.tests.retain(|test| is_first || left.iter().any(|case| is_of(test, *case)));
        if comparison.has_substance() {
            left.retain(|case| !comparison.tests.iter().any(|test| is_of(test, *case)));
            comparisons.push(comparison);
        }
    }
    comparisons
}

impl<'a> Comparison<'a> {
    fn new(
        base: &'a Dataset,
        new: &'a Dataset,
        matches: &[Option<usize>],
        rules: &(dyn Fn(&Case, &Case) -> Rules + Sync),
    ) -> Self {
        let taken: HashSet<_> = matches.iter().flatten().collect();
        let spare = (0..new.cases.len()).filter(|at| !taken.contains(at));
        let spare: Vec<_> = spare.map(|at| &new.cases[at]).collect();
        let judge = |(case, found): (&'a Case, &Option<usize>)| match found.map(|at| &new.cases[at])
        {
            Some(other) => JudgedTest::new((base, case), (new, other), rules(case, other)),
            None => JudgedTest::alone(case, missing(case, new, &spare), rules(case, case)),
        };
        let tests: Vec<_> = base.cases.par_iter().zip(matches).map(judge).collect();
        let (empty, mut tests): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
            test.base.measures_nothing() && test.new.is_some_and(Case::measures_nothing)
        });
        tests.extend(spare.iter().filter(|case| !case.failed.is_empty()).map(|case| {
            let remark = format!("it is only in {}, and {}", new.name, remarks::tally(case));
            JudgedTest::alone(case, (Verdict::Inconclusive, remark), rules(case, case))
        }));
        tests.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));

        let (differences, mut warnings) = differences::between(
            base,
            new,
            tests.iter().filter_map(|test| Some((test.base, test.new?))),
        );
        warnings.extend(base.warnings.iter().chain(&new.warnings).cloned());
        let mut warn = |titles: Vec<&String>, what: &str| {
            let Some(first) = titles.first() else { return };
            let such_as = if titles.len() > 1 { "such as " } else { "" };
            warnings
                .push(format!("{} {what} ({such_as}{first})", text::count(titles.len(), "test")));
        };
        let titles_where = |holds: fn(&JudgedTest) -> bool| {
            tests.iter().filter(|test| holds(test)).map(|test| &test.base.title).collect()
        };
        warn(
            spare.iter().filter(|case| !case.usable.is_empty()).map(|case| &case.title).collect(),
            &format!("only in {}", new.name),
        );
        warn(
            empty.iter().map(|test| &test.base.title).collect(),
            "that ran well, but whose figures are known to measure nothing",
        );
        warn(
            titles_where(|test| test.curves.iter().any(JudgedCurve::lacks_sizes)),
            "with sizes that only one side has, which were not compared",
        );
        warn(
            titles_where(|test| {
                test.base.curves.iter().any(|c| c.is_tested() && c.is_higher_better().is_none())
            }),
            "with a metric whose unit doesn't tell which way is better, of which only the medians were compared",
        );
        Self { base, new, tests, differences, warnings }
    }

    /// The threshold of its tests, if they all have the same.
    pub fn threshold_percent(&self) -> Option<f64> {
        let first = self.tests.first()?.threshold_percent;
        self.tests.iter().all(|test| test.threshold_percent == first).then_some(first)
    }

    pub fn verdict(&self) -> Verdict {
        self.tests.first().map_or(Verdict::Inconclusive, JudgedTest::verdict)
    }

    /// False where the sides have nothing in common, so that "missing" would be no verdict on
    /// the stack, but on the choice of files.
    pub fn has_substance(&self) -> bool {
        let has_failures = self.new.cases.iter().any(|case| !case.failed.is_empty());
        self.tests.iter().any(|test| {
            !test.curves.is_empty()
                || test.verdict().is_change() && (test.new.is_some() || has_failures)
                || test.verdict() == Verdict::Unchanged
                || test.new.is_some_and(|new| test.base.unlike_methods(new).is_some())
                || self.base.is_twin_of(self.new)
        })
    }
}

/// What to make of a test of the baseline that the candidate lacks. `spare` are the candidate's own.
fn missing(base: &Case, new: &Dataset, spare: &[&Case]) -> Remark {
    let mut failures = new.cases.iter().filter(|case| case.usable.is_empty());
    let nameless = failures.find(|case| case.any_run().test.is_empty());
    let resized = spare.iter().find(|case| {
        case.subject.benchmark == base.subject.benchmark && !case.subject.has_size_of(&base.subject)
    });
    if base.usable.is_empty() {
        return (Verdict::Inconclusive, "neither side has a usable run".to_owned());
    }
    if new.cases.iter().any(|case| case.could_be(base)) {
        return (Verdict::Inconclusive, "its logs don't tell which test it matches".to_owned());
    }
    match (nameless.and_then(|case| case.failed.first()), resized) {
        (Some(run), _) => {
            let (status, cause) = (run.status().name(), run.cause());
            (Verdict::Regressed, format!("it is missing, and {} is {status}: {cause}", run.source))
        }
        (None, Some(other)) => not_comparable(&format!(
            "the baseline ran with {}, and the candidate with {}",
            base.subject.size(),
            other.subject.size()
        )),
        (None, None) => (Verdict::Regressed, "it passed before, and is now missing".to_owned()),
    }
}

fn not_comparable(reason: &str) -> Remark {
    (Verdict::Inconclusive, format!("not comparable, as {reason}"))
}

impl<'a> JudgedTest<'a> {
    fn alone(case: &'a Case, remark: Remark, Rules { threshold_percent, .. }: Rules) -> Self {
        Self { base: case, new: None, threshold_percent, remarks: vec![remark], curves: Vec::new() }
    }

    fn new(
        (base_side, base): (&Dataset, &'a Case),
        (new_side, new): (&Dataset, &'a Case),
        rules: Rules,
    ) -> Self {
        let (threshold_percent, is_interleaved) =
            (rules.threshold_percent, base_side.is_interleaved_with(new_side));
        let unlike = match base.unlike_methods(new) {
            Some([before, now]) => {
                Some(format!("the baseline measured {before}, and the candidate {now}"))
            }
            None => base_side
                .is_twin_of(new_side)
                .then(|| "both images hold the same software".to_owned()),
        };
        let mut remarks = Vec::from_iter(remarks::failures(base, new));
        remarks.extend(remarks::pending([base, new]));
        if let Some(reason) = unlike {
            remarks.push(not_comparable(&reason));
            return Self { base, new: Some(new), threshold_percent, remarks, curves: Vec::new() };
        }
        remarks.extend(remarks::blank_launches(new));
        remarks.extend(remarks::unknown_test([base, new]));
        remarks.extend(remarks::copied_log(base, new));
        let (mut curves, mut lost) = (Vec::new(), Vec::new());
        for curve in base.judged_curves().filter(|_| !new.usable.is_empty()) {
            let other = new.curves.iter().find(|other| other.is_like(curve));
            let judge = |other| JudgedCurve::new(base, curve, other, is_interleaved, rules);
            match other.map(judge).filter(|judged| !judged.points.is_empty()) {
                Some(judged) => curves.push(judged),
                None => lost.push(curve),
            }
        }
        remarks.extend(remarks::lost_curves(&lost, new));
        remarks.extend(curves.iter().find_map(|own| {
            let (base, new) = ((base, own.base), (new, own.new));
            remarks::lost_sizes(base, new).or_else(|| remarks::gaps(base, new))
        }));
        if !new.usable.is_empty() {
            remarks.extend(remarks::undirected_change(base, new, threshold_percent));
        }
        if curves.iter().all(|curve| curve.verdict() != Verdict::Regressed) {
            remarks.extend(
                curves.iter().filter_map(|own| remarks::slow_launches(own.base, own.new)).max(),
            );
        }
        if remarks.is_empty() && curves.is_empty() {
            remarks.push(
                match base.usable.iter().all(|run| run.is_whole() && run.series.is_empty()) {
                    true => (Verdict::Unchanged, "it passes on both sides".to_owned()),
                    false => (Verdict::Inconclusive, "it has no figure to compare".to_owned()),
                },
            );
        }
        curves.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));
        Self { base, new: Some(new), threshold_percent, remarks, curves }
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
            false => self.curves.first().map_or(0.0, JudgedCurve::size),
        }
    }
}

impl<'a> JudgedCurve<'a> {
    fn new(
        case: &'a Case,
        base: &'a Curve,
        new: &'a Curve,
        is_interleaved: bool,
        rules: Rules,
    ) -> Self {
        let told = case.told_in(base);
        let rules = Rules { is_rate: told.is_higher_better() == Some(true), ..rules };
        let launches = Launches::new(base, new, is_interleaved);
        let changes = launches.changes.iter().map(|change| rules.percent(*change));
        Self {
            base,
            new,
            metric: &told.metric.name,
            points: launches.sizes.iter().copied().zip(changes).collect(),
            ranges: ranges::judge(&launches, rules),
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
    pub fn worst_range(&self) -> Option<&JudgedRange> {
        let worse = self.ranges.iter().filter(|range| range.verdict == Verdict::Regressed);
        worse.max_by(|a, b| a.change.abs().total_cmp(&b.change.abs()))
    }

    fn lacks_sizes(&self) -> bool {
        self.points.len() < self.base.sizes.len().max(self.new.sizes.len())
    }
}
