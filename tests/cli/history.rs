//! `report` as the gate of a nightly job, and comparisons of separate jobs.

use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds};

/// A quarter less bandwidth.
const SLOW: f64 = 4.0 / 3.0;

struct Runs {
    sandbox: Sandbox,
    count: u64,
}

/// One run, in `runs/N`.
#[derive(Clone, Copy)]
struct Night<'a> {
    sweep: &'a str,
    /// Each with the factor on its time at the large sizes.
    images: &'a [(&'a str, f64)],
    nccl: &'static str,
    nodes: &'a str,
    driver: &'a str,
    repeats: u32,
    /// Of the benchmark's entry.
    keys: &'a str,
}

const NIGHT: Night = Night {
    sweep: "nightly",
    images: &[("s", 1.0)],
    nccl: "2.27.7",
    nodes: "gpu-[1-2]",
    driver: "570.86",
    repeats: 5,
    keys: "nodes: 2",
};

impl Runs {
    fn new() -> Self {
        Self { sandbox: Sandbox::new(), count: 0 }
    }

    fn of(slowdowns: &[f64]) -> Self {
        let mut runs = Self::new();
        slowdowns.iter().for_each(|slowdown| _ = runs.add_slower(*slowdown, NIGHT));
        runs
    }

    fn add_slower(&mut self, slowdown: f64, night: Night) -> &Sandbox {
        self.add(Night { images: &[("s", slowdown)], ..night })
    }

    fn add(&mut self, night: Night) -> &Sandbox {
        self.count += 1;
        let Night { sweep, nccl, nodes, driver, repeats, keys, .. } = night;
        let (folder, sandbox) = (format!("runs/{}", self.count), &self.sandbox);
        let images =
            night.images.iter().map(|(name, _)| format!("{name}: {{versions: {{nccl: {nccl}}}}}"));
        let sweep = format!(
            "name: {sweep}\ncluster: {{container: none, efa: false}}\nrepeats: {repeats}\nimages: {{{}}}\n\
             benchmarks: [{{run: nccl/all_reduce, ranks_per_node: 2, {keys}}}]",
            Vec::from_iter(images).join(", ")
        );
        let plan =
            sandbox.write("s.yaml", sweep).run(&format!("plan s.yaml -o {folder} --format csv"));
        let started = 4_000_000_000 + 86_400 * self.count;
        let record = format!(
            r#"{{"format": 1, "outcome": "exited", "exit_code": 0, "started": {started}, "ended": {started}, "allocation": "a", "nodes": "{nodes}"}}"#
        );
        for step in plan.exits(0).csv() {
            let image = night.images.iter().position(|(name, _)| *name == step["image"]).unwrap();
            let (seed, slowdown) = (10 * self.count + image as u64, night.images[image].1);
            let nodes = step["nodes"].parse().unwrap();
            let launches = Launches { seed, slowdown, nccl, nodes, ..Launches::default() };
            made_up::finish_step(
                sandbox,
                &folder,
                &step["step"],
                &launches.log(step["repeat"].parse().unwrap()),
            );
            sandbox.write(&format!("{folder}/steps/{}/1.json", step["step"]), &record);
        }
        sandbox.write(&format!("{folder}/jobs/a.before"), format!("host gpu-1 driver {driver}\n"))
    }
}

/// The exit code of `report runs` after each night.
fn exit_codes(night: Night, slowdowns: &[f64]) -> Vec<i32> {
    let mut runs = Runs::new();
    let code = |slowdown: &f64| runs.add_slower(*slowdown, night).run("report runs").code.unwrap();
    slowdowns.iter().map(code).collect()
}

#[test]
fn a_moderate_difference_between_two_jobs_is_only_suspected() {
    let mut runs = Runs::of(&[1.0, 1.0]);
    runs.add_slower(1.1, Night { nodes: "gpu-7,gpu-8", ..NIGHT });
    let sandbox = runs.add_slower(SLOW, NIGHT);
    sandbox.run("compare runs/1 runs/2").exits(0).prints(&["The runs were separate jobs"]);
    let ended = sandbox.run("compare runs/1 runs/3").exits(3).prints(&[
        "Inconclusive. A loss of 9% is suspected, but the runs were separate jobs: runs/3",
        "gpu-[7-8]",
    ]);
    assert!(!ended.stdout.contains("repeats"), "{}", ended.stdout);
    let rows = sandbox.run("compare runs/1 runs/3 --format csv").csv();
    let suspect = rows.iter().find(|row| row["verdict"] == "inconclusive").unwrap();
    assert_eq!(suspect["basis"], "separate-jobs");
    assert!(suspect["low_percent"].parse::<f64>().unwrap() < -15.0);
    sandbox
        .run("compare runs/3 runs/1")
        .exits(0)
        .prints(&["No regression. A gain of 10% is suspected"]);
    sandbox.run("compare runs/1 runs/4").exits(1);
    sandbox.run("compare runs/4 runs/1").exits(0).prints(&["No regression, 1 improvement: runs/1"]);
}

