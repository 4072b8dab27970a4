//! `repeats: auto`, and what `bisect` and `nodes` say before they run anything.

use serde_json::{Value as Json, json};

use crate::support::{Sandbox, assert_holds, column, in_project};

/// `steady` varies by 0.2%. `noisy` varies by up to 7.5%, the other way round on each image.
#[test]
fn repeats_are_added_only_where_the_verdict_is_open() {
    let sandbox = Sandbox::new();
    let count = sandbox.path("count").display().to_string();
    let script = format!(
        "echo >>{count}-$1-$SIGN; echo = $((1000 - SIGN * $1 * ($(wc -l <{count}-$1-$SIGN) * 4 % 11 - 5) / 3))"
    );
    let benchmark = format!(
        r"{{run: custom, name: it, command: [sh, {}, '{{by}}'], args: {{by: [1, 45]}}, metrics: {{time: {{pattern: '^= (?<value>\d+)$', unit: us}}}}}}",
        sandbox.path("it.sh").display()
    );
    let images = "{old: {env: {SIGN: -1}}, new: {env: {SIGN: 1}}}";
    let sweep = format!(
        "cluster: {{launcher: local}}\nimages: {images}\nrepeats: auto\nmax_repeats: 40\nbenchmarks: [{benchmark}]"
    );
    sandbox.write("it.sh", script).write("s.yaml", sweep);
    sandbox.run("run s.yaml -o run").exits(0).says(&["up to 40 repeats", "adding 10 steps"]);
    let verdicts = sandbox.run("compare run --strict --format csv").exits(0).csv();
    let mut runs = Vec::from_iter(
        verdicts.iter().map(|row| format!("{} {}", row["variant"], row["new_runs"])),
    );
    runs.sort();
    assert_eq!(runs, ["by=1 5", "by=45 10"]);
    let steps = sandbox.list("run/steps");
    for (again, code) in [("run run", 0), ("run s.yaml -o run", 2)] {
        sandbox.run(again).exits(code);
        assert_eq!(sandbox.list("run/steps"), steps);
    }
}

#[test]
fn auto_repeats_are_refused_where_they_have_no_meaning() {
    let cases = [
        ("repeats: auto\nbenchmarks: [fft/cpu]", "needs two images"),
        ("max_repeats: 9\nbenchmarks: [fft/cpu]", "only for `repeats: auto`"),
        ("benchmarks: [{run: fft/cpu, repeats: AUTO}]", "for a whole sweep"),
    ];
    for (sweep, why) in cases {
        Sandbox::new().write("s.yaml", sweep).run("plan s.yaml").exits(2).says(&[why]);
    }
}

