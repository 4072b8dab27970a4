//! The catalogue of known failures, each recognised by the text that it leaves in a log.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Deserialize;

use crate::model::Observation;
use crate::util::{Error, Result, builtin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub id: String,
    /// Any of these in a line...
    text: Vec<String>,
    /// ...that also holds this.
    #[serde(default)]
    with: String,
    pub effect: Effect,
    #[serde(default)]
    pub when: When,
    /// The launcher prints it whenever a step fails or is stopped, so the step's record says more.
    #[serde(default)]
    pub launcher_echo: bool,
    pub cause: String,
    pub remedy: String,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Failed,
    Invalid,
    /// Says that lines are missing from the log.
    Incomplete,
    /// Says that the run failed, but not why. Shown only if nothing better is found.
    Symptom,
    /// Often harmless; the likely cause if the run has no results.
    Suspect,
    /// Explains why a run that should have used EFA did not.
    Fallback,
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

pub struct Signatures {
    entries: Vec<Signature>,
    searcher: AhoCorasick,
    /// For each of the searcher's patterns, its entry.
    owners: Vec<usize>,
}

impl Signature {
    pub fn observation(&self) -> Observation {
        let kind = self.id.parse().expect("any id has a kind");
        Observation::new(kind, &self.cause).remedy(&self.remedy)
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
        let searcher = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::DFA))
            .build(texts)
            .map_err(Error::new)?;
        Ok(Self { entries, searcher, owners })
    }

    /// The earliest entry of the catalogue that `line` matches.
    pub fn find(&self, line: &str) -> Option<&Signature> {
        let matches =
            self.searcher.find_overlapping_iter(line).map(|found| self.owners[found.pattern()]);
        matches
            .filter(|at| line.contains(&self.entries[*at].with))
            .min()
            .map(|at| &self.entries[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entry_is_hidden_by_an_earlier_one() {
        let signatures = Signatures::get().unwrap();
        for entry in &signatures.entries {
            for text in &entry.text {
                let found = signatures.find(&format!("{text} {}", entry.with)).unwrap();
                assert_eq!(found.id, entry.id, "{text}");
            }
        }
    }
}