#[test]
fn loose_logs_are_separate_jobs_only_if_each_side_had_its_own_nodes() {
    for (edit, code) in [
        ("true", 1),
        ("sed -i s/gpu-/other-/ new/*", 3),
        ("for n in 1 2 3 4 5; do sed -i s/gpu-/rack$n-/ new/$n.log; done", 1),
    ] {
        let sandbox = crate::compare::old_and_new(1.1);
        sandbox.sh(edit);
        sandbox.run("compare old new").exits(code);
    }
}

#[test]
fn a_cliff_among_moderate_losses_is_a_regression_between_jobs_too() {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "old");
    for repeat in 1..=5 {
        let [moderate, cliff] = [1.1, 2.0].map(|slowdown| {
            Launches { seed: 2, slowdown, slow_from: 0, ..Launches::default() }.log(repeat)
        });
        let rows = moderate.lines().zip(cliff.lines());
        let rows = rows.map(|(row, slow)| if row.starts_with("1048576 ") { slow } else { row });
        let log = Vec::from_iter(rows).join("\n").replace("gpu-", "other-");
        sandbox.write(&format!("new/{repeat}.log"), log + "\n");
    }
    sandbox.run("compare old new").exits(1).prints(&["separate jobs"]);
}

#[test]
fn the_alarm_stays_on_until_the_loss_is_gone() {
    assert_eq!(exit_codes(NIGHT, &[1.0, 1.0, SLOW, SLOW, SLOW, 1.0]), [0, 0, 1, 1, 1, 0]);
}

#[test]
fn a_moderate_loss_never_passes_and_is_confirmed_by_lasting() {
    for good in [1, 2] {
        let codes = exit_codes(NIGHT, &[vec![1.0; good], vec![1.12; 7]].concat());
        assert!(!codes[good..].contains(&0) && codes.ends_with(&[1]), "{codes:?}");
    }
}

#[test]
fn the_gate_is_in_every_format() {
    let sandbox = Runs::of(&[1.0, 1.0, SLOW, SLOW]).sandbox;
    let versus = "runs/4 (s) compared with runs/2 (s)";
    for format in ["table", "markdown", "junit"] {
        let ended = sandbox.run(&format!("report runs --format {format}")).exits(1);
        ended
            .prints(&["runs/2 (s)", "busbw 145 to 109 GB/s at 1 GiB, -25%"])
            .says(&["`--baseline runs/4`"]);
    }
    assert_holds(&sandbox.read("report.html"), &["<h1>1 regression</h1>", versus]);
    let rows = sandbox.run("report runs --format csv").exits(1).csv();
    assert!(rows.iter().any(|row| row["verdict"] == "regressed" && row["base"] == "runs/2 (s)"));
    let json = sandbox.run("report runs --format json").exits(1).json();
    assert_eq!(json["comparisons"][0]["tests"][0]["verdict"], "regressed");
    assert_eq!(json["history"]["steps"][0]["version"], "runs/3 (s)");
}

#[test]
fn an_accepted_run_sets_the_good_level_of_its_own_sweep() {
    let mut runs = Runs::of(&[1.0, 1.0, SLOW]);
    runs.sandbox
        .run("report runs --baseline runs/3")
        .exits(0)
        .prints(&["accepts this run's level"]);
    let sandbox = runs.add_slower(SLOW, NIGHT);
    sandbox
        .run("report runs --baseline runs/3/")
        .exits(0)
        .prints(&["runs/4 (s) compared with runs/3 (s)"]);
    sandbox.run("report runs --baseline runs/2").exits(1);
    runs.add_slower(SLOW * SLOW, NIGHT).run("report runs --baseline runs/3").exits(1);

    let weekly = Night { sweep: "weekly", ..NIGHT };
    runs.add(weekly);
    let sandbox = runs.add_slower(SLOW, weekly);
    sandbox.run("report runs --baseline runs/5").exits(1).prints(&["1 regression: runs/7"]);
    sandbox.run("report runs --baseline runs/5 --baseline runs/7").exits(0);
    for (arguments, error) in [
        ("runs --baseline runs/9", "runs/9 doesn't exist"),
        ("runs/1 runs/2 --baseline runs/3", "runs/3 is not one of the runs in this report"),
        ("runs --baseline runs/3 --baseline runs/4", "are of the same sweep"),
    ] {
        sandbox.run(&format!("report {arguments}")).exits(2).says(&[error]);
    }
    sandbox.write("runs/3/plan.json", "");
    sandbox
        .run("report runs --baseline runs/3")
        .exits(2)
        .says(&["--baseline: ", "runs/3/plan.json"]);
}

