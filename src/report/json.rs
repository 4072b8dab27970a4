//! Runs as one JSON document.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::batches;
use crate::model::{Bytes, Facts, Finding, Labels, Run, RunLabels, Status, StepInfo, Unit};

/// Keys may be added within a format; none is removed or changes its meaning.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct RunObject<'a> {
    source: &'a str,
    run: usize,
    suite: Option<&'a str>,
    test: Option<&'a str>,
    status: Status,
    rows: usize,
    started: Option<String>,
    job_id: Option<&'a str>,
    hosts: BTreeSet<String>,
    labels: RunLabels,
    #[serde(rename = "setting")]
    step: &'a Option<StepInfo>,
    facts: &'a Facts,
    findings: &'a [Finding],
    #[serde(serialize_with = "each_value")]
    values: &'a Run,
}

#[derive(Serialize)]
struct ValueObject<'a> {
    series: &'a Labels,
    size_bytes: Option<Bytes>,
    metric: &'a str,
    value: f64,
    unit: Unit,
    usable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
}

pub fn write_start(out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{{\"format\": {FORMAT}, \"runs\": [")
}

/// A line for each run, so that the document is written as it goes and still suits `grep`.
pub fn write(out: &mut dyn Write, runs: &[Run], are_first: bool) -> io::Result<()> {
    batches::write_each(out, runs, batches::rows_of, |out, at, run| {
        // The serializer writes a few bytes at a time.
        let mut out = io::BufWriter::new(out);
        out.write_all(if are_first && at == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut out, &object(run))?;
        out.flush()
    })
}

pub fn write_end(out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n]}}")
}

fn each_value<S: Serializer>(run: &&Run, serializer: S) -> Result<S::Ok, S::Error> {
    let status = run.status();
    let values = run.values().map(|(series, size, metric, value)| ValueObject {
        series: &series.labels,
        size_bytes: size,
        metric: &metric.name,
        value: value.number(),
        unit: metric.unit,
        usable: status.is_usable() && value.defect.is_none(),
        note: value.defect,
    });
    serializer.collect_seq(values)
}

fn object(run: &Run) -> RunObject<'_> {
    let step = run.step.as_ref();
    RunObject {
        source: &run.source,
        run: run.index,
        suite: Some(run.suite.as_str()).filter(|name| !name.is_empty()),
        test: Some(run.test.as_str()).filter(|name| !name.is_empty()),
        status: run.status(),
        rows: run.printed_rows,
        started: step.and_then(|step| step.started).map(|time| time.to_string()),
        job_id: step.and_then(|step| step.job_id.as_deref()),
        hosts: run.hosts(),
        labels: step.map(|step| step.labels.clone()).unwrap_or_default(),
        step: &run.step,
        facts: &run.facts,
        findings: &run.findings,
        values: run,
    }
}
