//! The stacks between two profiles: the first, with some of the second's pins.

use std::path::Path;

use super::profile::Profile;
use super::{Additions, Origin, Stack, components, resolve};
use crate::config::builtin::Kind;
use crate::config::{Error, Result, files};

/// What is not a component, but can differ too.
const BASE: &str = "base";
const ADDITIONS: &str = "additions";

pub struct Change {
    pub name: &'static str,
    pub good: String,
    pub bad: String,
}

pub struct Between {
    profiles: [Profile; 2],
    /// The two profiles' own, held to their lock files.
    pub ends: [Stack; 2],
    pub changes: Vec<Change>,
}

impl Between {
    pub fn new(good: &str, bad: &str) -> Result<Self> {
        let read = |name| Profile::read(&Kind::Profile.open(name, Path::new("."))?, &[]);
        let profiles = [read(good)?, read(bad)?];
        let [good, bad] =
            profiles.clone().map(|profile| resolve::resolve(profile)?.checked(false)?.locked());
        let ends = [good?, bad?];
        if ends[0].instance != ends[1].instance || ends[0].arch != ends[1].arch {
            return Err(Error::new("the two profiles are for different instances")
                .hint("give both the same `instance`"));
        }
        let mut changes = Vec::new();
        let change =
            |name, [good, bad]: [String; 2]| (good != bad).then_some(Change { name, good, bad });
        for component in components()? {
            let pins = [0, 1].map(|at| describe(&profiles[at], &ends[at], &component.name));
            changes.extend(change(&component.name, pins));
        }
        // NVIDIA's base image follows from the CUDA pin, and is no change of its own.
        if changes.iter().all(|change| change.name != "cuda") {
            changes.extend(change(BASE, ends.each_ref().map(|stack| stack.base.clone())));
        }
        let [good, bad] = ends.each_ref().map(|stack| describe_additions(&stack.additions));
        changes.extend(change(ADDITIONS, [good?, bad?]));
        Ok(Self { profiles, ends, changes })
    }

    /// With the changes for which `is_taken` holds. An error if those don't go together.
    pub fn stack(&self, is_taken: impl Fn(usize) -> bool) -> Result<Stack> {
        let (mut mixed, bad) = (self.profiles[0].clone(), &self.profiles[1]);
        let taken = self.changes.iter().enumerate().filter(|(at, _)| is_taken(*at));
        let names = Vec::from_iter(taken.map(|(_, change)| change.name));
        for name in &names {
            match (*name, bad.pins.get(*name)) {
                (ADDITIONS, _) => mixed.additions = bad.additions.clone(),
                (_, Some(wish)) => _ = mixed.pins.insert((*name).to_owned(), wish.clone()),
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
            let known = locked().find(|own| own.location == download.location);
            download.sha256 = download.sha256.take().or(known.and_then(|own| own.sha256.clone()));
        }
    }
}

fn describe(profile: &Profile, stack: &Stack, component: &str) -> String {
    let Some(pin) = stack.pin(component) else { return "none".to_owned() };
    // What comes with another component changes with that one.
    let version = pin.version.as_ref().filter(|_| pin.origin != Origin::Bundled);
    let origin = (pin.component.origins.keys().next() != Some(&pin.origin))
        .then(|| pin.origin.name().to_owned());
    let words = [version.map(ToString::to_string), origin, profile.pins[component].url.clone()];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}

fn describe_additions(additions: &Additions) -> Result<String> {
    let digest = |bytes: &[u8]| files::sha256(bytes)[..8].to_owned();
    let mut words = additions.packages.clone();
    words.extend(additions.env.iter().map(|(name, value)| format!("{name}={value}")));
    words.extend(
        additions.fragments.iter().map(|text| format!("fragment@{}", digest(text.as_bytes()))),
    );
    let files = additions.read_files()?;
    words.extend(
        files.iter().map(|file| format!("{}@{}", file.path.display(), digest(&file.contents))),
    );
    Ok(if words.is_empty() { "none".to_owned() } else { words.join(" ") })
}
