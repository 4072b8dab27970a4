//! Dispatch and combine against the link that their wire bytes cross.

use super::ceiling::Ceiling;
use super::grading::{Grade, Reading, TOLERANCE, WHY_IMPOSSIBLE};
use crate::analysis::case::Case;
use crate::model::Quantity;

/// The error says why it has no rate to grade.
pub fn grade<'a>(
    case: &'a Case,
    ceiling: &Ceiling,
) -> Result<(Grade, String, Reading<'a>), String> {
    let run = case.any_run();
    if run.facts.arguments.get("engine").is_some_and(|engine| engine == "cpu") {
        return Err("on the CPU, packing the tokens sets the time, and not a link".to_owned());
    }
    let rates = case.curves.iter().filter(|curve| curve.metric.quantity == Quantity::WireBandwidth);
    let readings = Vec::from_iter(rates.map(Reading::largest));
    let Some(&first) = readings.first() else {
        return Err(match case.subject.nodes {
            None => "its bytes on the wire depend on the number of nodes; pass --nodes".to_owned(),
            Some(_) => {
                "the log lacks the times or the shape that give its bytes on the wire".to_owned()
            }
        });
    };
    let describe = |reading: Reading| {
        let phase = reading.curve.series.iter().next().map(|label| label.value.replace('-', " "));
        let percent = 100.0 * reading.value / ceiling.rate;
        format!(
            "its {} reaches {percent:.0}% of {}'s ceiling",
            phase.unwrap_or_default(),
            ceiling.link
        )
    };
    if let Some(&above) = readings.iter().find(|reading| reading.value > TOLERANCE * ceiling.max) {
        let reason = format!("{}, {WHY_IMPOSSIBLE}", describe(above));
        return Ok((Grade::Impossible, reason, above));
    }
    // The round trip comes first.
    if first.value >= ceiling.healthy_rate() {
        return Ok((Grade::Healthy, describe(first), first));
    }
    let reason = format!(
        "{}, but the library often sets the rate: healthy clusters have published under 10%; `nccl/alltoall` tests the link",
        describe(first)
    );
    Ok((Grade::Unknown, reason, first))
}
