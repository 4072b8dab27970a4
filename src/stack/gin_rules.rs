//! What GIN needs of an image, an instance type and the nodes.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::catalogue::components;
use super::rules::Level;
use crate::model::{Cluster, GinBackend, GinRequest, Image};
use crate::util::{Error, Result, VersionRange, builtin, names};

const FILE: &str = "gin-rules.yaml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GinRule {
    id: String,
    #[serde(default)]
    on_efa: bool,
    #[serde(default)]
    backends: Vec<GinBackend>,
    option: Option<String>,
    #[serde(default)]
    needs: IndexMap<String, VersionRange>,
    #[serde(default)]
    instances: Vec<String>,
    #[serde(default)]
    max_args: IndexMap<String, u32>,
    #[serde(default)]
    pub host: IndexMap<GinHostFact, VersionRange>,
    level: Level,
    pub why: String,
    pub remedy: String,
    source: String,
}

/// What only a node can tell. `templates/job/describe-gin.sh` prints each under this name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GinHostFact {
    Gdrdrv,
    EfaModule,
    PeerMappingOverride,
}

/// A step that uses GIN, as far as the rules look at it.
pub struct GinStep<'a> {
    pub request: GinRequest,
    pub image: &'a Image,
    pub cluster: &'a Cluster,
    pub options: &'a BTreeMap<String, String>,
}

/// What a rule asks for and doesn't find, as the words that follow GIN's name.
enum Lack {
    Certain(String),
    Possible(String),
}

pub fn gin_rules() -> Result<&'static [GinRule]> {
    static LOADED: LazyLock<Result<Vec<GinRule>>> = LazyLock::new(load);
    LOADED.as_deref().map_err(Error::clone)
}

fn load() -> Result<Vec<GinRule>> {
    let (mut rules, mut ids) = (builtin::catalogue::<GinRule>(FILE)?, HashSet::new());
    rules.retain(|rule| ids.insert(rule.id.clone()));
    let known = Vec::from_iter(components()?.iter().map(|component| component.name.as_str()));
    let mut named = rules.iter().flat_map(|rule| rule.needs.keys());
    match named.find(|name| !known.contains(&name.as_str())) {
        Some(stray) => Err(names::unknown("component", stray, &known).context(FILE)),
        None => Ok(rules),
    }
}

impl GinStep<'_> {
    /// Refuses a step that can't have what it asks for, and returns the warnings about any other.
    pub fn check(&self, rules: &[GinRule]) -> Result<Vec<String>> {
        let applies = |rule: &&GinRule| {
            rule.is_for(self.request, self.cluster)
                && rule.option.as_ref().is_none_or(|name| self.options.contains_key(name))
        };
        let (mut problems, mut remedies, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for rule in rules.iter().filter(applies) {
            let GinRule { why, remedy, source, .. } = rule;
            let subject =
                if rule.backends.is_empty() { "GIN".to_owned() } else { self.request.title() };
            for lack in self.lacks(rule) {
                match lack {
                    Lack::Certain(lack) if rule.is_error() => {
                        problems.push(format!("{subject} {lack}: {why} ({source})"));
                        remedies.extend((!remedies.contains(&&**remedy)).then_some(&**remedy));
                    }
                    Lack::Certain(lack) => {
                        warnings.push(format!("{subject} {lack}: {why} ({source}); {remedy}"))
                    }
                    Lack::Possible(lack) => warnings.push(format!("{subject} {lack}")),
                }
            }
        }
        match problems.split_first() {
            // All at once, since each try costs a build.
            Some((first, rest)) => Err(Error::new(first).excerpt(rest).hint(remedies.join("; "))),
            None => Ok(warnings),
        }
    }

    fn lacks(&self, rule: &GinRule) -> Vec<Lack> {
        if rule.rules_out() {
            return vec![Lack::Certain("can't be used here".to_owned())];
        }
        let (software, mut lacks) = (&self.image.software, Vec::new());
        let needs = if rule.is_error() { "needs" } else { "may need" };
        let has_only_pins = self.image.profile.is_some() && !software.may_have_more;
        for (name, range) in &rule.needs {
            let need = format!("{needs} {name} {range}");
            lacks.extend(match software.versions.get(name) {
                Some(version) if range.contains(version) => None,
                Some(version) => Some(Lack::Certain(format!("{need}, not {version}"))),
                None if has_only_pins => {
                    Some(Lack::Certain(format!("{need}, which the image doesn't include")))
                }
                None => Some(Lack::Possible(format!(
                    "{need}; give `{name}` under `versions` to have that checked"
                ))),
            });
        }
        if !rule.instances.is_empty() {
            let need = format!("{needs} one of the instance types {}", rule.instances.join(", "));
            let is_listed = |name| rule.instances.iter().any(|it| WildMatch::new(it).matches(name));
            lacks.extend(match &self.cluster.instance {
                Some(instance) if is_listed(&instance.name) => None,
                Some(instance) => Some(Lack::Certain(format!("{need}, not {}", instance.name))),
                None => Some(Lack::Possible(format!(
                    "{need}; set `instance` under `cluster` to have that checked"
                ))),
            });
        }
        for (name, max) in &rule.max_args {
            let given = self.options.get(name).and_then(|value| value.parse::<u32>().ok());
            if given.is_none_or(|given| given > *max) {
                lacks.push(Lack::Certain(format!("{needs} `{name}` to be {max} or less")));
            }
        }
        lacks
    }
}

impl GinRule {
    pub fn is_for(&self, request: GinRequest, cluster: &Cluster) -> bool {
        let is_listed = request.backend.is_some_and(|backend| self.backends.contains(&backend));
        (cluster.efa || !self.on_efa) && (self.backends.is_empty() || is_listed)
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// As in `GIN's EFA-GDA back end`.
    pub fn subject(&self) -> String {
        GinRequest { backend: self.backends.first().copied(), must_show: false }.title()
    }

    fn rules_out(&self) -> bool {
        self.needs.is_empty()
            && self.instances.is_empty()
            && self.max_args.is_empty()
            && self.host.is_empty()
    }
}
