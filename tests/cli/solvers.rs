//! Gray-Scott and Rayleigh-Benard as users meet them: their plans, pictures, figures and failures.

use crate::applications::{plan, workload};
use crate::support::{Sandbox, assert_holds, column};

/// The width, the height and the RGB pixels.
fn read_picture(sandbox: &Sandbox, name: &str) -> (usize, usize, Vec<[u8; 3]>) {
    let file = std::io::BufReader::new(std::fs::File::open(sandbox.path(name)).unwrap());
    let mut picture = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; picture.output_buffer_size().unwrap()];
    let frame = picture.next_frame(&mut pixels).unwrap();
    (frame.width as usize, frame.height as usize, pixels.as_chunks().0.to_vec())
}

fn run_locally(benchmark: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", format!("cluster: {{launcher: local}}\nbenchmarks: [{{{benchmark}}}]"));
    sandbox
}

#[test]
fn gray_scott_writes_its_picture_and_no_other_kind_of_file() {
    let (sandbox, solve) = (Sandbox::new(), "gray-scott --device cpu -n 24x16 --steps 2 --picture");
    workload(&sandbox, &format!("{solve} v.png")).exits(0);
    let (width, height, pixels) = read_picture(&sandbox, "v.png");
    assert_eq!((width, height), (16, 24));
    assert!(pixels.iter().any(|pixel| pixel[1] > 140) && pixels.iter().any(|pixel| pixel[1] < 25));
    workload(sandbox.write("notes.txt", "mine"), &format!("{solve} notes.txt"))
        .exits(2)
        .says(&["end notes.txt in .png"]);
    assert_eq!(sandbox.read("notes.txt"), "mine");
}

#[test]
fn the_temperature_is_drawn_hot_below_and_where_the_roll_rises() {
    let sandbox = Sandbox::new();
    let solve = "rayleigh-benard --device cpu -n 16x12 --start roll --end 0.01 --picture t.png";
    workload(&sandbox, solve).exits(0);
    let (width, height, pixels) = read_picture(&sandbox, "t.png");
    assert_eq!((width, height), (512, 128));
    let warmth = |x: usize, row: usize| {
        let [red, _, blue] = pixels[row * width + x];
        i32::from(red) - i32::from(blue)
    };
    assert!(warmth(0, 0) < -100 && warmth(0, 127) > 100);
    assert!(warmth(0, 64) > 20 && warmth(256, 64) < -20);
}

#[test]
fn a_rayleigh_benard_sweep_shows_its_steps_and_its_convection() {
    let options = "size: 16x12, start: roll, rayleigh: 1e4, width: 2, dt: 1, end: 2, adaptivity: [none, DT-K]";
    let sandbox = run_locally(&format!("run: rayleigh-benard/cpu, args: {{{options}}}"));
    let records = sandbox.run("run s.yaml -o run --format csv").exits(0).csv();
    let numbers = |metric| {
        Vec::from_iter(
            column(&records, metric, "value").iter().map(|it| it.parse::<f64>().unwrap()),
        )
    };
    assert_eq!(
        [column(&records, "steps", "value")[0], column(&records, "redone_steps", "value")[0]],
        ["2", "0"]
    );
    assert!(numbers("steps")[1] > 2.0 && numbers("redone_steps")[1] > 0.0);
    let nusselt = numbers("nusselt");
    assert!(nusselt[0] > 1.1 && (nusselt[0] - nusselt[1]).abs() < 1e-3, "{nusselt:?}");
    assert!(
        numbers("solve_time")[0] > 0.0 && numbers("solve_time")[0] < numbers("compute_time")[0]
    );
    sandbox.run("parse run").exits(0).prints(&[
        "redone_steps",
        "nusselt",
        "reynolds",
        "truncation",
    ]);
    sandbox.run("report run").exits(0);
}

