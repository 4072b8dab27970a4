//! A limit that a cluster must meet to be accepted.

use super::layout::Placement;
use super::metric::Unit;
use super::size::SizeRange;

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub benchmark: String,
    pub nodes: Option<u32>,
    pub sizes: Option<SizeRange>,
    pub bound: Bound,
    /// Known if the limit was written with one.
    pub unit: Option<Unit>,
    pub metric: Option<String>,
    pub placement: Option<Placement>,
    /// Words that the series and the variant must have, each a `name=value` or only a value.
    pub series: Vec<String>,
    pub variant: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Minimum(f64),
    Maximum(f64),
}

impl Bound {
    /// Below 1 for a value that fails it.
    pub fn headroom(self, value: f64) -> f64 {
        match self {
            Self::Minimum(min) => value / min,
            Self::Maximum(max) => max / value,
        }
    }
}
