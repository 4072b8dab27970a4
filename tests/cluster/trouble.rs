//! Faults as a real cluster has them: Slurm learns of them late, or never. None is the benchmark's.

use std::process::Child;

use crate::parts::Slurm;
use crate::support::{Ended, FABRICBENCH, assert_holds, wait_until};

/// The second launch, which is the second image's, waits on every node until the file `go` exists.
const BENCHMARK: &str = r#"
cd ..
[ "$SLURM_PROCID" != 0 ] || echo "$WHO $SLURM_JOB_NODELIST" >>launches
if [ $WHO = new ] && [ ! -e go ]; then
    echo "$PPID $$" >"waiting.$SLURMD_NODENAME"
    until [ -e go ]; do sleep 0.1; done
fi
[ ! -e "full.$SLURMD_NODENAME" ] || { mount -o remount,size=1m /dev/shm; cat /dev/zero >/dev/shm/filler; exit; }
[ ! -e "broken.$SLURMD_NODENAME" ] || exit 1
[ "$SLURM_PROCID" != 0 ] || echo "= 1"
"#;
/// The exit code when every step has run: two launches of each image rule out no loss.
const ALL_RAN: i32 = 3;

fn cluster_with_sweep(nodes: u32, settings: &str, cluster: &str, timeout: &str) -> Slurm {
    let slurm = Slurm::with_settings(nodes, settings);
    slurm.write("it.sh", BENCHMARK).write(
        "s.yaml",
        format!(
            "cluster: {{gpus_per_node: 4, {cluster}}}
images: {{old: {{env: {{WHO: old}}}}, new: {{env: {{WHO: new}}}}}}
repeats: 2
timeout: {timeout}
benchmarks: [{{run: custom, command: sh ../it.sh, nodes: 2, metrics: {{t: {{pattern: '^= (?<value>.)', unit: us}}}}}}]"
        ),
    );
    slurm
}

fn wait_for_second_launch(slurm: &Slurm) {
    let has_written = |node| slurm.path(node).metadata().is_ok_and(|file| file.len() > 0);
    wait_until("both ranks wait", || has_written("waiting.n1") && has_written("waiting.n2"));
}

fn start_and_wait(slurm: &Slurm) -> Child {
    let child = slurm.start("run s.yaml -o run --format csv");
    wait_for_second_launch(slurm);
    child
}

/// Each step has one result, and none of them is a failure.
#[track_caller]
fn assert_no_blame(slurm: &Slurm, child: Child, trouble: &str) {
    let ended = Ended::of(child);
    assert!(matches!(ended.code, Some(0 | ALL_RAN)), "{ended:?}");
    assert_eq!(
        Vec::from_iter(ended.says(&[trouble]).csv().iter().map(|row| &row["status"])),
        ["ok"; 4]
    );
    let report = slurm.run("report run").prints(&[trouble]);
    assert!(!report.stdout.contains("failed"), "{report:?}");
}

/// The first repeat is made whole again on nodes that leave out n2.
#[track_caller]
fn assert_moved_off_n2(slurm: &Slurm) {
    let launches = slurm.read("launches");
    let elsewhere = launches.lines().last().unwrap().strip_prefix("old ").unwrap();
    assert!(!slurm.sh(&format!("scontrol show hostnames '{elsewhere}'")).contains("n2"));
    assert_eq!(
        launches,
        format!(
            "old n[1-2]\nnew n[1-2]\nold {elsewhere}\nnew {elsewhere}\nnew {elsewhere}\nold {elsewhere}\n"
        )
    );
}

#[test]
fn a_node_that_dies_before_slurm_notices_is_left_for_others() {
    let slurm = cluster_with_sweep(4, "", "", "10s");
    let child = start_and_wait(&slurm);
    slurm.sh("kill -KILL $(<slurm/run/n2.pid) $(<waiting.n2); touch go");
    assert_no_blame(&slurm, child, "trouble on n2: the node stopped answering");
    assert_moved_off_n2(&slurm);
    slurm.sh("slurm/start-node n2 >/dev/null 2>&1");
}

