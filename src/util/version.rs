//! Version numbers as NVIDIA and AWS write them, and ranges of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

/// Dotted numbers, and a suffix that belongs to the name but not to the order: `2.26.2-1`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    numbers: Vec<u32>,
    suffix: Option<String>,
}

impl Version {
    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    pub fn suffix(&self) -> Option<&str> {
        self.suffix.as_deref()
    }

    pub fn with_suffix(&self, suffix: Option<&str>) -> Self {
        Self { numbers: self.numbers.clone(), suffix: suffix.map(str::to_owned) }
    }

    /// The first `count` numbers, dotted.
    pub fn leading(&self, count: usize) -> String {
        self.numbers.iter().take(count).map(u32::to_string).collect::<Vec<_>>().join(".")
    }

    /// Compares the numbers; one that is left out counts as 0.
    pub fn compare(&self, other: &Self) -> Ordering {
        let width = self.numbers.len().max(other.numbers.len());
        let padded = |numbers: &[u32], index: usize| numbers.get(index).copied().unwrap_or(0);
        let mut orders =
            (0..width).map(|i| padded(&self.numbers, i).cmp(&padded(&other.numbers, i)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let bare = lower.strip_prefix('v').unwrap_or(&lower);
        // NCCL prints the CUDA that it was compiled with, which is no part of its release.
        let is_dotted = |cuda: &str| cuda.split('.').all(|part| part.parse::<u32>().is_ok());
        let built_with = bare.split_once("+cuda").filter(|(_, cuda)| is_dotted(cuda));
        let bare = built_with.map_or(bare, |(release, _)| release);
        let (dotted, suffix) = bare.split_once('-').map_or((bare, None), |(a, b)| (a, Some(b)));
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let plain = |suffix: &str| {
            (1..=20).contains(&suffix.len())
                && suffix.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
        };
        match dotted.split('.').map(number).collect::<Option<Vec<u32>>>() {
            Some(numbers) if numbers.len() <= 5 && suffix.is_none_or(plain) => {
                Ok(Self { numbers, suffix: suffix.map(str::to_owned) })
            }
            _ => Err(Error::new(format!("`{text}` is not a version"))
                .hint("write a release's number, such as 2.26.2 or v2.26.2-1")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.leading(usize::MAX))?;
        self.suffix.iter().try_for_each(|suffix| write!(f, "-{suffix}"))
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

/// Bounds that all hold, such as `>=1.48, <1.49`. `=1.12` takes 1.12 and every 1.12.x.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct VersionRange(Vec<(Comparator, Version)>);

#[derive(Clone, Copy, Debug)]
enum Comparator {
    AtLeast,
    Below,
    Series,
}

impl VersionRange {
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().all(|(bound, limit)| match bound {
            Comparator::AtLeast => version.compare(limit).is_ge(),
            Comparator::Below => version.compare(limit).is_lt(),
            Comparator::Series => version.numbers.starts_with(&limit.numbers),
        })
    }
}

impl TryFrom<String> for VersionRange {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        let bound = |part: &str| {
            let signs =
                [(">=", Comparator::AtLeast), ("<", Comparator::Below), ("=", Comparator::Series)];
            let found = signs.iter().find_map(|(sign, b)| Some((*b, part.strip_prefix(sign)?)));
            let (bound, version) = found.ok_or_else(|| {
                Error::new(format!("`{part}` must start with >=, < or ="))
                    .hint("write a range such as `>=1.2, <2`")
            })?;
            Ok((bound, version.parse()?))
        };
        text.split(',').map(str::trim).map(bound).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(|(bound, version)| match bound {
            Comparator::AtLeast => format!("{version} or newer"),
            Comparator::Below => format!("older than {version}"),
            Comparator::Series => format!("{version}.x"),
        });
        f.write_str(&words.collect::<Vec<_>>().join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn ten_comes_after_nine_and_a_v_is_dropped() {
        assert!(version("1.10").compare(&version("1.9.2-aws")).is_gt());
        assert_eq!(version(" V2.26.2-1").to_string(), "2.26.2-1");
    }

    #[test]
    fn the_cuda_that_nccl_prints_is_no_part_of_its_version() {
        assert_eq!(version("2.27.7+cuda13.0"), version("2.27.7"));
        assert_eq!(version("2.27.7-1+cuda12.9"), version("2.27.7-1"));
        assert!("2.27.7+patched".parse::<Version>().is_err());
    }

    #[test]
    fn nothing_that_a_shell_would_act_on_is_a_version() {
        for text in ["", "latest", "1.2-$(id)", "1..2", "1.2; ls", "1.2-", "+1"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

    #[test]
    fn ranges_include_their_start_and_exclude_their_end() {
        let range = VersionRange::try_from(">=1.48, <1.49".to_owned()).unwrap();
        let inside = ["1.47.9", "1.48.0", "1.48.5", "1.49.0"].map(|v| range.contains(&version(v)));
        assert_eq!(inside, [false, true, true, false]);
    }
}
