//! The other EFA profiles, and the oldest of NVIDIA's binaries, rehearsed as the newest profile is.

use crate::stand_ins::Rehearsal;
use crate::support::assert_holds;

#[test]
fn efa_2025_03() {
    let rehearsal = Rehearsal::new(
        "efa-2025-03",
        "12.2",
        "gdrcopy=2.4.4 efa=1.38.1 nccl=2.26.2-1 aws-ofi-nccl=1.14.0 nccl-tests=2.14.1 nvshmem-source=3.2.5 cufftmp=11.4.0.6 rust=1.95.0",
    );
    rehearsal.build("").exits(0);
    assert_eq!(
        rehearsal.found(),
        "cuda 12.2, gdrcopy 2.4, efa 1.38.1, nccl 2.26.2, aws-ofi-nccl 1.14.0, nccl-tests , nvshmem 3.2.5, cufftmp 11.4.0, rust 1.95.0"
    );

    let oldest = "--set nccl=2.17.1 --set nccl=wheel --set nvshmem=3.1.7 --set nvshmem=wheel --set cufftmp=wheel";
    rehearsal.build(oldest).exits(0);
    assert_holds(&rehearsal.found(), &["nccl 2.17.1", "nvshmem 3.1.7, cufftmp 11.4.0"]);

    // The rules refuse this pairing for the reason that the real libraries show.
    let ended = rehearsal.build("--set nvshmem=3.9.1 --set nvshmem=wheel --force").exits(2);
    ended.says(&["failed verification", "FABRIC_1.8"]);
    assert!(!rehearsal.sandbox.read("image.build.log").contains("write_manifest"));
}

#[test]
fn efa_2025_08() {
    let rehearsal = Rehearsal::new(
        "efa-2025-08",
        "12.8",
        "gdrcopy=2.5.1 efa=1.43.2 nccl=2.27.7-1 aws-ofi-nccl=1.16.3 nccl-tests=2.16.9 nvshmem-source=3.3.9 cufftmp=11.4.0.6 rust=1.95.0",
    );
    rehearsal.build("").exits(0);
    assert_eq!(
        rehearsal.found(),
        "cuda 12.8, gdrcopy 2.5, efa 1.43.2, nccl 2.27.7, aws-ofi-nccl 1.16.3, nccl-tests , nvshmem 3.3.9, cufftmp 11.4.0, rust 1.95.0"
    );
}

#[test]
fn efa_2026_05() {
    let rehearsal = Rehearsal::new(
        "efa-2026-05",
        "13.0",
        "gdrcopy=2.5.2 efa=1.48.0 nccl-tests=2.18.3 nvshmem=3.7.0 cufftmp=12.1.3.2 rust=1.95.0",
    );
    rehearsal.build("").exits(0);
    assert_eq!(
        rehearsal.found(),
        "cuda 13.0, gdrcopy 2.5, efa 1.48.0, nccl 2.30.4, aws-ofi-nccl 1.19.0, nccl-tests 2.18.3, nvshmem 3.7.0, cufftmp 12.1.3, rust 1.95.0"
    );

    // The catalogue has every perftest of NVIDIA's archive, and plans no other for this release.
    let sandbox = &rehearsal.sandbox;
    let manifest = sandbox.run("inspect image.sqsh --format json").json()["manifest"].clone();
    let programs = manifest["programs"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let listed = sandbox.run("list benchmarks nvshmem/* --format csv").csv();
    for name in programs.filter_map(|path| path.strip_prefix("/opt/nvshmem/bin/perftest/")) {
        assert!(listed.iter().any(|test| test["name"] == format!("nvshmem/{name}")), "{name}");
    }
    sandbox.run("plan nvshmem-all --image image.sqsh -o run").exits(0);
    assert_holds(&sandbox.read("run/scripts/2n-01.sbatch"), &["NVSHMEM_BOOTSTRAP=MPI"]);

    sandbox.write("more", "RUN echo '__global__ void k() {}' >k.cu && nvcc -c k.cu");
    let without = sandbox.sh("wc -c <image.sqsh");
    let compiles = |more: &str| {
        let arguments = rehearsal.arguments.replacen("efa-2026-05", "p.yaml", 1);
        sandbox.write("p.yaml", format!("extends: efa-2026-05\nfragment: more\n{more}"));
        sandbox.run(&format!("build {arguments} --network host -o image.sqsh"))
    };
    compiles("").exits(2).says(&["nvcc: command not found", "`compilers: true`"]);
    compiles("compilers: true").exits(0);
    // docs/reference/performance.md has these.
    println!(
        "bytes without compilers: {without}and with them: {}",
        sandbox.sh("wc -c <image.sqsh")
    );
}
