//! We replace or delete only what we wrote, and never use a stale image.

use std::io::Cursor;

use backhand::compression::Compressor;
use backhand::{FilesystemCompressor, FilesystemWriter, NodeHeader};
use serde_json::{Value as Json, json};

use crate::local_runs::sweep;
use crate::support::{Ended, Sandbox, in_project};

const CPU_SWEEP: &str = "benchmarks: [{run: fft/cpu, nodes: 2}]";
const PROFILE: &str = "base: debian:12\nversions: {gdrcopy: 2.5.1}";

/// With no Docker engine, so that a build fails where it would begin.
fn with_profile(images: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("DOCKER_HOST", format!("unix://{}", sandbox.path("none.sock").display()));
    sandbox.write("p.yaml", PROFILE).write(
        "s.yaml",
        format!("images: {images}\nbenchmarks: [{{run: custom, command: 'true'}}]"),
    );
    sandbox
}

/// A stand-in for an image, which holds nothing but this manifest, if any.
pub fn write_image(sandbox: &Sandbox, name: &str, manifest: Option<Json>) {
    let (mut image, mut bytes) = (FilesystemWriter::default(), Cursor::new(Vec::new()));
    image.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None).unwrap());
    image.push_dir_all("etc/fabricbench", NodeHeader::default()).unwrap();
    if let Some(manifest) = manifest {
        image
            .push_file(
                Cursor::new(manifest.to_string()),
                "etc/fabricbench/manifest.json",
                NodeHeader::default(),
            )
            .unwrap();
    }
    image.write(&mut bytes).unwrap();
    sandbox.write(name, bytes.into_inner());
}

/// What release 0.1.0 wrote for `p.yaml` as it now is.
fn released_manifest(sandbox: &Sandbox) -> Json {
    let dockerfile = sandbox.run("render p.yaml").exits(0).stdout;
    let tag = dockerfile.split("-t fabricbench:").nth(1).unwrap().split(' ').next().unwrap();
    let components =
        [json!({"name": "gdrcopy", "from": "source", "pinned": "2.5.1", "found": "2.5"})];
    json!({"format": 1, "profile": "p", "tag": tag, "instance": null, "arch": "x86_64", "recipe": "0", "components": components, "programs": []})
}

/// The same with the profile's fingerprint, as if another `p.yaml` had been built.
fn todays_manifest(sandbox: &Sandbox) -> Json {
    sandbox.write("look.yaml", "benchmarks: [fft/cpu]");
    sandbox.run("plan look.yaml --image p.yaml -o look").exits(0);
    let stored: Json = serde_json::from_str(&sandbox.read("look/plan.json")).unwrap();
    let mut manifest = released_manifest(sandbox);
    manifest["fingerprint"] = stored["plan"]["images"][0]["fingerprint"].clone();
    manifest["profile_id"] = "another".into();
    manifest
}

fn is_fresh(sandbox: &Sandbox) -> bool {
    !sandbox.run("plan s.yaml -o run").exits(0).stderr.contains("fabricbench build")
}

#[track_caller]
fn assert_never_builds(ended: Ended, error: &str) {
    assert!(!ended.stderr.contains("Docker"), "{}", ended.stderr);
    ended.exits(2).says(&[error]);
}

#[test]
fn a_folder_with_another_programs_plan_or_lock_is_not_ours() {
    for mark in ["plan.json", ".lock"] {
        let sandbox = Sandbox::new();
        let files = [mark, "scripts/deploy.sh", "scripts/2n-01.sbatch", "sweep.yaml"]
            .map(|name| format!("p/{name}"));
        files.iter().for_each(|file| _ = sandbox.write(file, "{}"));
        sandbox.write("s.yaml", CPU_SWEEP);
        for command in ["plan", "run"] {
            sandbox.run(&format!("{command} s.yaml -o p")).exits(2).says(&["p is not empty"]);
        }
        assert_eq!(sandbox.sh("find p -type f | wc -l; cat p/scripts/* p/sweep.yaml"), "4\n{}{}{}");
    }
}

#[test]
fn planning_again_keeps_what_the_user_added_or_edited() {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", CPU_SWEEP).run("plan s.yaml").exits(0);
    sandbox.write("runs/s/scripts/mine.sbatch", "mine").run("plan s.yaml").exits(0);
    assert_eq!(sandbox.list("runs/s/scripts"), ["2n-01.sbatch", "mine.sbatch"]);
    for edited in ["runs/s/sweep.yaml", "runs/s/scripts/2n-01.sbatch"] {
        let ours = sandbox.read(edited);
        sandbox.write(edited, "mine").run("plan s.yaml").exits(2).says(&[edited, "edited since"]);
        assert_eq!(sandbox.read(edited), "mine");
        sandbox.write(edited, ours).run("status runs/s").says(&["follows the run"]);
    }
}

#[test]
fn a_deleted_runs_name_is_never_given_again() {
    let sandbox = sweep("echo = 1", "");
    let deletions = [
        "true",
        "true",
        "rm -r runs/s",
        "rm -r runs/s-3",
        "rm -r runs/s-4/*",
        "rm -r runs",
        "rm .fabricbench-runs",
    ];
    for (number, deletion) in (1..).zip(deletions) {
        sandbox.sh(deletion);
        let name = if number == 1 { "s".to_owned() } else { format!("s-{number}") };
        sandbox.run("run s.yaml").exits(0).says(&[&format!("starting a new run in runs/{name}\n")]);
    }
    sandbox.run("run s.yaml -o ./runs/s-8").exits(0);
    sandbox.sh("rm -r runs");
    sandbox.run("run s.yaml").exits(0).says(&["starting a new run in runs/s-9\n"]);
}

