//! Each EFA profile's Dockerfile, built on the real engine against a loopback mirror.
//!
//! cuFFTMp's libraries, NVSHMEM 3.5.19's binaries and NVSHMEM 3.9.1's libraries and headers are NVIDIA's
//! real files. All else is a stand-in from `stand-ins/`, which rejects what the real thing is known to
//! reject. So this proves the recipes' own logic, and not that the real sources compile.

use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use crate::mirror;
use crate::parts::{sandbox, tools};
use crate::support::{Sandbox, assert_holds, in_project};

const NVIDIA: &str = "developer.download.nvidia.com/compute";

/// The stand-in for NVIDIA's CUDA image of that version.
pub fn cuda_base(version: &str) -> String {
    // One at a time, so that the layer that they share is built once.
    static BUILDING: Mutex<()> = Mutex::new(());
    let _turn = BUILDING.lock();
    let (name, sandbox) = (format!("fabricbench-test-cuda:{version}"), sandbox());
    sandbox.sh(&format!(
        "cp {}/* {}/cudart-12/nvidia/cuda_runtime/lib/libcudart.so.12 .
         DOCKER_BUILDKIT=0 docker build --quiet --network host --build-arg CUDA={version} --tag {name} .",
        in_project("tests/cluster/stand-ins/cuda").display(),
        tools().display(),
    ));
    name
}

/// Writes the archive, and returns its sha256.
pub fn pack_stand_in(sandbox: &Sandbox, kind: &str, version: &str, archive: &str) -> String {
    let script = in_project("tests/cluster/stand-ins/pack.sh");
    sandbox.sh(&format!(
        "{} {kind} {version} {archive} {}; sha256sum <{archive}",
        script.display(),
        tools().display()
    ))[..64]
        .to_owned()
}

/// A component, the kind of stand-in, its version, and where upstream serves it.
type Download<'a> = (&'a str, &'a str, &'a str, String);

fn from_github<'a>(project: &'a str, version: &'a str) -> Download<'a> {
    (
        project,
        project,
        version,
        format!("github.com/NVIDIA/{project}/archive/refs/tags/v{version}.tar.gz"),
    )
}

fn efa(version: &str) -> Download<'_> {
    (
        "efa",
        "efa",
        version,
        format!("efa-installer.amazonaws.com/aws-efa-installer-{version}.tar.gz"),
    )
}

fn plugin(version: &str) -> Download<'_> {
    let path = format!(
        "github.com/aws/aws-ofi-nccl/releases/download/v{version}/aws-ofi-nccl-{version}.tar.gz"
    );
    ("aws-ofi-nccl", "aws-ofi-nccl", version, path)
}

fn archive<'a>(component: &'a str, kind: &'a str, version: &'a str, cuda: u32) -> Download<'a> {
    let file = format!("lib{component}-linux-x86_64-{version}_cuda{cuda}-archive.tar.xz");
    (
        component,
        kind,
        version,
        format!("{NVIDIA}/{component}/redist/lib{component}/linux-x86_64/{file}"),
    )
}

