//! The whole job: a profile, to Docker, to squashfs, to Slurm and MPI, to a table.

use crate::parts::{APPTAINER, ON_TEST_BASE, Slurm, sandbox};
use crate::support::{Record, column};

/// The FFT is right, and its rates follow from its time.
fn check_fft(records: &[Record], points: f64, ranks: &[u32]) {
    assert_eq!(
        column(records, "time", "ranks"),
        ranks.iter().map(u32::to_string).collect::<Vec<_>>()
    );
    assert!(
        records.iter().all(|record| record["status"] == "ok" && record["usable"] == "true"),
        "{records:?}"
    );
    let numbers = |metric| {
        column(records, metric, "value")
            .into_iter()
            .map(|value| value.parse::<f64>().unwrap())
            .collect::<Vec<_>>()
    };
    for (at, microseconds) in numbers("time").into_iter().enumerate() {
        let bytes: f64 = column(records, "time", "size_bytes")[at].parse().unwrap();
        let tolerance = if bytes == points * 8.0 { 1e-6 } else { 1e-14 };
        assert!(
            numbers("l2_error")[at] > 0.0 && numbers("l2_error")[at] < tolerance,
            "{records:?}"
        );
        assert!(
            (numbers("gflops")[at] - 5.0 * points * points.log2() / microseconds / 1e3).abs()
                < 1e-3
        );
        assert!(
            (numbers("bandwidth")[at] - bytes / f64::from(ranks[at]) / microseconds / 1e3).abs()
                < 1e-3
        );
    }
}

#[test]
fn the_cpu_profile_builds_and_its_fft_runs_on_two_and_four_nodes() {
    let slurm = Slurm::start(4);
    slurm.write("cpu.yaml", format!("extends: cpu\n{ON_TEST_BASE}"));
    slurm
        .run("build cpu.yaml --network host")
        .exits(0)
        .prints(&["cpu.sqsh"])
        .says(&["[workload] RUN", "built and verified"]);
    slurm.run("build cpu.yaml --network host").exits(0).says(&["cpu.sqsh is up to date"]);
    let manifest = slurm.run("inspect cpu.sqsh --format json").exits(0).json()["manifest"].clone();
    assert_eq!(
        manifest["programs"],
        serde_json::json!(["/opt/fabricbench/bin/fabricbench-workload"])
    );

    let cluster = format!("cluster: {{{APPTAINER}}}\nimages: ./cpu.yaml\n");
    slurm.write(
        "s.yaml",
        format!("{cluster}benchmarks: [{{run: fft/cpu, nodes: [2, 4], args: {{size: 30x22x16}}}}]"),
    );
    slurm.run("run s.yaml -o run").exits(0).prints(&["fft/cpu", "size=30x22x16", "GFlop/s"]);
    let records = slurm.run("parse run --format csv").exits(0).csv();
    check_fft(&records, 30.0 * 22.0 * 16.0, &[2, 4]);
    assert_eq!(
        [column(&records, "time", "nodes"), column(&records, "time", "image")],
        [["2", "4"], ["cpu", "cpu"]]
    );
    let runs = slurm.run("parse run --format json").json()["runs"].clone();
    assert_eq!(runs[1]["facts"]["hosts"], serde_json::json!(["n1", "n2", "n3", "n4"]));
    assert!(slurm.read("run/scripts/4n-01.sbatch").contains("srun --mpi=pmix"));

    slurm.write("s.yaml", format!("{cluster}benchmarks: [nccl/all_reduce]"));
    slurm.run("plan s.yaml").exits(2).says(&["the image doesn't have it"]);
}

#[test]
fn the_local_launcher_runs_several_ranks_through_mpirun() {
    let sandbox = sandbox();
    let benchmark = "{run: fft/cpu, ranks_per_node: [1, 2, 3, 4], args: {size: 13x10x7, precision: [single, double], cycles: 2}}";
    sandbox.write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{benchmark}]"));
    check_fft(
        &sandbox.run("run s.yaml --format csv").exits(0).csv(),
        13.0 * 10.0 * 7.0,
        &[1, 1, 2, 2, 3, 3, 4, 4],
    );
}

#[test]
fn a_grid_that_does_not_fit_ends_every_rank_with_one_message() {
    let slurm = Slurm::start(2);
    slurm.write("s.yaml", "benchmarks: [{run: fft/cpu, nodes: 2, args: {size: 30000}}]");
    slurm
        .run("run s.yaml -o run")
        .exits(1)
        .prints(&["the workload refused to run", "use a smaller size"]);
    assert_eq!(slurm.sh("cat run/steps/*/1.log").matches("fabricbench-workload: error").count(), 1);
}
