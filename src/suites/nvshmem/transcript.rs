//! What one run of a perftest printed, before it is interpreted.

use std::collections::BTreeMap;

use super::table::PerftestTable;
use crate::util::Version;

/// What one run printed.
#[derive(Default)]
pub struct Transcript {
    pub tables: Vec<PerftestTable>,
    /// The banner's options, and the number of banners.
    pub options: BTreeMap<String, String>,
    pub banners: usize,
    /// Each PE's index on its node.
    pub local_ranks: BTreeMap<u32, u32>,
    /// How many processes said that they were PE 0.
    pub copies: usize,
    pub gpu: Option<String>,
    pub version: Option<Version>,
    /// Titles of machine-readable mode, which are all that an empty table leaves there.
    pub bare_titles: usize,
    pub is_boxed: bool,
    pub has_died: bool,
    pub lacks_header: bool,
    pub has_placeholder_bandwidths: bool,
}

impl Transcript {
    /// Takes in the banners of PEs whose output came late.
    pub fn absorb(&mut self, late: Self) {
        self.banners += late.banners;
        self.copies += late.copies;
        self.local_ranks.extend(late.local_ranks);
        self.gpu = self.gpu.take().or(late.gpu);
        self.version = self.version.take().or(late.version);
        if self.options.is_empty() {
            self.options = late.options;
        }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.option(name)?.parse().ok()
    }

    pub fn is_older_than(&self, version: &str) -> bool {
        self.version
            .as_ref()
            .zip(version.parse().ok())
            .is_some_and(|(printed, other)| printed.compare(&other).is_lt())
    }
}
