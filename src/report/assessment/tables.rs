//! Assessments for people: the answer, a line for each result, the reasons and the sources.

use std::io;

use super::words;
use crate::analysis::assess::Assessment;
use crate::report::cell::{Cell, row};
use crate::report::page::Page;
use crate::report::sheet::Sheet;

/// `shown` are those of `all` that get a line.
pub fn write(
    page: &mut Page,
    all: &[Assessment],
    shown: &[&Assessment],
    remarks: fn(&Assessment) -> Vec<String>,
) -> io::Result<()> {
    page.heading(&words::answer(all))?;
    page.sheet(sheet(all, shown))?;
    let rest = (shown.len() < all.len()).then(|| {
        format!(
            "and {} more, none of them worse; `fabricbench assess` lists all",
            all.len() - shown.len()
        )
    });
    page.notes(rest.into_iter().chain(words::notes(shown, remarks)).chain(footnotes(shown)))
}

pub fn footnotes(shown: &[&Assessment]) -> Vec<String> {
    (1..)
        .zip(words::origins(shown))
        .map(|(number, origin)| format!("[{number}] {origin}"))
        .collect()
}

pub fn sheet(all: &[Assessment], shown: &[&Assessment]) -> Sheet {
    let header = [
        "source",
        "test",
        "instance",
        "size",
        "value",
        "ceiling",
        "share",
        "published",
        "assessment",
    ];
    let (mut sheet, origins) = (Sheet::new(&header), words::origins(shown));
    let has_sources = all.iter().any(|each| each.dataset.name != all[0].dataset.name);
    let has_instances = words::only_instance(all).is_none();
    for each in shown {
        let published = each.published.map(|published| {
            let number = origins.get_index_of(&published.to_string()).unwrap_or_default() + 1;
            Cell::Figure(format!("{} [{number}]", figure(published.value)))
        });
        sheet.add(row![
            has_sources.then_some(&each.dataset.name),
            &each.case.title,
            each.instance.filter(|_| has_instances).map(|instance| &instance.name),
            Cell::size(each.size()),
            each.reading.map(|it| Cell::Figure(format!(
                "{} {}",
                figure(it.value),
                it.curve.metric.unit.symbol()
            ))),
            each.ceiling.map(|ceiling| Cell::Figure(format!(
                "{} ({})",
                figure(ceiling.rate),
                ceiling.link
            ))),
            each.share().map(|share| Cell::Figure(format!("{:.0}%", 100.0 * share))),
            published,
            if words::has_failed(each) {
                words::status(each).name().to_owned()
            } else {
                each.grade.to_string()
            },
        ]);
    }
    sheet
}

fn figure(value: f64) -> String {
    format!("{value:.*}", if value < 10.0 { 2 } else { 1 })
}
