//! Each workload's options, defaults and checks. Both binaries compile this folder, so `plan`
//! refuses just what the workload would refuse. It imports nothing from either of them.

pub mod common;
pub mod fft;
pub mod gray_scott;
pub mod llm;
pub mod moe;
pub mod rayleigh_benard;
pub mod sdc;
pub mod shape;
