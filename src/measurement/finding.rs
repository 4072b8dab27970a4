//! How far a run can be trusted, and the reasons.

use serde::{Deserialize, Serialize};

/// From best to worst: a run has the worst status among its findings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    /// Part of the log is missing, with no sign of failure. Its whole rows can be used.
    Incomplete,
    /// It ran, but not as meant, or computed wrong values.
    Invalid,
    /// It crashed, hung or gave no result.
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Incomplete => "incomplete",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }

    /// Whether a run's values may enter a verdict.
    pub fn is_usable(self) -> bool {
        self <= Self::Incomplete
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// A stable name for scripts.
    pub id: String,
    /// What it makes of the run. `ok` marks a remark.
    pub status: Status,
    pub cause: String,
    pub remedy: Option<String>,
    pub line: Option<u64>,
    /// The text of that line.
    pub excerpt: Option<String>,
}

impl Finding {
    pub const INTERRUPTED: &str = "interrupted";
    pub const WRONG_VALUES: &str = "wrong-values";

    pub fn new(id: &str, status: Status, cause: impl Into<String>) -> Self {
        Self {
            id: id.to_owned(),
            status,
            cause: cause.into(),
            remedy: None,
            line: None,
            excerpt: None,
        }
    }

    pub fn single_rank() -> Self {
        Self::new("single-rank", Status::Ok, "only one rank ran, so no link was measured")
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn at(self, line: u64, text: &str) -> Self {
        let excerpt = crate::config::text::shorten(text.trim(), 240);
        Self { line: Some(line), excerpt: Some(excerpt), ..self }
    }
}
