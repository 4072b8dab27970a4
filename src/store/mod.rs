//! The run folder: plain files, each written by rename, that hold a plan and all that came of it.
//!
//! Job scripts write into it too; `templates/job/script.sh.tera` is the other half of this format.

mod attempt;
mod hosts;
mod results;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::attempt::{Attempt, Outcome};
pub use self::hosts::Hosts;
pub use self::results::HOST_VERSIONS;
use crate::config::{Error, Result, WithContext, files};
use crate::sweep::{Job, Plan, Step};

const FORMAT: u32 = 1;
const PLAN: &str = "plan.json";
const SWEEP: &str = "sweep.yaml";
const SCRIPTS: &str = "scripts";
const JOBS: &str = "jobs";
const STEPS: &str = "steps";
const LOCK: &str = ".lock";
const CANCELLED: &str = "cancelled";

#[derive(Serialize, Deserialize)]
pub struct RunFolder {
    #[serde(skip)]
    root: PathBuf,
    format: u32,
    fabricbench: String,
    /// Tells this run's jobs from all others in the queue.
    pub id: String,
    pub created: String,
    /// A line for the shell that runs the same sweep afresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    pub plan: Plan,
}

/// Held while deciding what to submit. A child that is given the file keeps holding it.
pub struct Lock(pub std::fs::File);

impl RunFolder {
    /// A run that is not on disk yet.
    pub fn new(root: &Path, plan: Plan, command: Option<String>) -> Self {
        let (root, now) = (files::absolute(root), jiff::Timestamp::now());
        let id = files::sha256(format!("{} {now} {}", root.display(), std::process::id()))[..8]
            .to_owned();
        Self {
            root,
            format: FORMAT,
            fabricbench: env!("CARGO_PKG_VERSION").to_owned(),
            id,
            created: now.to_string(),
            command,
            plan,
        }
    }

    pub fn is_at(path: &Path) -> bool {
        path.join(PLAN).is_file()
    }

    pub fn open(path: &Path) -> Result<Self> {
        if !Self::is_at(path) {
            return Err(Error::new(format!(
                "{} is not a run folder: it has no {PLAN}",
                path.display()
            ))
            .hint("name the folder that `fabricbench plan` or `run` wrote"));
        }
        let file = path.join(PLAN);
        let folder: Self =
            files::parse_stored(&fs_err::read(&file)?, FORMAT).context(file.display())?;
        if !folder.plan.is_sound() {
            return Err(
                Error::new(format!("{} is damaged", file.display())).hint("restore it from a copy")
            );
        }
        Ok(Self { root: files::absolute(path), ..folder })
    }

    /// Refuses a folder that holds anything but a plan that was never started.
    pub fn check_free(path: &Path) -> Result<()> {
        if Self::has_started(path) {
            return Err(Error::new(format!(
                "{} holds a run that has been started",
                path.display()
            ))
            .hint(
                "choose another folder with -o, or carry on with `fabricbench run` on that folder",
            ));
        }
        let is_plan = Self::is_at(path) || path.join(LOCK).exists();
        if !is_plan && path.exists() && fs_err::read_dir(path)?.next().is_some() {
            return Err(Error::new(format!("{} is not empty", path.display()))
                .hint("choose a new or empty folder with -o"));
        }
        Ok(())
    }

    pub fn has_started(path: &Path) -> bool {
        let has_entries = |folder| {
            std::fs::read_dir(path.join(folder)).is_ok_and(|mut entries| entries.next().is_some())
        };
        Self::is_at(path) && (has_entries(JOBS) || has_entries(STEPS))
    }

    /// Writes the scripts, then the plan, whose presence says that the rest is there.
    pub fn write(
        &self,
        sweep: Option<&str>,
        mut script_of: impl FnMut(&Job) -> Result<String>,
    ) -> Result<()> {
        if sweep.is_some() && Self::is_at(&self.root) {
            fs_err::remove_file(self.root.join(PLAN))?;
        }
        for stale in std::fs::read_dir(self.root.join(SCRIPTS)).into_iter().flatten().flatten() {
            if stale
                .path()
                .extension()
                .is_some_and(|extension| extension == "sbatch" || extension == "sh")
            {
                fs_err::remove_file(stale.path())?;
            }
        }
        // Slurm fails a job, without any log, if the folder for its output is missing.
        fs_err::create_dir_all(self.jobs())?;
        for job in &self.plan.jobs {
            files::write_executable(&self.script(job), script_of(job)?)?;
        }
        sweep.iter().try_for_each(|text| files::write(&self.root.join(SWEEP), text))?;
        files::write_json(&self.root.join(PLAN), self)
    }

    /// Waits for any other process that is writing the plan or submitting. Some network file
    /// systems have no locks; there, Slurm's `singleton` still keeps a job from running twice.
    pub fn lock(root: &Path) -> Result<Lock> {
        fs_err::create_dir_all(root)?;
        let file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(root.join(LOCK))?
            .into_file();
        let _ = file.lock();
        Ok(Lock(file))
    }

    /// Jobs that `repeats: auto` has added don't make it another.
    pub fn has_plan(&self, plan: &Plan) -> bool {
        let mut own = self.plan.clone();
        if !own.looks.is_empty() {
            own.jobs.truncate(plan.jobs.len());
        }
        serde_json::to_vec(&own).ok() == serde_json::to_vec(plan).ok()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The sweep as its user wrote it.
    pub fn sweep_text(&self) -> Option<String> {
        crate::config::text::read(&self.root.join(SWEEP)).ok()
    }

    /// When its first step started, or else when it was planned.
    pub fn time(&self) -> jiff::Timestamp {
        let first_steps = self.plan.jobs.iter().filter_map(|job| job.steps.first());
        let starts =
            first_steps.filter_map(|step| Some(self.latest_attempt(*step).ok()??.record?.started));
        let planned = self.created.parse().unwrap_or_default();
        let started =
            starts.min().and_then(|second| jiff::Timestamp::from_second(second as i64).ok());
        // Records have whole seconds, which can't order two runs in a row.
        started.map_or(planned, |started| started.max(planned))
    }

    pub fn jobs(&self) -> PathBuf {
        self.root.join(JOBS)
    }

    pub fn script(&self, job: &Job) -> PathBuf {
        let is_local = self.plan.cluster.launcher == crate::sweep::Launcher::Local;
        self.root.join(SCRIPTS).join(format!(
            "{}.{}",
            job.name,
            if is_local { "sh" } else { "sbatch" }
        ))
    }

    /// The job's name in Slurm's queue. Ids can be reused, so jobs are found by this.
    pub fn queue_name(&self, job: &Job) -> String {
        format!("{}.{}.{}", self.plan.name, job.name, self.id)
    }

    pub fn latest_attempt(&self, step: Step) -> Result<Option<Attempt>> {
        Attempt::latest(&self.root.join(STEPS).join(self.plan.step_id(step)))
    }

    /// Leaves word, before a job is handed over, that the plan may no longer be replaced.
    pub fn note_submission(&self, job: &Job) -> Result<()> {
        files::write(
            &self.jobs().join(format!("{}.submitted", job.name)),
            format!("{:.0}\n", jiff::Timestamp::now()),
        )
    }

    /// Tells a process that follows this run to submit no more.
    pub fn set_cancelled(&self, is_cancelled: bool) -> Result<()> {
        match (is_cancelled, self.is_cancelled()) {
            (true, _) => files::write(&self.root.join(CANCELLED), ""),
            (false, true) => Ok(fs_err::remove_file(self.root.join(CANCELLED))?),
            (false, false) => Ok(()),
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.root.join(CANCELLED).exists()
    }
}
