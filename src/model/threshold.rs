//! The smallest change that counts, as a sweep or the command line gives it.

use crate::util::yaml::{FromYaml, Node};
use crate::util::{Error, Result};

/// In percent, from `5` or `5%`. The error is the remedy.
pub fn parse_threshold(typed: &str) -> Result<f64, &'static str> {
    let percent = typed.trim().trim_end_matches('%').trim().parse::<f64>();
    let has_sign = typed.contains('%');
    match percent {
        Ok(percent) if percent > 0.0 && percent < 0.5 && !has_sign => {
            Err("it is in percent: write 5 for 5%, or add the % sign if you do mean so little")
        }
        Ok(percent) if percent > 0.0 && percent < 100.0 => Ok(percent),
        _ => Err("write a percentage above 0 and below 100, such as 5"),
    }
}

/// A threshold in a sweep, in percent.
#[derive(Clone, Copy)]
pub struct Threshold(pub f64);

impl FromYaml for Threshold {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|typed| {
            let refusal =
                |remedy| Error::new(format!("`{typed}` can't be a threshold")).hint(remedy);
            parse_threshold(typed).map(Self).map_err(refusal)
        })
    }
}
