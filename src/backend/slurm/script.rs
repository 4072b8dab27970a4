//! A job's sbatch script: its directives, srun's flags, and pyxis's containers.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde_json::json;

use super::commands::KEPT_VARIABLES;
use crate::backend::script::{ScriptTemplate, launch_limits};
use crate::backend::step_words::{apptainer_words, shell_words};
use crate::model::{
    Cluster, Configuration, Container, Image, ImageLocation, Job, Launch, Plan, SlurmKey,
};
use crate::store::RunFolder;
use crate::util::{Result, files, text};

static TEMPLATE: ScriptTemplate = ScriptTemplate::new(
    include_str!("script.sh.tera"),
    &[
        ("trouble.sh.tera", include_str!("trouble.sh.tera")),
        ("pyxis.sh.tera", include_str!("pyxis.sh.tera")),
    ],
);
pub const EXTENSION: &str = "sbatch";
/// Tells a benchmark's step from whatever else a user starts in the job.
const STEP_NAME: &str = "fabricbench-step";
/// Of its shell's variables, beside those that say where the cluster is. It is a regular expression.
const KEPT_BY_GUESTS: &str = "SLURM_JOB_ID|SLURM_RESTART_COUNT|SLURM_PMIX_[^M].*|PMIX_MCA_.*";
/// Seconds for unpacking an image, which a slow file system can stretch.
const UNPACK_LIMIT: u32 = 1800;
/// Seconds in which a healthy node, or the controller, answers even under load.
const ANSWER_LIMIT: u32 = 60;
/// A rank's own thread, and the proxy thread of NCCL or NVSHMEM.
const CPUS_PER_GPU_RANK: u32 = 2;

/// A script that `run` starts in an allocation `heeds_cancel`, the mark of `fabricbench cancel`.
pub fn render(folder: &RunFolder, job: &Job, heeds_cancel: bool) -> Result<String> {
    let (plan, cluster) = (&folder.plan, &folder.plan.cluster);
    let has_pyxis = cluster.container == Container::Pyxis;
    let images = BTreeSet::from_iter(job.steps.iter().map(|step| plan.configuration(*step).image));
    let unpack = |image: &Image| {
        let reference = text::shell_word(&pyxis_reference(image).filter(|_| has_pyxis)?);
        Some(
            format!(
                "{reference} {} {}",
                container_name(image),
                shell_words(&cluster.container_flags)
            )
            .trim_end()
            .to_owned(),
        )
    };
    let values = json!({
        "submit_with": "sbatch",
        "directives": directives(folder, job),
        "nodes": job.nodes,
        "nodelist": job.nodelist,
        "needed_nodes": match job.nodelist.is_empty() {
            true => text::count(job.nodes as usize, "node"),
            false => "the nodes of its --nodelist".to_owned(),
        },
        "heeds_cancel": heeds_cancel,
        "kept_variables": format!("{}|{KEPT_BY_GUESTS}", KEPT_VARIABLES.join("|")),
        // A step would otherwise ask for all the GPUs of an allocation that has more nodes.
        "guest_gpus": match job.gpus_per_node {
            Some(gpus) => format!("SLURM_GPUS_PER_NODE={gpus}"),
            None if needs_gpus(plan, job) => String::new(),
            None => "SLURM_GRES=none".to_owned(),
        },
        "unpack_limit": UNPACK_LIMIT,
        "answer_limit": ANSWER_LIMIT,
        "needs_gpus": needs_gpus(plan, job),
        "step_name": STEP_NAME,
        "mount_sources": shell_words(&mount_sources(plan, job)),
        // Then a fault of the node is what the test is to find.
        "tests_its_node": job.nodelist.len() == 1,
        "is_pinned": !job.nodelist.is_empty(),
        "containers": BTreeSet::from_iter(images.iter().filter_map(|at| unpack(&plan.images[*at]))),
    });
    TEMPLATE.render(folder, job, values, |configuration, image| {
        let container = match pyxis_reference(image) {
            Some(reference) if has_pyxis => format!(
                "--container-image {} --container-name {} {}",
                text::shell_word(&reference),
                container_name(image),
                pyxis_flags(plan, configuration)
            ),
            _ => apptainer_words(plan, configuration, None),
        };
        let own = r#"--nodelist="$nodes" --job-name="$step_name""#;
        [srun_words(cluster, configuration, own), container]
    })
}

fn directives(folder: &RunFolder, job: &Job) -> Vec<String> {
    let seconds = launch_limits(&folder.plan, job).seconds;
    let minutes = seconds.map_or(u64::MAX, |seconds| seconds.div_ceil(60).max(1));
    let mut flags = vec![
        format!("--job-name={}", folder.queue_name(job)),
        format!("--nodes={}", job.nodes),
        format!("--ntasks-per-node={}", job.tasks_per_node),
        format!("--time={}", job.time_limit_minutes.min(minutes)),
        output_flag(folder, job),
        // It requeues itself after a node's fault, which a site's default may forbid. That would
        // spend its share of a budget twice.
        if seconds.is_none() { "--requeue" } else { "--no-requeue" }.to_owned(),
        // A requeued job would otherwise empty its output.
        "--open-mode=append".to_owned(),
        // If it is ever submitted twice, the copies take turns and the second finds nothing to do.
        "--dependency=singleton".to_owned(),
    ];
    flags.extend(node_flags(&folder.plan, job, needs_gpus(&folder.plan, job)));
    flag_lines(flags.iter().chain(&folder.plan.cluster.slurm.other_flags))
}

