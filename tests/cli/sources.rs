//! Pins that name a repository, a folder, patches or flags, with real git.

use crate::support::{Ended, Sandbox, assert_holds};

const PATCH: &str = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n";
const GIT: &str =
    "git -c user.name=test -c user.email=test@localhost -c protocol.file.allow=always";
const DIGEST: &str = "1111111111111111111111111111111111111111111111111111111111111111";

/// Writes `p.yaml` with that pin for NCCL, and renders it.
fn render(sandbox: &Sandbox, pin: &str, flags: &str) -> Ended {
    let base = format!("base: cuda@sha256:{DIGEST}");
    let pins = format!("cuda: 13.0.2, nccl: {{version: 2.30.4, {pin}}}");
    let profile = format!("{base}\ninstance: p5.48xlarge\nversions: {{{pins}}}");
    sandbox.write("p.yaml", profile).run(&format!("render p.yaml {flags}"))
}

/// The repository `fork`, where `x` holds the name of the branch or tag.
fn with_fork() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "git init -q -b main fork; cd fork
         for name in v1 fix/rx main; do echo $name >x; git add x; {GIT} commit -q -m $name; done
         {GIT} tag -a -m v1 v1 HEAD~2; git branch fix/rx HEAD~; git update-ref refs/pull/7/head HEAD~"
    ));
    sandbox
}

fn packed(sandbox: &Sandbox, pin: &str) -> String {
    render(sandbox, pin, "-o context").exits(0);
    sandbox.sh("tar -xOf context/sources/nccl.tar x")
}

#[test]
fn a_ref_is_a_branch_a_tag_a_pull_request_or_a_commit() {
    let sandbox = with_fork();
    let commit = sandbox.sh("git -C fork rev-parse fix/rx");
    assert_eq!(packed(&sandbox, "git: fork"), "main\n");
    assert_eq!(packed(&sandbox, "git: fork, ref: v1"), "v1\n");
    for reference in ["pull/7/head", &commit[..40], &commit[..8], "fix/rx"] {
        assert_eq!(packed(&sandbox, &format!("git: fork, ref: '{reference}'")), "fix/rx\n");
    }
    let dockerfile = sandbox.read("context/Dockerfile");
    assert_holds(
        &dockerfile,
        &[&format!("fabricbench:nccl-fix-rx-{}-", &commit[..10]), &commit[..40]],
    );
    assert!(!dockerfile.contains(&sandbox.path("fork").display().to_string()));

    sandbox.sh("git -C fork branch v1 main");
    render(&sandbox, "git: fork, ref: v1", "-o context")
        .exits(2)
        .says(&["both a tag and a branch", "heads/v1"]);
    assert_eq!(packed(&sandbox, "git: fork, ref: heads/v1"), "main\n");
}

#[test]
fn a_lock_file_holds_a_branch_to_its_commit_and_needs_no_repository() {
    let sandbox = with_fork();
    let url = format!("git: 'file://{}'", sandbox.path("fork").display());
    render(&sandbox, &format!("{url}, ref: fix/rx"), "").exits(0);
    sandbox.run("lock p.yaml").exits(0);
    sandbox.sh("git -C fork branch -f fix/rx main");
    assert_eq!(packed(&sandbox, &format!("{url}, ref: fix/rx")), "fix/rx\n");
    sandbox.run("lock p.yaml --update").exits(0);
    assert_eq!(packed(&sandbox, &format!("{url}, ref: fix/rx")), "main\n");

    sandbox.write("s.yaml", "images: p.yaml\nbenchmarks: [{run: custom, command: 'true'}]");
    sandbox.sh("mv fork gone");
    sandbox.run("plan s.yaml -o run").exits(0);
    assert_holds(
        &sandbox.read("run/plan.json"),
        &[&sandbox.sh("git -C gone rev-parse main")[..40]],
    );
    render(&sandbox, &format!("{url}, ref: v1"), "").exits(2).says(&["doesn't cover nccl at v1"]);
}

