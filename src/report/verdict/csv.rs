//! Verdicts as CSV: a row for each range of sizes, for each remark on a whole test, for each ranked
//! node, for each result that is broken or impossible, and for each point of a scaling study.

use std::io::{self, Write};

use super::contents::Report;
use crate::analysis::assess::Assessment;
use crate::analysis::ranking::{RankedNode, RankedTest};
use crate::analysis::scaling::{Scaling, ScalingPoint};
use crate::analysis::{CurveResult, Dataset, RangeResult, Verdict};
use crate::report::cell::{Cell, row};
use crate::report::format::Format;
use crate::report::ranking::words;
use crate::report::scaling;
use crate::report::sheet::Sheet;

/// Scripts are written against these; new columns go at the end.
const HEADER: &str = "base,new,benchmark,nodes,ranks,placement,variant,verdict,series,metric,first_size_bytes,last_size_bytes,change_percent,low_percent,high_percent,basis,base_runs,new_runs,repeats_needed,note";
const OF_SCALING: [&str; 5] = ["scaling", "value", "unit", "speedup", "efficiency_percent"];

pub fn write(out: &mut dyn Write, report: &Report, has_detail: bool) -> io::Result<()> {
    let mut sheet = Sheet::new(&Vec::from_iter(HEADER.split(',')));
    for comparison in &report.comparisons {
        for test in &comparison.tests {
            let subject = &test.baseline.subject;
            let start = row![
                &comparison.baseline.name,
                &comparison.candidate.name,
                &subject.benchmark,
                subject.nodes,
                subject.ranks,
                subject.placement,
                &test.baseline.variant
            ];
            for (verdict, remark) in &test.remarks {
                let runs = [
                    test.baseline.usable.len(),
                    test.candidate.map_or(0, |candidate| candidate.usable.len()),
                ];
                let end = row![runs[0], runs[1], Cell::Empty, remark];
                let no_range = vec![Cell::Empty; sheet.header.len() - start.len() - 1 - end.len()];
                sheet.add([start.clone(), row![verdict.name()], no_range, end].concat());
            }
            for curve in &test.curves {
                for range in &curve.ranges {
                    let is_creep = test.jobs.is_creep() && range.verdict == Verdict::Regressed;
                    let note = row![is_creep.then_some("creep")];
                    sheet.add([start.clone(), range_cells(curve, range), note].concat());
                }
            }
        }
    }
    for test in report.ranking().iter().flat_map(|ranking| &ranking.tests) {
        test.nodes.iter().for_each(|node| sheet.add(node_cells(test, node)));
    }
    for assessment in report.assessments.iter().filter(|each| each.grade.fails()) {
        sheet.add(assessment_cells(assessment));
    }
    sheet.header.extend(OF_SCALING.map(String::from));
    sheet.rows.iter_mut().for_each(|row| row.resize(sheet.header.len(), Cell::Empty));
    for line in if has_detail { report.scaling() } else { report.scaling_study() } {
        let dataset = report.datasets[line.dataset];
        line.points.iter().for_each(|point| sheet.add(scaling_cells(dataset, &line, point)));
    }
    sheet.write(out, Format::Csv)
}

fn scaling_cells(dataset: &Dataset, line: &Scaling, point: &ScalingPoint) -> Vec<Cell> {
    let case = &dataset.cases[point.case];
    let start = row![
        scaling::layout(&line.reference),
        &dataset.name,
        line.benchmark,
        point.nodes,
        point.ranks,
        case.subject.placement,
        &case.variant,
        Cell::Empty,
        &line.label,
        &*line.metric.name,
        point.size,
        point.size
    ];
    let end = row![
        case.usable.len(),
        Cell::Empty,
        Cell::Empty,
        line.kind.to_string(),
        point.rate.median,
        line.metric.unit.symbol(),
        Cell::rounded(Some(point.speedup), 4),
        Cell::rounded(point.efficiency, 2)
    ];
    [start, vec![Cell::Empty; 5], end].concat()
}

fn assessment_cells(each: &Assessment) -> Vec<Cell> {
    let (subject, curve) = (&each.case.subject, each.reading.map(|reading| reading.curve));
    let size = each.reading.map(|reading| reading.size);
    row![
        "ceiling",
        &each.dataset.name,
        &subject.benchmark,
        each.nodes,
        subject.ranks,
        subject.placement,
        &each.case.variant,
        each.grade.to_string(),
        curve.map(|curve| &curve.series),
        curve.map(|curve| &*curve.metric.name),
        size,
        size,
        Cell::rounded(each.share().map(|share| 100.0 * (share - 1.0)), 2),
        Cell::Empty,
        Cell::Empty,
        Cell::Empty,
        Cell::Empty,
        each.case.usable.len(),
        Cell::Empty,
        &each.reason
    ]
}

fn node_cells(test: &RankedTest, node: &RankedNode) -> Vec<Cell> {
    let (subject, figure) = (&node.case.subject, node.figure.map(|at| &test.figures[at]));
    let change = figure.zip(node.excess).map(|(figure, excess)| figure.change_percent(excess));
    let notes = [Some(words::evidence(test, node)), words::doubt(test)].into_iter().flatten();
    row![
        "median node",
        &test.dataset.name,
        &subject.benchmark,
        subject.nodes,
        subject.ranks,
        subject.placement,
        &node.case.variant,
        node.rank.name(),
        figure.map(|figure| figure.series),
        figure.map(|figure| &*figure.metric.name),
        figure.and_then(|figure| figure.sizes[0]),
        figure.and_then(|figure| figure.sizes[1]),
        Cell::rounded(change, 2),
        Cell::Empty,
        Cell::Empty,
        Cell::Empty,
        Cell::Empty,
        node.case.usable.len(),
        Cell::Empty,
        Vec::from_iter(notes).join("; ")
    ]
}

fn range_cells(curve: &CurveResult, range: &RangeResult) -> Vec<Cell> {
    let [low, high] =
        [0, 1].map(|end| Cell::rounded(range.interval.map(|interval| interval[end]), 2));
    row![
        range.verdict.name(),
        &curve.baseline.series,
        &*curve.reported.metric.name,
        range.first,
        range.last,
        Cell::rounded(Some(range.change), 2),
        low,
        high,
        range.basis.name(),
        curve.baseline.launches.len(),
        curve.candidate.launches.len(),
        range.repeats_needed
    ]
}
