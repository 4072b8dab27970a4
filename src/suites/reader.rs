//! What a family's log reader is given, and what it gives back.

use std::collections::BTreeMap;

use crate::model::{Bytes, MetricPattern, Observation, Run};
use crate::util::Version;

/// Why a line is no row of its table.
pub enum RowError {
    TooShort,
    Wrong,
}

/// What is known about a log from outside it.
#[derive(Clone, Copy, Default)]
pub struct LogHints<'a> {
    /// The benchmark's full name. It resolves what the log leaves open.
    pub benchmark: Option<&'a str>,
    /// We started that benchmark ourselves, so the log can't be another's.
    pub is_our_step: bool,
    /// Where our step's sizes should end. Without a closing line, only this shows that it stopped early.
    pub last_size: Option<Bytes>,
    pub expects_efa: bool,
    /// As the plan has them, or as the user gives them.
    pub nodes: Option<u32>,
    pub ranks: Option<u32>,
    /// Those of the image that ran it, by component.
    pub versions: Option<&'a BTreeMap<String, Version>>,
    /// How to read a `custom` benchmark.
    pub metrics: Option<&'a [MetricPattern]>,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    /// Without the launcher's prefix and the space around it.
    pub text: &'a str,
    /// What was taken for that prefix. A program's own `[rank 3] ` looks like one.
    pub prefix: &'a str,
    /// The log ends here, or other text broke in: the last word may be only part of one.
    pub is_cut: bool,
    /// Joined from several pieces, which may not belong together.
    pub is_pieced: bool,
}

/// What a reader makes of a line. A row that is not `Taken` may be offered again, with more of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineMatch {
    Ignored,
    Taken,
    /// The line begins another run, so it is for a new reader. This one is offered no more lines.
    NextRun,
    /// The start of a row, whose rest may follow.
    PartialRow,
    BrokenRow,
}

/// Reads one run of one suite.
pub trait Reader {
    fn read(&mut self, line: Line) -> LineMatch;

    /// Whether it has read the run's closing line.
    fn has_ended(&self) -> bool {
        false
    }

    /// Whether a row that came now would have no header above it.
    fn lacks_header(&self) -> bool {
        false
    }

    /// The reader for the next run, if this one has read lines that turn out to be that run's.
    fn successor(&mut self) -> Option<Box<dyn Reader>> {
        None
    }

    /// Fills in the test, series and facts of `run`, and returns what else it saw, such as a missing end.
    fn finish(self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation>;
}

/// What may tell which benchmark a log is from, when its tables don't.
pub struct IdentityHints<'a> {
    pub hints: LogHints<'a>,
    /// The name of the reader's family.
    pub suite: &'static str,
    /// Whether the log shows a known failure, which explains a missing end.
    pub shows_failure: bool,
    /// Lines of the log that look like a benchmark's command.
    pub commands: &'a [String],
    pub file_name: &'a str,
}

impl IdentityHints<'_> {
    pub fn is_our_step(&self) -> bool {
        self.hints.is_our_step
    }

    /// The test that the user or the plan named, if it is of this suite.
    pub fn named(&self) -> Option<&str> {
        self.hints.benchmark?.strip_prefix(self.suite)?.strip_prefix('/')
    }

    /// The test that we started, if the log is of our own step.
    pub fn planned(&self) -> Option<&str> {
        self.named().filter(|_| self.is_our_step())
    }

    /// The one of `candidates` that the clues point to. A file's name is trusted only to choose
    /// between a few tests whose tables are alike.
    pub fn resolve<'c>(&self, candidates: &[&'c str]) -> Option<&'c str> {
        let longest = |is_mentioned: &dyn Fn(&str) -> bool| {
            candidates
                .iter()
                .copied()
                .filter(|test| is_mentioned(test))
                .max_by_key(|test| test.len())
        };
        let letters = |text: &str| text.to_lowercase().replace(['_', '-'], "");
        let is_in_file_name = |test: &str| {
            let program = test.rsplit('/').next().unwrap_or(test).trim_start_matches("shmem_");
            candidates.len() <= 3
                && letters(self.file_name).contains(&letters(program.trim_end_matches("_latency")))
        };
        longest(&|test| Some(test) == self.named())
            .or_else(|| {
                longest(&|test| {
                    self.commands.iter().any(|line| {
                        line.contains(&format!("/{test}")) || line.contains(&format!("{test}_perf"))
                    })
                })
            })
            .or_else(|| longest(&is_in_file_name))
    }
}

/// The words of a row, without allocating. None if there are more than any row has.
pub fn split_cells<'a, 's>(text: &'a str, space: &'s mut [&'a str; 32]) -> Option<&'s [&'a str]> {
    let mut count = 0;
    for word in text.split_ascii_whitespace().filter(|word| *word != "|") {
        *space.get_mut(count)? = word;
        count += 1;
    }
    Some(&space[..count])
}

pub fn is_integer(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a cell has the two decimals that `%.2f` gives it, and so has lost no digit.
pub fn has_two_decimals(cell: &str) -> bool {
    cell.split_once('.').is_some_and(|(_, decimals)| decimals.len() >= 2 && is_integer(decimals))
}

/// The word after `label` in `text`, without a trailing comma.
pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(text.split_once(label)?.1.split_whitespace().next()?.trim_end_matches(','))
}
