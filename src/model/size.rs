//! Sizes in bytes, read and written as people say them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::yaml::{FromYaml, Node};
use crate::util::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Bytes(pub u64);

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

impl Bytes {
    /// Exact where that takes at most four digits, and otherwise to three decimals of a larger unit.
    pub fn rounded(self) -> String {
        let exact = self.to_string();
        if exact.find(' ').is_some_and(|digits| digits <= 4) {
            return exact;
        }
        let power = (self.0.ilog2() as usize / 10).min(UNITS.len() - 1);
        format!("{:.3} {}", self.0 as f64 / (1u64 << (10 * power)) as f64, UNITS[power])
    }
}

/// K, M and G are powers of 1024 in every spelling, as in the benchmarks' own flags.
impl FromStr for Bytes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let size = parse_size::Config::new().with_binary().parse_size(text.trim());
        size.ok().filter(|_| !text.contains(',')).map(Self).ok_or_else(|| {
            Error::new(format!("`{text}` is not a size")).hint("write bytes, or 4K, 16MiB or 1GB")
        })
    }
}

/// Exact: a size that no larger unit divides stays in bytes, so that two sizes never look alike.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = if self.0 == 0 { 0 } else { (self.0.trailing_zeros() as usize / 10).min(4) };
        write!(f, "{} {}", self.0 >> (10 * power), UNITS[power])
    }
}

/// Message sizes from the first to the last: `8..16GiB`, or one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeRange {
    pub first: Bytes,
    pub last: Bytes,
}

impl SizeRange {
    pub fn flags(self, first: &str, last: &str) -> [String; 4] {
        [first.to_owned(), self.first.0.to_string(), last.to_owned(), self.last.0.to_string()]
    }
}

impl FromStr for SizeRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let ends = ["...", "..=", "..", "\u{2026}", "\u{2013}", " to ", "-"]
            .iter()
            .find_map(|dots| text.split_once(dots));
        let (first, last) = ends.filter(|ends| !ends.0.is_empty()).unwrap_or((text, text));
        let range = Self { first: first.parse()?, last: last.parse()? };
        if range.first.0 == 0 || range.first > range.last {
            return Err(Error::new(format!("`{text}` is not a range of sizes"))
                .hint("go from a size above 0 up to a larger one, as in 8..16GiB"));
        }
        Ok(range)
    }
}

impl std::fmt::Display for SizeRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{}..{}", self.first, self.last).replace(' ', ""))
    }
}

impl FromYaml for Bytes {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(str::parse)
    }
}

impl FromYaml for SizeRange {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(str::parse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_a_power_of_1024() {
        for text in ["1g", "1GB", "1 GiB", "1024m", "1073741824"] {
            assert_eq!(text.parse::<Bytes>().unwrap(), Bytes(1 << 30), "{text}");
        }
        assert!("1,5M".parse::<Bytes>().is_err());
    }

    #[test]
    fn sizes_are_shown_exactly() {
        let shown = [0, 1000, 4096, 3 << 29, 1 << 34].map(|size| Bytes(size).to_string());
        assert_eq!(shown, ["0 B", "1000 B", "4 KiB", "1536 MiB", "16 GiB"]);
        assert_eq!(Bytes(12_608_077_824).rounded(), "11.742 GiB");
    }
}
