//! Packing steps into few allocations, in an order that is fair to every image.

use std::ops::Range;
use std::time::Duration;

use indexmap::IndexMap;

use crate::model::{Cluster, Configuration, Job, KILL_GRACE, Step};
use crate::util::{Error, Result};

/// Seconds kept for each image, to unpack and remove it, and as much again for the job itself.
const SETUP: u64 = 300;

/// Configurations that differ only in their image, and so must run on the same nodes.
pub struct ImageGroup {
    pub configurations: Range<usize>,
    /// From 0.
    pub repeats: Range<u32>,
}

/// Some repeats of one group.
type Block<'a> = (&'a ImageGroup, Range<u32>);

fn setup_seconds(cluster: &Cluster, images: usize) -> u64 {
    (SETUP * (1 + images as u64))
        .min(cluster.time_limit_seconds.map_or(u64::MAX, |limit| limit / 4))
}

/// Seconds that a job has for its steps.
fn room(cluster: &Cluster, images: usize) -> u64 {
    cluster.time_limit_seconds.map_or(u64::MAX, |limit| limit - setup_seconds(cluster, images))
}

/// The longest time-out with which one repeat on every image still fits in a job.
pub fn longest_step(cluster: &Cluster, images: usize) -> Duration {
    let share = room(cluster, images) / images as u64;
    Duration::from_secs(share.saturating_sub(KILL_GRACE).max(1))
}

pub fn pack(
    configurations: &[Configuration],
    groups: &[ImageGroup],
    cluster: &Cluster,
) -> Result<Vec<Job>> {
    let images =
        configurations.iter().map(|configuration| configuration.image + 1).max().unwrap_or(1);
    let setup = setup_seconds(cluster, images);
    let room = room(cluster, images);

    // Without a time limit there is no scheduler, and so no choice of nodes.
    let is_scheduled = cluster.time_limit_seconds.is_some();
    let mut by_nodes: IndexMap<_, Vec<(u64, Vec<Block>)>> = IndexMap::new();
    for group in groups {
        let members = &configurations[group.configurations.clone()];
        let round: u64 = members.iter().map(|member| member.timeout_seconds + KILL_GRACE).sum();
        let per_job = u32::try_from(room / round).unwrap_or(u32::MAX).min(group.repeats.end);
        if per_job == 0 {
            let message = format!(
                "one repeat of {} on every image may take {round} s, and a job has room for {room} s",
                members[0].benchmark
            );
            return Err(
                Error::new(message).hint("lower `timeout`, or raise `time_limit` under `cluster`")
            );
        }
        let node = members[0].node().filter(|_| is_scheduled);
        let bins = by_nodes.entry((members[0].layout.nodes, node)).or_default();
        for first in group.repeats.clone().step_by(per_job as usize) {
            let repeats = first..group.repeats.end.min(first + per_job);
            let seconds = round * repeats.len() as u64;
            match bins.last_mut().filter(|(used, _)| seconds <= room - used) {
                Some((used, blocks)) => {
                    *used += seconds;
                    blocks.push((group, repeats));
                }
                None => bins.push((seconds, vec![(group, repeats)])),
            }
        }
    }

    let mut jobs = Vec::new();
    for ((nodes, node), bins) in by_nodes {
        for (index, (seconds, blocks)) in bins.into_iter().enumerate() {
            let members = || {
                blocks.iter().flat_map(|(group, _)| &configurations[group.configurations.clone()])
            };
            let max_gpus = members().filter_map(Configuration::gpus).max();
            jobs.push(Job {
                // Without a time limit, one job holds every step.
                name: match node {
                    _ if !is_scheduled => cluster.launcher.clone(),
                    Some(node) => format!("node-{node}-{:02}", index + 1),
                    None => format!("{nodes}n-{:02}", index + 1),
                },
                nodes,
                tasks_per_node: members()
                    .map(|member| member.layout.ranks_per_node)
                    .max()
                    .unwrap_or(1),
                gpus_per_node: cluster.gpus_to_ask_for(max_gpus),
                time_limit_minutes: (seconds + setup).div_ceil(60),
                nodelist: Vec::from_iter(node.map(String::from)),
                steps: interleave(&blocks),
                launch: None,
            });
        }
    }
    Ok(jobs)
}

/// A group's repeats are spread over the whole job, so that a slow spell doesn't hit them all. Within
/// a repeat its images run back to back, and take turns at going first.
fn interleave(blocks: &[Block]) -> Vec<Step> {
    let mut steps = Vec::new();
    for (group, repeats) in blocks {
        let Range { start, end } = group.configurations;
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
