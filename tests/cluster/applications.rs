//! The application patterns on real Slurm, with Open MPI and Debian's ucx_perftest.

use crate::parts::{Slurm, fabricbench_with_mpi, sandbox};
use crate::support::{Record, assert_holds, column, in_project};

/// Runs the benchmarks through to a report, and returns their values and the page.
fn run(slurm: &Slurm, benchmarks: &str) -> (Vec<Record>, String) {
    slurm.write(
        "s.yaml",
        format!("cluster: {{efa: false, gpus_per_node: 4}}\nbenchmarks: [{benchmarks}]"),
    );
    let records = slurm.run("run s.yaml -o run --format csv").exits(0).csv();
    assert!(records.iter().all(|record| record["status"] == "ok"), "{records:?}");
    slurm.run("report run").exits(0);
    (records, slurm.read("run/report.html"))
}

fn numbers(records: &[Record], metric: &str) -> Vec<f64> {
    column(records, metric, "value").iter().map(|value| value.parse().unwrap()).collect()
}

/// The FFT is right, and its rates follow from its time.
pub fn check_fft(records: &[Record], points: f64, ranks: &[u32]) {
    assert_eq!(
        column(records, "time", "ranks"),
        ranks.iter().map(u32::to_string).collect::<Vec<_>>()
    );
    assert!(
        records.iter().all(|record| record["status"] == "ok" && record["usable"] == "true"),
        "{records:?}"
    );
    let numbers = |metric| {
        column(records, metric, "value")
            .into_iter()
            .map(|value| value.parse::<f64>().unwrap())
            .collect::<Vec<_>>()
    };
    for (at, microseconds) in numbers("time").into_iter().enumerate() {
        let bytes: f64 = column(records, "time", "size_bytes")[at].parse().unwrap();
        let tolerance = if bytes == points * 8.0 { 1e-6 } else { 1e-14 };
        assert!(
            numbers("l2_error")[at] > 0.0 && numbers("l2_error")[at] < tolerance,
            "{records:?}"
        );
        assert!(
            (numbers("gflops")[at] - 5.0 * points * points.log2() / microseconds / 1e3).abs()
                < 1e-3
        );
        assert!(
            (numbers("bandwidth")[at] - bytes / f64::from(ranks[at]) / microseconds / 1e3).abs()
                < 1e-3
        );
    }
}

#[test]
fn llm_runs_in_each_mode_and_precision() {
    let options = "device: cpu, sequence: 32, hidden: 64, layers: 2, bucket: 9000, iterations: 2, precision: [float32, bfloat16]";
    let (records, page) = run(
        &Slurm::with_mpi(2),
        &format!("{{run: llm/*, nodes: 2, ranks_per_node: 2, args: {{{options}}}}}"),
    );
    let mut collectives = column(&records, "slowdown", "series");
    assert_eq!(collectives.len(), 14);
    collectives.sort();
    collectives.dedup();
    let names = [
        "dp_all_reduce",
        "sp_all_gather",
        "sp_reduce_scatter",
        "tp_all_reduce",
        "ulysses_all_to_all",
    ];
    assert_eq!(collectives, names.map(|name| format!("collective={name}")));
    // 32 x 64 floats, and a bucket of them.
    assert_eq!(column(&records, "busbw", "size_bytes")[..2], ["8192", "36000"]);
    assert_holds(&page, &["llm/ulysses", "busbw (GB/s)", "tflops (TFlop/s)"]);
}

#[test]
fn gray_scott_gives_the_serial_answer_in_every_layout() {
    let entry = |nodes, time_ranks| {
        format!(
            "{{run: gray-scott/cpu, nodes: {nodes}, args: {{size: 14x11x10, dt: 1, steps: 2, verify: true, time_ranks: {time_ranks}}}}}"
        )
    };
    let (records, page) = run(
        &Slurm::with_mpi(4),
        &[entry("[1, 3]", "1"), entry("2", "2"), entry("4", "[1, 2, 4]")].join(", "),
    );
    let changes = numbers(&records, "change");
    assert!(
        changes.len() == 6
            && changes.iter().all(|change| (change / changes[0] - 1.0).abs() < 1e-10),
        "{changes:?}"
    );
    assert!(changes[0] > 0.01 && numbers(&records, "l2_error").iter().all(|error| *error < 1e-14));
    let reduces = numbers(&records, "reduce_time").into_iter().map(|time| time > 0.0);
    assert_eq!(Vec::from_iter(reduces), [false, false, true, false, true, true]);
    assert_holds(&page, &["gray-scott: strong scaling", "gray-scott/cpu time_ranks=2"]);
}

/// No rank count but 1 divides its 13 modes, and only 3 divides its 21 rows.
#[test]
fn rayleigh_benard_gives_one_answer_in_every_layout() {
    let entry = |nodes, time_ranks| {
        let case = "size: 26x14, rayleigh: 1e5, dt: 0.5, end: 1";
        let layout = format!(
            "run: rayleigh-benard/cpu, nodes: {nodes}, args: {{{case}, time_ranks: {time_ranks}"
        );
        format!("{{{layout}}}}}, {{{layout}, start: roll, adaptivity: dt-k}}}}")
    };
    let dt = "{run: rayleigh-benard/cpu, nodes: [2, 4], args: {size: 26x14, rayleigh: 1e5, dt: 0.5, end: 1, time_ranks: [1, 2], start: roll, adaptivity: dt, tolerance: 1e-6}}";
    let (records, page) = run(
        &Slurm::with_mpi(4),
        &[&entry("[1, 2, 3]", "1"), &entry("4", "[1, 2, 4]"), dt].join(", "),
    );
    for (adaptivity, layouts) in [(None, 6), (Some("dt-k"), 6), (Some("dt"), 4)] {
        let has_it = |record: &&Record| {
            let mut words = record["variant"].split(' ');
            words.find_map(|word| word.strip_prefix("adaptivity=")) == adaptivity
        };
        let records = Vec::from_iter(records.iter().filter(has_it).cloned());
        for metric in ["nusselt", "reynolds", "steps", "error_estimate"] {
            let values = numbers(&records, metric);
            let limit = if metric == "error_estimate" { 1e-6 } else { 1e-10 };
            let is_same = values.iter().all(|value| (value / values[0] - 1.0).abs() < limit);
            assert!(values.len() == layouts && is_same, "{adaptivity:?}: {metric} {values:?}");
        }
        assert_eq!(numbers(&records, "redone_steps")[0] > 0.0, adaptivity.is_some());
    }
    assert!(numbers(&records, "divergence").iter().all(|divergence| *divergence < 1e-14));
    assert_holds(&page, &["rayleigh-benard: strong scaling", "time_ranks=4"]);
}