/// The roll has carried the warm fluid to the top, and its momentum now takes that down again.
#[test]
fn a_negative_nusselt_number_is_reported() {
    let options = "size: 32x24, start: roll, rayleigh: 3e5, width: 2, end: 6.5, adaptivity: dt, tolerance: 1e-3";
    let sandbox = run_locally(&format!("run: rayleigh-benard/cpu, args: {{{options}}}"));
    let records = sandbox.run("run s.yaml -o run --format csv").exits(0).csv();
    let nusselt: f64 = column(&records, "nusselt", "value")[0].parse().unwrap();
    assert!((nusselt + 4.8).abs() < 0.05, "{nusselt}");
    sandbox.write("alone.log", sandbox.read(&records[0]["source"]));
    for path in ["run", "alone.log"] {
        sandbox.run(&format!("parse {path}")).exits(0).prints(&[&format!("{nusselt:.3}")]);
    }
    sandbox.run("report run").exits(0);
}

#[test]
fn a_solution_that_blows_up_fails_and_gives_no_time() {
    let cases = [
        (
            "rayleigh-benard",
            "size: 32x16, start: roll, dt: 1, end: 50",
            "smaller `dt` or a finer grid",
        ),
        (
            "rayleigh-benard",
            "size: 8x8, start: roll, rayleigh: 1e12, adaptivity: dt, tolerance: 1e-2, end: 90",
            "the grid is too coarse for it",
        ),
        (
            "rayleigh-benard",
            "size: 16x16, start: roll, rayleigh: 1e8, adaptivity: dt, end: 20",
            "use a finer grid or a smaller `rayleigh`",
        ),
        ("gray-scott", "size: 24x16, dt: 10, sweeps: 1, steps: 40", "use a smaller `dt`"),
    ];
    for (solver, options, remedy) in cases {
        let sandbox = run_locally(&format!("run: {solver}/cpu, args: {{{options}}}"));
        let records = sandbox.run("run s.yaml -o run --format csv").exits(1).csv();
        assert_eq!(
            Vec::from_iter(records.iter().map(|it| [&it["status"], &it["value"]])),
            [["failed", ""]]
        );
        assert_holds(&records[0]["note"], &["solution blew up", remedy]);
    }
}

#[test]
fn what_a_solver_could_only_fail_at_is_refused_in_the_plan() {
    let cases = [
        ("sweeps: 3", "set `sweeps` to at least 4"),
        ("sweeps: 1, adaptivity: dt-k, dt: 1e-6", "however short the step"),
        ("size: 256", "write two even sides"),
        ("size: 255x64", "write two even sides"),
        ("size: 65536x64", "from 8 to 32768"),
        ("size: 14x8", "make it at least 16x8"),
        ("tolerance: 1e-4", "fixed steps would ignore `tolerance`"),
        ("dt: 1e-7", "more than 1000000 steps"),
        ("rayleigh: .nan", "write a number from 1e0 to 1e15"),
        ("time_ranks: 3", "choose 1, 2 or 4"),
        ("size: 32768x32768", "GPU"),
    ];
    for (options, why) in cases {
        plan(&format!("run: rayleigh-benard/gpu, args: {{{options}}}"), "").1.exits(2).says(&[why]);
    }
}

/// The finest mode of a 1024^3 grid decays 15.5 times in a step of 0.1. One sweep bears 8.7, and two bear 43.
#[test]
fn gray_scott_refuses_few_sweeps_only_where_they_are_unstable() {
    let plan =
        |options: &str| plan(&format!("run: gray-scott/gpu, nodes: 4, args: {{{options}}}"), "").1;
    plan("size: 1024, sweeps: 1").exits(2).says(&["`sweeps: 1` is unstable", "at least 3"]);
    plan("size: 1024, sweeps: 2, dt: 0.3").exits(2).says(&["with `dt: 0.3`"]);
    for stable in ["size: 512, sweeps: 1", "size: 1024, sweeps: 2", "size: 1024, sweeps: 3, dt: 10"]
    {
        plan(stable).exits(0);
    }
}
