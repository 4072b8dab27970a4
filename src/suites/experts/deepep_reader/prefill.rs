//! The tests of the normal kernels, in which each node prints the best of the settings that it has tried.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Observation, Run};
use crate::suites::experts::{
    Key, PREFILL, Phase, Precision, RANKS_PER_NODE, Shape, Spread, Timing, Timings, count, figure,
    figures, of_some_nodes, regex,
};
use crate::suites::reader::{Line, LineMatch, LogHints};
use crate::util::text;

const OPENING: &str = "num_tokens=";
const STARTS: [&str; 2] = ["Best dispatch (", "Best combine: SMs "];
/// A token goes to as many nodes as there are, but by default to no more than this.
const MAX_GROUPS: u32 = 4;

static CONFIG: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^num_tokens=(?<tokens>\d+), hidden=(?<hidden>\d+), (?:num_topk_groups=(?<groups>\d+), )?num_topk=(?<top_k>\d+)",
    )
});

/// With every form that the figures have had, for several nodes and then for one.
static BEST: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"Best (?:dispatch \((?<precision>FP8|BF16)\)|combine): SMs \d+, NVL chunk \d+(?:",
        r", RDMA chunk \d+[:,] (?:(?<notify>#) \+ (?<transfer>#) us, ",
        r"|transmit: (?<transmit>#) us, notify: (?<later_notify>#) us, BW: )?",
        r"(?<rdma>#) GB/s \(RDMA\), (?<nvl>#) GB/s \(NVL\)",
        r"|[:,] (?<only_nvl>#) GB/s \(NVL\)(?:, t: (?<time>#) us|$))",
    ))
});

#[derive(Clone, Copy, PartialEq)]
struct Config {
    tokens: u32,
    hidden: u32,
    top_k: u32,
    /// None in the test of one node.
    groups: Option<u32>,
}

#[derive(Default)]
pub struct Prefill {
    config: Option<Config>,
    /// Every node prints the configuration.
    configs: u32,
    /// Whether one node's output follows another's, as when their logs have been joined.
    is_joined: bool,
    is_of_one_node: bool,
    timings: Timings,
}

pub fn is_own(text: &str) -> bool {
    text.starts_with(OPENING) && CONFIG.is_match(text)
        || STARTS.iter().any(|start| text.starts_with(start))
}

fn timing(groups: &Captures) -> Option<Timing> {
    let stages = figures(
        groups,
        &[
            ("transfer_time", "transfer"),
            ("transfer_time", "transmit"),
            ("notify_time", "notify"),
            ("notify_time", "later_notify"),
        ],
    );
    let rates = figures(
        groups,
        &[("printed_rdma_bw", "rdma"), ("printed_nvl_bw", "nvl"), ("printed_nvl_bw", "only_nvl")],
    );
    // The rate is over the transfer alone. It counts a copy for each node or, on one node, for each rank.
    let transfer = stages.first().map(|(_, time)| time.clone()).or(figure(groups, "time"));
    let rate = rates.first()?.1.number();
    let payload = transfer.as_ref().map(|time| rate * time.number() * 1e3);
    let timing = match stages.is_empty() {
        true => Timing { time: transfer, ..Timing::default() },
        false => Timing::of_stages(stages),
    };
    Some(Timing { rates, payload, ..timing })
}

impl Prefill {
    pub fn read(&mut self, line: Line) -> LineMatch {
        if let Some(groups) =
            line.text.starts_with(OPENING).then(|| CONFIG.captures(line.text)).flatten()
        {
            return self.read_config(&groups).unwrap_or(LineMatch::BrokenRow);
        }
        if !STARTS.iter().any(|start| line.text.contains(start)) {
            return LineMatch::Ignored;
        }
        let mut matched = LineMatch::BrokenRow;
        for groups in BEST.captures_iter(line.text) {
            let precision = groups.name("precision").and_then(|it| it.as_str().parse().ok());
            let phase = if precision.is_some() { Phase::Dispatch } else { Phase::Combine };
            let key = Key { precision, ..Key::of(phase) };
            let is_of_one_node = groups.name("only_nvl").is_some();
            let is_other_test = !self.timings.is_empty() && is_of_one_node != self.is_of_one_node;
            if is_other_test || is_of_one_node && self.timings.count(key) > 0 {
                return LineMatch::NextRun;
            }
            // The time may be what was cut off.
            let may_lack_time = line.is_cut && is_of_one_node && groups.name("time").is_none();
            if let Some(timing) = timing(&groups).filter(|_| !may_lack_time) {
                self.timings.add(key, timing);
                (self.is_of_one_node, matched) = (is_of_one_node, LineMatch::Taken);
            }
        }
        matched
    }

    fn read_config(&mut self, groups: &Captures) -> Option<LineMatch> {
        let [tokens, hidden, top_k] = ["tokens", "hidden", "top_k"].map(|name| count(groups, name));
        let config = Config {
            tokens: tokens?,
            hidden: hidden?,
            top_k: top_k?,
            groups: count(groups, "groups"),
        };
        let has_results = !self.timings.is_empty();
        // From four nodes, nothing tells how many of a launch's joined logs are still to come.
        let awaits_nodes = config
            .groups
            .is_some_and(|groups| self.configs < groups || self.is_joined && groups >= MAX_GROUPS);
        let is_other = self.config.map_or(has_results, |first| first != config);
        if is_other || has_results && !awaits_nodes {
            return Some(LineMatch::NextRun);
        }
        self.is_joined |= has_results;
        (self.config, self.configs) = (Some(config), self.configs + 1);
        Some(LineMatch::Taken)
    }

    pub fn finish(mut self, run: &mut Run, hints: LogHints) -> Option<Observation> {
        let printing = self.timings.counts().max().unwrap_or(0).max(self.configs);
        let groups = self.config.and_then(|config| config.groups);
        let least = printing.max(groups.unwrap_or(if self.is_of_one_node { 1 } else { 2 }));
        let is_known = groups.is_some_and(|groups| groups < MAX_GROUPS || printing >= groups);
        let nodes = (self.is_of_one_node || is_known).then_some(least);
        run.facts.nodes = nodes.filter(|_| !hints.is_our_step);
        // A log of one node doesn't tell its ranks, so the test's default stands.
        let spread = Spread { ranks: Some(RANKS_PER_NODE), nodes }.known(hints);

        let expected = spread.nodes.unwrap_or(least);
        let dispatch = Key { precision: Some(Precision::Bf16), ..Key::of(Phase::Dispatch) };
        let required = [dispatch, Key::of(Phase::Combine)].map(|key| self.timings.count(key));
        let fewest = self.timings.counts().chain(required).min().unwrap_or(0);
        (run.test, run.printed_rows) =
            (PREFILL.to_owned(), self.timings.counts().sum::<u32>() as usize);
        self.timings.add_round_trips();
        let size = self.config.map(|config| Shape::size(config.tokens, config.hidden));
        run.series = self.timings.into_series(size, spread);
        let Some(Config { tokens, hidden, top_k, .. }) = self.config else {
            return Some(Observation::cut_short("the `[config]` line is missing"));
        };
        let shape = [("tokens", tokens), ("hidden", hidden), ("top_k", top_k)];
        run.facts.arguments.extend(shape.map(|(name, value)| (name.to_owned(), value.to_string())));
        if fewest == self.configs && fewest < expected && !hints.is_our_step {
            return Some(of_some_nodes(run));
        }
        (fewest < expected).then(|| {
            let nodes = text::count(expected as usize, "node");
            Observation::cut_short(format!(
                "of at least {nodes}, it has all the results of {fewest}, so the slowest may be missing"
            ))
        })
    }
}
