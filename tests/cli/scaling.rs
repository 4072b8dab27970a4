//! Scaling studies: speed-up and efficiency, the point that they are measured from, and what fits.

use regex::Regex;
use serde_json::{Value as Json, json};

use crate::made_up::{self, Launches};
use crate::support::Sandbox;

/// The page's scaling cards, for a run whose steps printed what `log_of` makes of their nodes and ranks.
fn cards(instance: &str, benchmarks: &str, log_of: impl Fn(u32, u32) -> String) -> Vec<Json> {
    let sandbox = study(instance, benchmarks, log_of);
    cards_of(&sandbox)
}

fn study(instance: &str, benchmarks: &str, log_of: impl Fn(u32, u32) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("s.yaml", format!("cluster: {{instance: {instance}}}\nbenchmarks: [{benchmarks}]"));
    for step in sandbox.run("plan s.yaml -o run --format csv").exits(0).csv() {
        let [nodes, ranks] = ["nodes", "ranks"].map(|name| step[name].parse().unwrap());
        made_up::finish_step(&sandbox, "run", &step["step"], &log_of(nodes, ranks));
    }
    // The figures are chosen for their ratios, so their assessment may be any.
    assert_ne!(sandbox.run("report run").code, Some(2));
    sandbox
}

/// Its position, its name, and each line's reading.
type Place = (u32, String, Vec<Option<String>>);

/// The cards of the page's section on scaling, with the readings that their charts show under the pointer.
fn cards_of(sandbox: &Sandbox) -> Vec<Json> {
    let page = sandbox.read("run/report.html");
    let section = page.split("<section id=\"scaling\">").nth(1).unwrap_or_default();
    let all = |pattern: &str, text: &str| {
        Vec::from_iter(Regex::new(pattern).unwrap().captures_iter(text).map(|it| it[1].to_owned()))
    };
    let chart = |tips: &String| {
        let (names, places): (Vec<String>, Vec<Place>) = serde_json::from_str(tips).unwrap();
        let line = |(at, name)| {
            let points = places.iter().rev().filter_map(|(_, place, readings)| {
                let numbers = [
                    place.split(' ').nth(1)?,
                    readings.get::<usize>(at)?.as_ref()?.split(' ').next()?,
                ];
                Some(numbers.map(|number| number.parse::<f64>().unwrap()))
            });
            json!({"name": name, "points": Vec::from_iter(points)})
        };
        let axis = places[0].1.split(':').next();
        json!({"axis": axis, "lines": Vec::from_iter(names.iter().enumerate().map(line))})
    };
    let card = |card: &str| {
        json!({
            "title": all("class=\"title\">(.*?) <", card)[0],
            "subtitle": all("class=\"quiet\">(.*?)<", card)[0],
            "notes": all("<li>(.*?)</li>", card),
            "charts": Vec::from_iter(all("data-tips='(.*?)'", card).iter().map(chart)),
        })
    };
    section.split("</section>").next().unwrap().split("<article").skip(1).map(card).collect()
}

/// By nodes, or by ranks where those tell the points apart, in whole percent.
fn efficiencies(card: &Json) -> Vec<(u32, u32)> {
    let points = card["charts"][1]["lines"][0]["points"].as_array().into_iter().flatten();
    let whole = |number: &Json| number.as_f64().unwrap().round() as u32;
    points.map(|point| (whole(&point[0]), whole(&point[1]))).collect()
}

fn note(card: &Json) -> &str {
    card["notes"][0].as_str().unwrap()
}

/// Its bus bandwidth is 300 GB/s on one node, and 146 GB/s on more, but half of that on eight.
fn all_reduce(nodes: u32, _ranks: u32) -> String {
    let slowdown = if nodes == 8 { 2.0 } else { 1.0 };
    let log = Launches { nodes, slowdown, ..Launches::default() }.log(1);
    String::from_iter(log.split_inclusive('\n').filter(|line| !line.contains("Rank ")))
}

fn collective(instance: &str, keys: &str) -> Vec<Json> {
    cards(instance, &format!("{{run: nccl/all_reduce, {keys}}}"), all_reduce)
}

/// One rank gets through 1000 points a microsecond alone, 800 within a node, and 200 across nodes.
fn fft(engine: &str, side_of: impl Fn(u32) -> u32) -> impl Fn(u32, u32) -> String {
    move |nodes, ranks| {
        let side = side_of(ranks);
        let rate = ranks
            * if ranks == 1 {
                1000
            } else if nodes == 1 {
                800
            } else {
                200
            };
        let time = f64::from(side * 256 * 256) / f64::from(rate) / 1e3;
        format!(
            "{engine} (perf): ({side}, 256, 256), num GPUs {ranks}, num processes {ranks}, relative L2 error 1e-07, \
             perf {rate} GFlop/s, bandwidth 1 GB/s/GPU, time_avg {time} ms, time_med {time} ms\n&&&& PASSED\n"
        )
    }
}

