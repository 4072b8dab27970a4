//! Collects one run of nccl-tests from its text output, and notes what is wrong with it.

use super::command_line::CommandLine;
use super::identify::RowTraits;
use super::layout::{self, TableLayout, TableRow};
use super::ranks::{RankList, Seat};
use crate::model::{
    Bytes, Facts, FindingKind, Label, Labels, Metric, Observation, Row, Run, Series, Unit,
};
use crate::suites::reader::{
    IdentityHints, Line, LineMatch, Reader, RowError, is_integer, split_cells, word_after,
};
use crate::util::text;

/// Types times operations times roots; more than this is not nccl-tests' doing.
const MAX_TABLES: usize = 4096;
/// A script that a log quotes has a few.
const MAX_COMMANDS: usize = 32;
/// Our names for the parameters that are not sizes, and their labels.
const ARGUMENTS: [(&str, &str); 7] = [
    ("threads", "nThread "),
    ("gpus", "nGpus "),
    ("warmup iters", "warmup iters:"),
    ("iters", "iters:"),
    ("agg iters", "agg iters:"),
    ("validation", "validation:"),
    ("graph", "graph:"),
];

#[derive(Default)]
pub struct RunReader {
    pub test: Option<String>,
    pub facts: Facts,
    pub observations: Vec<Observation>,
    pub has_footer: bool,
    /// The different commands that the log quotes before this run, and after the start of the last.
    pub commands: Vec<CommandLine>,
    has_version: bool,
    /// Lines of parameters: one for each copy of the program.
    headers: usize,
    layout: Option<TableLayout>,
    /// Lines of column names: one for each copy that got as far as its table.
    column_lines: usize,
    /// A second header came before any `Rank` line, so two copies started side by side.
    has_early_header: bool,
    ranks: RankList,
    tables: Vec<SizeTable>,
    rows: usize,
    traits: RowTraits,
    /// The first line at which a size fell to something other than its table's first.
    disorder: Option<u64>,
}

/// The rows of one type, operation and root.
struct SizeTable {
    key: (String, Option<String>, Option<u32>),
    places: [Series; 2],
    /// The rows in one pass over the sizes, once they have started again, as with `-N`.
    pass_length: usize,
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let text = line.text.trim_start_matches(['#', ' ', '|']);
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            return self.read_row(text, line);
        }
        if line.is_pieced {
            return LineMatch::Ignored;
        }
        let has_table = self.layout.is_some() || self.has_footer;
        if let Some(rest) = text.strip_prefix("nccl-tests version ") {
            if has_table || self.headers > 0 && !self.has_version {
                return LineMatch::NextRun;
            }
            self.read_versions(rest, line);
        } else if let Some(name) = text.strip_prefix("Collective test starting: ") {
            if has_table {
                return LineMatch::NextRun;
            }
            self.test = test_of_program(name).filter(|_| !line.is_cut);
        } else if text.starts_with("nThread ") {
            if has_table {
                return LineMatch::NextRun;
            }
            self.has_early_header |= self.headers > 0 && self.ranks.len() == 0;
            self.headers += 1;
            let labels = ARGUMENTS.iter().filter(|_| !line.is_cut);
            self.facts.arguments.extend(labels.filter_map(|(name, label)| {
                // `iters` ends two other labels, and follows the first of them.
                let from =
                    if *name == "iters" { text.split_once("warmup iters:")?.1 } else { text };
                Some(((*name).to_owned(), text::shorten(word_after(from, label)?, 40)))
            }));
        } else if text.starts_with("Rank ") {
            return self.read_rank(text, line);
        } else if !has_table && is_ellipsis(text) {
            self.ranks.mark_gap();
            return LineMatch::Ignored;
        } else if text.starts_with("Reducing maxBytes") {
            let cause = "the largest sizes were left out, for lack of GPU memory";
            self.note(
                Observation::new(FindingKind::SizesDropped, cause).at(line.number, line.text),
            );
        } else if text.starts_with("Out of bounds values") {
            self.read_check(text, line);
        } else if text.starts_with("Avg bus bandwidth") && has_table {
            if text.ends_with("FAILED") {
                self.note(below_minimum().at(line.number, line.text));
            }
        } else {
            self.read_command(line);
            return self.read_header(text);
        }
        LineMatch::Taken
    }

    fn has_ended(&self) -> bool {
        self.has_footer
    }

    fn finish(mut self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        run.test = self.test.take().unwrap_or_else(|| self.identify(identity));
        // Of several commands, nothing tells which one started this run. A step's plan has its own.
        let commands = Vec::from_iter(self.commands.iter().filter(|it| it.test == run.test));
        if let ([only], false) = (&commands[..], identity.is_our_step()) {
            only.describe(&mut run.facts);
        }
        run.facts.hosts = std::mem::take(&mut self.facts.hosts);
        run.facts.processes.append(&mut self.ranks.processes);
        let copies = self.copies(identity);
        // Copies that never met have no one number of ranks.
        if copies.is_none() {
            let allowed = self.traits.ranks(&run.test).filter(|_| !identity.is_our_step());
            self.ranks.count(self.facts.ranks, allowed, &mut run.facts);
        }
        self.observe_shape(copies, run.facts.ranks);
        let is_interleaved = self.disorder.is_some();
        run.printed_rows = self.rows;
        run.series = self.tables.into_iter().flat_map(|table| table.places).collect();

        run.facts.gpu = self.facts.gpu;
        run.facts.versions.append(&mut self.facts.versions);
        run.facts.arguments.append(&mut self.facts.arguments);
        run.mark("the size was rounded down to nothing", |_, size, _| size == Some(Bytes(0)));
        if is_interleaved {
            run.mark("rows of several processes are mixed", |_, _, _| true);
        }
        self.observations
    }
}

