//! A card for each curve across the versions, at the sizes that tell the most.

use indexmap::IndexSet;

use super::chart::{Card, Chart, ChartAxis, ChartLine};
use crate::analysis::trend::{ChangePoint, History, Trend, TrendEntry};
use crate::model::Bytes;
use crate::report::cell::Cell;
use crate::report::verdict::words;

const MAX_SIZES: usize = 2;

pub fn cards(history: &History) -> Vec<Card> {
    history.trends.iter().map(|trend| card(history, trend)).collect()
}

fn card(history: &History, trend: &Trend) -> Card {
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
    let mut sizes: IndexSet<_> = of_change_points.chain([all[0], all[all.len() - 1]]).collect();
    sizes.truncate(MAX_SIZES);
    sizes.sort();
    let chart = |size: Option<Bytes>| {
        // Small sizes print a rate of zero, and are better known by their time.
        let is_reported = trend.reported_as.position(size).is_some()
            && size != all[0]
            && !trend.reported_as.is_like(&trend.tested);
        let like = if is_reported { &trend.reported_as } else { &trend.tested };
        let point = |entry: &TrendEntry| {
            let curve = if is_reported { entry.reported_as.as_ref()? } else { &entry.tested };
            Some((entry.version as f64, curve.spread(size)?))
        };
        let name = size.map_or_else(
            || like.metric.name.to_string(),
            |size| Cell::size(Some(size)).to_string(),
        );
        let here = ranges().filter(|(_, range)| (range.first..=range.last).contains(&size));
        Chart {
            names: (1..)
                .zip(&history.versions)
                .map(|(at, version)| format!("{at}. {}", version.overview.name))
                .collect(),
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
            is_linear: true,
            ..Chart::new(
                &like.metric,
                ChartAxis::Names,
                vec![ChartLine::new(name, 0, trend.entries.iter().filter_map(point))],
            )
        }
    };
    let note = |(change_point, range): (&ChangePoint, _)| {
        let change = words::change(&trend.reported_as.metric.name, range);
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
