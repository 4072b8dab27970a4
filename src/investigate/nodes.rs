//! Running a survey's rounds, each as a run folder within the survey's own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Driver, unfinished};
use crate::analysis::nodes::{self, Node, Pair, Survey, Trial};
use crate::config::{Error, Result, WithContext, files, text};
use crate::launch::{self, Ending, topology};
use crate::measurement::Run;
use crate::store::RunFolder;
use crate::sweep::{Launcher, Plan};

pub const FILE: &str = "nodes.json";
const FORMAT: u32 = 1;
/// With two, a slow pair can't be pinned on either.
const FEWEST_NODES: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct Stored {
    format: u32,
    pub is_finished: bool,
    /// The list of nodes that was asked for.
    named: Option<String>,
    pub survey: Survey,
}

pub fn is_at(root: &Path) -> bool {
    root.join(FILE).is_file()
}

impl Stored {
    pub fn open(root: &Path) -> Result<Option<Self>> {
        let file = root.join(FILE);
        if !is_at(root) {
            return Ok(None);
        }
        let stored: Self =
            files::parse_stored(&fs_err::read(&file)?, FORMAT).context(file.display())?;
        let Survey { nodes, trials, .. } = &stored.survey;
        if trials.iter().flat_map(|trial| trial.pair).any(|node| node >= nodes.len()) {
            return Err(
                Error::new(format!("{} is damaged", file.display())).hint("restore it from a copy")
            );
        }
        Ok(Some(stored))
    }

    fn write(&self, root: &Path) -> Result<()> {
        files::write_json(&root.join(FILE), self)
    }

    fn plan_of(&self, plan: &Plan, pairs: &[Pair]) -> Plan {
        let names = |pair: &Pair| pair.map(|node| self.survey.nodes[node].name.as_str());
        plan.on_pairs(&Vec::from_iter(pairs.iter().map(names)))
    }

    /// Whether it was begun with this test and this list of nodes.
    fn is_of(&self, root: &Path, plan: &Plan, named: Option<&str>) -> bool {
        let first = RunFolder::open(&round_folder(root, 1)).ok();
        self.named.as_deref() == named
            && first.is_none_or(|first| {
                first.plan.is_same_as(&self.plan_of(plan, &self.survey.pairs(1)))
            })
    }
}

fn round_folder(root: &Path, round: usize) -> PathBuf {
    root.join(format!("round-{round}"))
}

/// Whether the folder holds this same survey, with rounds still to run.
pub fn is_interrupted(root: &Path, plan: &Plan, named: Option<&str>) -> bool {
    let stored = Stored::open(root).ok().flatten();
    stored.is_some_and(|stored| !stored.is_finished && stored.is_of(root, plan, named))
}

/// The survey that the folder holds, or else a new one of Slurm's nodes as they now are.
pub fn begin(
    root: &Path,
    plan: &Plan,
    named: Option<&str>,
    threshold_percent: f64,
) -> Result<Stored> {
    if plan.cluster.launcher != Launcher::Slurm {
        return Err(Error::new("there are no nodes to compare on the local launcher")
            .hint("set `launcher: slurm`"));
    }
    if !matches!(&plan.configurations[..], [only] if only.layout.nodes == 2) {
        return Err(Error::new("the sweep must have just one test, on one image and two nodes")
            .hint("give one benchmark, with `nodes: 2` and no lists"));
    }
    if let Some(mut stored) = Stored::open(root)? {
        if !stored.is_of(root, plan, named) {
            let message =
                format!("{} is a survey of other nodes, or with another test", root.display());
            return Err(Error::new(message).hint("choose another folder with -o"));
        }
        stored.survey.threshold_percent = threshold_percent;
        return Ok(stored);
    }
    if RunFolder::is_at(root) {
        return Err(Error::new(format!("{} is a sweep's run folder", root.display()))
            .hint("choose another with -o"));
    }
    RunFolder::check_free(root)?;
    let topology::Listing { nodes, left_out } = topology::list(&plan.cluster, named)?;
    if nodes.len() < FEWEST_NODES {
        return Err(Error::new(format!(
            "it takes {FEWEST_NODES} nodes or more, and {} can be had",
            nodes.len()
        ))
        .hint("only idle nodes are taken, unless --nodelist names them"));
    }
    let nodes = nodes.into_iter().map(|(name, switches)| Node { name, switches }).collect();
    let survey = Survey { threshold_percent, nodes, left_out, trials: Vec::new() };
    Ok(Stored { format: FORMAT, is_finished: false, named: named.map(String::from), survey })
}

