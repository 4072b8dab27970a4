//! Writing a plan and its scripts into a folder, without replacing a file that is not ours.

use std::path::{Path, PathBuf};

use super::folder::{LOCK_FILE, PLAN_FILE, RunFolder, STEPS, SWEEP_FILE, inode_of, script_within};
use super::format1;
use crate::model::Job;
use crate::util::{Error, Result, Written, files};

/// What turns jobs into scripts.
pub trait ScriptWriter {
    /// Of its scripts' files.
    fn extension(&self) -> &'static str;

    fn render(&self, folder: &RunFolder, job: &Job) -> Result<String>;
}

impl RunFolder {
    /// Refuses a folder that holds anything but a plan of ours that was never started.
    pub fn check_free(path: &Path) -> Result<()> {
        let taken = |why: &str| {
            Err(Error::new(format!("{} is not empty{why}", path.display()))
                .hint("choose a new or empty folder with -o"))
        };
        let is_lock = |entry: &fs_err::DirEntry| entry.file_name() == LOCK_FILE;
        let has_files =
            path.exists() && !fs_err::read_dir(path)?.flatten().all(|entry| is_lock(&entry));
        if !Self::is_at(path) {
            let is_cut_short = Written::is_kept_in(path) && path.join(LOCK_FILE).exists();
            return if has_files && !is_cut_short { taken("") } else { Ok(()) };
        }
        if Self::open(path).is_err() {
            return taken(&format!(
                ", and its {PLAN_FILE} is not one that this fabricbench can read"
            ));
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

    /// Writes the scripts, then the plan, whose presence says that the rest is there. Of an earlier
    /// plan it removes the files that we wrote, and no other. `sweep` is None to keep the folder's own.
    pub fn write(&mut self, sweep: Option<&[u8]>, scripts: &dyn ScriptWriter) -> Result<()> {
        let mut written = Written::open(self.root());
        if let Some(earlier) =
            Self::open(self.root()).ok().filter(|stored| stored.is_of_first_release)
        {
            let extension = format1::script_extension(&earlier.plan);
            let paths = earlier.plan.jobs.iter().map(|job| script_within(job, extension));
            paths
                .chain([SWEEP_FILE.into()])
                .for_each(|path| written.adopt(&path, PLAN_FILE.as_ref()));
        }
        self.plan
            .jobs
            .iter()
            .try_for_each(|job| written.check(&script_within(job, scripts.extension())))?;
        if let Some(bytes) = sweep {
            if !written.holds(SWEEP_FILE.as_ref(), bytes) {
                written.check(SWEEP_FILE.as_ref())?;
            }
            if Self::is_at(self.root()) {
                fs_err::remove_file(self.root().join(PLAN_FILE))?;
            }
            written.remove_all()?;
            self.inode = inode_of(self.root());
            written.write(SWEEP_FILE.as_ref(), bytes, false)?;
        }
        self.write_jobs(&self.plan.jobs, written, scripts)
    }

    /// Leaves the earlier jobs' scripts as they are.
    pub fn add_jobs(&mut self, jobs: Vec<Job>, scripts: &dyn ScriptWriter) -> Result<()> {
        let first = self.plan.jobs.len();
        self.plan.jobs.extend(jobs);
        self.write_jobs(&self.plan.jobs[first..], Written::open(self.root()), scripts)
    }

    /// The script that launches a job. One for a single launch is written now, beside its output.
    pub fn script_to_launch(&self, job: &Job, scripts: &dyn ScriptWriter) -> Result<PathBuf> {
        if job.launch.is_none() {
            return Ok(self.script(job, scripts.extension()));
        }
        let file = self.jobs().join(format!("{}.{}", job.name, scripts.extension()));
        files::write_executable(&file, scripts.render(self, job)?)?;
        Ok(file)
    }

    /// After a change of its budget, of which each script has its share. An edited script stays as it is.
    pub fn renew_scripts(&self, scripts: &dyn ScriptWriter) -> Result<()> {
        let written = Written::open(self.root());
        let is_ours = |job: &&Job| written.check(&script_within(job, scripts.extension())).is_ok();
        let jobs = Vec::from_iter(self.plan.jobs.iter().filter(is_ours).cloned());
        self.write_jobs(&jobs, written, scripts)
    }

    /// After a change of its labels.
    pub fn write_plan(&self) -> Result<()> {
        files::write_json(&self.root().join(PLAN_FILE), self)
    }

    fn write_jobs(
        &self,
        jobs: &[Job],
        mut written: Written,
        scripts: &dyn ScriptWriter,
    ) -> Result<()> {
        // Slurm fails a job, without any log, if the folder for its output is missing.
        fs_err::create_dir_all(self.jobs())?;
        // NFS would hide it from us for a while if a node made it.
        fs_err::create_dir_all(self.root().join(STEPS))?;
        for job in jobs {
            written.write(
                &script_within(job, scripts.extension()),
                scripts.render(self, job)?.as_bytes(),
                true,
            )?;
        }
        self.write_plan()
    }
}
