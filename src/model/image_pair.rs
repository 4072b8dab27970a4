//! An image of one run and an image of another, and whether a new run can interleave them.

use std::collections::HashMap;

use super::cluster::{Cluster, Container};
use super::image::ImageLocation;
use super::plan::Configuration;
use super::provenance::ImageRun;

#[derive(Clone, Copy)]
pub struct ImagePair<'a> {
    pub baseline: ImageRun<'a>,
    pub candidate: ImageRun<'a>,
}

/// Why interleaving two images is impossible, or would tell nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    NoSharedTest,
    /// The runs differ in this key of `cluster`, of which a job has only one value.
    ClusterKey(&'static str),
    /// Both ran the same software with the same settings.
    NoDifference,
    /// The software was changed on the host or behind a registry's tag, so only one version is left.
    ChangedInPlace,
}

impl<'a> ImageRun<'a> {
    pub fn configurations(self) -> impl Iterator<Item = &'a Configuration> {
        let all = self.plan.configurations.iter();
        all.filter(move |each| self.plan.images[each.image].name == self.image.name)
    }
}

impl<'a> ImagePair<'a> {
    /// The tests that both have: the baseline's configuration, and then the candidate's.
    pub fn tests(&self) -> Vec<[&'a Configuration; 2]> {
        let key = |test: &'a Configuration| (&test.benchmark, test.layout, &test.variant);
        let earlier = self.baseline.configurations().map(|test| (key(test), test));
        let earlier = HashMap::<_, _>::from_iter(earlier);
        let with_baseline = |test| Some([*earlier.get(&key(test))?, test]);
        self.candidate.configurations().filter_map(with_baseline).collect()
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        let tests = self.tests();
        if tests.is_empty() {
            return Some(Obstacle::NoSharedTest);
        }
        if let Some(key) = differing_key(&self.baseline.plan.cluster, &self.candidate.plan.cluster)
        {
            return Some(Obstacle::ClusterKey(key));
        }
        let runs_alike = tests
            .iter()
            .all(|[a, b]| (&a.command, &a.env, &a.unset) == (&b.command, &b.env, &b.unset));
        let (a, b) = (self.baseline.image, self.candidate.image);
        let is_changed = a.digest.is_none() && a.software.versions != b.software.versions;
        let obstacle = if is_changed { Obstacle::ChangedInPlace } else { Obstacle::NoDifference };
        (runs_alike && self.has_same_software()).then_some(obstacle)
    }

    /// The host has no digest, nor has an image whose registry gave none. Then only names can tell.
    pub fn has_same_software(&self) -> bool {
        let (a, b) = (self.baseline.image, self.candidate.image);
        match a.location {
            ImageLocation::File(_) => {
                a.is_copy_of(b) || a.fingerprint.is_some() && a.fingerprint == b.fingerprint
            }
            _ if a.digest.is_some() && b.digest.is_some() => a.is_copy_of(b),
            _ => a.location == b.location,
        }
    }

    /// Whether the later of two different images was written over the earlier one's file.
    pub fn is_overwritten(&self) -> bool {
        self.baseline.image.location == self.candidate.image.location && !self.has_same_software()
    }
}

/// Of the keys that decide what a step runs on. Those that only choose nodes may differ.
fn differing_key(a: &Cluster, b: &Cluster) -> Option<&'static str> {
    let instances = a.instance.as_ref().zip(b.instance.as_ref());
    let have_containers = a.container != Container::None && b.container != Container::None;
    let keys = [
        // Only a scheduler gives jobs a time limit.
        ("launcher", a.time_limit_seconds.is_some() != b.time_limit_seconds.is_some()),
        ("instance", instances.is_some_and(|(a, b)| a.name != b.name)),
        ("efa", a.efa != b.efa),
        ("mpi", a.mpi != b.mpi),
        ("launcher_flags", a.launcher_flags != b.launcher_flags),
        ("container", have_containers && a.container != b.container),
        ("container_flags", have_containers && a.container_flags != b.container_flags),
        ("mounts", have_containers && a.mounts != b.mounts),
    ];
    keys.into_iter().find_map(|(key, differs)| differs.then_some(key))
}
