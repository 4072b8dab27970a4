//! Running a node check's rounds, each as a run folder within the check's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::driver::{Driver, Ending, unfinished_run};
use super::folders;
use super::request::SweepRequest;
use crate::analysis::nodes::{
    ClusterNode, DEFAULT_NODE_THRESHOLD, LostNode, NodeCheck, Pair, Trial, costs,
};
use crate::backend::{NodeRequest, Topology, backend_of};
use crate::model::{NodeNeeds, Plan};
use crate::report::describe_left_out;
use crate::store::{RunFolder, RunNames};
use crate::sweep::Sweep;
use crate::util::{Error, Result, WithContext, files, text};

pub const FILE: &str = "nodes.json";
const FORMAT: u32 = 1;
/// Of its default folders.
const FOLDER_NAME: &str = "nodes";
/// With two, a slow pair can't be pinned on either.
const MIN_NODES: usize = 3;

#[derive(Serialize, Deserialize)]
pub struct StoredNodeCheck {
    format: u32,
    pub is_finished: bool,
    /// The list of nodes that was asked for.
    named: Option<String>,
    #[serde(rename = "survey")]
    pub node_check: NodeCheck,
}

pub fn is_at(root: &Path) -> bool {
    root.join(FILE).is_file()
}

impl StoredNodeCheck {
    pub fn open(root: &Path) -> Result<Option<Self>> {
        let file = root.join(FILE);
        if !is_at(root) {
            return Ok(None);
        }
        let stored: Self =
            files::parse_stored(&fs_err::read(&file)?, FORMAT).context(file.display())?;
        let NodeCheck { nodes, trials, lost, .. } = &stored.node_check;
        let in_pairs = trials.iter().flat_map(|trial| trial.pair);
        if in_pairs.chain(lost.iter().map(|lost| lost.node)).any(|node| node >= nodes.len()) {
            return Err(
                Error::new(format!("{} is damaged", file.display())).hint("restore it from a copy")
            );
        }
        Ok(Some(stored))
    }

    fn write(&self, root: &Path) -> Result<()> {
        files::write_json(&root.join(FILE), self)
    }

    fn plan_of(&self, plan: &Plan, pairs: &[Pair]) -> Result<Plan> {
        let names = |pair: &Pair| pair.map(|node| self.node_check.nodes[node].name.as_str());
        plan.on_pairs(&Vec::from_iter(pairs.iter().map(names)))
    }

    /// Whether it was begun with this test and this list of nodes.
    fn is_of(&self, root: &Path, plan: &Plan, named: Option<&str>) -> bool {
        let first = RunFolder::open(&round_folder(root, 1)).ok();
        self.named.as_deref() == named
            && first.is_none_or(|first| {
                self.plan_of(plan, &self.node_check.pairs(1))
                    .is_ok_and(|planned| first.plan.is_same_as(&planned))
            })
    }
}

/// A node check that knows its nodes, and has submitted nothing yet.
pub struct PreparedCheck<'a> {
    request: &'a SweepRequest,
    sweep: Sweep,
    pub plan: Plan,
    pub root: PathBuf,
    pub stored: StoredNodeCheck,
}

impl<'a> PreparedCheck<'a> {
    /// Picks up the latest check of the same kind, if that was interrupted.
    pub fn new(
        request: &'a SweepRequest,
        named: Option<&str>,
        threshold: Option<f64>,
    ) -> Result<Self> {
        let mut sweep = request.load()?;
        sweep.is_node_check = true;
        let plan = request.plan(&sweep)?;
        let root = request.output.clone().unwrap_or_else(|| {
            let names = RunNames::of(FOLDER_NAME);
            let interrupted =
                names.existing().into_iter().find(|path| is_interrupted(path, &plan, named));
            interrupted.unwrap_or_else(|| names.next())
        });
        let threshold = threshold.or(plan.configurations[0].threshold_percent);
        let stored = begin(&root, &plan, named, threshold.unwrap_or(DEFAULT_NODE_THRESHOLD))?;
        Ok(Self { request, sweep, plan, root, stored })
    }

