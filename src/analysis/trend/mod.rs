//! Each curve across many versions: its change points, and the latest version against the good level.
//!
//! A version counts once here, however many launches it has. It is called a night, as most are one.
//! `docs/concepts/histories.md` has the method.

#[cfg(test)]
mod calibration;
mod causes;
mod change_points;
mod findings;
mod gate;
mod good_level;
mod history;
mod nights;
mod packed_curve;
mod rules;
mod segments;
mod shift;

pub use self::gate::{Gate, accepted};
pub use self::history::{ChangePoint, History, HistoryBuilder, Place, Trend, Version};
