//! A resolved sweep: every step's command, and the jobs that run them. Run folders store it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::benchmark_name::ascii_benchmark;
use super::cluster::Cluster;
use super::gin::GinRequest;
use super::image::Image;
use super::labels::{Label, Labels};
use super::launch::Launch;
use super::layout::Layout;
use super::metric::MetricPattern;
use super::node_hours::NodeHours;
use super::run_labels::RunLabels;
use super::size::Bytes;
use crate::util::variables::is_library_setting;

/// Seconds between asking a step to stop and killing it.
pub const KILL_GRACE: u64 = 10;
/// A test whose first repeats, this many, have all failed alike gets no more. Two could be bad luck.
pub const FAILURES_ALIKE: u32 = 3;

/// Where `repeats: auto` starts. Fewer repeats can't show a change at a single size.
pub const FIRST_CHECK: u32 = 5;

/// The device of GDRCopy's kernel module.
const GDRDRV: &str = "/dev/gdrdrv";

/// Why a step was not run.
#[derive(Clone, Copy, PartialEq)]
pub enum SkipReason {
    FailsAlike,
    FailFast,
}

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
    pub interim_checks: Vec<u32>,
    /// Each time that the user has added repeats, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
    /// The variables that `pass_env` took from the shell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_env: Vec<String>,
    /// The partition's nodes that `each-node` doesn't run on, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_node_hours: Option<NodeHours>,
    #[serde(default, skip_serializing_if = "RunLabels::is_empty")]
    pub labels: RunLabels,
}

/// Repeats that were added to a finished run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extension {
    /// What its tests have in all.
    pub repeats: u32,
    /// An index into the plan's jobs.
    pub first_job: usize,
}

/// One point on the sweep's axes, but for the repeat.
#[derive(Clone, Serialize, Deserialize)]
pub struct Configuration {
    pub id: String,
    /// What output calls it, where release 0.1.0 put a value into its id that may be a secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_id: Option<String>,
    pub benchmark: String,
    /// An index into the plan's images.
    pub image: usize,
    #[serde(flatten)]
    pub layout: Layout,
    /// Its values of `args` and of the axes under `env`, and whatever else tells it from the other tests.
    #[serde(with = "super::labels::StoredLabels")]
    pub variant: Labels,
    pub env: BTreeMap<String, String>,
    /// The variables that the sweep sets to `null`, which not even its image may give it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unset: Vec<String>,
    /// The variables of `env` that fabricbench adds, each with the reason. Only a new plan knows them.
    #[serde(skip)]
    pub added: Vec<(String, &'static str)>,
    /// The variables for which the sweep lists several values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub axes: Vec<String>,
    pub command: Vec<String>,
    /// The benchmark's own program, where the command starts it through another. Only a new plan knows it.
    #[serde(skip)]
    pub program: Option<String>,
    /// The end of the sweep's range of sizes, if it gives one. Plans of format 1 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_size: Option<Bytes>,
    pub timeout_seconds: u64,
    pub needs_gpus: bool,
    /// On each node, however few its ranks are.
    #[serde(default)]
    pub min_gpus: u32,
    /// For a `custom` benchmark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Vec<MetricPattern>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold_percent: Option<f64>,
    /// Whether `repeats: auto` leaves it alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_own_repeats: bool,
    /// Whether it earns a pass only if its log or the counters place it on EFA. The jobs of release
    /// 0.1.0 read no counters, so its plans never ask for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_show_efa: bool,
    /// None unless it uses GIN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gin: Option<GinRequest>,
    #[serde(default, skip_serializing_if = "Launch::is_default")]
    pub launch: Launch,
}

impl Configuration {
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether output may show the value of this variable.
    pub fn shows(&self, name: &str) -> bool {
        is_library_setting(name) || self.axes.iter().any(|axis| axis == name)
    }

