//! The time of a step, and its parts.

use crate::fft::EXCHANGE;
use crate::log::Figure;
use crate::stopwatch::{self, Lap, Times, with_label};
use crate::world::World;

/// The laps of collectives other than the all-to-all, and those of implicit solves.
pub const REDUCE: &str = "reduce";
pub const SOLVE: &str = "solve";

/// In seconds.
pub struct StepTime {
    pub whole: f64,
    pub solve: f64,
    exchange: f64,
    reduce: f64,
}

impl StepTime {
    pub fn of(laps: &[Lap]) -> Self {
        let sum = |label| with_label(laps, label).fold(0.0, |sum, time| sum + time);
        let whole = laps.iter().map(|lap| lap.1).sum();
        Self { whole, solve: sum(SOLVE), exchange: sum(EXCHANGE), reduce: sum(REDUCE) }
    }
}

/// One part of the median step, in microseconds.
pub fn part(world: &World, steps: &[StepTime], of: fn(&StepTime) -> f64) -> f64 {
    stopwatch::on_average_rank(world, steps.iter().map(of)) * 1e6
}

/// What every solver reports of its steps on a grid of so many points.
pub fn figures(world: &World, steps: &[StepTime], points: usize) -> Vec<Figure> {
    let whole = Times::on_slowest_rank(world, steps.iter().map(|step| step.whole * 1e6));
    vec![
        ("time", whole.median, "us"),
        ("rate", points as f64 / whole.median, "Mpoint/s"),
        ("compute_time", part(world, steps, |it| it.whole - it.exchange - it.reduce), "us"),
        ("all_to_all_time", part(world, steps, |step| step.exchange), "us"),
        ("reduce_time", part(world, steps, |step| step.reduce), "us"),
        ("min_time", whole.min, "us"),
        ("max_time", whole.max, "us"),
    ]
}
