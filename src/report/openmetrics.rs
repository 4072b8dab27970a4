//! Values by size as OpenMetrics text, which Prometheus's own text format accepts too.
//!
//! No sample has a timestamp, as the Pushgateway and node_exporter's text files refuse one.

use std::collections::BTreeMap;
use std::io::{self, Write};

use indexmap::IndexMap;

use super::summary::{by_test, source_of};
use crate::analysis::median;
use crate::model::{Run, RunLabels, Unit, Value};
use crate::util::text;

/// Ours, and those that Prometheus sets or reserves. A user's label of such a name gets a prefix.
const TAKEN: [&str; 17] = [
    "source",
    "run",
    "sweep",
    "benchmark",
    "image",
    "nodes",
    "ranks",
    "placement",
    "variant",
    "series",
    "metric",
    "size_bytes",
    "status",
    "job",
    "instance",
    "le",
    "quantile",
];

/// A family's name and its help.
type Family = (&'static str, &'static str);

const LAUNCHES: Family = ("fabricbench_launches", "The launches of a test that have this status.");
const STARTED: Family =
    ("fabricbench_start_time_seconds", "When the first launch of a test started, since 1970.");

/// Prometheus wants base units, so each comes with its factor.
fn family_of(unit: Unit) -> (Family, f64) {
    let flops = (
        "fabricbench_flops",
        "Floating-point operations a second, as the median of the usable launches.",
    );
    match unit {
        Unit::Microseconds => {
            (("fabricbench_time_seconds", "A time, as the median of the usable launches."), 1e-6)
        }
        Unit::GigabytesPerSecond => (
            (
                "fabricbench_bandwidth_bytes_per_second",
                "A bandwidth, as the median of the usable launches.",
            ),
            1e9,
        ),
        Unit::GigaflopsPerSecond => (flops, 1e9),
        Unit::TeraflopsPerSecond => (flops, 1e12),
        Unit::MegapointsPerSecond => (
            (
                "fabricbench_points_per_second",
                "A solver's rate, as the median of the usable launches.",
            ),
            1e6,
        ),
        Unit::MegamessagesPerSecond => (
            (
                "fabricbench_messages_per_second",
                "A message rate, as the median of the usable launches.",
            ),
            1e6,
        ),
        Unit::Bytes => {
            (("fabricbench_bytes", "An amount of data, as the median of the usable launches."), 1.0)
        }
        Unit::Percent => {
            (("fabricbench_ratio", "A share, as the median of the usable launches."), 0.01)
        }
        Unit::None => (
            ("fabricbench_value", "A figure with no unit, as the median of the usable launches."),
            1.0,
        ),
    }
}

/// A family's samples must stand together, so all are kept until the end.
#[derive(Default)]
pub struct OpenMetrics(BTreeMap<Family, IndexMap<String, f64>>);

fn label(name: &str, value: impl ToString) -> Option<String> {
    let value = text::printable(&value.to_string()).replace('\\', r"\\").replace('"', "\\\"");
    (!value.is_empty()).then(|| format!("{name}=\"{value}\""))
}

fn joined(labels: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(labels.into_iter().flatten()).join(",")
}

fn labels_of_test(run: &Run) -> String {
    let step = run.step.as_ref();
    let ours = [
        label("source", source_of(run)),
        step.map_or_else(|| label("run", run.index), |step| label("sweep", &step.sweep)),
        label("benchmark", run.benchmark()),
        step.and_then(|step| label("image", step.image.as_ref()?)),
        run.nodes().and_then(|nodes| label("nodes", nodes)),
        run.ranks().and_then(|ranks| label("ranks", ranks)),
        run.placement().and_then(|placement| label("placement", placement.name())),
        step.and_then(|step| label("variant", &step.variant)),
    ];
    let users = step.into_iter().flat_map(|step| step.labels.iter()).map(|(name, value)| {
        let name = RunLabels::snake_case(name);
        let is_taken = TAKEN.contains(&name.trim_start_matches("label_"));
        label(&format!("{}{name}", if is_taken { "label_" } else { "" }), value)
    });
    joined(ours.into_iter().chain(users))
}

impl OpenMetrics {
    /// All the repeats of a step must come at once.
    pub fn add(&mut self, runs: &[&Run]) {
        for launches in by_test(runs) {
            let test = labels_of_test(launches[0]);
            let mut add = |family, labels: &str, value| {
                let all = if labels.is_empty() { test.clone() } else { format!("{test},{labels}") };
                self.0.entry(family).or_default().insert(all, value);
            };
            // With the zeros, so that an alert on failures has a series to watch.
            for status in ["ok", "incomplete", "failed", "invalid"] {
                let count = launches.iter().filter(|run| run.status().name() == status).count();
                add(LAUNCHES, &joined([label("status", status)]), count as f64);
            }
            let started = launches.iter().filter_map(|run| run.step.as_ref()?.started).min();
            started.into_iter().for_each(|time| add(STARTED, "", time.as_second() as f64));

            let mut values = IndexMap::<_, Vec<f64>>::new();
            let usable = launches.iter().filter(|run| run.status().is_usable());
            for (series, size, metric, value) in usable.flat_map(|run| run.values()) {
                if value.defect.is_none() && metric.is_in_tables() {
                    let (family, factor) = family_of(metric.unit);
                    let key = (family, &series.labels, &metric.name, size);
                    values.entry(key).or_default().push(value.number() * factor);
                }
            }
            for ((family, series, metric, size), numbers) in values {
                let size = size.and_then(|size| label("size_bytes", size.0));
                let labels = joined([label("series", series), label("metric", metric), size]);
                Value::computed(median(numbers))
                    .into_iter()
                    .for_each(|it| add(family, &labels, it.number()));
            }
        }
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        for ((name, help), samples) in self.0 {
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} gauge")?;
            samples
                .iter()
                .try_for_each(|(labels, value)| writeln!(out, "{name}{{{labels}}} {value}"))?;
        }
        writeln!(out, "# EOF")
    }
}
