//! A ranking as a part of the verdict's JSON document.

use serde_json::{Value as Json, json};

use super::words;
use crate::analysis::ranking::{Figure, Position, RankedNode, RankedTest, Ranking};
use crate::report::cell::Cell;

pub fn of(ranking: &Ranking) -> Json {
    let nodes =
        ranking.nodes().into_iter().map(|(name, rank)| json!({"name": name, "state": rank}));
    json!({
        "exclude": ranking.to_exclude().join(","),
        "nodes": Vec::from_iter(nodes),
        "left_out": ranking.left_out,
        "tests": Vec::from_iter(ranking.tests.iter().map(test)),
    })
}

fn test(test: &RankedTest) -> Json {
    let case = test.nodes[0].case;
    json!({
        "benchmark": case.subject.benchmark,
        "ranks": case.subject.ranks,
        "variant": test.variant,
        "image": case.any_run().step.as_ref().and_then(|step| step.image.as_ref()),
        "threshold_percent": test.threshold_percent,
        "doubt": words::doubt(test),
        "nodes": Vec::from_iter(test.nodes.iter().map(|each| node(test, each))),
    })
}

fn node(test: &RankedTest, node: &RankedNode) -> Json {
    let figure = |figure: &Figure| {
        let change = node.excess.map(|excess| figure.change_percent(excess));
        json!({
            "series": figure.series,
            "metric": figure.metric.name,
            "unit": figure.metric.unit,
            "position": match figure.position {
                Position::Only => Json::Null,
                Position::Nth(number) => json!(number),
                Position::Worst => json!("worst"),
            },
            "first_size_bytes": figure.sizes[0],
            "last_size_bytes": figure.sizes[1],
            "value": figure.values[node.index],
            "median_node": figure.median_value(),
            "change_percent": Cell::rounded(change, 2).to_json(),
        })
    };
    json!({
        "name": node.name,
        "state": node.rank,
        "runs": node.case.usable.len(),
        "figure": node.figure.map(|at| figure(&test.figures[at])),
        "problem": words::problem(test, node),
    })
}