#[test]
fn each_image_has_a_history_of_its_own() {
    let mut runs = Runs::new();
    for _ in 0..3 {
        runs.add(Night { images: &[("old", 1.25), ("new", 1.0)], ..NIGHT });
    }
    runs.sandbox.run("report runs").exits(0).prints(&["no change point found"]);
    runs.add(Night { images: &[("old", 2.5), ("new", 2.0)], ..NIGHT })
        .run("report runs")
        .exits(1)
        .prints(&[
            "1 regression: runs/4 (old) compared with runs/3 (old)",
            "1 regression: runs/4 (new) compared with runs/3 (new)",
            "No regression, 1 improvement: runs/4 (new) compared with runs/4 (old)",
        ]);
}

#[test]
fn an_image_that_is_renamed_keeps_its_history() {
    let mut runs = Runs::new();
    for image in [("v1", 1.0), ("v2", 1.0), ("v3", SLOW), ("v4", SLOW)] {
        runs.add(Night { images: &[image], ..NIGHT });
    }
    runs.sandbox.run("report runs").exits(1).prints(&["runs/4 (v4) compared with runs/2 (v2)"]);
}

#[test]
fn the_first_run_of_a_renamed_sweep_does_not_pass_on_the_old_verdict() {
    let mut runs = Runs::of(&[1.0, 1.0]);
    let sandbox = runs.add_slower(SLOW, Night { sweep: "renamed", ..NIGHT });
    sandbox.run("report runs").exits(3).prints(&["Inconclusive: runs/3 has no earlier run"]);
    sandbox.run("report runs --baseline runs/3").exits(0);
}

#[test]
fn one_run_of_another_image_neither_clears_an_alarm_nor_raises_one() {
    for (before, trial, after, code) in [(SLOW, 1.0, SLOW, 1), (1.0, 0.7, 1.0, 0)] {
        let mut runs = Runs::of(&[1.0, 1.0, 1.0, before]);
        runs.add(Night { images: &[("try", trial)], nccl: "2.28.9", ..NIGHT });
        runs.add_slower(after, NIGHT).run("report runs").exits(code);
    }
}

#[test]
fn a_loss_that_comes_with_a_new_argument_keeps_failing() {
    let mut runs = Runs::new();
    for (slowdown, iterations, code) in [(1.0, 20, 0), (1.0, 20, 0), (SLOW, 50, 1), (SLOW, 50, 1)] {
        let keys = &format!("nodes: 2, args: {{iterations: [{iterations}]}}");
        runs.add_slower(slowdown, Night { keys, ..NIGHT }).run("report runs").exits(code);
    }
}

#[test]
fn a_night_of_fewer_sizes_hides_no_loss_at_the_others() {
    let mut runs = Runs::of(&[1.0; 4]);
    runs.sandbox.sh(r"sed -i -E '/^[0-9]{8,} /d' runs/4/steps/*/1.log");
    let ended = runs.add_slower(SLOW, NIGHT).run("report runs").exits(1);
    ended.prints(&["runs/5 (s) compared with runs/3 (s)", "Change point at runs/5"]);
}

#[test]
fn a_suspected_loss_does_not_pass_by_lasting() {
    let codes = exit_codes(NIGHT, &[[1.0].as_slice(), &[1.09; 7]].concat());
    assert!(!codes[1..].contains(&0), "{codes:?}");
}

#[test]
fn another_sweep_clears_no_alarm() {
    let mut runs = Runs::of(&[1.0, 1.0, SLOW]);
    let other = Night { sweep: "other", ..NIGHT };
    runs.add_slower(SLOW, other).run("report runs").exits(1).says(&["runs/4 has no verdict"]);
    runs.add_slower(SLOW, other).run("report runs").exits(1).prints(&[
        "1 regression: runs/3 (s) compared with runs/2 (s)",
        "No regression: runs/5 (s) compared with runs/4 (s)",
    ]);
    // It started before the other sweep's latest run, but is the latest of its own.
    runs.sandbox.write("runs/3/plan.json", "").run("report runs").exits(2).says(&["error: runs/3"]);
}

#[test]
fn a_night_on_a_slow_node_names_it() {
    let mut runs = Runs::of(&[1.0, 1.0]);
    let change_point = "Change point at runs/3 (s): only nodes gpu-[1-2] to gpu-[1,7]";
    let sandbox = runs.add_slower(SLOW, Night { nodes: "gpu-[1,7]", ..NIGHT });
    sandbox.run("report runs").exits(1).prints(&[change_point]);
    runs.add(NIGHT)
        .run("report runs")
        .exits(0)
        .prints(&[change_point, "runs/4 (s) compared with runs/2 (s)"]);
}

