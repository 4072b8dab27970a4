//! Routes a log's lines to the right suite's reader, joins split rows, and cuts the log into runs.

use std::collections::BTreeMap;

use super::clean::{Cleaner, Content, Piece};
use super::evidence::Evidence;
use super::gin::GinEvidence;
use super::markers::Markers;
use super::other_benchmarks::OtherBenchmark;
use super::signatures::{Signatures, When};
use super::source::{LineEnd, LogSource, RawLine};
use super::validity::{self, ObservedRun};
use super::{naming, tables};
use crate::model::{FindingKind, Observation, Run};
use crate::suites::{self, Family, IdentityHints, Line, LineMatch, LogHints, Reader};
use crate::util::{Error, ErrorKind, Result, text};

/// Lines of tables in one log. It bounds our memory.
const MAX_TAKEN_LINES: usize = 1_000_000;
const MAX_LISTED_LINES: usize = 20;

/// A reader, with the family that it reads for.
struct FamilyReader {
    family: &'static Family,
    reader: Box<dyn Reader>,
}

/// Every run in the log that `input` holds, as it was observed.
pub fn split(name: &str, input: impl std::io::Read, hints: LogHints) -> Result<Vec<ObservedRun>> {
    let mut source = LogSource::open(input)?;
    let mut splitter = Splitter::new(name, hints)?;
    let families = splitter.families;
    let mut other = OtherBenchmark::new()?;
    if let Some(document) = source.json_document()? {
        let read = |family: &'static Family| {
            Some(FamilyReader { family, reader: family.suite.read_json(&document)? })
        };
        splitter.current =
            Some(families.iter().find_map(read).ok_or_else(|| no_benchmark(families))?);
    } else {
        let mut cleaner = Cleaner::new(&splitter.markers.openings);
        splitter.ends_early = source.for_each_line(|line| {
            if splitter.taken == 0 && !hints.is_our_step {
                other.observe(line.bytes);
            }
            splitter.accept_line(&mut cleaner, line);
            splitter.check_limits()
        })?;
    }
    let mut runs = splitter.finish();
    other.refuse_unless_answered(&runs)?;
    validity::mark_copies(&mut runs);
    for ObservedRun { run, .. } in &mut runs {
        run.facts.defaults = super::defaults::of_releases(&run.facts)?;
    }
    if runs.is_empty() { Err(no_benchmark(families)) } else { Ok(runs) }
}

fn no_benchmark(families: &[Family]) -> Error {
    let titles = Vec::from_iter(families.iter().filter_map(|family| family.info.log_title));
    Error::new("no benchmark output was found").with_kind(ErrorKind::NoBenchmark).hint(format!(
        "is this the right file? fabricbench reads the logs of {}",
        titles.join("; ")
    ))
}

/// A step of ours can only be its own family's.
fn idle_readers(families: &'static [Family], hints: LogHints) -> Result<Vec<FamilyReader>> {
    let ours =
        hints.benchmark.filter(|_| hints.is_our_step).and_then(|name| name.split('/').next());
    let candidates =
        families.iter().filter(|family| ours.is_none_or(|name| name == family.info.name));
    let of_others = candidates.clone().filter(|_| ours.is_none());
    let of_others = of_others.filter_map(|family| {
        Some(Ok(FamilyReader { family, reader: family.suite.reader_of_others()? }))
    });
    let of_family = |family: &'static Family| {
        Ok(FamilyReader { family, reader: family.suite.reader(&family.benchmarks, hints)? })
    };
    candidates.map(of_family).chain(of_others).collect()
}

struct Splitter<'a> {
    families: &'static [Family],
    markers: &'static Markers,
    name: &'a str,
    hints: LogHints<'a>,
    /// A reader of each suite that has seen nothing, to recognise the start of a run.
    idle: Vec<FamilyReader>,
    current: Option<FamilyReader>,
    /// A run that no reader knows has begun. Its rows must not join the current run's.
    is_current_over: bool,
    evidence: Evidence,
    gin: GinEvidence,
    /// From after the current run's closing line. The next run's ranks can speak before its banner.
    late_gin: GinEvidence,
    /// For each rank, the start of a row that waits for its rest, and the line where it began.
    unfinished: BTreeMap<Option<u32>, (u64, String)>,
    lost: LostRows,
    /// The line that tells of a stop from outside, after the current run's closing line.
    late_stop: Option<Observation>,
    has_rows: bool,
    /// The launcher's task that printed the current run's rows.
    task: Option<u32>,
    ends_early: bool,
    taken: usize,
    runs: Vec<ObservedRun>,
}

