//! The advice for two separate runs, and `run --interleave-with`, which follows it.

use serde_json::Value as Json;

use crate::secrets::everything_shown;
use crate::support::{Sandbox, in_project};

/// A launch takes `TIME` us, and as much more as the file `neighbours` says.
fn run_night(sandbox: &Sandbox, folder: &str, keys: &str, neighbours: u32) {
    let root = sandbox.root().display();
    let script = format!(
        "cd {root}; echo $TIME >>launches; echo = $((TIME + $(cat neighbours) + $(wc -l <launches) % 3))"
    );
    let benchmark = format!(
        r"{{run: custom, name: it, command: [sh, {root}/it.sh], metrics: {{time: {{pattern: '^= (?<value>\d+)$', unit: us}}}}}}"
    );
    let sweep = format!(
        "cluster: {{launcher: local, container: apptainer}}\nrepeats: 5\n{keys}\nbenchmarks: [{benchmark}]"
    );
    sandbox
        .write("it.sh", script)
        .write("s.yaml", sweep)
        .write("neighbours", neighbours.to_string());
    sandbox.run(&format!("run s.yaml -o {folder}")).exits(0);
}

fn advice(sandbox: &Sandbox, arguments: &str) -> Json {
    let mut json = sandbox.run(&format!("compare {arguments} --format json")).exits(1).json();
    json["comparisons"][0]["advice"].take()
}

#[test]
fn the_printed_command_interleaves_two_runs_whose_sweep_has_since_changed() {
    let sandbox = Sandbox::new();
    run_night(&sandbox, "'last night'", "env: {TIME: 1000, TOKEN: hf_madeUpForATest}", 0);
    run_night(&sandbox, "tonight", "env: {TIME: 1001}", 900);
    sandbox.sh("rm s.yaml launches");
    let printed = sandbox.run("compare 'last night' tonight").exits(1).stdout;
    let command = printed.lines().find(|line| line.starts_with("  fabricbench ")).unwrap();
    assert_eq!(advice(&sandbox, "'last night' tonight")["command"], command.trim());

    // The difference was the neighbours', and now both meet the same.
    sandbox.paste(command).exits(0).prints(&["No regression: candidate compared with baseline"]);
    let launches = sandbox.read("launches").replace('\n', " ");
    assert_eq!(launches, "1000 1001 1001 1000 1000 1001 1001 1000 1000 1001 ");
    sandbox.sh("mv runs/s-interleaved run");
    assert!(!everything_shown(&sandbox).contains("hf_"));

    let stored: Json = serde_json::from_str(&sandbox.read("run/plan.json")).unwrap();
    sandbox.paste(stored["command"].as_str().unwrap()).exits(0).says(&["starting a new run"]);
}

#[test]
fn a_real_loss_is_confirmed_between_chosen_images_of_two_runs() {
    let sandbox = Sandbox::new();
    run_night(&sandbox, "a", "images: {x: {env: {TIME: 1001}}, y z: {env: {TIME: 1000}}}", 0);
    run_night(&sandbox, "b", "images: {x: {env: {TIME: 2000}}, y z: {env: {TIME: 2001}}}", 0);
    let advice = advice(&sandbox, "a b --base-image 'y z' --new-image x");
    sandbox.sh("rm launches");
    sandbox.paste(advice["command"].as_str().unwrap()).exits(1).prints(&["1 regression"]);
    assert!(sandbox.read("launches").starts_with("1000\n2000\n2000\n1000\n"));
    sandbox.run("run b --interleave-with a").exits(2).says(&["choose one with --base-image"]);
}

