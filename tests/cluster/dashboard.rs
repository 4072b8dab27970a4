//! What a dashboard gets of a run on real Slurm, checked by Prometheus's own promtool.

use crate::parts::{Slurm, tools};
use crate::support::{assert_holds, in_project};

#[test]
fn values_come_with_their_time_job_hosts_and_labels_and_promtool_accepts_them() {
    let slurm = Slurm::start(2);
    let program = in_project("tests/cluster/stand-ins/collective.sh");
    slurm.sh(&format!("mkdir bin; cp {program:?} bin/all_reduce_perf"));
    slurm.write("s.yaml", "cluster: {efa: false, gpus_per_node: 1}\npaths: {nccl-tests: bin}\nrepeats: 3
benchmarks: [{run: nccl/all_reduce, nodes: 2, sizes: 1MiB..2MiB}, {run: fft/cpu, args: {size: 16}}, {run: custom, command: 'false', repeats: 1}]");
    let start = jiff::Timestamp::now().as_second();
    slurm.run(r#"run s.yaml -o run --label commit=1a2b --label 'Git-Note=a "b" \c' --label job=nightly"#).exits(1);

    let job = slurm.sh("squeue -h --states=all -o '%D %i' | sed -n 's/^2 //p'");
    let row = slurm.run("parse run --only all_reduce --format csv").exits(0).csv().remove(0);
    assert!(
        (start..start + 240)
            .contains(&row["started"].parse::<jiff::Timestamp>().unwrap().as_second())
    );
    assert_eq!(
        [&row["job_id"], &row["hosts"], &row["labels"]],
        [job.trim(), "n[1-2]", r#"Git-Note='a "b" \c' commit=1a2b job=nightly"#]
    );
    let run = slurm.run("parse run --format json").exits(1).json()["runs"][0].clone();
    assert_eq!(
        (&run["started"], &run["hosts"]),
        (&row["started"].clone().into(), &serde_json::json!(["n1", "n2"]))
    );
    assert_eq!([&run["job_id"], &run["labels"]["commit"]], [job.trim(), "1a2b"]);

    let logs = in_project("samples/h200");
    let metrics = slurm.run(&format!("parse run {logs:?} --format openmetrics")).stdout;
    assert_holds(
        &metrics,
        &[
            r#"fabricbench_bandwidth_bytes_per_second{source="run",sweep="s",benchmark="nccl/all_reduce",nodes="2",ranks="2",placement="inter-node",git_note="a \"b\" \\c",commit="1a2b",label_job="nightly",series=""#,
            r#"metric="busbw",size_bytes="2097152"} 204"#,
            "fabricbench_flops{",
            r#"label_job="nightly",status="failed"} 1"#,
        ],
    );
    assert!(metrics.ends_with("\n# EOF\n"));
    // promtool doesn't look for two samples with the same labels, which Prometheus would drop.
    let series = Vec::from_iter(metrics.lines().filter_map(|line| Some(line.split_once("} ")?.0)));
    assert_eq!(std::collections::HashSet::<_>::from_iter(&series).len(), series.len());
    let check = format!("{}/prometheus/usr/bin/promtool check metrics", tools().display());
    slurm.write("metrics.txt", &metrics).paste(&format!("{check} <metrics.txt")).exits(0);
    slurm.paste(&format!("sed s/_seconds/_microseconds/ metrics.txt | {check}")).exits(3);
}
