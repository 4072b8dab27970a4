//! The cluster's trouble during a run, by node.

use std::collections::BTreeMap;

use crate::model::{Trouble, TroubleCause};
use crate::util::text;

/// A line for each node and cause, and then one for each cause that was no node's fault.
pub fn describe_troubles(troubles: &[Trouble]) -> Vec<String> {
    let mut counts = BTreeMap::new();
    // Someone who cancels a run knows of it.
    for trouble in troubles.iter().filter(|trouble| trouble.cause != TroubleCause::Stopped) {
        let nodes = trouble.nodes.iter().map(Some).chain(trouble.nodes.is_empty().then_some(None));
        nodes.for_each(|node| {
            *counts.entry((node.is_none(), node, trouble.cause)).or_insert(0) += 1
        });
    }
    let line = |((_, node, cause), count): ((bool, Option<&String>, TroubleCause), usize)| {
        let place = node
            .map_or_else(|| "the cluster".to_owned(), |node| text::printable(node).into_owned());
        format!(
            "trouble on {place}: {}; it cost {}, which no verdict counts",
            cause.description(),
            text::count(count, "attempt")
        )
    };
    counts.into_iter().map(line).collect()
}
