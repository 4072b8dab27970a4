//! Named values that tell things apart: the series of a test, or the variants of a benchmark.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    pub value: String,
    /// For a value that may be a secret: the number by which output tells it from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_number: Option<usize>,
}

/// In the order in which they are printed, as in `scope=warp type=int32`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(Vec<Label>);

/// What a label means to an analysis. Each suite names its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LabelRole {
    /// How large the problem is, which varies along a series of weak scaling.
    ProblemSize,
    /// One of several ways to do the same work.
    Implementation,
    /// A switch that sends data both ways at once.
    Bidirectional,
}

impl Label {
    pub fn new(name: impl Into<String>, value: impl ToString) -> Self {
        Self { name: name.into(), value: value.to_string(), hidden_number: None }
    }

    /// An unset variable reads as the sweep has it.
    pub fn of_variable(name: &str, value: Option<&str>) -> Self {
        match value {
            None => Self::new(name, "null"),
            Some("null") => Self::new(name, "'null'"),
            Some(value) => Self::new(name, value),
        }
    }

    pub fn shown_value(&self) -> Cow<'_, str> {
        self.hidden_number
            .map_or((&self.value).into(), |number| format!("<hidden-{number}>").into())
    }

    /// Whether a user's `name=value`, or a value alone, means this label. Case doesn't count.
    pub fn matches(&self, typed: &str) -> bool {
        let has_value =
            |value: &str| self.value.split(' ').any(|word| word.eq_ignore_ascii_case(value));
        let is_named =
            |(name, value): (&str, &str)| name.eq_ignore_ascii_case(&self.name) && has_value(value);
        has_value(typed) || typed.split_once('=').is_some_and(is_named)
    }
}

impl Labels {
    pub fn of<const N: usize>(pairs: [(&str, &str); N]) -> Self {
        pairs.into_iter().map(|(name, value)| Label::new(name, value)).collect()
    }

    /// From text that enters the program. A word without `=` continues the value before it.
    pub fn parse(text: &str) -> Self {
        let mut labels = Self::default();
        for word in text.split(' ').filter(|_| !text.is_empty()) {
            match (word.split_once('=').filter(|(name, _)| !name.is_empty()), labels.0.last_mut()) {
                (Some((name, value)), _) => labels.push(name, value),
                (None, Some(last)) => last.value = format!("{} {word}", last.value),
                (None, None) => labels.push("", word),
            }
        }
        labels
    }

    pub fn push(&mut self, name: &str, value: impl ToString) {
        self.0.push(Label::new(name, value));
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.push(name, value);
        self
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Label> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn filter(&self, mut keeps: impl FnMut(&Label) -> bool) -> Self {
        self.iter().filter(|label| keeps(label)).cloned().collect()
    }

    /// Those that all of `others` have too.
    pub fn shared_with<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone) -> Self {
        self.filter(|label| others.clone().all(|other| other.0.contains(label)))
    }

    pub fn without(&self, unwanted: &Self) -> Self {
        let unwanted = BTreeSet::from_iter(unwanted.iter());
        self.filter(|label| !unwanted.contains(label))
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        Self(labels.into_iter().collect())
    }
}

impl Extend<Label> for Labels {
    fn extend<I: IntoIterator<Item = Label>>(&mut self, labels: I) {
        self.0.extend(labels);
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.name.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}", self.name, self.shown_value())
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(Label::to_string)).join(" "))
    }
}

/// As they are printed, so that no output can show a hidden value by accident.
impl Serialize for Labels {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The form in which a plan stores them, with their hidden values.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Labels")]
pub struct StoredLabels(Vec<Label>);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parsed_labels_print_as_they_came() {
        assert_eq!(Labels::parse("a=b c d=e=f"), Labels::of([("a", "b c"), ("d", "e=f")]));
        for text in ["", "bare a=b", "a= b  c", "=x y"] {
            assert_eq!(Labels::parse(text).to_string(), text);
        }
    }
}
