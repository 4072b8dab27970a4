//! The FFT's engines, `llm`, `gray-scott`, UCX and Realm: their plans and their logs.

use crate::support::{Ended, Sandbox, WORKLOAD, assert_holds, column};

/// Made up, in the form that memspeed's source prints.
const MEMSPEED: &str = include_str!("logs/memspeed.log");
/// Made up: a server's box, then a client's table.
const UCX: &str = "\
| Test:         put latency                |
| Send memory:  cuda                       |
| Message size: 4096                       |
|              |              |        latency (usec)        |   bandwidth (MB/s)  |  message rate (msg/s) |
|    Stage     | # iterations | 50.0%ile | average | overall |  average |  overall |  average  |  overall  |
[thread 0]           400,000      2.400     2.600     2.600    1,502.40   1,502.40     384,615     384,615
Final:             1,000,000      2.400     2.450     2.500    1,594.39   1,562.50     408,163     400,000
";

pub fn plan(benchmark: &str, more: &str) -> (Sandbox, Ended) {
    let sandbox = Sandbox::new();
    let sweep =
        format!("cluster: {{instance: p5.48xlarge}}\n{more}\nbenchmarks: [{{{benchmark}}}]");
    let ended = sandbox.write("s.yaml", sweep).run("plan s.yaml -o run");
    (sandbox, ended)
}

fn script(benchmark: &str) -> String {
    let (sandbox, ended) = plan(benchmark, "");
    ended.exits(0);
    sandbox.sh("cat run/scripts/*")
}

fn parse(log: &str) -> Ended {
    Sandbox::new().write("it.log", log).run("parse it.log --format csv")
}

#[test]
fn weak_scaling_grows_the_grid_with_the_ranks() {
    let scripts =
        script("run: fft/slab, nodes: [1, 3], args: {size: 512, scaling: weak, chunks: 4}");
    assert_holds(
        &scripts,
        &["--engine slab --size 1024 --chunks 4", "--size 1536x2048x1024", "FI_PROVIDER=efa"],
    );
    assert_holds(&script("run: fft/slab, args: {size: MAX}"), &["--size max"]);
}

#[test]
fn each_engine_gets_the_environment_of_the_library_that_it_uses() {
    let over_nvshmem = script("run: fft/cufftmp, nodes: 2");
    assert_holds(&over_nvshmem, &["NVSHMEM_LIBFABRIC_PROVIDER=efa", "NVSHMEM_BOOTSTRAP=MPI"]);
    let over_nccl = script("run: fft/cufftmp, nodes: 2, args: {backend: nccl}");
    assert!(over_nccl.contains("NCCL_DEBUG=INFO") && !over_nccl.contains("NVSHMEM_"));
    let slab = script("run: fft/slab, nodes: 2, args: {backend: nvshmem, size: 1024x1000x2048}");
    // 64 planes of 1000 rows and 1024 planes of 63 rows, and 32 MiB to spare.
    assert_holds(&slab, &["NVSHMEM_LIBFABRIC_PROVIDER=efa", "NVSHMEM_SYMMETRIC_SIZE=2139095040"]);
    assert!(
        !slab.contains("NCCL_DEBUG") && !script("run: fft/slab, nodes: 2").contains("NVSHMEM_")
    );
    let on_cpu = script("run: llm/sp, args: {device: cpu}");
    assert!(!on_cpu.contains("NCCL_") && !on_cpu.contains("--gpus-per-node"));
    assert_holds(
        &script("run: fft/jax, args: {size: 64x32, dist: y}"),
        &["fft_test.py xfft perf", "--dist Y -x 64 -y 32\n"],
    );
    assert_holds(
        &script("run: realm/memspeed, nodes: 2, args: {network: [ucx, gasnetex], gpus: 1}"),
        &["-ll:networks ucx", "-ll:networks gasnetex", "--gpus-per-node"],
    );
}

