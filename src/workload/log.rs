//! What a workload prints. `src/suites/workload/reader.rs` reads it.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::world::{self, World};

pub struct Log(String);

/// A name, a number and a unit.
pub type Figure = (&'static str, f64, &'static str);

/// Four decimals, or as many more as keep four digits: a small rate must not be rounded to zero.
pub fn decimal(value: f64) -> String {
    let decimals = if value.is_normal() { 3.0 - value.abs().log10().floor() } else { 0.0 };
    format!("{value:.*}", decimals.max(4.0) as usize)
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

    /// One row of one series. Verdicts rest on the first figure.
    pub fn result(&mut self, series: &str, bytes: usize, figures: &[Figure]) {
        let figure = |(name, value, unit): &Figure| match *unit {
            "" if value.fract() == 0.0 && value.abs() < 1e12 => format!(", {name} {value}"),
            "" if (0.1..1e6).contains(value) => format!(", {name} {value:.12}"),
            "" => format!(", {name} {value:.11e}"),
            "B" => format!(", {name} {value:.0} B"),
            _ => format!(", {name} {} {unit}", decimal(*value)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_figure_keeps_four_digits() {
        assert_eq!(
            [90.59696, 0.12764, 0.002713, 0.000045678, 0.0, f64::INFINITY].map(decimal),
            ["90.5970", "0.1276", "0.002713", "0.00004568", "0.0000", "inf"]
        );
        let mut log = Log(String::new());
        log.result("s", 8, &[("busbw", 0.00002, "GB/s")]);
        assert_eq!(log.0, "result: s, size 8 B, busbw 0.00002000 GB/s;\n");
    }
}
