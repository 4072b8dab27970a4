//! One test's assessment, with its reason.

use super::ceiling::{Ceiling, Link};
use super::experts;
use super::grading::{self, Grade, Reading};
use super::hardware::{self, Given, Hardware};
use super::notes;
use super::references::{self, Published};
use crate::analysis::case::Case;
use crate::analysis::curve::Curve;
use crate::analysis::dataset::Dataset;
use crate::analysis::remarks::tally;
use crate::model::{
    Bytes, Expectations, Facts, FindingKind, Group, Instance, Label, Traffic, Unit,
};

/// Up to this size, a test's time is its latency.
const MAX_LATENCY_SIZE: Bytes = Bytes(1024);
/// Times the published latency. The distance between two nodes alone can double it.
const FAR_LATENCY: f64 = 2.5;
/// In microseconds. EFA takes over 6, and shared memory takes under 3.
const MIN_EFA_LATENCY: f64 = 4.0;
/// Of a figure that was published for the very same test.
const LOW_SHARE_OF_PUBLISHED: f64 = 0.7;
/// At a size that doesn't fill the link, where distance and tuning can more than halve a rate.
const BROKEN_SHARE_OF_PUBLISHED: f64 = 0.15;

#[derive(Clone)]
pub struct Assessment<'a> {
    pub dataset: &'a Dataset<'a>,
    pub case: &'a Case<'a>,
    pub grade: Grade,
    pub reason: String,
    pub instance: Option<&'a Instance>,
    pub nodes: Option<u32>,
    /// The rate at the largest size, or the latency of a test that has no rate.
    pub reading: Option<Reading<'a>>,
    pub ceiling: Option<Ceiling>,
    pub published: Option<Published<'a>>,
    /// In microseconds.
    pub latency: Option<f64>,
    pub published_latency: Option<Published<'a>>,
    pub remarks: Vec<String>,
}

impl<'a> Assessment<'a> {
    pub(super) fn of(
        dataset: &'a Dataset<'a>,
        case: &'a Case<'a>,
        given: Given<'a>,
        expectations: &'a Expectations,
    ) -> Self {
        let fastest = fastest_time(case);
        let is_of_latency = case.any_run().traffic == Some(Traffic::PingPong);
        let mut assessment = Self {
            dataset,
            case,
            grade: Grade::Unknown,
            reason: String::new(),
            instance: None,
            nodes: case.subject.nodes,
            reading: if is_of_latency { fastest } else { rates(case).next().map(Reading::largest) },
            ceiling: None,
            published: None,
            latency: fastest.map(|reading| reading.value),
            published_latency: None,
            remarks: Vec::from_iter(notes::collapse(case)),
        };
        (assessment.grade, assessment.reason) =
            assessment.decide(given, expectations).unwrap_or_else(|why| (Grade::Unknown, why));
        assessment
    }

    /// Of its reading. DeepEP's low-latency test prints none.
    pub fn size(&self) -> Option<Bytes> {
        self.reading.filter(|it| !it.curve.sizes.contains(&None)).map(|it| it.size)
    }

    /// Of the ceiling.
    pub fn share(&self) -> Option<f64> {
        Some(self.reading?.value / self.ceiling?.rate)
    }

    /// Whether its hardware is known, and gives it a ceiling or a published figure.
    pub fn has_basis(&self) -> bool {
        self.ceiling.is_some() || self.published.is_some()
    }

    /// Whether its log shows other hardware than its sweep or the user names.
    pub fn contradicts(&self, given: Given) -> bool {
        let is_named = given.instance.or(self.dataset.instance()).is_some();
        is_named && self.instance.is_none() && self.reading.is_some()
    }

    /// Whether it is unknown, though a longer run or a flag could tell.
    pub fn is_open(&self) -> bool {
        let run = self.case.any_run();
        // No run of dispatch and combine can tell a slow link from a slow library.
        self.grade == Grade::Unknown
            && run.traffic != Some(Traffic::Experts)
            && (run.test.is_empty() || run.traffic.is_some_and(Traffic::has_ceiling))
    }

