//! Reads `ep_bench`: its configuration, each rank's times, a summary and its validation.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Observation, Run, Value};
use crate::suites::experts::{
    Copies, DECODE, Key, PREFILL, Phase, Precision, Shape, Spread, Timing, Timings, count, figure,
    regex,
};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};
use crate::suites::workload::wrong_values;
use crate::util::text;

const OPENING: &str = "=== NCCL EP Performance Benchmark ===";
const SUMMARY_START: &str = "=== Summary (";
const VALIDATION: &str = "Global validation: ";
/// The lines of its configuration that we keep, each with our name for it.
const SETTINGS: [(&str, &str); 7] = [
    ("Tokens", "tokens"),
    ("Hidden", "hidden"),
    ("Top-k", "top_k"),
    ("Experts", "experts"),
    ("Layout", "layout"),
    ("Dispatch recipe", "dispatch_recipe"),
    ("Combine recipe", "combine_recipe"),
];

static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^=== Summary \((?:(?<decode>Low Latency)|High Throughput)(?<type>[^,]*), across (?<ranks>\d+) ranks\)",
    )
});
static OF_RANK: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\[Rank (?<rank>\d+)\] +(?<phase>Dispatch\+Combine|Dispatch|Combine): +(?:avg|total)=(?<time>#) us",
    )
});
static OF_ALL: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?<phase>Dispatch|Combine|Total)(?: \((?<type>[^)]*)\))?: +(?:avg|total)=(?<time>#) us",
        r"(?:, | \()min=(?<min>#)(?: us)?, max=(?<max>#)(?: us|\))",
    ))
});
static RATES: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:throughput: avg=(?<all>#)",
        r"|(?:recv|send): total_bw=(?<total>#) +nvl_bw=(?<nvl>#) +(?:rdma|scale_out)_bw=(?<rdma>#)) GB/s",
    ))
});

