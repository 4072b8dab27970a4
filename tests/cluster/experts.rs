//! Dispatch and combine on real Slurm: our own over Open MPI, and the launch of DeepEP's tests.

use crate::parts::Slurm;
use crate::support::{Ended, column};

const SMALL: &str = "engine: cpu, tokens: 16, hidden: 256, experts: 24, top_k: 4";

/// A stand-in for DeepEP's test. Its tasks meet as PyTorch's do, and the first prints made-up figures
/// for the ranks of every task that has come.
const LOW_LATENCY: &str = r#"
import os, socket, sys, time
address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
node, nodes, local = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]), int(sys.argv[-1])
while node > 0:
    try:
        socket.create_connection(address).send(bytes([node]))
        sys.exit()
    except ConnectionRefusedError:
        time.sleep(0.1)
server = socket.create_server(("", address[1]))
come = [0] + [server.accept()[0].recv(1)[0] for _ in range(nodes - 1)]
for rank in [node * local + at for node in come for at in range(local)][int(os.environ["LOST"]):]:
    print(f"[rank {rank}] Dispatch + combine bandwidth: 40.00 GB/s, avg_t=50{rank}.00 us, min_t=1.00 us, max_t=9.00 us")
    print(f"[rank {rank}] Dispatch bandwidth: 30.00 GB/s, avg_t=200.00 us | Combine bandwidth: 50.00 GB/s, avg_t=300.00 us")
"#;

fn run(slurm: &Slurm, more: &str) -> Ended {
    slurm
        .write("s.yaml", format!("cluster: {{efa: false, gpus_per_node: 2, gres: false}}\n{more}"));
    slurm.run("run s.yaml -o run --format csv")
}

#[test]
fn the_cpu_engine_is_right_on_several_nodes_and_counts_what_leaves_a_node() {
    let benchmarks = format!(
        "benchmarks:
           - {{run: moe/*, nodes: [2, 3], ranks_per_node: 2, args: {{{SMALL}, routing: skewed, precision: bf16}}}}
           - {{run: moe/decode, nodes: 2, ranks_per_node: 2, args: {{engine: cpu, tokens: 3, hidden: 128, experts: 4, top_k: 4}}}}"
    );
    let records = run(&Slurm::with_mpi(3), &benchmarks).exits(0).csv();
    assert_eq!(column(&records, "wire_bw", "status"), ["ok"; 15]);
    // Each of three tokens goes to both ranks of the other node: out in 144 bytes, and back in 256.
    let exact = Vec::from_iter(records.into_iter().filter(|it| it["variant"].contains("tokens=3")));
    assert_eq!(column(&exact, "wire_bytes", "value"), ["2400", "864", "1536"]);
}

#[test]
fn a_token_that_one_rank_loses_or_corrupts_or_never_sends_fails_the_run() {
    let benchmarks = format!(
        "benchmarks:
           - {{run: moe/decode, nodes: 2, args: {{{SMALL}, inject: [drop, corrupt]}}}}
           - {{run: moe/prefill, nodes: 2, args: {{{SMALL}, inject: stall, timeout: 5}}}}"
    );
    let ended =
        run(&Slurm::with_mpi(2), &benchmarks).exits(1).says(&["gave up waiting for another"]);
    let mut statuses = Vec::from_iter(
        ended.csv().into_iter().map(|it| (it["variant"].clone(), it["status"].clone())),
    );
    statuses.dedup();
    assert_eq!(Vec::from_iter(statuses.iter().map(|it| &it.1)), ["invalid", "invalid", "failed"]);
}

#[test]
fn deepeps_tasks_meet_and_a_step_that_lacks_a_rank_fails() {
    let slurm = Slurm::start(3);
    slurm.write("tests/test_low_latency.py", LOW_LATENCY);
    let sweep = "paths: {deepep: ./tests}\ntimeout: 1m\n\
                 benchmarks: [{run: deepep/decode, nodes: 3, args: {experts: 48}, env: {LOST: [0, 1]}}]";
    let records = run(&slurm, sweep).exits(1).csv();
    let round_trips =
        Vec::from_iter(records.into_iter().filter(|it| it["series"] == "phase=round-trip"));
    assert_eq!(column(&round_trips, "time", "status"), ["ok", "failed"]);
    assert_eq!(column(&round_trips, "time", "ranks")[0], "6");
    assert_eq!(column(&round_trips, "time", "value")[0], "505.00");
    assert_eq!(column(&round_trips, "wire_bytes", "value")[0], "13466667");
}
