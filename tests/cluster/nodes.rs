//! `nodes` on real Slurm. The benchmarks are stand-ins: scripts that print a time by the node that
//! they find, since two cores have no steady time to give.

use crate::browser::Browser;
use crate::parts::{METRICS, Slurm};
use crate::support::assert_holds;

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
        "1 failing node among 7",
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
    let ended = slurm.run("nodes s.yaml -o out").exits(1).says(&["n3 is drained, so"]);
    ended.prints(&["1 failing node among 4", "--exclude=n3\n"]);
    assert!(!slurm.jobs("%T").contains(&"PENDING".to_owned()));
    slurm.run("nodes s.yaml -o out --nodelist n[1-3]").exits(2).says(&["of other nodes"]);

    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'false', nodes: 2}]");
    slurm.run("nodes s.yaml").exits(2).says(&["failed on every pair"]);
    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'true', nodes: 2}]");
    slurm.run("nodes s.yaml").exits(0).says(&["runs/nodes-2"]);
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
}
