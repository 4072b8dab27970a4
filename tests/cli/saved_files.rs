//! Files and folders as people really keep them give the same result as clean ones.

use crate::made_up::{self, Launches};
use crate::support::{Ended, Sandbox, assert_holds};

const CORE_DUMP: &[u8] = b"\x7fELF\x02\x01\x01\0\0\0\0\0";

/// `new` has regressed.
fn old_and_new() -> Sandbox {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "old");
    Launches { seed: 2, slowdown: 1.2, ..Launches::default() }.write(&sandbox, "new");
    sandbox
}

#[test]
fn what_lies_beside_logs_changes_no_verdict() {
    let sandbox = old_and_new();
    let clean = sandbox.run("compare old new").exits(1).stdout;
    let with_rows = [CORE_DUMP, b"\n", Launches::default().log(9).as_bytes()].concat();
    sandbox.write("new/1.err", "").write("new/2.err", "Loading module openmpi\n");
    sandbox.write("new/core.4711", "").write("new/dump", with_rows).write("new/README", "Tuesday");
    sandbox.sh("ln -s gone new/latest; ln -s . new/here");
    let notes = ["skipped 5 files that are not logs", "new/latest, a broken link", "new/here"];
    assert_eq!(sandbox.run("compare old new").exits(1).says(&notes).stdout, clean);
    sandbox.run("parse new/1.log new/1.err").exits(0).says(&["skipped 1 file"]);
}

#[test]
fn a_file_that_stands_for_a_launch_is_never_skipped() {
    let cases: [(&str, &[u8]); 4] =
        [("6.log", CORE_DUMP), ("6.out", b""), ("6.err", b"Loading\n"), ("six", b"Loading\n")];
    for (name, contents) in cases {
        let sandbox = old_and_new();
        sandbox.write(&format!("new/{name}"), contents);
        sandbox.run("compare old new").exits(2).says(&[&format!("error: new/{name}")]);
    }
    let sandbox = old_and_new();
    sandbox.write("core", CORE_DUMP).run("parse core").exits(2).says(&["binary file"]);
    sandbox.write("old/1.err", "srun: error: gpu-1: task 3: Segmentation fault (core dumped)\n");
    sandbox.run("parse old").exits(1).prints(&["old/1.err"]);
    sandbox.sh("ln -s gone new/6.log");
    sandbox.run("parse new").exits(2).says(&["new/6.log is a link"]);
}

/// The last of the three has regressed.
fn nights() -> Sandbox {
    let sandbox = Sandbox::new();
    for (seed, slowdown) in [(1, 1.0), (2, 1.0), (3, 1.2)] {
        let launches = Launches { seed, slowdown, ..Launches::default() };
        made_up::run(&sandbox, &format!("runs/{seed}"), &[("s", launches)], "nodes: 2");
    }
    sandbox
}

const DAMAGE: [&str; 3] = [
    ": >runs/N/plan.json",
    "mkdir -p runs/N/jobs; rm runs/N/plan.json",
    r#"sed -i 's/"format": 1/"format": 9/' runs/N/steps/*.r2/1.json"#,
];

