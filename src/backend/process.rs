//! Job scripts that run as our own child processes: on this machine, or as guests in an allocation.
//!
//! A script's standard input is its locked `.pid` file, so the lock is held for exactly as long as
//! the script lives, whatever becomes of the process that started it.

use std::ffi::OsString;
use std::fs::TryLockError;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process};

use crate::model::Job;
use crate::store::{RunFolder, ScriptWriter};
use crate::util::Result;

const PID: &str = "pid";

pub struct Script {
    pub job: String,
    pub pid: String,
    /// What its back end gave to `start`.
    pub note: String,
}

fn job_file(folder: &RunFolder, job: &str, extension: &str) -> PathBuf {
    folder.jobs().join(format!("{job}.{extension}"))
}

/// Returns its process id.
pub fn start(
    folder: &RunFolder,
    job: &Job,
    scripts: &dyn ScriptWriter,
    variables: impl Iterator<Item = (OsString, OsString)>,
    note: &str,
) -> Result<String> {
    let open = |extension| {
        let mut options = fs_err::OpenOptions::new();
        options.read(true).append(true).create(true).open(job_file(folder, &job.name, extension))
    };
    let mut pid_file = open(PID)?.into_file();
    pid_file.lock()?;
    pid_file.set_len(0)?;
    let child = duct::cmd!("bash", folder.script_to_launch(job, scripts)?, folder.root())
        .full_env(variables)
        .stdin_file(pid_file.try_clone()?)
        .stderr_to_stdout()
        .stdout_file(open("out")?.into_file())
        .unchecked()
        // In a group of its own, the terminal's signals don't reach it.
        .before_spawn(|command| Ok(_ = command.process_group(0)))
        .start()?;
    let pid = child.pids()[0].to_string();
    pid_file.write_all(format!("{pid} {note}").trim_end().as_bytes())?;
    // An ended script would otherwise stay as a zombie.
    std::thread::spawn(move || child.wait().map(drop));
    Ok(pid)
}

pub fn running(folder: &RunFolder) -> Result<Vec<Script>> {
    let script = |job: &str| {
        let path = job_file(folder, job, PID);
        let lock = std::fs::File::open(&path).ok()?.try_lock_shared();
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let (pid, note) = text.split_once(' ').unwrap_or((&text, ""));
        matches!(lock, Err(TryLockError::WouldBlock)).then(|| Script {
            job: job.to_owned(),
            pid: pid.to_owned(),
            note: note.to_owned(),
        })
    };
    Ok(folder.job_records()?.jobs_with(PID).filter_map(script).collect())
}

/// Whether that process of this machine is a job's script. On a shared file system, the lock may be
/// held by a process of another.
pub fn is_here(pid: &str) -> bool {
    let command_line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let command_line = String::from_utf8_lossy(&command_line);
    let is_script = |words: &[&str]| matches!(words, ["bash", script, root, ""] if Path::new(script).starts_with(root));
    !cfg!(target_os = "linux") || is_script(&Vec::from_iter(command_line.split('\0')))
}

/// Returns false if the script is not on this machine.
pub fn stop(pid: &str) -> Result<bool> {
    let Some(pid) = pid.parse().ok().and_then(Pid::from_raw).filter(|_| is_here(pid)) else {
        return Ok(false);
    };
    kill_process(pid, Signal::TERM).map_err(std::io::Error::from)?;
    Ok(true)
}
