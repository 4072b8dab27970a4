//! `nodes` and `each-node` on real Slurm. The benchmarks are stand-ins: scripts that print a time by the node that
//! they find, since two cores have no steady time to give.

use crate::browser::Browser;
use crate::parts::{METRICS, Slurm};
use crate::support::{assert_holds, wait_until};

#[test]
fn nodes_names_the_slow_and_the_failing_node_of_eight_and_otherwise_none() {
    let slurm = Slurm::start(8);
    // Pairs under two switches take 52% to 58% longer, whatever the noise, which is no fault.
    let script = r#"((SLURM_PROCID == 0)) || exit 0
        read -r -d '' a b < <(scontrol show hostnames)
        time=$((1000 + RANDOM % 20))
        (((${a#n} + 1) / 2 == (${b#n} + 1) / 2)) || time=$((time * 155 / 100))
        [[ $a != "$SLOW" && $b != "$SLOW" ]] || time=$((time * 6 / 5))
        [[ $a != "$BROKEN" && $b != "$BROKEN" ]] && echo "= $time""#;
    slurm.write("pair.sh", script);
    let check = |folder: &str, slow: &str, broken: &str| {
        let benchmark = format!(
            "{{run: custom, command: [bash, {}], nodes: 2, {METRICS}}}",
            slurm.path("pair.sh").display()
        );
        let sweep = format!(
            "repeats: 3\nenv: {{SLOW: {slow}, BROKEN: {broken}}}\nbenchmarks: [{benchmark}]"
        );
        slurm.write("s.yaml", sweep).run(&format!("nodes s.yaml -o {folder}"))
    };
    let ended = check("healthy", "none", "none")
        .exits(0)
        .prints(&["No slow or failing node among 8", "take +5"]);
    assert!(!ended.stdout.contains("--exclude") && slurm.jobs("%N").len() == 8);

    let ended = check("slow", "n5", "none").exits(1).prints(&[
        "1 slow node among 8",
        "n5 is slow: +",
        "with n6",
    ]);
    assert!(ended.stdout.ends_with("\n--exclude=n5\n"), "{}", ended.stdout);
    let jobs = slurm.jobs("%N").len();
    assert_eq!(check("slow", "n5", "none").stdout, ended.stdout);
    assert_eq!(slurm.jobs("%N").len(), jobs);
    assert_eq!(slurm.run("report slow --format json").exits(1).json()["nodes"][4]["state"], "slow");
    let mut page = Browser::open(&slurm.path("slow/report.html"));
    assert_eq!(
        (page.texts(".tile").len(), page.texts(".tile.regressed")),
        (8, vec![" n5 (slow)".to_owned()])
    );
    assert_eq!(page.texts("#nodes h3")[2], "leaf3");

    assert_eq!(slurm.sh("sinfo --noheader --states=drain,down --format=%N").trim(), "");
    slurm.sh("scontrol update nodename=n8 state=drain reason=test");
    check("failing", "none", "n2").exits(1).prints(&[
        "1 failing node, 1 untested node among 8",
        "n8 (drain)",
        "--exclude=n2\n",
    ]);
    slurm.run("nodes s.yaml --nodelist n[1-9]").exits(2).says(&["has no node n9"]);
}

#[test]
fn a_node_that_leaves_during_a_node_check_is_named_and_holds_nothing_up() {
    let slurm = Slurm::start(4);
    let drain = "[sh, -c, 'test $SLURMD_NODENAME != n3 || ! scontrol update nodename=n3 state=drain reason=test']";
    slurm.write("s.yaml", format!("benchmarks: [{{run: custom, command: {drain}, nodes: 2}}]"));
    let ended = slurm.run("nodes s.yaml -o out").exits(1).says(&["so it is in no more pairs"]);
    ended.prints(&["1 failing node among 4", "--exclude=n3\n"]);
    assert!(!slurm.jobs("%T").contains(&"PENDING".to_owned()));
    slurm.run("nodes s.yaml -o out --nodelist n[1-3]").exits(2).says(&["of other nodes"]);

    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'false', nodes: 2}]");
    slurm.run("nodes s.yaml").exits(2).says(&["failed on every pair"]);
    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'true', nodes: 2}]");
    let ended = slurm.run("nodes s.yaml").exits(3).says(&["runs/nodes-2"]);
    ended.prints(&["1 untested node among 4", "n3 (drain)"]);
}

