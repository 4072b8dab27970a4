//! The run folder: plain files, each written by rename, that hold a plan and all that came of it.
//!
//! Job scripts write into it too; `templates/job/script.sh.tera` is the other half of this format.

mod attempt;
mod hosts;
mod judge;
mod names;
mod results;
mod step_path;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use self::attempt::Record;
pub use self::attempt::{Attempt, Outcome};
pub use self::hosts::Hosts;
pub use self::names::RunNames;
pub use self::results::HOST_VERSIONS;
pub use self::step_path::StepPath;
use crate::config::{Error, Result, WithContext, Written, files};
use crate::sweep::{Job, Plan, Secrets, Step};

const FORMAT: u32 = 1;
const PLAN: &str = "plan.json";
const SWEEP: &str = "sweep.yaml";
const SCRIPTS: &str = "scripts";
const JOBS: &str = "jobs";
const STEPS: &str = "steps";
const LOCK: &str = ".lock";
const CANCELLED: &str = "cancelled";
const ANSWERED: &str = "answered";
/// The release whose plans have every variable in their labels, and whose folders say neither which
/// files are ours nor whether their result was given.
const FIRST_RELEASE: &str = "0.1.0";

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
    #[serde(skip)]
    pub is_of_first_release: bool,
    #[serde(skip)]
    secrets: OnceLock<Secrets>,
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
            is_of_first_release: false,
            secrets: OnceLock::new(),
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
        let mut folder = Self { root: files::absolute(path), ..folder };
        if folder.fabricbench == FIRST_RELEASE {
            let sweep = folder.sweep_text();
            folder.plan.migrate_labels(sweep.as_deref());
            folder.fabricbench = env!("CARGO_PKG_VERSION").to_owned();
            folder.is_of_first_release = true;
        }
        Ok(folder)
    }

    /// Refuses a folder that holds anything but a plan of ours that was never started.
    pub fn check_free(path: &Path) -> Result<()> {
        let taken = |why: &str| {
            Err(Error::new(format!("{} is not empty{why}", path.display()))
                .hint("choose a new or empty folder with -o"))
        };
        let is_lock = |entry: &fs_err::DirEntry| entry.file_name() == LOCK;
        let has_files =
            path.exists() && !fs_err::read_dir(path)?.flatten().all(|entry| is_lock(&entry));
        if !Self::is_at(path) {
            let is_cut_short = Written::is_kept_in(path) && path.join(LOCK).exists();
            return if has_files && !is_cut_short { taken("") } else { Ok(()) };
        }
        if Self::open(path).is_err() {
            return taken(&format!(", and its {PLAN} is not one that this fabricbench can read"));
        }
        if Self::has_started(path) {
            return Err(Error::new(format!(
                "{} holds a run that has been started",
                path.display()
            ))
            .hint(
                "choose another folder with -o, or carry on with `fabricbench run` on that folder",
            ));
        }
        Ok(())
    }

    pub fn has_started(path: &Path) -> bool {
        let has_entries = |folder| {
            std::fs::read_dir(path.join(folder)).is_ok_and(|mut entries| entries.next().is_some())
        };
        Self::is_at(path) && (has_entries(JOBS) || has_entries(STEPS))
    }

    /// Writes the scripts, then the plan, whose presence says that the rest is there. Of an earlier
    /// plan it removes the files that we wrote, and no other. `sweep` is None to keep the folder's own.
    pub fn write(
        &self,
        sweep: Option<&str>,
        script_of: impl FnMut(&Job) -> Result<String>,
    ) -> Result<()> {
        let mut written = Written::open(&self.root);
        if let Some(earlier) = Self::open(&self.root).ok().filter(|own| own.is_of_first_release) {
            let scripts = earlier.plan.jobs.iter().map(|job| earlier.script_within(job));
            scripts.chain([SWEEP.into()]).for_each(|path| written.adopt(&path, PLAN.as_ref()));
        }
        self.plan.jobs.iter().try_for_each(|job| written.check(&self.script_within(job)))?;
        if let Some(text) = sweep {
            if !written.holds(SWEEP.as_ref(), text.as_bytes()) {
                written.check(SWEEP.as_ref())?;
            }
            if Self::is_at(&self.root) {
                fs_err::remove_file(self.root.join(PLAN))?;
            }
            written.remove_all()?;
            written.write(SWEEP.as_ref(), text.as_bytes(), false)?;
        }
        self.write_jobs(&self.plan.jobs, written, script_of)
    }

    /// Leaves the earlier jobs' scripts as they are.
    pub fn add_jobs(
        &mut self,
        jobs: Vec<Job>,
        mut script_of: impl FnMut(&Self, &Job) -> Result<String>,
    ) -> Result<()> {
        let first = self.plan.jobs.len();
        self.plan.jobs.extend(jobs);
        self.write_jobs(&self.plan.jobs[first..], Written::open(&self.root), |job| {
            script_of(self, job)
        })
    }

    fn write_jobs(
        &self,
        jobs: &[Job],
        mut written: Written,
        mut script_of: impl FnMut(&Job) -> Result<String>,
    ) -> Result<()> {
        // Slurm fails a job, without any log, if the folder for its output is missing.
        fs_err::create_dir_all(self.jobs())?;
        for job in jobs {
            written.write(&self.script_within(job), script_of(job)?.as_bytes(), true)?;
        }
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

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(&self.plan))
    }

    /// The sweep, with nothing left in it that may be a secret.
    pub fn shown_sweep(&self) -> Option<String> {
        self.secrets().quote_sweep(&self.sweep_text()?)
    }

    /// The sweep as its user wrote it.
    fn sweep_text(&self) -> Option<String> {
        crate::config::text::read(&self.root.join(SWEEP)).ok()
    }

    /// The records of each job's first attempt, which no retry changes.
    fn first_records(&self) -> impl Iterator<Item = Record> {
        let first_steps = self.plan.jobs.iter().filter_map(|job| job.steps.first());
        first_steps.filter_map(|step| Attempt::open(&self.step_folder(*step), 1).ok()?.record)
    }

    /// Whether they hold the same launches. Copies of a plan that then ran apart don't.
    pub fn is_same_run(&self, other: &Self) -> bool {
        self.id == other.id && self.first_records().eq(other.first_records())
    }

    /// When its first step started, or else when it was planned.
    pub fn time(&self) -> jiff::Timestamp {
        let starts = self.first_records().map(|record| record.started);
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
        self.root.join(self.script_within(job))
    }

    fn script_within(&self, job: &Job) -> PathBuf {
        let is_local = self.plan.cluster.launcher == crate::sweep::Launcher::Local;
        Path::new(SCRIPTS).join(format!("{}.{}", job.name, if is_local { "sh" } else { "sbatch" }))
    }

    /// The job's name in Slurm's queue. Ids can be reused, so jobs are found by this.
    pub fn queue_name(&self, job: &Job) -> String {
        format!("{}.{}.{}", self.plan.name, job.name, self.id)
    }

    fn step_folder(&self, step: Step) -> PathBuf {
        self.root.join(STEPS).join(self.plan.step_id(step))
    }

    pub fn latest_attempt(&self, step: Step) -> Result<Option<Attempt>> {
        Attempt::latest(&self.step_folder(step))
    }

    /// The steps that still need an attempt. It reads no log.
    pub fn missing_steps(&self) -> Result<usize> {
        self.plan.steps().try_fold(0, |count, step| {
            let is_done = self.latest_attempt(step)?.is_some_and(|attempt| attempt.is_final());
            Ok(count + usize::from(!is_done))
        })
    }

    /// Asks for another attempt at each step that failed or was invalid.
    pub fn retry_failed(&self) -> Result<()> {
        for step in self.plan.steps() {
            let Some(attempt) = self.latest_attempt(step)?.filter(Attempt::is_final) else {
                continue;
            };
            if !self.result(step, &attempt, &self.root).status().is_usable() {
                attempt.ask_for_retry()?;
            }
        }
        Ok(())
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
        self.set_mark(CANCELLED, is_cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        self.root.join(CANCELLED).exists()
    }

    /// Notes whether the result, as it now stands, has been given.
    pub fn set_answered(&self, is_answered: bool) -> Result<()> {
        self.set_mark(ANSWERED, is_answered)
    }

    /// Of a run that has no steps left.
    pub fn is_answered(&self) -> bool {
        self.is_of_first_release || self.root.join(ANSWERED).exists()
    }

    fn set_mark(&self, name: &str, is_set: bool) -> Result<()> {
        let file = self.root.join(name);
        match (is_set, file.exists()) {
            (true, false) => files::write(&file, ""),
            // Another process that follows the run may be doing the same.
            (false, true) => fs_err::remove_file(&file)
                .or_else(|error| if file.exists() { Err(error.into()) } else { Ok(()) }),
            _ => Ok(()),
        }
    }
}
