//! The HTML report in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::made_up::{self, Launches};
use crate::support::{Sandbox, assert_holds, wait_until};

/// `new` is slower from 64 MiB, at every node count.
fn upgrade(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let new = Launches { seed: 2, slowdown: 1.25, nccl: "2.28.9", ..Launches::default() };
    made_up::run(&sandbox, "run", &[("old", Launches::default()), ("new", new)], keys);
    sandbox
}

fn open(sandbox: &Sandbox) -> Browser {
    sandbox.run("report run").exits(1);
    Browser::open(&sandbox.path("run/report.html"))
}

#[test]
fn the_page_shows_the_verdict_and_draws_every_section_without_a_network() {
    let sandbox = upgrade("nodes: [1, 2, 4]");
    let mut page = open(&sandbox);
    assert_eq!(page.texts("h1"), ["3 regressions"]);
    assert_eq!(page.texts(".differences td"), ["nccl pin", "2.27.7", "2.28.9"]);

    assert_holds(
        &page.texts(".outlook")[0],
        &["healthy", "only nccl differs", "fabricbench reproduce"],
    );

    assert_eq!(page.texts(".map tr:first-child .regressed"), ["-20"; 5]);
    let title = page.value("document.querySelector('.map .regressed').title");
    assert_holds(title.as_str().unwrap(), &["64 MiB: ", " GB/s, -20%, regressed"]);

    assert_eq!(
        page.texts("#lead .charts .x text"),
        ["4K", "32K", "256K", "2M", "16M", "128M", "1G"]
    );
    assert_eq!(page.texts("#lead .charts .y text")[0], "0");
    assert_holds(&page.texts("#lead .charts")[0], &["busbw (GB/s)", "ceiling of "]);
    assert_holds(
        &page.hover("#lead .chart", 0.96),
        &["1 GiB, busbw (GB/s)", "\nold: ", "\nnew: ", " to "],
    );
    assert_holds(
        &page.hover("#lead .card > .chart", 0.96),
        &["1 GiB, change in busbw", "change: -"],
    );
    assert_holds(&page.texts("#curve-0-0-0 details")[0], &["time (us)"]);

    let links = &page.texts("#links .card")[0];
    assert_holds(links, &["NVLink, 1 node", "EFA, 4 nodes", "ceiling of EFA: 100 GB/s"]);
    assert_holds(
        &page.texts("#scaling .card")[0],
        &["efficiency (%)", "at 8 ranks on 4 nodes, compared with 4 ranks on 2 nodes"],
    );
    assert_holds(
        &page.texts("#reproduce")[0],
        &["fabricbench run made-up.yaml", "all_reduce_perf"],
    );
    assert_eq!(page.complaints(), [] as [&serde_json::Value; 0]);
}

#[test]
fn it_filters_and_has_a_dark_theme() {
    let sandbox = upgrade("nodes: [1, 2, 12]");
    let mut page = open(&sandbox);
    page.value("document.querySelector('#filter').focus()");
    page.call("Input.insertText", json!({"text": "ALL_reduce 2 nodes out-of"}));
    let shown = page.texts("#curves h3");
    assert!(shown.len() == 1 && shown[0].contains(", 2 nodes"), "{shown:?}");
    assert_eq!(page.texts("#heat .name").len(), 1);

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = page.value(background);
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    page.call("Emulation.setEmulatedMedia", dark);
    page.wait_for(&format!("{background} != {light}"));
    page.value("document.querySelector('#theme').click()");
    assert_eq!(page.value(background), light);
}

#[test]
fn without_scripts_the_first_screen_has_the_verdict_and_a_chart_in_which_a_slow_launch_shows() {
    let sandbox = upgrade("nodes: 2");
    let step = sandbox.list("run/steps").into_iter().find(|step| step.contains(".new.")).unwrap();
    let slow = Launches { slowdown: 2.5, nccl: "2.28.9", ..Launches::default() }.log(1);
    made_up::finish_step(&sandbox, "run", &step, &format!("{}{slow}", made_up::ON_EFA));
    sandbox.run("report run").exits(1);
    let mut page = Browser::open_with(&sandbox.path("run/report.html"), |browser| {
        browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    });
    assert!(page.texts("button").is_empty(), "the script has run");
    for part in ["h1", ".losses", ".health", ".next", "#lead .card > .chart"] {
        let [.., top, _, bottom] = page.bounds(part);
        assert!(top < bottom && bottom < 720.0, "{part} ends at {bottom}");
    }
    // On a linear axis, heights are as the bandwidths: 145 GB/s, 116 and the slow launch's 58.
    let ends = page.value(
        "[...document.querySelectorAll('#lead .charts .launches')].map(path =>
            path.getAttribute('d').split('M').slice(1).map(line => 1000 - line.split(' ').at(-1)))",
    );
    let [old, mut new]: [Vec<f64>; 2] = serde_json::from_value(ends).unwrap();
    new.sort_by(f64::total_cmp);
    let shares = Vec::from_iter(new.iter().map(|height| (10.0 * height / old[0]).round()));
    assert_eq!((old.len(), shares), (5, vec![4.0, 8.0, 8.0, 8.0, 8.0]));
}

