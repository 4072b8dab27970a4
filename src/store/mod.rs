//! The run folder: plain files, each written by rename, that hold a plan and all that came of it.
//!
//! Job scripts write into it too; `templates/job/records.sh.tera` is the other half of this format.

mod attempt;
mod counters;
mod damaged;
mod folder;
mod format1;
mod hosts;
mod names;
mod records;
mod results;
mod step_path;
mod usage;
mod writing;

pub use self::attempt::AttemptOutcome;
pub use self::damaged::{has_lost_its_plan, is_of_sweep, started_before};
pub use self::folder::{FolderLock, RunFolder};
pub use self::hosts::Hosts;
pub use self::names::RunNames;
pub use self::records::{Records, StepState};
pub use self::step_path::StepPath;
pub use self::usage::UsageState;
pub use self::writing::ScriptWriter;
