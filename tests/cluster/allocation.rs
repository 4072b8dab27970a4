//! Runs inside `salloc` or a batch job, on real Slurm.

use crate::parts::{METRICS, Slurm};
use crate::support::{Ended, assert_holds, send_ctrl_c, wait_until};

/// Each step notes its nodes and its GPUs. One takes `PAUSE` seconds.
fn cluster(nodes: u32, top: &str, keys: &str) -> Slurm {
    let slurm = Slurm::start(nodes);
    let script = "echo $SLURMD_NODENAME gpus=$CUDA_VISIBLE_DEVICES; sleep ${PAUSE:-0}; [ $SLURM_PROCID != 0 ] || echo = 9";
    let benchmark = format!(
        "{{run: custom, name: it, command: [sh, -c, '{script}'], efa: false, {METRICS}, {keys}}}"
    );
    slurm.write("s.yaml", format!("{top}\nbenchmarks: [{benchmark}]"));
    slurm
}

fn within(slurm: &Slurm, launcher: &str, arguments: &str) -> Ended {
    slurm.paste(&format!("{launcher} fabricbench {arguments}"))
}

fn hosts_by_nodes(slurm: &Slurm, run: &str) -> Vec<(String, String)> {
    let rows = slurm.run(&format!("parse {run} --format csv")).exits(0).csv();
    rows.iter().map(|row| (row["nodes"].clone(), row["hosts"].clone())).collect()
}

#[test]
fn a_run_uses_the_allocation_and_records_only_the_nodes_of_each_step() {
    let slurm = cluster(4, "cluster: {gpus_per_node: 4}", "nodes: [1, 3, 4]");
    // A shell that is itself a step holds every CPU, and --gpus counts the GPUs of all nodes.
    let launchers = [
        "salloc -N4 --exclusive",
        "salloc -N4 --gpus=16",
        "salloc -N4 --exclusive srun -N1 -n1",
        "sbatch --wait -N4 --exclusive -o batch.out --wrap",
    ];
    for (at, launcher) in launchers.into_iter().enumerate() {
        let said = match launcher.starts_with("sbatch") {
            true => {
                slurm.paste(&format!("{launcher} 'fabricbench run s.yaml -o run{at}'")).exits(0);
                slurm.read("batch.out")
            }
            false => within(&slurm, launcher, &format!("run s.yaml -o run{at}")).exits(0).stderr,
        };
        assert_holds(
            &said,
            &[&format!("running in allocation {} (n[1-4])", at + 1), "started 3n-01 on n[2-4]"],
        );
        let expected =
            [("1", "n1"), ("3", "n[2-4]"), ("4", "n[1-4]")].map(|(a, b)| (a.into(), b.into()));
        assert_eq!(hosts_by_nodes(&slurm, &format!("run{at}")), expected);
        let log = slurm.sh(&format!("grep -v ^srun: run{at}/steps/*.3x1.*/1.log | sort"));
        assert_eq!(log, "= 9\nn2 gpus=0,1,2,3\nn3 gpus=0,1,2,3\nn4 gpus=0,1,2,3\n");
    }
    assert_eq!(slurm.jobs("%i").len(), launchers.len());
}

#[test]
fn a_test_without_gpus_runs_on_a_part_of_an_allocation_that_has_them() {
    let slurm = cluster(2, "", "nodes: 1");
    within(&slurm, "salloc -N2 --gpus=8", "run s.yaml -o run")
        .exits(0)
        .says(&["other jobs can share its nodes"]);
    within(&slurm, "salloc -N2 --exclusive", "doctor s.yaml --cluster")
        .prints(&["would be running in allocation 2"]);
    assert_eq!(slurm.jobs("%i"), ["1", "2"]);
}

