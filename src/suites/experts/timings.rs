//! From the times that ranks or nodes print to a series for each phase, with its slowest one's figures.

use std::collections::BTreeMap;

use super::shape::{Phase, Precision, Spread};
use crate::model::{Bytes, Label, Labels, Metric, Observation, Row, Run, Series, Unit, Value};

/// What tells a log's series apart, in the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// A library's other way to do the phase, such as `cached`.
    pub form: Option<&'static str>,
    pub phase: Phase,
    /// Of dispatch, for a program that can time both.
    pub precision: Option<Precision>,
}

impl Key {
    pub fn of(phase: Phase) -> Self {
        Self { form: None, phase, precision: None }
    }

    fn labels(self) -> Labels {
        let labels = [
            Some(Label::new("phase", self.phase)),
            self.precision.map(|precision| Label::new("precision", precision)),
            self.form.map(|form| Label::new("form", form)),
        ];
        labels.into_iter().flatten().collect()
    }
}

/// What one rank or node prints of one phase.
#[derive(Clone, Default)]
pub struct Timing {
    /// None in the oldest logs of DeepEP, which have only rates.
    pub time: Option<Value>,
    /// The parts of the time.
    pub stages: Vec<(&'static str, Value)>,
    /// The program's own rates, the most telling first.
    pub rates: Vec<(&'static str, Value)>,
    pub details: Vec<(&'static str, Value)>,
    /// The bytes of all of a rank's copies, of those that stay on its node too.
    pub payload: Option<f64>,
}

impl Timing {
    pub fn of_stages(stages: Vec<(&'static str, Value)>) -> Self {
        let time = Value::computed(stages.iter().map(|(_, value)| value.number()).sum());
        Self { time, stages, ..Self::default() }
    }

    fn slowness(&self) -> f64 {
        match (&self.time, self.rates.first()) {
            (Some(time), _) => time.number(),
            (None, rate) => rate.map_or(0.0, |(_, rate)| 1.0 / rate.number()),
        }
    }

    fn cells(self, wire_share: Option<f64>) -> Vec<(Metric, Value)> {
        let wire = self.payload.zip(wire_share).map(|(payload, share)| (payload * share).round());
        let rate = wire.zip(self.time.as_ref()).map(|(bytes, time)| bytes / time.number() / 1e3);
        let has_time = self.time.is_some();
        let ours = [
            (Metric::tested("time", Unit::Microseconds), self.time),
            (Metric::derived("wire_bytes", Unit::Bytes), wire.and_then(Value::computed)),
            (Metric::WIRE_BW, rate.and_then(|rate| Value::parse(&format!("{rate:.3}")))),
        ];
        let ours = ours.into_iter().filter_map(|(metric, value)| Some((metric, value?)));
        let rates = self.rates.into_iter().enumerate().map(|(at, (name, value))| {
            let metric = if at == 0 && !has_time { Metric::tested } else { Metric::derived };
            (metric(name, Unit::GigabytesPerSecond), value)
        });
        let stages = self.stages.into_iter().map(|(name, value)| (Metric::stage(name), value));
        let details = self.details.into_iter();
        let details =
            details.map(|(name, value)| (Metric::detail(name, Unit::Microseconds), value));
        ours.chain(stages).chain(rates).chain(details).collect()
    }
}

/// For each series, its slowest timing and the number of all.
#[derive(Default)]
pub struct Timings(BTreeMap<Key, (Timing, u32)>);

impl Timings {
    pub fn add(&mut self, key: Key, timing: Timing) {
        let (slowest, count) = self.0.entry(key).or_default();
        if *count == 0 || timing.slowness() > slowest.slowness() {
            *slowest = timing;
        }
        *count += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self, key: Key) -> u32 {
        self.0.get(&key).map_or(0, |(_, count)| *count)
    }

    pub fn counts(&self) -> impl Iterator<Item = u32> {
        self.0.values().map(|(_, count)| *count)
    }

    pub fn slowest(&mut self) -> impl Iterator<Item = (Key, &mut Timing)> {
        self.0.iter_mut().map(|(key, (timing, _))| (*key, timing))
    }

    /// For a program that times no round trip: each dispatch and its combine, added up.
    pub fn add_round_trips(&mut self) {
        let round_trip = |(key, (dispatch, count)): (&Key, &(Timing, u32))| {
            let combine = Key { phase: Phase::Combine, ..*key };
            let (combine, _) = self.0.get(&combine).or(self.0.get(&Key::of(Phase::Combine)))?;
            let time =
                Value::computed(dispatch.time.as_ref()?.number() + combine.time.as_ref()?.number());
            let payload = dispatch.payload.zip(combine.payload).map(|(out, back)| out + back);
            let timing = Timing { time, payload, ..Timing::default() };
            Some((Key { phase: Phase::RoundTrip, ..*key }, (timing, *count)))
        };
        let dispatches =
            self.0.iter().filter(|(key, _)| key.phase == Phase::Dispatch && key.form.is_none());
        let round_trips = Vec::from_iter(dispatches.filter_map(round_trip));
        self.0.extend(round_trips);
    }

    pub fn into_series(self, size: Option<Bytes>, spread: Spread) -> Vec<Series> {
        let series = |(key, (timing, _)): (Key, (Timing, u32))| {
            let cells = timing.cells(spread.wire_share()).into_iter();
            let (metrics, values) = cells.map(|(metric, value)| (metric, Some(value))).unzip();
            Series { labels: key.labels(), metrics, rows: vec![Row { size, values }] }
        };
        self.0.into_iter().map(series).collect()
    }
}

/// For a log that has whole nodes, but not all. Its siblings would pass for repeats of one launch.
pub fn of_some_nodes(run: &mut Run) -> Observation {
    run.mark("of only some of its nodes", |_, _, _| true);
    Observation::cut_short(
        "it is the log of only some of a launch's nodes, whose logs count only once they are joined",
    )
    .remedy("join the logs of all the launch's nodes into one file")
}
