//! Verdicts, as `compare` gives them in each format.

use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds, in_project};

/// Five launches of each, of which the new ones take `factor` times as long from 64 MiB.
pub fn old_and_new(factor: f64) -> Sandbox {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "old");
    Launches { seed: 2, slowdown: factor, ..Launches::default() }.write(&sandbox, "new");
    sandbox
}

fn recorded(name: &str) -> String {
    in_project("samples/h200/repeats").join(name).display().to_string()
}

#[test]
fn the_first_lines_answer_the_question() {
    let sandbox = old_and_new(1.25);
    let ended = sandbox.run("compare old new").exits(1);
    let lines: Vec<_> = ended.stdout.lines().collect();
    assert_eq!(lines[0], "1 regression: new compared with old");
    assert_holds(
        lines[1],
        &["nccl/all_reduce, 2 nodes, 64 MiB-1 GiB, busbw 145 to 116 GB/s at 1 GiB, -20% [-2"],
    );
    sandbox.run("compare new old").exits(0).prints(&["No regression", "1 improvement", "+25%"]);
}

#[test]
fn a_change_must_pass_the_threshold() {
    let sandbox = old_and_new(1.03);
    sandbox.run("compare old new --strict").exits(0).prints(&["1 unchanged, within 5%"]);
    sandbox.run("compare old new --threshold 1%").exits(1);
    sandbox.run("compare old new --threshold 0.05").exits(2).says(&["write 5 for 5%"]);
}

#[test]
fn noise_that_could_hide_a_change_is_inconclusive_with_the_repeats_needed() {
    let sandbox = Sandbox::new();
    for (side, seed) in [("old", 1), ("new", 2)] {
        Launches { seed, drift: 0.2, ..Launches::default() }.write(&sandbox, side);
    }
    sandbox.run("compare old new").exits(3).prints(&[
        "Inconclusive, but no loss over 8%: new compared with old",
        "repeats in all would resolve",
    ]);
    let records = sandbox.run("compare old new --strict --format csv").exits(1).csv();
    assert!(records.iter().all(|record| record["verdict"] == "inconclusive"), "{records:?}");
    assert!(records[0]["repeats_needed"].parse::<u32>().unwrap() > 5);
}

#[test]
fn one_log_a_side_flags_only_large_changes_and_says_so() {
    old_and_new(1.25)
        .run("compare old/1.log new/1.log")
        .exits(3)
        .prints(&["noise was not measured"]);
    old_and_new(2.0)
        .run("compare old/1.log new/1.log")
        .exits(1)
        .prints(&["busbw 144 to 72.5 GB/s at 1 GiB, -50%"]);
    old_and_new(1.25).run("compare old new/1.log").exits(3).prints(&["its noise was not measured"]);
}

#[test]
fn copies_of_one_log_are_not_repeats() {
    let sandbox = old_and_new(1.25);
    sandbox
        .sh("for side in old new; do for n in 2 3 4 5; do cp $side/1.log $side/$n.log; done; done");
    sandbox
        .run("compare old new")
        .exits(3)
        .prints(&["left out as a copy", "noise was not measured"]);
}

#[test]
fn logs_that_a_shell_has_listed_are_two_datasets() {
    let sandbox = old_and_new(1.25);
    let listed =
        |pattern: &str| sandbox.run(&format!("compare {}", sandbox.sh(&format!("echo {pattern}"))));
    assert_eq!(listed("old/* new/*").exits(1).stdout, sandbox.run("compare old new").stdout);
    listed("old/*").exits(2).says(&["which of 5 paths", "in one folder"]);
}

#[test]
fn a_test_that_now_fails_or_is_missing_has_regressed() {
    let sandbox = old_and_new(1.0);
    let gather = Launches { test: "all_gather", ..Launches::default() };
    gather.write(&sandbox, "old/gather");
    sandbox
        .run("compare old new")
        .exits(1)
        .prints(&["all_gather, 2 nodes: it passed before, and is now missing"]);
    sandbox.write("new/gather.log", gather.log(0).replace("0 OK", "4 FAILED"));
    sandbox
        .run("compare old new")
        .exits(1)
        .prints(&["it passed before; now invalid in 1 of 1 run"]);
    sandbox.run("compare new old").exits(3).prints(&["it now passes"]);
}