#[derive(Default)]
pub struct RunReader {
    has_started: bool,
    settings: BTreeMap<&'static str, String>,
    /// Its test and its ranks.
    summary: Option<(&'static str, u32)>,
    is_fp8: bool,
    of_ranks: BTreeMap<Phase, BTreeMap<u32, Value>>,
    /// The means over the ranks.
    of_all: BTreeMap<Phase, Timing>,
    /// The phase whose rates may follow.
    latest: Option<Phase>,
    /// The summary goes on with the times of the kernels alone, in lines of the same form.
    is_past_host_times: bool,
    validation: Option<Result<(), Observation>>,
}

fn phase_of(groups: &Captures) -> Phase {
    match &groups["phase"] {
        "Dispatch" => Phase::Dispatch,
        "Combine" => Phase::Combine,
        _ => Phase::RoundTrip,
    }
}

fn named(groups: &Captures, pairs: &[(&'static str, &str)]) -> Vec<(&'static str, Value)> {
    pairs.iter().filter_map(|(name, group)| Some((*name, figure(groups, group)?))).collect()
}

impl RunReader {
    fn read_setting(&mut self, line: Line) -> Option<()> {
        let (label, value) =
            line.text.split_once(':').filter(|_| self.summary.is_none() && !line.is_cut)?;
        let (_, name) = SETTINGS.iter().find(|(known, _)| *known == label)?;
        self.settings.insert(name, text::shorten(value.split_whitespace().next()?, 40));
        Some(())
    }

    fn read_of_rank(&mut self, line: Line) -> Option<()> {
        // Its rank looks like a launcher's prefix.
        let text =
            line.prefix.contains("[Rank ").then(|| format!("{}{}", line.prefix, line.text))?;
        let groups = OF_RANK.captures(&text)?;
        let (rank, time) = (count(&groups, "rank")?, figure(&groups, "time")?);
        self.of_ranks.entry(phase_of(&groups)).or_default().entry(rank).or_insert(time);
        Some(())
    }

    fn read_of_all(&mut self, text: &str) -> Option<()> {
        self.summary.filter(|_| !self.is_past_host_times)?;
        if text.starts_with("--- ") {
            self.is_past_host_times = text.to_lowercase().contains("kernel");
        } else if let Some(groups) = OF_ALL.captures(text) {
            let phase = phase_of(&groups);
            self.is_fp8 |= groups.name("type").is_some_and(|it| it.as_str() == "FP8");
            let details =
                named(&groups, &[("mean_time", "time"), ("min_time", "min"), ("max_time", "max")]);
            let timing = Timing { time: figure(&groups, "time"), details, ..Timing::default() };
            self.of_all.entry(phase).or_insert(timing);
            self.latest = Some(phase);
        } else {
            let groups = RATES.captures(text)?;
            let pairs = [
                ("printed_bw", "all"),
                ("printed_bw", "total"),
                ("printed_rdma_bw", "rdma"),
                ("printed_nvl_bw", "nvl"),
            ];
            self.of_all.get_mut(&self.latest.take()?)?.rates = named(&groups, &pairs);
        }
        Some(())
    }

    fn shape(&self) -> Option<Shape> {
        let number = |name| self.settings.get(name)?.parse().ok();
        let [tokens, hidden, top_k, experts] = ["tokens", "hidden", "top_k", "experts"].map(number);
        Some(Shape { tokens: tokens?, hidden: hidden?, top_k: top_k?, experts: experts? })
    }

    /// None with a recipe, whose bytes we don't know.
    fn precision(&self) -> Option<Precision> {
        let recipes = ["dispatch_recipe", "combine_recipe"].map(|name| self.settings.get(name));
        let is_plain = recipes.into_iter().flatten().all(|recipe| recipe == "none");
        is_plain.then_some(if self.is_fp8 { Precision::Fp8 } else { Precision::Bf16 })
    }

    /// With whether each is the slowest rank's, which takes every rank's lines.
    fn timings(&self, test: &str, ranks: u32, spread: Spread) -> (Timings, bool) {
        let has_rank_lines =
            |phase| self.of_ranks.get(phase).is_some_and(|it| it.len() == ranks as usize);
        let has_slowest = self.of_all.keys().all(has_rank_lines);
        let copies = match spread.nodes {
            _ if test == DECODE => Some(Copies::PerExpert),
            nodes => nodes.map(|nodes| Copies::PerGroup(if nodes == 1 { ranks } else { nodes })),
        };
        let (mut timings, known) =
            (Timings::default(), self.shape().zip(copies).zip(self.precision()));
        for (phase, mean) in &self.of_all {
            let times = self
                .of_ranks
                .get(phase)
                .filter(|_| has_slowest)
                .into_iter()
                .flat_map(BTreeMap::values);
            let slowest = times.max_by(|a, b| a.number().total_cmp(&b.number()));
            let payload =
                known.map(|((shape, copies), precision)| shape.payload(copies, *phase, precision));
            let time = slowest.or(mean.time.as_ref()).cloned();
            timings.add(Key::of(*phase), Timing { time, payload, ..mean.clone() });
        }
        (timings, has_slowest)
    }
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let text = line.text;
        let summary = text.starts_with(SUMMARY_START).then(|| SUMMARY.captures(text)).flatten();
        if text == OPENING && self.has_started || summary.is_some() && self.summary.is_some() {
            return LineMatch::NextRun;
        }
        if let Some(groups) = summary {
            let test = if groups.name("decode").is_some() { DECODE } else { PREFILL };
            self.summary = count(&groups, "ranks").map(|ranks| (test, ranks));
            self.is_fp8 = groups["type"].trim() == "FP8";
        } else if text.starts_with(VALIDATION) && self.has_started {
            let failed = text.contains("FAILED").then(|| Err(wrong_values().at(line.number, text)));
            self.validation = failed.or((text.matches("=PASSED").count() == 2).then_some(Ok(())));
        } else if text != OPENING && self.read_of_rank(line).is_none() {
            let taken = self
                .has_started
                .then(|| self.read_setting(line).or_else(|| self.read_of_all(text)));
            return taken.flatten().map_or(LineMatch::Ignored, |()| LineMatch::Taken);
        }
        self.has_started = true;
        LineMatch::Taken
    }

    fn finish(self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        let mut observations = Vec::from_iter(self.validation.clone().and_then(Result::err));
        run.facts
            .arguments
            .extend(self.settings.iter().map(|(name, value)| (name.to_string(), value.clone())));
        if let Some((test, ranks)) = self.summary {
            let spread = Spread { ranks: Some(ranks), nodes: None }.known(identity.hints);
            let (timings, has_slowest) = self.timings(test, ranks, spread);
            let timed = if has_slowest { "slowest rank" } else { "mean of the ranks" };
            run.facts.arguments.insert("timed".to_owned(), timed.to_owned());
            (run.test, run.facts.ranks, run.printed_rows) =
                (test.to_owned(), Some(ranks), self.of_all.len());
            run.series = timings
                .into_series(self.shape().map(|it| Shape::size(it.tokens, it.hidden)), spread);
        }
        if self.of_all.len() < 3 {
            observations
                .push(Observation::cut_short("its summary lacks dispatch, combine or their total"));
        } else if self.validation.is_none() && identity.is_our_step() {
            observations.push(Observation::cut_short("the closing `Global validation` is missing"));
        }
        observations
    }
}