/// What a job asks of its nodes, in flags that srun takes too.
pub fn node_flags(plan: &Plan, job: &Job, needs_gpus: bool) -> Vec<String> {
    let (mut flags, mut options) = (Vec::new(), plan.cluster.slurm.clone());
    if !job.nodelist.is_empty() {
        flags.push(format!("--nodelist={}", job.nodelist.join(",")));
        // Its nodes were picked from the cluster's list, each by its own features.
        options.values.remove(&SlurmKey::Nodelist);
        if let Some(expression) = options.values.get_mut(&SlurmKey::Constraint) {
            *expression = super::constraint::of_one_node(expression);
        }
    }
    flags.extend(resource_flags(plan, needs_gpus));
    flags.extend(job.gpus_per_node.map(|gpus| format!("--gpus-per-node={gpus}")));
    flags.extend(options.key_flags());
    flags
}

/// Each flag with its value, as shell words.
pub fn flag_lines<'a>(words: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut().filter(|_| !word.starts_with('-')) {
            Some(flag) => *flag = format!("{flag} {}", text::shell_word(word)),
            None => lines.push(text::shell_word(word)),
        }
    }
    lines
}

fn mount_sources(plan: &Plan, job: &Job) -> Vec<String> {
    let mounts = job.steps.iter().flat_map(|step| plan.mounts_of(plan.configuration(*step)));
    let mounts = IndexSet::<_>::from_iter(mounts);
    let mounts = mounts.iter().filter(|_| plan.cluster.container != Container::None);
    mounts.filter_map(|mount| Some(mount.split_once(':')?.0.to_owned())).collect()
}

fn needs_gpus(plan: &Plan, job: &Job) -> bool {
    job.steps.iter().any(|step| plan.configuration(*step).needs_gpus)
}

/// Whole nodes still come with only the partition's default memory, and shared ones with a CPU for each rank.
fn resource_flags(plan: &Plan, needs_gpus: bool) -> Vec<String> {
    let is_given = |names: &[&str]| plan.cluster.slurm.has_other_flag(names);
    let mut flags = Vec::new();
    if plan.cluster.exclusive {
        flags.push("--exclusive".to_owned());
        let has_memory = is_given(&["--mem", "--mem-per-cpu", "--mem-per-gpu"]);
        flags.extend((!has_memory).then(|| "--mem=0".to_owned()));
    } else if needs_gpus && !is_given(&["--cpus-per-task", "-c", "--cpus-per-gpu"]) {
        flags.push(format!("--cpus-per-task={CPUS_PER_GPU_RANK}"));
    }
    flags
}

/// Slurm expands `%` in this path.
pub fn output_flag(folder: &RunFolder, job: &Job) -> String {
    format!(
        "--output={}/{}.%j.out",
        folder.jobs().display().to_string().replace('%', "%%"),
        job.name
    )
}

/// `more` are shell words, which the user's own flags follow.
pub fn srun_words(cluster: &Cluster, test: &Configuration, more: &str) -> String {
    let layout = test.tasks();
    // A node's one task needs the CPUs of all its ranks.
    let whole = if test.launch == Launch::Torchrun { " --whole" } else { "" };
    let own = format!(
        "srun {} --cpu-bind=none --kill-on-bad-exit=1 --nodes={} --ntasks-per-node={} --ntasks={}{whole} {more}",
        text::shell_word(&format!("--mpi={}", cluster.mpi)),
        layout.nodes,
        layout.ranks_per_node,
        layout.ranks(),
    );
    format!("{} {}", own.trim_end(), shell_words(&cluster.launcher_flags))
}

/// All but those that name the image and the container.
pub fn pyxis_flags(plan: &Plan, test: &Configuration) -> String {
    let (mounts, passed) = (plan.mounts_of(test), Vec::from_iter(plan.passed_secrets()));
    let mut flags = Vec::from_iter(
        (!mounts.is_empty()).then(|| format!("--container-mounts={}", mounts.join(","))),
    );
    // By name, as a value on srun's command line would show in `ps`.
    flags.extend((!passed.is_empty()).then(|| format!("--container-env={}", passed.join(","))));
    flags.extend(plan.cluster.container_flags.iter().cloned());
    shell_words(&flags)
}

/// pyxis takes only an absolute path for a file, and wants `#` after a registry's host. A digest
/// goes in the place of the tag, as enroot before 4.0 knows no `@`.
pub fn pyxis_reference(image: &Image) -> Option<String> {
    let pinned = image.pinned_name().map(|(name, digest)| format!("{name}:sha256:{digest}"));
    match &image.location {
        ImageLocation::Host => None,
        ImageLocation::File(path) => Some(path.display().to_string()),
        ImageLocation::Registry(name) => {
            let name = pinned.unwrap_or_else(|| name.clone());
            Some(match name.split_once('/') {
                Some((host, rest)) if host.contains(['.', ':']) => format!("{host}#{rest}"),
                _ => name,
            })
        }
    }
}

/// As a shell word, with the job's id in it.
fn container_name(image: &Image) -> String {
    let digest = (image.contents.as_ref().map(|contents| contents.sha256.clone()))
        .or(image.digest.clone())
        .unwrap_or_else(|| files::sha256(pyxis_reference(image).unwrap_or_default()));
    format!(
        "\"fabricbench-{}-$job_id\"",
        digest.chars().filter(char::is_ascii_hexdigit).take(16).collect::<String>()
    )
}