#[derive(Default)]
struct LostRows {
    count: usize,
    first_lines: Vec<(u64, String)>,
    /// Whether any came before a header that could name its columns.
    lacks_header: bool,
}

impl<'a> Splitter<'a> {
    fn new(name: &'a str, hints: LogHints<'a>) -> Result<Self> {
        let (families, markers) = (suites::families()?, Markers::get()?);
        Ok(Self {
            families,
            markers,
            name,
            hints,
            idle: idle_readers(families, hints)?,
            current: None,
            is_current_over: false,
            evidence: Evidence::new(Signatures::get()?, markers),
            gin: GinEvidence::default(),
            late_gin: GinEvidence::default(),
            unfinished: BTreeMap::new(),
            lost: LostRows::default(),
            late_stop: None,
            has_rows: false,
            task: None,
            ends_early: false,
            taken: 0,
            runs: Vec::new(),
        })
    }

    fn check_limits(&self) -> Result<()> {
        if self.taken > MAX_TAKEN_LINES {
            return Err(Error::new(format!(
                "it has more than the limit of {MAX_TAKEN_LINES} lines of results"
            ))
            .hint("split it into several files"));
        }
        Ok(())
    }

    fn accept_line(&mut self, cleaner: &mut Cleaner, line: RawLine) {
        let is_figure = |word: &[u8]| {
            !word.is_empty() && word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        };
        if !line.has_start
            && line.bytes.split(u8::is_ascii_whitespace).next().is_some_and(is_figure)
        {
            // The hole may have taken the first digits of this number.
            self.lost.add(line.number, &String::from_utf8_lossy(line.bytes));
        } else {
            let is_whole = line.end == LineEnd::Break;
            cleaner.clean(line.number, line.bytes, is_whole, |piece| self.accept(piece));
        }
        // What follows a hole is the rest of some other row, and so is never joined with a start.
        if line.end == LineEnd::Hole || !line.has_start {
            self.abandon_all();
        }
    }

    fn accept(&mut self, piece: Piece) {
        match piece.content {
            Content::Debug(message) => {
                let has_ended = self.current.as_ref().is_some_and(|it| it.reader.has_ended());
                let gin = if has_ended { &mut self.late_gin } else { &mut self.gin };
                gin.observe(piece.line, piece.raw, message);
                self.evidence.observe_debug(piece.line, piece.raw, message)
            }
            Content::Output { prefix, text, is_cut } => {
                self.accept_output(&piece, prefix, text, is_cut)
            }
        }
    }

    fn accept_output(&mut self, piece: &Piece, prefix: &str, text: &str, is_cut: bool) {
        let alone = Line { number: piece.line, text: tidy(text), prefix, is_cut, is_pieced: false };
        // After a real line break, as in wrapped mail, the next piece starts a new word.
        let awaiting_rest = |text: &str| format!("{text}{}", if is_cut { "" } else { " " });
        if let Some((first_line, start)) = self.unfinished.get(&piece.rank).cloned() {
            let joined = start + text;
            match self.offer(Line { text: tidy(&joined), is_pieced: true, ..alone }) {
                LineMatch::Taken => return drop(self.unfinished.remove(&piece.rank)),
                LineMatch::PartialRow => {
                    return drop(
                        self.unfinished.insert(piece.rank, (first_line, awaiting_rest(&joined))),
                    );
                }
                _ => {}
            }
        }
        let matched = self.offer(alone);
        let is_row = alone.text.starts_with(|c: char| c.is_ascii_digit());
        if matched != LineMatch::Ignored && is_row {
            self.abandon(piece.rank);
        }
        match matched {
            LineMatch::Taken if is_row => self.task = piece.rank,
            LineMatch::Taken | LineMatch::NextRun => {}
            LineMatch::PartialRow => {
                self.unfinished.insert(piece.rank, (piece.line, awaiting_rest(text)));
                // A rank can fail between the two halves of its row.
                self.evidence.observe(piece.line, piece.raw, alone.text);
            }
            LineMatch::BrokenRow | LineMatch::Ignored => {
                let intrusion =
                    self.markers.intruders.iter().filter_map(|start| text.find(start)).min();
                if let Some(at) = intrusion.filter(|_| is_row) {
                    self.accept_output(piece, prefix, &text[..at], true);
                    return self.accept_output(piece, prefix, &text[at..], is_cut);
                }
                if matched == LineMatch::BrokenRow {
                    self.lost.add(piece.line, text);
                    self.lost.lacks_header |=
                        self.current.as_ref().is_none_or(|current| current.reader.lacks_header());
                }
                self.accept_message(piece, alone.text);
            }
        }
    }

