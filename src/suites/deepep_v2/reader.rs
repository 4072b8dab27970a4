//! Reads `test_ep.py`: a header from each node, and for each case a line from each rank for each operation.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::model::{FindingKind, Observation, Run};
use crate::suites::experts::{
    DECODE, Key, PREFILL, Phase, Precision, Shape, Spread, Timing, Timings, count, figure,
    of_some_nodes, regex,
};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};

/// It has one kernel for both stages of inference. From this many tokens, a run is taken for prefill.
const MIN_PREFILL_TOKENS: u32 = 1024;
/// More ranks than this in one NVLink domain are on several nodes.
const MAX_RANKS_PER_NODE: u32 = 8;
/// As on p6e-gb200.
const MIN_RANKS_PER_NODE: u32 = 4;
const MAX_CASES: usize = 10_000;
const HEADER_STARTS: [&str; 4] = ["Ranks: ", "Experts: ", "Tokens: ", "#SM: "];

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^(?:Ranks: (?<domains>\d+) x (?<per_domain>\d+)|Experts: (?<top_k>\d+)/(?<experts>\d+)",
        r"|Tokens: \d+ \(max: (?<tokens>\d+)\), hidden: (?<hidden>\d+)|\x23SM: (?<sms>\d+), \x23QPs: (?<queue_pairs>\d+)/)",
    ))
});

/// Ranks write a line and its end apart, so one line can hold several of these.
static RECORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"EP: +(?<rank>\d+)/(?<ranks>\d+) \| (?:(?<form>expanded|cached|reduced) )?(?<phase>dispatch|combine): ",
        r"(?<out>#) GB/s \(SO\), (?<up>#) GB/s \(SU\), (?<transfer>#) us, \d+ bytes",
        r" \| (?:copy|reduce): # GB/s, (?<last>#) us",
    ))
});

#[derive(Default)]
pub struct RunReader {
    /// By the names of `HEADER`'s groups.
    header: BTreeMap<&'static str, u32>,
    /// In the order of their first lines. Every node announces each.
    cases: IndexMap<String, Precision>,
    /// How many cases each rank has printed of each operation. Nodes' lines come in no order, so only
    /// this tells a line's case.
    printed: BTreeMap<(Key, u32), usize>,
    ranks: Option<u32>,
    /// A header after results, of another node or of another launch. The next record tells which.
    late: Option<Box<RunReader>>,
    timings: Timings,
}

fn record(groups: &Captures) -> Option<(Key, u32, Timing)> {
    let is_dispatch = &groups["phase"] == "dispatch";
    let form = ["expanded", "cached", "reduced"].into_iter();
    let form =
        form.into_iter().find(|form| groups.name("form").is_some_and(|it| it.as_str() == *form));
    let key = Key { form, ..Key::of(if is_dispatch { Phase::Dispatch } else { Phase::Combine }) };
    let last = if is_dispatch { "copy_time" } else { "reduce_time" };
    let stages =
        vec![("transfer_time", figure(groups, "transfer")?), (last, figure(groups, "last")?)];
    let rates =
        vec![("printed_so_bw", figure(groups, "out")?), ("printed_su_bw", figure(groups, "up")?)];
    Some((key, count(groups, "rank")?, Timing { rates, ..Timing::of_stages(stages) }))
}

/// Of the tokens that its header names, those that a rank has on average. Each has one fewer than the one before.
fn token_share(tokens: u32, ranks: u32) -> f64 {
    let (tokens, ranks) = (f64::from(tokens), f64::from(ranks));
    let falling = ranks.min(tokens);
    (falling * (tokens - (falling - 1.0) / 2.0) + ranks - falling) / ranks / tokens
}

impl RunReader {
    fn read_header(&mut self, line: Line) -> LineMatch {
        let Some(groups) = HEADER.captures(line.text).filter(|_| !line.is_cut) else {
            return LineMatch::Ignored;
        };
        match groups.name("domains") {
            Some(_) if !self.printed.is_empty() && self.completeness().is_none() => {
                return LineMatch::NextRun;
            }
            Some(_) if !self.printed.is_empty() => {
                return self.late.insert(Box::default()).read(line);
            }
            None if self.header.is_empty() => return LineMatch::Ignored,
            _ => {}
        }
        let names = HEADER.capture_names().flatten();
        self.header.extend(names.filter_map(|name| Some((name, count(&groups, name)?))));
        LineMatch::Taken
    }

    fn add(&mut self, key: Key, rank: u32, timing: Timing) {
        let printed = self.printed.entry((key, rank)).or_default();
        let (case, precision) = (*printed, self.cases.get_index(*printed).map(|(_, it)| *it));
        *printed += 1;
        let first = self.cases.values().position(|other| Some(*other) == precision);
        if case == first.unwrap_or(0) {
            self.timings.add(Key { precision, ..key }, timing);
        }
    }

    fn shape(&self) -> Option<Shape> {
        let [tokens, hidden, top_k, experts] =
            ["tokens", "hidden", "top_k", "experts"].map(|name| self.header.get(name).copied());
        Some(Shape { tokens: tokens?, hidden: hidden?, top_k: top_k?, experts: experts? })
    }