#[test]
fn a_folder_gives_its_source_and_no_output_of_an_earlier_build() {
    let sandbox = with_fork();
    sandbox.sh("cd fork; mkdir build; echo '*.log' >.gitignore; touch new.cc a.log b.log build/libnccl.so.2 old.o p.sqsh p.lock
                git add -f b.log; echo edited >x; ln -s x link");
    let listed = || {
        assert_eq!(packed(&sandbox, "path: fork"), "edited\n");
        sandbox.sh("tar -tf context/sources/nccl.tar | xargs")
    };
    assert_eq!(listed(), ".gitignore b.log link new.cc x\n");
    let dockerfile = || render(&sandbox, "path: fork", "").exits(0).stdout;
    let before = dockerfile();
    sandbox.sh("touch -d 2020-01-01 fork/x fork/c.log");
    assert_eq!(dockerfile(), before);
    sandbox.sh("echo more >fork/new.cc");
    assert_ne!(dockerfile(), before);
    sandbox.sh("mv fork/.git .; git add fork/x; git add -f fork/b.log");
    assert_eq!(listed(), ".gitignore b.log link new.cc x\n");
    sandbox.sh("rm -rf .git");
    assert_eq!(listed(), ".gitignore a.log b.log c.log link new.cc x\n");
}

#[test]
fn changing_a_source_builds_it_and_names_the_image_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("fix.patch", PATCH).write("p.yaml", "extends: efa-2026-05\nversions: {nccl: {patches: fix.patch, flags: TRACE=1 'CXXFLAGS=-O2 $(id)'}}");
    let rendered = |flags: &str| sandbox.run(&format!("render p.yaml {flags}")).exits(0);
    let changes =
        ["fabricbench:nccl-patched-fix-flags-efa", "sm_90 TRACE=1 'CXXFLAGS=-O2 $(id)' \\"];
    rendered("").prints(&changes).prints(&["v2.30.4-1.tar.gz"]);
    rendered("--set nccl=2.30.7").prints(&changes).prints(&["v2.30.7-1.tar.gz"]);
    let wheel = rendered("--set nccl=wheel")
        .says(&["nccl is from wheel, and so without its patch fix.patch"]);
    assert!(!wheel.stdout.contains("TRACE"));
    rendered("--set nccl.flags=A=1 --set nccl.flags=B=2").prints(&["$(id)' A=1 B=2 \\"]);
    assert!(!rendered("--set nccl.patches=").stdout.contains("apply_patch"));
    rendered("--set aws-ofi-nccl.patches=fix.patch").prints(&["aws-ofi-nccl-1.19.0.tar.gz"]);
    sandbox.write("other/fix.patch", PATCH);
    let [one, other] = ["fix.patch", "other/fix.patch"].map(|patch| {
        let ended = sandbox.run(&format!("render efa-2026-05 --set nccl.patches={patch}"));
        ended.exits(0).prints(&["# efa-2026-05-nccl-fix-"]).stdout[..40].to_owned()
    });
    assert_ne!(one, other);
    sandbox.write("child.yaml", "extends: p.yaml\nversions: {nccl: {patches: [], flags: [A=1]}}");
    let child = sandbox.run("render child.yaml").exits(0).prints(&["$(id)' A=1 \\"]);
    assert!(!child.stdout.contains("apply_patch"));
    // This profile was written when its parent built NCCL from source.
    sandbox
        .write("p.yaml", "extends: efa-2026-05\nversions: {nccl: {url: 'https://h/nccl.tar.gz'}}");
    rendered("").prints(&["src.build"]);
}

#[test]
fn a_bad_source_is_refused_with_its_cause_and_a_remedy() {
    let sandbox = with_fork();
    sandbox.write("fix.patch", PATCH).write("empty.patch", "").sh("mkdir bare");
    sandbox.write("binary.patch", format!("{PATCH}Binary files a/y and b/y differ\n"));
    let cases = [
        ("git: fork, ref: fix-rx", "has no branch, tag or commit `fix-rx`"),
        (&format!("git: fork, ref: a{}", &DIGEST[..39]), "can't check out commit a111"),
        ("git: fork, ref: '--upload-pack=id'", "is not a branch, a tag or a commit"),
        ("git: bare", "git can't read"),
        ("git: absent", "there is no repository at"),
        ("git: 'ext::id'", "is not the address of a git repository"),
        ("git: 'https://sesame@h/r.git'", "can't hold a login"),
        ("git: 'https://me:sesame/1@h/r.git'", "can't hold a login"),
        ("patches: binary.patch", "changes a binary file"),
        ("git: fork, ref: ", "`ref` has no value"),
        ("path: ''", "this names no code"),
        ("ref: main", "this pin has none"),
        ("git: fork, path: fork", "keep one of them"),
        (&format!("git: fork, sha256: a{}", &DIGEST[1..]), "`sha256` is for an archive"),
        ("path: bare", "holds no source files"),
        ("path: fix.patch", "is not a folder"),
        ("patches: empty.patch", "holds no unified diff"),
        ("from: wheel, patches: fix.patch", "don't apply to nccl from wheel"),
        ("flags: [\"A=1\\nRUN id\"]", "p.yaml:3:"),
    ];
    for (pin, expected) in cases {
        let ended = render(&sandbox, pin, "-o context").exits(2).says(&[expected, "hint:"]);
        assert!(!ended.stderr.contains("sesame"), "{}", ended.stderr);
    }
    sandbox
        .run("render efa-2026-05 --set efa.flags=-x")
        .exits(2)
        .says(&["efa is never built from source"]);
}

