//! Routes a log's lines to the right suite's reader, mends split rows, and cuts the log into runs.

use std::collections::BTreeMap;

use super::clean::{Content, Piece};
use super::evidence::Evidence;
use super::signatures::{Signatures, When};
use super::{Claim, Clues, Hints, Line, Reader};
use crate::config::{Error, Result, text};
use crate::measurement::{Finding, Run, Status};
use crate::suites::SUITES;

/// Lines of tables in one log. It bounds our memory.
const MAX_TAKEN_LINES: usize = 1_000_000;
const MAX_LISTED_LINES: usize = 20;
/// What other ranks print without a debug prefix, and so can break into a row.
const INTRUDERS: [&str; 6] =
    ["mype: ", "Runtime options", "min_size: ", "Note: ", "NCCL version", "NVSHMEM v"];

pub struct Splitter<'a> {
    name: &'a str,
    hints: Hints<'a>,
    /// A reader of each suite that has seen nothing, to recognise the start of a run.
    idle: Vec<Box<dyn Reader>>,
    current: Option<Box<dyn Reader>>,
    evidence: Evidence,
    /// For each rank, the start of a row that waits for its rest, and the line where it began.
    unfinished: BTreeMap<Option<u32>, (u64, String)>,
    lost: LostRows,
    has_rows: bool,
    ends_early: bool,
    taken: usize,
    runs: Vec<Run>,
}

#[derive(Default)]
struct LostRows {
    count: usize,
    first_lines: Vec<(u64, String)>,
}

impl<'a> Splitter<'a> {
    pub fn new(name: &'a str, hints: Hints<'a>) -> Result<Self> {
        Ok(Self {
            name,
            hints,
            idle: Self::readers(hints)?,
            current: None,
            evidence: Evidence::new(Signatures::get()?),
            unfinished: BTreeMap::new(),
            lost: LostRows::default(),
            has_rows: false,
            ends_early: false,
            taken: 0,
            runs: Vec::new(),
        })
    }

    fn readers(hints: Hints) -> Result<Vec<Box<dyn Reader>>> {
        let ours =
            hints.benchmark.filter(|_| hints.is_our_step).and_then(|name| name.split('/').next());
        let suites = SUITES.iter().filter(|suite| ours.is_none_or(|name| name == suite.name()));
        let others =
            suites.clone().filter(|_| ours.is_none()).filter_map(|suite| suite.reader_of_others());
        suites.map(|suite| suite.reader(hints)).chain(others.map(Ok)).collect()
    }

    /// Takes a reader that has already read a whole run.
    pub fn adopt(&mut self, reader: Box<dyn Reader>) {
        self.current = Some(reader);
    }

    pub fn note_early_end(&mut self) {
        self.ends_early = true;
    }

    pub fn check_limits(&self) -> Result<()> {
        if self.taken > MAX_TAKEN_LINES {
            return Err(Error::new(format!(
                "it has more than the limit of {MAX_TAKEN_LINES} lines of results"
            ))
            .hint("split it into several files"));
        }
        Ok(())
    }

    pub fn accept(&mut self, piece: Piece) {
        match piece.content {
            Content::Debug(message) => self.evidence.observe_debug(piece.line, piece.raw, message),
            Content::Output { text, is_cut } => self.accept_output(&piece, text, is_cut),
        }
    }

    fn accept_output(&mut self, piece: &Piece, text: &str, is_cut: bool) {
        let alone = Line { number: piece.line, text: tidy(text), is_cut, is_pieced: false };
        // After a real line break, as in wrapped mail, the next piece starts a new word.
        let awaiting_rest = |text: &str| format!("{text}{}", if is_cut { "" } else { " " });
        if let Some((first_line, start)) = self.unfinished.get(&piece.rank).cloned() {
            let joined = start + text;
            match self.offer(Line { text: tidy(&joined), is_pieced: true, ..alone }) {
                Claim::Taken => return drop(self.unfinished.remove(&piece.rank)),
                Claim::PartialRow => {
                    return drop(
                        self.unfinished.insert(piece.rank, (first_line, awaiting_rest(&joined))),
                    );
                }
                _ => {}
            }
        }
        let claim = self.offer(alone);
        let is_row = alone.text.starts_with(|c: char| c.is_ascii_digit());
        if claim != Claim::Ignored && is_row {
            self.abandon(piece.rank);
        }
        match claim {
            Claim::Taken | Claim::NextRun => {}
            Claim::PartialRow => {
                drop(self.unfinished.insert(piece.rank, (piece.line, awaiting_rest(text))))
            }
            Claim::BrokenRow | Claim::Ignored => {
                let intrusion = INTRUDERS.iter().filter_map(|start| text.find(start)).min();
                if let Some(at) = intrusion.filter(|_| is_row) {
                    self.accept_output(piece, &text[..at], true);
                    return self.accept_output(piece, &text[at..], is_cut);
                }
                if claim == Claim::BrokenRow {
                    self.lost.add(piece.line, text);
                }
                if self.is_next_commands_failure(piece.raw) {
                    self.close_run();
                }
                self.evidence.observe(piece.line, piece.raw, alone.text);
            }
        }
    }

