//! Output that several commands give.

use std::io::Write;
use std::path::Path;

use super::ui;
use crate::analysis::assess::Given;
use crate::analysis::nodes::{Diagnosis, NodeCheck, NodeState};
use crate::analysis::{self, wire};
use crate::app::answer::{self, Exit};
use crate::app::assess;
use crate::app::durations::Durations;
use crate::app::page::write_page;
use crate::backend::backend_of;
use crate::model::{Cluster, Plan};
use crate::report::{Format, NodeResults, Report, describe_plan, write_nodes};
use crate::store::RunFolder;
use crate::util::{Error, Result, variables};

pub fn plan_lines(folder: &RunFolder) -> Result<Vec<String>> {
    let (plan, launcher) = (&folder.plan, backend_of(&folder.plan.cluster)?.capabilities());
    let likely = Durations::of_earlier_runs(folder).likely_cost(plan);
    Ok(describe_plan(plan, &plan.max_cost()?, &likely, launcher))
}

/// Says which of the shell's variables the steps get, and which they don't.
pub fn say_variables(plan: &Plan) {
    if !plan.passed_env.is_empty() {
        ui::say(format!(
            "the steps get these variables from the shell: {}",
            plan.passed_env.join(", ")
        ));
    }
    let mut left_out = variables::tuning_in_shell();
    left_out.retain(|name| !plan.passed_env.contains(name));
    if !left_out.is_empty() {
        ui::say(format!(
            "this shell's {} won't reach the steps; to pass a variable on, name it in the sweep's `pass_env`",
            left_out.join(", ")
        ));
    }
}

pub fn save_page(report: &Report, file: &Path) -> Result<()> {
    write_page(report, file)?;
    ui::say(format!("wrote {}", file.display()));
    Ok(())
}

/// Prints what the node check in `root` found, and writes its page. With the `cluster`, the nodes to
/// exclude are in its scheduler's short form.
pub fn show_nodes(
    (root, check): (&Path, &NodeCheck),
    cluster: Option<&Cluster>,
    given: Given,
    format: Format,
    page: &Path,
    out: &mut dyn Write,
) -> Result<Exit> {
    let unread =
        |error: &Error| ui::warn(format!("the pairs can't be assessed: {}", error.message));
    let rounds = assess::rounds(root, check).inspect_err(unread);
    // Without its pairs, nothing rules out a fault that all nodes share.
    let of_rounds = if rounds.is_ok() { Exit::Success } else { Exit::Inconclusive };
    let rounds = rounds.unwrap_or_default();
    let datasets = assess::datasets(&rounds);
    let pairs =
        analysis::assess::assess(&Vec::from_iter(&datasets), given, assess::expectations()?);
    let diagnosis = Diagnosis::of(check).with_assessments(&pairs);
    let faulty = diagnosis.named(NodeState::Switch..);
    let short_form = |cluster| backend_of(cluster).ok()?.node_list(cluster, &faulty).ok();
    let exclude = cluster.filter(|_| !faulty.is_empty()).and_then(short_form);
    let assessments = Vec::from_iter(diagnosis.median_pair(&pairs).cloned());
    write_nodes(
        out,
        &diagnosis,
        &assessments,
        &exclude.unwrap_or_else(|| faulty.join(",")),
        format,
    )?;
    out.flush()?;
    wire::warnings(datasets.iter().flat_map(|dataset| &dataset.cases))
        .into_iter()
        .for_each(ui::warn);
    let nodes = Some(NodeResults::Pairs(&diagnosis));
    save_page(&Report { nodes, assessments, ..Report::default() }, page)?;
    Ok(answer::of_nodes(&diagnosis).max(of_rounds))
}
