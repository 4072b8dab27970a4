//! `assess` on logs. The logs are stand-ins, and the ceilings are worked out by hand.

use serde_json::Value as Json;

use crate::collective::Collective;
use crate::support::{Sandbox, assert_holds, in_project};

const P5: &str = "--instance p5.48xlarge";
const EFA: &str = "gpu-0:1:1 [0] NCCL INFO NET/OFI Selected provider is efa, fabric is efa-direct";

#[track_caller]
fn assess(log: &str, flags: &str, code: i32) -> Json {
    let ended =
        Sandbox::new().write("a.log", log).run(&format!("assess a.log --format json {flags}"));
    let document = ended.exits(code).json();
    assert_eq!(
        (&document["format"], document["results"].as_array().unwrap().len()),
        (&1.into(), 1)
    );
    document["results"][0].clone()
}

fn text(result: &Json) -> String {
    format!("{} {}", result["reason"], result["remarks"])
}

fn at(busbw: f64) -> Collective {
    Collective { busbw, ..Collective::default() }
}

#[test]
fn a_ceiling_follows_from_the_instance_the_test_and_the_layout() {
    let (a100, b300) = ("NVIDIA A100-SXM4-40GB", "NVIDIA B300 SXM6 AC");
    let h100 = Collective::default().gpu;
    let cases = [
        ("p5.48xlarge", h100, "all_reduce", 1, 8, false, 700.0),
        ("p5.48xlarge", h100, "all_reduce", 1, 2, false, 450.0),
        ("p5.48xlarge", h100, "alltoall", 1, 8, false, 450.0),
        ("p5.48xlarge", h100, "all_reduce", 2, 8, false, 750.0),
        ("p5.48xlarge", h100, "all_reduce", 4, 8, false, 400.0),
        ("p5.48xlarge", h100, "all_reduce", 4, 1, false, 50.0),
        ("p5.48xlarge", h100, "all_reduce", 4, 8, true, 50.0),
        ("p5.48xlarge", h100, "all_gather", 2, 8, false, 400.0),
        ("p5.48xlarge", h100, "reduce_scatter", 8, 4, false, 200.0),
        ("p5.48xlarge", h100, "alltoall", 2, 8, false, 93.75),
        ("p5.48xlarge", h100, "alltoall", 8, 8, false, 56.25),
        ("p5.48xlarge", h100, "broadcast", 2, 8, false, 400.0),
        ("p5.48xlarge", h100, "sendrecv", 2, 8, false, 50.0),
        ("p4d.24xlarge", a100, "all_reduce", 1, 8, false, 300.0),
        ("p4d.24xlarge", a100, "all_reduce", 2, 8, false, 93.75),
        ("p4d.24xlarge", a100, "all_reduce", 2, 1, false, 12.5),
        ("p4d.24xlarge", a100, "all_reduce", 2, 8, true, 6.25),
        ("p6-b300.48xlarge", b300, "alltoall", 2, 8, false, 187.5),
        ("p6e-gb200.36xlarge", "NVIDIA GB200", "all_reduce", 2, 4, false, 1400.0),
    ];
    for (instance, gpu, test, nodes, ranks_per_node, is_split, ceiling) in cases {
        let run = Collective { test, gpu, nodes, ranks_per_node, is_split, ..at(0.85 * ceiling) };
        let result = assess(&run.log(), &format!("--instance {instance}"), 0);
        assert_eq!(
            (&result["ceiling"], &result["assessment"]),
            (&ceiling.into(), &"healthy".into()),
            "{result}"
        );
        assert!((result["share"].as_f64().unwrap() - 0.85).abs() < 0.002, "{result}");
    }
}

