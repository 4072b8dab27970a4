//! A card for each series of each test, with a line for each dataset.

use std::collections::HashSet;

use rayon::prelude::*;

use super::assessment::Ceilings;
use super::chart::{Card, Chart, ChartAxis};
use crate::analysis::{Case, Curve, CurveResult};
use crate::report::verdict::{Report, words};

pub fn card_id(comparison: usize, test: usize, curve: usize) -> String {
    format!("curve-{comparison}-{test}-{curve}")
}

/// Those that were compared, worst first, and then all others.
pub fn cards(report: &Report, ceilings: &Ceilings) -> Vec<Card> {
    let (mut cards, mut shown) = (Vec::new(), HashSet::new());
    for (number, comparison) in report.comparisons.iter().enumerate() {
        let style = report
            .datasets
            .iter()
            .position(|dataset| std::ptr::eq(*dataset, comparison.candidate))
            .unwrap_or(1)
            .max(1);
        cards.par_extend(comparison.tests.par_iter().enumerate().flat_map_iter(|(place, test)| {
            let tested = test
                .candidate
                .into_iter()
                .flat_map(|candidate| test.curves.iter().map(move |curve| (candidate, curve)));
            tested.enumerate().map(move |(at, (candidate, tested))| {
                let cases = [
                    (&*comparison.baseline.name, 0, test.baseline),
                    (&comparison.candidate.name, style, candidate),
                ];
                let id = Some(card_id(number, place, at));
                with_verdict(Card { id, ..card(&cases, tested.baseline, ceilings) }, tested)
            })
        }));
        let tested = comparison.tests.iter().flat_map(|test| &test.curves);
        shown.extend(
            tested.flat_map(|curve| [curve.baseline, curve.candidate].map(std::ptr::from_ref)),
        );
    }
    // A workload has one size, so its own chart would be one dot. The charts of scaling have that dot.
    let scaling = report.scaling();
    let of_workloads = scaling.iter().filter(|line| line.metric.unit.is_of_problem());
    let points = of_workloads.flat_map(|line| line.points.iter().map(|it| (line.dataset, it.case)));
    let in_scaling = HashSet::<_>::from_iter(points);
    for (style, dataset) in report.datasets.iter().enumerate() {
        for (_, case) in
            dataset.cases.iter().enumerate().filter(|(at, _)| !in_scaling.contains(&(style, *at)))
        {
            let is_left =
                |curve: &&Curve| curve.is_tested() && !shown.contains(&std::ptr::from_ref(*curve));
            let left = case.curves.iter().filter(is_left);
            cards.extend(left.map(|curve| card(&[(&dataset.name, style, case)], curve, ceilings)));
        }
    }
    cards
}

/// The series' first metric, and beside it its rate.
fn card(cases: &[(&str, usize, &Case)], first: &Curve, ceilings: &Ceilings) -> Card {
    let case = cases[0].2;
    let has_metrics =
        case.curves.iter().any(|curve| curve.series == first.series && !curve.is_tested());
    let rate = case.rate(&first.series).filter(|rate| has_metrics && !rate.is_like(first));
    let chart = |like: &Curve| {
        let curves = cases.iter().filter_map(|(name, style, case)| {
            Some((
                (*name).to_owned(),
                *style,
                case.curves.iter().find(|curve| curve.is_like(like))?,
            ))
        });
        let rules = ceilings.rules(cases.iter().map(|(.., case)| *case), &like.metric);
        Some(Chart { rules, ..Chart::of_curves(&Vec::from_iter(curves))? })
    };
    Card {
        title: case.title.clone(),
        subtitle: first.series.to_string(),
        charts: [first].into_iter().chain(rate).filter_map(chart).collect(),
        ..Card::default()
    }
}

fn with_verdict(mut card: Card, tested: &CurveResult) -> Card {
    let changes = tested.ranges.iter().filter(|range| range.verdict.is_change());
    let marks = changes
        .filter_map(|range| Some((range.first?.0 as f64, range.last?.0 as f64, range.verdict)));
    for chart in card.charts.iter_mut().filter(|chart| matches!(chart.axis, ChartAxis::Bytes)) {
        chart.marks.extend(marks.clone());
    }
    let note = |range| {
        let needed = Some(words::repeats_needed(range)).filter(|needed| !needed.is_empty());
        let advice = needed.map(|needed| format!("; needs {needed} repeats")).unwrap_or_default();
        format!("{}: {}{advice}", range.verdict.name(), words::change(tested.metric, range))
    };
    Card {
        verdict: Some(tested.verdict()),
        notes: tested.ranges.iter().map(note).collect(),
        ..card
    }
}
