//! Markdown that fits in a pull request's comment.

use std::io::Write;

use crate::util::{Result, text};

/// GitHub takes 65,536 characters. The rest is room for whatever a bot puts around it.
const MAX_BYTES: usize = 60_000;

/// What `write` writes. If it `is_comment`, only as many lines as fit, the answer being the first.
pub fn as_comment<T>(
    out: &mut dyn Write,
    is_comment: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if !is_comment {
        return write(out);
    }
    let mut whole = Vec::new();
    let outcome = write(&mut whole);
    if whole.len() > MAX_BYTES {
        let end = memchr::memrchr(b'\n', &whole[..MAX_BYTES]).map_or(0, |at| at + 1);
        let lines = text::count(memchr::memchr_iter(b'\n', &whole[end..]).count(), "more line");
        whole.truncate(end);
        writeln!(
            whole,
            "\nTo fit in a comment, this leaves out {lines}. The HTML report has everything, as has `--detail`."
        )?;
    }
    out.write_all(&whole)?;
    out.flush()?;
    outcome
}
