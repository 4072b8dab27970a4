//! One side against another, test by test.

use std::collections::HashSet;

use rayon::prelude::*;

use super::differences::{self, Difference};
use super::launches::Launches;
use super::matching::match_cases;
use super::ranges::{self, JudgedRange, Rules};
use super::remarks::{self, Remark};
use super::{Case, Curve, FALSE_ALARM, Side, Verdict};
use crate::config::text;
use crate::measurement::Bytes;

pub struct Comparison<'a> {
    pub base: &'a Side<'a>,
    pub new: &'a Side<'a>,
    pub threshold_percent: f64,
    /// Worst first.
    pub tests: Vec<JudgedTest<'a>>,
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

pub struct JudgedTest<'a> {
    pub base: &'a Case<'a>,
    pub new: Option<&'a Case<'a>>,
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

/// The base against each of `others`, with one chance of a false alarm for them all.
pub fn compare<'a>(
    base: &'a Side<'a>,
    others: &[&'a Side<'a>],
    threshold_percent: f64,
) -> Vec<Comparison<'a>> {
    let cases = |side: &'a Side| Vec::from_iter(&side.cases);
    let matches: Vec<_> = others.iter().map(|new| match_cases(&cases(base), &cases(new))).collect();
    let matched = matches.iter().flat_map(|found| base.cases.iter().zip(found));
    let curves = matched.filter(|(_, at)| at.is_some()).flat_map(|(case, _)| case.judged_curves());
    let false_alarm = FALSE_ALARM / (curves.count().max(1) * base.looks) as f64;
    let rules = Rules { threshold_percent, false_alarm, is_rate: false };
    others
        .iter()
        .zip(&matches)
        .map(|(new, found)| Comparison::new(base, new, found, rules))
        .collect()
}

impl<'a> Comparison<'a> {
    fn new(base: &'a Side, new: &'a Side, matches: &[Option<usize>], rules: Rules) -> Self {
        let taken: HashSet<_> = matches.iter().flatten().collect();
        let spare = (0..new.cases.len()).filter(|at| !taken.contains(at));
        let spare: Vec<_> = spare.map(|at| &new.cases[at]).collect();
        let judge = |(case, found): (&'a Case, &Option<usize>)| match found {
            Some(at) => {
                JudgedTest::new(case, &new.cases[*at], base.is_interleaved_with(new), rules)
            }
            None => JudgedTest::unmatched(case, new),
        };
        let mut tests: Vec<_> = base.cases.par_iter().zip(matches).map(judge).collect();
        let failing = spare.iter().filter(|case| case.usable.is_empty() && !case.failed.is_empty());
        tests.extend(failing.map(|case| {
            let remark = format!("it is only in {}, and {}", new.name, remarks::tally(case));
            let remarks = vec![(Verdict::Inconclusive, remark)];
            JudgedTest { base: case, new: None, remarks, curves: Vec::new() }
        }));
        tests.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));

        let (differences, mut warnings) = differences::between(base, new, &tests);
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
            titles_where(|test| test.curves.iter().any(JudgedCurve::lacks_sizes)),
            "with sizes that only one side has, which were not compared",
        );
        warn(
            titles_where(|test| {
                test.base.curves.iter().any(|c| c.is_judged && c.is_higher_better().is_none())
            }),
            "with a metric whose unit doesn't tell which way is better, which was not compared",
        );
        Self { base, new, threshold_percent: rules.threshold_percent, tests, differences, warnings }
    }

    pub fn verdict(&self) -> Verdict {
        self.tests.first().map_or(Verdict::Inconclusive, JudgedTest::verdict)
    }

    /// Whether any part of any test has this verdict.
    pub fn has(&self, verdict: Verdict) -> bool {
        self.tests.iter().any(|test| test.has(verdict))
    }

    /// False where the sides have nothing in common, so that "missing" would be no verdict on
    /// the stack, but on the choice of files.
    pub fn has_substance(&self) -> bool {
        let has_failures = self.new.cases.iter().any(|case| !case.failed.is_empty());
        self.tests.iter().any(|test| {
            !test.curves.is_empty()
                || test.verdict().is_change() && (test.new.is_some() || has_failures)
                || test.verdict() == Verdict::Unchanged
        })
    }
}

impl<'a> JudgedTest<'a> {
    fn unmatched(base: &'a Case, new: &Side) -> Self {
        let mut failures = new.cases.iter().filter(|case| case.usable.is_empty());
        let nameless = failures.find(|case| case.any_run().test.is_empty());
        let remark = match nameless.and_then(|case| case.failed.first()) {
            _ if base.usable.is_empty() => {
                (Verdict::Inconclusive, "neither side has a usable run".to_owned())
            }
            _ if new.cases.iter().any(|case| case.could_be(base)) => {
                (Verdict::Inconclusive, "its logs don't tell which test it matches".to_owned())
            }
            Some(run) => (
                Verdict::Regressed,
                format!(
                    "it is missing, and {} is {}: {}",
                    run.source,
                    run.status().name(),
                    run.cause()
                ),
            ),
            None => (Verdict::Regressed, "it passed before, and is now missing".to_owned()),
        };
        Self { base, new: None, remarks: vec![remark], curves: Vec::new() }
    }

    fn new(base: &'a Case, new: &'a Case, is_interleaved: bool, rules: Rules) -> Self {
        let mut remarks = Vec::from_iter(remarks::failures(base, new));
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
        remarks.extend(curves.iter().find_map(|own| remarks::lost_sizes(own.base, own.new, new)));
        if curves.iter().all(|curve| curve.verdict() != Verdict::Regressed) {
            remarks.extend(
                curves.iter().filter_map(|own| remarks::slow_launches(own.base, own.new)).max(),
            );
        }
        if remarks.is_empty() && curves.is_empty() {
            remarks.push(match base.any_run().series.is_empty() {
                true => (Verdict::Unchanged, "it passes on both sides".to_owned()),
                false => (Verdict::Inconclusive, "it has no figure to compare".to_owned()),
            });
        }
        curves.sort_by(|a, b| b.verdict().cmp(&a.verdict()).then(b.size().total_cmp(&a.size())));
        Self { base, new: Some(new), remarks, curves }
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        let ranges = self.curves.iter().flat_map(|curve| &curve.ranges);
        self.remarks.iter().map(|remark| remark.0).chain(ranges.map(|range| range.verdict))
    }

    pub fn verdict(&self) -> Verdict {
        self.verdicts().max().unwrap_or(Verdict::Inconclusive)
    }

    pub fn has(&self, verdict: Verdict) -> bool {
        self.verdicts().any(|own| own == verdict)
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
