//! The low-latency test, in which every rank prints its own times and nothing prints the shape.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::{Bytes, Observation, Run, Value};
use crate::suites::experts::{
    DECODE, Key, Phase, RANKS_PER_NODE, Spread, Timing, Timings, count, figure, figures,
    of_some_nodes, regex,
};
use crate::suites::reader::{Line, LineMatch, LogHints};

/// The first rank of each node prints it.
const OPENING: &str = "Allocating buffer size: ";
const STARTS: [&str; 3] =
    ["Dispatch + combine bandwidth: ", "Dispatch bandwidth: ", "Dispatch send/recv time: "];

/// Ranks write a line and its end apart, so one line can hold several of these.
static RECORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"\[rank (?<rank>\d+)\] +Dispatch (?:",
        r"\+ combine bandwidth: (?<rate>#) GB/s, avg_t=(?<time>#) us, min_t=(?<min>#) us, max_t=(?<max>#) us",
        r"|bandwidth: (?<out_rate>#) GB/s, avg_t=(?<out>#) us \| Combine bandwidth: (?<back_rate>#) GB/s, avg_t=(?<back>#) us",
        r"|send/recv time: (?:(?<out_send>#) \+ (?<out_receive>#)|#) us",
        r" \| Combine send/recv time: (?:(?<back_send>#) \+ (?<back_receive>#)|#) us)",
    ))
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Record {
    RoundTrip,
    Phases,
    SendAndReceive,
}

#[derive(Default)]
pub struct Decode {
    openings: u32,
    /// Those after the latest record. The next record tells whether they are of another node or another launch.
    late_openings: u32,
    /// Whether one node's output follows another's, as when their logs have been joined.
    is_joined: bool,
    seen: BTreeSet<(Record, u32)>,
    timings: Timings,
    /// Of dispatch and of combine: the longest time to send, and to receive. Another pass measures them.
    halves: [[Option<Value>; 2]; 2],
}

pub fn is_own(text: &str) -> bool {
    text.starts_with(OPENING)
        || text.contains("Dispatch ") && STARTS.iter().any(|start| text.contains(start))
}

/// The rate counts every copy, so it gives the bytes that the log doesn't.
fn timing(groups: &Captures, [time, rate]: [&str; 2]) -> Option<Timing> {
    let (time, rate) = (figure(groups, time)?, figure(groups, rate)?);
    let payload = Some(rate.number() * time.number() * 1e3).filter(|bytes| *bytes > 0.0);
    let details = figures(groups, &[("min_time", "min"), ("max_time", "max")]);
    Some(Timing {
        time: Some(time),
        rates: vec![("printed_bw", rate)],
        details,
        payload,
        ..Timing::default()
    })
}

fn identify(groups: &Captures) -> Option<(Record, u32)> {
    let record = match (groups.name("time"), groups.name("out")) {
        (Some(_), _) => Record::RoundTrip,
        (_, Some(_)) => Record::Phases,
        _ => Record::SendAndReceive,
    };
    Some((record, count(groups, "rank").filter(|rank| *rank < u32::MAX)?))
}

impl Decode {
    pub fn read(&mut self, line: Line) -> LineMatch {
        if line.text.starts_with(OPENING) {
            if !self.seen.is_empty() && self.openings > 1 && !self.is_joined {
                return LineMatch::NextRun;
            }
            let openings =
                if self.seen.is_empty() { &mut self.openings } else { &mut self.late_openings };
            *openings += line.text.matches(OPENING).count() as u32;
            return LineMatch::Taken;
        }
        if !STARTS.iter().any(|start| line.text.contains(start)) {
            return LineMatch::Ignored;
        }
        // The first record's rank looks like a launcher's prefix.
        let text = format!("{}{}", line.prefix, line.text);
        let records =
            Vec::from_iter(RECORD.captures_iter(&text).filter_map(|it| Some((identify(&it)?, it))));
        match records.first() {
            None => return LineMatch::BrokenRow,
            Some((first, _)) if self.seen.contains(first) => return LineMatch::NextRun,
            Some(_) => {}
        }
        self.is_joined |= self.late_openings > 0;
        self.openings += std::mem::take(&mut self.late_openings);
        for (identity, groups) in records {
            self.seen.insert(identity);
            self.add(&groups);
        }
        LineMatch::Taken
    }

