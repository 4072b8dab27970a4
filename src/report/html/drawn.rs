//! A card as the template takes it, with its charts drawn.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use super::chart::Card;
use super::svg;
use crate::analysis::Verdict;

#[derive(Clone, Serialize)]
pub struct DrawnCard {
    id: Option<String>,
    title: String,
    subtitle: String,
    pub verdict: Option<Verdict>,
    notes: Vec<String>,
    charts: Vec<String>,
    change: Option<String>,
    folded: Option<Folded>,
    legend: Vec<Key>,
    has_ideal: bool,
}

#[derive(Clone, Serialize)]
struct Folded {
    label: String,
    chart: String,
}

#[derive(Clone, Serialize)]
struct Key {
    name: String,
    /// Attributes.
    colour: String,
    symbol: &'static str,
}

pub fn all(cards: Vec<Card>) -> Vec<DrawnCard> {
    cards.into_par_iter().map(draw).collect()
}

fn draw(card: Card) -> DrawnCard {
    let Card { id, title, subtitle, verdict, notes, charts, change, folded } = card;
    let lines = || charts.iter().flat_map(|chart| &chart.lines);
    let styles = IndexMap::<_, _>::from_iter(lines().map(|line| (&line.name, line.style)));
    let key = |(name, style): (&String, usize)| Key {
        name: name.clone(),
        colour: svg::colour_of(style),
        symbol: svg::symbol_of(style),
    };
    DrawnCard {
        id,
        title,
        subtitle,
        verdict,
        notes,
        charts: charts.iter().filter_map(svg::draw).collect(),
        change: change.as_ref().and_then(svg::draw),
        folded: folded.and_then(|it| Some(Folded { chart: svg::draw(&it)?, label: it.label })),
        legend: styles.into_iter().map(key).collect(),
        has_ideal: lines().any(|line| line.is_ideal),
    }
}

impl DrawnCard {
    /// For the first screen, which has the same words beside it.
    pub fn as_lead(&self) -> Self {
        Self { id: None, notes: Vec::new(), folded: None, ..self.clone() }
    }
}
