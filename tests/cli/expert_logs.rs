//! The logs of DeepEP, UCCL and NCCL EP. Their figures are made up, in lines of the forms that those
//! programs' sources print. `tests/public_logs` has real ones.

use serde_json::Value as Json;

use crate::support::{Record, Sandbox};

/// 1,024 copies a rank. `slow` is the round trip of rank 9.
fn low_latency(nodes: u32, slow: f64) -> String {
    let mut log = "Allocating buffer size: 2115.111296 MB ...\n".repeat(nodes as usize);
    let (ranks, [out, back]) = (0..8 * nodes, [7408.0, 14336.0].map(|bytes| 1.024 * bytes));
    for rank in ranks.clone() {
        let time = if rank == 9 { slow } else { 400.0 };
        log += &format!(
            "[rank {rank}] Dispatch + combine bandwidth: {:.2} GB/s, avg_t={time:.2} us, min_t=390.00 us, max_t=990.00 us\n",
            (out + back) / time
        );
    }
    for rank in ranks.clone() {
        let [dispatch, combine] = if rank < 8 { [160.0, 240.0] } else { [100.0, 320.0] };
        log += &format!(
            "[rank {rank}] Dispatch bandwidth: {:.2} GB/s, avg_t={dispatch:.2} us | Combine bandwidth: {:.2} GB/s, avg_t={combine:.2} us\n",
            out / dispatch,
            back / combine
        );
    }
    for rank in ranks {
        log += &format!(
            "[rank {rank}] Dispatch send/recv time: 2{rank}.00 + 8.00 us | Combine send/recv time: 30.00 + 9.00 us\n"
        );
    }
    log
}

const INTERNODE: &str = "\
[config] num_tokens=4096, hidden=7168, num_topk_groups=2, num_topk=8
[config] num_tokens=4096, hidden=7168, num_topk_groups=2, num_topk=8
[testing] Running with BF16, without top-k (async=False, previous=False) ... passed
[tuning] SMs 24, NVL chunk 4, RDMA chunk 4: 10 + 100 us, 600.00 GB/s (RDMA), 1.00 GB/s (NVL)
[tuning] Best dispatch (FP8): SMs 24, NVL chunk 8, RDMA chunk 8: 50 + 750 us, 80.00 GB/s (RDMA), 260.00 GB/s (NVL)
[tuning] Best dispatch (FP8): SMs 24, NVL chunk 4, RDMA chunk 8: 60 + 800 us, 75.00 GB/s (RDMA), 250.00 GB/s (NVL)
[tuning] Best dispatch (BF16): SMs 24, NVL chunk 8, RDMA chunk 8: 70 + 1500 us, 78.00 GB/s (RDMA), 255.00 GB/s (NVL)
[tuning] Best dispatch (BF16): SMs 24, NVL chunk 8, RDMA chunk 8: 70 + 1300 us, 90.00 GB/s (RDMA), 295.00 GB/s (NVL)
[tuning] Best combine: SMs 24, NVL chunk 3, RDMA chunk 24, 40.50 + 1800.00 us, 65.00 GB/s (RDMA), 210.00 GB/s (NVL)
[tuning] Best combine: SMs 24, NVL chunk 3, RDMA chunk 24, 40.00 + 1800.00 us, 65.00 GB/s (RDMA), 210.00 GB/s (NVL)
";

/// On two nodes of two ranks. Rank r is r us slower than the first, and each case 1000 us slower than the last.
fn v2(cases: &[(u32, u32)]) -> String {
    let header = "Config:\n > Ranks: 2 x 2\n > Experts: 8/256\n > Tokens: 4094 (max: 4096), hidden: 7168\n > #SM: 24, #QPs: 9/9\n\nRunning all test cases:\n";
    let mut log = header.repeat(2);
    // One node can be a whole case ahead of the other.
    for node in [0, 2] {
        for (at, (fp8, bias)) in cases.iter().enumerate() {
            log += &format!(
                " > Testing with do_handle_copy=1, expert_alignment=128, use_fp8_dispatch={fp8}, num_bias={bias} ...\n"
            );
            let operations = [
                ("*", "dispatch", 800, "copy"),
                ("#", "cached dispatch", 700, "copy"),
                ("@", "combine", 1500, "reduce"),
            ];
            for (mark, name, time, last) in operations {
                for rank in node..node + 2 {
                    let time = time + rank + 1000 * at;
                    log += &format!(
                        "   {mark} EP: {rank:3}/4 | {name}: 7{rank} GB/s (SO), 200 GB/s (SU), {time}.000 us, 1000 bytes | {last}: 4000 GB/s, 50.500 us\n"
                    );
                }
            }
        }
    }
    log
}