#[test]
fn mpi_and_realm_are_kept_off_tcp_where_efa_is_expected() {
    for benchmark in [
        "fft/cpu",
        "gray-scott/cpu",
        "rayleigh-benard/cpu",
        "llm/sp, args: {device: cpu}",
        "realm/memspeed",
    ] {
        let across = format!("run: {benchmark}, nodes: 2");
        assert_holds(&script(&across), &["FI_PROVIDER=efa"]);
        assert!(!script(&format!("run: {benchmark}, nodes: 1")).contains("FI_PROVIDER="));
    }
    assert_holds(&script("run: realm/memspeed, nodes: 2"), &["UCX_TLS=^tcp"]);
    // The host's own MPI may have no libfabric transport.
    assert!(!script("run: fft/cpu, nodes: 2").contains("OMPI_MCA_pml"));
    let (sandbox, ended) = plan("run: fft/cpu, nodes: 2", "images: {new: efa-2026-05}");
    ended.exits(0);
    assert_holds(&sandbox.sh("cat run/scripts/*"), &["OMPI_MCA_mtl=ofi OMPI_MCA_pml=cm"]);
}

#[test]
fn memspeed_gets_pinned_memory_for_its_buffers() {
    let scripts = script("run: realm/memspeed, args: {gpus: 1, buffer: 100}");
    assert_holds(&scripts, &["-ll:csize 400 -ll:fsize 400 -ll:zsize 400"]);
    assert!(!script("run: realm/memspeed").contains("-ll:zsize"));
}

#[test]
fn one_rank_of_the_jax_sample_gets_one_gpu_and_no_coordinator() {
    assert_holds(&script("run: fft/jax"), &["--multiprocess bootstrap"]);
    let mut sandbox = Sandbox::new();
    sandbox.write("bin/python3", "#!/bin/sh\necho \"GPU $CUDA_VISIBLE_DEVICES: $*\"\n");
    sandbox.sh("chmod +x bin/python3");
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    sandbox.set_env("PATH", path);
    sandbox.set_env("CUDA_VISIBLE_DEVICES", "3,4");
    let sweep = "cluster: {launcher: local, gpus_per_node: 2}\nbenchmarks: [{run: fft/jax, ranks_per_node: 1}]";
    sandbox.write("s.yaml", sweep).run("run s.yaml -o run");
    let log = sandbox.sh("cat run/steps/*/1.log");
    assert_holds(&log, &["GPU 3: /fft_jax/tests/fft_test.py xfft perf --cycles 10"]);
}

#[test]
fn what_could_only_fail_on_the_nodes_is_refused_in_the_plan() {
    let cases = [
        ("run: fft/slab, nodes: 4, args: {size: 16}", "too few planes for 32 ranks"),
        ("run: fft/cufftmp, args: {chunks: 2}", "would ignore `chunks`"),
        ("run: fft/cufftmp, args: {size: 64x64, input: real, dist: y}", "can't split a real 2D"),
        ("run: fft/slab, args: {store_ranks: 4}", "NCCL would ignore `store_ranks`"),
        ("run: fft/slab, args: {size: max, backend: nvshmem}", "heap can't be planned"),
        ("run: gray-scott/cpu, args: {kernels: cufft}", "would ignore `kernels`"),
        ("run: fft/jax, args: {size: 100}", "its 8 ranks divide"),
        ("run: llm/sp, args: {sequence: 1001}", "doesn't divide `sequence`"),
        ("run: llm/tp, args: {tp: 3}", "doesn't divide the number of ranks"),
        ("run: gray-scott/cpu, nodes: 3, args: {time_ranks: 2}", "the number of ranks is 3"),
    ];
    cases.iter().for_each(|(benchmark, why)| _ = plan(benchmark, "").1.exits(2).says(&[why]));
    plan("run: fft/cufftmp, args: {backend: nccl}", "images: efa-2025-08")
        .1
        .exits(2)
        .says(&["needs cufftmp 12.6"]);
}

pub fn workload(sandbox: &Sandbox, arguments: &str) -> Ended {
    Ended::of(sandbox.command(WORKLOAD, arguments).spawn().unwrap())
}

