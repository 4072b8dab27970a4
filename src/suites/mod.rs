//! The benchmark families. Each folder knows its tests, their command lines and their output.

mod benchmark;
mod custom;
mod fft;
mod gray_scott;
mod llm;
pub mod log;
mod nccl;
mod nvshmem;
mod options;
mod realm;
mod ucx;
mod workload;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use wildmatch::WildMatch;

pub use self::benchmark::{Benchmark, Invocation, Layout, Ranks, Request, Software};
pub use self::custom::{Metrics, custom_benchmark};
use self::log::{Hints, Reader};
pub use self::options::{OptionSpec, SizeRange};
use crate::config::{Error, Result, names};
use crate::measurement::Method;

static SUITES: &[&dyn Suite] = &[
    &nccl::Nccl,
    &nvshmem::Nvshmem,
    &fft::Fft,
    &llm::Llm,
    &gray_scott::GrayScott,
    &ucx::Ucx,
    &realm::Realm,
    &custom::Custom,
];

pub trait Suite: Sync {
    fn name(&self) -> &'static str;

    /// Those of `NAME-benchmarks.yaml` in the catalogue.
    fn benchmarks(&self) -> Result<&'static [Benchmark]> {
        static LOADED: LazyLock<Vec<OnceLock<Result<Vec<Benchmark>>>>> =
            LazyLock::new(|| SUITES.iter().map(|_| OnceLock::new()).collect());
        let at = SUITES.iter().position(|suite| suite.name() == self.name()).expect("it is listed");
        LOADED[at].get_or_init(|| Benchmark::load(self.name())).as_deref().map_err(Error::clone)
    }

    /// Every option that any of its tests takes under `args`.
    fn options(&self) -> &'static [OptionSpec];

    /// The benchmark's own rule, unless these options change it.
    fn ranks(&self, benchmark: &Benchmark, _options: &BTreeMap<String, String>) -> Ranks {
        benchmark.ranks
    }

    /// How to start one rank, or why the test can't be run that way.
    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation>;

    /// Whether its tests can run in groups of one rank on each node.
    fn has_network_only(&self) -> bool {
        false
    }

    /// Makes a command report its slowest rank's time, where the suite has that choice.
    fn time_slowest_rank(&self, _command: &mut Vec<String>) {}

    /// What a planned step measures, where the suite can measure two things under one name.
    fn method(&self, _test: &str, _command: &[String], _env: &[String]) -> Option<Method> {
        None
    }

    fn reader(&self, hints: Hints) -> Result<Box<dyn Reader>>;

    /// A reader for another program's logs that belong with this suite.
    fn reader_of_others(&self) -> Option<Box<dyn Reader>> {
        None
    }

    /// A reader that holds this document's results, if it is this suite's.
    fn read_json(&self, _document: &serde_json::Value) -> Option<Box<dyn Reader>> {
        None
    }

    /// The catalogue's spelling of a name or pattern as other guides write it.
    fn respell(&self, name: String) -> String {
        name
    }
}

pub fn suite_of(benchmark: &Benchmark) -> &'static dyn Suite {
    suite_named(benchmark.suite())
        .expect("catalogues are checked to hold only their own suite's names")
}

pub fn suite_named(name: &str) -> Option<&'static dyn Suite> {
    SUITES.iter().copied().find(|suite| suite.name() == name)
}

/// Every benchmark, the ones that no release builds included.
fn catalogue() -> Result<Vec<&'static Benchmark>> {
    let lists = SUITES.iter().map(|suite| suite.benchmarks()).collect::<Result<Vec<_>>>()?;
    Ok(lists.into_iter().flatten().collect())
}

pub fn all() -> Result<Vec<&'static Benchmark>> {
    Ok(catalogue()?.into_iter().filter(|benchmark| benchmark.unavailable.is_none()).collect())
}

pub fn is_pattern(typed: &str) -> bool {
    typed.contains(['*', '?'])
}

/// The benchmarks that a name or pattern selects. `*` also matches `/`, and leading folders may be
/// left out of a name where the rest is unique.
pub fn select(typed: &str) -> Result<Vec<&'static Benchmark>> {
    let lower = typed.trim().trim_matches('/').to_lowercase();
    let wanted = SUITES.iter().fold(lower, |name, suite| suite.respell(name)).replace('-', "_");
    let folded = |benchmark: &Benchmark| benchmark.name.replace('-', "_");
    let (pattern, ending) = (WildMatch::new(&wanted), format!("/{wanted}"));
    let mut found = if is_pattern(typed) { all()? } else { catalogue()? };
    found.retain(|b| pattern.matches(&folded(b)) || folded(b).ends_with(&ending));
    match found[..] {
        [] => Err(unknown(typed, &wanted)?),
        [Benchmark { name, unavailable: Some(why), .. }] => {
            Err(Error::new(format!("{name} can't be run: {why}")).hint("remove it from the sweep"))
        }
        [_, _, ..] if !is_pattern(typed) => {
            let names: Vec<_> = found.iter().map(|benchmark| benchmark.name.as_str()).collect();
            Err(Error::new(format!("`{typed}` names several benchmarks"))
                .hint(format!("choose from: {}", names.join(", "))))
        }
        _ => Ok(found),
    }
}

pub fn select_one(typed: &str) -> Result<&'static Benchmark> {
    match select(typed)?[..] {
        [only] => Ok(only),
        _ => Err(Error::new(format!("`{typed}` matches several benchmarks")).hint("name one")),
    }
}

fn unknown(typed: &str, wanted: &str) -> Result<Error> {
    let all = all()?;
    let error = Error::new(format!("no benchmark matches `{typed}`"));
    if all
        .iter()
        .any(|benchmark| benchmark.name.replace('-', "_").starts_with(&format!("{wanted}/")))
    {
        return Ok(error
            .hint(format!("for all of that folder, write `{}/*`", typed.trim_end_matches('/'))));
    }
    let names: Vec<_> = all.iter().map(|benchmark| benchmark.name.as_str()).collect();
    let programs: Vec<_> = all.iter().map(|benchmark| benchmark.program()).collect();
    let by_program = || {
        names::closest(wanted, &programs).and_then(|near| all.iter().find(|b| b.program() == near))
    };
    Ok(match names::closest(wanted, &names).or_else(|| by_program().map(|b| b.name.as_str())) {
        Some(name) => error.hint(format!("did you mean `{name}`?")),
        None => error.hint("`fabricbench list benchmarks` shows them all"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(typed: &str) -> Vec<&'static str> {
        select(typed).unwrap().iter().map(|benchmark| benchmark.name.as_str()).collect()
    }

    #[test]
    fn names_from_other_guides_are_accepted() {
        assert_eq!(
            names("nvshmem/device/collective/bcast_latency"),
            ["nvshmem/device/coll/bcast_latency"]
        );
        assert_eq!(names("NCCL/all_reduce_perf"), ["nccl/all_reduce"]);
        assert_eq!(names("shmem_put_bw"), ["nvshmem/device/pt-to-pt/shmem_put_bw"]);
    }

    #[test]
    fn a_pattern_takes_every_perftest_that_is_built() {
        assert_eq!(names("nvshmem/*").len(), 39);
        assert_eq!(names("nvshmem/host/pt-to-pt/*").len(), 3);
    }

    #[test]
    fn a_test_that_nvshmem_does_not_build_is_explained() {
        let error = select("nvshmem/device/collective/redmaxloc_latency").unwrap_err();
        assert!(error.message.contains("NVSHMEM doesn't build it"), "{error}");
    }
}
