//! Exit code 0 is earned: every step ran, and a loss was ruled out.

use crate::compare::old_and_new;
use crate::local_runs::sweep;
use crate::made_up::{self, Launches};
use crate::support::{Ended, Sandbox, assert_holds, in_project};

const CRASH: &str = "srun: error: gpu-0: task 0: Segmentation fault\n";

/// A local sweep of the images `old` and `new`, which the script tells apart by `$WHO`.
fn two_images(script: &str, top: &str, keys: &str) -> Sandbox {
    let sandbox = sweep(script, keys);
    let images = "images: {old: {env: {WHO: old}}, new: {env: {WHO: new}}}";
    sandbox.write("s.yaml", format!("{}\n{images}\n{top}", sandbox.read("s.yaml")));
    sandbox
}

fn slower_by(percent: u32) -> String {
    format!("[ $WHO = old ] && echo = 100 || echo = {}", 100 + percent)
}

#[track_caller]
fn assert_ends(ended: &Ended, first: &str, last: &str) {
    let lines = Vec::from_iter(ended.stderr.lines());
    assert_eq!((lines[0], lines[lines.len() - 1]), (first, last), "{}", ended.stderr);
}

#[test]
fn with_no_flags_run_ends_with_the_verdict_its_exit_code_and_the_page() {
    let cases = [(0, 0, "No regression"), (30, 1, "1 regression")];
    for (percent, code, answer) in cases {
        let sandbox = two_images(&slower_by(percent), "", "");
        let ended = sandbox.run("run s.yaml").exits(code).prints(&[answer]);
        let last = format!("{answer}: new compared with old (exit code {code})");
        assert_ends(&ended, "starting a new run in runs/s", &last);
        assert_eq!(sandbox.list("runs/s/steps").len(), 10);
        assert_holds(&sandbox.read("runs/s/report.html"), &[&format!("<h1>{answer}</h1>")]);
        let again = sandbox.run("run runs/s --format csv").exits(code);
        assert_ends(
            &again,
            "nothing to do: the run in runs/s has finished, and this is its result",
            &last,
        );
        assert_eq!(again.csv().len(), 10);
    }
}

#[test]
fn one_launch_a_side_is_inconclusive_in_every_command() {
    let sandbox = two_images(&slower_by(30), "repeats: 1", "");
    for command in ["run s.yaml -o run", "compare run", "report run"] {
        let ended = sandbox.run(command).exits(3);
        assert!(
            ended.stdout.starts_with("Inconclusive: new compared with old"),
            "{}",
            ended.stdout
        );
    }
    assert!(!sandbox.read("run/report.html").contains("No regression"));
    sandbox.run("report run --strict").exits(1);
}

#[test]
fn a_benchmark_or_a_sweep_has_its_own_threshold_and_the_flag_wins() {
    let sandbox = two_images(&slower_by(8), "threshold: 20", "threshold: 10%");
    sandbox.run("run s.yaml -o run").exits(0).prints(&["1 unchanged, within 10%"]);
    sandbox.run("compare run --threshold 5").exits(1);
    let verdict = sandbox.run("report run --format json").exits(0).json();
    assert_eq!(verdict["comparisons"][0]["tests"][0]["threshold_percent"], 10.0);
    two_images(&slower_by(8), "threshold: 20", "")
        .run("run s.yaml")
        .exits(0)
        .prints(&["within 20%"]);
    two_images("", "threshold: 0.1", "")
        .run("plan s.yaml")
        .exits(2)
        .says(&["s.yaml:4", "write 5 for 5%"]);
}

#[test]
fn the_cost_covers_every_repeat_that_may_be_added() {
    let plan = |keys: &str| {
        let sweep = format!(
            "images: [a.sqsh, b.sqsh]\nbenchmarks: [{{run: nccl/all_reduce, nodes: 2, {keys}}}]"
        );
        Sandbox::new().write("s.yaml", sweep).run("plan s.yaml").exits(0)
    };
    // Jobs of 10, 10 and 20 steps of 610 s, each with 900 s to set up, on two nodes.
    plan("").prints(&[
        "10 steps in 1 job",
        "up to 20 repeats",
        "40 steps",
        "at most 15.1 node-hours",
    ]);
    plan("repeats: 2").prints(&["4 steps in 1 job", "at most 1.9 node-hours"]);
}

#[test]
fn an_uncertain_gain_holds_no_pass_back() {
    let sandbox = old_and_new(1.0);
    Launches { seed: 2, slowdown: 0.92, drift: 0.12, slow_from: 0, ..Launches::default() }
        .write(&sandbox, "new");
    sandbox.run("compare old new --strict").exits(0).prints(&["1 unchanged, with no loss over 5%"]);
    sandbox.run("compare new old").exits(3);
}

