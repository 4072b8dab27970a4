//! A sweep's `repeats`: a number, or `auto` with a budget.

use std::fmt;
use std::str::FromStr;

use super::MAX_REPEATS;
use crate::config::yaml::{Fields, Node};
use crate::config::{Error, Result, names};

/// Fewer can't show a change at a single size.
const FIRST_LOOK: u32 = 5;
const USUAL_BUDGET: u32 = 20;
const MOST_BUDGET: u32 = 1000;

pub fn is_auto(node: &Node) -> bool {
    node.text().is_ok_and(|text| names::same(text, "auto"))
}

/// As the command line gives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    Auto,
    Fixed(u32),
}

impl FromStr for Repeats {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<Self, String> {
        match typed.trim().parse() {
            Ok(count @ 1..=MAX_REPEATS) => Ok(Self::Fixed(count)),
            _ if names::same(typed, "auto") => Ok(Self::Auto),
            _ => Err(format!("give `auto`, or a number from 1 to {MAX_REPEATS}")),
        }
    }
}

impl fmt::Display for Repeats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Fixed(count) => count.fmt(out),
        }
    }
}

/// The repeats to plan; and with `auto`, the counts at which the verdict is taken. These double,
/// since every look costs each of the others some of its power.
pub fn read(sweep: &Fields, forced: Option<Repeats>, images: usize) -> Result<(u32, Vec<u32>)> {
    let auto = sweep.get("repeats").filter(|node| is_auto(node));
    let own = match sweep.get("repeats") {
        Some(node) if auto.is_none() => Repeats::Fixed(node.count(MAX_REPEATS)?),
        None if images < 2 => Repeats::Fixed(1),
        _ => Repeats::Auto,
    };
    if let Repeats::Fixed(count) = forced.unwrap_or(own) {
        return match sweep.get("max_repeats").filter(|_| own != Repeats::Auto) {
            Some(budget) => Err(budget
                .error("`max_repeats` is only for `repeats: auto`")
                .hint("write that, or remove this")),
            None => Ok((count, Vec::new())),
        };
    }
    if images < 2 {
        let error = Error::new("`repeats: auto` goes by a verdict, which needs two images")
            .hint("add one, or give a number");
        return Err(auto.into_iter().fold(error, |error, node| node.locate(error)));
    }
    let budget = sweep.read("max_repeats", |node| node.count(MOST_BUDGET))?.unwrap_or(USUAL_BUDGET);
    let next = |count: &u32| (*count < budget).then(|| budget.min(2 * count));
    let first = FIRST_LOOK.min(budget);
    Ok((first, std::iter::successors(Some(first), next).collect()))
}