#[test]
fn a_result_is_graded_by_its_share_and_only_the_worst_grades_fail() {
    let cases =
        [(357.0, "healthy", 0), (270.0, "low", 0), (190.0, "broken", 1), (430.0, "impossible", 1)];
    for (busbw, grade, code) in cases {
        let result = assess(&at(busbw).log(), P5, code);
        assert_eq!((&result["assessment"], &result["value"]), (&grade.into(), &busbw.into()));
        assert_eq!((&result["nodes"], &result["size_bytes"]), (&4.into(), &(8u64 << 30).into()));
        assert_eq!(
            (&result["published"]["value"], &result["published"]["date"]),
            (&356.99.into(), &"2025".into())
        );
    }
    assess(&at(270.0).log(), &format!("{P5} --strict"), 1);
    // A tree can beat a ring on three nodes, but nothing can beat 575.
    let three = |busbw| Collective { nodes: 3, ..at(busbw) }.log();
    assert_eq!(assess(&three(480.0), P5, 3)["assessment"], "unknown");
    assert_eq!(assess(&three(600.0), P5, 1)["assessment"], "impossible");
}

#[test]
fn a_test_that_proves_little_says_so() {
    let two = |busbw| Collective { nodes: 2, ..at(busbw) }.log();
    let result = assess(&two(478.0), P5, 0);
    assert_eq!(result["assessment"], "healthy");
    assert_holds(&text(&result), &["says little about EFA"]);
    // A ring's 70% of the line rate would pass, but it is far from what others get.
    assert_holds(&text(&assess(&two(290.0), P5, 0)), &["of the published figure"]);
    assert_eq!(assess(&two(100.0), P5, 1)["assessment"], "broken");

    let short = Collective { nodes: 2, last_size: 1 << 20, ..at(20.0) }.log();
    assert_holds(
        &text(&assess(&short, P5, 3)),
        &["too small to fill the link; run it up to 4 GiB", "1.3 times the 69.1 us"],
    );
    // AWS's own health check ends here, where a healthy pair gets 289.
    let partly = |busbw| Collective { nodes: 2, last_size: 128 << 20, ..at(busbw) }.log();
    assert_eq!(assess(&partly(289.0), P5, 0)["assessment"], "healthy");
    assert_holds(&text(&assess(&partly(30.0), P5, 1)), &["only partly fill the link"]);
    // On more nodes that size is too small for the ceiling, but others have published it.
    let wide = |busbw| Collective { nodes: 16, last_size: 128 << 20, ..at(busbw) }.log();
    assert_eq!(assess(&wide(100.0), P5, 3)["published"]["value"], 129.2);
    assert_holds(&text(&assess(&wide(3.0), P5, 1)), &["2% of the published figure"]);
}

#[test]
fn a_collapse_and_a_far_latency_are_pointed_out() {
    let log = at(357.0).log_with(|size| if size == 256 << 20 { 8.0 } else { 1.0 });
    assert_holds(&text(&assess(&log, P5, 0)), &["busbw falls from", "between 128 MiB and 256 MiB"]);
    Sandbox::new()
        .write("a.log", log)
        .run("parse a.log")
        .exits(0)
        .prints(&["note: busbw falls from"]);

    let from = |first: u64| at(357.0).log_with(|size| if size >= first { 3.5 } else { 1.0 });
    assert_eq!(assess(&from(2 << 30), P5, 1)["assessment"], "broken");
    assert_holds(&text(&assess(&from(8 << 30), P5, 0)), &["healthy at the size before"]);
    assess(&at(357.0).log_with(|size| if size == 8 << 30 { 20.0 } else { 1.0 }), P5, 1);

    let late = Collective { nodes: 2, latency: 400.0, ..at(478.0) }.log();
    assert_holds(
        &text(&assess(&late, P5, 0)),
        &["latency of 400.0 us is 5.8 times the 69.1 us", "README"],
    );
    let usual = Collective { nodes: 2, ..at(478.0) }.log();
    assert!(!text(&assess(&usual, P5, 0)).contains("latency"));
}