#[test]
fn a_gain_hides_no_crash_in_its_own_test_or_another() {
    for crashing in ["new", "new/gather"] {
        let sandbox = old_and_new(0.5);
        for (side, seed) in [("old", 3), ("new", 4)] {
            Launches { test: "all_gather", seed, ..Launches::default() }
                .write(&sandbox, &format!("{side}/gather"));
        }
        sandbox.sh(&format!("for n in 1 2 3; do head -n 9 {crashing}/$n.log >cut; mv cut {crashing}/$n.log; echo '{CRASH}' >>{crashing}/$n.log; done"));
        assert_eq!(
            sandbox.run("compare old new --format json").exits(3).json()["verdict"],
            "inconclusive"
        );
        sandbox.run("compare old new").exits(3).prints(&["Inconclusive", "failed in 3 of 5 runs"]);
    }
}

#[test]
fn a_failed_launch_of_the_candidate_is_no_pass_even_if_the_baseline_failed_too() {
    let sandbox = old_and_new(1.0);
    sandbox.write("old/1.log", CRASH).write("old/2.log", CRASH).run("compare old new").exits(0);
    sandbox.write("new/1.log", CRASH).run("compare old new").exits(3).prints(&["failed in 1 of 5"]);
}

#[test]
fn a_baseline_that_never_ran_well_rules_nothing_out() {
    let script = "[ $WHO$K != oldb ] || exit 3; echo = 1";
    let sandbox = two_images(script, "repeats: 3\nenv: {K: [a, b]}", "");
    sandbox.run("run s.yaml -o run").exits(1).says(&["3 of 12 steps failed (exit code 1)"]);
    sandbox.run("compare run").exits(3).prints(&["the baseline has no figure to compare with"]);

    let sandbox = two_images(script, "repeats: 3\nenv: {K: b}", "");
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.run("compare run").exits(2).says(&["nothing to compare", "it exited with 3"]);
}

#[test]
fn what_the_candidate_lacks_is_not_ruled_out() {
    let cases = [
        (
            "sed -i '/^1073741824 /d' new/*",
            "the candidate lacks 1 size of the baseline, from 1 GiB",
        ),
        ("sed -i '/^2097152 /,$d' new/1.log", "some of its logs stop at 1 MiB"),
        ("sed -i '/^1024 /,$d' new/1.log", "1 of 5 runs left no result"),
        ("sed -i '/^2097152 /,$d' old/*", "the baseline's logs stop at 1 MiB"),
    ];
    for (edit, remark) in cases {
        let sandbox = old_and_new(1.0);
        sandbox.sh(edit);
        sandbox.run("compare old new").exits(3).prints(&[remark]);
    }
}

#[test]
fn a_log_without_a_usable_value_is_no_pass() {
    let sandbox = old_and_new(1.0);
    sandbox.sh("sed '/^1024 /,$d' old/1.log >cut.log");
    sandbox.run("parse cut.log --format csv").exits(2).says(&["cut.log has no usable value"]);
}

#[test]
fn a_test_whose_figures_measure_nothing_neither_holds_a_pass_back_nor_earns_one() {
    let sandbox = old_and_new(1.0);
    let log = std::fs::read_to_string(in_project("samples/h200/shmem_g_latency.2pe.log")).unwrap();
    sandbox.write("old/g.log", &log).write("new/g.log", &log);
    sandbox.run("compare old new").exits(0).prints(&["known to measure nothing"]);
    sandbox.run("compare old/g.log new/g.log").exits(2).says(&["nothing to compare"]);
}

#[test]
fn an_unfinished_run_exits_with_2_and_its_report_says_so() {
    let sandbox = Sandbox::new();
    let same = Launches::default();
    made_up::run(
        &sandbox,
        "run",
        &[("old", same), ("new", Launches { seed: 2, ..same })],
        "nodes: [2, 4]",
    );
    sandbox.run("report run").exits(0);
    sandbox.sh("rm -r run/steps/*.4x2.*");
    let heading = "Unfinished: 10 of 20 steps still to run";
    sandbox.write("f.yaml", "[{test: all_reduce, nodes: 2, minimum: 1}]");
    for command in
        ["report run", "compare run --html page.html", "compare run --strict", "compare f.yaml run"]
    {
        let ended = sandbox.run(command).exits(2);
        assert!(
            ended.stdout.starts_with(heading) && !ended.stdout.contains("No regression"),
            "{ended:?}"
        );
    }
    for page in ["run/report.html", "page.html"] {
        assert_holds(
            &sandbox.read(page),
            &[&format!("<title>{heading}"), &format!("<h1>{heading}")],
        );
    }
    let verdict = sandbox.run("compare run --format json").exits(2).json();
    assert_eq!(
        (&verdict["verdict"], &verdict["pending_steps"]),
        (&"inconclusive".into(), &10.into())
    );
    sandbox.run("compare run --format junit").exits(2).prints(&["failures=\"1\"", heading]);
    sandbox.run("parse run").exits(2).says(&["10 of the 20 steps"]);
}

