//! What happens to a run when steps fail, when files are damaged or tidied, and when it is typed again.

use crate::local_runs::sweep;
use crate::support::{Ended, Sandbox, assert_holds, column, in_project, wait_until};

const COUNTED: &str = "echo $WHO$MODE >>../launches";

fn launches(sandbox: &Sandbox) -> String {
    sandbox.read("launches").lines().collect::<Vec<_>>().join(" ")
}

fn with_two_images(script: &str, more: &str) -> Sandbox {
    let sandbox = sweep(&format!("{COUNTED}; {script}"), more);
    let images = "\nimages: {old: {env: {WHO: old}}, new: {env: {WHO: new}}}";
    sandbox.write("s.yaml", sandbox.read("s.yaml") + images);
    sandbox
}

fn finished_run() -> Sandbox {
    let sandbox = sweep(&format!("{COUNTED}; echo = 2"), "env: {MODE: [a, b, c]}");
    sandbox.run("run s.yaml -o run").exits(0);
    sandbox
}

#[test]
fn a_test_that_fails_alike_three_times_gets_no_more_repeats() {
    let script = format!("{COUNTED}; [ $MODE = fine ] || [ -e ../fixed ] || exit 3; echo = 1");
    let sandbox = sweep(&script, "repeats: 5, env: {MODE: [bad, fine]}");
    let ended = sandbox.run("run s.yaml -o run").exits(1);
    ended.says(&["failed alike in its first 3 repeats", "3 of 10 steps failed; 2 steps skipped"]);
    assert_eq!(launches(&sandbox), "bad fine bad fine bad fine fine fine");
    assert_eq!(sandbox.run("status run --format csv").exits(1).csv()[0]["skipped"], "2");
    sandbox.run("parse run").exits(1).says(&["2 of the 10 steps in run were skipped"]);
    sandbox.run("report run").exits(1);
    sandbox.run("run run").exits(1);

    sandbox.write("fixed", "").run("run run --retry-failed").exits(0);
    assert_eq!(launches(&sandbox).matches("bad").count(), 8);
}

#[test]
fn a_test_that_fails_in_different_ways_or_not_always_gets_every_repeat() {
    for script in [
        "[ $(wc -l <../launches) = 2 ] || exit 3",
        "[ $(wc -l <../launches) = 3 ] || exit 3; echo = 1",
    ] {
        let sandbox = sweep(&format!("{COUNTED}; {script}"), "repeats: 5, env: {MODE: x}");
        sandbox.run("run s.yaml -o run").exits(1);
        assert_eq!(launches(&sandbox), "x x x x x", "{script}");
    }
}

#[test]
fn a_failure_that_only_the_log_shows_also_ends_the_repeats() {
    let wait = "[ $(wc -l <../launches) != 4 ] || until ls jobs/*.skip; do sleep 0.05; done";
    let sandbox = sweep(&format!("{COUNTED}; {wait}"), "repeats: 9, env: {MODE: x}");
    sandbox.run("run s.yaml -o run").exits(1).says(&["printed no result", "steps skipped"]);
    assert!(sandbox.read("launches").lines().count() <= 4);
}

#[test]
fn fail_fast_leaves_a_failed_run_and_blames_no_image_that_did_not_run() {
    let sandbox = with_two_images("[ $WHO = new ] || [ -e ../fixed ] || exit 3; echo = 1", "");
    let ended = sandbox.run("run s.yaml -o run --fail-fast").exits(1);
    ended.says(&["1 of 10 steps failed; 9 steps skipped"]);
    assert_eq!(launches(&sandbox), "old");
    for command in ["run run", "report run", "compare run"] {
        let ended = sandbox.run(command).exits(1).prints(&["Inconclusive", "--fail-fast"]);
        assert!(!ended.stdout.contains("Unfinished"), "{ended:?}");
    }
    sandbox.write("fixed", "").run("run run --retry-failed").exits(0);
    assert_eq!(sandbox.read("launches").lines().count(), 11);
}

#[test]
fn fail_fast_stops_the_step_that_follows_an_invalid_one() {
    let sandbox =
        sweep(&format!("{COUNTED}; [ $MODE = quiet ] || sleep 600"), "env: {MODE: [quiet, b, c]}");
    sandbox
        .run("run s.yaml -o run --fail-fast")
        .exits(1)
        .says(&["1 of 3 steps failed; 2 steps skipped"]);
}

