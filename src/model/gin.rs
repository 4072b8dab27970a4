//! GIN, NCCL's GPU-initiated networking: its back ends, and what a step asks of it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// Each has the number that NCCL gives it in `ncclGinType_t`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum GinBackend {
    /// A CPU thread posts what the GPU has queued.
    Proxy = 2,
    /// The GPU drives an InfiniBand or RoCE adapter.
    Gdaki = 3,
    /// The GPU drives a Spectrum-X adapter.
    Gpi = 4,
    /// The GPU drives an EFA device.
    EfaGda = 5,
}

impl GinBackend {
    /// It asks for a back end by its number.
    pub const VARIABLE: &str = "NCCL_GIN_TYPE";

    pub fn numbered(number: &str) -> Option<Self> {
        let number: u8 = number.trim().parse().ok()?;
        Self::VARIANTS.iter().copied().find(|backend| backend.number() == number)
    }

    pub fn number(self) -> u8 {
        self as u8
    }

    /// As in `proxy and EFA-GDA`. None if there are none.
    pub fn list(backends: &BTreeSet<Self>) -> Option<String> {
        let names = Vec::from_iter(backends.iter().map(Self::to_string));
        (!names.is_empty()).then(|| names.join(" and "))
    }
}

impl fmt::Display for GinBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Proxy => "proxy",
            Self::Gdaki => "GDAKI",
            Self::Gpi => "GPI",
            Self::EfaGda => "EFA-GDA",
        })
    }
}

/// When a benchmark uses GIN.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GinUse {
    Never,
    /// If its variables ask for a back end.
    IfAsked,
    /// On one node it neither needs GIN nor uses it.
    BetweenNodes,
    /// It doesn't start without GIN even on one node, where it sends nothing through it.
    AlwaysSetUp,
    /// Its data goes through GIN even within a node.
    Always,
}

/// What a step that uses GIN asks of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GinRequest {
    /// None leaves the choice to NCCL.
    pub backend: Option<GinBackend>,
    /// Whether it earns a pass only if its log shows a back end. Over NVLink, GIN may rightly be unused.
    pub must_show: bool,
}

impl GinRequest {
    /// As in `GIN's EFA-GDA back end`.
    pub fn title(self) -> String {
        self.backend.map_or("GIN".to_owned(), |backend| format!("GIN's {backend} back end"))
    }
}
