//! The options that nccl-tests doesn't print, from a command that a log quotes or its JSON lists.

use std::collections::BTreeMap;

use super::device::{CTAS, IMPLEMENTATION, REGISTER};
use crate::model::Facts;

/// Our name, the two flags, and nccl-tests' default.
const OPTIONS: [(&str, &str, &str, u32); 3] = [
    (REGISTER, "-R", "--local_register", 0),
    (IMPLEMENTATION, "-D", "--device_implementation", 0),
    (CTAS, "-V", "--device_cta_count", 16),
];

#[derive(PartialEq)]
pub struct CommandLine {
    pub test: String,
    /// Without those that are not known, as when a shell's variable stands for the value.
    values: BTreeMap<&'static str, u32>,
}

impl CommandLine {
    /// `words` follow the program.
    pub fn new(test: String, words: &[&str]) -> Self {
        let end = words.iter().position(|word| word.starts_with(['|', ';', '&', '#']));
        let words = &words[..end.unwrap_or(words.len())];
        // A line that is continued, or has a shell's variable among its flags, may hold more.
        let is_whole = words.iter().all(|word| !word.contains(['\\', '$']));
        let value = |(name, short, long, default): (&'static str, &str, &str, u32)| {
            let given = words.iter().enumerate().rev().find_map(|(at, word)| {
                match word.strip_prefix(long).or(word.strip_prefix(short))? {
                    "" => Some(words.get(at + 1).copied().unwrap_or_default()),
                    joined => Some(joined.trim_start_matches('=')),
                }
            });
            let number = |text: &str| text.trim_matches(['"', '\'', '`', ';']).parse().ok();
            Some((name, given.map_or(is_whole.then_some(default), number)?))
        };
        Self { test, values: OPTIONS.into_iter().filter_map(value).collect() }
    }

    /// None unless the line starts one of nccl-tests' programs with a flag.
    pub fn find_in(line: &str, test_of: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let words = Vec::from_iter(line.split_whitespace());
        let is_start = |pair: &[&str]| pair[0].contains("_perf") && pair[1].starts_with('-');
        let at = words.windows(2).rposition(is_start)?;
        Some(Self::new(test_of(words[at])?, &words[at + 1..]))
    }

    pub fn describe(&self, facts: &mut Facts) {
        for (name, .., default) in OPTIONS {
            let Some(value) = self.values.get(name) else { continue };
            let list =
                if *value == default { &mut facts.default_arguments } else { &mut facts.arguments };
            list.insert(name.to_owned(), value.to_string());
        }
    }
}
