//! What a benchmark measured, in one set of units, and whether it can be believed.

mod finding;
mod run;
mod size;
mod threshold;
mod value;

pub use finding::{Finding, Status};
pub use run::{Facts, Method, Placement, Row, Run, Series, Setting};
pub use size::Bytes;
pub use threshold::parse_threshold;
pub use value::{Metric, Unit, Value};
