//! Completing a profile into a stack: exact versions, downloads, the base image, and the checks.

use std::path::Path;

use super::catalogue::{Component, Origin, Releases, components};
use super::pin_spec::PinSpec;
use super::profile::{Override, Profile};
use super::resolved::{Authority, BaseImage, Download, Pin, Stack, split_query};
use super::rules;
use crate::model::Arch;
use crate::util::builtin::FileKind;
use crate::util::yaml::Node;
use crate::util::{Error, Result, Version};

const DEFAULT_UBUNTU: &str = "22.04";

/// The stack of the profile at the path `profile` in `folder`, or of that built-in name.
pub fn load_stack(profile: &str, folder: &Path, overrides: &[Override]) -> Result<Stack> {
    read_stack(&FileKind::Profile.open(profile, folder)?, overrides)
}

pub fn read_stack(root: &Node, overrides: &[Override]) -> Result<Stack> {
    resolve(Profile::read(root, overrides)?)
}

pub fn resolve(mut profile: Profile) -> Result<Stack> {
    let mut stack = Stack {
        name: std::mem::take(&mut profile.name),
        description: std::mem::take(&mut profile.description),
        base: String::new(),
        base_digest: None,
        base_id: None,
        runtime_base: None,
        arch: arch_of(&profile)?,
        warnings: profile.instance.iter().filter_map(|instance| instance.caveat()).collect(),
        instance: profile.instance.take(),
        pins: Vec::new(),
        additions: std::mem::take(&mut profile.additions),
        mirror: std::mem::take(&mut profile.mirror),
        lock_path: std::mem::take(&mut profile.lock_path),
        parent_locks: std::mem::take(&mut profile.parent_locks),
        profile_id: std::mem::take(&mut profile.id),
        conflicts: Vec::new(),
        has_overrides: profile.has_overrides,
    };
    let releases = Releases::load()?;
    for component in components()? {
        if let Some(spec) = profile.pins.get(&component.name) {
            let locate = |error| spec.node.iter().fold(error, |error, node| node.locate(error));
            let pin = pin(component, spec, &mut stack, &releases).map_err(locate)?;
            stack.pins.push(pin);
        }
    }
    let ubuntu = profile.ubuntu.as_deref().or(profile.base.is_none().then_some(DEFAULT_UBUNTU));
    let cuda = stack
        .pin("cuda")
        .filter(|pin| pin.origin == Origin::Base)
        .and_then(|pin| pin.version.as_ref());
    let release = ubuntu.unwrap_or(DEFAULT_UBUNTU);
    let of_nvidia = |kind: &str| {
        let cuda = cuda.filter(|_| profile.base.is_none())?;
        Some(format!("nvcr.io/nvidia/cuda:{cuda}-{kind}-ubuntu{release}"))
    };
    let base = profile.base.clone().or(of_nvidia("devel")).unwrap_or(format!("ubuntu:{release}"));
    let runtime = profile.runtime_base.clone().or(of_nvidia("runtime"));
    let is_named = profile.runtime_base.is_some();
    stack.runtime_base = runtime
        .filter(|name| !stack.additions.compilers && *name != base)
        .map(|name| BaseImage { name, digest: None, id: None, is_named });
    stack.base = base;

    check_cuda_bases(&mut stack);
    let host = [("driver", profile.driver), ("ubuntu", ubuntu.map(str::parse).transpose()?)];
    rules::apply(&mut stack, host)?;
    Ok(stack)
}

fn arch_of(profile: &Profile) -> Result<Arch> {
    match (&profile.instance, profile.arch) {
        (Some(instance), Some(arch)) if instance.arch != arch => {
            let message = format!(
                "{} has {} CPUs, but `arch` is {}",
                instance.name,
                instance.arch.name(),
                arch.name()
            );
            Err(Error::new(message).hint("remove `arch`: the instance sets it"))
        }
        (Some(instance), _) => Ok(instance.arch),
        (None, arch) => Ok(arch.unwrap_or_else(Arch::of_this_host)),
    }
}

