//! Which variables a test's label shows: its axes, and what tells it from another test of that name.
//!
//! Release 0.1.0 put every variable there. Its plans get today's labels when they are opened, so that
//! their tests match those of a new run, and their secrets stay out of the output.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::{Configuration, Plan, Secrets};
use crate::config::variables::is_library_setting;
use crate::config::yaml::Node;
use crate::config::{names, text};

/// The hexadecimal digits that end an id's readable part.
const HASH_LENGTH: usize = 10;

/// The `NAME=value` pairs of its variant that are variables, and no axes.
fn single_values(own: &Configuration) -> Vec<String> {
    let padded = format!(" {} ", own.variant);
    let singles = own.variables().filter(|(name, _)| !own.axes.iter().any(|axis| axis == name));
    let pairs = singles.map(|(name, value)| format!("{name}={value}"));
    pairs.filter(|pair| padded.contains(&format!(" {pair} "))).collect()
}

fn name_of(pair: &str) -> &str {
    pair.split('=').next().unwrap_or_default()
}

/// From variants that have every variable of the sweep's `env`.
pub fn drop_single_values(configurations: &mut [Configuration]) {
    let singles = Vec::from_iter(configurations.iter().map(single_values));
    let mut namesakes: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (at, own) in configurations.iter_mut().enumerate() {
        own.variant = text::without_words(&own.variant, &singles[at]);
        hide_in_command(own);
        let key = (own.benchmark.clone(), own.layout, own.variant.clone());
        namesakes.entry(key).or_default().push(at);
    }
    for group in namesakes.values() {
        let mut values: HashMap<&str, IndexMap<&String, usize>> = HashMap::new();
        for pair in group.iter().flat_map(|at| &singles[*at]) {
            *values.entry(name_of(pair)).or_default().entry(pair).or_default() += 1;
        }
        for at in group {
            let telling = singles[*at].iter().filter_map(|pair| {
                let name = name_of(pair);
                let (number, _, uses) = values[name].get_full(pair)?;
                (*uses < group.len()).then(|| match is_library_setting(name) {
                    true => pair.clone(),
                    false => format!("{name}=<hidden-{}>", number + 1),
                })
            });
            let variant = &mut configurations[*at].variant;
            let words =
                [variant.clone()].into_iter().chain(telling).filter(|word| !word.is_empty());
            *variant = Vec::from_iter(words).join(" ");
        }
    }
}

/// A label ends with the command where only that tells two tests apart, and a command can hold a token.
fn hide_in_command(own: &mut Configuration) {
    if let Some((start, command)) = own.variant.split_once("command=") {
        own.variant = format!("{start}command={}", Secrets::of_step(own).hide_in(command));
    }
}

impl Plan {
    /// For a plan of release 0.1.0. Only its sweep tells an axis from two entries with a value each.
    pub fn migrate_labels(&mut self, sweep: Option<&str>) {
        let mut listed = HashSet::new();
        let root = sweep.and_then(|text| Node::built_in("sweep", text, Path::new("/")).ok());
        root.iter().for_each(|root| collect_listed(root, &mut listed));
        let mut values: HashMap<_, IndexSet<String>> = HashMap::new();
        for own in &self.configurations {
            for pair in single_values(own).into_iter().filter(|pair| listed.contains(pair)) {
                let key = (own.benchmark.clone(), own.layout, name_of(&pair).to_owned());
                values.entry(key).or_default().insert(pair);
            }
        }
        for own in &mut self.configurations {
            let is_axis = |pair: &String| {
                let key = (own.benchmark.clone(), own.layout, name_of(pair).to_owned());
                values.get(&key).is_some_and(|all| all.len() > 1 && all.contains(pair))
            };
            let (axes, singles): (BTreeSet<_>, _) =
                single_values(own).into_iter().partition(is_axis);
            own.axes = axes.iter().map(|pair| name_of(pair).to_owned()).collect();
            if singles.iter().any(|pair| !is_library_setting(name_of(pair))) {
                let parts = Vec::from_iter(own.id.split('.'));
                let hash = parts.iter().rposition(|part| part.len() == HASH_LENGTH);
                own.shown_id = hash.map(|at| format!("*.{}", parts[at..].join(".")));
            }
        }
        drop_single_values(&mut self.configurations);
    }
}

/// Each `NAME=value` that is one of several under some `env`.
fn collect_listed(node: &Node, listed: &mut HashSet<String>) {
    if node.is_list() {
        node.items().iter().for_each(|item| collect_listed(item, listed));
    }
    for (key, inner) in node.entries().unwrap_or_default() {
        if !key.text().is_ok_and(|key| names::same(key, "env")) {
            collect_listed(inner, listed);
            continue;
        }
        let lists =
            inner.entries().unwrap_or_default().iter().filter(|(_, list)| list.items().len() > 1);
        for (name, list) in lists {
            let pair = |value: &Node| Some(format!("{}={}", name.text().ok()?, value.text().ok()?));
            listed.extend(list.items().iter().filter_map(pair));
        }
    }
}