const NCCL_EP: &str = "\
=== NCCL EP Performance Benchmark ===
Configuration:
  Algorithm:       HIGH_THROUGHPUT
  Layout:          flat
  Ranks:           2
  Tokens:          4096
  Hidden:          7168
  Top-k:           8
  Experts:         256 (local: 128)
  Dispatch recipe: none
[Rank 0] Dispatch:         total=4000.00 us
[Rank 0] Combine:          total=2600.00 us
[Rank 0] Dispatch+Combine: total=6600.00 us

=== Summary (High Throughput recipe none, across 2 ranks) ===
NOTE: total time = kernel time + memcpyD2D + misc
--- BW based on total time ---
Dispatch:    total=4500.00 us (min=3900.00, max=5900.00)
             recv: total_bw=50.00  nvl_bw=26.00  rdma_bw=24.00 GB/s
             send: total_bw=51.00  nvl_bw=26.00  rdma_bw=25.00 GB/s
Combine:     total=2500.00 us (min=2300.00, max=2800.00)
             send: total_bw=150.00  nvl_bw=76.00  rdma_bw=74.00 GB/s
Total (D+C): avg=7000.00 us, min=6500.00 us, max=8000.00 us
--- BW based on kernel time ---
Dispatch:    kernel=10.00 us
             recv: total_bw=999.00  nvl_bw=999.00  rdma_bw=999.00 GB/s
[Rank 1] Dispatch:         total=5000.00 us
[Rank 1] Combine:          total=2400.00 us
[Rank 1] Dispatch+Combine: total=7400.00 us
Global validation: Dispatch=PASSED, Combine=PASSED
";

fn with_log(log: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", log);
    sandbox
}

#[track_caller]
fn parse(log: &str) -> Vec<Record> {
    with_log(log).run("parse a.log --format csv").exits(0).csv()
}

#[track_caller]
fn assess(log: &str, flags: &str, code: i32) -> Json {
    with_log(log).run(&format!("assess a.log --format json {flags}")).exits(code).json()["results"]
        [0]
    .take()
}

/// Those of a series, as `metric=value`.
fn values(records: &[Record], series: &str) -> String {
    let own = records.iter().filter(|record| record["series"] == series);
    Vec::from_iter(own.map(|record| format!("{}={}", record["metric"], record["value"]))).join(" ")
}

fn identity(record: &Record) -> String {
    ["suite", "test", "status", "nodes", "ranks"].map(|name| record[name].as_str()).join(" ")
}

fn without(log: &str, text: &str) -> String {
    String::from_iter(log.split_inclusive('\n').filter(|line| !line.contains(text)))
}

#[test]
fn low_latency_is_timed_by_its_slowest_rank_and_its_round_trip_comes_first() {
    let records = parse(&low_latency(2, 500.0));
    assert_eq!(identity(&records[0]), "deepep decode ok 2 16");
    assert_eq!(records[0]["series"], "phase=round-trip");
    assert_eq!(
        values(&records, "phase=round-trip"),
        "time=500.00 wire_bytes=11132500 wire_bw=22.265 printed_bw=44.53 min_time=390.00 max_time=990.00"
    );
    assert!(values(&records, "phase=dispatch").starts_with("time=160.00 wire_bytes=3792800 "));
    assert!(values(&records, "phase=dispatch").ends_with("send_time=215.00 receive_time=8.00"));
    assert!(values(&records, "phase=combine").starts_with("time=320.00 "));
}

#[test]
fn glued_and_prefixed_lines_give_the_same_values() {
    let log = low_latency(2, 500.0);
    let glued = log.replace("us\n[rank 9]", "us[rank 9]").replace("us\n[rank 10]", "us[rank 10]");
    let labelled = String::from_iter(log.lines().map(|line| format!(" 1: {line}\r\n")));
    for messy in [glued, labelled] {
        assert_eq!(parse(&messy), parse(&log));
    }
}

#[test]
fn a_log_that_lacks_a_rank_or_a_node_is_incomplete() {
    let logs = [
        without(&low_latency(2, 500.0), "[rank 9] Dispatch +"),
        without(INTERNODE, "40.50"),
        without(INTERNODE, "Best combine"),
        without(&v2(&[(1, 0)]), "3/4 | combine"),
        without(NCCL_EP, "Total (D+C)"),
    ];
    for log in logs {
        assert_eq!(parse(&log)[0]["status"], "incomplete", "{log}");
    }
}

