//! Running job scripts on this machine.

use std::collections::HashMap;

use serde_json::json;

use super::interface::{
    Backend, Check, NodeRequest, Occasion, Submission, Topology, inherited_variables,
};
use super::process::{self, Script};
use super::script::ScriptTemplate;
use super::step_words::{apptainer_words, shell_words};
use crate::model::{
    Bootstrap, Capabilities, Cluster, Configuration, Container, Job, JobState, Plan, QueuedJob,
};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::{Error, Result, files};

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
        let plan = &folder.plan;
        TEMPLATE.render(folder, job, json!({"submit_with": "bash"}), |test, _| {
            [mpirun_words(plan, test), apptainer_words(plan, test, None)]
        })
    }
}

fn mpirun_words(plan: &Plan, test: &Configuration) -> String {
    let flags = shell_words(&plan.cluster.launcher_flags);
    match test.tasks().ranks() {
        1 => String::new(),
        ranks => format!("mpirun -n {ranks} --oversubscribe --bind-to none {flags}"),
    }
}

impl Backend for Local {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn check(&self, folder: &RunFolder, jobs: &[&Job]) -> Result<Vec<String>> {
        let plan = &folder.plan;
        let mut steps = jobs.iter().flat_map(|job| &job.steps);
        let has_ranks = steps.any(|step| plan.configuration(*step).tasks().ranks() > 1);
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
        let id = process::start(folder, job, self, inherited_variables(), "")?;
        Ok(Submission { id, avoids_nodes: false, nodes: None })
    }

    fn starter(&self, plan: &Plan, test: &Configuration, occasion: Occasion) -> [String; 2] {
        let mut mpirun = mpirun_words(plan, test);
        if files::own_user() == 0 {
            mpirun = mpirun.replacen("mpirun", "mpirun --allow-run-as-root", 1);
        }
        let image = if let Occasion::Script { image } = occasion { Some(image) } else { None };
        [mpirun, apptainer_words(plan, test, image)]
    }

    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        let queued = |Script { job, pid, .. }| (job, QueuedJob::new(pid, JobState::Running));
        Ok(process::running(folder)?.into_iter().map(queued).collect())
    }

    fn cancel(&self, _: &Cluster, ids: &[&str]) -> Result<()> {
        for id in ids {
            if !process::stop(id)? {
                return Err(Error::new("the run is not on this machine")
                    .hint("cancel it where it was started"));
            }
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
