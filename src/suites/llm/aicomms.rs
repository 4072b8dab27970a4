//! Reads a rank's log of Argonne's AICommsBench.
//!
//! Its warm-up never runs, so its first iteration is cold and spoils each mean and maximum. The least
//! time is the one that is tested.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use crate::model::{Bytes, Labels, Metric, Observation, Row, Run, Series, Unit, Value};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};
use crate::util::text::shorten;

/// Words of a timing's label, its series' label, and the start of the line that gives its bytes.
const OPERATIONS: [(&str, (&str, &str), &str); 13] = [
    ("First Allreduce for TP", ("collective", "tp_all_reduce_1"), "TP Allreduce 1"),
    ("Second Allreduce for TP", ("collective", "tp_all_reduce_2"), "TP Allreduce 2"),
    ("First Allgather for SP", ("collective", "sp_all_gather_1"), "SP Allgather 1"),
    ("Second Allgather for SP", ("collective", "sp_all_gather_2"), "SP Allgather 2"),
    ("First Reduce Scatter for SP", ("collective", "sp_reduce_scatter_1"), "SP Reduce-Scatter 1"),
    ("Second Reduce Scatter for SP", ("collective", "sp_reduce_scatter_2"), "SP Reduce-Scatter 2"),
    ("First All2All for ULSS", ("collective", "ulysses_all_to_all_1"), "ULSS All2All 1"),
    ("Second All2All for ULSS", ("collective", "ulysses_all_to_all_2"), "ULSS All2All 2"),
    ("Grad Sync Allreduce", ("collective", "dp_all_reduce"), "Grad Sync Allreduce"),
    ("W_QKV", ("gemm", "attention_in"), ""),
    ("Matrix WO", ("gemm", "attention_out"), ""),
    ("H --> 4H", ("gemm", "mlp_in"), ""),
    ("4H --> H", ("gemm", "mlp_out"), ""),
];
const ARGUMENTS: [(&str, &str); 7] = [
    ("Sequence Length", "sequence"),
    ("Hidden Dimension", "hidden"),
    ("Number of transformer layers", "layers"),
    ("Precision Type", "precision"),
    ("TP Degree", "tp"),
    ("SP Value", "sp"),
    ("ULSS Value", "ulysses"),
];

#[derive(Default)]
pub struct RunReader {
    ranks: Option<u32>,
    arguments: BTreeMap<String, String>,
    /// By place in `OPERATIONS`.
    sizes: HashMap<usize, u64>,
    cells: IndexMap<usize, Vec<(Metric, Option<Value>)>>,
    rows: usize,
    is_in_totals: bool,
    has_ended: bool,
}

/// The greatest, least and mean of `max. X ms,  min. X ms, avg. X ms`, whose unit shows it whole.
fn three_figures(text: &str, unit: &str) -> Option<[Value; 3]> {
    let figure = |(part, name): (&str, &str)| {
        Value::parse(part.trim().strip_prefix(name)?.strip_suffix(unit)?.trim())
    };
    text.split(',')
        .zip(["max.", "min.", "avg."])
        .map(figure)
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

fn operation(label: &str) -> Option<usize> {
    OPERATIONS.iter().position(|known| label.contains(known.0))
}

impl RunReader {
    fn read_times(&mut self, label: &str, figures: &str) -> LineMatch {
        let Some([max, min, mean]) = three_figures(figures, "ms") else {
            return LineMatch::PartialRow;
        };
        self.rows += 1;
        // The modes that are not in use print zeros.
        if let Some(at) = operation(label).filter(|_| !self.is_in_totals && max.number() > 0.0) {
            let times = [
                (Metric::tested("min_time", Unit::Microseconds), min),
                (Metric::detail("mean_time", Unit::Microseconds), mean),
                (Metric::detail("max_time", Unit::Microseconds), max),
            ];
            self.cells.insert(at, times.map(|(metric, time)| (metric, time.scaled(1e3))).to_vec());
        }
        LineMatch::Taken
    }

    fn read_fact(&mut self, name: &str, value: &str) -> Option<()> {
        if let Some((_, ours)) = ARGUMENTS.iter().find(|known| known.0 == name) {
            self.arguments.insert((*ours).to_owned(), shorten(value, 40));
        } else if name.contains("data volume") || name.ends_with("bucket size") {
            let at = OPERATIONS
                .iter()
                .position(|known| !known.2.is_empty() && name.starts_with(known.2))?;
            self.sizes.insert(
                at,
                (Value::parse(value.strip_suffix(" MB")?)?.number() * 1e6).round() as u64,
            );
        }
        Some(())
    }
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let text = line.text.strip_prefix("INFO:root:").unwrap_or(line.text);
        if let Some(rest) = text.strip_prefix("Results from RANK ") {
            if self.ranks.is_some() {
                return LineMatch::NextRun;
            }
            self.ranks = rest.split_once(" of ").and_then(|(_, ranks)| ranks.parse().ok());
            return if self.ranks.is_some() { LineMatch::Taken } else { LineMatch::Ignored };
        }
        if self.ranks.is_none() {
            return LineMatch::Ignored;
        }
        if let Some((label, figures)) = text.split_once(" takes ") {
            return self.read_times(label, figures);
        } else if let Some((label, figures)) =
            text.split_once(" TFLOPS ").filter(|_| !text.starts_with('='))
        {
            let cells = operation(label)
                .and_then(|at| self.cells.get_mut(&at))
                .filter(|cells| cells.len() == 3);
            if let Some((cells, [max, ..])) = cells.zip(three_figures(figures, "")) {
                cells.insert(1, (Metric::derived("tflops", Unit::TeraflopsPerSecond), Some(max)));
            }
        } else if let Some((name, value)) = text.split_once(" = ").filter(|_| !line.is_cut) {
            self.read_fact(name, value);
        } else if text.starts_with("==== ") {
            self.is_in_totals |= text.contains("Total Times");
            self.has_ended |= text.contains("Finished Running");
        } else {
            return LineMatch::Ignored;
        }
        LineMatch::Taken
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &IdentityHints) -> Vec<Observation> {
        run.test = "aicommsbench".to_owned();
        (run.facts.ranks, run.printed_rows) = (self.ranks, self.rows);
        run.facts.arguments.extend(self.arguments);
        for (at, cells) in self.cells {
            let (metrics, values) = cells.into_iter().unzip();
            let rows = vec![Row { size: self.sizes.get(&at).copied().map(Bytes), values }];
            run.series.push(Series { labels: Labels::of([OPERATIONS[at].1]), metrics, rows });
        }
        Vec::from_iter(
            (!self.has_ended)
                .then(|| Observation::cut_short("the closing `Finished Running` is missing")),
        )
    }
}
