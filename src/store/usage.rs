//! How long each launch of a job has held its nodes. The job's script keeps this file up to date.

use serde::Deserialize;

pub(super) const USAGE_FORMAT: u32 = 1;

#[derive(Clone, Deserialize)]
pub struct Usage {
    pub job: String,
    /// As its attempts' records name it.
    pub allocation: String,
    pub nodes: u32,
    /// Seconds since 1970.
    pub started: u64,
    /// Its end. Before that, the time until which it would hold its nodes if its script died now.
    pub until: u64,
    pub step_seconds: u64,
    pub state: UsageState,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum UsageState {
    Running,
    Ended,
    /// It stopped itself, for its budget or its deadline.
    OutOfTime,
}

impl Usage {
    pub fn has_ended(&self) -> bool {
        self.state != UsageState::Running
    }

    pub fn seconds(&self) -> u64 {
        self.until.saturating_sub(self.started)
    }

    /// A second more, as both ends are in whole seconds.
    pub fn node_seconds(&self) -> f64 {
        f64::from(self.nodes) * (self.seconds() + 1) as f64
    }
}
