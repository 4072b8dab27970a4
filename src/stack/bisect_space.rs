//! The stacks between two profiles: the first, with some of the second's pins.

use std::path::Path;

use super::additions::Additions;
use super::catalogue::{Origin, components};
use super::profile::Profile;
use super::resolve;
use super::resolved::{Authority, Stack, split_query, with_query};
use crate::model::PinChange;
use crate::util::builtin::FileKind;
use crate::util::variables::{HIDDEN, is_library_setting};
use crate::util::{Error, Result, files};

/// What is not a component, but can differ too.
const BASE: &str = "base";
const ADDITIONS: &str = "additions";

pub struct BisectSpace {
    profiles: [Profile; 2],
    /// Their paths or built-in names, as they were typed.
    pub profile_names: [String; 2],
    /// The two profiles' own, held to their lock files.
    pub ends: [Stack; 2],
    pub changes: Vec<PinChange>,
}

impl BisectSpace {
    pub fn new(good: &str, bad: &str) -> Result<Self> {
        let profile_names = [good, bad].map(str::to_owned);
        let read = |name| Profile::read(&FileKind::Profile.open(name, Path::new("."))?, &[]);
        let profiles = [read(good)?, read(bad)?];
        let [good, bad] =
            profiles.clone().map(|profile| resolve::resolve(profile)?.checked(false)?.locked());
        let ends = [good?, bad?];
        if ends[0].instance != ends[1].instance || ends[0].arch != ends[1].arch {
            return Err(Error::new("the two profiles are for different instances")
                .hint("give both the same `instance`"));
        }
        let mut changes = Vec::new();
        let change = |name, [good, bad]: [Description; 2]| {
            (good != bad).then_some(PinChange { name, good: good.shown, bad: bad.shown })
        };
        for component in components()? {
            let pins = [0, 1].map(|at| describe(&profiles[at], &ends[at], &component.name));
            changes.extend(change(&component.name, pins));
        }
        // NVIDIA's base image follows from the CUDA pin, and is no change of its own.
        if changes.iter().all(|change| change.name != "cuda") {
            changes.extend(change(BASE, ends.each_ref().map(describe_base)));
        }
        let [good, bad] = ends.each_ref().map(|stack| describe_additions(&stack.additions));
        changes.extend(change(ADDITIONS, [good?, bad?]));
        Ok(Self { profiles, profile_names, ends, changes })
    }

    /// With the changes for which `is_taken` holds. An error if those don't go together.
    pub fn stack(&self, is_taken: impl Fn(usize) -> bool) -> Result<Stack> {
        let (mut mixed, bad) = (self.profiles[0].clone(), &self.profiles[1]);
        let taken = self.changes.iter().enumerate().filter(|(at, _)| is_taken(*at));
        let names = Vec::from_iter(taken.map(|(_, change)| change.name));
        for name in &names {
            match (*name, bad.pins.get(*name)) {
                (ADDITIONS, _) => mixed.additions = bad.additions.clone(),
                (_, Some(spec)) => _ = mixed.pins.insert((*name).to_owned(), spec.clone()),
                (_, None) => _ = mixed.pins.remove(*name),
            }
            if [BASE, "cuda"].contains(name) {
                (mixed.base, mixed.ubuntu) = (bad.base.clone(), bad.ubuntu.clone());
            }
        }
        mixed.name = format!("with-{}", names.join("-and-"));
        let mut stack = resolve::resolve(mixed)?.checked(false)?;
        self.carry_locks(&mut stack);
        Ok(stack)
    }

    fn carry_locks(&self, stack: &mut Stack) {
        if let Some(end) = self.ends.iter().find(|end| end.base == stack.base) {
            (stack.base_digest, stack.base_id) = (end.base_digest.clone(), end.base_id.clone());
        }
        let locked =
            || self.ends.iter().flat_map(|end| &end.pins).filter_map(|pin| pin.download.as_ref());
        for download in stack.pins.iter_mut().filter_map(|pin| pin.download.as_mut()) {
            let known = locked().find(|locked| locked.url() == download.url());
            if let Some(known) = known.filter(|_| download.checksum_from == Authority::Catalogue) {
                (download.sha256, download.checksum_from) =
                    (known.sha256.clone(), known.checksum_from);
            }
        }
    }
}

/// One part of a profile in words, and what those leave out because it may be a secret.
#[derive(PartialEq)]
struct Description {
    shown: String,
    hidden: Vec<String>,
}

impl Description {
    fn new(words: Vec<String>, hidden: Vec<String>) -> Self {
        Self { shown: if words.is_empty() { "none".to_owned() } else { words.join(" ") }, hidden }
    }
}

fn describe_base(stack: &Stack) -> Description {
    Description::new(vec![stack.base.clone()], Vec::new())
}

fn describe(profile: &Profile, stack: &Stack, component: &str) -> Description {
    let Some(pin) = stack.pin(component) else { return Description::new(Vec::new(), Vec::new()) };
    // What comes with another component changes with that one.
    let version = pin.version.as_ref().filter(|_| pin.origin != Origin::Bundled);
    let origin =
        (pin.component.default_origin() != pin.origin).then(|| pin.origin.name().to_owned());
    let url = profile.pins[component].url.as_deref().map(split_query);
    let shown_url =
        url.map(|(location, query)| with_query(location.to_owned(), query.and(Some(HIDDEN))));
    let words = [version.map(ToString::to_string), origin, shown_url].into_iter().flatten();
    Description::new(words.collect(), Vec::from_iter(url.and_then(|url| url.1).map(str::to_owned)))
}

fn describe_additions(additions: &Additions) -> Result<Description> {
    let digest = |bytes: &[u8]| files::sha256(bytes)[..8].to_owned();
    let mut words = additions.packages.clone();
    words.extend(additions.env.iter().map(|(name, value)| {
        format!("{name}={}", if is_library_setting(name) { value } else { HIDDEN })
    }));
    words.extend(
        additions.fragments.iter().map(|text| format!("fragment@{}", digest(text.as_bytes()))),
    );
    let files = additions.read_files()?;
    words.extend(
        files.iter().map(|file| format!("{}@{}", file.path.display(), digest(&file.contents))),
    );
    Ok(Description::new(words, additions.env.values().cloned().collect()))
}
