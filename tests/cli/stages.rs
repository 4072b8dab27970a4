//! Which stages of a Dockerfile each kind of change builds again.

use std::collections::BTreeMap;

use crate::support::Sandbox;

/// Each stage's instructions, followed by those of every stage that it reads.
fn stages(arguments: &str) -> BTreeMap<String, String> {
    let sandbox = Sandbox::new();
    sandbox.write("fix.patch", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n");
    sandbox.write("more.yaml", "extends: efa-2026-05\npackages: htop\nenv: {A: b}");
    let dockerfile = sandbox.run(&format!("render {arguments}")).exits(0).stdout;
    let mut stages = BTreeMap::<String, String>::new();
    for stage in dockerfile.split("\nFROM ").skip(1) {
        let lines = stage.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
        let mut text = Vec::from_iter(lines).join("\n");
        let words = Vec::from_iter(text.split([' ', '\n', ',']));
        let copied = words.iter().filter_map(|it| it.trim_start_matches('-').strip_prefix("from="));
        let read = [words[0]].into_iter().chain(copied).filter_map(|name| stages.get(name));
        let (name, read) = (words[2].to_owned(), String::from_iter(read.cloned()));
        text.push_str(&read);
        stages.insert(name, text);
    }
    stages
}

/// Without the checks and the last stage, which take seconds.
fn rebuilt(before: &str, after: &str) -> String {
    let (before, mut after) = (stages(before), stages(after));
    after.retain(|name, text| before.get(name) != Some(text) && !name.ends_with("-check"));
    assert!(after.remove("image").is_some());
    Vec::from_iter(after.into_keys()).join(" ")
}

#[test]
fn a_change_builds_again_only_the_stages_that_use_it() {
    let cases = [
        ("efa-2026-05", "nccl=2.30.7", "nccl-download nccl-tests"),
        ("efa-2026-12", "nccl=2.31.2", "nccl-download nccl-tests"),
        ("wheels", "nccl=2.32.7", "nccl-download"),
        ("efa-2026-05", "nccl=source", "nccl nccl-download nccl-tests"),
        ("efa-2026-05", "nccl.patches=fix.patch", "nccl nccl-download nccl-source nccl-tests"),
        ("efa-2026-05", "nccl-tests=2.19.4", "nccl-tests nccl-tests-download"),
        ("efa-2026-05", "nvshmem=3.7.2", "nvshmem nvshmem-download"),
        ("efa-2026-05", "gdrcopy=2.5.1", "gdrcopy gdrcopy-download"),
        ("efa-2026-05", "aws-ofi-nccl=1.20.0", "aws-ofi-nccl aws-ofi-nccl-download"),
        ("efa-2026-05", "ucx=1.22.0", "system ucx ucx-download"),
        ("efa-2026-05", "rust=1.94.0", "rust rust-download workload"),
        ("efa-2026-05", "instance=p4d.24xlarge", "nccl-tests"),
        ("efa-2026-05", "compilers=true", "fabric fabric-tools nccl-tests system workload"),
        (
            "efa-2026-05",
            "efa=1.49.0",
            "efa-download fabric fabric-tools nccl-tests system workload",
        ),
        ("efa-2025-08", "aws-ofi-nccl=bundled", ""),
        ("efa-2025-08", "cufftmp=wheel", "cufftmp cufftmp-download wheel-tools"),
        // NVSHMEM's source compiles in the version of NCCL's header.
        ("efa-2025-08", "nccl=2.27.5", "nccl nccl-download nccl-tests nvshmem"),
    ];
    for (profile, change, expected) in cases {
        assert_eq!(rebuilt(profile, &format!("{profile} --set {change}")), expected, "{change}");
    }
    assert_eq!(rebuilt("efa-2026-05", "more.yaml"), "system");
}

#[test]
fn the_image_has_compilers_only_if_its_profile_asks_for_them() {
    let has_compilers = |arguments: &str| {
        let dockerfile = Sandbox::new().run(&format!("render {arguments}")).exits(0).stdout;
        let (mut name, mut layers) = ("image", String::new());
        let named =
            |name| dockerfile.split("\nFROM ").find(|it| it.contains(&format!(" AS {name}\n")));
        while let Some(stage) = named(name) {
            layers.push_str(stage);
            name = stage.split(' ').next().unwrap();
        }
        ["-devel-", "build-essential"].map(|part| layers.contains(part))
    };
    assert_eq!(has_compilers("efa-2026-12"), [false, false]);
    assert_eq!(has_compilers("wheels"), [false, false]);
    assert_eq!(has_compilers("efa-2026-12 --set compilers=true"), [true, true]);
}
