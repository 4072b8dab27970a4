//! Packing steps into few allocations, in an order that is fair to every image.

use std::ops::Range;
use std::time::Duration;

use indexmap::IndexMap;

use super::expand::Case;
use super::{Cluster, Configuration, Job, Launcher, Step};
use crate::config::{Error, Result};

/// Seconds between asking a step to stop and killing it.
pub const KILL_GRACE: u64 = 10;
/// Seconds kept for each image, to unpack and remove it, and as much again for the job itself.
const SETUP: u64 = 300;

/// Some repeats of one case.
type Block<'a> = (&'a Case, Range<u32>);

fn setup_seconds(cluster: &Cluster, images: usize) -> u64 {
    (SETUP * (1 + images as u64)).min(cluster.time_limit_seconds / 4)
}

/// The longest time-out with which one repeat on every image still fits in a job.
pub fn longest_step(cluster: &Cluster, images: usize) -> Duration {
    let share = (cluster.time_limit_seconds - setup_seconds(cluster, images)) / images as u64;
    Duration::from_secs(share.saturating_sub(KILL_GRACE).max(1))
}

pub fn pack(
    configurations: &[Configuration],
    cases: &[Case],
    cluster: &Cluster,
) -> Result<Vec<Job>> {
    let is_local = cluster.launcher == Launcher::Local;
    let images =
        configurations.iter().map(|configuration| configuration.image + 1).max().unwrap_or(1);
    let setup = setup_seconds(cluster, images);
    let room = if is_local { u64::MAX } else { cluster.time_limit_seconds - setup };

    let mut by_nodes: IndexMap<u32, Vec<(u64, Vec<Block>)>> = IndexMap::new();
    for case in cases {
        let members = &configurations[case.configurations.clone()];
        let round: u64 = members.iter().map(|member| member.timeout_seconds + KILL_GRACE).sum();
        let per_job = u32::try_from(room / round).unwrap_or(u32::MAX).min(case.repeats.end);
        if per_job == 0 {
            let message = format!(
                "one repeat of {} on every image may take {round} s, and a job has room for {room} s",
                members[0].benchmark
            );
            return Err(
                Error::new(message).hint("lower `timeout`, or raise `time_limit` under `cluster`")
            );
        }
        let bins = by_nodes.entry(members[0].layout.nodes).or_default();
        for first in case.repeats.clone().step_by(per_job as usize) {
            let repeats = first..case.repeats.end.min(first + per_job);
            let seconds = round * repeats.len() as u64;
            match bins.last_mut().filter(|(used, _)| seconds <= room - used) {
                Some((used, blocks)) => {
                    *used += seconds;
                    blocks.push((case, repeats));
                }
                None => bins.push((seconds, vec![(case, repeats)])),
            }
        }
    }

    let mut jobs = Vec::new();
    for (nodes, bins) in by_nodes {
        for (index, (seconds, blocks)) in bins.into_iter().enumerate() {
            let members =
                || blocks.iter().flat_map(|(case, _)| &configurations[case.configurations.clone()]);
            let most_gpus = members()
                .filter(|member| member.needs_gpus)
                .map(|member| member.layout.ranks_per_node.max(member.least_gpus))
                .max();
            jobs.push(Job {
                name: if is_local {
                    "local".to_owned()
                } else {
                    format!("{nodes}n-{:02}", index + 1)
                },
                nodes,
                tasks_per_node: members()
                    .map(|member| member.layout.ranks_per_node)
                    .max()
                    .unwrap_or(1),
                gpus_per_node: most_gpus
                    .map(|gpus| cluster.gpus_per_node.unwrap_or(gpus))
                    .filter(|_| cluster.gres),
                time_limit_minutes: (seconds + setup).div_ceil(60),
                nodelist: Vec::new(),
                steps: interleave(&blocks),
            });
        }
    }
    Ok(jobs)
}

/// A case's repeats are spread over the whole job, so that a slow spell doesn't hit them all. Within
/// a repeat its images run back to back, and take turns at going first.
fn interleave(blocks: &[Block]) -> Vec<Step> {
    let mut steps = Vec::new();
    for (case, repeats) in blocks {
        let Range { start, end } = case.configurations;
        for repeat in repeats.clone() {
            let turn = |turn| start + (turn + repeat as usize) % (end - start);
            steps.extend(
                (0..end - start)
                    .map(turn)
                    .map(|configuration| Step { configuration, repeat: repeat + 1 }),
            );
        }
    }
    steps.sort_by_key(|step| step.repeat);
    steps
}