#[test]
fn the_instance_comes_from_the_log_only_where_that_is_certain() {
    let on = |gpu, line: &str| format!("{line}\n{}", Collective { gpu, ..at(357.0) }.log());
    let (h100, h200) = (Collective::default().gpu, "NVIDIA H200");
    let tuner =
        "gpu-0:1:1 [0] NCCL INFO NET/OFI Region base Tuner is chosen for platform: p5en.48xlarge";
    let certain = [
        (on(h100, &format!("{EFA} (found 8 nics)")), "p5.48xlarge"),
        (on(h200, &format!("{EFA} (found 32 nics)")), "p5e.48xlarge"),
        (on(h200, &format!("{EFA} (found 16 nics)")), "p5en.48xlarge"),
        (on(h200, tuner), "p5en.48xlarge"),
    ];
    for (log, instance) in certain {
        assert_eq!(assess(&log, "", 0)["instance"], instance);
    }
    // Other clouds have H100s too, and a lone rank with one device may be on a p5.4xlarge.
    let lone = Collective { ranks_per_node: 1, ..at(11.0) }.log();
    for log in [on(h100, ""), format!("{EFA} (found 1 nics)\n{lone}")] {
        assert_holds(&text(&assess(&log, "", 3)), &["pass --instance"]);
    }
    assert_holds(&text(&assess(&on(h200, tuner), P5, 3)), &["it ran on p5en.48xlarge"]);
    assert_holds(
        &text(&assess(&at(45.0).log(), "--instance p4d.24xlarge", 3)),
        &["it ran on NVIDIA H100"],
    );
    Sandbox::new()
        .write("a.log", lone)
        .run("assess a.log --instance p5.48xlrge")
        .exits(2)
        .says(&["p5.48xlarge"]);
}

#[test]
fn a_bare_table_is_taken_to_fill_its_nodes_unless_that_decides_its_grade() {
    let bare = |run: Collective| {
        String::from_iter(
            run.log().lines().filter(|line| !line.contains("Rank")).map(|line| format!("{line}\n")),
        )
    };
    let result = assess(&bare(Collective { nodes: 8, ..at(104.0) }), P5, 1);
    assert_eq!((&result["assessment"], &result["nodes"]), (&"broken".into(), &8.into()));
    let lone_ranks = bare(Collective { nodes: 8, ranks_per_node: 1, ..at(45.0) });
    assert_holds(
        &text(&assess(&lone_ranks, P5, 3)),
        &["healthy for one rank on each; pass --nodes"],
    );
    assert_eq!(assess(&lone_ranks, &format!("{P5} --nodes 8"), 0)["assessment"], "healthy");
    // Eight ranks that were meant to be on two nodes.
    let one_node = Collective { nodes: 1, ..at(480.0) }.log();
    assert_eq!(assess(&one_node, &format!("{P5} --nodes 2"), 1)["assessment"], "impossible");
}

/// With only these of its `Rank` lines.
fn excerpt(run: Collective, ranks: &[u32]) -> String {
    let is_kept = |line: &&str| {
        !line.contains("Rank") || ranks.iter().any(|rank| line.contains(&format!("Rank {rank} ")))
    };
    String::from_iter(run.log().split_inclusive('\n').filter(is_kept))
}

#[test]
fn the_rank_lines_that_an_excerpt_has_are_not_contradicted() {
    let half_full = Collective { ranks_per_node: 4, ..at(180.0) };
    for ranks in [&[0, 1, 15][..], &[0, 3, 4, 15]] {
        let result = assess(&excerpt(half_full, ranks), P5, 0);
        assert_eq!((&result["nodes"], &result["assessment"]), (&4.into(), &"healthy".into()));
    }
    // Device 7 is no lone rank's, so this is not eight slow nodes with one rank each.
    assert_eq!(assess(&excerpt(at(45.0), &[0, 31]), P5, 1)["assessment"], "broken");
    let split = excerpt(Collective { is_split: true, ..at(46.0) }, &[0, 1, 31]);
    assert_holds(&text(&assess(&split, &format!("{P5} --nodes 4"), 3)), &["split into groups"]);
}

