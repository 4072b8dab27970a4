//! Checks of this host and its cluster, each problem with its remedy.

use super::{script, slurm};
use crate::config::text::shell_word;
use crate::config::{Error, Result};
use crate::image::{self, Engine};
use crate::store::Hosts;
use crate::sweep::{Cluster, Container, Image, Launcher, Location};

/// How long the probe job may wait for its nodes. Cloud nodes take minutes to start.
const PROBE_WAIT_SECONDS: u32 = 900;

const DESCRIBE_FILE: &str = r#"describe_file() { echo "host $(uname -n | cut -d . -f 1) $1 $([[ -r $2 ]] && echo readable || echo none)"; }"#;

pub struct Check {
    pub subject: String,
    /// What was found, or the problem with its remedy.
    pub outcome: Result<String>,
}

fn check(subject: &str, outcome: Result<String>) -> Check {
    Check { subject: subject.to_owned(), outcome }
}

/// What building images needs.
pub fn check_builder() -> Vec<Check> {
    vec![
        check("Docker", Engine::connect().and_then(|engine| engine.version())),
        check("mksquashfs", image::check_mksquashfs()),
    ]
}

/// What running sweeps needs, as far as it shows without a job.
pub fn check_launcher(cluster: &Cluster) -> Vec<Check> {
    let program = |name: &str, remedy: &str| {
        let path = which::which(name).map_err(|_| Error::new("not installed").hint(remedy));
        check(name, path.map(|path| path.display().to_string()))
    };
    let mut checks = Vec::from_iter(
        (cluster.container == Container::Apptainer)
            .then(|| program("apptainer", "install it on every node")),
    );
    if cluster.launcher == Launcher::Local {
        checks.push(program("mpirun", "install Open MPI, to run more than one rank"));
        return checks;
    }
    let ask = |program: &str, arguments: &[&str]| {
        slurm::output(program, slurm::command(cluster, program, arguments))
    };
    let partitions = ask("sinfo", &["--noheader", "--format=%P %a %D"]);
    checks.push(check(
        "Slurm",
        partitions
            .clone()
            .and_then(|_| ask("sinfo", &["--version"]))
            .map(|version| version.trim().to_owned()),
    ));
    let Ok(partitions) = partitions else { return checks };
    checks.push(check("partition", find_partition(&partitions, cluster)));
    checks.push(check("MPI plugin", find_mpi_plugin(cluster)));
    if cluster.container == Container::Pyxis {
        let missing = || {
            Error::new("srun has no --container-image")
                .hint("install enroot and pyxis, or set `container: apptainer` under `cluster`")
        };
        checks.push(check(
            "pyxis",
            slurm::has_pyxis(cluster)
                .and_then(|has| has.then(|| "loaded".to_owned()).ok_or_else(missing)),
        ));
    }
    checks
}

fn find_partition(listing: &str, cluster: &Cluster) -> Result<String> {
    let rows: Vec<Vec<_>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let is_wanted = |name: &str| slurm::is_chosen_partition(cluster, name);
    let wanted = cluster.sbatch_value("partition");
    let names = rows
        .iter()
        .filter_map(|row| Some(row.first()?.trim_end_matches('*')))
        .collect::<Vec<_>>()
        .join(", ");
    match rows.iter().map(Vec::as_slice).find(|row| row.first().is_some_and(|name| is_wanted(name)))
    {
        Some([name, "up", nodes]) => Ok(format!("{}, {nodes} nodes", name.trim_end_matches('*'))),
        Some([name, state, _]) => Err(Error::new(format!("{name} is {state}"))
            .hint("choose another `partition`, or have it brought up")),
        _ => Err(Error::new(format!("there is no {} partition", wanted.unwrap_or("default")))
            .hint(format!("set `partition` to one of: {names}"))),
    }
}

fn find_mpi_plugin(cluster: &Cluster) -> Result<String> {
    // Older releases print the list on standard error.
    let listing =
        slurm::output("srun", slurm::command(cluster, "srun", ["--mpi=list"]).stderr_to_stdout())?;
    if listing.split([' ', '\t', '\n', ',', ':']).any(|name| name == cluster.mpi) {
        return Ok(cluster.mpi.clone());
    }
    Err(Error::new(format!("Slurm has no {} plugin", cluster.mpi))
        .hint("install Slurm's PMIx plugin, or set `mpi` to one from `srun --mpi=list`"))
}