#[test]
fn a_step_that_can_not_be_killed_is_its_nodes_fault() {
    let slurm = cluster_with_sweep(4, "UnkillableStepTimeout=2", "", "8s");
    let child = start_and_wait(&slurm);
    slurm.sh("read -r stepd _ <waiting.n2; kill -STOP $stepd; touch go");
    assert_no_blame(&slurm, child, "trouble on n2: a step could not be killed");
    assert_moved_off_n2(&slurm);
    slurm.sh("read -r stepd _ <waiting.n2; kill -CONT $stepd || true");
}

#[test]
fn a_job_that_no_one_follows_leaves_a_node_whose_gpus_are_gone() {
    let mut slurm = cluster_with_sweep(4, "", "", "60s");
    // A stand-in for nvidia-smi, which exits with 15 once a GPU has fallen off the bus.
    let stand_in = format!(
        "#!/bin/sh\n[ ! -e {}/broken.$SLURMD_NODENAME ] || exit 15",
        slurm.root().display()
    );
    slurm.write("bin/nvidia-smi", stand_in).sh("chmod +x bin/*");
    slurm.set_env("PATH", slurm.sh("echo $PWD/bin:$PATH").trim());
    slurm.run("run s.yaml -o run --detach").exits(0);
    wait_for_second_launch(&slurm);
    slurm.sh("touch broken.n2 go");
    wait_until("the job has requeued itself", || slurm.jobs("%T %x") == ["PENDING n2"]);
    // Slurm holds a requeued job back for two minutes.
    slurm.sh("sleep 2; scontrol update job=$(squeue -h -o %i) starttime=now");
    wait_until("the job has ended", || slurm.jobs("%T") == ["COMPLETED"]);
    slurm.run("status run").exits(0).says(&["trouble on n2: nvidia-smi fails"]);
    assert_moved_off_n2(&slurm);
}

#[test]
fn a_node_whose_own_disk_is_full_is_left_for_others() {
    let slurm = cluster_with_sweep(4, "", "", "60s");
    let child = start_and_wait(&slurm);
    slurm.sh("touch full.n2 go");
    assert_no_blame(&slurm, child, "trouble on n2: the node's /tmp or /dev/shm is full");
    assert_moved_off_n2(&slurm);
}

#[test]
fn a_node_that_loses_the_shared_disk_is_left_for_others() {
    let slurm = cluster_with_sweep(4, "", "", "60s");
    let child = start_and_wait(&slurm);
    // Each of the tests' nodes has mounts of its own.
    slurm.sh(
        "nsenter --mount -t $(<slurm/run/n2.pid) mount -t tmpfs tmpfs $PWD/run; touch broken.n2 go",
    );
    assert_no_blame(&slurm, child, "trouble on n2: the node can't see or write to the run folder");
    assert_moved_off_n2(&slurm);
}

#[test]
fn a_node_failure_after_which_srun_exits_with_0_is_no_result() {
    let mut slurm = cluster_with_sweep(2, "", "", "60s");
    // A stand-in for what the real srun does about half of the time when its job's first node is set down.
    let once = "case $* in *WHO=new*) ! mkdir ../once || { echo 'srun: error: Node failure on n1'; exit 0; } ;; esac";
    slurm
        .write("bin/srun", format!("#!/bin/sh\n{once}\nexec /usr/bin/srun \"$@\""))
        .sh("chmod +x bin/*; touch go");
    slurm.set_env("PATH", slurm.sh("echo $PWD/bin:$PATH").trim());
    assert_no_blame(
        &slurm,
        slurm.start("run s.yaml -o run --format csv"),
        "Slurm could not start a step",
    );
}

