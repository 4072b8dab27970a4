//! What ran is what was asked for, and is compared only with its like.

use crate::compare::old_and_new;
use crate::local_runs::sweep;
use crate::made_up::{self, Launches};
use crate::support::{Ended, Sandbox, assert_holds, in_project};

fn script_of(sweep: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", sweep).run("plan s.yaml -o run").exits(0);
    sandbox.sh("cat run/scripts/*")
}

#[test]
fn a_log_that_contradicts_its_images_version_is_invalid() {
    let cases = [
        ("NCCL version 2.27.7+cuda12.8", true),
        ("NCCL version 2.26.2+cuda12.8", false),
        ("NCCL version 2.26.2+cuda12.8\nNCCL version 2.27.7+cuda12.8", false),
        ("NVSHMEM v3.3.24", true),
        ("NVSHMEM v3.2.5", false),
        ("n1:7:7 [0] NCCL INFO NET/OFI Initializing aws-ofi-nccl 1.9.2-aws", true),
        ("n1:7:7 [0] NCCL INFO NET/OFI Initializing aws-ofi-nccl 1.19.2", false),
    ];
    for (line, is_valid) in cases {
        let sandbox = sweep(&format!("echo '{line}'; echo = 1"), "");
        let versions = "versions: {nccl: 2.27.7-1, nvshmem: '3.3', aws-ofi-nccl: 1.9.2}";
        let ended = sandbox
            .write("s.yaml", format!("{}\n{versions}", sandbox.read("s.yaml")))
            .run("run s.yaml");
        assert_eq!(ended.stdout.contains("but its image should have"), !is_valid, "{line}");
        ended.exits(i32::from(!is_valid));
    }
}

#[test]
fn a_candidate_that_loaded_the_baselines_library_is_no_pass() {
    let sandbox = Sandbox::new();
    let old = Launches { nccl: "2.26.2", ..Launches::default() };
    made_up::run(
        &sandbox,
        "run",
        &[("old", old), ("new", Launches { seed: 2, ..Launches::default() })],
        "nodes: 2",
    );
    sandbox.sh("sed -i 's/nccl-library=22707/nccl-library=22602/' run/steps/*/1.log");
    sandbox
        .run("compare run")
        .exits(1)
        .prints(&["it loaded nccl 2.26.2, but its image should have 2.27.7"]);
}

#[test]
fn a_log_that_says_it_replaced_an_option_is_invalid() {
    let notes = [
        "invalid type f8e4m3, defaulting to float .. ",
        "invalid op avg, defaulting to sum .. ",
        "Option -R 2 (symmetric) is not supported before NCCL 2.27. Defaulting to local registration",
        "Option -G (CUDA graph) not supported before NCCL 2.9 + CUDA 11.3. Ignoring",
        "gpu-0:410:410 [0] NCCL INFO Invalid value 8M8 for NCCL_BUFFSIZE, using default -2.",
    ];
    for note in notes {
        let sandbox = Sandbox::new();
        sandbox.write("a.log", format!("{note}\n{}", Launches::default().log(1)));
        let runs = sandbox.run("parse a.log --format json").exits(1).json()["runs"].take();
        assert!(runs[0]["status"] == "invalid" && runs[1].is_null(), "{note}");
    }
}

#[test]
fn an_option_that_an_image_would_replace_is_refused_in_the_plan() {
    let cases = [
        ("nccl: 2.26.2", "register: 2", "needs nccl 2.27"),
        ("nccl-tests: 2.14.1", "register: 2", "needs nccl-tests 2.16"),
        ("nccl: 2.23.4", "datatype: f8e4m3", "needs nccl 2.24"),
    ];
    for (versions, args, error) in cases {
        let sweep = format!(
            "versions: {{{versions}}}\nbenchmarks: [{{run: all_reduce, args: {{{args}}}}}]"
        );
        Sandbox::new().write("s.yaml", sweep).run("plan s.yaml").exits(2).says(&[error]);
    }
}

#[test]
fn different_numbers_of_ranks_are_never_compared() {
    let sandbox = Sandbox::new();
    // As in a report that someone has shortened: with the first and last ranks, or with none.
    for (name, nodes) in [("small", 4), ("large", 8)] {
        let log = Launches { nodes, slowdown: f64::from(nodes), ..Launches::default() }.log(1);
        sandbox.write(name, log).sh(&format!(
            "sed -E '/Rank /{{/Rank (0|{}) /!d}}' {name} >{name}-ends; sed '/Rank /d' {name} >{name}-bare
             sed -E 's/gpu-[0-9]+/gpu-0/' {name} >{name}-one-node",
            2 * nodes - 1
        ));
    }
    for form in ["ends", "bare", "one-node"] {
        sandbox.run(&format!("compare small-{form} large-{form}")).exits(2).says(&[
            "nothing to compare",
            "8 ranks",
            "16 ranks",
        ]);
    }
    let sandbox = old_and_new(1.0);
    for (side, nodes) in [("old", 4), ("new", 8)] {
        Launches { nodes, ..Launches::default() }.write(&sandbox, &format!("{side}/more"));
    }
    sandbox
        .run("compare old new")
        .exits(3)
        .prints(&["not comparable, as the baseline ran with 8 ranks on 4 nodes"]);
}