#[test]
fn limits_always_name_their_nodes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", excerpt(at(357.0), &[0, 31]));
    sandbox.write("one.log", Collective { nodes: 1, ..at(480.0) }.log());
    sandbox.run(&format!("assess a.log {P5} --write-limits l.yaml")).exits(2).says(&["--nodes"]);
    sandbox.run(&format!("assess a.log {P5} --nodes 4 --write-limits l.yaml")).exits(0);
    sandbox.run("compare l.yaml one.log").exits(1);
    sandbox.run("compare l.yaml a.log").exits(1).prints(&["pass --nodes"]);
    sandbox.run("compare l.yaml a.log --nodes 4").exits(0);
}

#[test]
fn another_network_or_gpu_is_never_healthy() {
    let lone = Collective { ranks_per_node: 1, ..at(45.0) }.log();
    let over = |network| format!("gpu-0:1:1 [0] NCCL INFO Using network {network}\n{lone}");
    assert_holds(&text(&assess(&over("Socket"), P5, 1)), &["over TCP sockets"]);
    assert_holds(&text(&assess(&over("IB"), P5, 3)), &["over ib"]);
    assess(&over("AWS Libfabric"), P5, 0);
    for (gpu, code) in [("NVIDIA GH200 120GB", 3), ("NVIDIA Graphics Device", 0)] {
        assess(&Collective { gpu, ..at(357.0) }.log(), P5, code);
    }
}

#[test]
fn each_launch_in_a_log_is_assessed_alone() {
    let short = Collective { last_size: 1 << 30, ..at(10.0) };
    let log = [at(357.0), at(104.0), at(356.0), short].map(|run| run.log()).concat();
    let ended = Sandbox::new().write("a.log", log).run(&format!("assess a.log {P5}"));
    ended.exits(1).prints(&["2 broken, 2 healthy", "(a.log, run 2: ", "(a.log, run 4: "]);
}

#[test]
fn a_slow_result_is_no_fault_where_something_else_explains_it() {
    let with =
        |setting: &str, busbw| format!("gpu-0:1:1 [0] NCCL INFO {setting}\n{}", at(busbw).log());
    let tree = "NCCL_ALGO set by environment to Tree";
    assert_holds(&text(&assess(&with(tree, 170.0), P5, 0)), &["NCCL_ALGO=Tree may be"]);
    assess(&with(tree, 20.0), P5, 1);
    let settings =
        [("ALGO", "Ring", 1), ("ALGO", "NVLSTree", 1), ("MAX_CTAS", "64", 1), ("MAX_CTAS", "4", 0)];
    for (name, value, code) in settings {
        assess(&with(&format!("NCCL_{name} set by environment to {value}"), 170.0), P5, code);
    }
    let sendrecv = Collective { test: "sendrecv", nodes: 8, ..at(21.0) }.log();
    assert_eq!(assess(&sendrecv, P5, 0)["assessment"], "healthy");
    let pcie = Collective { gpu: "NVIDIA L40S", ..at(8.0) }.log();
    assert_holds(&text(&assess(&pcie, "--instance g6e.48xlarge", 3)), &["PCIe"]);
    // The nodes may be in two UltraServers.
    let wide = |busbw| Collective { gpu: "NVIDIA GB200", ranks_per_node: 4, ..at(busbw) }.log();
    assert_eq!(assess(&wide(180.0), "--instance p6e-gb200.36xlarge", 0)["assessment"], "low");
    assert_eq!(assess(&wide(40.0), "--instance p6e-gb200.36xlarge", 1)["assessment"], "broken");
}

