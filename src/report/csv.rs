//! Long-form CSV: a row for each value.

use std::borrow::Cow;
use std::io::{self, Write};

use compact_str::{CompactString, ToCompactString};
use rayon::prelude::*;

use crate::config::text::printable;
use crate::measurement::Run;

/// Scripts are written against these; new columns go at the end.
const HEADER: &str = "source,run,suite,test,status,series,size_bytes,metric,value,unit,usable,image,nodes,ranks,placement,variant,repeat,note\n";
/// Runs that are formatted side by side before they are written.
const BATCH: usize = 64;

pub fn write(out: &mut dyn Write, runs: &[Run]) -> io::Result<()> {
    out.write_all(HEADER.as_bytes())?;
    for batch in runs.chunks(BATCH) {
        batch
            .par_iter()
            .map(rows)
            .collect::<Vec<_>>()
            .iter()
            .try_for_each(|rows| out.write_all(rows.as_bytes()))?;
    }
    Ok(())
}

/// Cells that many rows share are quoted once, which is most of the speed.
fn rows(run: &Run) -> String {
    let number = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
    let (status, setting) = (run.status(), run.setting.as_ref());
    let start = cells(&[&run.source, &run.index.to_string(), &run.suite, &run.test, status.name()]);
    let end = cells(&[
        setting.and_then(|setting| setting.image.as_deref()).unwrap_or_default(),
        &number(run.nodes()),
        &number(run.ranks()),
        run.placement().map_or("", |placement| placement.name()),
        setting.map_or("", |setting| &setting.variant),
        &number(setting.map(|setting| setting.repeat)),
    ]);
    let mut text = String::with_capacity(run.printed_rows * 6 * (start.len() + end.len() + 80));
    for series in &run.series {
        let label = cells(&[&series.label]);
        let names: Vec<_> = series.metrics.iter().map(|metric| cells(&[&metric.name])).collect();
        for row in &series.rows {
            let size =
                row.size.map_or_else(CompactString::default, |size| size.0.to_compact_string());
            for ((metric, name), value) in series.metrics.iter().zip(&names).zip(&row.values) {
                let Some(value) = value else { continue };
                let usable =
                    if status.is_usable() && value.defect.is_none() { ",true," } else { ",false," };
                text.extend([
                    &start,
                    &label,
                    size.as_str(),
                    ",",
                    name,
                    value.printed(),
                    ",",
                    metric.unit.symbol(),
                    usable,
                    &end,
                ]);
                if let Some(defect) = value.defect {
                    text.push_str(&quoted(defect));
                }
                text.push('\n');
            }
        }
    }
    if text.is_empty() {
        let cause = run.findings.first().map_or("", |finding| &finding.cause);
        text = format!("{start},,,,,false,{end}{}\n", quoted(cause));
    }
    text
}

/// Each cell, and the comma after it.
pub fn cells(cells: &[&str]) -> String {
    cells.iter().flat_map(|cell| [quoted(cell), ",".into()]).collect()
}

fn quoted(cell: &str) -> Cow<'_, str> {
    let cell = inert(cell);
    if cell.contains([',', '"', ';']) {
        format!("\"{}\"", cell.replace('"', "\"\"")).into()
    } else {
        cell
    }
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn inert(cell: &str) -> Cow<'_, str> {
    let cell = printable(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}").into()
    } else {
        cell
    }
}

/// Keeps the kind of an I/O error, so that a closed pipe is known for one.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