#[test]
fn a_hang_stays_a_hang_while_someone_looks_into_the_job() {
    let slurm = cluster_with_sweep(2, "UnkillableStepTimeout=2", "", "8s");
    slurm.write("s.yaml", slurm.read("s.yaml").replace("repeats: 2", "repeats: 1"));
    let child = start_and_wait(&slurm);
    slurm.sh("srun --jobid=$(squeue -h -o %i) --overlap -N1 -n1 sleep 600 >/dev/null 2>&1 &");
    let ended = Ended::of(child).exits(1).says(&["it hung"]);
    assert!(!ended.stderr.contains("trouble"), "{ended:?}");
    assert_eq!(slurm.read("launches").lines().count(), 2);
}

#[test]
fn an_nvidia_smi_that_never_worked_hides_no_crash() {
    let mut slurm = cluster_with_sweep(2, "", "", "60s");
    slurm.write("bin/nvidia-smi", "#!/bin/sh\nexit 9").sh("chmod +x bin/*");
    slurm.set_env("PATH", slurm.sh("echo $PWD/bin:$PATH").trim());
    let child = start_and_wait(&slurm);
    slurm.sh("touch broken.n2 go");
    Ended::of(child).exits(1).says(&["3 of 4 steps failed"]);
}

#[test]
fn preemption_with_a_grace_time_is_no_failure() {
    let settings = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL";
    let slurm = cluster_with_sweep(2, settings, "partition: low, gres: false", "60s");
    slurm.sh("scontrol create PartitionName=low Nodes=ALL PriorityTier=1 GraceTime=60
              scontrol create PartitionName=high Nodes=ALL PriorityTier=9");
    let child = start_and_wait(&slurm);
    slurm.sh("sbatch -p high -N2 --exclusive -o /dev/null --wrap \"touch $PWD/go\"");
    assert_no_blame(&slurm, child, "the job was preempted");
    assert_eq!(slurm.read("launches").lines().count(), 5);
}

#[test]
fn a_suspension_lies_inside_no_measured_time() {
    let slurm = cluster_with_sweep(2, "", "", "60s");
    let child = start_and_wait(&slurm);
    slurm.sh("job=$(squeue -h -o %i); scontrol suspend $job; sleep 3; scontrol resume $job; sleep 3; touch go");
    assert_no_blame(&slurm, child, "the job was suspended");
    assert_eq!((slurm.read("launches").lines().count(), slurm.jobs("%T").len()), (5, 1));
}

#[test]
fn a_disk_that_is_full_for_a_while_costs_one_attempt() {
    let sandbox = crate::parts::sandbox();
    let fill = "[ -e ../../once ] || { : >../../once; cat /dev/zero >../filler; (sleep 3; rm ../filler) >/dev/null 2>&1 & }";
    let benchmark = "{run: custom, command: sh ../../it.sh, metrics: {t: {pattern: '^= (?<value>.)', unit: us}}}";
    sandbox
        .write("it.sh", format!("echo = 1; {fill}; yes '' | head -n 9000; echo = 2"))
        .write("disk/.keep", "");
    sandbox.write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{benchmark}]"));
    let script = format!(
        "mount -t tmpfs -o size=2m tmpfs disk; {FABRICBENCH} run s.yaml -o disk/run && cat disk/run/steps/*/2.log"
    );
    let ended = Ended::of(sandbox.command("unshare", "--mount sh -c").arg(script).spawn().unwrap());
    ended.exits(0).says(&["as on a full disk"]).prints(&["= 1\n", "= 2\n"]);
}

