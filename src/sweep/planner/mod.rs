//! From a loaded sweep to its steps and jobs. Nothing here does I/O.

mod derived;
mod each_node;
mod expand;
mod gin;
mod interleaved;
mod layout;
mod naming;
mod pack;
mod programs;
mod variables;

use self::expand::Expansion;
use super::loaded::Sweep;
use crate::model::{Configuration, NodeNeeds, Placement, Plan, RunLabels};
use crate::util::Result;

impl Sweep {
    pub fn plan(&self) -> Result<Plan> {
        self.plan_where(|_| true)
    }

    /// None unless some test runs with `each-node`.
    pub fn needs_of_each_node(&self) -> Result<Option<NodeNeeds>> {
        if !self.entries.iter().any(|entry| entry.placements.contains(&Placement::EachNode)) {
            return Ok(None);
        }
        let Expansion { configurations, mut groups, .. } = expand::expand(self)?;
        groups.retain(|group| each_node::is_for_each_node(&configurations, group));
        let jobs = pack::pack(&configurations, &groups, &self.cluster)?;
        Ok((!jobs.is_empty()).then(|| NodeNeeds::of(&jobs)))
    }

    /// With steps only for the tests that are wanted.
    pub fn plan_where(&self, is_wanted: impl Fn(&Configuration) -> bool) -> Result<Plan> {
        let Expansion { configurations, mut groups, notes } =
            each_node::copy_to_nodes(expand::expand(self)?, self)?;
        groups.retain(|group| is_wanted(&configurations[group.configurations.start]));
        Ok(Plan {
            name: self.name.clone(),
            cluster: self.cluster.clone(),
            images: self.images.clone(),
            baseline: self.baseline.clone(),
            jobs: pack::pack(&configurations, &groups, &self.cluster)?,
            notes,
            configurations,
            interim_checks: self.interim_checks.clone(),
            extensions: Vec::new(),
            passed_env: self.passed.names.clone(),
            left_out: self.left_out.clone(),
            max_node_hours: self.max_node_hours,
            labels: RunLabels::default(),
        })
    }
}
