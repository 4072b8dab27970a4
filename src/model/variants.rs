//! Which variables a test's variant shows: its axes, and what tells it from another test of that name.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::labels::{Label, Labels};
use super::plan::Configuration;
use super::secrets::Secrets;
use crate::util::variables;

/// The label that holds a `custom` benchmark's command, where only that tells two tests apart.
pub const COMMAND_LABEL: &str = "command";

/// The labels of its variant that are variables, and no axes.
pub fn single_values(configuration: &Configuration) -> Labels {
    let Configuration { variant, axes, .. } = configuration;
    variant.filter(|label| configuration.has_variable(label) && !axes.contains(&label.name))
}

/// From variants that have every variable of the sweep's `env`.
pub fn drop_single_values(configurations: &mut [Configuration]) {
    let singles = Vec::from_iter(configurations.iter().map(single_values));
    let mut namesakes: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (at, configuration) in configurations.iter_mut().enumerate() {
        let kept = configuration.variant.without(&singles[at]);
        configuration.variant =
            kept.iter().map(|label| hide_in_command(label, configuration)).collect();
        let key =
            (configuration.benchmark.clone(), configuration.layout, configuration.variant.clone());
        namesakes.entry(key).or_default().push(at);
    }
    for group in namesakes.values() {
        let mut uses: HashMap<&str, IndexMap<&str, usize>> = HashMap::new();
        for label in group.iter().flat_map(|at| singles[*at].iter()) {
            *uses.entry(&label.name).or_default().entry(&label.value).or_default() += 1;
        }
        for at in group {
            let telling = singles[*at].iter().filter_map(|label| {
                let (number, _, count) = uses[&*label.name].get_full(&*label.value)?;
                let hidden_number =
                    (!variables::is_library_setting(&label.name)).then_some(number + 1);
                (*count < group.len()).then(|| Label { hidden_number, ..label.clone() })
            });
            configurations[*at].variant.extend(telling);
        }
    }
}

/// A command can hold a token.
fn hide_in_command(label: &Label, configuration: &Configuration) -> Label {
    if label.name != COMMAND_LABEL {
        return label.clone();
    }
    Label::new(COMMAND_LABEL, Secrets::of_step(configuration).hide_in(&label.value))
}
