//! Verdicts as CSV: a row for each range of sizes, and for each remark on a whole test.

use std::io::{self, Write};

use crate::analysis::Comparison;
use crate::report::csv::cells;

/// Scripts are written against these; new columns go at the end.
const HEADER: &str = "base,new,benchmark,nodes,ranks,placement,variant,verdict,series,metric,first_size_bytes,last_size_bytes,change_percent,low_percent,high_percent,basis,base_runs,new_runs,repeats_needed,note";

pub fn optional(cell: Option<impl ToString>) -> String {
    cell.map(|cell| cell.to_string()).unwrap_or_default()
}

pub fn write(out: &mut dyn Write, comparisons: &[Comparison]) -> io::Result<()> {
    writeln!(out, "{HEADER}")?;
    for comparison in comparisons {
        for test in &comparison.tests {
            let subject = &test.base.subject;
            let start = cells(&[
                &comparison.base.name,
                &comparison.new.name,
                &subject.benchmark,
                &optional(subject.nodes),
                &optional(subject.ranks),
                subject.placement.map_or("", |placement| placement.name()),
                &test.base.variant,
            ]);
            for (verdict, remark) in &test.remarks {
                let runs = [test.base.usable.len(), test.new.map_or(0, |new| new.usable.len())];
                let note = cells(&[remark]);
                let note = &note[..note.len() - 1];
                writeln!(out, "{start}{},,,,,,,,,{},{},,{note}", verdict.name(), runs[0], runs[1])?;
            }
            for curve in &test.curves {
                let names = cells(&[&curve.base.series, curve.metric]);
                for range in &curve.ranges {
                    // Numbers go in as they are: a minus sign is no formula.
                    let percent = |number: Option<f64>| optional(number.map(|n| format!("{n:.2}")));
                    let figures = [
                        optional(range.first.map(|size| size.0)),
                        optional(range.last.map(|size| size.0)),
                        percent(Some(range.change)),
                        percent(range.interval.map(|interval| interval[0])),
                        percent(range.interval.map(|interval| interval[1])),
                        range.basis.name().to_owned(),
                        curve.base.launches.len().to_string(),
                        curve.new.launches.len().to_string(),
                        optional(range.repeats_needed),
                    ];
                    writeln!(out, "{start}{},{names}{},", range.verdict.name(), figures.join(","))?;
                }
            }
        }
    }
    Ok(())
}
