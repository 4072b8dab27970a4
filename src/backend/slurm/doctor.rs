//! Checks of a Slurm cluster, each problem with its remedy.

use super::commands::{SlurmCommand, ask, has_pyxis, is_chosen_partition};
use crate::backend::interface::Check;
use crate::model::{Cluster, Container, SlurmKey};
use crate::util::{Error, Result};

pub fn check_cluster(cluster: &Cluster) -> Vec<Check> {
    let partitions = match ask(cluster, "sinfo", &["--noheader", "--format=%P %a %D"]) {
        Ok(partitions) => partitions,
        Err(error) => return vec![Check::new("Slurm", Err(error))],
    };
    let mut checks = vec![
        Check::new(
            "Slurm",
            ask(cluster, "sinfo", &["--version"]).map(|version| version.trim().to_owned()),
        ),
        Check::new("partition", find_partition(&partitions, cluster)),
        Check::new("MPI plugin", find_mpi_plugin(cluster)),
    ];
    checks.extend(
        (cluster.container == Container::Pyxis).then(|| Check::new("pyxis", find_pyxis(cluster))),
    );
    checks
}

fn find_pyxis(cluster: &Cluster) -> Result<String> {
    if has_pyxis(cluster)? {
        return Ok("loaded".to_owned());
    }
    Err(Error::new("srun has no --container-image")
        .hint("install enroot and pyxis, or set `container: apptainer` under `cluster`"))
}

fn find_partition(listing: &str, cluster: &Cluster) -> Result<String> {
    let rows: Vec<Vec<_>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    let is_wanted = |name: &str| is_chosen_partition(cluster, name);
    let wanted = cluster.slurm.get(SlurmKey::Partition);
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
    let listing = SlurmCommand::new(cluster, "srun", ["--mpi=list"])
        .with(|command| command.stderr_to_stdout())
        .output()?;
    if listing.split([' ', '\t', '\n', ',', ':']).any(|name| name == cluster.mpi) {
        return Ok(cluster.mpi.clone());
    }
    Err(Error::new(format!("Slurm has no {} plugin", cluster.mpi))
        .hint("install Slurm's PMIx plugin, or set `mpi` to one from `srun --mpi=list`"))
}
