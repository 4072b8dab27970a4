//! One test of the baseline against the same test of the candidate.

use super::case::Case;
use super::curve::Curve;
use super::dataset::Dataset;
use super::jobs::{self, Jobs};
use super::method::{Launches, TestFindings};
use super::ranges::{Point, RangeResult, Rules};
use super::remarks::{self, Remark};
use super::verdict::Verdict;
use crate::model::Bytes;

pub struct TestResult<'a> {
    pub baseline: &'a Case<'a>,
    pub candidate: Option<&'a Case<'a>>,
    pub threshold_percent: f64,
    /// What was found apart from the figures, such as a failure.
    pub remarks: Vec<Remark>,
    pub curves: Vec<CurveResult<'a>>,
    pub jobs: Jobs,
    /// Whether one of the remarks is about slow launches, whose sizes have ranges of their own.
    has_slow_launches: bool,
}

pub struct CurveResult<'a> {
    pub baseline: &'a Curve,
    pub candidate: &'a Curve,
    /// The baseline's curve in the metric that changes are reported in.
    pub reported: &'a Curve,
    pub points: Vec<Point>,
    /// They cover `points`, in order.
    pub ranges: Vec<RangeResult>,
}

pub(super) fn not_comparable(reason: &str) -> Remark {
    (Verdict::Inconclusive, format!("not comparable, as {reason}"))
}

impl<'a> TestResult<'a> {
    fn new(
        baseline: &'a Case,
        candidate: Option<&'a Case>,
        threshold_percent: f64,
        remarks: Vec<Remark>,
    ) -> Self {
        Self {
            baseline,
            candidate,
            threshold_percent,
            remarks,
            curves: Vec::new(),
            jobs: Jobs::Shared,
            has_slow_launches: false,
        }
    }

    pub(super) fn alone(case: &'a Case, remark: Remark, threshold_percent: f64) -> Self {
        Self::new(case, None, threshold_percent, vec![remark])
    }

