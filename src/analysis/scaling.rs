//! How a test's rate holds up as it gets more ranks.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};

use super::case::Case;
use super::curve::{Curve, Spread};
use super::dataset::Dataset;
use crate::model::{Bytes, Label, LabelRole, Metric, MetricRole, Placement, Unit};
use crate::util::text;

/// A weak series can't always keep a rank's share exact, as a grid's sides are whole numbers.
const SAME_SHARE: f64 = 1.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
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
    /// For each point: the parts of its time, such as transform and exchange, if its log has them.
    pub stages: Vec<Vec<(&'a Metric, Spread)>>,
    /// The point that efficiency is measured from.
    pub reference: ScalingPoint,
}

#[derive(Clone, Copy)]
pub struct ScalingPoint {
    /// The place of its test among its dataset's.
    pub case: usize,
    pub ranks: u32,
    pub nodes: Option<u32>,
    pub size: Bytes,
    pub rate: Spread,
    /// A rank's rate in percent of that at the reference. None on one node, where the reference is on several.
    pub efficiency: Option<f64>,
    /// The rate of all its ranks together, as a multiple of that at the reference.
    pub speedup: f64,
    /// The place of its rate among its test's curves.
    curve: usize,
    /// Whether its ranks talk over a link within one node that far outruns the network.
    has_local_link: bool,
}

impl Scaling<'_> {
    /// The speed-up that the point would have at an efficiency of 100%.
    pub fn ideal_speedup(&self, point: &ScalingPoint) -> f64 {
        f64::from(point.ranks) / f64::from(self.reference.ranks)
    }

    /// The same for its rate.
    pub fn ideal_rate(&self, point: &ScalingPoint) -> f64 {
        let times = if self.metric.unit.is_of_problem() { self.ideal_speedup(point) } else { 1.0 };
        self.reference.rate.median * times
    }

    /// At the most ranks. None if only the reference has one.
    pub fn last_efficiency(&self) -> Option<(&ScalingPoint, f64)> {
        let mut others = self.points.iter().filter(|point| point.ranks != self.reference.ranks);
        let last = others.rfind(|point| point.efficiency.is_some())?;
        Some((last, last.efficiency?))
    }
}

impl ScalingPoint {
    fn spans_nodes(&self) -> bool {
        self.nodes.is_some_and(|nodes| nodes > 1)
    }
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
            // Of two points with as many ranks, that on more nodes comes first, and is kept.
            family.sort_by_key(|(case, ranks, _)| (*ranks, Reverse(case.subject.nodes)));
            let metric = &family[0].2.metric;
            let lines = match metric.unit.is_of_problem() {
                true => of_problems(&family, datasets[dataset]),
                false => of_messages(&family, datasets[dataset]),
            };
            for (kind, size, mut points) in lines {
                let has_local_link = points.iter().any(|point| point.has_local_link);
                // On one rank, a strong and a weak series measure the same. Each keeps its own launches.
                let own = points.last().map(|last| &cases[last.case].variant);
                points.sort_by_key(|it| {
                    (it.ranks, Reverse(it.nodes), Some(&cases[it.case].variant) != own)
                });
                points.dedup_by_key(|point| point.ranks);
                let reference = add_efficiencies(&mut points, metric, has_local_link);
                let label = [size, label.clone()].join(" ").trim_end().to_owned();
                found.extend((points.len() > 1).then_some(Scaling {
                    kind,
                    dataset,
                    benchmark,
                    name: name.clone(),
                    label,
                    metric,
                    stages: points.iter().map(|point| stages(&cases[point.case], point)).collect(),
                    points,
                    reference,
                }));
            }
        }
    }
    found.sort_by_key(|line| (!line.metric.unit.is_of_problem(), line.kind));
    found
}

fn stages<'a>(case: &'a Case, point: &ScalingPoint) -> Vec<(&'a Metric, Spread)> {
    let series = &case.curves[point.curve].series;
    let curves =
        case.curves.iter().filter(|it| it.series == *series && it.metric.role == MetricRole::Stage);
    curves.filter_map(|it| Some((&it.metric, it.spread(it.position(Some(point.size))?)))).collect()
}

