//! From a regression to its vendor, on real Slurm with real images: `--only`, `shell` and `reproduce`.

use crate::parts::{APPTAINER, Slurm, two_small_images};
use crate::support::{Ended, assert_holds, in_project, wait_until};

const SECRET: &str = "s3cr3t-of-the-site";

/// The image `new` is slower at middle sizes on three nodes or more.
fn cluster(top: &str, benchmarks: &str) -> Slurm {
    let (slurm, images) = (Slurm::start(4), two_small_images().display());
    let program = in_project("tests/cluster/stand-ins/collective.sh");
    slurm.sh(&format!("mkdir bin; cp {program:?} bin/all_reduce_perf; echo here >bin/mounted"));
    let cluster = format!(
        "{{{APPTAINER}, efa: false, gpus_per_node: 1, mounts: ['{}:/shared']}}",
        slurm.path("bin").display()
    );
    slurm.write("s.yaml", format!(
        "cluster: {cluster}\nimages: {{old: {images}/old.sqsh, new: {images}/new.sqsh}}\npaths: {{nccl-tests: /shared}}
env: {{SITE_KEY: {SECRET}}}\n{top}\nbenchmarks: [{benchmarks}]"
    ));
    slurm
}

#[test]
fn a_reproducer_shows_the_regression_again_with_plain_sbatch_and_holds_no_secret() {
    let crash = "{run: custom, name: crash, repeats: 1, env: {NCCL_COMM_ID: '10.1.2.3:80'}, command: [sh, -c, 'read n </name; [ $n = old ]', n1]}";
    let slurm = cluster(
        "repeats: 5",
        &format!("{{run: nccl/all_reduce, nodes: [2, 3, 4], sizes: 1KiB..1GiB}}, {crash}"),
    );
    slurm.run("run s.yaml -o run").exits(1).says(&["fabricbench"]);
    assert_holds(
        &slurm.read("run/report.html"),
        &["fabricbench reproduce", "it ran on n", "srun --mpi=pmix"],
    );
    slurm.run("reproduce run -o case --hide-hosts").exits(0).says(&["n1 is host-1"]);
    let scripts = ["1-regression-all_reduce-3n.sbatch", "2-failure-crash-1n.sbatch"];
    assert_eq!(
        slurm.list("case"),
        [&scripts[..], &["README.md", "images", "logs", "nodes.txt"]].concat()
    );
    assert_holds(
        &slurm.read("case/README.md"),
        &[
            "nccl/all_reduce, 3 nodes, 256 KiB-16 MiB, busbw 47.",
            " GB/s at 16 MiB, -20%",
            "Larger tests show it too: nccl/all_reduce, 4 nodes.",
            "Export SITE_KEY first",
            "kernel: ",
        ],
    );
    assert_holds(
        &slurm.sh("cat case/logs/1-*/new.1.log"),
        &["Using ens5:address-1<0> with <hidden>", "\nhost-"],
    );
    assert_eq!(slurm.sh(&format!(r"grep -rlE '{SECRET}|\bn[1-4]\b|10\.1\.2\.3' case || true")), "");
    slurm.sh("shellcheck case/*.sbatch; mv case 'the copy'; rm -r run");

    let sbatch = |variables: &str, script: &str| {
        let line = format!(
            "cd 'the copy'; rm -f ./*.out; {variables} sbatch --wait {script} >&2; code=$?; cat ./*.out; exit $code"
        );
        Ended::of(slurm.command("bash", "-c").arg(line).spawn().unwrap())
    };
    sbatch("", scripts[0]).exits(1).prints(&["SITE_KEY: export it first"]);
    let shown = sbatch("SITE_KEY=other", scripts[0])
        .exits(0)
        .prints(&["The median of busbw (GB/s)"])
        .stdout;
    let rows = shown
        .lines()
        .filter(|line| line.ends_with('%'))
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let rows = Vec::from_iter(
        rows.map(|row| (row[0], row[3].trim_end_matches('%').parse::<f64>().unwrap())),
    );
    assert_eq!((rows.len(), rows[0].0, rows[6].0), (7, "262144", "16777216"), "{shown}");
    assert!(rows.iter().all(|(_, change)| (-21.0..-19.0).contains(change)), "{shown}");
    let crashed = sbatch("SITE_KEY=other REPEATS=1", scripts[1]).exits(1);
    crashed.prints(&["baseline, launch 1: exit code 0", "candidate, launch 1: exit code 1"]);
}

