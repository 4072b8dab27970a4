//! What a workload prints. `src/suites/workload/reader.rs` reads it.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::world::{self, World};

pub struct Log(String);

/// An option's value, as it is typed.
pub fn name_of(value: impl clap::ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}

impl Log {
    pub fn new(workload: &str, world: &World) -> Self {
        // A library may have left half a line of its own.
        let mut log =
            Self(format!("\n# fabricbench-workload {} {workload}\n", env!("CARGO_PKG_VERSION")));
        log.fact("MPI library", world::library());
        log.fact("hosts", Vec::from_iter(BTreeSet::from_iter(world.hosts())).join(" "));
        log.fact("ranks", world.size());
        log
    }

    pub fn fact(&mut self, name: &str, value: impl Display) {
        self.line(format_args!("# {name}: {value}"));
    }

    #[cfg(feature = "cuda")]
    pub fn library(&mut self, name: &str, [major, minor, patch]: [i32; 3]) {
        self.fact("library", format_args!("{name} {major}.{minor}.{patch}"));
    }

    /// How the work was done, which may differ between two runs of one test.
    pub fn setting(&mut self, name: &str, value: impl Display) {
        self.fact("setting", format_args!("{name} {value}"));
    }

    /// One row of one series. Each figure is a name, a number and a unit; the first is judged.
    pub fn result(&mut self, series: &str, bytes: usize, figures: &[(&str, f64, &str)]) {
        let figure = |(name, value, unit): &(&str, f64, &str)| match *unit {
            "" => format!(", {name} {value:.11e}"),
            _ => format!(", {name} {value:.4} {unit}"),
        };
        let figures = String::from_iter(figures.iter().map(figure));
        self.line(format_args!("result: {series}, size {bytes} B{figures};"));
    }

    pub fn line(&mut self, line: impl Display) {
        self.0 += &format!("{line}\n");
    }

    pub fn finish(mut self, passed: bool) -> String {
        self.line(if passed { "&&&& PASSED" } else { "&&&& FAILED" });
        self.0
    }
}
