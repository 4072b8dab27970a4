//! A sweep's `repeats`: a number, or `auto` with a budget.

use crate::model::FIRST_CHECK;
use crate::sweep::file::{Repeats, SweepFile};
use crate::util::{Error, Result};

const DEFAULT_BUDGET: u32 = 20;

/// The repeats to plan; and with `auto`, the counts at which the verdict is taken.
pub fn schedule_repeats(
    file: &SweepFile,
    forced: Option<Repeats>,
    images: usize,
) -> Result<(u32, Vec<u32>)> {
    let default = if images < 2 { Repeats::Fixed(1) } else { Repeats::Auto };
    let written = file.repeats.as_ref().map_or(default, |repeats| repeats.value);
    if let Repeats::Fixed(count) = forced.unwrap_or(written) {
        return match file.max_repeats.as_ref().filter(|_| written != Repeats::Auto) {
            Some(budget) => Err(budget
                .node
                .error("`max_repeats` is only for `repeats: auto`")
                .hint("set `repeats: auto`, or remove `max_repeats`")),
            None => Ok((count, Vec::new())),
        };
    }
    if images < 2 {
        let error = Error::new("`repeats: auto` goes by a verdict, which needs two images")
            .hint("add an image, or give a number");
        let auto = file.repeats.iter().filter(|repeats| repeats.value == Repeats::Auto);
        return Err(auto.fold(error, |error, repeats| repeats.node.locate(error)));
    }
    let budget = file.max_repeats.as_ref().map_or(DEFAULT_BUDGET, |budget| budget.value.0);
    Ok(auto_schedule(budget))
}

/// The same for a run that has no sweep.
pub fn default_schedule(repeats: Option<Repeats>) -> (u32, Vec<u32>) {
    match repeats {
        Some(Repeats::Fixed(count)) => (count, Vec::new()),
        Some(Repeats::Auto) | None => auto_schedule(DEFAULT_BUDGET),
    }
}

/// The counts double, since every interim check costs each of the others some of its power.
fn auto_schedule(budget: u32) -> (u32, Vec<u32>) {
    let next = |count: &u32| (*count < budget).then(|| budget.min(2 * count));
    let first = FIRST_CHECK.min(budget);
    (first, std::iter::successors(Some(first), next).collect())
}