    /// A job's log often holds a loop of commands, and one that fails to start prints no header.
    fn accept_message(&mut self, piece: &Piece, text: &str) {
        let current = self.current.as_ref().filter(|_| !self.hints.is_our_step);
        let has_ended = current.is_some_and(|current| current.reader.has_ended());
        let has_begun = has_ended || current.is_some() && self.has_rows;
        let failure = has_begun.then(|| self.evidence.fatal_error_in(piece.raw)).flatten();
        match failure.map(|signature| signature.when) {
            Some(When::Starting) => self.close_run(),
            Some(When::Running) if has_ended => {
                let cause =
                    "the job was stopped after this run's end, so later runs may be missing";
                let stop = Observation::new(FindingKind::StoppedAfterEnd, cause);
                self.late_stop.get_or_insert(stop.at(piece.line, piece.raw));
                return;
            }
            _ => {}
        }
        self.evidence.observe(piece.line, piece.raw, text);
    }

    fn offer(&mut self, line: Line) -> LineMatch {
        let reading = self.current.as_mut().filter(|_| !self.is_current_over);
        let mut matched = reading.map_or(LineMatch::Ignored, |current| current.reader.read(line));
        let successor =
            self.current.as_mut().filter(|_| matched == LineMatch::NextRun).and_then(|current| {
                Some(FamilyReader { family: current.family, reader: current.reader.successor()? })
            });
        if let Some(successor) = successor {
            self.close_run();
            matched = self.current.insert(successor).reader.read(line);
        } else if matches!(matched, LineMatch::Ignored | LineMatch::NextRun) {
            // A line that was joined from pieces is only a guess.
            self.is_current_over |= matched == LineMatch::NextRun && !line.is_pieced;
            matched = self.offer_to_idle(line);
        }
        if matched == LineMatch::Taken {
            self.taken += 1;
            self.evidence.errors.observe_output(line.text);
            self.has_rows |=
                line.text.starts_with(|c: char| c.is_ascii_digit() || c == '&' || c == '|');
        }
        matched
    }

    fn offer_to_idle(&mut self, line: Line) -> LineMatch {
        let mut best = LineMatch::Ignored;
        for at in 0..self.idle.len() {
            match self.idle[at].reader.read(line) {
                LineMatch::Taken => {
                    let fresh = idle_readers(self.families, self.hints)
                        .expect("the same readers were made before");
                    let reader = std::mem::replace(&mut self.idle, fresh).swap_remove(at);
                    if self.current.is_some() {
                        self.close_run();
                    }
                    self.current = Some(reader);
                    return LineMatch::Taken;
                }
                LineMatch::PartialRow => best = LineMatch::PartialRow,
                LineMatch::BrokenRow if best == LineMatch::Ignored => best = LineMatch::BrokenRow,
                _ => {}
            }
        }
        best
    }

