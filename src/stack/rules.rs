//! The compatibility rules, applied to a stack.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::catalogue::{Origin, components};
use super::resolved::Stack;
use crate::model::{Arch, Instance};
use crate::util::{Error, Result, Version, VersionRange, builtin, names};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    #[serde(default)]
    when: IndexMap<String, VersionRange>,
    #[serde(default)]
    from: IndexMap<String, Vec<Origin>>,
    #[serde(default)]
    instances: Vec<String>,
    base: Option<String>,
    arch: Option<Arch>,
    #[serde(default)]
    with: Vec<String>,
    #[serde(default)]
    needs: IndexMap<String, VersionRange>,
    wants: Option<String>,
    fix: Option<String>,
    wheel_fix: Option<String>,
    level: Level,
    why: String,
    source: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Error,
    Warning,
}

/// A pin that a rule of the level `error` refuses.
struct Conflict<'a> {
    name: &'a str,
    range: &'a VersionRange,
    fix: &'a str,
    problem: String,
}

impl Conflict<'_> {
    fn allows(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.range.contains(&version))
    }
}

impl Stack {
    /// The GPU architecture to compile for: the instance's own, or an earlier one that runs on it
    /// where this CUDA doesn't know that.
    pub fn compiled_sm(&self) -> Option<u32> {
        let cuda = self.pin("cuda").and_then(|pin| pin.version.as_ref());
        let lacks_sm_103 = cuda.is_some_and(|cuda| cuda.numbers() < [12, 9].as_slice());
        let sm = self.instance.as_ref()?.sm;
        Some(if sm == 103 && lacks_sm_103 { 100 } else { sm })
    }
}

/// Adds a conflict or a warning for each rule that the stack breaks. `host` has the versions that
/// are not components.
pub fn apply(stack: &mut Stack, host: [(&str, Option<Version>); 2]) -> Result<()> {
    let mut subjects: Vec<_> =
        components()?.iter().map(|component| component.name.as_str()).collect();
    subjects.extend(host.iter().map(|(name, _)| *name).chain(["sm"]));
    let sm = stack.instance.as_ref().map(sm_of).transpose()?;
    let pins = stack.pins.iter().map(|pin| (pin.component.name.as_str(), pin.version.clone()));
    let known =
        pins.chain(host).chain([("sm", sm)]).filter_map(|(name, version)| Some((name, version?)));
    let versions: BTreeMap<_, _> = known.collect();

    let rules = builtin::catalogue::<Rule>("rules.yaml")?;
    let mut conflicts: Vec<Conflict> = Vec::new();
    for rule in &rules {
        rule.check(&subjects).map_err(|error| error.context("rules.yaml"))?;
        let Some(reasons) = rule.reasons(stack, &versions) else { continue };
        let subject =
            if reasons.is_empty() { "the image".to_owned() } else { reasons.join(" with ") };
        let Rule { why, source, .. } = rule;
        if let Some(name) = rule.wants.as_ref().filter(|name| stack.pin(name).is_none()) {
            let hint = format!("set {name} to {}", rule.fix_for(None));
            let problem = format!("{subject} needs {name}: {why} ({source})");
            match rule.level {
                Level::Warning => stack.warnings.push(problem),
                Level::Error => stack.conflicts.push(Error::new(problem).hint(hint)),
            }
        }
        if rule.is_caution() {
            stack.warnings.push(format!("{subject}: {why} ({source})"));
        }
        for (name, range) in &rule.needs {
            let Some(version) =
                versions.get(name.as_str()).filter(|version| !range.contains(version))
            else {
                continue;
            };
            let fix = rule.fix_for(stack.pin(name).map(|pin| pin.origin));
            let version = spell(name, version);
            if rule.level == Level::Warning {
                stack.warnings.push(format!(
                    "{subject} is safer with {name} {fix} than {version}: {why} ({source})"
                ));
                continue;
            }
            let needed = spell(name, range);
            let problem =
                format!("{subject} needs {name} {needed}, not {version}: {why} ({source})");
            // Several rules can ask the same of one pin; the first one says enough.
            if !conflicts.iter().any(|earlier| earlier.name == name && earlier.fix == fix) {
                conflicts.push(Conflict { name, range, fix, problem });
            }
        }
    }
    for conflict in &conflicts {
        let Conflict { name, fix, problem, .. } = conflict;
        // Of several fixes for one pin, only the one that suits all of its rules is given.
        let rivals = || conflicts.iter().filter(|other| other.name == *name);
        let best = rivals().find(|best| rivals().all(|other| other.allows(best.fix)));
        let error = Error::new(problem.clone());
        if best.is_none_or(|best| best.fix == *fix) {
            stack.conflicts.push(error.hint(format!("set {name} to {fix}")));
        } else {
            stack.conflicts.push(error);
        }
    }
    Ok(())
}

fn sm_of(instance: &Instance) -> Result<Version> {
    instance.sm.to_string().parse()
}

/// A `Version` keeps no leading zero, and Ubuntu's releases have one.
fn spell(name: &str, versions: &impl ToString) -> String {
    let text = versions.to_string();
    if name == "ubuntu" { text.replace(".4", ".04") } else { text }
}

