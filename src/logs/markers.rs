//! Every family's log markers, gathered once into forms that are quick to search for.

use std::sync::LazyLock;

use regex::Regex;

use crate::suites::{self, LogMarkers};
use crate::util::{Error, Result};

pub struct Markers {
    pub openings: Regex,
    pub intruders: Vec<&'static str>,
    pub commands: aho_corasick::AhoCorasick,
}

impl Markers {
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Markers>> = LazyLock::new(|| {
            let families = suites::families()?;
            let all = |list: fn(&LogMarkers) -> &'static [&'static str]| {
                Vec::from_iter(
                    families.iter().flat_map(|family| list(&family.info.markers)).copied(),
                )
            };
            let openings = format!("(?-u){}", all(|markers| markers.openings).join("|"));
            Ok(Markers {
                openings: Regex::new(&openings).map_err(Error::internal)?,
                intruders: all(|markers| markers.intruders),
                commands: aho_corasick::AhoCorasick::new(all(|markers| markers.commands))
                    .map_err(Error::internal)?,
            })
        });
        LOADED.as_ref().map_err(Error::clone)
    }
}