    pub fn run(self, driver: &mut dyn Driver) -> Result<NodeCheck> {
        let mut sweep = self.request.with_built_images(self.sweep, driver)?;
        sweep.is_node_check = true;
        let plan = self.request.plan(&sweep)?;
        folders::register(FOLDER_NAME, &self.root, driver);
        sweep.warnings.iter().chain(&plan.notes).for_each(|warning| driver.warn(warning.clone()));
        run_rounds(&self.root, self.stored, &plan, &sweep.bytes, driver)
    }
}

fn round_folder(root: &Path, round: usize) -> PathBuf {
    root.join(format!("round-{round}"))
}

/// The run folder of each round that has trials.
pub fn round_folders(root: &Path, node_check: &NodeCheck) -> Vec<PathBuf> {
    let numbers = BTreeSet::from_iter(node_check.trials.iter().map(|trial| trial.round));
    numbers.into_iter().map(|round| round_folder(root, round)).collect()
}

/// Whether the folder holds this same node check, with rounds still to run.
fn is_interrupted(root: &Path, plan: &Plan, named: Option<&str>) -> bool {
    let stored = StoredNodeCheck::open(root).ok().flatten();
    stored.is_some_and(|stored| !stored.is_finished && stored.is_of(root, plan, named))
}

/// The node check that the folder holds, or else a new one of the cluster's nodes as they now are.
fn begin(
    root: &Path,
    plan: &Plan,
    named: Option<&str>,
    threshold_percent: f64,
) -> Result<StoredNodeCheck> {
    let backend = backend_of(&plan.cluster)?;
    if !backend.capabilities().has_queue {
        return Err(Error::new(format!(
            "there are no nodes to compare on the {} launcher",
            plan.cluster.launcher
        ))
        .hint("set `launcher: slurm`"));
    }
    if !matches!(&plan.configurations[..], [only] if only.layout.nodes == 2) {
        return Err(Error::new("the sweep must have just one test, on one image and two nodes")
            .hint("give one benchmark, with `nodes: 2` and no lists"));
    }
    if let Some(mut stored) = StoredNodeCheck::open(root)? {
        if !stored.is_of(root, plan, named) {
            let message = format!(
                "{} holds a check of other nodes, or one with another test",
                root.display()
            );
            return Err(Error::new(message).hint("choose another folder with -o"));
        }
        stored.node_check.threshold_percent = threshold_percent;
        return Ok(stored);
    }
    if RunFolder::is_at(root) {
        return Err(Error::new(format!("{} is a sweep's run folder", root.display()))
            .hint("choose another with -o"));
    }
    RunFolder::check_free(root)?;
    let request = NodeRequest { named, takes_busy: false, needs: NodeNeeds::of(&plan.jobs) };
    let Topology { nodes, left_out, .. } = backend.topology(&plan.cluster, &request)?;
    let nodes = nodes.into_iter().map(|(name, switches)| ClusterNode { name, switches }).collect();
    let mut node_check = NodeCheck::new(threshold_percent, nodes, left_out);
    node_check.leave_out_lone_nodes();
    if node_check.nodes.len() < MIN_NODES {
        return Err(Error::new(format!(
            "it takes {MIN_NODES} nodes or more, and {} can be had",
            node_check.nodes.len()
        ))
        .excerpt(describe_left_out(&node_check.left_out))
        .hint("describe the nodes with --cluster FILE; a node that is busy or powered down is taken only if --nodelist names it"));
    }
    Ok(StoredNodeCheck {
        format: FORMAT,
        is_finished: false,
        named: named.map(String::from),
        node_check,
    })
}

