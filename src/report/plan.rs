//! A plan as a sentence and as tables.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use super::cell::row;
use super::sheet::Sheet;
use crate::model::{Capabilities, Configuration, Cost, LikelyCost, NodeHours, Plan, Step};
use crate::util::text;

const MAX_TITLES: usize = 4;

/// What it runs, and indented beneath that, what it costs.
pub fn describe_plan(
    plan: &Plan,
    cost: &Cost,
    likely: &LikelyCost,
    launcher: &Capabilities,
) -> Vec<String> {
    let steps = plan.steps().count();
    let place = if launcher.has_queue {
        format!("in {}", text::count(plan.jobs.len(), "job"))
    } else {
        "on this machine".to_owned()
    };
    let baseline = plan.baseline.as_ref().map(|name| format!("; baseline: {name}"));
    let (what, baseline) = (text::count(steps, "step"), baseline.unwrap_or_default());
    let mut lines = vec![format!("{}: {what} {place}{baseline}", plan.name)];
    let max_repeats = plan.interim_checks.last().filter(|_| cost.steps > steps);
    lines.extend(max_repeats.map(|repeats| {
        format!(
            "  up to {repeats} repeats where the verdict is inconclusive, which makes {} steps",
            cost.steps
        )
    }));
    if launcher.has_queue {
        let all = if max_repeats.is_some() { "every repeat were added, and " } else { "" };
        let condition = format!("if {all}every step ran into its time-out");
        let longest = plan.jobs.iter().map(|job| job.time_limit_minutes).max().unwrap_or(0);
        let longest = humantime::format_duration(Duration::from_secs(60 * longest));
        let costs = [
            describe_likely(likely, max_repeats.is_some()),
            describe_worst_case(cost.node_hours, plan.max_node_hours, &condition),
            format!("the longest job asks for {longest}"),
        ];
        lines.extend(costs.map(|line| format!("  {line}")));
    }
    lines
}

fn describe_likely(likely: &LikelyCost, has_more_repeats: bool) -> String {
    let basis = match likely.guessed {
        0 => "by earlier runs".to_owned(),
        all if all == likely.tests => {
            "a guess of a minute a step, as no earlier run was found".to_owned()
        }
        some => {
            let share = (100 * some).div_ceil(likely.tests);
            format!("by earlier runs, but for a guess of a minute a step in {share}% of the tests")
        }
    };
    let which = if has_more_repeats { " before any repeat is added" } else { "" };
    format!("likely {} node-hours{which} ({basis})", likely.node_hours.rounded_up())
}

/// Without a budget, nothing bounds what a faulty cluster makes a run do again.
pub fn describe_worst_case(worst: NodeHours, budget: Option<NodeHours>, condition: &str) -> String {
    match budget {
        Some(budget) if budget < worst => format!("at most {budget} node-hours (the budget)"),
        _ => format!(
            "at most {} node-hours ({condition}), plus any job that the cluster interrupts",
            worst.rounded_up()
        ),
    }
}

/// What a limit has left out: a line for each count of finished repeats, the lowest first.
pub fn describe_missing(plan: &Plan, open: &[Step]) -> Vec<String> {
    let (open, mut tests) = (HashSet::<_>::from_iter(open), indexmap::IndexMap::new());
    let mut steps = Vec::from_iter(plan.steps());
    steps.sort_by_key(|step| step.configuration);
    for step in steps {
        let Configuration { benchmark, layout, variant, .. } = plan.configuration(step);
        let (planned, missing): &mut (u32, HashSet<u32>) =
            tests.entry((benchmark, layout, variant)).or_default();
        *planned = step.repeat.max(*planned);
        missing.extend(open.contains(&step).then_some(step.repeat));
    }
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for ((benchmark, layout, variant), (planned, missing)) in tests {
        let title =
            format!("{benchmark} on {} {variant}", text::count(layout.nodes as usize, "node"));
        if !missing.is_empty() {
            let done = planned - missing.len() as u32;
            groups.entry((done, planned)).or_default().push(title.trim_end().to_owned());
        }
    }
    let line = |((done, planned), titles): ((u32, u32), Vec<String>)| {
        let more = titles.get(MAX_TITLES..).filter(|more| !more.is_empty());
        let more = more.map(|more| format!(", and {} more", more.len())).unwrap_or_default();
        let repeats = text::count(planned as usize, "repeat");
        format!(
            "{done} of {repeats} done: {}{more}",
            titles[..titles.len().min(MAX_TITLES)].join(", ")
        )
    };
    groups.into_iter().map(line).collect()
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

/// A line for each value that fabricbench gives a variable. None if it adds none.
pub fn added_variables(plan: &Plan) -> Option<Sheet> {
    let mut users = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for test in &plan.configurations {
        for (name, why) in &test.added {
            let of_images = users.entry((name, &test.env[name], *why)).or_default();
            *of_images.entry(test.image).or_default() += 1;
        }
    }
    let mut sheet = Sheet::new(&["added variable", "images", "tests", "why"]);
    for ((name, value, why), of_images) in users {
        let names = of_images.keys().filter_map(|at| plan.images[*at].name.as_deref());
        let some = (of_images.len() < plan.images.len()).then(|| Vec::from_iter(names).join(", "));
        sheet.add(row![format!("{name}={value}"), some, of_images.into_values().max(), why]);
    }
    (!sheet.rows.is_empty()).then_some(sheet)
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
