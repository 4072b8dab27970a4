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

use super::{Queued, Scheduler, SubmitError};
use crate::config::{Error, Result};
use crate::store::{Lock, RunFolder};
use crate::sweep::{Container, Job};

pub struct Local<'a> {
    folder: &'a RunFolder,
    /// Kept so that ended scripts are reaped.
    children: Vec<duct::Handle>,
}

impl<'a> Local<'a> {
    pub fn new(folder: &'a RunFolder) -> Self {
        Self { folder, children: Vec::new() }
    }

    fn file(&self, job: &Job, extension: &str) -> PathBuf {
        self.folder.jobs().join(format!("{}.{extension}", job.name))
    }

    fn start(&mut self, job: &Job) -> Result<String> {
        let mut pid_file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(self.file(job, "pid"))?
            .into_file();
        pid_file.lock()?;
        pid_file.set_len(0)?;
        let output = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(self.file(job, "out"))?
            .into_file();
        let child = duct::cmd!("bash", self.folder.script(job), self.folder.root())
            .full_env(super::inherited_variables())
            .stdin_file(pid_file.try_clone()?)
            .stderr_to_stdout()
            .stdout_file(output)
            .unchecked()
            // In a group of its own, the terminal's signals don't reach it.
            .before_spawn(|command| Ok(_ = command.process_group(0)))
            .start()?;
        let pid = child.pids()[0].to_string();
        pid_file.write_all(pid.as_bytes())?;
        self.children.push(child);
        Ok(pid)
    }
}

impl Scheduler for Local<'_> {
    fn check(&self, jobs: &[&Job]) -> Result<Vec<String>> {
        let plan = &self.folder.plan;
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

    fn queue(&mut self) -> Result<HashMap<String, Queued>> {
        self.children.retain(|child| matches!(child.try_wait(), Ok(None)));
        let running = |job: &Job| {
            let path = self.file(job, "pid");
            let is_held = matches!(
                std::fs::File::open(&path).ok()?.try_lock_shared(),
                Err(TryLockError::WouldBlock)
            );
            let id = std::fs::read_to_string(path).unwrap_or_default();
            is_held.then(|| {
                (
                    job.name.clone(),
                    Queued { id, state: "RUNNING".to_owned(), reason: String::new() },
                )
            })
        };
        Ok(self.folder.plan.jobs.iter().filter_map(running).collect())
    }

    fn submit(&mut self, job: &Job, _: &Lock) -> Result<String, SubmitError> {
        self.start(job).map_err(SubmitError::Refused)
    }

    fn cancel(&mut self, ids: &[&str]) -> Result<()> {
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
}
