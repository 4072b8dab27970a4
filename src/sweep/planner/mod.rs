//! From a loaded sweep to its steps and jobs. Nothing here does I/O.

mod derived;
mod expand;
mod layout;
mod naming;
mod pack;

use self::expand::Expansion;
use super::loaded::Sweep;
use crate::model::{Configuration, Plan};
use crate::util::Result;

impl Sweep {
    pub fn plan(&self) -> Result<Plan> {
        self.plan_where(|_| true)
    }

    /// With steps only for the tests that are wanted.
    pub fn plan_where(&self, is_wanted: impl Fn(&Configuration) -> bool) -> Result<Plan> {
        let Expansion { configurations, mut groups, notes } = expand::expand(self)?;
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
            passed_env: self.passed.names.clone(),
        })
    }
}
