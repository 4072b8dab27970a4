//! Planning dispatch and combine, running our own on one rank, and the launch that torchrun needs.

use std::path::Path;

use crate::support::{Ended, Sandbox, WORKLOAD, assert_holds, column};

const P5EN: &str = "cluster: {instance: p5en.48xlarge, container: none}";
const SMALL: &str = "engine: cpu, tokens: 5, hidden: 256, iterations: 2";

fn plan(start: &str, benchmark: &str) -> (Sandbox, Ended) {
    let sandbox = Sandbox::new();
    let ended = sandbox
        .write("s.yaml", format!("{start}\nbenchmarks: [{{{benchmark}}}]"))
        .run("plan s.yaml -o run");
    (sandbox, ended)
}

#[track_caller]
fn script(start: &str, benchmark: &str) -> String {
    let (sandbox, ended) = plan(start, benchmark);
    ended.exits(0);
    sandbox.sh("cat run/scripts/*")
}

fn run_here(benchmark: &str) -> (Sandbox, Ended) {
    let sandbox = Sandbox::new();
    let folder = Path::new(WORKLOAD).parent().unwrap();
    let start = format!("cluster: {{launcher: local}}\npaths: {{workload: {folder:?}}}");
    sandbox.write("s.yaml", format!("{start}\nbenchmarks: [{{{benchmark}}}]"));
    let ended = sandbox.run("run s.yaml -o run --format csv");
    (sandbox, ended)
}

#[test]
fn every_mode_precision_and_routing_is_right() {
    let axes = "precision: [fp8, bf16], routing: [uniform, skewed]";
    let records = run_here(&format!("run: moe/*, args: {{{SMALL}, {axes}}}")).1.exits(0).csv();
    assert_eq!(column(&records, "time", "status"), ["ok"; 24]);
    assert_eq!(
        column(&records, "p99_time", "series")[..3],
        ["phase=round-trip", "phase=dispatch", "phase=combine"]
    );
}

#[test]
fn one_lost_token_or_one_wrong_bit_makes_the_run_invalid() {
    let faults = "precision: [fp8, bf16], inject: [drop, corrupt, corrupt-return]";
    let records = run_here(&format!("run: moe/*, args: {{{SMALL}, {faults}}}")).1.exits(1).csv();
    assert_eq!(column(&records, "time", "status"), ["invalid"; 36]);
    assert!(records.iter().all(|record| record["usable"] == "false"));
}

#[test]
fn a_wait_ends_with_a_message() {
    let (_, ended) =
        run_here(&format!("run: moe/decode, args: {{{SMALL}, inject: stall, timeout: 1}}"));
    ended.exits(1).says(&["a rank gave up waiting for another: 1 s in round-trip"]);
}

#[test]
fn what_cannot_run_is_refused_at_plan_time() {
    let cases = [
        ("run: moe/decode, nodes: 3", "24 ranks can't share 256 experts evenly", "such as 264"),
        (
            "run: deepep/decode, nodes: 8, args: {experts: 288}",
            "64 ranks can't share 288",
            "such as 320",
        ),
        (
            "run: nccl-ep/decode, args: {experts: 8, top_k: 9}",
            "can't choose 9 of 8 experts",
            "lower `top_k`",
        ),
        ("run: moe/decode, args: {hidden: 2880}", "not a multiple of 128", "bf16"),
        (
            "run: moe/decode, args: {engine: nccl, puts: peer}",
            "only for the engine nvshmem",
            "leave it out",
        ),
        (
            "run: moe/prefill, args: {tokens: 65536, hidden: 32768}",
            "over the limit of 2 GiB",
            "fewer `tokens`",
        ),
        (
            "run: moe/decode, nodes: 32, args: {tokens: 65536, hidden: 65536}",
            "each H200 has",
            "fewer `tokens`",
        ),
        (
            "run: uccl/prefill, nodes: 2, ranks_per_node: 4",
            "takes 8 ranks on each, not 4",
            "eight GPUs",
        ),
        ("run: deepep/prefill, nodes: 32", "at most 160 ranks", "lower `nodes`"),
        ("run: uccl/decode, env: {RANK: 3}", "its launch sets RANK", "only MASTER_PORT"),
        ("run: nccl/alltoall, launch: torchrun", "only for `run: custom`", "remove it"),
        ("run: custom, command: x, launch: torchrn", "torchrn", "torchrun"),
    ];
    for (benchmark, cause, remedy) in cases {
        plan(P5EN, benchmark).1.exits(2).says(&[cause, remedy]);
    }
}

