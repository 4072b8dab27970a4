//! Reads `ep_bench`: its configuration, each rank's times, a summary and its validation.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Observation, Run, Value};
use crate::suites::experts::{
    DECODE, Key, PREFILL, Phase, Precision, Shape, Spread, Timing, Timings, count, figure, figures,
    regex,
};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};
use crate::suites::workload::wrong_values;
use crate::util::text;

const OPENING: &str = "=== NCCL EP Performance Benchmark ===";
const SUMMARY_START: &str = "=== Summary (";
const MAX_SETTINGS: usize = 64;
/// Lines of its configuration that its summary repeats, or that change no time.
const UNTELLING_SETTINGS: [&str; 3] = ["algorithm", "ranks", "validate_mode"];
/// With these values, or without these lines, every token is sent, and in BF16.
const PLAIN_SETTINGS: [(&str, Option<&str>); 4] = [
    ("dispatch_recipe", Some("none")),
    ("combine_recipe", Some("none")),
    ("dispatch_dtype", Some("bf16")),
    ("sub_test", None),
];

static SETTING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?<name>[A-Z][A-Za-z -]{1,30}): +(?<value>.+)$"));
static PAYLOAD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:Mean payload/rank|Byte counts): dispatch=(?<out>#) MB \([^)]*\), combine=(?<back>#) MB",
    )
});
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
        r"^(?<phase>Dispatch|Combine|Total)(?: \([^)]*\))?: +(?:avg|total)=(?<time>#) us",
        r"(?:, | \()min=(?<min>#)(?: us)?, max=(?<max>#)(?: us|\))",
    ))
});
static RATES: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:(?:throughput|bus bandwidth[^:]*): avg=(?<all>#)",
        r"|(?:recv|send): total_bw=(?<total>#) +nvl_bw=(?<nvl>#) +(?:rdma|scale_out)_bw=(?<rdma>#)) GB/s",
    ))
});

#[derive(Default)]
pub struct RunReader {
    has_started: bool,
    /// From its opening to the first line that is no setting.
    is_in_configuration: bool,
    settings: BTreeMap<String, String>,
    /// What decode says that a rank dispatches and combines. Its releases send different numbers of copies.
    payloads: Option<[f64; 2]>,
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

impl RunReader {
    fn read_setting(&mut self, line: Line) -> Option<()> {
        let groups =
            SETTING.captures(line.text).filter(|_| self.is_in_configuration && !line.is_cut)?;
        let name = groups["name"].to_lowercase().replace([' ', '-'], "_");
        let value = groups["value"].split(" (local").next()?;
        if !UNTELLING_SETTINGS.contains(&&*name) && self.settings.len() < MAX_SETTINGS {
            self.settings.insert(name, text::shorten(value, 60));
        }
        Some(())
    }

    fn read_payloads(&mut self, text: &str) -> Option<()> {
        let groups = PAYLOAD.captures(text)?;
        let [out, back] = ["out", "back"].map(|name| Some(figure(&groups, name)?.number() * 1e6));
        self.payloads = Some([out?, back?]);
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
            let details = figures(
                &groups,
                &[("mean_time", "time"), ("min_time", "min"), ("max_time", "max")],
            );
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
            self.of_all.get_mut(&self.latest.take()?)?.rates = figures(&groups, &pairs);
        }
        Some(())
    }

    fn shape(&self) -> Option<Shape> {
        let number = |name: &str| self.settings.get(name)?.parse().ok();
        let [tokens, hidden, top_k, experts] = ["tokens", "hidden", "top_k", "experts"].map(number);
        Some(Shape { tokens: tokens?, hidden: hidden?, top_k: top_k?, experts: experts? })
    }

    /// The bytes of all of a rank's copies. In prefill, what it prints counts a copy for each rank,
    /// though a token crosses the network once for each node.
    fn payload(&self, test: &str, phase: Phase, spread: Spread) -> Option<f64> {
        if test == DECODE {
            let [out, back] = self.payloads?;
            return Some(match phase {
                Phase::RoundTrip => out + back,
                Phase::Dispatch => out,
                Phase::Combine => back,
            });
        }
        let is_plain = |(name, plain): &(&str, Option<&str>)| {
            self.settings.get(*name).is_none_or(|value| Some(value.as_str()) == *plain)
        };
        let shape = self.shape().filter(|_| PLAIN_SETTINGS.iter().all(is_plain))?;
        let precision = if self.is_fp8 { Precision::Fp8 } else { Precision::Bf16 };
        let groups = if spread.nodes? == 1 { spread.ranks? } else { spread.nodes? };
        Some(shape.payload(groups, phase, precision))
    }

    /// With whether each is the slowest rank's, which takes every rank's lines.
    fn timings(&self, test: &str, ranks: u32, spread: Spread) -> (Timings, bool) {
        let has_rank_lines =
            |phase| self.of_ranks.get(phase).is_some_and(|it| it.len() == ranks as usize);
        let has_slowest = self.of_all.keys().all(has_rank_lines);
        let mut timings = Timings::default();
        for (phase, mean) in &self.of_all {
            let times = self
                .of_ranks
                .get(phase)
                .filter(|_| has_slowest)
                .into_iter()
                .flat_map(BTreeMap::values);
            let slowest = times.max_by(|a, b| a.number().total_cmp(&b.number()));
            let payload = self.payload(test, *phase, spread);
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
        } else if self.has_started && text.starts_with("Global ") && text.contains("validation: ") {
            if text.contains("FAILED") {
                self.validation = Some(Err(wrong_values().at(line.number, text)));
            } else if text.matches("=PASSED").count() == 2 {
                self.validation.get_or_insert(Ok(()));
            }
        } else if text != OPENING && self.read_of_rank(line).is_none() {
            let taken = self.has_started.then(|| {
                self.read_setting(line)
                    .or_else(|| self.read_of_all(text))
                    .or_else(|| self.read_payloads(text))
            });
            self.is_in_configuration &= taken.flatten().is_some() || text == "Configuration:";
            return taken.flatten().map_or(LineMatch::Ignored, |()| LineMatch::Taken);
        }
        self.is_in_configuration = text == OPENING;
        self.has_started = true;
        LineMatch::Taken
    }

    fn finish(self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        let mut observations = Vec::from_iter(self.validation.clone().and_then(Result::err));
        run.facts.arguments.extend(self.settings.clone());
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
