//! From profiles to Dockerfiles, and the checks on the way.

use crate::support::{Ended, Sandbox, assert_current};

fn render(profile: &str) -> Ended {
    Sandbox::new().write("p.yaml", profile).run("render p.yaml")
}

fn with(settings: &str) -> Ended {
    let mut words = settings.split(' ');
    let profile = words.next().unwrap();
    Sandbox::new().run(&format!(
        "render {profile} {}",
        words.map(|word| format!("--set {word} ")).collect::<String>()
    ))
}

fn tag(rendered: &Ended) -> &str {
    rendered.stdout.split("-t fabricbench:").nth(1).unwrap().split(' ').next().unwrap()
}

#[test]
fn the_dockerfiles_are_current() {
    let sandbox = Sandbox::new();
    let profiles = sandbox.run("list profiles --format csv").exits(0).csv();
    for name in profiles.iter().map(|profile| &profile["name"]) {
        // A profile without an instance is otherwise for this host's CPU.
        sandbox.write(&format!("{name}.yaml"), format!("extends: {name}\narch: x86_64"));
        let dockerfile = sandbox.run(&format!("render {name}.yaml")).exits(0).stdout;
        assert!(!dockerfile.contains("NVSHMEM_DEBUG"));
        assert_current(&format!("dockerfiles/{name}.Dockerfile"), &dockerfile);
    }
    assert_eq!(
        std::fs::read_dir(crate::support::in_project("dockerfiles")).unwrap().count(),
        profiles.len()
    );
}

#[test]
fn the_tag_follows_the_convention_and_tells_images_apart() {
    let usual = with("efa-2025-03").exits(0);
    assert!(
        tag(&usual).starts_with("efa1.38.1-ofiv1.14.0-ncclv2.26.2-1-testsv2.14.1-nvshmem3.2.5-1-")
    );
    for change in ["packages: htop", "env: {A: b}", "base: other:1", "versions: {nvshmem: binary}"]
    {
        assert_ne!(
            tag(&render(&format!("extends: efa-2025-03\n{change}")).exits(0)),
            tag(&usual),
            "{change}"
        );
    }
}

#[test]
fn a_profile_as_people_type_it_renders_the_same() {
    let clean = render("extends: efa-2025-08\nversions:\n  nccl: 2.27.5-1\n  nccl-tests: 2.10.0\npackages: [htop]\n").exits(0);
    let typed = "\u{feff}Extends: EFA-2025-08\r\nversions:\r\n\tNCCL: V2.27.5\r\n\tnccl_tests: 2.10\r\npackages: htop";
    assert_eq!(render(typed).exits(0).stdout, clean.stdout);
    let utf16: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        Sandbox::new().write("p.yaml", utf16).run("render p.yaml").exits(0).stdout,
        clean.stdout
    );
}

#[test]
fn a_misspelt_name_gets_its_line_and_a_suggestion() {
    let cases = [
        ("extends: cpu\nversion: {}", "p.yaml:2:1: unknown key `version`", "`versions`"),
        (
            "versions:\n  cuda: 13.0.2\n  nvshem: 3.7.0",
            "p.yaml:3:3: unknown component `nvshem`",
            "`nvshmem`",
        ),
        (
            "versions:\n  nvshmem: {verison: 3.7.0}",
            "p.yaml:2:13: unknown key `verison`",
            "`version`",
        ),
        ("\ninstance: p5.48xl", "p.yaml:2:11: unknown instance", "`p5.48xlarge`"),
        ("extends: cpu\nnccl: 2.29.3", "p.yaml:2:1: `nccl` is a component", "`versions:`"),
        ("extends: efa-2026-5", "p.yaml:1:10: unknown profile", "`efa-2026-05`"),
    ];
    for (profile, message, suggestion) in cases {
        render(profile).exits(2).says(&[message, suggestion]);
    }
}

