//! Where a curve stands in its benchmark's output, so that a plain script can pick it out with awk.

use serde::Serialize;

use crate::analysis::Curve;
use crate::model::Run;

/// As awk counts them, from 1.
#[derive(Debug, PartialEq, Serialize)]
pub struct Columns {
    /// Of a row.
    count: usize,
    size: usize,
    value: usize,
}

impl Columns {
    /// The columns that give just the curve's values in this launch's log. None if there are none, as
    /// with several tables, or with values in another unit.
    pub fn find(log: &str, run: &Run, curve: &Curve) -> Option<Self> {
        let values = run.values().filter(|(series, _, metric, _)| {
            series.labels == curve.series && metric.name == curve.metric.name
        });
        let wanted = values.map(|(_, size, _, value)| Some((size?.0.to_string(), value.printed())));
        let wanted: Vec<_> = wanted.collect::<Option<_>>()?;
        let rows = Vec::from_iter(log.lines().map(|line| Vec::from_iter(line.split_whitespace())));
        let (last_size, last_value) = wanted.last()?;
        let places = |row: &Vec<&str>, word: &str| {
            Vec::from_iter((0..row.len()).filter(|at| row[*at] == word))
        };
        let mut candidates = rows.iter().flat_map(|row| {
            let (sizes, values) = (places(row, last_size), places(row, last_value));
            sizes.into_iter().flat_map(move |size| {
                values.clone().into_iter().map(move |value| (row.len(), size, value))
            })
        });
        let is_right = |&(count, size, value): &(usize, usize, usize)| {
            let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
            let found = rows.iter().filter(|row| row.len() == count && is_number(row[size]));
            // A size of zero is a row that measures nothing.
            let found = found.map(|row| (row[size], row[value])).filter(|row| row.0 != "0");
            found.eq(wanted
                .iter()
                .map(|(size, value)| (size.as_str(), *value))
                .filter(|row| row.0 != "0"))
        };
        let (count, size, value) = candidates.find(is_right)?;
        Some(Self { count, size: size + 1, value: value + 1 })
    }
}
