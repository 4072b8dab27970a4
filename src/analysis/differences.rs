//! What differs between two datasets, besides their figures.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::case::Case;
use super::dataset::Dataset;
use crate::model::{Facts, GinBackend};
use crate::util::text;
use crate::util::variables::HIDDEN;

const UNSET: &str = "(none)";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    pub name: String,
    #[serde(rename = "base")]
    pub baseline: String,
    #[serde(rename = "new")]
    pub candidate: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    Pin,
    Setting,
    /// Not of the stack under test, so it spoils the comparison.
    System,
    Nodes,
}

impl Difference {
    /// From two compact lists of hosts. None if they are the same, or one is not known.
    pub(super) fn of_nodes(baseline: &str, candidate: &str) -> Option<Self> {
        (baseline != candidate && !baseline.is_empty() && !candidate.is_empty()).then(|| Self {
            kind: DifferenceKind::Nodes,
            name: "nodes".to_owned(),
            baseline: text::shorten(baseline, 200),
            candidate: text::shorten(candidate, 200),
        })
    }
}

/// Each property with its values, of which runs that belong together have one.
#[derive(Default, PartialEq)]
struct Properties(BTreeMap<(DifferenceKind, String), BTreeSet<PropertyValue>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PropertyValue {
    value: String,
    /// The same, without what may be a secret.
    shown: String,
}

impl Properties {
    fn add(&mut self, kind: DifferenceKind, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add_shown_as(kind, name, &value.to_string(), &value.to_string());
        }
    }

    fn add_shown_as(&mut self, kind: DifferenceKind, name: &str, value: &str, shown: &str) {
        let property = PropertyValue { value: value.to_owned(), shown: shown.to_owned() };
        self.0.entry((kind, name.to_owned())).or_default().insert(property);
    }

    fn of_dataset(dataset: &Dataset) -> Self {
        let mut all = Self::default();
        let pins = dataset.origin.map(|origin| &origin.image.software.versions);
        for (name, version) in dataset.origin.iter().flat_map(|origin| origin.image.software.pins())
        {
            all.add(DifferenceKind::Pin, name, Some(version));
        }
        all.add(
            DifferenceKind::System,
            "instance",
            dataset.instance().map(|instance| &instance.name),
        );
        let facts = dataset.usable_runs().map(|run| (&run.facts.gpu, &run.facts.versions));
        for (gpu, versions) in IndexSet::<_>::from_iter(facts) {
            all.add(DifferenceKind::System, "GPU", gpu.as_ref());
            for (name, version) in versions {
                let is_pinned = pins.is_some_and(|pins| pins.contains_key(name));
                let kind = if Facts::HOST_COMPONENTS.contains(&&**name) {
                    DifferenceKind::System
                } else {
                    DifferenceKind::Pin
                };
                all.add(kind, name, Some(version).filter(|_| !is_pinned));
            }
        }
        all
    }

    fn of_case(dataset: &Dataset, case: &Case) -> Self {
        let mut all = Self::default();
        all.add(
            DifferenceKind::System,
            "placement",
            case.subject.placement.map(|placement| placement.name()),
        );
        for run in case.usable.iter().chain(&case.failed) {
            all.add(DifferenceKind::System, "transport", run.facts.transport.as_ref());
            // A launch that died may not have got as far as GIN.
            let unshown = run.status().is_usable().then(|| "(none shown)".to_owned());
            let backends = GinBackend::list(&run.facts.gin_backends).or(unshown);
            all.add(DifferenceKind::System, "GIN back end", backends);
        }
        let Facts { arguments, default_arguments, .. } = &case.any_run().facts;
        for (name, value) in arguments.iter().chain(default_arguments) {
            all.add(DifferenceKind::Setting, name, Some(value));
        }
        for default in &case.any_run().facts.defaults {
            let set = default.variable.zip(dataset.configuration(case));
            let set = set.and_then(|(name, configuration)| configuration.env.get(name));
            all.add(
                DifferenceKind::Setting,
                default.what,
                Some(set.map_or(default.value, |set| set)),
            );
        }
        let Some((configuration, origin)) = dataset.configuration(case).zip(dataset.origin) else {
            return all;
        };
        let flags = configuration.command[1..].join(" ");
        all.add_shown_as(DifferenceKind::Setting, "flags", &flags, &origin.secrets.hide_in(&flags));
        for (name, value) in configuration.variables() {
            let shown = if configuration.shows(name) { value } else { HIDDEN };
            all.add_shown_as(DifferenceKind::Setting, name, value, shown);
        }
        all
    }

    /// `is_stated` tells the properties whose absence is a fact, and not a gap in a log.
    fn against(
        &self,
        candidate: &Self,
        is_stated: impl Fn(DifferenceKind, &str) -> bool,
    ) -> Vec<Difference> {
        let keys: BTreeSet<_> = self.0.keys().chain(candidate.0.keys()).collect();
        let differ = |key: &(DifferenceKind, String)| {
            let [baseline, candidate] = [self, candidate].map(|dataset| dataset.0.get(key));
            let shown = |values: Option<&BTreeSet<PropertyValue>>| {
                values.map_or(UNSET.to_owned(), |values| text::shorten(&list(values), 200))
            };
            let is_known = baseline.is_some() && candidate.is_some() || is_stated(key.0, &key.1);
            let (kind, name) = key.clone();
            let [before, now] = [baseline, candidate]
                .map(|property| property.into_iter().flatten().map(|property| &property.value));
            (is_known && before.ne(now)).then(|| Difference {
                kind,
                name,
                baseline: shown(baseline),
                candidate: shown(candidate),
            })
        };
        keys.into_iter().filter_map(differ).collect()
    }
}

