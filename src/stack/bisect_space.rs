//! The stacks between two profiles: the first, with some of the second's pins.

use std::path::Path;

use super::additions::Additions;
use super::catalogue::{Origin, components};
use super::profile::Profile;
use super::resolve;
use super::resolved::{Authority, Pin, Stack, split_query, with_query};
use super::source::Source;
use crate::model::PinChange;
use crate::util::builtin::FileKind;
use crate::util::variables::{HIDDEN, is_library_setting};
use crate::util::{Error, Result, Version, files, names};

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

/// A stack in which one component is at a release between its two pins.
pub struct ReleaseStack {
    /// That pin, in the words of a `PinChange`.
    pub pin: String,
    /// An error if the rules forbid it.
    pub stack: Result<Stack>,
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
        // The base image holds CUDA, and so changes with that pin.
        let bases = ends.each_ref().map(describe_base);
        match changes.iter_mut().find(|change| change.name == "cuda") {
            None => changes.extend(change(BASE, bases)),
            Some(cuda) => {
                let named = profiles.each_ref().map(|it| (&it.base, &it.runtime_base, &it.ubuntu));
                if named[0] != named[1] {
                    cuda.good = format!("{} on {}", cuda.good, bases[0].shown);
                    cuda.bad = format!("{} on {}", cuda.bad, bases[1].shown);
                }
            }
        }
        let [good, bad] = ends.each_ref().map(|stack| describe_additions(&stack.additions));
        changes.extend(change(ADDITIONS, [good?, bad?]));
        Ok(Self { profiles, profile_names, ends, changes })
    }

    /// With the changes for which `is_taken` holds. An error if those don't go together.
    pub fn stack(&self, is_taken: impl Fn(usize) -> bool) -> Result<Stack> {
        self.complete(self.mix(is_taken))
    }

    /// The same with each release of one changed component, from the good pin to the bad one.
    ///
    /// They are built as the bad pin is. If the two pins differ in more than their release, the
    /// first or the last has a pin's own version, and so tells that difference from the release.
    pub fn releases(
        &self,
        is_taken: impl Fn(usize) -> bool,
        change: &PinChange,
    ) -> Vec<ReleaseStack> {
        let pins = self.ends.each_ref().map(|end| end.pin(change.name));
        let [Some(good), Some(bad)] = pins else { return Vec::new() };
        let ends = good.version.as_ref().zip(bad.version.as_ref());
        let Some((from, to)) = ends.filter(|_| bad.origin.is_downloaded()) else {
            return Vec::new();
        };
        let way = from.compare(to);
        let releases = bad.component.releases.iter();
        let mut versions =
            Vec::from_iter(releases.filter(|it| from.compare(it) == way && it.compare(to) == way));
        if way.is_gt() {
            versions.reverse();
        }
        versions.insert(0, from);
        versions.push(to);
        versions.dedup_by(|a, b| a.compare(b).is_eq());
        let as_release = Source { checkout: None, ..bad.source.clone() };
        let has_url = self.profiles.each_ref().map(|it| it.pins[change.name].url.is_some());
        let is_built_alike =
            good.origin == bad.origin && good.source.changes() == as_release.changes();
        let is_end = |version: &Version| {
            version.compare(from).is_eq() && is_built_alike && !has_url[0]
                || version.compare(to).is_eq() && bad.source.checkout.is_none() && !has_url[1]
        };
        let mixed = self.mix(is_taken);
        let with_release = |version: &Version| {
            let mut profile = mixed.clone();
            profile.name = format!("{}-{}", mixed.name, names::slug(&version.to_string()));
            let spec = profile.pins.get_mut(change.name).expect("the change is taken");
            spec.set_release(version.clone());
            let version = Some(version.with_suffix(None));
            let pin = Pin { version, source: spec.source.clone(), ..bad.clone() };
            ReleaseStack { pin: describe_pin(&pin, None).shown, stack: self.complete(profile) }
        };
        versions.into_iter().filter(|version| !is_end(version)).map(with_release).collect()
    }

    fn mix(&self, is_taken: impl Fn(usize) -> bool) -> Profile {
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
                mixed.runtime_base = bad.runtime_base.clone();
            }
        }
        // Two ends may have locked one branch at different commits.
        for (name, spec) in &mut mixed.pins {
            let end = &self.ends[usize::from(names.contains(&name.as_str()))];
            spec.source = end.pin(name).map(|pin| pin.source.clone()).unwrap_or_default();
        }
        mixed.parent_locks.clear();
        mixed.name = format!("with-{}", names.join("-and-"));
        mixed
    }

    fn complete(&self, mixed: Profile) -> Result<Stack> {
        let mut stack = resolve::resolve(mixed)?.checked(false)?;
        self.carry_locks(&mut stack);
        Ok(stack)
    }

    fn carry_locks(&self, stack: &mut Stack) {
        if let Some(end) = self.ends.iter().find(|end| end.base == stack.base) {
            (stack.base_digest, stack.base_id) = (end.base_digest.clone(), end.base_id.clone());
        }
        if let Some(runtime) = &stack.runtime_base {
            let mut known = self.ends.iter().filter_map(|end| end.runtime_base.as_ref());
            let known = known.find(|known| known.name == runtime.name).unwrap_or(runtime);
            stack.runtime_base = Some(known.clone());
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
    let runtime = stack.runtime_base.iter().filter(|it| it.is_named).map(|it| it.name.clone());
    Description::new([stack.base.clone()].into_iter().chain(runtime).collect(), Vec::new())
}

fn describe(profile: &Profile, stack: &Stack, component: &str) -> Description {
    let Some(pin) = stack.pin(component) else { return Description::new(Vec::new(), Vec::new()) };
    describe_pin(pin, profile.pins[component].url.as_deref())
}

fn describe_pin(pin: &Pin, url: Option<&str>) -> Description {
    // What comes with another component changes with that one.
    let version = pin.version.as_ref().filter(|_| pin.origin != Origin::Bundled);
    let origin =
        (pin.component.default_origin() != pin.origin).then(|| pin.origin.name().to_owned());
    let url = url.map(split_query);
    let shown_url =
        url.map(|(location, query)| with_query(location.to_owned(), query.and(Some(HIDDEN))));
    let changes = pin.source.changes().map(|changes| format!("with {changes}"));
    let words =
        [version.map(ToString::to_string), origin, shown_url, changes].into_iter().flatten();
    Description::new(words.collect(), Vec::from_iter(url.and_then(|url| url.1).map(str::to_owned)))
}

fn describe_additions(additions: &Additions) -> Result<Description> {
    let digest = |bytes: &[u8]| files::sha256(bytes)[..8].to_owned();
    let mut words = additions.packages.clone();
    words.extend(additions.compilers.then(|| "compilers".to_owned()));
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