#[test]
fn launches_in_one_log_are_read_apart() {
    let launches = [
        &low_latency(2, 500.0),
        &low_latency(2, 600.0),
        INTERNODE,
        INTERNODE,
        &v2(&[(1, 0)]),
        &v2(&[(1, 0)]),
        NCCL_EP,
        NCCL_EP,
    ];
    let summary =
        with_log(&launches.concat()).run("parse a.log --summary --format csv").exits(0).csv();
    assert_eq!(
        Vec::from_iter(
            summary
                .iter()
                .map(|run| format!("{} {} {}", run["benchmark"], run["status"], run["latency_us"]))
        ),
        [
            "deepep/decode ok 500",
            "deepep/decode ok 600",
            "deepep/prefill ok 2700.5",
            "deepep/prefill ok 2700.5",
            "deepep-v2/prefill ok 2407",
            "deepep-v2/prefill ok 2407",
            "nccl-ep/prefill ok 7400",
            "nccl-ep/prefill ok 7400"
        ]
    );
}

#[test]
fn internode_takes_the_slowest_nodes_best_and_leaves_its_own_node_off_the_wire() {
    let records = parse(INTERNODE);
    assert_eq!(
        (identity(&records[0]), &*records[0]["size_bytes"]),
        ("deepep prefill ok 2 ".into(), "58720256")
    );
    assert_eq!(
        values(&records, "phase=dispatch precision=fp8"),
        "time=860 wire_bytes=30000000 wire_bw=34.884 transfer_time=800 notify_time=60 printed_rdma_bw=75.00 printed_nvl_bw=250.00"
    );
    assert_eq!(
        values(&records, "phase=round-trip precision=bf16"),
        "time=3410.5 wire_bytes=117000000 wire_bw=34.306"
    );
}

#[test]
fn every_form_of_a_best_line_is_read() {
    let cases = [
        (
            ", RDMA chunk 8, transmit: 750.00 us, notify: 50.00 us, BW: 80.00 GB/s (RDMA), 260.00 GB/s (NVL)",
            "time=800 transfer_time=750.00 notify_time=50.00 printed_rdma_bw=80.00 printed_nvl_bw=260.00",
        ),
        (
            ", RDMA chunk 8: 80.00 GB/s (RDMA), 260.00 GB/s (NVL)",
            "printed_rdma_bw=80.00 printed_nvl_bw=260.00",
        ),
        (
            ", 320.00 GB/s (NVL), t: 500.00 us",
            "time=500.00 wire_bytes=140000000 wire_bw=280.000 printed_nvl_bw=320.00",
        ),
        (": 320.00 GB/s (NVL)", "printed_nvl_bw=320.00"),
    ];
    for (rest, expected) in cases {
        let records = parse(&format!("[tuning] Best dispatch (BF16): SMs 24, NVL chunk 8{rest}\n"));
        assert_eq!(values(&records, "phase=dispatch precision=bf16"), expected);
    }
}

#[test]
fn a_log_is_uccls_only_if_it_is_named_so() {
    let records =
        with_log(INTERNODE).run("parse a.log --test uccl/prefill --format csv").exits(0).csv();
    assert_eq!(identity(&records[0]), "uccl prefill ok 2 ");
}

#[test]
fn v2_adds_its_last_stage_and_reads_the_first_case_of_each_precision() {
    let log = v2(&[(1, 0), (1, 1), (0, 0)]);
    let records = parse(&log);
    assert_eq!(identity(&records[0]), "deepep-v2 prefill ok 2 4");
    assert_eq!(
        values(&records, "phase=dispatch precision=fp8"),
        "time=853.5 wire_bytes=30160916 wire_bw=35.338 transfer_time=803.000 copy_time=50.500 printed_so_bw=73 printed_su_bw=200"
    );
    assert!(
        values(&records, "phase=dispatch precision=fp8 form=cached").starts_with("time=753.5 ")
    );
    assert!(
        values(&records, "phase=round-trip precision=bf16")
            .starts_with("time=6407 wire_bytes=116987")
    );
    with_log(&log)
        .run("parse a.log")
        .prints(&["it has 3 cases, and only the first of each precision is read"]);
}

