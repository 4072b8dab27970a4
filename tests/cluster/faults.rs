//! A two-image sweep on real Slurm comes through each fault with every step recorded exactly once.

use crate::parts::{APPTAINER, Slurm, two_small_images};
use crate::support::{Ended, assert_holds, send_ctrl_c, wait_until};

/// Says which image it is in, then does as `MODE` says. `wait` holds on until the file `go` exists.
const BENCHMARK: &str = r#"
[ "$SLURM_PROCID" != 0 ] || echo "$MODE" >>"$SHARED/launches"
echo "in $(cat /name) for $WHO with $OWN"
case $MODE in
    hang) sleep 600 ;;
    crash)
        # Without cgroups, a process that is forked while Slurm kills the step escapes and holds it open.
        settled=$SHARED/settled.$SLURM_STEP_ID
        if [ "$SLURM_PROCID" != 1 ]; then : >"$settled"; exec sleep 600; fi
        until [ -e "$settled" ]; do sleep 0.1; done
        kill -SEGV $$ ;;
    wait) [ "$SLURM_PROCID" != 0 ] || : >"$SHARED/waiting"; until [ -e "$SHARED/go" ]; do sleep 0.1; done ;;
esac
[ "$SLURM_PROCID" != 0 ] || echo "= 1"
"#;

/// The exit code when every step of such a sweep has run: one launch of each image rules out no loss.
const ALL_RAN: i32 = 3;

pub fn cluster_with_sweep(nodes: u32, cluster: &str, benchmark: &str) -> Slurm {
    let slurm = Slurm::start(nodes);
    let (images, shared) = (two_small_images().display(), slurm.root().display().to_string());
    slurm.write("it.sh", BENCHMARK).write(
        "s.yaml",
        format!(
            "cluster: {{{APPTAINER}, mounts: '{shared}:/shared', {cluster}}}
images: [{images}/old.sqsh, {images}/new.sqsh]
repeats: 1
env: {{SHARED: /shared, WHO: sweep}}
benchmarks:
  - {{run: custom, command: sh /shared/it.sh, metrics: {{t: {{pattern: '^= (?<value>.)', unit: us}}}}, {benchmark}}}"
        ),
    );
    slurm
}

fn waiting_sweep(nodes: u32) -> (Slurm, std::process::Child) {
    let slurm = cluster_with_sweep(nodes, "", "nodes: 2, env: {MODE: [first, wait, last]}");
    let child = slurm.start("run s.yaml -o run --format csv");
    wait_until("a step is under way", || slurm.path("waiting").exists());
    (slurm, child)
}

/// Each step has one record that counts, and its log is from its own image with the sweep's values.
#[track_caller]
pub fn assert_recorded_once(slurm: &Slurm, steps: usize) {
    let folders = slurm.list("run/steps");
    assert_eq!(folders.len(), steps);
    for step in folders {
        let files = slurm.list(&format!("run/steps/{step}"));
        let is_final = |file: &&String| {
            file.ends_with(".json")
                && !slurm.read(&format!("run/steps/{step}/{file}")).contains("interrupted")
        };
        let [record] = files.iter().filter(is_final).collect::<Vec<_>>()[..] else {
            panic!("{step}: {files:?}")
        };
        let log = slurm.read(&format!("run/steps/{step}/{}", record.replace("json", "log")));
        assert!(
            log.contains(&format!("in {} for sweep with image", step.split('.').nth(1).unwrap())),
            "{step}: {log}"
        );
    }
}

fn statuses(ended: &Ended) -> Vec<String> {
    ended.csv().iter().map(|record| record["status"].clone()).collect()
}

#[test]
fn a_hanging_step_and_a_crashing_rank_cost_only_their_steps() {
    let slurm =
        cluster_with_sweep(2, "", "nodes: 2, timeout: 12s, env: {MODE: [hang, crash, fine]}");
    let ended = slurm
        .run("run s.yaml -o run --format csv")
        .exits(1)
        .says(&["time-out of 12 s", "a rank crashed"]);
    assert_eq!(statuses(&ended), ["failed", "failed", "failed", "failed", "ok", "ok"]);
    assert_recorded_once(&slurm, 6);
    assert_eq!(slurm.jobs("%T"), ["COMPLETED"]);
}

#[test]
fn a_node_that_is_set_down_costs_nothing() {
    let (slurm, child) = waiting_sweep(4);
    let second_node = slurm.sh("scontrol show hostnames $(squeue -h -o %N) | tail -n 1");
    slurm.sh(&format!("scontrol update nodename={} state=down reason=test", second_node.trim()));
    slurm.write("go", "");
    let trouble = format!("trouble on {}: the node stopped answering", second_node.trim());
    assert_eq!(statuses(&Ended::of(child).exits(ALL_RAN).says(&[&trouble])), ["ok"; 6]);
    assert_recorded_once(&slurm, 6);
    assert_eq!(slurm.read("launches").matches("first").count(), 2);
}

