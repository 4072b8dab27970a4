//! What is drawn: cards of charts of lines.

use crate::analysis::{Curve, Spread, Verdict};
use crate::model::{Bytes, Metric};
use crate::report::tables::metric_heading;

#[derive(Default)]
pub struct Card {
    /// What the heat map's rows point to.
    pub id: Option<String>,
    pub title: String,
    pub subtitle: String,
    pub verdict: Option<Verdict>,
    pub notes: Vec<String>,
    /// Side by side, where there is room.
    pub charts: Vec<Chart>,
    /// Beneath those, over the same sizes.
    pub change: Option<Chart>,
    /// Shown on request.
    pub folded: Option<Chart>,
}

#[derive(Default)]
pub struct Chart {
    pub axis: ChartAxis,
    pub scale: Scale,
    pub label: String,
    pub lines: Vec<ChartLine>,
    /// The places on an axis of `Names`.
    pub names: Vec<PlaceName>,
    /// Segments of the axis to shade.
    pub marks: Vec<(f64, f64, Verdict)>,
    /// Levels to draw across the chart, rising, each with its name.
    pub rules: Vec<(f64, String)>,
    pub intervals: Vec<Interval>,
    /// Those of the charts that it lines up with.
    pub shared_places: Vec<f64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ChartAxis {
    #[default]
    Bytes,
    Ranks,
    Nodes,
    Names,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scale {
    #[default]
    Logarithmic,
    FromZero,
    /// In percent, on both sides of zero.
    Change,
}

#[derive(Clone)]
pub struct PlaceName {
    pub full: String,
    /// What fits beneath the axis.
    pub short: String,
}

/// A range's change and its interval, in percent, between two places.
pub struct Interval {
    pub places: [f64; 2],
    pub change: f64,
    pub ends: [f64; 2],
    pub verdict: Verdict,
}

#[derive(Default)]
pub struct ChartLine {
    pub name: String,
    /// Picks both its colour and its symbol.
    pub style: usize,
    /// Whether it is the ideal of the line of the same name, and so is drawn dashed.
    pub is_ideal: bool,
    pub points: Vec<(f64, Spread)>,
    /// Each launch's places and values. Without any, the spread is drawn as a band.
    pub launches: Vec<Vec<(f64, f64)>>,
}

impl Chart {
    pub fn new(metric: &Metric, axis: ChartAxis, lines: Vec<ChartLine>) -> Self {
        Self { axis, label: metric_heading(metric), lines, ..Self::default() }
    }

    /// Rising.
    pub fn places(&self) -> Vec<f64> {
        let own = self.lines.iter().flat_map(|line| &line.points).map(|point| point.0);
        let mut places = Vec::from_iter(own.chain(self.shared_places.iter().copied()));
        places.sort_by(f64::total_cmp);
        places.dedup();
        places
    }

    /// Curves over their sizes, or side by side if no curve has more than one.
    pub fn of_curves(curves: &[(String, usize, &Curve)]) -> Option<Self> {
        let first = curves.first()?.2;
        let is_flat =
            curves.iter().all(|(.., curve)| curve.sizes.len() == 1 && curve.sizes == first.sizes);
        let line = |(number, (name, style, curve)): (usize, &(String, usize, &Curve))| {
            let place = |at: usize| if is_flat { number as f64 } else { place_of(curve.sizes[at]) };
            let launch = |values: &[f64]| {
                let measured = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
                Vec::from_iter(measured.map(|(at, value)| (place(at), *value)))
            };
            let points = (0..curve.sizes.len()).map(|at| (place(at), curve.spread(at)));
            ChartLine {
                launches: curve.launches.iter().map(|it| launch(&it.values)).collect(),
                ..ChartLine::new(name.clone(), *style, points)
            }
        };
        let lines = curves.iter().enumerate().map(line).collect();
        let name = |name: &String| PlaceName {
            full: name.clone(),
            short: ending(name, CHARACTERS_ACROSS / curves.len()),
        };
        let names = curves.iter().filter(|_| is_flat).map(|(it, ..)| name(it)).collect();
        let axis = if is_flat { ChartAxis::Names } else { ChartAxis::Bytes };
        // Times span many decades. A loss of half the bandwidth must look like half.
        let is_linear = is_flat || first.is_higher_better() == Some(true);
        let scale = if is_linear { Scale::FromZero } else { Scale::Logarithmic };
        Some(Self { names, scale, ..Self::new(&first.metric, axis, lines) })
    }
}

/// On a phone.
const CHARACTERS_ACROSS: usize = 42;

/// Names that are alike mostly differ at their ends.
fn ending(name: &str, characters: usize) -> String {
    match name.char_indices().nth_back(characters.max(2) - 2) {
        Some((start, _)) if start > 1 => format!("\u{2026}{}", &name[start..]),
        _ => name.to_owned(),
    }
}

/// An empty message has no logarithm, so it stands one step before a byte.
pub fn place_of(size: Option<Bytes>) -> f64 {
    size.map_or(1.0, |size| (size.0 as f64).max(0.5))
}

pub fn exactly(value: f64) -> Spread {
    Spread { median: value, min: value, max: value }
}

impl ChartLine {
    pub fn new(name: String, style: usize, points: impl Iterator<Item = (f64, Spread)>) -> Self {
        Self { name, style, points: points.collect(), ..Self::default() }
    }
}
