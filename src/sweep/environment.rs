//! The environment that a step needs on its cluster, with its image's versions.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Cluster, Image, Launcher, Location};
use crate::config::{Result, VersionRange, builtin};
use crate::suites::Layout;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Setting {
    suite: Option<String>,
    #[serde(default)]
    when: Vec<Condition>,
    #[serde(default)]
    versions: BTreeMap<String, VersionRange>,
    set: BTreeMap<String, String>,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Condition {
    Efa,
    NoEfa,
    OneNode,
    SeveralNodes,
    Container,
    BootstrapPmix,
    BootstrapPmi2,
    BootstrapMpi,
}

pub struct Environment(Vec<Setting>);

impl Environment {
    pub fn load() -> Result<Self> {
        builtin::catalogue("environment.yaml").map(Self)
    }

    pub fn of(
        &self,
        suites: &[&str],
        layout: Layout,
        image: &Image,
        cluster: &Cluster,
    ) -> BTreeMap<&str, &str> {
        let bootstrap = bootstrap(image, cluster);
        let holds = |condition: &Condition| match condition {
            Condition::Efa => cluster.efa,
            Condition::NoEfa => !cluster.efa,
            Condition::OneNode => layout.nodes == 1,
            Condition::SeveralNodes => layout.nodes > 1,
            Condition::Container => image.location != Location::Host,
            Condition::BootstrapPmix => bootstrap == "pmix",
            Condition::BootstrapPmi2 => bootstrap == "pmi2",
            Condition::BootstrapMpi => bootstrap == "mpi",
        };
        let has_version = |(name, range): (&String, &VersionRange)| {
            image.software.versions.get(name).is_some_and(|version| range.contains(version))
        };
        let applies = |setting: &&Setting| {
            setting.suite.as_deref().is_none_or(|own| suites.contains(&own))
                && setting.when.iter().all(holds)
                && setting.versions.iter().all(has_version)
        };
        let pairs = self.0.iter().rev().filter(applies).flat_map(|setting| &setting.set);
        pairs.map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }
}

/// The PMIx bootstrap of NVIDIA's own builds doesn't load against every PMIx, and mpirun has no
/// other that works. The MPI bootstrap works in both cases.
fn bootstrap<'a>(image: &Image, cluster: &'a Cluster) -> &'a str {
    match &cluster.nvshmem_bootstrap {
        Some(chosen) => chosen,
        None if cluster.launcher == Launcher::Local => "mpi",
        None if cluster.mpi == "pmi2" => "pmi2",
        None if image.software.has_prebuilt_nvshmem => "mpi",
        None => "pmix",
    }
}