#[test]
fn run_never_builds_over_an_image_that_the_sweep_names() {
    for baseline in ["p.sqsh", "link.sqsh"] {
        let sandbox = with_profile(&format!("{{old: ./{baseline}, new: ./p.yaml}}"));
        write_image(&sandbox, "p.sqsh", Some(released_manifest(&sandbox)));
        sandbox.sh("ln -s p.sqsh link.sqsh");
        assert_never_builds(sandbox.run("run s.yaml"), "compared with itself");
        sandbox.write("p.yaml", PROFILE.replace("2.5.1", "2.5.2"));
        assert_never_builds(
            sandbox.run("run s.yaml"),
            "p.yaml would be built into p.sqsh, which the sweep names as the image old",
        );
    }
}

#[test]
fn run_and_bisect_never_build_over_an_image_that_is_not_of_their_profile() {
    let sandbox = with_profile("./p.yaml");
    let (mut others, namesakes) = (todays_manifest(&sandbox), todays_manifest(&sandbox));
    others["profile"] = "other".into();
    sandbox.write("p.yaml", PROFILE.replace("2.5.1", "2.5.2")).write("q.yaml", PROFILE);
    for manifest in [None, Some(others), Some(namesakes)] {
        write_image(&sandbox, "p.sqsh", manifest);
        for command in ["run s.yaml", "bisect q.yaml p.yaml s.yaml"] {
            assert_never_builds(sandbox.run(command), "which was not built from that profile");
        }
    }
    write_image(&sandbox, "p.sqsh", None);
    assert_never_builds(sandbox.run("build p.yaml"), "is not an image of the profile p");
}

#[test]
fn an_image_is_compared_with_itself_only_on_purpose() {
    let plan = |images| {
        let sandbox = with_profile(images);
        write_image(&sandbox, "a.sqsh", None);
        sandbox.write("q.yaml", "extends: ./p.yaml").sh("cp a.sqsh b.sqsh");
        sandbox.run("plan s.yaml")
    };
    plan("[a.sqsh, b.sqsh]").exits(2).says(&["a and b hold the same software"]);
    plan("[p.yaml, q.yaml]").exits(2).says(&["p and q hold the same software"]);
    plan("{a: a.sqsh, b: a.sqsh}").exits(0).says(&["measures only noise"]);
    plan("{a: a.sqsh, b: {image: b.sqsh, env: {NCCL_ALGO: Tree}}}").exits(0);
}

#[test]
fn an_image_is_stale_once_anything_that_the_user_gave_has_changed() {
    let lock = in_project("tests/cli/stored/v1/small.lock");
    let changes = [
        ("echo 999 >tuning", false),
        ("chmod +x tuning", false),
        ("echo 'RUN true' >>more", false),
        ("echo 'packages: tree' >>p.yaml", false),
        (
            &format!("sed -i 's/2.5.1/{{version: 2.5.1, sha256: a{}}}/' p.yaml", "1".repeat(63)),
            false,
        ),
        (&format!("cp {} p.lock", lock.display()), false),
        ("echo 'mirror: http://m' >>p.yaml; touch tuning", true),
    ];
    for (change, stays_fresh) in changes {
        let sandbox = with_profile("./p.yaml");
        sandbox.write("tuning", "100").write("more", "COPY files/tuning /\n");
        sandbox
            .write("p.yaml", format!("{PROFILE}\narch: x86_64\nfiles: tuning\nfragment: more\n"));
        write_image(&sandbox, "p.sqsh", Some(todays_manifest(&sandbox)));
        assert!(is_fresh(&sandbox));
        sandbox.sh(change);
        assert_eq!(is_fresh(&sandbox), stays_fresh, "{change}");
        if !stays_fresh {
            sandbox
                .run("run run")
                .exits(2)
                .says(&["p.sqsh has not been built from p.yaml as it now is"]);
        }
    }
}

#[test]
fn a_released_image_is_used_or_rebuilt_only_where_its_pins_settle_it() {
    let sandbox = with_profile("./p.yaml");
    write_image(&sandbox, "p.sqsh", Some(released_manifest(&sandbox)));
    assert!(is_fresh(&sandbox));
    sandbox.write("p.yaml", PROFILE.replace("2.5.1", "2.5.2"));
    sandbox.run("run s.yaml").exits(2).says(&["once its images are built", "no Docker engine"]);
    sandbox.write("tuning", "100").write("p.yaml", format!("{PROFILE}\nfiles: tuning"));
    assert_never_builds(sandbox.run("run s.yaml"), "`fabricbench build p.yaml -o p.sqsh`");
}

#[test]
fn lock_leaves_another_programs_lock_file_alone() {
    let sandbox = with_profile("./p.yaml");
    sandbox
        .write("p.lock", "mine")
        .run("lock p.yaml --update")
        .exits(2)
        .says(&["not a file that fabricbench wrote"]);
    assert_eq!(sandbox.read("p.lock"), "mine");
}
