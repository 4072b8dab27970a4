//! Takes a raw line apart: the launcher's prefixes, the libraries' debug text, and what the
//! benchmark itself printed.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use crate::model::Process;
use crate::suites::is_integer;

/// More than the hosts of any run; it bounds memory on a log full of look-alikes.
const MAX_HOSTS: usize = 20_000;

/// Colour and cursor codes, also where only their visible part survived a paste.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|\([A-Z0-9])?|\^\[\[[0-9;]*[mK]")
});

/// One prefix at the start of a line, with the one space that belongs to it.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?x-u)^\ *(?:
            \d{1,6}:(?:\ |$)                                          # srun --label
          | \[[\ -\\^-~]{1,200}\](?::|\ |$)                           # [0], [rank3]:, [pod/a/b]
          | \([\ -'*-~]{0,200}(?:pid|rank)=[\ -'*-~]{1,200}\)\ ?      # Ray, SkyPilot
          | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d[\d.,]*(?:Z|[+-]\d\d:?\d\d)?
              (?:\ std(?:out|err)\ [FP])?(?:\ |$)                     # Kubernetes, CI logs
          | (?:DEBUG|INFO|WARN|WARNING|ERROR)\ +[\w.:-]+\ +\|(?:\ |$)  # a logger's level and name
          | >\ ?                                                      # quoted in mail or Markdown
          | [A-Za-z][A-Za-z_.-]*\d[\w.-]*(?::|\ +\|)(?:\ |$)          # pdsh, docker compose
        )",
    )
});

/// The end of the text before mpirun's `<stdout>:`: an optional time, then the rank.
static TAG_START: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?-u)(?:[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4})?\[[\w@.-]+,\d+\](?:\[[\w:.-]+\])?$",
    )
});

/// The cell at the start of a word that a host's name was glued to.
static GLUED_CELL: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(?:-1|N/A|0(?:\.[0-9]*|e\+00)?|[1-9][0-9.]*(?:e[+-][0-9][0-9])?|sum|prod|max|min|avg|none|float)",
    )
});

/// A prefix of a kind that we don't know, as from `grep -n`, stern or a logger.
enum OtherPrefix {
    /// No benchmark's opening line has been seen yet, to show whether there is one.
    Unknown,
    None,
    Shape(Regex),
}

