//! From a stack to a Dockerfile, to an image, to a `.sqsh`, with proof of what is inside.

mod build;
mod context;
mod dockerfile;
mod engine;
mod enroot;
mod freshness;
mod leftovers;
mod locking;
mod manifest;
mod sqsh;
mod squash;

pub use self::build::{BuildOptions, BuildProgress, build};
pub use self::context::BuildContext;
pub use self::dockerfile::{describe_pins, render_dockerfile};
pub use self::engine::Engine;
pub use self::freshness::Freshness;
pub use self::locking::{lock, lock_first_downloads};
pub use self::manifest::Manifest;
pub use self::sqsh::Sqsh;
pub use self::squash::{Converter, check_mksquashfs, squash};
