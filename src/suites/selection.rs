//! Finding benchmarks by the names and patterns that users type.

use wildmatch::WildMatch;

use super::benchmark::Benchmark;
use super::suite::Family;
use crate::util::{Error, Result, names};

pub fn is_pattern(typed: &str) -> bool {
    typed.contains(['*', '?'])
}

/// A name or a pattern, in the catalogue's spelling.
pub struct NamePattern {
    wanted: String,
    pattern: WildMatch,
}

impl NamePattern {
    pub(super) fn new(families: &[Family], typed: &str) -> Self {
        let lower = typed.trim().trim_matches('/').to_lowercase();
        let respelt = families.iter().fold(lower, |name, family| family.suite.respell(name));
        let wanted = respelt.replace('-', "_");
        Self { pattern: WildMatch::new(&wanted), wanted }
    }

    pub fn matches(&self, benchmark: &str) -> bool {
        let name = benchmark.to_lowercase().replace('-', "_");
        self.pattern.matches(&name)
            || name.strip_suffix(&self.wanted).is_some_and(|folders| folders.ends_with('/'))
    }
}

/// The benchmarks that a name or pattern selects. `*` also matches `/`, and leading folders may be
/// left out of a name where the rest is unique. Tests that are only read count if no other matches.
pub fn select_in(families: &'static [Family], typed: &str) -> Result<Vec<&'static Benchmark>> {
    let pattern = NamePattern::new(families, typed);
    let catalogued = || families.iter().flat_map(|family| &family.benchmarks);
    let all = Vec::from_iter(catalogued().filter(|benchmark| benchmark.unavailable.is_none()));
    let mut found = if is_pattern(typed) { all.clone() } else { catalogued().collect() };
    found.retain(|benchmark| pattern.matches(&benchmark.name));
    let is_runnable = |benchmark: &&Benchmark| {
        families.iter().any(|it| it.info.name == benchmark.suite() && !it.info.is_only_read)
    };
    if found.iter().any(is_runnable) {
        found.retain(is_runnable);
    }
    match found[..] {
        [] => Err(unknown(&all, typed, &pattern.wanted)),
        [Benchmark { name, unavailable: Some(why), .. }] => {
            Err(Error::new(format!("{name} can't be run: {why}")).hint("remove it from the sweep"))
        }
        [_, _, ..] if !is_pattern(typed) => {
            let names: Vec<_> = found.iter().map(|benchmark| benchmark.name.as_str()).collect();
            Err(Error::new(format!("`{typed}` names several benchmarks"))
                .hint(format!("choose from: {}", names.join(", "))))
        }
        _ => Ok(found),
    }
}

pub fn only_read(benchmark: &Benchmark) -> Error {
    let message = format!(
        "fabricbench reads and compares the logs of {}, but can't start it",
        benchmark.name
    );
    Error::new(message).hint("use `run: custom` with its `command` and `metrics`")
}

fn unknown(all: &[&Benchmark], typed: &str, wanted: &str) -> Error {
    let error = Error::new(format!("no benchmark matches `{typed}`"));
    if all
        .iter()
        .any(|benchmark| benchmark.name.replace('-', "_").starts_with(&format!("{wanted}/")))
    {
        return error
            .hint(format!("for all of that folder, write `{}/*`", typed.trim_end_matches('/')));
    }
    let names: Vec<_> = all.iter().map(|benchmark| benchmark.name.as_str()).collect();
    let programs: Vec<_> = all.iter().map(|benchmark| benchmark.program()).collect();
    let by_program = || {
        names::closest(wanted, &programs).and_then(|near| all.iter().find(|b| b.program() == near))
    };
    match names::closest(wanted, &names).or_else(|| by_program().map(|b| b.name.as_str())) {
        Some(name) => error.hint(format!("did you mean `{name}`?")),
        None => error.hint("`fabricbench list benchmarks` shows them all"),
    }
}
