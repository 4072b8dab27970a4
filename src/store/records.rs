//! Where a run stands at one moment, by the files that its jobs have written. It reads no log.
//!
//! Folders are listed, and no name is looked up before a listing has shown it: NFS remembers for up
//! to a minute that a name was missing, and each look-up is a request to Lustre's metadata server.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::attempt::{Attempt, Attempts, Record, read_unpacked, write_mark};
use super::folder::{CANCELLED, JOBS, RunFolder, STEPS};
use super::hosts::AllocationHosts;
use super::usage::{USAGE_FORMAT, Usage};
use crate::model::{Configuration, Job, SkipReason, Step, Trouble};
use crate::util::{Result, files};

const TROUBLE_FORMAT: u32 = 1;
/// The endings of names under `jobs/`.
const TROUBLE: &str = ".trouble";
const SKIP: &str = ".skip";
const USER: &str = ".user";
const USAGE: &str = ".usage";
const ALLOWANCE: &str = ".allowance";
/// In the place of a configuration's id.
const EVERY_TEST: &str = "all";

pub struct Records<'a> {
    pub(super) folder: &'a RunFolder,
    /// None where only one step is asked for, whose folder is known to be there.
    step_folders: Option<BTreeSet<String>>,
    /// The files under `jobs/`, by the names that they had before any was gzipped.
    job_files: BTreeMap<String, String>,
    hosts: Mutex<HashMap<String, Arc<AllocationHosts>>>,
}

pub enum StepState {
    Open,
    Skipped,
    Finished(Attempt),
}

impl RunFolder {
    pub fn records(&self) -> Result<Records<'_>> {
        let step_folders = Some(files::names_in(&self.root().join(STEPS))?);
        Ok(Records { step_folders, ..self.job_records()? })
    }

    /// Without the listing of all steps.
    pub fn job_records(&self) -> Result<Records<'_>> {
        let names =
            files::names_in(&self.jobs())?.into_iter().filter(|name| !name.starts_with('.'));
        let job_files = names.map(|name| (name.trim_end_matches(".gz").to_owned(), name)).collect();
        Ok(Records { folder: self, step_folders: None, job_files, hosts: Mutex::default() })
    }

    /// The steps that still need an attempt.
    pub fn open_steps(&self) -> Result<Vec<Step>> {
        let (records, mut open) = (self.records()?, Vec::new());
        for step in self.plan.steps() {
            open.extend(matches!(records.state(step)?, StepState::Open).then_some(step));
        }
        Ok(open)
    }

    pub fn missing_steps(&self) -> Result<usize> {
        Ok(self.open_steps()?.len())
    }

    /// Leaves word, before a job is handed over, that the plan may no longer be replaced, and
    /// among whose jobs it is to be found.
    pub fn note_submission(&self, job: &Job) -> Result<()> {
        write_mark(&self.jobs().join(format!("{}{USER}", files::own_user())))?;
        self.set_job_cancelled(job, false)?;
        if let Some(seconds) = job.launch.and_then(|limits| limits.seconds) {
            let node_seconds = format!("{}\n", seconds * u64::from(job.nodes));
            files::write(&self.jobs().join(format!("{}{ALLOWANCE}", job.name)), node_seconds)?;
        }
        write_mark(&self.jobs().join(format!("{}.submitted", job.name)))
    }

    /// Tells this one job, and whoever follows it, that it is to stop. The queue can't tell that of a
    /// script that runs in an allocation.
    pub fn set_job_cancelled(&self, job: &Job, is_cancelled: bool) -> Result<()> {
        self.set_mark(&format!("{JOBS}/{}.{CANCELLED}", job.name), is_cancelled)
    }

    /// For trouble that left the job no time to note it.
    pub fn note_trouble(&self, job: &Job, trouble: &Trouble) -> Result<()> {
        let mut stored = serde_json::json!(trouble);
        stored["format"] = TROUBLE_FORMAT.into();
        let name = format!("{}.{}{TROUBLE}", job.name, trouble.job_id);
        files::write_json(&self.jobs().join(name), &stored)
    }

    /// Tells the jobs to start no more steps of this configuration, or with None, of any.
    pub fn skip(&self, configuration: Option<&Configuration>) -> Result<()> {
        let id = configuration.map_or(EVERY_TEST, |configuration| &configuration.id);
        write_mark(&self.jobs().join(format!("{id}{SKIP}")))
    }
}

