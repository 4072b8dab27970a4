//! Matching the lines of these programs, and reading their figures.

use regex::{Captures, Regex};

use crate::model::Value;

/// In `pattern`, `#` stands for a figure. Digits are ASCII, so that every one can be parsed.
pub fn regex(pattern: &str) -> Regex {
    let pattern = pattern.replace('#', r"\d+(?:\.\d+)?").replace(r"\d", "[0-9]");
    Regex::new(&pattern).expect("the built-in patterns are valid")
}

/// The figure in a named group, if that took part in the match.
pub fn figure(groups: &Captures, name: &str) -> Option<Value> {
    Value::parse(groups.name(name)?.as_str())
}

/// `pairs` has a metric's name and its group. A group that took no part is left out.
pub fn figures(groups: &Captures, pairs: &[(&'static str, &str)]) -> Vec<(&'static str, Value)> {
    pairs.iter().filter_map(|(name, group)| Some((*name, figure(groups, group)?))).collect()
}

pub fn count(groups: &Captures, name: &str) -> Option<u32> {
    groups.name(name)?.as_str().parse().ok()
}
