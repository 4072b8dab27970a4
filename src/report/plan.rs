//! A plan as a sentence and as tables.

use std::time::Duration;

use super::cell::row;
use super::sheet::Sheet;
use crate::model::{Capabilities, Configuration, Cost, Plan};
use crate::util::text;

pub fn describe_plan(plan: &Plan, cost: &Cost, launcher: &Capabilities) -> String {
    let steps = plan.steps().count();
    let place = if launcher.has_queue {
        format!("in {}", text::count(plan.jobs.len(), "job"))
    } else {
        "on this machine".to_owned()
    };
    let mut parts = vec![format!("{}: {} {place}", plan.name, text::count(steps, "step"))];
    let budget = plan.interim_checks.last().filter(|_| cost.steps > steps);
    parts.extend(budget.map(|budget| {
        format!(
            "up to {budget} repeats where the verdict is inconclusive, which makes {} steps",
            cost.steps
        )
    }));
    if launcher.has_queue {
        let all = if budget.is_some() { "every repeat were added, and " } else { "" };
        parts.push(format!(
            "at most {:.1} node-hours (if {all}every step ran into its time-out)",
            cost.node_hours
        ));
        let longest = plan.jobs.iter().map(|job| job.time_limit_minutes).max().unwrap_or(0);
        let longest = humantime::format_duration(Duration::from_secs(60 * longest));
        parts.push(format!("the longest job asks for {longest}"));
    }
    parts.extend(plan.baseline.iter().map(|name| format!("baseline: {}", text::printable(name))));
    parts.join("; ")
}

/// A line for each benchmark and layout, however many variants and repeats it has.
pub fn plan_overview(plan: &Plan) -> Sheet {
    let mut counts = indexmap::IndexMap::new();
    for configuration in &plan.configurations {
        counts.insert((&configuration.benchmark, configuration.layout), 0usize);
    }
    for configuration in plan.steps().map(|step| plan.configuration(step)) {
        counts[&(&configuration.benchmark, configuration.layout)] += 1;
    }
    let mut sheet = Sheet::new(&["benchmark", "placement", "nodes", "ranks", "steps"]);
    for ((benchmark, layout), steps) in counts {
        sheet.add(row![benchmark, layout.placement, layout.nodes, layout.ranks(), steps]);
    }
    sheet
}

pub fn every_step(plan: &Plan) -> Sheet {
    let mut sheet = Sheet::new(&[
        "job",
        "step",
        "benchmark",
        "image",
        "nodes",
        "ranks",
        "placement",
        "variant",
        "repeat",
    ]);
    for (job, step) in
        plan.jobs.iter().flat_map(|job| job.steps.iter().map(move |step| (job, *step)))
    {
        let Configuration { benchmark, layout, variant, .. } = plan.configuration(step);
        sheet.add(row![
            &job.name,
            plan.step_id(step),
            benchmark,
            plan.image(step).name.as_ref(),
            layout.nodes,
            layout.ranks(),
            layout.placement,
            variant,
            step.repeat
        ]);
    }
    sheet
}
