//! The manual's pages as tests: their commands are run, and their output is put beneath them.
//!
//! A block whose first line is `# NAME.EXT` is a file. In a `console` block, a command follows `$ `,
//! and `echo $?` shows the exit code of the command before it.
#![allow(dead_code, reason = "each test program uses a part of this")]

use regex::Regex;

use crate::support::{Sandbox, in_project};

pub const COLUMNS: usize = 100;

pub fn read(page: &str) -> String {
    std::fs::read_to_string(in_project(page)).unwrap()
}

/// The paths of the pages in a folder of the project.
pub fn pages_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(in_project(folder)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).map(|name| format!("{folder}/{name}")).collect()
}

/// The page with the output that its commands give now. A file that the sandbox has already stands in
/// for the page's. `before` is told each command, and may do what the reader's world does meanwhile.
pub fn with_output(page: &str, sandbox: &Sandbox, mut before: impl FnMut(&str)) -> String {
    let blocks = Regex::new(r"(?ms)^```(\w+)\n(.*?)^```").unwrap();
    let own_files = sandbox.list(".");
    let (file, mut code) = (Regex::new(r"^# ([\w/.-]+\.\w+)\n").unwrap(), 0);
    let text = read(page);
    let rewritten = blocks.replace_all(&text, |block: &regex::Captures| {
        if let Some(name) = file.captures(&block[2]).filter(|it| !own_files.contains(&it[1].into()))
        {
            sandbox.write(&name[1], &block[2]);
        }
        if &block[1] != "console" {
            return block[0].to_owned();
        }
        let mut session = String::from("```console\n");
        for command in block[2].lines().filter_map(|line| line.strip_prefix("$ ")) {
            before(command);
            // On a terminal, both streams are in one order.
            let script = format!("exec 2>&1; export COLUMNS={COLUMNS}; (exit {code}); {command}");
            let ended = sandbox.paste(&script);
            code = ended.code.unwrap();
            let is_wrong = code == 127 || ended.stdout.contains("For more information, try");
            assert!(!is_wrong, "{page}: {command}\n{}", ended.stdout);
            session += &format!("$ {command}\n{}", without_progress(&ended.stdout));
        }
        session + "```"
    });
    rewritten.replace(&sandbox.root().display().to_string(), "/fsx/bench")
}

/// On a terminal these share one line, which is cleared at the end.
fn without_progress(output: &str) -> String {
    let progress = Regex::new(r"(?m)^\d+ of \d+ steps, \d+ failed.*\n").unwrap();
    progress.replace_all(output, "").into_owned()
}