    /// Whether it has every line of some whole nodes, and none of the others.
    fn is_of_some_nodes(&self) -> bool {
        let [printing] = Vec::from_iter(BTreeSet::from_iter(self.timings.counts()))[..] else {
            return false;
        };
        let per_node = self.ranks_per_node().unwrap_or(MIN_RANKS_PER_NODE);
        !self.header.is_empty() && Some(printing) < self.ranks && printing.is_multiple_of(per_node)
    }

    /// Without its hybrid mode each rank is a domain of its own, and NVLink can span nodes.
    fn ranks_per_node(&self) -> Option<u32> {
        self.header
            .get("per_domain")
            .copied()
            .filter(|ranks| (2..=MAX_RANKS_PER_NODE).contains(ranks))
    }

    fn completeness(&self) -> Option<Observation> {
        let ranks = self.ranks.unwrap_or(1);
        let of_case = |precision: &Precision| {
            [Phase::Dispatch, Phase::Combine].map(|phase| {
                self.timings.count(Key { precision: Some(*precision), ..Key::of(phase) })
            })
        };
        let required = self.cases.values().flat_map(of_case);
        let fewest = self.timings.counts().chain(required).min().unwrap_or(0);
        if self.shape().is_none() || self.cases.is_empty() {
            return Some(Observation::cut_short("its header is missing"));
        }
        (fewest < ranks).then(|| {
            Observation::cut_short(format!(
                "of its {ranks} ranks, it has all the results of {fewest}, so the slowest may be missing"
            ))
        })
    }
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        if let Some(late) = &mut self.late {
            let rank = RECORD.captures(line.text).and_then(|groups| count(&groups, "rank"));
            match rank {
                None => return late.read(line),
                Some(rank)
                    if late.header != self.header
                        || self.printed.keys().any(|key| key.1 == rank) =>
                {
                    return LineMatch::NextRun;
                }
                Some(_) => self.late = None,
            }
        }
        let (text, has_started) = (line.text, self.ranks.is_some() || !self.header.is_empty());
        if HEADER_STARTS.iter().any(|start| text.starts_with(start)) {
            return self.read_header(line);
        }
        let case = text
            .split_once("Testing with ")
            .filter(|(_, rest)| has_started && rest.contains("use_fp8_dispatch="));
        let case = case.and_then(|(_, rest)| Some(rest.split_once(" ...")?.0));
        if let Some(case) = case.filter(|_| self.cases.len() < MAX_CASES) {
            let is_fp8 =
                case.contains("use_fp8_dispatch=1") || case.contains("use_fp8_dispatch=True");
            self.cases
                .insert(case.to_owned(), if is_fp8 { Precision::Fp8 } else { Precision::Bf16 });
        }
        let has_records = has_started && text.contains(" EP: ") || text.get(1..6) == Some(" EP: ");
        let mut matched = match (case, has_records && has_started) {
            (Some(_), _) => LineMatch::Taken,
            (None, true) => LineMatch::BrokenRow,
            (None, false) => LineMatch::Ignored,
        };
        for groups in has_records.then(|| RECORD.captures_iter(text)).into_iter().flatten() {
            if let Some((key, rank, timing)) = record(&groups) {
                self.add(key, rank, timing);
                (self.ranks, matched) = (count(&groups, "ranks"), LineMatch::Taken);
            }
        }
        matched
    }

    fn successor(&mut self) -> Option<Box<dyn Reader>> {
        self.late.take().map(|late| late as Box<dyn Reader>)
    }

    fn finish(mut self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        let (shape, mut observations) = (self.shape(), Vec::from_iter(self.completeness()));
        let domains = self.header.get("domains").copied();
        let nodes = self.ranks_per_node().and(domains);
        (run.facts.ranks, run.facts.nodes) =
            (self.ranks, nodes.filter(|_| !identity.is_our_step()));
        let spread = Spread { ranks: self.ranks, nodes }.known(identity.hints);

        let groups = domains.filter(|domains| *domains > 1).or(self.ranks);
        let share =
            shape.zip(self.ranks).map_or(1.0, |(shape, ranks)| token_share(shape.tokens, ranks));
        for (key, timing) in self.timings.slowest() {
            let known = shape.zip(groups).zip(key.precision);
            timing.payload = known.map(|((shape, groups), precision)| {
                share * shape.payload(groups, key.phase, precision)
            });
        }
        run.printed_rows = self.printed.values().sum();
        let is_of_some_nodes = self.is_of_some_nodes() && !identity.is_our_step();
        self.timings.add_round_trips();
        run.series =
            self.timings.into_series(shape.map(|it| Shape::size(it.tokens, it.hidden)), spread);
        run.facts.arguments.extend(shape.into_iter().flat_map(Shape::arguments));
        let tuning = ["sms", "queue_pairs"].into_iter();
        run.facts.arguments.extend(
            tuning.filter_map(|name| Some((name.to_owned(), self.header.get(name)?.to_string()))),
        );

        let by_tokens =
            shape.map(|it| if it.tokens < MIN_PREFILL_TOKENS { DECODE } else { PREFILL });
        run.test = identity.named().or(by_tokens).unwrap_or_default().to_owned();
        if is_of_some_nodes {
            observations = vec![of_some_nodes(run)];
        }
        let precisions = BTreeSet::from_iter(self.cases.values()).len();
        if self.cases.len() > precisions {
            let cause = format!(
                "it has {} cases, and only the first of each precision is read",
                self.cases.len()
            );
            observations.push(Observation::new(FindingKind::CasesDropped, cause));
        }
        observations
    }
}
