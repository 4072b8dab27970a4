//! Where and how a sweep runs: the `cluster` key, or a cluster file.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Image, Location};
use crate::config::yaml::{Fields, Node};
use crate::config::{Error, Result, files, names, variables};
use crate::stack::Instance;

pub const KEYS: [&str; 22] = [
    "launcher",
    "container",
    "instance",
    "gpus_per_node",
    "efa",
    "partition",
    "account",
    "qos",
    "reservation",
    "constraint",
    "nodelist",
    "exclude",
    "exclusive",
    "gres",
    "mpi",
    "nvshmem_bootstrap",
    "time_limit",
    "max_jobs",
    "mounts",
    "sbatch_flags",
    "launcher_flags",
    "container_flags",
];
/// The keys that go to sbatch under their own names.
const SBATCH_KEYS: [&str; 7] =
    ["partition", "account", "qos", "reservation", "constraint", "nodelist", "exclude"];
/// What the job scripts set and rely on.
const RESERVED_SBATCH_FLAGS: [&str; 14] = [
    "--job-name",
    "-J",
    "--nodes",
    "-N",
    "--output",
    "-o",
    "--array",
    "-a",
    "--wait",
    "-W",
    "--time",
    "-t",
    "--dependency",
    "-d",
];

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(8 * 3600);
const DEFAULT_MAX_JOBS: u32 = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    pub launcher: Launcher,
    pub container: Container,
    pub instance: Option<Instance>,
    pub gpus_per_node: Option<u32>,
    /// Whether traffic between nodes should go over EFA.
    pub efa: bool,
    pub exclusive: bool,
    /// Whether to ask Slurm for GPUs.
    pub gres: bool,
    pub mpi: String,
    pub nvshmem_bootstrap: Option<String>,
    pub time_limit_seconds: u64,
    pub(super) max_jobs: Option<u32>,
    /// As `SOURCE:TARGET`, perhaps with `:ro`.
    pub mounts: Vec<String>,
    /// The partition and the like, then the user's own flags.
    pub sbatch_flags: Vec<String>,
    /// For srun or mpirun.
    pub launcher_flags: Vec<String>,
    pub container_flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Launcher {
    Slurm,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Container {
    Pyxis,
    Apptainer,
    None,
}

impl Cluster {
    /// From the keys themselves, the path of a file that has them, or nothing.
    pub fn read(node: Option<&Node>, warnings: &mut Vec<String>) -> Result<Self> {
        let node = match node {
            None => Node::built_in("cluster", "", Path::new("."))?,
            Some(node) if node.is_map() || node.is_empty() => node.clone(),
            Some(path) => Node::read(&path.path()?).map_err(|error| path.locate(error))?,
        };
        // A cluster file may also be a whole sweep, or just its `cluster:` section.
        let section =
            node.entries()?.iter().find(|(key, _)| key.text().is_ok_and(|key| key == "cluster"));
        let fields = section
            .filter(|(_, inner)| inner.is_map())
            .map_or(&node, |(_, inner)| inner)
            .fields(&KEYS)?;

        let launchers = [("slurm", Launcher::Slurm), ("local", Launcher::Local)];
        let launcher = choice(&fields, "launcher", &launchers)?.unwrap_or(Launcher::Slurm);
        let containers = [
            ("pyxis", Container::Pyxis),
            ("apptainer", Container::Apptainer),
            ("none", Container::None),
        ];
        let instance = fields.read("instance", Node::parse::<Instance>)?;
        warnings.extend(instance.iter().filter_map(Instance::caveat));
        let local_gpus = || (launcher == Launcher::Local).then(count_local_gpus);
        let gpus_per_node = fields.read("gpus_per_node", |node| node.count(1024))?;

        let slurm_keys = SBATCH_KEYS.into_iter().chain([
            "sbatch_flags",
            "mpi",
            "max_jobs",
            "time_limit",
            "exclusive",
            "gres",
        ]);
        let unused: Vec<_> = slurm_keys
            .filter(|key| launcher == Launcher::Local && fields.get(key).is_some())
            .collect();
        warnings.extend(
            (!unused.is_empty())
                .then(|| format!("the local launcher has no use for {}", unused.join(", "))),
        );
        if let Some((given, instance)) =
            gpus_per_node.zip(instance.as_ref()).filter(|(given, instance)| *given > instance.gpus)
        {
            warnings.push(format!(
                "`gpus_per_node` is {given}, but {} has {}",
                instance.name, instance.gpus
            ));
        }

        let mut sbatch_flags = Vec::new();
        for key in SBATCH_KEYS {
            let values = fields.list(key, |node| node.read_with(for_directive))?;
            sbatch_flags
                .extend((!values.is_empty()).then(|| format!("--{key}={}", values.join(","))));
        }
        sbatch_flags.extend(fields.list("sbatch_flags", read_sbatch_flags)?.concat());
        Ok(Self {
            launcher,
            container: choice(&fields, "container", &containers)?.unwrap_or(Container::Pyxis),
            gpus_per_node: gpus_per_node
                .or(instance.as_ref().map(|instance| instance.gpus))
                .or_else(local_gpus),
            efa: fields.read("efa", Node::flag)?.unwrap_or(launcher == Launcher::Slurm),
            exclusive: fields.read("exclusive", Node::flag)?.unwrap_or(true),
            gres: fields.read("gres", Node::flag)?.unwrap_or(true),
            mpi: fields.read("mpi", Node::string)?.unwrap_or_else(|| "pmix".to_owned()),
            nvshmem_bootstrap: choice(
                &fields,
                "nvshmem_bootstrap",
                &["pmix", "pmi2", "mpi"].map(|name| (name, name)),
            )?
            .map(str::to_owned),
            time_limit_seconds: fields
                .read("time_limit", Node::duration)?
                .unwrap_or(DEFAULT_TIME_LIMIT)
                .as_secs(),
            max_jobs: fields.read("max_jobs", |node| node.count(100_000))?,
            mounts: fields.list("mounts", read_mount)?,
            launcher_flags: fields.list("launcher_flags", read_step_flags)?.concat(),
            container_flags: fields.list("container_flags", read_step_flags)?.concat(),
            sbatch_flags,
            instance,
        })
    }

    /// Checks that these images can be run here. With none, no container is needed.
    pub(super) fn fit_to(&mut self, images: &[Image]) -> Result<()> {
        for (image, own) in images.iter().filter_map(|image| Some((image, self.instance.as_ref()?)))
        {
            let built_for =
                image.software.compiled_for.as_ref().and_then(|name| name.parse::<Instance>().ok());
            if let Some(other) = built_for.filter(|other| !own.runs_code_for(other)) {
                let name = image.name.as_deref().unwrap_or_default();
                return Err(Error::new(format!(
                    "the image {name} is compiled for {} (sm_{}), and can't run on {} (sm_{})",
                    other.name, other.sm, own.name, own.sm
                ))
                .hint(format!(
                    "use a profile that extends its profile with `instance: {}`",
                    own.name
                )));
            }
        }
        match (
            images.iter().any(|image| image.location != Location::Host),
            self.launcher,
            self.container,
        ) {
            (false, ..) => self.container = Container::None,
            (true, _, Container::None) => {
                return Err(Error::new("the sweep has images, but `container` is none")
                    .hint("choose pyxis or apptainer, or remove `images` to run on the host"));
            }
            (true, Launcher::Local, Container::Pyxis) => {
                return Err(Error::new(
                    "pyxis is part of Slurm, so the local launcher can't use it",
                )
                .hint("set `container: apptainer`, or remove `images` to run on the host"));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn max_jobs(&self) -> usize {
        self.max_jobs.unwrap_or(DEFAULT_MAX_JOBS) as usize
    }

    /// The flags of the keys that srun takes as sbatch does.
    pub fn flags_for_srun(&self) -> impl Iterator<Item = String> {
        SBATCH_KEYS.iter().filter_map(|key| Some(format!("--{key}={}", self.sbatch_value(key)?)))
    }

    pub fn sbatch_value(&self, key: &str) -> Option<&str> {
        self.sbatch_flags
            .iter()
            .find_map(|flag| flag.strip_prefix("--")?.strip_prefix(key)?.strip_prefix('='))
    }
}

fn choice<T: Copy>(fields: &Fields, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    fields.read(key, |node| node.read_with(|typed| names::choose(key, typed, choices)))
}

/// An item may hold several flags, with quotes as in a shell. Nothing in them is expanded.
fn split_flags(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Error::new("a quote is not closed").hint("close it"))
}

fn read_sbatch_flags(node: &Node) -> Result<Vec<String>> {
    node.read_with(|text| {
        let words = split_flags(text)?;
        words.iter().try_for_each(|word| check_sbatch_flag(word)).map(|()| words)
    })
}

/// These can set a variable or a mount too.
fn read_step_flags(node: &Node) -> Result<Vec<String>> {
    let text = variables::read_unexpanded(node, "write the flag out in full")?;
    split_flags(&text).map_err(|error| node.locate(error))
}

fn check_sbatch_flag(flag: &str) -> Result<()> {
    for_directive(flag)?;
    let name = if flag.starts_with("--") { flag.split('=').next() } else { flag.get(..2) };
    if name.is_some_and(|name| RESERVED_SBATCH_FLAGS.contains(&name)) {
        return Err(Error::new(format!("fabricbench sets {flag} itself"))
            .hint("remove it; `nodes` and `time_limit` size the jobs"));
    }
    Ok(())
}

fn for_directive(text: &str) -> Result<String> {
    if text.contains('\\') {
        return Err(Error::new("an #SBATCH line can't hold a backslash").hint("remove it"));
    }
    Ok(text.to_owned())
}

fn read_mount(node: &Node) -> Result<String> {
    let text = variables::read_unexpanded(node, "write the path out in full")?;
    mount(&text, node.folder()).map_err(|error| node.locate(error))
}

/// Neither pyxis nor apptainer has a way to escape a comma or a colon in a mount.
fn mount(text: &str, folder: &Path) -> Result<String> {
    let mut parts = text.split(':');
    let source =
        files::absolute(&folder.join(parts.next().unwrap_or_default())).display().to_string();
    let target = parts.next().unwrap_or(&source);
    let options: Vec<_> = parts.collect();
    if text.is_empty()
        || source.contains([',', ':'])
        || target.contains(',')
        || !target.starts_with('/')
        || !matches!(options[..], [] | ["ro" | "rw"])
    {
        return Err(Error::new(format!("`{text}` can't be mounted"))
            .hint("write one mount in each item, as SOURCE, SOURCE:/TARGET or SOURCE:/TARGET:ro, with no comma in a path"));
    }
    Ok([&source, target].into_iter().chain(options).collect::<Vec<_>>().join(":"))
}

fn count_local_gpus() -> u32 {
    let is_gpu =
        |name: &str| name.strip_prefix("nvidia").is_some_and(|index| index.parse::<u32>().is_ok());
    let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    (devices.filter(|device| is_gpu(&device.file_name().to_string_lossy())).count() as u32).max(1)
}