impl OtherPrefix {
    fn strip<'a>(&mut self, openings: &Regex, text: &'a str) -> &'a str {
        if matches!(self, Self::Unknown)
            && let Some(opening) = openings.find(text)
        {
            *self = Self::shape_of(text[..opening.start()].trim()).map_or(Self::None, Self::Shape);
        }
        match self {
            Self::Shape(shape) => &text[shape.find(text).map_or(0, |prefix| prefix.end())..],
            _ => text,
        }
    }

    /// The same text with any digits and any spacing, since line numbers and times change.
    fn shape_of(prefix: &str) -> Option<Regex> {
        static SPACES: LazyLock<Regex> = LazyLock::new(|| compile(" +"));
        static DIGITS: LazyLock<Regex> = LazyLock::new(|| compile("[0-9]+"));
        // A bar with nothing before it is a table's.
        let is_markup =
            |last: &char| "#`".contains(*last) || *last == '|' && prefix.starts_with('|');
        let last = prefix.chars().last().filter(|last| prefix.len() < 200 && !is_markup(last))?;
        let literal = regex::escape(prefix);
        let shape = SPACES.replace_all(&DIGITS.replace_all(&literal, "[0-9]+"), " +").into_owned();
        Regex::new(&format!("^ *{shape}{}", if last.is_alphanumeric() { "(?: |$)" } else { "" }))
            .ok()
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

/// A part of a line that one process printed.
pub struct Piece<'a> {
    pub line: u64,
    /// The whole line, for showing to the user.
    pub raw: &'a str,
    /// The rank in the prefix, if it has one.
    pub rank: Option<u32>,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// With its own spaces, since a row may have been split at any byte.
    Output { prefix: &'a str, text: &'a str, is_cut: bool },
    /// A library's debug message, from `NCCL INFO` or the like onwards.
    Debug(&'a str),
}

pub struct Cleaner {
    tag_end: Finder<'static>,
    hosts: HashSet<String>,
    other_prefix: OtherPrefix,
    /// How the first lines of any family's output begin.
    openings: &'static Regex,
}

impl Cleaner {
    pub fn new(openings: &'static Regex) -> Self {
        Self {
            openings,
            tag_end: Finder::new("<std"),
            hosts: HashSet::new(),
            other_prefix: OtherPrefix::Unknown,
        }
    }

    pub fn clean(&mut self, line: u64, bytes: &[u8], is_whole: bool, mut emit: impl FnMut(Piece)) {
        let raw = plain_text(bytes);
        let (mut rank, mut rest) = (None, &*raw);
        let mut pending = Cow::Borrowed("");
        // mpirun tags every write, so one line can hold several ranks' text.
        while let Some((before, tagged, after)) = self.next_tag(rest) {
            append(&mut pending, before);
            if rank != Some(tagged) {
                self.separate(&pending, rank, true, |rank, content| {
                    emit(Piece { line, raw: &raw, rank, content })
                });
                pending = Cow::Borrowed("");
            }
            (rank, rest) = (Some(tagged), after);
        }
        append(&mut pending, rest);
        self.separate(&pending, rank, !is_whole, |rank, content| {
            emit(Piece { line, raw: &raw, rank, content })
        });
    }

    /// The text before the next `[1,RANK]<stdout>:`, the rank, and the text after it.
    fn next_tag<'a>(&self, text: &'a str) -> Option<(&'a str, u32, &'a str)> {
        let (head, tail) = text.split_at(self.tag_end.find(text.as_bytes())?);
        let after = ["<stdout>:", "<stderr>:", "<stddiag>:"]
            .iter()
            .find_map(|end| tail.strip_prefix(end))?;
        let is_only_tag = head.starts_with('[') && head.ends_with(']') && !head.contains(' ');
        let start = if is_only_tag { 0 } else { TAG_START.find(head)?.start() };
        let rank = head[start..].split([',', ']']).nth(1)?.parse().ok()?;
        // Open MPI 5, whose tags hold an `@`, puts a space after them.
        let after =
            after.strip_prefix(' ').filter(|_| head[start..].contains('@')).unwrap_or(after);
        Some((&head[..start], rank, after))
    }

    fn separate(
        &mut self,
        text: &str,
        rank: Option<u32>,
        is_cut: bool,
        mut emit: impl FnMut(Option<u32>, Content),
    ) {
        if text.is_empty() {
            return;
        }
        let (prefix, text) = strip_prefixes(text);
        let rank = if rank.is_some() || prefix.is_empty() { rank } else { rank_in(prefix) };
        let text = self.other_prefix.strip(self.openings, text);
        let (output, debug) = self.split_off_debug(text, prefix);
        if !output.trim_ascii().is_empty() {
            let is_row = output.trim_ascii_start().starts_with(|c: char| c.is_ascii_digit());
            let repeats_prefix = is_row && prefix.len() > 2 && output.contains(prefix);
            let text =
                if repeats_prefix { Cow::Owned(output.replace(prefix, "")) } else { output.into() };
            emit(rank, Content::Output { prefix, text: &text, is_cut: is_cut || debug.is_some() });
        }
        if let Some(message) = debug {
            emit(rank, Content::Debug(message));
        }
    }

    /// What the benchmark printed before a debug message broke in, and that message.
    fn split_off_debug<'a>(&mut self, text: &'a str, prefix: &str) -> (&'a str, Option<&'a str>) {
        let Some(process) = find_process(text) else {
            return (text, None);
        };
        let (head, message) = (&text[..process.start], Some(&text[process.end..]));
        let (before, word) =
            head.split_at(head.bytes().rposition(|byte| byte == b' ').map_or(0, |space| space + 1));
        if before.trim_ascii().is_empty() {
            if self.hosts.len() < MAX_HOSTS && !self.hosts.contains(word) {
                self.hosts.insert(word.to_owned());
            }
            return ("", message);
        }
        // The debug line may have come with a prefix or a time of its own.
        let own_prefix = before.strip_suffix(prefix).filter(|_| prefix.len() > 2);
        let bracketed =
            || before.strip_suffix("] ").and_then(|rest| Some(&rest[..rest.rfind('[')?]));
        if let Some(output) = own_prefix.or_else(bracketed) {
            return (output, message);
        }
        let host_start = word
            .char_indices()
            .map(|(at, _)| at)
            .take(64)
            .find(|at| self.hosts.contains(&word[*at..]));
        let cell_end = || GLUED_CELL.find(word).map_or(0, |cell| cell.end());
        (&head[..before.len() + host_start.unwrap_or_else(cell_end)], message)
    }
}