/// Looks at `nodes` nodes from inside a short job.
pub fn check_nodes(cluster: &Cluster, images: &[Image], nodes: u32) -> Vec<Check> {
    let files: Vec<_> = images
        .iter()
        .filter_map(
            |image| if let Location::File(path) = &image.location { path.to_str() } else { None },
        )
        .collect();
    let look = |(index, path): (usize, &&str)| {
        format!("describe_file image{index} {}\n", shell_word(path))
    };
    let probe = format!(
        "{}\n{DESCRIBE_FILE}\ndescribe_host\n{}",
        script::describe_host(),
        files.iter().enumerate().map(look).collect::<String>()
    );
    let hosts = match run_probe(cluster, nodes, &probe) {
        Ok(output) => Hosts::parse(&output),
        Err(error) => {
            return vec![check(
                "probe job",
                Err(error.hint("check the keys under `cluster`, and that nodes are free")),
            )];
        }
    };

    let expect = |subject: &str, key: &str, holds: &dyn Fn(&str) -> bool, remedy: &str| {
        let wrong: Vec<_> = hosts
            .values(key)
            .filter(|(_, value)| !holds(value))
            .map(|(host, value)| format!("{host}: {value}"))
            .collect();
        let found = hosts.distinct(key).filter(|_| wrong.is_empty());
        check(subject, found.ok_or_else(|| Error::new(wrong.join(", ")).hint(remedy)))
    };
    let at_least =
        |least: u32| move |count: &str| count.parse().is_ok_and(|count: u32| count >= least);
    let (gpus, efas) = (
        cluster.gpus_per_node.unwrap_or(1),
        cluster.instance.as_ref().map_or(1, |instance| instance.efa_devices),
    );
    let mut checks = vec![
        check(
            "probe job",
            Ok(hosts.values("kernel").map(|(host, _)| host).collect::<Vec<_>>().join(", ")),
        ),
        expect(
            "GPUs",
            "gpus",
            &at_least(gpus),
            &format!("{gpus} expected: check the NVIDIA driver with nvidia-smi, and `instance`"),
        ),
    ];
    if cluster.efa {
        let attach = format!(
            "{efas} expected: enable every EFA interface in the launch template, and load the efa module"
        );
        checks.push(expect("EFA devices", "efa-devices", &at_least(efas), &attach));
        checks.push(expect(
            "gdrdrv",
            "gdrdrv",
            &|state| state == "present",
            "NVSHMEM needs it on EFA: install GDRCopy's kernel module on the host",
        ));
        let unlock = "set LimitMEMLOCK=infinity for slurmd, and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf";
        checks.push(expect("memlock limit", "memlock", &|limit| limit == "unlimited", unlock));
    }
    for (index, path) in files.iter().enumerate() {
        checks.push(expect(
            path,
            &format!("image{index}"),
            &|state| state == "readable",
            "put the image on a file system that every node mounts",
        ));
    }
    checks
}

fn run_probe(cluster: &Cluster, nodes: u32, probe: &str) -> Result<String> {
    if cluster.launcher == Launcher::Local {
        return Ok(duct::cmd!("bash", "-c", probe).stdin_null().read()?);
    }
    let flags = format!(
        "--job-name=fabricbench-doctor --mpi=none --time=2 --immediate={PROBE_WAIT_SECONDS} --nodes={nodes} --ntasks-per-node=1"
    );
    let mut arguments: Vec<_> = flags.split(' ').map(str::to_owned).collect();
    arguments.extend(
        cluster
            .gpus_per_node
            .filter(|_| cluster.gres)
            .map(|gpus| format!("--gpus-per-node={gpus}")),
    );
    arguments.extend(cluster.flags_for_srun());
    arguments.extend(["bash", "-c", probe].map(String::from));
    slurm::output("srun", slurm::command(cluster, "srun", arguments))
}
