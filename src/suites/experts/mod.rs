//! What the families of other projects' mixture-of-experts libraries share.

mod command;
mod deepep_reader;
mod shape;
mod timings;

pub use self::command::{
    DECODE, PREFILL, RANKS_PER_NODE, planned_shape, script, shape_flags, shape_options,
    v1_script_name,
};
pub use self::deepep_reader::DeepEpReader;
pub use self::shape::{Precision, Shape, Spread};
pub use self::timings::{Key, Phase, Timing, Timings, of_some_nodes};

/// A figure, as these programs print one.
pub const NUMBER: &str = r"\d+(?:\.\d+)?";

/// In `pattern`, `#` stands for a figure. Digits are ASCII, so that every one can be parsed.
pub fn regex(pattern: &str) -> regex::Regex {
    let pattern = pattern.replace('#', NUMBER).replace(r"\d", "[0-9]");
    regex::Regex::new(&pattern).expect("the built-in patterns are valid")
}

/// The figure in a named group, if that took part in the match.
pub fn figure(groups: &regex::Captures, name: &str) -> Option<crate::model::Value> {
    crate::model::Value::parse(groups.name(name)?.as_str())
}

pub fn count(groups: &regex::Captures, name: &str) -> Option<u32> {
    groups.name(name)?.as_str().parse().ok()
}
