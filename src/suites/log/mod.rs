//! Reading a log of any suite, as found in the wild, into runs.
//!
//! `source` turns bytes into lines, `clean` takes off what launchers and libraries added, and
//! `splitter` hands each line to a suite's `Reader` while `evidence` watches for failures.

mod clean;
mod evidence;
mod review;
mod signatures;
mod source;
mod splitter;

use std::io::Read;

use self::clean::Cleaner;
use self::source::Source;
use self::splitter::Splitter;
use super::{Metrics, SUITES};
use crate::config::{Error, Result};
use crate::measurement::Run;

/// Why a line is no row of its table.
pub enum Misfit {
    TooShort,
    Wrong,
}

/// What is known about a log from outside it.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    /// The benchmark's full name. It settles what the log leaves open.
    pub benchmark: Option<&'a str>,
    /// We started that benchmark ourselves, so the log can't be another's.
    pub is_our_step: bool,
    pub expects_efa: bool,
    /// NVSHMEM's version, on which the size of a "GB" depends.
    pub nvshmem: Option<&'a crate::config::Version>,
    /// How to read a `custom` benchmark.
    pub metrics: Option<&'a Metrics>,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    /// Without the launcher's prefix and the space around it.
    pub text: &'a str,
    /// The log ends here, or other text broke in: the last word may be only part of one.
    pub is_cut: bool,
    /// Joined from several pieces, which may not belong together.
    pub is_pieced: bool,
}

/// What a reader makes of a line. A row that is not `Taken` may be offered again, with more of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Ignored,
    Taken,
    /// The line begins another run, so it is for a new reader.
    NextRun,
    /// The start of a row, whose rest may follow.
    PartialRow,
    BrokenRow,
}

/// Reads one run of one suite.
pub trait Reader {
    fn read(&mut self, line: Line) -> Claim;

    /// Whether it has read the run's closing line.
    fn has_ended(&self) -> bool {
        false
    }

    /// The reader for the next run, if this one has read lines that turn out to be that run's.
    fn successor(&mut self) -> Option<Box<dyn Reader>> {
        None
    }

    /// Fills in `run`, which already holds the findings and facts that are common to all suites.
    fn finish(self: Box<Self>, run: &mut Run, clues: &Clues);
}

/// What may tell which benchmark a log is from, when its tables don't.
pub struct Clues<'a> {
    hints: Hints<'a>,
    /// Lines of the log that look like a benchmark's command.
    commands: &'a [String],
    file_name: &'a str,
}

impl Clues<'_> {
    pub fn is_our_step(&self) -> bool {
        self.hints.is_our_step
    }

    /// The test that the user or the plan named, if it is of this suite.
    pub fn named(&self, suite: &str) -> Option<&str> {
        self.hints.benchmark?.strip_prefix(suite)?.strip_prefix('/')
    }

    /// The one of `candidates` that the clues point to. A file's name is trusted only to choose
    /// between a few tests whose tables are alike.
    pub fn settle<'c>(&self, suite: &str, candidates: &[&'c str]) -> Option<&'c str> {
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
        longest(&|test| Some(test) == self.named(suite))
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

/// Every run in the log that `input` holds. `name` becomes their source.
pub fn read(name: &str, input: impl Read, hints: Hints) -> Result<Vec<Run>> {
    let mut source = Source::open(input)?;
    let mut splitter = Splitter::new(name, hints)?;
    if let Some(document) = source.json_document()? {
        let mut readings = SUITES.iter().filter_map(|suite| suite.read_json(&document));
        splitter.adopt(readings.next().ok_or_else(no_benchmark)?);
    } else {
        let mut cleaner = Cleaner::default();
        let ends_early = source.for_each_line(|number, bytes, is_whole| {
            cleaner.clean(number, bytes, is_whole, |piece| splitter.accept(piece));
            splitter.check_limits()
        })?;
        if ends_early {
            splitter.note_early_end();
        }
    }
    let runs = splitter.finish();
    if runs.is_empty() { Err(no_benchmark()) } else { Ok(runs) }
}

fn no_benchmark() -> Error {
    Error::new("no benchmark output was found").hint(
        "fabricbench reads NVSHMEM perftests, nccl-tests (text or JSON), ucx_perftest, memspeed, \
         AICommsBench, and FFT and workload results; is this the right file?",
    )
}

/// The words of a row, without allocating. None if there are more than any row has.
pub fn cells<'a, 's>(text: &'a str, space: &'s mut [&'a str; 32]) -> Option<&'s [&'a str]> {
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

/// The word after `label` in `text`, without a trailing comma.
pub fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(text.split_once(label)?.1.split_whitespace().next()?.trim_end_matches(','))
}