#[test]
fn a_broken_pairing_names_both_pins_and_a_version_that_fits() {
    let cases = [
        ("efa-2025-03 efa=1.36.0", ["aws-ofi-nccl 1.14.0", "not 1.36.0", "set efa to 1.38.1"]),
        (
            "efa-2025-03 aws-ofi-nccl=1.12.0",
            ["efa 1.38.1", "not 1.12.0-aws", "set aws-ofi-nccl to 1.12.1"],
        ),
        ("efa-2026-05 nvshmem=3.3.9", ["cuda 13.0.2", "not 3.3.9", "set nvshmem to 3.7.0"]),
        ("efa-2026-05 cufftmp=11.4.0.6", ["cufftmp 11.4.0.6", "not 13.0.2", "12.1.3.2"]),
        ("efa-2026-05 cufftmp=12.6.0.3", ["cufftmp 12.6.0.3", "not 3.7.0", "set nvshmem to 3.9.1"]),
        (
            "efa-2025-03 instance=p6-b200.48xlarge",
            ["p6-b200.48xlarge", "not 12.2.2", "set cuda to 12.8.1"],
        ),
        (
            "efa-2026-05 base=nvidia/cuda:12.2.2-devel-ubuntu22.04",
            ["nvidia/cuda:12.2.2", "doesn't hold cuda 13.0.2", "set cuda to"],
        ),
        (
            "efa-2026-05 runtime_base=nvidia/cuda:12.8.1-base-ubuntu22.04",
            ["doesn't hold cuda 13.0.2", "none of CUDA's libraries", "use its -runtime- image"],
        ),
        ("efa-2026-05 driver=570.124.06", ["cuda 13.0.2", "driver 580 or newer", "set driver to"]),
        (
            "efa-2025-03 nvshmem=3.9.1 nvshmem.from=binary",
            ["nvshmem 3.9.1 from binary", "FABRIC_1.8", "set efa to"],
        ),
    ];
    for (settings, expected) in cases {
        assert_eq!(with(settings).exits(2).says(&expected).says(&["--force"]).stdout, "");
    }
    Sandbox::new()
        .run("render efa-2025-03 --set efa=1.36.0 --force")
        .exits(0)
        .says(&["(forced)"])
        .prints(&["installer-1.36.0"]);
}

#[test]
fn an_untested_pairing_or_a_newer_version_only_warns() {
    with("efa-2025-08 nccl=2.28.9")
        .exits(0)
        .says(&["warning:", "not tested"])
        .prints(&["v2.28.9-1"]);
    // NVIDIA's builds for CUDA 12 load on libfabric 1.22 up to this one.
    with("efa-2025-03 nvshmem=3.8.0 nvshmem.from=binary").exits(0);
    with("efa-2026-05 efa=1.60.0")
        .exits(0)
        .says(&["newer than the catalogue"])
        .prints(&["ofibundled"]);
}

#[test]
fn the_plugin_is_bundled_or_built_and_never_misnamed() {
    let bundled = with("efa-2026-05")
        .exits(0)
        .prints(&["ofiv1.19.0", "/opt/amazon/ofi-nccl/lib/libnccl-net.so"]);
    assert!(!bundled.stdout.contains("./configure"));
    with("efa-2026-05 aws-ofi-nccl=1.20.0")
        .exits(0)
        .prints(&["aws-ofi-nccl-1.20.0.tar.gz", "rm -rf /opt/amazon/ofi-nccl"]);
    with("efa-2025-08 aws-ofi-nccl=bundled")
        .exits(0)
        .prints(&["/opt/amazon/ofi-nccl/lib/x86_64-linux-gnu"]);
    let lying = "extends: efa-2026-05\nversions: {aws-ofi-nccl: {version: 1.18.0, from: bundled}}";
    render(lying).exits(2).says(&["bundles aws-ofi-nccl 1.19.0, not 1.18.0"]);
}