#[test]
fn an_invalid_run_is_no_data_point() {
    let sandbox = old_and_new(1.0);
    let wrong = Launches { slowdown: 9.0, ..Launches::default() }.log(0);
    sandbox.write("old/wrong.log", wrong.replace("0 OK", "4 FAILED"));
    let verdicts = sandbox.run("compare old new --format json").exits(0).json();
    assert_eq!(verdicts["verdict"], "unchanged");
    assert_eq!(verdicts["comparisons"][0]["tests"][0]["curves"][0]["base_runs"], 5);
    assert_holds(verdicts["warnings"][0].as_str().unwrap(), &["not counted", "old/wrong.log"]);
}

#[test]
fn unlike_datasets_get_a_warning_and_their_pins_are_shown() {
    let sandbox = old_and_new(1.0);
    sandbox.sh("sed -i 's/H100/H200/; s/nccl-library=22707/nccl-library=22809/' new/*");
    sandbox.run("compare old new").exits(0).prints(&[
        "the candidate differ in GPU",
        "2.27.7",
        "2.28.9",
    ]);
}

#[test]
fn datasets_with_nothing_in_common_are_no_verdict() {
    let sandbox = old_and_new(1.0);
    Launches { nodes: 4, ..Launches::default() }.write(&sandbox, "four");
    sandbox
        .run("compare old four")
        .exits(2)
        .says(&["nothing to compare", "4 nodes: 1 KiB to 1 GiB"]);
    sandbox.run("compare old").exits(2).says(&["has nothing to be compared with"]);
    sandbox.run("compare old nowhere").exits(2).says(&["nowhere"]);
}

#[test]
fn every_format_carries_the_same_verdict() {
    let sandbox = old_and_new(1.25);
    let print = |format: &str| sandbox.run(&format!("compare old new --format {format}")).exits(1);
    let records = print("csv").csv();
    let worse: Vec<_> = records.iter().filter(|record| record["verdict"] == "regressed").collect();
    assert_eq!((worse.len(), worse[0]["first_size_bytes"].as_str()), (2, "67108864"));
    let [low, change, high] = ["low_percent", "change_percent", "high_percent"]
        .map(|name| worse[0][name].parse::<f64>().unwrap());
    assert!(-21.5 < low && low < change && change < high && high < -18.5, "{worse:?}");

    let document = print("json").json();
    assert_eq!((&document["format"], &document["verdict"]), (&1.into(), &"regressed".into()));
    let ranges = &document["comparisons"][0]["tests"][0]["curves"][0]["ranges"];
    assert_eq!(
        (&ranges[0]["verdict"], &ranges[1]["change_percent"]),
        (&"unchanged".into(), &change.into())
    );

    let junit = print("junit").stdout;
    let tree = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(tree.root_element().attribute("failures"), Some("1"));
    let failure = tree.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_holds(
        failure.attribute("message").unwrap(),
        &["64 MiB-1 GiB, busbw 145 to 116 GB/s at 1 GiB, -20%"],
    );

    print("markdown").prints(&["### 1 regression", "\n- nccl/all_reduce, 2 nodes, 64 MiB-1 GiB"]);
    sandbox.run("compare old new --detail").exits(1).prints(&["1 KiB-32 MiB", "unchanged"]);
}

#[test]
fn names_stay_text_in_every_format() {
    let sandbox = old_and_new(1.25);
    let name = "=<b>&\"x\"";
    std::fs::rename(sandbox.path("new"), sandbox.path(name)).unwrap();
    let print =
        |format: &str| sandbox.run(&format!("compare old '{name}' --format {format}")).exits(1);
    assert_eq!(print("csv").csv()[0]["new"], format!("'{name}"));
    let junit = print("junit").stdout;
    let tree = roxmltree::Document::parse(&junit).unwrap();
    let suite = tree.root_element().first_element_child().unwrap();
    assert_eq!(suite.attribute("name").unwrap(), format!("{name} against old"));
    assert!(!print("markdown").stdout.contains(" =<b>"));
}

#[test]
fn a_real_slowdown_is_placed_at_the_large_sizes() {
    let [base, new] = ["shmem_put_bw.ctas32", "shmem_put_bw.ctas16"].map(recorded);
    let records = Sandbox::new().run(&format!("compare {base} {new} --format csv")).exits(1).csv();
    let worse: Vec<_> = records.iter().filter(|record| record["verdict"] == "regressed").collect();
    assert_eq!((worse.len(), worse[0]["last_size_bytes"].as_str()), (1, "16777216"));
    assert!(worse[0]["first_size_bytes"].parse::<u64>().unwrap() > 65536);
}

