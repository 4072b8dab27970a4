//! A sweep's `cluster` as users write it, there or in a file of its own.

use std::path::Path;

use super::slurm_forms::{self, TimeLimit};
use crate::model::{Bootstrap, Bytes, Container, Instance, SlurmOptions};
use crate::util::yaml::{
    Count, Definitions, FromYaml, Located, Node, TextUse, Unexpanded, yaml_struct,
};
use crate::util::{Error, Result, files};

yaml_struct! {
    pub struct ClusterFile {
        /// What runs the jobs. By default, Slurm.
        launcher: Option<Located<String>>,
        /// What starts an image on a node. By default, pyxis.
        container: Option<Container>,
        /// The nodes' EC2 instance type, which gives their GPUs and EFA devices.
        instance: Option<Instance>,
        /// GPUs on each node, in the place of the instance type's.
        gpus_per_node: Option<Count<1024>>,
        /// Whether traffic between nodes must go over EFA. By default true under Slurm.
        efa: Option<bool>,
        /// Slurm's partition.
        partition: Vec<Directive>,
        /// The account that Slurm charges.
        account: Vec<Directive>,
        /// Slurm's quality of service.
        qos: Vec<Directive>,
        /// Slurm's reservation.
        reservation: Vec<Directive>,
        /// The features that the nodes must have.
        constraint: Vec<Directive>,
        /// The nodes to use, as in gpu-[1-8].
        nodelist: Vec<Directive>,
        /// The nodes to leave out.
        exclude: Vec<Directive>,
        /// Whether a job has its nodes to itself. By default true.
        exclusive: Option<bool>,
        /// Whether to ask Slurm for GPUs. Set it to false where the cluster has no GPU GRES.
        gres: Option<bool>,
        /// srun's MPI plugin. By default pmix.
        mpi: Option<String>,
        /// How NVSHMEM's ranks find each other. By default it follows from the image and `mpi`.
        nvshmem_bootstrap: Option<Bootstrap>,
        /// The longest that one job may ask for, with a unit or as for `sbatch --time`. By default 8h.
        time_limit: Option<TimeLimit>,
        /// The most jobs of a run that are in the queue at once. By default 50.
        max_jobs: Option<Count<100_000>>,
        /// The most that is kept of one step's output, as in 100MiB. By default 16 MiB, and 128 KiB more for each rank.
        max_log_size: Option<Bytes>,
        /// Folders for the container, each as SOURCE, SOURCE:/TARGET or SOURCE:/TARGET:ro.
        mounts: Vec<Mount>,
        /// More flags for sbatch.
        sbatch_flags: Vec<SbatchFlags>,
        /// More flags for srun or mpirun.
        launcher_flags: Vec<StepFlags>,
        /// More flags for pyxis or apptainer.
        container_flags: Vec<StepFlags>,
    }
}

/// A value for an #SBATCH line.
pub struct Directive(pub String);

impl FromYaml for Directive {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(for_directive).map(Self)
    }
}

/// An item may hold several flags, with quotes as in a shell.
pub struct SbatchFlags(pub Vec<String>);

impl FromYaml for SbatchFlags {
    fn from_yaml(node: &Node) -> Result<Self> {
        let checked = |words: Vec<String>| {
            words.iter().try_for_each(|word| check_sbatch_flag(word)).map(|()| Self(words))
        };
        slurm_forms::sbatch_words(node.lines()?)
            .and_then(checked)
            .map_err(|error| node.locate(error))
    }
}

/// These can set a variable or a mount too.
pub struct StepFlags(pub Vec<String>);

impl TextUse for StepFlags {
    const REMEDY: &str = "write the flag out in full";
    const HAS_LINES: bool = true;
}

impl FromYaml for StepFlags {
    fn from_yaml(node: &Node) -> Result<Self> {
        let text = Unexpanded::<Self>::from_yaml(node)?.0;
        slurm_forms::other_words(&text).map(Self).map_err(|error| node.locate(error))
    }

    fn schema(definitions: &mut Definitions) -> Result<serde_json::Value> {
        Unexpanded::<Self>::schema(definitions)
    }
}

pub struct Mount(pub String);

impl TextUse for Mount {
    const REMEDY: &str = "write the path out in full";
}

impl FromYaml for Mount {
    fn from_yaml(node: &Node) -> Result<Self> {
        let text = Unexpanded::<Self>::from_yaml(node)?.0;
        mount(&text, node.folder()).map(Self).map_err(|error| node.locate(error))
    }

    fn schema(definitions: &mut Definitions) -> Result<serde_json::Value> {
        Unexpanded::<Self>::schema(definitions)
    }
}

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

fn check_sbatch_flag(flag: &str) -> Result<()> {
    for_directive(flag)?;
    if SlurmOptions::flag_name(flag).is_some_and(|name| RESERVED_SBATCH_FLAGS.contains(&name)) {
        return Err(Error::new(format!("fabricbench sets {flag} itself"))
            .hint("remove it; `nodes` and `time_limit` size the jobs"));
    }
    Ok(())
}

fn for_directive(text: &str) -> Result<String> {
    if text.contains(['\\', '\n']) {
        return Err(
            Error::new("an #SBATCH line can't hold a backslash or a line break").hint("remove it")
        );
    }
    Ok(text.to_owned())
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