    /// Whether the label is that of one of its variables, set or unset.
    pub fn has_variable(&self, label: &Label) -> bool {
        let value = self.env.get(&label.name);
        (value.is_some() || self.unset.contains(&label.name))
            && Label::of_variable(&label.name, value.map(String::as_str)).value == label.value
    }

    /// Where the tasks are that the launcher starts.
    pub fn tasks(&self) -> Layout {
        match self.launch {
            Launch::Mpi => self.layout,
            Launch::Torchrun => Layout { ranks_per_node: 1, ..self.layout },
        }
    }

    /// GIN needs GDRCopy, and so do the libraries that start as torchrun does.
    pub fn needs_gdrcopy(&self) -> bool {
        self.gin.is_some() || self.launch == Launch::Torchrun && self.needs_gpus
    }

    /// Those that it uses on each node.
    pub fn gpus(&self) -> Option<u32> {
        self.needs_gpus.then(|| self.layout.ranks_per_node.max(self.min_gpus))
    }

    /// The two parts of `suite/test`.
    pub fn suite_and_test(&self) -> (&str, &str) {
        self.benchmark.split_once('/').unwrap_or((&self.benchmark, ""))
    }

    /// Whether they differ at most in their image.
    pub fn is_same_test(&self, other: &Self) -> bool {
        (&self.benchmark, self.layout, &self.variant)
            == (&other.benchmark, other.layout, &other.variant)
    }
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
    /// Some for a job that is made for one launch, and so has no script in the folder.
    #[serde(skip)]
    pub launch: Option<LaunchLimits>,
}

/// When a job must have stopped, whether or not its steps have run.
#[derive(Clone, Copy, Default)]
pub struct LaunchLimits {
    /// From its start.
    pub seconds: Option<u64>,
    pub deadline: Option<jiff::Timestamp>,
}

impl Job {
    /// Those of the jobs that have such steps, each with only those.
    pub fn with_steps(jobs: &[Self], is_kept: impl Fn(Step) -> bool) -> Vec<Self> {
        let mut jobs = jobs.to_vec();
        jobs.iter_mut().for_each(|job| job.steps.retain(|step| is_kept(*step)));
        jobs.retain(|job| !job.steps.is_empty());
        jobs
    }

    /// If it runs until its time limit.
    pub fn max_node_seconds(&self) -> f64 {
        f64::from(self.nodes) * self.time_limit_minutes as f64 * 60.0
    }
}

/// One launch of a benchmark.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

    /// The same, unless that would show a secret; then a pattern that a shell expands to it.
    pub fn shown_step_id(&self, step: Step) -> String {
        let Configuration { id, shown_id, .. } = self.configuration(step);
        format!("{}.r{}", shown_id.as_ref().unwrap_or(id), step.repeat)
    }

    /// Those of a test's container: the cluster's, and the device that GIN needs on EFA. A site may
    /// keep the host's /dev out of its containers.
    pub fn mounts_of(&self, test: &Configuration) -> Vec<String> {
        let mut mounts = self.cluster.mounts.clone();
        let is_mounted =
            mounts.iter().any(|mount| matches!(mount.split(':').nth(1), Some("/dev" | GDRDRV)));
        if test.needs_gdrcopy() && self.cluster.efa && !is_mounted {
            mounts.push(format!("{GDRDRV}:{GDRDRV}"));
        }
        mounts
    }

    /// The variables of `pass_env` whose values are not in the plan.
    pub fn passed_secrets(&self) -> impl Iterator<Item = &str> {
        self.passed_env.iter().map(String::as_str).filter(|name| !is_library_setting(name))
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.jobs.iter().flat_map(|job| job.steps.iter().copied())
    }

    /// What `--only` takes for it.
    pub fn pattern_of(&self, test: &Configuration) -> String {
        let image = self.images[test.image].name.iter().map(|name| format!(" image={name}"));
        let (nodes, placement) = (test.layout.nodes, test.layout.placement.name());
        let (image, variant) = (String::from_iter(image), &test.variant);
        format!("{} nodes={nodes} {placement}{image} {variant}", test.benchmark)
            .trim_end()
            .to_owned()
    }

