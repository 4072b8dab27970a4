//! What the releases that a log names do unasked, from the catalogue.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Facts, ReleaseDefault};
use crate::util::{Error, Result, Version, builtin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChangedDefault {
    component: String,
    since: Version,
    what: String,
    variable: String,
    default: String,
    before: String,
    #[serde(rename = "source")]
    _source: String,
}

pub fn of_releases(facts: &Facts) -> Result<Vec<ReleaseDefault>> {
    static CHANGES: LazyLock<Result<Vec<ChangedDefault>>> =
        LazyLock::new(|| builtin::catalogue("defaults.yaml"));
    let of_release = |change: &'static ChangedDefault| {
        let version: Version = facts.versions.get(&change.component)?.parse().ok()?;
        let what = &change.what;
        Some(match version.compare(&change.since).is_ge() {
            true => {
                ReleaseDefault { what, value: &change.default, variable: Some(&change.variable) }
            }
            false => ReleaseDefault { what, value: &change.before, variable: None },
        })
    };
    Ok(CHANGES.as_ref().map_err(Error::clone)?.iter().filter_map(of_release).collect())
}
