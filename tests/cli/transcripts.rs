//! The whole output of every command, as a user sees it.
//!
//! Each file in `transcripts/` is a shell session. A command follows `$ ` and goes on after `> `.
//! Then come its standard output, its standard error after `! `, and any exit code but 0.
//! `make generated` runs the commands and rewrites the rest.

use std::fmt::Write;
use std::path::Path;

use regex::Regex;

use crate::collective::Collective;
use crate::made_up::{self, Launches};
use crate::pages;
use crate::support::{Ended, FABRICBENCH, Sandbox, assert_current, in_project};

/// Made-up logs and runs, and the stored samples. `$NO_TOOLS` is a PATH without Slurm or MPI.
pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let old = Launches::default();
    let slower = Launches { seed: 2, slowdown: 1.2, nccl: "2.28.9", ..old };
    old.write(&sandbox, "old");
    slower.write(&sandbox, "slower");
    Launches { seed: 3, ..old }.write(&sandbox, "same");
    made_up::run(&sandbox, "upgrade", &[("old", old), ("new", slower)], "nodes: [1, 2]");
    for (night, launches) in [(1, old), (2, Launches { seed: 4, ..old }), (3, slower)] {
        made_up::run(&sandbox, &format!("nights/{night}"), &[("stack", launches)], "nodes: 2");
    }
    let collectives = [
        ("two-nodes", Collective { nodes: 2, busbw: 478.0, ..Collective::default() }),
        ("alltoall", Collective { test: "alltoall", busbw: 54.0, ..Collective::default() }),
        ("eight-nodes", Collective { nodes: 8, busbw: 104.0, ..Collective::default() }),
    ];
    for (name, collective) in collectives {
        sandbox.write(&format!("p5/{name}.log"), collective.log());
    }
    let (stored, samples) = (in_project("tests/cli/stored"), in_project("samples/h200"));
    sandbox.sh(&format!("cp -r '{}' stored; ln -s '{}' h200", stored.display(), samples.display()));

    let binaries = Path::new(FABRICBENCH).parent().unwrap().display().to_string();
    sandbox.set_env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
    sandbox.set_env("COLUMNS", pages::COLUMNS);
    sandbox.set_env("NO_TOOLS", binaries);
    sandbox.set_env("DOCKER_HOST", format!("unix://{}", sandbox.path("no.sock").display()));
    sandbox
}

fn check(name: &str) {
    let (path, sandbox) = (format!("tests/cli/transcripts/{name}.txt"), sandbox());
    let recorded = std::fs::read_to_string(in_project(&path)).unwrap();
    // How far a run has come at each moment depends on the machine.
    let progress = Regex::new(r"^\d+ of \d+ steps, \d+ failed").unwrap();
    let mut transcript = String::new();
    for command in Regex::new(r"(?m)^\$ .*(\n>( .*)?$)*").unwrap().find_iter(&recorded) {
        let script = command.as_str()[2..].replace("\n> ", "\n").replace("\n>\n", "\n\n");
        let mut shell = sandbox.command("bash", "-o pipefail -c");
        let ended = Ended::of(shell.arg(script).spawn().unwrap());
        write!(transcript, "{}\n{}", command.as_str(), ended.stdout).unwrap();
        for line in ended.stderr.lines().filter(|line| !progress.is_match(line)) {
            writeln!(transcript, "! {line}").unwrap();
        }
        if ended.code != Some(0) {
            writeln!(transcript, "[exit code {}]", ended.code.unwrap()).unwrap();
        }
        transcript.push('\n');
    }
    let root = sandbox.root().display().to_string();
    // A run of this machine has its time, and in CSV its process and its host.
    let of_now =
        Regex::new(r"20\d\d-\d\d-\d\dT[\d:]{8}Z(,\d+,[^,]+,)?|measured on .* UTC").unwrap();
    let transcript =
        of_now.replace_all(&transcript, |found: &regex::Captures| match found.get(1) {
            Some(_) => "TIME,JOB,HOST,",
            None if found[0].starts_with("measured") => "measured on DAY",
            None => "TIME",
        });
    // Lines break by their length, so the stand-in keeps the path's.
    assert_current(&path, &transcript.replace(&root, &format!("{:_<1$}", "/here", root.len())));
}

macro_rules! transcripts {
    ($($test:ident: $name:literal),*) => {
        const NAMES: &[&str] = &[$($name),*];
        $(#[test]
        fn $test() {
            check($name);
        })*
    };
}

transcripts!(
    first_steps_are_current: "first-steps",
    images_are_current: "images",
    plans_are_current: "plans",
    sweep_errors_are_current: "sweep-errors",
    runs_are_current: "runs",
    logs_are_current: "logs",
    verdicts_are_current: "verdicts",
    assessments_are_current: "assess",
    limits_are_current: "limits",
    causes_are_current: "causes",
    closer_looks_are_current: "closer-look"
);

/// As `--help` lists them.
pub fn commands() -> Vec<String> {
    let help = Sandbox::new().run("--help").exits(0).stdout;
    let listed = Regex::new(r"(?m)^  ([a-z]+)  ").unwrap();
    let commands = Vec::from_iter(listed.captures_iter(&help).map(|found| found[1].to_owned()));
    assert!(commands.len() > 20, "{help}");
    commands
}

#[test]
fn every_command_is_in_a_transcript() {
    let read =
        |name| std::fs::read_to_string(in_project(&format!("tests/cli/transcripts/{name}.txt")));
    let all = String::from_iter(NAMES.iter().map(|name| read(name).unwrap()));
    for command in commands() {
        let typed = Regex::new(&format!(r"(?m)^\$ .*fabricbench {command}\b")).unwrap();
        assert!(typed.is_match(&all), "no transcript runs `{command}`");
    }
}