#[test]
fn logs_that_could_be_of_two_tests_earn_no_pass() {
    let sandbox = Sandbox::new();
    let log =
        std::fs::read(in_project("samples/h200/shmem_put_ping_pong_latency.2pe.log")).unwrap();
    sandbox.write("a.log", &log).write("b.log", &log);
    sandbox.run("compare a.log b.log").exits(3).prints(&["name it with --test"]);
    let records =
        sandbox.run("parse a.log --test shmem_put_signal_ping_pong_latency --format csv").csv();
    assert_eq!(records[0]["test"], "device/pt-to-pt/shmem_put_signal_ping_pong_latency");
}

#[test]
fn launches_of_one_run_are_never_taken_for_versions() {
    let sandbox = Sandbox::new();
    let old = Launches::default();
    made_up::run(
        &sandbox,
        "run",
        &[("old", old), ("new", Launches { seed: 2, slowdown: 1.25, ..old })],
        "nodes: [2, 4]",
    );
    let on = |command: &str, pattern: &str| {
        sandbox.run(&format!("{command} {}", sandbox.sh(&format!("echo {pattern}"))))
    };
    for pattern in ["run/steps/*.2x2.*", "run/steps/*.2x2.*/1.log"] {
        for command in ["report", "compare"] {
            let ended = on(command, pattern)
                .exits(1)
                .prints(&["1 regression: new compared with old", "145 to 116 GB/s at 1 GiB, -20%"]);
            assert!(!ended.stdout.contains("versions"), "{}", ended.stdout);
        }
    }
    on("report", "run/steps").exits(1).prints(&["2 regressions: new compared with old"]);
    on("report", "run/steps/*.new.*").exits(0).prints(&["there is only one version"]);
    sandbox.sh("cp -r run/steps copied");
    on("report", "copied/*").exits(2).says(&["launches of one run, and not versions"]);
}

#[test]
fn the_shells_tuning_variables_reach_a_step_only_through_pass_env() {
    let mut sandbox =
        sweep("env | grep -E '^(NCCL|NVSHMEM|OFI|FI|UCX|OTHER)' | sort >seen; echo = 1", "");
    for name in ["NCCL_PROTO", "NVSHMEM_X", "OFI_NCCL_X", "FI_X", "UCX_TLS", "OTHER"] {
        sandbox.set_env(name, "v");
    }
    sandbox
        .run("run s.yaml -o a")
        .exits(0)
        .says(&["FI_X, NCCL_PROTO, NVSHMEM_X, OFI_NCCL_X, UCX_TLS won't reach the steps"]);
    sandbox.run("plan s.yaml -o plain").exits(0).says(&["NCCL_PROTO"]);
    sandbox.sh("bash plain/scripts/local.sh");
    assert_eq!([sandbox.read("a/seen"), sandbox.read("plain/seen")], ["OTHER=v\n"; 2]);

    sandbox
        .write("s.yaml", format!("{}\npass_env: [NCCL_PROTO, FI_UNSET]", sandbox.read("s.yaml")));
    sandbox
        .run("plan s.yaml -o b")
        .exits(0)
        .says(&["from the shell: NCCL_PROTO\n", "FI_UNSET, which this shell has not set"]);
    sandbox.set_env("NCCL_PROTO", "later");
    sandbox.run("run b").exits(0);
    assert_eq!(sandbox.read("b/seen"), "NCCL_PROTO=v\nOTHER=v\n");
    let differences =
        &sandbox.run("compare a b --format json").json()["comparisons"][0]["differences"];
    assert_eq!([&differences[0]["name"], &differences[0]["new"]], ["NCCL_PROTO", "v"]);
}