#[test]
fn flat_bus_bandwidth_across_nodes_is_perfect_scaling() {
    let card = &collective("p5.48xlarge", "ranks_per_node: 2, nodes: [1, 2, 4, 8]")[0];
    assert_eq!(efficiencies(card), [(2, 100), (4, 100), (8, 50)]);
    let words = "50% efficient at 16 ranks on 8 nodes, compared with 4 ranks on 2 nodes, which is a speed-up of 2.00 where 4 is ideal; one node is no";
    assert!(note(card).contains(words), "{}", note(card));
    assert_eq!(card["charts"][0]["lines"][0]["points"].as_array().unwrap().len(), 4);
}

#[test]
fn one_node_and_two_give_no_efficiency() {
    let card = &collective("p5.48xlarge", "ranks_per_node: 2, nodes: [1, 2]")[0];
    assert_eq!(efficiencies(card), []);
    assert!(note(card).contains("needs a point beyond 4 ranks on 2 nodes"), "{}", note(card));
}

#[test]
fn one_node_is_the_reference_where_nvlink_spans_nodes() {
    let card = &collective("p6e-gb200.36xlarge", "ranks_per_node: 2, nodes: [1, 2]")[0];
    assert_eq!(efficiencies(card), [(1, 100), (2, 49)]);
}

#[test]
fn network_only_is_measured_from_its_fewest_nodes_but_one() {
    let keys = "placement: network-only, ranks_per_node: 2, nodes: [1, 2, 8]";
    let card = &collective("p5.48xlarge", keys)[0];
    assert_eq!(efficiencies(card), [(2, 100), (8, 50)]);
    assert!(note(card).ends_with("where 4 is ideal"), "{}", note(card));
}

#[test]
fn each_count_of_ranks_on_a_node_has_its_own_line() {
    let cards = collective("p5.48xlarge", "ranks_per_node: [1, 8], nodes: [2, 8]");
    let line = |label| {
        let card = cards.iter().find(|card| card["subtitle"].as_str().unwrap().contains(label));
        efficiencies(card.unwrap())
    };
    assert_eq!(line("1 rank a node"), [(2, 100), (8, 50)]);
    assert_eq!(line("8 ranks a node"), [(2, 100), (8, 50)]);
}

#[test]
fn an_fft_on_nvlink_is_measured_from_two_nodes_in_strong_and_weak_scaling() {
    let sweep = "{run: fft/slab, nodes: [1, 2, 4], args: {size: 256}}";
    let strong = &cards("p5.48xlarge", sweep, fft("slab", |_| 256))[0];
    let weak = &cards("p5.48xlarge", sweep, fft("slab", |ranks| 32 * ranks))[0];
    for (card, title) in [(strong, "fft: strong scaling"), (weak, "fft: weak scaling")] {
        assert_eq!(card["title"], title);
        assert_eq!(efficiencies(card), [(2, 100), (4, 100)]);
    }
}

#[test]
fn an_fft_that_uses_no_nvlink_or_no_network_is_measured_from_its_fewest_ranks() {
    let cases = [
        ("slab", "ranks_per_node: 1, nodes: [1, 2]", [(1, 100), (2, 20)]),
        ("slab", "ranks_per_node: [1, 8]", [(1, 100), (8, 80)]),
        ("cpu", "ranks_per_node: 4, nodes: [1, 2]", [(1, 100), (2, 25)]),
    ];
    for (engine, keys, expected) in cases {
        let sweep = format!("{{run: fft/{engine}, {keys}, args: {{size: 256}}}}");
        let card = &cards("p5.48xlarge", &sweep, fft(engine, |_| 256))[0];
        assert_eq!(efficiencies(card), expected, "{keys}");
    }
}

