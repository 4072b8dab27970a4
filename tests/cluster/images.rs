//! Building on the real engine: NVIDIA's real wheels, pins that hold, and failures that explain.

use crate::mirror;
use crate::parts::{LIGHTER, ON_TEST_BASE, sandbox};
use crate::stand_ins::{pack, prepared_bases};
use crate::support::{Ended, assert_holds, in_project, send_ctrl_c, wait_until};

#[test]
fn wheels_builds_for_real_and_a_wrong_pin_or_checksum_fails_it() {
    let sandbox = sandbox();
    sandbox.write("wheels.yaml", format!("extends: wheels\n{ON_TEST_BASE}"));
    let build = |more: &str| {
        sandbox.run(&format!(
            "build wheels.yaml --network host -t fabricbench-test-wheels -o wheels.sqsh {more}"
        ))
    };
    build("").exits(0);
    let components = sandbox.run("inspect wheels.sqsh --format csv").exits(0).csv();
    let found: Vec<_> = components
        .iter()
        .take(8)
        .map(|part| format!("{} {} {}", part["component"], part["from"], part["found"]))
        .collect();
    assert_eq!(
        found,
        [
            "cuda wheel 13.0",
            "nvrtc wheel 13.0",
            "cccl wheel ",
            "cufft wheel 12.0.0",
            "cublas wheel 13.1.0",
            "nccl wheel 2.30.7",
            "nvshmem wheel 3.8.0",
            "cufftmp wheel 12.6.0"
        ]
    );
    let inside = "fabricbench-workload info --compile-for 90; fabricbench-workload llm 2>&1 || echo exit $?; ls /opt/nccl/build/lib; ! ls /src && ! command -v gcc";
    assert_holds(
        &sandbox.sh(&format!(
            "docker run --rm --network none fabricbench-test-wheels sh -ec '{inside}'"
        )),
        &[
            "features: mpi,cuda",
            "compiled for sm_90 with NVSHMEM 3.8.0",
            "give containers its GPUs\nexit 2",
            "libnccl.so\n",
        ],
    );
    let digest = sandbox.run("inspect wheels.sqsh --format json").json()["digest"].clone();

    sandbox.sh("python3 -m pip download --quiet --no-deps --dest served nvidia-cuda-runtime==13.0.96; mv served/*.whl served/cuda.whl");
    let address = mirror::serve(sandbox.path("served"));
    build(&format!("--set cuda=13.1.80 --set cuda.url={address}/cuda.whl"))
        .exits(2)
        .says(&["failed verification", "pins 13.1.80, but the image has 13.0"]);
    build(&format!("--set cuda.sha256={}", "0".repeat(64))).exits(2).says(&[
        "stage cuda-download",
        "not the file that was pinned",
        "wheels.build.log",
    ]);
    assert_eq!(sandbox.run("inspect wheels.sqsh --format json").json()["digest"], digest);
}

#[test]
fn a_lock_file_holds_downloads_and_the_base_image() {
    let sandbox = sandbox();
    let archive = "served/github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.1.tar.gz";
    pack(&sandbox, "gdrcopy", "2.5.1", archive);
    sandbox.write("bases", prepared_bases());
    sandbox.sh("docker tag $(sed -n 's/^base: //p' bases) fabricbench-test-moving");
    let address = mirror::serve(sandbox.path("served"));
    sandbox.write(
        "p.yaml",
        format!("base: fabricbench-test-moving\nmirror: {address}\nversions: {{gdrcopy: 2.5.1}}"),
    );

    sandbox.run("lock p.yaml").exits(0).prints(&["p.lock"]);
    let lock: serde_json::Value = serde_json::from_str(&sandbox.read("p.lock")).unwrap();
    assert_eq!(lock["downloads"][0]["sha256"], sandbox.sh(&format!("sha256sum <{archive}"))[..64]);
    assert_eq!(
        lock["downloads"][0]["commit"],
        sandbox.sh(&format!("zcat {archive} >tar; git get-tar-commit-id <tar")).trim()
    );
    sandbox.run("lock p.yaml --set gdrcopy=2.4.4").exits(2).says(&["can't download", "404"]);

    pack(&sandbox, "gdrcopy", "2.5.2", archive);
    sandbox.run("build p.yaml --network host").exits(2).says(&["not the file that was pinned"]);
    sandbox.sh("docker tag fabricbench-test-base fabricbench-test-moving");
    sandbox
        .run("build p.yaml --network host")
        .exits(2)
        .says(&["is not the one that", "lock --update"]);
}

