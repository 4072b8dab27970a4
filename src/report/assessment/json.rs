//! Assessments for scripts, as JSON and as CSV.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::words;
use crate::analysis::assess::{Assessment, Published};
use crate::report::cell::{Cell, row};
use crate::report::sheet::Sheet;

/// Keys may be added within a format; none is removed or changes its meaning.
const FORMAT: u32 = 1;
/// Scripts are written against these; new columns go at the end.
const HEADER: &str = "source,test,instance,nodes,ranks,placement,variant,status,size_bytes,metric,value,unit,ceiling,link,share,assessment,reason,published,published_origin,latency_us,remarks";

pub fn write(out: &mut dyn Write, all: &[Assessment]) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &json!({"format": FORMAT, "results": results(all)}))?;
    writeln!(out)
}

pub fn results(all: &[Assessment]) -> Json {
    all.iter().map(result).collect()
}

fn result(each: &Assessment) -> Json {
    let (subject, curve) = (&each.case.subject, each.reading.map(|reading| reading.curve));
    json!({
        "source": each.dataset.name,
        "test": subject.benchmark,
        "instance": each.instance.map(|instance| &instance.name),
        "nodes": each.nodes,
        "ranks": subject.ranks,
        "placement": subject.placement,
        "variant": each.case.variant,
        "status": words::status(each),
        "series": curve.map(|curve| &curve.series),
        "size_bytes": each.size(),
        "metric": curve.map(|curve| &curve.metric.name),
        "value": each.reading.map(|reading| reading.value),
        "unit": curve.map(|curve| curve.metric.unit),
        "ceiling": Cell::rounded(each.ceiling.map(|ceiling| ceiling.rate), 2).to_json(),
        "link": each.ceiling.map(|ceiling| ceiling.link),
        "share": Cell::rounded(each.share(), 4).to_json(),
        "assessment": each.grade,
        "reason": each.reason,
        "published": each.published.map(published),
        "latency_us": each.latency,
        "published_latency": each.published_latency.map(published),
        "remarks": words::all_remarks(each),
    })
}

fn published(Published { reference, size, value }: Published) -> Json {
    json!({
        "value": value,
        "size_bytes": size,
        "instance": reference.instance,
        "nodes": reference.nodes,
        "date": reference.date,
        "source": reference.source,
    })
}

pub fn sheet(all: &[Assessment]) -> Sheet {
    let mut sheet = Sheet::new(&Vec::from_iter(HEADER.split(',')));
    for each in all {
        let (subject, metric) =
            (&each.case.subject, each.reading.map(|reading| &reading.curve.metric));
        sheet.add(row![
            &each.dataset.name,
            &subject.benchmark,
            each.instance.map(|instance| &instance.name),
            each.nodes,
            subject.ranks,
            subject.placement,
            &each.case.variant,
            words::status(each).name(),
            each.size(),
            metric.map(|metric| &*metric.name),
            each.reading.map(|reading| reading.value),
            metric.map(|metric| metric.unit.symbol()),
            Cell::rounded(each.ceiling.map(|ceiling| ceiling.rate), 2),
            each.ceiling.map(|ceiling| ceiling.link.to_string().to_lowercase()),
            Cell::rounded(each.share(), 4),
            each.grade.to_string(),
            &each.reason,
            each.published.map(|published| published.value),
            each.published.map(|published| published.to_string()),
            each.latency,
            words::all_remarks(each).join("; "),
        ]);
    }
    sheet
}
