//! The environment that a step needs on its cluster, with its image's versions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Bootstrap, Capabilities, Cluster, Image, ImageLocation, Layout, Placement};
use crate::util::{Error, Result, VersionRange, builtin};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EnvRule {
    suite: Option<String>,
    #[serde(default)]
    when: Vec<Condition>,
    #[serde(default)]
    versions: BTreeMap<String, VersionRange>,
    set: BTreeMap<String, String>,
    /// A sentence for `plan` to show. Without one, it shows the source.
    why: Option<String>,
    source: String,
}

/// A variable that the catalogue sets.
pub struct Catalogued {
    pub name: &'static String,
    pub value: &'static String,
    pub why: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Condition {
    Efa,
    NoEfa,
    OneNode,
    SeveralNodes,
    NetworkOnly,
    Container,
    BootstrapPmix,
    BootstrapPmi2,
    BootstrapMpi,
}

pub struct Environment(Vec<EnvRule>);

impl Environment {
    pub fn load() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Environment>> =
            LazyLock::new(|| builtin::catalogue("environment.yaml").map(Environment));
        LOADED.as_ref().map_err(Error::clone)
    }

    /// Of two with one name, the later wins.
    pub fn of(
        &'static self,
        suites: &[&str],
        layout: Layout,
        image: &Image,
        cluster: &Cluster,
        launcher: &Capabilities,
        is_node_check: bool,
    ) -> Vec<Catalogued> {
        let bootstrap = cluster
            .nvshmem_bootstrap
            .or(launcher.bootstrap)
            .unwrap_or(default_bootstrap(image, cluster));
        let holds = |condition: &Condition| match condition {
            Condition::Efa => cluster.efa,
            Condition::NoEfa => !cluster.efa,
            Condition::OneNode => layout.nodes == 1,
            Condition::SeveralNodes => layout.nodes > 1,
            Condition::NetworkOnly => layout.placement == Placement::NetworkOnly || is_node_check,
            Condition::Container => image.location != ImageLocation::Host,
            Condition::BootstrapPmix => bootstrap == Bootstrap::Pmix,
            Condition::BootstrapPmi2 => bootstrap == Bootstrap::Pmi2,
            Condition::BootstrapMpi => bootstrap == Bootstrap::Mpi,
        };
        let has_version = |(name, range): (&String, &VersionRange)| {
            image.software.versions.get(name).is_some_and(|version| range.contains(version))
        };
        let applies = |rule: &&EnvRule| {
            rule.suite.as_deref().is_none_or(|suite| suites.contains(&suite))
                && rule.when.iter().all(holds)
                && rule.versions.iter().all(has_version)
        };
        let variables = |rule: &'static EnvRule| {
            let why = rule.why.as_ref().unwrap_or(&rule.source);
            rule.set.iter().map(move |(name, value)| Catalogued { name, value, why })
        };
        Vec::from_iter(self.0.iter().rev().filter(applies).flat_map(variables))
    }
}

/// The PMIx bootstrap of NVIDIA's own builds doesn't load against every PMIx, and the MPI bootstrap does.
fn default_bootstrap(image: &Image, cluster: &Cluster) -> Bootstrap {
    if cluster.mpi == "pmi2" {
        Bootstrap::Pmi2
    } else if image.software.has_prebuilt_nvshmem {
        Bootstrap::Mpi
    } else {
        Bootstrap::Pmix
    }
}
