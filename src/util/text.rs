//! Text as people write it, and escaping it for shells and terminals.

use std::borrow::Cow;

use super::error::{Error, Result};

/// UTF-8, or UTF-16 with a byte-order mark, with any line ending. Other bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// `word` quoted, where it needs that, so that a shell passes it on unchanged.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=.,:/@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    // Not the shlex crate's form, which breaks `^docker,lo` into pieces that are hard to read.
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// `text` with nothing left that a terminal would act on.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let escape = |c: char| match c {
        '\t' => " ".to_owned(),
        c if acts(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    Cow::Owned(text.chars().map(escape).collect())
}

/// For XML or HTML, between tags or double quotes.
/// XML has no way to write a control character, or the last two code points of a plane.
pub fn markup(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// At most `limit` characters of `text`.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// `1 step`, `2 steps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// An amount of traffic, in the decimal units that rates have.
pub fn traffic(bytes: u64) -> String {
    let power = (bytes.max(1).ilog10() / 3).min(5);
    let unit = ["B", "kB", "MB", "GB", "TB", "PB"][power as usize];
    format!("{:.*} {unit}", usize::from(power > 0), bytes as f64 / 1000f64.powi(power as i32))
}

/// Words with quotes as in a shell. Nothing in them is expanded.
pub fn split_words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Error::new("a quote is not closed").hint("close it"))
}

pub fn parse_flag(text: &str) -> Result<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => {
            Err(Error::new(format!("`{text}` is neither true nor false"))
                .hint("write true or false"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_shell_gives_every_quoted_word_back() {
        for word in ["", "a b", "it's", "$(id) `id` $HOME", "\"x\"\\", "*", "~", "a;b&c", "#", "é"]
        {
            let script = format!("printf %s {}", shell_word(word));
            assert_eq!(duct::cmd!("sh", "-c", script).read().unwrap(), word);
        }
    }

    #[test]
    fn escape_codes_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2Jb\n"), "a\\u{1b}[2Jb\\n");
    }
}