#[test]
fn a_lone_slow_launch_is_no_pass_and_without_a_cause_no_change_point() {
    let single = Night { repeats: 1, ..NIGHT };
    for (nodes, found) in [(NIGHT.nodes, "no change point found"), ("gpu-[8-9]", "to gpu-[8-9]")] {
        let mut runs = Runs::new();
        (0..4).for_each(|_| _ = runs.add(single));
        runs.sandbox.run("report runs").exits(0);
        let sandbox = runs.add_slower(2.0, Night { nodes, ..single });
        sandbox.run("report runs").exits(3).prints(&["A loss of 50% is suspected"]);
        runs.add(single).run("report runs").exits(0).prints(&[found]);
    }
}

#[test]
fn a_change_point_names_its_cause_before_nodes_that_differ_every_night() {
    let changes = [
        (Night { nccl: "2.28.9", ..NIGHT }, "nccl 2.27.7 to 2.28.9\n"),
        (Night { driver: "580.65", ..NIGHT }, "driver 570.86 to 580.65\n"),
        (Night { keys: "nodes: 2, env: {NCCL_ALGO: Tree}", ..NIGHT }, "NCCL_ALGO (none) to Tree\n"),
        (NIGHT, "only nodes gpu-[3,9] to gpu-[4,9], and they often change\n"),
    ];
    for (changed, cause) in changes {
        let mut runs = Runs::new();
        for at in 1..=5 {
            let (slowdown, night) = if at < 4 { (1.0, NIGHT) } else { (SLOW, changed) };
            runs.add_slower(slowdown, Night { nodes: &format!("gpu-{at},gpu-9"), ..night });
        }
        runs.sandbox.run("report runs").exits(1).prints(&[&format!("at runs/4 (s): {cause}")]);
    }
}

#[test]
fn a_confirmed_gain_raises_the_good_level_and_a_lucky_night_does_not() {
    assert_eq!(exit_codes(NIGHT, &[1.0, 0.75, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.75, 1.0]), [0; 10]);
    assert_eq!(exit_codes(NIGHT, &[1.0, 1.0, 0.75, 0.75, 1.0, 1.0]), [0, 0, 0, 0, 1, 1]);
    let mut runs = Runs::of(&[1.0, 1.0]);
    let sandbox = runs.add_slower(0.75, Night { nccl: "2.28.9", ..NIGHT });
    sandbox.run("report runs").exits(0).prints(&["No regression, 1 improvement: runs/3"]);
    runs.add_slower(1.0, Night { nccl: "2.29.2", ..NIGHT }).run("report runs").exits(1);
}

#[test]
fn creep_is_called_creep_in_run_folders_and_in_folders_of_logs() {
    let slowdowns = Vec::from_iter((0..10).map(|version| 1.02f64.powi(version)));
    let sandbox = Runs::of(&slowdowns).sandbox;
    for (seed, slowdown) in (0..).zip(slowdowns) {
        Launches { seed, slowdown, ..Launches::default() }.write(&sandbox, &format!("v{seed}"));
    }
    for paths in ["runs", "v0 v1 v2 v3 v4 v5 v6 v7 v8 v9"] {
        let ended = sandbox.run(&format!("report {paths}")).exits(1);
        ended.prints(&["1 regression by creep: ", "2 curves: creep\nCreep from "]);
    }
    let rows = sandbox.run("report runs --format csv").csv();
    assert!(rows.iter().any(|row| row["note"] == "creep"));
}

#[test]
fn folders_of_logs_on_the_same_hosts_need_no_allowance_for_jobs() {
    let sandbox = Sandbox::new();
    for (seed, slowdown) in (1..).zip([1.0, 1.0, 1.1, 1.1]) {
        Launches { seed, slowdown, ..Launches::default() }.write(&sandbox, &format!("v{seed}"));
    }
    sandbox.run("report v1 v2 v3").exits(1).prints(&["Change point at v3"]);
    sandbox.run("report v1 v2 v3 v4").exits(1).prints(&["1 regression: v4 compared with v2"]);
    sandbox.run("report v1 v2 v3 v4 --baseline v3").exits(0);
}

#[test]
fn running_a_step_of_an_old_run_again_does_not_make_it_the_newest() {
    let later = "sed s/400/500/g 1.json >new.json";
    for again in ["cp 1.log 2.log; mv new.json 2.json; echo >1.retry", "mv new.json 1.json"] {
        let sandbox = Runs::of(&[1.0, SLOW]).sandbox;
        sandbox.sh(&format!("cd runs/1/steps/*.r1; {later}; {again}"));
        sandbox.run("report runs").exits(1).prints(&["runs/2 (s) compared with runs/1 (s)"]);
    }
}
