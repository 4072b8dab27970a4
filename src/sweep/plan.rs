//! A resolved sweep: every step's command, and the jobs that run them. Run folders store it.

use serde::{Deserialize, Serialize};

use super::{Cluster, Image};
use crate::suites::{Layout, Metrics};

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub cluster: Cluster,
    pub images: Vec<Image>,
    pub baseline: Option<String>,
    /// What was skipped or assumed.
    pub notes: Vec<String>,
    pub configurations: Vec<Configuration>,
    pub jobs: Vec<Job>,
    /// With `repeats: auto`, the counts of repeats at which the verdict is taken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub looks: Vec<u32>,
}

/// One point on the sweep's axes, but for the repeat.
#[derive(Clone, Serialize, Deserialize)]
pub struct Configuration {
    pub id: String,
    pub benchmark: String,
    /// An index into the plan's images.
    pub image: usize,
    #[serde(flatten)]
    pub layout: Layout,
    /// Its values of `args` and `env`, and whatever else tells it from the other tests.
    pub variant: String,
    /// As `NAME=value`.
    pub env: Vec<String>,
    pub command: Vec<String>,
    pub timeout_seconds: u64,
    pub needs_gpus: bool,
    /// On each node, however few its ranks are.
    #[serde(default)]
    pub least_gpus: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
}

/// One allocation.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub nodes: u32,
    pub tasks_per_node: u32,
    pub gpus_per_node: Option<u32>,
    pub time_limit_minutes: u64,
    /// The nodes that it must have, if that is not left to Slurm.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodelist: Vec<String>,
    /// In the order in which they run.
    pub steps: Vec<Step>,
}

/// One launch of a benchmark.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Step {
    /// An index into the plan's configurations.
    pub configuration: usize,
    /// From 1.
    pub repeat: u32,
}

impl Plan {
    pub fn configuration(&self, step: Step) -> &Configuration {
        &self.configurations[step.configuration]
    }

    pub fn image(&self, step: Step) -> &Image {
        &self.images[self.configuration(step).image]
    }

    pub fn step_id(&self, step: Step) -> String {
        format!("{}.r{}", self.configuration(step).id, step.repeat)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.jobs.iter().flat_map(|job| job.steps.iter().copied())
    }

    /// Reached only if every step runs into its time-out.
    pub fn most_node_hours(&self) -> f64 {
        self.jobs
            .iter()
            .map(|job| f64::from(job.nodes) * job.time_limit_minutes as f64 / 60.0)
            .sum()
    }

    /// Whether a stored plan's indices and names can be used without further checks.
    pub fn is_sound(&self) -> bool {
        let is_name =
            |name: &str| !name.contains('/') && !name.starts_with('.') && !name.is_empty();
        self.steps().all(|step| step.configuration < self.configurations.len())
            && self.configurations.iter().all(|each| {
                each.image < self.images.len() && is_name(&each.id) && !each.command.is_empty()
            })
            && self.jobs.iter().all(|job| is_name(&job.name))
    }
}
