//! Running the real binary in a scratch folder, for all three test programs.
#![allow(dead_code, reason = "each test program uses a part of this")]

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const FABRICBENCH: &str = env!("CARGO_BIN_EXE_fabricbench");
pub const WORKLOAD: &str = env!("CARGO_BIN_EXE_fabricbench-workload");

pub type Record = HashMap<String, String>;

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub env: Vec<(String, String)>,
    /// The copy of fabricbench to run.
    pub program: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("fb").tempdir().unwrap();
        Self { folder, env: Vec::new(), program: FABRICBENCH.into() }
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(name)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn set_env(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.to_owned(), value.to_string()));
    }

    /// `arguments` are split as a shell would split them.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.root());
        // No test asks a registry that is not its own.
        command.env("FABRICBENCH_OFFLINE", "1");
        // A test looks for a phrase, which a line's end would cut. The transcripts test the wrapping.
        command.env("COLUMNS", "2000");
        command.env_remove("FABRICBENCH_CATALOGUE").envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(&self.program, arguments).spawn().unwrap()
    }

    /// Returns once it has begun its standard error with `word`.
    pub fn start_saying(&self, arguments: &str, word: &str) -> Child {
        let (mut child, mut start) = (self.start(arguments), vec![0; word.len()]);
        child.stderr.as_mut().unwrap().read_exact(&mut start).unwrap();
        assert_eq!(String::from_utf8_lossy(&start), word);
        child
    }

    pub fn run(&self, arguments: &str) -> Ended {
        let ended = Ended::of(self.start(arguments));
        let has_default_hint = ended.stderr.contains("hint: correct that, or try again");
        assert!(!has_default_hint, "an error needs a hint of its own:\n{}", ended.stderr);
        ended
    }

    /// Runs a line that fabricbench printed, as a user who pastes it into a shell would.
    pub fn paste(&self, line: &str) -> Ended {
        let binaries = self.program.parent().unwrap().display();
        let mut shell = self.command("bash", "-c");
        let own = self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
        let path = own.unwrap_or_else(|| std::env::var("PATH").unwrap());
        shell.arg(line).env("PATH", format!("{binaries}:{path}"));
        Ended::of(shell.spawn().unwrap())
    }

    /// Runs a shell script that must succeed, and returns what it printed.
    pub fn sh(&self, script: &str) -> String {
        Ended::of(self.command("bash", "-euo pipefail -c").arg(script).spawn().unwrap())
            .exits(0)
            .stdout
    }
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, texts: &[&str]) -> Self {
        assert_holds(&self.stdout, texts);
        self
    }

    /// On standard error.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        assert_holds(&self.stderr, texts);
        self
    }

    pub fn csv(&self) -> Vec<Record> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
pub fn assert_holds(whole: &str, texts: &[&str]) {
    for text in texts {
        assert!(whole.contains(text), "`{text}` is not in:\n{whole}");
    }
}

/// One column of the records that have `metric`.
pub fn column<'a>(records: &'a [Record], metric: &str, name: &str) -> Vec<&'a str> {
    records
        .iter()
        .filter(|record| record["metric"] == metric)
        .map(|record| record[name].as_str())
        .collect()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(240), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn send_ctrl_c(child: &Child) {
    let pid = rustix::process::Pid::from_child(child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
}

/// Compares with a committed file; `make generated` rewrites it instead.
#[track_caller]
pub fn assert_current(path: &str, text: &str) {
    snapbox::assert_data_eq!(text, snapbox::Data::read_from(&in_project(path), None).raw());
}