#[test]
fn a_controller_restart_costs_nothing() {
    let (slurm, child) = waiting_sweep(2);
    // The gap is longer than the time for which a client keeps trying.
    slurm.sh("pid=$(<slurm/run/slurmctld.pid); kill $pid; while [ -e slurm/run/slurmctld.pid ] && kill -0 $pid 2>/dev/null; do sleep 0.1; done
              touch go; sleep 25; slurm/start-ctld >/dev/null 2>&1");
    assert_eq!(statuses(&Ended::of(child).exits(ALL_RAN).says(&["still trying"])), ["ok"; 6]);
    assert_recorded_once(&slurm, 6);
    assert_eq!(slurm.read("launches").lines().count(), 6);
}

#[test]
fn a_job_that_the_controller_forgot_is_submitted_again() {
    let slurm = cluster_with_sweep(2, "", "nodes: 2, env: {MODE: fine}");
    slurm.sh("scontrol update partition=main state=down");
    slurm.run("run s.yaml -o run --detach").exits(0);
    slurm.sh("kill -KILL $(<slurm/run/slurmctld.pid); sleep 1; rm -f slurm/state/job_state*; slurm/start-ctld >/dev/null 2>&1
              until scontrol update partition=main state=up; do sleep 0.2; done");
    // This job may be given the forgotten one's id.
    slurm.sh("sbatch --hold --wrap true");
    slurm.run("run run").exits(ALL_RAN);
    assert_recorded_once(&slurm, 2);
}

#[test]
fn after_scancel_a_second_run_does_only_what_is_missing() {
    let (slurm, child) = waiting_sweep(2);
    slurm.sh("scancel $(squeue -h -o %i)");
    Ended::of(child)
        .exits(2)
        .says(&["ended as CANCELLED", "`fabricbench run run` runs what is missing"]);
    assert_eq!(slurm.jobs("%T"), ["CANCELLED"]);
    assert_holds(&slurm.read("run/report.html"), &["Unfinished: 4 of 6 steps still to run"]);
    for command in ["compare run", "report run"] {
        slurm.run(command).exits(2).prints(&["Unfinished: 4 of 6 steps still to run"]);
    }
    assert_eq!(
        statuses(&slurm.write("go", "").run("run run --format csv").exits(ALL_RAN)),
        ["ok"; 6]
    );
    assert_recorded_once(&slurm, 6);
    assert_eq!(slurm.read("launches"), "first\nfirst\nwait\nwait\nwait\nlast\nlast\n");
}

#[test]
fn ctrl_c_detaches_and_cancel_stops() {
    let (slurm, child) = waiting_sweep(2);
    send_ctrl_c(&child);
    Ended::of(child).exits(2).says(&["return with `fabricbench run run`"]);
    let status = &slurm.run("status run --format csv").exits(0).csv()[0];
    assert_eq!([&status["state"], &status["finished"], &status["steps"]], ["running", "2", "6"]);
    slurm.sh("cp -r run copy");
    slurm.run("cancel copy").exits(0);
    assert_eq!(slurm.jobs("%T"), ["RUNNING"]);
    slurm.run("cancel run").exits(0).says(&["cancelled 1 job"]);
    wait_until("the job has ended", || slurm.jobs("%T") == ["CANCELLED"]);
}

#[test]
fn being_killed_at_any_moment_never_submits_twice() {
    let mut slurm = cluster_with_sweep(3, "", "nodes: [1, 2, 3], env: {MODE: [fine, wait]}");
    // The real sbatch, with a pause on each side in which to be killed.
    let slow = "#!/bin/sh\n[ $1 = --parsable ] || exec /usr/bin/sbatch \"$@\"\ncd $MARKS; touch before; sleep 1; /usr/bin/sbatch \"$@\" >/dev/null; touch after; sleep 1";
    slurm.write("slow/sbatch", slow).sh("chmod +x slow/sbatch");
    let (root, path) = (slurm.root().display().to_string(), slurm.sh("echo $PWD/slow:$PATH"));
    slurm.set_env("MARKS", &root);
    slurm.set_env("PATH", path.trim());
    for moment in ["run/.lock", "run/plan.json", "before", "after", "waiting"] {
        slurm.sh("rm -f before after");
        let mut child = slurm.start("run s.yaml -o run");
        wait_until(moment, || slurm.path(moment).exists());
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    let followers =
        ["run run", "run s.yaml -o run"].map(|command| slurm.start_saying(command, "resuming"));
    slurm.write("go", "");
    followers.into_iter().for_each(|follower| drop(Ended::of(follower).exits(ALL_RAN)));
    assert_recorded_once(&slurm, 12);
    assert_eq!(slurm.jobs("%T"), ["COMPLETED"; 3]);
    assert_eq!(slurm.read("launches").lines().count(), 12);
}

#[test]
fn a_node_that_can_not_read_an_image_causes_no_regression() {
    let slurm = cluster_with_sweep(4, "", "nodes: 2, env: {MODE: fine}");
    let images = two_small_images().display().to_string();
    slurm.sh(&format!("nsenter --mount -t $(<slurm/run/n2.pid) mount -t tmpfs tmpfs {images}"));
    slurm
        .run("run s.yaml -o run")
        .exits(ALL_RAN)
        .prints(&["trouble on n2: the node can't read an image"]);
    assert_recorded_once(&slurm, 2);
}

#[test]
fn an_image_that_is_replaced_under_a_job_is_never_measured() {
    let slurm = cluster_with_sweep(2, "", "nodes: 2, env: {MODE: fine}");
    let images = two_small_images().display().to_string();
    slurm.write("s.yaml", slurm.read("s.yaml").replace(&images, "."));
    slurm.sh(&format!("cp {images}/*.sqsh .; scontrol update partition=main state=down"));
    slurm.run("run s.yaml -o run --detach").exits(0);
    slurm.sh("cp old.sqsh new.sqsh; scontrol update partition=main state=up");
    wait_until("the job has ended", || slurm.jobs("%T") == ["FAILED"]);
    assert_eq!(slurm.read("launches"), "fine\n");
    slurm.run("run run").exits(2).says(&["new.sqsh has changed since this run was planned"]);

    slurm.sh(&format!("cp {images}/new.sqsh ."));
    slurm.run("run run").exits(ALL_RAN);
    assert_recorded_once(&slurm, 2);
}
