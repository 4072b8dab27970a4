//! Long-form CSV: a row for each value.

use std::io::{self, Write};

use super::batches;
use super::cell::{Cell, row};
use super::csv_writer::{csv_writer, escape_formula, io_error};
use crate::model::Run;
use crate::util::host_list;

/// Scripts are written against these; new columns go at the end.
const HEADER: &str = "source,run,suite,test,status,series,size_bytes,metric,value,unit,usable,image,nodes,ranks,placement,variant,repeat,note,started,job_id,hosts,labels";

pub fn write_header(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{HEADER}")
}

pub fn write(out: &mut dyn Write, runs: &[Run]) -> io::Result<()> {
    batches::write_each(out, runs, batches::rows_of, |out, _, run| {
        write_rows(out, run).map_err(io_error)
    })
}

fn write_rows(out: &mut dyn Write, run: &Run) -> ::csv::Result<()> {
    let (status, step) = (run.status(), run.step.as_ref());
    let escaped = |cells: Vec<Cell>| {
        Vec::from_iter(cells.iter().map(|cell| escape_formula(&cell.to_string()).into_owned()))
    };
    let start = escaped(row![&run.source, run.index, &run.suite, &run.test, status.name()]);
    let (image, variant) =
        (step.and_then(|step| step.image.as_ref()), step.map(|step| &step.variant));
    let end = escaped(row![
        image,
        run.nodes(),
        run.ranks(),
        run.placement(),
        variant,
        step.map(|step| step.repeat)
    ]);
    let of_run = escaped(row![
        step.and_then(|step| step.started).map(|time| time.to_string()),
        step.and_then(|step| step.job_id.as_ref()),
        host_list::compress(&run.hosts()),
        step.map(|step| step.labels.to_string())
    ]);
    let mut writer = csv_writer(out);
    let mut write_row = |middle: [&str; 6], note: &str| {
        let [start, end, of_run] =
            [&start, &end, &of_run].map(|cells| cells.iter().map(String::as_str));
        writer.write_record(
            start.chain(middle).chain(end).chain([&*escape_formula(note)]).chain(of_run),
        )
    };
    for series in &run.series {
        let labels = escaped(row![&series.labels]).remove(0);
        let names =
            Vec::from_iter(series.metrics.iter().map(|metric| escape_formula(&metric.name)));
        for row in &series.rows {
            let size = Cell::from(row.size).to_string();
            for ((metric, name), value) in series.metrics.iter().zip(&names).zip(&row.values) {
                let Some(value) = value else { continue };
                let usable =
                    if status.is_usable() && value.defect.is_none() { "true" } else { "false" };
                write_row(
                    [&labels, &size, name, value.printed(), metric.unit.symbol(), usable],
                    value.defect.unwrap_or_default(),
                )?;
            }
        }
    }
    if run.values().next().is_none() {
        write_row(
            ["", "", "", "", "", "false"],
            run.findings.first().map_or("", |finding| &finding.cause),
        )?;
    }
    Ok(writer.flush()?)
}
