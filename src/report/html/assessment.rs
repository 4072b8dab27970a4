//! The assessments: their table, and the ceilings that the charts draw.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::analysis::Case;
use crate::analysis::assess::{Assessment, Ceiling, Grade};
use crate::model::{Metric, Quantity, Unit};
use crate::report::assessment::{tables, words};
use crate::report::cell::Cell;

/// That of the worst. None if there is no assessment.
pub fn tone(all: &[Assessment]) -> Option<&'static str> {
    Some(match all.iter().map(|each| each.grade).max()? {
        Grade::Healthy => "unchanged",
        Grade::Unknown | Grade::Low => "inconclusive",
        Grade::Broken | Grade::Impossible => "regressed",
    })
}

pub fn of(all: &[Assessment]) -> Option<Json> {
    let (tone, shown) = (tone(all)?, words::worst_first(all));
    let sheet = tables::sheet(all, &shown).without_empty_columns();
    let texts = |row: &Vec<Cell>| Vec::from_iter(row.iter().map(Cell::to_string));
    Some(json!({
        "answer": words::answer(all),
        "failures": words::failures(all),
        "tone": tone,
        "header": sheet.header,
        "rows": Vec::from_iter(sheet.rows.iter().map(texts)),
        "notes": words::notes(&shown, words::own_remarks),
        "footnotes": tables::footnotes(&shown),
    }))
}

/// By the address of each test.
pub struct Ceilings(HashMap<usize, Ceiling>);

impl Ceilings {
    pub fn new(all: &[Assessment]) -> Self {
        Self(all.iter().filter_map(|each| Some((address(each.case), each.ceiling?))).collect())
    }

    pub fn of(&self, case: &Case, metric: &Metric) -> Option<Ceiling> {
        let is_bounded = metric.unit == Unit::GigabytesPerSecond
            && metric.quantity != Quantity::AlgorithmBandwidth;
        self.0.get(&address(case)).copied().filter(|_| is_bounded)
    }

    /// A level with its name for each different ceiling among the tests.
    pub fn rules<'a>(
        &self,
        cases: impl Iterator<Item = &'a Case<'a>>,
        metric: &Metric,
    ) -> Vec<(f64, String)> {
        let mut ceilings = Vec::from_iter(cases.filter_map(|case| self.of(case, metric)));
        ceilings.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        ceilings.dedup_by_key(|ceiling| ceiling.rate);
        let rule = |it: Ceiling| {
            let rate = format!("{:.1}", it.rate);
            (it.rate, format!("ceiling of {}: {} GB/s", it.link, rate.trim_end_matches(".0")))
        };
        ceilings.into_iter().map(rule).collect()
    }
}

fn address(case: &Case) -> usize {
    std::ptr::from_ref(case).addr()
}