/// `stack` holds the components that are built before this one.
fn pin(
    component: &'static Component,
    spec: &PinSpec,
    stack: &mut Stack,
    releases: &Releases,
) -> Result<Pin> {
    let name = &component.name;
    let origin = spec.origin.unwrap_or(component.default_origin());
    check_needs(component, origin, stack)?;
    let mut version = spec
        .version
        .as_ref()
        .map(|version| complete(component, origin, version, stack))
        .transpose()?;
    if origin == Origin::Bundled {
        version = bundled(component, version, stack, releases);
    }
    let is_changed = spec.source.is_changed();
    if is_changed && version.is_none() && component.origins.contains_key(&Origin::Bundled) {
        let bundled = bundled(component, None, stack, releases);
        version =
            bundled.map(|version| complete(component, origin, &version, stack)).transpose()?;
    }
    if let Some(changes) = &spec.dropped {
        stack
            .warnings
            .push(format!("{name} is from {}, and so without its {changes}", origin.name()));
    }
    let is_newer = |version: &&Version| {
        version.compare(&component.newest).is_gt()
            && !version.numbers().starts_with(component.newest.numbers())
    };
    if let Some(version) = version.as_ref().filter(is_newer) {
        let newest = &component.newest;
        stack.warnings.push(format!("{name} {version} is newer than the catalogue's newest, {newest}, so its recipe and rules are unconfirmed"));
    }
    let lacks_version = || {
        let newest = &component.newest;
        Error::new(format!("{name} needs a version")).hint(match is_changed {
            true => {
                format!("add the release that the code is nearest to, as in `version: {newest}`")
            }
            false => format!("write `{name}: {newest}`"),
        })
    };
    let source = spec.source.clone();
    if !origin.is_downloaded() {
        if spec.url.is_some() || spec.sha256.is_some() {
            return Err(Error::new(format!(
                "{name} is not downloaded when it is from {}",
                origin.name()
            ))
            .hint("remove `url` and `sha256`"));
        }
        if version.is_none() && component.default_origin() == origin {
            return Err(lacks_version());
        }
        return Ok(Pin { component, version, origin, download: None, source });
    }

    let version = version.ok_or_else(lacks_version)?;
    if source.checkout.is_some() {
        return Ok(Pin { component, version: Some(version), origin, download: None, source });
    }
    let cuda =
        stack.pin("cuda").and_then(|pin| pin.version.as_ref()).unwrap_or(&version).leading(1);
    let default = releases.location(name, origin, &version).map(|location| {
        location
            .replace("{version}", &version.to_string())
            .replace("{number}", &version.with_suffix(None).to_string())
            .replace("{cuda}", &cuda)
            .replace("{arch}", stack.arch.name())
            .replace("{platform}", stack.arch.nvidia_platform())
    });
    let unknown =
        || Error::new(format!("no download is known for {name} {version}")).hint("give it a `url`");
    let url = spec.url.clone().or(default).ok_or_else(unknown)?;
    let (location, query) = split_query(&url);
    let download = Download {
        location: location.to_owned(),
        query: query.map(str::to_owned),
        sha256: spec.sha256.clone().or(releases.checksum(&url, stack.arch)?),
        has_own_url: spec.url.is_some(),
        checksum_from: if spec.sha256.is_some() {
            Authority::Profile
        } else {
            Authority::Catalogue
        },
    };
    Ok(Pin { component, version: Some(version), origin, download: Some(download), source })
}

fn check_needs(component: &Component, origin: Origin, stack: &Stack) -> Result<()> {
    let subject = format!("{} from {}", component.name, origin.name());
    for need in &component.origins[&origin] {
        let pin = stack.pin(&need.component);
        let is_met = pin.is_some_and(|pin| need.origin.is_none_or(|origin| origin == pin.origin));
        if !is_met {
            let hint =
                format!("add {need} under `versions`, or write `{}: none` there", component.name);
            return Err(Error::new(format!("{subject} needs {need}")).hint(hint));
        }
        if need.origin.is_some() && origin == Origin::Source && stack.instance.is_none() {
            let message =
                format!("{subject} is compiled for one kind of GPU, and the profile names none");
            return Err(
                Error::new(message).hint("add the instance type, as in `instance: p5.48xlarge`")
            );
        }
    }
    Ok(())
}

/// The version as its release is named: all of its numbers, and a suffix only on source releases.
fn complete(
    component: &Component,
    origin: Origin,
    version: &Version,
    stack: &mut Stack,
) -> Result<Version> {
    let Component { name, numbers, newest, .. } = component;
    let missing = numbers.saturating_sub(version.numbers().len());
    if missing > 0 && component.exact {
        return Err(Error::new(format!("{name} {version} is not one release"))
            .hint(format!("give all {numbers} numbers, as in {newest}")));
    }
    // GDRCopy's 2.5.0 is tagged v2.5.
    let kept = if version.numbers().get(*numbers..) == Some(&[0]) { *numbers } else { usize::MAX };
    let whole: Version = format!("{}{}", version.leading(kept), ".0".repeat(missing)).parse()?;
    if missing > 0 {
        stack.warnings.push(format!("{name} {version} is taken as {whole}"));
    }
    let suffix =
        version.suffix().or(component.default_suffix(&whole)).filter(|_| origin == Origin::Source);
    Ok(whole.with_suffix(suffix))
}

fn bundled(
    component: &Component,
    expected: Option<Version>,
    stack: &mut Stack,
    releases: &Releases,
) -> Option<Version> {
    let efa = stack.pin("efa")?.version.clone()?;
    let known = releases.bundled_plugin(&efa);
    if let (Some(expected), Some(known)) = (&expected, known)
        && expected.compare(known).is_ne()
    {
        let name = &component.name;
        let conflict = Error::new(format!("efa {efa} bundles {name} {known}, not {expected}"));
        stack.conflicts.push(
            conflict
                .hint(format!("set {name} to `bundled`, or build {expected} with `from: source`")),
        );
    }
    expected.or(known.cloned())
}

/// NVIDIA's image names say which CUDA they hold, and how much of it.
fn check_cuda_bases(stack: &mut Stack) {
    let cuda = stack.pin("cuda").filter(|pin| pin.origin == Origin::Base);
    let Some(pinned) = cuda.and_then(|pin| pin.version.clone()) else { return };
    let runtime = stack.runtime_base.iter().map(|base| (&base.name, false));
    for (base, must_compile) in [(&stack.base, true)].into_iter().chain(runtime) {
        let Some((_, tag)) = base.split_once("nvidia/cuda:") else { continue };
        let tagged = tag.split('-').next().and_then(|number| number.parse::<Version>().ok());
        let mut refuse = |problem: &str, hint: &str| {
            stack.conflicts.push(Error::new(format!("the base image {base} {problem}")).hint(hint))
        };
        if tagged.is_some_and(|tagged| tagged.leading(2) != pinned.leading(2)) {
            refuse(&format!("doesn't hold cuda {pinned}"), "set cuda to the base image's version");
        }
        if must_compile && (tag.contains("-runtime") || tag.contains("-base")) {
            refuse("has no compiler or headers", "use its -devel- image");
        } else if tag.contains("-base") {
            refuse("has none of CUDA's libraries but the runtime", "use its -runtime- image");
        }
    }
}
