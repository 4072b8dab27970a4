//! Rendering a job's script. Whatever a user wrote goes in as a quoted word.

use std::collections::BTreeSet;

use serde_json::json;

use crate::config::template::{self, Templates};
use crate::config::text::shell_word;
use crate::config::variables::TUNING_PREFIXES;
use crate::config::{Error, Result, files};
use crate::store::RunFolder;
use crate::sweep::{Container, Image, Job, KILL_GRACE, Launcher, Location, Plan, Step};

const TEMPLATE: &str = "job/script.sh.tera";
/// Seconds for unpacking or removing an image, which a slow file system can stretch.
const SETUP_LIMIT: u32 = 1800;

pub struct Scripts<'a> {
    folder: &'a RunFolder,
    templates: Templates,
    root: &'a str,
}

impl<'a> Scripts<'a> {
    pub fn new(folder: &'a RunFolder) -> Result<Self> {
        let root = folder
            .root()
            .to_str()
            .filter(|root| !root.contains(|c: char| c == '\\' || c.is_control()));
        let root = root.ok_or_else(|| {
            Error::new(format!("Slurm can't write to {}", folder.root().display()))
                .hint("choose a folder with no backslash, line break or stray byte in its path")
        })?;
        Ok(Self { folder, templates: Templates::load(&[TEMPLATE])?, root })
    }

    pub fn render(&self, job: &Job) -> Result<String> {
        let plan = &self.folder.plan;
        let cluster = &plan.cluster;
        let is_slurm = cluster.launcher == Launcher::Slurm;
        let images: BTreeSet<_> =
            job.steps.iter().map(|step| plan.configuration(*step).image).collect();
        let unpack = |image: &Image| {
            let words = [shell_word(&pyxis_reference(&image.location)?), container_name(image)];
            Some(
                words
                    .into_iter()
                    .chain(cluster.container_flags.iter().map(|flag| shell_word(flag)))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        };
        let containers = images
            .iter()
            .filter(|_| cluster.container == Container::Pyxis)
            .filter_map(|index| unpack(&plan.images[*index]));
        let values = json!({
            "is_slurm": is_slurm,
            "directives": if is_slurm { self.directives(job) } else { Vec::new() },
            "sweep": plan.name,
            "job": job.name,
            "nodes": job.nodes,
            "run_dir": self.root,
            "grace": KILL_GRACE,
            "setup_limit": SETUP_LIMIT,
            "describe_host": describe_host(),
            "tuning_prefixes": TUNING_PREFIXES.map(|prefix| prefix.trim_end_matches('_')),
            "passed_secrets": Vec::from_iter(plan.passed_secrets()),
            "containers": containers.collect::<BTreeSet<_>>(),
            "steps": job.steps.iter().map(|step| self.step(*step)).collect::<String>(),
        });
        self.templates.render(TEMPLATE, &values)
    }

    fn directives(&self, job: &Job) -> Vec<String> {
        let cluster = &self.folder.plan.cluster;
        let mut flags = vec![
            format!("--job-name={}", self.folder.queue_name(job)),
            format!("--nodes={}", job.nodes),
            format!("--ntasks-per-node={}", job.tasks_per_node),
            format!("--time={}", job.time_limit_minutes),
            output_flag(self.folder, job),
            // A requeued job would otherwise empty its output.
            "--open-mode=append".to_owned(),
            // If it is ever submitted twice, the copies take turns and the second finds nothing to do.
            "--dependency=singleton".to_owned(),
        ];
        flags.extend(
            (!job.nodelist.is_empty()).then(|| format!("--nodelist={}", job.nodelist.join(","))),
        );
        flags.extend(cluster.exclusive.then(|| "--exclusive".to_owned()));
        flags.extend(job.gpus_per_node.map(|gpus| format!("--gpus-per-node={gpus}")));
        let mut lines: Vec<String> = Vec::new();
        for word in flags.iter().chain(&cluster.sbatch_flags) {
            match lines.last_mut().filter(|_| !word.starts_with('-')) {
                Some(flag) => *flag = format!("{flag} {}", shell_word(word)),
                None => lines.push(shell_word(word)),
            }
        }
        lines
    }

    fn step(&self, step: Step) -> String {
        let plan = &self.folder.plan;
        let (configuration, image, cluster) =
            (plan.configuration(step), plan.image(step), &plan.cluster);
        let layout = configuration.layout;
        let launcher = match (cluster.launcher, layout.ranks()) {
            (Launcher::Slurm, ranks) => format!(
                "srun {} --cpu-bind=none --kill-on-bad-exit=1 --nodes={} --ntasks-per-node={} --ntasks={ranks} {}",
                shell_word(&format!("--mpi={}", cluster.mpi)),
                layout.nodes,
                layout.ranks_per_node,
                words(&cluster.launcher_flags),
            ),
            (Launcher::Local, 1) => String::new(),
            (Launcher::Local, ranks) => format!(
                "mpirun -n {ranks} --oversubscribe --bind-to none {}",
                words(&cluster.launcher_flags)
            ),
        };
        // Inside the container, as pyxis lets an image's own variables win over the job's.
        let env = format!("env {}", words(&configuration.env));
        let digest = image.digest.as_deref().unwrap_or_default();
        let file = match &image.location {
            Location::File(path) => path.display().to_string(),
            _ => String::new(),
        };
        let lines = [
            format!(
                "step {} {} {} {}",
                plan.step_id(step),
                configuration.timeout_seconds,
                shell_word(&file),
                shell_word(digest)
            ),
            launcher,
            container_words(plan, image, configuration.needs_gpus),
            env,
            words(&configuration.command),
        ];
        let lines: Vec<_> =
            lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()).collect();
        format!("\n{}\n", lines.join(" \\\n    "))
    }
}

