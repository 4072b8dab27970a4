//! What differs between two sides, besides their figures.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::{Case, JudgedTest, Side};
use crate::config::text;
use crate::config::variables::HIDDEN;
use crate::store::HOST_VERSIONS;

const UNSET: &str = "(none)";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Difference {
    pub kind: Kind,
    pub name: String,
    pub base: String,
    pub new: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Pin,
    Setting,
    /// Not of the stack under test, so it spoils the comparison.
    System,
}

/// Each property with its values, of which runs that belong together have one.
#[derive(Default)]
struct Properties(BTreeMap<(Kind, String), BTreeSet<Property>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Property {
    value: String,
    /// The same, without what may be a secret.
    shown: String,
}

impl Properties {
    fn add(&mut self, kind: Kind, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add_shown_as(kind, name, &value.to_string(), &value.to_string());
        }
    }

    fn add_shown_as(&mut self, kind: Kind, name: &str, value: &str, shown: &str) {
        let property = Property { value: value.to_owned(), shown: shown.to_owned() };
        self.0.entry((kind, name.to_owned())).or_default().insert(property);
    }

    fn of_side(side: &Side) -> Self {
        let mut all = Self::default();
        let pins = side.origin.map(|(_, image)| &image.software.versions);
        for (name, version) in pins.into_iter().flatten() {
            all.add(Kind::Pin, name, Some(version));
        }
        all.add(Kind::System, "instance", side.instance().map(|instance| &instance.name));
        let facts = side.usable_runs().map(|run| (&run.facts.gpu, &run.facts.versions));
        for (gpu, versions) in IndexSet::<_>::from_iter(facts) {
            all.add(Kind::System, "GPU", gpu.as_ref());
            for (name, version) in versions {
                let is_pinned = pins.is_some_and(|pins| pins.contains_key(name));
                let kind = if HOST_VERSIONS.contains(&&**name) { Kind::System } else { Kind::Pin };
                all.add(kind, name, Some(version).filter(|_| !is_pinned));
            }
        }
        all
    }

    fn of_case(side: &Side, case: &Case) -> Self {
        let mut all = Self::default();
        all.add(
            Kind::System,
            "placement",
            case.subject.placement.map(|placement| placement.name()),
        );
        for run in case.usable.iter().chain(&case.failed) {
            all.add(Kind::System, "transport", run.facts.transport.as_ref());
        }
        for (name, value) in &case.any_run().facts.arguments {
            all.add(Kind::Setting, name, Some(value));
        }
        let Some((configuration, (folder, _))) = side.configuration(case).zip(side.origin) else {
            return all;
        };
        let flags = configuration.command[1..].join(" ");
        all.add_shown_as(Kind::Setting, "flags", &flags, &folder.secrets().hide_in(&flags));
        for (name, value) in configuration.variables() {
            let shown = if configuration.shows(name) { value } else { HIDDEN };
            all.add_shown_as(Kind::Setting, name, value, shown);
        }
        all
    }

    /// `is_stated` tells the properties whose absence is a fact, and not a gap in a log.
    fn against(&self, new: &Self, is_stated: impl Fn(Kind, &str) -> bool) -> Vec<Difference> {
        let keys: BTreeSet<_> = self.0.keys().chain(new.0.keys()).collect();
        let differ = |key: &(Kind, String)| {
            let [base, new] = [self, new].map(|side| side.0.get(key));
            let shown = |values: Option<&BTreeSet<Property>>| {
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

fn list(values: &BTreeSet<Property>) -> String {
    Vec::from_iter(values.iter().map(|own| own.shown.as_str())).join(", ")
}

/// The pins, and the hardware under them.
pub(super) fn of_stacks(base: &Side, new: &Side) -> Vec<Difference> {
    let is_pin_of = |side: &Side, name: &str| {
        side.origin.is_some_and(|(_, image)| image.software.versions.contains_key(name))
    };
    let have_pins = [base, new]
        .iter()
        .all(|side| side.origin.is_some_and(|(_, image)| !image.software.versions.is_empty()));
    Properties::of_side(base).against(&Properties::of_side(new), |_, name| {
        have_pins && (is_pin_of(base, name) || is_pin_of(new, name))
    })
}

/// How one test was run.
pub(super) fn of_cases(base: (&Side, &Case), new: (&Side, &Case)) -> Vec<Difference> {
    let is_planned = |name: &str| {
        let plans = base.0.configuration(base.1).zip(new.0.configuration(new.1));
        let mut env = plans.into_iter().flat_map(|(a, b)| a.env.iter().chain(&b.env));
        env.any(|pair| pair.split('=').next() == Some(name))
    };
    let [before, now] = [Properties::of_case(base.0, base.1), Properties::of_case(new.0, new.1)];
    before.against(&now, |_, name| is_planned(name))
}

/// All the differences, and a warning for each that makes the sides unlike.
pub(super) fn between(
    base: &Side,
    new: &Side,
    tests: &[JudgedTest],
) -> (Vec<Difference>, Vec<String>) {
    let mut found: IndexSet<_> = of_stacks(base, new).into_iter().collect();
    let mut warnings = IndexSet::new();
    for (own, other) in tests.iter().filter_map(|test| Some((test.base, test.new?))) {
        found.extend(of_cases((base, own), (new, other)));
        if !own.could_be(other) && own.subject.has_layout_of(&other.subject) {
            warnings.insert(format!(
                "{} ran with other arguments on each side, and was compared all the same",
                own.subject.benchmark
            ));
        }
    }
    for Difference { name, base, new, .. } in found.iter().filter(|each| each.kind == Kind::System)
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
