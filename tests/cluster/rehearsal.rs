//! The newest EFA profile, built on the real engine against a loopback mirror.
//!
//! docs/concepts/images.md says which of its parts are real. It doesn't prove that the real sources compile.

use std::collections::BTreeSet;

use crate::stand_ins::{Rehearsal, stages_run};
use crate::support::in_project;

#[test]
fn efa_2026_12_builds_with_ucx_and_realm_and_an_nccl_bump_compiles_only_its_tests() {
    let rehearsal = Rehearsal::new(
        "efa-2026-12 --set ucx=1.22.0 --set realm=25.6.1-rc.3",
        "13.0",
        "gdrcopy=2.5.2 efa=1.51.0 nccl-tests=2.20.0 nvshmem=3.9.1 cufftmp=12.6.0.3 ucx=1.22.0 realm=25.6.1-rc.3 rust=1.95.0",
    );
    rehearsal.build("-t fabricbench-test-newest").exits(0);
    assert_eq!(
        rehearsal.found(),
        "cuda 13.0, gdrcopy 2.5, efa 1.51.0, nccl 2.32.7, aws-ofi-nccl 1.22.0, nccl-tests 2.20.0, nvshmem 3.9.1, cufftmp 12.6.0, ucx 1.22, realm , rust 1.95.0"
    );
    let sandbox = &rehearsal.sandbox;
    sandbox
        .sh("docker run --rm --network none fabricbench-test-newest ucx_info -v | grep -F 1.22.0");
    // The runtime base has no headers, and the workload compiles its NVSHMEM kernels with these.
    sandbox.sh("docker run --rm --network none -w /opt/cuda-headers/include fabricbench-test-newest ls cuda_fp16.h cccl/cuda/std/cstdint");

    // The engine may have this bump from an earlier run of the test, and then runs less.
    let bump = rehearsal.build("--set nccl=2.32.6 --jobs 1").exits(0);
    let needed = ["nccl-download", "nccl-check", "nccl-tests", "nccl-tests-check", "image"];
    assert!(stages_run(&bump).is_subset(&BTreeSet::from(needed)), "{}", bump.stderr);
    assert!(rehearsal.found().contains("nccl 2.32.6"));

    // A branch of the plugin has no configure script, and no file with its version.
    sandbox.sh(&format!(
        "cp -r {} fork; cd fork; git init -q -b fix-rx; git add .; git -c user.name=test -c user.email=test@localhost commit -q -m fix",
        in_project("tests/cluster/stand-ins/aws-ofi-nccl").display()
    ));
    let fork =
        "--set aws-ofi-nccl=1.22.0 --set aws-ofi-nccl.git=fork --set aws-ofi-nccl.ref=fix-rx";
    sandbox.run(&format!("render {} {fork} -o context", rehearsal.arguments)).exits(0);
    sandbox.sh("DOCKER_BUILDKIT=1 /usr/bin/docker build --quiet --network host --target aws-ofi-nccl-check context");
}