/// Slurm expands `%` in this path.
pub fn output_flag(folder: &RunFolder, job: &Job) -> String {
    format!(
        "--output={}/{}.%j.out",
        folder.jobs().display().to_string().replace('%', "%%"),
        job.name
    )
}

/// The shell function of that name.
pub fn describe_host() -> &'static str {
    let file = template::file("job/describe-host.sh").expect("it is built in");
    file.split_once('\n').map_or(file, |(_shellcheck_line, function)| function.trim_end())
}

fn words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

fn container_words(plan: &Plan, image: &Image, needs_gpus: bool) -> String {
    let (cluster, passed) = (&plan.cluster, Vec::from_iter(plan.passed_secrets()));
    let Some(reference) = pyxis_reference(&image.location) else { return String::new() };
    let mounts = Some(cluster.mounts.join(",")).filter(|mounts| !mounts.is_empty());
    if cluster.container == Container::Pyxis {
        let mut flags = Vec::from_iter(mounts.map(|mounts| format!("--container-mounts={mounts}")));
        // By name, as a value on srun's command line would show in `ps`.
        flags.extend((!passed.is_empty()).then(|| format!("--container-env={}", passed.join(","))));
        flags.extend(cluster.container_flags.iter().cloned());
        return format!(
            "--container-image {} --container-name {} {}",
            shell_word(&reference),
            container_name(image),
            words(&flags)
        );
    }
    let mut command = ["apptainer", "exec"].map(String::from).to_vec();
    command.extend(needs_gpus.then(|| "--nv".to_owned()));
    command.extend(mounts.map(|mounts| format!("--bind={mounts}")));
    command.extend(cluster.container_flags.iter().cloned());
    match &image.location {
        Location::Registry(name) => command.push(format!("docker://{name}")),
        _ => command
            .extend([&reference, "sh", "-c", &load_environment(&passed), "-"].map(String::from)),
    }
    words(&command)
}

/// apptainer doesn't read the environment that enroot images keep in this file. The `kept`
/// variables win over the image's.
fn load_environment(kept: &[&str]) -> String {
    let kept = String::from_iter(kept.iter().map(|name| format!("{name}=*) ;; ")));
    format!(
        r#"[ ! -r /etc/environment ] || while IFS= read -r pair; do case $pair in {kept}[A-Za-z_]*=*) export "$pair";; esac; done </etc/environment; exec "$@""#
    )
}

/// pyxis takes only an absolute path for a file, and wants `#` after a registry's host.
fn pyxis_reference(location: &Location) -> Option<String> {
    match location {
        Location::Host => None,
        Location::File(path) => Some(path.display().to_string()),
        Location::Registry(name) => Some(match name.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) => format!("{host}#{rest}"),
            _ => name.clone(),
        }),
    }
}

/// As a shell word, with the job's id in it.
fn container_name(image: &Image) -> String {
    let digest = image
        .digest
        .clone()
        .unwrap_or_else(|| files::sha256(pyxis_reference(&image.location).unwrap_or_default()));
    format!(
        "\"fabricbench-{}-$job_id\"",
        digest.chars().filter(char::is_ascii_hexdigit).take(16).collect::<String>()
    )
}
