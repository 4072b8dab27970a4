//! Slurm, through sbatch, squeue and scancel. No accounting database is needed.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

use duct::Expression;

use super::{Queued, Scheduler, SubmitError, script};
use crate::config::{Error, Result, files};
use crate::store::{Lock, RunFolder};
use crate::sweep::{Cluster, Container, Job};

/// The variables that say where the cluster is. But for PMIx's settings, any other `SLURM_*` is left
/// over from a job that we were started in, and would break the new job's steps.
const KEPT_VARIABLES: [&str; 4] =
    ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS"];
/// Users' defaults for sbatch that can't clash with a script's own lines, unless the sweep sets them too.
const USER_DEFAULTS: [&str; 6] =
    ["partition", "account", "qos", "reservation", "constraint", "wckey"];
/// What Slurm says when trying again later can help.
const PASSING_TROUBLES: [&str; 6] = [
    "Unable to contact slurm controller",
    "Socket timed out",
    "temporarily",
    "MaxSubmitJob",
    "Zero Bytes were transmitted",
    "in standby mode",
];

pub struct Slurm<'a> {
    folder: &'a RunFolder,
}

impl<'a> Slurm<'a> {
    pub fn new(folder: &'a RunFolder) -> Self {
        Self { folder }
    }

    /// `--test-only` refuses in the same words a job that can never start, and one whose nodes are
    /// only down for now.
    fn may_only_be_waiting(&self, job: &Job, refusal: &Error) -> Result<bool> {
        if !refusal.message.contains("not available") && !refusal.message.contains("busy") {
            return Ok(false);
        }
        let cluster = &self.folder.plan.cluster;
        let listing = output(
            "sinfo",
            command(cluster, "sinfo", ["--noheader", "--all", "--Node", "--format=%P %a %t"]),
        )?;
        let nodes: Vec<_> = listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(partition, _)| is_chosen_partition(cluster, partition))
            .collect();
        let is_in_service = |state: &str| {
            matches!(
                state.trim_end_matches(['~', '-']),
                "up idle" | "up mix" | "up alloc" | "up comp"
            )
        };
        Ok(nodes.len() >= job.nodes as usize
            && !nodes.iter().all(|(_, state)| is_in_service(state)))
    }

    /// A copy of a run folder gives its jobs the same names, but submits them from its own place.
    fn is_a_copys(&self, submitted_from: &Path) -> bool {
        !files::is_same(submitted_from, self.folder.root())
            && RunFolder::open(submitted_from).is_ok_and(|other| other.id == self.folder.id)
    }

    fn sbatch(&self, job: &Job, flag: &str) -> Expression {
        // The folder may have been moved since its scripts were written.
        let (output, script) = (script::output_flag(self.folder, job), self.folder.script(job));
        let arguments: [OsString; 4] =
            [flag.into(), output.into(), script.into(), self.folder.root().into()];
        command(&self.folder.plan.cluster, "sbatch", arguments).dir(self.folder.root())
    }
}

impl Scheduler for Slurm<'_> {
    fn check(&self, jobs: &[&Job]) -> Result<Vec<String>> {
        let cluster = &self.folder.plan.cluster;
        // sbatch itself accepts a job that is larger than its partition, and leaves it pending.
        let mut longest: BTreeMap<_, &Job> = BTreeMap::new();
        for job in jobs {
            let known =
                longest.entry((job.nodes, job.tasks_per_node, job.gpus_per_node)).or_insert(job);
            *known = std::cmp::max_by_key(*known, job, |job| job.time_limit_minutes);
        }
        let mut warnings = Vec::new();
        for job in longest.into_values() {
            match output("sbatch", self.sbatch(job, "--test-only")) {
                Err(error) if is_passing(&error) => return Err(error),
                Err(error) if self.may_only_be_waiting(job, &error)? => {
                    warnings.push(format!("job {} will have to wait: {error}", job.name));
                }
                other => drop(other.map_err(|error| explain_refusal(error, job))?),
            }
        }
        if cluster.container == Container::Pyxis && !has_pyxis(cluster)? {
            return Err(Error::new("this Slurm has no pyxis plugin, so it can't start images")
                .hint("install pyxis and enroot, or set `container: apptainer` under `cluster`"));
        }
        Ok(warnings)
    }

    fn queue(&mut self) -> Result<HashMap<String, Queued>> {
        let user = format!("--user={}", rustix::process::getuid().as_raw());
        let arguments =
            ["--noheader", "--all", "--states=all", "--sort=i", &user, "--format=%i|%T|%r|%j|%Z"];
        let listing = output("squeue", command(&self.folder.plan.cluster, "squeue", arguments))?;
        let (start, end) = (format!("{}.", self.folder.plan.name), format!(".{}", self.folder.id));
        let mut queue: HashMap<String, Queued> = HashMap::new();
        for line in listing.lines() {
            let [id, state, reason, name, folder] = line.splitn(5, '|').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let Some(job) = name.strip_prefix(&start).and_then(|name| name.strip_suffix(&end))
            else {
                continue;
            };
            if self.is_a_copys(Path::new(folder)) {
                continue;
            }
            let found =
                Queued { id: id.to_owned(), state: state.to_owned(), reason: reason.to_owned() };
            if found.is_active() || !queue.get(job).is_some_and(Queued::is_active) {
                queue.insert(job.to_owned(), found);
            }
        }
        Ok(queue)
    }

    fn submit(&mut self, job: &Job, lock: &Lock) -> Result<String, SubmitError> {
        // As sbatch's input, the lock stays held until sbatch has ended, even if we are killed first.
        let held = lock.0.try_clone().map_err(|error| SubmitError::Refused(error.into()))?;
        match output("sbatch", self.sbatch(job, "--parsable").stdin_file(held)) {
            Ok(answer) => Ok(answer
                .lines()
                .last()
                .unwrap_or_default()
                .split(';')
                .next()
                .unwrap_or_default()
                .to_owned()),
            Err(error) if is_passing(&error) => Err(SubmitError::NotNow(error)),
            Err(error) => Err(SubmitError::Refused(explain_refusal(error, job))),
        }
    }

    fn cancel(&mut self, ids: &[&str]) -> Result<()> {
        output("scancel", command(&self.folder.plan.cluster, "scancel", ids)).map(drop)
    }
}

