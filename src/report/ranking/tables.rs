//! A ranking for people: the answer, a table for each test, and the nodes to exclude.

use std::io;

use super::words;
use crate::analysis::ranking::{NodeRank, RankedNode, RankedTest, Ranking};
use crate::report::cell::{Cell, row};
use crate::report::nodes::write_exclude;
use crate::report::page::Page;
use crate::report::sheet::Sheet;
use crate::util::text;

/// Of one test, without `--detail`.
const MAX_HEALTHY: usize = 8;

pub fn write(page: &mut Page, ranking: &Ranking, has_detail: bool) -> io::Result<()> {
    page.heading(&words::answer(ranking))?;
    page.notes(words::notes(ranking))?;
    for test in &ranking.tests {
        let healthy = test.nodes.iter().filter(|node| node.rank == NodeRank::Healthy).count();
        let hidden = if has_detail { 0 } else { healthy.saturating_sub(MAX_HEALTHY) };
        page.gap()?;
        page.paragraph(&words::heading(test))?;
        page.sheet(sheet(test, &test.nodes[..test.nodes.len() - hidden]))?;
        let rest = text::count(hidden, "more healthy node");
        page.notes((hidden > 0).then(|| format!("and {rest}; see `report --detail`")))?;
    }
    write_exclude(page, &ranking.to_exclude().join(","))
}

pub fn sheet(test: &RankedTest, nodes: &[RankedNode]) -> Sheet {
    let mut sheet =
        Sheet::new(&["node", "state", "change", "figure", "value", "median node", "problem"]);
    let number = |value: Option<f64>| {
        let value = value.filter(|value| !value.is_nan());
        value.map_or(Cell::Empty, Cell::significant)
    };
    for node in nodes {
        let figure = node.figure.map(|at| &test.figures[at]);
        let change = figure.zip(node.excess).map(|(figure, excess)| figure.change_percent(excess));
        sheet.add(row![
            node.name,
            node.rank.name().replace('-', " "),
            // Adding zero takes the sign off a negative one.
            change.map(|change| Cell::Figure(format!("{:+.0}%", change.round() + 0.0))),
            figure.map(words::figure),
            number(figure.map(|figure| figure.values[node.index])),
            number(figure.and_then(|figure| figure.median_value())),
            words::problem(test, node).map(|problem| text::shorten(&problem, 100))
        ]);
    }
    sheet
}