impl RunReader {
    /// Keeps the first finding of each kind.
    pub fn note(&mut self, observation: Observation) {
        if !self.observations.iter().any(|known| known.kind == observation.kind) {
            self.observations.push(observation);
        }
    }

    /// A command that comes after the header is the next run's, and that run's reader sees it too.
    fn read_command(&mut self, line: Line) {
        let has_begun = self.has_version || self.headers > 0 || self.layout.is_some();
        if has_begun || line.is_cut || !line.text.contains("_perf") {
            return;
        }
        let command = CommandLine::find_in(line.text, test_of_program);
        let is_new = |it: &_| self.commands.len() < MAX_COMMANDS && !self.commands.contains(it);
        let command = command.filter(is_new);
        self.commands.extend(command);
    }

    fn read_versions(&mut self, text: &str, line: Line) {
        self.has_version = true;
        if line.is_cut {
            return;
        }
        let tests = text.split(' ').next().map(|version| text::shorten(version, 40));
        self.facts.versions.extend(tests.map(|version| ("nccl-tests".to_owned(), version)));
        let library = word_after(text, "nccl-library=").and_then(|code| code.parse().ok());
        self.facts.versions.extend(library.map(|code| ("nccl".to_owned(), nccl_version(code))));
    }

    fn read_rank(&mut self, text: &str, line: Line) -> LineMatch {
        let mut space = [""; 32];
        let words = split_cells(text, &mut space).unwrap_or_default();
        let after = |label| words.windows(2).find(|pair| pair[0] == label).map(|pair| pair[1]);
        let rank = after("Rank").and_then(|rank| rank.parse().ok());
        let (Some(rank), Some(host), Some(_)) = (rank, after("on"), after("device")) else {
            return LineMatch::Ignored;
        };
        if self.has_footer {
            return LineMatch::NextRun;
        }
        let number = |label| after(label)?.parse().ok();
        let seat = Seat { host: host.to_owned(), device: number("device"), group: number("Group") };
        self.ranks.add(rank, seat, number("Pid"));
        if !self.facts.hosts.contains(host) {
            self.facts.hosts.insert(host.to_owned());
        }
        if self.facts.gpu.is_none() && !line.is_cut {
            self.facts.gpu = text.split_once("] ").map(|(_, name)| text::shorten(name.trim(), 80));
        }
        LineMatch::Taken
    }

    fn read_check(&mut self, text: &str, line: Line) {
        let count = word_after(text, ":");
        if text.ends_with("FAILED") || count.is_some_and(|count| count != "0") {
            self.note(wrong_values().at(line.number, line.text));
        }
        self.has_footer |= text.ends_with("OK") || text.ends_with("FAILED");
    }

    fn read_header(&mut self, text: &str) -> LineMatch {
        if !(text.starts_with("size ") || text.starts_with("bytes ") || text.starts_with("(B)")) {
            return LineMatch::Ignored;
        }
        let mut space = [""; 32];
        let cells = split_cells(text, &mut space).unwrap_or_default();
        if let (["(B)", "(elements)", unit, ..], Some(layout)) = (cells, &mut self.layout)
            && let Some((Unit::Microseconds, factor)) = Unit::convert(unit.trim_matches(['(', ')']))
        {
            layout.time_factor = factor;
            return LineMatch::Taken;
        }
        let Some(layout) = TableLayout::from_header(cells) else { return LineMatch::Ignored };
        if self.has_footer || self.rows > 0 && self.headers < 2 {
            return LineMatch::NextRun;
        }
        self.column_lines += 1;
        if self.rows == 0 {
            self.layout = Some(layout);
        }
        LineMatch::Taken
    }

