//! Plans and jobs that are made from a plan: more repeats of some tests, fewer tests, or the tests on chosen nodes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use super::expand::check_steps;
use super::pack::{self, ImageGroup};
use crate::model::{
    Configuration, Container, Cost, ImageLocation, Job, NodeHours, PAIR_LABEL, Plan, SlurmKey,
};
use crate::suites;
use crate::util::{Result, files};

/// For each test, the places of its configurations, one on each image.
fn image_ranges(configurations: &[Configuration]) -> impl Iterator<Item = Range<usize>> {
    let tests = configurations.chunk_by(|a, b| a.is_same_test(b) && a.image < b.image);
    tests.scan(0, |end, images| Some(std::mem::replace(end, *end + images.len())..*end))
}

impl Plan {
    /// For each configuration, how many it has planned.
    fn repeats(&self) -> Vec<u32> {
        let mut repeats = vec![0; self.configurations.len()];
        self.steps().for_each(|step| {
            repeats[step.configuration] = step.repeat.max(repeats[step.configuration])
        });
        repeats
    }

    /// Jobs that take the tests of these configurations, on every image, to their next interim check.
    /// There are none once the user has chosen a number of repeats.
    pub fn jobs_for_next_check(&self, is_open: impl Fn(usize) -> bool) -> Result<Vec<Job>> {
        let next = |test: &Configuration, so_far| {
            let next = self.interim_checks.iter().copied().find(|check| *check > so_far);
            // A try of `bisect` lists every test of its sweep, and gives steps to only one.
            next.filter(|_| so_far > 0 && !test.has_own_repeats && self.extensions.is_empty())
        };
        self.jobs_up_to(is_open, next)
    }

    /// Jobs that take the tests of these configurations, on every image, to that many repeats.
    pub fn jobs_for_repeats(
        &self,
        repeats: u32,
        is_chosen: impl Fn(usize) -> bool,
    ) -> Result<Vec<Job>> {
        self.jobs_up_to(is_chosen, |_, so_far| (1..repeats).contains(&so_far).then_some(repeats))
    }

    /// `target` gives a test's new count of repeats from its count so far, if it is to get more.
    fn jobs_up_to(
        &self,
        is_chosen: impl Fn(usize) -> bool,
        target: impl Fn(&Configuration, u32) -> Option<u32>,
    ) -> Result<Vec<Job>> {
        let (repeats, mut groups) = (self.repeats(), Vec::new());
        for configurations in image_ranges(&self.configurations) {
            let so_far = repeats[configurations.start];
            if let Some(target) = target(&self.configurations[configurations.start], so_far)
                && configurations.clone().any(&is_chosen)
            {
                groups.push(ImageGroup { configurations, repeats: so_far..target });
            }
        }
        let added = groups.iter().map(|group| group.configurations.len() * group.repeats.len());
        check_steps((self.steps().count() + added.sum::<usize>()) as u64)?;
        let mut jobs = pack::pack(&self.configurations, &groups, &self.cluster)?;
        for (number, job) in (self.jobs.len() + 1..).zip(&mut jobs) {
            job.name = format!("{}-more-{number}", job.name);
        }
        Ok(jobs)
    }

    /// A new plan with only these configurations and their images, packed into jobs anew.
    pub fn narrowed(&self, is_kept: impl Fn(usize) -> bool) -> Result<Self> {
        let kept = Vec::from_iter((0..self.configurations.len()).filter(|at| is_kept(*at)));
        let images = BTreeSet::from_iter(kept.iter().map(|at| self.configurations[*at].image));
        let configurations = Vec::from_iter(kept.iter().map(|at| {
            let test = &self.configurations[*at];
            Configuration { image: images.range(..test.image).count(), ..test.clone() }
        }));
        let repeats = self.repeats();
        let groups = Vec::from_iter(image_ranges(&configurations).map(|configurations| {
            ImageGroup { repeats: 0..repeats[kept[configurations.start]], configurations }
        }));
        let images = Vec::from_iter(images.into_iter().map(|at| self.images[at].clone()));
        let baseline = images.iter().find(|image| image.name == self.baseline).or(images.first());
        let mut cluster = self.cluster.clone();
        if images.iter().all(|image| image.location == ImageLocation::Host) {
            cluster.container = Container::None;
        }
        Ok(Self {
            jobs: pack::pack(&configurations, &groups, &cluster)?,
            baseline: baseline.and_then(|image| image.name.clone()),
            // One image has no verdict to go by.
            interim_checks: if images.len() > 1 { self.interim_checks.clone() } else { Vec::new() },
            configurations,
            images,
            cluster,
            ..self.clone()
        })
    }

    /// With every repeat that `repeats: auto` may add.
    pub fn max_cost(&self) -> Result<Cost> {
        let mut plan = Cow::Borrowed(self);
        for _ in self.interim_checks.iter().skip(1) {
            let jobs = plan.jobs_for_next_check(|_| true)?;
            plan.to_mut().jobs.extend(jobs);
        }
        let node_hours = NodeHours::of_seconds(plan.jobs.iter().map(Job::max_node_seconds).sum());
        Ok(Cost { steps: plan.steps().count(), node_hours })
    }

    /// The same steps once for each pair of nodes, in a job of its own. The configurations of pair n
    /// are the nth copy of this plan's.
    pub fn on_pairs(&self, pairs: &[[&str; 2]]) -> Result<Self> {
        let mut plan = Self { configurations: Vec::new(), jobs: Vec::new(), ..self.clone() };
        plan.cluster.slurm.values.remove(&SlurmKey::Nodelist);
        plan.cluster.max_jobs.get_or_insert((pairs.len() * self.jobs.len()) as u32);
        for (number, pair) in pairs.iter().enumerate() {
            let (first, names) = (plan.configurations.len(), pair.join(","));
            plan.configurations.extend(self.configurations.iter().map(|configuration| {
                Configuration {
                    id: format!("{}.{}", configuration.id, &files::sha256(&names)[..8]),
                    variant: configuration.variant.clone().with(PAIR_LABEL, &names),
                    ..configuration.clone()
                }
            }));
            for mut job in self.jobs.iter().cloned() {
                job.name = format!("pair-{}-{}", number + 1, job.name);
                job.nodelist = pair.map(String::from).to_vec();
                job.steps.iter_mut().for_each(|step| step.configuration += first);
                plan.jobs.push(job);
            }
        }
        // A pair is as slow as its slowest path.
        for configuration in &mut plan.configurations {
            if let Some(family) = suites::family_named(configuration.suite_and_test().0)? {
                family.suite.time_slowest_rank(&mut configuration.command);
            }
        }
        Ok(plan)
    }
}