/// Runs the rounds that have no trials yet. Each is stored as it ends, since the next follows from it.
pub fn run(
    root: &Path,
    mut stored: Stored,
    plan: &Plan,
    sweep: &str,
    driver: &mut dyn Driver,
) -> Result<Survey> {
    stored.write(root)?;
    let done = stored.survey.trials.last().map_or(0, |trial| trial.round);
    for round in done + 1..=stored.survey.rounds() {
        let pairs = stored.survey.pairs(round);
        if pairs.is_empty() || stored.is_finished {
            continue;
        }
        driver.say(format!("round {round}: {}", text::count(pairs.len(), "pair")));
        let own = stored.plan_of(plan, &pairs);
        let folder = launch::write_or_resume(&round_folder(root, round), own, sweep, None)?;
        let (folder, ending) = driver.run(folder)?;
        if !matches!(ending, Ending::Finished | Ending::GivenUp) {
            return Err(unfinished(&folder));
        }
        stored.survey.trials.extend(trials(root, round, &pairs, &folder)?);
        stored.is_finished = common_failure(&stored.survey).is_some();
        stored.write(root)?;
    }
    if let Some(failure) = common_failure(&stored.survey) {
        return Err(Error::new(format!("the test failed on every pair: {failure}"))
            .hint("that is no fault of a node; mend the test, and run it in a new folder"));
    }
    stored.is_finished = true;
    stored.write(root)?;
    Ok(stored.survey)
}

/// Why the first pair failed, if none has had a usable launch and no one node can be the cause.
fn common_failure(survey: &Survey) -> Option<&String> {
    let in_all = |node: &usize| survey.trials.iter().all(|trial| trial.pair.contains(node));
    let first = survey.trials.first().filter(|first| !first.pair.iter().any(in_all))?;
    let has_none = survey.trials.iter().all(|trial| trial.costs.is_empty());
    first.failures.first().filter(|_| has_none)
}

fn trials(root: &Path, round: usize, pairs: &[Pair], folder: &RunFolder) -> Result<Vec<Trial>> {
    let all_runs = |folder: &RunFolder| folder.results(files::shown(folder.root()));
    let (runs, first) = (all_runs(folder)?, all_runs(&RunFolder::open(&round_folder(root, 1))?)?);
    let mut typical = Vec::from_iter(first.iter().filter(|run| run.status().is_usable()));
    // With three nodes, the first round's one pair may have failed.
    if typical.is_empty() {
        typical.extend(&runs);
    }
    let lost = match runs.iter().any(Run::is_pending) {
        true => topology::out_of_service(&folder.plan.cluster)?,
        false => Default::default(),
    };
    let why_not_run = |configuration: usize| {
        let mut jobs = folder.plan.jobs.iter();
        let job = jobs.find(|job| job.steps[0].configuration == configuration);
        let node = job.and_then(|job| job.nodelist.iter().find_map(|own| lost.get_key_value(own)));
        node.map_or_else(
            || "its job would not run".to_owned(),
            |(node, state)| format!("{node} is {state}"),
        )
    };
    let trial = |pair: &Pair| Trial { round, pair: *pair, costs: Vec::new(), failures: Vec::new() };
    let mut trials = Vec::from_iter(pairs.iter().map(trial));
    for (run, cost) in runs.iter().zip(nodes::costs(&Vec::from_iter(&runs), &typical)) {
        let at = run.setting.as_ref().expect("it is a step").configuration;
        if run.status().is_usable() {
            // A command without metrics only passes or fails.
            trials[at].costs.push(if cost.is_finite() { cost } else { 0.0 });
        } else if run.is_pending() {
            trials[at].failures.push(why_not_run(at));
        } else {
            trials[at].failures.push(format!("{} ({})", run.cause(), run.source));
        }
    }
    Ok(trials)
}
