//! From sweeps to job scripts.

use crate::support::{Ended, Record, Sandbox, assert_current, assert_holds};

const P5: &str = "cluster: {instance: p5.48xlarge}\n";

fn plan(sweep: &str) -> (Sandbox, Ended) {
    let sandbox = Sandbox::new();
    let ended = sandbox.write("s.yaml", sweep).run("plan s.yaml -o run --format csv");
    (sandbox, ended)
}

fn steps(sweep: &str) -> Vec<Record> {
    plan(sweep).1.exits(0).csv()
}

/// All scripts, with each command on one line.
fn scripts(sandbox: &Sandbox) -> String {
    let texts = sandbox
        .list("run/scripts")
        .into_iter()
        .map(|name| sandbox.read(&format!("run/scripts/{name}")));
    texts.collect::<String>().replace("\\\n    ", "")
}

fn scripts_of(benchmark: &str) -> String {
    let (sandbox, ended) = plan(&format!("{P5}benchmarks: [{benchmark}]"));
    ended.exits(0);
    scripts(&sandbox)
}

#[test]
fn put_bw_runs_over_nvlink_and_over_efa() {
    let (sandbox, ended) = plan(&format!(
        "{P5}images: ./image.sqsh\nbenchmarks: [nvshmem/device/pt-to-pt/shmem_put_bw]"
    ));
    ended.exits(0);
    let (scripts, image) =
        (scripts(&sandbox), format!("--container-image {} ", sandbox.path("image.sqsh").display()));
    for layout in ["--nodes=1 --ntasks-per-node=2", "--nodes=2 --ntasks-per-node=1"] {
        let line = scripts
            .lines()
            .find(|line| line.starts_with("step nvshmem") && line.contains(layout))
            .unwrap();
        assert_holds(
            line,
            &[
                "srun --mpi=pmix --cpu-bind=none",
                &image,
                "NVSHMEM_LIBFABRIC_PROVIDER=efa",
                "FI_EFA_ENABLE_SHM_TRANSFER=0",
            ],
        );
        assert!(
            line.ends_with(" /opt/nvshmem/bin/perftest/device/pt-to-pt/shmem_put_bw"),
            "{line}"
        );
    }
}

/// The pyxis script is of the form that was run under real enroot and pyxis.
#[test]
fn the_golden_scripts_are_current() {
    let benchmarks = "repeats: 2\nbenchmarks: [{run: nccl/all_reduce, nodes: 2, sizes: 8..1G, env: {NCCL_ALGO: Ring}}]";
    let images = "images: {old: {image: /fsx/old.sqsh, versions: {aws-ofi-nccl: 1.14.0}}, new: 'nvcr.io/team/nccl:26.05'}";
    let clusters = [
        (
            "pyxis",
            format!("cluster: {{instance: p5.48xlarge, partition: gpu, mounts: /fsx}}\n{images}"),
        ),
        (
            "apptainer",
            format!(
                "cluster: {{container: apptainer, gpus_per_node: 4, gres: no, exclusive: no}}\n{images}"
            ),
        ),
        ("local", "cluster: {launcher: local, gpus_per_node: 2}".to_owned()),
    ];
    for (name, cluster) in clusters {
        let (sandbox, ended) = plan(&format!("name: golden\n{cluster}\n{benchmarks}"));
        ended.exits(0);
        let stored: serde_json::Value =
            serde_json::from_str(&sandbox.read("run/plan.json")).unwrap();
        let script = sandbox.read(&format!("run/scripts/{}", sandbox.list("run/scripts")[0]));
        let script = script
            .replace(stored["id"].as_str().unwrap(), "ID")
            .replace(sandbox.root().to_str().unwrap(), "/fsx");
        assert_current(&format!("tests/cli/snapshots/{name}.sh"), &script);
    }
}

