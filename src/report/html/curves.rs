//! A card for each series of each test, with a line for each dataset.

use std::collections::HashSet;

use rayon::prelude::*;

use super::assessment::Ceilings;
use super::chart::{
    Card, Chart, ChartAxis, ChartLine, Interval, PlaceName, Scale, exactly, place_of,
};
use crate::analysis::scaling::Scaling;
use crate::analysis::{Case, Curve, CurveResult, RangeResult};
use crate::report::verdict::{Report, change, words};

pub fn card_id(comparison: usize, test: usize, curve: usize) -> String {
    format!("curve-{comparison}-{test}-{curve}")
}

/// Those that were compared, worst first, and then all others.
pub fn cards(report: &Report, scaling: &[Scaling], ceilings: &Ceilings) -> Vec<Card> {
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
                let card = Card { id, ..card(&cases, tested.baseline, ceilings) };
                with_verdict(card, tested, test.threshold_percent, style)
            })
        }));
        let tested = comparison.tests.iter().flat_map(|test| &test.curves);
        shown.extend(
            tested.flat_map(|curve| [curve.baseline, curve.candidate].map(std::ptr::from_ref)),
        );
    }
    // A workload has one size, so its own chart would be one dot. The charts of scaling have that dot.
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

/// The series' rate, and folded away beneath it, the time that it comes from.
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
    // The change beneath is in the metric that the verdict names.
    let (shown, folded) = match case.reported_as(first) {
        reported if reported.is_like(first) => (first, rate),
        reported => (reported, Some(first)),
    };
    Card {
        title: case.title.clone(),
        subtitle: first.series.to_string(),
        charts: chart(shown).into_iter().collect(),
        folded: folded.and_then(chart),
        ..Card::default()
    }
}

fn with_verdict(mut card: Card, tested: &CurveResult, threshold: f64, style: usize) -> Card {
    let changes = tested.ranges.iter().filter(|range| range.verdict.is_change());
    let marks = changes.map(|range| (place_of(range.first), place_of(range.last), range.verdict));
    let charts = card.charts.iter_mut().chain(&mut card.folded);
    for chart in charts.filter(|chart| chart.axis == ChartAxis::Bytes) {
        chart.marks.extend(marks.clone());
        chart.shared_places.extend(tested.points.iter().map(|point| place_of(point.size)));
    }
    let note = |range| {
        let needed = Some(words::repeats_needed(range)).filter(|needed| !needed.is_empty());
        let advice = needed.map(|needed| format!("; needs {needed} repeats")).unwrap_or_default();
        format!("{}: {}{advice}", range.verdict.name(), change::of_range(tested, range))
    };
    Card {
        verdict: Some(tested.verdict()),
        notes: tested.ranges.iter().map(note).collect(),
        change: card.charts.first().map(|above| change_chart(tested, above, threshold, style)),
        ..card
    }
}

/// A dot for each size, and a bar for each range with its interval.
fn change_chart(tested: &CurveResult, above: &Chart, threshold: f64, style: usize) -> Chart {
    let is_flat = above.axis == ChartAxis::Names;
    let place = |size| if is_flat { 0.0 } else { place_of(size) };
    let points = tested.points.iter().map(|point| (place(point.size), exactly(point.change)));
    let interval = |range: &RangeResult| Interval {
        places: [place(range.first), place(range.last)],
        change: range.change,
        ends: range.interval.unwrap_or([range.change; 2]),
        verdict: range.verdict,
    };
    let name = PlaceName { full: "the candidate".to_owned(), short: String::new() };
    Chart {
        axis: above.axis,
        scale: Scale::Change,
        label: format!("change in {} (%)", tested.reported.metric.name),
        lines: vec![ChartLine::new("change".to_owned(), style, points)],
        names: vec![name],
        shared_places: above.places().into_iter().filter(|_| !is_flat).collect(),
        rules: [-threshold, threshold].map(|level| (level, String::new())).to_vec(),
        intervals: tested.ranges.iter().map(interval).collect(),
        ..Chart::default()
    }
}
