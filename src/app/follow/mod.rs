//! Submitting what a run still lacks, and watching it to its end.
//!
//! No decision rests on a record of submissions. The queue says what is under way and the step
//! records say what is done, so a process that starts at any moment sees the same as one that
//! never stopped.

mod follower;
mod losses;
mod pace;
mod progress;

pub use self::follower::{Event, Follower};
pub use self::progress::{JobProgress, RunProgress, StepOutcome};
