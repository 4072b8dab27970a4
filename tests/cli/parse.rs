//! `parse` as a command: its inputs, outputs, exit codes and limits.

use std::io::Write;

use crate::support::{Ended, FABRICBENCH, Sandbox, column, in_project};

pub fn recorded(name: &str) -> String {
    std::fs::read_to_string(in_project(&format!("samples/h200/{name}.log"))).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn every_recorded_log_gives_its_test_status_and_values() {
    let index = std::fs::read_to_string(in_project("samples/h200/INDEX.tsv")).unwrap();
    for entry in index.lines().skip(1) {
        let [file, code, command, ..] = entry.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{entry}")
        };
        let (sandbox, log) = (Sandbox::new(), recorded(file.trim_end_matches(".log")));
        let runs =
            sandbox.write("a.log", &log).run("parse a.log --format json").json()["runs"].clone();
        let [run] = &runs.as_array().unwrap()[..] else { panic!("{file}: {runs}") };
        let status = match (code, file) {
            (_, "shmem_p_bw.msgrate.2pe.log") => "invalid",
            ("0", _) if !file.contains("help") => "ok",
            _ => "failed",
        };
        assert_eq!(run["status"], status, "{file}");

        // Read another way: the main value is the only one on its line with six decimals.
        let is_main = |word: &&str| {
            word.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 6)
                && word.parse::<f64>().is_ok()
        };
        let printed: Vec<f64> =
            log.split_whitespace().filter(is_main).map(|word| word.parse().unwrap()).collect();
        let values = run["values"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|value| value["metric"] == "latency" || value["metric"] == "bandwidth");
        assert_eq!(
            values.map(|value| value["value"].as_f64().unwrap()).collect::<Vec<_>>(),
            printed,
            "{file}"
        );
        assert_eq!(run["rows"], printed.len(), "{file}");
        // These two print the same table, and so neither gets the other's figures.
        if file.starts_with("shmem_put_ping") || file.starts_with("shmem_put_signal") {
            assert!(
                run["test"].is_null() && run["findings"][0]["id"] == "ambiguous-test",
                "{file}"
            );
        } else if !printed.is_empty() {
            assert!(command.split(' ').any(|word| run["test"] == word), "{file}: {}", run["test"]);
        }
    }
}

#[test]
fn a_failure_comes_with_its_line_cause_and_remedy() {
    let cases = [
        ("shmem_put_bw.1pe", "line 5: This test requires exactly two processes", "start two ranks"),
        (
            "shmem_put_bw.wrongbootstrap.2pe",
            "each took themselves for PE 0",
            "NVSHMEM_BOOTSTRAP_PMI=PMIX",
        ),
        (
            "shmem_put_bw.pmix.2pe",
            "built against another release of PMIx",
            "nvshmem_bootstrap: mpi",
        ),
        ("shmem_put_bw.noefa.2pe", "no EFA device", "fi_info -p efa"),
        ("alltoall_on_stream.2pe", "several PEs share one GPU", "a GPU of its own"),
    ];
    for (name, cause, remedy) in cases {
        Sandbox::new()
            .write("a.log", recorded(name))
            .run("parse a.log")
            .exits(1)
            .prints(&[cause, remedy]);
    }
}

#[test]
fn csv_has_its_promised_header_and_a_row_for_a_run_with_no_values() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.log", recorded("shmem_put_bw.2pe"))
        .write("b.log", recorded("shmem_put_bw.1pe"));
    let csv = sandbox.run("parse a.log b.log --format csv").exits(1).stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0].starts_with("source,run,suite,test,status,series,size_bytes,metric,value,unit,usable,image,nodes,ranks,placement,variant,repeat"));
    assert_eq!(
        lines[7],
        "a.log,1,nvshmem,device/pt-to-pt/shmem_put_bw,ok,,256,bandwidth,0.095694,GB/s,true,,1,2,intra-node,,,,,,,"
    );
    assert!(
        lines[16].starts_with("b.log,1,nvshmem,device/pt-to-pt/shmem_put_bw,failed,,,,,,false,"),
        "{}",
        lines[16]
    );
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let log = recorded("shmem_put_latency.2pe");
    let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("{bom}{log}")
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<_>>()
    };
    let forms = [
        log.replace('\n', "\r\n").into_bytes(),
        log.replace('\n', "\r").into_bytes(),
        format!("\u{feff}{}", log.trim_end()).into_bytes(),
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
        gzip(&utf16("\u{feff}", u16::to_le_bytes)),
        [b"\xff\xfd caf\xe9\n\0\0\0\0", log.as_bytes()].concat(),
        format!("Here is mine:\n```text\n{log}```\n-- \nA").into_bytes(),
        log.replace('#', "\\#").replace('_', "\\_").replace("  ", "\u{a0} ").into_bytes(),
        log.replace("    ", "\t").replace('\n', "\n\n").into_bytes(),
    ];
    let read = |bytes: &[u8]| {
        Sandbox::new().write("a.log", bytes).run("parse a.log --format csv").exits(0).stdout
    };
    let clean = read(log.as_bytes());
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(read(form), clean, "form {index}");
    }
}