#[test]
fn bisect_shows_its_cost_first_and_counts_only_stacks_that_the_rules_allow() {
    let sandbox = Sandbox::new();
    let ended = sandbox.run("bisect efa-2025-08 efa-2026-05 upgrade-check --dry-run").exits(0);
    let ended = ended.says(&["nccl: 2.27.7-1 to 2.30.4 wheel", "node-hours"]);
    let allowed: u32 =
        ended.stderr.split("allow ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    let changes = ended.stderr.lines().count() as u32 - 1;
    assert!(allowed > 0 && allowed < (1 << changes) - 2, "{}", ended.stderr);
    assert_eq!(sandbox.list("."), [] as [&str; 0]);
    sandbox.run("bisect cpu cpu smoke --dry-run").exits(2).says(&["differ in 0 pins"]);
    sandbox
        .run("bisect efa-2025-08 efa-2026-05 upgrade-check --repeats 1")
        .exits(2)
        .says(&["--repeats 5"]);
}

#[test]
fn a_try_of_a_search_costs_only_the_test_that_it_runs() {
    let sandbox = Sandbox::new();
    let cost = |nodes: &str| {
        sandbox.write(
            "s.yaml",
            format!("repeats: auto\nbenchmarks: [{{run: all_reduce, nodes: {nodes}}}]"),
        );
        let line = "bisect efa-2025-08 efa-2026-05 s.yaml --only nodes=2 --dry-run";
        sandbox.run(line).exits(0).says(&["node-hours"]).stderr
    };
    assert_eq!(cost("[2, 4, 8]"), cost("2"));
}

#[test]
fn nodes_takes_one_test_on_two_nodes() {
    Sandbox::new().run("nodes nccl-scaling").exits(2).says(&["just one test"]);
}

#[test]
fn auto_repeats_can_be_asked_for_on_the_command_line() {
    let plan = |repeats| {
        format!("plan upgrade-check --image efa-2025-08 --image efa-2026-05 --repeats {repeats}")
    };
    Sandbox::new().run(&plan("Auto")).exits(0).prints(&["up to 20 repeats"]);
    Sandbox::new().run(&plan("many")).exits(2).says(&["`auto`, or a number"]);
}

#[test]
fn two_profiles_of_one_name_are_refused_since_they_would_share_an_image() {
    let sandbox = Sandbox::new();
    sandbox.write("old/p.yaml", "extends: cpu").write("new/p.yaml", "extends: cpu\nenv: {A: b}");
    sandbox.write("s.yaml", "benchmarks: [fft/cpu]");
    sandbox
        .run("plan s.yaml --image a=old/p.yaml --image b=new/p.yaml")
        .exits(2)
        .says(&["into one file"]);
    sandbox.run("plan s.yaml --image a=old/p.yaml --image b=new/../old/p.yaml").exits(0);
    sandbox
        .run("bisect old/p.yaml new/p.yaml smoke --dry-run")
        .exits(2)
        .says(&["both profiles are called `p`"]);
}

#[test]
fn a_changed_file_of_a_profile_is_a_change() {
    let sandbox = Sandbox::new();
    for name in ["old", "new"] {
        sandbox.write(&format!("{name}/{name}.yaml"), "extends: cpu\nfiles: [tuning]");
        sandbox.write(&format!("{name}/tuning"), name);
    }
    sandbox.write("s.yaml", "repeats: 3\nbenchmarks: [fft/cpu]");
    sandbox
        .run("bisect old/old.yaml new/new.yaml s.yaml --dry-run")
        .exits(0)
        .says(&["additions: tuning@", "only the two profiles' images"]);
}

#[test]
fn a_profile_without_a_tests_program_is_refused_before_it_is_built_unless_it_may_add_one() {
    let sandbox = Sandbox::new();
    sandbox
        .write("extra.docker", "RUN true")
        .write("more.yaml", "extends: wheels\nfragment: extra.docker");
    let plan = |sweep, image| sandbox.run(&format!("plan {sweep} --image {image}"));
    plan("nccl-scaling", "wheels").exits(2).says(&["doesn't include the programs of nccl-tests"]);
    plan("nccl-scaling", "more.yaml").exits(0).says(&["image `more` doesn't include"]);
    assert!(!plan("nccl-scaling", "efa-2026-05").exits(0).stderr.contains("doesn't include"));

    let jax = "benchmarks: [{run: fft/jax, args: {size: 512}}]";
    sandbox.write("jax.yaml", jax).write("elsewhere.yaml", format!("paths: {{ucx: /opt}}\n{jax}"));
    for sweep in ["jax.yaml", "elsewhere.yaml"] {
        plan(sweep, "efa-2026-05").exits(2).says(&["the image doesn't have it", "paths: { jax:"]);
    }
}

#[test]
fn entries_that_differ_only_in_command_or_sizes_are_not_repeats_of_one_test() {
    let sandbox = Sandbox::new();
    let entry = |time| {
        format!(
            r"{{run: custom, name: it, command: echo {time}, metrics: {{time: {{pattern: '^(?<value>\d+)$', unit: us}}}}}}"
        )
    };
    sandbox.write(
        "s.yaml",
        format!("cluster: {{launcher: local}}\nbenchmarks: [{}, {}]", entry(1), entry(9)),
    );
    sandbox.run("run s.yaml -o run").exits(0);
    let records = sandbox.run("parse run --format csv").csv();
    assert_eq!(column(&records, "time", "variant"), ["command=echo 1", "command=echo 9"]);
    sandbox.write(
        "s.yaml",
        "benchmarks: [{run: nccl/all_reduce, sizes: 8}, {run: nccl/all_reduce, sizes: 1M}]",
    );
    sandbox.run("plan s.yaml -o sized --format csv").exits(0).prints(&[",sizes=8", ",sizes=1"]);
}

#[test]
fn a_survey_of_the_first_format_opens_whole() {
    let survey = in_project("tests/cli/stored/v1/survey");
    let report = format!("report {} -o page.html", survey.display());
    Sandbox::new().run(&report).exits(1).prints(&["n3 is slow: +50% with n4", "--exclude=n3"]);
}

/// A finished check of n1 to n4, in which every pair is alike, with these keys in place of its own.
fn node_check_with(keys: Json) -> Sandbox {
    let nodes = ["n1", "n2", "n3", "n4"].map(|name| json!({"name": name, "switches": []}));
    let trials = [good(1, [0, 1]), good(1, [2, 3]), good(2, [0, 2]), good(2, [1, 3])];
    let mut survey =
        json!({"threshold_percent": 10, "nodes": nodes, "left_out": [], "trials": trials});
    survey.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    let stored = json!({"format": 1, "is_finished": true, "named": null, "survey": survey});
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", "benchmarks: [{run: custom, command: 'true', nodes: 2}]");
    for round in 1..=3 {
        sandbox.run(&format!("plan s.yaml -o survey/round-{round}")).exits(0);
    }
    sandbox.write("survey/nodes.json", stored.to_string());
    sandbox
}

fn good(round: u32, pair: [u32; 2]) -> Json {
    json!({"round": round, "pair": pair, "costs": [0, 0, 0, 0, 0], "failures": []})
}

#[test]
fn a_failure_between_two_nodes_blames_neither_once_each_has_passed_again() {
    let failed = json!({"round": 2, "pair": [0, 2], "costs": [], "failures": ["it hung"]});
    let mut trials = vec![good(1, [0, 1]), good(1, [2, 3]), failed, good(2, [1, 3])];
    let ended = node_check_with(json!({"trials": trials})).run("report survey").exits(3);
    ended.prints(&["2 inconclusive nodes among 4"]);

    trials.extend([good(3, [0, 3]), good(3, [1, 2])]);
    let sandbox = node_check_with(json!({"trials": trials}));
    let line = "failed in 1 pair of otherwise healthy nodes, such as n1 with n3: it hung";
    sandbox.run("report survey -o page.html").exits(0).prints(&["No slow or failing node", line]);
    assert_holds(&sandbox.read("page.html"), &[line]);
}

#[test]
fn a_node_that_was_left_out_is_no_pass_in_any_format() {
    let sandbox = node_check_with(json!({"left_out": [["n5", "drain"]]}));
    let ended = sandbox.run("report survey -o page.html").exits(3);
    ended.prints(&["1 untested node among 5", "n5 (drain)", "--nodelist"]);
    assert_holds(&sandbox.read("page.html"), &["answer inconclusive", "n5 (not-tested)"]);
    let ended = sandbox.run("report survey --format csv").exits(3);
    ended.prints(&["n5,,not-tested,,n5 is not tested: drain"]);
    let document = sandbox.run("report survey --format json").exits(3).json();
    let node = &document["nodes"][4];
    assert_eq!([&node["name"], &node["state"], &node["absence"]], ["n5", "not-tested", "drain"]);
}

#[test]
fn a_node_that_was_drained_after_good_pairs_is_not_healthy() {
    let lost = |node: u32| json!({"lost": [{"node": node, "round": 2, "state": "drained"}]});
    node_check_with(lost(2)).run("report survey").exits(1).prints(&[
        "1 failing node among 4",
        "n3 is failing: +0% with n4, +0% with n1; it went out of service during the check (drained)",
        "--exclude=n3",
    ]);
    node_check_with(lost(4)).run("report survey").exits(2).says(&["is damaged"]);
}
