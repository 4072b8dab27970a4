//! A value of `env` stays where the user put it, unless it is known to be safe.

use crate::local_runs::sweep;
use crate::support::{Sandbox, assert_holds, column};

/// All that can be forwarded of the folder `run`: every output, its page, and the names of its files.
pub fn everything_shown(sandbox: &Sandbox) -> String {
    let commands = [
        ("parse", &["table", "csv", "json", "markdown"][..]),
        ("parse --summary", &["csv"]),
        ("run", &["table", "json"]),
        ("status", &["csv"]),
        ("report --detail", &["table", "csv", "json", "markdown", "junit"]),
    ];
    let mut shown = String::new();
    for (command, formats) in commands {
        for format in formats {
            let ended = sandbox.run(&format!("{command} run --format {format}"));
            assert!(matches!(ended.code, Some(0 | 1 | 3)), "{ended:?}");
            shown.extend([ended.stdout, ended.stderr]);
        }
    }
    shown + &sandbox.read("run/report.html")
}

#[test]
fn no_output_and_no_file_name_shows_a_value_that_may_be_a_secret() {
    let script = "env | grep -i ses; echo \"srun: error: $WORD: Segmentation fault\" | grep ${CRASH:-never}; echo = 1";
    let sandbox = sweep(script, "env: {K: [a, b], OF_TEST: sesame-2, NCCL_ALGO: Ring}");
    let top = "repeats: 2 # once sesame-0\nenv: {WORD: sesame-1}\n\
               images: {old: {env: {OF_IMAGE: sesame-3}}, new: {env: {OF_IMAGE: {literal: $sesame-4}, CRASH: .}}}";
    sandbox.write("s.yaml", format!("{}\n{top}", sandbox.read("s.yaml")));
    let planned = sandbox.run("plan s.yaml -o run --format csv").exits(0).stdout;
    let ran = sandbox.run("run run").exits(1);
    let shown =
        [planned, ran.stdout, ran.stderr, everything_shown(&sandbox), sandbox.sh("find run")]
            .concat();
    assert!(
        !shown.contains("sesame"),
        "{}",
        shown.lines().find(|line| line.contains("sesame")).unwrap()
    );
    assert_holds(
        &shown,
        &[
            "OF_IMAGE      <hidden>  <hidden>",
            "srun: error: <hidden>",
            "NCCL_ALGO=Ring",
            "NCCL_ALGO: Ring",
            "OF_TEST=&lt;hidden&gt;",
        ],
    );
    let records = sandbox.run("parse run --format csv").csv();
    assert_eq!(column(&records, "time", "variant")[..5], ["K=a", "K=a", "K=a", "K=a", "K=b"]);
}

#[test]
fn entries_that_differ_only_in_a_variable_stay_apart_without_showing_it() {
    let sandbox = Sandbox::new();
    let entries = ["TOKEN: sesame-1", "TOKEN: sesame-2", "NCCL_ALGO: Tree"].map(|env| {
        format!("{{run: all_reduce, args: {{iterations: 9}}, env: {{SAME: x, {env}}}}}")
    });
    let steps = sandbox
        .write("s.yaml", format!("benchmarks: [{}]", entries.join(", ")))
        .run("plan s.yaml --format csv")
        .csv();
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| &step["variant"])),
        [
            "iterations=9 TOKEN=<hidden-1>",
            "iterations=9 TOKEN=<hidden-2>",
            "iterations=9 NCCL_ALGO=Tree"
        ]
    );
    assert_eq!(steps[1]["step"], steps[0]["step"].replace(".r1", "-2.r1"));
}

#[test]
fn a_test_is_the_same_whether_its_variable_is_an_axis_or_not() {
    let sandbox = sweep("echo = 1", "repeats: 3, env: {NCCL_ALGO: Ring}");
    sandbox.run("run s.yaml -o one").exits(0);
    sandbox
        .write("s.yaml", sandbox.read("s.yaml").replace("Ring", "[Ring, Tree]"))
        .run("run s.yaml -o both")
        .exits(0);
    sandbox
        .run("compare one both")
        .exits(0)
        .prints(&["1 unchanged", "only in both (custom/it, 1 node, NCCL_ALGO=Tree)"]);
}

#[test]
fn a_secret_from_the_shell_reaches_the_steps_and_is_stored_nowhere() {
    let mut sandbox = sweep(
        "[ $HF_TOKEN = sesame-5 ] || exit 9; [ $K = a ] && echo = 1 && exit; echo $HF_TOKEN; exit 1",
        "env: {K: [a, b]}",
    );
    sandbox.write("s.yaml", format!("{}\npass_env: HF_TOKEN", sandbox.read("s.yaml")));
    sandbox.set_env("HF_TOKEN", "sesame-5");
    sandbox.run("plan s.yaml -o run").exits(0).says(&["from the shell: HF_TOKEN"]);
    let secret = sandbox.env.pop().unwrap();
    sandbox.run("run run").exits(2).says(&["this shell has not set it"]);
    assert_holds(
        &sandbox.sh("! bash run/scripts/local.sh 2>&1"),
        &["HF_TOKEN: the sweep takes it"],
    );

    sandbox.env.push(secret);
    sandbox.run("run run").exits(1).says(&["1 of 2 steps failed"]);
    assert_eq!(sandbox.sh("grep -rl sesame run | grep -v 'K-b.*log' || true"), "");
    sandbox.set_env("HF_TOKEN", "renewed");
    assert!(!everything_shown(&sandbox).contains("sesame"));
}

