//! Metrics, their units, and numbers that remember how they were printed.

use std::borrow::Cow;

use compact_str::{CompactString, format_compact};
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
    /// Shown in tables. The others, such as a spread, are only in CSV and JSON.
    pub headline: bool,
}

impl Metric {
    pub const fn headline(name: &'static str, unit: Unit) -> Self {
        Self { name: Cow::Borrowed(name), unit, headline: true }
    }

    /// Whether it is a part of a workload's time, which may well be none.
    pub fn is_part(&self) -> bool {
        const PARTS: [&str; 6] =
            ["transform", "packing", "exchange", "compute", "all_to_all", "reduce"];
        self.name.strip_suffix("_time").is_some_and(|part| PARTS.contains(&part))
    }

    pub const fn detail(name: &'static str, unit: Unit) -> Self {
        Self { name: Cow::Borrowed(name), unit, headline: false }
    }
}

/// A finite number that is not negative.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    printed: CompactString,
    number: f64,
    /// Why this number measures nothing, if it doesn't.
    pub defect: Option<&'static str>,
}

impl Value {
    pub fn parse(printed: &str) -> Option<Self> {
        if let Some(number) = short_decimal(printed) {
            return Some(Self { printed: printed.into(), number, defect: None });
        }
        let whole = printed.starts_with(|c: char| c.is_ascii_digit()) && !printed.ends_with('.');
        let number = printed.parse::<f64>().ok().filter(|number| whole && number.is_finite())?;
        Some(Self { printed: printed.into(), number, defect: None })
    }

    /// Whether it is what a C program prints after a division by zero.
    pub fn is_undefined(printed: &str) -> bool {
        matches!(printed, "nan" | "-nan" | "inf")
    }

    /// A number of our own making, to ten digits, which hides the noise of binary arithmetic.
    pub fn computed(number: f64) -> Option<Self> {
        let rounded: f64 = format_compact!("{number:.9e}").parse().ok()?;
        Self::parse(&format_compact!("{rounded}"))
    }

    /// Converted to another unit. A factor of 1 keeps the printed digits.
    pub fn scaled(self, factor: f64) -> Option<Self> {
        if factor == 1.0 { Some(self) } else { Self::computed(self.number * factor) }
    }

    pub fn number(&self) -> f64 {
        self.number
    }

    pub fn printed(&self) -> &str {
        &self.printed
    }

    /// The place value of the last printed digit.
    pub fn resolution(&self) -> f64 {
        let (digits, exponent) =
            self.printed.split_once(['e', 'E']).unwrap_or((&self.printed, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        10f64.powi(exponent.parse::<i32>().unwrap_or(0).saturating_sub(decimals as i32))
    }
}

/// The usual `123.45`, several times faster than the general parser. With at most 15 digits both
/// operands of the division are exact, so the result is the same.
fn short_decimal(text: &str) -> Option<f64> {
    if !(1..=15).contains(&text.len()) {
        return None;
    }
    let (mut digits, mut scale) = (0u64, 0u64);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => (digits, scale) = (digits * 10 + u64::from(byte - b'0'), scale * 10),
            b'.' if scale == 0 && at > 0 && at + 1 < text.len() => scale = 1,
            _ => return None,
        }
    }
    Some(digits as f64 / scale.max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_survive_unless_the_unit_changes() {
        let value = |text, factor| Value::parse(text).unwrap().scaled(factor).unwrap();
        assert_eq!(value("8.627200", 1.0).printed(), "8.627200");
        assert_eq!(value("0.293", 1e3).printed(), "293");
        assert_eq!(value("1.2e+07", 1.0).resolution(), 1e6);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn the_fast_path_agrees_with_the_general_parser(text in "[0-9]{1,9}(\\.[0-9]{1,9})?") {
            assert_eq!(Value::parse(&text).unwrap().number(), text.parse::<f64>().unwrap());
        }
    }

    #[test]
    fn only_finite_measurements_are_values() {
        for text in ["nan", "inf", "-1", "1e999", "12.", "", "N/A"] {
            assert_eq!(Value::parse(text), None, "{text}");
        }
    }
}
