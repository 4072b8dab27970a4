//! Advice in words, and the command that follows it.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::contents::Report;
use crate::analysis::MAX_ADVISED_REPEATS;
use crate::analysis::advice::{Advice, Remedy};
use crate::model::{ImageLocation, ImagePair, ImageRun, Obstacle};
use crate::util::{files, text};

/// What to do, below a comparison's verdicts.
#[derive(Serialize)]
pub struct NextStep {
    pub note: String,
    /// Ready for a shell.
    pub command: Option<String>,
}

/// What follows the count in the heading of the inconclusive tests.
pub fn heading_end(advice: &Advice) -> String {
    if matches!(advice.remedy, Remedy::Interleave(_) | Remedy::CannotInterleave(..)) {
        return String::new();
    }
    let beyond = format!("would take over {MAX_ADVISED_REPEATS} repeats, or a larger threshold");
    let cost = advice.node_hours.map(|hours| format!(", for {}", cost(hours))).unwrap_or_default();
    match (advice.repeats, advice.ranges_beyond_reach) {
        (None, _) => format!("; it {beyond}"),
        (Some(repeats), 0) => format!("; about {repeats} repeats in all would resolve it{cost}"),
        (Some(repeats), ranges) => format!(
            "; about {repeats} repeats in all would resolve part of it{cost}; {} {beyond}",
            text::count(ranges, "range")
        ),
    }
}

fn cost(node_hours: f64) -> String {
    match node_hours {
        ..0.1 => "under 0.1 node-hours".to_owned(),
        ..10.0 => format!("about {node_hours:.1} node-hours"),
        _ => format!("about {node_hours:.0} node-hours"),
    }
}

pub fn next_step(advice: &Advice) -> Option<NextStep> {
    let threshold = advice.threshold.map(|percent| format!(" --threshold {percent}%"));
    let threshold = threshold.unwrap_or_default();
    let (note, command) = match advice.remedy {
        Remedy::AddRepeats(run) => (
            "To add those repeats to the inconclusive tests".to_owned(),
            Some(format!("fabricbench run {} --repeats {}{threshold}", path(run), advice.repeats?)),
        ),
        Remedy::FinishRun => return None,
        Remedy::LaunchInTurn => (
            "Launch the baseline and the candidate in turn in one allocation, so that both meet the same nodes and network".to_owned(),
            None,
        ),
        Remedy::Interleave(pair) => interleave(advice, pair, &threshold),
        Remedy::CannotInterleave(pair, Obstacle::NoDifference) => (
            "Both runs name the same software and settings, so there is nothing to interleave. Check the nodes with `fabricbench nodes`, or run the sweep again".to_owned(),
            pair.candidate.provenance.command.clone(),
        ),
        Remedy::CannotInterleave(_, Obstacle::ChangedInPlace) => (
            "These runs were separate jobs, and the software was changed in place between them. To interleave both versions, install them side by side and run one sweep that has both under `images`".to_owned(),
            None,
        ),
        Remedy::CannotInterleave(_, Obstacle::ClusterKey(key)) => (
            format!("These runs were separate jobs, and differ in the cluster's `{key}`, so one job can't interleave them. Run both again to see whether the difference lasts"),
            None,
        ),
        Remedy::CannotInterleave(_, Obstacle::NoSharedTest) => (
            "These runs were separate jobs, and their tests have different arguments. To interleave them, run one sweep that has both under `images`".to_owned(),
            None,
        ),
    };
    Some(NextStep { note, command })
}

/// The note, and the command if nothing in it is left for the user to fill in.
fn interleave(advice: &Advice, pair: ImagePair, threshold: &str) -> (String, Option<String>) {
    let choice = |flag, run: ImageRun| {
        let name = run.image.name.as_ref().filter(|_| run.plan.images.len() > 1);
        name.map(|name| format!(" {flag}={}", text::shell_word(name))).unwrap_or_default()
    };
    let command = format!(
        "fabricbench run {} --interleave-with {}{}{}{threshold}",
        path(pair.candidate),
        path(pair.baseline),
        choice("--base-image", pair.baseline),
        choice("--new-image", pair.candidate),
    );
    let why = "These runs were separate jobs, whose nodes and neighbours may differ";
    if let ImageLocation::File(file) = &pair.baseline.image.location
        && pair.is_overwritten()
    {
        let note = format!(
            "{why}. To interleave them, restore or rebuild the image that {} held before, and name its file in `{command} --image FILE`",
            files::shown(file).display()
        );
        return (note, None);
    }
    let cost = advice.repeats.zip(advice.node_hours).map(|(repeats, node_hours)| {
        format!(", starting with {repeats} repeats for {}", cost(node_hours))
    });
    (format!("{why}. To interleave both in one new run{}", cost.unwrap_or_default()), Some(command))
}

fn path(run: ImageRun) -> String {
    let path = files::shell_path(&run.provenance.folder);
    // It would be taken for a flag.
    if path.trim_start_matches('\'').starts_with('-') { format!("./{path}") } else { path }
}

pub fn json(advice: &Advice) -> Json {
    let (note, command) = next_step(advice).map(|next| (next.note, next.command)).unzip();
    json!({
        "repeats": advice.repeats,
        "node_hours": advice.node_hours.map(|hours| (hours * 1000.0).round() / 1000.0),
        "command": command.flatten(),
        "note": note,
    })
}

impl Report<'_> {
    /// The command that adds enough repeats for all its comparisons.
    pub fn command_for_repeats(&self) -> Option<String> {
        let all = self.comparisons.iter().filter_map(Advice::of);
        next_step(&all.max_by_key(|advice| advice.repeats)?)?.command
    }
}