#[test]
fn a_saved_chart_is_an_svg_file_that_stands_alone() {
    let sandbox = upgrade("nodes: 2");
    let mut page = open(&sandbox);
    let downloads = json!({"behavior": "allow", "downloadPath": sandbox.path("saved")});
    page.call("Browser.setDownloadBehavior", downloads);
    page.value("document.querySelector('#lead button').click()");
    wait_until("it is saved", || sandbox.list("saved").iter().any(|name| name.ends_with(".svg")));
    let file = sandbox.path("saved").join(&sandbox.list("saved")[0]);
    let mut picture = Browser::open(&file);
    assert_holds(
        &picture.texts("svg")[0],
        &["nccl/all_reduce, 2 nodes", "change in busbw", "old", "new"],
    );
    let [left, top, right, bottom] = picture.bounds(".s1 .launches");
    assert!(right - left > 500.0 && bottom - top > 50.0 && right < 760.0);
    let colour = picture.value("getComputedStyle(document.querySelector('.s1 .launches')).color");
    assert_eq!(colour, "rgb(123, 63, 196)");
}

#[test]
fn an_inconclusive_cell_shows_its_estimate() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", Launches::default().log(1));
    sandbox.write("b.log", Launches { slowdown: 1.25, ..Launches::default() }.log(1));
    sandbox.run("compare a.log b.log --html page.html").exits(3);
    let mut page = Browser::open(&sandbox.path("page.html"));
    assert_eq!(page.texts(".map .inconclusive").last().unwrap(), "-20");
    assert_holds(&page.texts(".outlook")[0], &["Not assessed", "Don't take this for a pass"]);
}

#[test]
fn a_page_of_500_curves_has_them_all_and_fits_a_phone() {
    let values = Vec::from_iter((1..=250).map(|value| value.to_string())).join(", ");
    let sandbox = upgrade(&format!("nodes: 2, env: {{NCCL_BUFFSIZE: [{values}]}}"));
    let mut page = open(&sandbox);
    assert_eq!(page.texts("#curves .card > .chart").len(), 500);
    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false});
    page.call("Emulation.setDeviceMetricsOverride", phone);
    page.wait_for("innerWidth == 360");
    assert!(page.value("document.documentElement.scrollWidth").as_u64() <= Some(360));
    let [.., top, _, bottom] = page.bounds("#lead .x text");
    assert!(bottom - top >= 11.0, "the labels have shrunk");
}

#[test]
fn a_failure_is_shown_with_its_log_and_text_stays_text() {
    let markup = "</script><img src=x onerror=alert(1)><!--";
    let sandbox = upgrade(&format!("nodes: 2, env: {{NOTE: ['{markup}', plain]}}"));
    let step = sandbox.list("run/steps").remove(0);
    let crash = format!("gpu-0: Test NCCL failure common.cu:1 'unhandled system error {markup}'\n");
    sandbox.write(&format!("run/steps/{step}/1.log"), crash);
    let mut page = open(&sandbox);
    for place in ["#verdict", "#heat", "#curves", "#failures pre", "#reproduce"] {
        assert_holds(&page.texts(place)[0], &[markup]);
    }
    assert_holds(&page.texts("#failures")[0], &["failed in 1 of 5 runs", "Remedy: "]);
    assert_eq!(page.value("document.images.length"), 0);
    assert_eq!(page.complaints(), [] as [&serde_json::Value; 0]);
}

#[test]
fn a_history_opens_on_its_chart() {
    let sandbox = Sandbox::new();
    for (seed, slowdown) in [(1, 1.0), (2, 1.0), (3, 1.2)] {
        let launches = Launches { seed, slowdown, ..Launches::default() };
        made_up::run(&sandbox, &format!("runs/{seed}"), &[("stack", launches)], "nodes: 2");
    }
    sandbox.run("report runs").exits(1);
    let mut page = Browser::open(&sandbox.path("report.html"));
    assert!(page.bounds("#lead .chart")[3] < 500.0);
    assert_holds(&page.hover("#lead .chart", 0.9), &["3. runs/3 (stack), busbw (GB/s) at 256 MiB"]);
    assert_eq!(page.texts("#lead .chart:first-child .toned.regressed").len(), 1);
    assert_eq!(page.value("document.querySelector('#trends table').checkVisibility()"), false);
}