    /// Fills in what it finds on the way. The error is why the result is unknown.
    fn decide(
        &mut self,
        given: Given<'a>,
        expectations: &'a Expectations,
    ) -> Result<(Grade, String), String> {
        let (case, run) = (self.case, self.case.any_run());
        if case.curves.is_empty() && !run.is_whole() {
            return Err(if case.failed.is_empty() { run.cause().to_owned() } else { tally(case) });
        }
        let instance = hardware::instance_of(
            &run.facts,
            given.instance,
            self.dataset.instance(),
            expectations,
        );
        self.instance = instance.as_ref().ok().copied();
        if let Some(finding) = run.finding(FindingKind::AmbiguousTest) {
            return Err(format!("{}; pass --test", finding.cause));
        }
        let traffic = run.traffic.filter(|traffic| *traffic != Traffic::Transpose);
        let traffic = traffic.ok_or("no link's rate gives this test a ceiling")?;
        let hardware = Hardware::of(case, instance?, given.nodes, expectations)?;
        self.nodes = Some(hardware.nodes);
        let uses_efa =
            Ceiling::of(traffic, &hardware, &run.facts).is_ok_and(|it| it.link == Link::Efa);
        if let Some(why) = self.other_network().filter(|_| uses_efa) {
            return Err(why);
        }
        if hardware.nodes == 1 && !uses_efa && !run.facts.gin_backends.is_empty() {
            return Err("it used GIN, which can take the network even within a node".to_owned());
        }
        let test = (case.subject.benchmark.as_str(), traffic);
        self.published_latency = references::latency(test, &hardware, expectations);
        self.remarks.extend(notes::assumptions(self.dataset, case, &hardware));
        if traffic == Traffic::PingPong {
            self.published = self.published_latency;
            return self.grade_latency(&hardware);
        }
        self.remarks.extend(self.describe_latency().filter(|_| self.has_far_latency()));
        let by_ceiling = match traffic {
            Traffic::Experts => self.grade_experts(&hardware)?,
            _ => self.grade_rates(traffic, &hardware, expectations)?,
        };
        let by_published = self.compare_with_published(test, &hardware, expectations);
        if uses_efa && run.facts.is_over_sockets() {
            return Ok((Grade::Broken, "it ran over TCP sockets, and not over EFA".to_owned()));
        }
        let by_devices = bad_device(case).map(|cause| (Grade::Low, cause));
        // A ceiling's own doubt says more than that the result is low.
        let overrules = |(grade, _): &(Grade, String)| {
            by_ceiling.0 == Grade::Healthy || grade.fails() && !by_ceiling.0.fails()
        };
        Ok(by_published.or(by_devices).filter(overrules).unwrap_or(by_ceiling))
    }

    /// Once its rates are graded. None unless it is far below a figure for the very same test.
    fn compare_with_published(
        &mut self,
        test: (&str, Traffic),
        hardware: &Hardware,
        expectations: &'a Expectations,
    ) -> Option<(Grade, String)> {
        let Reading { size, value, .. } = self.reading?;
        let fills_link = self.ceiling?.limits(size).is_some();
        if !fills_link {
            self.remarks.extend(self.describe_latency().filter(|_| !self.has_far_latency()));
        }
        let published = references::rate(test, hardware, size, expectations)?;
        let is_comparable = published.is_within_reach(hardware.nodes, size);
        self.published = (fills_link || is_comparable).then_some(published);
        let (grade, limit) = match fills_link {
            true => (Grade::Low, LOW_SHARE_OF_PUBLISHED),
            false if throttle(self.case, expectations).is_some() => return None,
            false => (Grade::Broken, BROKEN_SHARE_OF_PUBLISHED),
        };
        let share = value / published.value;
        let reason = format!("it reaches {:.0}% of the published figure", 100.0 * share);
        (is_comparable && share < limit).then_some((grade, reason))
    }

    /// Why EFA's ceiling is not this test's, though its ranks reached each other over a network.
    fn other_network(&self) -> Option<String> {
        let lacks_efa = self.dataset.origin.is_some_and(|origin| !origin.plan.cluster.efa);
        let facts = &self.case.any_run().facts;
        match facts.transport.as_deref() {
            _ if facts.is_over_efa() || facts.is_over_libfabric() => None,
            _ if lacks_efa => {
                Some("its sweep has `efa: false`, and its log doesn't show EFA".to_owned())
            }
            None | Some(Facts::SOCKETS | "ofi") => None,
            Some(name) => Some(format!("it ran over {name}, and not over EFA")),
        }
    }

