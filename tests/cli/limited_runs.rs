//! Budgets, deadlines, likely costs and labels, as far as they need no cluster.

use crate::made_up::{self, Launches};
use crate::support::Sandbox;

#[test]
fn the_likely_cost_comes_from_an_earlier_run_of_the_same_tests() {
    let sandbox = Sandbox::new();
    let sweep =
        |nodes| format!("repeats: 3\nbenchmarks: [{{run: nccl/all_reduce, nodes: {nodes}}}]");
    sandbox
        .write("s.yaml", sweep("4"))
        .run("plan s.yaml")
        .exits(0)
        .prints(&["likely 0.20 node-hours (a guess"]);
    for step in sandbox.run("plan s.yaml --format csv").exits(0).csv() {
        made_up::finish_step(&sandbox, "runs/s", &step["step"], "");
    }
    sandbox.sh(r#"sed -i 's/"ended": 2/"ended": 301/' runs/s/steps/*/1.json"#);
    sandbox.run("plan s.yaml").exits(0).prints(&["likely 1.0 node-hours (by earlier runs)"]);
    let other =
        sandbox.write("other.yaml", sweep("[2, 4]")).run("plan other.yaml -o elsewhere/run");
    other.exits(0).prints(&[
        "likely 1.1 node-hours (by earlier runs, but for a guess of a minute a step in 50% of",
    ]);
}

#[test]
fn repeats_that_would_not_fit_are_not_added_so_the_verdict_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", "cluster: {efa: false}\nimages: {old: {env: {A: a}}, new: {env: {A: b}}}\nmax_node_hours: 0.01
benchmarks: [{run: nccl/all_reduce, nodes: 2, ranks_per_node: 2}]");
    for step in sandbox.run("plan s.yaml -o run --format csv").exits(0).csv() {
        let repeat: u32 = step["repeat"].parse().unwrap();
        let slowdown = if step["image"] == "new" { 1.0 + 0.02 * f64::from(repeat) } else { 1.0 };
        made_up::finish_step(
            &sandbox,
            "run",
            &step["step"],
            &Launches { slowdown, slow_from: 0, ..Launches::default() }.log(repeat),
        );
    }
    sandbox
        .run("run run")
        .exits(3)
        .says(&["the budget leaves no room for the 10 steps that `repeats: auto` would add"]);
}

#[test]
fn a_local_run_stops_at_its_deadline_and_goes_on_later() {
    let sandbox = Sandbox::new();
    let test = "{run: custom, command: [sh, -c, 'test -e ../quick || sleep 500']}";
    sandbox.write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{test}]"));
    let ended = sandbox
        .run("run s.yaml -o run --deadline 7s")
        .exits(2)
        .says(&["the deadline leaves no room for 1 more step"]);
    assert!(!ended.stdout.contains("failed"), "{}", ended.stdout);
    sandbox.write("quick", "").run("run run").exits(0);
}

#[test]
fn a_budget_that_a_template_left_blank_is_not_taken_for_no_budget() {
    let plan = |value: &str| {
        let sweep = format!("max_node_hours: {value}\nbenchmarks: [nccl/all_reduce]");
        Sandbox::new().write("s.yaml", sweep).run("plan s.yaml")
    };
    plan("").exits(2).says(&["s.yaml:1:", "a value is missing"]);
    plan("null").exits(0).prints(&["if every step ran into its time-out"]);
    plan("0.1").exits(0).prints(&["at most 0.1 node-hours (the budget)"]);
}

#[test]
fn bad_limits_and_labels_are_refused_before_anything_is_written() {
    let sandbox = Sandbox::new();
    let cases = [
        ("--deadline 90", "`90` is not a deadline"),
        ("--deadline 2020-01-01T00:00", "has passed"),
        ("--max-node-hours 0", "above 0"),
        ("--max-node-hours nan", "above 0"),
        ("--label commit", "is not NAME=VALUE"),
        ("--label commit=", "has no value"),
        ("--label a-b=1 --label A_B=2", "is already `1`"),
        ("--detach --cancel-on-exit", "cannot be used with"),
    ];
    for (flags, expected) in cases {
        sandbox.run(&format!("run smoke {flags}")).exits(2).says(&[expected]);
    }
    assert!(sandbox.list(".").is_empty());
}

#[test]
fn another_label_is_another_run_and_a_folder_takes_more_labels() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.yaml",
        "cluster: {launcher: local}\nbenchmarks: [{run: custom, command: 'true'}]",
    );
    sandbox.run("run s.yaml --label commit=a").exits(0);
    sandbox.sh("rm -r runs/s/answered runs/s/steps/*");
    sandbox.run("run s.yaml --label commit=b").exits(0).says(&["starting a new run in runs/s-2"]);
    sandbox.run("run runs/s --label commit=b").exits(2).says(&["`commit` is already `a`"]);
    sandbox.run("run runs/s --label note==1+1").exits(0);
    let rows = sandbox.run("parse runs --format csv").exits(0).csv();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["labels"])),
        ["commit=a note==1+1", "commit=b"]
    );
}

#[test]
fn a_markdown_verdict_of_many_tests_fits_in_a_comment() {
    let (sandbox, old) = (Sandbox::new(), Launches::default());
    let values = Vec::from_iter((0..60).map(|at| format!("{at}{}", "x".repeat(500)))).join(", ");
    let images = [("old", old), ("new", Launches { seed: 2, slowdown: 1.2, ..old })];
    made_up::run(&sandbox, "run", &images, &format!("nodes: 2, env: {{NCCL_ALGO: [{values}]}}"));
    let comment = sandbox
        .run("report run --format markdown")
        .exits(1)
        .prints(&["To fit in a comment"])
        .stdout;
    assert!(
        comment.len() < 65_536 && comment.starts_with("### 60 regressions"),
        "{}",
        comment.len()
    );
    assert!(sandbox.run("report run --format markdown --detail").stdout.len() > 65_536);
}
