//! Results as text, a file for each format. Nothing here prints or reads a file, and text from logs stays text.

mod assessment;
mod batches;
mod bisect;
mod cell;
mod comment;
mod csv;
mod csv_writer;
mod fitting;
mod format;
mod html;
mod json;
mod nodes;
mod openmetrics;
mod page;
mod plan;
mod ranking;
pub mod reproducer;
mod run;
mod run_writer;
mod scaling;
mod sheet;
mod summary;
mod tables;
mod trouble;
mod verdict;

pub use self::assessment::{limits_of_references, limits_of_runs, write_assessments};
pub use self::bisect::{bisect_lines, write_bisection};
pub use self::cell::Cell;
pub(crate) use self::cell::row;
pub use self::comment::as_comment;
pub use self::format::{Format, ParseFormat, VerdictFormat};
pub use self::html::{html_page, is_page};
pub use self::nodes::{describe_left_out, write_nodes};
pub use self::openmetrics::OpenMetrics;
pub use self::page::Page;
pub use self::plan::{
    added_variables, describe_missing, describe_plan, describe_worst_case, every_step,
    plan_overview,
};
pub use self::run::closing_line;
pub use self::run_writer::{RunWriter, write_runs};
pub use self::sheet::Sheet;
pub use self::summary::{Summary, write_problems, write_summary};
pub use self::tables::{describe_findings, metric_heading, run_title};
pub use self::trouble::describe_troubles;
pub use self::verdict::words::verdict_line;
pub use self::verdict::{NodeResults, Report, write_limits};