#[test]
fn nccl_ep_is_timed_by_its_slowest_rank_where_every_rank_has_printed() {
    let records = parse(NCCL_EP);
    assert_eq!(identity(&records[0]), "nccl-ep prefill ok  2");
    assert_eq!(
        values(&records, "phase=dispatch"),
        "time=5000.00 printed_bw=50.00 printed_rdma_bw=24.00 printed_nvl_bw=26.00 mean_time=4500.00 min_time=3900.00 max_time=5900.00"
    );
    let run = with_log(&without(NCCL_EP, "[Rank 1]"))
        .run("parse a.log --format json")
        .exits(0)
        .json()["runs"][0]
        .take();
    assert_eq!(run["facts"]["arguments"]["timed"], "mean of the ranks");
    assert_eq!(run["values"][0]["value"], 7000.0);
}

#[test]
fn nccl_eps_low_latency_summary_is_read_without_its_kernel_times() {
    let log = "=== Summary (Low Latency, across 16 ranks) ===\n\n--- Host-observed performance ---\n\
        Dispatch (BF16):  avg=300.00 us, min=280.00 us, max=350.00 us\n  throughput: avg=48.00 GB/s, min=47.00 GB/s (rank 3), max=49.00 GB/s (rank 1)\n\
        Combine (BF16):   avg=320.00 us, min=300.00 us, max=360.00 us\n  bus bandwidth (excl. protocol headers): avg=45.00 GB/s, min=44.00 GB/s (rank 3), max=46.00 GB/s (rank 1)\n\
        Total (D+C):      avg=620.00 us, min=600.00 us, max=700.00 us\n\n--- Kernel-only performance ---\n\
        Combine:     avg=9.00 us, min=9.00 us, max=9.00 us\n  throughput: avg=999.00 GB/s\n\
        Mean payload/rank: dispatch=10.60 MB (835.0 messages), combine=14.20 MB (1024.0 messages)\n";
    let records = parse(log);
    assert_eq!(identity(&records[0]), "nccl-ep decode ok  16");
    assert!(values(&records, "phase=combine").starts_with("time=320.00 printed_bw=45.00 "));
    // Half of 24.8 MB in 620 us.
    assert_eq!(assess(log, "--instance p5en.48xlarge --nodes 2", 3)["value"], 20.0);
}

#[test]
fn wrong_values_and_failed_assertions_are_no_data_points() {
    let wrong = NCCL_EP.replace("Combine=PASSED", "Combine=FAILED");
    with_log(&wrong).run("parse a.log").exits(1).prints(&["invalid: the result is wrong"]);
    // V2 checks its results after it has printed their times.
    let asserted =
        v2(&[(1, 0)]) + "Traceback (most recent call last):\nAssertionError: Diff: 0.01\n";
    let records = with_log(&asserted).run("parse a.log --format csv").exits(1).csv();
    assert!(records.iter().all(|record| record["usable"] == "false"), "{records:?}");
}

#[test]
fn one_slow_rank_is_a_regression_of_the_round_trip() {
    let sandbox = Sandbox::new();
    for launch in 0..5 {
        let noise = f64::from(launch);
        sandbox.write(&format!("old/{launch}.log"), low_latency(2, 500.0 + noise));
        sandbox.write(&format!("new/{launch}.log"), low_latency(2, 600.0 + noise));
    }
    sandbox.run("compare old new").exits(1).prints(&[
        "1 regression",
        "phase=round-trip",
        "502 to 602 us",
    ]);
}

#[test]
fn low_latency_logs_of_two_shapes_are_not_pooled() {
    let sandbox = Sandbox::new();
    let log = low_latency(2, 500.0);
    sandbox.write("old/128.log", &log).write(
        "old/64.log",
        log.replace("avg_t=320.00", "avg_t=160.00").replace("avg_t=240.00", "avg_t=120.00"),
    );
    sandbox.write("new/128.log", &log);
    let compared = sandbox.run("compare old new");
    crate::support::assert_holds(&(compared.stdout + &compared.stderr), &["about 8 MiB"]);
}

#[test]
fn the_ceiling_is_that_of_the_bytes_on_the_wire() {
    let slow = assess(&low_latency(2, 500.0), "--instance p5en.48xlarge", 3);
    assert_eq!((&slow["value"], &slow["ceiling"]), (&22.265.into(), &50.0.into()));
    assert_eq!((&slow["assessment"], &slow["size_bytes"]), (&"unknown".into(), &Json::Null));
    // It prints 78 GB/s for a link of 50, as it counts what stays on the node.
    let fast = INTERNODE.replace("1800.00 us, 65.00", "1300.00 us, 90.00");
    assert_eq!(assess(&fast, "--instance p5en.48xlarge", 0)["assessment"], "healthy");
    assert_eq!(assess(&fast, "--instance p4d.24xlarge", 1)["assessment"], "impossible");
}

