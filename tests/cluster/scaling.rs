//! A scaling study of the real FFT on real Slurm, and its page in a real browser.

use crate::browser::Browser;
use crate::parts::Slurm;
use crate::support::{Record, assert_holds};

#[test]
fn a_study_has_the_speed_up_of_its_logs_and_its_page_opens_on_it() {
    let slurm = Slurm::with_mpi(4);
    let folder = slurm.program.parent().unwrap().display();
    slurm.write(
        "s.yaml",
        format!(
            "cluster: {{efa: false}}\npaths: {{workload: '{folder}'}}
benchmarks: [{{run: fft/cpu, nodes: [1, 2, 4], args: {{size: 32, scaling: [strong, weak]}}}}]"
        ),
    );
    let heading = "A study of strong and weak scaling, from 1 to 4 nodes";
    slurm.run("run s.yaml -o run").exits(0).prints(&["speed-up", "efficiency"]);
    slurm.run("report run").exits(0).prints(&[heading]);

    let number = |row: &Record, column: &str| row[column].parse::<f64>().unwrap();
    let values = slurm.run("parse run --format csv").exits(0).csv();
    let points = slurm.run("report run --format csv").exits(0).csv();
    assert_eq!(points.len(), 6);
    for point in &points {
        let rate_on = |nodes: &str| {
            let row = values.iter().find(|row| {
                (&*row["metric"], &*row["nodes"]) == ("gflops", nodes)
                    && row["variant"].contains(&format!("scaling={}", point["scaling"]))
            });
            number(row.unwrap(), "value")
        };
        let speedup = rate_on(&point["nodes"]) / rate_on("1");
        let efficiency = 100.0 * speedup / number(point, "nodes");
        assert!((number(point, "speedup") - speedup).abs() < 1e-4, "{point:?}");
        assert!((number(point, "efficiency_percent") - efficiency).abs() < 0.01, "{point:?}");
    }

    let mut page = Browser::open(&slurm.path("run/report.html"));
    assert_eq!(page.texts("h1"), [heading]);
    let cards = page.texts("#scaling .card");
    assert_holds(&cards[0], &["fft: strong scaling", "ideal", "nodes"]);
    assert_holds(&cards[1], &["fft: weak scaling", "ideal"]);
    assert_holds(page.texts("#scaling .card").last().unwrap(), &["transform", "exchange", "nodes"]);
    assert_eq!(page.complaints(), [] as [&serde_json::Value; 0]);
}
