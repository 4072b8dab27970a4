//! Calling Slurm's commands, and reading their complaints.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use duct::Expression;

use crate::backend::interface::inherited_variables;
use crate::model::{Cluster, SlurmKey};
use crate::util::process::{ProgramEnd, run_within};
use crate::util::{Error, ErrorKind, Result, interrupt, trace};

/// The variables that say where the cluster is. But for PMIx's settings, any other `SLURM_*` is left
/// over from a job that we were started in, and would break the new job's steps.
pub const KEPT_VARIABLES: [&str; 5] =
    ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS", "SLURM_SACK_SOCKET"];

/// Users' defaults for sbatch that can't clash with a script's own lines, unless the sweep sets them too.
const USER_DEFAULTS: [&str; 6] =
    ["partition", "account", "qos", "reservation", "constraint", "wckey"];

/// What Slurm says while its controller is away or busy.
const CONTROLLER_COMPLAINTS: [&str; 4] = [
    "Unable to contact slurm controller",
    "Socket timed out",
    "Zero Bytes were transmitted",
    "in standby mode",
];

/// At MaxJobCount sbatch says this, and then keeps trying for minutes.
const RETRYING: &str = "sleeping and retrying";
/// The limits of a user, an account or a QOS all have `SubmitJob` in their names.
const FULL_QUEUE_COMPLAINTS: [&str; 3] = [RETRYING, "SubmitJob", "temporarily"];

/// Slurm's commands give up on a silent controller well within this, unless they hang themselves.
const CALL_LIMIT: Duration = Duration::from_secs(45);

pub struct SlurmCommand {
    program: &'static str,
    expression: Expression,
}

/// A command that failed. Only Slurm's own words are searched for a cause, never our message.
pub struct SlurmFailure {
    pub error: Error,
    complaint: String,
}

impl SlurmFailure {
    pub fn is_silent(&self) -> bool {
        self.complaint.is_empty()
    }

    pub fn says(&self, words: &str) -> bool {
        self.complaint.to_lowercase().contains(&words.to_lowercase())
    }
}

impl From<SlurmFailure> for Error {
    fn from(failure: SlurmFailure) -> Self {
        failure.error
    }
}

impl SlurmCommand {
    /// One that the caller's environment can't steer.
    pub fn new(
        cluster: &Cluster,
        program: &'static str,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let is_set = |name: &str| cluster.slurm.values.keys().any(|key| key.to_string() == name);
        let is_kept = |name: &str| match name.split_once('_') {
            Some(("SLURM", key)) if key.starts_with("PMIX_") => key != "PMIX_MAPPING_SERV",
            Some(("SLURM", _)) => KEPT_VARIABLES.contains(&name),
            Some(("SBATCH", key)) => USER_DEFAULTS
                .iter()
                .any(|option| option.eq_ignore_ascii_case(key) && !is_set(option)),
            Some(("SQUEUE" | "SCANCEL" | "SINFO" | "SRUN" | "SLURMD" | "PMI", _)) => false,
            Some(("PMIX", key)) => key.starts_with("MCA_"),
            _ => true,
        };
        let arguments = Vec::from_iter(arguments.into_iter().map(Into::into));
        trace::call(program, &arguments);
        let variables = inherited_variables().filter(|(name, _)| is_kept(&name.to_string_lossy()));
        // Its times are then in no zone.
        let time_format =
            (program == "scontrol").then(|| ("SLURM_TIME_FORMAT".into(), "%s".into()));
        let variables = variables.chain(time_format);
        Self { program, expression: duct::cmd(program, arguments).full_env(variables) }
    }

    pub fn with(self, change: impl FnOnce(Expression) -> Expression) -> Self {
        Self { expression: change(self.expression), ..self }
    }

    /// What it printed.
    pub fn output(self) -> Result<String, SlurmFailure> {
        let program = self.program;
        let unanswered = |error| SlurmFailure { error, complaint: String::new() };
        let is_retrying = |stderr: &[u8]| String::from_utf8_lossy(stderr).contains(RETRYING);
        let stderr = match run_within(&self.expression, CALL_LIMIT, is_retrying) {
            Ok(ProgramEnd::Exited(ended)) if ended.status.success() => {
                return Ok(String::from_utf8_lossy(&ended.stdout).into_owned());
            }
            Ok(ProgramEnd::Exited(ended)) => ended.stderr,
            Ok(ProgramEnd::GivenUp(stderr)) => stderr,
            Ok(ProgramEnd::Interrupted) => return Err(unanswered(interrupt::error())),
            Ok(ProgramEnd::TimedOut(limit)) => {
                let silence = format!("{program} gave no answer within {} s", limit.as_secs());
                return Err(unanswered(of_controller(silence)));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(unanswered(Error::new(format!("{program} is not installed here")).hint(
                    "run this on the cluster's login node, or set `launcher: local` under `cluster`",
                )));
            }
            Err(error) => return Err(unanswered(Error::from(error).context(program))),
        };
        let (stderr, prefix) = (String::from_utf8_lossy(&stderr), format!("{program}: error: "));
        let complaint =
            Vec::from_iter(stderr.lines().map(|line| line.trim().trim_start_matches(&prefix)))
                .join("; ");
        let (message, says) =
            (format!("{program}: {complaint}"), |words: &&str| complaint.contains(words));
        let error = if FULL_QUEUE_COMPLAINTS.iter().any(says) {
            Error::new(format!("Slurm's queue has no room for another job of yours ({message})"))
                .with_kind(ErrorKind::Transient)
                .hint("wait until some jobs have ended")
        } else if CONTROLLER_COMPLAINTS.iter().any(says) {
            of_controller(message)
        } else {
            Error::new(message).hint("-v shows the whole call, to try it by hand")
        };
        Err(SlurmFailure { error, complaint })
    }
}

fn of_controller(message: String) -> Error {
    Error::new(message)
        .with_kind(ErrorKind::Transient)
        .hint("check that the controller is up, with `scontrol ping`")
}

pub fn ask(cluster: &Cluster, program: &'static str, arguments: &[&str]) -> Result<String> {
    Ok(SlurmCommand::new(cluster, program, arguments).output()?)
}

/// `listed` is as sinfo prints it, with a star on the default partition.
pub fn is_chosen_partition(cluster: &Cluster, listed: &str) -> bool {
    let users_default = std::env::var("SBATCH_PARTITION").ok().filter(|name| !name.is_empty());
    match cluster.slurm.get(SlurmKey::Partition).or(users_default.as_deref()) {
        Some(chosen) => chosen.split(',').any(|one| one == listed.trim_end_matches('*')),
        None => listed.ends_with('*'),
    }
}

pub fn has_pyxis(cluster: &Cluster) -> Result<bool> {
    Ok(ask(cluster, "srun", &["--help"])?.contains("--container-image"))
}