/// Returns the reference. The drop from a node's own link to the network is no loss of efficiency, so
/// a line that has both starts at its first point on several nodes.
fn add_efficiencies(
    points: &mut [ScalingPoint],
    metric: &Metric,
    has_local_link: bool,
) -> ScalingPoint {
    let across_nodes = points.iter().find(|point| has_local_link && point.spans_nodes()).copied();
    let reference = across_nodes.unwrap_or(points[0]);
    let per_rank = |point: &ScalingPoint| match metric.unit.is_of_problem() {
        true => point.rate.median / f64::from(point.ranks),
        false => point.rate.median,
    };
    for point in points {
        let share = per_rank(point) / per_rank(&reference);
        let is_comparable = across_nodes.is_none() || point.spans_nodes();
        point.efficiency = (is_comparable && share.is_finite()).then_some(100.0 * share);
        point.speedup = share * f64::from(point.ranks) / f64::from(reference.ranks);
    }
    reference
}

/// A rate of messages on one node is always that of a local link. A workload's is so only with several GPUs
/// on NVLink. Where NVLink spans nodes, one node is a fair reference for either.
fn has_local_link((case, ranks, curve): &Measured, dataset: &Dataset) -> bool {
    let instance = dataset.instance();
    let has_nvlink = *ranks > 1
        && dataset
            .configuration(case)
            .map_or(case.any_run().facts.gpu.is_some(), |test| test.needs_gpus)
        && instance.is_none_or(|instance| !instance.lacks_nvlink);
    case.subject.nodes == Some(1)
        && instance.is_none_or(|instance| !instance.nvlink_spans_nodes)
        && (has_nvlink || !curve.metric.unit.is_of_problem())
}

fn point(measured: &Measured, size: Bytes, dataset: &Dataset) -> Option<ScalingPoint> {
    let (case, ranks, curve) = *measured;
    Some(ScalingPoint {
        case: dataset.place_of(case)?,
        ranks,
        nodes: case.subject.nodes,
        size,
        rate: curve.spread(curve.position(Some(size))?),
        efficiency: None,
        speedup: 1.0,
        curve: case.curves.iter().position(|own| std::ptr::eq(own, curve))?,
        has_local_link: has_local_link(measured, dataset),
    })
}

type ScalingLine = (ScalingKind, String, Vec<ScalingPoint>);

/// More ranks on a node use more of its network devices, so each such count has a line of its own.
fn of_messages(family: &[Measured], dataset: &Dataset) -> Vec<ScalingLine> {
    let per_node = |(case, ranks, _): &Measured| {
        case.subject.nodes.filter(|nodes| *nodes > 1).map(|nodes| ranks / nodes)
    };
    let counts = IndexSet::<_>::from_iter(family.iter().filter_map(per_node));
    if counts.len() < 2 {
        return Vec::from_iter(line_of_messages(family, dataset));
    }
    let line = |count: u32| {
        let belongs = |each: &Measured| per_node(each).unwrap_or(each.1) == count;
        let members = Vec::from_iter(family.iter().copied().filter(belongs));
        let (kind, size, points) = line_of_messages(&members, dataset)?;
        Some((kind, format!("{size}, {} a node", text::count(count as usize, "rank")), points))
    };
    counts.into_iter().filter_map(line).collect()
}

/// Each rank of a collective has a message of the full size, so its scaling is weak. It is taken
/// at the largest size that every rank count has.
fn line_of_messages(family: &[Measured], dataset: &Dataset) -> Option<ScalingLine> {
    let at_size = |size: &Bytes| {
        let points = family.iter().map(|measured| point(measured, *size, dataset));
        Some((
            ScalingKind::Weak,
            format!("{} a rank", size.rounded()),
            points.collect::<Option<_>>()?,
        ))
    };
    family[0].2.sizes.iter().rev().flatten().find_map(at_size)
}

/// A workload's size is that of its whole problem.
fn of_problems(family: &[Measured], dataset: &Dataset) -> Vec<ScalingLine> {
    let mut strong: IndexMap<_, Vec<ScalingPoint>> = IndexMap::new();
    let mut weak: Vec<(f64, Vec<ScalingPoint>)> = Vec::new();
    for measured @ (case, _, curve) in family {
        for point in curve.sizes.iter().flatten().filter_map(|size| point(measured, *size, dataset))
        {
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
