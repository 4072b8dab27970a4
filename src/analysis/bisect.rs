//! What a bisection found.

use serde::Serialize;

use super::probe::TrialOutcome;

#[derive(Serialize)]
pub struct BisectTrial {
    pub changes: Vec<&'static str>,
    /// What the cause's pin was, in a search of its releases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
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
    /// How many releases of the cause lie between its two pins.
    pub releases_between: usize,
    /// None unless those were searched.
    pub releases: Option<FirstBadRelease>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct FirstBadRelease {
    pub last_good: String,
    pub first_bad: String,
    /// Those between the two, which the rules forbid, or whose tries told nothing.
    pub undecided: Vec<String>,
}
