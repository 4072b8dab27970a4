//! How a test's rate holds up as it gets more ranks.

use indexmap::{IndexMap, IndexSet};

use super::case::Case;
use super::curve::{Curve, Spread};
use super::dataset::Dataset;
use crate::model::{Bytes, Label, LabelRole, Metric, Placement, Unit};

/// A weak series can't always keep a rank's share exact, as a grid's sides are whole numbers.
const SAME_SHARE: f64 = 1.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalingKind {
    /// The whole problem stays the same.
    Strong,
    /// Each rank's share stays the same.
    Weak,
}

/// One benchmark in one dataset, at two or more rank counts.
pub struct Scaling<'a> {
    pub kind: ScalingKind,
    pub dataset: usize,
    pub benchmark: &'a str,
    /// The benchmark, with the settings that make it a rival of its namesakes.
    pub name: String,
    /// The settings that its points share, the size among them.
    pub label: String,
    pub metric: &'a Metric,
    pub points: Vec<ScalingPoint>,
}

#[derive(Clone, Copy)]
pub struct ScalingPoint {
    pub ranks: u32,
    pub size: Bytes,
    pub rate: Spread,
    /// A rank's rate in percent of that at the fewest ranks.
    pub efficiency: f64,
}

/// A rate of one case.
type Measured<'a> = (&'a Case<'a>, u32, &'a Curve);

pub fn all_of<'a>(datasets: &[&'a Dataset<'a>]) -> Vec<Scaling<'a>> {
    let mut found = Vec::new();
    for (dataset, cases) in datasets.iter().map(|dataset| &dataset.cases).enumerate() {
        let mut families: IndexMap<_, Vec<Measured>> = IndexMap::new();
        for case in cases {
            let (Some(ranks), subject) = (case.subject.ranks, &case.subject) else { continue };
            let rates = case.tested_curves().filter_map(|curve| case.rate(&curve.series));
            for rate in rates.filter(|rate| rate.metric.unit != Unit::TeraflopsPerSecond) {
                let is_network = subject.placement == Some(Placement::NetworkOnly);
                // One node's ranks form one group, so they start no series of groups across nodes.
                if is_network && subject.nodes == Some(1) {
                    continue;
                }
                let with_role = |role| {
                    let labels = case.variant.iter().chain(rate.series.iter());
                    labels
                        .filter(move |label| {
                            case.any_run()
                                .role_of(label)
                                .filter(|found| *found != LabelRole::Bidirectional)
                                == role
                        })
                        .map(Label::to_string)
                };
                let name = Vec::from_iter(
                    [subject.benchmark.clone()]
                        .into_iter()
                        .chain(with_role(Some(LabelRole::Implementation))),
                );
                // A setting can be in both the variant and the series.
                let mut shared = IndexSet::<_>::from_iter(with_role(None));
                shared.extend(is_network.then(|| "network-only".to_owned()));
                let key = (
                    &subject.benchmark,
                    name.join(" "),
                    Vec::from_iter(shared).join(" "),
                    &rate.metric.name,
                );
                families.entry(key).or_default().push((case, ranks, rate));
            }
        }
        for ((benchmark, name, label, ..), mut family) in families {
            family.sort_by_key(|(_, ranks, _)| *ranks);
            let metric = &family[0].2.metric;
            let lines = match metric.unit.is_of_problem() {
                true => of_problems(&family),
                false => Vec::from_iter(of_messages(&family)),
            };
            for (kind, size, mut points) in lines {
                points.dedup_by_key(|point| point.ranks);
                let per_rank = |point: &ScalingPoint| match metric.unit.is_of_problem() {
                    true => point.rate.median / f64::from(point.ranks),
                    false => point.rate.median,
                };
                let first = per_rank(&points[0]);
                points
                    .iter_mut()
                    .for_each(|point| point.efficiency = 100.0 * per_rank(point) / first);
                let label = [size, label.clone()].join(" ").trim_end().to_owned();
                found.extend((points.len() > 1).then_some(Scaling {
                    kind,
                    dataset,
                    benchmark,
                    name: name.clone(),
                    label,
                    metric,
                    points,
                }));
            }
        }
    }
    found
}

fn point(ranks: u32, curve: &Curve, size: Bytes) -> Option<ScalingPoint> {
    Some(ScalingPoint {
        ranks,
        size,
        rate: curve.spread(curve.position(Some(size))?),
        efficiency: 100.0,
    })
}

type ScalingLine = (ScalingKind, String, Vec<ScalingPoint>);

/// Each rank of a collective has a message of the full size, so its scaling is weak. It is taken
/// at the largest size that every rank count has.
fn of_messages(family: &[Measured]) -> Option<ScalingLine> {
    let at_size = |size: &Bytes| {
        let points = family.iter().map(|(_, ranks, curve)| point(*ranks, curve, *size));
        Some((
            ScalingKind::Weak,
            format!("{} a rank", size.rounded()),
            points.collect::<Option<_>>()?,
        ))
    };
    family[0].2.sizes.iter().rev().flatten().find_map(at_size)
}

/// A workload's size is that of its whole problem.
fn of_problems(family: &[Measured]) -> Vec<ScalingLine> {
    let mut strong: IndexMap<_, Vec<ScalingPoint>> = IndexMap::new();
    let mut weak: Vec<(f64, Vec<ScalingPoint>)> = Vec::new();
    for (case, ranks, curve) in family {
        for point in curve.sizes.iter().flatten().filter_map(|size| point(*ranks, curve, *size)) {
            let shape = curve
                .series
                .iter()
                .find(|label| case.any_run().role_of(label) == Some(LabelRole::ProblemSize));
            strong
                .entry(shape.map_or(point.size.rounded(), Label::to_string))
                .or_default()
                .push(point);
            let share = point.size.0 as f64 / f64::from(point.ranks);
            match weak.iter_mut().find(|(known, _)| (share / known).max(known / share) < SAME_SHARE)
            {
                Some((_, points)) => points.push(point),
                None => weak.push((share, vec![point])),
            }
        }
    }
    let weak = weak.into_iter().map(|(share, points)| {
        (ScalingKind::Weak, format!("{} a rank", Bytes(share as u64).rounded()), points)
    });
    strong
        .into_iter()
        .map(|(shape, points)| (ScalingKind::Strong, shape, points))
        .chain(weak)
        .collect()
}
