//! Verdicts for the terminal and for a pull request: the answer first.

use std::io::{self, Write};

use super::contents::Report;
use super::{change, history, words};
use crate::analysis::trend::History;
use crate::analysis::{Comparison, Verdict};
use crate::report::cell::{Cell, row};
use crate::report::format::Format;
use crate::report::page::Page;
use crate::report::sheet::Sheet;
use crate::report::{assessment, ranking, scaling};

/// Lines of one group, without `--detail`.
const MAX_CHANGES: usize = 20;
const MAX_INCONCLUSIVE: usize = 5;

pub fn write(
    out: &mut dyn Write,
    report: &Report,
    format: Format,
    has_detail: bool,
) -> io::Result<()> {
    let mut page = Page { out, format };
    // A result that fails comes before a verdict that may well be a pass.
    if report.has_broken_result() {
        write_assessments(&mut page, report, has_detail)?;
        page.gap()?;
    }
    let caveat = report
        .unfinished()
        .map(words::unfinished)
        .or_else(|| words::newest_without_verdict(report));
    match &caveat {
        Some(caveat) => page.heading(caveat)?,
        None if report.ranking().is_some() && report.history.is_none() => {}
        None if report.comparisons.is_empty() => page.heading(&words::no_verdict(report))?,
        None => {}
    }
    for (at, comparison) in report.worst_first().into_iter().enumerate() {
        if at > 0 || caveat.is_some() {
            page.gap()?;
        }
        write_comparison(&mut page, comparison, has_detail)?;
    }
    if caveat.is_none() && !report.scaling_study().is_empty() {
        page.paragraph("Nothing is compared, as there is only one version.")?;
    }
    write_scaling(&mut page, report, has_detail)?;
    report.history.iter().try_for_each(|history| write_history(&mut page, history, has_detail))?;
    if let Some(ranking) = report.ranking() {
        if caveat.is_some() || !report.comparisons.is_empty() || report.history.is_some() {
            page.gap()?;
        }
        ranking::tables::write(&mut page, ranking, has_detail)?;
    }
    if !report.has_broken_result() && !report.assessments.is_empty() {
        page.gap()?;
        if report.verdict() == Some(Verdict::Regressed) {
            page.paragraph(words::HEALTH_IS_APART)?;
        }
        write_assessments(&mut page, report, has_detail)?;
    }
    let warnings = report.warnings();
    if !warnings.is_empty() {
        page.gap()?;
    }
    warnings.iter().try_for_each(|warning| page.paragraph(&format!("warning: {warning}")))
}

pub fn write_assessments(page: &mut Page, report: &Report, has_detail: bool) -> io::Result<()> {
    let all = &report.assessments;
    if all.is_empty() {
        return Ok(());
    }
    let shown = assessment::words::foremost(all, has_detail);
    assessment::tables::write(page, all, &shown, assessment::words::own_remarks)
}

/// Beside a verdict, only with `has_detail`.
pub fn write_scaling(page: &mut Page, report: &Report, has_detail: bool) -> io::Result<()> {
    for line in if has_detail { report.scaling() } else { report.scaling_study() } {
        page.gap()?;
        page.paragraph(&scaling::sentence(&line, &report.datasets))?;
        page.sheet(scaling::sheet(&line))?;
    }
    Ok(())
}

fn write_comparison(page: &mut Page, comparison: &Comparison, has_detail: bool) -> io::Result<()> {
    let summary = words::summary(comparison);
    page.heading(&format!("{}: {}", summary.answer, summary.versus))?;
    for group in &summary.groups {
        if group.verdict != Verdict::Regressed {
            page.paragraph(&group.heading)?;
        }
        match group.verdict {
            Verdict::Unchanged => {}
            Verdict::Inconclusive => write_lines(page, &group.lines, MAX_INCONCLUSIVE, has_detail)?,
            _ => write_lines(page, &group.lines, MAX_CHANGES, has_detail)?,
        }
    }
    summary.caveat.iter().try_for_each(|caveat| page.paragraph(caveat))?;
    if let Some(next) = &summary.next_step {
        page.instruction(&next.note, next.command.as_deref())?;
    }
    if !comparison.differences.is_empty() {
        let mut sheet = Sheet::new(&["what differs", "baseline", "candidate"]);
        comparison
            .differences
            .iter()
            .for_each(|each| sheet.add(row![&each.name, &each.baseline, &each.candidate]));
        page.gap()?;
        page.sheet(sheet)?;
    }
    if has_detail {
        write_every_range(page, comparison)?;
    }
    Ok(())
}

fn write_lines(page: &mut Page, lines: &[String], max: usize, has_detail: bool) -> io::Result<()> {
    let shown = if has_detail { lines.len() } else { lines.len().min(max) };
    let rest =
        (shown < lines.len()).then(|| format!("and {} more; see --detail", lines.len() - shown));
    page.notes(lines[..shown].iter().cloned().chain(rest))
}

/// A table for each curve. The test and its series are too long to be columns.
fn write_every_range(page: &mut Page, comparison: &Comparison) -> io::Result<()> {
    for test in &comparison.tests {
        let title = &test.baseline.title;
        if !test.remarks.is_empty() {
            page.gap()?;
            page.paragraph(title)?;
            page.notes(test.remarks.iter().map(|(it, remark)| format!("{}: {remark}", it.name())))?;
        }
        for curve in &test.curves {
            let [before, now] = [curve.baseline, curve.candidate].map(|it| it.launches.len());
            let now = if now == 1 { "1 launch".to_owned() } else { format!("{now} launches") };
            let series = format!("{title} {}", words::distinct_series(test, curve));
            let metric = &curve.reported.metric.name;
            let mut sheet =
                Sheet::new(&["sizes", metric, "change [95%]", "verdict", "repeats needed"]);
            for range in &curve.ranges {
                sheet.add(row![
                    Cell::Figure(change::sizes(range)),
                    change::figures(curve, range),
                    change::effect(range),
                    range.verdict.name(),
                    Cell::Figure(words::repeats_needed(range))
                ]);
            }
            page.gap()?;
            page.paragraph(&format!("{}: {now} compared with {before}", series.trim_end()))?;
            page.sheet(sheet)?;
        }
    }
    Ok(())
}

fn write_history(page: &mut Page, history: &History, has_detail: bool) -> io::Result<()> {
    page.gap()?;
    page.heading(&history::heading(history))?;
    for group in history::change_points(history) {
        page.paragraph(&group.heading)?;
        write_lines(page, &group.lines, MAX_CHANGES, has_detail)?;
    }
    Ok(())
}
