//! Where a set of results came from, so that analysis and reports need no run folder.

use std::path::PathBuf;

use super::image::Image;
use super::plan::Plan;
use super::secrets::Secrets;
use super::trouble::Trouble;

pub struct Provenance {
    /// The run folder's absolute path.
    pub folder: PathBuf,
    /// The same for a folder and for a copy that holds the same launches.
    pub execution: String,
    /// When its first step started, or else when it was planned.
    pub time: jiff::Timestamp,
    /// A line for the shell that runs the same sweep afresh.
    pub command: Option<String>,
    /// The sweep, with nothing left in it that may be a secret.
    pub shown_sweep: Option<String>,
    pub troubles: Vec<Trouble>,
}

/// One image of one run.
#[derive(Clone, Copy)]
pub struct ImageRun<'a> {
    pub provenance: &'a Provenance,
    pub plan: &'a Plan,
    pub secrets: &'a Secrets,
    pub image: &'a Image,
}