#[test]
fn a_pair_is_assessed_by_the_devices_that_its_library_uses() {
    let put = |version: &str, rate: f64| {
        let ranks =
            String::from_iter((0..2).map(|pe| {
                format!("mype: {pe} mype_node: 0 device name: NVIDIA H100 bus id: 83\n")
            }));
        format!(
            "{version}\n{ranks}#shmem_put_bw_uni\nsize(B)     scope     BW (GB/sec)\n33554432    None      {rate:.6}\n"
        )
    };
    let flags = format!("{P5} --nodes 2");
    let cases = [
        ("NVSHMEM v3.3.9", 11.5, "healthy", 0),
        ("NVSHMEM v3.3.9", 44.0, "impossible", 1),
        ("NVSHMEM v3.7.0", 44.0, "healthy", 0),
        ("NVSHMEM v3.7.0", 11.5, "low", 0),
        ("", 11.5, "unknown", 3),
        ("", 1.0, "broken", 1),
    ];
    for (version, rate, grade, code) in cases {
        assert_eq!(
            assess(&put(version, rate), &flags, code)["assessment"],
            grade,
            "{version} {rate}"
        );
    }
    let bibw = "# OSU MPI Bi-Directional Bandwidth Test v7.5\n# Size      Bandwidth (MB/s)\n4194304  21000.00\n";
    assert_eq!(assess(bibw, &flags, 0)["ceiling"], 25.0);
    assert_holds(&text(&assess(bibw, P5, 3)), &["pass --nodes"]);
    let latency =
        |time: f64| format!("# OSU MPI Latency Test v7.5\n# Size  Latency (us)\n8  {time:.2}\n");
    for (time, grade, code) in [(8.0, "healthy", 0), (35.0, "low", 0), (0.4, "unknown", 3)] {
        assert_eq!(
            assess(&latency(time), "--instance p5en.48xlarge --nodes 2", code)["assessment"],
            grade
        );
    }
}

#[test]
fn each_log_gets_its_own_answer_and_a_failed_one_its_cause() {
    let sandbox = Sandbox::new();
    for (number, busbw) in [355.0, 356.0, 90.0, 357.0].into_iter().enumerate() {
        sandbox.write(&format!("logs/{number}.log"), at(busbw).log());
    }
    sandbox.write("logs/=wrong.log", at(357.0).log().replace("0 OK", "4 FAILED"));
    let ended = sandbox.run(&format!("assess logs {P5}")).exits(1);
    ended.prints(&[
        "1 failed or invalid, 1 broken, 3 healthy",
        "(logs/2.log",
        "computed wrong values",
    ]);
    let rows = sandbox.run(&format!("assess logs {P5} --format csv")).exits(1).csv();
    let grades =
        Vec::from_iter(rows.iter().map(|row| format!("{} {}", row["status"], row["assessment"])));
    assert_eq!(grades, ["ok healthy", "ok healthy", "ok broken", "ok healthy", "invalid unknown"]);
    sandbox.run(&format!("assess logs/0.log missing.log {P5}")).exits(2).prints(&["1 healthy"]);
}

