//! What the families of other projects' mixture-of-experts libraries share.

mod command;
mod deepep_reader;
mod patterns;
mod shape;
mod timings;

pub use self::command::{
    DECODE, PREFILL, RANKS_PER_NODE, info, planned_shape, script, shape_flags, shape_options,
    v1_script_name,
};
pub use self::deepep_reader::DeepEpReader;
pub use self::patterns::{count, figure, figures, regex};
pub use self::shape::{Phase, Precision, Shape, Spread};
pub use self::timings::{Key, Timing, Timings, of_some_nodes};
