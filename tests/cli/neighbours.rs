//! The logs of benchmarks that no sweep runs: OSU's and libfabric's, which are read, and others, which are named.

use serde_json::{Value as Json, json};

use crate::support::{Ended, Sandbox, column, in_project};

const BANDWIDTH: &str = "# Size      Bandwidth (MB/s)\n4096     2000.00\n8192     4000.50\n";
const FABTESTS: &str = "bytes   iters   total       time     MB/sec    usec/xfer   Mxfers/sec\n";
const NCCL_INFO: &str = "gpu-1:41:41 [0] NCCL INFO Using network Libfabric\n";

fn sample(name: &str) -> String {
    std::fs::read_to_string(in_project(&format!("samples/localhost/{name}"))).unwrap()
}

fn parse(log: &str, flags: &str) -> Ended {
    Sandbox::new().write("it.log", log).run(&format!("parse it.log {flags}"))
}

fn runs(log: &str, code: i32) -> Vec<Json> {
    parse(log, "--format json").exits(code).json()["runs"].as_array().unwrap().clone()
}

/// Each run as `test status rows`.
fn outline(log: &str, code: i32) -> Vec<String> {
    let word = |value: &Json| value.as_str().unwrap_or("?").to_owned();
    let line =
        |run: &Json| format!("{} {} {}", word(&run["test"]), word(&run["status"]), run["rows"]);
    runs(log, code).iter().map(line).collect()
}

/// A column of the CSV, in the rows of one metric.
fn cells(log: &str, metric: &str, name: &str) -> Vec<String> {
    let records = parse(log, "--format csv").exits(0).csv();
    column(&records, metric, name).into_iter().map(String::from).collect()
}

/// A table of fabtests in which 1 MiB takes this long.
fn fabtests(microseconds: f64) -> String {
    let row = |size: &str, total: &str, bytes: f64| {
        let time = microseconds * bytes / 1_048_576.0;
        format!("{size} 200 {total} 0.05s {:.2} {time:.2} {:.2}\n", bytes / time, 1.0 / time)
    };
    [FABTESTS.to_owned(), row("64k", "12m", 65536.0), row("1m", "200m", 1_048_576.0)].concat()
}

#[test]
fn every_recorded_log_is_one_run_of_its_test() {
    let index = sample("INDEX.tsv");
    assert!(index.lines().count() > 20);
    for entry in index.lines().skip(1) {
        let [file, name, status, rows, _] = entry.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{entry}")
        };
        let expected = format!("{} {status} {rows}", name.split_once('/').unwrap().1);
        assert_eq!(outline(&sample(file), i32::from(status != "ok")), [expected], "{file}");
    }
}

#[test]
fn osu_columns_are_read_by_their_headings() {
    let log = "# OSU MPI Multiple Bandwidth / Message Rate Test v5.6.3\n\
        # [ pairs: 4 ] [ window size: 64 ]\n# Size MB/s Messages/s\n8 16.00 2000000.00\n";
    assert_eq!(cells(log, "bandwidth", "value"), ["0.016"]);
    assert_eq!(cells(log, "message_rate", "value"), ["2"]);
    assert_eq!(cells(log, "bandwidth", "ranks"), ["8"]);
    let log = "# OSU MPI Non-blocking Allreduce Latency Test v7.5\n# Datatype: MPI_INT.\n\
        # Size Overall(us) Compute(us) Pure Comm.(us) Overlap(%) Validation P99 Tail Lat(us)\n\
        4 40.00 22.00 20.10 10.00 Pass 55.50\n";
    assert_eq!(cells(log, "latency", "value"), ["20.10"]);
    assert_eq!(cells(log, "p99_latency", "value"), ["55.50"]);
    assert_eq!(cells(log, "latency", "series"), ["type=int"]);
    assert_eq!(cells(log, "latency", "ranks"), [""]);
    let launched = format!("$ mpirun -np 16 -N 8 ./osu_iallreduce -z -c\n{log}");
    assert_eq!(cells(&launched, "latency", "ranks"), ["16"]);
    assert_eq!(cells(&sample("osu_barrier.full.log"), "latency", "size_bytes"), [""]);
    assert_eq!(cells(&sample("osu_mbw_mr.windows.log"), "bandwidth", "series")[39], "window=128");
    let unknown = "# OSU MPI Latency Test v9.0\n# Size Latency (ns)\n8 1500.00\n";
    assert_eq!(outline(unknown, 2), ["osu_latency incomplete 0"]);
}

