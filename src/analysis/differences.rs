//! What differs between two sides, besides their figures.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::case::Case;
use super::dataset::Dataset;
use crate::model::Facts;
use crate::util::text;
use crate::util::variables::HIDDEN;

const UNSET: &str = "(none)";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    pub name: String,
    #[serde(rename = "base")]
    pub base: String,
    #[serde(rename = "new")]
    pub new: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DifferenceKind {
    Pin,
    StepInfo,
    /// Not of the stack under test, so it spoils the comparison.
    System,
}

/// Each property with its values, of which runs that belong together have one.
#[derive(Default)]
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

    fn of_side(side: &Dataset) -> Self {
        let mut all = Self::default();
        let pins = side.origin.map(|origin| &origin.image.software.versions);
        for (name, version) in pins.into_iter().flatten() {
            all.add(DifferenceKind::Pin, name, Some(version));
        }
        all.add(DifferenceKind::System, "instance", side.instance().map(|instance| &instance.name));
        let facts = side.usable_runs().map(|run| (&run.facts.gpu, &run.facts.versions));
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

    fn of_case(side: &Dataset, case: &Case) -> Self {
        let mut all = Self::default();
        all.add(
            DifferenceKind::System,
            "placement",
            case.subject.placement.map(|placement| placement.name()),
        );
        for run in case.usable.iter().chain(&case.failed) {
            all.add(DifferenceKind::System, "transport", run.facts.transport.as_ref());
        }
        for (name, value) in &case.any_run().facts.arguments {
            all.add(DifferenceKind::StepInfo, name, Some(value));
        }
        let Some((configuration, origin)) = side.configuration(case).zip(side.origin) else {
            return all;
        };
        let flags = configuration.command[1..].join(" ");
        all.add_shown_as(
            DifferenceKind::StepInfo,
            "flags",
            &flags,
            &origin.secrets.hide_in(&flags),
        );
        for (name, value) in configuration.variables() {
            let shown = if configuration.shows(name) { value } else { HIDDEN };
            all.add_shown_as(DifferenceKind::StepInfo, name, value, shown);
        }
        all
    }

    /// `is_stated` tells the properties whose absence is a fact, and not a gap in a log.
    fn against(
        &self,
        new: &Self,
        is_stated: impl Fn(DifferenceKind, &str) -> bool,
    ) -> Vec<Difference> {
        let keys: BTreeSet<_> = self.0.keys().chain(new.0.keys()).collect();
        let differ = |key: &(DifferenceKind, String)| {
            let [base, new] = [self, new].map(|side| side.0.get(key));
            let shown = |values: Option<&BTreeSet<PropertyValue>>| {
                values.map_or(UNSET.to_owned(), |values| text::shorten(&list(values), 200))
            };
            let is_known = base.is_some() && new.is_some() || is_stated(key.0, &key.1);
            let (kind, name) = key.clone();
            let [before, now] =
                [base, new].map(|own| own.into_iter().flatten().map(|own| &own.value));
            (is_known && before.ne(now)).then(|| Difference {
                kind,
                name,
                base: shown(base),
                new: shown(new),
            })
        };
        keys.into_iter().filter_map(differ).collect()
    }
}

fn list(values: &BTreeSet<PropertyValue>) -> String {
    Vec::from_iter(values.iter().map(|own| own.shown.as_str())).join(", ")
}

/// The pins, and the hardware under them.
pub(super) fn of_stacks(base: &Dataset, new: &Dataset) -> Vec<Difference> {
    let is_pin_of = |side: &Dataset, name: &str| {
        side.origin.is_some_and(|origin| origin.image.software.versions.contains_key(name))
    };
    let have_pins = [base, new]
        .iter()
        .all(|side| side.origin.is_some_and(|origin| !origin.image.software.versions.is_empty()));
    Properties::of_side(base).against(&Properties::of_side(new), |_, name| {
        have_pins && (is_pin_of(base, name) || is_pin_of(new, name))
    })
}

/// How one test was run.
pub(super) fn of_cases(base: (&Dataset, &Case), new: (&Dataset, &Case)) -> Vec<Difference> {
    let is_planned = |name: &str| {
        let plans = base.0.configuration(base.1).zip(new.0.configuration(new.1));
        plans.is_some_and(|(a, b)| a.env.contains_key(name) || b.env.contains_key(name))
    };
    let [before, now] = [Properties::of_case(base.0, base.1), Properties::of_case(new.0, new.1)];
    before.against(&now, |_, name| is_planned(name))
}

/// All the differences, and a warning for each that makes the sides unlike.
pub(super) fn between<'a>(
    base: &Dataset,
    new: &Dataset,
    pairs: impl Iterator<Item = (&'a Case<'a>, &'a Case<'a>)>,
) -> (Vec<Difference>, Vec<String>) {
    let mut found: IndexSet<_> = of_stacks(base, new).into_iter().collect();
    let mut warnings = IndexSet::new();
    for (own, other) in pairs {
        found.extend(of_cases((base, own), (new, other)));
        if !own.could_be(other) && own.subject.has_layout_of(&other.subject) {
            warnings.insert(format!(
                "{} ran with other arguments on each side, and was compared all the same",
                own.subject.benchmark
            ));
        }
    }
    for Difference { name, base, new, .. } in
        found.iter().filter(|each| each.kind == DifferenceKind::System)
    {
        warnings.insert(format!("the sides differ in {name}: {base} against {new}"));
    }
    for side in [base, new] {
        for ((_, name), values) in
            Properties::of_side(side).0.iter().filter(|each| each.1.len() > 1)
        {
            warnings.insert(format!(
                "{} mixes runs that differ in {name}: {}",
                side.name,
                list(values)
            ));
        }
    }
    found.sort_by_key(|difference| difference.kind);
    (found.into_iter().collect(), warnings.into_iter().collect())
}