#[test]
fn a_log_that_hides_its_nodes_has_a_ceiling_once_they_are_given() {
    let unknown = assess(NCCL_EP, "--instance p5en.48xlarge", 3);
    assert!(unknown["reason"].as_str().unwrap().ends_with("pass --nodes"), "{unknown}");
    assert_eq!(assess(NCCL_EP, "--instance p5en.48xlarge --nodes 2", 3)["value"], 15.815);
}

/// The two nodes' own logs of a launch of each program.
fn logs_of_nodes() -> [[String; 2]; 3] {
    let is_of_second = |line: &str| (8..16).any(|rank| line.contains(&format!("[rank {rank}]")));
    let decode = low_latency(2, 500.0);
    let of_decode = [false, true].map(|node| {
        let own = decode.split_inclusive('\n').skip(2).filter(|line| is_of_second(line) == node);
        String::from_iter(decode.split_inclusive('\n').take(1).chain(own))
    });
    let lines = Vec::from_iter(INTERNODE.split_inclusive('\n'));
    let of_prefill = [[0, 4, 6, 8], [1, 5, 7, 9]].map(|own| own.map(|at| lines[at]).concat());
    let both = v2(&[(1, 0)]);
    let lines = Vec::from_iter(both.split_inclusive('\n'));
    [
        of_decode,
        of_prefill,
        [0, 7].map(|at| [&lines[..7], &lines[14 + at..21 + at]].concat().concat()),
    ]
}

#[test]
fn the_logs_of_a_launchs_nodes_are_one_launch_once_they_are_joined() {
    let whole = [low_latency(2, 500.0), INTERNODE.to_owned(), v2(&[(1, 0)])];
    for (parts, whole) in logs_of_nodes().iter().zip(whole) {
        assert_eq!(parse(&parts.concat()), parse(&whole));
        assert_eq!(parse(&parts.concat().repeat(2)), parse(&whole.repeat(2)));
    }
}

#[test]
fn the_logs_of_a_launchs_nodes_do_not_pass_for_repeats() {
    for [first, second] in logs_of_nodes() {
        let records = with_log(&second).run("parse a.log --format csv").exits(2).csv();
        assert!(
            records.iter().all(|it| it["status"] == "incomplete" && it["usable"] == "false"),
            "{second}"
        );
        with_log(&first)
            .run("assess a.log --instance p5en.48xlarge --nodes 2")
            .prints(&["only some of a launch's"]);
    }
}

#[test]
fn every_config_line_counts_as_a_node() {
    let config = INTERNODE.split_inclusive('\n').next().unwrap();
    let records = parse(&format!("{config}{INTERNODE}").replace("groups=2", "groups=1"));
    assert_eq!(identity(&records[0]), "deepep prefill incomplete 3 ");
}

#[test]
fn v2s_ranks_have_fewer_tokens_the_higher_they_are() {
    let wire_bytes = |tokens: &str| {
        let records =
            parse(&v2(&[(1, 0)]).replace("max: 4096", tokens).replace("do_handle_copy=1, ", ""));
        crate::support::column(&records, "wire_bytes", "value")[1].parse::<f64>().unwrap()
    };
    // Four ranks have 1, 1, 1, 1 tokens; 2, 1, 1, 1; and 8, 7, 6, 5.
    let ratios = ["max: 2", "max: 8"]
        .map(|tokens| (wire_bytes(tokens) / wire_bytes("max: 1") * 100.0).round());
    assert_eq!(ratios, [125.0, 650.0]);
}

#[test]
fn any_setting_of_nccl_ep_tells_two_tests_apart() {
    let fewer =
        NCCL_EP.replace("  Hidden:", "  Sub-test:        Uniform tokens (num<max=16)\n  Hidden:");
    let run = with_log(&fewer).run("parse a.log --format json").exits(0).json()["runs"][0].take();
    assert_eq!(run["facts"]["arguments"]["sub_test"], "Uniform tokens (num<max=16)");
    assert_eq!(run["facts"]["arguments"]["experts"], "256");
    assert_eq!(assess(&fewer, "--instance p5en.48xlarge --nodes 2", 3)["value"], Json::Null);
    let failed = format!("{NCCL_EP}Global backward validation: FAILED\n");
    with_log(&failed).run("parse a.log").exits(1);
}
