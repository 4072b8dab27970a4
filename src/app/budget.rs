//! Keeping a run within its node-hours and its time: which repeats come next, and how long each job may take.
//!
//! Estimates decide only the order and the shares. The limits hold without them, since every job stops
//! itself at its share, and the shares never add up to more than is left.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;

use super::durations::Durations;
use crate::model::{Job, KILL_GRACE, LaunchLimits, NodeHours, Step, Stop};
use crate::store::RunFolder;
use crate::util::Result;

/// Work is taken to fit if it still would at this many times its estimate.
const MARGIN: f64 = 1.5;
/// Seconds for a job to start and to stop, beside what has been measured of that.
const MIN_OVERHEAD: f64 = 4.0;

pub struct Budget<'a> {
    folder: &'a RunFolder,
    /// In node-seconds: the run's own budget, less what others that share it have used.
    total: Option<f64>,
    end: Option<(Timestamp, Stop)>,
    earlier: Durations,
    durations: Durations,
    /// The node-seconds of steps whose jobs kept no account, as those of earlier releases.
    unaccounted: f64,
}

pub enum Grant {
    Launch(Job),
    /// Until other jobs have given back what they didn't use.
    Wait,
    Refused(Stop),
}

impl<'a> Budget<'a> {
    /// None without any limit. The runs right within `shared_by` have one budget among them.
    pub fn new(
        folder: &'a RunFolder,
        end: Option<(Timestamp, Stop)>,
        shared_by: Option<&Path>,
    ) -> Result<Option<Self>> {
        let total = match folder.plan.max_node_hours {
            Some(all) => Some(all.seconds() - used_by_others(folder, shared_by, None)?.seconds()),
            None if end.is_none() => return Ok(None),
            None => None,
        };
        let (earlier, unaccounted) = (Durations::of_earlier_runs(folder), unaccounted(folder)?);
        let durations = earlier.with_own(folder)?;
        Ok(Some(Self { folder, total, end, earlier, durations, unaccounted }))
    }

    /// After a job has ended.
    pub fn refresh(&mut self) -> Result<()> {
        self.durations = self.earlier.with_own(self.folder)?;
        Ok(())
    }

    /// What cuts its jobs short, unless its time is nearly up.
    pub fn main_limit(&self) -> Stop {
        self.end.filter(|_| self.total.is_none()).map_or(Stop::Budget, |(_, stop)| stop)
    }

    /// Some once its time is up.
    pub fn passed_end(&self) -> Option<Stop> {
        self.end.filter(|(end, _)| Timestamp::now() >= *end).map(|(_, stop)| stop)
    }

    fn seconds_left(&self) -> f64 {
        self.end
            .map_or(f64::INFINITY, |(end, _)| Timestamp::now().duration_until(end).as_secs_f64())
    }

    /// An `active` job counts with all that it may use.
    pub fn node_seconds_left(&self, active: &[&str]) -> Result<f64> {
        let Some(total) = self.total else { return Ok(f64::INFINITY) };
        let records = self.folder.job_records()?;
        let mut usage = records.usage();
        usage.retain(|usage| usage.has_ended() || !active.contains(&usage.job.as_str()));
        let jobs = self.folder.plan.jobs.iter().filter(|job| active.contains(&job.name.as_str()));
        let promised =
            jobs.map(|job| records.allowance(&job.name).unwrap_or(job.max_node_seconds()));
        let used = usage.iter().map(|usage| usage.node_seconds());
        Ok(total - self.unaccounted - used.chain(promised).sum::<f64>())
    }

    /// The limit that these jobs would pass, if they took so many seconds each. Jobs for certain nodes
    /// run side by side. Others may have to take turns.
    fn limit_passed(&self, jobs: &[(&Job, f64)], node_seconds_left: f64) -> Option<Stop> {
        let mut by_nodes = HashMap::<_, f64>::new();
        jobs.iter()
            .for_each(|(job, seconds)| *by_nodes.entry(&job.nodelist).or_default() += seconds);
        let anywhere = by_nodes.remove(&Vec::new()).unwrap_or(0.0);
        let cost: f64 = jobs.iter().map(|(job, seconds)| f64::from(job.nodes) * seconds).sum();
        let is_late = anywhere + by_nodes.into_values().fold(0.0, f64::max) > self.seconds_left();
        let of_time = self.end.filter(|_| is_late).map(|(_, stop)| stop);
        (cost > node_seconds_left).then_some(Stop::Budget).or(of_time)
    }

    /// The limit that would probably cut these new jobs short.
    pub fn obstacle_to(&self, jobs: &[Job]) -> Result<Option<Stop>> {
        let likely =
            |job: &Job| self.durations.likely(&self.folder.plan, &job.steps) + MIN_OVERHEAD;
        let jobs = Vec::from_iter(jobs.iter().map(|job| (job, MARGIN * likely(job))));
        Ok(self.limit_passed(&jobs, self.node_seconds_left(&[])?))
    }