#[test]
fn a_log_keeps_its_head_and_its_tail() {
    let run = |benchmark: &str| {
        let sandbox = Sandbox::new();
        let sample = in_project("samples/h200/alltoall_on_stream.1pe.log");
        let program = "host/coll/alltoall_on_stream";
        let script = format!(
            "#!/bin/sh\necho = 1; yes a warning | head -n 900000; cat {sample:?}; echo = 3"
        );
        sandbox.write(program, script).sh(&format!("chmod +x {program}"));
        let cluster = "{launcher: local, gpus_per_node: 1, max_log_size: 40KiB}";
        sandbox.write(
            "s.yaml",
            format!("cluster: {cluster}\npaths: {{nvshmem: .}}\nbenchmarks: [{benchmark}]"),
        );
        let (ended, log) = (sandbox.run("run s.yaml -o run"), sandbox.sh("cat run/steps/*/1.log"));
        assert!(log.len() < 41 << 10 && log.starts_with("= 1\n") && log.ends_with("\n= 3\n"));
        assert_holds(
            &log,
            &["\na warning\nfabricbench: this log has reached its limit", "follow\na warning\n"],
        );
        ended
    };
    run("alltoall_on_stream").exits(0).prints(&["14.82", "incomplete"]);
    let metrics = "{t: {pattern: '^= (?<value>.)', unit: us}}";
    run(&format!("{{run: custom, command: ./host/coll/alltoall_on_stream, metrics: {metrics}}}"))
        .exits(1)
        .prints(&["results may have been left out", "max_log_size"]);
}

#[test]
fn a_step_that_times_out_leaves_no_process_behind() {
    let rank = r#"bash -c 'set -m; (trap "" TERM; echo $BASHPID >../rank; exec sleep 600) & wait'"#;
    let sandbox = sweep(rank, "timeout: 3s");
    sandbox.run("run s.yaml -o run").exits(1);
    assert_eq!(sandbox.sh("grep -s 'S (sleeping)' /proc/$(<rank)/status || true"), "");
}

#[test]
fn a_step_that_was_suspended_is_made_again() {
    // Its parent is `timeout`, whose parent is the job's script.
    let resume = "[ -e ../once ] || { : >../once; kill -CONT $(cut -d ' ' -f 4 /proc/$PPID/stat); echo = 9; exit; }";
    let sandbox = sweep(&format!("{resume}; echo = 1"), "");
    let ended =
        sandbox.run("run s.yaml -o run --format csv").exits(0).says(&["the job was suspended"]);
    assert_eq!(column(&ended.csv(), "time", "value"), ["1000"]);
    sandbox.run("report run").exits(0).prints(&["trouble on the cluster: the job was suspended"]);
    assert_eq!(sandbox.run("report run --format json").json()["trouble"][0]["cause"], "suspended");
}

