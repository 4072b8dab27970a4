//! The width that output for people has to fit, and the breaking of lines to fit it.

use std::sync::LazyLock;

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

/// Longer lines are hard to read, and are cut off where the output is pasted.
const DEFAULT_COLUMNS: usize = 100;
const MIN_COLUMNS: usize = 30;

/// The variable `COLUMNS`, which may also ask for more than the default.
pub fn asked_columns() -> Option<usize> {
    let columns: usize = std::env::var("COLUMNS").ok()?.parse().ok()?;
    (columns > 0).then_some(columns.max(MIN_COLUMNS))
}

pub fn columns() -> usize {
    static COLUMNS: LazyLock<usize> = LazyLock::new(|| {
        let of_terminal = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        let fitted = of_terminal.map(|columns| columns.clamp(MIN_COLUMNS, DEFAULT_COLUMNS));
        asked_columns().or(fitted).unwrap_or(DEFAULT_COLUMNS)
    });
    *COLUMNS
}

pub fn width_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { textwrap::core::display_width(text) }
}

/// The width of the widest part that `wrap` keeps on one line.
pub fn min_width(text: &str) -> usize {
    text.lines().flat_map(phrases).map(|phrase| width_of(phrase.word)).max().unwrap_or(0)
}

/// Each later line is indented by `hang` more than the first.
pub fn wrap(text: &str, columns: usize, hang: usize) -> String {
    if text.len() <= columns {
        return text.to_owned();
    }
    let words = text.trim_start_matches(' ');
    let first = &text[..text.len() - words.len()];
    let later = " ".repeat(first.len() + hang);
    let options = Options::new(columns)
        .initial_indent(first)
        .subsequent_indent(&later)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::Custom(phrases));
    textwrap::wrap(words, options).join("\n")
}

/// A command in backticks has to be pasted whole. A figure stays with its unit and its interval.
fn phrases(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    const UNITS: [&str; 10] =
        ["B", "KiB", "MiB", "GiB", "GB/s", "GFlop/s", "us", "node", "nodes", "ranks"];
    let (mut starts, mut is_command) = (vec![0], false);
    let has_pairs = line.matches('`').count().is_multiple_of(2);
    for (at, mark) in line.match_indices([' ', '`']) {
        let (before, after) = (&line[..at], &line[at + 1..]);
        is_command ^= mark == "`" && has_pairs;
        let next = after.split([' ', ',', ';', ':', ')', '-']).next().unwrap_or_default();
        let is_unit = before.ends_with(|c: char| c.is_ascii_digit()) && UNITS.contains(&next);
        let last = before.rsplit(' ').next().unwrap_or_default();
        let is_interval =
            [last, after].iter().any(|it| it.starts_with("[+") || it.starts_with("[-"))
                && !last.contains(']');
        if mark == " " && !(is_command || is_unit || is_interval || after.starts_with(' ')) {
            starts.push(at + 1);
        }
    }
    let ends = Vec::from_iter(starts[1..].iter().copied().chain([line.len()]));
    Box::new(starts.into_iter().zip(ends).map(|(start, end)| Word::from(&line[start..end])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_units_and_intervals_stay_whole() {
        let line = "  at 64 MiB-1 GiB, -17% [-18, -16] so try `fabricbench run x` now";
        let lines =
            ["  at", "64 MiB-1 GiB,", "-17% [-18, -16]", "so try", "`fabricbench run x`", "now"];
        assert_eq!(wrap(line, 12, 2), lines.join("\n    "));
        assert_eq!(wrap(line, 100, 2), line);
    }

    #[test]
    fn a_lone_backtick_does_not_stop_the_wrapping() {
        assert_eq!(wrap("it `opens and never closes", 10, 0), "it `opens\nand never\ncloses");
    }
}