#[test]
fn a_first_builds_checksum_holds_its_own_release_and_leaves_the_profile_free_to_change() {
    let sandbox = Sandbox::new();
    let location = "https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.1.tar.gz";
    let entry = serde_json::json!({"component": "gdrcopy", "location": location, "arch": "x86_64", "sha256": DIGEST, "first_built_as": "2.5.1"});
    sandbox.write("p.lock", format!(r#"{{"format": 1, "bases": [], "downloads": [{entry}]}}"#));
    let render = |pin: &str| {
        let profile = format!(
            "base: debian@sha256:{}\narch: x86_64\nversions: {{gdrcopy: {pin}}}",
            "2".repeat(64)
        );
        sandbox.write("p.yaml", profile).run("render p.yaml").exits(0).stdout
    };
    assert!(!render("2.5.2").contains(DIGEST));
    assert!(!render(&format!("{{version: 2.5.1, sha256: {}}}", "a".repeat(64))).contains(DIGEST));
    assert_holds(&render("2.5.1"), &[&format!("grep -q -x {DIGEST}")]);
    // `lock` keeps that checksum, and so downloads nothing.
    sandbox.run("lock p.yaml").exits(0);
    assert_holds(&render("2.5.1"), &[&format!("echo '{DIGEST}")]);
}

#[test]
fn a_lock_file_without_the_runtime_base_still_holds_every_base() {
    let sandbox = Sandbox::new();
    let base = format!(
        r#"{{"image": "nvcr.io/nvidia/cuda:13.0.2-devel-ubuntu22.04", "digest": "sha256:{DIGEST}"}}"#
    );
    sandbox.write("p.lock", format!(r#"{{"format": 1, "bases": [{base}], "downloads": []}}"#));
    let ended = sandbox.write("p.yaml", "versions: {cuda: 13.0.2}").run("render p.yaml").exits(0);
    assert!(!ended.says(&["keeps the compilers of its base"]).stdout.contains("-runtime-"));
}

#[test]
fn a_locked_commit_holds_for_its_own_repository_and_for_profiles_that_extend_it() {
    let sandbox = with_fork();
    render(&sandbox, "git: fork, ref: fix/rx", "").exits(0);
    sandbox.run("lock p.yaml").exits(0);
    sandbox.sh("git -C fork branch -f fix/rx main; git clone -q --mirror fork other/fork");
    let of_child = |command: &str| {
        sandbox.write("child.yaml", "extends: p.yaml\nenv: {A: b}").run(command).exits(0);
        sandbox.run("render child.yaml -o context").exits(0);
        sandbox.sh("tar -xOf context/sources/nccl.tar x")
    };
    assert_eq!(of_child("render child.yaml"), "fix/rx\n");
    assert_eq!(of_child("lock child.yaml"), "fix/rx\n");
    assert_eq!(of_child("lock child.yaml --update"), "main\n");
    render(&sandbox, "git: other/fork, ref: fix/rx", "").exits(2).says(&["doesn't cover nccl"]);
}

#[test]
fn a_submodule_is_built_at_the_commit_that_its_parent_records() {
    let sandbox = with_fork();
    sandbox.sh(&format!(
        "git clone -q -b fix/rx fork inner; cd fork; {GIT} submodule -q add ../inner; {GIT} commit -q -m inner"
    ));
    assert_eq!(packed(&sandbox, "git: fork"), "main\n");
    assert_eq!(sandbox.sh("tar -xOf context/sources/nccl.tar inner/x"), "fix/rx\n");
}

#[test]
fn a_flag_must_be_an_option_of_the_build_files_and_a_branch_may_state_any_version() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m4/nvtx.m4",
        "AC_ARG_WITH([nvtx], [])\n# with_lttng\nAC_ARG_ENABLE(nccl-trace, [])",
    );
    sandbox.write("makefiles/common.mk", "TRACE ?= 0").write("README", "DEBUG --with-rocm");
    let status = |script: &str, call: &str| {
        let script = crate::support::in_project(&format!("templates/image/{script}"));
        sandbox
            .sh(&format!("source {}; {call} >/dev/null && echo yes || echo no", script.display()))
    };
    let known = "--with-nvtx=/x --without-nvtx --disable-nccl-trace TRACE=1 -DCMAKE_BUILD_TYPE=Debug CXXFLAGS=-g";
    assert_eq!(status("source.sh", &format!("check_flags c {known}")), "yes\n");
    for flag in
        ["--enable-nvtx", "--with-lttng", "--enable-nccl", "--with-rocm", "DEBUG=1", "-DTRAC=1"]
    {
        assert_eq!(status("source.sh", &format!("check_flags c {flag}")), "no\n", "{flag}");
    }
    assert_eq!(status("verify.sh", "component c source 1.19.0 '' '' '{}'"), "yes\n");
    assert_eq!(status("verify.sh", "component c source 1.19.0 1.19.0 '' '{}'"), "no\n");
}
