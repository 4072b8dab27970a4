//! `run DIR --repeats N`, and the advice that leads to it.

use serde_json::Value as Json;

use crate::made_up::{self, Launches};
use crate::support::{Ended, Sandbox, assert_holds, send_ctrl_c, wait_until};

const IMAGES: &str = "images: {old: {env: {SIGN: -1}}, new: {env: {SIGN: 1}}}";

/// `by=1` varies by 0.2%, and `by=45` by up to 7.5%, the other way round on each image. A launch waits while
/// there is a file `hold`.
fn with_sweep(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let root = sandbox.root().display();
    let script = format!(
        "cd {root}; while [ -e hold ]; do touch held; sleep 0.05; done\n\
         echo $1 $SIGN >>launches\n\
         echo = $((1000 - ${{SIGN:-1}} * $1 * ($(grep -cx -- \"$1 $SIGN\" launches) * 4 % 11 - 5) / 3))"
    );
    let benchmark = format!(
        r"{{run: custom, name: it, command: [sh, {root}/it.sh, '{{by}}'], args: {{by: [1, 45]}}, metrics: {{time: {{pattern: '^= (?<value>\d+)$', unit: us}}}}}}"
    );
    let sweep = format!("cluster: {{launcher: local}}\n{keys}\nbenchmarks: [{benchmark}]");
    sandbox.write("it.sh", script).write("s.yaml", sweep);
    sandbox
}

fn inconclusive_run(folder: &str) -> Sandbox {
    let sandbox = with_sweep(&format!("{IMAGES}\nrepeats: 5"));
    sandbox.run(&format!("run s.yaml -o {folder}")).exits(3);
    sandbox
}

/// Of the steady test and of the noisy one, on all images.
fn launches(sandbox: &Sandbox) -> [usize; 2] {
    let all = sandbox.read("launches");
    ["1", "45"].map(|by| all.lines().filter(|line| line.split(' ').next() == Some(by)).count())
}

fn advice(sandbox: &Sandbox, arguments: &str) -> Json {
    sandbox.run(&format!("compare {arguments} --format json")).json()["comparisons"][0]["advice"]
        .take()
}

#[test]
fn the_advised_command_pays_only_for_the_inconclusive_test_and_resolves_it() {
    let sandbox = inconclusive_run("\"it's mine\"");
    let advice = advice(&sandbox, "\"it's mine\"");
    let (repeats, command) =
        (advice["repeats"].as_u64().unwrap() as usize, advice["command"].as_str().unwrap());
    sandbox
        .run("run \"it's mine\"")
        .exits(3)
        .prints(&[&format!("\n  {command}\n")])
        .says(&[command]);

    sandbox.paste(command).exits(0).prints(&["2 unchanged"]).says(&["only the inconclusive tests"]);
    assert_eq!(launches(&sandbox), [10, 2 * repeats]);
    let added = Vec::from_iter(sandbox.read("launches").lines().skip(20).take(4).map(String::from));
    assert_eq!(added, ["45 1", "45 -1", "45 -1", "45 1"]);

    sandbox.paste(command).exits(0).says(&["nothing to add"]);
    sandbox.run("run s.yaml -o \"it's mine\"").exits(2).says(&["its result has been given"]);
    assert_eq!(launches(&sandbox), [10, 2 * repeats]);
}

#[test]
fn every_test_gets_the_repeats_if_none_is_inconclusive_or_nothing_is_compared() {
    let sandbox = with_sweep(&format!("{IMAGES}\nrepeats: 5\nthreshold: 30%"));
    sandbox.run("run s.yaml -o run").exits(0);
    sandbox.run("run run --repeats 6").exits(0).says(&["adding 4 steps: no test is inconclusive"]);
    assert_eq!(launches(&sandbox), [12, 12]);

    let sandbox = with_sweep("repeats: 2");
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.run("run run --repeats 3").exits(0).says(&["adding 2 steps: every test gets 3"]);
    assert_eq!(launches(&sandbox), [3, 3]);
}

#[test]
fn a_count_that_is_reached_already_changes_nothing() {
    let sandbox = inconclusive_run("run");
    let plan = sandbox.read("run/plan.json");
    for count in [2, 5] {
        let ended = sandbox.run(&format!("run run --repeats {count}")).exits(3);
        ended.says(&["nothing to add: every inconclusive test has"]).prints(&["1 inconclusive"]);
    }
    sandbox.run("run run --repeats auto").exits(2).says(&["only for a new run"]);
    assert_eq!((sandbox.read("run/plan.json"), launches(&sandbox)), (plan, [10, 10]));
}

#[test]
fn an_interrupted_extension_is_resumed_by_the_same_command_or_by_its_sweep() {
    for resume in ["run runs/s --repeats 14", "run s.yaml"] {
        let sandbox = inconclusive_run("runs/s");
        let child = sandbox.write("hold", "").start("run runs/s --repeats 14");
        wait_until("a launch waits", || sandbox.path("held").exists());
        send_ctrl_c(&child);
        Ended::of(child).exits(2).prints(&["Unfinished"]);
        sandbox.sh("rm hold");
        sandbox.run(resume).exits(0).says(&["resuming runs/s: 18 of 38 steps"]);
        assert_eq!(launches(&sandbox), [10, 28]);
    }
}

