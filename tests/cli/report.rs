//! `report` over one run folder and over many. `tests/cluster/page.rs` has the page in a browser.

use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds};

#[test]
fn one_run_folder_gets_its_verdict_tables_and_page() {
    let sandbox = Sandbox::new();
    made_up::drifting_run(&sandbox, "run");
    sandbox.run("report run").exits(1).prints(&["1 regression", "2.27.7", "busbw"]);
    assert_holds(
        &sandbox.read("run/report.html"),
        &["<h1>1 regression</h1>", "fabricbench report run"],
    );
    sandbox.run("report run").exits(1);
}

#[test]
fn a_file_that_is_no_report_is_not_replaced() {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "logs");
    sandbox.run("report -o logs/1.log logs/2.log").exits(2).says(&["is not a report"]);
    assert_eq!(sandbox.read("logs/1.log"), Launches::default().log(1));
}

#[test]
fn many_run_folders_go_by_time_and_the_step_is_named() {
    let sandbox = Sandbox::new();
    // Their names are in no order.
    for (seed, (name, nccl, slowdown)) in (1..).zip([
        ("d", "2.26.2", 1.0),
        ("a", "2.27.7", 1.0),
        ("c", "2.28.9", 1.2),
        ("b", "2.29.2", 1.2),
    ]) {
        let launches = Launches { seed, slowdown, nccl, ..Launches::default() };
        made_up::run(&sandbox, &format!("runs/{name}"), &[("stack", launches)], "nodes: 2");
    }
    sandbox.run("report runs").exits(1).prints(&[
        "1 regression: runs/b (stack) compared with runs/a (stack)",
        "Across 4 versions and 2 curves: 1 change point",
        "Change point at runs/c (stack): nccl 2.27.7 to 2.28.9",
        "64 MiB-1 GiB, busbw 145 to 121 GB/s at 1 GiB, -17%",
    ]);
    let history =
        &sandbox.run("report runs/a runs/b runs/c runs/d --format json").json()["history"];
    assert_eq!(history["steps"][0]["after"], "runs/a (stack)");
    assert_holds(&sandbox.read("report.html"), &["Across versions"]);
}

#[test]
fn without_a_verdict_strict_fails_and_junit_still_has_the_failed_runs() {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "logs");
    sandbox.run("report logs").exits(0).prints(&["No verdict"]).says(&["each version's folder"]);
    sandbox.run("report logs --strict").exits(1);
    sandbox.sh("sed -i 's/0 OK/4 FAILED/' logs/1.log");
    sandbox
        .run("report logs --format junit")
        .exits(1)
        .prints(&["failures=\"1\"", "invalid in 1 of 5"]);
}

#[test]
fn the_verdict_reaches_back_past_a_night_of_other_tests() {
    let sandbox = Sandbox::new();
    for (seed, slowdown, keys) in [(1, 1.0, "nodes: 2"), (2, 1.0, "nodes: 4"), (3, 1.2, "nodes: 2")]
    {
        let launches = Launches {
            seed,
            slowdown,
            nccl: ["2.26.2", "2.27.7", "2.28.9"][seed as usize - 1],
            ..Launches::default()
        };
        made_up::run(&sandbox, &format!("runs/{seed}"), &[("s", launches)], keys);
    }
    sandbox.run("report runs").exits(1).prints(&[
        "runs/3 (s) compared with runs/1 (s)",
        "at runs/3 (s): nccl 2.26.2 to 2.28.9",
        "last measured at runs/1 (s)",
    ]);
}
