//! The benchmark families, a folder for each: its tests, their command lines, and a reader of their logs.

mod benchmark;
mod experts;
mod options;
mod reader;
mod selection;
mod suite;
mod workload;

use std::sync::LazyLock;

pub use self::benchmark::{Benchmark, Invocation, Ranks, Request};
pub use self::custom::{check_metric_pattern, custom_benchmark};
pub use self::reader::{IdentityHints, Line, LineMatch, LogHints, Reader, is_integer, word_after};
pub use self::selection::{NamePattern, is_pattern};
use self::suite::Suite;
pub use self::suite::{Family, InOurImages, LogMarkers};
pub use self::workload::{WORKLOAD, WORKLOAD_PROGRAM};
use crate::model::{GinUse, Run, Traffic};
use crate::util::{Error, Result};

/// Declares each folder, and lists the `SUITE` in it.
macro_rules! suites {
    ($($folder:ident,)*) => {
        $(mod $folder;)*
        static SUITES: &[&dyn Suite] = &[$($folder::SUITE),*];
    };
}

// A line of a log is offered to their readers in this order.
suites! {
    nccl,
    nvshmem,
    fft,
    llm,
    gray_scott,
    rayleigh_benard,
    moe,
    uccl,
    deepep,
    deepep_v2,
    nccl_ep,
    ucx,
    realm,
    osu,
    libfabric,
    custom,
}

/// Each family with the tests of its catalogue.
pub fn families() -> Result<&'static [Family]> {
    static LOADED: LazyLock<Result<Vec<Family>>> =
        LazyLock::new(|| SUITES.iter().map(|suite| Family::load(*suite)).collect());
    LOADED.as_deref().map_err(Error::clone)
}

pub fn family_named(name: &str) -> Result<Option<&'static Family>> {
    Ok(families()?.iter().find(|family| family.info.name == name))
}

pub fn family_of(benchmark: &Benchmark) -> Result<&'static Family> {
    Ok(family_named(benchmark.suite())?.expect("a catalogue holds only its own family's names"))
}

fn benchmark_of(run: &Run) -> Option<&'static Benchmark> {
    let benchmarks = &family_named(&run.suite).ok()??.benchmarks;
    benchmarks.iter().find(|benchmark| benchmark.test() == run.test)
}

pub fn traffic_of(run: &Run) -> Option<Traffic> {
    benchmark_of(run)?.traffic
}

pub fn gin_use_of(run: &Run) -> Option<GinUse> {
    benchmark_of(run)?.gin
}

/// Every benchmark that can be run.
pub fn all_benchmarks() -> Result<Vec<&'static Benchmark>> {
    let runnable = families()?.iter().filter(|family| !family.info.is_only_read);
    let catalogued = runnable.flat_map(|family| &family.benchmarks);
    Ok(catalogued.filter(|benchmark| benchmark.unavailable.is_none()).collect())
}

/// The benchmarks that a name or pattern selects.
pub fn select(typed: &str) -> Result<Vec<&'static Benchmark>> {
    selection::select_in(families()?, typed)
}

pub fn name_pattern(typed: &str) -> Result<NamePattern> {
    Ok(NamePattern::new(families()?, typed))
}

/// As `select`, for a sweep.
pub fn select_to_run(typed: &str) -> Result<Vec<&'static Benchmark>> {
    let found = select(typed)?;
    match family_of(found[0])?.info.is_only_read {
        true => Err(selection::only_read(found[0])),
        false => Ok(found),
    }
}

pub fn select_one(typed: &str) -> Result<&'static Benchmark> {
    match select(typed)?[..] {
        [only] => Ok(only),
        _ => Err(Error::new(format!("`{typed}` matches several benchmarks")).hint("name one")),
    }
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
        assert_eq!(names("nvshmem/*").len(), 40);
        assert_eq!(names("nvshmem/host/pt-to-pt/*").len(), 3);
    }

    #[test]
    fn a_test_that_nvshmem_does_not_build_is_explained() {
        let error = select("nvshmem/device/collective/redmaxloc_latency").unwrap_err();
        assert!(error.message.contains("NVSHMEM doesn't build it"), "{error}");
    }
}
