//! Checks of a run's finished tables that hold for every suite.

use crate::model::{Bytes, FindingKind, Observation, Run, Series};

/// Below this, rounding to whole elements makes the steps between sizes uneven.
const EVEN_FROM: u64 = 4096;

pub fn missing_rows(run: &Run) -> Option<Observation> {
    let size = run.series.iter().find_map(size_before_gap)?;
    let cause = format!("rows are missing after the size {size}");
    Some(Observation::new(FindingKind::MissingRows, cause).remedy("use the whole, unedited log"))
}

pub fn missing_numbers(run: &Run) -> Option<Observation> {
    let lacks_number = |series: &Series| {
        let mut cells = series.rows.iter().flat_map(|row| series.metrics.iter().zip(&row.values));
        cells.any(|(metric, value)| metric.is_in_tables() && value.is_none())
    };
    let cause = "some cells hold no finite number, and are left out";
    run.series.iter().any(lacks_number).then(|| Observation::new(FindingKind::NotANumber, cause))
}

/// Where sizes grow by a factor, a step that is much larger than the median one.
fn size_before_gap(series: &Series) -> Option<Bytes> {
    let sizes: Vec<_> =
        series.rows.iter().filter_map(|row| row.size).filter(|size| size.0 >= EVEN_FROM).collect();
    let factor = |pair: &[Bytes]| pair[1].0 as f64 / pair[0].0 as f64;
    let mut factors: Vec<_> = sizes.windows(2).map(factor).collect();
    factors.sort_by(f64::total_cmp);
    let median =
        *factors.get(factors.len() / 2).filter(|median| factors.len() > 3 && **median > 1.9)?;
    sizes.windows(2).find(|pair| factor(pair) > median * 1.9).map(|pair| pair[0])
}

/// Small messages print a bandwidth of 0.00, which no ratio can be taken of.
pub fn mark_zeros(run: &mut Run) {
    for series in &mut run.series {
        for row in &mut series.rows {
            let cells =
                series.metrics.iter().zip(&mut row.values).filter(|(metric, _)| metric.is_result());
            for value in
                cells.filter_map(|(_, value)| value.as_mut()).filter(|value| value.number() == 0.0)
            {
                value.defect.get_or_insert("printed as zero");
            }
        }
    }
}
