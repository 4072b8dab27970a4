//! How long a plan's steps will probably take, by its own run so far and by earlier runs beside it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::model::{Configuration, Job, Labels, Layout, LikelyCost, NodeHours, Plan, Step};
use crate::store::{AttemptOutcome, RunFolder};
use crate::util::Result;

/// For a test that no run has timed. `plan` says that it is a guess.
const GUESSED_SECONDS: f64 = 60.0;
/// Earlier runs are read only so far, to keep planning quick beside a year of them.
const MAX_EARLIER_RUNS: usize = 8;
const MAX_EARLIER_REPEATS: u32 = 3;

/// What decides how long a test takes. Its image seldom does.
type Kind = (String, Layout, Labels, Vec<String>);

#[derive(Clone, Default)]
pub struct Durations {
    /// For each configuration, the mean seconds of its finished attempts.
    timed: Vec<Option<f64>>,
    /// For each configuration, the seconds of its longest attempt that was cut short.
    cut: Vec<f64>,
    /// The mean seconds that a job spends outside its steps.
    overhead: Option<f64>,
}

fn kind(test: &Configuration) -> Kind {
    (test.benchmark.clone(), test.layout, test.variant.clone(), test.command[1..].to_vec())
}

fn mean(numbers: impl Iterator<Item = u64>) -> Option<f64> {
    let (sum, count) = numbers.fold((0, 0), |(sum, count), number| (sum + number, count + 1));
    (count > 0).then(|| sum as f64 / f64::from(count))
}

impl Durations {
    /// From the newest runs in the folder that holds this one, and in `runs`.
    pub fn of_earlier_runs(folder: &RunFolder) -> Self {
        let kinds = Vec::from_iter(folder.plan.configurations.iter().map(kind));
        let (mut known, mut overhead) = (HashMap::<Kind, f64>::new(), None);
        let places = folder.root().parent().into_iter().chain([Path::new("runs")]);
        let earlier = RunFolder::newest_in(places).into_iter().filter(|path| path != folder.root());
        for path in earlier.take(MAX_EARLIER_RUNS) {
            let missing =
                HashSet::<_>::from_iter(kinds.iter().filter(|it| !known.contains_key(it)));
            if missing.is_empty() {
                break;
            }
            // One that can't be read costs only its part of the estimate.
            let Ok(run) = RunFolder::open(&path) else { continue };
            let of_run = Vec::from_iter(run.plan.configurations.iter().map(kind));
            let is_wanted = |step: Step| {
                step.repeat <= MAX_EARLIER_REPEATS && missing.contains(&of_run[step.configuration])
            };
            let is_alike = run.plan.cluster.instance == folder.plan.cluster.instance;
            let Ok(measured) = Self::measured(&run, |step| is_alike && is_wanted(step)) else {
                continue;
            };
            for (kind, seconds) in of_run.into_iter().zip(measured.timed) {
                // Of several images, the slowest.
                if let Some(seconds) = seconds {
                    known.entry(kind).and_modify(|it| *it = it.max(seconds)).or_insert(seconds);
                    overhead = overhead.or(measured.overhead);
                }
            }
        }
        let timed = kinds.iter().map(|kind| known.get(kind).copied()).collect();
        Self { timed, cut: vec![0.0; kinds.len()], overhead }
    }

    /// With the run's own records, which count before those of earlier runs.
    pub fn with_own(&self, folder: &RunFolder) -> Result<Self> {
        let own = Self::measured(folder, |_| true)?;
        let timed = own.timed.iter().zip(&self.timed).zip(&own.cut);
        let timed = timed.map(|((own, earlier), cut)| own.or(earlier.filter(|it| it >= cut)));
        Ok(Self { timed: timed.collect(), overhead: own.overhead.or(self.overhead), ..own })
    }

    fn measured(folder: &RunFolder, is_wanted: impl Fn(Step) -> bool) -> Result<Self> {
        let (records, count) = (folder.records()?, folder.plan.configurations.len());
        let (mut finished, mut cut) = (vec![Vec::new(); count], vec![0.0f64; count]);
        for step in folder.plan.steps().filter(|step| is_wanted(*step)) {
            for record in records.attempt_records(step)? {
                let (at, seconds) = (step.configuration, record.seconds());
                match record.outcome {
                    AttemptOutcome::Interrupted => cut[at] = cut[at].max(seconds as f64),
                    _ => finished[at].push(seconds),
                }
            }
        }
        let usage = records.usage().into_iter().filter(|usage| usage.has_ended());
        Ok(Self {
            timed: finished.into_iter().map(|seconds| mean(seconds.into_iter())).collect(),
            cut,
            overhead: mean(usage.map(|usage| usage.seconds().saturating_sub(usage.step_seconds))),
        })
    }

    /// Of a job that runs these steps, if all of them have been timed.
    pub fn known(&self, steps: &[Step]) -> Option<f64> {
        let seconds: Option<f64> = steps.iter().map(|step| self.timed[step.configuration]).sum();
        Some(seconds? + self.overhead.unwrap_or(0.0))
    }

    /// The same with a guess for the others.
    pub fn likely(&self, plan: &Plan, steps: &[Step]) -> f64 {
        let guess =
            |step: Step| GUESSED_SECONDS.min(plan.configuration(step).timeout_seconds as f64);
        let seconds = |step: &Step| self.timed[step.configuration].unwrap_or_else(|| guess(*step));
        steps.iter().map(seconds).sum::<f64>() + self.overhead.unwrap_or(0.0)
    }

    /// Less would not do for these steps. A step that was cut short gets twice as long, so that a
    /// budget is not spent on cutting it short again.
    pub fn at_least(&self, steps: &[Step]) -> f64 {
        let seconds = |at: usize| self.timed[at].unwrap_or(2.0 * self.cut[at]);
        steps.iter().map(|step| seconds(step.configuration)).sum::<f64>()
            + self.overhead.unwrap_or(0.0)
    }

    pub fn likely_cost(&self, plan: &Plan) -> LikelyCost {
        let of_job = |job: &Job| f64::from(job.nodes) * self.likely(plan, &job.steps);
        LikelyCost {
            node_hours: NodeHours::of_seconds(plan.jobs.iter().map(of_job).sum()),
            guessed: self.timed.iter().filter(|seconds| seconds.is_none()).count(),
            tests: self.timed.len(),
        }
    }
}
