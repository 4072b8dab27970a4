//! What counts as a change in a history, and how sure it must be.

use crate::analysis::ranges;

#[derive(Clone, Copy)]
pub struct Rules {
    pub change: ranges::Rules,
    /// The p-value that one band's change must be below.
    pub false_alarm: f64,
}