/// Rank 1 has neither the mean mode nor the last node, so its state shows in few of the figures.
#[test]
fn a_solver_notices_that_one_rank_loses_its_broadcasts() {
    let slurm = Slurm::with_mpi(4);
    let (source, fault) = (in_project("tests/cluster/lost_broadcast.c"), slurm.path("fault.so"));
    slurm.sh(&format!("mpicc -shared -fPIC {source:?} -o {fault:?}"));
    let entries =
        [("rayleigh-benard", "end: 0.05"), ("gray-scott", "steps: 2")].map(|(name, end)| {
            let args = format!("{{size: 26x14, time_ranks: 2, {end}}}");
            format!("{{run: {name}/cpu, nodes: 4, args: {args}, env: {{LD_PRELOAD: {fault:?}}}}}")
        });
    slurm.write("s.yaml", format!("cluster: {{efa: false}}\nbenchmarks: [{}]", entries.join(", ")));
    let records = slurm.run("run s.yaml -o run --format csv").exits(1).csv();
    assert_eq!(column(&records, "l2_error", "status"), ["invalid", "invalid"]);
}

#[test]
fn ucx_perftest_runs_across_sizes_and_tcp_is_not_taken_for_efa() {
    let slurm = Slurm::start(2);
    let (records, page) =
        run(&slurm, "{run: ucx/*, nodes: 2, sizes: 8..64KiB, args: {step: 64, iterations: 20}}");
    // A small size may be too quick to time, and then has no rates.
    let times = records.iter().filter(|record| record["unit"] == "us");
    assert_eq!(
        Vec::from_iter(times.clone().map(|time| &time["size_bytes"])),
        ["8", "512", "32768"].repeat(7)
    );
    let sizes = column(&records, "bandwidth", "size_bytes");
    let timed = times.filter(|time| time["usable"] == "true");
    assert_eq!(sizes, Vec::from_iter(timed.map(|time| time["size_bytes"].as_str())));
    assert_eq!(sizes.iter().filter(|size| **size == "32768").count(), 7);
    assert_eq!(column(&records, "latency", "test").len(), 12);
    assert_holds(&page, &["ucx/ucp_am_bw", "memory=host"]);

    let over_tcp = "benchmarks: [{run: ucx/tag_bw, nodes: 2, sizes: 8, args: {iterations: 20}, env: {UCX_TLS: tcp}}]";
    slurm
        .write("s.yaml", over_tcp)
        .run("run s.yaml")
        .exits(1)
        .prints(&["invalid", "only TCP sockets"]);
    let local = "cluster: {launcher: local}\nbenchmarks: [{run: ucx/tag_bw, sizes: 8, args: {iterations: 20, memory: [host, cuda]}}]";
    let records = slurm.write("s.yaml", local).run("run s.yaml --format csv").exits(1).csv();
    assert_eq!([&records[0]["status"], &records[records.len() - 1]["status"]], ["ok", "failed"]);
    assert_holds(&records[records.len() - 1]["note"], &["built without CUDA"]);
}

#[test]
fn the_cpu_fft_is_right_for_every_kind_of_signal() {
    let options = "size: [13x10x7, 22x15], input: [complex, real], dist: [x, y], mode: test, precision: double, threads: 2";
    let (records, _) =
        run(&Slurm::with_mpi(3), &format!("{{run: fft/cpu, nodes: 3, args: {{{options}}}}}"));
    let errors = numbers(&records, "l2_error");
    assert!(
        errors.len() == 8 && errors.iter().all(|error| (1e-18..1e-14).contains(error)),
        "{errors:?}"
    );
}

#[test]
fn the_local_launcher_runs_several_ranks_through_mpirun() {
    let mut sandbox = sandbox();
    sandbox.program = fabricbench_with_mpi();
    let benchmark = "{run: fft/cpu, ranks_per_node: [1, 2, 3, 4], args: {size: 13x10x7, precision: [single, double], cycles: 2}}";
    sandbox.write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{benchmark}]"));
    check_fft(
        &sandbox.run("run s.yaml --format csv").exits(0).csv(),
        13.0 * 10.0 * 7.0,
        &[1, 1, 2, 2, 3, 3, 4, 4],
    );
}

#[test]
fn a_grid_that_does_not_fit_ends_every_rank_with_one_message() {
    let slurm = Slurm::with_mpi(2);
    slurm.write("s.yaml", "benchmarks: [{run: fft/cpu, nodes: 2, args: {size: 30000}}]");
    slurm
        .run("run s.yaml -o run")
        .exits(1)
        .prints(&["the workload refused to run", "use a smaller size"]);
    assert_eq!(slurm.sh("cat run/steps/*/1.log").matches("fabricbench-workload: error").count(), 1);
}
