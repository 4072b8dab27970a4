//! The part of a job's script that every back end shares. Whatever a user wrote goes in as a quoted word.

use std::path::Path;
use std::sync::OnceLock;

use serde_json::json;

use super::masks::Masks;
use super::step_words::{env_words, shell_words};
use crate::model::{
    Configuration, FAILURES_ALIKE, Image, ImageLocation, Job, KILL_GRACE, LaunchLimits, Plan, Step,
};
use crate::store::RunFolder;
use crate::util::template::{self, Templates};
use crate::util::{Error, Result, text, variables};

const SHARED_TEMPLATE: &str = "job/script.sh.tera";
const RECORDS_TEMPLATE: &str = "job/records.sh.tera";
const USAGE_TEMPLATE: &str = "job/usage.sh.tera";
const BACKEND_TEMPLATE: &str = "backend.sh.tera";
/// Seconds for a command on every node. The first of a job may wait for the site's prolog.
const HOSTS_LIMIT: u32 = 300;
/// Seconds for reading EFA's counters on every node.
const COUNTERS_LIMIT: u32 = 60;
/// Seconds for which a job keeps its nodes while the disk is full.
const DISK_WAIT: u32 = 60;
/// Seconds in which Slurm, by default, notices that a node has died.
const SILENCE_LIMIT: u32 = 300;

/// A back end's template, which fills the blocks of the shared one.
pub struct ScriptTemplate {
    source: &'static str,
    /// The names and sources of those that it includes.
    parts: &'static [(&'static str, &'static str)],
    compiled: OnceLock<Result<Templates>>,
}

impl ScriptTemplate {
    pub const fn new(source: &'static str, parts: &'static [(&'static str, &'static str)]) -> Self {
        Self { source, parts, compiled: OnceLock::new() }
    }

    /// `values` are for the back end's blocks, with `submit_with` among them. `starter` gives the
    /// lines of shell words that start a step's ranks, each in its container.
    pub fn render(
        &self,
        folder: &RunFolder,
        job: &Job,
        mut values: serde_json::Value,
        starter: impl Fn(&Configuration, &Image) -> [String; 2],
    ) -> Result<String> {
        let shared = [SHARED_TEMPLATE, RECORDS_TEMPLATE, USAGE_TEMPLATE]
            .map(|name| (name, template::file(name).expect("it is built in")));
        let compile = || {
            Templates::compile(
                &[&shared[..], self.parts, &[(BACKEND_TEMPLATE, self.source)]].concat(),
            )
        };
        let templates = self.compiled.get_or_init(compile).as_ref().map_err(Error::clone)?;
        let plan = &folder.plan;
        let steps = job.steps.chunk_by(|a, b| plan.is_one_repeat(*a, *b)).flat_map(|repeat| {
            let ids = (repeat.len() > 1)
                .then(|| Vec::from_iter(repeat.iter().map(|step| plan.step_id(*step))));
            let lines = repeat.iter().map(|step| {
                step_lines(plan, *step, starter(plan.configuration(*step), plan.image(*step)))
            });
            ids.map(|ids| format!("\ntogether {}\n", shell_words(&ids))).into_iter().chain(lines)
        });
        let max_log = plan.cluster.max_log_size(job.nodes * job.tasks_per_node).0;
        let LaunchLimits { seconds, deadline } = launch_limits(plan, job);
        seconds.iter().for_each(|seconds| values["limit_seconds"] = json!(seconds));
        if let Some(budget) = plan.max_node_hours.filter(|_| job.launch.is_none()) {
            values["budget_node_seconds"] = json!(budget.seconds());
        }
        deadline.iter().for_each(|time| values["deadline"] = json!(time.as_second()));
        let heeds_cancel = values["heeds_cancel"] == true;
        values["heeds_cancel"] = json!(heeds_cancel);
        values["is_watched"] = json!(heeds_cancel || seconds.is_some() || deadline.is_some());
        values["node_count"] = json!(job.nodes);
        values["silence_limit"] = json!(SILENCE_LIMIT);
        values["run_id"] = json!(folder.id);
        values["log_head"] = json!(max_log - max_log / 4);
        values["log_tail"] = json!(max_log / 4);
        values["hosts_limit"] = json!(HOSTS_LIMIT);
        values["disk_wait"] = json!(DISK_WAIT);
        values["failures_alike"] = json!(FAILURES_ALIKE);
        values["sweep"] = json!(plan.name);
        values["job"] = json!(job.name);
        values["run_dir"] = json!(script_path(folder.root())?);
        values["grace"] = json!(KILL_GRACE);
        values["describe_host"] = json!(shell_functions("job/describe-host.sh"));
        let uses_network = |step: &Step| plan.configuration(*step).layout.uses_network();
        values["counts_efa"] = json!(plan.cluster.efa && job.steps.iter().any(uses_network));
        values["efa_counters"] = json!(shell_functions("job/efa-counters.sh"));
        values["counters_limit"] = json!(COUNTERS_LIMIT);
        values["tuning_prefixes"] =
            json!(variables::TUNING_PREFIXES.map(|prefix| prefix.trim_end_matches('_')));
        values["passed_secrets"] = json!(Vec::from_iter(plan.passed_secrets()));
        values["contents"] = json!(Vec::from_iter(plan.images.iter().filter_map(contents_words)));
        values["steps"] = String::from_iter(steps).into();
        templates.render(BACKEND_TEMPLATE, &values)
    }
}

pub fn launch_limits(plan: &Plan, job: &Job) -> LaunchLimits {
    job.launch.unwrap_or_else(|| plan.budget_share(job))
}

/// A run folder's path, if a script can name it.
pub fn script_path(root: &Path) -> Result<&str> {
    root.to_str().filter(|root| !root.contains(|c: char| c == '\\' || c.is_control())).ok_or_else(
        || {
            Error::new(format!("a job can't write to {}", root.display()))
                .hint("choose a folder with no backslash, line break or stray byte in its path")
        },
    )
}

fn contents_words(image: &Image) -> Option<String> {
    let (ImageLocation::File(path), Some(contents)) = (&image.location, &image.contents) else {
        return None;
    };
    Some(shell_words(&[
        path.display().to_string(),
        contents.sha256.clone(),
        contents.stamp.clone(),
    ]))
}

fn step_lines(plan: &Plan, step: Step, [launcher, container]: [String; 2]) -> String {
    let (configuration, image) = (plan.configuration(step), plan.image(step));
    let file = match &image.location {
        ImageLocation::File(path) => path.display().to_string(),
        ImageLocation::Registry(name) => name.clone(),
        ImageLocation::Host => String::new(),
    };
    let [file, digest] = [&file, image.digest.as_deref().unwrap_or_default()].map(text::shell_word);
    let lines = [
        format!("step {} {} {file} {digest}", plan.step_id(step), configuration.timeout_seconds),
        launcher,
        container,
        env_words(plan, configuration, &Masks::default()),
        shell_words(&configuration.command),
    ];
    let lines =
        Vec::from_iter(lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()));
    format!("\n{}\n", lines.join(" \\\n    "))
}

fn shell_functions(file: &str) -> &'static str {
    template::without_shellcheck_line(template::file(file).expect("it is built in")).trim_end()
}
