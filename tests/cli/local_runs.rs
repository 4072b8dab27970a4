//! Running sweeps on this machine, through the same job scripts as under Slurm.

use crate::support::{Ended, Sandbox, column, in_project, send_ctrl_c, wait_until};

/// A sweep of one shell command, which prints its result as `= NUMBER`.
pub fn sweep(script: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let metrics = r"{time: {pattern: '^= (?<value>\S+)$', unit: ms}}";
    let benchmark = format!(
        "{{run: custom, name: it, command: [sh, {}], metrics: {metrics}, {more}}}",
        sandbox.path("it.sh").display()
    );
    sandbox
        .write("it.sh", script)
        .write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{benchmark}]"));
    sandbox
}

/// A stand-in for a benchmark's program, which replays a recorded log.
fn replay(benchmark: &str, path: &str, script: &str) -> Ended {
    let sandbox = Sandbox::new();
    sandbox
        .write(path, format!("#!/bin/sh\ncd {}\n{script}", in_project("samples").display()))
        .sh(&format!("chmod +x {path}"));
    sandbox.write("s.yaml", format!("cluster: {{launcher: local, gpus_per_node: 1}}\npaths: {{nvshmem: .}}\nbenchmarks: [{benchmark}]"));
    sandbox.run("run s.yaml")
}

#[test]
fn a_hang_or_a_crash_costs_one_step() {
    let sandbox = sweep(
        "case $MODE in hang) sleep 600;; crash) kill -SEGV $$;; quiet) exit;; esac; echo = 1.5",
        "timeout: 2s, env: {MODE: [hang, crash, quiet, fine]}",
    );
    let records = sandbox
        .run("run s.yaml -o run --format csv")
        .exits(1)
        .says(&["time-out of 2 s", "exited with 139", "printed no result"])
        .csv();
    let statuses: Vec<_> = records
        .iter()
        .map(|record| {
            (record["variant"].as_str(), record["status"].as_str(), record["value"].as_str())
        })
        .collect();
    assert_eq!(
        statuses,
        [
            ("MODE=hang", "failed", ""),
            ("MODE=crash", "failed", ""),
            ("MODE=quiet", "failed", ""),
            ("MODE=fine", "ok", "1500")
        ]
    );
    assert_eq!(sandbox.run("status run --format csv").exits(1).csv()[0]["failed"], "3");
}

#[test]
fn only_failed_steps_are_retried_and_their_attempts_are_kept() {
    let sandbox = sweep(
        "echo $N >>launches; [ $N = 1 ] || [ -e ../mended ] || exit 3; echo = 2",
        "env: {N: [1, 2]}",
    );
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.write("mended", "").run("run run").exits(1);
    sandbox.run("run run --retry-failed").exits(0);
    assert_eq!(sandbox.read("run/launches"), "1\n2\n2\n");
    assert_eq!(
        sandbox.list(&format!("run/steps/{}", sandbox.list("run/steps")[1])),
        ["1.json", "1.log", "1.retry", "2.json", "2.log"]
    );
}