#[test]
fn folders_and_standard_input_are_read_and_one_bad_file_stops_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .write("logs/deep/a.out.gz", gzip(recorded("bw.2pe").as_bytes()))
        .write("logs/README.md", "notes")
        .write("in", recorded("latency.2pe"));
    let from_stdin = sandbox
        .command(FABRICBENCH, "parse logs - --summary --format csv")
        .stdin(std::fs::File::open(sandbox.path("in")).unwrap())
        .spawn();
    let lines = Ended::of(from_stdin.unwrap()).exits(0).says(&["README.md"]).csv();
    assert_eq!(
        (lines[0]["peak_gb_per_s"].as_str(), lines[1]["latency_us"].as_str()),
        ("6.937669", "2.208")
    );
    sandbox
        .write("logs/b.log", "hello\n")
        .run("parse logs missing.log")
        .exits(2)
        .prints(&[" 6.938\n"])
        .says(&["b.log: no benchmark output", "missing.log"]);
}

#[test]
fn test_settles_only_what_the_log_leaves_open() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.log", recorded("shmem_put_signal_ping_pong_latency.2pe"))
        .write("b.log", recorded("shmem_put_bw.2pe"));
    sandbox.run("parse a.log").exits(0).prints(&["print the same table", "pass --test"]);
    let records = sandbox
        .run("parse a.log b.log --test shmem_put_signal_ping_pong_latency --format csv")
        .exits(0)
        .csv();
    assert_eq!(
        column(&records, "latency", "test")[0],
        "device/pt-to-pt/shmem_put_signal_ping_pong_latency"
    );
    assert_eq!(column(&records, "bandwidth", "test")[0], "device/pt-to-pt/shmem_put_bw");
}

#[test]
fn forty_two_tables_sum_up_in_a_line() {
    let sandbox = Sandbox::new();
    let summary = sandbox
        .write("a.log", recorded("reduction_latency.1pe"))
        .run("parse a.log --summary --format markdown")
        .exits(0)
        .stdout;
    assert_eq!(summary.trim().lines().count(), 3, "{summary}");
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut state = 1u32;
    let junk: Vec<_> = (0..100_000)
        .map(|_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        })
        .collect();
    let bomb = gzip(&format!("{}\n", " ".repeat(4095)).repeat(1024).into_bytes()).repeat(2000);
    let cases = [
        (junk, "binary file"),
        (vec![b'a'; 3 << 20], "limit of 1 MiB"),
        (bomb, "200 times its size"),
        (Vec::new(), "no benchmark"),
    ];
    for (bytes, expected) in cases {
        Sandbox::new().write("a.log", bytes).run("parse a.log").exits(2).says(&[expected, "hint:"]);
    }
}

#[test]
fn a_logs_text_stays_text() {
    let (sandbox, name) = (Sandbox::new(), "=cmd|'x'!A1.log");
    sandbox.write(
        name,
        recorded("shmem_put_bw.1pe")
            .replace("two processes", "two processes \x1b]0;title\x07\u{9b}2J <b>|"),
    );
    let parse = |format: &str| sandbox.run(&format!("parse \"{name}\" --format {format}")).exits(1);
    assert_eq!(parse("csv").csv()[0]["source"], format!("'{name}"));
    assert!(!parse("table").stdout.contains(['\x1b', '\x07', '\u{9b}']));
    parse("markdown").prints(&[r"\<b\>\|"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.write("a.log", recorded("reduction_latency.1pe")).start("parse a.log --format csv");
    drop(child.stdout.take());
    assert_eq!(Ended::of(child).exits(0).stderr, "");
}
