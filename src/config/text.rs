//! Reading text as people save it, and keeping their text inert in shells and terminals.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Error, Result};

/// The largest profile, sweep or fragment.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A small text file in UTF-8 or UTF-16, with any kind of line ending.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    let refuse =
        |why| Error::new(format!("{} {why}", path.display())).hint("is it the right file?");
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(refuse("is larger than the limit of 1 MiB"));
    }
    let mut decoded = Vec::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(&*bytes).read_to_end(&mut decoded)?;
    if decoded.contains(&0) {
        return Err(refuse("is not a text file"));
    }
    // What is not UTF-8 is most often a Latin-1 comment.
    let text = String::from_utf8(decoded)
        .unwrap_or_else(|error| error.as_bytes().iter().map(|&byte| char::from(byte)).collect());
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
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
    let inert = |c: char| match c {
        '\t' => " ".to_owned(),
        c if acts(c) => c.escape_default().to_string(),
        c => c.to_string(),
    };
    Cow::Owned(text.chars().map(inert).collect())
}

/// At most `limit` characters of `text`.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// `words` without the given ones. Each of those may hold spaces, as `NAME=two words` does.
pub fn without_words<'a>(words: &str, unwanted: impl IntoIterator<Item = &'a String>) -> String {
    let padded = unwanted
        .into_iter()
        .fold(format!(" {words} "), |rest, word| rest.replacen(&format!(" {word} "), " ", 1));
    padded.trim_matches(' ').to_owned()
}

/// `1 step`, `2 steps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