#[test]
fn a_damaged_night_is_skipped_only_if_its_records_show_it_to_be_old() {
    for (damage, night) in DAMAGE.iter().flat_map(|damage| ["1", "2", "3"].map(|n| (damage, n))) {
        let sandbox = nights();
        sandbox.sh(r#"for n in 1 2 3; do sed -i "s/started\": 1/started\": $n/" runs/$n/steps/*/1.json; done"#);
        sandbox.sh(&damage.replace('N', night));
        let ended = sandbox.run("report runs");
        match night {
            "3" => ended.exits(2).says(&["error: ", "runs/3"]),
            _ => ended.exits(1).says(&[&format!("warning: skipped runs/{night}, an earlier run")]),
        };
    }
}

#[test]
fn a_damaged_record_or_a_tidied_log_in_an_old_night_hides_no_regression() {
    for damage in ["sed -i 's/exited/x/' runs/[12]/steps/*.r2/1.json", "rm runs/2/steps/*/1.log"] {
        let sandbox = nights();
        sandbox.sh(damage);
        sandbox.run("report runs").exits(1).prints(&["1 regression"]);
    }
}

#[test]
fn without_records_the_times_of_its_files_place_a_damaged_night() {
    let sandbox = nights();
    sandbox.sh("rm runs/1/steps/*/1.json; : >runs/1/plan.json");
    sandbox.sh("touch -d yesterday runs/1/steps/*/1.log");
    sandbox.run("report runs").exits(1).says(&["warning: skipped runs/1"]);
    sandbox.sh("touch -d tomorrow runs/1/steps/*.r1/1.log");
    sandbox.run("report runs").exits(2).says(&["runs/1/plan.json"]);
}

#[test]
fn a_damaged_night_is_an_error_if_no_other_can_be_the_baseline() {
    let sandbox = nights();
    sandbox.sh(": >runs/2/plan.json; touch -d yesterday runs/2/steps/*/*");
    sandbox.run("report runs/2 runs/3").exits(2).says(&["runs/2/plan.json"]);
}

#[test]
fn a_hole_of_nuls_costs_only_the_rows_that_it_touches() {
    let log = Launches::default().log(1).replace('\n', "\n  ");
    let values = |start: usize, end: usize, nuls: usize| {
        let holed = [&log[..start], &"\0".repeat(nuls), &log[end..]].concat();
        let rows = Sandbox::new().write("a.log", holed).run("parse a.log --format csv");
        let rows = rows.exits(0).csv().into_iter();
        Vec::from_iter(rows.map(|row| format!("{} {}", row["size_bytes"], row["value"])))
    };
    let (all, row) = (values(0, 0, 0), |size: &str| log.find(&format!("  {size} ")).unwrap());
    let without = |sizes: &[&str]| {
        let is_kept = |value: &&String| !sizes.contains(&value.split(' ').next().unwrap());
        Vec::from_iter(all.iter().filter(is_kept).cloned())
    };
    assert_eq!(values(row("8192"), row("8192"), 3 << 20), all);
    for nuls in [2, 3 << 20] {
        // Joined, the halves would be a whole row with the size 81384.
        assert_eq!(values(row("8192") + 4, row("16384") + 4, nuls), without(&["8192", "16384"]));
        // Alone, the rest would be a whole row with the size 6384.
        assert_eq!(values(row("16384"), row("16384") + 3, nuls), without(&["16384"]));
    }
}

#[test]
fn a_long_log_among_short_ones_is_written_whole_and_in_order() {
    let sandbox = old_and_new();
    let log = Launches::default().log(1);
    let rows = (1..=10_001).map(|count| {
        format!("{} {count} float sum -1 30.00 1.00 1.50 0 30.00 1.00 1.50 0\n", 4 * count)
    });
    let (head, foot) =
        (&log[..log.find("1024 256").unwrap()], &log[log.find("# Out of").unwrap()..]);
    sandbox.write("old/3.log", [head, &String::from_iter(rows), foot].concat());
    made_up::drifting_run(&sandbox, "run");
    let json = sandbox.run("parse run old run --format json").exits(0).json();
    let runs = json["runs"].as_array().unwrap().iter();
    let rows = Vec::from_iter(runs.map(|run| run["values"].as_array().unwrap().len() / 6));
    assert_eq!(rows, [&[21; 12][..], &[10_001, 21, 21]].concat());
    let table = sandbox.run("parse old/3.log --format markdown").exits(0).stdout;
    assert_eq!([" 30.00 |", "size |"].map(|text| table.matches(text).count()), [20_002, 2]);
}

fn limits(table: &str) -> Ended {
    let sandbox = Sandbox::new();
    Launches::default().write(&sandbox, "logs");
    sandbox.write("f.csv", table).run("compare f.csv logs --format csv")
}

#[test]
fn a_spreadsheet_of_limits_is_read_as_it_is_meant() {
    let clean = limits("test,size,minimum\nall_reduce,1G,150.5\n").exits(1).stdout;
    for table in [
        "Acceptance; March,,\n,,\ntest,size,minimum\nall_reduce,1G,150.5",
        "Test,Size,Minimum,Notes,x-Rack\nall_reduce,1G,150.5,\"from AWS,\nin 2026\",7\n,,,the end",
        "Test,Size (MiB),Minimum [Gbps]\nall_reduce,1024,1204",
        "Test,Size (bytes),Minimum (Gbps)\nall_reduce,\"1,073,741,824\",150.5 GB/s",
        "test,size,minimum,unit\nall_reduce,1G,1204,Gbps",
        "sep=;\nLimits, March\ntest;size;minimum\nall_reduce;1G;150,5",
        "test;size;minimum (Gbps)\nall_reduce;1G;1.204,0",
        "test,size,minimum\nall_reduce,1G,\"150,5\"",
    ] {
        assert_eq!(limits(table).exits(1).stdout, clean, "{table}");
    }
}

#[test]
fn a_spreadsheet_that_could_mean_two_things_is_refused() {
    for (table, error) in [
        ("test;minimum\n\n# a\nall_reduce;1,200", "f.csv:4: `1,200` may have decimals or"),
        ("test;minimum\nall_reduce;1.200", "`1.200` may have decimals or"),
        ("test\tminimum\nall_reduce\t1.200\nalltoall\t2,5", "`1.200` may have decimals or"),
        ("test,minimum,notes\nall_reduce,1,200", "`1,200` may be one number"),
        ("test,minimum,notes\nall_reduce,1,\"a\nall_reduce,900,b", "a quote in this row"),
        ("test,Message size,minimum\nall_reduce,1K,100", "unknown column `Message size`"),
        ("all_reduce,900\ntest,minimum\nall_reduce,1", "f.csv:1: this limit is above"),
        ("test,minimum (apples)\nall_reduce,1", "`1 apples` is not a limit"),
    ] {
        limits(table).exits(2).says(&[error]);
    }
}

fn plan(sandbox: &Sandbox, lines: &str) -> Ended {
    let sweep = format!("{lines}\nbenchmarks: [nccl/all_reduce]\n");
    sandbox.write("s.yaml", sweep).run("plan s.yaml -o run")
}

#[test]
fn an_sbatch_line_reaches_the_script() {
    for flags in ["['#SBATCH --mem=0']", "|\n    #SBATCH --nice=5 # é\n    #SBATCH --mem=0"] {
        let sandbox = Sandbox::new();
        plan(&sandbox, &format!("##SBATCH -p old\ncluster:\n  sbatch_flags: {flags}")).exits(0);
        assert_holds(&sandbox.sh("cat run/scripts/*"), &["#SBATCH --mem=0\n"]);
    }
}

#[test]
fn a_common_slip_gets_its_own_remedy() {
    for (lines, remedy) in [
        ("cluster:\n  #SBATCH --mem=0\n  qos: a", "under `sbatch_flags`"),
        ("cluster:\n  sbatch_flags: #SBATCH --mem=0", "under `sbatch_flags`"),
        ("cluster: {launcher_flags: '#SBATCH --mem=0'}", "move it to `sbatch_flags`"),
        ("cluster: {sbatch_flags: '#SBATCH --time=5'}", "`time_limit`"),
        ("env:\n  - NCCL_DEBUG=INFO", "`NCCL_DEBUG: INFO`"),
        ("env: |\n  export TOKEN=secret", "`TOKEN: VALUE`"),
        ("env:\n  - NCCL_DEBUG: INFO", "leave out the dashes"),
        ("env: {NCCL_SOCKET_IFNAME: ^docker,lo}", "a comma in quotes"),
        ("env: {CUDA_VISIBLE_DEVICES: 0,1, A: b}", "a comma in quotes"),
        ("cluster: {partition: a,b}", "a comma in quotes"),
        ("images: [public.ecr.aws/hpc-cloud/nccl-tests]", "nccl-tests:TAG"),
        ("```yaml\nname: a\n```", "between the two fences"),
        ("Try this:\n\n```\nname: a\n```", "between the two fences"),
        ("defaults: &d {nodes: 2}", "`x-defaults`"),
        ("env: *missing", "define the anchor"),
        (&format!("name: {}", "[".repeat(500)), "close each bracket"),
    ] {
        let stderr = plan(&Sandbox::new(), lines).exits(2).stderr;
        assert_holds(stderr.lines().last().unwrap(), &["hint: ", remedy]);
    }
}

#[test]
fn variables_beyond_the_limit_are_refused_before_they_are_copied() {
    let lines = format!("repeats: 100000\nenv: {{A: {}}}", "a".repeat(3000));
    plan(&Sandbox::new(), &lines).exits(2).says(&["the limit is 256 MiB"]);
}

#[test]
fn an_extension_key_holds_anchors_and_shows_no_secret() {
    let sweep = "x-unused: &unused {TOKEN: hunter2}\nx-echo: &echo {run: custom, command: echo 1}\n\
                 cluster: {launcher: local}\nbenchmarks: [{<<: *echo, name: one}]";
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", sweep).run("run s.yaml -o run").exits(0).prints(&["custom/one"]);
    assert!(!sandbox.read("run/report.html").contains("hunter2"));
    let schema = sandbox.run("schema sweep").exits(0).json();
    assert!(schema["definitions"]["SweepFile"]["patternProperties"]["^[xX]-"].is_object());
}

#[test]
fn names_keep_their_letters_and_still_match_earlier_runs() {
    let sweep = |names: &[&str]| {
        let tests =
            names.iter().map(|name| format!("{{run: custom, name: {name}, command: 'true'}}"));
        format!("cluster: {{launcher: local}}\nbenchmarks: [{}]", Vec::from_iter(tests).join(", "))
    };
    let sandbox = Sandbox::new();
    let ended =
        sandbox.write("夜间.yaml", sweep(&["带宽", "延迟"])).run("run 夜间.yaml --format csv");
    let tests = Vec::from_iter(ended.exits(0).csv().into_iter().map(|row| row["test"].clone()));
    assert_eq!(
        (tests, sandbox.list("runs")),
        (vec!["带宽".into(), "延迟".into()], vec!["夜间".into()])
    );

    // Release 0.2.0 stored `größe` as `gr-e`.
    sandbox.write("s.yaml", sweep(&["gr-e"])).run("run s.yaml -o old").exits(0);
    sandbox.write("s.yaml", sweep(&["größe"])).run("run s.yaml -o new").exits(0);
    assert_eq!(sandbox.list("old/steps"), sandbox.list("new/steps"));
    sandbox.run("compare old new").exits(0).prints(&["No regression"]);
}

#[test]
fn markdown_shows_an_underscore_that_would_mark_emphasis() {
    let sandbox = old_and_new();
    sandbox.sh("mv new _new_");
    let ended = sandbox.run("compare old _new_ --format markdown").exits(1);
    ended.prints(&[r"\_new\_ compared with old", "all_reduce"]);
}