#[test]
fn a_stack_that_lacks_what_a_library_needs_is_refused() {
    let old = "cluster: {instance: p5.48xlarge}\nimages: efa-2025-03";
    plan(old, "run: moe/decode").1.exits(2).says(&["the headers of 3.2.5", "`engine: nccl`"]);
    plan(old, "run: moe/decode, args: {engine: nccl}").1.exits(0);
    plan(old, "run: deepep/decode")
        .1
        .exits(2)
        .says(&["the image doesn't have it", "paths: { deepep: /DeepEP/tests }"]);
    let without_gin = format!("{P5EN}\nversions: {{nccl: 2.27.7}}");
    plan(&without_gin, "run: deepep-v2/decode, nodes: 2").1.exits(2).says(&["GIN"]);
}

#[test]
fn each_library_gets_its_own_command_with_one_shape() {
    let shape = "--hidden 7168 --num-topk 8 --num-experts 256";
    let cases = [
        ("deepep/decode, nodes: 2", format!("python3 /DeepEP/tests/test_low_latency.py --num-tokens 128 {shape} --num-processes 8")),
        ("deepep/prefill, ranks_per_node: 4", format!("/test_intranode.py --num-tokens 4096 {shape} --num-processes 4")),
        ("uccl/prefill, nodes: 2", format!("torchrun /opt/uccl/ep/bench/test_internode.py --num-tokens 4096 {shape}\n")),
        ("deepep-v2/decode, args: {sms: 12}", format!("/elastic/test_ep.py --num-tokens 128 {shape} --num-processes 8 --test-first-only --num-sms 12")),
        ("nccl-ep/prefill, args: {tokens: 64}", "/ep_bench --validate --algorithm ht --layout flat --tokens 64 --hidden 7168 --top-k 8 --experts 256".into()),
    ];
    for (benchmark, command) in cases {
        assert_holds(&script(P5EN, &format!("run: {benchmark}")), &[&command]);
    }
}

#[test]
fn a_torchrun_launch_has_one_task_on_each_node_all_its_gpus_and_gdrcopy() {
    let start = "cluster: {instance: p5en.48xlarge}\nimages: efa-2026-12\npaths: {deepep: /DeepEP/tests, nccl-ep: /ep}";
    for benchmark in
        ["run: deepep/decode", "run: custom, launch: torchrun, command: torchrun train.py"]
    {
        assert_holds(
            &script(start, &format!("{benchmark}, nodes: 2")),
            &[
                "--ntasks-per-node=1 --ntasks=2 --whole",
                "rendezvous 2 8 any",
                "--gpus-per-node=8",
                "/dev/gdrdrv:/dev/gdrdrv",
            ],
        );
    }
    let of_mpi = script(start, "run: nccl-ep/decode, nodes: 2");
    assert!(of_mpi.contains("--ntasks-per-node=8 --ntasks=16") && !of_mpi.contains("rendezvous"));
}

#[test]
fn a_custom_command_gets_the_rendezvous_and_may_choose_its_port() {
    let (sandbox, ended) = run_here(
        "run: custom, launch: torchrun, ranks_per_node: 3, command: env, env: {MASTER_PORT: 4321}",
    );
    ended.exits(0);
    assert_eq!(
        sandbox.sh("grep -h -E '^(MASTER_|PET_|WORLD_SIZE|RANK|NODE_RANK)' run/steps/*/1.log | LC_ALL=C sort | xargs").trim(),
        "MASTER_ADDR=localhost MASTER_PORT=4321 NODE_RANK=0 PET_MASTER_ADDR=localhost PET_MASTER_PORT=4321 \
         PET_NNODES=1 PET_NODE_RANK=0 PET_NPROC_PER_NODE=3 RANK=0 WORLD_SIZE=1"
    );
}

#[test]
fn the_manuals_profile_for_deepep_renders_and_its_sweep_plans() {
    let (sandbox, page) = (Sandbox::new(), crate::pages::read("docs/reference/experts.md"));
    for block in page.split("```").skip(1).step_by(2) {
        let (_, file) = block.split_once("\n# ").unwrap();
        sandbox.write(file.lines().next().unwrap(), format!("# {file}"));
    }
    sandbox.write("DeepEP/setup.py", "");
    sandbox.run("render with-deepep.yaml").exits(0).prints(&["COPY files/DeepEP /DeepEP"]);
    sandbox.run("plan deepep.yaml").exits(0).prints(&["deepep/prefill", "moe/decode"]);
}

#[test]
fn the_nvshmem_engine_gets_its_heap_and_a_warning_of_slow_signals() {
    assert!(script(P5EN, "run: moe/prefill, nodes: 4").contains("NVSHMEM_SYMMETRIC_SIZE=17"));
    assert!(!script(P5EN, "run: moe/decode, nodes: 4").contains("NVSHMEM_SYMMETRIC_SIZE"));
    let warns = |version| {
        let (_, ended) =
            plan(&format!("{P5EN}\nversions: {{nvshmem: {version}}}"), "run: moe/decode, nodes: 2");
        ended.exits(0).stderr.contains("`puts: token` will be slow")
    };
    assert_eq!(["3.4.5", "3.5.19"].map(warns), [true, false]);
}
