//! `placement: each-node`, and the choice of nodes. Slurm's listings come from a stand-in, and the
//! logs are made up; `tests/cluster/nodes.rs` has real Slurm.

use crate::made_up::{Launches, finish_step};
use crate::support::{Ended, Record, Sandbox, assert_holds, in_project};

const TIME: &str = r"{run: custom/it, command: it, placement: each-node, metrics: {time: {pattern: '^= (?<value>\d+)$', unit: us}}}";

/// Idle nodes `n1` and on. A list is taken to have commas and no ranges.
fn cluster(nodes: usize) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let line = |node| format!("n{node}|gpu*|idle|96|gpu:h100:8(S:0-1)|efa\n");
    let scontrol = "case $2 in topology) cat blocks ;; hostnames) echo $3 | tr , '\\n' ;; hostlistsorted) echo $3 ;; esac";
    sandbox
        .write("listing", String::from_iter((1..=nodes).map(line)))
        .write("bin/sinfo", "#!/bin/sh\ncat listing")
        .write("bin/scontrol", format!("#!/bin/sh\n{scontrol}"))
        .sh("chmod +x bin/*");
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    sandbox.set_env("PATH", path);
    sandbox
}

/// `log` gets a step's node and repeat, and its row of the plan. It leaves a step undone with None.
fn finished(
    nodes: usize,
    sweep: &str,
    log: impl Fn(u32, u32, &Record) -> Option<String>,
) -> Sandbox {
    let sandbox = cluster(nodes);
    for step in sandbox.write("s.yaml", sweep).run("plan s.yaml -o run --format csv").exits(0).csv()
    {
        let node = step["variant"].rsplit_once("node=n").unwrap().1.parse().unwrap();
        if let Some(log) = log(node, step["repeat"].parse().unwrap(), &step) {
            finish_step(&sandbox, "run", &step["step"], &log);
        }
    }
    sandbox
}

/// Of nodes with these times in their repeats.
fn ranked(times: &[&[u32]], flags: &str) -> Ended {
    let sweep = format!("repeats: {}\nbenchmarks: [{TIME}]", times[0].len());
    let log = |node: u32, repeat: u32, _: &Record| {
        Some(format!("= {}\n", times[node as usize - 1].get(repeat as usize - 1)?))
    };
    finished(times.len(), &sweep, log).run(&format!("report run {flags}"))
}

const GOOD: &[u32] = &[1000, 1004, 998, 1010, 1002];
const SLOW: &[u32] = &[1300, 1290, 1310, 1305, 1295];

#[test]
fn a_slow_node_is_named_in_every_format() {
    let times = [GOOD, SLOW, GOOD, GOOD];
    let table =
        ranked(&times, "").exits(1).prints(&["1 slow node among 4", "+30%", "\n--exclude=n2\n"]);
    assert!(table.stdout.find("\nn2 ").unwrap() < table.stdout.find("\nn1 ").unwrap());
    ranked(&times, "--format markdown").exits(1).prints(&["`--exclude=n2`", "| n2 "]);
    let ranking = &ranked(&times, "--format json").exits(1).json()["ranking"];
    assert_eq!([&ranking["exclude"], &ranking["tests"][0]["nodes"][0]["state"]], ["n2", "slow"]);
    assert_eq!(ranking["tests"][0]["nodes"][0]["figure"]["median_node"], 1002.0);
    let rows = ranked(&times, "--format csv").exits(1).csv();
    assert_eq!(
        [&rows[0]["variant"], &rows[0]["verdict"], &rows[1]["verdict"]],
        ["node=n2", "slow", "healthy"]
    );
    ranked(&times, "--format junit")
        .exits(1)
        .prints(&["name=\"n2\"><failure message=\"slow: time"]);
    ranked(&times, "--threshold 40 --strict").exits(0).prints(&["No slow or failed node among 4"]);
    ranked(&[GOOD, SLOW], "").exits(1).prints(&["--exclude=n2"]);
}

#[test]
fn what_noise_can_explain_is_inconclusive_and_never_slow() {
    let once = ranked(&[&[1000], &[1001], &[2000], &[999]], "").exits(3);
    assert!(!once.prints(&["1 inconclusive node among 4"]).stdout.contains("--exclude"));
    ranked(&[&[1000], &[1001], &[2000], &[999]], "--strict").exits(1);
    ranked(&[&[1000], &[1001], &[1020]], "").exits(0);
    // Spikes that every node has now and then.
    let spiky: &[u32] = &[1000, 1300, 1001, 1310, 1002];
    ranked(&[spiky, GOOD, GOOD], "").exits(0);
    ranked(&[spiky, spiky, &[1290, 1280, 1000, 1300, 1305]], "").exits(3);
    // Too noisy to rule a loss out, though the nodes are alike.
    let wild: &[u32] = &[1000, 1400, 800, 1200, 700];
    ranked(&[wild, wild, wild], "").exits(3);
}

#[test]
fn a_median_node_that_is_itself_slow_is_no_pass() {
    ranked(&[SLOW, GOOD, SLOW], "").exits(3).prints(&["1 of 3 nodes beat the median node"]);
}

#[test]
fn a_node_with_steps_undone_is_not_tested() {
    let ended = ranked(&[GOOD, &[], GOOD, &GOOD[..2]], "").exits(2);
    ended.prints(&["2 untested nodes among 4", "not tested", "5 of 5 steps", "3 of 5 steps"]);
}

