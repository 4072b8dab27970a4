//! A catalogue entry, what a sweep asks of it, and the command that results.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::{Bytes, GinUse, Launch, Layout, SizeRange, Software, Traffic};
use crate::util::Version;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    /// `suite/test`.
    pub name: String,
    #[serde(default)]
    pub ranks: Ranks,
    #[serde(default)]
    pub launch: Launch,
    /// How its data moves, from which its ceiling and its bytes on the network follow.
    pub traffic: Option<Traffic>,
    /// The options that it honours; `sizes` stands for the key of that name.
    #[serde(default)]
    pub options: Vec<String>,
    /// The first version of its suite's component that has it.
    pub since: Option<Version>,
    /// Why it can't leave an NVLink domain, if it can't.
    pub one_node_only: Option<String>,
    /// Why one GPU is not enough, even with several ranks on it.
    pub needs_two_gpus: Option<String>,
    /// Why it can't be run at all, for a name that guides still list.
    pub unavailable: Option<String>,
    /// When it uses GIN. By default, a benchmark that may load NCCL does if its variables ask for it.
    pub gin: Option<GinUse>,
    pub max_ranks: Option<u32>,
    /// Patterns for the titles of its tables, by which its logs are recognised.
    #[serde(default)]
    pub titles: Vec<String>,
    /// How many tables a whole run prints with default options.
    pub tables: Option<usize>,
    #[serde(rename = "source")]
    pub _source: String,
}

/// How many ranks a test takes, and how many a sweep gives it by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranks {
    /// Any number, each with a GPU. By default, all of the nodes' GPUs.
    #[default]
    PerGpu,
    /// Exactly two.
    Pair,
    /// Any number, with no need of a GPU. By default, one on each node.
    PerNode,
    /// As `PerGpu`, but there may be more of them than GPUs.
    SharingGpus,
}

impl Benchmark {
    pub fn suite(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn test(&self) -> &str {
        self.name.split_once('/').map_or("", |(_, test)| test)
    }

    /// The last part of its name.
    pub fn program(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn honours(&self, option: &str) -> bool {
        self.options.iter().any(|name| name == option)
    }
}

/// A key of a sweep's `paths`, with the folder that it has by default.
pub struct ProgramPath {
    pub key: &'static str,
    pub default: &'static str,
    /// Whether a pin can put it in an image. Otherwise only the user can.
    pub is_in_our_images: bool,
}

impl ProgramPath {
    pub const fn new(key: &'static str, default: &'static str) -> Self {
        Self { key, default, is_in_our_images: true }
    }

    /// For a program that only the user installs.
    pub const fn of_user(key: &'static str, default: &'static str) -> Self {
        Self { key, default, is_in_our_images: false }
    }
}

/// One way to run a benchmark. Options are by their own names, and already checked.
pub struct Request<'a> {
    pub options: &'a BTreeMap<String, String>,
    pub sizes: Option<SizeRange>,
    pub layout: Layout,
    pub software: &'a Software,
    /// The tests of its family.
    pub catalogue: &'a [Benchmark],
    /// The program and first arguments of a `custom` benchmark.
    pub command: &'a [String],
}

impl Request<'_> {
    /// The folder of a family's programs. The sweep may have named a program in it instead, whose
    /// path within the folder is one of `programs`.
    pub fn folder(&self, place: &ProgramPath, programs: impl IntoIterator<Item = String>) -> &str {
        let Some(typed) = self.software.paths.get(place.key) else { return place.default };
        let folder_of = |program: String| typed.strip_suffix(&program)?.strip_suffix('/');
        let is_folder = self.software.is_folder.get(place.key) == Some(&true);
        let of_program = programs.into_iter().filter(|_| !is_folder).find_map(folder_of);
        of_program.unwrap_or(typed.trim_end_matches('/'))
    }

    /// The file of a family's one program, which is called `name` if the sweep names its folder.
    /// None where only the nodes can tell whether that is a file or a folder.
    pub fn file(&self, place: &ProgramPath, name: &str) -> Option<String> {
        let folder = self.folder(place, [name.to_owned()]);
        match self.software.is_folder.get(place.key) {
            _ if folder == name => Some(name.to_owned()),
            Some(false) if self.software.paths[place.key] == folder => Some(folder.to_owned()),
            None if folder != place.default && self.software.paths[place.key] == folder => None,
            _ => Some(format!("{folder}/{name}")),
        }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.option(name)?.parse().ok()
    }
}

#[derive(Default)]
pub struct Invocation {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What an image must have, if that is not the command's first word.
    pub program: Option<String>,
    /// Where options decide it, and not the kind of its ranks.
    pub needs_gpus: Option<bool>,
    /// On each node, where one rank uses several.
    pub min_gpus: u32,
    /// The least memory that it takes on each GPU, where that grows with its size.
    pub gpu_bytes: Option<Bytes>,
    /// Other suites whose libraries it uses, and so whose environment it needs; `mpi` if MPI carries its data.
    pub libraries: &'static [&'static str],
    /// These two are as the benchmark's own, where options decide them.
    pub gin: Option<GinUse>,
    pub one_node_only: Option<String>,
    /// What `plan` should say of it.
    pub notes: Vec<String>,
}

impl Invocation {
    pub fn using(self, libraries: &'static [&'static str]) -> Self {
        Self { libraries, ..self }
    }
}

/// The test whose program is a word of this command line, with or without its folder.
pub fn test_in_command<'b>(benchmarks: &'b [Benchmark], line: &str) -> Option<&'b Benchmark> {
    let mut programs = line.split([' ', '/', '"', '\'']).rev();
    programs.find_map(|program| benchmarks.iter().find(|test| test.program() == program))
}

/// The test whose program, with or without its `prefix`, is in a file's name. The longest wins, as
/// in `osu_bw` and `osu_bw_persistent`.
pub fn test_in_file_name<'b>(
    benchmarks: impl Iterator<Item = &'b Benchmark>,
    prefix: &str,
    file_name: &str,
) -> Option<&'b Benchmark> {
    let words = format!("_{}_", file_name.to_lowercase().replace(['-', '.'], "_"));
    benchmarks
        .filter(|test| words.contains(&format!("_{}_", test.program().trim_start_matches(prefix))))
        .max_by_key(|test| test.name.len())
}
