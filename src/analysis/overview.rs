//! What a report says of a version as a whole. It outlasts the version's runs.

use indexmap::IndexMap;

use super::dataset::Dataset;
use crate::model::RunLabels;

pub struct Overview {
    pub name: String,
    /// When its run started, if it is of a run.
    pub time: Option<jiff::Timestamp>,
    pub labels: RunLabels,
    pub usable_runs: usize,
    /// Its instance type, or else its GPU.
    pub hardware: Option<String>,
    /// Of its components: the pins, and then what its logs tell.
    pub versions: IndexMap<String, String>,
}

impl Overview {
    pub fn of(dataset: &Dataset) -> Self {
        let gpu = dataset.usable_runs().find_map(|run| run.facts.gpu.clone());
        let pins = dataset.origin.iter().flat_map(|origin| origin.image.software.pins());
        let mut versions: IndexMap<_, _> =
            pins.map(|(name, version)| (name.clone(), version)).collect();
        for (name, version) in dataset.usable_runs().take(1).flat_map(|run| &run.facts.versions) {
            versions.entry(name.clone()).or_insert_with(|| version.clone());
        }
        Self {
            name: dataset.name.clone(),
            time: dataset.origin.map(|origin| origin.provenance.time),
            labels: dataset.origin.map(|origin| origin.plan.labels.clone()).unwrap_or_default(),
            usable_runs: dataset.usable_runs().count(),
            hardware: dataset.instance().map(|instance| instance.name.clone()).or(gpu),
            versions,
        }
    }
}
