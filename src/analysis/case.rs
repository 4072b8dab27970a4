//! Runs, grouped into the launches of each test.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::curve::Curve;
use super::verdict::DEFAULT_THRESHOLD;
use crate::model::{
    Facts, GinBackend, Label, Labels, Placement, Quantity, Run, StepInfo, Traffic, WideNvlink,
    is_same_benchmark,
};
use crate::util::text;

/// What was measured, apart from the software. None stands for what a log doesn't tell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub benchmark: String,
    pub nodes: Option<u32>,
    pub ranks: Option<u32>,
    pub placement: Option<Placement>,
    /// Known only for a step of a sweep.
    pub variant: Option<Labels>,
    /// As a log that is not of a sweep printed them.
    pub arguments: BTreeMap<String, String>,
}

pub struct Case<'a> {
    pub subject: Subject,
    /// Its name, with as much as tells it from the dataset's other tests.
    pub title: String,
    /// A sweep's variant, or else the logged arguments that tell it from those tests.
    pub variant: Labels,
    pub usable: Vec<&'a Run>,
    /// With the attempts that were retried.
    pub failed: Vec<&'a Run>,
    /// Steps that have not run to their end, which says nothing of the benchmark.
    pub pending: Vec<&'a Run>,
    /// Steps that were skipped, or whose files are lost, which says nothing of it either.
    pub unmeasured: Vec<&'a Run>,
    pub curves: Vec<Curve>,
    /// Known where its instance type is.
    pub(super) nvlink_spans_nodes: Option<bool>,
}

impl Subject {
    fn of(run: &Run) -> Self {
        let is_loose = run.step.is_none();
        Self {
            benchmark: run.benchmark(),
            nodes: run.nodes(),
            ranks: run.ranks(),
            placement: run.placement(),
            variant: run.step.as_ref().map(|step| step.variant.clone()),

            arguments: if is_loose { logged_arguments(&run.facts) } else { BTreeMap::new() },
        }
    }

    /// Whether nothing that both know differs, but perhaps for the arguments.
    pub(super) fn has_layout_of(&self, other: &Self) -> bool {
        is_same_benchmark(&self.benchmark, &other.benchmark)
            && self.has_size_of(other)
            && agree(self.placement, other.placement)
    }

    pub(super) fn has_size_of(&self, other: &Self) -> bool {
        agree(self.nodes, other.nodes) && agree(self.ranks, other.ranks)
    }

    /// As in `16 ranks on 2 nodes`, with as much as is known.
    pub fn size(&self) -> String {
        let counts = [(self.ranks, "rank"), (self.nodes, "node")].into_iter();
        let counts = counts.filter_map(|(count, noun)| Some(text::count(count? as usize, noun)));
        Vec::from_iter(counts).join(" on ")
    }

    fn knowledge(&self) -> usize {
        let known = [self.nodes.is_some(), self.ranks.is_some(), self.placement.is_some()];
        known.into_iter().filter(|known| *known).count() + self.arguments.len()
    }
}

/// Launches on different back ends of GIN are no repeats of each other, whatever they asked for.
fn logged_arguments(facts: &Facts) -> BTreeMap<String, String> {
    let gin = GinBackend::list(&facts.gin_backends).map(|names| ("gin".to_owned(), names));
    facts.arguments.clone().into_iter().chain(gin).collect()
}

/// With those that a command is known to leave at their defaults.
fn all_arguments(facts: &Facts) -> BTreeMap<String, String> {
    facts.default_arguments.clone().into_iter().chain(logged_arguments(facts)).collect()
}

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

pub(super) fn arguments_agree(a: &BTreeMap<String, String>, b: &BTreeMap<String, String>) -> bool {
    a.iter().all(|(name, value)| agree(Some(value), b.get(name)))
}