#[test]
fn osu_buffers_and_datatypes_label_their_series() {
    let series = |accelerator: &str, comments: &str| {
        let log = format!("# OSU MPI{accelerator} Bandwidth Test v7.2\n{comments}{BANDWIDTH}");
        cells(&log, "bandwidth", "series").remove(0)
    };
    let buffers =
        |send, receive| format!("# Send Buffer on {send} and Receive Buffer on {receive}\n");
    assert_eq!(series("", "# Datatype: MPI_CHAR.\n"), "");
    assert_eq!(series("-CUDA", ""), "memory=cuda");
    assert_eq!(series("-CUDA", &buffers("DEVICE (D)", "DEVICE (D)")), "memory=cuda");
    assert_eq!(series("-CUDA", &buffers("HOST (H)", "DEVICE (D)")), "memory=cuda buffers=H,D");
    assert_eq!(series("-CUDA", &buffers("HOST (H)", "HOST (H)")), "");
    let mut types = cells(&sample("osu_bw.types.log"), "bandwidth", "series");
    types.dedup();
    assert_eq!(types, ["", "type=int", "type=float", "type=double"]);
}

#[test]
fn osu_titles_name_their_programs() {
    let cases = [
        ("MPI_Put-CUDA Bi-directional Bandwidth", "", "osu_put_bibw"),
        ("NCCL-CUDA Bandwidth", "", "osu_xccl_bw"),
        ("OpenSHMEM Put Bandwidth", "", "osu_oshm_put_bw"),
        ("MPI Bandwidth", "+ srun /opt/osu/osu_bw_fan_in -m 8192\n", "osu_bw_fan_in"),
        ("MPI Bandwidth", "+ srun /opt/osu/osu_latency\n", "osu_bw"),
        ("UPC MEMPUT", "", "upc_memput"),
    ];
    for (title, command, test) in cases {
        let log = format!("{command}# OSU {title} Test v7.5\n{BANDWIDTH}");
        assert_eq!(outline(&log, 0), [format!("{test} ok 2")]);
    }
    assert_eq!(outline(BANDWIDTH, 0), ["? ok 2"]);
    parse(BANDWIDTH, "--test osu_bibw").exits(0).prints(&["osu/osu_bibw"]);
}

#[test]
fn a_failed_osu_validation_is_invalid() {
    let log = "# OSU MPI Bandwidth Test v7.5\n# Size Bandwidth (MB/s) Validation\n1 0.50 Pass\n2 1.00 Fail\n";
    assert_eq!(outline(log, 1), ["osu_bw invalid 2"]);
    assert_eq!(runs(log, 1)[0]["findings"][0]["line"], 4);
}

#[test]
fn a_cut_row_is_never_guessed() {
    let tables = [
        (format!("# OSU MPI Bandwidth Test v7.5\n{BANDWIDTH}"), "16384     6000.25"),
        (fabtests(160.0), "2m 200 400m 0.06s 6553.60 320.00 0.00"),
    ];
    for (table, row) in tables {
        for end in ["", "\n"] {
            assert_eq!(runs(&format!("{table}{row}{end}"), 0)[0]["rows"], 3);
            for length in 5..row.len() {
                let run = runs(&format!("{table}{}{end}", &row[..length]), 0).remove(0);
                let seen = (&run["rows"], &run["status"]);
                assert_eq!(seen, (&json!(2), &json!("incomplete")), "{}", &row[..length]);
            }
        }
    }
}

#[test]
fn each_test_of_a_jobs_log_keeps_its_own_rows() {
    let nccl = std::fs::read_to_string(in_project("tests/cli/logs/nccl.log")).unwrap();
    let hello = "# OSU MPI Hello World Test v7.5\nThis is a test with 2 processes\n";
    let perftest =
        " #bytes #iterations BW peak[MB/sec] BW average[MB/sec]\n 65536 5000 9000.00 8000.00\n";
    let [bibw, threads, pingpong] =
        ["osu_bibw.log", "osu_latency_mt.log", "fi_pingpong.log"].map(sample);
    let log = [hello, &bibw, perftest, hello, &threads, &pingpong, perftest, &nccl, &bibw].concat();
    let of_nccl = outline(&nccl, 0).remove(0);
    assert_eq!(
        outline(&log, 0),
        ["osu_bibw ok 5", "osu_latency_mt ok 5", "fi_pingpong ok 6", &of_nccl, "osu_bibw ok 5"]
    );
    let threads =
        runs(&log, 0).into_iter().map(|run| run["facts"]["arguments"]["receiver_threads"].clone());
    assert_eq!(Vec::from_iter(threads.take(2)), [Json::Null, json!("2")]);
}

#[test]
fn the_sizes_of_libfabric_are_exact() {
    let sizes = cells(&sample("fi_pingpong.all.log"), "latency", "size_bytes");
    let steps = (1..21).flat_map(|power| [2u64 << power >> 1, 3 << power >> 1]);
    let expected = [0, 1].into_iter().chain(steps).chain([2 << 20]);
    assert_eq!(sizes, Vec::from_iter(expected.map(|size| size.to_string())));
    let log = format!("$ fi_rdm_pingpong -S 9000\n{FABTESTS}8.7k 1k 17m 0.04s 450.00 20.00 0.05\n");
    assert_eq!(cells(&log, "latency", "size_bytes"), ["9000"]);
}