#[test]
fn every_published_figure_is_healthy_at_its_largest_size_and_nowhere_broken() {
    let catalogue =
        std::fs::read_to_string(in_project("profiles/catalogue/references.yaml")).unwrap();
    let references: Vec<Json> = serde_yaml::from_str(&catalogue).unwrap();
    let (sandbox, mut checked) = (Sandbox::new(), 0);
    for reference in
        references.iter().filter(|it| it["test"].as_str().unwrap().starts_with("nccl/"))
    {
        let instance = reference["instance"].as_str().unwrap();
        let test = String::leak(reference["test"].as_str().unwrap().replace("nccl/", ""));
        let rates = reference["rates"].as_object().into_iter().flatten();
        let bytes = |size: &str| parse_size::parse_size(size).unwrap();
        let largest = rates.clone().map(|(size, _)| bytes(size)).max();
        for (size, rate) in rates {
            let run = Collective {
                test,
                gpu: "",
                nodes: reference["nodes"].as_u64().unwrap() as u32,
                ranks_per_node: if instance.starts_with("p6e") { 4 } else { 8 },
                last_size: bytes(size),
                latency: 10.0,
                ..at(rate.as_f64().unwrap())
            };
            let ended = sandbox
                .write("a.log", run.log())
                .run(&format!("assess a.log --instance {instance} --format json"));
            let result = &ended.json()["results"][0];
            let allowed: &[&str] = if Some(run.last_size) == largest {
                &["healthy"]
            } else {
                &["healthy", "low", "unknown"]
            };
            assert!(allowed.contains(&result["assessment"].as_str().unwrap()), "{result}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn limits_from_a_good_run_pass_it_and_fail_a_slower_one() {
    let sandbox = Sandbox::new();
    let alltoall = |busbw| Collective { test: "alltoall", ..at(busbw) }.log();
    sandbox.write("good/a.log", at(357.0).log()).write("good/b.log", alltoall(55.0));
    sandbox.write("slow/a.log", at(357.0).log()).write("slow/b.log", alltoall(48.0));
    sandbox
        .run(&format!("assess good {P5} --write-limits l.yaml"))
        .exits(0)
        .says(&["wrote 4 limits"]);
    assert_holds(
        &sandbox.read("l.yaml"),
        &["size: 8GiB, minimum: 321.3 GB/s", "size: 2KiB, maximum: 108.0 us"],
    );
    sandbox.run("compare l.yaml good").exits(0);
    sandbox.run("compare l.yaml slow").exits(1).prints(&["nccl/alltoall"]);

    let before = sandbox.read("l.yaml");
    sandbox
        .run(&format!("assess slow {P5} --write-limits l.yaml"))
        .exits(2)
        .says(&["is there already"]);
    assert_eq!(sandbox.read("l.yaml"), before);
    for (busbw, assessment) in [(90.0, "1 broken"), (250.0, "1 low")] {
        sandbox.write("bad.log", at(busbw).log());
        let ended = sandbox.run(&format!("assess bad.log {P5} --write-limits m.yaml")).exits(1);
        ended.prints(&[assessment]).says(&["not a good one"]);
    }
    assert!(!sandbox.path("m.yaml").exists());
}

#[test]
fn limits_from_the_published_figures_name_their_sources() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("assess {P5} --nodes 6 --write-limits l.yaml"))
        .exits(0)
        .says(&["wrote 3 limits"]);
    assert_holds(
        &sandbox.read("l.yaml"),
        &["nodes: 6", "minimum: 302.1 GB/s", "(2025; crazyguitar/"],
    );
    for (test, busbw) in [("all_reduce", 350.0), ("all_gather", 340.0), ("alltoall", 52.0)] {
        sandbox
            .write(&format!("logs/{test}.log"), Collective { test, nodes: 6, ..at(busbw) }.log());
    }
    sandbox.run("compare l.yaml logs").exits(0);
    sandbox.write("logs/all_reduce.log", Collective { nodes: 6, ..at(290.0) }.log());
    sandbox.run("compare l.yaml logs").exits(1);
    sandbox
        .run("assess --instance g5.48xlarge --write-limits g.yaml")
        .exits(2)
        .says(&["no published figure"]);
    sandbox.run("assess --write-limits g.yaml").exits(2).says(&["--instance"]);
}

#[test]
fn one_bad_log_among_good_ones_gets_the_same_answer_from_every_command() {
    let other_gpu = Collective { gpu: "NVIDIA A100-SXM4-40GB", ..at(355.0) };
    let sockets = "gpu-0:1:1 [0] NCCL INFO Using network Socket\n";
    for (bad, code, words) in [
        (at(104.0).log(), 1, "26% of EFA's ceiling"),
        (format!("{sockets}{}", at(355.0).log()), 1, "ockets"),
        (other_gpu.log(), 3, "it ran on NVIDIA A100"),
    ] {
        let sandbox = Sandbox::new();
        for (name, busbw) in [("a", 357.0), ("b", 356.0), ("d", 358.0), ("e", 359.0)] {
            sandbox.write(&format!("old/{name}.log"), at(busbw + 0.5).log());
            sandbox.write(&format!("new/{name}.log"), at(busbw).log());
        }
        sandbox.run(&format!("report new {P5}")).exits(0);
        sandbox.write("new/c.log", bad);
        for command in ["assess new", "report new", "compare old new"] {
            sandbox.run(&format!("{command} {P5}")).exits(code).prints(&[words, "new/c.log"]);
        }
        sandbox.write("new/f.log", at(60.0).log()).write("new/g.log", at(150.0).log());
        sandbox.run(&format!("report new {P5}")).exits(1).prints(&["in new/f.log, it reaches 15%"]);
    }
}
