//! A run folder: its plan, its steps' attempts, and the marks that say where it stands.

use std::collections::BTreeSet;
use std::fs::TryLockError;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::attempt::{Attempts, Record, write_mark};
use super::format1;
use crate::model::{Image, ImageRun, Job, Plan, Provenance, Secrets, Step};
use crate::util::yaml::{self, Node};
use crate::util::{Error, ErrorKind, Result, WithContext, Written, files, interrupt};

const FORMAT: u32 = 2;
pub const PLAN_FILE: &str = "plan.json";
pub const SWEEP_FILE: &str = "sweep.yaml";
const SCRIPTS: &str = "scripts";
pub const JOBS: &str = "jobs";
pub const STEPS: &str = "steps";
pub const LOCK_FILE: &str = ".lock";
pub const CANCELLED: &str = "cancelled";
const ANSWERED: &str = "answered";
const OUT_OF_BUDGET: &str = "out-of-budget";
const FAIL_FAST: &str = "fail-fast";
/// Longer than one call to a scheduler may take.
const LOCK_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Serialize, Deserialize)]
pub struct RunFolder {
    #[serde(skip)]
    root: PathBuf,
    format: u32,
    fabricbench: String,
    /// Tells this run's jobs from all others in the queue.
    pub id: String,
    /// Of the folder that it was planned in. Moving a folder keeps its inode, and copying doesn't.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) inode: Option<u64>,
    pub created: String,
    /// A line for the shell that runs the same sweep afresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    pub plan: Plan,
    /// Whether release 0.1.0 wrote it, which noted neither which files are ours nor whether the result was given.
    #[serde(skip)]
    pub is_of_first_release: bool,
    #[serde(skip)]
    secrets: OnceLock<Secrets>,
    #[serde(skip)]
    provenance: OnceLock<Arc<Provenance>>,
}

