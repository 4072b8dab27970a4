//! The FFT bench on one rank. `tests/cluster` runs it on several.

use crate::support::{Ended, Sandbox, WORKLOAD};

fn fft(sandbox: &Sandbox, arguments: &str) -> Ended {
    Ended::of(sandbox.command(WORKLOAD, &format!("fft {arguments}")).spawn().unwrap())
}

#[test]
fn it_is_right_on_odd_shapes_in_both_precisions() {
    let sandbox = Sandbox::new();
    for (precision, tolerance) in [("single", 1e-6), ("double", 1e-14)] {
        for shape in
            ["16", "7x10x33", "5x3x1", "9x14 --input real", "6x5x9 --input real --dist y", "2x5000"]
        {
            let log = fft(&sandbox, &format!("--size {shape} --precision {precision} --cycles 2"))
                .exits(0)
                .stdout;
            let records =
                sandbox.write("fft.log", log).run("parse fft.log --format csv").exits(0).csv();
            let error: f64 =
                crate::support::column(&records, "l2_error", "value")[0].parse().unwrap();
            assert!(error > 0.0 && error < tolerance, "{shape} {precision}: {error}");
        }
    }
}

#[test]
fn the_summary_has_the_whole_time_and_not_a_part_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("fft.log", fft(&sandbox, "--size 32").exits(0).stdout);
    let records = sandbox.run("parse fft.log --format csv").csv();
    sandbox
        .run("parse fft.log --summary --format csv")
        .prints(&crate::support::column(&records, "time", "value"));
}

#[test]
fn a_grid_that_cannot_fit_is_refused() {
    fft(&Sandbox::new(), "--size 30000").exits(2).says(&["use a smaller size"]);
}

#[cfg(not(feature = "mpi"))]
#[test]
fn without_mpi_it_refuses_to_be_one_of_several_copies() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("SLURM_STEP_NUM_TASKS", 4);
    fft(&sandbox, "--size 8").exits(2).says(&["started as 4 ranks", "--features mpi"]);
}

#[test]
fn another_engines_flag_is_refused() {
    fft(&Sandbox::new(), "--chunks 2").exits(2).says(&["only for --engine slab"]);
}
