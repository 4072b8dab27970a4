//! What a newcomer runs first.

use crate::support::{Sandbox, assert_holds, column};

#[test]
fn the_demo_does_the_whole_job_and_can_be_run_again() {
    let sandbox = Sandbox::new();
    sandbox.run("demo").exits(0).prints(&[
        "failed: NVSHMEM's libfabric transport crashed",
        "Assessment on p5.48xlarge: 1 broken",
        "1 regression: 16-blocks compared with 32-blocks",
        "6 of 6 steps passed",
        "fabricbench-demo/nvshmem/scripts",
    ]);
    assert_holds(&sandbox.read("fabricbench-demo/image/Dockerfile"), &["aws-efa-installer-1.38.1"]);
    assert_holds(&sandbox.read("fabricbench-demo/nvshmem/scripts/2n-01.sbatch"), &["shmem_put_bw"]);
    assert_holds(&sandbox.read("fabricbench-demo/report.html"), &["<h1>1 regression</h1>"]);
    let records = sandbox.run("parse fabricbench-demo/fft --format csv").exits(0).csv();
    assert_eq!(column(&records, "time", "status"), ["ok"; 6]);
    let mine =
        ["image", "nvshmem", "fft", "recorded"].map(|part| format!("fabricbench-demo/{part}/mine"));
    mine.iter().for_each(|file| _ = sandbox.write(file, "mine"));
    sandbox.run("demo").exits(0).prints(&["fabricbench-demo/fft-2"]);
    assert_eq!(mine.map(|file| sandbox.read(&file)), ["mine"; 4]);
}

#[test]
fn the_demo_leaves_other_folders_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("fft/thesis.txt", "mine").run("demo -o .").exits(2).says(&["is not the demo's"]);
    assert_eq!(sandbox.read("fft/thesis.txt"), "mine");
}

#[test]
fn what_init_writes_renders_and_plans() {
    let sandbox = Sandbox::new();
    sandbox.run("init --instance p6-b300.48xlarge").exits(0);
    sandbox.run("render profile.yaml").exits(0).prints(&["sm_103"]);
    sandbox.run("plan sweep.yaml").exits(0).prints(&["20 steps in 2 jobs"]);
    sandbox.run("init").exits(2).says(&["is there already"]);
}

#[test]
fn every_built_in_sweep_plans() {
    let sandbox = Sandbox::new();
    let sweeps = sandbox.run("list sweeps --format csv").exits(0).csv();
    assert_eq!(sweeps.len(), 10);
    for name in sweeps.iter().map(|sweep| &sweep["name"]) {
        sandbox
            .run(&format!("plan {name} --image old=efa-2025-08 --image new=efa-2026-05"))
            .exits(0)
            .prints(&["baseline: old"]);
    }
}

#[test]
fn list_shows_everything_that_is_built_in() {
    Sandbox::new().run("list").exits(0).prints(&[
        "efa-2025-03",
        "not a set that AWS published",
        "nccl/all_reduce",
        "p5.48xlarge",
        "cufftmp",
    ]);
}

#[test]
fn doctor_names_what_is_missing_with_a_remedy() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/nonexistent");
    sandbox.set_env("DOCKER_HOST", format!("unix://{}", sandbox.path("none.sock").display()));
    let checks = sandbox.run("doctor --format csv").exits(1).csv();
    let problems: Vec<_> = checks
        .iter()
        .filter(|check| !check["remedy"].is_empty())
        .map(|check| &check["check"])
        .collect();
    assert_eq!(problems, ["Docker", "mksquashfs", "Slurm"]);
}
