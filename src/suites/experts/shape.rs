//! The bytes that dispatch and combine move, which each library counts in its own way.

use std::collections::BTreeMap;

use crate::model::Bytes;
use crate::suites::reader::LogHints;
use crate::suites::workload::spec::moe::SCALE_GROUP;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Precision {
    Fp8,
    Bf16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    RoundTrip,
    Dispatch,
    Combine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// Of each rank.
    pub tokens: u32,
    pub hidden: u32,
    pub top_k: u32,
    pub experts: u32,
}

/// A run's ranks and nodes, as far as they are known.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
}

impl Spread {
    /// What the plan or the user says wins over what the log suggests.
    pub fn known(self, hints: LogHints) -> Self {
        Self { ranks: hints.ranks.or(self.ranks), nodes: hints.nodes.or(self.nodes) }
    }

    /// The share of the copies that leave their node or, on a single node, their rank.
    pub fn wire_share(self) -> Option<f64> {
        let parts = if self.nodes? == 1 { self.ranks? } else { self.nodes? };
        (parts > 1).then(|| 1.0 - 1.0 / f64::from(parts))
    }
}

impl Shape {
    /// A rank's tokens in BF16. It is the size of every row.
    pub fn size(tokens: u32, hidden: u32) -> Bytes {
        Bytes(u64::from(tokens).saturating_mul(2 * u64::from(hidden)))
    }

    /// Of so many nodes or ranks, those that have any of a token's experts. It chooses them uniformly.
    fn copies(self, groups: u32) -> f64 {
        let (groups, experts) = (f64::from(groups), f64::from(self.experts));
        let misses = (0..self.top_k.min(self.experts).min(1 << 10))
            .map(|chosen| (1.0 - experts / groups / (experts - f64::from(chosen))).max(0.0));
        groups * (1.0 - misses.product::<f64>())
    }

    /// The bytes of all of a rank's copies, if it sends one to each of `groups` that needs it, its own too.
    pub fn payload(self, groups: u32, phase: Phase, precision: Precision) -> f64 {
        let dispatched = match precision {
            Precision::Fp8 => 1.0 + 4.0 / SCALE_GROUP as f64,
            Precision::Bf16 => 2.0,
        };
        let bytes_per_value = match phase {
            Phase::RoundTrip => dispatched + 2.0,
            Phase::Dispatch => dispatched,
            Phase::Combine => 2.0,
        };
        f64::from(self.tokens) * self.copies(groups) * f64::from(self.hidden) * bytes_per_value
    }

    pub fn arguments(self) -> BTreeMap<String, String> {
        let Self { tokens, hidden, top_k, experts } = self;
        let named =
            [("tokens", tokens), ("hidden", hidden), ("top_k", top_k), ("experts", experts)];
        named.map(|(name, value)| (name.to_owned(), value.to_string())).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PREFILL: Shape = Shape { tokens: 4096, hidden: 7168, top_k: 8, experts: 256 };

    #[test]
    fn a_token_reaches_fewer_groups_than_it_has_experts() {
        let reached = [1, 2, 4, 8, 64].map(|groups| PREFILL.copies(groups));
        assert_eq!(
            reached.map(|copies| format!("{copies:.2}")),
            ["1.00", "1.99", "3.61", "5.29", "7.68"]
        );
    }

    /// AWS has read 119.5 MB for each rank and pass from EFA's counters, with their headers.
    #[test]
    fn a_prefill_on_two_nodes_puts_117_mb_on_the_wire() {
        let payload = PREFILL.payload(2, Phase::RoundTrip, Precision::Bf16);
        let share = Spread { ranks: Some(16), nodes: Some(2) }.wire_share().unwrap();
        assert_eq!((payload * share / 1e6).round(), 117.0);
    }
}