#[test]
fn images_take_turns_within_one_allocation() {
    let steps = steps(&format!(
        "{P5}images: [a.sqsh, b.sqsh, c.sqsh]\nrepeats: 3\nbenchmarks: [{{run: nccl/alltoall, nodes: [2, 4]}}]"
    ));
    for job in ["2n-01", "4n-01"] {
        let order: String = steps
            .iter()
            .filter(|step| step["job"] == job)
            .map(|step| step["image"].as_str())
            .collect();
        assert_eq!(order, "abcbcacab");
    }
}

#[test]
fn a_time_limit_splits_jobs_but_never_a_repeat() {
    let sweep = "cluster: {time_limit: 1h}\nimages: [a.sqsh, b.sqsh]\nrepeats: 5\nbenchmarks: [nccl/all_reduce]";
    let (sandbox, ended) = plan(sweep);
    let steps = ended.exits(0).csv();
    assert_eq!((steps.len(), sandbox.list("run/scripts").len()), (10, 3));
    assert!(
        steps
            .chunks(2)
            .all(|pair| pair[0]["job"] == pair[1]["job"] && pair[0]["repeat"] == pair[1]["repeat"])
    );
    let scripts = scripts(&sandbox);
    let limits: Vec<_> =
        scripts.lines().filter_map(|line| line.strip_prefix("#SBATCH --time=")).collect();
    assert_eq!(limits, ["56", "56", "36"]);
    plan(&format!("{sweep}\ntimeout: 40m")).1.exits(2).says(&["raise `time_limit`"]);
}

#[test]
fn a_steps_id_does_not_depend_on_its_place() {
    let ids = |benchmarks| {
        steps(&format!("{P5}benchmarks: {benchmarks}"))
            .into_iter()
            .map(|step| step["step"].clone())
            .collect::<Vec<_>>()
    };
    let alone = ids("[{run: nccl/all_reduce, env: {A: ['x/y', z]}}]");
    let among_others = ids("[nccl/gather, {run: nccl/all_reduce, env: {A: ['x y', 'x/y']}}]");
    assert!(alone[0].starts_with("nccl-all_reduce.1x8.A-x-y."), "{alone:?}");
    assert_eq!(among_others[2], alone[0]);
    assert_ne!(among_others[1], alone[0]);
}

#[test]
fn options_are_translated_for_each_test() {
    let cases = [
        (
            "{run: stream_latency, sizes: 4..1M, args: {iterations: 7, direction: read, ctas: 2}}",
            "stream_latency -s 4 -S 1048576 -n 7 -b 2 -d 1\n",
        ),
        (
            "{run: host/pt-to-pt/bw, sizes: 1k, args: {direction: read, issue: host}}",
            "bw -b 1024 -e 1024 --dir read --issue host\n",
        ),
        (
            "{run: reduction_on_stream, args: {datatype: int32_t, reduce_op: XOR}}",
            "reduction_on_stream -d int32 -o xor\n",
        ),
        ("{run: shmem_put_bw, args: {bidir: yes, ctas: 16}}", "shmem_put_bw -c 16 --bidir\n"),
        ("shmem_g_bw", "shmem_g_bw -d double\n"),
        (
            "{run: nccl/all_reduce, sizes: 8..16GB, args: {check: no}}",
            "all_reduce_perf -b 8 -e 17179869184 -f 2 -w 5 -c 0 -g 1\n",
        ),
        ("{run: nccl/all_reduce, placement: network-only}", " 'NCCL_TESTS_SPLIT=MOD 8' "),
    ];
    for (benchmark, expected) in cases {
        assert_holds(&scripts_of(benchmark), &[expected]);
    }
}

