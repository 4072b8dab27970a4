//! The nodes that each ran a test alone, in words, as tables and as JSON.

pub mod json;
pub mod tables;
pub mod words;