#[test]
fn fabtests_are_read_in_each_form() {
    let named = format!(
        "name      {FABTESTS}1k_lat 1k 1k 1.9m 0.04s 51.20 20.00 0.05\nFI_SUM_lat 1k 1k 1.9m 0.06s 34.13 30.00 0.03\n"
    );
    assert_eq!(cells(&named, "latency", "series"), ["", "name=FI_SUM_lat"]);
    assert_eq!(cells(&named, "bandwidth", "value"), ["0.0512", "0.03413"]);
    let yaml = "---\nfi_rma_bw -m -p efa -D cuda -o read peer :\n- { xfer_size: 1500, iterations: 200, \
        total: 300000, time: 0.000300, MB/sec: 1000.000000, usec/xfer: 1.500000, Mxfers/sec: 0.666667 }\n";
    assert_eq!(outline(yaml, 0), ["fi_rma_bw ok 1"]);
    assert_eq!(outline(&yaml.repeat(2), 0), ["fi_rma_bw ok 2"]);
    for (name, expected) in
        [("size_bytes", "1500"), ("value", "1"), ("series", "memory=cuda"), ("ranks", "2")]
    {
        assert_eq!(cells(yaml, "bandwidth", name), [expected]);
    }
}

#[test]
fn a_fabtests_log_is_named_by_its_command_its_file_or_the_user() {
    let table = fabtests(160.0);
    let log = format!("+ fi_rdm_tagged_bw -p efa\n{table}+ /opt/bin/fi_rma_bw -p efa\n{table}");
    assert_eq!(outline(&log, 0), ["fi_rdm_tagged_bw ok 2", "fi_rma_bw ok 2"]);
    let sandbox = Sandbox::new();
    sandbox
        .write("rdm-tagged-bw.1.log", &table)
        .run("parse rdm-tagged-bw.1.log")
        .prints(&["fi_rdm_tagged_bw"]);
    parse(&table, "--test fi_msg_bw").exits(0).prints(&["libfabric/fi_msg_bw"]);
    sandbox.write("a.log", &table).write("b.log", fabtests(161.0));
    sandbox.run("compare a.log b.log").exits(3).prints(&["--test"]);
}

#[test]
fn a_server_and_its_client_are_one_launch_and_other_tables_are_not() {
    let [server, client, slow] = [160.0, 161.0, 320.0].map(fabtests);
    assert_eq!(outline(&[&*server, &client].concat(), 0), ["? ok 4"]);
    let mixed = server.lines().zip(client.lines()).map(|(a, b)| format!("0: {a}\n1: {b}\n"));
    assert_eq!(outline(&String::from_iter(mixed), 0), ["? ok 4"]);
    let [a, b] = [&server, &client].map(|table| Vec::from_iter(table.lines()));
    let racing = [a[0], a[1], b[0], b[1], a[2], b[2], ""].join("\n");
    assert_eq!(outline(&racing.repeat(2), 0), ["? ok 4", "? ok 4"]);
    assert_eq!(outline(&[&*server, &slow].concat(), 0), ["? ok 2", "? ok 2"]);
    // These two differ only from their second row on.
    let parting = [a[0], a[1], slow.lines().last().unwrap(), ""].join("\n");
    assert_eq!(cells(&[&*server, &parting].concat(), "latency", "run"), ["1", "1", "2", "2"]);
}

#[test]
fn a_first_size_that_timed_the_handshake_is_not_usable() {
    let log = "bytes #sent #ack total time MB/sec usec/xfer Mxfers/sec\n\
        64 10 =10 1.2k 0.02s 0.06 1000.00 0.00\n256 10 =10 5k 0.00s 12.80 20.00 0.05\n";
    assert_eq!(cells(log, "latency", "usable"), ["false", "true"]);
    assert_eq!(cells(&log.replace("1000.00", "25.00"), "latency", "usable"), ["true", "true"]);
}

#[test]
fn errors_and_sockets_spoil_a_fabtests_run() {
    let log = format!("fi_rdm_pingpong -p tcp\n{}", fabtests(160.0));
    parse(&log, "").exits(0);
    parse(&log, "--expect-efa").exits(1);
    let wrong = format!("{log}Data check error (a!=b) at byte 9 for buffer size 64\n");
    assert_eq!(runs(&wrong, 1)[0]["findings"][0]["id"], "wrong-values");
    let error = "fi_send(): common/shared.c:2100, ret=-5 (Input/output error)\n";
    assert_eq!(outline(&format!("{log}{error}"), 1), ["fi_rdm_pingpong failed 2"]);
    assert_eq!(
        outline(&format!("{log}fi_rma_bw -p efa\n{error}{log}"), 1),
        ["fi_rdm_pingpong ok 2", "fi_rma_bw failed 0", "fi_rdm_pingpong ok 2"]
    );
}

