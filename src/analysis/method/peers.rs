//! What a whole report tells of its noise, for each window to borrow.
//!
//! A window's peers are the windows of its width at the same sizes of the other tests. Where the tests are
//! few, they are those at the other sizes.

use std::collections::BTreeMap;

use rayon::prelude::*;
use statrs::function::gamma::digamma;

use super::estimate::Noise;
use super::launches::Launches;
use super::sample::Sample;
use super::windows::{self, Window};

/// With fewer tests at a window's sizes, it borrows from other sizes.
const ENOUGH_TESTS: usize = 3;
/// The sizes of a launch move together, so all of them tell only as much of its noise as this many tests.
const WORTH_OF_OTHER_SIZES: f64 = 3.0;
/// Launches are slow at some sizes and not at others, so their delays are borrowed from only so many powers of two away.
const NEAR_OCTAVES: u32 = 4;
/// So many tests tell enough of the noise against the neighbouring sizes, which is slow to find.
const MAX_CONTRASTED_TESTS: usize = 200;

/// Which sample of a window is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Absolute,
    AgainstNeighbours,
}

/// Windows of one width, by the power of two of their first size.
type Places = BTreeMap<u32, Observed>;

pub struct Peers {
    widths: BTreeMap<(Measure, usize), Width>,
}

struct Width {
    places: Places,
    /// Over all sizes.
    noise: Noise,
}

#[derive(Default)]
struct Observed {
    tests: usize,
    variances: LogVariances,
    windows: usize,
    /// Summed over the windows.
    launches: usize,
    /// Of the slow launches, rising once all are in.
    delays: Vec<f64>,
}

/// Sums over windows, from which the spread of their true variances follows.
#[derive(Clone, Copy, Default)]
struct LogVariances {
    count: f64,
    sum: f64,
    squares: f64,
    /// How much they would vary by chance alone.
    chance: f64,
}

/// How many launches a window's peers have, and how many of those are slow by some amount.
#[derive(Clone, Copy, Default)]
pub struct SlowCount {
    pub slow: f64,
    pub launches: f64,
}

impl Peers {
    /// From the curves of each test.
    pub fn of(tests: &[Vec<Launches>]) -> Self {
        let stride = tests.len().div_ceil(MAX_CONTRASTED_TESTS);
        let observed =
            tests.par_iter().enumerate().map(|(at, curves)| observe(curves, at % stride == 0));
        let width = |(key, mut places): (_, Places)| {
            places.values_mut().for_each(|place| place.delays.sort_by(f64::total_cmp));
            let mut all = LogVariances::default();
            places.values().for_each(|place| all.merge(place.variances));
            // Windows that start at nearly the same size share their launches' values.
            let (_, width): (Measure, usize) = key;
            let span = places
                .keys()
                .last()
                .zip(places.keys().next())
                .map_or(0, |(last, first)| last - first);
            let has_others = span as usize >= width;
            let noise = if has_others { all.fit(WORTH_OF_OTHER_SIZES) } else { Noise::default() };
            (key, Width { places, noise })
        };
        Self { widths: observed.reduce(BTreeMap::new, merged).into_iter().map(width).collect() }
    }

    /// Those of the next narrower width stand in for a width that is not tested. They are no less noisy.
    fn width(&self, measure: Measure, window: &Window) -> Option<&Width> {
        Some(self.widths.range((measure, 0)..=(measure, window.len())).next_back()?.1)
    }

    pub fn noise(&self, launches: &Launches, window: &Window, measure: Measure) -> Noise {
        let Some(width) = self.width(measure, window) else { return Noise::default() };
        match width.places.range(..=octave(launches, window)).next_back() {
            Some((_, place)) if place.tests >= ENOUGH_TESTS => {
                place.variances.fit(place.tests as f64)
            }
            _ => width.noise,
        }
    }

