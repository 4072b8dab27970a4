//! Where a chart's places and values lie, as shares of its width and height, and which get a label.

use super::chart::{Chart, ChartAxis, Scale};
use crate::model::Bytes;
use crate::report::cell::Cell;

/// As many labels as a phone has room for.
const MAX_TICKS: usize = 7;
/// An interval that is this many times as wide as the largest change runs off the chart.
const INTERVAL_REACH: f64 = 3.0;

pub struct Axis {
    is_logarithmic: bool,
    /// The two ends, as logarithms if the axis is.
    span: [f64; 2],
    pub ticks: Vec<(f64, String)>,
    /// The share that lies before the first place, which is also half the width of a place's mark.
    pub margin: f64,
}

impl Axis {
    pub fn share(&self, value: f64) -> f64 {
        let bent = if self.is_logarithmic { value.log2() } else { value };
        (bent - self.span[0]) / (self.span[1] - self.span[0])
    }

    /// `places` rise, and there is one at least.
    pub fn of_places(chart: &Chart, places: &[f64]) -> Self {
        let is_logarithmic = chart.axis != ChartAxis::Names;
        let [first, last] = match is_logarithmic {
            true => [places[0].log2(), places[places.len() - 1].log2()],
            false => [0.0, chart.names.len().saturating_sub(1) as f64],
        };
        let margin = if is_logarithmic && first < last { (last - first) / 12.0 } else { 0.5 };
        let margin = margin.min(0.5);
        let ticks = match chart.axis {
            ChartAxis::Bytes => size_ticks(first, last),
            ChartAxis::Ranks | ChartAxis::Nodes => {
                thinned(places.iter().map(|count| (*count, count.to_string())).collect())
            }
            ChartAxis::Names => {
                let names = chart.names.iter().enumerate();
                thinned(names.map(|(at, name)| (at as f64, name.short.clone())).collect())
            }
        };
        let span = [first - margin, last + margin];
        Self { is_logarithmic, span, ticks, margin: margin / (span[1] - span[0]) }
    }

    pub fn of_values(chart: &Chart) -> Self {
        let spreads = chart.lines.iter().flat_map(|line| &line.points);
        let values = spreads.flat_map(|(_, spread)| [spread.min, spread.max]);
        let changes = chart.intervals.iter().map(|interval| interval.change);
        let (min, max) = extent(values.chain(changes).chain(chart.rules.iter().map(|rule| rule.0)));
        let [low, high] = match chart.scale {
            Scale::Logarithmic => [min / 1.1, max * 1.1 * (max / min).powf(0.05)],
            Scale::FromZero => [0.0, if max > 0.0 { max * 1.12 } else { 1.0 }],
            Scale::Change => {
                let reach = INTERVAL_REACH * max.max(-min);
                let ends = chart.intervals.iter().flat_map(|interval| interval.ends);
                let (min, max) = extent(ends.map(|end| end.clamp(-reach, reach)).chain([min, max]));
                [min - 0.12 * (max - min), max + 0.12 * (max - min)]
            }
        };
        let is_logarithmic = chart.scale == Scale::Logarithmic;
        let label = |tick: f64| match chart.scale {
            Scale::Change if tick > 0.0 => (tick, format!("+{}", brief(tick))),
            _ => (tick, brief(tick)),
        };
        let (ticks, span) = match is_logarithmic {
            true => (decade_ticks(low, high), [low.log2(), high.log2()]),
            false => (even_ticks(low, high), [low, high]),
        };
        Self { is_logarithmic, span, ticks: ticks.into_iter().map(label).collect(), margin: 0.0 }
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), it| (min.min(it), max.max(it)))
}

/// The last one stays, since it is the newest or the largest.
fn thinned<T>(ticks: Vec<T>) -> Vec<T> {
    let step = ticks.len().div_ceil(MAX_TICKS).max(1);
    Vec::from_iter(ticks.into_iter().rev().step_by(step).rev())
}

/// Between two exponents of two.
fn size_ticks(first: f64, last: f64) -> Vec<(f64, String)> {
    let powers = ((first - 0.01).ceil() as i32..=(last + 0.01).floor() as i32).map(f64::from);
    let powers = Some(thinned(powers.collect())).filter(|powers| powers.len() > 1);
    let tick = |power: f64| (power.exp2(), brief_size(Bytes((power.exp2() + 0.01) as u64)));
    powers.unwrap_or(vec![first, last]).into_iter().map(tick).collect()
}

/// `64K`
pub fn brief_size(size: Bytes) -> String {
    size.rounded().replace(' ', "").replace("iB", "").replace('B', "")
}

fn even_ticks(low: f64, high: f64) -> Vec<f64> {
    let rough = (high - low) / 5.0;
    let decade = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|it| it * decade).into_iter().find(|step| *step >= rough);
    let step = step.unwrap_or(10.0 * decade);
    let (first, last) = ((low / step).ceil() as i64, (high / step).floor() as i64);
    (first..=last).take(2 * MAX_TICKS).map(|at| at as f64 * step).collect()
}

/// Decades; with 2 and 5 between them where there are few; and even steps within one.
fn decade_ticks(low: f64, high: f64) -> Vec<f64> {
    let [first, last] = [low, high].map(|end| end.log10().clamp(-300.0, 300.0).floor() as i32);
    let inside = |factors: &[f64]| {
        let all =
            (first..=last).flat_map(|power| factors.iter().map(move |it| it * 10f64.powi(power)));
        Some(Vec::from_iter(all.filter(|tick| (low..=high).contains(tick))))
            .filter(|ticks| ticks.len() >= 3)
    };
    let ticks = inside(&[1.0]).or_else(|| inside(&[1.0, 2.0, 5.0]));
    ticks.map_or_else(|| even_ticks(low, high), thinned)
}

/// `0.25`, `2000`, `50k`
fn brief(value: f64) -> String {
    let (scaled, suffix) = match value.abs() {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let digits = Cell::significant(scaled).to_string();
    let has_point = digits.contains('.');
    let digits =
        if has_point { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_few() {
        let labels = |ticks: Vec<f64>| Vec::from_iter(ticks.into_iter().map(brief)).join(" ");
        assert_eq!(labels(even_ticks(0.0, 448.0)), "0 100 200 300 400");
        assert_eq!(labels(even_ticks(-0.31, 0.12)), "-0.3 -0.2 -0.1 0 0.1");
        assert_eq!(labels(decade_ticks(27.0, 150_000.0)), "100 1000 10k 100k");
        assert_eq!(labels(decade_ticks(9.0, 60.0)), "10 20 50");
        let sizes = Vec::from_iter(size_ticks(3.0, 33.0).into_iter().map(|tick| tick.1));
        assert_eq!(sizes, ["8", "256", "8K", "256K", "8M", "256M", "8G"]);
    }
}