#[test]
fn two_nights_of_the_same_software_have_nothing_to_interleave() {
    let sandbox = Sandbox::new();
    run_night(&sandbox, "a", "env: {TIME: 1000}", 0);
    run_night(&sandbox, "b", "env: {TIME: 1000}", 900);
    sandbox.run("compare a b").exits(1).prints(&["nothing to interleave", "`fabricbench nodes`"]);
    let again = advice(&sandbox, "a b")["command"].take();
    sandbox.paste(again.as_str().unwrap()).exits(0).says(&["starting a new run"]);
    sandbox.run("run b --interleave-with a").exits(2).says(&["nothing to interleave"]);
}

#[test]
fn a_host_that_was_upgraded_in_place_is_not_called_the_same() {
    let sandbox = Sandbox::new();
    run_night(&sandbox, "a", "env: {TIME: 1000}\nversions: {nccl: 2.27.7}", 0);
    run_night(&sandbox, "b", "env: {TIME: 1000}\nversions: {nccl: 2.28.9}", 900);
    assert!(advice(&sandbox, "a b")["command"].is_null());
    sandbox.run("compare a b").prints(&["changed in place"]);
    sandbox.run("run b --interleave-with a").exits(2).says(&["changed in place"]);
}

#[test]
fn runs_on_different_clusters_get_no_command() {
    let sandbox = Sandbox::new();
    run_night(&sandbox, "a", "env: {TIME: 1000}", 0);
    run_night(&sandbox, "b", "env: {TIME: 2000}", 0);
    sandbox.sh("sed -i 's/\"pmix\"/\"pmi2\"/' a/plan.json");
    assert!(advice(&sandbox, "a b")["command"].is_null());
    sandbox.run("run b --interleave-with a").exits(2).says(&["differ in the cluster's `mpi`"]);
}

#[test]
fn an_image_that_was_overwritten_has_to_be_named_anew() {
    let mut sandbox = Sandbox::new();
    // It stands in for apptainer, and gives a launch the time that ends its image's file.
    sandbox.write(
        "bin/apptainer",
        "#!/bin/sh\nuntil [ \"${1%.sqsh}\" != \"$1\" ]; do shift; done\nTIME=$(tail -c 4 \"$1\"); export TIME; shift; exec \"$@\"",
    );
    sandbox.set_env(
        "PATH",
        format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap()),
    );
    let stored = in_project("tests/cli/stored/v1/wheels.sqsh");
    let build = |file: &str, time: u32| {
        sandbox.sh(&format!(
            "chmod +x bin/*; cat {} >{file}; printf {time} >>{file}",
            stored.display()
        ));
    };
    for (folder, time) in [("a", 1000), ("b", 2000)] {
        build("stack.sqsh", time);
        run_night(&sandbox, folder, "images: [stack.sqsh]", 0);
    }
    assert!(advice(&sandbox, "a b")["command"].is_null());
    let command = "run b --interleave-with a";
    sandbox
        .run("compare a b")
        .prints(&["stack.sqsh held before", &format!("{command} --image FILE")]);
    sandbox.run(command).exits(2).says(&["no longer holds the image that the baseline ran"]);
    sandbox.run(&format!("{command} --image stack.sqsh")).exits(2).says(&["compared with itself"]);
    sandbox.run("run a --repeats 6").exits(2).says(&["stack.sqsh has changed"]);
    sandbox.run("run a").exits(0);

    let nccl = serde_json::json!([{"name": "nccl", "from": "wheel", "pinned": "2.18.5"}]);
    let mut manifest = sandbox.run("inspect stack.sqsh --format json").json()["manifest"].take();
    manifest["components"] = nccl;
    crate::own_files::write_image(&sandbox, "other.sqsh", Some(manifest));
    let ended = sandbox.run(&format!("{command} --image other.sqsh")).exits(2);
    ended.says(&["other software than the baseline ran", "and this file has 2.18.5"]);

    build("restored.sqsh", 1000);
    sandbox.sh("rm launches");
    sandbox.run(&format!("{command} --image restored.sqsh")).exits(1).prints(&["1 regression"]);
    assert!(sandbox.read("launches").starts_with("1000\n2000\n2000\n1000\n"));
}
