//! Common slips in YAML, which come from the habits of shells and of Markdown.

use super::node::Node;
use crate::util::error::{Error, Result};

/// The line of a code fence that explains a syntax error on `error_line`, and the error for it.
pub fn markdown_fence(text: &str, error_line: usize) -> Option<(usize, Error)> {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let line = 1 + text.lines().position(is_fence)?;
    let error = Error::new("this line is a Markdown code fence, and not YAML")
        .hint("keep only the lines between the two fences");
    // Words above the fence can be what the parser stumbles over.
    let opens_later = text.lines().skip(line).any(is_fence);
    (line <= error_line || opens_later).then_some((line, error))
}

/// For a `key` with no colon after it, which in `{ A: x,y }` is the rest of the value `before` it.
pub fn check_split_value(before: &Node, key: &Node) -> Result<()> {
    let is_text = |node: &Node| !(node.is_empty() || node.is_list() || node.is_map());
    // In `{ A: x, B:y }` a space is missing, and the error for the key says so.
    if !is_text(before) || !is_text(key) || key.prose()?.contains(':') {
        return Ok(());
    }
    Err(before.error("between braces, a comma ends this value, and what follows has no key").hint(
        "put a value that holds a comma in quotes, as in 'a,b', and write several values as a list, as in [a, b]",
    ))
}