impl Records<'_> {
    pub(super) fn attempts(&self, step: Step) -> Result<Option<Attempts>> {
        let id = self.folder.plan.step_id(step);
        let is_there = self.step_folders.as_ref().is_none_or(|folders| folders.contains(&id));
        is_there.then(|| Attempts::list(self.folder.step_folder(step))).transpose()
    }

    pub(super) fn latest_attempt(&self, step: Step) -> Result<Option<Attempt>> {
        self.attempts(step)?.map_or(Ok(None), |attempts| attempts.latest())
    }

    pub fn state(&self, step: Step) -> Result<StepState> {
        Ok(match self.latest_attempt(step)?.filter(Attempt::is_final) {
            Some(attempt) => StepState::Finished(attempt),
            None if self.skip_reason(step).is_some() => StepState::Skipped,
            None => StepState::Open,
        })
    }

    /// Why the step is not to run, if it has not finished.
    pub fn skip_reason(&self, step: Step) -> Option<SkipReason> {
        let is_marked = self.is_marked(&self.folder.plan.configuration(step).id);
        let of_run = self.has_failed_fast().then_some(SkipReason::FailFast);
        is_marked.then_some(SkipReason::FailsAlike).or(of_run)
    }

    pub fn is_cancelled(&self, job: &Job) -> bool {
        self.job_files.contains_key(&format!("{}.{CANCELLED}", job.name))
    }

    pub fn has_failed_fast(&self) -> bool {
        self.is_marked(EVERY_TEST)
    }

    fn is_marked(&self, id: &str) -> bool {
        self.job_files.contains_key(&format!("{id}{SKIP}"))
    }

    /// But for the marks of the configurations that are not wanted.
    pub(super) fn skip_no_more(&self, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        let tests = self.folder.plan.configurations.iter().enumerate();
        let kept =
            tests.filter(|(at, _)| !is_wanted(*at)).map(|(_, it)| format!("{}{SKIP}", it.id));
        let kept = BTreeSet::from_iter(kept);
        let mut marks =
            self.job_files.iter().filter(|(name, _)| name.ends_with(SKIP) && !kept.contains(*name));
        Ok(marks.try_for_each(|(_, file)| fs_err::remove_file(self.folder.jobs().join(file)))?)
    }

    fn job_files_ending(&self, ending: &str) -> impl Iterator<Item = PathBuf> {
        let files = self.job_files.iter().filter(move |(name, _)| name.ends_with(ending));
        files.map(|(_, file)| self.folder.jobs().join(file))
    }

    /// A file that is damaged costs only its line of the report.
    pub fn troubles(&self) -> Vec<Trouble> {
        let read =
            |file: PathBuf| files::parse_stored(&read_unpacked(&file).ok()?, TROUBLE_FORMAT).ok();
        self.job_files_ending(TROUBLE).filter_map(read).collect()
    }

    /// Of every launch of its jobs that has started, the earliest first.
    pub fn usage(&self) -> Vec<Usage> {
        let read =
            |file: PathBuf| files::parse_stored(&read_unpacked(&file).ok()?, USAGE_FORMAT).ok();
        let mut all = Vec::<Usage>::from_iter(self.job_files_ending(USAGE).filter_map(read));
        all.sort_by_key(|usage| (usage.started, usage.until));
        all
    }

    /// The node-seconds that the latest launch of this job may use, if it was given a share of a budget.
    pub fn allowance(&self, job: &str) -> Option<f64> {
        self.text_of(&format!("{job}{ALLOWANCE}"))?.trim().parse().ok()
    }

    /// Of every attempt at the step.
    pub fn attempt_records(&self, step: Step) -> Result<Vec<Record>> {
        let Some(attempts) = self.attempts(step)? else { return Ok(Vec::new()) };
        let record = |number| attempts.open(number).map(|attempt| attempt.record).transpose();
        attempts.numbers().into_iter().filter_map(record).collect()
    }

    /// The names of the jobs that have a file with this extension.
    pub fn jobs_with(&self, extension: &str) -> impl Iterator<Item = &str> {
        self.job_files
            .keys()
            .filter_map(move |name| name.strip_suffix(extension)?.strip_suffix('.'))
    }

    /// It tells without reading a file whether there is news.
    pub fn trouble_count(&self) -> usize {
        self.job_files_ending(TROUBLE).count()
    }

    /// The ids of the users who have submitted its jobs.
    pub fn users(&self) -> impl Iterator<Item = u32> {
        self.job_files.keys().filter_map(|name| name.strip_suffix(USER)?.parse().ok())
    }

    /// What the job with this id has printed, if its node could write here.
    pub fn output_of(&self, job: &Job, id: &str) -> Option<String> {
        self.text_of(&format!("{}.{id}.out", job.name))
    }

    pub(super) fn text_of(&self, name: &str) -> Option<String> {
        let bytes = read_unpacked(&self.folder.jobs().join(self.job_files.get(name)?));
        Some(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    pub fn hosts(&self, allocation: &str) -> Arc<AllocationHosts> {
        let read = || {
            let file = |when| self.text_of(&format!("{allocation}.{when}"));
            Arc::new(AllocationHosts::parse(["before", "after"].map(file)))
        };
        let mut known = self.hosts.lock().expect("reading hosts doesn't panic");
        Arc::clone(known.entry(allocation.to_owned()).or_insert_with(read))
    }

    /// Asks for another attempt at each step whose record is damaged, as a job's script might take
    /// that record for whole. Returns those records.
    pub fn supersede_damaged(&self) -> Result<Vec<PathBuf>> {
        let mut damaged = Vec::new();
        for step in self.folder.plan.steps() {
            let attempt = self.latest_attempt(step)?;
            if let Some(attempt) = attempt.filter(|it| it.has_damaged_record && !it.is_superseded())
            {
                attempt.ask_for_retry()?;
                damaged.push(attempt.file("json"));
            }
        }
        Ok(damaged)
    }
}
