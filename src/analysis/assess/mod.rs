//! Whether a result is good: its share of the hardware's ceiling, beside a published figure.
//! `docs/concepts/assessments.md` has the method.

mod acceptance;
mod assessment;
mod ceiling;
mod experts;
mod grading;
mod hardware;
mod loose_logs;
mod notes;
mod references;
mod results;

pub use self::acceptance::{limits_from_references, limits_from_runs};
pub use self::assessment::Assessment;
pub use self::ceiling::Ceiling;
pub use self::grading::Grade;
pub use self::hardware::Given;
pub use self::references::Published;
pub use self::results::assess;
