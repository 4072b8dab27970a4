//! `max_node_hours`, `--deadline` and `--cancel-on-exit`, by Slurm's own record of what was used.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::parts::Slurm;
use crate::support::{Ended, wait_until};

fn cluster(nodes: u32, top: &str, benchmarks: &str) -> Slurm {
    let slurm = Slurm::start(nodes);
    slurm.write("s.yaml", format!("{top}\nbenchmarks: [{benchmarks}]"));
    slurm
}

fn node_seconds(slurm: &Slurm) -> u64 {
    wait_until("the queue is empty", || slurm.sh("squeue -h").is_empty());
    let jobs = slurm.sh("SLURM_TIME_FORMAT=%s squeue -h --states=all -o '%D %S %e'");
    let used = |line: &str| {
        let numbers = Vec::from_iter(line.split(' ').map(|word| word.parse::<u64>().unwrap()));
        numbers[0] * (numbers[2] - numbers[1])
    };
    jobs.lines().map(used).sum()
}

/// For each test, in the order of the sweep.
fn finished_repeats(slurm: &Slurm, run: &str) -> Vec<u64> {
    let rows = slurm.run(&format!("parse {run} --summary --format csv")).csv();
    rows.iter().map(|row| row["runs"].parse().unwrap()).collect()
}

const THREE_TESTS: &str = "{run: custom, name: a, command: [sleep, 1], nodes: [1, 2]}, {run: custom, name: b, command: [sleep, 2], nodes: 2}";

#[test]
fn too_small_a_budget_ends_within_it_with_first_repeats_first_and_more_goes_on() {
    // That is 90 node-seconds, and each of the 12 repeats takes over 7.
    let slurm = cluster(3, "repeats: 12\nmax_node_hours: 0.025", THREE_TESTS);
    let ended = slurm.run("run s.yaml").exits(2).says(&[
        "at most 0.025 node-hours (the budget)",
        "all tests get 1 repeat before any gets more",
        "the budget leaves no room for",
        "of 12 repeats done: custom/",
        "--max-node-hours N",
        "Unfinished",
    ]);
    let (used, repeats) = (node_seconds(&slurm), finished_repeats(&slurm, "runs/s"));
    assert!(used <= 90, "{used}: {}", ended.stderr);
    let (min, max) = (repeats.iter().min().unwrap(), repeats.iter().max().unwrap());
    assert!(repeats.len() == 3 && *min >= 1 && *max < 12, "{repeats:?}: {}", ended.stderr);

    // The spent run is over. Only more node-hours take it up again.
    slurm.run("plan s.yaml -o other").exits(0).prints(&["(by earlier runs)"]);
    slurm.run("run runs/s --max-node-hours 0.001").exits(2).says(&["no room"]);
    assert_eq!(node_seconds(&slurm), used);
    slurm.run("run runs/s --max-node-hours 1").exits(0).says(&["36 steps ran"]);
}

#[test]
fn a_step_that_hangs_is_cut_at_the_budget_though_no_one_follows_and_is_no_failure() {
    let slurm =
        cluster(2, "max_node_hours: 0.01", "{run: custom, command: [sleep, 500], nodes: 2}");
    slurm.run("run s.yaml --detach").exits(0);
    assert!((20..=36).contains(&node_seconds(&slurm)));
    slurm.run("run runs/s").exits(2).says(&["0 of 1 repeat done", "Unfinished: 1 of 1 step"]);
    assert_eq!(slurm.jobs("%i").len(), 1);
    // Tomorrow's run is a new one, and so is one with plain sbatch.
    slurm.run("run s.yaml --detach").exits(0).says(&["starting a new run in runs/s-2"]);
    slurm.run("cancel runs/s-2").exits(0);
    slurm.run("plan s.yaml -o plain").exits(0);
    let before = node_seconds(&slurm);
    slurm.sh("sbatch plain/scripts/2n-01.sbatch");
    assert!(node_seconds(&slurm) - before <= 36);
}

#[test]
fn a_script_has_its_share_only_once_and_of_the_budget_as_it_now_is() {
    let slurm = cluster(1, "", "{run: custom, command: [sleep, 500]}");
    slurm.run("run s.yaml -o run --detach").exits(0);
    wait_until("its step runs", || !slurm.list("run/steps").is_empty());
    slurm.run("run run --max-node-hours 0.007").exits(2).says(&["may use more than this budget"]);
    slurm.run("cancel run").exits(0);
    node_seconds(&slurm);
    // That is 25 node-seconds.
    slurm.run("run run --max-node-hours 0.007").exits(2).says(&["no room"]);
    let before = node_seconds(&slurm);
    slurm.sh("sbatch run/scripts/1n-01.sbatch");
    // Slurm counts the start of a script, which takes longer on a busy machine.
    let used = node_seconds(&slurm);
    assert!(before <= 25 && used <= 35, "{before}, {used}");
}

#[test]
fn a_deadline_ends_running_and_waiting_jobs() {
    let slurm = cluster(2, "", "{run: custom, command: [sleep, 500], nodes: [1, 2]}");
    slurm.sh("salloc -w n2 --exclusive --no-shell");
    let start = Instant::now();
    slurm
        .run("run s.yaml -o run --deadline 12s")
        .exits(2)
        .says(&["stopped after 0.00", "the deadline leaves no room for 2 more steps"]);
    assert!(start.elapsed() >= Duration::from_secs(11));
    wait_until("only the other job is left", || slurm.sh("squeue -h -o %i") == "1\n");
    assert_eq!(slurm.jobs("%T")[2], "CANCELLED");
    slurm.run("status run").exits(0);
}

#[test]
fn the_jobs_of_a_cancelled_ci_job_are_cancelled_however_it_is_ended() {
    let slurm = cluster(1, "", "{run: custom, command: [sleep, 500]}");
    for (at, signal) in [Signal::TERM, Signal::INT, Signal::KILL].into_iter().enumerate() {
        let run = slurm.start("run s.yaml -o run --cancel-on-exit");
        wait_until("its job runs", || {
            slurm.jobs("%T").get(at).is_some_and(|state| state == "RUNNING")
        });
        kill_process(Pid::from_child(&run), signal).unwrap();
        let ended = Ended::of(run);
        if signal != Signal::KILL {
            ended.exits(2).says(&["cancelled 1 job"]);
        }
        wait_until("its job is cancelled", || slurm.jobs("%T")[at] == "CANCELLED");
    }
    slurm.write("two.yaml", "cluster: {exclusive: false}\nbenchmarks: [{run: custom, name: a, timeout: 7h, command: [sleep, 500]}, {run: custom, name: b, timeout: 7h, command: [sleep, 500]}]");
    slurm.run("plan two.yaml -o two").exits(0);
    slurm.run("run two --only a --detach").exits(0);
    for (at, signal) in [(4, Signal::TERM), (5, Signal::KILL)] {
        let run = slurm.start("run two --only b --cancel-on-exit");
        wait_until("its job is queued", || slurm.jobs("%T").len() > at);
        kill_process(Pid::from_child(&run), signal).unwrap();
        Ended::of(run);
        wait_until("its job is cancelled", || slurm.jobs("%T")[at] == "CANCELLED");
        assert_ne!(slurm.jobs("%T")[3], "CANCELLED");
    }
    slurm.run("cancel two").exits(0).says(&["cancelled 1 job"]);
    slurm.write("quick.yaml", "benchmarks: [{run: custom, command: 'true'}]");
    slurm.run("run quick.yaml -o quick --cancel-on-exit").exits(0);
    assert!(!slurm.path("quick/cancelled").exists());
}