#[test]
fn a_teammate_follows_a_run_and_submits_nothing_twice() {
    let slurm = cluster_with_sweep(4, "", "", "60s");
    slurm.run("run s.yaml -o run --detach").exits(0);
    wait_for_second_launch(&slurm);
    slurm.sh(&format!("cp {FABRICBENCH} ."));
    let as_teammate = |arguments: &str| {
        let words = format!("--reuid=65534 --regid=65534 --clear-groups ./fabricbench {arguments}");
        slurm.command("setpriv", &words).spawn().unwrap()
    };
    assert_eq!(
        Ended::of(as_teammate("status run --format csv")).exits(0).csv()[0]["state"],
        "running"
    );
    Ended::of(as_teammate("run run --detach")).exits(0).says(&["you can't write to run"]);
    slurm.sh("chmod -R a+rwX run");
    Ended::of(as_teammate("run run --detach")).exits(0);
    slurm.sh("chmod -R go-w run");
    let watcher = as_teammate("run run");
    slurm.write("go", "");
    assert!(matches!(Ended::of(watcher).code, Some(0 | ALL_RAN)));
    assert_eq!((slurm.read("launches").lines().count(), slurm.jobs("%T").len()), (4, 1));
}

#[test]
fn a_copy_of_a_run_folder_runs_beside_the_original() {
    let slurm = cluster_with_sweep(4, "", "", "60s");
    slurm.run("plan s.yaml -o run").exits(0);
    slurm.sh("cp -a run copy");
    ["run", "copy"]
        .iter()
        .for_each(|folder| drop(slurm.run(&format!("run {folder} --detach")).exits(0)));
    wait_until("both jobs run", || {
        ["waiting.n2", "waiting.n4"].iter().all(|file| slurm.path(file).exists())
    });
    slurm.sh("mv run moved; mv copy moved-copy");
    slurm.run("cancel moved-copy").exits(0).says(&["cancelled 1 job"]);
    wait_until("only the copy's has ended", || slurm.jobs("%T") == ["RUNNING", "CANCELLED"]);
}

#[test]
fn a_full_queue_is_waited_out_and_holds_up_no_signal() {
    let slurm = cluster_with_sweep(2, "MaxJobCount=2", "", "60s");
    slurm.sh("sbatch --hold --wrap true");
    let errors = std::fs::File::create(slurm.path("errors")).unwrap();
    let child = slurm.command(FABRICBENCH, "run s.yaml -o run").stderr(errors).spawn().unwrap();
    wait_until("it says why it waits", || slurm.read("errors").contains("queue has no room"));
    slurm.run("cancel run").exits(0);
    Ended::of(child).exits(2);
    assert_eq!(slurm.jobs("%T").len(), 1);
}

#[test]
fn a_call_that_hangs_yields_to_a_signal() {
    let mut slurm = cluster_with_sweep(1, "", "", "60s");
    slurm.write("bin/squeue", "#!/bin/sh\necho $$ >hanging; exec sleep 600").sh("chmod +x bin/*");
    slurm.set_env("PATH", slurm.sh("echo $PWD/bin:$PATH").trim());
    let child = slurm.start("run s.yaml -o run");
    wait_until("squeue hangs", || {
        slurm.path("hanging").metadata().is_ok_and(|file| file.len() > 0)
    });
    slurm.sh(&format!("kill {}", child.id()));
    let ended = Ended::of(child).exits(2).says(&["return with `fabricbench run run`"]);
    assert!(!ended.stderr.contains("no answer"), "{ended:?}");
    wait_until("it has been ended", || {
        slurm.sh("grep -s 'S (sleeping)' /proc/$(<hanging)/status || true").is_empty()
    });
}

#[test]
fn a_folder_that_the_nodes_do_not_share_is_named() {
    // Each of the tests' nodes has a /dev/shm of its own.
    let (slurm, unshared) =
        (cluster_with_sweep(4, "", "", "60s"), tempfile::tempdir_in("/dev/shm").unwrap());
    let folder = unshared.path().join("run");
    let doctor = slurm.start(&format!("doctor s.yaml --cluster -o {folder:?} --format csv"));
    slurm
        .run(&format!("run s.yaml -o {folder:?}"))
        .exits(2)
        .says(&["on a file system that they share"]);
    assert_holds(&Ended::of(doctor).exits(1).stdout, &["run folder,problem,the nodes can't see"]);
}