#[test]
fn a_shell_has_the_steps_image_variables_and_mounts_and_a_printed_line_can_be_pasted() {
    let mut slurm = cluster(
        "",
        "{run: nccl/all_reduce, nodes: [2, 3], sizes: 1KiB..4KiB, env: {NCCL_DEBUG: [null, WARN], OWN: null}}",
    );
    slurm.set_env("NCCL_PROTO", "LL");
    slurm
        .run("shell s.yaml")
        .exits(2)
        .says(&["--only 'nccl/all_reduce nodes=2 inter-node image=old NCCL_DEBUG=null'"]);
    slurm.write("typed", "cat /name /shared/mounted; echo \"$SITE_KEY ${NCCL_DEBUG-no} ${NCCL_PROTO-no} ${OWN-no} $NCCL_DEBUG_SUBSYS $CUDA_VISIBLE_DEVICES\"; exit 7\n");
    let shell = "fabricbench shell s.yaml --only 'image=new NCCL_DEBUG=null'";
    let expected = format!("newhere\n{SECRET} no no no INIT,ENV 0");
    slurm
        .paste(&format!("{shell} <typed"))
        .exits(7)
        .prints(&[&expected])
        .says(&["each rank of the test runs: /shared/all_reduce_perf -b 1024"]);
    slurm
        .paste(&format!("script -qec \"{shell} -- sh -c 'test -t 0 && exit 5'\" /dev/null"))
        .exits(5);
    let jobs = slurm.jobs("%i").len();
    slurm.paste(&format!("salloc -N2 --gpus=8 {shell} <typed")).exits(7).prints(&[&expected]);
    assert_eq!(slurm.jobs("%i").len(), jobs + 1);

    let print = "fabricbench shell s.yaml --print --only 'all_reduce, 3 nodes, NCCL_DEBUG=WARN'";
    let lines = slurm.paste(print).exits(0).says(&["export SITE_KEY"]).stdout;
    assert!(lines.lines().count() == 2 && !lines.contains(SECRET), "{lines}");
    let line = lines.lines().next().unwrap();
    slurm.paste(line).says(&["SITE_KEY"]);
    slurm
        .paste(&format!("export SITE_KEY=mine; {line} | fabricbench parse -"))
        .exits(0)
        .prints(&["all_reduce", "4 KiB"]);
    slurm
        .paste(&format!("salloc -N2 --gpus=8 {print}"))
        .exits(0)
        .says(&["these lines are for submitting to the queue"]);
    let inside = format!("salloc -N4 --gpus=16 bash -c \"{print} --show-env SITE_KEY | bash\"");
    slurm.paste(&inside).exits(0).prints(&[SECRET, "# Avg bus bandwidth"]);
}

#[test]
fn only_runs_shows_and_cancels_a_part_of_a_run() {
    let slurm = Slurm::start(2);
    let test = |name, keys| format!("{{run: custom, name: {name}, {keys}}}");
    let tests = [
        test("a", "command: 'true'"),
        test("b", "command: 'true'"),
        test("slow", "command: [sleep, 500], nodes: 2"),
    ];
    slurm
        .write("s.yaml", format!("benchmarks: [{}]", tests.join(", ")))
        .run("plan s.yaml -o run")
        .exits(0);
    slurm.run("run run --only b").exits(0).says(&["1 step ran"]);
    assert!(matches!(&slurm.list("run/steps")[..], [only] if only.starts_with("custom-b.")));
    assert!(!slurm.path("run/answered").exists());
    let rows = slurm.run("status run --only nodes=1 --format csv").exits(0).csv();
    assert_eq!((rows.len(), &*rows[0]["steps"], &*rows[0]["finished"]), (1, "2", "1"));

    slurm.run("run run --only slow --detach").exits(0);
    slurm.run("run run --only a --detach").exits(0);
    slurm.run("cancel run --only slow").exits(0).says(&["cancelled 1 job"]);
    wait_until("the other job has run", || {
        slurm.jobs("%T") == ["COMPLETED", "CANCELLED", "COMPLETED"]
    });
    slurm.run("parse run --only nodes=1").exits(0);
    slurm.run("parse run").exits(2);
}
