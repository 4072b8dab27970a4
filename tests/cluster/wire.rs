//! Jobs on real Slurm that read EFA's counters. The devices in sysfs are stand-ins, and so is
//! nccl-tests: a script that prints a log and moves its node's counters.

use crate::browser::Browser;
use crate::collective::Collective;
use crate::parts::Slurm;

/// One rank on each node adds 0.8 TB to its devices' counters, where the test needs 0.69 TB.
const ALL_REDUCE_PERF: &str = r#"#!/bin/bash
add() { echo $(($(<"$1") + $2)) >"$1"; }
((SLURM_LOCALID == 0)) || exit 0
for counters in /sys/class/infiniband/*/ports/1/hw_counters; do
    [[ $SLURMD_NODENAME$counters != $IDLE ]] || continue
    add "$counters/tx_bytes" 200000000000
    add "$counters/rx_bytes" 200000000000
    [[ $SLURMD_NODENAME$counters != $LOSSY ]] || add "$counters/retrans_bytes" 10000000000
    [[ $SLURMD_NODENAME$counters != $RESET ]] || add "$counters/rx_bytes" -300000000000
done
((SLURM_PROCID != 0)) || cat "${0%/*}/${LOG:-healthy}.log"
"#;
const CLUSTER: &str =
    "cluster: {instance: p4d.24xlarge, gpus_per_node: 4}\npaths: {nccl-tests: .}\n";

fn with_stand_ins(nodes: u32) -> Slurm {
    let slurm = Slurm::with_efa_devices(nodes);
    slurm.write("all_reduce_perf", ALL_REDUCE_PERF).sh("chmod +x all_reduce_perf");
    let gpu = "NVIDIA A100-SXM4-40GB";
    for (name, nodes, busbw) in [("healthy", 2, 42.0), ("slow", 2, 5.0), ("alone", 1, 40.0)] {
        let log =
            Collective { gpu, nodes, ranks_per_node: 4, busbw, ..Collective::default() }.log();
        slurm.write(&format!("{name}.log"), log);
    }
    slurm
}

fn sweep<'a>(slurm: &'a Slurm, keys: &str, env: &str) -> &'a Slurm {
    slurm.write(
        "s.yaml",
        format!("{CLUSTER}env: {{{env}}}\nbenchmarks: [{{run: all_reduce, {keys}}}]"),
    );
    slurm
}

#[test]
fn each_step_gets_its_own_rises_which_prove_the_wire_and_name_a_device() {
    let slurm = with_stand_ins(2);
    let run = |folder: &str, env: &str| {
        sweep(&slurm, "nodes: 2, repeats: 3", env).run(&format!("run s.yaml -o {folder}"))
    };
    let ended = run("healthy", "").exits(0).prints(&["1 healthy"]);
    assert!(!ended.stderr.contains("warning"), "{}", ended.stderr);
    let parsed = slurm.run("parse healthy --format json").exits(0).json();
    let sent = parsed["runs"].as_array().unwrap().iter();
    let sent = sent.map(|run| run["facts"]["efa_counters"]["sent_bytes"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(sent), [1_600_000_000_000; 3]);

    run("odd", "IDLE: 'n2*rdmap32*', LOSSY: 'n1*rdmap144*'")
        .exits(0)
        .prints(&["1 low", "rdmap32s27 on n2 is idle"])
        .says(&["5.0% of the bytes of rdmap144s27 on n1", "1 low result (exit code 0)"]);
    let ended = run("reset", "RESET: 'n1*rdmap16s*'").exits(3);
    assert!(!ended.says(&["no EFA counters could be read"]).stderr.contains("idle"));

    run("slow", "LOG: slow").exits(1).prints(&["1 broken"]);
    let mut page = Browser::open(&slurm.path("slow/report.html"));
    assert!(page.texts("h1")[0].contains("broken"), "{:?}", page.texts("h1"));
}

#[test]
fn real_mpi_over_tcp_is_invalid_where_the_nodes_have_efa() {
    let slurm = Slurm::with_efa_devices(2);
    // The variables undo those that keep Open MPI off TCP, as a site's own settings can.
    let benchmark = "env: {OMPI_MCA_pml: ob1, OMPI_MCA_btl: 'self,tcp'}\n\
                     benchmarks: [{run: fft/cpu, nodes: 2, ranks_per_node: 1, args: {size: 16}}]";
    slurm.write("s.yaml", benchmark).run("run s.yaml").exits(1).prints(&["most likely TCP"]);
    slurm.write("s.yaml", format!("cluster: {{efa: false}}\n{benchmark}"));
    slurm.run("run s.yaml -o tcp").exits(0);
    assert_eq!(slurm.sh("find tcp -name '*.counters'"), "");
}

#[test]
fn nodes_that_all_share_a_fault_are_not_healthy() {
    let slurm = with_stand_ins(4);
    let check = |folder: &str, env: &str| {
        sweep(&slurm, "nodes: 2, repeats: 3", env).run(&format!("nodes s.yaml -o {folder}"))
    };
    check("healthy", "").exits(0).prints(&["No slow or failing node among 4"]);
    check("slow", "LOG: slow").exits(1).prints(&["4 broken nodes among 4"]);
    assert_eq!(
        slurm.run("report slow --format json").exits(1).json()["nodes"][0]["state"],
        "broken"
    );
    slurm.sh("rm slow/round-1/plan.json");
    slurm.run("report slow").exits(3).says(&["the pairs can't be assessed"]);
    check("unproven", "RESET: '*'").exits(3).prints(&["EFA"]);

    sweep(&slurm, "placement: each-node", "LOG: alone");
    slurm.run("run s.yaml -o alone").exits(1).prints(&["4 broken nodes among 4"]);
}