#[test]
fn a_loss_at_large_sizes_only_is_found_on_each_image() {
    let sweep = "cluster: {instance: p5.48xlarge, container: none}\nrepeats: 5\n\
        images: {old: {env: {A: 1}}, new: {env: {A: 2}}}\n\
        benchmarks: [{run: all_reduce, placement: each-node, ranks_per_node: 2}]";
    let sandbox = finished(3, sweep, |node, repeat, _| {
        let slowdown = if node == 3 { 1.25 } else { 1.0 };
        Some(Launches { nodes: 1, seed: node.into(), slowdown, ..Launches::default() }.log(repeat))
    });
    let ended = sandbox.run("report run").exits(1);
    ended.prints(&[
        "new compared with old",
        "image old",
        "image new",
        "256 MiB-1 GiB",
        "--exclude=n3\n",
    ]);
    assert_holds(
        &sandbox.read("run/report.html"),
        &["1 slow node among 3", "<td>n3</td><td>slow</td>"],
    );
}

/// The manual's sweep, with the matrices that nvbandwidth would print for four GPUs.
#[test]
fn one_bad_or_missing_gpu_shows_in_the_acceptance_sweep() {
    let manual = std::fs::read_to_string(in_project("docs/concepts/node-checks.md")).unwrap();
    let sweep = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    // The made-up log of nccl-tests has two ranks.
    let sweep = sweep.replace("instance: p5.48xlarge", "gpus_per_node: 2");
    let matrix = |gpus: usize, odd_cell: Option<&str>| {
        let cell = |row, column| match (row, column) {
            _ if row == column => "N/A",
            (2, 1) => odd_cell.unwrap_or("370.90"),
            _ => "371.67",
        };
        let cells =
            |row| String::from_iter((0..gpus).map(|column| format!("{:>10}", cell(row, column))));
        let rows = String::from_iter((0..gpus).map(|row| format!("{row:2}{}\n", cells(row))));
        format!(
            "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n  0  1  2  3\n{rows}\nSUM it 4460.04\n"
        )
    };
    let sandbox = finished(7, &sweep, |node, repeat, step| {
        Some(match node {
            _ if step["benchmark"] == "custom/dcgm" => "Pass\n".to_owned(),
            _ if step["benchmark"] == "nccl/all_reduce" => {
                Launches { nodes: 1, seed: node.into(), ..Launches::default() }.log(repeat)
            }
            2 => matrix(4, Some("185.00")),
            4 => matrix(3, None),
            5 => matrix(4, Some("0.00")),
            _ => matrix(4, None),
        })
    });
    sandbox.run("report run").exits(1).prints(&[
        "2 failed nodes, 1 slow node among 7",
        "custom/dcgm: by pass or fail",
        "-50%  bandwidth (GB/s), value 8",
        "missing or zero",
        "--exclude=n2,n4,n5\n",
    ]);
}

#[test]
fn a_bad_value_is_found_wherever_it_comes_in_the_log() {
    let sandbox = finished(4, &format!("benchmarks: [{TIME}]"), |node, repeat, _| {
        let time = |place| if node == 1 && place == repeat { "= 1500\n" } else { "= 1000\n" };
        Some((1..=8).map(time).collect())
    });
    sandbox.run("report run").exits(1).prints(&["worst value", "--exclude=n1\n"]);
}

#[test]
fn each_node_gets_a_job_beside_the_other_placements_whose_ids_stay() {
    let sandbox = cluster(3);
    let plan = |placements: &str| {
        let sweep = format!(
            "cluster: {{nodelist: 'n1,n3', constraint: '[efa|ib]'}}\nbenchmarks: [{{run: all_reduce, placement: [{placements}]}}]"
        );
        sandbox.write("s.yaml", sweep).run("plan s.yaml -o run --format csv").exits(0).csv()
    };
    let (alone, beside) = (plan("inter-node"), plan("inter-node, each-node"));
    assert_eq!(alone[0], beside[0]);
    assert_eq!(beside.len(), 1 + 2 * 5);
    assert_eq!(
        sandbox.sh("cd run/scripts; grep -E '^#SBATCH.*(nodelist|constraint)' node-n3-01.sbatch"),
        "#SBATCH --nodelist=n3\n#SBATCH '--constraint=(efa|ib)'\n"
    );
    assert_holds(&sandbox.read("run/scripts/2n-01.sbatch"), &["--nodelist=n1,n3"]);
}

#[test]
fn the_step_limit_counts_the_nodes() {
    let sandbox = cluster(2001);
    sandbox.write("s.yaml", format!("repeats: 100\nbenchmarks: [{TIME}]"));
    sandbox.run("plan s.yaml").exits(2).says(&["200100 steps"]);
}

#[test]
fn the_local_launcher_tests_this_host() {
    let sandbox = Sandbox::new();
    let host = sandbox.sh("uname -n | cut -d . -f 1").trim().to_owned();
    let run = |command: &str| {
        let sweep = format!(
            "cluster: {{launcher: local}}\nbenchmarks: [{{run: custom, command: '{command}', placement: [each-node, intra-node]}}]"
        );
        sandbox.write("s.yaml", sweep).run("run s.yaml")
    };
    run("true").exits(0).prints(&["No failed node among 1", &host, "\nbenchmark "]);
    run("false").exits(1).prints(&["1 failed node among 1", "it exited with 1"]);
}

#[test]
fn a_node_check_leaves_out_a_node_that_is_alone_in_its_block() {
    let sandbox = cluster(5);
    let blocks = "BlockName=a Nodes=n1,n2\nBlockName=b Nodes=n3\nBlockName=c Nodes=n4,n5\n";
    let ended = sandbox.write("blocks", blocks).run("nodes --dry-run").exits(0);
    ended.says(&["4 nodes (n1,n2,n4,n5)", "n3 (no other node shares its block"]);
}
