//! The follower and the bisection, through a fake scheduler. `tests/cluster` has each with real parts.

mod bisect;
mod follow;

use std::path::Path;

use super::SweepRequest;

/// Writes the sweep into `folder`.
fn request_for(sweep: &str, folder: &Path) -> SweepRequest {
    let file = folder.join("sweep.yaml");
    std::fs::write(&file, sweep).unwrap();
    SweepRequest {
        sweep: file.display().to_string(),
        output: Some(folder.join("run")),
        ..SweepRequest::default()
    }
}