#[test]
fn their_logs_are_compared_and_tested_against_limits() {
    let sandbox = Sandbox::new();
    for (folder, scale, version) in
        [("old", 1.0, "v5.6.2"), ("same", 1.0, "v7.5"), ("slow", 1.5, "v7.5")]
    {
        for launch in 0..5 {
            let noise = 1.0 + f64::from(launch) * 0.002 + folder.len() as f64 * 0.0003;
            let datatype = if version == "v7.5" { "# Datatype: MPI_CHAR.\n" } else { "" };
            let rows =
                [0, 1, 2].map(|size| format!("{size} {:.2}\n", 20.0 * scale * noise)).concat();
            let osu =
                format!("# OSU MPI Latency Test {version}\n{datatype}# Size Latency (us)\n{rows}");
            sandbox.write(&format!("{folder}/osu{launch}.log"), osu);
            sandbox
                .write(&format!("{folder}/rma_bw.{launch}.log"), fabtests(160.0 * scale * noise));
        }
    }
    sandbox.run("compare old same").exits(0);
    let lost = [
        "2 regressions",
        "osu/osu_latency",
        "latency 20.1 to 30.2 us at 2 B, +50%",
        "libfabric/fi_rma_bw",
        "bandwidth 6.52 to 4.35 GB/s at 1 MiB, -33%",
    ];
    sandbox.run("compare old slow").exits(1).prints(&lost);
    sandbox.write(
        "limits.yaml",
        "- {test: osu_latency, maximum: 25 us}\n- {test: fi_rma_bw, minimum: 6 GB/s}\n",
    );
    sandbox.run("compare limits.yaml old").exits(0);
    sandbox.run("compare limits.yaml slow").exits(1);
}

#[test]
fn a_sweep_that_names_them_is_pointed_to_custom() {
    for name in ["osu/osu_bw", "osu_latency", "osu/*", "fi_pingpong"] {
        let sandbox = Sandbox::new();
        sandbox.write("s.yaml", format!("benchmarks: [{{run: '{name}'}}]"));
        sandbox.run("plan s.yaml -o run").exits(2).says(&["can't start it", "`run: custom`"]);
    }
    assert!(!Sandbox::new().run("list benchmarks").exits(0).stdout.contains("osu"));
    Sandbox::new().run("list benchmarks osu/*").exits(0).prints(&["osu/osu_allreduce"]);
}

#[test]
fn a_benchmark_that_is_not_read_is_named() {
    let cases = [
        (
            "     RDMA_Read BW Test\n #bytes #iterations BW peak[MB/sec] BW average[MB/sec]\n 65536 1000 90.00 80.00 0.001\n",
            "ib_read_bw",
        ),
        ("     Send Latency Test\n", "ib_send_lat"),
        (
            "[default0]:The average bandwidth of all_reduce over 8 ranks (5 warmups / 20 trials):\n",
            "all_reduce_bench",
        ),
        (
            "# PingPong\n       #bytes #repetitions      t[usec]   Mbytes/sec\n  0  1000  2.00  0.00\n",
            "Intel MPI",
        ),
        ("[ ID] Interval           Transfer     Bitrate\n", "iperf"),
        ("nvbandwidth Version: v0.8\n", "nvbandwidth"),
        ("[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]\n", "p2pBandwidthLatencyTest"),
        ("[CUDA Bandwidth Test] - Starting...\n", "bandwidthTest"),
        ("\tCOMMS-RES\tsize (B)\n", "PARAM"),
        ("---- Performance of all_reduce on 8 devices ------------------\n", "DeepSpeed"),
        ("NIXLBench Configuration\n", "NIXLBench"),
        (
            "T/V                N    NB     P     Q               Time                 Gflops\n",
            "HPL",
        ),
        ("Successfully ran diagnostic for group.\n", "DCGM"),
        ("# OSU MPI Init Test v7.5\nnprocs: 2, min: 5 ms, max: 7 ms, avg: 6 ms\n", "osu_init"),
    ];
    for (log, name) in cases {
        for before in ["", NCCL_INFO] {
            parse(&[before, log].concat(), "").exits(2).says(&[name, "`run: custom`"]);
        }
    }
    let crash = format!("{}CUDA error: an illegal memory access was encountered\n", cases[2].0);
    assert_eq!(runs(&crash, 1)[0]["status"], "failed");
}
