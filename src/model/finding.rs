//! How far a run can be trusted, and the reasons.

use serde::Serialize;

use crate::util::text;

/// From best to worst: a run has the worst status among its findings.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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
        self.into()
    }

    /// Whether a run's values may enter a verdict.
    pub fn is_usable(self) -> bool {
        self <= Self::Incomplete
    }
}

/// Its name, as in `cut-short`, is the `id` that scripts see.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    AmbiguousTest,
    BelowMinimum,
    CasesDropped,
    Collapse,
    CutShort,
    EfaErrors,
    EfaUnproven,
    EfaUnused,
    EndedEarly,
    ExitCode,
    GinUnproven,
    IdleNic,
    Interleaved,
    Interrupted,
    LastLine,
    LogCapped,
    LostRows,
    MissingRows,
    NcclTestFailure,
    NoRows,
    NotANumber,
    OtherTest,
    RatesRecomputed,
    ResultLost,
    Retransmissions,
    SharedGpu,
    SingleRank,
    SizeIsThreads,
    SizesDropped,
    Skipped,
    SocketFallback,
    StoppedAfterEnd,
    TimedOut,
    TransportUnknown,
    UnreadableLog,
    WeakNic,
    WrongGinBackend,
    WrongRanks,
    WrongTest,
    WrongValues,
    WrongVersion,
    /// Any other entry of the catalogue of failures, by its id.
    #[strum(default)]
    Catalogued(String),
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Something that a log shows. `logs::validity` alone decides what that makes of the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub kind: FindingKind,
    pub cause: String,
    pub remedy: Option<String>,
    pub line: Option<u64>,
    /// The text of that line.
    pub excerpt: Option<String>,
}

impl Observation {
    pub fn new(kind: FindingKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), remedy: None, line: None, excerpt: None }
    }

    pub fn cut_short(cause: impl Into<String>) -> Self {
        Self::new(FindingKind::CutShort, cause)
    }

    pub fn single_rank() -> Self {
        Self::new(FindingKind::SingleRank, "only one rank ran, so no link was measured")
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn at(self, line: u64, text: &str) -> Self {
        Self { line: Some(line), excerpt: Some(text::shorten(text.trim(), 240)), ..self }
    }
}

/// An observation, with what it makes of its run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    #[serde(rename = "id")]
    pub kind: FindingKind,
    /// `ok` marks a note.
    pub status: Status,
    pub cause: String,
    pub remedy: Option<String>,
    pub line: Option<u64>,
    pub excerpt: Option<String>,
}