#[test]
fn a_repeat_that_was_begun_on_other_nodes_is_made_again_unless_it_failed() {
    let sandbox = with_two_images(
        "[ $WHO$MODE != oldb ] || exit 3; echo = 1",
        "repeats: 1, env: {MODE: [a, b, c]}",
    );
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.sh(r#"rm -r launches run/steps/*new*MODE-[ab]*; sed -i 's/"nodes": "[^"]*"/"nodes": "elsewhere"/' run/steps/*/1.json"#);
    let records = sandbox.run("run run --format csv").exits(1).csv();
    assert_eq!(launches(&sandbox), "olda newa newb");
    assert_eq!(records.len(), 6);
}

#[test]
fn making_a_repeat_again_erases_no_failure_that_only_its_log_shows() {
    let sandbox = with_two_images("! mkdir ../once || exit 0; echo = 1", "repeats: 5");
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.sh(r#"rm -r run/steps/*new*.r1; sed -i 's/"nodes": "[^"]*"/"nodes": "elsewhere"/' run/steps/*/1.json"#);
    sandbox.run("run run").exits(1).says(&["1 of 10 steps failed"]);
    sandbox.run("status run").exits(1);
    sandbox.run("run run --retry-failed").exits(0).says(&["1 attempt failed before a retry"]);
}

#[test]
fn tidying_a_run_that_failed_fast_launches_none_of_its_skipped_steps() {
    let sandbox = with_two_images("exit 3", "");
    sandbox.run("run s.yaml -o run --fail-fast").exits(1);
    for tidy in ["find run -type f -empty -delete", "gzip -r run/jobs"] {
        sandbox.sh(tidy);
        sandbox.run("run run").exits(1);
        sandbox.sh("bash run/scripts/local.sh");
        assert_eq!(launches(&sandbox), "old", "{tidy}");
    }
}

#[test]
fn packed_logs_and_records_read_the_same_and_launch_nothing() {
    let sandbox = finished_run();
    let values = |path: &str| {
        let records = sandbox.run(&format!("parse {path} --format csv")).exits(0).csv();
        column(&records, "time", "value").join(" ")
    };
    sandbox.sh("gzip -r run/steps; rm -r run/steps/*MODE-c*");
    sandbox.run("run run").exits(0);
    assert_eq!(
        (launches(&sandbox), values("run")),
        ("a b c c".to_owned(), "2000 2000 2000".to_owned())
    );
    assert_eq!(values(&sandbox.sh("ls run/steps/*MODE-a*/1.log.gz")), "2000");
}

#[test]
fn a_log_that_is_gone_is_no_failure_and_no_pass_and_launches_nothing() {
    for tidy in ["rm", "truncate -s 0", "truncate -s 1"] {
        let sandbox = with_two_images("echo = 1", "repeats: 5");
        sandbox.run("run s.yaml -o run").exits(0);
        sandbox.sh(&format!("{tidy} run/steps/*new*/1.log"));
        let ended = sandbox.run("run run").exits(2).prints(&["Inconclusive", "deleted or cut"]);
        assert_eq!(sandbox.read("launches").lines().count(), 10, "{ended:?}");
        sandbox.run("run run --retry-failed").exits(0);
    }
}

#[test]
fn deleting_the_log_of_a_failed_attempt_hides_neither_attempt() {
    let sandbox = sweep("[ -e ../fixed ] || exit 3; echo = 2", "");
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.write("fixed", "").run("run run --retry-failed").exits(0);
    sandbox.sh("rm run/steps/*/1.log");
    sandbox.run("run run").exits(0).prints(&["2000"]).says(&["1 attempt failed before a retry"]);
}

#[test]
fn a_damaged_record_costs_only_its_step() {
    let damages = [
        "truncate -s 60 $record; echo >>$record",
        "dd if=/dev/zero of=$record bs=1 count=64 conv=notrunc",
        r#"sed -i 's/"ended": /"ended" /' $record"#,
        "echo '{}' >$record",
    ];
    for damage in damages {
        let sandbox = finished_run();
        sandbox.sh(&format!("record=$(ls run/steps/*MODE-b*/1.json); {damage}"));
        assert_eq!(
            sandbox.run("parse run --format csv").exits(2).stdout.matches(",ok,").count(),
            2
        );
        sandbox.run("run run").exits(0).says(&["1.json is damaged, so its step runs again"]);
        assert_eq!(launches(&sandbox), "a b c b", "{damage}");
    }
}

#[test]
fn a_record_of_a_later_release_is_not_taken_for_damaged() {
    let sandbox = finished_run();
    sandbox.sh(r#"sed -i 's/"format": 1/"format": 9/' run/steps/*MODE-b*/1.json"#);
    sandbox.run("run run").exits(2).says(&["upgrade fabricbench"]);
    assert_eq!(launches(&sandbox), "a b c");
}

#[test]
fn a_folder_that_is_moved_while_followed_is_not_made_anew() {
    let sandbox = sweep(
        &format!("{COUNTED}; until [ -e ../go ]; do sleep 0.05; done; echo = 1"),
        "env: {MODE: [a, b]}",
    );
    let child = sandbox.start("run s.yaml -o run");
    wait_until("a step runs", || sandbox.path("launches").exists());
    sandbox.sh("mv run moved");
    Ended::of(child).exits(2).says(&["run has been moved or deleted", "on its new path"]);
    sandbox.write("go", "").run("run moved").exits(0);
    assert!(!sandbox.path("run").exists());
    assert_eq!(launches(&sandbox), "a b");
}

#[test]
fn a_script_writes_into_no_other_run() {
    let sandbox = sweep("echo = 1", "");
    sandbox.run("plan s.yaml -o run").exits(0);
    sandbox.sh("mv run earlier");
    sandbox.run("plan s.yaml -o run").exits(0);
    assert_holds(&sandbox.sh("! bash earlier/scripts/local.sh"), &["now holds another run"]);
    assert!(sandbox.list("run/steps").is_empty());
}

#[test]
fn a_result_that_no_one_has_seen_is_not_paid_for_again_that_day() {
    let sandbox = sweep("echo = 1", "");
    let run_unseen = || {
        sandbox.run("plan s.yaml").exits(0);
        sandbox.sh("bash $(ls -d runs/* | tail -n 1)/scripts/local.sh");
    };
    run_unseen();
    sandbox
        .run("run s.yaml")
        .exits(0)
        .says(&["the run in runs/s has finished, and this is its result"]);
    run_unseen();
    sandbox.sh("touch -d yesterday runs/s-2/steps");
    sandbox
        .run("run s.yaml")
        .exits(0)
        .says(&["`fabricbench report runs/s-2`", "a new run in runs/s-3"]);
    // Tidying a run that has been answered doesn't make it the one to resume.
    sandbox.sh("rm -r runs/s-3/steps");
    sandbox.run("run s.yaml").exits(0).says(&["a new run in runs/s-4"]);
}

#[test]
fn an_edited_sweep_names_the_run_that_it_leaves_behind() {
    let sandbox = sweep("until [ -e ../../go ]; do sleep 0.05; done; echo = 1", "");
    sandbox.run("run s.yaml --detach").exits(0);
    sandbox.write("s.yaml", sandbox.read("s.yaml") + "\nrepeats: 2");
    sandbox.run("run s.yaml --detach").exits(0).says(&["`fabricbench cancel runs/s` stops them"]);
    sandbox.write("go", "");
    ["run runs/s", "run runs/s-2"].iter().for_each(|command| drop(sandbox.run(command).exits(0)));
}

#[test]
fn an_edit_of_the_folders_own_sweep_is_not_ignored_in_silence() {
    let sandbox = finished_run();
    sandbox.run("plan s.yaml -o planned").exits(0);
    sandbox.sh("echo 'repeats: 3' | tee -a run/sweep.yaml planned/sweep.yaml");
    sandbox.run("run planned").exits(2).says(&["planned/sweep.yaml has been edited"]);
    sandbox.run("run run").exits(0).says(&["the edit has no effect"]);
}