#[test]
fn a_night_that_never_ran_is_no_pass_and_no_baseline() {
    let sandbox = sweep("echo = 1", "repeats: 3");
    (0..3).for_each(|_| _ = sandbox.run("run s.yaml").exits(0));
    sandbox.sh("rm -r runs/s-2/steps");
    sandbox.run("plan s.yaml").exits(0);
    sandbox
        .run("report runs")
        .exits(0)
        .prints(&["runs/s-3 compared with runs/s\n"])
        .says(&["skipped runs/s-4"]);
    sandbox.sh("rm -r runs/s-3/steps");
    sandbox.run("report runs").exits(2).prints(&["Unfinished: 3 of"]);
}

#[test]
fn a_plan_that_is_copied_for_each_night_gives_a_run_for_each() {
    let sandbox = sweep("[ -e slow ] && echo = 200 || echo = 100", "repeats: 5");
    sandbox.run("plan s.yaml -o template").exits(0);
    sandbox.sh("mkdir runs; cp -r template runs/a; cp -r template runs/b; touch runs/b/slow");
    ["run runs/a", "run runs/b"].into_iter().for_each(|night| _ = sandbox.run(night).exits(0));
    sandbox.sh("cp -r runs/b runs/c");
    sandbox
        .run("report runs")
        .exits(1)
        .prints(&["runs/b compared with runs/a", "Across 2 versions"]);
    sandbox.run("compare runs/b runs/c").exits(2).says(&["compared with themselves"]);
}

#[test]
fn a_folder_whose_result_was_given_is_no_new_result() {
    let sandbox = sweep("echo = 1", "");
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.sh("bash run/scripts/local.sh");
    sandbox.run("report run -o elsewhere.html").exits(0);
    sandbox.run("run s.yaml -o run").exits(2);

    let sandbox = sweep("echo >>launches; echo = 1", "");
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.sh("bash run/scripts/local.sh");
    sandbox.run("run s.yaml -o run").exits(0).says(&["nothing to do"]);
    for flags in ["", "--detach", "--retry-failed"] {
        sandbox
            .run(&format!("run s.yaml -o run {flags}"))
            .exits(2)
            .says(&["its result has been given", "`fabricbench run run`"]);
    }
    sandbox.run("run run").exits(0);
    assert_eq!(sandbox.read("run/launches"), "\n");
}

#[test]
fn a_retry_takes_the_latest_run_of_the_sweep() {
    let sandbox = sweep("[ ! -e ../broken ] && echo = 1", "");
    sandbox.run("run s.yaml").exits(0);
    sandbox.write("runs/broken", "").run("run s.yaml").exits(1);
    sandbox.run("run s.yaml --retry-failed").exits(1).says(&["resuming runs/s-2: 1 of 1 step"]);
}

#[test]
fn with_one_image_a_retry_passes_and_shows_the_count() {
    let sandbox = sweep("echo >>launches; [ $(wc -l <launches) -gt 2 ] && echo = 1", "repeats: 3");
    sandbox.run("run s.yaml -o run").exits(1).says(&["2 of 3 steps failed"]);
    sandbox
        .run("run run --retry-failed")
        .exits(0)
        .prints(&["3 of 3", "before a retry"])
        .says(&["3 steps ran; 2 attempts failed before a retry (exit code 0)"]);
    sandbox.run("report run").exits(0).prints(&["2 runs failed or invalid, and then retried"]);
    assert_eq!(sandbox.run("parse run --format csv").exits(0).csv().len(), 3);
    assert_eq!(sandbox.run("parse run --summary --format csv").exits(0).csv()[0]["retried"], "2");
}

#[test]
fn in_a_comparison_a_retry_erases_no_failure_of_the_candidate() {
    for (who, code) in [("old", 0), ("new", 3)] {
        let sandbox =
            two_images(&format!("[ $WHO != {who} ] || ! mkdir once || exit 3; echo = 1"), "", "");
        sandbox.run("run s.yaml -o run").exits(1);
        sandbox
            .run("run run --retry-failed")
            .exits(code)
            .prints(&[&format!("{who} has 1 run failed or invalid, and then retried")]);
        let tests =
            &sandbox.run("compare run --format json").exits(code).json()["comparisons"][0]["tests"];
        assert_eq!(
            [&tests[0]["base_failures"], &tests[0]["new_failures"]],
            [u8::from(who == "old"), u8::from(who == "new")]
        );
    }
}

