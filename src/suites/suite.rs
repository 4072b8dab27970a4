//! What a benchmark family tells the rest of fabricbench.

use std::collections::BTreeMap;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Ranks, Request};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use crate::model::{Configuration, LabelRole, Method, SizeRange};
use crate::util::{Error, Result, builtin};

pub trait Suite: Sync {
    fn info(&self) -> SuiteInfo;

    /// Every option that any of its tests takes under `args`.
    fn options(&self) -> Vec<OptionSpec>;

    /// How to start one rank, or why the test can't be run that way.
    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation>;

    /// A reader for one run. `benchmarks` are those of the family's catalogue.
    fn reader(&self, benchmarks: &'static [Benchmark], hints: LogHints) -> Result<Box<dyn Reader>>;

    /// Its tests. By default, those of `NAME-benchmarks.yaml` in the catalogue.
    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        load_catalogue(self.info().name)
    }

    /// The benchmark's own rule, unless these options change it.
    fn ranks(&self, benchmark: &Benchmark, _options: &BTreeMap<String, String>) -> Ranks {
        benchmark.ranks
    }

    /// Makes a command report its slowest rank's time, where the family has that choice.
    fn time_slowest_rank(&self, _command: &mut Vec<String>) {}

    /// Makes a command measure only these of its sizes, where the family can. Returns whether it did.
    fn narrow_sizes(&self, _command: &mut Vec<String>, _sizes: SizeRange) -> bool {
        false
    }

    /// What a planned step measures, where the family can measure two things under one name.
    fn method(&self, _step: &Configuration) -> Option<Method> {
        None
    }

    /// A reader for another program's logs that belong with this family.
    fn reader_of_others(&self) -> Option<Box<dyn Reader>> {
        None
    }

    /// A reader that holds this document's results, if it is this family's.
    fn read_json(&self, _document: &serde_json::Value) -> Option<Box<dyn Reader>> {
        None
    }

    /// The catalogue's spelling of a name or pattern as the benchmark's makers write it.
    fn respell(&self, name: String) -> String {
        name
    }
}

/// The facts about a family. All but `name` can be left to `..SuiteInfo::default()`.
#[derive(Default)]
pub struct SuiteInfo {
    /// What its benchmarks' names start with, as in `nccl/all_reduce`.
    pub name: &'static str,
    /// Its logs, as a list of the logs that we read should name them.
    pub log_title: Option<&'static str>,
    /// The places of its programs, which a sweep can change under `paths`.
    pub programs: &'static [ProgramPath],
    pub in_our_images: InOurImages,
    /// Whether its logs are read and compared, but no sweep can run its tests.
    pub is_only_read: bool,
    /// Whether its tests can run in groups of one rank on each node.
    pub has_network_only: bool,
    /// Whether its sizes follow no rule, so that a gap between two is no sign of lost rows.
    pub has_irregular_sizes: bool,
    pub label_roles: &'static [(&'static str, LabelRole)],
    pub markers: LogMarkers,
}

/// Whether the images that fabricbench builds have a family's programs.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum InOurImages {
    /// The user installs them, so an image's manifest says nothing of them.
    #[default]
    Never,
    /// If the manifest lists them.
    IfListed,
    /// They come with this component, unless that is from a wheel.
    WithComponent(&'static str),
}

/// Text by which a family's output is found in a messy log.
#[derive(Default)]
pub struct LogMarkers {
    /// Regular expressions for how its first lines begin. Text before one is a logger's prefix.
    pub openings: &'static [&'static str],
    /// What other ranks print without a prefix, and so can break into a row.
    pub intruders: &'static [&'static str],
    /// Text that a line has if it quotes one of its commands.
    pub commands: &'static [&'static str],
    /// Whether it is the benchmark of NCCL itself, and so owns a log with only NCCL's debug lines.
    pub is_nccl: bool,
}

/// A suite with what is loaded once for it.
pub struct Family {
    pub suite: &'static dyn Suite,
    pub info: SuiteInfo,
    pub options: Vec<OptionSpec>,
    pub benchmarks: Vec<Benchmark>,
}

impl Family {
    pub fn load(suite: &'static dyn Suite) -> Result<Self> {
        Ok(Self {
            suite,
            info: suite.info(),
            options: suite.options(),
            benchmarks: suite.benchmarks()?,
        })
    }
}

/// The catalogue of one suite, in which a user's entry replaces ours of the same name.
pub fn load_catalogue(suite: &str) -> Result<Vec<Benchmark>> {
    let file = format!("{suite}-benchmarks.yaml");
    let mut entries: Vec<Benchmark> = builtin::catalogue(&file)?;
    if let Some(stray) = entries.iter().find(|entry| entry.suite() != suite) {
        return Err(Error::new(format!("{file}: `{}` is not of this suite", stray.name))
            .hint(format!("start its name with `{suite}/`")));
    }
    let mut seen = std::collections::HashSet::new();
    entries.retain(|entry| seen.insert(entry.name.clone()));
    Ok(entries)
}
