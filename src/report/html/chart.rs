//! What the page's script draws: cards of charts of lines.

use serde::Serialize;

use crate::analysis::{Curve, Spread, Verdict};
use crate::model::Metric;
use crate::report::tables::metric_heading;

#[derive(Default, Serialize)]
pub struct Card {
    /// What the heat map's rows point to.
    pub id: Option<String>,
    pub title: String,
    pub subtitle: String,
    pub verdict: Option<Verdict>,
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
}

#[derive(Default, Serialize)]
pub struct Chart {
    pub axis: ChartAxis,
    pub label: String,
    pub lines: Vec<ChartLine>,
    /// The names of the places on an axis of `Names`.
    pub names: Vec<String>,
    /// Segments of the axis to shade.
    pub marks: Vec<(f64, f64, Verdict)>,
    /// Levels to draw across the chart, rising, each with its name.
    pub rules: Vec<(f64, String)>,
    /// From zero and in even steps, where the default scale is logarithmic.
    pub is_linear: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChartAxis {
    #[default]
    Bytes,
    Ranks,
    Nodes,
    Names,
}

#[derive(Serialize)]
pub struct ChartLine {
    pub name: String,
    /// Picks both its colour and its symbol.
    pub style: usize,
    /// Whether it is the ideal of the line of the same name, and so is drawn dashed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_ideal: bool,
    /// The place on the axis, then the median, least and greatest of the launches.
    pub points: Vec<(f64, f32, f32, f32)>,
}

impl Chart {
    pub fn new(metric: &Metric, axis: ChartAxis, lines: Vec<ChartLine>) -> Self {
        Self { axis, label: metric_heading(metric), lines, ..Self::default() }
    }

    /// Curves over their sizes, or side by side if no curve has more than one.
    pub fn of_curves(curves: &[(String, usize, &Curve)]) -> Option<Self> {
        let first = curves.first()?.2;
        let is_flat =
            curves.iter().all(|(.., curve)| curve.sizes.len() == 1 && curve.sizes == first.sizes);
        let line = |(place, (name, style, curve)): (usize, &(String, usize, &Curve))| {
            let place = |at: usize| {
                if is_flat {
                    place as f64
                } else {
                    curve.sizes[at].map_or(1.0, |size| size.0 as f64)
                }
            };
            ChartLine::new(
                name.clone(),
                *style,
                (0..curve.sizes.len()).map(|at| (place(at), curve.spread(at))),
            )
        };
        let lines = curves.iter().enumerate().map(line).collect();
        let names = curves.iter().filter(|_| is_flat).map(|(name, ..)| name.clone()).collect();
        let axis = if is_flat { ChartAxis::Names } else { ChartAxis::Bytes };
        Some(Self { names, is_linear: is_flat, ..Self::new(&first.metric, axis, lines) })
    }
}

impl ChartLine {
    pub fn new(name: String, style: usize, points: impl Iterator<Item = (f64, Spread)>) -> Self {
        let point =
            |(place, Spread { median, min, max })| (place, median as f32, min as f32, max as f32);
        Self { name, style, is_ideal: false, points: points.map(point).collect() }
    }
}