/// Refuses a node's driver that the rules don't allow for this CUDA or this instance type, and
/// returns the warnings about one that they allow.
pub fn check_driver(
    driver: &Version,
    cuda: Option<&Version>,
    instance: Option<&Instance>,
) -> Result<Vec<String>> {
    let sm = instance.map(sm_of).transpose()?;
    let mut warnings = Vec::new();
    for rule in builtin::catalogue::<Rule>("rules.yaml")? {
        let Some(range) = rule.needs.get("driver").filter(|range| !range.contains(driver)) else {
            continue;
        };
        let holds = |name: &str, version: Option<&Version>| {
            rule.when.get(name).zip(version).is_some_and(|(range, version)| range.contains(version))
        };
        let instance = instance.filter(|instance| rule.lists(instance) || holds("sm", sm.as_ref()));
        let (subject, alternative) = match (cuda.filter(|_| holds("cuda", cuda)), instance) {
            (Some(cuda), _) => (format!("CUDA {cuda}"), ", or use an image with an older CUDA"),
            (None, Some(instance)) => (instance.name.clone(), ""),
            (None, None) => continue,
        };
        let fix = rule.fix_for(None);
        if rule.level == Level::Error {
            return Err(Error::new(format!("{subject} needs driver {range}"))
                .hint(format!("install driver {fix} on the nodes{alternative}")));
        }
        warnings.push(format!("{subject} is safer with driver {fix}: {}", rule.why));
    }
    Ok(warnings)
}

impl Rule {
    /// A user's own catalogue can hold rules too.
    fn check(&self, subjects: &[&str]) -> Result<()> {
        let mut named =
            self.when.keys().chain(self.needs.keys()).chain(&self.with).chain(&self.wants);
        if let Some(stray) = named.find(|name| !subjects.contains(&name.as_str())) {
            return Err(names::unknown("component", stray, subjects));
        }
        let why = &self.why;
        if self.is_caution() && self.level == Level::Error {
            return Err(Error::new(format!("the rule `{why}` is an error, but asks for nothing"))
                .hint("give it `needs` or `wants`, or make it a warning"));
        }
        if !self.is_caution() && self.fix.is_none() {
            return Err(Error::new(format!("the rule `{why}` has no `fix`"))
                .hint("give a version that fits"));
        }
        Ok(())
    }

    /// Whether it warns of something that no other version changes.
    fn is_caution(&self) -> bool {
        self.needs.is_empty() && self.wants.is_none()
    }

    fn fix_for(&self, origin: Option<Origin>) -> &str {
        let wheel_fix = self.wheel_fix.as_deref().filter(|_| origin == Some(Origin::Wheel));
        wheel_fix.or(self.fix.as_deref()).unwrap_or_default()
    }

    fn lists(&self, instance: &Instance) -> bool {
        self.instances.iter().any(|pattern| WildMatch::new(pattern).matches(&instance.name))
    }

    /// What in the stack makes this rule apply, if it does.
    fn reasons(&self, stack: &Stack, versions: &BTreeMap<&str, Version>) -> Option<Vec<String>> {
        let instance = stack.instance.as_ref().map(|instance| &instance.name);
        let mut reasons = Vec::new();
        for name in &self.with {
            reasons.push(stack.pin(name)?.component.name.clone());
        }
        for (name, range) in &self.when {
            let version = versions.get(name.as_str()).filter(|version| range.contains(version))?;
            if name == "sm" {
                reasons.push(format!("{} (sm_{version})", instance?));
            } else if !self.needs.contains_key(name) && !self.from.contains_key(name) {
                reasons.push(format!("{name} {}", spell(name, version)));
            }
        }
        for (name, origins) in &self.from {
            let pin = stack.pin(name).filter(|pin| origins.contains(&pin.origin))?;
            let version = pin.version.as_ref().filter(|_| !self.needs.contains_key(name));
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            reasons.push(format!("{name}{version} from {}", pin.origin.name()));
        }
        if !self.instances.is_empty() {
            reasons.push(stack.instance.as_ref().filter(|listed| self.lists(listed))?.name.clone());
        }
        if let Some(pattern) = &self.base {
            let is_base = WildMatch::new(pattern).matches(&stack.base);
            reasons.push(is_base.then(|| format!("the base image {}", stack.base))?);
        }
        if let Some(arch) = self.arch {
            reasons.push(
                (arch == stack.arch)
                    .then(|| instance.map_or(arch.name(), String::as_str).to_owned())?,
            );
        }
        Some(reasons)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::stack::instance::find_instance;
    use crate::stack::resolve::read_stack;
    use crate::util::yaml;

    #[test]
    fn a_b300_gets_the_code_of_a_b200_from_a_cuda_that_does_not_know_it() {
        let compiled_sm = |profile: &str| {
            let root = yaml::parse_built_in("p", profile, Path::new("/")).unwrap();
            read_stack(&root, &[]).unwrap().compiled_sm()
        };
        assert_eq!(compiled_sm("instance: p6-b300.48xlarge\nversions: {cuda: 12.8.1}"), Some(100));
        assert_eq!(compiled_sm("instance: p6-b300.48xlarge\nversions: {cuda: 12.9.0}"), Some(103));
        assert_eq!(compiled_sm("instance: g7e.48xlarge\nversions: {cuda: 12.8.1}"), Some(120));
        assert_eq!(compiled_sm("versions: {cuda: 12.8.1}"), None);
    }

    #[test]
    fn a_driver_too_old_for_the_gpu_is_refused_and_one_below_the_minimum_is_named() {
        let instance = find_instance("p6-b300.48xlarge").unwrap();
        let check = |driver: &str| check_driver(&driver.parse().unwrap(), None, Some(&instance));
        assert!(check("550.90.07").unwrap_err().to_string().contains("needs driver 570"));
        assert!(check("570.172.08").unwrap()[0].contains("safer with driver 580"));
        assert!(check("580.95.05").unwrap().is_empty());
    }
}
