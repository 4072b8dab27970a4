//! Checks of a run's finished tables that hold for every suite.

use crate::measurement::{Bytes, Finding, Run, Series, Status};

/// Below this, rounding to whole elements makes the steps between sizes uneven.
const EVEN_FROM: u64 = 4096;

pub fn review(run: &mut Run) {
    mark_zeros(run);
    // A lost row explains a gap already, and a custom command's sizes follow no rule.
    let may_have_gaps =
        run.suite == "custom" || run.has_finding("lost-rows") || run.has_finding("interleaved");
    if let Some(size) = run.series.iter().filter(|_| !may_have_gaps).find_map(size_before_gap) {
        let cause = format!("rows are missing after the size {size}");
        run.findings.push(
            Finding::new("missing-rows", Status::Incomplete, cause)
                .remedy("use the whole, unedited log"),
        );
    }
    let lacks_headline = |series: &Series| {
        let mut cells = series.rows.iter().flat_map(|row| series.metrics.iter().zip(&row.values));
        cells.any(|(metric, value)| metric.headline && value.is_none())
    };
    if run.series.iter().any(lacks_headline) {
        run.findings.push(Finding::new(
            "not-a-number",
            Status::Ok,
            "some cells hold no finite number, and are left out",
        ));
    }
}

/// Where sizes grow by a factor, a step that is much larger than the usual one.
fn size_before_gap(series: &Series) -> Option<Bytes> {
    let sizes: Vec<_> =
        series.rows.iter().filter_map(|row| row.size).filter(|size| size.0 >= EVEN_FROM).collect();
    let factor = |pair: &[Bytes]| pair[1].0 as f64 / pair[0].0 as f64;
    let mut factors: Vec<_> = sizes.windows(2).map(factor).collect();
    factors.sort_by(f64::total_cmp);
    let usual =
        *factors.get(factors.len() / 2).filter(|usual| factors.len() > 3 && **usual > 1.9)?;
    sizes.windows(2).find(|pair| factor(pair) > usual * 1.9).map(|pair| pair[0])
}

/// Small messages print a bandwidth of 0.00, which no ratio can be taken of.
fn mark_zeros(run: &mut Run) {
    for series in &mut run.series {
        for row in &mut series.rows {
            let cells = series
                .metrics
                .iter()
                .zip(&mut row.values)
                .filter(|(metric, _)| metric.headline && !metric.is_part());
            for value in
                cells.filter_map(|(_, value)| value.as_mut()).filter(|value| value.number() == 0.0)
            {
                value.defect.get_or_insert("printed as zero");
            }
        }
    }
}
