//! Reads the result line that our workload and NVIDIA's JAX sample print, and its verdict.

use super::NAME;
use crate::config::text;
use crate::measurement::{Bytes, Finding, Metric, Row, Run, Series, Status, Unit, Value};
use crate::suites::log::{Claim, Clues, Line, Reader};
use crate::suites::workload::{Banner, wrong_values};

/// The JAX sample's own limit on the relative L2 error.
const TOLERANCE: f64 = 1e-4;

/// Each printed time, and our name for it. The old sample has only `time`.
const TIMES: [(&[&str], Metric); 5] = [
    (&["time_med", "time"], Metric::headline("time", Unit::Microseconds)),
    (&["time_avg"], Metric::detail("mean_time", Unit::Microseconds)),
    (&["time_std"], Metric::detail("stddev_time", Unit::Microseconds)),
    (&["time_min"], Metric::detail("min_time", Unit::Microseconds)),
    (&["time_max"], Metric::detail("max_time", Unit::Microseconds)),
];

const STAGES: [(&str, Metric); 3] = [
    ("transform ", Metric::headline("transform_time", Unit::Microseconds)),
    ("packing ", Metric::headline("packing_time", Unit::Microseconds)),
    ("exchange ", Metric::headline("exchange_time", Unit::Microseconds)),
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
    fn read(&mut self, line: Line) -> Claim {
        let text = line.text;
        if let Some(stages) = text.strip_prefix("# stages: ").filter(|_| self.banner.has_started) {
            let time = |(printed, metric): (&str, Metric)| {
                let time = stages
                    .split(", ")
                    .find_map(|stage| stage.strip_prefix(printed)?.strip_suffix(" ms"))?;
                Some((metric, Value::parse(time)?.scaled(1e3)))
            };
            self.stages = STAGES.into_iter().filter_map(time).collect();
            return Claim::Taken;
        }
        if !text.contains(" (perf): (") && !text.contains(" (test): (") {
            return self.banner.read(NAME, line, self.result.is_some());
        }
        match ResultLine::parse(line) {
            _ if self.result.is_some() => Claim::NextRun,
            None if line.is_pieced && !line.is_cut && text.contains("GB/s") => Claim::BrokenRow,
            None => Claim::PartialRow,
            result => {
                self.result = result;
                Claim::Taken
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.banner.has_ended()
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &Clues) {
        let Self { banner, stages, result } = *self;
        run.suite = NAME.to_owned();
        let Some(mut result) = result else { return banner.finish(run) };
        (run.test, run.facts.ranks, run.printed_rows) = (result.engine, Some(result.ranks), 1);
        for (metric, time) in stages {
            result.series.metrics.push(metric);
            result.series.rows[0].values.push(time);
        }
        run.series.push(result.series);
        banner.finish(run);
        if !result.is_accurate && !run.has_finding(Finding::WRONG_VALUES) {
            run.findings.push(wrong_values());
        }
        if result.has_recomputed_rates {
            let cause = "the rates were worked out from the time, as this release of the sample prints them 1000 times too low";
            run.findings.push(Finding::new("rates-recomputed", Status::Ok, cause));
        }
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
            let seconds = cells.first().filter(|(metric, _)| metric.headline)?.1.number() / 1e6;
            let [gflops, bandwidth] = if has_recomputed_rates {
                quantity("bandwidth_median", "GB/s")?;
                let flops = 5.0 * points as f64 * (points as f64).log2();
                [flops, size as f64 / f64::from(ranks)]
                    .map(|amount| Value::parse(&format!("{:.2e}", amount / seconds / 1e9)))
            } else {
                [quantity("perf", "GFlop/s"), quantity("bandwidth", "GB/s")]
            };
            cells.insert(1, (Metric::headline("gflops", Unit::GigaflopsPerSecond), gflops?));
            cells.insert(2, (Metric::headline("bandwidth", Unit::GigabytesPerSecond), bandwidth?));
        } else if line.is_cut
            && error.split_once(['+', '-']).is_none_or(|(_, exponent)| exponent.len() < 2)
        {
            return None;
        }
        cells.extend(
            Value::parse(error).map(|error| (Metric::detail("l2_error", Unit::None), error)),
        );

        let shape: Vec<_> = sides.iter().map(u64::to_string).collect();
        let label = format!(
            "shape={}{}{}",
            shape.join("x"),
            if is_double { " precision=double" } else { "" },
            if is_real { " input=real" } else { "" },
        );
        let (metrics, values): (Vec<_>, Vec<_>) =
            cells.into_iter().map(|(metric, value)| (metric, Some(value))).unzip();
        Some(Self {
            engine: text::shorten(engine.rsplit(' ').next()?, 40),
            series: Series { label, metrics, rows: vec![Row { size: Some(Bytes(size)), values }] },
            ranks,
            is_accurate: error.parse::<f64>().ok()? < TOLERANCE,
            has_recomputed_rates,
        })
    }
}
