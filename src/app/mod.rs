//! What each command does, apart from its arguments and its printing.

pub mod acceptance;
pub mod answer;
pub mod assess;
mod baselines;
pub mod bisect;
mod budget;
pub mod compare;
pub mod datasets;
pub mod demo;
pub mod doctor;
mod driver;
pub mod durations;
mod each_node;
pub mod execution;
mod exit_guard;
pub mod extension;
pub mod folders;
pub mod follow;
pub mod images;
pub mod inputs;
pub mod interleave;
mod limits_file;
mod limits_table;
mod log_folder;
mod moments;
pub mod nodes;
pub mod page;
pub mod place;
pub mod repeats;
pub mod reproduce;
mod request;
pub mod selection;
mod series;
pub mod shell;
mod side_files;
pub mod start;
#[cfg(test)]
mod tests;
pub mod versions;

pub use self::driver::{Driver, Ending};
pub use self::request::{SweepRequest, built_in_sweep};