#[test]
fn interleaved_launches_are_paired_which_cancels_drift() {
    let sandbox = Sandbox::new();
    made_up::drifting_run(&sandbox, "run");
    let records = sandbox.run("compare run --format csv").exits(1).csv();
    let worse = records.iter().find(|record| record["verdict"] == "regressed").unwrap();
    assert_eq!((worse["basis"].as_str(), worse["first_size_bytes"].as_str()), ("paired", "1024"));
    sandbox
        .run("compare run --base-image new")
        .exits(0)
        .prints(&["old compared with new", "improvement"]);
    sandbox.run("compare run --new-image nwe").exits(2).says(&["did you mean `new`"]);
    sandbox.run("compare run run").exits(2).says(&["choose one with --base-image"]);

    sandbox.sh("mkdir old new; for side in old new; do for log in run/steps/*.$side.*/1.log; do
        cp $log $side/$(basename $(dirname $log)).log; done; done");
    sandbox.run("compare old new").exits(3).prints(&["inconclusive"]);
}

#[test]
fn a_run_folder_of_format_1_is_compared_and_reported() {
    let (sandbox, run) = (Sandbox::new(), in_project("tests/cli/stored/v1/run"));
    sandbox
        .run(&format!("compare {}", run.display()))
        .exits(3)
        .prints(&["new compared with old", "it never passed"]);
    sandbox.run(&format!("report {} -o page.html", run.display())).exits(1);
    assert_holds(&sandbox.read("page.html"), &["id=\"failures\"", "size=30000"]);
}

#[test]
fn logs_that_stop_early_do_not_pass_for_the_sizes_that_they_lack() {
    let sandbox = old_and_new(1.0);
    sandbox.sh("sed -i '/^2097152 /,$d' new/*");
    sandbox.run("compare old new --strict").exits(1).prints(&["its logs stop at 1 MiB"]);
    sandbox.write("f.yaml", "[{test: all_reduce, size: 1M..1G, minimum: 1}]");
    sandbox.run("compare f.yaml new").exits(1).prints(&["no size above 1 MiB"]);
    sandbox.sh("cp old/1.log new");
    sandbox.run("compare f.yaml new --strict").exits(1).prints(&["some launches lack the size"]);
}

#[test]
fn some_launches_that_crash_are_slow_or_are_wrong_are_not_lost_among_the_rest() {
    let spoil = |launches: u32, log: &dyn Fn(u32) -> String| {
        let sandbox = old_and_new(1.0);
        (1..=launches).for_each(|at| _ = sandbox.write(&format!("new/{at}.log"), log(at)));
        sandbox.run("compare old new")
    };
    let crash = |_| "srun: error: gpu-0: task 0: Segmentation fault\n".to_owned();
    let slow = |at| Launches { slowdown: 3.0, ..Launches::default() }.log(at);
    spoil(2, &crash).exits(3).prints(&["1 inconclusive", "failed in 2 of 5 runs"]);
    spoil(4, &crash).exits(1).prints(&["failed in 4 of 5 runs"]);
    spoil(2, &slow).exits(3).prints(&["2 of 5 runs took 200% longer", "new/1.log"]);
    spoil(4, &slow).exits(1).prints(&["4 of 5 runs took 200% longer"]);
    spoil(1, &|at| slow(at).replace("0 OK", "4 FAILED")).exits(1).prints(&["wrong values"]);
}

#[test]
fn a_loss_that_two_launches_cannot_prove_is_still_the_headline() {
    let sandbox = old_and_new(1.12);
    sandbox.sh("rm {old,new}/[345].log");
    sandbox.run("compare old new").exits(3).prints(&["A possible regression, not confirmed"]);
}

#[test]
fn a_rate_that_falls_to_zero_has_regressed() {
    let sandbox = Sandbox::new();
    let sweep = "cluster: {launcher: local}\nimages: {old: {env: {RATE: 7}}, new: {env: {RATE: 0}}}\n\
        benchmarks: [{run: custom, command: printenv RATE, metrics: {rate: {pattern: '^(?<value>\\d)$', unit: GB/s}}}]";
    sandbox.write("s.yaml", sweep).run("run s.yaml -o run").exits(1);
    sandbox.run("compare run").exits(1).prints(&["rate has fallen to 0", "RATE"]);
}
