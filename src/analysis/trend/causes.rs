//! What is known to have changed from each of a curve's nights to the next.

use std::collections::HashMap;

use crate::analysis::differences::{Difference, DifferenceKind};

/// For each night, what differs from the one before.
pub struct Causes {
    pub differences: Vec<Vec<Difference>>,
    /// How often each property has changed.
    counts: HashMap<String, usize>,
}

impl Causes {
    pub fn new(differences: Vec<Vec<Difference>>) -> Self {
        let mut counts = HashMap::new();
        for difference in differences.iter().flatten() {
            *counts.entry(difference.name.clone()).or_default() += 1;
        }
        Self { differences, counts }
    }

    /// What changes on most nights, as the nodes may, explains no one of them. One night that
    /// differs from all others makes two changes.
    pub fn is_common(&self, difference: &Difference) -> bool {
        self.counts
            .get(&difference.name)
            .is_some_and(|count| *count > 2.max(self.differences.len() / 3))
    }

    pub fn has_any(&self, night: usize) -> bool {
        !self.differences[night].is_empty()
    }

    pub fn has_rare(&self, night: usize) -> bool {
        self.differences[night].iter().any(|difference| !self.is_common(difference))
    }

    /// Whether a pin, a setting or the system changed, which unlike the nodes is no luck of one night.
    pub fn has_lasting(&self, night: usize) -> bool {
        self.differences[night].iter().any(|difference| difference.kind != DifferenceKind::Nodes)
    }
}