#[test]
fn an_allocation_that_will_not_do_is_named_with_the_reason() {
    let slurm = cluster(3, "cluster: {gpus_per_node: 4}", "nodes: 2");
    let submitted = within(&slurm, "salloc -N1 --exclusive", "run s.yaml -o run").exits(0);
    submitted.says(&[
        "submitting to the queue",
        "a test needs 2 nodes, and it has 1",
        "submitted 2n-01",
    ]);
    let refused = within(&slurm, "salloc -N2 --gres=gpu:1", "run s.yaml -o other --in-allocation");
    refused.exits(2).says(&["needs 2 nodes with 4 GPUs, and it has 0"]);
    slurm.run("run s.yaml -o other --in-allocation").exits(2).says(&["in no running allocation"]);

    slurm.write("one.yaml", "benchmarks: [{run: custom, command: 'true'}]");
    within(&slurm, "salloc -N1 --exclusive", "run one.yaml --submit")
        .exits(0)
        .says(&["submitted 1n-01"]);
    let busy = "salloc -N1 --exclusive bash -c 'srun -J training sleep 200 & until squeue -hs | grep -q training; do sleep 0.1; done; \"$@\"; code=$?; kill $!; exit $code' -";
    within(&slurm, busy, "run one.yaml")
        .exits(0)
        .says(&["the step `training` is running in it", "submitted 1n-01"]);
}

#[test]
fn jobs_that_wait_behind_the_allocation_are_taken_into_it() {
    let slurm = cluster(2, "", "nodes: 2");
    let both = "salloc -N2 --exclusive sh -c 'fabricbench run s.yaml -o run --detach && fabricbench run run'";
    slurm.paste(both).exits(0).says(&[
        "submitted 2n-01",
        "took 1 job out of the queue",
        "started 2n-01",
    ]);
    assert_eq!(slurm.jobs("%T")[1], "CANCELLED");
}

#[test]
fn it_stops_before_the_allocation_ends_and_the_rest_is_resumed() {
    let slurm = cluster(1, "repeats: 40\npass_env: [PAUSE]", "");
    let state = "$(squeue -h -o %T -j $SLURM_JOB_ID)";
    let line = format!(
        "PAUSE=2 salloc -N1 --exclusive -t 1 sh -c 'fabricbench run s.yaml -o run; echo $? {state}'"
    );
    let ended = slurm.paste(&line).prints(&["2 RUNNING"]);
    let ended = ended.says(&[
        "the end of the allocation leaves no room for",
        "of 40 repeats done",
        "`fabricbench run run` runs",
    ]);
    assert!(!ended.stderr.contains("trouble"), "{}", ended.stderr);
    slurm.paste("PAUSE=0 fabricbench run run").exits(0).says(&["40 steps ran"]);
}

#[test]
fn a_run_in_an_allocation_is_seen_and_stopped_from_outside_and_the_allocation_stays() {
    let mut slurm = cluster(1, "", "env: {PAUSE: 200}");
    slurm.sh("salloc -N1 --exclusive --no-shell");
    let outside = slurm.env.clone();
    for by_ctrl_c in [true, false] {
        slurm.set_env("SLURM_JOB_ID", "1");
        slurm.set_env("SLURM_JOB_NODELIST", "n1");
        let run = slurm.start("run s.yaml -o run");
        slurm.sandbox_mut().env = outside.clone();
        wait_until("the step runs", || slurm.sh("squeue -hs -o %j").contains("fabricbench-step"));
        assert_eq!(slurm.run("status run --format csv").exits(0).csv()[0]["state"], "running");
        match by_ctrl_c {
            true => send_ctrl_c(&run),
            false => _ = slurm.run("cancel run").exits(0).says(&["cancelled 1 job"]),
        }
        Ended::of(run).exits(2).says(&["Unfinished"]);
        wait_until("the step has gone", || slurm.sh("squeue -hs").is_empty());
        assert_eq!(slurm.jobs("%T"), ["RUNNING"]);
    }
}

#[test]
fn a_script_under_plain_bash_takes_only_its_nodes_and_refuses_too_few() {
    let slurm = cluster(3, "", "nodes: 2");
    slurm.run("plan s.yaml -o run").exits(0);
    let small = slurm.paste("salloc -N1 --exclusive bash run/scripts/2n-01.sbatch");
    small.exits(2).prints(&["this job needs 2 nodes, and its allocation has only n"]);
    assert!(slurm.list("run/steps").is_empty());
    slurm.paste("salloc -N3 --exclusive bash run/scripts/2n-01.sbatch").exits(0);
    assert_eq!(hosts_by_nodes(&slurm, "run"), [("2".into(), "n[1-2]".into())]);
}