    /// Of launches that are behind the fast ones by an amount within `delays`.
    pub fn slow_count(&self, launches: &Launches, window: &Window, delays: [f64; 2]) -> SlowCount {
        let Some(width) = self.width(Measure::Absolute, window) else {
            return SlowCount::default();
        };
        let Some((own, place)) = width.places.range(..=octave(launches, window)).next_back() else {
            return SlowCount::default();
        };
        let reach = if place.tests >= ENOUGH_TESTS { 0 } else { NEAR_OCTAVES };
        let (mut slow, mut all) = (0, 0);
        for (_, near) in width.places.range(own.saturating_sub(reach)..=own + reach) {
            let [from, to] = delays.map(|end| near.delays.partition_point(|delay| *delay < end));
            (slow, all) = (slow + to - from, all + near.launches);
        }
        // A launch is in many windows, and counts once.
        let launches = (place.launches * place.tests) as f64 / place.windows as f64;
        SlowCount { slow: launches * slow as f64 / all.max(1) as f64, launches }
    }
}

fn octave(launches: &Launches, window: &Window) -> u32 {
    // nccl-tests rounds a size down to whole elements for each rank.
    launches.sizes[window.start].map_or(0, |size| 1 + (size.0.max(1) as f64).log2().round() as u32)
}

type Observations = BTreeMap<(Measure, usize), Places>;

fn observe(curves: &[Launches], with_contrasts: bool) -> Observations {
    let mut all = Observations::new();
    for launches in curves {
        for window in windows::all(launches.sizes.len()) {
            let own = launches.over(&window);
            let contrast =
                with_contrasts.then(|| launches.against_neighbours(&window, &own)).flatten();
            let samples = [(Measure::Absolute, Some(own)), (Measure::AgainstNeighbours, contrast)];
            for (measure, sample) in samples {
                let Some(sample) = sample else { continue };
                let places = all.entry((measure, window.len())).or_default();
                places.entry(octave(launches, &window)).or_default().add(&sample);
            }
        }
    }
    all
}

fn merged(mut all: Observations, more: Observations) -> Observations {
    for (key, places) in more {
        let known = all.entry(key).or_default();
        places.into_iter().for_each(|(at, place)| known.entry(at).or_default().merge(place));
    }
    all
}

impl Observed {
    /// A window of the one test that this is of so far.
    fn add(&mut self, sample: &Sample) {
        let Some(noise) = Noise::of(sample) else { return };
        self.tests = 1;
        self.variances.add(noise);
        self.windows += 1;
        self.launches += sample.counts().iter().sum::<usize>();
        self.delays.extend(sample.delays(0).chain(sample.delays(1)));
    }

    fn merge(&mut self, other: Self) {
        self.tests += other.tests;
        self.variances.merge(other.variances);
        self.windows += other.windows;
        self.launches += other.launches;
        self.delays.extend(other.delays);
    }
}

/// How far the logarithm of a variance with these degrees of freedom is from the truth: on average, and the
/// variance of that. The second is close to the trigamma function at half the degrees of freedom.
fn log_error(freedom: f64) -> (f64, f64) {
    (digamma(freedom / 2.0) - (freedom / 2.0).ln(), 2.0 / (freedom - 1.0).max(0.4))
}

impl LogVariances {
    fn add(&mut self, Noise { variance, freedom }: Noise) {
        let (bias, chance) = log_error(freedom);
        let log = variance.ln() - bias;
        self.merge(Self { count: 1.0, sum: log, squares: log * log, chance });
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.chance += other.chance;
    }

    /// Smyth's moderated t (2004): the more alike the peers' variances are, the more each can borrow.
    /// A few `independent` peers may be alike by luck, which is allowed for.
    fn fit(self, independent: f64) -> Noise {
        if self.count < 2.0 {
            return Noise::default();
        }
        let (mean, chance) = (self.sum / self.count, self.chance / self.count);
        let seen = (self.squares - self.count * mean * mean) / (self.count - 1.0);
        let unlike = (seen - chance).max(0.0) + chance * (2.0 / (independent - 1.0)).sqrt();
        let freedom = 1.0 + 2.0 / unlike;
        Noise { variance: (mean + log_error(freedom).0).exp(), freedom }
    }
}
