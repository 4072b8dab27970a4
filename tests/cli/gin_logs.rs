//! The back end of GIN that a log proves, and what follows from it. The lines follow the formats of
//! NCCL and aws-ofi-nccl, with made-up hosts and figures.

use serde_json::{Value as Json, json};

use crate::made_up::{Launches, ON_EFA, finish_step};
use crate::support::Sandbox;

const LOADED: &str = "GIN/Plugin: Loaded gin plugin Libfabric_GDAKI (v14)";
const ASKED_5: &str = "NCCL_GIN_TYPE set by environment to 5.";
const ASKED_2: &str = "NCCL_GIN_TYPE set by environment to 2.";
const ONLY_5: &str =
    "GIN/Plugin: Skipping plugin Libfabric index 3 type 2: NCCL_GIN_TYPE=5 requested";
const CONTEXTS: &str = "devCommCreate: creating 4 contexts: 1 GIN connections with 4 contexts each";
const EFA_GDA: &str = "NET/OFI gin GDAKI: createContext done (nranks=4 rank=0 nSignals=2)";
const PROXY: &str = "GIN Proxy will not be using GDRCopy";

fn info(lines: &[&str]) -> String {
    String::from_iter(lines.iter().map(|line| format!("gpu-0:410:410 [0] NCCL INFO {line}\n")))
}

fn table(nodes: u32, repeat: u32) -> String {
    let launches =
        Launches { test: "alltoall", nccl: "2.31.2", busbw: 60.0, ..Launches::default() };
    Launches { nodes, ..launches }.log(repeat)
}

fn log(lines: &[&str], repeat: u32) -> String {
    format!("{ON_EFA}{}{}", info(lines), table(2, repeat))
}

#[track_caller]
fn parsed(log: &str, code: i32) -> Json {
    let ended = Sandbox::new().write("a.log", log).run("parse a.log --format json");
    ended.exits(code).json()["runs"][0].take()
}