/// Runs the rounds that have no trials yet. Each is stored as it ends, since the next follows from it.
fn run_rounds(
    root: &Path,
    mut stored: StoredNodeCheck,
    plan: &Plan,
    sweep: &[u8],
    driver: &mut dyn Driver,
) -> Result<NodeCheck> {
    stored.write(root)?;
    let done = stored.node_check.trials.last().map_or(0, |trial| trial.round);
    for round in done + 1..=stored.node_check.max_rounds() {
        let pairs = stored.node_check.pairs(round);
        if pairs.is_empty() || stored.is_finished {
            continue;
        }
        driver.say(format!("round {round}: {}", text::count(pairs.len(), "pair")));
        let round_plan = stored.plan_of(plan, &pairs)?;
        let folder = folders::write_or_resume(&round_folder(root, round), round_plan, sweep, None)?;
        let (folder, ending) = driver.run(folder)?;
        if !matches!(ending, Ending::Finished | Ending::GivenUp) {
            return Err(unfinished_run(&folder, &ending));
        }
        let lost = backend_of(&plan.cluster)?.out_of_service(&plan.cluster)?;
        stored.node_check.trials.extend(trials(root, round, &pairs, &folder, &lost)?);
        note_losses(&mut stored.node_check, round, &lost, driver);
        stored.is_finished = common_failure(&stored.node_check).is_some();
        stored.write(root)?;
    }
    if let Some(failure) = common_failure(&stored.node_check) {
        return Err(Error::new(format!("the test failed on every pair: {failure}"))
            .hint("no node is at fault; fix the test, and run it in a new folder"));
    }
    stored.is_finished = true;
    stored.write(root)?;
    Ok(stored.node_check)
}

/// Why the first pair failed, if none has had a usable launch and no one node can be the cause.
fn common_failure(node_check: &NodeCheck) -> Option<&String> {
    let in_all = |node: &usize| node_check.trials.iter().all(|trial| trial.pair.contains(node));
    let first = node_check.trials.first().filter(|first| !first.pair.iter().any(in_all))?;
    let has_none = node_check.trials.iter().all(|trial| trial.costs.is_empty());
    first.failures.first().filter(|_| has_none)
}

/// Even a node whose pairs all passed: a drained node finishes its job, and may be in no later round.
fn note_losses(
    node_check: &mut NodeCheck,
    round: usize,
    lost: &BTreeMap<String, String>,
    driver: &mut dyn Driver,
) {
    for node in 0..node_check.nodes.len() {
        if let Some((name, state)) = lost.get_key_value(&node_check.nodes[node].name)
            && node_check.loss_of(node).is_none()
        {
            driver.warn(format!("{} is {state}, so it is in no more pairs", text::printable(name)));
            node_check.lost.push(LostNode { node, round, state: state.clone() });
        }
    }
}

/// `lost` has the state of each node that is out of service.
fn trials(
    root: &Path,
    round: usize,
    pairs: &[Pair],
    folder: &RunFolder,
    lost: &BTreeMap<String, String>,
) -> Result<Vec<Trial>> {
    let all_runs = |folder: &RunFolder| folder.results(files::shown(folder.root()));
    let (runs, first) = (all_runs(folder)?, all_runs(&RunFolder::open(&round_folder(root, 1))?)?);
    let mut typical = Vec::from_iter(first.iter().filter(|run| run.status().is_usable()));
    // With three nodes, the first round's one pair may have failed.
    if typical.is_empty() {
        typical.extend(&runs);
    }
    let why_not_run = |configuration: usize| {
        let mut jobs = folder.plan.jobs.iter();
        let job = jobs.find(|job| job.steps[0].configuration == configuration);
        let nodes = job.map_or(&[][..], |job| &job.nodelist);
        let is_lost = |node| lost.get(node).map(|state| format!("{node} is {state}"));
        let had_trouble = |node| {
            let trouble = folder.provenance().troubles.iter().find(|it| it.nodes.contains(node))?;
            Some(format!("{node}: {}", trouble.cause.description()))
        };
        let why = nodes.iter().find_map(is_lost).or_else(|| nodes.iter().find_map(had_trouble));
        why.unwrap_or_else(|| "its job would not run".to_owned())
    };
    let mut trials = Vec::from_iter(pairs.iter().map(|pair| Trial::new(round, *pair)));
    for (run, cost) in runs.iter().zip(costs(&Vec::from_iter(&runs), &typical)) {
        let at = run.step.as_ref().expect("it is a step").configuration;
        if run.status().is_usable() {
            trials[at].add(cost);
        } else if run.is_pending() {
            trials[at].failures.push(why_not_run(at));
        } else {
            trials[at].failures.push(format!("{} ({})", run.cause(), run.source));
        }
    }
    Ok(trials)
}