    /// The highest repeat that every test can surely or probably reach, and at least the first that
    /// some test lacks. `jobs` have only their open steps.
    pub fn last_repeat_in_reach(&self, jobs: &[Job]) -> Result<u32> {
        let repeats = jobs.iter().flat_map(|job| &job.steps).map(|step| step.repeat);
        let (first, last) = (repeats.clone().min().unwrap_or(1), repeats.max().unwrap_or(1));
        let left = self.node_seconds_left(&[])?;
        let fits = |repeat: &u32| {
            let parts = jobs.iter().filter_map(|job| {
                let steps = &job.steps[..job.steps.partition_point(|step| step.repeat <= *repeat)];
                (!steps.is_empty()).then(|| (job, self.enough_seconds(job, steps)))
            });
            self.limit_passed(&Vec::from_iter(parts), left).is_none()
        };
        Ok(first + Vec::from_iter(first + 1..=last).partition_point(fits) as u32)
    }

    /// For these steps of the job: by their estimate, or without one, by their time-outs.
    fn enough_seconds(&self, job: &Job, steps: &[Step]) -> f64 {
        let longest =
            |step: &Step| self.folder.plan.configuration(*step).timeout_seconds + KILL_GRACE;
        let limit = (60 * job.time_limit_minutes) as f64;
        let of_time_outs = 2.0 * steps.iter().map(longest).sum::<u64>() as f64;
        let known = self.durations.known(steps).map(|seconds| MARGIN * (seconds + MIN_OVERHEAD));
        known.unwrap_or(of_time_outs.max(10.0 * MIN_OVERHEAD)).min(limit)
    }

    /// What becomes of each job that is due, with its open steps. They share what is left by their
    /// estimates. A job that would get too little waits, and the last gets all there is.
    pub fn grants(&self, due: &[(&Job, Vec<Step>)], active: &[&str]) -> Result<Vec<Grant>> {
        let plan = &self.folder.plan;
        let weight = |(job, steps): &(&Job, Vec<Step>)| {
            f64::from(job.nodes) * (self.durations.likely(plan, steps) + MIN_OVERHEAD)
        };
        let (mut left, mut weights) =
            (self.node_seconds_left(active)?, due.iter().map(weight).sum::<f64>());
        let (mut may_get_more, mut grants) = (!active.is_empty(), Vec::new());
        for each @ (job, steps) in due {
            let (nodes, enough) = (f64::from(job.nodes), self.enough_seconds(job, steps));
            let share = (left * weight(each) / weights / nodes).max(enough);
            let seconds = share.min(left / nodes).min((60 * job.time_limit_minutes) as f64);
            weights -= weight(each);
            let together = steps.chunk_by(|a, b| plan.is_one_repeat(*a, *b)).next();
            let needed = 1.1 * self.durations.at_least(together.unwrap_or_default()) + MIN_OVERHEAD;
            let needed = needed.min((60 * job.time_limit_minutes) as f64);
            grants.push(match self.end {
                Some((_, stop)) if self.seconds_left() < needed => Grant::Refused(stop),
                _ if seconds < enough && may_get_more => Grant::Wait,
                _ if seconds < needed => Grant::Refused(Stop::Budget),
                _ => {
                    (left, may_get_more) = (left - nodes * seconds.floor(), true);
                    Grant::Launch(self.limited(job, seconds))
                }
            });
        }
        Ok(grants)
    }

    fn limited(&self, job: &Job, seconds: f64) -> Job {
        let limits = LaunchLimits {
            seconds: self.total.map(|_| seconds as u64),
            deadline: self.end.map(|(end, _)| end),
        };
        let time_limit_minutes = (seconds.min(self.seconds_left()) / 60.0).ceil() as u64;
        Job { launch: Some(limits), time_limit_minutes: time_limit_minutes.max(1), ..job.clone() }
    }
}

/// By all of the run's jobs. One that is under way, or has died, counts until its step's time-out, or until `now`.
pub fn used(folder: &RunFolder, now: Option<Timestamp>) -> Result<NodeHours> {
    let mut usage = folder.job_records()?.usage();
    let now = now.map_or(u64::MAX, |now| now.as_second().unsigned_abs());
    usage.iter_mut().filter(|it| !it.has_ended()).for_each(|it| it.until = it.until.min(now));
    let accounted: f64 = usage.iter().map(|usage| usage.node_seconds()).sum();
    Ok(NodeHours::of_seconds(accounted + unaccounted(folder)?))
}

/// The same for the other runs right within `shared_by`.
pub fn used_by_others(
    folder: &RunFolder,
    shared_by: Option<&Path>,
    now: Option<Timestamp>,
) -> Result<NodeHours> {
    let runs = RunFolder::newest_in(shared_by.into_iter());
    let others = runs.iter().filter(|other| *other != folder.root());
    let hours = others.map(|other| Ok(used(&RunFolder::open(other)?, now)?.0));
    hours.sum::<Result<f64>>().map(NodeHours)
}

fn unaccounted(folder: &RunFolder) -> Result<f64> {
    let (records, mut node_seconds) = (folder.records()?, 0);
    let accounted = HashSet::<_>::from_iter(records.usage().into_iter().map(|it| it.allocation));
    for step in folder.plan.steps() {
        let nodes = u64::from(folder.plan.configuration(step).layout.nodes);
        for record in records.attempt_records(step)? {
            node_seconds +=
                u64::from(!accounted.contains(&record.allocation)) * nodes * record.seconds();
        }
    }
    Ok(node_seconds as f64)
}
