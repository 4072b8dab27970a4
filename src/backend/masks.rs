//! The values of a step that may be secrets. A command that others see takes them from its caller's shell.

use std::collections::BTreeMap;

use crate::model::{Configuration, Plan, Secrets};
use crate::util::text;

/// Any shell has its own values of these, which a step must not get by accident.
const OF_ANY_SHELL: [&str; 9] =
    ["PATH", "HOME", "USER", "SHELL", "LANG", "TERM", "TMPDIR", "PYTHONPATH", "CUDA_HOME"];

/// The default masks nothing.
#[derive(Default)]
pub struct Masks {
    /// For each variable of the step: its value, and the caller's variable that stands for it.
    by_name: BTreeMap<String, (String, String)>,
}

impl Masks {
    /// The values of the `shown` variables are written out.
    pub fn of(plan: &Plan, test: &Configuration, shown: &[String]) -> Self {
        let image = &plan.images[test.image];
        let prefix = image.name.as_deref().unwrap_or("step").to_uppercase();
        let prefix = prefix.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // A variable's name can't start with a digit, and images' names can differ only in what was replaced.
        let is_plain = image.name.iter().all(|name| name.chars().all(|c| c.is_ascii_lowercase()));
        let prefix = if is_plain { prefix } else { format!("IMAGE{}", test.image + 1) };
        let is_masked = |(name, value): &(&str, &str)| {
            !test.shows(name) && !value.is_empty() && !shown.iter().any(|shown| shown == name)
        };
        let mask = |(name, value): (&str, &str)| {
            let is_shared = image.env.contains_key(name)
                || OF_ANY_SHELL.contains(&name)
                || name.starts_with("LD_");
            let variable = if is_shared { format!("{prefix}_{name}") } else { name.to_owned() };
            (name.to_owned(), (value.to_owned(), variable))
        };
        Self { by_name: test.variables().filter(is_masked).map(mask).collect() }
    }

    /// Each variable that the caller must set, with the step's variable that gets its value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.by_name.iter().map(|(name, (_, variable))| (variable.as_str(), name.as_str()))
    }

    /// The shell word for this variable's value, if that is masked. It fails if the caller has not set it.
    pub(super) fn reference(&self, name: &str) -> Option<String> {
        self.by_name.get(name).map(|(_, variable)| format!("\"${{{variable}:?}}\""))
    }

    /// A command, which may quote such a value.
    pub fn words(&self, command: &[String]) -> String {
        Vec::from_iter(command.iter().map(|word| self.word(word))).join(" ")
    }

    fn word(&self, word: &str) -> String {
        let quoted = self.by_name.iter().filter_map(|(name, (value, _))| {
            Some((Secrets::find(name, value, word)?, value.len(), self.reference(name)?))
        });
        let Some((at, length, reference)) = quoted.max_by_key(|(_, length, _)| *length) else {
            return one_line_word(word);
        };
        let part = |part: &str| if part.is_empty() { String::new() } else { self.word(part) };
        format!("{}{reference}{}", part(&word[..at]), part(&word[at + length..]))
    }
}

/// bash's `$'...'` keeps a script that is one word on one line.
fn one_line_word(word: &str) -> String {
    if !word.contains(['\n', '\t']) {
        return text::shell_word(word);
    }
    let escaped = word.replace('\\', r"\\").replace('\'', r"\'");
    format!("$'{}'", escaped.replace('\n', r"\n").replace('\t', r"\t"))
}
