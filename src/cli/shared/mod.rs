//! What several commands use: arguments, progress and output. No command imports another.

mod arguments;
mod build_progress;
pub mod output;
mod terminal;
pub mod ui;

pub use self::arguments::{
    BudgetArguments, ExecutionArguments, HardwareArguments, LogArguments, OnlyArguments,
    PinArguments, PlaceArguments, ShownArguments, SweepArguments, VerdictArguments, named_images,
};
pub use self::build_progress::build_image;
pub use self::terminal::{RunDisplay, Terminal};
