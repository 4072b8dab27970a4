//! The part of a job's script that every back end shares. Whatever a user wrote goes in as a quoted word.

use std::path::Path;
use std::sync::OnceLock;

use serde_json::json;

use crate::model::{Configuration, Image, ImageLocation, Job, KILL_GRACE, Plan, Step};
use crate::store::RunFolder;
use crate::util::template::{self, Templates};
use crate::util::{Error, Result, text, variables};

const SHARED_TEMPLATE: &str = "job/script.sh.tera";
const BACKEND_TEMPLATE: &str = "backend.sh.tera";

/// A back end's template, which fills the blocks of the shared one.
pub struct ScriptTemplate {
    source: &'static str,
    compiled: OnceLock<Result<Templates>>,
}

impl ScriptTemplate {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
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
        let shared = template::file(SHARED_TEMPLATE).expect("it is built in");
        let compile =
            || Templates::compile(&[(SHARED_TEMPLATE, shared), (BACKEND_TEMPLATE, self.source)]);
        let templates = self.compiled.get_or_init(compile).as_ref().map_err(Error::clone)?;
        let plan = &folder.plan;
        let steps = job.steps.iter().map(|step| {
            step_lines(plan, *step, starter(plan.configuration(*step), plan.image(*step)))
        });
        values["sweep"] = json!(plan.name);
        values["job"] = json!(job.name);
        values["run_dir"] = json!(script_path(folder.root())?);
        values["grace"] = json!(KILL_GRACE);
        values["describe_host"] = json!(describe_host());
        values["tuning_prefixes"] =
            json!(variables::TUNING_PREFIXES.map(|prefix| prefix.trim_end_matches('_')));
        values["passed_secrets"] = json!(Vec::from_iter(plan.passed_secrets()));
        values["steps"] = String::from_iter(steps).into();
        templates.render(BACKEND_TEMPLATE, &values)
    }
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

fn step_lines(plan: &Plan, step: Step, [launcher, container]: [String; 2]) -> String {
    let (configuration, image) = (plan.configuration(step), plan.image(step));
    let file = match &image.location {
        ImageLocation::File(path) => path.display().to_string(),
        _ => String::new(),
    };
    let [file, digest] = [&file, image.digest.as_deref().unwrap_or_default()].map(text::shell_word);
    let variables =
        Vec::from_iter(configuration.variables().map(|(name, value)| format!("{name}={value}")));
    let lines = [
        format!("step {} {} {file} {digest}", plan.step_id(step), configuration.timeout_seconds),
        launcher,
        container,
        // Inside the container, as pyxis lets an image's own variables win over the job's.
        format!("env {}", shell_words(&variables)),
        shell_words(&configuration.command),
    ];
    let lines =
        Vec::from_iter(lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()));
    format!("\n{}\n", lines.join(" \\\n    "))
}

/// The words that start a command in its image with apptainer, or none on the host.
pub fn apptainer_words(plan: &Plan, configuration: &Configuration, image: &Image) -> String {
    let cluster = &plan.cluster;
    let mut command = ["apptainer", "exec"].map(String::from).to_vec();
    command.extend(configuration.needs_gpus.then(|| "--nv".to_owned()));
    command.extend(
        (!cluster.mounts.is_empty()).then(|| format!("--bind={}", cluster.mounts.join(","))),
    );
    command.extend(cluster.container_flags.iter().cloned());
    match &image.location {
        ImageLocation::Host => return String::new(),
        ImageLocation::Registry(name) => command.push(format!("docker://{name}")),
        ImageLocation::File(path) => {
            let load = load_environment(&Vec::from_iter(plan.passed_secrets()));
            command.extend([&path.display().to_string(), "sh", "-c", &load, "-"].map(String::from));
        }
    }
    shell_words(&command)
}

/// The shell function of that name.
pub fn describe_host() -> &'static str {
    let file = template::file("job/describe-host.sh").expect("it is built in");
    file.split_once('\n').map_or(file, |(_shellcheck_line, function)| function.trim_end())
}

pub fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// apptainer doesn't read the environment that enroot images keep in this file. The `kept`
/// variables win over the image's.
fn load_environment(kept: &[&str]) -> String {
    let kept = String::from_iter(kept.iter().map(|name| format!("{name}=*) ;; ")));
    format!(
        r#"[ ! -r /etc/environment ] || while IFS= read -r pair; do case $pair in {kept}[A-Za-z_]*=*) export "$pair";; esac; done </etc/environment; exec "$@""#
    )
}
