//! The whole job: a profile, to Docker, to squashfs, to Slurm and MPI, to a table.

use crate::applications::check_fft;
use crate::parts::{APPTAINER, ON_TEST_BASE, Slurm};
use crate::support::column;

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
