//! Reading a sweep and all that it names: its cluster, its images, the catalogues and the shell.

mod cluster;
mod entry;
mod image_clashes;
mod images;
mod pass_env;
mod repeats;

use self::cluster::LoadedCluster;
pub use self::cluster::load_cluster;
use self::entry::{EntryDefaults, env_axes, load_entry};
pub use self::image_clashes::check_images_differ;
use self::images::load_images;
use self::pass_env::load_passed_env;
pub use self::repeats::default_schedule;
use self::repeats::schedule_repeats;
use super::environment::Environment;
use super::file::{Repeats, SweepFile};
use super::gpu_memory::GpuMemory;
use super::loaded::Sweep;
use super::slurm_forms;
use crate::model::Capabilities;
use crate::stack::gin_rules;
use crate::util::yaml::{self, FromYaml, Located, Node, ShortOrLong};
use crate::util::{Result, names};

/// What the command line puts in the place of a sweep's own keys.
#[derive(Default)]
pub struct Overrides {
    pub cluster: Option<Node>,
    /// Names, if given, and images.
    pub images: Vec<(Option<String>, String)>,
    pub repeats: Option<Repeats>,
}

/// The first of the `launchers` is the default.
pub fn load_sweep(
    root: &Node,
    overrides: &Overrides,
    launchers: &[&'static Capabilities],
) -> Result<Sweep> {
    slurm_forms::check_comments(root)?;
    let file = SweepFile::from_yaml(root)?;
    let cluster_node = match (&overrides.cluster, &file.cluster) {
        (Some(node), _) | (None, Some(Located { value: ShortOrLong::Long(_), node })) => {
            node.clone()
        }
        (None, Some(Located { value: ShortOrLong::Short(path), node })) => {
            yaml::read_file(path).map_err(|error| node.locate(error))?
        }
        (None, None) => root.emptied(),
    };
    let mut loaded = load_cluster(&cluster_node, launchers)?;
    let arch = loaded.cluster.instance.as_ref().map(|instance| instance.arch);
    let images = load_images(&file, &overrides.images, arch, &mut loaded.warnings)?;
    loaded.fit_to(&images).map_err(|error| {
        file.cluster.iter().fold(error, |error, cluster| cluster.node.locate(error))
    })?;
    let LoadedCluster { cluster, launcher, mut warnings } = loaded;

    let image_names = Vec::from_iter(images.iter().filter_map(|image| image.name.as_deref()));
    let baseline = match file.baseline.as_ref().filter(|_| overrides.images.is_empty()) {
        Some(named) => {
            Some(named.node.read_with(|name| names::resolve("image", name, &image_names))?)
        }
        None => image_names.first().copied(),
    };
    let (repeats, interim_checks) = schedule_repeats(&file, overrides.repeats, images.len())?;
    let defaults = EntryDefaults {
        repeats,
        forced_repeats: overrides.repeats.map(|_| repeats),
        are_repeats_given: file.repeats.is_some() || overrides.repeats.is_some(),
        timeout: file.timeout,
        threshold: file.threshold,
        env: env_axes(file.env),
    };
    let entries = file
        .benchmarks
        .0
        .into_iter()
        .map(|item| load_entry(item, &defaults))
        .collect::<Result<Vec<_>>>()?;
    let name = names::slug_in_any_script(&file.name.unwrap_or_else(|| root.document_stem()));
    Ok(Sweep {
        name: if name.is_empty() { "sweep".to_owned() } else { name },
        description: file.description.0,
        passed: load_passed_env(file.pass_env, &entries, &images, &mut warnings)?,
        baseline: baseline.map(str::to_owned),
        environment: Environment::load()?,
        gin_rules: gin_rules()?,
        max_node_hours: file.max_node_hours.and_then(|hours| hours.0),
        gpu_memory: GpuMemory::load(cluster.instance.as_ref())?,
        bytes: root.document_bytes().to_vec(),
        entries,
        cluster,
        launcher,
        images,
        interim_checks,
        warnings,
        nodes: Vec::new(),
        left_out: Vec::new(),
        is_node_check: false,
    })
}
