//! `--only`, in each command that takes a sweep or a run.

use std::collections::BTreeSet;

use crate::made_up::{self, Launches};
use crate::support::Sandbox;

const SWEEP: &str = "cluster: {instance: p5.48xlarge}
images: {old: {env: {A: a}}, new: {env: {A: b}}}
benchmarks:
  - {run: [nccl/all_reduce, nccl/alltoall], nodes: [1, 2, 4], env: {NCCL_ALGO: [null, 'Ring,Tree', Tree]}}
  - {run: nccl/all_reduce, nodes: 2, placement: network-only}
  - {run: custom, name: My-Test, command: 'true'}";

#[test]
fn names_are_alternatives_and_conditions_narrow_them() {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", SWEEP);
    let cases: [(&str, &str, &[&str]); 11] = [
        ("--only all_reduce_perf", "benchmark", &["nccl/all_reduce"]),
        (
            "--only 'NCCL/all*' --only my_test",
            "benchmark",
            &["custom/My-Test", "nccl/all_reduce", "nccl/alltoall"],
        ),
        ("--only alltoall --only nodes=4", "nodes", &["4"]),
        ("--only nodes=2 --only nodes=4", "nodes", &["2", "4"]),
        ("--only alltoall,nodes=1,4", "nodes", &["1", "4"]),
        (
            "--only 'alltoall nodes=1' --only 'all_reduce nodes=4'",
            "benchmark nodes",
            &["nccl/all_reduce 4", "nccl/alltoall 1"],
        ),
        ("--only 'nccl/all_reduce, 2 nodes, network-only'", "placement", &["network-only"]),
        ("--only placement=Intra_Node --only ranks=8", "nodes", &["1"]),
        ("--only image=new", "image", &["new"]),
        ("--only NCCL_ALGO=null", "variant", &["NCCL_ALGO=null"]),
        ("--only nccl_algo=Ring*", "variant", &["NCCL_ALGO=Ring,Tree"]),
    ];
    for (flags, columns, expected) in cases {
        let steps = sandbox.run(&format!("plan s.yaml -o run --format csv {flags}")).exits(0).csv();
        let cells = steps
            .iter()
            .map(|step| Vec::from_iter(columns.split(' ').map(|it| &*step[it])).join(" "));
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(cells)), expected, "{flags}");
    }
    // One image has no verdict, and so gets no more repeats.
    assert!(!sandbox.run("plan s.yaml --only image=new").exits(0).stdout.contains("up to 20"));
}

#[test]
fn a_selection_that_matches_nothing_names_the_nearest_tests_in_every_command() {
    let sandbox = Sandbox::new();
    let old = Launches::default();
    made_up::run(
        &sandbox,
        "run",
        &[("old", old), ("new", Launches { seed: 2, ..old })],
        "nodes: [1, 2]",
    );
    sandbox.write("p.yaml", "extends: efa-2026-05\nenv: {A: b}");
    sandbox.write("s.yaml", "benchmarks: [{run: nccl/all_reduce, nodes: 2, ranks_per_node: 2}]");
    let of_run =
        ["run", "status", "cancel", "shell", "parse", "assess", "compare", "report", "reproduce"];
    let of_sweep = ["plan", "run", "shell", "doctor", "nodes", "bisect efa-2026-05 p.yaml"];
    let commands = of_run
        .map(|it| format!("{it} run"))
        .into_iter()
        .chain(of_sweep.map(|it| format!("{it} s.yaml")));
    for command in commands {
        let ended = sandbox.run(&format!("{command} --only 'all_redce nodes=2'")).exits(2);
        ended.says(&["no test matches `all_redce nodes=2`; the nearest are:\n  nccl/all_reduce nodes=2 ranks=4"]);
    }
    // One slip among several is no less an error.
    sandbox
        .run("compare run --only all_reduce --only alltoall")
        .exits(2)
        .says(&["matches `alltoall`"]);
    sandbox.run("compare run --only nodes=2,3").exits(2).says(&["matches `nodes=3`"]);
    sandbox
        .run("compare run --only 'all_reduce nodes=1' --only 'all_reduce nodes=2' --only nodes=2")
        .exits(2)
        .says(&["matches `all_reduce nodes=1 nodes=2`"]);
    sandbox.run("compare run --only ''").exits(2).says(&["the pattern is empty"]);
    sandbox.run("compare run --test nccl/alltoall").exits(2).says(&["use --only nccl/alltoall"]);
}

