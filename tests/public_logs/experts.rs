//! The published logs of DeepEP, with the values that their index lists.

use crate::folder;
use crate::support::{Record, Sandbox};

fn parse(file: &str) -> Vec<Record> {
    let path = folder("reports").join(file);
    Sandbox::new().run(&format!("parse {} --format csv", path.display())).exits(0).csv()
}

#[track_caller]
fn find<'a>(records: &'a [Record], series: &str, metric: &str) -> &'a Record {
    records.iter().find(|it| it["series"] == series && it["metric"] == metric).unwrap()
}

#[test]
fn deepep_v1s_lines_are_of_two_tests() {
    let records = parse("deepep_v1_lines.log");
    let of_fp8 = |metric| find(&records, "phase=dispatch precision=fp8", metric)["value"].as_str();
    assert_eq!(
        ["notify_time", "transfer_time", "time", "printed_rdma_bw"].map(of_fp8),
        ["81", "751", "832", "80.42"]
    );
    let low_latency = find(&records, "phase=dispatch", "time");
    assert_eq!(["run", "test", "value"].map(|name| &low_latency[name]), ["2", "decode", "259.77"]);
}

#[test]
fn deepep_v2s_log_is_of_two_nodes_and_sixteen_ranks() {
    let records = parse("deepep_v2_b300_efa.log");
    let dispatch = find(&records, "phase=dispatch precision=fp8", "transfer_time");
    let columns = ["suite", "nodes", "ranks", "status", "value"];
    assert_eq!(
        columns.map(|name| &dispatch[name]),
        ["deepep-v2", "2", "16", "incomplete", "132.509"]
    );
    // This rank's line has another's glued to it.
    assert_eq!(find(&records, "phase=combine precision=fp8", "transfer_time")["value"], "169.046");
}
