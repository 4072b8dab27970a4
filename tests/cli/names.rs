//! What a user calls an image, a metric or a value never changes how it is read.

use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds, column};

/// Runs a benchmark that prints `NAME VALUE` for each metric, five times, into `folder`.
fn run_custom(sandbox: &Sandbox, folder: &str, metrics: &[(&str, &str, u32)]) {
    let script =
        metrics.iter().map(|(name, _, value)| format!("echo {name} $(({value} + RANDOM % 20))\n"));
    let patterns = metrics.iter().map(|(name, unit, _)| {
        format!(r"{name}: {{pattern: '^{name} (?<value>\d+)$', unit: {unit}}}")
    });
    let benchmark = format!(
        "{{run: custom, name: it, command: [bash, {:?}], metrics: {{{}}}}}",
        sandbox.path("it.sh"),
        Vec::from_iter(patterns).join(", ")
    );
    sandbox
        .write("it.sh", String::from_iter(script))
        .write(
            "s.yaml",
            format!("cluster: {{launcher: local}}\nrepeats: 5\nbenchmarks: [{benchmark}]"),
        )
        .run(&format!("run s.yaml -o {folder}"))
        .exits(0);
}

#[test]
fn a_custom_time_is_not_reported_as_the_custom_busbw() {
    let sandbox = Sandbox::new();
    for (folder, time) in [("old", 10_000), ("new", 20_000)] {
        run_custom(&sandbox, folder, &[("time", "us", time), ("busbw", "GB/s", 50_000)]);
    }
    let ended = sandbox.run("compare old new").exits(1).prints(&["time 100", " us, +100%"]);
    assert!(!ended.stdout.contains("-50%"), "{}", ended.stdout);
}

#[test]
fn a_custom_metric_that_is_named_like_a_workloads_part_is_in_the_summary() {
    let sandbox = Sandbox::new();
    run_custom(&sandbox, "run", &[("compute_time", "us", 7_000)]);
    assert_eq!(
        column(&sandbox.run("parse run --format csv").csv(), "compute_time", "unit"),
        ["us"; 5]
    );
    let summary = sandbox.run("parse run --summary --format json").exits(0).json();
    assert!((7_000.0..7_020.0).contains(&summary[0]["latency_us"].as_f64().unwrap()), "{summary}");
}

#[test]
fn images_that_are_named_like_numbers_stay_text_in_json() {
    let sandbox = Sandbox::new();
    made_up::run(&sandbox, "run", &["2.3", "2.30"].map(|name| (name, Launches::default())), "");
    let planned = sandbox.run("plan made-up.yaml -o other --format json").exits(0);
    let summary = sandbox.run("parse run --summary --format json").exits(0);
    for ended in [planned, summary] {
        assert_holds(&ended.json().to_string(), &[r#""image":"2.3""#, r#""image":"2.30""#]);
    }
}
