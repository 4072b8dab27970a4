//! Timing stretches of work, and summing the times up.

use std::time::Instant;

use crate::error::Result;
use crate::world::World;

/// The label of a stretch that doesn't count.
pub const IDLE: &str = "idle";

pub type Lap = (&'static str, f64);

pub trait Stopwatch {
    /// Ends a stretch, once the work that has been queued so far is done. The first call only starts it.
    fn lap(&mut self, label: &'static str) -> Result;

    /// Waits for the work, and gives the seconds of each stretch since the last call.
    fn read(&mut self) -> Result<Vec<Lap>>;

    #[cfg(feature = "cuda")]
    fn is_timing(&self) -> bool {
        true
    }
}

pub struct Untimed;

impl Stopwatch for Untimed {
    fn lap(&mut self, _: &'static str) -> Result {
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<Lap>> {
        Ok(Vec::new())
    }

    #[cfg(feature = "cuda")]
    fn is_timing(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct WallClock(Vec<(&'static str, Instant)>);

impl Stopwatch for WallClock {
    fn lap(&mut self, label: &'static str) -> Result {
        self.0.push((label, Instant::now()));
        Ok(())
    }

    fn read(&mut self) -> Result<Vec<Lap>> {
        let marks = std::mem::take(&mut self.0);
        Ok(marks
            .windows(2)
            .map(|pair| (pair[1].0, (pair[1].1 - pair[0].1).as_secs_f64()))
            .collect())
    }
}

pub fn with_label<'a>(laps: &'a [Lap], label: &'a str) -> impl Iterator<Item = f64> + 'a {
    laps.iter().filter(move |lap| lap.0 == label).map(|lap| lap.1)
}

/// Each rank's median, averaged. The parts of a time add up this way, which the slowest ranks' don't.
pub fn on_average_rank(world: &World, local: impl Iterator<Item = f64>) -> f64 {
    world.sum(Times::of(local.collect()).median) / world.size() as f64
}

/// Of some times, each taken on its slowest rank.
#[derive(Clone, Copy)]
pub struct Times {
    pub median: f64,
    /// The time that 99% of them don't exceed.
    pub p99: f64,
    pub mean: f64,
    pub deviation: f64,
    pub min: f64,
    pub max: f64,
}

impl Times {
    /// Every rank gives as many, and at least one.
    pub fn on_slowest_rank(world: &World, local: impl IntoIterator<Item = f64>) -> Self {
        Self::of(world.maxima(&Vec::from_iter(local)))
    }

    pub fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let count = times.len();
        let mean = times.iter().sum::<f64>() / count as f64;
        let squares = times.iter().map(|time| (time - mean).powi(2)).sum::<f64>();
        Self {
            median: (times[(count - 1) / 2] + times[count / 2]) / 2.0,
            p99: times[(99 * count).div_ceil(100) - 1],
            mean,
            deviation: (squares / count as f64).sqrt(),
            min: times[0],
            max: times[count - 1],
        }
    }
}
