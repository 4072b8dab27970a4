//! A card for each curve across the versions, at the sizes that tell the most.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::chart::{Card, Chart, ChartAxis, ChartLine, PlaceName, Scale};
use crate::analysis::trend::{ChangePoint, History, Trend, Version};
use crate::model::Bytes;
use crate::report::tables::metric_heading;
use crate::report::verdict::change;

const MAX_SIZES: usize = 2;

pub fn cards(history: &History) -> Vec<Card> {
    let names = names(history);
    history.trends.iter().map(|trend| card(history, trend, &names)).collect()
}

/// A version is known by its day, or by its number if some share a day.
fn names(history: &History) -> Vec<PlaceName> {
    let day = |version: &Version| Some(version.overview.time?.strftime("%b %-d").to_string());
    let mut seen = HashSet::new();
    let has_days = history.versions.iter().all(|version| {
        version
            .overview
            .time
            .is_some_and(|time| seen.insert((version.series, time.strftime("%F").to_string())))
    });
    let name = |(number, version): (usize, &Version)| PlaceName {
        full: format!("{number}. {}", version.overview.name),
        short: day(version).filter(|_| has_days).unwrap_or_else(|| number.to_string()),
    };
    (1..).zip(&history.versions).map(name).collect()
}

fn card(history: &History, trend: &Trend, names: &[PlaceName]) -> Card {
    let ranges = || {
        trend.change_points.iter().flat_map(|change_point| {
            change_point.ranges.iter().map(move |range| (change_point, range))
        })
    };
    let all = &trend.entries[trend.entries.len() - 1].tested.sizes;
    let middle = |first: Option<Bytes>, last| {
        let inside: Vec<_> = all.iter().filter(|size| (first..=last).contains(size)).collect();
        inside.get(inside.len() / 2).map_or(first, |size| **size)
    };
    let of_change_points = ranges().map(|(_, range)| middle(range.first, range.last));
    let mut sizes: IndexSet<_> = of_change_points.chain([all[all.len() - 1], all[0]]).collect();
    sizes.truncate(MAX_SIZES);
    let chart = |size: Option<Bytes>| {
        // Small sizes print a rate of zero, and are better known by their time.
        let is_reported = trend.reported_as.position(size).is_some()
            && size != all[0]
            && !trend.reported_as.is_like(&trend.tested);
        let like = if is_reported { &trend.reported_as } else { &trend.tested };
        let curves = trend.entries.iter().filter_map(|entry| {
            let curve = if is_reported { entry.reported_as.as_ref()? } else { &entry.tested };
            Some((entry.version as f64, curve))
        });
        let points = curves.clone().filter_map(|(place, it)| Some((place, it.spread(size)?)));
        let launches = curves.flat_map(|(place, curve)| {
            curve
                .values(size)
                .filter(|value| !value.is_nan())
                .map(move |value| vec![(place, value)])
        });
        let at = size.map(|size| format!(" at {}", size.rounded())).unwrap_or_default();
        let here = ranges().filter(|(_, range)| (range.first..=range.last).contains(&size));
        Chart {
            names: names.to_vec(),
            marks: here
                .map(|(change_point, range)| {
                    let first = if change_point.is_creep {
                        change_point.after + 1
                    } else {
                        change_point.version
                    };
                    (first as f64, change_point.version as f64, range.verdict)
                })
                .collect(),
            scale: Scale::FromZero,
            label: format!("{}{at}", metric_heading(&like.metric)),
            axis: ChartAxis::Names,
            lines: vec![ChartLine {
                launches: launches.collect(),
                ..ChartLine::new("median".to_owned(), 1, points)
            }],
            ..Chart::default()
        }
    };
    let note = |(change_point, range): (&ChangePoint, _)| {
        let change = change::of_change_point(trend, change_point, range);
        format!(
            "{} {} {}: {change}",
            range.verdict.name(),
            if change_point.is_creep { "by creep up to" } else { "at" },
            history.versions[change_point.version].overview.name
        )
    };
    // Each series has a card of its own for the same test.
    let latest = &history.versions[trend.entries[trend.entries.len() - 1].version];
    let is_only_series = history.versions.iter().all(|version| version.series == latest.series);
    Card {
        title: match is_only_series {
            true => trend.title.clone(),
            false => format!("{}, up to {}", trend.title, latest.overview.name),
        },
        subtitle: trend.tested.series.to_string(),
        verdict: ranges().map(|(_, range)| range.verdict).max(),
        notes: ranges().map(note).collect(),
        charts: sizes.into_iter().map(chart).collect(),
        ..Card::default()
    }
}