#[test]
fn what_a_named_test_cannot_do_is_an_error() {
    let cases = [
        ("{run: shmem_st_bw, placement: inter-node}", "can't run across nodes"),
        ("{run: shmem_put_bw, ranks_per_node: 3}", "exactly 2 ranks, not 3"),
        ("{run: tile_allreduce_latency, ranks_per_node: 1}", "needs two GPUs"),
        ("{run: shmem_put_bw, nodes: 4}", "exactly 2 ranks, not 4"),
        ("{run: shmem_put_latency, args: {ctas: 4}}", "would ignore `ctas`"),
        ("{run: barrier_all_on_stream, sizes: 4..1M}", "would ignore `sizes`"),
        ("{run: shmem_put_bw, placement: network-only}", "only nccl-tests"),
        ("{run: shmem_put_bw, sizes: 4..2G}", "overflow"),
        ("{run: shmem_put_bw, args: {iteratons: 4}}", "did you mean `iterations`"),
        ("{run: shmem_p_bw, args: {datatype: int33}}", "did you mean `int32`"),
        ("{run: reduction_on_stream, args: {reduce_op: and}}", "bitwise"),
        (
            "{run: nccl/all_reduce, placement: intra-node, nodes: 2}",
            "no placement here runs on 2 nodes",
        ),
        ("{run: nccl/all_reduce, nodes: 0}", "not a whole number"),
        ("{run: nccl/all_reduce, sizes: 1G..8}", "not a range"),
        ("{run: nccl/all_reduce, env: {A: \"x\\ny\"}}", "line break"),
        ("{run: nccl/all_reduce, env: {PATH: '/x:${PATH}'}}", "would not be expanded"),
        ("{run: custom, command: 'osu_bw | tee log'}", "no shell runs the command"),
        ("{run: fft/cpu, nodes: 4, args: {size: 2}}", "too few planes"),
        ("nccl/all_reduse", "did you mean `nccl/all_reduce`"),
        ("nvshmem/device/collective/redmaxloc_latency", "doesn't build it"),
    ];
    for (benchmark, expected) in cases {
        let (sandbox, ended) = plan(&format!("{P5}benchmarks:\n  - {benchmark}"));
        ended.exits(2).says(&["s.yaml:3:", expected, "hint:"]);
        assert!(!sandbox.path("run").exists());
    }
}

#[test]
fn under_a_pattern_it_is_a_visible_skip() {
    let (_sandbox, ended) = plan(&format!(
        "{P5}benchmarks: [{{run: nvshmem/device/pt-to-pt/*, placement: inter-node, sizes: 4..1M}}]"
    ));
    assert_eq!(
        ended.exits(0).says(&["shmem_st_bw: skipped", "it runs without `sizes`"]).csv().len(),
        16
    );
    let (_sandbox, ended) =
        plan(&format!("{P5}benchmarks: [{{run: nvshmem/*, nodes: 1, args: {{bidir: true}}}}]"));
    assert_eq!(ended.exits(0).says(&["skipped, as it would ignore `bidir`"]).csv().len(), 2);
}

#[test]
fn an_images_versions_decide_what_it_can_run() {
    let on = |image: &str, benchmark: &str| {
        plan(&format!("{P5}images: {{it: {image}}}\nbenchmarks: [{benchmark}]"))
    };
    on("efa-2025-03", "tile_allgather_latency")
        .1
        .exits(2)
        .says(&["needs nvshmem 3.3 or newer", "image it"]);
    on("efa-2025-08", "{run: shmem_p_bw, args: {msgrate: true}}")
        .1
        .exits(2)
        .says(&["`msgrate` needs nvshmem"]);
    assert_holds(&scripts(&on("efa-2026-05", "shmem_put_bw").0), &["NVSHMEM_BOOTSTRAP=MPI"]);
    let own = "{image: x.sqsh, versions: {nccl-tests: 2.13.9}, paths: {nccl-tests: /usr/bin}}";
    assert_holds(
        &scripts(&on(own, "{run: nccl/all_gather, placement: network-only}").0),
        &["SPLIT_MASK=0x7 ", " /usr/bin/all_gather_perf"],
    );
}