    /// With each curve's launches. Its ranges follow from those of the whole report, in `conclude`.
    pub(super) fn begin(
        (baseline_set, baseline): (&Dataset, &'a Case),
        (candidate_set, candidate): (&Dataset, &'a Case),
        threshold_percent: f64,
    ) -> (Self, Vec<Launches>) {
        let unlike = match baseline.unlike_methods(candidate) {
            Some([before, now]) => {
                Some(format!("the baseline measured {before}, and the candidate {now}"))
            }
            None => baseline_set
                .is_twin_of(candidate_set)
                .then(|| "both images hold the same software".to_owned()),
        };
        let mut remarks = Vec::from_iter(remarks::failures(baseline, candidate));
        remarks.extend(remarks::pending([baseline, candidate]));
        remarks.extend(remarks::unmeasured(baseline, candidate));
        if let Some(reason) = unlike {
            remarks.push(not_comparable(&reason));
            return (Self::new(baseline, Some(candidate), threshold_percent, remarks), Vec::new());
        }
        remarks.extend(remarks::blank_launches(candidate));
        remarks.extend(remarks::unknown_test([baseline, candidate]));
        remarks.extend(remarks::unproven_transport([baseline, candidate]));
        remarks.extend(remarks::copied_log(baseline, candidate));
        let is_interleaved = baseline_set.is_interleaved_with(candidate_set);
        let (mut curves, mut launches, mut lost) = (Vec::new(), Vec::new(), Vec::new());
        for curve in baseline.tested_curves().filter(|_| !candidate.usable.is_empty()) {
            let shares_a_size =
                |other: &&Curve| curve.sizes.iter().any(|size| other.position(*size).is_some());
            let Some(other) =
                candidate.curves.iter().find(|other| other.is_like(curve)).filter(shares_a_size)
            else {
                lost.push(curve);
                continue;
            };
            let reported = baseline.reported_as(curve);
            let rules =
                Rules { threshold_percent, is_rate: reported.is_higher_better() == Some(true) };
            let both = Launches::new(curve, other, is_interleaved, rules);
            curves.push(CurveResult {
                baseline: curve,
                candidate: other,
                reported,
                points: both.points(),
                ranges: Vec::new(),
            });
            launches.push(both);
        }
        remarks.extend(remarks::lost_curves(&lost, candidate));
        remarks.extend(curves.iter().find_map(|curve| {
            let (baseline, candidate) = ((baseline, curve.baseline), (candidate, curve.candidate));
            remarks::lost_sizes(baseline, candidate).or_else(|| remarks::gaps(baseline, candidate))
        }));
        if !candidate.usable.is_empty() {
            remarks.extend(remarks::undirected_change(baseline, candidate, threshold_percent));
        }
        let spells = |curve: &CurveResult| {
            remarks::slow_spells(curve.baseline, curve.candidate, threshold_percent)
        };
        remarks.extend(curves.iter().filter_map(spells).max());
        if remarks.is_empty() && curves.is_empty() {
            remarks.push(
                match baseline.usable.iter().all(|run| run.is_whole() && run.series.is_empty()) {
                    true => (
                        Verdict::Unchanged,
                        "it passes in the baseline and in the candidate".to_owned(),
                    ),
                    false => (Verdict::Inconclusive, "it has no figure to compare".to_owned()),
                },
            );
        }
        let jobs = Jobs::of((baseline_set, baseline), (candidate_set, candidate));
        (
            Self {
                curves,
                jobs,
                ..Self::new(baseline, Some(candidate), threshold_percent, remarks)
            },
            launches,
        )
    }

    pub(super) fn conclude(&mut self, launches: &[Launches], findings: TestFindings) {
        let are_separate = self.jobs == Jobs::Separate;
        for ((curve, launches), ranges) in self.curves.iter_mut().zip(launches).zip(findings.ranges)
        {
            curve.ranges = ranges;
            for range in curve.ranges.iter_mut().filter(|_| are_separate) {
                jobs::allow_for_noise(range, &curve.points, launches.rules);
            }
        }
        let Some(slow) = findings.slow_launches else { return };
        if self.curves.iter().all(|curve| curve.verdict() != Verdict::Regressed) {
            let (verdict, remark) =
                remarks::slow_launches(&slow, self.curves[slow.example.0].candidate);
            // A job's neighbours can disturb many of its launches.
            let verdict = if are_separate { Verdict::Inconclusive } else { verdict };
            self.remarks.push((verdict, remark));
            self.has_slow_launches = true;
        }
    }

    pub(super) fn has_doubt_beyond_ranges(&self) -> bool {
        // A history's ranges are of levels alone.
        let in_ranges = self.has_slow_launches && !matches!(self.jobs, Jobs::History { .. });
        self.remarks.iter().filter(|remark| remark.0 >= Verdict::Inconclusive).count()
            > usize::from(in_ranges)
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        let ranges = self.curves.iter().flat_map(|curve| &curve.ranges);
        self.remarks.iter().map(|remark| remark.0).chain(ranges.map(|range| range.verdict))
    }

    pub fn verdict(&self) -> Verdict {
        self.verdicts().max().unwrap_or(Verdict::Inconclusive)
    }

    /// A failure outranks any slowdown.
    pub(super) fn size(&self) -> f64 {
        match self.remarks.iter().any(|remark| remark.0 == self.verdict()) {
            true => f64::INFINITY,
            false => self.curves.first().map_or(0.0, CurveResult::size),
        }
    }
}

impl CurveResult<'_> {
    /// A point's levels in the metric that changes are reported in.
    pub fn reported_levels(&self, point: &Point) -> [f64; 2] {
        if self.reported.is_like(self.baseline) {
            return point.levels;
        }
        // A bus bandwidth is a fixed multiple of size over time, and has the most digits at the largest size.
        let bytes = |size: Option<Bytes>| size.map_or(1.0, |size| size.0 as f64);
        let last = self.reported.sizes.len() - 1;
        let size = self.reported.sizes[last];
        let time = self.baseline.position(size).map_or(f64::NAN, |at| self.baseline.spread(at).min);
        let factor = self.reported.spread(last).max * time / bytes(size);
        point.levels.map(|time| factor * bytes(point.size) / time)
    }

    pub fn verdict(&self) -> Verdict {
        self.ranges.iter().map(|range| range.verdict).max().unwrap_or(Verdict::Inconclusive)
    }

    /// The largest change that has the curve's own verdict, as the logarithm of a ratio.
    pub(super) fn size(&self) -> f64 {
        let verdict = self.verdict();
        let ranges = self.ranges.iter().filter(|range| range.verdict == verdict);
        ranges.map(|range| (range.change / 100.0).ln_1p().abs()).fold(0.0, f64::max)
    }

    /// The range that has regressed the most.
    pub fn worst_range(&self) -> Option<&RangeResult> {
        let worse = self.ranges.iter().filter(|range| range.verdict == Verdict::Regressed);
        worse.max_by(|a, b| a.change.abs().total_cmp(&b.change.abs()))
    }

    pub(super) fn lacks_sizes(&self) -> bool {
        self.points.len() < self.baseline.sizes.len().max(self.candidate.sizes.len())
    }
}
