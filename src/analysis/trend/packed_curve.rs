//! A curve's figures without its names, as a history keeps one for each version.

use std::sync::Arc;

use crate::analysis::curve::{Curve, Spread};
use crate::model::Bytes;

pub struct PackedCurve {
    /// Shared with the version before, where that has the same.
    pub sizes: Arc<[Option<Bytes>]>,
    /// One launch after the other, each at the speed of its slow spell if it had one.
    values: Box<[f64]>,
}

impl PackedCurve {
    pub(super) fn new(curve: &Curve, before: Option<&Self>) -> Self {
        let shared = before.map(|before| &before.sizes).filter(|sizes| sizes[..] == curve.sizes);
        let places = 0..curve.sizes.len();
        let launches =
            curve.launches.iter().map(|launch| places.clone().map(|at| launch.sustained(at)));
        Self {
            sizes: shared.map_or_else(|| curve.sizes[..].into(), Arc::clone),
            values: launches.flatten().collect(),
        }
    }

    /// Each launch's values, in the order of `sizes`.
    pub(super) fn launches(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks(self.sizes.len())
    }

    /// One for each launch, or none if it lacks the size.
    pub fn values(&self, size: Option<Bytes>) -> impl Iterator<Item = f64> + Clone {
        let start = self.sizes.binary_search(&size).unwrap_or(self.values.len());
        self.values[start..].iter().step_by(self.sizes.len()).copied()
    }

    pub fn spread(&self, size: Option<Bytes>) -> Option<Spread> {
        self.sizes.binary_search(&size).is_ok().then(|| Spread::of(self.values(size)))
    }
}
