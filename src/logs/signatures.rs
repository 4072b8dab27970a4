//! The catalogue of known failures, each recognised by the text that it leaves in a log.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Deserialize;

use crate::util::{Error, Result, builtin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub id: String,
    /// Any of these in a line...
    text: Vec<String>,
    /// ...that also holds one of these...
    #[serde(default)]
    with: Texts,
    /// ...and none of these.
    #[serde(default)]
    unless: Texts,
    pub effect: Effect,
    #[serde(default)]
    pub when: When,
    /// The launcher prints it whenever a step fails or is stopped, so the step's record says more.
    #[serde(default)]
    pub launcher_echo: bool,
    /// Another failure can cause it, so it yields to any error before it.
    #[serde(default)]
    pub may_follow: bool,
    /// For a kind of error whose own words are the only known cause.
    pub quote: Option<Quote>,
    pub cause: String,
    pub remedy: Option<String>,
    /// Takes the remedy's place if the log has no debug output.
    pub remedy_without_debug: Option<String>,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
enum Texts {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Failed,
    /// A run can survive it, so it counts only if the run got no further.
    Error,
    Invalid,
    /// Says that lines are missing from the log.
    Incomplete,
    /// Says that the run failed, but not why. Shown only if nothing better is found.
    Symptom,
    /// What follows another error, and also what a run that ends well may print as it ends.
    Aftermath,
    /// Often harmless; the likely cause if the run has no results.
    Suspect,
    /// Proves nothing, but may explain a failure that nothing else does.
    Clue,
    /// Explains why a run that should have used EFA did not.
    Fallback,
    /// Keeps later entries from matching its line.
    Harmless,
}

/// When in a run a failure can come, which tells whose it is in a log of several commands.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Before any row.
    Starting,
    /// Before the closing line.
    Running,
    #[default]
    Ever,
}

/// The part of a line that is added to the cause.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quote {
    Line,
    /// What follows the entry's text.
    Rest,
}

pub struct Signatures {
    entries: Vec<Signature>,
    searcher: AhoCorasick,
    /// For each of the searcher's patterns, its entry.
    owners: Vec<usize>,
}

pub struct Match<'a> {
    pub signature: &'a Signature,
    /// Where its text ends in the line.
    pub end: usize,
    /// Whether this entry, or a later one that also matches, says that the run failed.
    pub is_fatal: bool,
}

impl Default for Texts {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

impl Texts {
    fn all(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Several(texts) => texts,
        }
    }

    fn is_in(&self, line: &str) -> bool {
        self.all().iter().any(|text| line.contains(text))
    }
}

impl Signature {
    fn allows(&self, line: &str) -> bool {
        (self.with.all().is_empty() || self.with.is_in(line)) && !self.unless.is_in(line)
    }

    /// Whether it tells of an end that came from outside the run.
    pub fn is_stop(&self) -> bool {
        self.when == When::Running
    }
}

impl Signatures {
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Signatures>> = LazyLock::new(Signatures::load);
        LOADED.as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let entries: Vec<Signature> = builtin::catalogue("failures.yaml")?;
        let patterns = entries
            .iter()
            .enumerate()
            .flat_map(|(at, entry)| entry.text.iter().map(move |text| (at, text)));
        let (owners, texts): (Vec<_>, Vec<_>) = patterns.unzip();
        // A DFA of this many texts would take longer to build than most logs take to read.
        let searcher = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(texts)
            .map_err(Error::internal)?;
        Ok(Self { entries, searcher, owners })
    }

    /// The earliest entry of the catalogue that `line` matches.
    pub fn find(&self, line: &str) -> Option<Match<'_>> {
        let mut matches = Vec::new();
        for found in self.searcher.find_overlapping_iter(line) {
            let at = self.owners[found.pattern()];
            if matches.iter().all(|(known, _)| *known != at) {
                matches.push((at, found.end()));
            }
        }
        matches.retain(|(at, _)| self.entries[*at].allows(line));
        let (first, end) = *matches.iter().min()?;
        let signature = &self.entries[first];
        let is_fatal = signature.effect != Effect::Harmless
            && matches.iter().any(|(at, _)| {
                matches!(self.entries[*at].effect, Effect::Failed | Effect::Symptom)
            });
        Some(Match { signature, end, is_fatal })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entry_is_hidden_by_an_earlier_one() {
        let signatures = Signatures::get().unwrap();
        for entry in &signatures.entries {
            let with = entry.with.all().first().map_or("", String::as_str);
            for text in &entry.text {
                let found = signatures.find(&format!("{text}... {with}")).expect(text);
                assert!(std::ptr::eq(found.signature, entry), "{text}: {}", found.signature.id);
            }
        }
    }

    #[test]
    fn every_failure_has_a_remedy_that_does_not_send_the_user_back_to_the_log() {
        let entries = &Signatures::get().unwrap().entries;
        for entry in entries.iter().filter(|entry| entry.effect != Effect::Harmless) {
            let remedy = entry.remedy.as_deref().expect(&entry.id);
            let errands = ["read the", "read its", "own line", "in the log", "_DEBUG=INFO"];
            assert!(!errands.iter().any(|errand| remedy.contains(errand)), "{}", entry.id);
        }
    }
}