#[test]
fn recipes_follow_what_changed_between_versions() {
    let cases = [
        ("efa-2026-05 efa=1.47.0", "--no-verify \\"),
        ("efa-2026-05", "--no-verify --disable-build-ngc --disable-ngc \\"),
        ("efa-2026-05 efa=1.49.0", "--no-verify --disable-ngc \\"),
        ("efa-2025-03", "/3.2.5/source/nvshmem_src_3.2.5-1.txz"),
        ("efa-2025-08", "/3.3.9/source/nvshmem_src_cuda12-all-all-3.3.9.tar.gz"),
        ("efa-2025-08 nvshmem=3.5.19", "/nvshmem/archive/refs/tags/v3.5.19-1.tar.gz"),
        ("efa-2026-05 nvshmem.from=source", "/nvshmem/archive/refs/tags/v3.7.0-0.tar.gz"),
        ("efa-2025-03 gdrcopy=2.5.0", "/gdrcopy/archive/refs/tags/v2.5.tar.gz"),
        ("efa-2025-03 aws-ofi-nccl=1.13.2", "/v1.13.2-aws/aws-ofi-nccl-1.13.2-aws.tar.gz"),
        ("efa-2025-03 aws-ofi-nccl=1.13.0", "/v1.13.0-aws/aws-ofi-nccl-1.13.0.tar.gz"),
        ("efa-2026-05 instance=p6e-gb200.36xlarge", "libcufftmp-linux-sbsa-12.1.3.2_cuda13"),
        ("efa-2026-05 instance=p6e-gb200.36xlarge", "=-gencode=arch=compute_100,code=sm_100 "),
    ];
    for (settings, expected) in cases {
        with(settings).exits(0).prints(&[expected]);
    }
}

#[test]
fn a_checksum_stays_with_its_own_file() {
    let known = "83923374afd388b1";
    with("efa-2025-03").exits(0).prints(&[known]);
    assert!(!with("efa-2025-03 efa=1.39.0").exits(0).stdout.contains(known));
}

#[test]
fn a_mirror_serves_every_download() {
    let mirrors = "extends: efa-2025-03\nmirror: {files: 'http://m/f/', apt: 'http://m/a', crates: 'http://m/c'}";
    let dockerfile = render(mirrors)
        .exits(0)
        .prints(&["http://m/f/github.com/NVIDIA/nccl/", "#http://m/a/#", "sparse+http://m/c/"])
        .stdout;
    assert!(!dockerfile.contains("https://"), "{dockerfile}");
    render("extends: wheels\nmirror: {wheels: 'http://m:8/simple'}")
        .exits(0)
        .prints(&["--index-url http://m:8/simple --trusted-host m:8"]);
}