    /// Whether another launch has opened since its last record.
    pub fn is_repeated(&self) -> bool {
        self.late_openings > 0
    }

    pub fn successor(&mut self) -> Self {
        Self { openings: std::mem::take(&mut self.late_openings), ..Self::default() }
    }

    fn add(&mut self, groups: &Captures) {
        let phases = [
            (Phase::RoundTrip, ["time", "rate"]),
            (Phase::Dispatch, ["out", "out_rate"]),
            (Phase::Combine, ["back", "back_rate"]),
        ];
        for (phase, names) in phases {
            if let Some(timing) = timing(groups, names) {
                self.timings.add(Key::of(phase), timing);
            }
        }
        let names = ["out_send", "out_receive", "back_send", "back_receive"];
        for (longest, name) in self.halves.as_flattened_mut().iter_mut().zip(names) {
            let both = longest.take().into_iter().chain(figure(groups, name));
            *longest = both.max_by(|a, b| a.number().total_cmp(&b.number()));
        }
    }

    pub fn finish(mut self, run: &mut Run, hints: LogHints) -> Option<Observation> {
        let highest = self.seen.iter().map(|(_, rank)| rank + 1).max().unwrap_or(0);
        let expected = highest.max(hints.ranks.unwrap_or(0));
        let timed =
            [Phase::RoundTrip, Phase::Dispatch].map(|phase| self.timings.count(Key::of(phase)));
        let lowest = self.seen.iter().map(|(_, rank)| *rank).min().unwrap_or(0);
        let lacks_nodes = lowest > 0 || hints.nodes.is_some_and(|nodes| self.openings < nodes);
        let is_of_some_nodes = self.openings > 0
            && lacks_nodes
            && timed == [highest - lowest; 2]
            && !hints.is_our_step;
        let is_whole = timed == [expected; 2] && !is_of_some_nodes;
        run.facts.ranks = Some(expected).filter(|ranks| is_whole && *ranks > 0);
        // One opening may be that of one node's own log.
        let has_all_openings =
            is_whole && self.openings > 1 && expected / RANKS_PER_NODE == self.openings;
        run.facts.nodes = Some(self.openings).filter(|_| has_all_openings && !hints.is_our_step);
        for (key, timing) in self.timings.slowest().filter(|(key, _)| key.phase != Phase::RoundTrip)
        {
            let is_combine = key.phase == Phase::Combine;
            let halves = ["send_time", "receive_time"]
                .into_iter()
                .zip(self.halves[usize::from(is_combine)].clone());
            timing.details.extend(halves.filter_map(|(name, value)| Some((name, value?))));
            // Only this keeps the logs of two shapes apart. The test drops a few copies at random.
            if let Some(bytes) = timing.payload.filter(|_| is_combine) {
                let nearest = Bytes(bytes.log2().round().exp2() as u64);
                run.facts.arguments.insert("combined".to_owned(), format!("about {nearest}"));
            }
        }
        (run.test, run.printed_rows) = (DECODE.to_owned(), self.seen.len());
        let spread = Spread { ranks: run.facts.ranks, nodes: run.facts.nodes }.known(hints);
        run.series = self.timings.into_series(None, spread);
        if is_of_some_nodes {
            return Some(of_some_nodes(run));
        }
        let [round_trips, phases] = timed;
        (!is_whole).then(|| {
            Observation::cut_short(format!(
                "of at least {expected} ranks, it has the round trips of {round_trips} and the phases of {phases}, so the slowest may be missing"
            ))
        })
    }
}
