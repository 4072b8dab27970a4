//! What `plan` and `doctor` make of a step that uses GIN, or nccl-tests' device API.

use serde_json::{Value as Json, json};

use crate::support::{Ended, Sandbox, assert_holds};

const VERSIONS: &str =
    "nccl: 2.31.2, aws-ofi-nccl: 1.21.1, gdrcopy: '2.5', efa: 1.50.0, nccl-tests: 2.20.0";
const PROXY: &str = "run: nccl/alltoall, nodes: 2, args: {device_implementation: 3}";
const EFA_GDA: &str = "run: nccl/alltoall, nodes: 2, args: {device_implementation: 3, ctas: 2}, \
                       env: {NCCL_GIN_TYPE: 5}";
const MOUNT: &str = "/dev/gdrdrv:/dev/gdrdrv";

/// The oldest stack that has all of GIN, on p5en.
fn sweep(benchmark: &str) -> String {
    format!(
        "cluster: {{instance: p5en.48xlarge, container: none}}\nversions: {{{VERSIONS}}}\n\
         benchmarks: [{{{benchmark}}}]"
    )
}

fn plan(sweep: &str) -> Ended {
    Sandbox::new().write("s.yaml", sweep).run("plan s.yaml")
}

#[track_caller]
fn said(sweep: &str) -> String {
    let ended = plan(sweep).exits(0);
    ended.stdout + &ended.stderr
}

#[track_caller]
fn step(sweep: &str) -> Json {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", sweep).run("plan s.yaml -o run").exits(0);
    serde_json::from_str::<Json>(&sandbox.read("run/plan.json")).unwrap()["plan"]["configurations"]
        [0]
    .take()
}

