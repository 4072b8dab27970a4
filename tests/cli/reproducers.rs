//! What a reproducer's folder holds, and what it must not.

use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds};

const LOCAL: &str = "cluster: {launcher: local}\nrepeats: 1";

fn files_with(sandbox: &Sandbox, folder: &str, text: &str) -> String {
    sandbox.sh(&format!("grep -rlF -e '{text}' {folder} || true"))
}

#[test]
fn a_value_that_differs_by_image_or_stands_in_a_command_comes_from_the_caller() {
    let sandbox = Sandbox::new();
    let images = "{old: {env: {KEY: first-secret}}, new: {env: {KEY: second-secret}}}";
    let command = "[sh, -c, 'echo $KEY; test ${#KEY} = 12 -a $0 = $WORD', third-secret]";
    let tests = format!("{{run: custom, command: {command}, env: {{WORD: third-secret}}}}");
    sandbox.write("s.yaml", format!("{LOCAL}\nimages: {images}\nbenchmarks: [{tests}]"));
    sandbox.run("run s.yaml -o run").exits(1);
    sandbox.run("reproduce run -o case").exits(0).prints(&["case/1-failure-sh-1n.sh"]);
    assert_eq!(files_with(&sandbox, "case", "-secret"), "");
    let script = "cd case; REPEATS=1 OLD_KEY=first-secret WORD=w";
    sandbox.paste(&format!("{script} ./1-*.sh")).exits(1).says(&["NEW_KEY: export it first"]);
    let ended = sandbox.paste(&format!("{script} NEW_KEY=second-secret ./1-*.sh")).exits(1);
    ended.prints(&["baseline, launch 1: exit code 0", "candidate, launch 1: exit code 1"]);

    sandbox.run("reproduce run -o case").exits(2).says(&["is not an empty folder"]);
    sandbox.run("reproduce run -o open --show-env KEY,WORD").exits(0);
    sandbox.paste("cd open; ./1-*.sh").exits(1).prints(&["second-secret"]);
    sandbox.run("reproduce run -o other --show-env KEYS").exits(2).says(&["did you mean `KEY`"]);
}

#[test]
fn a_secret_is_hidden_however_its_white_space_was_printed() {
    let sandbox = Sandbox::new();
    let test = r#"{run: custom, command: [sh, -c, 'echo "Error: $A"; echo $A $B; echo "$B" | sort; exit 1']}"#;
    let sweep = format!("{LOCAL}\nenv: {{A: 'a  hunter2-a '}}\nbenchmarks: [{test}]");
    sandbox.write("s.yaml", &sweep).write("passed.yaml", format!("{sweep}\npass_env: [B]"));
    let ran = sandbox.run("run s.yaml -o run").exits(1).prints(&["<hidden>"]);
    assert!(!ran.stdout.contains("hunter2") && !ran.stderr.contains("hunter2"), "{ran:?}");
    sandbox.run("reproduce run -o case").exits(0);
    let two_lines = r"export B=$'hunter2-z\nhunter2-y'; fabricbench run passed.yaml -o passed";
    sandbox
        .paste(&format!("{two_lines}; fabricbench reproduce passed -o whole --whole-logs"))
        .exits(0);
    assert_eq!(files_with(&sandbox, "case whole run/report.html", "hunter2"), "");
}

#[test]
fn logs_that_may_hold_a_passed_secret_are_left_out_unless_the_user_vouches_for_the_shell() {
    let sandbox = Sandbox::new();
    let test = "{run: custom, command: [sh, -c, 'echo \"error: bad token $TOKEN\"; exit 1']}";
    sandbox.write("s.yaml", format!("{LOCAL}\npass_env: [TOKEN]\nbenchmarks: [{test}]"));
    sandbox.paste("TOKEN=hf_of_last_week fabricbench run s.yaml -o run").exits(1);
    sandbox
        .paste("TOKEN=hf_of_today fabricbench reproduce run -o case")
        .exits(0)
        .says(&["--whole-logs"]);
    assert_eq!(files_with(&sandbox, "case", "hf_of"), "");
    sandbox.run("reproduce run -o whole --whole-logs").exits(2).says(&["has not set TOKEN"]);
    sandbox.paste("TOKEN=hf_of_last_week fabricbench reproduce run -o whole --whole-logs").exits(0);
    assert_eq!(sandbox.sh("cat whole/logs/*/*.log"), "error: bad token <hidden>\n");
}

#[test]
fn an_images_recipe_is_included_without_its_secrets_while_the_profile_still_describes_it() {
    let sandbox = Sandbox::new();
    let fragment = "ENV A_KEY=secret-1\nRUN curl -u me:secret-2 https://example.org/a?sig=secret-3";
    sandbox.write("extra.docker", fragment).write("private.txt", "secret-5");
    sandbox.write("mine.yaml", "extends: efa-2026-05\nenv: {LICENCE: secret-6, NCCL_PROTO: LL}\nfragment: extra.docker\nfiles: [private.txt]");
    sandbox.write("s.yaml", "cluster: {instance: p5.48xlarge}\nimages: [efa-2025-08, mine.yaml]\nrepeats: 1\nbenchmarks: [nccl/all_reduce]");
    for step in sandbox.run("plan s.yaml -o run --format csv").exits(0).csv() {
        made_up::finish_step(&sandbox, "run", &step["step"], "Segmentation fault secret-6\n");
    }
    sandbox
        .run("reproduce run -o case")
        .exits(0)
        .says(&["the image mine has a `fragment`, `files` or a checkout"]);
    assert_eq!(files_with(&sandbox, "case", "secret-"), "");
    assert_holds(
        &sandbox.read("case/images/mine/Dockerfile"),
        &["own instructions are left out", "NCCL_PROTO=", "LICENCE="],
    );
    assert_holds(&sandbox.read("case/images/mine/pins.txt"), &["\nnccl 2."]);
    // An image with nothing of the user's has its whole build context.
    sandbox.run("render efa-2025-08 -o context").exits(0);
    sandbox.sh("diff -r -x .written -x pins.txt context case/images/efa-2025-08");

    sandbox.write("extra.docker", "RUN true");
    sandbox.run("reproduce run -o later").exits(0).says(&["its profile has changed since the run"]);
    assert_eq!(sandbox.list("later/images/mine"), ["pins.txt"]);
}

#[test]
fn a_run_without_a_problem_has_nothing_to_reproduce() {
    let (sandbox, old) = (Sandbox::new(), Launches::default());
    made_up::run(
        &sandbox,
        "run",
        &[("old", old), ("new", Launches { seed: 2, ..old })],
        "nodes: 2",
    );
    sandbox.run("reproduce run -o case").exits(2).says(&["no regression and no failure"]);
    assert!(!sandbox.path("case").exists());
}
