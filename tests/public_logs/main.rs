//! Logs that other people published, checked against the index beside them. They are not ours to
//! ship, so `PUBLIC_LOGS` names the folder.

#[path = "../support/mod.rs"]
mod support;

mod assess;
mod cluster_repeats;
mod experts;
mod neighbours;
mod reports;

use std::path::PathBuf;

use serde_json::Value as Json;
use support::Sandbox;

/// Logs that are cut or trimmed, yet have their whole table and its footer.
const WHOLE_TABLES: [&str; 3] = ["p5_efa_", "old_allreduce_p4d", "srun_label_allreduce_h100_ring"];

fn expected_status(file: &str, is_complete: bool) -> &'static str {
    match file {
        "old_allgather_v100_failed.log" | "wrong_nonzero_gh200.log" => "invalid",
        _ if file.starts_with("fail_")
            || file.starts_with("crash_")
            || file.contains("all_tables_empty") =>
        {
            "failed"
        }
        // The README that they are from leaves out only what came before the result.
        _ if file.contains("4gpu") && !file.contains("no_verdict") => "ok",
        _ if is_complete || WHOLE_TABLES.iter().any(|start| file.starts_with(start)) => "ok",
        _ => "incomplete",
    }
}

/// A spot check reads `SIZE, METRIC, VALUE, UNIT`.
fn has_value(runs: &[Json], spot_check: &str) -> bool {
    let [size, metric, value, _] = spot_check.split(", ").collect::<Vec<_>>()[..] else {
        panic!("{spot_check}")
    };
    let size = size
        .strip_suffix("^3")
        .map_or_else(|| size.parse().unwrap(), |side| side.parse::<u64>().unwrap().pow(3) * 8);
    let (place, metric) =
        metric.split_once(' ').filter(|words| words.0.ends_with("place")).unwrap_or(("", metric));
    let metric = match metric.split(' ').next().unwrap() {
        "BW" => "bandwidth",
        "perf" => "gflops",
        other => other,
    };
    runs.iter().flat_map(|run| run["values"].as_array().unwrap()).any(|found| {
        let is_there = found["size_bytes"] == size
            && found["metric"] == metric
            && found["series"].as_str().unwrap().contains(place);
        is_there && found["value"] == value.parse::<f64>().unwrap()
    })
}

fn folder(kind: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PUBLIC_LOGS").expect("PUBLIC_LOGS names the folder")).join(kind)
}

fn check(kind: &str) {
    let folder = folder(kind);
    let index = std::fs::read_to_string(folder.join("INDEX.tsv")).unwrap();
    assert_eq!(
        index.lines().count(),
        std::fs::read_dir(&folder).unwrap().count(),
        "the index lists every log"
    );
    for entry in index.lines().skip(1) {
        let [file, _, test, _, complete, rows, spot_check, ..] =
            entry.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{entry}")
        };
        let status = expected_status(file, complete == "yes");
        let code = match status {
            "failed" | "invalid" => 1,
            // Neither has a usable value.
            _ if rows == "0" || file == "interleaved_two_processes_cut.log" => 2,
            _ => 0,
        };
        let ended =
            Sandbox::new().run(&format!("parse {} --format json", folder.join(file).display()));
        let document = ended.exits(code).json();
        let runs = document["runs"].as_array().unwrap();

        assert_eq!(
            runs.iter().map(|run| &run["status"]).collect::<Vec<_>>(),
            vec![status; test.split('+').count()],
            "{file}"
        );
        assert_eq!(
            runs.iter().map(|run| run["rows"].as_u64().unwrap()).sum::<u64>().to_string(),
            rows,
            "{file}"
        );
        if rows != "0" {
            assert!(has_value(runs, spot_check), "{file}: {spot_check}");
            for (run, test) in runs.iter().zip(test.split('+')) {
                assert_eq!(
                    run["test"].as_str().unwrap_or_default().rsplit('/').next(),
                    test.split(' ').next(),
                    "{file}"
                );
            }
        }
    }
}

#[test]
fn nvshmem_logs_match_their_index() {
    check("nvshmem");
}

#[test]
fn nccl_logs_match_their_index() {
    check("nccl");
}

#[test]
fn fft_logs_match_their_index() {
    check("fft");
}