#[test]
fn a_verdict_on_some_tests_leaves_the_runs_own_alone() {
    let sandbox = Sandbox::new();
    let old = Launches::default();
    let slower = Launches { seed: 2, slowdown: 1.2, ..old };
    made_up::run(&sandbox, "run", &[("old", old), ("new", slower)], "nodes: [1, 2]");
    for command in ["compare", "report", "run"] {
        let ended = sandbox
            .run(&format!("{command} run --only nodes=2"))
            .exits(1)
            .prints(&["1 regression"]);
        assert!(!ended.stdout.contains("1 node"), "{}", ended.stdout);
    }
    // A selection that names only the candidate still has the verdict on it.
    let step = sandbox.list("run/steps").into_iter().find(|step| step.contains(".new.2x")).unwrap();
    for pattern in [&step, "'image=new nodes=2'"] {
        for command in ["compare", "report", "run"] {
            sandbox
                .run(&format!("{command} run --only {pattern}"))
                .exits(1)
                .prints(&["1 regression"]);
        }
        sandbox.run(&format!("reproduce run --only {pattern} -o case")).exits(0);
        sandbox.sh("rm -r case");
    }
    sandbox
        .paste("cd run; fabricbench report . --only nodes=2")
        .exits(1)
        .says(&["report-only.html"]);
    assert!(!sandbox.path("run/report.html").exists() && !sandbox.path("run/answered").exists());

    let limits = "- {test: nccl/all_reduce, nodes: 1, minimum: 200}\n- {test: nccl/all_reduce, nodes: 2, minimum: 200}\n- {test: nccl/alltoall, minimum: 1}";
    sandbox.write("limits.yaml", limits);
    sandbox.run("compare limits.yaml run --only 'all_reduce nodes=1'").exits(0);
    sandbox.run("compare limits.yaml run --only 'all_reduce nodes=2'").exits(1);
    // The limit of alltoall is selected too, and has no run.
    sandbox.run("compare limits.yaml run --only nodes=1").exits(1);
}

#[test]
fn a_log_that_failed_before_it_named_its_test_is_not_dropped() {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "logs");
    sandbox.run("parse logs --only 'all_reduce nodes=2'").exits(0);
    sandbox.write("logs/6.log", "srun: error: gpu-1: task 2: Segmentation fault (core dumped)\n");
    sandbox.run("parse logs --only 'all_reduce nodes=2'").exits(1);
}

#[test]
fn a_selected_run_is_no_night_of_its_sweep_and_only_selected_tests_are_run_again() {
    let sandbox = Sandbox::new();
    let test = |name| format!("{{run: custom, name: {name}, command: [test, -e, ../../fixed]}}");
    sandbox.write(
        "s.yaml",
        format!("cluster: {{launcher: local}}\nbenchmarks: [{}, {}]", test("a"), test("b")),
    );
    sandbox.run("run s.yaml").exits(1);
    sandbox.write("fixed", "").run("run s.yaml --only a").exits(0).says(&["runs/s-only-a"]);
    sandbox.run("report runs").exits(1);

    sandbox.run("run runs/s --retry-failed --only b").exits(0);
    sandbox
        .run("run runs/s --repeats 3 --only b")
        .exits(0)
        .says(&["the selected tests get 3 repeats"]);
    let rows = sandbox.run("parse runs/s --summary --format csv").exits(1).csv();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (&*row["status"], &*row["runs"]))),
        [("failed", "0"), ("ok", "3")]
    );
}
