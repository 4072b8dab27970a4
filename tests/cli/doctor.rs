//! What `doctor --cluster` finds on this machine. `tests/cluster` has it under Slurm, and in images.

use std::collections::HashMap;

use crate::support::{Record, Sandbox, assert_holds};

/// With a stand-in for nvidia-smi that lists two GPUs, as the real one does for this query.
fn checks(driver: &str, keys: &str) -> HashMap<String, Record> {
    let mut sandbox = Sandbox::new();
    sandbox.write("bin/nvidia-smi", format!("#!/bin/sh\necho {driver}; echo {driver}"));
    sandbox
        .write("lib/libcuda.so.1", "")
        .sh("chmod +x bin/*; cp /bin/true bin/all_reduce_perf; : >bin/alltoall_perf");
    sandbox.set_env("PATH", sandbox.sh("echo $PWD/bin:$PATH").trim());
    let libraries = sandbox.path("lib");
    sandbox.write(
        "s.yaml",
        format!("paths: {{nccl-tests: bin}}\nenv: {{LD_LIBRARY_PATH: {libraries:?}}}\n{keys}"),
    );
    let checks = sandbox.run("doctor s.yaml --cluster --format csv").csv();
    assert_eq!(sandbox.list("."), ["bin", "lib", "s.yaml"]);
    checks.into_iter().map(|check| (check["check"].clone(), check)).collect()
}

#[test]
fn a_host_that_has_all_that_the_sweep_needs_passes() {
    let keys = "cluster: {launcher: local, gpus_per_node: 2}\nversions: {cuda: 13.0.2}\nbenchmarks: [nccl/all_reduce]";
    let checks = checks("580.95.05", keys);
    for name in ["run folder", "probe job", "GPUs", "libcuda", "driver", "memory (MiB)", "programs"]
    {
        assert_eq!(checks[name]["status"], "ok", "{:?}", checks[name]);
    }
    assert_eq!(checks["driver"]["found"], "580.95.05, which runs CUDA 13.0.2");
}

#[test]
fn an_old_driver_too_few_gpus_and_missing_programs_are_each_named() {
    let keys = "cluster: {launcher: local, gpus_per_node: 4}\nversions: {cuda: 13.0.2}\n\
                benchmarks: [nccl/all_reduce, nccl/alltoall, {run: custom, command: nowhere, placement: each-node}]";
    let checks = checks("570.172.08", keys);
    assert_holds(
        &checks["driver"]["found"],
        &["has 570.172.08: CUDA 13.0.2 needs driver 580 or newer"],
    );
    assert!(checks["GPUs"]["found"].ends_with(": 2") && checks["GPUs"]["status"] == "problem");
    assert!(
        checks["programs"]["found"].ends_with("/bin/alltoall_perf nowhere"),
        "{:?}",
        checks["programs"]
    );
}
