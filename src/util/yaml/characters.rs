//! Characters that look like others, as web pages and word processors leave them in a file.
//!
//! None is ever replaced, as that could change a value. Each is named at its place.

use crate::util::error::Error;

/// The one rule for tabs, which YAML itself forbids in indentation: each that starts a line is two spaces.
pub fn expand_tabs(text: &str) -> String {
    let expand = |line: &str| "  ".repeat(leading_tabs(line)) + line.trim_start_matches('\t');
    text.split_inclusive('\n').map(expand).collect()
}

pub fn leading_tabs(line: &str) -> usize {
    line.bytes().take_while(|byte| *byte == b'\t').count()
}

/// Looks like a space or like nothing, but is text to YAML.
pub fn is_invisible(c: char) -> bool {
    !c.is_ascii() && c.is_whitespace()
        || matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Never meant, even in quotes.
pub fn is_damage(c: char) -> bool {
    c == char::REPLACEMENT_CHARACTER || c.is_control() && !matches!(c, '\n' | '\t')
}

/// The place of the first curly quote that is not an apostrophe within a word.
pub fn find_curly_quote(text: &[char]) -> Option<usize> {
    let is_in_word = |at: usize| at > 0 && text[at - 1].is_alphanumeric();
    (0..text.len()).find(|at| match text[*at] {
        '\u{201c}' | '\u{201d}' | '\u{201e}' | '\u{2018}' => true,
        c => c == '\u{2019}' && !is_in_word(*at),
    })
}

pub fn explain(c: char) -> Error {
    let code = format!("U+{:04X}", u32::from(c));
    let (problem, remedy) = match c {
        '\0' | char::REPLACEMENT_CHARACTER => {
            ("this is not UTF-8 text".to_owned(), "save the file as UTF-8")
        }
        c if c.is_control() => (format!("there is a control character ({code}) here"), "delete it"),
        c if c.is_whitespace() => (
            format!("there is a special space ({code}) here, which YAML takes for text"),
            "replace it with a plain space; if you mean it, put the value in quotes",
        ),
        c if is_invisible(c) => {
            (format!("there is an invisible character ({code}) here"), "delete it")
        }
        _ => (
            format!("there is a curly quote ({code}) here, which would be a part of the value"),
            "replace it with a straight quote; if you mean it, put the whole value in straight quotes",
        ),
    };
    Error::new(problem).hint(remedy)
}