#[test]
fn a_token_in_an_address_reaches_no_dockerfile_and_no_message() {
    let sandbox = Sandbox::new();
    for (name, query) in [("good", "token=sesame-6"), ("bad", "token=sesame-7")] {
        let url = format!("https://example.org/g.tar.gz?{query}");
        sandbox.write(
            &format!("{name}.yaml"),
            format!("env: {{T: {query}}}\nversions: {{gdrcopy: {{version: 2.5.1, url: '{url}'}}}}"),
        );
    }
    sandbox.write("s.yaml", "benchmarks: [fft/cpu]");
    let bisect = sandbox
        .run("bisect good.yaml bad.yaml s.yaml --dry-run")
        .exits(0)
        .says(&["g.tar.gz?<hidden>", "T=<hidden>"]);
    sandbox.sh("sed -i /^env/d good.yaml");
    sandbox.run("render good.yaml -o context").exits(0);
    assert_holds(&sandbox.read("context/Dockerfile"), &["--mount=type=secret,id=gdrcopy-url"]);
    let refused =
        ["nccl.url=https://me:sesame@example.org/n", "mirror=https://example.org/?sesame"]
            .map(|set| sandbox.run(&format!("render efa-2026-05 --set {set}")).exits(2).stderr);
    let shown =
        [sandbox.sh("grep -r sesame context || true"), bisect.stderr, refused.concat()].concat();
    assert!(!shown.contains("sesame"), "{shown}");
}

#[test]
fn a_released_lock_file_with_a_token_still_holds() {
    let sandbox = Sandbox::new();
    let lock =
        std::fs::read_to_string(crate::support::in_project("tests/cli/stored/v1/small.lock"))
            .unwrap();
    let url = "https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.1.tar.gz?token=sesame-8";
    sandbox.write("p.lock", lock.replace("tar.gz", "tar.gz?token=sesame-9"));
    sandbox.write(
        "p.yaml",
        format!(
            "base: debian:12\narch: x86_64\nversions: {{gdrcopy: {{version: 2.5.1, url: '{url}'}}}}"
        ),
    );
    sandbox.run("render p.yaml").exits(0).prints(&["echo '2222"]);
    sandbox.run("lock p.yaml").exits(0);
    assert!(!sandbox.read("p.lock").contains("sesame"));
}

#[test]
fn tests_whose_labels_hide_a_value_match_by_that_value_in_any_order() {
    let sandbox = sweep("echo = $K", "repeats: 3, env: {K: VALUE}");
    let sweep = sandbox.read("s.yaml");
    let (top, entry) = sweep.trim_end_matches(']').split_once(" [").unwrap();
    for (folder, values) in [("a", &["10", "20"][..]), ("b", &["20", "10"]), ("c", &["20"])] {
        let entries = Vec::from_iter(values.iter().map(|value| entry.replace("VALUE", value)));
        sandbox.write("s.yaml", format!("{top} [{}]", entries.join(", ")));
        sandbox.run(&format!("run s.yaml -o {folder}")).exits(0);
    }
    sandbox.run("compare a b").exits(0).prints(&["2 unchanged"]);
    sandbox.run("compare c a").exits(0).prints(&["1 unchanged"]);
}

#[test]
fn a_token_shows_neither_in_a_labels_command_nor_in_an_error() {
    let plan = |sweep: &str| Sandbox::new().write("s.yaml", sweep).run("plan s.yaml --format csv");
    let entries =
        ["a", "b"].map(|word| format!("{{run: custom, name: it, command: {word} sesame-1}}"));
    let ended = plan(&format!("env: {{T: sesame-1}}\nbenchmarks: [{}]", entries.join(", ")));
    assert_eq!(ended.exits(0).csv()[1]["variant"], "command=b <hidden>");

    for mistake in [
        "env: {T: sesame}, timeout: x",
        "env: {T: sesame, BAD-NAME: 1}",
        "env: {T: sesame, T: sesame}",
        "env: {T: pa$sesame}",
        "env: {T=sesame}",
        "env: [T=sesame]",
        "envv: {T: sesame}",
    ] {
        let ended = plan(&format!("benchmarks: [{{run: fft/cpu, {mistake}}}]")).exits(2);
        assert!(
            ended.stderr.contains("s.yaml:1:") && !ended.stderr.contains("sesame"),
            "{ended:?}"
        );
    }
}
