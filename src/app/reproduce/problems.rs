//! What a run has to show to a vendor, each in the smallest test that shows it.

use indexmap::IndexMap;

use crate::analysis::{Case, Curve, Dataset, TestResult, Verdict};
use crate::model::{Configuration, Run, SizeRange};
use crate::report::{Report, verdict_line};
use crate::util::text;

/// A failure that comes only now and then needs about as many launches as it had.
const MIN_REPEATS: usize = 3;
const MAX_REPEATS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ProblemKind {
    Regression,
    Failure,
    /// Far below the hardware's ceiling, or above it.
    Broken,
}

pub struct Problem<'a> {
    pub kind: ProblemKind,
    pub line: String,
    /// The test on each of its images, the baseline's first.
    pub images: Vec<ImageCase<'a>>,
    pub slowdown: Option<Slowdown<'a>>,
    /// The titles of the tests with more nodes or ranks that show the same.
    pub larger: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub struct ImageCase<'a> {
    pub name: &'a str,
    pub case: &'a Case<'a>,
    pub test: &'a Configuration,
}

pub struct Slowdown<'a> {
    /// Of the baseline and the candidate, in the metric that the verdict reports.
    pub curves: [&'a Curve; 2],
    pub sizes: Option<SizeRange>,
}

impl<'a> ImageCase<'a> {
    fn new(dataset: &'a Dataset<'a>, case: &'a Case<'a>) -> Option<Self> {
        let name = dataset.origin?.image.name.as_deref().unwrap_or("host");
        Some(Self { name, case, test: dataset.configuration(case)? })
    }

    /// The failed ones first.
    pub fn launches(&self) -> impl Iterator<Item = &'a Run> {
        self.case.failed.iter().chain(&self.case.usable).copied()
    }
}

impl<'a> Problem<'a> {
    pub fn test(&self) -> &'a Configuration {
        self.images[0].test
    }

    pub fn repeats(&self) -> usize {
        let launches = self.images.iter().map(|image| image.launches().count());
        launches.max().unwrap_or(0).clamp(MIN_REPEATS, MAX_REPEATS)
    }

    /// The worst first. Tests that differ only in their nodes and ranks count as one.
    pub fn all_of(report: &'a Report<'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for comparison in report.worst_first() {
            let datasets = [comparison.baseline, comparison.candidate];
            all.extend(comparison.tests.iter().filter_map(|test| Self::regression(datasets, test)));
        }
        for dataset in report.gated {
            all.extend(dataset.cases.iter().filter_map(|case| {
                let failed = case.failed.iter().find(|run| run.stands()).or(case.failed.first())?;
                let all = text::count(case.failed.len() + case.usable.len(), "attempt");
                let what = format!("{} of {all} failed: {}", case.failed.len(), failed.cause());
                Self::of_one(ProblemKind::Failure, report, dataset, case, &what)
            }));
        }
        all.extend(report.assessments.iter().filter(|it| it.grade.fails()).filter_map(|it| {
            let what = format!("{}: {}", it.grade, it.reason);
            Self::of_one(ProblemKind::Broken, report, it.dataset, it.case, &what)
        }));
        let mut families: IndexMap<_, Vec<Self>> = IndexMap::new();
        for problem in all {
            let Configuration { benchmark, variant, .. } = problem.test();
            let images = Vec::from_iter(problem.images.iter().map(|image| image.name));
            let failed = problem.images.iter().flat_map(|image| &image.case.failed);
            let cause =
                failed.filter(|_| problem.slowdown.is_none()).find_map(|run| run.findings.first());
            let layout = problem.test().layout;
            // A loss over NVLink and one over EFA are two, but a crash on one node needs no second.
            let link = (layout.uses_network(), layout.group_ranks() == layout.ranks());
            let link = (problem.kind != ProblemKind::Failure).then_some(link);
            let key = (problem.kind, benchmark, variant, link, images, cause.map(|it| &it.kind));
            families.entry(key).or_default().push(problem);
        }
        families.into_values().map(Self::smallest).collect()
    }

    fn smallest(mut family: Vec<Self>) -> Self {
        family.sort_by_key(|problem| (problem.test().layout.nodes, problem.test().layout.ranks()));
        let mut smallest = family.remove(0);
        let titles = family.iter().map(|problem| problem.images[0].case.title.as_str());
        smallest.larger = titles.filter(|title| *title != smallest.images[0].case.title).collect();
        smallest.larger.dedup();
        smallest
    }

    /// A test that regresses by failing is among the failures.
    fn regression(datasets: [&'a Dataset<'a>; 2], test: &'a TestResult<'a>) -> Option<Self> {
        let candidate = test.candidate.filter(|_| test.verdict() == Verdict::Regressed)?;
        let worst = test.curves.iter().find_map(|curve| Some((curve, curve.worst_range()?)));
        if worst.is_none() && !candidate.failed.is_empty() {
            return None;
        }
        let slowdown = worst.map(|(curve, range)| Slowdown {
            curves: [
                test.baseline.reported_as(curve.baseline),
                candidate.reported_as(curve.candidate),
            ],
            sizes: range.first.zip(range.last).map(|(first, last)| SizeRange { first, last }),
        });
        let images =
            [ImageCase::new(datasets[0], test.baseline)?, ImageCase::new(datasets[1], candidate)?];
        let line = format!(
            "{} compared with {}: {}",
            images[1].name,
            images[0].name,
            verdict_line(test, Verdict::Regressed)
        );
        Some(Self {
            kind: ProblemKind::Regression,
            line,
            images: images.to_vec(),
            slowdown,
            larger: Vec::new(),
        })
    }

    /// Beside the baseline, or if it is the baseline's own, beside the next image.
    fn of_one(
        kind: ProblemKind,
        report: &'a Report<'a>,
        dataset: &'a Dataset<'a>,
        case: &'a Case<'a>,
        what: &str,
    ) -> Option<Self> {
        let own = ImageCase::new(dataset, case)?;
        let mut others = report.gated.iter().filter(|other| !std::ptr::eq(*other, dataset));
        let other = others.next().and_then(|other| {
            ImageCase::new(other, other.cases.iter().find(|it| it.subject == case.subject)?)
        });
        let mut images = Vec::from_iter(other.into_iter().chain([own]));
        if std::ptr::eq(dataset, &report.gated[0]) {
            images.reverse();
        }
        let line = format!("{}: {}: {what}", own.name, case.title);
        Some(Self { kind, line, images, slowdown: None, larger: Vec::new() })
    }
}
