//! What a job asks Slurm for, whether a sweep says so with a key or among its `sbatch_flags`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The options that decide where a job runs. sbatch and srun take them alike.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SlurmKey {
    Partition,
    Account,
    Qos,
    Reservation,
    Constraint,
    Nodelist,
    Exclude,
}

impl SlurmKey {
    /// Its short flag, and the shortest start of its long one that no other flag of sbatch has.
    fn spellings(self) -> (Option<&'static str>, &'static str) {
        match self {
            Self::Partition => (Some("-p"), "part"),
            Self::Account => (Some("-A"), "acco"),
            Self::Qos => (Some("-q"), "qo"),
            Self::Reservation => (None, "res"),
            Self::Constraint => (Some("-C"), "const"),
            Self::Nodelist => (Some("-w"), "nodel"),
            Self::Exclude => (Some("-x"), "exclud"),
        }
    }

    /// Some if `word` is this flag, with the value if that is in the same word.
    fn parse_flag(self, word: &str) -> Option<Option<&str>> {
        let (short, shortest_long) = self.spellings();
        let Some(long) = word.strip_prefix("--") else {
            let value = word.strip_prefix(short?)?;
            return Some(Some(value).filter(|value| !value.is_empty()));
        };
        let (name, value) =
            long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
        (name.starts_with(shortest_long) && self.to_string().starts_with(name)).then_some(value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlurmOptions {
    pub values: BTreeMap<SlurmKey, String>,
    /// The user's other words for sbatch.
    pub other_flags: Vec<String>,
}

impl SlurmOptions {
    /// Reads words as sbatch does, so that a later flag replaces an earlier one.
    pub fn add_flags(&mut self, words: impl IntoIterator<Item = String>) {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut keys = <SlurmKey as strum::VariantArray>::VARIANTS.iter();
            let found =
                keys.find_map(|key| Some((*key, key.parse_flag(&word)?.map(str::to_owned))));
            match found.and_then(|(key, value)| Some((key, value.or_else(|| words.next())?))) {
                Some((key, value)) => _ = self.values.insert(key, value),
                None => self.other_flags.push(word),
            }
        }
    }

    pub fn get(&self, key: SlurmKey) -> Option<&str> {
        self.values.get(&key).map(String::as_str)
    }

    /// Whether one of these long or short flags is among the user's other words.
    pub fn has_other_flag(&self, names: &[&str]) -> bool {
        self.other_flags
            .iter()
            .filter_map(|word| Self::flag_name(word))
            .any(|name| names.contains(&name))
    }

    /// `--mem` of `--mem=0`, and `-c` of `-c4`.
    pub fn flag_name(word: &str) -> Option<&str> {
        if word.starts_with("--") { word.split('=').next() } else { word.get(..2) }
    }

    /// As `--partition=gpu`.
    pub fn key_flags(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|(key, value)| format!("--{key}={value}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_flag_is_the_same_option() {
        for flags in ["-p gpu", "-pgpu", "--partition gpu", "--part=gpu", "-p a --partition=gpu"] {
            let mut options = SlurmOptions::default();
            options
                .add_flags(format!("--exclusive {flags} --nodes 2").split(' ').map(String::from));
            assert_eq!(Vec::from_iter(options.key_flags()), ["--partition=gpu"], "{flags}");
            assert_eq!(options.other_flags, ["--exclusive", "--nodes", "2"]);
        }
    }
}