fn compare(kind: &str, base: &str, new: &str) -> support::Ended {
    let [base, new] = [base, new].map(|name| folder(kind).join(format!("{name}.log")));
    Sandbox::new().run(&format!("compare {} {}", base.display(), new.display()))
}

#[test]
fn two_runs_of_one_stack_are_no_regression_either_way() {
    let pairs = [
        ("nccl", "p5_efa_2.22.3_run1", "p5_efa_2.22.3_run2"),
        ("nvshmem", "put_bw_3.8.0_b200_nvlink_trial1", "put_bw_3.8.0_b200_nvlink_trial2"),
    ];
    for (kind, first, second) in pairs {
        compare(kind, first, second).exits(3).prints(&["noise was not measured"]);
        compare(kind, second, first).exits(3);
    }
}

#[test]
fn known_regressions_are_found_and_their_fixes_are_improvements() {
    let pairs = [
        ("nccl", "regress_p5_nvlstree_patched_good", "regress_p5_nvlstree_2.19.3_bad", ", -63%"),
        ("nccl", "ib_a100_gdr_on_all_reduce", "ib_a100_gdr_off_all_reduce", ", -59%"),
        ("nccl", "ib_a100_gdr_on_alltoall", "ib_a100_gdr_off_alltoall", ", -61%"),
        ("nvshmem", "put_latency_3.8.0_stats_2qp", "put_latency_3.8.0_stats_64qp", ", +351%"),
    ];
    // With one launch each, the gain of GPUDirect rules out no loss at the sizes that it didn't help.
    for ((kind, good, bad, effect), code_of_fix) in pairs.into_iter().zip([0, 3, 3, 0]) {
        compare(kind, good, bad).exits(1).prints(&["1 regression", effect]);
        compare(kind, bad, good).exits(code_of_fix);
        let [bad, good] = [bad, good].map(|name| folder(kind).join(format!("{name}.log")));
        let detail = format!("compare {} {} --format csv", bad.display(), good.display());
        assert!(
            Sandbox::new().run(&detail).csv().iter().any(|range| range["verdict"] == "improved")
        );
    }
}

/// Each log's status, rows, and one value in our units.
#[test]
fn ucx_and_aicommsbench_logs_match_their_index() {
    let mebibytes = |count: f64| count * 1_048_576.0 / 1e9;
    let logs = [
        ("ucx", "tag_bw_final", "ok", 2, "bandwidth", mebibytes(46743.62)),
        ("ucx", "cuda_fluctuating_cut", "incomplete", 6, "bandwidth", mebibytes(5540.74)),
        ("ucx", "tag_bw_cuda_typical_header", "ok", 1, "bandwidth", mebibytes(9670.96)),
        ("ucx", "oldest_no_stage_column", "ok", 2, "latency", 0.851),
        ("aicomms", "aurora_tp12_96ranks_rank0", "ok", 34, "min_time", 16720.2),
    ];
    for (kind, name, status, rows, metric, expected) in logs {
        let parse = format!("parse {}/{name}.log --format json", folder(kind).display());
        let runs = Sandbox::new().run(&parse).exits(0).json()["runs"].take();
        assert_eq!(
            (runs[1].is_null(), &runs[0]["status"], &runs[0]["rows"]),
            (true, &status.into(), &rows.into()),
            "{name}"
        );
        let is_it = |found: &&Json| {
            found["metric"] == metric
                && (found["value"].as_f64().unwrap() / expected - 1.0).abs() < 1e-9
        };
        let found = runs[0]["values"].as_array().unwrap().iter().find(is_it).expect(name);
        assert_eq!(
            found["size_bytes"].as_u64(),
            (kind == "aicomms").then_some(874_266_624),
            "{name}"
        );
    }
}

#[test]
fn shortened_logs_of_different_numbers_of_ranks_are_not_compared() {
    let pairs = [
        ("gb300_alltoall_64ranks_elided", "gb300_alltoall_128ranks_elided", "(64 ranks)"),
        ("aws_batch_readme_all_reduce", "p5en_128ranks_elided", "(8 ranks)"),
    ];
    for (base, new, ranks) in pairs {
        compare("reports", base, new).exits(2).says(&[ranks, "(128 ranks)"]);
    }
}