    fn close_run(&mut self) {
        self.is_current_over = false;
        self.abandon_all();
        let mut evidence = self.evidence.take();
        let facts = std::mem::take(&mut evidence.facts);
        let mut observed = ObservedRun {
            run: Run {
                source: self.name.to_owned(),
                index: self.runs.len() + 1,
                facts,
                ..Run::default()
            },
            observations: Vec::new(),
            errors: std::mem::take(&mut evidence.errors),
            gin: std::mem::replace(&mut self.gin, std::mem::take(&mut self.late_gin)),
            has_benchmark: self.current.is_some() || self.lost.count > 0,
            uses_nccl: false,
            hides_lines: false,
            task: self.task.take(),
            has_rows: std::mem::take(&mut self.has_rows),
            expects_efa: self.hints.expects_efa || evidence.tried_libfabric,
        };
        let family = self.finish_reader(&mut observed, &evidence);
        let ObservedRun { run, observations, expects_efa, .. } = &mut observed;
        naming::apply_name(run, observations, family, self.hints);
        let uses_nccl =
            evidence.shows_nccl || family.is_some_and(|family| family.info.markers.is_nccl);
        observations.extend(
            evidence.unknown_transport(run).filter(|_| self.hints.expects_efa && uses_nccl),
        );
        observations.extend(evidence.socket_fallback(run, *expects_efa));
        observations.extend(std::mem::take(&mut self.lost).observation());
        observations.extend(self.late_stop.take());
        observations.extend(
            self.ends_early.then(|| Observation::cut_short("the compressed file ends early")),
        );
        run.series.retain(|series| !series.rows.is_empty());
        tables::mark_zeros(run);
        let has_regular_sizes = family.is_some_and(|family| !family.info.has_irregular_sizes);
        observations.extend(tables::missing_rows(run).filter(|_| has_regular_sizes));
        observations.extend(tables::missing_numbers(run));
        observations.extend(super::collapse::find(run));
        run.traffic = suites::traffic_of(run);
        if observed.is_whole() {
            self.evidence.errors = observed.errors.after_last_output();
        }
        self.runs.push(ObservedRun { uses_nccl, ..observed });
    }

    /// Returns the family that the run is of, if the log tells.
    fn finish_reader(
        &mut self,
        observed: &mut ObservedRun,
        evidence: &Evidence,
    ) -> Option<&'static Family> {
        let family = match self.current.take() {
            Some(FamilyReader { family, reader }) => {
                let identity = IdentityHints {
                    hints: self.hints,
                    suite: family.info.name,
                    shows_failure: observed.shows_failure(),
                    commands: &evidence.commands,
                    file_name: self.name.rsplit('/').next().unwrap_or_default(),
                };
                observed.observations = reader.finish(&mut observed.run, &identity);
                family
            }
            None => self
                .families
                .iter()
                .find(|family| family.info.markers.is_nccl && evidence.shows_nccl)?,
        };
        (observed.run.suite, observed.run.label_roles) =
            (family.info.name.to_owned(), family.info.label_roles);
        Some(family)
    }

    fn finish(mut self) -> Vec<ObservedRun> {
        self.gin.absorb(std::mem::take(&mut self.late_gin));
        let has_remains =
            self.lost.count > 0 || !self.unfinished.is_empty() || !self.evidence.is_empty();
        if self.current.is_some() || has_remains || self.hints.is_our_step {
            self.close_run();
        }
        self.runs
    }

    fn abandon_all(&mut self) {
        for (line, start) in std::mem::take(&mut self.unfinished).into_values() {
            self.lost.add(line, &start);
        }
    }

    fn abandon(&mut self, rank: Option<u32>) {
        if let Some((line, start)) = self.unfinished.remove(&rank) {
            self.lost.add(line, &start);
        }
    }
}

/// A row may have been pasted between backticks.
fn tidy(text: &str) -> &str {
    text.trim_matches([' ', '`'])
}

impl LostRows {
    fn add(&mut self, line: u64, text: &str) {
        self.count += 1;
        if self.first_lines.len() < MAX_LISTED_LINES {
            self.first_lines.push((line, text.to_owned()));
        }
    }

    fn observation(mut self) -> Option<Observation> {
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
        let remedy = match self.lacks_header {
            true => "use the whole, unedited log; for rows with no header above them, pass --test",
            false => "use the whole, unedited log",
        };
        Some(Observation::new(FindingKind::LostRows, cause).remedy(remedy).at(*line, excerpt))
    }
}