    /// What one launch of this test needs, as a job without steps.
    pub fn job_for(&self, test: &Configuration) -> Job {
        Job {
            name: self.name.clone(),
            nodes: test.layout.nodes,
            tasks_per_node: test.layout.ranks_per_node,
            gpus_per_node: self.cluster.gpus_to_ask_for(test.gpus()),
            time_limit_minutes: test.timeout_seconds.div_ceil(60),
            nodelist: Vec::from_iter(test.node().map(String::from)),
            steps: Vec::new(),
            launch: None,
        }
    }

    /// For a job's own script, which may be submitted by hand: its share of the budget, by its time limit.
    pub fn budget_share(&self, job: &Job) -> LaunchLimits {
        let seconds = self.max_node_hours.map(|budget| {
            let all: f64 = self.jobs.iter().map(Job::max_node_seconds).sum();
            (budget.seconds() / all * job.time_limit_minutes as f64 * 60.0) as u64
        });
        LaunchLimits { seconds, deadline: None }
    }

    /// Whether the two are one repeat of one test, on two images.
    pub fn is_one_repeat(&self, a: Step, b: Step) -> bool {
        a.repeat == b.repeat && self.configuration(a).is_same_test(self.configuration(b))
    }

    /// How often its verdict may have been taken.
    pub fn check_count(&self) -> usize {
        self.interim_checks.len().max(1) + self.extensions.len()
    }

    pub fn was_extended_to(&self, repeats: u32) -> bool {
        self.extensions.iter().any(|extension| extension.repeats >= repeats)
    }

    /// Whether it asks for the same launches as a new plan. Its tests' labels, notes, added repeats and
    /// the budget don't make it another. The labels of `--label` do, as they say what is measured.
    pub fn is_same_as(&self, new: &Self) -> bool {
        let essence = |plan: &Self| {
            let mut plan = Self { notes: Vec::new(), left_out: Vec::new(), ..plan.clone() };
            plan.max_node_hours = None;
            if let Some(first) = std::mem::take(&mut plan.extensions).first() {
                plan.jobs.truncate(first.first_job);
            }
            if !plan.interim_checks.is_empty() {
                plan.jobs.truncate(new.jobs.len());
            }
            for image in &mut plan.images {
                (image.profile_env, image.fingerprint, image.contents) = Default::default();
                // It moves with fabricbench, and the steps that use it have it in their commands.
                image.software.paths.remove("workload");
            }
            for configuration in &mut plan.configurations {
                configuration.benchmark = ascii_benchmark(&configuration.benchmark).into();
                (
                    configuration.id,
                    configuration.shown_id,
                    configuration.variant,
                    configuration.axes,
                    configuration.last_size,
                    configuration.must_show_efa,
                ) = Default::default();
            }
            serde_json::to_vec(&plan).ok()
        };
        let mut images = self.images.iter().zip(&new.images);
        essence(self) == essence(new) && !images.any(|(old, new)| old.has_other_contents(new))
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

/// The most that a plan can come to.
pub struct Cost {
    pub steps: usize,
    /// Reached only if every step runs into its time-out. The budget is not applied to it.
    pub node_hours: NodeHours,
}

/// What the planned steps will probably come to.
pub struct LikelyCost {
    pub node_hours: NodeHours,
    /// The tests that no run has timed, and all tests.
    pub guessed: usize,
    pub tests: usize,
}

/// Why a run was stopped with steps still to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Budget,
    Deadline,
    AllocationEnd,
}

impl Stop {
    pub fn limit(self) -> &'static str {
        match self {
            Self::Budget => "the budget",
            Self::Deadline => "the deadline",
            Self::AllocationEnd => "the end of the allocation",
        }
    }
}
