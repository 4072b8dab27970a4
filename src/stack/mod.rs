//! From a profile to a `Stack`: every component with its exact version and download, checked.

mod additions;
mod bisect_space;
mod catalogue;
mod fingerprint;
mod gin_rules;
mod git;
mod instance;
mod lock;
mod pin_spec;
mod profile;
mod profile_file;
mod resolve;
mod resolved;
mod rules;
mod source;
mod source_tree;
mod tag;

pub use self::additions::Additions;
pub use self::bisect_space::{BisectSpace, ReleaseStack};
pub use self::catalogue::{Component, Origin, components};
pub use self::gin_rules::{GinHostFact, GinRule, GinStep, gin_rules};
pub use self::instance::{find_instance, instances};
pub use self::lock::{Lock, LockedBase, LockedDownload};
pub use self::profile::Override;
pub use self::profile_file::{parse_image_name, profile_schema};
pub use self::resolve::{load_stack, read_stack};
pub use self::resolved::{Authority, Download, Mirror, Pin, Stack};
pub use self::rules::check_driver;
