//! One curve of a bandwidth, against its ceiling.

use serde::{Deserialize, Serialize};

use super::ceiling::Ceiling;
use crate::analysis::curve::Curve;
use crate::model::{Bytes, Label};

/// A rate can be this far above the ceiling by rounding, and by how its ranks' times are averaged.
pub(super) const TOLERANCE: f64 = 1.03;
pub(super) const WHY_IMPOSSIBLE: &str =
    "so the traffic took another way, or the instance type or the number of nodes is wrong";
/// A setting that holds a test back explains up to this much of a loss.
const THROTTLED_SHARE: f64 = 0.25;
/// And so does one delayed iteration.
const SPIKE_SHARE: f64 = 0.25;

/// From the least to the most in need of attention.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    Healthy,
    Unknown,
    Low,
    Broken,
    /// Above the ceiling, so the traffic didn't take the link that it should have.
    Impossible,
}

impl Grade {
    pub const WORST_FIRST: [Self; 5] =
        [Self::Impossible, Self::Broken, Self::Low, Self::Unknown, Self::Healthy];

    pub fn fails(self) -> bool {
        self >= Self::Broken
    }
}

/// A curve's value at one size.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub curve: &'a Curve,
    pub size: Bytes,
    pub value: f64,
}

impl<'a> Reading<'a> {
    /// The median of the launches.
    pub(super) fn at(curve: &'a Curve, at: usize) -> Self {
        Self { curve, size: curve.sizes[at].unwrap_or(Bytes(0)), value: curve.spread(at).median }
    }

    /// The peak would hide a fault of the algorithm that large messages get.
    pub(super) fn largest(curve: &'a Curve) -> Self {
        Self::at(curve, curve.sizes.len() - 1)
    }
}

pub struct Graded<'a> {
    pub grade: Grade,
    pub reason: String,
    pub reading: Reading<'a>,
    pub remark: Option<String>,
}

pub fn grade<'a>(curve: &'a Curve, ceiling: &Ceiling, throttle: Option<&Label>) -> Graded<'a> {
    let (reading, last) = (Reading::largest(curve), curve.sizes.len() - 1);
    let describe = |Reading { size, value, .. }| {
        let (percent, link) = (100.0 * value / ceiling.rate, ceiling.link);
        format!("it reaches {percent:.0}% of {link}'s ceiling at {}", Bytes::rounded(size))
    };
    let graded = |grade, reason| Graded { grade, reason, reading, remark: None };
    if let Some(peak) = peak(curve, ceiling).filter(|peak| peak.value > TOLERANCE * ceiling.max) {
        let reason = format!("{}, {WHY_IMPOSSIBLE}", describe(peak));
        return Graded { reading: peak, ..graded(Grade::Impossible, reason) };
    }
    let share = describe(reading);
    if reading.value > TOLERANCE * ceiling.rate {
        let reason = format!(
            "{share}, which takes an unusual algorithm or route; check that it crossed the network"
        );
        return graded(Grade::Unknown, reason);
    }
    let full_size = ceiling.full_size();
    let Some(limits) = ceiling.limits(reading.size) else {
        if reading.value >= ceiling.healthy_rate() {
            return graded(Grade::Healthy, share);
        }
        let size = reading.size.rounded();
        return graded(
            Grade::Unknown,
            format!(
                "its sizes end at {size}, too small to fill the link; run it up to {full_size}"
            ),
        );
    };
    let broken = limits.broken * if throttle.is_some() { THROTTLED_SHARE } else { 1.0 };
    let has_been_healthy = || {
        let before = Reading::at(curve, last.checked_sub(1)?);
        Some(before.value >= ceiling.limits(before.size)?.low)
    };
    let launches = curve.launches.iter().map(|launch| launch.sustained(last));
    let broken_launches = launches.filter(|value| *value < broken).count();
    let graded = match (ceiling.excuse(reading.value), throttle) {
        (Some(excuse), _) if reading.value < limits.low => {
            graded(Grade::Unknown, format!("{share}, but {excuse}"))
        }
        // One launch's last size alone can have had a spike.
        _ if (SPIKE_SHARE * broken..broken).contains(&reading.value)
            && curve.launches.len() == 1
            && has_been_healthy() == Some(true) =>
        {
            graded(Grade::Low, format!("{share}, but is healthy at the size before; run it again"))
        }
        _ if reading.value < broken => {
            graded(Grade::Broken, format!("{share}, where under {broken:.1} GB/s is broken"))
        }
        (_, Some(throttle)) if reading.value < limits.low => {
            graded(Grade::Low, format!("{share}, and {throttle} may be what holds it back"))
        }
        _ if reading.value < limits.low => {
            graded(Grade::Low, format!("{share}, where under {:.1} GB/s is low", limits.low))
        }
        (None, _) if broken_launches > 0 => {
            let all = curve.launches.len();
            graded(
                Grade::Low,
                format!(
                    "{share}, but {broken_launches} of its {all} launches fell under {broken:.1} GB/s"
                ),
            )
        }
        _ => graded(Grade::Healthy, share),
    };
    let is_partly_filled =
        reading.size.0 <= full_size.0 / 8 && reading.value < ceiling.healthy_rate();
    let remark = format!(
        "its sizes only partly fill the link, so its limits are lowered; {full_size} would prove more"
    );
    Graded { remark: is_partly_filled.then_some(remark), ..graded }
}

/// Of any launch, at the sizes that are large enough to be timed well, or else at the largest.
fn peak<'a>(curve: &'a Curve, ceiling: &Ceiling) -> Option<Reading<'a>> {
    let readings = curve.sizes.iter().enumerate().rev().map_while(|(at, size)| {
        let size =
            size.filter(|size| at + 1 == curve.sizes.len() || ceiling.limits(*size).is_some())?;
        Some(Reading { curve, size, value: curve.spread(at).max })
    });
    readings.max_by(|a, b| a.value.total_cmp(&b.value))
}
