//! Keeping the values of `env` out of all output, unless they are known to be safe.
//!
//! An axis and a library's setting are safe. Any other value is hidden, whatever its variable is called.

use std::collections::BTreeSet;

use serde_yaml::Value as Yaml;

use super::plan::{Configuration, Plan};
use crate::util::names;
use crate::util::variables::{HIDDEN, is_library_setting};
use crate::util::yaml::{Node, is_extension_key};

/// A shorter value, such as `1`, is all over any log, so it is hidden only after its name.
const MIN_WORD: usize = 4;
/// A shorter value is hidden only as a whole word.
const MIN_PART: usize = 8;

#[derive(Clone)]
pub struct Secrets {
    /// Names and values, the longest value first.
    pairs: Vec<(String, String)>,
    /// Whether the steps got a secret through `pass_env`. This shell may have another value, or none.
    has_passed: bool,
}

impl Secrets {
    pub fn of(plan: &Plan) -> Self {
        let of_steps = plan.configurations.iter().flat_map(hidden_variables);
        let of_profiles = plan.images.iter().flat_map(|image| &image.profile_env);
        let of_profiles = of_profiles.map(|(name, value)| (name.as_str(), value.as_str()));
        let has_passed = plan.passed_secrets().next().is_some();
        Self { has_passed, ..Self::new(of_steps.chain(of_profiles)) }
    }

    pub fn of_step(configuration: &Configuration) -> Self {
        Self::new(hidden_variables(configuration))
    }

    fn new<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        // A log is quoted by the line, with its white space trimmed or squeezed.
        let forms = |(name, value): (&'a str, &'a str)| {
            let lines = value.lines().chain([value]).map(str::trim);
            let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
            let forms = lines.flat_map(move |line| [line.to_owned(), squeezed(line)]);
            forms.filter(|form| !form.is_empty()).map(move |form| (name.to_owned(), form))
        };
        let distinct = BTreeSet::from_iter(pairs).into_iter().flat_map(forms);
        let mut pairs = Vec::from_iter(BTreeSet::from_iter(distinct));
        pairs.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self { pairs, has_passed: false }
    }

    pub fn hide_in(&self, text: &str) -> String {
        self.pairs.iter().fold(text.to_owned(), |text, (name, value)| match value.len() {
            ..MIN_WORD => {
                replace_word(&text, &format!("{name}={value}"), &format!("{name}={HIDDEN}"))
            }
            MIN_WORD..MIN_PART => replace_word(&text, value, HIDDEN),
            _ => hide_cut_start(text.replace(value, HIDDEN), value),
        })
    }

    /// Where `hide_in` would first hide this variable's value.
    pub fn find(name: &str, value: &str, text: &str) -> Option<usize> {
        match value.len() {
            ..MIN_WORD => Some(words_in(text, &format!("{name}={value}")).next()? + name.len() + 1),
            MIN_WORD..MIN_PART => words_in(text, value).next(),
            _ => text.find(value),
        }
    }

    /// With the values that this shell has for the secrets of `pass_env`, and without the `shown` variables.
    pub fn of_shared_logs(plan: &Plan, passed: &[(String, String)], shown: &[String]) -> Self {
        let known = Self::of(plan).pairs;
        let pairs = known.iter().chain(passed).filter(|(name, _)| !shown.contains(name));
        Self::new(pairs.map(|(name, value)| (name.as_str(), value.as_str())))
    }

    /// What a step printed, or None if it may hold a secret that we can't recognise.
    pub fn quote_log(&self, text: &str) -> Option<String> {
        (!self.has_passed).then(|| self.hide_in(text))
    }

    /// The sweep written anew, and so without its comments, where old tokens tend to stay.
    pub fn quote_sweep(&self, root: &Node) -> Option<String> {
        serde_yaml::to_string(&self.rewrite(root, "")).ok()
    }

    /// `parent` is the key that `node` is the value of.
    fn rewrite(&self, node: &Node, parent: &str) -> Yaml {
        if node.is_list() {
            return node.items().iter().map(|item| self.rewrite(item, "")).collect();
        }
        // Asking a single value for its entries would quote its line for an error, which is slow.
        let Some(Ok(entries)) = (node.is_map() || node.is_empty()).then(|| node.entries()) else {
            let text = self.hide_in(node.prose().unwrap_or(HIDDEN));
            let plain = serde_yaml::from_str::<Yaml>(&text)
                .ok()
                .filter(|parsed| parsed.is_u64() || parsed.is_bool());
            // Quotes around a number would change nothing, but nobody writes them.
            let is_alike = |parsed: &Yaml| {
                serde_yaml::to_string(parsed).is_ok_and(|parsed| parsed.trim_end() == text)
            };
            return plain.filter(is_alike).unwrap_or(Yaml::String(text));
        };
        let is_under = |key: &str| names::same(parent, key);
        let entry = |(key, value): &(Node, Node)| {
            let key = key.prose().unwrap_or_default();
            let is_secret = is_under("env") && !is_library_setting(key) && value.items().len() < 2;
            // Its anchors may hold variables, and are written out wherever they are used.
            let is_extension =
                is_extension_key(key) && !["images", "args", "metrics"].into_iter().any(is_under);
            let value =
                if is_secret || is_extension { HIDDEN.into() } else { self.rewrite(value, key) };
            (Yaml::from(key), value)
        };
        if entries.is_empty() {
            Yaml::Null
        } else {
            Yaml::Mapping(entries.iter().map(entry).collect())
        }
    }
}

fn hidden_variables(configuration: &Configuration) -> impl Iterator<Item = (&str, &str)> {
    configuration.variables().filter(|(name, _)| !configuration.shows(name))
}

/// The places at which `word` stands by itself.
fn words_in(text: &str, word: &str) -> impl Iterator<Item = usize> {
    text.match_indices(word).map(|(at, _)| at).filter(move |at| {
        let (before, after) = (&text[..*at], &text[at + word.len()..]);
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    })
}

fn replace_word(text: &str, word: &str, with: &str) -> String {
    let (mut replaced, mut end) = (String::new(), 0);
    for at in words_in(text, word) {
        replaced.extend([&text[end..at], with]);
        end = at + word.len();
    }
    replaced + &text[end..]
}

/// A line that was shortened may end with the start of the value.
fn hide_cut_start(text: String, value: &str) -> String {
    let Some(kept) = text.strip_suffix("...") else { return text };
    let mut starts =
        (MIN_WORD..value.len().min(kept.len() + 1)).rev().filter_map(|end| value.get(..end));
    match starts.find_map(|start| kept.strip_suffix(start)) {
        Some(before) => format!("{before}{HIDDEN}..."),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_wherever_it_can_be_told_from_other_text() {
        let pairs = [("TOKEN", "hf_abcdefgh"), ("MODE", "crash"), ("N", "1")];
        let secrets = Secrets::new(pairs.into_iter());
        assert_eq!(
            secrets.hide_in("xhf_abcdefghx, crash: crashed, N=1 N=12 1, Bearer hf_abc..."),
            "x<hidden>x, <hidden>: crashed, N=<hidden> N=12 1, Bearer <hidden>..."
        );
    }
}
