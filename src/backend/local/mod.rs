//! Running job scripts on this machine.
//!
//! A script's standard input is its locked `.pid` file, so the lock is held for exactly as long as
//! the script lives, whatever becomes of the process that started it.

use std::collections::HashMap;
use std::fs::TryLockError;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::interface::{Backend, Check, NodeRequest, Submission, Topology, inherited_variables};
use super::script::{ScriptTemplate, apptainer_words, shell_words};
use crate::model::{Bootstrap, Capabilities, Cluster, Container, Job, JobState, QueuedJob};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::{Error, Result};

static TEMPLATE: ScriptTemplate = ScriptTemplate::new(include_str!("script.sh.tera"), &[]);
const EXTENSION: &str = "sh";

const CAPABILITIES: Capabilities = Capabilities {
    name: "local",
    has_queue: false,
    expects_efa: false,
    containers: &[Container::Apptainer],
    unused_keys: &[
        "partition",
        "account",
        "qos",
        "reservation",
        "constraint",
        "nodelist",
        "exclude",
        "sbatch_flags",
        "mpi",
        "max_jobs",
        "time_limit",
        "exclusive",
        "gres",
    ],
    // No other works under mpirun.
    bootstrap: Some(Bootstrap::Mpi),
};

pub struct Local;

impl ScriptWriter for Local {
    fn extension(&self) -> &'static str {
        EXTENSION
    }

    fn render(&self, folder: &RunFolder, job: &Job) -> Result<String> {
        let flags = shell_words(&folder.plan.cluster.launcher_flags);
        TEMPLATE.render(folder, job, json!({"submit_with": "bash"}), |configuration, image| {
            let launcher = match configuration.layout.ranks() {
                1 => String::new(),
                ranks => format!("mpirun -n {ranks} --oversubscribe --bind-to none {flags}"),
            };
            [launcher, apptainer_words(&folder.plan, configuration, image)]
        })
    }
}

impl Backend for Local {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn check(&self, folder: &RunFolder, jobs: &[&Job]) -> Result<Vec<String>> {
        let plan = &folder.plan;
        let has_ranks = jobs.iter().any(|job| job.tasks_per_node > 1);
        let needs = [
            ("bash", true, "install it"),
            ("mpirun", has_ranks, "install Open MPI, or set `ranks_per_node: 1`"),
            (
                "apptainer",
                plan.cluster.container == Container::Apptainer,
                "install it, or remove `images` to run on the host",
            ),
        ];
        match needs
            .iter()
            .find(|(program, is_needed, _)| *is_needed && which::which(program).is_err())
        {
            Some((program, _, remedy)) => {
                Err(Error::new(format!("this sweep needs {program}, which is not installed"))
                    .hint(remedy))
            }
            None => Ok(Vec::new()),
        }
    }

    fn submit(
        &self,
        folder: &RunFolder,
        job: &Job,
        _: &[String],
        _: &FolderLock,
    ) -> Result<Submission> {
        Ok(Submission { id: start(folder, job)?, avoids_nodes: false })
    }

    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        let running = |job: &Job| {
            let path = job_file(folder, job, "pid");
            let is_held = matches!(
                std::fs::File::open(&path).ok()?.try_lock_shared(),
                Err(TryLockError::WouldBlock)
            );
            let id = std::fs::read_to_string(path).unwrap_or_default();
            is_held.then(|| (job.name.clone(), QueuedJob::new(id, JobState::Running)))
        };
        Ok(folder.plan.jobs.iter().filter_map(running).collect())
    }

    fn cancel(&self, _: &Cluster, ids: &[&str]) -> Result<()> {
        for id in ids {
            // On a shared file system, the lock may be held by a process of another machine.
            let command_line = std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
            let is_ours = !cfg!(target_os = "linux")
                || String::from_utf8_lossy(&command_line).contains("/scripts/local");
            let pid = id.parse().ok().and_then(Pid::from_raw).filter(|_| is_ours);
            let pid = pid.ok_or_else(|| {
                Error::new("the run is not on this machine").hint("cancel it where it was started")
            })?;
            kill_process(pid, Signal::TERM).map_err(std::io::Error::from)?;
        }
        Ok(())
    }

    fn doctor(&self, _: &Cluster) -> Vec<Check> {
        vec![Check::installed("mpirun", "install Open MPI, to run more than one rank")]
    }

    fn topology(&self, _: &Cluster, _: &NodeRequest) -> Result<Topology> {
        let host = duct::cmd!("uname", "-n").read()?;
        let name = host.split('.').next().unwrap_or_default().to_owned();
        Ok(Topology { nodes: vec![(name, Vec::new())], left_out: Vec::new(), is_named: false })
    }
}

fn job_file(folder: &RunFolder, job: &Job, extension: &str) -> PathBuf {
    folder.jobs().join(format!("{}.{extension}", job.name))
}

fn start(folder: &RunFolder, job: &Job) -> Result<String> {
    let mut pid_file = fs_err::OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(job_file(folder, job, "pid"))?
        .into_file();
    pid_file.lock()?;
    pid_file.set_len(0)?;
    let output = fs_err::OpenOptions::new()
        .append(true)
        .create(true)
        .open(job_file(folder, job, "out"))?
        .into_file();
    let child = duct::cmd!("bash", folder.script(job, EXTENSION), folder.root())
        .full_env(inherited_variables())
        .stdin_file(pid_file.try_clone()?)
        .stderr_to_stdout()
        .stdout_file(output)
        .unchecked()
        // In a group of its own, the terminal's signals don't reach it.
        .before_spawn(|command| Ok(_ = command.process_group(0)))
        .start()?;
    let pid = child.pids()[0].to_string();
    pid_file.write_all(pid.as_bytes())?;
    // An ended script would otherwise stay as a zombie.
    std::thread::spawn(move || child.wait().map(drop));
    Ok(pid)
}
