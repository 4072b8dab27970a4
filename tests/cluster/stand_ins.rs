//! The base images and the downloads of a rehearsal. `stand-ins/README.md` says what they are.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::mirror;
use crate::parts::{sandbox, tools};
use crate::support::{Ended, Sandbox, in_project};

const NVIDIA: &str = "developer.download.nvidia.com/compute";

/// Builds one stage of `stand-ins/cuda`, once.
fn base_image(stage: &str, cuda: Option<&str>) -> String {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let name = format!("fabricbench-test-{stage}:{}", cuda.unwrap_or("latest"));
    let mut built = BUILT.lock().unwrap();
    if !built.contains(&name) {
        let toolkit = cuda.map(|cuda| format!("cp -a {}/cuda-{cuda} toolkit", tools().display()));
        sandbox().sh(&format!(
            "cp {}/* .; {}
             DOCKER_BUILDKIT=1 /usr/bin/docker build --quiet --network host --build-arg CUDA={} --target {stage} --tag {name} .",
            in_project("tests/cluster/stand-ins/cuda").display(),
            toolkit.unwrap_or_default(),
            cuda.unwrap_or_default(),
        ));
        built.insert(name.clone());
    }
    name
}

/// A profile's lines for base images that already have the recipes' packages, and no CUDA.
pub fn prepared_bases() -> String {
    let [base, runtime] = ["compilers", "fetchers"].map(|stage| base_image(stage, None));
    format!("base: {base}\nruntime_base: {runtime}\n")
}

/// A profile's lines for base images with that release of CUDA.
pub fn cuda_bases(cuda: &str) -> String {
    let [base, runtime] = ["devel", "runtime"].map(|stage| base_image(stage, Some(cuda)));
    format!("base: {base}\nruntime_base: {runtime}\n")
}

/// Writes the archive, and returns its sha256.
pub fn pack(sandbox: &Sandbox, kind: &str, version: &str, archive: &str) -> String {
    let (script, tools) = (in_project("tests/cluster/stand-ins/pack.sh"), tools());
    let command = format!("{} {kind} {version} {archive} {}", script.display(), tools.display());
    sandbox.sh(&format!("{command}; sha256sum <{archive}"))[..64].to_owned()
}

/// Where upstream serves that kind of stand-in. `cuda` is a major version.
pub fn upstream_path(kind: &str, version: &str, cuda: &str) -> String {
    let of_tag =
        |project: &str| format!("github.com/{project}/archive/refs/tags/v{version}.tar.gz");
    let of_release = |owner: &str| {
        format!("github.com/{owner}/{kind}/releases/download/v{version}/{kind}-{version}.tar.gz")
    };
    match (kind, version) {
        ("gdrcopy" | "nccl" | "nccl-tests", _) => of_tag(&format!("NVIDIA/{kind}")),
        ("realm", _) => of_tag("StanfordLegion/realm"),
        ("aws-ofi-nccl", _) => of_release("aws"),
        ("ucx", _) => of_release("openucx"),
        ("efa", _) => format!("efa-installer.amazonaws.com/aws-efa-installer-{version}.tar.gz"),
        ("rust", _) => {
            format!("static.rust-lang.org/dist/rust-{version}-x86_64-unknown-linux-gnu.tar.xz")
        }
        ("nvshmem-source", "3.2.5") => {
            format!("{NVIDIA}/redist/nvshmem/3.2.5/source/nvshmem_src_3.2.5-1.txz")
        }
        ("nvshmem-source", _) => {
            format!(
                "{NVIDIA}/redist/nvshmem/{version}/source/nvshmem_src_cuda12-all-all-{version}.tar.gz"
            )
        }
        _ => format!(
            "{NVIDIA}/{kind}/redist/lib{kind}/linux-x86_64/lib{kind}-linux-x86_64-{version}_cuda{cuda}-archive.tar.xz"
        ),
    }
}

/// A profile with only its base images, its mirror and its checksums changed.
pub struct Rehearsal {
    pub sandbox: Sandbox,
    /// The profile, with those as `--set` flags.
    pub arguments: String,
}

impl Rehearsal {
    /// `profile` may be followed by flags. `downloads` has kinds of stand-in, each as `KIND=VERSION`.
    pub fn new(profile: &str, cuda: &str, downloads: &str) -> Self {
        let sandbox = sandbox();
        let checksums = downloads.split_whitespace().map(|download| {
            let (kind, version) = download.split_once('=').unwrap();
            let path = format!("served/{}", upstream_path(kind, version, &cuda[..2]));
            let component = kind.trim_end_matches("-source");
            format!(" --set {component}.sha256={}", pack(&sandbox, kind, version, &path))
        });
        let checksums = String::from_iter(checksums);
        let [base, runtime] = ["devel", "runtime"].map(|stage| base_image(stage, Some(cuda)));
        let mirror = mirror::serve(sandbox.path("served"));
        let arguments = format!(
            "{profile} --set base={base} --set runtime_base={runtime} --set mirror={mirror}{checksums}"
        );
        Self { sandbox, arguments }
    }

    pub fn build(&self, more: &str) -> Ended {
        self.sandbox.run(&format!("build {} --network host -o image.sqsh {more}", self.arguments))
    }

    /// The versions that the image's manifest found, once it is seen to hold nothing that it shouldn't.
    pub fn found(&self) -> String {
        let listing = self.sandbox.sh("unsquashfs -l image.sqsh");
        let left_overs = "root/src tmp/archive opt/rust opt/hpcx nvshmem/share/src libnccl_static.a compat/libcuda.so.1 bin/nvcc bin/gcc bin/cmake";
        for left_over in left_overs.split(' ') {
            assert!(!listing.contains(&format!("{left_over}\n")), "{left_over}");
        }
        assert_eq!(listing.matches("/libnccl-net.so\n").count(), 1);
        let components = self.sandbox.run("inspect image.sqsh --format csv").exits(0).csv();
        let found =
            components.iter().map(|part| format!("{} {}", part["component"], part["found"]));
        Vec::from_iter(found).join(", ")
    }
}

/// The stages in which a build ran a command that was not in the cache.
pub fn stages_run(build: &Ended) -> BTreeSet<&str> {
    let ran =
        build.stderr.lines().filter(|line| line.contains("] RUN ") && !line.ends_with("(cached)"));
    ran.map(|line| line.split(['[', ']']).nth(1).unwrap()).collect()
}