#[test]
fn a_study_is_the_reports_result_in_every_format() {
    let log = |nodes, ranks| {
        let stages = format!("# stages: transform 3 ms, packing 0 ms, exchange {nodes} ms");
        format!(
            "# fabricbench-workload 0.2.0 fft\n{stages}\n{}",
            fft("slab", |_| 256)(nodes, ranks)
        )
    };
    let sandbox = study("p5.48xlarge", "{run: fft/slab, nodes: [1, 2, 4], args: {size: 256}}", log);
    let report = |format: &str| sandbox.run(&format!("report run --format {format}"));
    let heading = "A study of strong scaling, from 1 to 4 nodes";
    assert!(report("table").stdout.starts_with(heading));
    report("markdown").prints(&[
        "|     4 |    32 |    6400 |     2.00 |  2.00 |       100% |       43% |      57% |",
    ]);
    report("junit").prints(&["32 ranks on 4 nodes: speed-up 2.00, efficiency 100%"]);
    let columns = |row: &crate::support::Record| {
        ["nodes", "speedup", "efficiency_percent"].map(|it| row[it].clone())
    };
    let rows = Vec::from_iter(report("csv").csv().iter().map(columns));
    assert_eq!(rows, [["1", "2.0000", ""], ["2", "1.0000", "100.00"], ["4", "2.0000", "100.00"]]);
    let last = report("json").json()["scaling"][0]["points"][2].clone();
    assert_eq!(
        [&last["speedup"], &last["efficiency_percent"], &last["stages"]["exchange_us"]],
        [2.0, 100.0, 4000.0]
    );

    let (page, cards) = (sandbox.read("run/report.html"), cards_of(&sandbox));
    let sections = Vec::from_iter(page.split("<section id=\"").skip(1).map(|rest| &rest[..7]));
    assert_eq!(sections[..2], ["verdict", "scaling"]);
    assert!(page.contains(&format!("<h1>{heading}</h1>")));
    assert!(!sections.contains(&"curves\""), "{sections:?}");
    let points = |line: &Json| {
        Vec::from_iter(
            line["points"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| [0, 1].map(|at| it[at].as_f64().unwrap())),
        )
    };
    let (rates, split) = (&cards[0]["charts"][0], &cards[1]["charts"][0]);
    assert_eq!(
        (
            rates["lines"][1]["name"].as_str().unwrap().ends_with(", ideal"),
            points(&rates["lines"][1])
        ),
        (true, vec![[1.0, 1600.0], [2.0, 3200.0], [4.0, 6400.0]])
    );
    assert_eq!([&split["axis"], &split["lines"][1]["name"]], ["nodes", "exchange"]);
    assert_eq!(points(&split["lines"][1]), [[1.0, 1000.0], [2.0, 2000.0], [4.0, 4000.0]]);
}

#[test]
fn a_size_that_cannot_fit_the_gpus_is_refused() {
    let plan = |cluster: &str, test: &str, nodes: u32, size: u32| {
        let sweep = format!(
            "cluster: {{{cluster}}}\nbenchmarks: [{{run: {test}, nodes: {nodes}, args: {{size: {size}}}}}]"
        );
        Sandbox::new().write("s.yaml", sweep).run("plan s.yaml")
    };
    let p5en = "instance: p5en.48xlarge";
    plan(p5en, "fft/slab", 1, 8192).exits(2).says(&[
        "on 1 node it needs at least 1536 GiB on each GPU",
        "each H200 has 141",
        "11 times as many GPUs",
    ]);
    for test in ["fft/cufftmp", "fft/jax", "gray-scott/gpu"] {
        plan(p5en, test, 1, 8192).exits(2).says(&["on each GPU"]);
        plan(p5en, test, 1, 1024).exits(0);
    }
    plan(p5en, "fft/slab", 16, 8192).exits(0);
    plan("instance: p5.48xlarge", "fft/slab", 16, 8192).exits(2);
    plan("", "fft/slab", 1, 8192).exits(2).says(&["no known GPU has over 288"]);
    plan(p5en, "fft/cpu", 1, 8192).exits(0);
}

#[test]
fn the_manuals_profile_for_jax_is_rendered_and_planned() {
    let manual =
        std::fs::read_to_string(crate::support::in_project("docs/reference/scaling.md")).unwrap();
    let sandbox = Sandbox::new();
    for block in manual.split("```").skip(1).step_by(2) {
        let text = block.split_once('\n').unwrap().1;
        if let Some((name, _)) = text.strip_prefix("# ").and_then(|text| text.split_once('\n')) {
            sandbox.write(name, text);
        }
    }
    sandbox.write("JAX_FFT/tests/fft_test.py", "");
    sandbox.run("render with-jax.yaml").exits(0).prints(&["COPY files/JAX_FFT /fft_jax"]);
    sandbox
        .run("shell jax-scaling.yaml --print")
        .exits(0)
        .prints(&["python3 /fft_jax/tests/fft_test.py xfft"]);
}