#[test]
fn a_workloads_log_is_read_whole_cut_or_failed() {
    let log = workload(&Sandbox::new(), "llm --device cpu -s 16 -d 32 --layers 1").exits(0).stdout;
    let records = parse(&log).exits(0).csv();
    assert_eq!(column(&records, "tflops", "series")[2], "gemm=mlp_in");
    assert_eq!(column(&records, "tflops", "test"), ["tp"; 4]);
    let after_half_a_line = parse(&format!("gpu-a:3320:{log}3320 [0] NCCL INFO CC Off\n")).csv();
    assert_eq!(after_half_a_line, records);
    let cut = parse(&log[..log.rfind("max_time").unwrap()]).exits(0).csv();
    assert_eq!(column(&cut, "time", "status"), ["incomplete"; 3]);
    assert_eq!(parse(&log.replace("PASSED", "FAILED")).exits(1).csv()[0]["status"], "invalid");
}

#[test]
fn ucx_gives_its_final_overall_figures_in_our_units() {
    let records = parse(UCX).exits(0).csv();
    assert_eq!(
        [column(&records, "latency", "value"), column(&records, "bandwidth", "value")],
        [["2.500"], ["1.6384"]]
    );
    let first = &records[0];
    assert_eq!(
        [&first["test"], &first["series"], &first["size_bytes"]],
        ["ucp_put_lat", "memory=cuda", "4096"]
    );
    let csv = "iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n 10,1.0,2.0,3.0,4,5,6,7\n";
    assert_eq!(column(&parse(csv).exits(0).csv(), "latency", "value"), ["3.0"]);
}

#[test]
fn a_ucx_size_that_was_too_quick_to_time_costs_only_its_row() {
    let log = format!("{UCX}+8B--+--+\nFinal:  20  0.040  0.000  0.000  inf  inf  inf  inf\n");
    let records = parse(&log).exits(0).csv();
    assert_eq!(column(&records, "latency", "status"), ["ok", "ok"]);
    assert_eq!(column(&records, "latency", "usable"), ["true", "false"]);
    assert_eq!(column(&records, "bandwidth", "value"), ["1.6384"]);
}

#[test]
fn memspeed_is_read_by_kind_of_memory_and_link() {
    let records = parse(MEMSPEED).exits(0).csv();
    assert_eq!(column(&records, "bandwidth", "value"), ["8.5", "8.25", "11.5"]);
    assert_eq!(
        column(&records, "bandwidth", "series")[2],
        "from=SYSTEM_MEM to=SYSTEM_MEM link=remote"
    );
    assert_eq!(column(&records, "latency", "value"), ["21", "22", "1200", "64", "0.0955", "0.097"]);
    assert_eq!(column(&records, "read_bandwidth", "value"), ["12.25", "12.5"]);
    assert_eq!([&records[0]["status"], &records[0]["ranks"]], ["ok", "2"]);
    assert_eq!(
        parse(&MEMSPEED[..MEMSPEED.rfind("[0 -").unwrap()]).csv()[0]["status"],
        "incomplete"
    );
}

#[test]
fn options_decide_how_many_ranks_and_gpus_a_step_takes() {
    assert_holds(&script("run: llm/tp, args: {device: cpu}"), &["--ntasks-per-node=1 "]);
    assert_holds(&script("run: llm/tp"), &["--ntasks-per-node=8 "]);
    plan("run: fft/slab, ranks_per_node: 16, args: {share_gpu: true}", "").1.exits(0);
    plan("run: fft/slab, ranks_per_node: 16", "").1.exits(2).says(&["each rank needs a GPU"]);
    plan("run: realm/memspeed, args: {gpus: 9}", "").1.exits(2).says(&["a node has 8"]);
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", "benchmarks: [{run: realm/memspeed, args: {gpus: 4}}]");
    sandbox.run("plan s.yaml -o run").exits(0);
    assert_holds(&sandbox.sh("cat run/scripts/*"), &["--gpus-per-node=4\n"]);
}

#[test]
fn ucx_over_tcp_is_noticed_whatever_a_process_uses_to_itself() {
    let with_lanes = |far: &str| {
        let lanes = format!(
            "UCX  INFO  perftest self cfg#0 tag(self/memory cma/memory)\n\
             UCX  INFO  perftest inter-node cfg#1 tag({far})\nFinal:"
        );
        let log = UCX.replace("Final:", &lanes);
        Sandbox::new().write("it.log", log).run("parse it.log").exits(0).stdout
    };
    assert!(with_lanes("tcp/eth0").contains("only TCP"));
    assert!(!with_lanes("srd/efa_0:1 tcp/eth0").contains("only TCP"));
}