fn ids(run: &Json) -> Vec<&str> {
    run["findings"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

fn finished(keys: &str, nodes: u32, lines: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let sweep = format!(
        "cluster: {{container: none}}\n\
         benchmarks: [{{run: nccl/alltoall, nodes: {nodes}, ranks_per_node: 2, {keys}}}]"
    );
    let steps =
        sandbox.write("s.yaml", sweep).run("plan s.yaml -o run --format csv").exits(0).csv();
    let log = format!("{ON_EFA}{}{}", info(lines), table(nodes, 1));
    finish_step(&sandbox, "run", &steps[0]["step"], &log);
    sandbox
}

/// Five launches in each of the folders `old` and `new`.
fn folders(log: impl Fn(bool, u32) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    for repeat in 1..=5 {
        sandbox.write(&format!("old/{repeat}.log"), log(false, repeat));
        sandbox.write(&format!("new/{repeat}.log"), log(true, repeat + 5));
    }
    sandbox
}

#[test]
fn only_a_context_proves_a_back_end() {
    let assigned = "GIN/Plugin: Assigned plugin GIN_IB_GDAKI type 3 to comm";
    let failed = "GIN: DevComm setup failed with backend type 5";
    let cases: [(&[&str], Json); 9] = [
        (&[LOADED, ASKED_5, ONLY_5, CONTEXTS, EFA_GDA], json!(["efa-gda"])),
        (&[LOADED, CONTEXTS, PROXY], json!(["proxy"])),
        (&[LOADED, ASKED_5, ONLY_5, CONTEXTS], json!(["efa-gda"])),
        (&[assigned, CONTEXTS], json!(["gdaki"])),
        (&[EFA_GDA, PROXY], json!(["proxy", "efa-gda"])),
        (&[LOADED, ASKED_5, ONLY_5], Json::Null),
        (&[LOADED, ASKED_5, CONTEXTS], Json::Null),
        (&[ASKED_5, ONLY_5, CONTEXTS, failed], Json::Null),
        (&[assigned], Json::Null),
    ];
    for (lines, backends) in cases {
        assert_eq!(parsed(&log(lines, 1), 0)["facts"]["gin_backends"], backends, "{lines:?}");
    }
    let sandbox = Sandbox::new();
    sandbox.write("a.log", log(&[EFA_GDA], 1));
    sandbox.run("parse a.log").exits(0).prints(&["over efa, GIN through EFA-GDA"]);
}

#[test]
fn a_log_that_asked_for_one_back_end_and_got_another_is_invalid() {
    for lines in [&[ASKED_5, LOADED, PROXY][..], &[ASKED_5, EFA_GDA, PROXY], &[ASKED_2, EFA_GDA]] {
        let run = parsed(&log(lines, 1), 1);
        assert_eq!((&run["status"], ids(&run)), (&json!("invalid"), vec!["wrong-gin-backend"]));
        assert_eq!(run["findings"][0]["line"], lines.len() + 1);
    }
    let sandbox = Sandbox::new();
    sandbox.write("l/a.log", table(2, 1)).write("l/nccl.gpu-0.410", info(&[ASKED_5, PROXY]));
    sandbox.run("parse l").exits(1).prints(&["alltoall", "but used the proxy back end"]);

    let two = log(&[], 1).replacen("# size", &(info(&[ASKED_5, EFA_GDA]) + "# size"), 1)
        + &table(2, 2).replacen("# size", &(info(&[ASKED_2, PROXY]) + "# size"), 1);
    let runs = sandbox.write("two.log", two).run("parse two.log --format json").exits(0).json();
    assert_eq!(runs["runs"][1]["facts"]["gin_backends"], json!(["proxy"]));
    let before_banners = log(&[CONTEXTS, PROXY], 1) + &log(&[ASKED_5, ONLY_5, CONTEXTS], 2);
    let runs = sandbox.write("two.log", before_banners).run("parse two.log --format json");
    assert_eq!(runs.exits(0).json()["runs"][1]["facts"]["gin_backends"], json!(["efa-gda"]));
    parsed(&(table(2, 1) + &info(&[ASKED_5, PROXY])), 1);
}

#[test]
fn a_step_passes_only_on_the_back_end_of_its_variables() {
    let keys = "args: {device_implementation: 3}, env: {NCCL_GIN_TYPE: 5}";
    finished(keys, 2, &[EFA_GDA]).run("report run").exits(0);
    finished(keys, 2, &[ASKED_2, PROXY]).run("report run").exits(1).prints(&[
        "invalid: it asked for GIN's EFA-GDA back end with NCCL_GIN_TYPE=5, but used the proxy",
    ]);
    let silent = finished(keys, 2, &[ASKED_5, LOADED, ONLY_5]);
    silent.run("report run").exits(3).prints(&["shows that it used GIN's EFA-GDA back end"]);
    silent.run("report run --strict").exits(1);
    silent.run("report run --format junit").exits(3).prints(&["nothing shows that it used GIN"]);

    let unasked = "args: {device_implementation: 3}";
    finished(unasked, 2, &[PROXY]).run("report run").exits(0);
    finished(unasked, 2, &[LOADED]).run("report run").exits(3);
    finished("env: {NCCL_GIN_TYPE: 5}", 2, &[ASKED_5]).run("report run").exits(3);
}

#[test]
fn one_node_need_not_show_gin_unless_its_kernel_sends_through_it() {
    let on_one = |keys, lines, code| _ = finished(keys, 1, lines).run("report run").exits(code);
    on_one("env: {NCCL_GIN_TYPE: 5}", &[ASKED_5], 0);
    on_one("args: {device_implementation: 4}", &[], 0);
    on_one("args: {device_implementation: 3}", &[], 3);
    on_one("env: {NCCL_GIN_TYPE: 5}", &[PROXY], 1);
    let sandbox = finished("args: {device_implementation: 3}", 1, &[PROXY]);
    sandbox.run("assess run --instance p5.48xlarge").prints(&["unknown", "it used GIN"]);
}

#[test]
fn logs_that_ask_for_a_back_end_and_show_none_are_not_unchanged() {
    folders(|_, repeat| log(&[ASKED_5, EFA_GDA], repeat)).run("compare old new").exits(0);
    folders(|_, repeat| log(&[ASKED_5], repeat))
        .run("compare old new")
        .exits(3)
        .prints(&["can't be shown to have used GIN"]);
    // A site may set the variable for every job, and all_reduce has no GIN kernel.
    folders(|_, repeat| info(&[ASKED_5]) + &Launches::default().log(repeat))
        .run("compare old new")
        .exits(0);
}

#[test]
fn the_back_end_and_the_device_options_are_among_the_differences() {
    let differences = |sandbox: Sandbox| {
        let report = sandbox.run("compare old new --format json").json();
        let all = report["comparisons"][0]["differences"].as_array().expect("a list").clone();
        Vec::from_iter(all.iter().map(|it| format!("{} {} {}", it["name"], it["base"], it["new"])))
    };
    let of_backend = folders(|is_new, repeat| log(&[if is_new { EFA_GDA } else { PROXY }], repeat));
    assert_eq!(differences(of_backend), [r#""GIN back end" "proxy" "EFA-GDA""#]);
    let of_flags = folders(|is_new, repeat| {
        let flags = if is_new { "-R2 --device_implementation=3" } else { "-R 2" };
        format!("+ srun -D /fsx ./alltoall_perf -b 1K {flags}\n{}", log(&[], repeat))
    });
    let ended = of_flags.run("compare old new");
    assert!((ended.stdout + &ended.stderr).contains("ran with other arguments"));
    assert_eq!(differences(of_flags), [r#""device_implementation" "0" "3""#]);
}

#[test]
fn launches_on_other_back_ends_or_kernels_are_not_pooled() {
    let run = |flags: &str, lines: &[&str], repeat| {
        let table = table(2, repeat).replacen("# size", &(info(lines) + "# size"), 1);
        format!("+ ./alltoall_perf -g 1 {flags}\n{table}")
    };
    let sandbox = Sandbox::new();
    let logs = [
        run("", &[], 1),
        run("-R 2 -D 3", &[PROXY], 2),
        run("-R 2 -D 3", &[EFA_GDA], 3),
        run("-R 2 -D 4 -V 2", &[EFA_GDA], 4),
        run("-R 2 -D $KERNEL", &[], 5),
    ];
    sandbox.write("a.log", logs.concat());
    let runs = sandbox.run("parse a.log --format json").exits(0).json();
    let kernels = [0, 1, 2, 3, 4].map(|at| &runs["runs"][at]["facts"]["arguments"]);
    let kernels = kernels.map(|arguments| arguments["device_implementation"].as_str());
    assert_eq!(kernels, [None, Some("3"), Some("3"), Some("4"), None]);
    sandbox.write("b.log", run("", &[], 6)).run("compare a.log b.log").prints(&[
        "device_implementation=3 gin=proxy",
        "device_implementation=3 gin=EFA-GDA",
        "ctas=2 device_implementation=4",
    ]);

    let mut document: Json = serde_json::from_str(include_str!("logs/nccl.json")).unwrap();
    document["args"] = json!(["./all_reduce_perf", "-R", "2", "-D", "1"]);
    let arguments = parsed(&document.to_string(), 0)["facts"]["arguments"].take();
    assert_eq!(arguments, json!({"register": "2", "device_implementation": "1"}));
}

#[test]
fn gins_known_failures_are_named() {
    let warn = |message: &str| format!("gpu-0:410:410 [0] gin/x.cc:5 NCCL WARN {message}\n");
    let no_backend = warn("GIN: DevComm setup failed on all available backends");
    let gdrcopy = warn("NET/OFI GIN requires GDRCopy 2.5+ for forced PCIe copy support");
    let cases = [
        ("gin-unavailable", "This test requires GIN support, but it is not enabled.\n".to_owned()),
        ("gin-gdrcopy", gdrcopy.clone()),
        ("gin-signals", warn("GIN strong signals are required, but") + &no_backend),
        ("efa-gda-context", warn("NET/OFI gin GDAKI: createContext failed: mmap") + &no_backend),
        ("gin-setup", no_backend.clone()),
        ("gin-type-unknown", warn("Cannot get backend version for invalid GIN type 5")),
        ("device-options", "device implementation (-D > 0) requires -R 2\n".to_owned()),
    ];
    let failure = "gpu-0: Test NCCL failure common.cu:9 'internal error'\n";
    for (id, lines) in cases {
        let run = parsed(&(lines + failure), 1);
        assert!(ids(&run).contains(&id), "{id}: {run}");
        assert!(id == "gin-gdrcopy" || ids(&run)[0] == id, "{id}: {run}");
    }
    assert_eq!(ids(&parsed(&(gdrcopy + &log(&[], 1)), 0)), [""; 0]);
    let replaced = "device_cta_count (-V) must be positive and less than 128, got 200.\n";
    assert_eq!(parsed(&(replaced.to_owned() + &log(&[], 1)), 1)["status"], "invalid");
}
