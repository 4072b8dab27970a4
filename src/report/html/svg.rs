//! A chart as SVG that needs no script and no style sheet.
//!
//! Labels are placed in percent and paths are stretched, so a chart fills any width and its text keeps
//! its size. Colours are attributes, which the page's style sheet overrides for its dark theme.

use serde_json::json;

use super::axes::Axis;
use super::chart::{Chart, ChartAxis, ChartLine, Scale};
use crate::analysis::{Spread, Verdict};
use crate::model::Bytes;
use crate::report::cell::Cell;
use crate::util::text::markup;

/// The light theme's, as in `page.css`.
const LINE_COLOURS: [&str; 6] = ["#5c6673", "#7b3fc4", "#00806b", "#b8256f", "#8a6a00", "#0b62b8"];
const QUIET: &str = "#59626f";

/// A path's coordinates run from zero to this.
const UNITS: f64 = 1000.0;
/// In pixels: above the plot, below it, and from one line of text to the next.
const TOP: f64 = 20.0;
const BOTTOM: f64 = 20.0;
const LINE_HEIGHT: f64 = 12.0;
/// Beyond these, symbols would merge, and a pointer can't tell the places apart.
const MAX_SYMBOLS: usize = 64;
const MAX_TIPS: usize = 400;

/// The attributes that give an element a line's colour.
pub fn colour_of(style: usize) -> String {
    let at = style % LINE_COLOURS.len();
    format!(r#"class="s{at}" color="{}""#, LINE_COLOURS[at])
}

fn tone_of(verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Regressed => "#b84500",
        Verdict::Improved => "#0b62b8",
        Verdict::Inconclusive => "#6b6350",
        Verdict::Unchanged => QUIET,
    };
    format!(r#"class="toned {}" color="{colour}""#, verdict.name())
}

/// Neighbouring styles differ in shape too, for readers who can't tell their colours apart.
pub fn symbol_of(style: usize) -> &'static str {
    if style.is_multiple_of(2) { "round" } else { "square" }
}

struct Plot<'a> {
    chart: &'a Chart,
    x: Axis,
    y: Axis,
    height: f64,
}

/// None if it has no point.
pub fn draw(chart: &Chart) -> Option<String> {
    let places = chart.places();
    places.first()?;
    let height = if chart.scale == Scale::Change { 90.0 } else { 170.0 };
    let plot =
        Plot { chart, x: Axis::of_places(chart, &places), y: Axis::of_values(chart), height };
    let across = match chart.axis {
        ChartAxis::Bytes => " by size (bytes)",
        ChartAxis::Ranks => " by ranks",
        ChartAxis::Nodes => " by nodes",
        ChartAxis::Names => "",
    };
    let scale = if chart.scale == Scale::Logarithmic { ", log scale" } else { "" };
    let label = markup(&chart.label) + across + scale;
    let lines = String::from_iter(chart.lines.iter().map(|line| plot.line(line)));
    Some(format!(
        concat!(
            r#"<svg class="chart" role="img" aria-label="{label}" width="100%" height="{all}" "#,
            r#"font-family="sans-serif" font-size="11" color="{QUIET}" fill="currentColor" "#,
            r#"data-tips='{tips}'><text y="11">{label}</text>"#,
            r#"<svg class="plot" x="11%" y="{TOP}" width="87%" height="{height}" overflow="visible">"#,
            r#"<svg viewBox="0 0 {UNITS} {UNITS}" preserveAspectRatio="none" fill="none" "#,
            r#"stroke-linejoin="round">{background}{lines}</svg>{labels}</svg></svg>"#
        ),
        label = label,
        all = TOP + height + BOTTOM,
        QUIET = QUIET,
        tips = plot.tips(&places).replace('&', "&amp;").replace('<', "&lt;").replace('\'', "&#39;"),
        TOP = TOP,
        height = height,
        UNITS = UNITS,
        background = plot.background(),
        lines = lines,
        labels = plot.labels(),
    ))
}

