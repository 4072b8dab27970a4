//! Nodes times hours, which is what a run costs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::yaml::{FromYaml, Node};
use crate::util::{Error, Result};

const SECONDS_PER_HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct NodeHours(pub f64);

impl NodeHours {
    pub fn of_seconds(node_seconds: f64) -> Self {
        Self(node_seconds / SECONDS_PER_HOUR)
    }

    pub fn seconds(self) -> f64 {
        self.0 * SECONDS_PER_HOUR
    }

    /// Rounded up, so that a bound stays true: to one decimal, or below 1 to two digits.
    pub fn rounded_up(self) -> String {
        let decimals = (1.0 - self.0.log10().floor()).clamp(1.0, 4.0);
        let scale = 10f64.powf(decimals);
        let rounded = (self.0 * scale - 1e-6).ceil().abs() / scale;
        format!("{rounded:.0$}", decimals as usize)
    }
}

impl fmt::Display for NodeHours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for NodeHours {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let number = typed.trim().trim_end_matches('h').trim_end().parse().ok();
        number.filter(|hours: &f64| hours.is_finite() && *hours > 0.0).map(Self).ok_or_else(|| {
            Error::new(format!("`{typed}` is not a number of node-hours above 0"))
                .hint("write a plain number, as in 40 or 0.5")
        })
    }
}

impl FromYaml for NodeHours {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(str::parse)
    }
}

#[cfg(test)]
mod tests {
    use super::NodeHours;

    #[test]
    fn a_bound_is_never_rounded_down() {
        let shown = [1963.51, 2.0, 0.25, 0.0431, 0.0].map(|hours| NodeHours(hours).rounded_up());
        assert_eq!(shown, ["1963.6", "2.0", "0.25", "0.044", "0.0000"]);
    }
}
