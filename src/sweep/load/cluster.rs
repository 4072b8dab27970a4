//! From a sweep's `cluster`, or a cluster file, to a `Cluster` with its defaults.

use std::time::Duration;

use crate::model::{
    Capabilities, Cluster, Container, Image, ImageLocation, Instance, SlurmKey, SlurmOptions,
};
use crate::stack::find_instance;
use crate::sweep::cluster_file::{ClusterFile, StepFlags};
use crate::sweep::slurm_forms;
use crate::util::yaml::{FromYaml, Node};
use crate::util::{Error, Result, names};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(8 * 3600);

pub struct LoadedCluster {
    pub cluster: Cluster,
    pub launcher: &'static Capabilities,
    pub warnings: Vec<String>,
}

/// A cluster file may also be a whole sweep, or just its `cluster:` section. The first of the
/// `launchers` is the default.
pub fn load_cluster(root: &Node, launchers: &[&'static Capabilities]) -> Result<LoadedCluster> {
    slurm_forms::check_comments(root)?;
    let node = root.get("cluster").filter(|section| section.is_map()).unwrap_or(root);
    let file = ClusterFile::from_yaml(node)?;
    let choices = Vec::from_iter(launchers.iter().map(|launcher| (launcher.name, *launcher)));
    let named = file
        .launcher
        .as_ref()
        .map(|name| name.node.read_with(|typed| names::choose("launcher", typed, &choices)));
    let launcher = named.transpose()?.unwrap_or(launchers[0]);

    let mut warnings = Vec::from_iter(file.instance.iter().filter_map(Instance::caveat));
    let is_given = |key: &&str| node.get(key).is_some_and(|value| !value.is_empty());
    let unused = Vec::from_iter(launcher.unused_keys.iter().copied().filter(is_given));
    if !unused.is_empty() {
        warnings.push(format!(
            "the {} launcher has no use for {}",
            launcher.name,
            unused.join(", ")
        ));
    }
    let given_gpus = file.gpus_per_node.map(|count| count.0);
    if let Some((given, instance)) = given_gpus.zip(file.instance.as_ref())
        && given > instance.gpus
    {
        warnings.push(format!(
            "`gpus_per_node` is {given}, but {} has {}",
            instance.name, instance.gpus
        ));
    }
    let local_gpus = || (!launcher.has_queue).then(count_local_gpus);
    let flags = |items: &[StepFlags]| items.iter().flat_map(|item| item.0.clone()).collect();
    let cluster = Cluster {
        launcher: launcher.name.to_owned(),
        container: file.container.unwrap_or(Container::Pyxis),
        gpus_per_node: given_gpus
            .or(file.instance.as_ref().map(|instance| instance.gpus))
            .or_else(local_gpus),
        efa: file.efa.unwrap_or(launcher.expects_efa),
        exclusive: file.exclusive.unwrap_or(true),
        gres: file.gres.unwrap_or(true),
        nvshmem_bootstrap: file.nvshmem_bootstrap,
        time_limit_seconds: launcher.has_queue.then(|| {
            file.time_limit.as_ref().map_or(DEFAULT_TIME_LIMIT, |limit| limit.0).as_secs()
        }),
        max_jobs: file.max_jobs.map(|count| count.0),
        max_log_size: file.max_log_size,
        slurm: slurm_options(&file),
        launcher_flags: flags(&file.launcher_flags),
        container_flags: flags(&file.container_flags),
        mounts: file.mounts.into_iter().map(|mount| mount.0).collect(),
        mpi: file.mpi.unwrap_or_else(|| "pmix".to_owned()),
        instance: file.instance,
    };
    Ok(LoadedCluster { cluster, launcher, warnings })
}

fn slurm_options(file: &ClusterFile) -> SlurmOptions {
    let keys = [
        (SlurmKey::Partition, &file.partition),
        (SlurmKey::Account, &file.account),
        (SlurmKey::Qos, &file.qos),
        (SlurmKey::Reservation, &file.reservation),
        (SlurmKey::Constraint, &file.constraint),
        (SlurmKey::Nodelist, &file.nodelist),
        (SlurmKey::Exclude, &file.exclude),
    ];
    let mut options = SlurmOptions::default();
    for (key, values) in keys.into_iter().filter(|(_, values)| !values.is_empty()) {
        options
            .values
            .insert(key, Vec::from_iter(values.iter().map(|value| value.0.as_str())).join(","));
    }
    options.add_flags(file.sbatch_flags.iter().flat_map(|item| item.0.clone()));
    options
}

impl LoadedCluster {
    /// Checks that these images can be run here. With none, no container is needed.
    pub fn fit_to(&mut self, images: &[Image]) -> Result<()> {
        if let Some(instance) = &self.cluster.instance {
            images.iter().try_for_each(|image| check_runs_on(image, instance))?;
        }
        let Capabilities { name, containers, .. } = self.launcher;
        let container = self.cluster.container;
        if images.iter().all(|image| image.location == ImageLocation::Host) {
            self.cluster.container = Container::None;
            if !(self.cluster.mounts.is_empty() && self.cluster.container_flags.is_empty()) {
                self.warnings
                    .push("with no images, `mounts` and `container_flags` have no use".to_owned());
            }
        } else if !containers.contains(&container) {
            let problem = match container {
                Container::None => "the sweep has images, but `container` is none".to_owned(),
                other => format!("the {name} launcher can't use {}", <&str>::from(other)),
            };
            let choices =
                Vec::from_iter(containers.iter().map(|container| <&str>::from(*container)))
                    .join(" or ");
            return Err(Error::new(problem).hint(format!(
                "set `container` to {choices}, or remove `images` to run on the host"
            )));
        }
        Ok(())
    }
}

fn check_runs_on(image: &Image, instance: &Instance) -> Result<()> {
    let built_for =
        image.software.compiled_for.as_deref().and_then(|name| find_instance(name).ok());
    let Some(other) = built_for.filter(|other| !instance.runs_code_for(other)) else {
        return Ok(());
    };
    let name = image.name.as_deref().unwrap_or_default();
    Err(Error::new(format!(
        "the image {name} is compiled for {} (sm_{}), and can't run on {} (sm_{})",
        other.name, other.sm, instance.name, instance.sm
    ))
    .hint(format!("use a profile that extends its profile with `instance: {}`", instance.name)))
}

fn count_local_gpus() -> u32 {
    let is_gpu =
        |name: &str| name.strip_prefix("nvidia").is_some_and(|index| index.parse::<u32>().is_ok());
    let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    (devices.filter(|device| is_gpu(&device.file_name().to_string_lossy())).count() as u32).max(1)
}
