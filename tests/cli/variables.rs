//! The variables that fabricbench adds, `null`, and the two forms of `paths`.

use crate::support::{Sandbox, WORKLOAD};

#[test]
fn plan_says_what_it_adds_and_null_takes_that_away() {
    let sandbox = Sandbox::new();
    let images = "{ours: {versions: {aws-ofi-nccl: 1.14}}, production: {versions: {aws-ofi-nccl: 1.14}, env: {NCCL_BUFFSIZE: ~}}}";
    sandbox.write("s.yaml", format!("images: {images}\nenv: {{NCCL_DEBUG: null}}\nbenchmarks: [{{run: nccl/all_reduce, nodes: 2}}]"));
    let table = sandbox.run("plan s.yaml --format markdown").exits(0).stdout;
    let row = table.lines().find(|line| line.contains("NCCL_BUFFSIZE=8388608")).unwrap();
    assert!(row.contains("| ours ") && row.contains("aws-ofi-nccl 1.9 to 1.15"), "{table}");
    assert!(!table.contains("NCCL_DEBUG="), "{table}");
    let line = sandbox.run("shell s.yaml --print --only image=production").exits(0).stdout;
    assert!(
        line.contains("env -u NCCL_BUFFSIZE -u NCCL_DEBUG FI_PROVIDER=efa")
            && !line.contains("BUFFSIZE="),
        "{line}"
    );
}

#[test]
fn null_on_an_axis_is_unset_and_neither_empty_nor_text() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("MODE", "of the shell");
    let sweep = |values: &str| {
        format!(
            "cluster: {{launcher: local}}\nbenchmarks:\n- run: custom\n  command: [sh, -c, 'echo ${{MODE-unset}}.']\n  env:\n    MODE: {values}"
        )
    };
    sandbox.write("s.yaml", sweep("[null, '', 'null']")).run("run s.yaml -o run").exits(0);
    let rows = sandbox.run("parse run --format csv").exits(0).csv();
    let seen = Vec::from_iter(
        rows.iter().map(|row| format!("{} {}", row["variant"], sandbox.read(&row["source"]))),
    );
    assert_eq!(seen, ["MODE=null unset.\n", "MODE= .\n", "MODE='null' null.\n"]);
    sandbox.write("s.yaml", sweep("")).run("plan s.yaml").exits(2).says(&["a value is missing"]);
}

#[test]
fn a_path_names_a_folder_or_a_program_in_it() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "mkdir bin; ln -s {WORKLOAD} bin/fabricbench-workload; ln -s {WORKLOAD} renamed"
    ));
    for (at, path) in
        ["bin", "bin/", "bin/fabricbench-workload", "renamed", "later", "later/renamed"]
            .iter()
            .enumerate()
    {
        let sweep = format!(
            "cluster: {{launcher: local}}\npaths: {{workload: {path}}}\nbenchmarks: [{{run: fft/cpu, args: {{size: 16}}}}]"
        );
        sandbox.write("s.yaml", sweep).run(&format!("plan s.yaml -o run{at}")).exits(0);
    }
    // As in an image, only the step itself can tell what these are.
    sandbox.sh("cp -a bin later; cp -a renamed later");
    (0..6).for_each(|at| _ = sandbox.run(&format!("run run{at}")).exits(0));

    let cases = [
        ("nccl-tests", "/x/alltoall_perf", "nccl/all_reduce", "/x/all_reduce_perf"),
        (
            "nvshmem",
            "/x/device/pt-to-pt/shmem_put_bw",
            "shmem_get_bw",
            "/x/device/pt-to-pt/shmem_get_bw",
        ),
        ("ucx", "/x/ucx_perftest", "ucx/tag_bw", " ucx /x tag_bw"),
        ("realm", "/x/memspeed", "realm/memspeed", "/x/memspeed -level"),
        ("jax", "/x/fft_test.py", "fft/jax", "python3 /x/fft_test.py"),
    ];
    for (key, file, test, expected) in cases {
        for path in [file, "/x"] {
            sandbox.write("s.yaml", format!("paths: {{{key}: {path}}}\nbenchmarks: [{test}]"));
            sandbox.run("shell s.yaml --print").exits(0).prints(&[expected]);
        }
    }
}
