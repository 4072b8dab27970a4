//! Names the benchmark of a log that no family reads, from the catalogue.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde::Deserialize;

use super::validity::ObservedRun;
use crate::util::{Error, ErrorKind, Result, builtin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    text: Vec<String>,
    #[serde(rename = "source")]
    _source: String,
}

struct Catalogue {
    texts: AhoCorasick,
    /// The benchmark of each text.
    names: Vec<String>,
}

impl Catalogue {
    fn load() -> Result<Self> {
        let entries: Vec<Entry> = builtin::catalogue("unread-logs.yaml")?;
        let (texts, names): (Vec<_>, _) = entries
            .iter()
            .flat_map(|entry| entry.text.iter().map(|text| (text, entry.name.clone())))
            .unzip();
        Ok(Self { texts: AhoCorasick::new(texts).map_err(Error::internal)?, names })
    }
}

/// Watches one log for the first sign of such a benchmark.
pub struct OtherBenchmark {
    catalogue: &'static Catalogue,
    name: Option<&'static str>,
}

impl OtherBenchmark {
    pub fn new() -> Result<Self> {
        static LOADED: LazyLock<Result<Catalogue>> = LazyLock::new(Catalogue::load);
        Ok(Self { catalogue: LOADED.as_ref().map_err(Error::clone)?, name: None })
    }

    pub fn observe(&mut self, line: &[u8]) {
        let Catalogue { texts, names } = self.catalogue;
        self.name = self.name.or_else(|| Some(&names[texts.find(line)?.pattern().as_usize()]));
    }

    /// A result or a failure is an answer, whoever printed it. NCCL's debug lines alone are not.
    pub fn refuse_unless_answered(&self, runs: &[ObservedRun]) -> Result<()> {
        let is_answer = |seen: &ObservedRun| seen.run.printed_rows > 0 || seen.shows_failure();
        let Some(name) = self.name.filter(|_| !runs.iter().any(is_answer)) else { return Ok(()) };
        Err(Error::new(format!("this is a log of {name}, which fabricbench doesn't read"))
            .with_kind(ErrorKind::NoBenchmark)
            .hint("to measure and compare it, give a sweep `run: custom` with its `command` and `metrics`"))
    }
}
