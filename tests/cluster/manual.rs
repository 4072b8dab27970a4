//! What the README, the schemas, the completions and the man page promise.

use crate::parts::{APPTAINER, ON_TEST_BASE, Slurm, sandbox};
use crate::support::{Ended, FABRICBENCH, assert_holds, in_project};

/// The `fabricbench` commands in a page's shell blocks and sentences.
fn commands(page: &str) -> Vec<String> {
    let command =
        regex::Regex::new(r"(?m)^(fabricbench \w+ \S+) +#|`(fabricbench [^`]+)`").unwrap();
    let text = crate::pages::read(page);
    command.captures_iter(&text).map(|found| found.extract::<1>().1[0].to_owned()).collect()
}

/// Each command as it stands. Where a reader edits the two files for their site, so does this.
#[test]
fn the_readmes_commands_run() {
    let slurm = Slurm::start(2);
    let programs = std::path::Path::new(FABRICBENCH).parent().unwrap();
    let commands = commands("README.md");
    assert!(commands.len() >= 6, "{commands:?}");
    for command in commands {
        // These nodes have no GPU, and Docker here needs the host's network.
        let command = command.replace("build profile.yaml", "build profile.yaml --network host");
        let line = format!("PATH={}:$PATH; {command}", programs.display());
        let ended = Ended::of(slurm.command("bash", "-c").arg(line).spawn().unwrap());
        // The times of two busy cores can give any verdict.
        let has_verdict =
            ["doctor", " run ", "report", "compare"].iter().any(|name| command.contains(name));
        assert!(
            ended.code == Some(0) || has_verdict && matches!(ended.code, Some(1 | 3)),
            "{command}: {ended:?}"
        );
        if command.starts_with("fabricbench init") {
            let images = "{old: ./profile.yaml, new: ./profile.yaml}";
            let benchmarks = "[{run: fft/cpu, nodes: 2, args: {size: 16}}]";
            slurm.write("profile.yaml", format!("extends: cpu\n{ON_TEST_BASE}"));
            slurm.write(
                "sweep.yaml",
                format!("cluster: {{{APPTAINER}}}\nimages: {images}\nrepeats: 2\nbenchmarks: {benchmarks}"),
            );
        }
    }
    assert_holds(&slurm.read("runs/sweep/report.html"), &["new compared with old", "fft/cpu"]);
}

#[test]
fn the_schemas_take_our_own_files_and_refuse_a_misspelt_key() {
    let sandbox = sandbox();
    sandbox.run("init").exits(0);
    sandbox
        .write("misspelt-profile.yaml", "versions: {ncl: 2.27.7}")
        .write("misspelt-sweep.yaml", "benchmarks: [{run: x, node: 2}]");
    for (kind, built_in) in [("profile", "profiles"), ("sweep", "profiles/sweeps")] {
        sandbox.write("schema.json", sandbox.run(&format!("schema {kind}")).exits(0).stdout);
        let script = format!(
            "for file in {}/*.yaml {kind}.yaml misspelt-{kind}.yaml; do
                 yq . $file >file.json; /usr/bin/jsonschema -i file.json schema.json 2>/dev/null || echo $file
             done",
            in_project(built_in).display()
        );
        assert_eq!(sandbox.sh(&script), format!("misspelt-{kind}.yaml\n"));
    }
}

#[test]
fn the_sweeps_schema_has_help_and_takes_the_spellings_that_plan_takes() {
    let sandbox = sandbox();
    let schema = sandbox.run("schema sweep").exits(0);
    let keys = schema.json()["definitions"]["BenchmarkFile"]["properties"].clone();
    assert!(keys.as_object().unwrap().values().all(|key| key["description"].is_string()), "{keys}");
    let sweep = "Cluster: {gpus-per-node: '8', EFA: no, time_limit: 90m}
repeats: '2'
benchmarks: {Run: all_reduce, Ranks-Per-Node: 8, nodes: '2', sizes: 8, args: {iterations: [5, 6]}}";
    sandbox.write("schema.json", schema.stdout).write("s.yaml", sweep).run("plan s.yaml").exits(0);
    sandbox.sh("yq . s.yaml >s.json; /usr/bin/jsonschema -i s.json schema.json");
}

#[test]
fn bash_completes_and_man_formats() {
    let sandbox = sandbox();
    sandbox.write("completions", sandbox.run("completions bash").exits(0).stdout);
    let complete = "set +u; . ./completions; COMP_WORDS=(fabricbench compare --thr) COMP_CWORD=2
                    _fabricbench fabricbench --thr compare; echo $COMPREPLY";
    assert_eq!(sandbox.sh(complete), "--threshold\n");
    sandbox.run("man -o pages").exits(0);
    assert_holds(
        &sandbox.sh("groff -man -Tascii -P-cbou pages/fabricbench-bisect.1"),
        &["SYNOPSIS", "--dry-run"],
    );
    sandbox.run("man").exits(0).prints(&[".TH fabricbench 1"]);
}