impl<'a> Case<'a> {
    pub(super) fn all_of(runs: &[&'a Run]) -> Vec<Self> {
        let mut groups: IndexMap<Subject, Vec<&Run>> = IndexMap::new();
        for run in runs {
            groups.entry(Subject::of(run)).or_default().push(run);
        }
        absorb_excerpts(&mut groups);
        absorb_early_crashes(&mut groups);
        let names = names(&Vec::from_iter(groups.keys()));
        let case = |((subject, runs), (title, variant)): ((_, Vec<&'a Run>), _)| {
            let (usable, others): (Vec<_>, Vec<_>) =
                runs.into_iter().partition(|run| run.status().is_usable());
            let (pending, others): (_, Vec<_>) =
                others.into_iter().partition(|run| run.is_pending());
            let (unmeasured, failed) = others.into_iter().partition(|run| run.is_unmeasured());
            Self {
                subject,
                title,
                variant,
                curves: Curve::all_of(&usable),
                usable,
                failed,
                pending,
                unmeasured,
                nvlink_spans_nodes: None,
            }
        };
        Vec::from_iter(groups).into_par_iter().zip(names).map(case).collect()
    }

    pub fn any_run(&self) -> &'a Run {
        let mut runs =
            self.usable.iter().chain(&self.failed).chain(&self.pending).chain(&self.unmeasured);
        runs.next().expect("a case is made from a run")
    }

    /// Whether it could be the same test, going by all that is known of both.
    pub fn could_be(&self, other: &Self) -> bool {
        let [first, others] = [self, other].map(Self::any_run);
        self.subject.has_layout_of(&other.subject)
            && match first.step.as_ref().zip(others.step.as_ref()) {
                // A variable can be an axis of one sweep, and have a single value in the other.
                Some((a, b)) => {
                    let is_shared = |label: &Label| {
                        [a, b].iter().all(|step| step.env.get(&label.name) == Some(&label.value))
                    };
                    // A hidden value's number follows from the order of its sweep, so only the value counts.
                    let rest = |step: &StepInfo| {
                        let labels = step.variant.iter().filter(|label| !is_shared(label));
                        Vec::from_iter(labels.map(|label| Label::new(&label.name, &label.value)))
                    };
                    rest(a) == rest(b)
                }
                None => {
                    arguments_agree(&all_arguments(&first.facts), &all_arguments(&others.facts))
                }
            }
    }

    /// What each of the two measured, if that is not the same thing.
    pub(super) fn unlike_methods(&self, other: &Self) -> Option<[&'static str; 2]> {
        let [first, others] = [self, other].map(|case| case.any_run().step.as_ref()?.method);
        let (first, others) = first.zip(others)?;
        if !first.is_comparable_with(others) {
            return Some([first.what, others.what]);
        }
        let [network, nvlink] = ["only the network", "any NVLink that spans nodes"];
        match first.wide_nvlink.zip(others.wide_nvlink)? {
            (WideNvlink::LeftOn, WideNvlink::Off) if self.may_have_wide_nvlink(other) => {
                Some([nvlink, network])
            }
            (WideNvlink::Off, WideNvlink::LeftOn) if other.may_have_wide_nvlink(self) => {
                Some([network, nvlink])
            }
            _ => None,
        }
    }

    /// Without an instance type of its own, it goes by that of a test on the same kind of GPU.
    fn may_have_wide_nvlink(&self, other: &Self) -> bool {
        let [gpu, others] = [self, other].map(|case| &case.any_run().facts.gpu);
        let of_other = other.nvlink_spans_nodes.filter(|_| gpu.is_some() && gpu == others);
        self.nvlink_spans_nodes.or(of_other).unwrap_or(true)
    }

    /// In percent: that of the `flag`, or else of its sweep. None if it is of no sweep.
    pub(super) fn threshold(&self, flag: Option<f64>) -> Option<f64> {
        let step = self.any_run().step.as_ref();
        flag.or(step.map(|step| step.threshold_percent.unwrap_or(DEFAULT_THRESHOLD)))
    }

    /// Whether every launch ran to its end, and printed only figures that are known to measure nothing.
    pub(super) fn measures_nothing(&self) -> bool {
        let has_only_defects = |run: &&Run| {
            let mut values =
                run.values().filter(|(.., metric, _)| metric.is_in_tables()).peekable();
            run.is_whole()
                && values.peek().is_some()
                && values.all(|(.., value)| value.defect.is_some() && value.number() > 0.0)
        };
        self.failed.is_empty()
            && self.pending.is_empty()
            && self.unmeasured.is_empty()
            && self.usable.iter().all(has_only_defects)
    }

    pub fn tested_curves(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(|curve| curve.is_tested() && curve.is_higher_better().is_some())
    }

    pub fn curve(&self, series: &Labels, metric: &str) -> Option<&Curve> {
        self.curves.iter().find(|curve| curve.series == *series && curve.metric.name == metric)
    }

    fn bus_bandwidth(&self, series: &Labels) -> Option<&Curve> {
        self.curves.iter().find(|curve| {
            curve.series == *series && curve.metric.quantity == Quantity::BusBandwidth
        })
    }

    /// The curve in whose metric a tested one's changes are reported. nccl-tests' times have the most
    /// digits, but its users think in bus bandwidth, which is their inverse.
    pub fn reported_as<'c>(&'c self, tested: &'c Curve) -> &'c Curve {
        let busbw = self
            .bus_bandwidth(&tested.series)
            .filter(|_| tested.metric.quantity == Quantity::CollectiveTime);
        busbw.unwrap_or(tested)
    }

    /// The rate that says the most about a series: for a collective, its bus bandwidth.
    pub fn rate(&self, series: &Labels) -> Option<&Curve> {
        // The rates that libraries for experts print count bytes that no link carries.
        let is_of_experts = self.any_run().traffic == Some(Traffic::Experts);
        let is_rate = |curve: &&Curve| {
            curve.series == *series
                && curve.is_higher_better() == Some(true)
                && (!is_of_experts || curve.metric.quantity == Quantity::WireBandwidth)
        };
        self.bus_bandwidth(series).or_else(|| self.curves.iter().find(is_rate))
    }
}

/// A cut or failed log tells less of itself than a whole one. It joins the one test that it fits.
fn absorb_excerpts(groups: &mut IndexMap<Subject, Vec<&Run>>) {
    let mut loose: Vec<_> = groups.keys().filter(|key| key.variant.is_none()).cloned().collect();
    loose.sort_by_key(|subject| std::cmp::Reverse(subject.knowledge()));
    let mut kept: Vec<Subject> = Vec::new();
    for subject in loose {
        let arguments = |subject: &Subject| all_arguments(&groups[subject][0].facts);
        let fits = |other: &&Subject| {
            subject.has_layout_of(other) && arguments_agree(&arguments(&subject), &arguments(other))
        };
        let is_excerpt = !groups[&subject].iter().any(|run| run.is_whole());
        match is_excerpt.then(|| Vec::from_iter(kept.iter().filter(fits))).as_deref() {
            Some([only]) => {
                let runs = groups.shift_remove(&subject).unwrap_or_default();
                groups[*only].extend(runs);
            }
            _ => kept.push(subject),
        }
    }
}

/// A launch that died before naming its benchmark is of the dataset's test, if it has only one.
fn absorb_early_crashes(groups: &mut IndexMap<Subject, Vec<&Run>>) {
    let is_nameless = |run: &&Run| run.test.is_empty() && run.series.is_empty();
    let (nameless, named): (Vec<_>, Vec<_>) =
        groups.keys().cloned().partition(|subject| groups[subject].iter().all(is_nameless));
    let [only] = &named[..] else { return };
    for subject in nameless {
        let runs = groups.shift_remove(&subject).unwrap_or_default();
        groups[only].extend(runs);
    }
}

/// Each one's title and variant.
fn names(subjects: &[&Subject]) -> Vec<(String, Labels)> {
    let stem = |subject: &Subject| {
        let is_network = subject.placement == Some(Placement::NetworkOnly);
        (subject.benchmark.clone(), subject.nodes, is_network, subject.variant.clone())
    };
    // For the tests of each stem: the arguments that all share, and their numbers of ranks.
    let mut namesakes: IndexMap<_, (BTreeMap<_, _>, BTreeSet<_>)> = IndexMap::new();
    for subject in subjects {
        let first = || (subject.arguments.clone(), BTreeSet::new());
        let (shared, ranks) = namesakes.entry(stem(subject)).or_insert_with(first);
        shared.retain(|name, value| subject.arguments.get(name) == Some(value));
        ranks.insert(subject.ranks);
    }
    let names = |subject: &&Subject| {
        let (shared, ranks) = &namesakes[&stem(subject)];
        let arguments = subject.arguments.iter().filter(|(name, _)| !shared.contains_key(*name));
        let arguments = arguments.map(|(name, value)| Label::new(name, value));
        let variant = subject.variant.clone().unwrap_or_else(|| arguments.collect());
        let has_own_ranks = ranks.len() > 1;
        let parts = [
            Some(subject.benchmark.clone()),
            subject.nodes.map(|nodes| text::count(nodes as usize, "node")),
            subject
                .ranks
                .filter(|_| has_own_ranks)
                .map(|ranks| text::count(ranks as usize, "rank")),
            subject
                .placement
                .filter(|placement| *placement == Placement::NetworkOnly)
                .map(|placement| placement.name().to_owned()),
            Some(variant.to_string()).filter(|variant| !variant.is_empty()),
        ];
        (Vec::from_iter(parts.into_iter().flatten()).join(", "), variant)
    };
    subjects.iter().map(names).collect()
}
