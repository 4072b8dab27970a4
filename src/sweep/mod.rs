//! From a sweep file to a `Plan`. Once the file and its images are loaded, nothing here does I/O.

mod cluster;
mod derived;
mod entry;
mod environment;
mod expand;
mod image_clashes;
mod images;
mod labels;
mod layout;
mod naming;
mod pack;
mod pass_env;
mod plan;
mod repeats;
mod secrets;

use std::path::Path;

pub use self::cluster::{Cluster, Container, KEYS as CLUSTER_KEYS, Launcher};
pub use self::entry::KEYS as BENCHMARK_KEYS;
use self::entry::{Defaults, Entry};
pub use self::image_clashes::check_images_differ;
pub use self::images::{Image, Location};
pub use self::pack::KILL_GRACE;
use self::pass_env::PassedEnv;
pub use self::plan::{Configuration, Job, Plan, Step};
pub use self::repeats::Repeats;
pub use self::secrets::Secrets;
use crate::config::builtin::Kind;
use crate::config::yaml::Node;
use crate::config::{Result, names};

pub const KEYS: [&str; 14] = [
    "name",
    "description",
    "cluster",
    "images",
    "baseline",
    "repeats",
    "max_repeats",
    "timeout",
    "threshold",
    "env",
    "pass_env",
    "paths",
    "versions",
    "benchmarks",
];
const MAX_REPEATS: u32 = 100_000;

/// What the command line puts in the place of a sweep's own keys.
#[derive(Default)]
pub struct Overrides {
    pub cluster: Option<Node>,
    /// Names, if given, and images.
    pub images: Vec<(Option<String>, String)>,
    pub repeats: Option<Repeats>,
}

pub struct Sweep {
    pub name: String,
    pub description: String,
    pub cluster: Cluster,
    pub images: Vec<Image>,
    baseline: Option<String>,
    entries: Vec<Entry>,
    looks: Vec<u32>,
    passed: PassedEnv,
    /// The file as the user wrote it.
    pub text: String,
    pub warnings: Vec<String>,
}

impl Sweep {
    /// The sweep at the path `sweep`, or of that built-in name.
    pub fn load(sweep: &str, overrides: &Overrides) -> Result<Self> {
        Self::read(&Kind::Sweep.open(sweep, Path::new("."))?, overrides)
    }

    pub fn read(root: &Node, overrides: &Overrides) -> Result<Self> {
        let fields = root.fields(&KEYS)?;
        let benchmarks = fields.require("benchmarks", "[{ run: nccl/all_reduce, nodes: 2 }]")?;
        let name = fields.read("name", Node::string)?.unwrap_or_else(|| root.document_stem());
        let mut warnings = Vec::new();
        let mut cluster =
            Cluster::read(overrides.cluster.as_ref().or(fields.get("cluster")), &mut warnings)?;
        let images = images::read(&fields, &overrides.images, &mut warnings)?;
        cluster.fit_to(&images).map_err(|error| {
            fields.get("cluster").into_iter().fold(error, |error, node| node.locate(error))
        })?;

        if cluster.container == Container::None
            && !(cluster.mounts.is_empty() && cluster.container_flags.is_empty())
        {
            warnings.push("with no images, `mounts` and `container_flags` have no use".to_owned());
        }

        let image_names: Vec<_> = images.iter().filter_map(|image| image.name.as_deref()).collect();
        let named = fields.get("baseline").filter(|_| overrides.images.is_empty());
        let baseline = named
            .map(|node| node.read_with(|name| names::resolve("image", name, &image_names)))
            .transpose()?;
        let baseline = baseline.or(image_names.first().copied()).map(str::to_owned);

        let (repeats, looks) = repeats::read(&fields, overrides.repeats, images.len())?;
        let defaults = Defaults {
            repeats,
            forced_repeats: overrides.repeats.map(|_| repeats),
            timeout: fields.read("timeout", Node::duration)?,
            threshold_percent: fields.read("threshold", entry::read_threshold)?,
            env: entry::read_env(fields.entries("env")?)?,
        };
        let entries = benchmarks.one_or_more(|node| Entry::read(node, &defaults))?;
        let passed = PassedEnv::read(&fields, &entries, &images, &mut warnings)?;
        Ok(Self {
            name: Some(names::slug(&name))
                .filter(|slug| !slug.is_empty())
                .unwrap_or_else(|| "sweep".to_owned()),
            description: fields.read("description", Node::string)?.unwrap_or_default(),
            entries,
            passed,
            text: root.document_text().to_owned(),
            cluster,
            images,
            baseline,
            looks,
            warnings,
        })
    }

    pub fn fewest_repeats(&self) -> u32 {
        self.entries.iter().map(|entry| entry.repeats).min().unwrap_or(0)
    }

    pub fn plan(&self) -> Result<Plan> {
        self.plan_where(|_| true)
    }

    /// With steps only for the tests that are wanted.
    pub fn plan_where(&self, is_wanted: impl Fn(&Configuration) -> bool) -> Result<Plan> {
        let mut expansion = expand::expand(self)?;
        expansion
            .cases
            .retain(|case| is_wanted(&expansion.configurations[case.configurations.start]));
        let jobs = pack::pack(&expansion.configurations, &expansion.cases, &self.cluster)?;
        Ok(Plan {
            name: self.name.clone(),
            cluster: self.cluster.clone(),
            images: self.images.clone(),
            baseline: self.baseline.clone(),
            notes: expansion.notes,
            configurations: expansion.configurations,
            jobs,
            looks: self.looks.clone(),
            passed_env: self.passed.names.clone(),
        })
    }
}