/// Held while deciding what to submit. A child that is given the file keeps holding it.
pub struct FolderLock(pub std::fs::File);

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
            inode: None,
            created: now.to_string(),
            command,
            plan,
            is_of_first_release: false,
            secrets: OnceLock::new(),
            provenance: OnceLock::new(),
        }
    }

    pub fn is_at(path: &Path) -> bool {
        path.join(PLAN_FILE).is_file()
    }

    pub fn open(path: &Path) -> Result<Self> {
        if !Self::is_at(path) {
            return Err(Error::new(format!(
                "{} is not a run folder: it has no {PLAN_FILE}",
                path.display()
            ))
            .hint("name the folder that `fabricbench plan` or `run` wrote"));
        }
        let file = path.join(PLAN_FILE);
        let json = fs_err::read(&file)?;
        let mut folder = Self::parse(&json, path).context(file.display())?;
        if !folder.plan.is_sound() {
            return Err(
                Error::new(format!("{} is damaged", file.display())).hint("restore it from a copy")
            );
        }
        folder.root = files::absolute(path);
        Ok(folder)
    }

    fn parse(json: &[u8], root: &Path) -> Result<Self> {
        if files::stored_format(json, FORMAT)? == FORMAT {
            return serde_json::from_slice(json).map_err(files::damaged);
        }
        let document = format1::to_format2(json).map_err(files::damaged)?;
        let mut folder: Self = serde_json::from_value(document).map_err(files::damaged)?;
        folder.is_of_first_release = folder.fabricbench == format1::FIRST_RELEASE;
        if folder.is_of_first_release {
            format1::relabel(&mut folder.plan, read_sweep(root).as_ref());
        }
        Ok(Self { format: FORMAT, fabricbench: env!("CARGO_PKG_VERSION").to_owned(), ..folder })
    }

    /// The run folders right within these folders that have begun a step, the latest first.
    pub fn newest_in<'p>(places: impl Iterator<Item = &'p Path>) -> Vec<PathBuf> {
        let places = BTreeSet::from_iter(places.map(files::absolute));
        let entries = places.iter().filter_map(|place| std::fs::read_dir(place).ok()).flatten();
        let dated =
            |path: PathBuf| Some((path.join(STEPS).metadata().ok()?.modified().ok()?, path));
        let mut all = Vec::from_iter(entries.flatten().filter_map(|entry| dated(entry.path())));
        all.sort_unstable();
        all.into_iter().rev().map(|(_, path)| path).filter(|path| Self::has_started(path)).collect()
    }

    pub fn has_started(path: &Path) -> bool {
        let has_entries = |folder| {
            std::fs::read_dir(path.join(folder)).is_ok_and(|mut entries| entries.next().is_some())
        };
        Self::is_at(path) && (has_entries(JOBS) || has_entries(STEPS))
    }

    /// Waits for any other process that is writing the plan or submitting. Some network file
    /// systems have no locks; there, Slurm's `singleton` still keeps a job from running twice.
    pub fn lock(root: &Path) -> Result<FolderLock> {
        Self::lock_within(root, LOCK_WAIT)
    }

    pub fn lock_within(root: &Path, limit: Duration) -> Result<FolderLock> {
        let path = root.join(LOCK_FILE);
        let file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)?
            .into_file();
        let start = Instant::now();
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            interrupt::check()?;
            if start.elapsed() > limit {
                return Err(Error::new(format!("another process keeps {} locked", path.display()))
                    .with_kind(ErrorKind::Transient)
                    .hint("resume or end the other `fabricbench run` of this folder"));
            }
            std::thread::sleep(interrupt::TICK);
        }
        Ok(FolderLock(file))
    }

    /// An error once the folder has been moved or deleted, as writing to its path would make it anew.
    pub fn check_in_place(&self) -> Result<()> {
        if Self::is_at(&self.root) {
            return Ok(());
        }
        let path = files::shown(&self.root).display();
        Err(Error::new(format!("the run folder {path} has been moved or deleted"))
            .hint("if it was moved, `fabricbench run` on its new path goes on with the run"))
    }

    pub fn is_writable(&self) -> bool {
        rustix::fs::access(&self.root, rustix::fs::Access::WRITE_OK).is_ok()
    }

    /// The id of the user who planned it.
    pub fn owner(&self) -> Option<u32> {
        self.root.join(PLAN_FILE).metadata().ok().map(|metadata| metadata.uid())
    }

    /// The folder's copy of its sweep, if someone has changed it.
    pub fn edited_sweep(&self) -> Option<PathBuf> {
        Written::open(&self.root).is_edited(SWEEP_FILE.as_ref()).then(|| self.root.join(SWEEP_FILE))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(&self.plan))
    }

    /// The records of the first attempt at each job's first and last step, which no retry changes.
    /// The last still tells the run's time once the first has been deleted to be run again.
    fn first_records(&self) -> impl Iterator<Item = Record> {
        let ends = self.plan.jobs.iter().flat_map(|job| [job.steps.first(), job.steps.last()]);
        ends.flatten()
            .filter_map(|step| Attempts::list(self.step_folder(*step)).ok()?.open(1).ok()?.record)
    }

    pub fn provenance(&self) -> &Provenance {
        self.provenance.get_or_init(|| {
            let records = Vec::from_iter(self.first_records());
            let planned: jiff::Timestamp = self.created.parse().unwrap_or_default();
            let started = records.iter().map(|record| record.started).min();
            let started =
                started.and_then(|second| jiff::Timestamp::from_second(second as i64).ok());
            Arc::new(Provenance {
                folder: self.root.clone(),
                // Copies of a plan that then ran apart have other records.
                execution: files::sha256(format!("{} {records:?}", self.id)),
                // Records have whole seconds, which can't order two runs in a row.
                time: started.map_or(planned, |started| started.max(planned)),
                command: self.command.clone(),
                shown_sweep: read_sweep(&self.root)
                    .and_then(|sweep| self.secrets().quote_sweep(&sweep)),
                troubles: self.job_records().map(|records| records.troubles()).unwrap_or_default(),
            })
        })
    }

    pub fn image_run<'a>(&'a self, image: &'a Image) -> ImageRun<'a> {
        ImageRun { provenance: self.provenance(), plan: &self.plan, secrets: self.secrets(), image }
    }

    pub fn script(&self, job: &Job, extension: &str) -> PathBuf {
        self.root.join(script_within(job, extension))
    }

    /// The same run with only these jobs, each made for one launch. It is for following, and never written.
    pub fn with_jobs(&self, jobs: impl Iterator<Item = Job>) -> Self {
        let mut part = self.clone();
        part.plan.jobs = jobs.map(|job| Job { launch: Some(Default::default()), ..job }).collect();
        part
    }

    pub fn jobs(&self) -> PathBuf {
        self.root.join(JOBS)
    }

    /// The job's name in the queue, as its script has it. Ids can be reused, so jobs are found by this.
    pub fn queue_name(&self, job: &Job) -> String {
        format!("{}.{}.{}", self.plan.name, job.name, self.id)
    }

    /// What follows that name if this folder is a copy, which is a run of its own. Otherwise nothing.
    pub fn copy_suffix(&self) -> String {
        match (self.inode, inode_of(&self.root)) {
            (Some(planned), Some(now)) if planned != now => format!("-{now:x}"),
            _ => String::new(),
        }
    }

    pub fn step_folder(&self, step: Step) -> PathBuf {
        self.root.join(STEPS).join(self.plan.step_id(step))
    }

    /// Tells its jobs, and whoever follows them, to stop at the first step that fails.
    pub fn set_fail_fast(&self, fails_fast: bool) -> Result<()> {
        self.set_mark(FAIL_FAST, fails_fast)
    }

    pub fn fails_fast(&self) -> bool {
        self.root.join(FAIL_FAST).exists()
    }

    /// Tells a process that follows this run to submit no more.
    pub fn set_cancelled(&self, is_cancelled: bool) -> Result<()> {
        self.set_mark(CANCELLED, is_cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        self.root.join(CANCELLED).exists()
    }

    /// Notes whether its budget, as it now stands, has been used up with steps still to run.
    pub fn set_out_of_budget(&self, is_out: bool) -> Result<()> {
        self.set_mark(OUT_OF_BUDGET, is_out)
    }

    pub fn is_out_of_budget(&self) -> bool {
        self.root.join(OUT_OF_BUDGET).exists()
    }

    /// Notes whether the result, as it now stands, has been given.
    pub fn set_answered(&self, is_answered: bool) -> Result<()> {
        self.set_mark(ANSWERED, is_answered)
    }

    /// Of a run that has no steps left.
    pub fn is_answered(&self) -> bool {
        self.is_of_first_release || self.has_been_answered()
    }

    /// It was finished then, whatever has been tidied away since.
    pub fn has_been_answered(&self) -> bool {
        self.root.join(ANSWERED).exists()
    }

    /// Since a job last began a step.
    pub fn idle_time(&self) -> Option<Duration> {
        let changed = self.root.join(STEPS).metadata().ok()?.modified().ok()?;
        Some(changed.elapsed().unwrap_or_default())
    }

    pub(super) fn set_mark(&self, name: &str, is_set: bool) -> Result<()> {
        let file = self.root.join(name);
        match (is_set, file.exists()) {
            (true, false) => write_mark(&file),
            // Another process that follows the run may be doing the same.
            (false, true) => fs_err::remove_file(&file)
                .or_else(|error| if file.exists() { Err(error.into()) } else { Ok(()) }),
            _ => Ok(()),
        }
    }
}

pub fn script_within(job: &Job, extension: &str) -> PathBuf {
    Path::new(SCRIPTS).join(format!("{}.{extension}", job.name))
}

pub fn inode_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.ino())
}

fn read_sweep(root: &Path) -> Option<Node> {
    yaml::read_file(&root.join(SWEEP_FILE)).ok()
}
