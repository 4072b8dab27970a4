//! A step by hand: a shell in its image, or its command as a line to paste.

use std::path::Path;

use super::images::{check_built, check_unchanged};
use super::place::{self, Chosen, Place};
use super::request::SweepRequest;
use crate::backend::{Masks, Occasion, backend_of, command_line};
use crate::model::{Configuration, Job, KILL_GRACE, Layout, Plan};
use crate::store::RunFolder;
use crate::util::{Error, Result, text, variables};

/// Minutes for unpacking an image, beside a test's own time-out.
const SETUP_MINUTES: u64 = 10;
const MAX_LISTED: usize = 8;
/// An image need not have bash.
const ANY_SHELL: [&str; 3] = ["sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"];

/// The selected tests of a sweep or a run.
pub struct SelectedTests {
    pub plan: Plan,
    /// Places among the plan's configurations.
    places: Vec<usize>,
}

/// What starts a shell or a command on one node.
pub struct ShellStart {
    pub line: String,
    /// Where it goes, if there was a choice.
    pub note: Option<String>,
}

pub struct Lines {
    pub lines: Vec<(String, Masks)>,
    /// Why they are not for this shell's allocation, if it is in one.
    pub note: Option<String>,
}

impl SelectedTests {
    pub fn load(request: &SweepRequest) -> Result<Self> {
        let plan = match request.names_folder() {
            true if request.is_for_new_run() => {
                return Err(Error::new("a run folder's plan is fixed")
                    .hint("leave out --cluster and --image, or name the sweep"));
            }
            true => RunFolder::open(Path::new(&request.sweep))?.plan,
            false => request.load()?.plan()?,
        };
        let selected = request.only.in_plan(&plan)?;
        Ok(Self { places: (0..selected.len()).filter(|at| selected[*at]).collect(), plan })
    }

    pub fn tests(&self) -> impl Iterator<Item = &Configuration> {
        self.places.iter().map(|at| &self.plan.configurations[*at])
    }

    fn place(&self, jobs: &[Job], place: Place) -> Result<Chosen> {
        place::for_plan(&self.plan, jobs, place, false)
    }

    /// For each test, a line for this shell, and its masks.
    pub fn lines(&self, place: Place, shown: &[String]) -> Result<Lines> {
        let jobs = Vec::from_iter(self.tests().map(|test| self.plan.job_for(test)));
        let Chosen { allocation, note, .. } = self.place(&jobs, place)?;
        let is_in_allocation = allocation.is_some();
        let line = |test| {
            let masks = Masks::of(&self.plan, test, shown);
            let occasion = match is_in_allocation {
                true => Occasion::Allocation { has_terminal: false },
                false => prompt_for(test),
            };
            let line =
                command_line(backend_of(&self.plan.cluster)?, &self.plan, test, occasion, &masks);
            Ok((without_own_settings(line), masks))
        };
        Ok(Lines {
            lines: self.tests().map(line).collect::<Result<_>>()?,
            note: note.filter(|_| !is_in_allocation),
        })
    }

    /// The one environment that the selected tests share.
    pub fn test_to_enter(&self) -> Result<&Configuration> {
        let mut distinct: Vec<&Configuration> = Vec::new();
        for test in self.tests() {
            let is_alike = |other: &&Configuration| {
                (other.image, &other.env, &other.unset, other.node())
                    == (test.image, &test.env, &test.unset, test.node())
            };
            if distinct.len() <= MAX_LISTED && !distinct.iter().any(is_alike) {
                distinct.push(test);
            }
        }
        if let [_] = distinct[..] {
            // Of tests with GPUs and without, one with.
            return Ok(self.tests().max_by_key(|test| test.gpus()).unwrap_or(distinct[0]));
        }
        let flag = |test: &&Configuration| {
            format!("--only {}", text::shell_word(&self.plan.pattern_of(test)))
        };
        Err(Error::new(
            "these tests differ in their image or their variables, and a shell has one of each",
        )
        .excerpt(distinct.iter().take(MAX_LISTED).map(flag))
        .hint("choose one with --only, or see all their commands with --print"))
    }

    /// Without a `command`, it is a shell.
    pub fn start(
        &self,
        command: &[String],
        place: Place,
        minutes: u64,
        has_terminal: bool,
    ) -> Result<ShellStart> {
        let (plan, test) = (&self.plan, self.test_to_enter()?);
        check_built(&plan.images[test.image])?;
        check_unchanged(&plan.images[test.image])?;
        if let Some(name) = plan.passed_secrets().find(|name| std::env::var_os(name).is_none()) {
            return Err(Error::new(format!(
                "the step gets {name} from the shell, and this shell has not set it"
            ))
            .hint("export it"));
        }
        let one_rank = Configuration {
            layout: Layout { nodes: 1, ranks_per_node: 1, ..test.layout },
            min_gpus: test.gpus().unwrap_or(0),
            command: if command.is_empty() {
                ANY_SHELL.map(String::from).to_vec()
            } else {
                command.to_vec()
            },
            ..test.clone()
        };
        let chosen = self.place(&[plan.job_for(&one_rank)], place)?;
        let occasion = match chosen.allocation {
            Some(_) => Occasion::Allocation { has_terminal },
            None => Occasion::Prompt { minutes, has_terminal },
        };
        let line =
            command_line(backend_of(&plan.cluster)?, plan, &one_rank, occasion, &Masks::default());
        Ok(ShellStart { line: without_own_settings(line), note: chosen.note })
    }
}

fn prompt_for(test: &Configuration) -> Occasion<'static> {
    let minutes = (test.timeout_seconds + KILL_GRACE).div_ceil(60) + SETUP_MINUTES;
    Occasion::Prompt { minutes, has_terminal: false }
}

/// For a login shell anywhere, with nothing in it that may be a secret.
pub fn shared_line(plan: &Plan, test: &Configuration) -> Option<String> {
    let (backend, masks) = (backend_of(&plan.cluster).ok()?, Masks::of(plan, test, &[]));
    Some(command_line(backend, plan, test, prompt_for(test), &masks))
}

/// This shell's settings of NCCL and the like reach no step, so they don't reach this either.
fn without_own_settings(line: String) -> String {
    let unset = variables::tuning_in_shell()
        .into_iter()
        .map(|name| format!("-u {} ", text::shell_word(&name)));
    match String::from_iter(unset) {
        unset if unset.is_empty() => line,
        unset => format!("env {unset}{}", line.strip_prefix("env ").unwrap_or(&line)),
    }
}
