//! The migration of a plan of format 1, which stored its labels, variables and Slurm options as text.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::model::{
    COMMAND_LABEL, Configuration, Label, Plan, SlurmOptions, drop_single_values, single_values,
};
use crate::util::variables;
use crate::util::yaml::Node;

/// Its plans have every variable in their variants, secrets too.
pub const FIRST_RELEASE: &str = "0.1.0";
/// Format 1 knew this launcher and Slurm.
const LOCAL: &str = "local";
/// The hexadecimal digits that end an id's readable part.
const HASH_LENGTH: usize = 10;

pub fn script_extension(plan: &Plan) -> &'static str {
    if plan.cluster.launcher == LOCAL { "sh" } else { "sbatch" }
}

pub fn to_format2(json: &[u8]) -> serde_json::Result<Json> {
    let mut document: Json = serde_json::from_slice(json)?;
    if let Some(cluster) = document.pointer_mut("/plan/cluster").and_then(Json::as_object_mut) {
        let mut slurm = SlurmOptions::default();
        slurm.add_flags(Vec::<String>::deserialize(
            cluster.remove("sbatch_flags").unwrap_or_default(),
        )?);
        cluster.insert("slurm".to_owned(), json!(slurm));
        if cluster.get("launcher").is_some_and(|launcher| launcher == LOCAL) {
            cluster.insert("time_limit_seconds".to_owned(), Json::Null);
        }
    }
    if let Some(plan) = document.get_mut("plan").and_then(Json::as_object_mut) {
        rename_key(plan, "looks", "interim_checks");
    }
    let configurations = document.pointer_mut("/plan/configurations").and_then(Json::as_array_mut);
    for configuration in configurations.into_iter().flatten() {
        let pairs = Vec::<String>::deserialize(&configuration["env"])?;
        let env = BTreeMap::from_iter(pairs.iter().filter_map(|pair| pair.split_once('=')));
        let variant = parse_variant(<&str>::deserialize(&configuration["variant"])?, &env);
        (configuration["env"], configuration["variant"]) = (json!(env), json!(variant));
        configuration
            .as_object_mut()
            .into_iter()
            .for_each(|keys| rename_key(keys, "least_gpus", "min_gpus"));
    }
    Ok(document)
}

fn rename_key(object: &mut serde_json::Map<String, Json>, old: &str, new: &str) {
    if let Some(value) = object.remove(old) {
        object.insert(new.to_owned(), value);
    }
}

/// A value may hold spaces and `=`. Only the step's variables tell where theirs end, and a command
/// goes on to the end.
fn parse_variant(mut text: &str, env: &BTreeMap<&str, &str>) -> Vec<Label> {
    let mut labels = Vec::new();
    while let Some((name, rest)) = text.split_once('=') {
        let ends_at = |value: &str| {
            rest.strip_prefix(value).is_some_and(|after| after.is_empty() || after.starts_with(' '))
        };
        let next_label = || {
            let starts_label = |at: &usize| {
                rest[at + 1..].split(' ').next().is_some_and(|word| word.contains('='))
            };
            rest.match_indices(' ').map(|(at, _)| at).find(starts_label).unwrap_or(rest.len())
        };
        let length = match env.get(name) {
            Some(value) if ends_at(value) => value.len(),
            _ if name == COMMAND_LABEL => rest.len(),
            _ => next_label(),
        };
        labels.push(Label::new(name, &rest[..length]));
        text = rest.get(length + 1..).unwrap_or_default();
    }
    labels
}

/// Gives a plan of the first release today's variants, so that its tests match those of a new run and
/// its secrets stay out of the output. Only its sweep tells an axis from two entries with a value each.
pub fn relabel(plan: &mut Plan, sweep: Option<&Node>) {
    let mut listed = HashSet::new();
    sweep.iter().for_each(|root| collect_listed(root, &mut listed));
    let key = |configuration: &Configuration, label: &Label| {
        (configuration.benchmark.clone(), configuration.layout, label.name.clone())
    };
    let mut values: HashMap<_, HashSet<Label>> = HashMap::new();
    for configuration in &plan.configurations {
        for label in single_values(configuration).iter().filter(|label| listed.contains(label)) {
            values.entry(key(configuration, label)).or_default().insert(label.clone());
        }
    }
    for configuration in &mut plan.configurations {
        let is_axis = |label: &&Label| {
            values
                .get(&key(configuration, label))
                .is_some_and(|all| all.len() > 1 && all.contains(label))
        };
        let labels = single_values(configuration);
        let (axes, singles): (Vec<_>, Vec<_>) = labels.iter().partition(is_axis);
        configuration.axes = axes.iter().map(|label| label.name.clone()).collect();
        if singles.iter().any(|label| !variables::is_library_setting(&label.name)) {
            let parts = Vec::from_iter(configuration.id.split('.'));
            let hash = parts.iter().rposition(|part| part.len() == HASH_LENGTH);
            configuration.shown_id = hash.map(|at| format!("*.{}", parts[at..].join(".")));
        }
    }
    drop_single_values(&mut plan.configurations);
}

/// Each value that is one of several for its variable, under any `env`.
fn collect_listed(node: &Node, listed: &mut HashSet<Label>) {
    if node.is_list() {
        node.items().iter().for_each(|item| collect_listed(item, listed));
    } else if node.is_map() {
        node.entries().into_iter().flatten().for_each(|(_, inner)| collect_listed(inner, listed));
    }
    let pairs = node.get("env").and_then(|env| env.entries().ok()).unwrap_or_default();
    for (name, list) in pairs.iter().filter(|(_, list)| list.items().len() > 1) {
        let label = |value: &Node| Some(Label::new(name.prose().ok()?, value.prose().ok()?));
        listed.extend(list.items().iter().filter_map(label));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Labels;

    #[test]
    fn a_variant_is_split_where_its_labels_begin() {
        let env = BTreeMap::from([("A", "x y=z"), ("B", "")]);
        let labels = parse_variant("size=a b A=x y=z B= command=run k=v", &env);
        let expected =
            Labels::of([("size", "a b"), ("A", "x y=z"), ("B", ""), ("command", "run k=v")]);
        assert_eq!(Labels::from_iter(labels), expected);
    }
}
