//! The marks that a user puts on a run with `--label`, such as its commit.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::util::{Error, Result, text};

const MAX_CHARACTERS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunLabels(BTreeMap<String, String>);

impl RunLabels {
    /// Each is `NAME=VALUE`.
    pub fn parse(typed: &[String]) -> Result<Self> {
        let mut labels = Self::default();
        for pair in typed {
            let refusal = |why: &str| Error::new(format!("`{}` {why}", text::shorten(pair, 60)));
            let is_name = |name: &str| {
                name.starts_with(|c: char| c.is_ascii_alphabetic())
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            };
            let Some((name, value)) = pair.split_once('=').filter(|(name, _)| is_name(name)) else {
                return Err(refusal("is not NAME=VALUE")
                    .hint("start with a name of letters, digits and `_`, as in commit=1a2b3c4"));
            };
            if value.trim().is_empty() {
                return Err(refusal("has no value").hint("check that its shell variable is set"));
            }
            if pair.chars().count() > MAX_CHARACTERS || value.trim().contains(char::is_control) {
                let why = format!("is not one line of up to {MAX_CHARACTERS} characters");
                return Err(refusal(&why).hint("shorten it"));
            }
            labels.add(name, value.trim())?;
        }
        Ok(labels)
    }

    /// A label never changes its value.
    pub fn add(&mut self, name: &str, value: &str) -> Result<()> {
        let known =
            self.iter().find(|(known, _)| Self::snake_case(known) == Self::snake_case(name));
        match known {
            None => _ = self.0.insert(name.to_owned(), value.to_owned()),
            Some((_, known)) if known == value => {}
            Some((name, known)) => {
                return Err(Error::new(format!("the label `{name}` is already `{known}`"))
                    .hint("give each label once; another value needs a new run"));
            }
        }
        Ok(())
    }

    /// A name as Prometheus wants it.
    pub fn snake_case(name: &str) -> String {
        name.to_ascii_lowercase().replace(['-', '.'], "_")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// As words of a shell: `branch=main note='a b'`.
impl fmt::Display for RunLabels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.iter().map(|(name, value)| format!("{name}={}", text::shell_word(value)));
        f.write_str(&Vec::from_iter(pairs).join(" "))
    }
}
