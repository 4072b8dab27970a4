//! The ranks of a run and the collectives that workloads need: over MPI, or as a single rank.

#[cfg_attr(feature = "mpi", path = "mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "single.rs")]
mod backend;
mod collective;

use std::sync::atomic::{AtomicBool, Ordering};

pub use self::backend::{Element, World, library};
pub use self::collective::Collective;
use crate::error::Result;

static HAS_AGREED_TO_FAIL: AtomicBool = AtomicBool::new(false);

impl World {
    pub fn sum(&self, value: f64) -> f64 {
        self.gather(&[value]).iter().sum()
    }

    pub fn max(&self, value: f64) -> f64 {
        self.maxima(&[value])[0]
    }

    /// Every rank's values, in rank order. All ranks give the same number of them.
    pub fn gather<T: Element>(&self, values: &[T]) -> Vec<T> {
        let mut all = vec![T::default(); values.len() * self.size()];
        self.run(Collective::AllGather, values, &mut all);
        all
    }

    fn gather_text(&self, text: &str) -> Vec<String> {
        let width = self.max(text.len() as f64) as usize + 1;
        let mut padded = text.as_bytes().to_vec();
        padded.resize(width, 0);
        let texts = self.gather(&padded);
        texts
            .chunks(width)
            .map(|text| String::from_utf8_lossy(text).trim_end_matches('\0').to_owned())
            .collect()
    }

    /// Turns one rank's failure into every rank's, so that none waits for it in a collective.
    /// It is for the whole world, and not a part of it.
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let problems = self.gather_text(result.as_ref().err().map_or("", String::as_str));
        let Some(problem) = problems.into_iter().find(|problem| !problem.is_empty()) else {
            return result;
        };
        HAS_AGREED_TO_FAIL.store(true, Ordering::Relaxed);
        Err(problem)
    }

    pub fn rank_counts(&self) -> crate::spec::common::RankCounts {
        let per_host = self.max(self.neighbours().len() as f64) as usize;
        crate::spec::common::RankCounts { all: self.size(), per_host }
    }

    pub fn has_agreed_to_fail(&self) -> bool {
        HAS_AGREED_TO_FAIL.load(Ordering::Relaxed)
    }

    pub fn hosts(&self) -> Vec<String> {
        self.gather_text(&crate::host::name())
    }

    /// The ranks on this host, this one among them.
    pub fn neighbours(&self) -> Vec<usize> {
        let hosts = self.hosts();
        (0..hosts.len()).filter(|rank| hosts[*rank] == hosts[self.rank()]).collect()
    }
}
