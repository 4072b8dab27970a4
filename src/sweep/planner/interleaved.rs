//! The plan in which the images of two earlier runs take turns, each just as it ran then.

use std::collections::BTreeSet;

use super::expand::check_steps;
use super::pack::{self, ImageGroup};
use crate::model::{Configuration, Container, Image, ImagePair, Plan, RunLabels};
use crate::util::{Result, text};

/// They name the images and start the steps' ids, which two nights of one sweep would share.
const ROLES: [&str; 2] = ["baseline", "candidate"];

impl Plan {
    pub fn interleaving(pair: ImagePair, repeats: u32, interim_checks: Vec<u32>) -> Result<Self> {
        let ImagePair { baseline, candidate } = pair;
        let tests = pair.tests();
        check_steps(
            2 * tests.len() as u64 * u64::from(*interim_checks.last().unwrap_or(&repeats)),
        )?;
        let configurations = Vec::from_iter(tests.iter().flat_map(|test| {
            [0, 1].map(|image| Configuration {
                id: format!("{}.{}", ROLES[image], test[image].id),
                shown_id: test[image].shown_id.as_ref().map(|id| format!("{}.{id}", ROLES[image])),
                image,
                has_own_repeats: false,
                ..test[image].clone()
            })
        }));
        let group = |at| ImageGroup { configurations: 2 * at..2 * at + 2, repeats: 0..repeats };
        let groups = Vec::from_iter((0..tests.len()).map(group));

        let mut cluster = candidate.plan.cluster.clone();
        if cluster.container == Container::None {
            let other = &baseline.plan.cluster;
            cluster.container = other.container;
            cluster.mounts.clone_from(&other.mounts);
            cluster.container_flags.clone_from(&other.container_flags);
        }
        let all = baseline.configurations().count() + candidate.configurations().count();
        let unshared = all - configurations.len();
        let note = format!("skipped {} that only one run has", text::count(unshared, "test"));
        let passed_env = baseline.plan.passed_env.iter().chain(&candidate.plan.passed_env);
        Ok(Self {
            name: format!("{}-interleaved", candidate.plan.name),
            images: images(pair),
            baseline: Some(ROLES[0].to_owned()),
            notes: Vec::from_iter((unshared > 0).then_some(note)),
            jobs: pack::pack(&configurations, &groups, &cluster)?,
            cluster,
            configurations,
            interim_checks,
            extensions: Vec::new(),
            passed_env: BTreeSet::from_iter(passed_env.cloned()).into_iter().collect(),
            left_out: Vec::new(),
            max_node_hours: candidate.plan.max_node_hours,
            labels: RunLabels::default(),
        })
    }
}

fn images(pair: ImagePair) -> Vec<Image> {
    let [mut baseline, candidate] = [pair.baseline, pair.candidate].map(|run| run.image.clone());
    // Only settings differ, so one file serves both, and the earlier one need not be there still.
    if pair.has_same_software() {
        let Image { software, env, profile_env, .. } = baseline;
        baseline = Image { software, env, profile_env, ..candidate.clone() };
    }
    let named = |(image, role): (_, &str)| Image { name: Some(role.to_owned()), ..image };
    [baseline, candidate].into_iter().zip(ROLES).map(named).collect()
}
