//! Acceptance testing against a file of floors.

use crate::made_up::Launches;
use crate::support::{Ended, Sandbox};

/// The made-up logs reach 145 GB/s at 1 GiB and 142 at 256 MiB, and take 30 us at 1 KiB.
fn check(name: &str, floors: impl AsRef<[u8]>, flags: &str) -> Ended {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "logs");
    sandbox.write(name, floors).run(&format!("compare {name} logs {flags}"))
}

fn outcomes(ended: &Ended) -> Vec<String> {
    ended.csv().iter().map(|row| format!("{} {}", row["outcome"], row["metric"])).collect()
}

#[test]
fn a_floor_is_met_or_missed_at_its_size() {
    let floors = "- {test: all_reduce, nodes: 2, size: 1GiB, minimum: 140}\n\
                  - {test: nccl/all_reduce, size: 1K, maximum: 35 us}\n";
    assert_eq!(
        outcomes(&check("f.yaml", floors, "--format csv").exits(0)),
        ["met busbw", "met time"]
    );
    let ended = check("f.yaml", floors.replace("1GiB", "1MiB..1GiB"), "--format csv").exits(1);
    assert_eq!(outcomes(&ended), ["missed busbw", "met time"]);
    assert_eq!(ended.csv()[0]["size_bytes"], "1048576");
}

#[test]
fn a_floor_that_nothing_answers_to_is_missed() {
    for floor in ["test: alltoall", "test: all_reduce, nodes: 4", "test: all_reduce, size: 8GiB"] {
        check("f.yaml", format!("[{{{floor}, minimum: 1}}]"), "")
            .exits(1)
            .prints(&["1 of 1 limit failed"]);
    }
}

#[test]
fn a_spreadsheet_gives_the_same_as_yaml() {
    let clean = check("f.yaml", "[{test: all_reduce, nodes: 2, size: 1g, minimum: 150}]", "");
    let saved = "\u{feff}Test;Nodes;Size;Minimum\r\nAll_Reduce;2;1GB; 1200 Gbps\r\n;;;\r\n";
    assert_eq!(check("f.csv", saved, "").exits(1).stdout, clean.exits(1).stdout);
}

#[test]
fn a_bad_floor_names_its_line() {
    check("f.csv", "test,minimum\nall_reduce,140,5\n", "")
        .exits(2)
        .says(&["f.csv:2", "decimal point"]);
    check("f.yaml", "- {test: all_reduce, minimun: 1}", "")
        .exits(2)
        .says(&["did you mean `minimum`"]);
    check("f.yaml", "- {test: all_reduce, minimum: 30 us}", "").exits(2).says(&["write `maximum`"]);
}

#[test]
fn floors_come_as_junit_and_json() {
    let floors = "[{test: all_reduce, minimum: 140}, {test: all_reduce, minimum: 400}]";
    let junit = check("f.yaml", floors, "--format junit").exits(1).stdout;
    let tree = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(
        ["tests", "failures"].map(|name| tree.root_element().attribute(name)),
        [Some("2"), Some("1")]
    );
    assert_eq!(check("f.yaml", floors, "--format json").json()["outcome"], "missed");
}