fn flags(step: &Json) -> String {
    let words = step["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    Vec::from_iter(words).join(" ")
}

#[test]
fn a_gin_step_gets_its_flags_and_the_variables_that_prove_its_back_end() {
    let gda = step(&sweep(EFA_GDA));
    assert_holds(&flags(&gda), &["-R 2 -D 3 -V 2"]);
    assert_eq!(gda["gin"], json!({"backend": "efa-gda", "must_show": true}));
    assert_eq!(gda["env"]["NCCL_DEBUG_SUBSYS"], "INIT,ENV,NET");
    assert_eq!(gda["env"]["NCCL_SYM_GIN_KERNELS_ENABLE"], "0");
    let notes = said(&sweep(EFA_GDA));
    assert!(!notes.contains("may need") && !notes.contains("checked"), "{notes}");

    let proxy = step(&sweep(PROXY));
    assert_eq!(proxy["gin"], json!({"backend": null, "must_show": true}));
    assert!(proxy["env"]["NCCL_SYM_GIN_KERNELS_ENABLE"].is_null());

    let custom = step(&sweep("run: custom, command: ep, nodes: 2, env: {NCCL_GIN_TYPE: 2}"));
    assert_eq!(custom["env"]["NCCL_DEBUG"], "INFO");
}

#[test]
fn a_step_that_has_no_use_for_gin_is_planned_as_before() {
    let steps = [
        "run: nccl/alltoall, nodes: 2",
        "run: nccl/alltoall, nodes: 2, env: {NCCL_GIN_TYPE: 0}",
        "run: nccl/alltoall, nodes: 2, args: {device_implementation: 0}, env: {NCCL_GIN_TYPE: 5}",
        "run: shmem_put_bw, nodes: 2, env: {NCCL_GIN_TYPE: 5}",
    ];
    for benchmark in steps {
        let step = step(&sweep(benchmark).replace("2.31.2", "2.27.7"));
        assert!(step["gin"].is_null() && !flags(&step).contains("-D"), "{step}");
        assert_ne!(step["env"]["NCCL_DEBUG_SUBSYS"], "INIT,ENV,NET");
    }
}

#[test]
fn a_stack_or_an_instance_that_lacks_gin_is_refused() {
    let cases = [
        ("2.31.2", "2.30.7", "GIN needs nccl 2.31.2 or newer, not 2.30.7", true),
        ("1.21.1", "1.20.0", "GIN needs aws-ofi-nccl 1.21 or newer, not 1.20.0", true),
        ("'2.5'", "2.4.4", "GIN needs gdrcopy 2.5 or newer, not 2.4.4", true),
        ("1.50.0", "1.49.0", "EFA-GDA back end needs efa 1.50 or newer, not 1.49.0", false),
        ("p5en", "p5", "p5en.*, p6-b200.*, p6-b300.*, not p5.48xlarge", false),
    ];
    for (good, bad, error, is_of_proxy) in cases {
        plan(&sweep(EFA_GDA).replace(good, bad)).exits(2).says(&[error, "gin-getting-started.md"]);
        plan(&sweep(PROXY).replace(good, bad)).exits(if is_of_proxy { 2 } else { 0 });
    }
    let by_variable = sweep("run: all_reduce, nodes: 2, env: {NCCL_GIN_TYPE: 2}");
    plan(&by_variable.replace("1.21.1", "1.19.0")).exits(2).says(&["GIN needs aws-ofi-nccl"]);
    for (variable, error) in [
        ("NCCL_GIN_TYPE: 3", "GDAKI back end can't be used here"),
        ("NCCL_GIN_TYPE: proxy", "NCCL_GIN_TYPE=proxy is no back end"),
        ("NCCL_GIN_TYPE: 0", "NCCL_GIN_TYPE=0 turns off"),
        ("NCCL_GIN_ENABLE: 0", "NCCL_GIN_ENABLE=0 turns off"),
    ] {
        plan(&sweep(&format!("{PROXY}, env: {{{variable}}}"))).exits(2).says(&[error]);
    }
    let on_infiniband = sweep(&format!("{PROXY}, env: {{NCCL_GIN_TYPE: 3}}"));
    plan(&on_infiniband.replace("none}", "none, efa: false}").replace("2.31.2", "2.28.9")).exits(0);
}

#[test]
fn a_profile_is_checked_by_its_pins_and_told_of_every_lack_at_once() {
    let on = |image: &str| {
        format!(
            "cluster: {{instance: p5en.48xlarge}}\nimages: [{image}]\nbenchmarks: [{{{EFA_GDA}}}]"
        )
    };
    plan(&on("efa-2026-12")).exits(0);
    plan(&on("efa-2026-05")).exits(2).says(&["not 2.30.4", "not 1.19.0", "not 1.48.0"]);
    let profile = "extends: efa-2026-12\nversions: {gdrcopy: none, nvshmem: none, cufftmp: none}";
    Sandbox::new()
        .write("p.yaml", profile)
        .write("s.yaml", on("p.yaml"))
        .run("plan s.yaml")
        .exits(2)
        .says(&["gdrcopy 2.5 or newer, which the image doesn't include"]);
}

#[test]
fn what_is_not_known_or_not_confirmed_only_warns() {
    let gda = sweep(EFA_GDA);
    let cases = [
        (gda.replace("gdrcopy: '2.5', ", ""), "give `gdrcopy` under `versions`"),
        (gda.replace("instance: p5en.48xlarge, ", ""), "p6-b300.*; set `instance`"),
        (gda.replace(", ctas: 2", ""), "may need `ctas` to be 2 or less"),
        (gda.replace("2.20.0", "2.18.3"), "may need nccl-tests 2.20 or newer, not 2.18.3"),
        (sweep(PROXY).replace("2.20.0", "2.16.9"), "may need nccl-tests 2.17.6"),
        (gda.replace("env: {", "env: {NCCL_DEBUG: WARN, "), "it will be inconclusive"),
        (sweep("run: all_reduce, nodes: 2, env: {NCCL_GIN_TYPE: 2}"), "not meant to use GIN"),
    ];
    for (sweep, warning) in cases {
        assert_holds(&said(&sweep), &[warning]);
    }
}

#[test]
fn a_rule_of_the_users_replaces_ours() {
    let mut sandbox = Sandbox::new();
    let rule = "- {id: plugin, needs: {aws-ofi-nccl: '>=1.20'}, level: error, why: w, remedy: r, source: s}";
    sandbox.write("mine/gin-rules.yaml", rule);
    sandbox.set_env("FABRICBENCH_CATALOGUE", "mine");
    sandbox.write("s.yaml", sweep(PROXY).replace("1.21.1", "1.20.0")).run("plan s.yaml").exits(0);
}

#[test]
fn options_that_nccl_tests_would_refuse_or_ignore_are_refused() {
    let cases = [
        ("nccl/all_gather", "device_implementation: 1", "would ignore `device_implementation`"),
        ("nccl/alltoall", "device_implementation: 5", "no device implementation 5"),
        ("nccl/alltoall", "device_implementation: 3, register: 1", "needs symmetric memory"),
        ("nccl/alltoall", "ctas: 2", "would ignore `ctas`"),
        ("nccl/alltoall", "device_implementation: 0, ctas: 2", "would ignore `ctas`"),
        ("nccl/alltoall", "device_implementation: 3, ctas: 129", "from 1 to 128"),
        ("nccl/alltoall, nodes: 2", "device_implementation: 2", "can't run across nodes"),
        ("nccl/all_reduce, nodes: 2", "device_implementation: 3", "can't run across nodes"),
        (
            "all_reduce, placement: network-only",
            "device_implementation: 1",
            "can't use the network",
        ),
        (
            "all_reduce",
            "device_implementation: 1, reduce_op: max",
            "no kernel for `reduce_op: max`",
        ),
        ("all_reduce", "device_implementation: 1, datatype: bfloat16", "no kernel for `datatype"),
    ];
    for (test, args, error) in cases {
        let sweep = sweep(&format!("run: {test}, args: {{{args}}}")).replace("2.20.0", "2.18.3");
        plan(&sweep).exits(2).says(&[error]);
    }
    let multimem = sweep("run: all_reduce, args: {device_implementation: 3}");
    plan(&multimem.replace("2.31.2", "2.27.7")).exits(2).says(&["needs nccl 2.28"]);
    assert!(step(&multimem)["gin"].is_null());
    let across = multimem.replace("args", "nodes: 2, args");
    plan(&across.replace("p5en.48xlarge", "p6e-gb200.36xlarge")).exits(0);
}

#[test]
fn only_the_container_of_a_gin_step_gets_gdrdrv_and_only_once() {
    let printed = |cluster: &str, benchmark: &str| {
        let sweep = format!(
            "cluster: {{instance: p5en.48xlarge, {cluster}}}\nimages: [a.sqsh]\nbenchmarks: [{{{benchmark}}}]"
        );
        let sandbox = Sandbox::new();
        sandbox.write("a.sqsh", "").write("s.yaml", sweep).run("plan s.yaml -o run").exits(0);
        let shell = sandbox.run("shell run --print").exits(0).stdout;
        [sandbox.sh("cat run/scripts/*"), shell]
    };
    for text in printed("mounts: [/fsx]", PROXY) {
        assert_holds(&text, &[&format!("--container-mounts=/fsx:/fsx,{MOUNT}")]);
    }
    for text in printed("container: apptainer", PROXY) {
        assert_holds(&text, &[&format!("--bind={MOUNT}")]);
    }
    assert_holds(&printed("", PROXY)[0], &["no-mount ls -d /dev/gdrdrv"]);
    assert_eq!(printed("mounts: [/dev/gdrdrv]", PROXY)[1].matches(MOUNT).count(), 1);
    assert!(!printed("", "run: nccl/alltoall, nodes: 2").concat().contains(MOUNT));
}

/// No test machine has EFA-GDA. The tests in `app/doctor/gin.rs` have nodes with each part of it.
#[test]
fn doctor_asks_the_nodes_for_what_the_sweeps_back_end_needs() {
    let status = |env: &str| {
        let sweep = format!(
            "cluster: {{launcher: local, efa: true}}\nbenchmarks: [{{run: custom, command: 'true', env: {{{env}}}}}]"
        );
        let checks =
            Sandbox::new().write("s.yaml", sweep).run("doctor s.yaml --cluster --format csv").csv();
        ["GDRCopy driver", "EFA driver", "PeerMappingOverride"]
            .map(|name| checks.iter().find(|it| it["check"] == name).expect(name)["status"].clone())
    };
    assert_eq!(status(""), ["ok"; 3]);
    assert_eq!(status("NCCL_GIN_TYPE: 2")[1..], ["ok"; 2]);
    if !std::path::Path::new("/sys/module/efa").exists() {
        assert_eq!(status("NCCL_GIN_TYPE: 5")[1], "problem");
    }
}
