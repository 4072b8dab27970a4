//! What a column of a table measures: its name, its unit and its role.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    #[serde(rename = "us")]
    Microseconds,
    /// 1e9 bytes a second.
    #[serde(rename = "GB/s")]
    GigabytesPerSecond,
    #[serde(rename = "GFlop/s")]
    GigaflopsPerSecond,
    /// Of one rank, where GFlop/s is of all.
    #[serde(rename = "TFlop/s")]
    TeraflopsPerSecond,
    #[serde(rename = "Mpoint/s")]
    MegapointsPerSecond,
    #[serde(rename = "Mmsg/s")]
    MegamessagesPerSecond,
    #[serde(rename = "B")]
    Bytes,
    #[serde(rename = "%")]
    Percent,
    #[serde(rename = "")]
    None,
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Microseconds => "us",
            Self::GigabytesPerSecond => "GB/s",
            Self::GigaflopsPerSecond => "GFlop/s",
            Self::TeraflopsPerSecond => "TFlop/s",
            Self::MegapointsPerSecond => "Mpoint/s",
            Self::MegamessagesPerSecond => "Mmsg/s",
            Self::Bytes => "B",
            Self::Percent => "%",
            Self::None => "",
        }
    }

    /// Whether it is the rate at which all ranks together get through a problem.
    pub fn is_of_problem(self) -> bool {
        matches!(self, Self::GigaflopsPerSecond | Self::MegapointsPerSecond)
    }

    /// Our unit for a printed one, and the factor that converts to it.
    pub fn convert(printed: &str) -> Option<(Self, f64)> {
        const KIB: f64 = 1024.0;
        Some(match printed {
            "ns" => (Self::Microseconds, 1e-3),
            "us" => (Self::Microseconds, 1.0),
            "ms" => (Self::Microseconds, 1e3),
            "s" => (Self::Microseconds, 1e6),
            "MB/s" => (Self::GigabytesPerSecond, 1e-3),
            "MiB/s" => (Self::GigabytesPerSecond, KIB * KIB / 1e9),
            "GB/s" | "GB/sec" | "GB" => (Self::GigabytesPerSecond, 1.0),
            "GiB/s" => (Self::GigabytesPerSecond, KIB * KIB * KIB / 1e9),
            "GFlop/s" => (Self::GigaflopsPerSecond, 1.0),
            "TFlop/s" => (Self::TeraflopsPerSecond, 1.0),
            "Mpoint/s" => (Self::MegapointsPerSecond, 1.0),
            "MMPS" | "Mmsg/s" => (Self::MegamessagesPerSecond, 1.0),
            "%" => (Self::Percent, 1.0),
            "" => (Self::None, 1.0),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub name: Cow<'static, str>,
    pub unit: Unit,
    pub role: MetricRole,
    pub quantity: Quantity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricRole {
    /// Verdicts rest on it.
    Tested,
    /// Shown in tables, beside the tested metric that it follows from.
    Derived,
    /// A part of a workload's time, which may well be zero.
    Stage,
    /// What a workload computed, or how many steps that took. It says nothing of speed.
    Outcome,
    /// Only in CSV and JSON, as a spread is.
    Detail,
}

/// The metrics of a collective that reports treat specially.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    /// The inverse of its series' bus bandwidth, in which its changes are reported.
    CollectiveTime,
    BusBandwidth,
    AlgorithmBandwidth,
    /// The bytes that a rank sends to other nodes, or on one node to other ranks, over the time.
    WireBandwidth,
    Other,
}

impl Quantity {
    /// By the names that nccl-tests gave these bandwidths, and that the field uses.
    pub fn of_name(name: &str) -> Self {
        match name {
            "busbw" => Self::BusBandwidth,
            "algbw" => Self::AlgorithmBandwidth,
            "wire_bw" => Self::WireBandwidth,
            _ => Self::Other,
        }
    }
}

impl Metric {
    pub const BUSBW: Self =
        Self::collective("busbw", Unit::GigabytesPerSecond, Quantity::BusBandwidth);
    pub const ALGBW: Self =
        Self::collective("algbw", Unit::GigabytesPerSecond, Quantity::AlgorithmBandwidth);
    pub const WIRE_BW: Self =
        Self::collective("wire_bw", Unit::GigabytesPerSecond, Quantity::WireBandwidth);
    pub const COLLECTIVE_TIME: Self =
        Self::collective("time", Unit::Microseconds, Quantity::CollectiveTime);

    const fn collective(name: &'static str, unit: Unit, quantity: Quantity) -> Self {
        let is_time = matches!(quantity, Quantity::CollectiveTime);
        let role = if is_time { MetricRole::Tested } else { MetricRole::Derived };
        Self { name: Cow::Borrowed(name), unit, role, quantity }
    }

    const fn new(name: &'static str, unit: Unit, role: MetricRole) -> Self {
        Self { name: Cow::Borrowed(name), unit, role, quantity: Quantity::Other }
    }

    pub const fn tested(name: &'static str, unit: Unit) -> Self {
        Self::new(name, unit, MetricRole::Tested)
    }

    pub const fn derived(name: &'static str, unit: Unit) -> Self {
        Self::new(name, unit, MetricRole::Derived)
    }

    pub const fn stage(name: &'static str) -> Self {
        Self::new(name, Unit::Microseconds, MetricRole::Stage)
    }

    pub const fn detail(name: &'static str, unit: Unit) -> Self {
        Self::new(name, unit, MetricRole::Detail)
    }

    /// One whose name comes from a log or a sweep.
    pub fn named(name: String, unit: Unit, role: MetricRole) -> Self {
        Self { quantity: Quantity::of_name(&name), name: name.into(), unit, role }
    }

    pub fn is_tested(&self) -> bool {
        self.role == MetricRole::Tested
    }

    pub fn is_in_tables(&self) -> bool {
        self.role != MetricRole::Detail
    }

    /// Whether it is a result of the whole benchmark, and not a stage, an outcome or a detail.
    pub fn is_result(&self) -> bool {
        matches!(self.role, MetricRole::Tested | MetricRole::Derived)
    }

    /// None for a unit that doesn't tell, as a custom benchmark's may not.
    pub fn is_higher_better(&self) -> Option<bool> {
        match self.unit {
            Unit::Microseconds => Some(false),
            Unit::Bytes | Unit::Percent | Unit::None => None,
            _ => Some(true),
        }
    }
}

/// How to find one metric in the output of a `custom` benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricPattern {
    pub name: String,
    /// The unit that the command prints.
    pub unit: String,
    /// Its groups are `value` and, if the command has sizes, `size`.
    pub pattern: String,
}
