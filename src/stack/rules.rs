//! The compatibility rules, applied to a stack.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Deserialize;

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
    arch: Option<Arch>,
    #[serde(default)]
    with: Vec<String>,
    #[serde(default)]
    needs: IndexMap<String, VersionRange>,
    wants: Option<String>,
    fix: String,
    level: Level,
    why: String,
    source: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
}

/// Adds a conflict or a warning for each rule that the stack breaks. `host` has the versions that
/// are not components.
pub fn apply(stack: &mut Stack, host: [(&str, Option<Version>); 2]) -> Result<()> {
    let mut subjects: Vec<_> =
        components()?.iter().map(|component| component.name.as_str()).collect();
    subjects.extend(host.iter().map(|(name, _)| *name).chain(["sm"]));
    let sm = stack.instance.as_ref().map(|instance| instance.sm.to_string().parse()).transpose()?;
    let pins = stack.pins.iter().map(|pin| (pin.component.name.as_str(), pin.version.clone()));
    let known =
        pins.chain(host).chain([("sm", sm)]).filter_map(|(name, version)| Some((name, version?)));
    let versions: BTreeMap<_, _> = known.collect();

    // Several rules can ask the same of one pin; the first one says enough.
    let mut reported = Vec::new();
    for rule in builtin::catalogue::<Rule>("rules.yaml")? {
        if let Some(stray) = rule
            .when
            .keys()
            .chain(rule.needs.keys())
            .chain(&rule.with)
            .chain(&rule.wants)
            .find(|name| !subjects.contains(&name.as_str()))
        {
            return Err(names::unknown("component", stray, &subjects).context("rules.yaml"));
        }
        let Some(reasons) = rule.reasons(stack, &versions) else { continue };
        let subject =
            if reasons.is_empty() { "the image".to_owned() } else { reasons.join(" with ") };
        let Rule { why, fix, source, .. } = &rule;
        if let Some(name) = rule.wants.as_ref().filter(|name| stack.pin(name).is_none()) {
            let problem = format!("{subject} needs {name}: {why} ({source})");
            match rule.level {
                Level::Warning => stack.warnings.push(problem),
                Level::Error => {
                    stack.conflicts.push(Error::new(problem).hint(format!("set {name} to {fix}")))
                }
            }
        }
        for (name, range) in &rule.needs {
            let Some(version) =
                versions.get(name.as_str()).filter(|version| !range.contains(version))
            else {
                continue;
            };
            if rule.level == Level::Warning {
                stack.warnings.push(format!(
                    "{subject} is safer with {name} {fix} than {version}: {why} ({source})"
                ));
            } else if !reported.contains(&(name.clone(), fix.clone())) {
                reported.push((name.clone(), fix.clone()));
                let conflict = Error::new(format!(
                    "{subject} needs {name} {range}, not {version}: {why} ({source})"
                ));
                stack.conflicts.push(conflict.hint(format!("set {name} to {fix}")));
            }
        }
    }
    Ok(())
}

/// Refuses a node's driver that the rules don't allow for this CUDA or this instance type.
pub fn check_driver(
    driver: &Version,
    cuda: Option<&Version>,
    instance: Option<&Instance>,
) -> Result<()> {
    for rule in builtin::catalogue::<Rule>("rules.yaml")? {
        let Some(range) = rule.needs.get("driver").filter(|range| !range.contains(driver)) else {
            continue;
        };
        let cuda =
            cuda.filter(|cuda| rule.when.get("cuda").is_some_and(|range| range.contains(cuda)));
        let instance = instance.filter(|instance| rule.instances.contains(&instance.name));
        let subject = cuda
            .map(|cuda| format!("CUDA {cuda}"))
            .or(instance.map(|instance| instance.name.clone()));
        if let Some(subject) = subject.filter(|_| rule.level == Level::Error) {
            return Err(Error::new(format!("{subject} needs driver {range}")).hint(format!(
                "install driver {} on the nodes, or use an image with an older CUDA",
                rule.fix
            )));
        }
    }
    Ok(())
}

impl Rule {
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
                reasons.push(format!("{name} {version}"));
            }
        }
        for (name, origins) in &self.from {
            let pin = stack.pin(name).filter(|pin| origins.contains(&pin.origin))?;
            let version = pin.version.as_ref().filter(|_| !self.needs.contains_key(name));
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            reasons.push(format!("{name}{version} from {}", pin.origin.name()));
        }
        if !self.instances.is_empty() {
            reasons.push(instance.filter(|name| self.instances.contains(name))?.clone());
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
