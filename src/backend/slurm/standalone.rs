//! sbatch's and srun's flags for a test that is started outside any run.

use super::script::{flag_lines, node_flags, pyxis_flags, pyxis_reference, srun_words};
use crate::backend::interface::Occasion;
use crate::backend::step_words::{apptainer_reference, apptainer_words};
use crate::model::{Configuration, Container, Plan, SlurmOptions};
use crate::util::text;

/// Those of the user's `sbatch_flags` that shape the nodes. The others are about a run's jobs, and may
/// name people, paths or secrets.
const OF_NODES: [&str; 16] = [
    "--mem",
    "--mem-per-cpu",
    "--mem-per-gpu",
    "--cpus-per-task",
    "-c",
    "--cpus-per-gpu",
    "--gres",
    "--gres-flags",
    "--switches",
    "--hint",
    "--threads-per-core",
    "--exclusive",
    "--contiguous",
    "--network",
    "--distribution",
    "-m",
];
/// salloc exports them, and srun would take them for a step that has fewer nodes.
const OF_WHOLE_ALLOCATION: [&str; 3] = ["SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_CPUS_PER_TASK"];

fn asked_of_nodes(plan: &Plan, test: &Configuration) -> Vec<String> {
    let mut own = flag_lines(plan.cluster.slurm.other_flags.iter());
    own.retain(|line| {
        let word = line.trim_start_matches('\'').split(' ').next().unwrap_or_default();
        SlurmOptions::flag_name(word).is_some_and(|name| OF_NODES.contains(&name))
    });
    [flag_lines(node_flags(plan, &plan.job_for(test), test.needs_gpus).iter()), own].concat()
}

pub fn directives(plan: &Plan, test: &Configuration, minutes: u64) -> Vec<String> {
    let size = [
        format!("--nodes={}", test.layout.nodes),
        format!("--ntasks-per-node={}", test.layout.ranks_per_node),
        format!("--time={minutes}"),
    ];
    size.into_iter()
        .chain(asked_of_nodes(plan, test))
        .map(|flag| format!("#SBATCH {flag}"))
        .collect()
}

pub fn image_reference(plan: &Plan, test: &Configuration) -> Option<String> {
    match plan.cluster.container {
        Container::Pyxis => pyxis_reference(&plan.images[test.image]),
        _ => apptainer_reference(plan, test),
    }
}

pub fn starter(plan: &Plan, test: &Configuration, occasion: Occasion) -> [String; 2] {
    let job = plan.job_for(test);
    let (mut start, mut flags, mut image) = (Vec::new(), Vec::new(), None);
    match occasion {
        Occasion::Script { image: word } => image = Some(word),
        Occasion::Prompt { minutes, has_terminal } => {
            flags = asked_of_nodes(plan, test);
            flags.push(format!("--time={minutes}"));
            flags.extend(has_terminal.then(|| "--pty".to_owned()));
        }
        Occasion::Allocation { has_terminal } => {
            let set = OF_WHOLE_ALLOCATION.iter().filter(|name| std::env::var_os(name).is_some());
            start.extend(set.map(|name| format!("-u {name}")));
            flags.push("--overlap".to_owned());
            flags.extend(test.node().map(|node| text::shell_word(&format!("--nodelist={node}"))));
            flags.extend(job.gpus_per_node.map(|gpus| format!("--gpus-per-node={gpus}")));
            flags.extend((!test.needs_gpus).then(|| "--gres=none".to_owned()));
            flags.extend(has_terminal.then(|| "--pty".to_owned()));
        }
    }
    // As in a job's script.
    if test.layout.nodes > 1 {
        start.push(r#"SLURM_PMIX_FENCE="${SLURM_PMIX_FENCE:-ring}""#.to_owned());
    }
    let start = if start.is_empty() { String::new() } else { format!("env {} ", start.join(" ")) };
    let container = match image_reference(plan, test) {
        Some(reference) if plan.cluster.container == Container::Pyxis => {
            let image = image.map_or_else(|| text::shell_word(&reference), str::to_owned);
            format!("--container-image {image} {}", pyxis_flags(plan, test))
        }
        _ => apptainer_words(plan, test, image),
    };
    [start + &srun_words(&plan.cluster, test, &flags.join(" ")), container]
}