    fn read_row(&mut self, text: &str, line: Line) -> LineMatch {
        let mut space = [""; 32];
        let cells = split_cells(text, &mut space).unwrap_or_default();
        let in_table = self.layout.is_some() && !self.has_footer;
        if !layout::starts_row(cells) {
            let is_figure = |cell: &&str| *cell == "N/A" || cell.parse::<f64>().is_ok();
            let has_new_type = self.column_lines > 0
                && cells.len() > 8
                && cells[..2].iter().all(|cell| is_integer(cell));
            match cells {
                _ if !in_table => return LineMatch::Ignored,
                _ if has_new_type => {}
                [_] | [_, _] | [_, _, _]
                    if line.is_cut && cells.iter().take(2).all(|cell| is_integer(cell)) =>
                {
                    return LineMatch::PartialRow;
                }
                [_, _, _, ..]
                    if cells.iter().filter(|cell| is_figure(cell)).count() * 2 > cells.len() =>
                {
                    return LineMatch::BrokenRow;
                }
                _ => return LineMatch::Ignored,
            }
        }
        if self.has_footer && self.headers < 2 {
            return LineMatch::NextRun;
        }
        let inferred = if self.layout.is_none() { TableLayout::from_row(cells) } else { None };
        let Some(layout) = self.layout.as_ref().or(inferred.as_ref()) else {
            // NVSHMEM's rows begin alike, but have six decimals.
            let is_others = cells
                .iter()
                .any(|cell| cell.split_once('.').is_some_and(|(_, decimals)| decimals.len() > 3));
            return if is_others { LineMatch::Ignored } else { LineMatch::PartialRow };
        };
        let is_doubtful =
            line.is_pieced && layout.metrics[0] == Metric::COLLECTIVE_TIME || inferred.is_some();
        let entry = match layout.read(cells) {
            Ok(entry) if !is_doubtful || entry.adds_up() => entry,
            Err(RowError::TooShort) => return LineMatch::PartialRow,
            _ if line.is_cut && !line.is_pieced => return LineMatch::PartialRow,
            _ if inferred.is_some() => return LineMatch::Ignored,
            _ => return LineMatch::BrokenRow,
        };
        let layout = self.layout.take().or(inferred).expect("one of the two was there");
        let matched = self.add(entry, &layout.metrics, Some(line));
        self.layout = Some(layout);
        matched
    }

    pub fn add(&mut self, entry: TableRow, metrics: &[Metric], line: Option<Line>) -> LineMatch {
        let has_key = |table: &SizeTable| {
            (table.key.0.as_str(), table.key.1.as_deref(), table.key.2)
                == (entry.datatype, entry.redop, entry.root)
        };
        let at = self.tables.iter().rposition(has_key).unwrap_or(self.tables.len());
        if at == MAX_TABLES {
            return LineMatch::BrokenRow;
        }
        if at == self.tables.len() {
            self.tables.push(SizeTable::new(&entry, metrics));
        }
        if entry.places.iter().any(|place| place.is_wrong) {
            self.note(
                line.iter().fold(wrong_values(), |observation, line| {
                    observation.at(line.number, line.text)
                }),
            );
        }
        self.traits.observe(&entry);
        self.rows += 1;
        let table = &mut self.tables[at];
        if table.breaks_order(entry.size) {
            self.disorder = self.disorder.or(line.map(|line| line.number));
        }
        for (series, place) in table.places.iter_mut().zip(entry.places) {
            series.rows.push(Row { size: Some(entry.size), values: place.values });
        }
        LineMatch::Taken
    }

    /// How many copies of the program ran without finding each other, if there were several.
    fn copies(&self, identity: &IdentityHints) -> Option<usize> {
        let has_mixed_tables = self.column_lines > 1 || self.disorder.is_some();
        // A launch that died, and another after it, also leave two heads.
        let may_be_retry = self.headers > 1 && (self.column_lines == 1 || identity.shows_failure);
        let has_rivals = self.ranks.leaders() > 1 && (self.has_early_header || !may_be_retry);
        let has_only_heads = self.has_early_header && self.column_lines == 0 && !may_be_retry;
        (self.headers > 1 && has_mixed_tables || has_rivals || has_only_heads)
            .then(|| self.headers.max(self.ranks.leaders()))
    }