fn list(values: &BTreeSet<PropertyValue>) -> String {
    Vec::from_iter(values.iter().map(|property| property.shown.as_str())).join(", ")
}

/// A dataset's pins, and the hardware under them.
pub(super) struct StackProperties {
    properties: Properties,
    pinned: BTreeSet<String>,
}

impl StackProperties {
    pub(super) fn of(dataset: &Dataset) -> Self {
        let pins = dataset.origin.iter().flat_map(|origin| origin.image.software.versions.keys());
        Self { properties: Properties::of_dataset(dataset), pinned: pins.cloned().collect() }
    }

    pub(super) fn against(&self, candidate: &Self) -> Vec<Difference> {
        let have_pins = !self.pinned.is_empty() && !candidate.pinned.is_empty();
        self.properties.against(&candidate.properties, |_, name| {
            have_pins && (self.pinned.contains(name) || candidate.pinned.contains(name))
        })
    }
}

/// How one test was run.
pub(super) struct TestProperties {
    properties: Properties,
    /// The variables that its plan sets, if it has a plan.
    planned: Option<BTreeSet<String>>,
}

impl TestProperties {
    pub(super) fn of(dataset: &Dataset, case: &Case) -> Self {
        let planned = dataset.configuration(case).map(|step| step.env.keys().cloned().collect());
        Self { properties: Properties::of_case(dataset, case), planned }
    }

    pub(super) fn against(&self, candidate: &Self) -> Vec<Difference> {
        if self.properties == candidate.properties {
            return Vec::new();
        }
        let plans = self.planned.as_ref().zip(candidate.planned.as_ref());
        self.properties.against(&candidate.properties, |_, name| {
            plans.is_some_and(|(a, b)| a.contains(name) || b.contains(name))
        })
    }
}

/// All the differences, and a warning for each that makes the datasets unlike.
pub(super) fn between<'a>(
    baseline: &Dataset,
    candidate: &Dataset,
    pairs: impl Iterator<Item = (&'a Case<'a>, &'a Case<'a>)>,
) -> (Vec<Difference>, Vec<String>) {
    let of_stacks = StackProperties::of(baseline).against(&StackProperties::of(candidate));
    let mut found = IndexSet::<_>::from_iter(of_stacks);
    let mut warnings = IndexSet::new();
    for (first, other) in pairs {
        found.extend(
            TestProperties::of(baseline, first).against(&TestProperties::of(candidate, other)),
        );
        if !first.could_be(other) && first.subject.has_layout_of(&other.subject) {
            warnings.insert(format!(
                "{} ran with other arguments in the candidate than in the baseline, and was compared all the same",
                first.subject.benchmark
            ));
        }
    }
    for Difference { name, baseline, candidate, .. } in
        found.iter().filter(|each| each.kind == DifferenceKind::System)
    {
        warnings.insert(format!(
            "the baseline and the candidate differ in {name}: {baseline} against {candidate}"
        ));
    }
    for dataset in [baseline, candidate] {
        for ((_, name), values) in
            Properties::of_dataset(dataset).0.iter().filter(|each| each.1.len() > 1)
        {
            warnings.insert(format!(
                "{} mixes runs that differ in {name}: {}",
                dataset.name,
                list(values)
            ));
        }
    }
    found.sort_by_key(|difference| difference.kind);
    (found.into_iter().collect(), warnings.into_iter().collect())
}