/// Its width is in pixels, however the plot is stretched.
fn stroke(attributes: &str, width: f64, path: &str) -> String {
    if path.is_empty() {
        return String::new();
    }
    format!(
        r#"<path {attributes} stroke="currentColor" stroke-width="{width}" vector-effect="non-scaling-stroke" d="{path}"/>"#
    )
}

fn area(attributes: &str, opacity: f64, path: &str) -> String {
    format!(r#"<path {attributes} fill="currentColor" opacity="{opacity}" d="{path}z"/>"#)
}

impl Plot<'_> {
    fn across(&self, place: f64) -> i32 {
        (UNITS * self.x.share(place)).round() as i32
    }

    fn down(&self, value: f64) -> i32 {
        (UNITS * (1.0 - self.y.share(value).clamp(0.0, 1.0))).round() as i32
    }

    fn trace(&self, points: impl Iterator<Item = (f64, f64)>) -> String {
        let mut points = Vec::from_iter(points.map(|it| (self.across(it.0), self.down(it.1))));
        points.dedup();
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x} {y}")));
        if points.is_empty() { String::new() } else { format!("M{}", points.join(" ")) }
    }

    /// A line of almost no length shows as its cap, which stretching leaves in shape.
    fn dots(&self, points: impl Iterator<Item = (f64, f64)>) -> String {
        points.map(|it| format!("M{} {}h.1", self.across(it.0), self.down(it.1))).collect()
    }

    fn level(&self, value: f64) -> String {
        format!("M0 {}H{UNITS}", self.down(value))
    }

    fn edges(&self, [first, last]: [f64; 2]) -> [i32; 2] {
        let margin = (UNITS * self.x.margin) as i32;
        [self.across(first) - margin, self.across(last) + margin]
    }

    fn background(&self) -> String {
        let rows = self.y.ticks.iter().map(|(value, _)| self.level(*value));
        let columns = self.x.ticks.iter().map(|(at, _)| format!("M{} 0V{UNITS}", self.across(*at)));
        let mut drawn = stroke(r#"opacity=".2""#, 1.0, &String::from_iter(rows.chain(columns)));
        for (first, last, verdict) in &self.chart.marks {
            let [left, right] = self.edges([*first, *last]);
            drawn += &area(&tone_of(*verdict), 0.1, &format!("M{left} 0H{right}V{UNITS}H{left}"));
        }
        if self.chart.scale == Scale::Change {
            drawn += &stroke("", 1.0, &self.level(0.0));
        }
        for interval in &self.chart.intervals {
            let ([left, right], tone) = (self.edges(interval.places), tone_of(interval.verdict));
            let [low, high] = interval.ends.map(|end| self.down(end));
            drawn += &area(&tone, 0.35, &format!("M{left} {low}H{right}V{high}H{left}"));
            drawn +=
                &stroke(&tone, 2.0, &format!("M{left} {}H{right}", self.down(interval.change)));
        }
        let rules = String::from_iter(self.chart.rules.iter().map(|rule| self.level(rule.0)));
        drawn + &stroke(r#"class="rule" stroke-dasharray="3 3""#, 1.0, &rules)
    }

    fn line(&self, line: &ChartLine) -> String {
        let with =
            |value: fn(&Spread) -> f64| line.points.iter().map(move |it| (it.0, value(&it.1)));
        let (medians, colour) = (with(|it| it.median), colour_of(line.style));
        if line.is_ideal {
            return stroke(
                &format!(r#"{colour} stroke-dasharray="4 4""#),
                1.0,
                &self.trace(medians),
            );
        }
        let mut drawn = String::new();
        if line.launches.is_empty() && line.points.iter().any(|it| it.1.min < it.1.max) {
            drawn += &area("", 0.2, &self.trace(with(|it| it.min).chain(with(|it| it.max).rev())));
        }
        let (lone, long): (Vec<_>, Vec<_>) = line.launches.iter().partition(|it| it.len() == 1);
        let traces = String::from_iter(long.iter().map(|it| self.trace(it.iter().copied())));
        drawn += &stroke(r#"class="launches" opacity=".55""#, 0.9, &traces);
        let lone = self.dots(lone.iter().map(|launch| launch[0]));
        drawn += &stroke(r#"class="launches" opacity=".45" stroke-linecap="round""#, 4.0, &lone);
        if self.chart.scale != Scale::Change {
            drawn += &stroke("", 1.8, &self.trace(medians.clone()));
        }
        if line.points.len() <= MAX_SYMBOLS {
            let width = match self.chart.scale {
                Scale::Change => 3.0,
                _ if line.points.len() == 1 => 9.0,
                _ => 4.5,
            };
            let symbol = format!(r#"stroke-linecap="{}""#, symbol_of(line.style));
            drawn += &stroke(&symbol, width, &self.dots(medians));
        }
        format!("<g {colour}>{drawn}</g>")
    }

    fn labels(&self) -> String {
        let pixels = |value: f64| f64::from(self.down(value)) / UNITS * self.height;
        let of_value = |(value, label): &(f64, String)| {
            format!(r#"<text x="-4" y="{:.0}">{label}</text>"#, pixels(*value) + 4.0)
        };
        let of_place = |(place, label): &(f64, String)| {
            let (x, y) = (100.0 * self.x.share(*place), self.height + 14.0);
            format!(r#"<text x="{x:.1}%" y="{y}">{}</text>"#, markup(label))
        };
        let mut labels = format!(
            r#"<g class="y" text-anchor="end">{}</g><g class="x" text-anchor="middle">{}</g>"#,
            String::from_iter(self.y.ticks.iter().map(of_value)),
            String::from_iter(self.x.ticks.iter().map(of_place)),
        );
        // From the top down. A name with no room above its line goes below the lines that are in its way.
        let mut y = f64::NEG_INFINITY;
        for (level, name) in self.chart.rules.iter().rev().filter(|rule| !rule.1.is_empty()) {
            y = (pixels(*level) - 4.0).max(y + LINE_HEIGHT);
            for line in self.chart.rules.iter().rev().map(|rule| pixels(rule.0)) {
                y = if (y - LINE_HEIGHT..y + 3.0).contains(&line) { line + LINE_HEIGHT } else { y };
            }
            labels += &format!(r#"<text x="4" y="{y:.0}">{}</text>"#, markup(name));
        }
        labels
    }

    /// For the page's script: the lines' names, and each place's share, name and readings.
    fn tips(&self, places: &[f64]) -> String {
        let lines = &self.chart.lines;
        let tip = |place: &f64| {
            let name = match self.chart.axis {
                ChartAxis::Bytes => Bytes(*place as u64).rounded(),
                ChartAxis::Ranks => format!("ranks: {place}"),
                ChartAxis::Nodes => format!("nodes: {place}"),
                ChartAxis::Names => self.chart.names[*place as usize].full.clone(),
            };
            let reading = |line: &ChartLine| {
                let at = line.points.binary_search_by(|point| point.0.total_cmp(place)).ok()?;
                let Spread { median, min, max } = line.points[at].1;
                let [shown, low, high] = [median, min, max].map(Cell::significant);
                Some(match self.chart.scale {
                    Scale::Change => format!("{median:+.1}%"),
                    _ if min < max => format!("{shown} ({low} to {high})"),
                    _ => shown.to_string(),
                })
            };
            json!([self.across(*place), name, Vec::from_iter(lines.iter().map(reading))])
        };
        let tips = places.iter().rev().step_by(places.len().div_ceil(MAX_TIPS)).map(tip);
        let name =
            |line: &ChartLine| line.name.clone() + if line.is_ideal { ", ideal" } else { "" };
        json!([Vec::from_iter(lines.iter().map(name)), Vec::from_iter(tips)]).to_string()
    }
}