    /// The first of the worst series counts.
    fn grade_rates(
        &mut self,
        traffic: Traffic,
        hardware: &Hardware,
        expectations: &Expectations,
    ) -> Result<(Grade, String), String> {
        let (facts, throttle) = (&self.case.any_run().facts, throttle(self.case, expectations));
        let graded_on = |hardware: &Hardware| {
            let ceiling = Ceiling::of(traffic, hardware, facts)?;
            let graded = rates(self.case).map(|curve| {
                let is_two_way = traffic == Traffic::GpuStream
                    && curve.series.iter().any(|label| label.matches("direction=both"));
                let ceiling = if is_two_way { ceiling.both_ways() } else { ceiling };
                (grading::grade(curve, &ceiling, throttle.as_ref()), ceiling)
            });
            let worst = graded.min_by_key(|(graded, _)| std::cmp::Reverse(graded.grade));
            worst.ok_or_else(|| "it has no usable bandwidth".to_owned())
        };
        let (graded, ceiling) = graded_on(hardware)?;
        let may_be_spread =
            facts.some_ranks.as_ref().is_none_or(|it| it.ranks_per_node.contains(&1));
        if hardware.are_nodes_assumed && may_be_spread && graded.grade != Grade::Healthy {
            let ranks = hardware.group.ranks;
            let spread =
                Hardware { nodes: ranks, group: Group { ranks, nodes: ranks }, ..*hardware };
            if graded_on(&spread).is_ok_and(|(graded, _)| graded.grade == Grade::Healthy) {
                self.nodes = None;
                return Err(format!(
                    "it is {} for full nodes, and healthy for one rank on each; pass --nodes",
                    graded.grade
                ));
            }
        }
        (self.reading, self.ceiling) = (Some(graded.reading), Some(ceiling));
        self.remarks.extend(graded.remark);
        self.remarks.extend(notes::what_it_proves(traffic, hardware, &ceiling).map(String::from));
        Ok((graded.grade, graded.reason))
    }

    fn grade_experts(&mut self, hardware: &Hardware) -> Result<(Grade, String), String> {
        let ceiling = Ceiling::of(Traffic::Experts, hardware, &self.case.any_run().facts)?;
        let (grade, reason, reading) = experts::grade(self.case, &ceiling)?;
        (self.reading, self.ceiling) = (Some(reading), Some(ceiling));
        self.remarks
            .extend(notes::what_it_proves(Traffic::Experts, hardware, &ceiling).map(String::from));
        Ok((grade, reason))
    }

    fn grade_latency(&self, hardware: &Hardware) -> Result<(Grade, String), String> {
        let latency =
            self.latency.ok_or("it has no size that is small enough to show the latency")?;
        if hardware.nodes > 1 && !hardware.instance.nvlink_spans_nodes && latency < MIN_EFA_LATENCY
        {
            return Err(format!(
                "{latency:.1} us is less than EFA takes, so the ranks may have shared a node"
            ));
        }
        let reason = self
            .describe_latency()
            .ok_or("a latency has no ceiling, and we know of no published figure for it")?;
        Ok((if self.has_far_latency() { Grade::Low } else { Grade::Healthy }, reason))
    }

    fn has_far_latency(&self) -> bool {
        self.latency
            .zip(self.published_latency)
            .is_some_and(|(own, it)| own > FAR_LATENCY * it.value)
    }

    fn describe_latency(&self) -> Option<String> {
        let (latency, published) = (self.latency?, self.published_latency?);
        Some(format!(
            "its latency of {latency:.1} us is {:.1} times the {} us published {published}",
            latency / published.value,
            published.value
        ))
    }
}

/// A curve for each series, over its sizes.
fn rates<'a>(case: &'a Case) -> impl Iterator<Item = &'a Curve> {
    let rates = case.tested_curves().filter_map(|curve| case.rate(&curve.series));
    rates.filter(|rate| rate.metric.unit == Unit::GigabytesPerSecond && !rate.sizes.contains(&None))
}

/// The least of the small sizes, since a launch's first size often includes its start.
fn fastest_time<'a>(case: &'a Case) -> Option<Reading<'a>> {
    let times = case.tested_curves().filter(|curve| curve.metric.unit == Unit::Microseconds);
    let readings = times.flat_map(|curve| {
        let is_small = |at: &usize| curve.sizes[*at].is_some_and(|size| size <= MAX_LATENCY_SIZE);
        (0..curve.sizes.len()).take_while(is_small).map(|at| Reading::at(curve, at))
    });
    readings.min_by(|a, b| a.value.total_cmp(&b.value))
}

fn bad_device(case: &Case) -> Option<String> {
    let found = |kind: FindingKind| case.usable.iter().find_map(|run| run.finding(kind.clone()));
    Some([FindingKind::IdleNic, FindingKind::WeakNic].into_iter().find_map(found)?.cause.clone())
}

fn throttle(case: &Case, expectations: &Expectations) -> Option<Label> {
    let run = case.any_run();
    expectations.throttles.iter().find_map(|throttle| {
        let mut options = run.step.iter().flat_map(|step| step.variant.iter());
        let option =
            options.find(|label| label.name == throttle.name).map(|label| label.value.as_str());
        let value = option.or_else(|| hardware::setting(run, &throttle.name))?;
        throttle.applies_to(value).then(|| Label::new(&throttle.name, value))
    })
}