#[test]
fn users_text_stays_text_in_a_dockerfile() {
    render(r#"{extends: cpu, env: {A: 'x" B="$(id)\'}}"#)
        .exits(0)
        .prints(&[r#"ENV A="x\" B=\"\$(id)\\""#]);
    let refused = [
        "env: {A: \"x\\nRUN id\"}",
        "env: {'A B': c}",
        "packages: ['a;id']",
        "packages: [--yes]",
        "env: {PATH: '/x:$PATH'}",
        "base: 'a AS b'",
        "mirror: 'http://m/$(id)'",
    ];
    for line in refused {
        assert_eq!(
            render(&format!("extends: cpu\n{line}")).exits(2).says(&["p.yaml:2:", "hint:"]).stdout,
            ""
        );
    }
}

#[test]
fn paths_are_relative_to_the_file_that_holds_them() {
    let sandbox = Sandbox::new();
    sandbox
        .write("site/base.yaml", "extends: cpu\nfragment: extra.docker\nfiles: tool.sh")
        .write("site/tool.sh", "true");
    sandbox
        .write("site/extra.docker", "COPY files/tool.sh /{{ kept }}\r\n")
        .write("mine/p.yaml", "extends: ../site/base.yaml");
    sandbox.run("render mine/p.yaml -o context").exits(0);
    assert!(sandbox.read("context/Dockerfile").contains("\nCOPY files/tool.sh /{{ kept }}\n"));
    assert_eq!(sandbox.read("context/files/tool.sh"), "true");
    assert!(sandbox.read("context/src/workload/fft/transpose.rs").contains("all_to_all"));
}

#[test]
fn a_context_never_replaces_someone_elses_files() {
    let sandbox = Sandbox::new();
    sandbox
        .write("Cargo.toml", "mine")
        .run("render cpu -o .")
        .exits(2)
        .says(&["Cargo.toml would be replaced, but fabricbench didn't write it"]);
    assert_eq!(sandbox.list("."), ["Cargo.toml"]);
    sandbox.write("Dockerfile", sandbox.run("render cpu").stdout).run("render cpu -o .").exits(2);
    assert_eq!(sandbox.read("Cargo.toml"), "mine");

    sandbox.run("render cpu -o context").exits(0);
    sandbox.run("render wheels -o context").exits(0);
    sandbox.sh("echo 'RUN mine' >>context/Dockerfile");
    sandbox.run("render cpu -o context").exits(2).says(&["it was edited since"]);
}

#[test]
fn endless_input_is_refused() {
    let bomb: String =
        (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    render(&format!("k0: &a0 x\n{bomb}")).exits(2).says(&["aliases expand this file"]);
    render(&"[".repeat(500_000)).exits(2).says(&["limit"]);
    render(&"#".repeat(2 << 20)).exits(2).says(&["limit of 1 MiB"]);
    render("extends: ./p.yaml").exits(2).says(&["goes round in a circle"]);
}

#[test]
fn a_user_can_add_to_the_catalogue() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("FABRICBENCH_CATALOGUE", "mine");
    sandbox
        .write("mine/bundles.yaml", "- {efa: 1.60.0, plugin: 1.30.0, source: its release notes}");
    sandbox.run("render efa-2026-05 --set efa=1.60.0").exits(0).prints(&["efa1.60.0-ofiv1.30.0"]);
    sandbox.write("mine/rule.yaml", "[]").run("render cpu").exits(2).says(&["`rules.yaml`"]);
}

#[test]
fn a_lock_file_of_the_first_format_is_enforced() {
    let sandbox = Sandbox::new();
    let lock =
        std::fs::read_to_string(crate::support::in_project("tests/cli/stored/v1/small.lock"))
            .unwrap();
    let profile = "base: debian:12\narch: x86_64\nversions: {gdrcopy: 2.5.1}";
    sandbox.write("small.lock", &lock).write("small.yaml", profile);
    sandbox.run("render small.yaml").exits(0).prints(&["FROM debian:12@sha256:1111", "echo '2222"]);
    sandbox
        .write("small.yaml", profile.replace("2.5.1", "2.5.2"))
        .run("render small.yaml")
        .exits(2)
        .says(&["doesn't cover gdrcopy 2.5.2"]);
    sandbox
        .write("small.lock", lock.replace("\"format\": 1", "\"format\": 99"))
        .run("render small.yaml")
        .exits(2)
        .says(&["upgrade fabricbench"]);
}

#[test]
fn building_without_an_engine_says_so() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("DOCKER_HOST", format!("unix://{}", sandbox.path("none.sock").display()));
    sandbox.run("build cpu").exits(2).says(&["no Docker engine answers", "none.sock", "hint:"]);
    assert!(sandbox.list(".").is_empty());
}

#[test]
fn a_manifest_of_the_first_format_opens_whole() {
    let image = crate::support::in_project("tests/cli/stored/v1/wheels.sqsh");
    Sandbox::new()
        .run(&format!("inspect {} --format csv", image.display()))
        .exits(0)
        .prints(&["cuda,wheel,13.0.96,13.0,\n", "cufftmp,wheel,12.6.0.3,12.6.0,\n"])
        .says(&["1 benchmark"]);
}

/// The manual's examples, each a whole file or the part of one that it shows.
#[test]
fn the_examples_in_the_docs_are_accepted() {
    for (page, command, start) in [
        ("profiles", "render", "extends: cpu\n"),
        ("sweeps", "plan", "benchmarks: [fft/cpu]\n"),
        ("benchmarks", "plan", ""),
    ] {
        let text = std::fs::read_to_string(crate::support::in_project(&format!(
            "docs/reference/{page}.md"
        )))
        .unwrap();
        let examples: Vec<_> =
            text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(!examples.is_empty());
        for example in examples {
            let start = if example.contains(start.split(':').next().unwrap()) { "" } else { start };
            Sandbox::new()
                .write("x.yaml", format!("{start}{example}"))
                .run(&format!("{command} x.yaml"))
                .exits(0);
        }
    }
}

#[test]
fn a_catalogues_component_without_an_origin_is_refused() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("FABRICBENCH_CATALOGUE", "mine");
    let entry = "- {name: ucx, title: UCX, origins: {}, numbers: 3, readable: 2, newest: 1.20, source: a test}";
    let ended = sandbox.write("mine/components.yaml", entry).run("render cpu").exits(2);
    ended.says(&["error: components.yaml: ucx has no origin", "origins: { source: [] }"]);
    let ended = sandbox.write("mine/components.yaml", "- {name: ucx}").run("render cpu").exits(2);
    ended.says(&["error: mine/components.yaml", "missing field `title`"]);
}