    /// A job's log often holds a loop of commands, and one that fails to start prints no header.
    fn is_next_commands_failure(&self, raw: &str) -> bool {
        let Some(reader) = self.current.as_ref().filter(|_| !self.hints.is_our_step) else {
            return false;
        };
        if !self.has_rows && !reader.has_ended() {
            return false;
        }
        match self.evidence.timing_of(raw) {
            Some(When::Starting) => true,
            Some(When::Running) => reader.has_ended(),
            _ => false,
        }
    }

    fn offer(&mut self, line: Line) -> Claim {
        let mut claim = self.current.as_mut().map_or(Claim::Ignored, |reader| reader.read(line));
        let successor = self
            .current
            .as_mut()
            .filter(|_| claim == Claim::NextRun)
            .and_then(|reader| reader.successor());
        if let Some(successor) = successor {
            self.close_run();
            claim = self.current.insert(successor).read(line);
        } else if matches!(claim, Claim::Ignored | Claim::NextRun) {
            claim = self.offer_to_idle(line);
        }
        if claim == Claim::Taken {
            self.taken += 1;
            self.has_rows |=
                line.text.starts_with(|c: char| c.is_ascii_digit() || c == '&' || c == '|');
        }
        claim
    }

    fn offer_to_idle(&mut self, line: Line) -> Claim {
        let mut best = Claim::Ignored;
        for at in 0..self.idle.len() {
            match self.idle[at].read(line) {
                Claim::Taken => {
                    let fresh =
                        Self::readers(self.hints).expect("the same readers were made before");
                    let reader = std::mem::replace(&mut self.idle, fresh).swap_remove(at);
                    if self.current.is_some() {
                        self.close_run();
                    }
                    self.current = Some(reader);
                    return Claim::Taken;
                }
                Claim::PartialRow => best = Claim::PartialRow,
                Claim::BrokenRow if best == Claim::Ignored => best = Claim::BrokenRow,
                _ => {}
            }
        }
        best
    }

    fn abandon(&mut self, rank: Option<u32>) {
        if let Some((line, start)) = self.unfinished.remove(&rank) {
            self.lost.add(line, &start);
        }
    }

    fn close_run(&mut self) {
        for (line, start) in std::mem::take(&mut self.unfinished).into_values() {
            self.lost.add(line, &start);
        }
        let mut run =
            Run { source: self.name.to_owned(), index: self.runs.len() + 1, ..Run::default() };
        let mut evidence = self.evidence.take();
        evidence.open(&mut run, std::mem::take(&mut self.has_rows));
        match self.current.take() {
            Some(reader) => {
                let file_name = self.name.rsplit('/').next().unwrap_or_default();
                reader.finish(
                    &mut run,
                    &Clues { hints: self.hints, commands: &evidence.commands, file_name },
                );
            }
            None if evidence.shows_nccl => run.suite = "nccl".to_owned(),
            None => {}
        }
        apply_name(&mut run, self.hints);
        evidence.close(&mut run, self.hints.expects_efa);
        run.findings.extend(std::mem::take(&mut self.lost).finding());
        if self.ends_early {
            run.findings.push(Finding::new(
                "cut-short",
                Status::Incomplete,
                "the compressed file ends early",
            ));
        }
        if run.printed_rows == 0 && run.status() == Status::Ok {
            run.findings.push(Finding::new(
                "cut-short",
                Status::Incomplete,
                "the log ends before any result",
            ));
        }
        super::review::review(&mut run);
        run.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
        self.runs.push(run);
    }

    pub fn finish(mut self) -> Vec<Run> {
        let has_remains =
            self.lost.count > 0 || !self.unfinished.is_empty() || !self.evidence.is_empty();
        if self.current.is_some() || has_remains || self.hints.is_our_step {
            self.close_run();
        }
        self.runs
    }
}

/// A row may have been pasted between backticks.
fn tidy(text: &str) -> &str {
    text.trim_matches([' ', '`'])
}

fn apply_name(run: &mut Run, hints: Hints) {
    let Some(name) = hints.benchmark else { return };
    let (suite, test) = name.split_once('/').unwrap_or((name, ""));
    if hints.is_our_step || run.suite.is_empty() || (run.suite == suite && run.test.is_empty()) {
        (run.suite, run.test) = (suite.to_owned(), test.to_owned());
        run.findings.retain(|finding| finding.id != "ambiguous-test");
    } else if run.benchmark() != name {
        let cause =
            format!("--test names {name}, but the log shows {}, which stands", run.benchmark());
        run.findings.push(Finding::new("other-test", Status::Ok, cause));
    }
}

impl LostRows {
    fn add(&mut self, line: u64, text: &str) {
        self.count += 1;
        if self.first_lines.len() < MAX_LISTED_LINES {
            self.first_lines.push((line, text.to_owned()));
        }
    }

    fn finding(mut self) -> Option<Finding> {
        self.first_lines.sort();
        let (line, excerpt) = self.first_lines.first()?;
        let lines: Vec<_> = self.first_lines.iter().map(|(line, _)| line.to_string()).collect();
        let cause = format!(
            "{} left out as unreadable, at {} {}{}",
            text::count(self.count, "row"),
            if self.count == 1 { "line" } else { "lines" },
            lines.join(", "),
            if self.count > lines.len() { " and later" } else { "" },
        );
        let remedy = "use the whole, unedited log; for rows with no header above them, pass --test";
        Some(Finding::new("lost-rows", Status::Incomplete, cause).remedy(remedy).at(*line, excerpt))
    }
}