#[test]
fn text_that_a_shell_would_expand_is_refused_wherever_it_stands() {
    let places = [
        "env: {A: VALUE}",
        "env: {A: [x, VALUE]}",
        "images: {a: {env: {A: VALUE}}}",
        "cluster: {mounts: [VALUE]}",
        "cluster: {container_flags: [--bind, VALUE]}",
    ];
    for place in places {
        let plan = |value: &str| {
            let sweep = format!("benchmarks: [fft/cpu]\n{}", place.replace("VALUE", value));
            Sandbox::new().write("s.yaml", sweep).run("plan s.yaml")
        };
        for (value, found) in [("$NCCL_HOME/lib", "`$NCCL_HOME`"), ("~/lib", "`~/`")] {
            plan(value).exits(2).says(&["s.yaml:2", found, "out in full", "{ literal: 'TEXT' }"]);
            plan(&format!("{{literal: {value}}}")).exits(0);
        }
    }
    assert_holds(
        &script_of("benchmarks: [fft/cpu]\nenv: {A: {literal: $ORIGIN}}"),
        &["'A=$ORIGIN'"],
    );
    Sandbox::new()
        .write("p.yaml", "env: {A: $B}")
        .run("render p.yaml")
        .exits(2)
        .says(&["`$B`", "`fragment`"]);
}

#[test]
fn nvshmems_collectives_do_without_nccl_unless_the_sweep_asks() {
    assert_holds(&script_of("benchmarks: [alltoall_on_stream]"), &[" NVSHMEM_DISABLE_NCCL=1 "]);
    let asked = script_of("benchmarks: [alltoall_on_stream]\nenv: {NVSHMEM_DISABLE_NCCL: 0}");
    assert!(asked.contains(" NVSHMEM_DISABLE_NCCL=0 ") && !asked.contains("DISABLE_NCCL=1"));
}

#[test]
fn network_only_takes_the_slowest_ranks_time() {
    assert_holds(
        &script_of("benchmarks: [{run: all_reduce, placement: network-only}]"),
        &[" -a 3\n"],
    );
    assert!(!script_of("benchmarks: [{run: all_reduce, nodes: 2}]").contains(" -a "));
}

#[test]
fn network_only_turns_off_every_way_but_the_network() {
    let across = script_of("benchmarks: [{run: all_reduce, placement: network-only}]");
    assert!(across.contains(" NCCL_MNNVL_ENABLE=0 ") && !across.contains("P2P_DISABLE"));
    let within = script_of("benchmarks: [{run: all_reduce, placement: network-only, nodes: 1}]");
    assert_holds(
        &within,
        &[" NCCL_P2P_DISABLE=1 ", " NCCL_SHM_DISABLE=1 ", " NCCL_NVLS_ENABLE=0 "],
    );
    assert!(!within.contains("NCCL_TESTS_SPLIT"));
    let both =
        "benchmarks: [{run: all_reduce, placement: [intra-node, network-only], nodes: [1, 2]}]";
    assert!(!script_of(both).contains("P2P_DISABLE"));
    assert!(!script_of("benchmarks: [{run: all_reduce, nodes: 2}]").contains("MNNVL"));

    let alone =
        "benchmarks: [{run: all_reduce, placement: network-only, nodes: 1, ranks_per_node: 1}]";
    Sandbox::new().write("s.yaml", alone).run("plan s.yaml").exits(2).says(&["two ranks or more"]);
}

#[test]
fn network_only_is_not_compared_with_a_run_that_may_have_used_nvlink() {
    let compared = |clusters: [&str; 2]| {
        let sandbox = Sandbox::new();
        for (seed, (folder, cluster)) in (1..).zip(["old", "new"].into_iter().zip(clusters)) {
            let benchmark = "{run: all_reduce, placement: network-only, ranks_per_node: 2}";
            sandbox.write(
                "s.yaml",
                format!("cluster: {{{cluster}}}\nrepeats: 5\nbenchmarks: [{benchmark}]"),
            );
            for step in sandbox.run(&format!("plan s.yaml -o {folder} --format csv")).exits(0).csv()
            {
                let log = Launches { seed, busbw: 45.0, ..Launches::default() }
                    .log(step["repeat"].parse().unwrap())
                    + made_up::ON_EFA;
                let log = log.replace("1 Group 0", "1 Group 1").replace("3 Group 0", "3 Group 1");
                made_up::finish_step(&sandbox, folder, &step["step"], &log);
            }
        }
        // As an earlier release planned it.
        sandbox.write(
            "old/plan.json",
            sandbox.read("old/plan.json").replace("NCCL_MNNVL_ENABLE", "NCCL_OTHER"),
        );
        sandbox.run("compare old new")
    };
    let (wide, narrow) = ("instance: p6e-gb200.36xlarge", "instance: p5.48xlarge");
    for clusters in [[wide, wide], ["", ""]] {
        compared(clusters).exits(3).prints(&["the baseline measured any NVLink that spans nodes"]);
    }
    for clusters in [[narrow, narrow], ["", narrow]] {
        compared(clusters).exits(0);
    }
}