#[test]
fn a_sweep_as_people_type_it_plans_the_same() {
    let clean = "cluster: site/p5.yaml\nbenchmarks:\n  - run: nccl/all_reduce\n    nodes: [2]\n    sizes: 8..1GiB\n";
    let typed = "\u{feff}Cluster: site/p5.yaml\r\nbenchmarks:\r\n\t- Run: NCCL/all_reduce_perf\r\n\t  nodes: '2'\r\n\t  sizes: 8 .. 1g";
    let [clean, typed] = [clean, typed].map(|sweep| {
        let sandbox = Sandbox::new();
        sandbox
            .write("site/p5.yaml", "instance: p5.48xlarge")
            .write("s.yaml", sweep)
            .run("plan s.yaml --format csv")
            .exits(0)
            .stdout
    });
    assert_eq!(typed, clean);
}

#[test]
fn a_huge_sweep_is_refused_before_it_is_expanded() {
    let axes: String = (0..40).map(|axis| format!("V{axis}: [1, 2, 3], ")).collect();
    plan(&format!("benchmarks: [{{run: nccl/*, env: {{{axes}}}}}]"))
        .1
        .exits(2)
        .says(&["the limit is 200000"]);
}

#[test]
fn a_plan_replaces_only_a_plan() {
    let (sandbox, _) = plan("benchmarks: [{run: fft/cpu, nodes: 2}]");
    sandbox
        .write("s.yaml", "benchmarks: [{run: fft/cpu, nodes: 3}]")
        .run("plan s.yaml -o run")
        .exits(0);
    assert_eq!(sandbox.list("run/scripts"), ["3n-01.sbatch"]);
    sandbox
        .write("mine/notes.txt", "mine")
        .run("plan s.yaml -o mine")
        .exits(2)
        .says(&["is not empty"]);
    sandbox
        .write("run/steps/x/1.log", "")
        .run("plan s.yaml -o run")
        .exits(2)
        .says(&["has been started"]);
}

#[test]
fn nothing_is_submitted_without_its_image_or_without_slurm() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/nonexistent");
    sandbox.run("run smoke --image gone.sqsh").exits(2).says(&["error:", "gone.sqsh"]);
    sandbox.run("run smoke").exits(2).says(&["squeue is not installed", "launcher: local"]);
}

#[test]
fn an_image_must_suit_the_cluster_and_keep_its_own_variables() {
    let sweep = |instance| {
        format!(
            "cluster: {{instance: {instance}}}\nimages: efa-2025-08\nbenchmarks: [nccl/all_reduce]"
        )
    };
    plan(&sweep("p6-b200.48xlarge"))
        .1
        .exits(2)
        .says(&["compiled for p5.48xlarge (sm_90)", "instance: p6-b200.48xlarge"]);
    plan(&sweep("p5en.48xlarge")).1.exits(0);
    let clash = "images: {a: {env: {NCCL_ALGO: Tree}}}\nenv: {NCCL_ALGO: Ring}\nbenchmarks: [nccl/all_reduce]";
    plan(clash).1.exits(2).says(&["`NCCL_ALGO` is also set for the image a"]);
    plan("cluster: {launcher: local, partition: gpu}\nbenchmarks: [fft/cpu]")
        .1
        .exits(0)
        .says(&["has no use for partition"]);
}

#[test]
fn a_real_fft_is_planned_exactly_where_the_workload_can_split_it() {
    let sweep = |size: &str| {
        format!(
            "benchmarks: [{{run: fft/cpu, ranks_per_node: 4, args: {{size: {size}, input: real, dist: y}}}}]"
        )
    };
    plan(&sweep("4x64")).1.exits(2).says(&["4 ranks"]);
    plan(&sweep("64x4")).1.exits(0);
}

#[test]
fn pins_that_render_refuses_are_not_planned() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", "extends: efa-2026-05\nversions: {efa: 1.30.0}");
    sandbox.write("s.yaml", format!("{P5}images: ./p.yaml\nbenchmarks: [nccl/all_reduce]"));
    for command in ["render p.yaml", "plan s.yaml -o run"] {
        sandbox.run(command).exits(2).says(&["needs efa 1.38 or newer"]);
    }
}