/// Builds the profile with only its base, mirror and checksums changed, then `pins`. Returns what
/// the image's manifest found.
fn rehearse(
    sandbox: &Sandbox,
    profile: &str,
    cuda: &str,
    mut downloads: Vec<Download>,
    pins: &str,
) -> String {
    downloads.push((
        "rust",
        "rust",
        "1.95.0",
        "static.rust-lang.org/dist/rust-1.95.0-x86_64-unknown-linux-gnu.tar.xz".to_owned(),
    ));
    let checksum = |(component, kind, version, path): &Download| {
        format!(
            " --set {component}.sha256={}",
            pack_stand_in(sandbox, kind, version, &format!("served/{path}"))
        )
    };
    let checksums: String = downloads.iter().map(checksum).collect();
    let (base, mirror) = (cuda_base(cuda), mirror::serve(sandbox.path("served")));
    let settings = format!("--set base={base} --set mirror={mirror} {pins}{checksums}");
    sandbox.write(
        "arguments",
        format!(
            "build {profile} --network host -t fabricbench-test-{profile} -o image.sqsh {settings}"
        ),
    );
    sandbox.run(&sandbox.read("arguments")).exits(0);

    let listing = sandbox.sh("unsquashfs -l image.sqsh");
    for left_over in [
        "root/src",
        "tmp/archive",
        "opt/rust",
        "opt/hpcx",
        "nvshmem/share/src",
        "libnccl_static.a",
        "cuda/compat",
    ] {
        assert!(!listing.contains(&format!("{left_over}\n")), "{left_over}");
    }
    assert_eq!(listing.matches("/libnccl-net.so\n").count(), 1);
    let components = sandbox.run("inspect image.sqsh --format csv").exits(0).csv();
    components
        .iter()
        .map(|part| format!("{} {}", part["component"], part["found"]))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn efa_2025_03() {
    let nvshmem = (
        "nvshmem",
        "nvshmem-source",
        "3.2.5",
        format!("{NVIDIA}/redist/nvshmem/3.2.5/source/nvshmem_src_3.2.5-1.txz"),
    );
    let sources = [
        from_github("gdrcopy", "2.4.4"),
        from_github("nccl", "2.26.2-1"),
        from_github("nccl-tests", "2.14.1"),
    ];
    let downloads =
        [efa("1.38.1"), plugin("1.14.0"), nvshmem, archive("cufftmp", "cufftmp", "11.4.0.6", 12)];
    assert_eq!(
        rehearse(&sandbox(), "efa-2025-03", "12.2.2", [&sources[..], &downloads].concat(), ""),
        "cuda 12.2, gdrcopy 2.4, efa 1.38.1, nccl 2.26.2, aws-ofi-nccl 1.14.0, nccl-tests , nvshmem 3.2.5, cufftmp 11.4.0, rust 1.95.0"
    );
}

#[test]
fn efa_2025_08_and_one_changed_pin() {
    let sandbox = sandbox();
    let path =
        format!("{NVIDIA}/redist/nvshmem/3.3.9/source/nvshmem_src_cuda12-all-all-3.3.9.tar.gz");
    let sources = [
        from_github("gdrcopy", "2.5.1"),
        from_github("nccl", "2.27.7-1"),
        from_github("nccl-tests", "2.16.9"),
    ];
    let downloads = [
        efa("1.43.2"),
        plugin("1.16.3"),
        ("nvshmem", "nvshmem-source", "3.3.9", path),
        archive("cufftmp", "cufftmp", "11.4.0.6", 12),
    ];
    assert_eq!(
        rehearse(&sandbox, "efa-2025-08", "12.8.1", [&sources[..], &downloads].concat(), ""),
        "cuda 12.8, gdrcopy 2.5, efa 1.43.2, nccl 2.27.7, aws-ofi-nccl 1.16.3, nccl-tests , nvshmem 3.3.9, cufftmp 11.4.0, rust 1.95.0"
    );

    // The new tag's archive holds another release, which only verification can notice. The engine
    // caches by content, so it is one that no earlier run of this test has built.
    let release = format!("2.17.{}", UNIX_EPOCH.elapsed().unwrap().as_secs());
    pack_stand_in(
        &sandbox,
        "nccl-tests",
        &release,
        &format!("served/{}", from_github("nccl-tests", "2.17.9").3),
    );
    let ended = sandbox
        .run(&format!("{} --set nccl-tests=2.17.9", sandbox.read("arguments")))
        .exits(2)
        .says(&[&format!("pins 2.17.9, but the image has {release}")]);
    let ran =
        ended.stderr.lines().filter(|line| line.contains("] RUN ") && !line.ends_with("(cached)"));
    let stages: std::collections::BTreeSet<_> =
        ran.map(|line| line.split(['[', ']']).nth(1).unwrap()).collect();
    assert_eq!(
        Vec::from_iter(stages),
        ["image", "nccl-tests", "nccl-tests-download"],
        "{}",
        ended.stderr
    );
}

/// With the one release of NVSHMEM whose binary archive can be had, in place of 3.7.0.
#[test]
fn efa_2026_05() {
    let sandbox = sandbox();
    let sources = [
        from_github("gdrcopy", "2.5.2"),
        from_github("nccl", "2.30.4-1"),
        from_github("nccl-tests", "2.18.3"),
    ];
    let downloads = [
        efa("1.48.0"),
        archive("nvshmem", "nvshmem-real", "3.5.19", 13),
        archive("cufftmp", "cufftmp", "12.1.3.2", 13),
    ];
    assert_eq!(
        rehearse(
            &sandbox,
            "efa-2026-05",
            "13.0.2",
            [&sources[..], &downloads].concat(),
            "--set nvshmem=3.5.19"
        ),
        "cuda 13.0, gdrcopy 2.5, efa 1.48.0, nccl 2.30.4, aws-ofi-nccl 1.19.0, nccl-tests 2.18.3, nvshmem 3.5.19, cufftmp 12.1.3, rust 1.95.0"
    );

    // The catalogue and NVIDIA's archive name exactly the same perftests.
    let manifest = sandbox.run("inspect image.sqsh --format json").json()["manifest"].clone();
    let programs =
        manifest["programs"].as_array().unwrap().iter().map(|path| path.as_str().unwrap());
    let mut built: Vec<_> = programs
        .filter_map(|path| {
            Some(format!("nvshmem/{}", path.strip_prefix("/opt/nvshmem/bin/perftest/")?))
        })
        .collect();
    let mut listed: Vec<_> = sandbox
        .run("list benchmarks nvshmem/* --format csv")
        .csv()
        .iter()
        .map(|test| test["name"].clone())
        .collect();
    built.sort();
    listed.sort();
    assert_eq!(built, listed);
    sandbox.run("plan nvshmem-all --image image.sqsh -o run").exits(0);
    assert_holds(&sandbox.read("run/scripts/2n-01.sbatch"), &["NVSHMEM_BOOTSTRAP=MPI"]);
}

#[test]
fn efa_2026_12_with_ucx_and_realm() {
    let sources = [
        from_github("gdrcopy", "2.5.2"),
        from_github("nccl", "2.32.7-1"),
        from_github("nccl-tests", "2.20.0"),
    ];
    let downloads = [
        efa("1.51.0"),
        archive("nvshmem", "nvshmem-wheel", "3.9.1", 13),
        archive("cufftmp", "cufftmp", "12.6.0.3", 13),
        (
            "ucx",
            "ucx",
            "1.20.1",
            "github.com/openucx/ucx/releases/download/v1.20.1/ucx-1.20.1.tar.gz".to_owned(),
        ),
        (
            "realm",
            "realm",
            "25.6.1",
            "github.com/StanfordLegion/realm/archive/refs/tags/v25.6.1-rc.3.tar.gz".to_owned(),
        ),
    ];
    assert_eq!(
        rehearse(
            &sandbox(),
            "efa-2026-12",
            "13.0.2",
            [&sources[..], &downloads].concat(),
            "--set ucx=1.20.1 --set realm=25.6.1-rc.3"
        ),
        "cuda 13.0, gdrcopy 2.5, efa 1.51.0, nccl 2.32.7, aws-ofi-nccl 1.22.0, nccl-tests 2.20.0, nvshmem 3.9.1, cufftmp 12.6.0, ucx 1.20, realm , rust 1.95.0"
    );
}