/// What follows the host's name in NCCL's and NVSHMEM's debug lines: `:pid:tid [device] `. By hand,
/// as a regular expression here took a third of the time that a debug log needs.
fn find_process(text: &str) -> Option<Range<usize>> {
    fn without_number(bytes: &[u8]) -> Option<&[u8]> {
        let digits = bytes.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        bytes[..bytes.len() - digits].strip_suffix(b":").filter(|_| digits > 0)
    }
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'[', bytes).find_map(|open| {
        let host = without_number(without_number(bytes[..open].strip_suffix(b" ")?)?)?;
        let device =
            bytes[open + 1..].iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-')).count();
        let close = open + 1 + device;
        (device > 0 && bytes[close..].starts_with(b"] ")).then_some(host.len()..close + 2)
    })
}

/// The process that printed this debug line.
pub fn process_in(line: &str) -> Option<Process> {
    let place = find_process(line)?;
    let host = line[..place.start].rsplit([' ', ':', ']']).next()?;
    Some(Process { host: host.to_owned(), id: line[place].split(':').nth(1)?.parse().ok()? })
}

/// A quick test that most lines fail, in front of `PREFIX`.
fn may_have_prefix(text: &str) -> bool {
    let text = text.trim_ascii_start().as_bytes();
    let (word, rest) =
        text.split_at(text.iter().position(|byte| *byte == b' ').unwrap_or(text.len()));
    match word {
        [b'[' | b'(' | b'>', ..] | [.., b':'] | [b'0'..=b'9', _, _, _, b'-', ..] => true,
        [b'#' | b'0'..=b'9', ..] => false,
        b"DEBUG" | b"INFO" | b"WARN" | b"WARNING" | b"ERROR" => true,
        _ => rest.trim_ascii_start().starts_with(b"|"),
    }
}

fn append<'a>(text: &mut Cow<'a, str>, more: &'a str) {
    if text.is_empty() { *text = Cow::Borrowed(more) } else { text.to_mut().push_str(more) }
}

fn strip_prefixes(text: &str) -> (&str, &str) {
    let (mut end, mut label) = (0, None);
    while may_have_prefix(&text[end..])
        && let Some(prefix) = PREFIX.find(&text[end..])
    {
        // After the label `0: `, a `40: ` is the size 4 with that label repeated inside its row.
        let word = prefix.as_str().trim();
        if word.strip_suffix(':').is_some_and(is_integer) && *label.get_or_insert(word) != word {
            break;
        }
        end += prefix.end();
    }
    text.split_at(end)
}

fn rank_in(prefix: &str) -> Option<u32> {
    let labelled = prefix.split_once("rank=").map(|(_, rest)| rest);
    let digits =
        labelled.unwrap_or(prefix).trim_start_matches([' ', '>', '[']).trim_start_matches("rank");
    let (number, rest) = digits.split_at(digits.find(|c: char| !c.is_ascii_digit())?);
    number.parse().ok().filter(|_| rest.starts_with([':', ']', ',', ')']))
}

/// The line without colour codes, stray bytes, and the escapes of Markdown and HTML.
fn plain_text(bytes: &[u8]) -> Cow<'_, str> {
    // No early exit, so that the check compiles to vector code.
    let is_plain = |byte: u8| {
        (b' '..=b'~').contains(&byte) & (byte != b'\\') & (byte != b'&') & (byte != b'^')
    };
    if bytes.iter().fold(true, |all, byte| all & is_plain(*byte))
        && let Ok(text) = std::str::from_utf8(bytes)
    {
        return Cow::Borrowed(text);
    }
    let text = String::from_utf8_lossy(bytes).replace(['\0', '\u{feff}', '\u{200b}'], "");
    let mut text = ESCAPE.replace_all(&text, "").into_owned();
    if text.contains(['\\', '&']) {
        let html = [("&lt;", "<"), ("&gt;", ">"), ("&nbsp;", " "), ("&amp;", "&")];
        text = html.iter().fold(text, |text, (escape, plain)| text.replace(escape, plain));
        let markdown = "#_*[]()<>-+|.&".chars();
        text = markdown
            .fold(text, |text, plain| text.replace(&format!("\\{plain}"), &plain.to_string()));
    }
    // A space and not nothing: a stray byte may have replaced a digit, and the row must then fail.
    text.replace(|c: char| c.is_control() || c.is_whitespace() || c == '\u{fffd}', " ").into()
}
