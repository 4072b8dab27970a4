//! What a bisection found.

use serde::Serialize;

use super::probe::TrialOutcome;

#[derive(Serialize)]
pub struct BisectTrial {
    pub changes: Vec<&'static str>,
    pub outcome: TrialOutcome,
    pub slowdown_percent: Option<f64>,
    /// Its run folder, or why it has none.
    pub note: String,
}

#[derive(Default, Serialize)]
pub struct BisectResult {
    /// The one that was followed, and the others. None if the bad stack shows none.
    pub regression: Option<String>,
    pub other_regressions: Vec<String>,
    pub tries: Vec<BisectTrial>,
    /// The smallest set that causes it, if `is_certain`; otherwise the changes that the cause is among.
    pub cause: Vec<&'static str>,
    pub is_certain: bool,
}