#[test]
fn wrong_values_stay_in_the_verdict_after_a_retry() {
    let script = "[ ${WHO:-new} = old ] || ! mkdir once || echo '# Out of bounds values : 4 FAILED'; echo = 1";
    for sandbox in [two_images(script, "", ""), sweep(script, "")] {
        sandbox.run("run s.yaml -o run").exits(1);
        sandbox.run("run run --retry-failed").exits(1).says(&["1 with wrong values"]);
        for command in ["report run", "parse run"] {
            sandbox.run(command).exits(1).prints(&["wrong values"]);
        }
    }
}

#[test]
fn an_inconclusive_floor_is_no_pass() {
    let sandbox = old_and_new(1.0);
    sandbox.write("new/1.log", CRASH).write("f.yaml", "[{test: all_reduce, minimum: 1}]");
    sandbox.run("compare f.yaml new").exits(3).prints(&["Inconclusive"]);
    sandbox.write("new/1.log", Launches::default().log(1).replace("0 OK", "4 FAILED"));
    sandbox.run("compare f.yaml new").exits(1).prints(&["wrong values"]);
}

/// A limit on the size of files stands in for a full disk, of which the benchmark notices nothing.
#[test]
fn a_step_whose_log_was_cut_by_a_full_disk_runs_again() {
    let sandbox = sweep("echo = 1; seq 100000; echo = 2; exit 0", "");
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.sh("ulimit -f 64; ! bash run/scripts/local.sh");
    sandbox.run("report run").exits(2).prints(&["Unfinished: 1 of 1 step"]);
    let values = sandbox.run("run run --format csv").exits(0).csv();
    assert_eq!(Vec::from_iter(values.iter().map(|value| &value["value"])), ["1000", "2000"]);
}

const BY_SIZE: &str = r"'^(?<size>\d+) (?<value>\S+)$'";

#[test]
fn launches_that_lack_a_size_or_read_zero_are_not_covered_by_the_others() {
    let gap = "3 of 5 runs had no value or zero at 16 B";
    let cases = [
        ("echo 16 0.00", 3, gap),
        ("true", 3, gap),
        ("echo 16 nan", 3, "some of its logs stop at 8 B"),
        ("echo 16 20.00", 0, "1 unchanged"),
    ];
    for (later_launches, code, remark) in cases {
        let script = format!(
            "echo 8 10.00; if [ $WHO = old ] || mkdir 1 || mkdir 2; then echo 16 20.00; else {later_launches}; fi"
        );
        let sandbox = two_images(&script, "repeats: 5", "");
        let sweep = sandbox.read("s.yaml").replace(r"'^= (?<value>\S+)$'", BY_SIZE);
        sandbox.write("s.yaml", sweep).run("run s.yaml").exits(code).prints(&[remark]);
    }
}

#[test]
fn a_metric_of_unknown_direction_that_moves_is_no_pass() {
    for (share, code) in [(30, 3), (91, 0)] {
        let script = format!("echo = 1; [ $WHO = old ] && echo 8 90 || echo 8 {share}");
        let sandbox = two_images(&script, "repeats: 3", "");
        let metric = format!("metrics: {{share: {{pattern: {BY_SIZE}, unit: '%'}}, ");
        sandbox.write("s.yaml", sandbox.read("s.yaml").replace("metrics: {", &metric));
        let ended = sandbox.run("run s.yaml").exits(code);
        assert_eq!(ended.stdout.contains("share changed by over 5%"), code == 3);
    }
}

#[test]
fn a_night_of_fewer_tests_hides_no_regression_in_the_others() {
    let sandbox = sweep("[ $K = b ] && [ -e ../../slow ] && echo = 2 || echo = 1", "repeats: 5");
    let sweep = sandbox.read("s.yaml");
    let night =
        |tests| sandbox.write("s.yaml", format!("{sweep}\nenv: {{K: {tests}}}")).run("run s.yaml");
    night("[a, b]").exits(0);
    night("a").exits(0);
    sandbox.write("slow", "");
    night("[a, b]").exits(0);
    sandbox.run("report runs").exits(1).prints(&[
        "1 regression: runs/s-3 compared with runs/s\n",
        "No regression: runs/s-3 compared with runs/s-2\n",
    ]);
}

#[test]
fn a_copy_of_the_baselines_logs_earns_no_pass() {
    let sandbox = old_and_new(1.0);
    sandbox.run("compare old new").exits(0);
    sandbox.sh("cp old/1.log new/1.log; cp -r old copy");
    for command in ["compare old new", "compare old copy", "report old copy"] {
        sandbox.run(command).exits(3).prints(&["has the very figures of a log of the baseline"]);
    }
}
