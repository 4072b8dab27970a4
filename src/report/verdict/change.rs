//! A range's change in words: `64 MiB-1 GiB, busbw 145 to 121 GB/s at 1 GiB, -17% [-18, -16]`.

use crate::analysis::trend::{ChangePoint, Trend};
use crate::analysis::{Basis, CurveResult, Point, RangeResult};
use crate::model::{Bytes, Metric};
use crate::report::cell::Cell;

/// A size that changed this many times as much as its range is named.
const PEAK: f64 = 1.25;
/// In percentage points, between a range's change and that of the size which stands for it.
const MAX_DISTANCE: f64 = 0.5;
const DIGITS: usize = 3;

/// The baseline's and the candidate's value at one size.
#[derive(Clone, Copy)]
struct Example {
    size: Option<Bytes>,
    values: [f64; 2],
}

impl Example {
    /// A range's change is that of its median size, so the figures are those of a size that changed
    /// as much. Of several, the largest says the most about a link.
    fn of(range: &RangeResult, all: impl DoubleEndedIterator<Item = Self>) -> Option<Self> {
        let shown = percent(range.change, range.change);
        let distance = |it: &Self| {
            let own = 100.0 * (it.values[1] / it.values[0] - 1.0);
            let reads_alike = percent(own, range.change) == shown;
            if reads_alike { 0.0 } else { (own - range.change).abs() }
        };
        let usable = all.rev().filter(|it| it.values.iter().all(|value| value.is_normal()));
        let (distance, nearest) =
            usable.map(|it| (distance(&it), it)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        // Where sizes scatter around no change, none of them stands for the range.
        let is_slight = !range.verdict.is_change() && !range.is_suspect;
        (!is_slight || distance <= MAX_DISTANCE.max(range.change.abs() / 2.0)).then_some(nearest)
    }

    fn of_point(curve: &CurveResult, point: &Point) -> Self {
        Self { size: point.size, values: curve.reported_levels(point) }
    }

    /// `145 to 121 GB/s`
    fn figures(self, metric: &Metric) -> String {
        let [before, now] = self.values.map(|value| Cell::with_digits(value, DIGITS));
        format!("{before} to {now} {}", metric.unit.symbol()).trim_end().to_owned()
    }
}

fn example(curve: &CurveResult, range: &RangeResult) -> Option<Example> {
    let points = curve.points[range.places.clone()].iter();
    Example::of(range, points.map(|point| Example::of_point(curve, point)))
}

pub fn of_range(curve: &CurveResult, range: &RangeResult) -> String {
    sentence(&curve.reported.metric, range, example(curve, range))
}

/// `145 to 121 GB/s at 1 GiB`
pub fn figures(curve: &CurveResult, range: &RangeResult) -> String {
    placed(&curve.reported.metric, range, example(curve, range)).unwrap_or_default()
}

/// `145 to 121 GB/s, -17%`
pub fn of_point(curve: &CurveResult, point: &Point) -> String {
    let figures = Example::of_point(curve, point).figures(&curve.reported.metric);
    format!("{figures}, {}%", percent(point.change, point.change))
}

/// With the medians of the last version before it and of the first after it.
pub fn of_change_point(trend: &Trend, change: &ChangePoint, range: &RangeResult) -> String {
    let curve = |version: usize| {
        let entry = trend.entries.iter().find(|entry| entry.version == version)?;
        let is_tested = trend.reported_as.is_like(&trend.tested);
        if is_tested { Some(&entry.tested) } else { entry.reported_as.as_ref() }
    };
    let example = curve(change.after).zip(curve(change.version)).and_then(|(before, now)| {
        let sizes = now.sizes.iter().filter(|size| (range.first..=range.last).contains(size));
        let example = |size: &Option<Bytes>| {
            let values = [before.spread(*size)?.median, now.spread(*size)?.median];
            Some(Example { size: *size, values })
        };
        Example::of(range, sizes.filter_map(example))
    });
    sentence(&trend.reported_as.metric, range, example)
}

fn placed(metric: &Metric, range: &RangeResult, example: Option<Example>) -> Option<String> {
    let figures = example?.figures(metric);
    Some(match range.first == range.last {
        true => figures,
        false => format!("{figures} at {}", Cell::size(example?.size)),
    })
}

fn sentence(metric: &Metric, range: &RangeResult, example: Option<Example>) -> String {
    let sizes = Some(sizes(range)).filter(|sizes| !sizes.is_empty()).map(|sizes| sizes + ", ");
    let figures = placed(metric, range, example).map(|figures| figures + ", ").unwrap_or_default();
    format!("{}{} {figures}{}", sizes.unwrap_or_default(), metric.name, effect(range))
}

/// A range's change is its median size's, which can be far from its worst.
pub fn peak(curve: &CurveResult, range: &RangeResult) -> Option<String> {
    let times = |point: &&Point| (point.change / 100.0).ln_1p() / (range.change / 100.0).ln_1p();
    let points = curve.points[range.places.clone()].iter();
    let point =
        points.filter(|point| times(point) > PEAK).max_by(|a, b| times(a).total_cmp(&times(b)))?;
    let is_reported =
        range.verdict.is_change() && range.basis != Basis::Relative && range.places.len() > 1;
    is_reported.then(|| format!("most at {}: {}", Cell::size(point.size), of_point(curve, point)))
}

pub fn sizes(range: &RangeResult) -> String {
    match range.first == range.last {
        true => Cell::size(range.first).to_string(),
        false => format!("{}-{}", Cell::size(range.first), Cell::size(range.last)),
    }
}

/// With a decimal where the `change` that it belongs to is under 10%.
pub fn percent(value: f64, change: f64) -> String {
    let shown = format!("{value:+.*}", usize::from(change.abs() < 9.95));
    if shown == "-0.0" { "+0.0".to_owned() } else { shown }
}

pub fn effect(range: &RangeResult) -> String {
    let shown = |value| percent(value, range.change);
    let interval = range.interval.map(|[low, high]| format!(" [{}, {}]", shown(low), shown(high)));
    let basis = if range.basis == Basis::Relative { " relative to its other sizes" } else { "" };
    format!("{}%{}{basis}", shown(range.change), interval.unwrap_or_default())
}
