//! The stages of a transform, as the stopwatch and the log call them.

pub const TRANSFORM: &str = "transform";
pub const PACKING: &str = "packing";
pub const EXCHANGE: &str = "exchange";