/// A Slurm command that the caller's environment can't steer.
pub fn command(
    cluster: &Cluster,
    program: &str,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Expression {
    let is_kept = |name: &str| match name.split_once('_') {
        Some(("SLURM", key)) if key.starts_with("PMIX_") => key != "PMIX_MAPPING_SERV",
        Some(("SLURM", _)) => KEPT_VARIABLES.contains(&name),
        Some(("SBATCH", key)) => USER_DEFAULTS
            .iter()
            .any(|own| own.eq_ignore_ascii_case(key) && cluster.sbatch_value(own).is_none()),
        Some(("SQUEUE" | "SCANCEL" | "SINFO" | "SRUN" | "SLURMD" | "PMI", _)) => false,
        Some(("PMIX", key)) => key.starts_with("MCA_"),
        _ => true,
    };
    duct::cmd(program, arguments)
        .full_env(super::inherited_variables().filter(|(name, _)| is_kept(&name.to_string_lossy())))
}

/// What the command printed, or its complaint as an error.
pub fn output(program: &str, command: Expression) -> Result<String> {
    let ended = command.stdin_null().stdout_capture().stderr_capture().unchecked().run().map_err(
        |error| match error.kind() {
            ErrorKind::NotFound => Error::new(format!("{program} is not installed here")).hint(
                "run this on the cluster's login node, or set `launcher: local` under `cluster`",
            ),
            _ => Error::from(error).context(program),
        },
    )?;
    if ended.status.success() {
        return Ok(String::from_utf8_lossy(&ended.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&ended.stderr);
    let lines: Vec<_> = complaint
        .lines()
        .map(|line| line.trim().trim_start_matches(&format!("{program}: error: ")))
        .collect();
    Err(Error::new(format!("{program}: {}", lines.join("; ")))
        .hint("check that the controller is up, with `scontrol ping`"))
}

/// `listed` is as sinfo prints it, with a star on the default partition.
pub fn is_chosen_partition(cluster: &Cluster, listed: &str) -> bool {
    let users_default = std::env::var("SBATCH_PARTITION").ok().filter(|name| !name.is_empty());
    match cluster.sbatch_value("partition").or(users_default.as_deref()) {
        Some(chosen) => chosen.split(',').any(|one| one == listed.trim_end_matches('*')),
        None => listed.ends_with('*'),
    }
}

pub fn has_pyxis(cluster: &Cluster) -> Result<bool> {
    Ok(output("srun", command(cluster, "srun", ["--help"]))?.contains("--container-image"))
}

fn is_passing(error: &Error) -> bool {
    PASSING_TROUBLES.iter().any(|trouble| error.message.contains(trouble))
}

fn explain_refusal(error: Error, job: &Job) -> Error {
    let message = error.message.to_lowercase();
    let remedies = [
        ("generic resource", "if this cluster has no GPU GRES, set `gres: false` under `cluster`"),
        (
            "invalid number of nodes",
            "this Slurm gives a job all of `nodelist`; use `exclude`, or one count in `nodes`",
        ),
        ("invalid partition", "check `partition` under `cluster` against `sinfo`"),
        ("time limit", "lower `time_limit` under `cluster` to the partition's limit"),
        ("account", "check `account` and `qos` under `cluster`"),
    ];
    let remedy =
        remedies.iter().find(|(sign, _)| message.contains(sign)).map(|(_, remedy)| *remedy);
    let gpus = job.gpus_per_node.map(|gpus| format!(" and {gpus} GPUs")).unwrap_or_default();
    let asked = format!(
        "Slurm refuses job {} ({} nodes, each with {} ranks{gpus})",
        job.name, job.nodes, job.tasks_per_node
    );
    error.context(asked).hint(remedy.unwrap_or(
        "compare the sweep's `nodes` and its `cluster` with `sinfo -o '%P %D %c %G %l'`",
    ))
}
