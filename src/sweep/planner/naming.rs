//! What tells one configuration from the others: its id, and its variant.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::pack::ImageGroup;
use crate::model::{
    Configuration, Image, Label, Labels, Layout, Placement, SizeRange, ascii_benchmark,
};
use crate::suites::Benchmark;
use crate::util::variables::{HIDDEN, is_library_setting};
use crate::util::{files, names, text};

/// A group's sizes and its command, which its variant leaves out unless it must.
pub type Details = [Label; 2];

/// Two entries can differ in nothing that their variants say, and would pass for repeats of one test.
pub fn tell_namesakes_apart(
    configurations: &mut [Configuration],
    groups: &[ImageGroup],
    details: &[Details],
) {
    let mut namesakes: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (at, group) in groups.iter().enumerate() {
        let Configuration { benchmark, layout, variant, .. } =
            &configurations[group.configurations.start];
        namesakes.entry((benchmark, layout, variant)).or_default().push(at);
    }
    for group in Vec::from_iter(namesakes.into_values().filter(|group| group.len() > 1)) {
        let differs =
            |kind: &usize| group.iter().any(|at| details[*at][*kind] != details[group[0]][*kind]);
        for kind in (0..2).filter(differs) {
            for at in &group {
                for configuration in &mut configurations[groups[*at].configurations.clone()] {
                    configuration.variant.extend([details[*at][kind].clone()]);
                }
            }
        }
    }
}

/// Where a configuration stands on the axes of `sizes`, `args` and `env`.
pub struct AxisPoint<'a> {
    pub arguments: &'a Labels,
    pub env: &'a BTreeMap<String, Option<String>>,
    /// The variables that have several values.
    pub axes: &'a [String],
}

/// Readable, and the same whatever else the sweep holds. The hash tells apart what the words drop,
/// but a value that may be a secret is in neither: a short one could be worked out from its hash.
pub fn id(
    benchmark: &Benchmark,
    image: &Image,
    layout: Layout,
    point: &AxisPoint,
    sizes: Option<SizeRange>,
    command: &[String],
) -> String {
    let mut variant = Vec::from_iter(point.arguments.iter().map(Label::to_string));
    let mut hashed = variant.clone();
    for (name, value) in point.env {
        let value = &Label::of_variable(name, value.as_deref()).value;
        let is_axis = point.axes.contains(name);
        variant.extend(is_axis.then(|| format!("{name}={value}")));
        let value = if is_axis || is_library_setting(name) { value } else { HIDDEN };
        hashed.push(format!("{name}={value}"));
    }
    hashed.extend((!benchmark.launch.is_default()).then(|| format!("{:?}", benchmark.launch)));
    let name = ascii_benchmark(&benchmark.name);
    let program = name.rsplit('/').next().unwrap_or_default();
    let identity = serde_json::json!([
        name,
        image.name,
        layout,
        hashed,
        sizes.map(|sizes| sizes.to_string()),
        command
    ]);
    let brief = |words: &str, limit| names::slug(&text::shorten(words, limit));
    let parts = [
        brief(&format!("{}-{program}", benchmark.suite()), 48),
        brief(image.name.as_deref().unwrap_or_default(), 32),
        format!(
            "{}x{}{}",
            layout.nodes,
            layout.ranks_per_node,
            if layout.placement == Placement::NetworkOnly { "-net" } else { "" }
        ),
        brief(&variant.join(" "), 40),
        files::sha256(identity.to_string())[..10].to_owned(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

/// The hash stays last, which is how a step's folder is recognised.
pub fn id_on_node(id: &str, node: &str) -> String {
    let (words, hash) = id.rsplit_once('.').expect("an id ends in its hash");
    format!("{words}.{}.{hash}", names::slug(&text::shorten(node, 64)))
}

/// Two entries that differ only in a value that may be a secret, or in letters outside ASCII, have the same id so far.
pub fn number_equal_ids(configurations: &mut [Configuration]) {
    let mut counts = HashMap::new();
    for configuration in configurations {
        let count =
            counts.entry(configuration.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            configuration.id = format!("{}-{count}", configuration.id);
        }
    }
}
