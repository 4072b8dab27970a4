//! Reads the result line that our workload and NVIDIA's JAX sample print, and its verdict.

use crate::model::{
    Bytes, FindingKind, Label, Labels, Metric, Observation, Row, Run, Series, Unit, Value,
};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};
use crate::suites::workload::{Banner, wrong_values};
use crate::util::text;

/// The JAX sample's own limit on the relative L2 error.
const TOLERANCE: f64 = 1e-4;

/// Each printed time, and our name for it. The old sample has only `time`.
const TIMES: [(&[&str], Metric); 5] = [
    (&["time_med", "time"], Metric::tested("time", Unit::Microseconds)),
    (&["time_avg"], Metric::detail("mean_time", Unit::Microseconds)),
    (&["time_std"], Metric::detail("stddev_time", Unit::Microseconds)),
    (&["time_min"], Metric::detail("min_time", Unit::Microseconds)),
    (&["time_max"], Metric::detail("max_time", Unit::Microseconds)),
];

const STAGES: [(&str, Metric); 3] = [
    ("transform ", Metric::stage("transform_time")),
    ("packing ", Metric::stage("packing_time")),
    ("exchange ", Metric::stage("exchange_time")),
];

#[derive(Default)]
pub struct RunReader {
    banner: Banner,
    /// The split of a transform's time, which comes before the result.
    stages: Vec<(Metric, Option<Value>)>,
    result: Option<ResultLine>,
}

struct ResultLine {
    engine: String,
    series: Series,
    ranks: u32,
    is_accurate: bool,
    has_recomputed_rates: bool,
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let text = line.text;
        if let Some(stages) = text.strip_prefix("# stages: ").filter(|_| self.banner.has_started) {
            let time = |(printed, metric): (&str, Metric)| {
                let time = stages
                    .split(", ")
                    .find_map(|stage| stage.strip_prefix(printed)?.strip_suffix(" ms"))?;
                Some((metric, Value::parse(time)?.scaled(1e3)))
            };
            self.stages = STAGES.into_iter().filter_map(time).collect();
            return LineMatch::Taken;
        }
        if !text.contains(" (perf): (") && !text.contains(" (test): (") {
            return self.banner.read("fft", line, self.result.is_some());
        }
        match ResultLine::parse(line) {
            _ if self.result.is_some() => LineMatch::NextRun,
            None if line.is_pieced && !line.is_cut && text.contains("GB/s") => LineMatch::BrokenRow,
            None => LineMatch::PartialRow,
            result => {
                self.result = result;
                LineMatch::Taken
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.banner.has_ended()
    }

    fn finish(self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        let Self { banner, stages, result } = *self;
        let Some(mut result) = result else { return banner.finish(run) };
        // The JAX sample names its engine, and one of those has the name of a test of ours.
        let jax = identity.planned().filter(|test| *test == "jax");
        run.test = jax.map_or(result.engine, str::to_owned);
        (run.facts.ranks, run.printed_rows) = (Some(result.ranks), 1);
        for (metric, time) in stages {
            result.series.metrics.push(metric);
            result.series.rows[0].values.push(time);
        }
        run.series.push(result.series);
        let has_failed = banner.has_failed();
        let mut observations = banner.finish(run);
        if !result.is_accurate && !has_failed {
            observations.push(wrong_values());
        }
        if result.has_recomputed_rates {
            let cause = "the rates were worked out from the time, as this release of the sample prints them 1000 times too low";
            observations.push(Observation::new(FindingKind::RatesRecomputed, cause));
        }
        observations
    }
}

impl ResultLine {
    /// `ENGINE (perf): (X, Y, Z), name value [unit], ...`
    fn parse(line: Line) -> Option<Self> {
        let (head, rest) = line.text.split_once("): (")?;
        let (engine, mode) = head.rsplit_once(" (")?;
        let (shape, rest) = rest.split_once("),")?;
        let sides = shape
            .split(',')
            .map(|side| side.trim().parse::<u64>().ok())
            .collect::<Option<Vec<_>>>()?;
        let points = sides.iter().try_fold(1u64, |product, side| product.checked_mul(*side))?;
        let field = |name: &str| {
            rest.split(',').find_map(|field| field.trim().strip_prefix(name)?.strip_prefix(' '))
        };
        // A number counts only with its unit after it, which shows that it is whole.
        let quantity = |name: &str, unit: &str| {
            let (number, printed_unit) = field(name)?.split_once(' ')?;
            Value::parse(number).filter(|_| printed_unit.starts_with(unit))
        };
        let ranks: u32 = field("num GPUs")
            .or(field("num processes"))?
            .parse()
            .ok()
            .filter(|ranks| *ranks > 0)?;
        let is_double = field("precision") == Some("double");
        let is_real = field("input") == Some("real");
        let size =
            points.checked_mul(if is_double { 8 } else { 4 } * if is_real { 1 } else { 2 })?;
        let error = field("relative L2 error").or(field("L2 rel error"))?;

        let mut cells = Vec::new();
        let has_recomputed_rates = field("perf_median").is_some();
        if mode == "perf" {
            for (names, metric) in TIMES {
                let time = names.iter().find_map(|name| quantity(name, "ms")?.scaled(1e3));
                cells.extend(time.map(|time| (metric, time)));
            }
            let seconds = cells.first().filter(|(metric, _)| metric.is_tested())?.1.number() / 1e6;
            let [gflops, bandwidth] = if has_recomputed_rates {
                quantity("bandwidth_median", "GB/s")?;
                let flops = 5.0 * points as f64 * (points as f64).log2();
                [flops, size as f64 / f64::from(ranks)]
                    .map(|amount| Value::parse(&format!("{:.2e}", amount / seconds / 1e9)))
            } else {
                [quantity("perf", "GFlop/s"), quantity("bandwidth", "GB/s")]
            };
            cells.insert(1, (Metric::derived("gflops", Unit::GigaflopsPerSecond), gflops?));
            cells.insert(2, (Metric::derived("bandwidth", Unit::GigabytesPerSecond), bandwidth?));
        } else if line.is_cut
            && error.split_once(['+', '-']).is_none_or(|(_, exponent)| exponent.len() < 2)
        {
            return None;
        }
        cells.extend(
            Value::parse(error).map(|error| (Metric::detail("l2_error", Unit::None), error)),
        );

        let shape: Vec<_> = sides.iter().map(u64::to_string).collect();
        let mut labels = Labels::of([("shape", &shape.join("x"))]);
        labels.extend(is_double.then(|| Label::new("precision", "double")));
        labels.extend(is_real.then(|| Label::new("input", "real")));
        let (metrics, values): (Vec<_>, Vec<_>) =
            cells.into_iter().map(|(metric, value)| (metric, Some(value))).unzip();
        Some(Self {
            engine: text::shorten(engine.rsplit(' ').next()?, 40),
            series: Series { labels, metrics, rows: vec![Row { size: Some(Bytes(size)), values }] },
            ranks,
            is_accurate: error.parse::<f64>().ok()? < TOLERANCE,
            has_recomputed_rates,
        })
    }
}