#[test]
fn a_node_that_is_drained_in_the_last_round_is_named_though_its_pairs_passed() {
    let slurm = Slurm::start(4);
    let launches = slurm.path("launches").display().to_string();
    let script = format!(
        "test $SLURMD_NODENAME = n3 || exit 0
        echo >>{launches}
        test $(wc -l <{launches}) -lt 3 || scontrol update nodename=n3 state=drain reason=test"
    );
    let script = slurm.write("it.sh", script).path("it.sh").display().to_string();
    slurm.write(
        "s.yaml",
        format!("benchmarks: [{{run: custom, command: [sh, {script}], nodes: 2}}]"),
    );
    let ended = slurm.run("nodes s.yaml").exits(1);
    ended.prints(&["1 failing node among 4", "out of service during the check", "--exclude=n3\n"]);
    assert!(!slurm.jobs("%T").contains(&"CANCELLED".to_owned()));
}

#[test]
fn nodes_takes_the_slowest_ranks_time() {
    let slurm = Slurm::start(3);
    // The stand-in for nccl-tests only shows its flags.
    slurm.write("all_reduce_perf", "#!/bin/sh\necho \"$@\"").sh("chmod +x all_reduce_perf");
    let keys = "cluster: {gpus_per_node: 4}\npaths: {nccl-tests: .}";
    slurm.write(
        "s.yaml",
        format!("{keys}\nbenchmarks: [{{run: all_reduce, nodes: 2, ranks_per_node: 1}}]"),
    );
    slurm.run("nodes s.yaml -o out").exits(2).says(&["failed on every pair"]);
    assert_holds(&slurm.sh("cat out/*/steps/*/1.log"), &[" -a 3\n"]);
    assert_holds(&slurm.sh("cat out/round-1/scripts/*"), &[" NCCL_MNNVL_ENABLE=0 "]);
    // A test with figures gets five launches unasked.
    assert_holds(&slurm.read("out/round-1/plan.json"), &[r#""repeat": 5"#]);
}

/// Stops a node's daemon, or `slurmctld`.
fn stop(slurm: &Slurm, daemon: &str) {
    let pid = slurm.read(&format!("slurm/run/{daemon}.pid")).trim().to_owned();
    slurm.sh(&format!("kill {pid}"));
    wait_until("the daemon has stopped", || {
        std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
    });
}

/// Changes slurm.conf with sed, and starts the cluster afresh, with only these of its nodes.
fn reconfigure(slurm: &Slurm, sed: &str, nodes: usize) {
    let daemons = slurm.list("slurm/run");
    let daemons = daemons.iter().filter_map(|file| file.strip_suffix(".pid"));
    daemons.filter(|name| *name != "munged").for_each(|name| stop(slurm, name));
    slurm.sh(&format!(
        "cd slurm; sed -i -E '{sed}' slurm.conf; rm -f state/*_state*; ./start-ctld
        until scontrol ping; do sleep 0.1; done
        for node in n{{1..{nodes}}}; do ./start-node $node; done"
    ));
    wait_until("the nodes are idle", || {
        slurm.sh("sinfo -h -N -o %t").lines().filter(|state| *state == "idle").count() == nodes
    });
}

#[test]
fn each_node_names_the_slow_and_the_failed_node() {
    let slurm = Slurm::start(5);
    let script = "case $SLURMD_NODENAME in n2) echo = 1300 ;; n4) exit 1 ;; *) echo = 1000 ;; esac";
    let benchmark = format!(
        "{{run: custom, command: [sh, {}], placement: each-node, {METRICS}}}",
        slurm.write("it.sh", script).path("it.sh").display()
    );
    slurm.write("s.yaml", format!("repeats: 3\nbenchmarks: [{benchmark}]"));
    let ended = slurm.run("run s.yaml -o out").exits(1);
    ended.prints(&["1 failed node, 1 slow node among 5", "--exclude=n2,n4\n"]);
    assert_eq!(slurm.jobs("%N"), ["n1", "n2", "n3", "n4", "n5"]);
    let mut page = Browser::open(&slurm.path("out/report.html"));
    assert_eq!(page.texts("#ranking td:first-child"), ["n4", "n2", "n1", "n3", "n5"]);
}

#[test]
fn a_named_node_that_is_down_is_no_pass_until_it_has_been_tested() {
    let slurm = Slurm::start(4);
    slurm.sh("scontrol update nodename=n3 state=drain reason=test");
    let sweep = |cluster: &str, keys: &str| {
        let benchmark = format!("{{run: custom, command: 'true', {keys}}}");
        slurm.write("s.yaml", format!("cluster: {{{cluster}}}\nbenchmarks: [{benchmark}]"))
    };
    let ended = sweep("exclude: n4", "placement: each-node").run("run s.yaml -o all").exits(0);
    ended.says(&["1 node left out: n3 (drain)"]).prints(&["among 2, with 1 more left out"]);

    sweep("", "nodes: 2").run("nodes s.yaml -w n[1-4]").exits(3).prints(&["n3 (drain)"]);

    let ended = sweep("nodelist: 'n[2-3]'", "placement: each-node").run("run s.yaml -o named");
    ended.exits(2).says(&["n3 is drained, so"]).prints(&["1 untested node among 2"]);
    slurm.sh("scontrol update nodename=n3 state=resume");
    slurm.run("run named").exits(0).prints(&["No failed node among 2"]);
}

#[test]
fn nodes_that_cannot_take_the_job_are_left_out_with_the_reason() {
    let slurm = Slurm::start(6);
    let gpus = slurm.read("slurm/gres.conf");
    let fewer = gpus.replace("[0-3]", "[0-1]");
    slurm.write("slurm/gres.conf", format!("NodeName=n[1-4,6] {gpus}NodeName=n5 {fewer}"));
    let features = r"/^NodeName=n[12456] /s/$/ Features=efa,a/; /^NodeName=n2 /s/,a$/,b/";
    reconfigure(
        &slurm,
        &format!("{features}; /^NodeName=n5 /s/fake:4/fake:2/; /^NodeName=n6 /s/CPUs=4/CPUs=1/"),
        6,
    );
    let sweep = |constraint: &str, keys: &str| {
        let cluster = format!("cluster: {{gpus_per_node: 4, constraint: '{constraint}'}}");
        let benchmark = format!("{{run: custom, command: 'true', ranks_per_node: 2, {keys}}}");
        slurm.write("s.yaml", format!("{cluster}\nbenchmarks: [{benchmark}]"))
    };
    let reasons = [
        "n3 (its features don't match efa&[a|b])",
        "n5 (it has 2 GPUs, and the job needs 4)",
        "n6 (it has 1 CPU, and the job needs 2)",
    ];
    let ended = sweep("efa&[a|b]", "nodes: 2").run("nodes s.yaml").exits(3);
    ended.prints(&["3 untested nodes among 6"]).prints(&reasons);
    slurm
        .run("nodes s.yaml -w n[1-2,4-5]")
        .exits(2)
        .says(&["n5 can't take the job: it has 2 GPUs"]);
    sweep("efa&[a|b]", "placement: each-node").run("run s.yaml").exits(0).says(&reasons);
    sweep("ib", "placement: each-node").run("run s.yaml").exits(2).says(&["no node to run on"]);

    slurm.sh("scontrol create reservation=mine nodes=n[2-3] users=root start=now duration=60 flags=ignore_jobs");
    let reserved = "cluster: {reservation: mine}\nbenchmarks: [{run: custom, command: 'true', placement: each-node}]";
    let ended = slurm.write("s.yaml", reserved).run("run s.yaml").exits(0);
    ended.prints(&["among 2", "n1, n4, n5, n6 (it is not in the reservation)"]);
}

/// n2 to n4 are cloud nodes that are powered down, which Slurm hides unless its settings say otherwise.
/// They never finish booting: Slurm takes up to 30 s to see that one has.
fn with_cloud_nodes(settings: &str) -> Slurm {
    let slurm = Slurm::start(4);
    slurm.sh(&format!(
        "printf '%s\\n' ResumeProgram=/bin/true SuspendProgram=/bin/true \
         SuspendTime=3600 ResumeTimeout=600 {settings} >>slurm/slurm.conf"
    ));
    reconfigure(&slurm, "/^NodeName=n[234] /s/$/ State=CLOUD/", 1);
    slurm
}

#[test]
fn powered_down_nodes_are_started_only_if_they_are_named() {
    for (settings, state) in [("", "powered down, or not set up"), ("PrivateData=cloud", "idle~")] {
        let slurm = with_cloud_nodes(settings);
        let sweep = |cluster: &str, keys: &str| {
            let benchmark = format!("{{run: custom, command: 'true', {keys}}}");
            slurm.write("s.yaml", format!("cluster: {{{cluster}}}\nbenchmarks: [{benchmark}]"))
        };
        let left_out = format!("n2, n3, n4 ({state})");
        sweep("", "nodes: 2").run("nodes s.yaml").exits(2).says(&[&left_out, "--nodelist"]);
        slurm.run("nodes s.yaml -w n[1-4] --dry-run").exits(0).says(&["4 nodes (n[1-4])"]);
        sweep("", "placement: each-node").run("run s.yaml").exits(0).prints(&[&left_out]);

        sweep("nodelist: 'n[3-4]'", "placement: each-node")
            .run("run s.yaml -o out --detach")
            .exits(0);
        // A node stays powered down for a moment after it has been given a job.
        wait_until("both are booting", || slurm.sh("sinfo -h -N -o %t").matches('#').count() == 2);
        assert_eq!(slurm.jobs("%N"), ["n1", "n3", "n4"]);
        let planned = sweep("", "placement: each-node").run("plan s.yaml").exits(0);
        planned.prints(&["in 3 jobs"]).says(&[&format!("n2 ({state})")]);
    }
}

#[test]
fn a_hidden_cloud_node_that_is_down_holds_nothing_up() {
    let slurm = with_cloud_nodes("");
    slurm.sh("scontrol update nodename=n2 state=down reason=capacity");
    let benchmark = "{run: custom, command: 'true', placement: each-node}";
    slurm.write("s.yaml", format!("cluster: {{nodelist: 'n[1-2]'}}\nbenchmarks: [{benchmark}]"));
    let ended = slurm.run("run s.yaml").exits(2).says(&["n2 is powered down and unavailable"]);
    ended.prints(&["1 untested node among 2"]);
}

#[test]
fn no_pair_lies_across_two_trees_of_switches() {
    let slurm = Slurm::start(6);
    slurm.write("slurm/topology.conf", "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\n");
    reconfigure(&slurm, "", 6);
    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'true', nodes: 2}]");
    slurm.run("nodes s.yaml").exits(0).prints(&["among 6", "no link between those was tested"]);
}

#[test]
fn ucx_finds_its_server_where_a_nodes_name_is_no_hosts() {
    let slurm = Slurm::start(2);
    // n1 must still know its own name, as srun needs that.
    stop(&slurm, "n2");
    slurm.sh("cd slurm; grep -v ' n1$' hosts >others; sed 's|/hosts /etc|/others /etc|' start-node >start; sh start n2");
    let benchmark = "{run: ucx/tag_lat, nodes: 2, sizes: 8, args: {iterations: 20}}";
    slurm.write("s.yaml", format!("cluster: {{efa: false}}\nbenchmarks: [{benchmark}]"));
    assert_eq!(slurm.sh("srun -w n2 getent ahosts n1 || true"), "");
    slurm.run("run s.yaml").exits(0).prints(&["ucx/tag_lat"]);
}