#[test]
fn repeats_can_be_added_detached_but_only_to_a_finished_run() {
    let sandbox = with_sweep(&format!("{IMAGES}\nrepeats: 5"));
    sandbox.write("hold", "").run("run s.yaml -o run --detach").exits(0);
    let command = "run run --repeats 14 --detach";
    sandbox.run(command).exits(0).says(&["has to finish first", "run run --repeats 14`"]);
    sandbox.sh("rm hold");
    sandbox.run("run run").exits(3);

    sandbox.write("hold", "").run(command).exits(0).says(&["adding 18 steps", "the run goes on"]);
    sandbox.run(command).exits(0).says(&["resuming run"]);
    sandbox.sh("rm hold");
    sandbox.run("run run").exits(0).prints(&["2 unchanged"]);
    assert_eq!(launches(&sandbox), [10, 28]);
}

#[test]
fn a_count_takes_the_place_of_automatic_repeats() {
    let sandbox = with_sweep(&format!("{IMAGES}\nmax_repeats: 40"));
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.run("run run --repeats 6").exits(3);
    sandbox.run("run run").exits(3).says(&["nothing to do"]);
    assert_eq!(launches(&sandbox), [10, 12]);
    sandbox.run("run s.yaml -o run").exits(2).says(&["its result has been given"]);

    let plan = serde_json::from_str::<Json>(&sandbox.read("run/plan.json")).unwrap()["plan"].take();
    let plan: fabricbench::model::Plan = serde_json::from_value(plan).unwrap();
    assert_eq!((plan.check_count(), plan.interim_checks), (5, vec![5, 10, 20, 40]));
}

#[test]
fn the_advised_command_keeps_the_threshold_that_left_the_test_open() {
    let sandbox = with_sweep(&format!("{IMAGES}\nrepeats: 5\nthreshold: 30%"));
    sandbox.run("run s.yaml -o run").exits(0);
    let advice = advice(&sandbox, "run --threshold 5");
    sandbox.paste(advice["command"].as_str().unwrap()).exits(0).prints(&["within 5%"]);
    assert_eq!(launches(&sandbox), [10, 2 * advice["repeats"].as_u64().unwrap() as usize]);
}

#[test]
fn skipped_tests_get_no_repeats() {
    let sandbox = with_sweep("repeats: 4");
    sandbox.write("it.sh", "exit 1").run("run s.yaml -o run").exits(1);
    sandbox.run("run run --repeats 6").exits(2).says(&["run run --retry-failed"]);
}

#[test]
fn the_cost_comes_from_the_durations_of_the_launches() {
    let sandbox = Sandbox::new();
    let old = Launches::default();
    let new = Launches { seed: 2, nccl: "2.28.9", ..old };
    made_up::run(&sandbox, "run", &[("old", old), ("new", new)], "nodes: 4, threshold: 0.4%");
    // A launch takes 6 minutes on one image and 12 on the other, which makes 1.2 node-hours a repeat.
    sandbox.sh(r#"sed -i 's/"ended": 2/"ended": 361/' run/steps/*.old.*/1.json
                  sed -i 's/"ended": 2/"ended": 721/' run/steps/*.new.*/1.json"#);
    let json = sandbox.run("compare run --format json").exits(3).json();
    let comparison = &json["comparisons"][0];
    let curves = comparison["tests"][0]["curves"].as_array().unwrap().iter();
    let ranges = curves.flat_map(|curve| curve["ranges"].as_array().unwrap());
    let repeats = ranges.filter_map(|range| range["repeats_needed"].as_u64()).max().unwrap();
    assert_eq!(comparison["advice"]["repeats"], repeats);
    let node_hours = comparison["advice"]["node_hours"].as_f64().unwrap();
    assert!((node_hours - 1.2 * (repeats - 5) as f64).abs() < 1e-3, "{node_hours}");

    let command = format!("fabricbench run run --repeats {repeats}");
    let heading = format!("about {repeats} repeats in all would resolve");
    sandbox.run("compare run --format markdown --html page.html").exits(3).prints(&[
        &heading,
        " node-hours",
        &format!("\n\n    {command}\n"),
    ]);
    assert_holds(&sandbox.read("page.html"), &[&heading, &format!("<pre>{command}</pre>")]);
    sandbox.run("compare run --threshold 0.01%").exits(3).prints(&["would take over 100 repeats"]);
}

#[test]
fn loose_logs_get_a_count_and_words_but_no_cost_or_command() {
    let sandbox = Sandbox::new();
    sandbox.write("old.log", Launches::default().log(1));
    sandbox.write("new.log", Launches::default().log(2));
    let advice = advice(&sandbox, "old.log new.log");
    assert!(advice["repeats"].is_u64() && advice["node_hours"].is_null(), "{advice}");
    assert!(advice["command"].is_null(), "{advice}");
    sandbox.run("compare old.log new.log").exits(3).prints(&["in turn in one allocation"]);
}