#[test]
fn a_token_in_an_address_opens_the_download_and_is_kept_nowhere() {
    let sandbox = sandbox();
    // The mirror serves a file only by its whole name, so it needs the token.
    let token = format!("sesame{}", std::process::id());
    pack(&sandbox, "gdrcopy", "2.5.1", &format!("served/g.tar.gz?token={token}"));
    let url = format!("{}/g.tar.gz?token={token}", mirror::serve(sandbox.path("served")));
    let (bases, pin) = (prepared_bases(), format!("{{version: 2.5.1, url: '{url}'}}"));
    sandbox.write("lighter", LIGHTER).write("url", &url);
    sandbox.write("p.yaml", format!("{bases}fragment: lighter\nversions: {{gdrcopy: {pin}}}"));
    let commands = [
        "lock p.yaml",
        "build p.yaml --network host -t fabricbench-test-token",
        "inspect p.sqsh --format json",
        "render p.yaml -o context",
    ];
    let said = commands.map(|command| format!("{:?}", sandbox.run(command).exits(0))).concat();
    let kept = sandbox.sh(
        "cat p.lock p.build.log context/Dockerfile; docker history --no-trunc fabricbench-test-token
         unsquashfs -quiet -d files p.sqsh opt/fabricbench etc/environment run; grep -r '' files",
    );
    assert_holds(&kept, &["g.tar.gz"]);
    assert!(!said.contains(&token) && !kept.contains(&token), "{said}{kept}");
    sandbox.sh("DOCKER_BUILDKIT=1 /usr/bin/docker build --quiet --network host --secret id=gdrcopy-url,src=url \\
             --target gdrcopy-download context");
}

#[test]
fn users_additions_reach_the_image_and_ctrl_c_leaves_nothing_behind() {
    let sandbox = sandbox();
    let text = r#"a "b" $HOME \ `c`"#;
    sandbox.write("p.yaml", format!("base: fabricbench-test-base\npackages: tree\nenv: {{TEXT: {{literal: '{text}'}}}}\nfragment: more\nfiles: note"));
    sandbox.write("note", "noted").write("more", "COPY files/note /\nRUN printf '%s %s %s' \"$(cat /note)\" \"$(which tree)\" \"$TEXT\" && exit 7");
    sandbox.run("build p.yaml --network host").exits(2).says(&[
        "failed in stage image",
        &format!("noted /usr/bin/tree {text}"),
        "p.build.log",
    ]);

    let seconds = 100_000 + std::process::id();
    let child =
        sandbox.write("more", format!("RUN sleep {seconds}")).start("build p.yaml --network host");
    let is_running = || {
        sandbox
            .sh(&format!("grep -lsax {seconds} -z /proc/[0-9]*/cmdline || true"))
            .lines()
            .any(|file| std::fs::read(file).is_ok_and(|command| command.starts_with(b"sleep")))
    };
    wait_until("the step runs", is_running);
    send_ctrl_c(&child);
    Ended::of(child).exits(2).says(&["interrupted"]);
    wait_until("the engine has stopped the step", || !is_running());
    assert_eq!(sandbox.list("."), ["more", "note", "p.build.log", "p.yaml"]);
}

#[test]
fn every_rendered_dockerfile_passes_hadolint() {
    let sandbox = sandbox();
    sandbox.sh(&format!("cp {}/* .", in_project("dockerfiles").display()));
    let variants = [
        "efa-2026-05 --set instance=p6e-gb200.36xlarge --set nvshmem=source --set aws-ofi-nccl=1.19.0",
        "efa-2026-12 --set ucx=1.22.0 --set realm=25.6.1 --set aws-ofi-nccl.git=https://example.org/ofi --set ucx.git=https://example.org/ucx --set nccl.flags=TRACE=1 --set compilers=true",
        "efa-2025-08 --set efa=none --set aws-ofi-nccl=none --set nccl=wheel --set mirror=http://mirror.example",
    ];
    for (index, variant) in variants.iter().enumerate() {
        sandbox.write(
            &format!("{index}.Dockerfile"),
            sandbox.run(&format!("render {variant}")).exits(0).stdout,
        );
    }
    assert_eq!(sandbox.sh("hadolint --failure-threshold style *.Dockerfile"), "");
}
