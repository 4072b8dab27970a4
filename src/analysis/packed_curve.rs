//! A curve's figures without its names, as a history keeps one for each version.

use std::sync::Arc;

use super::curve::{Curve, LaunchValues, Spread};
use crate::model::Bytes;

pub struct PackedCurve {
    /// Shared with the version before, where that has the same.
    pub sizes: Arc<[Option<Bytes>]>,
    /// One launch after the other.
    values: Box<[f64]>,
    /// Empty for a curve that is not tested.
    rounding: Box<[f64]>,
}

impl PackedCurve {
    pub(super) fn new(curve: &Curve, before: Option<&Self>) -> Self {
        let shared = before.map(|before| &before.sizes).filter(|sizes| sizes[..] == curve.sizes);
        let launches = Vec::from_iter(curve.launches.iter().map(|launch| &launch.values[..]));
        Self {
            sizes: shared.map_or_else(|| curve.sizes[..].into(), Arc::clone),
            values: launches.concat().into(),
            rounding: if curve.is_tested() { curve.rounding[..].into() } else { Box::default() },
        }
    }

    /// A tested curve again, with the series and the metric of `like`.
    pub(super) fn unpack(&self, like: &Curve) -> Curve {
        let launch = |values: &[f64]| LaunchValues {
            source: String::new(),
            repeat: None,
            values: values.to_vec(),
        };
        Curve {
            series: like.series.clone(),
            metric: like.metric.clone(),
            sizes: self.sizes.to_vec(),
            launches: self.values.chunks(self.sizes.len()).map(launch).collect(),
            rounding: self.rounding.to_vec(),
        }
    }

    pub fn spread(&self, size: Option<Bytes>) -> Option<Spread> {
        let at = self.sizes.binary_search(&size).ok()?;
        Some(Spread::of(self.values[at..].iter().step_by(self.sizes.len()).copied()))
    }
}
