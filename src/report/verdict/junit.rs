//! Verdicts as JUnit XML: a test case for each test.

use std::io::{self, Write};

use super::contents::Report;
use super::words;
use crate::analysis::assess::Assessment;
use crate::analysis::ranking::{NodeRank, RankedNode, RankedTest};
use crate::analysis::scaling::{Scaling, ScalingPoint};
use crate::analysis::{Case, Comparison, Dataset, Progress, TestResult, Verdict, tally, wire};
use crate::report::{ranking, scaling};
use crate::util::text::markup;

pub struct TestSuite {
    pub name: String,
    pub cases: Vec<TestCase>,
}

impl TestSuite {
    pub fn unfinished(progress: Progress) -> Self {
        let case = TestCase {
            class: "fabricbench".to_owned(),
            name: "every step ran".to_owned(),
            ending: JunitStatus::Failed,
            message: words::unfinished(progress),
            details: Vec::new(),
        };
        Self { name: "unfinished".to_owned(), cases: vec![case] }
    }
}

pub struct TestCase {
    pub class: String,
    pub name: String,
    pub ending: JunitStatus,
    pub message: String,
    pub details: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JunitStatus {
    Passed,
    Skipped,
    Failed,
}

impl JunitStatus {
    pub fn inconclusive(is_strict: bool) -> Self {
        if is_strict { Self::Failed } else { Self::Skipped }
    }
}

pub fn write_report(out: &mut dyn Write, report: &Report, is_strict: bool) -> io::Result<()> {
    let suite = |comparison: &Comparison| TestSuite {
        name: format!("{} against {}", comparison.candidate.name, comparison.baseline.name),
        cases: comparison.tests.iter().map(|test| test_case(test, is_strict)).collect(),
    };
    let of_runs = |dataset: &Dataset| TestSuite {
        name: format!("runs of {}", dataset.name),
        cases: dataset.cases.iter().map(|case| runs_case(case, is_strict)).collect(),
    };
    let suites = report.comparisons.iter().map(suite).chain(report.gated.iter().map(of_runs));
    let ranked = report.ranking().into_iter().flat_map(|ranking| &ranking.tests);
    let suites = suites.chain(ranked.map(|test| ranked_suite(test, is_strict)));
    let suites = suites.chain(assessed_suite(&report.assessments)).chain(scaling_suite(report));
    write(
        out,
        &Vec::from_iter(report.unfinished().map(TestSuite::unfinished).into_iter().chain(suites)),
    )
}

/// No figure of scaling fails a report, so its cases only carry the figures.
fn scaling_suite(report: &Report) -> Option<TestSuite> {
    let case = |line: &Scaling| {
        let point = |point: &ScalingPoint| {
            let efficiency = point.efficiency.map(|percent| format!(", efficiency {percent:.0}%"));
            format!(
                "{}: speed-up {:.2}{}",
                scaling::layout(point),
                point.speedup,
                efficiency.unwrap_or_default()
            )
        };
        TestCase {
            class: line.benchmark.to_owned(),
            name: scaling::title(line, &report.datasets),
            ending: JunitStatus::Passed,
            message: String::new(),
            details: line.points.iter().map(point).collect(),
        }
    };
    let cases = Vec::from_iter(report.scaling_study().iter().map(case));
    (!cases.is_empty()).then(|| TestSuite { name: "scaling".to_owned(), cases })
}

fn assessed_suite(assessments: &[Assessment]) -> Option<TestSuite> {
    let case = |each: &Assessment| TestCase {
        class: each.case.subject.benchmark.clone(),
        name: format!("{}: {}", each.dataset.name, each.case.title),
        ending: if each.grade.fails() { JunitStatus::Failed } else { JunitStatus::Passed },
        message: format!("{}: {}", each.grade, each.reason),
        details: [format!("{}: {}", each.grade, each.reason)]
            .into_iter()
            .chain(each.remarks.clone())
            .collect(),
    };
    let cases = Vec::from_iter(assessments.iter().map(case));
    (!cases.is_empty()).then(|| TestSuite { name: "assessment".to_owned(), cases })
}

fn ranked_suite(test: &RankedTest, is_strict: bool) -> TestSuite {
    let case = |node: &RankedNode| TestCase {
        class: node.case.subject.benchmark.clone(),
        name: node.name.to_owned(),
        ending: match node.rank {
            NodeRank::Healthy if test.doubt.is_none() => JunitStatus::Passed,
            NodeRank::Healthy | NodeRank::Inconclusive => JunitStatus::inconclusive(is_strict),
            NodeRank::NotTested | NodeRank::Broken | NodeRank::Slow | NodeRank::Failed => {
                JunitStatus::Failed
            }
        },
        message: format!("{}: {}", node.rank.name(), ranking::words::evidence(test, node)),
        details: Vec::from_iter(ranking::words::doubt(test)),
    };
    let name = format!("nodes in {}", ranking::words::title(test));
    TestSuite { name, cases: test.nodes.iter().map(case).collect() }
}

fn runs_case(case: &Case, is_strict: bool) -> TestCase {
    let (ending, message) = match &case.usable[..] {
        _ if case.failed.iter().any(|run| run.stands()) => (JunitStatus::Failed, tally(case)),
        _ if !case.unmeasured.is_empty() => {
            (JunitStatus::Skipped, case.unmeasured[0].cause().to_owned())
        }
        [] => (JunitStatus::Skipped, "it has yet to run".to_owned()),
        _ if !wire::unproven(case).is_empty() => {
            let path = wire::unproven_path([case]);
            (JunitStatus::inconclusive(is_strict), format!("nothing shows that it used {path}"))
        }
        _ => (JunitStatus::Passed, String::new()),
    };
    let details = case.failed.iter().map(|run| run.source.clone()).collect();
    TestCase {
        class: case.subject.benchmark.clone(),
        name: case.title.clone(),
        ending,
        message,
        details,
    }
}

fn test_case(test: &TestResult, is_strict: bool) -> TestCase {
    let verdict = test.verdict();
    let ending = match verdict {
        Verdict::Regressed => JunitStatus::Failed,
        Verdict::Inconclusive => JunitStatus::inconclusive(is_strict),
        Verdict::Improved | Verdict::Unchanged => JunitStatus::Passed,
    };
    let mut details: Vec<_> = test
        .remarks
        .iter()
        .map(|(verdict, remark)| format!("{}: {remark}", verdict.name()))
        .collect();
    for curve in &test.curves {
        details.extend(curve.ranges.iter().map(|range| {
            let change = super::change::of_range(curve, range);
            format!("{}: {change} {}", range.verdict.name(), curve.baseline.series)
        }));
    }
    TestCase {
        class: test.baseline.subject.benchmark.clone(),
        name: test.baseline.title.clone(),
        ending,
        message: format!("{}: {}", verdict.name(), words::verdict_line(test, verdict)),
        details,
    }
}

pub fn write(out: &mut dyn Write, suites: &[TestSuite]) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    let all: Vec<_> = suites.iter().flat_map(|suite| &suite.cases).collect();
    writeln!(out, "<testsuites name=\"fabricbench\" {}>", counts(&all))?;
    for TestSuite { name, cases } in suites {
        writeln!(
            out,
            "  <testsuite name=\"{}\" {}>",
            markup(name),
            counts(&Vec::from_iter(cases))
        )?;
        for case in cases {
            let [class, name, message] =
                [&case.class, &case.name, &case.message].map(|text| markup(text));
            let details = Vec::from_iter(case.details.iter().map(|line| markup(line))).join("\n");
            let body = match case.ending {
                JunitStatus::Failed => {
                    format!("<failure message=\"{message}\">{details}</failure>")
                }
                JunitStatus::Skipped => {
                    format!("<skipped message=\"{message}\"/><system-out>{details}</system-out>")
                }
                JunitStatus::Passed => format!("<system-out>{details}</system-out>"),
            };
            writeln!(out, "    <testcase classname=\"{class}\" name=\"{name}\">{body}</testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn counts(cases: &[&TestCase]) -> String {
    let [failures, skipped] = [JunitStatus::Failed, JunitStatus::Skipped]
        .map(|ending| cases.iter().filter(|case| case.ending == ending).count());
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\"", cases.len())
}
