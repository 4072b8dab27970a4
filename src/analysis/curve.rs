//! One metric of one series over all the launches of a test: a row a launch, a column a size.

use indexmap::IndexMap;

use super::spells::{self, Spell};
use super::statistics::{extremes, median};
use crate::model::{Bytes, Labels, Metric, Run, Series, Value};

#[derive(Clone, Debug)]
pub struct Curve {
    pub series: Labels,
    pub metric: Metric,

    /// Rising.
    pub sizes: Vec<Option<Bytes>>,
    pub launches: Vec<LaunchValues>,
    /// For each size, the last printed digit as a share of the value.
    pub(super) rounding: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct LaunchValues {
    pub source: String,
    /// The sweep's repeat, by which interleaved launches are paired.
    pub repeat: Option<u32>,
    /// NaN where it has no usable value.
    pub values: Vec<f64>,
    /// In order of size. Only a log that loops has any.
    pub spells: Vec<Spell>,
}

impl LaunchValues {
    pub fn spell(&self, at: usize) -> Option<Spell> {
        self.spells.binary_search_by_key(&at, |spell| spell.place).ok().map(|at| self.spells[at])
    }

    /// The value that it kept up throughout, which is that of its slow spell if it had one.
    pub fn sustained(&self, at: usize) -> f64 {
        self.spell(at).map_or(self.values[at], |spell| spell.value)
    }
}

/// The launches' values at one size.
#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    pub(super) fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (min, max) = extremes(values.clone());
        Self { median: median(values), min, max }
    }
}

/// A series of a run, and which of its metrics.
type Column<'a> = (&'a Run, &'a Series, usize);

impl Curve {
    /// A curve for each metric that tables show, of each series.
    pub(super) fn all_of(runs: &[&Run]) -> Vec<Self> {
        let mut columns: IndexMap<_, Vec<Column>> = IndexMap::new();
        for run in runs {
            for series in &run.series {
                for (at, metric) in series.metrics.iter().enumerate().filter(|m| m.1.is_in_tables())
                {
                    let key = (&series.labels, &metric.name, metric.unit.symbol());
                    columns.entry(key).or_default().push((run, series, at));
                }
            }
        }
        columns.values().map(|columns| Self::of(columns)).filter(|c| !c.sizes.is_empty()).collect()
    }

    fn of(columns: &[Column]) -> Self {
        let all = columns.iter().flat_map(|column| usable(*column));
        let mut sizes = Vec::from_iter(all.map(|(size, _)| size));
        sizes.sort();
        sizes.dedup();
        sizes.shrink_to_fit();
        let (_, series, at) = columns[0];
        let (is_tested, mut rounding) =
            (series.metrics[at].is_tested(), vec![f64::INFINITY; sizes.len()]);
        let launch = |column: &Column| {
            let mut cells = Vec::new();
            for (size, value) in usable(*column) {
                let at = sizes.partition_point(|smaller| *smaller < size);
                if is_tested {
                    rounding[at] = rounding[at].min(value.resolution() / value.number());
                }
                cells.push((at, value.number()));
            }
            // A launch that measures a size several times is still one sample.
            cells.sort_by_key(|(at, _)| *at);
            let (mut values, mut spells) = (vec![f64::NAN; sizes.len()], Vec::new());
            for same in cells.chunk_by(|a, b| a.0 == b.0) {
                let place = same[0].0;
                if let [(_, only)] = same {
                    values[place] = *only;
                    continue;
                }
                let cycles = Vec::from_iter(same.iter().map(|(_, value)| *value));
                let direction = series.metrics[at].is_higher_better();
                spells.extend(direction.and_then(|is_rate| Spell::find(place, &cycles, is_rate)));
                values[place] = median(cycles);
            }
            let spells = spells::without_spikes(&spells, sizes.len());
            let repeat = column.0.step.as_ref().map(|step| step.repeat);
            LaunchValues { source: column.0.source.clone(), repeat, values, spells }
        };
        let launches = columns.iter().map(launch).collect();
        let (series, metric) = (series.labels.clone(), series.metrics[at].clone());
        Self { series, metric, sizes, launches, rounding }
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.series == other.series && self.metric == other.metric
    }

    pub fn position(&self, size: Option<Bytes>) -> Option<usize> {
        self.sizes.binary_search(&size).ok()
    }

    pub fn spread(&self, at: usize) -> Spread {
        Spread::of(self.launches.iter().map(|launch| launch.values[at]))
    }

    pub fn is_tested(&self) -> bool {
        self.metric.is_tested()
    }

    pub fn is_higher_better(&self) -> Option<bool> {
        self.metric.is_higher_better()
    }
}

fn usable<'a>((_, series, at): Column<'a>) -> impl Iterator<Item = (Option<Bytes>, &'a Value)> {
    let values =
        series.rows.iter().filter_map(move |row| Some((row.size, row.values[at].as_ref()?)));
    values.filter(|(_, value)| value.defect.is_none() && value.number() > 0.0)
}