#[test]
fn values_and_paths_stay_text() {
    let sandbox = sweep(
        r#"printf '%s' "$TEXT" >seen; echo = 1"#,
        r#"env: {TEXT: {literal: 'a "b" $(touch x) `touch y` \ $HOME ''c'' * ;'}}"#,
    );
    sandbox.run(r#"run s.yaml -o "my 'run' \$x 100%""#).exits(0);
    assert_eq!(
        sandbox.read("my 'run' $x 100%/seen"),
        r#"a "b" $(touch x) `touch y` \ $HOME 'c' * ;"#
    );
}

#[test]
fn ctrl_c_stops_a_local_run_and_the_rest_can_follow() {
    let sandbox = sweep(
        "echo $N >>launches; [ $N != 2 ] || [ -e ../go ] || sleep 600; echo = 1",
        "env: {N: [1, 2, 3]}",
    );
    let child = sandbox.start("run s.yaml -o run");
    wait_until("the second step runs", || {
        std::fs::read(sandbox.path("run/launches")).is_ok_and(|seen| seen.len() == 4)
    });
    send_ctrl_c(&child);
    Ended::of(child).exits(2).says(&["`fabricbench run run` runs what is missing"]);
    sandbox.write("go", "").run("run run").exits(0);
    assert_eq!(sandbox.read("run/launches"), "1\n2\n2\n3\n");
}

#[test]
fn two_processes_and_a_killed_one_run_each_step_once() {
    let sandbox = sweep(
        "echo $N >>launches; until [ -e ../go ]; do sleep 0.05; done; echo = 1",
        "env: {N: [1, 2, 3]}",
    );
    let mut first = sandbox.start("run s.yaml");
    wait_until("a step runs", || sandbox.path("runs/s/launches").exists());
    first.kill().and_then(|()| first.wait()).unwrap();
    let others =
        ["run runs/s", "run s.yaml -o runs/s"].map(|again| sandbox.start_saying(again, "resuming"));
    sandbox.write("runs/go", "");
    others.into_iter().for_each(|other| drop(Ended::of(other).exits(0)));
    assert_eq!(sandbox.read("runs/s/launches"), "1\n2\n3\n");
}

#[test]
fn a_finished_sweep_is_measured_afresh_in_another_folder() {
    let sandbox = sweep("echo = 1", "");
    sandbox.run("run s.yaml").exits(0);
    sandbox.run("run s.yaml").exits(0);
    assert_eq!(sandbox.list("runs"), ["s", "s-2"]);
}

#[test]
fn a_plan_can_be_moved_before_and_after_it_runs() {
    let sandbox = sweep("echo = 4", "repeats: 2");
    sandbox.run("plan s.yaml -o here").exits(0);
    sandbox.run("parse here").exits(2).says(&["has run yet"]);
    sandbox.sh("mv here there");
    sandbox.run("run there").exits(0);
    sandbox.sh("mv there laptop");
    assert_eq!(
        column(&sandbox.run("parse laptop --format csv").exits(0).csv(), "time", "repeat"),
        ["1", "2"]
    );
}

#[test]
fn exit_code_zero_proves_nothing() {
    let run = |script| replay("alltoall_on_stream", "host/coll/alltoall_on_stream", script);
    run("cat h200/alltoall_on_stream.1pe.log").exits(0).prints(&["14.82"]);
    run("head -n 9 h200/alltoall_on_stream.1pe.log").exits(1).prints(&["before its last result"]);
    run("cat h200/alltoall_on_stream.1pe.log; exit 1").exits(1).prints(&["exited with 1"]);
    run("cat h200/alltoall_on_stream.1pe.log h200/alltoall_on_stream.1pe.log")
        .exits(1)
        .prints(&["each ran alone"]);
    replay(
        "barrier_all_on_stream",
        "host/coll/barrier_all_on_stream",
        "cat h200/barrier_all_on_stream.2pe.log",
    )
    .exits(1)
    .prints(&["2 ranks, not the 1"]);
}

#[test]
fn a_run_folder_of_the_first_format_opens_whole() {
    let folder = in_project("tests/cli/stored/v1/run");
    let runs = Sandbox::new()
        .run(&format!("parse {} --format json", folder.display()))
        .exits(1)
        .json()["runs"]
        .clone();
    let summary = |run: &serde_json::Value| {
        format!("{} {} {}", run["setting"]["image"], run["setting"]["ranks"], run["status"])
            .replace('"', "")
    };
    let summaries: Vec<_> = runs.as_array().unwrap().iter().map(summary).collect();
    assert_eq!(summaries, ["old 2 ok", "new 2 ok", "old 2 failed", "new 2 failed"]);
    assert_eq!(runs[0]["facts"]["versions"]["driver"], "580.95.05");
    assert!(runs[0]["findings"][0]["cause"].as_str().unwrap().contains("n2 rx_drops +7"));
}

#[test]
fn a_run_folder_of_the_second_format_opens_whole() {
    let (sandbox, folder) = (Sandbox::new(), in_project("tests/cli/stored/v2/run"));
    let records = sandbox.run(&format!("parse {} --format csv", folder.display())).exits(0).csv();
    let found = records.iter().map(|run| [&run["image"], &run["variant"], &run["value"]]);
    assert_eq!(
        Vec::from_iter(found),
        [
            ["2.3", "MODE=a", "1"],
            ["2.30", "MODE=a", "1"],
            ["2.3", "MODE=b c=d", "5"],
            ["2.30", "MODE=b c=d", "5"]
        ]
    );
    let compared = sandbox.run(&format!("compare {}", folder.display()));
    compared.exits(3).prints(&["2.30 compared with 2.3", "2 inconclusive", "2.30.7"]);
}

#[test]
fn a_run_resumes_although_a_note_in_its_plan_is_worded_otherwise() {
    let sandbox = sweep("echo $N >>launches; echo = 2", "env: {N: [1, 2]}");
    sandbox.run("run s.yaml -o run").exits(0);
    sandbox.sh("rm -r run/steps/*N-2* run/answered");
    let mut stored: serde_json::Value =
        serde_json::from_str(&sandbox.read("run/plan.json")).unwrap();
    stored["plan"]["notes"] = serde_json::json!(["as an earlier release put it"]);
    sandbox.write("run/plan.json", stored.to_string());
    sandbox.run("run s.yaml -o run").exits(0).says(&["resuming run: 1 of 2 steps"]);
    assert_eq!(sandbox.read("run/launches"), "1\n2\n2\n");
}

#[test]
fn doctor_reads_the_file_after_cluster_as_a_cluster_file_or_a_sweep() {
    let sandbox = sweep("", "");
    sandbox.write("c.yaml", "launcher: local");
    for arguments in ["--cluster c.yaml", "--cluster s.yaml", "s.yaml --cluster"] {
        let checks = sandbox.run(&format!("doctor {arguments} --format csv")).csv();
        let has = |name: &str| checks.iter().any(|check| check["check"] == name);
        assert!(has("mpirun") && has("probe job") && !has("Slurm"), "{checks:?}");
    }
}