    fn identify(&mut self, identity: &IdentityHints) -> String {
        // The rows only suggest a collective, so they never overrule the plan.
        if let Some(planned) = identity.planned() {
            return planned.to_owned();
        }
        let candidates = self.traits.candidates();
        let resolved =
            if let [only] = candidates[..] { Some(only) } else { identity.resolve(&candidates) };
        // hypercube prints the rows of an all_gather.
        let named = identity.named().filter(|name| *name == "hypercube");
        if resolved.is_none() && self.rows > 0 {
            let cause = format!(
                "the log doesn't name its collective; it could be {}",
                candidates.join(" or ")
            );
            self.note(Observation::new(FindingKind::AmbiguousTest, cause).remedy("pass --test"));
        }
        named.or(resolved).unwrap_or_default().to_owned()
    }

    fn observe_shape(&mut self, copies: Option<usize>, ranks: Option<u32>) {
        let use_mpi = "build nccl-tests with MPI=1 and start it with `srun --mpi=pmix`";
        if let Some(copies) = copies {
            let cause =
                format!("{copies} independent copies ran, and not one job of all their ranks");
            self.note(Observation::new(FindingKind::WrongRanks, cause).remedy(use_mpi));
        } else if let Some(line) = self.disorder {
            let cause = "sizes are out of order: the tables of several processes are mixed";
            self.note(Observation {
                line: Some(line),
                ..Observation::new(FindingKind::Interleaved, cause).remedy(use_mpi)
            });
        }
        if self.has_footer && self.rows == 0 && self.column_lines > 0 {
            self.note(
                Observation::new(FindingKind::NoRows, "the table has no rows")
                    .remedy("check the range of sizes"),
            );
        }
        if !self.has_footer {
            let cause = "the footer is missing: the log was cut, or the run never ended";
            self.note(Observation::cut_short(cause));
        } else if self.rows > 0 && self.column_lines == 0 && self.layout.is_some() {
            self.note(Observation::cut_short("the log starts in the middle of its table"));
        }
        if self.ranks.len() == 1 && ranks == Some(1) && self.rows > 0 && self.headers == 1 {
            self.note(Observation::single_rank());
        }
    }
}

impl SizeTable {
    fn new(entry: &TableRow, metrics: &[Metric]) -> Self {
        let labels = |place| {
            let mut labels = Labels::of([("place", place), ("type", entry.datatype)]);
            labels.extend(entry.redop.map(|redop| Label::new("redop", redop)));
            labels.extend(entry.root.map(|root| Label::new("root", root)));
            labels
        };
        let series =
            |place| Series { labels: labels(place), metrics: metrics.to_vec(), rows: Vec::new() };
        Self {
            key: (entry.datatype.to_owned(), entry.redop.map(str::to_owned), entry.root),
            places: ["out-of-place", "in-place"].map(series),
            pass_length: 0,
        }
    }

    /// Sizes may start again from the first, but must then take the same course.
    fn breaks_order(&mut self, size: Bytes) -> bool {
        let rows = &self.places[0].rows;
        if self.pass_length == 0 && rows.last().is_some_and(|last| last.size > Some(size)) {
            self.pass_length = rows.len();
        }
        self.pass_length > 0 && rows[rows.len() - self.pass_length].size != Some(size)
    }
}

/// What people put in the place of lines that they leave out.
fn is_ellipsis(text: &str) -> bool {
    let text = text.trim_start_matches(['[', '(', '<', ' ']);
    ["...", "\u{2026}", "snip", "truncated", "Truncated"].iter().any(|mark| text.starts_with(mark))
}

pub fn below_minimum() -> Observation {
    Observation::new(FindingKind::BelowMinimum, "the mean bandwidth is below NCCL_TESTS_MIN_BW")
        .remedy("find what is slow, or lower that variable")
}

pub fn wrong_values() -> Observation {
    Observation::new(FindingKind::WrongValues, "the collective computed wrong values")
        .remedy("don't use this stack; try NCCL_PROTO=Simple and other nodes to narrow it down")
}

/// `all_reduce` for `/path/all_reduce_perf_mpi`.
pub fn test_of_program(path: &str) -> Option<String> {
    let name = path.trim().rsplit('/').next()?.split_once("_perf")?.0;
    name.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        .then(|| text::shorten(name, 40))
}

/// NCCL's version code gave the minor number one digit until 2.9.
pub fn nccl_version(code: u64) -> String {
    let major = if code < 10_000 { 1000 } else { 10_000 };
    format!("{}.{}.{}", code / major, code % major / 100, code % 100)
}
