//! How jobs meet real Slurm when nothing breaks.

use crate::faults::{assert_recorded_once, cluster_with_sweep};
use crate::parts::{APPTAINER, Slurm, import_small_image, sandbox};
use crate::support::{assert_holds, in_project};

#[test]
fn a_script_runs_with_plain_sbatch_and_a_second_time_does_nothing() {
    let slurm = cluster_with_sweep(2, "", "nodes: 2, env: {MODE: fine}");
    slurm.run("plan s.yaml -o run").exits(0);
    slurm.sh("cd /; for _ in 1 2; do sbatch --wait $OLDPWD/run/scripts/2n-01.sbatch; done");
    assert_recorded_once(&slurm, 2);
    assert_eq!(slurm.read("launches"), "fine\nfine\n");
    let run = slurm.run("parse run --format json").exits(0).json()["runs"][0].clone();
    assert_eq!(run["facts"]["versions"]["kernel"], slurm.sh("uname -r").trim());
    assert_eq!(run["facts"]["hosts"], serde_json::json!(["n1", "n2"]));
}

#[test]
fn odd_paths_and_an_enclosing_jobs_variables_do_no_harm() {
    let mut slurm = Slurm::start(2);
    let leaked = [
        ("SLURM_NTASKS", "7"),
        ("SLURM_GPUS_PER_NODE", "9"),
        ("SLURM_MEM_PER_CPU", "999999"),
        ("SLURM_JOB_ID", "55"),
        ("SBATCH_JOB_NAME", "x"),
        ("SQUEUE_PARTITION", "none"),
    ];
    leaked.iter().for_each(|(name, value)| slurm.set_env(name, value));
    let benchmark = r#"{run: custom, nodes: 2, ranks_per_node: 2, command: [printenv, CUDA_VISIBLE_DEVICES, TEXT], env: {TEXT: 'a,b "c" $(id) %j'}}"#;
    slurm.write("s.yaml", format!("cluster: {{gpus_per_node: 4, sbatch_flags: ['--comment \"it''s #1\"']}}\nbenchmarks: [{benchmark}]"));
    slurm.run(r#"run s.yaml -o "it's 100%j \$x""#).exits(0);
    let log = slurm.sh("cat it*/steps/*/1.log");
    assert_eq!(
        [log.matches("0,1,2,3\n").count(), log.matches("a,b \"c\" $(id) %j\n").count()],
        [4, 4],
        "{log}"
    );
    assert_holds(
        &slurm.sh("cat it*/jobs/2n-01.*.out; scontrol show job"),
        &["exited with 0", "Comment=it's #1", "OverSubscribe=NO"],
    );
}

#[test]
fn no_rank_starts_before_the_last_is_ready() {
    let slurm = Slurm::start(3);
    let (source, program) = (in_project("tests/cluster/late_rank.c"), slurm.path("late_rank"));
    slurm.sh(&format!("cc {source:?} -o {program:?} $(pkg-config --cflags --libs pmix)"));
    slurm
        .write("s.yaml", format!("benchmarks: [{{run: custom, nodes: 3, command: [{program:?}]}}]"))
        .run("run s.yaml -o run")
        .exits(0);
    let log = slurm.sh("cat run/steps/*/1.log");
    assert_holds(&log, &["rank 0 waited", "rank 1 waited", "rank 2 waited"]);
}

#[test]
fn the_users_pmix_settings_reach_the_steps() {
    let mut slurm = Slurm::start(1);
    slurm.set_env("SLURM_PMIX_FENCE", "tree");
    slurm.set_env("SLURM_PMIX_TIMEOUT", "77");
    let command = "[printenv, SLURM_PMIX_FENCE, SLURM_PMIX_TIMEOUT]";
    slurm
        .write("s.yaml", format!("benchmarks: [{{run: custom, command: {command}}}]"))
        .run("run s.yaml -o run")
        .exits(0);
    assert_holds(&slurm.sh("cat run/steps/*/1.log"), &["tree\n77\n"]);
}

#[test]
fn of_the_shells_settings_only_those_of_pass_env_reach_a_container() {
    let mut slurm = Slurm::start(1);
    for (name, value) in [("NCCL_PROTO", "LL"), ("FI_LOG_LEVEL", "warn"), ("TOKEN", "sesame")] {
        slurm.set_env(name, value);
    }
    let image = crate::parts::two_small_images().join("old.sqsh");
    let keys =
        format!("cluster: {{{APPTAINER}}}\nimages: {image:?}\npass_env: [FI_LOG_LEVEL, TOKEN]");
    slurm.write("s.yaml", format!("{keys}\nbenchmarks: [{{run: custom, command: env}}]"));
    slurm.run("run s.yaml -o run").exits(0).says(&["NCCL_PROTO"]);
    // Plain sbatch hands the job the whole shell.
    slurm.run("plan s.yaml -o plain").exits(0);
    slurm.sh("sbatch --wait plain/scripts/1n-01.sbatch");
    for run in ["run", "plain"] {
        let log = slurm.sh(&format!("cat {run}/steps/*/1.log"));
        assert_holds(&log, &["\nFI_LOG_LEVEL=warn\n", "\nTOKEN=sesame\n"]);
        assert!(!log.contains("NCCL_PROTO"), "{log}");
        assert_eq!(slurm.sh(&format!("grep -rl sesame {run}")).lines().count(), 1);
    }
}

#[test]
fn what_could_never_start_is_refused_before_anything_is_queued() {
    let slurm = Slurm::start(2);
    let cases = [
        ("", "{run: fft/cpu, nodes: [1, 9]}", "refuses job 9n-01"),
        ("cluster: {partition: nowhere}", "fft/cpu", "check `partition`"),
        ("cluster: {instance: p5.48xlarge}", "shmem_put_bw", "8 GPUs"),
        ("images: 'docker://debian:12'", "fft/cpu", "no pyxis plugin"),
    ];
    for (keys, benchmark, expected) in cases {
        slurm
            .write("s.yaml", format!("{keys}\nbenchmarks: [{benchmark}]"))
            .run("run s.yaml -o run")
            .exits(2)
            .says(&[expected, "hint:"]);
    }
    assert!(slurm.jobs("%i").is_empty());
}

#[test]
fn a_job_whose_node_is_down_waits_for_it() {
    let slurm = Slurm::start(2);
    slurm
        .write("s.yaml", "benchmarks: [{run: custom, command: 'true', nodes: 2}]")
        .sh("scontrol update nodename=n2 state=drain reason=test");
    slurm.run("run s.yaml -o run --detach").exits(0).says(&["will have to wait"]);
    slurm.sh("scontrol update nodename=n2 state=resume");
    slurm.run("run run").exits(0);
    assert_eq!(slurm.jobs("%T"), ["COMPLETED"]);
}

#[test]
fn an_image_that_changed_since_the_plan_is_refused() {
    let slurm = Slurm::start(1);
    let images = crate::parts::two_small_images().display();
    slurm
        .write("s.yaml", "images: x.sqsh\nbenchmarks: [fft/cpu]")
        .sh(&format!("cp {images}/old.sqsh x.sqsh"));
    slurm.run("plan s.yaml -o run").exits(0);
    slurm.sh(&format!("cp {images}/new.sqsh x.sqsh"));
    slurm.run("run run").exits(2).says(&["has changed since this run was planned"]);
}

#[test]
fn doctor_looks_at_the_cluster_and_its_nodes() {
    let slurm = Slurm::start(2);
    slurm.write("there.sqsh", "").write(
        "s.yaml",
        "cluster: {partition: main}\nimages: [there.sqsh, gone.sqsh]\nbenchmarks: [{run: nccl/all_reduce, ranks_per_node: 1}]",
    );
    let checks = slurm.run("doctor s.yaml --cluster --nodes 2 --format csv").exits(1).csv();
    let find = |name: &str| {
        checks
            .iter()
            .find(|check| check["check"].ends_with(name))
            .unwrap_or_else(|| panic!("{name}: {checks:?}"))
    };
    assert_eq!(
        ["Slurm", "partition", "MPI plugin", "there.sqsh"].map(|name| &find(name)["status"]),
        ["ok"; 4],
        "{checks:?}"
    );
    assert_eq!(find("probe job")["found"], "n1, n2");
    for missing in ["pyxis", "GPUs", "EFA devices", "gdrdrv", "gone.sqsh"].map(find) {
        assert!(missing["status"] == "problem" && !missing["remedy"].is_empty(), "{missing:?}");
    }
    let checks = slurm.run("doctor --format csv").csv();
    assert_eq!([&checks[0]["status"], &checks[1]["status"]], ["ok", "ok"], "{checks:?}");
}

#[test]
fn the_golden_job_scripts_pass_shellcheck() {
    let folder = in_project("tests/cli/snapshots");
    assert_eq!(
        sandbox().sh(&format!("cd {}; shellcheck *.sh; ls", folder.display())),
        "apptainer.sh\nlocal.sh\npyxis.sh\n"
    );
}

#[test]
fn a_partition_among_the_sbatch_flags_is_the_one_that_nodes_and_doctor_use() {
    let slurm = Slurm::start(5);
    slurm.sh(
        "scontrol update partition=main nodes=n[1-2]; scontrol create partition=gpu nodes=n[3-5]",
    );
    slurm.write(
        "s.yaml",
        "cluster: {sbatch_flags: ['-p gpu']}\nbenchmarks: [{run: custom, command: 'true', nodes: 2}]",
    );
    let checks = slurm.run("doctor s.yaml --cluster --nodes 2 --format csv").csv();
    let found = |name: &str| &checks.iter().find(|check| check["check"] == name).unwrap()["found"];
    assert!(found("partition").starts_with("gpu") && found("probe job") == "n3, n4", "{checks:?}");
    slurm.run("nodes s.yaml -o out").exits(0).prints(&["among 3"]);
    assert!(slurm.jobs("%P").iter().all(|job| job == "gpu"));
}

#[test]
fn verbose_shows_each_call_to_slurm() {
    let slurm = Slurm::start(1);
    slurm.write("s.yaml", "benchmarks: [{run: custom, command: 'true'}]");
    let ended =
        slurm.run("run s.yaml -o run -v").exits(0).says(&["+ squeue ", "+ sbatch --parsable "]);
    let quiet = slurm.run("run s.yaml -o quiet").exits(0);
    assert!(!quiet.stderr.contains("+ s") && !ended.stdout.contains("+ s"), "{quiet:?}");
}

/// Stand-ins for what the driver installs: an empty libcuda.so.1, which apptainer finds through
/// ldconfig, and an nvidia-smi that lists four GPUs.
fn stand_in_driver(slurm: &mut Slurm) {
    let libraries = slurm.path("driver");
    let ldconfig = format!(
        "#!/bin/sh\necho '\tlibcuda.so.1 (libc6,x86-64) => {}/libcuda.so.1'",
        libraries.display()
    );
    slurm.write("driver/ldconfig", ldconfig);
    slurm.write("driver/nvidia-smi", "#!/bin/sh\nfor _ in 1 2 3 4; do echo 570.172.08; done");
    slurm.sh("chmod +x driver/*; cc -shared -x c /dev/null -o driver/libcuda.so.1");
    slurm.set_env("PATH", slurm.sh("echo $PWD/driver:$PATH").trim());
}

#[test]
fn doctor_starts_each_image_and_looks_inside() {
    let mut slurm =
        Slurm::with_settings(2, "DefMemPerNode=100\nSelectTypeParameters=CR_CPU_Memory");
    stand_in_driver(&mut slurm);
    import_small_image(
        &slurm,
        "fabricbench-test-doctor",
        "--change 'ENV LD_LIBRARY_PATH=/opt/lib CUDA_VERSION=13.0.2'",
    );
    slurm.run("squash fabricbench-test-doctor -o new.sqsh").exits(0);
    let sweep = |flags: &str| {
        format!(
            "cluster: {{{APPTAINER}, gpus_per_node: 4, efa: false, sbatch_flags: [{flags}]}}
images: {{new: new.sqsh, own: {{image: new.sqsh, versions: {{cuda: 12.8.1}}, env: {{LD_LIBRARY_PATH: /own}}}}}}
benchmarks: [{{run: custom, command: cat}}, {{run: custom, command: /absent}}]"
        )
    };
    let ended =
        slurm.write("s.yaml", sweep("")).run("doctor s.yaml --cluster --nodes 2 --format csv");
    ended.exits(1).prints(&[
        "new: start under --mpi=pmix,ok",
        "new: GPUs,ok,4",
        "new: libcuda,ok,/.singularity.d/libs/libcuda.so.1",
        "own: libcuda,ok,/.singularity.d/libs/libcuda.so.1",
        "n1 has 570.172.08: CUDA 13.0.2 needs driver 580 or newer",
        "own: driver,ok",
        "new: memory (MiB),ok",
        "not found: n1: /absent, n2: /absent",
    ]);
    let ended =
        slurm.write("s.yaml", sweep("--mem=100")).run("doctor s.yaml --cluster --format csv");
    ended.exits(1).prints(&["new: memory (MiB),problem,n1: 100"]);
}

#[test]
fn a_job_gets_its_nodes_memory_and_on_shared_nodes_two_cpus_for_each_gpu_rank() {
    let slurm = Slurm::with_settings(1, "DefMemPerNode=100\nSelectTypeParameters=CR_CPU_Memory");
    for (folder, is_exclusive, granted) in
        [("a", true, "TRES=cpu=4,mem=4G"), ("b", false, "TRES=cpu=2,mem=100M")]
    {
        let cluster = format!("cluster: {{gpus_per_node: 4, exclusive: {is_exclusive}}}");
        slurm.write(
            "s.yaml",
            format!("{cluster}\nbenchmarks: [{{run: custom, command: scontrol show job}}]"),
        );
        slurm.run(&format!("run s.yaml -o {folder}")).exits(0);
        assert_holds(&slurm.sh(&format!("cat {folder}/steps/*/1.log")), &[granted]);
    }
}