#[test]
fn a_comparison_across_nvshmem_3_7_lists_its_pinning() {
    let compared = |versions: [&str; 2]| {
        let sandbox = Sandbox::new();
        for (name, version) in ["old.log", "new.log"].into_iter().zip(versions) {
            sandbox.write(name, format!("NVSHMEM v{version}\n{}", h200_log("shmem_put_bw")));
        }
        sandbox.run("compare old.log new.log --format json").json()["comparisons"][0]["differences"]
            .to_string()
    };
    assert_holds(
        &compared(["3.6.5", "3.7.0"]),
        &["NUMA node", r#""base":"OFF""#, r#""new":"AUTO""#],
    );
    let later = compared(["3.7.0", "3.9.1"]);
    assert!(later.contains("3.9.1") && !later.contains("NUMA"), "{later}");
}

/// What `parse` says of the one step of this entry, had it printed this log and exited with 0.
fn step_that_printed(entry: &str, log: &str) -> Ended {
    let sandbox = Sandbox::new();
    let cluster = "cluster: {instance: p5.48xlarge, container: none}\npaths: {jax: fft.py}";
    sandbox.write("s.yaml", format!("{cluster}\nbenchmarks: [{{{entry}}}]"));
    let [step] = &sandbox.run("plan s.yaml -o run --format csv").exits(0).csv()[..] else {
        panic!("{entry} is not one step");
    };
    made_up::finish_step(&sandbox, "run", &step["step"], log);
    sandbox.run("parse run")
}

#[test]
fn network_only_on_one_node_is_valid_unless_it_used_sockets() {
    let entry = "run: all_reduce, placement: network-only, nodes: 1, ranks_per_node: 2";
    let over = |network: &str| {
        let info = "gpu-0:1:1 [0] NCCL INFO";
        let rows = Launches { nodes: 1, ..Launches::default() }.log(1);
        let setting = "NCCL_SHM_DISABLE set by environment to 1.";
        step_that_printed(
            entry,
            &format!("{info} Using network {network}\n{info} {setting}\n{rows}"),
        )
    };
    over("Libfabric").exits(0);
    over("Socket").exits(1).prints(&["fell back to TCP sockets"]);
}

fn h200_log(name: &str) -> String {
    std::fs::read_to_string(in_project(&format!("samples/h200/{name}.2pe.log"))).unwrap()
}

#[test]
fn a_step_that_printed_another_tests_log_is_invalid() {
    let put_bw = "run: shmem_put_bw, placement: intra-node";
    step_that_printed(put_bw, &h200_log("shmem_put_bw")).exits(0);
    step_that_printed(put_bw, &h200_log("shmem_put_latency"))
        .exits(1)
        .prints(&["its log is of nvshmem/device/pt-to-pt/shmem_put_latency"]);
    step_that_printed(put_bw, &h200_log("shmem_put_ping_pong_latency"))
        .exits(1)
        .prints(&["its log is of another test"]);

    let all_reduce = Launches { nodes: 2, ..Launches::default() }.log(1);
    let nccl = |test| {
        step_that_printed(&format!("run: nccl/{test}, nodes: 2, ranks_per_node: 2"), &all_reduce)
    };
    nccl("all_reduce").exits(0);
    nccl("all_gather")
        .exits(1)
        .prints(&["should have run nccl/all_gather, but its log is of nccl/all_reduce"]);
}

#[test]
fn the_jax_sample_with_the_cufftmp_engine_is_still_that_sample() {
    let log = "cufftmp (perf): (256, 256, 256), num GPUs 8, num processes 8, relative L2 error 1.00e-07, \
               cycles 10, time 1.00e+00 ms, perf 2.01e+03 GFlop/s, bandwidth 1.68e+01 GB/s/GPU\n&&&& PASSED\n";
    let run = |test| step_that_printed(&format!("run: fft/{test}, nodes: 1"), log);
    run("jax").exits(0);
    run("slab").exits(1).prints(&["its log is of fft/cufftmp"]);
}

#[test]
fn a_step_must_reach_the_planned_sizes_whatever_its_log_says_they_were() {
    let up_to = |last| {
        let entry = format!("run: shmem_put_bw, placement: intra-node, sizes: 4..{last}");
        step_that_printed(&entry, &h200_log("shmem_put_bw"))
    };
    up_to("64KiB").exits(0);
    up_to("100KiB").exits(0);
    up_to("128KiB").exits(1).prints(&["ends before the largest size"]);
}
