//! What a benchmark measured, in one set of units, and whether it can be believed.

mod finding;
mod run;
mod size;
mod value;

pub use finding::{Finding, Status};
pub use run::{Facts, Placement, Row, Run, Series, Setting};
pub use size::Bytes;
pub use value::{Metric, Unit, Value};
