//! A sweep as users write it. These types read it, and give its JSON Schema.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::cluster_file::ClusterFile;
use crate::model::{Capabilities, Launch, NodeHours, Placement, SizeRange, Threshold};
use crate::stack::Component;
use crate::suites;
use crate::util::yaml::{
    self, Count, Definitions, FromYaml, Lines, Located, Node, OneOrMore, OrNull, Pairs, Prose,
    ShortOrLong, TextUse, Unexpanded, VariableName, yaml_struct,
};
use crate::util::{Result, Version, names};

pub const MAX_REPEATS: u32 = 100_000;
const MAX_NODES: u32 = 100_000;

yaml_struct! {
    pub struct SweepFile {
        /// What its run folders and jobs are called. By default, the file's name.
        name: Option<String>,
        /// What the sweep is for.
        description: Prose,
        /// Where and how it runs: these keys, or the path of a file that has them.
        cluster: Option<Located<ShortOrLong<PathBuf, ClusterFile>>>,
        /// The images to compare, each a .sqsh file, a profile or a registry's image. Without any, it runs on the host.
        images: ImagesFile,
        /// The image that the others are compared with. By default, the first.
        baseline: Option<Located<String>>,
        /// Launches of each test on each image, or `auto`. By default `auto` with several images, and else 1.
        repeats: Option<Located<Repeats>>,
        /// The most repeats that `repeats: auto` may reach. By default 20.
        max_repeats: Option<Located<Count<1000>>>,
        /// The most node-hours that a run may use. It ends unfinished if they are too few.
        max_node_hours: Option<OrNull<NodeHours>>,
        /// How long one step may take, as in 90s or 10m. By default 10m.
        timeout: Option<Duration>,
        /// The smallest change that counts, in percent. By default 5%.
        threshold: Option<Threshold>,
        /// Variables for every step. A list of values is an axis, and null unsets one.
        env: EnvFile,
        /// Variables that the steps get from your shell.
        pass_env: Vec<Located<VariableName>>,
        /// Where the benchmarks' programs are, if not in their default places.
        paths: PathsFile,
        /// The components' versions, where no image's manifest gives them.
        versions: VersionsFile,
        /// What to run. A name alone stands for `run: NAME`.
        benchmarks: OneOrMore<Located<ShortOrLong<BenchmarkName, BenchmarkFile>>> = "[{ run: nccl/all_reduce, nodes: 2 }]",
    }
}

yaml_struct! {
    pub struct BenchmarkFile {
        /// Names or patterns from `fabricbench list benchmarks`, or `custom` for a command of your own.
        run: OneOrMore<Located<BenchmarkName>> = "nccl/all_reduce",
        /// Where the ranks are: on one node, on several, only on the network, or on every node by itself.
        placement: Option<OneOrMore<Placement>>,
        /// The numbers of nodes to run on.
        nodes: Option<OneOrMore<Count<MAX_NODES>>>,
        /// Ranks on each node. By default, one for each GPU in most benchmarks.
        ranks_per_node: Option<OneOrMore<Count<1024>>>,
        /// Message sizes, as in 8..16GiB.
        sizes: Option<OneOrMore<SizeRange>>,
        /// The benchmark's options. A list of values is an axis.
        args: ArgsFile,
        /// Variables for these steps, which win over the sweep's. A list of values is an axis, and null unsets one.
        env: EnvFile,
        /// Launches of each of these tests, in the place of the sweep's `repeats`.
        repeats: Option<Located<Repeats>>,
        /// How long one of these steps may take, as in 90s or 10m.
        timeout: Option<Duration>,
        /// The smallest change that counts in these tests, in percent.
        threshold: Option<Threshold>,
        /// For `custom`: what reports call it. By default, its program's name.
        name: Option<Located<String>>,
        /// For `custom`: the program and its arguments. No shell runs it. {NAME} is a value of `args`.
        command: Option<Located<OneOrMore<Lines>>>,
        /// For `custom`: how to find each metric in its output.
        metrics: Option<Located<Pairs<String, Located<MetricFile>>>>,
        /// For `custom`: torchrun starts one task on each node, with the variables of a rendezvous.
        launch: Option<Located<Launch>>,
        /// For `custom`: false if it runs on several nodes without using EFA, as a test of storage does.
        efa: Option<Located<bool>>,
    }
}

yaml_struct! {
    pub struct MetricFile {
        /// A regular expression with a group named `value`, and one named `size` if there are sizes.
        pattern: String = r"'^(?<size>\d+)\s+(?<value>[\d.]+)$'",
        /// The unit that the command prints, such as us or GB/s.
        unit: String = "us",
    }
}

yaml_struct! {
    pub struct ImageFile {
        /// A .sqsh file, a profile or a registry's image. Without one, these steps run on the host.
        image: Option<Located<String>>,
        /// Its components' versions, where no manifest gives them.
        versions: VersionsFile,
        /// Where its programs are, if not in their default places.
        paths: PathsFile,
        /// Variables for the steps of this image.
        env: Pairs<VariableName, EnvValue>,
    }
}

pub type EnvValue = OrNull<Unexpanded<InStep>>;
pub type EnvFile = Pairs<VariableName, OneOrMore<EnvValue>>;
pub type PathsFile = Pairs<ProgramKey, Located<PathBuf>>;
pub type VersionsFile = Pairs<&'static Component, Version>;
pub type ImageEntry = Located<ShortOrLong<String, ImageFile>>;

/// `launchers` are the back ends that a cluster can name.
pub fn sweep_schema(launchers: &[&Capabilities]) -> Result<Json> {
    let mut schema = yaml::schema_of::<SweepFile>("fabricbench sweep")?;
    let names = yaml::one_of(launchers.iter().map(|launcher| launcher.name));
    schema["definitions"]["ClusterFile"]["properties"]["launcher"]["allOf"] =
        json!([yaml::any_of([names, json!({"type": "null"})])]);
    Ok(schema)
}

#[derive(Clone)]
pub struct InStep;

impl TextUse for InStep {
    const REMEDY: &str =
        "write the value out in full, or set the variable in your shell and name it in `pass_env`";
}

/// Each image, with its name if `images` is a map.
pub struct ImagesFile(pub Vec<(Option<String>, ImageEntry)>);

impl FromYaml for ImagesFile {
    fn from_yaml(node: &Node) -> Result<Self> {
        if !node.is_map() {
            return Ok(Self(
                Vec::from_yaml(node)?.into_iter().map(|image| (None, image)).collect(),
            ));
        }
        let named = Pairs::<String, ImageEntry>::from_yaml(node)?.0.into_iter();
        Ok(Self(named.map(|(name, image)| (Some(name.value), image)).collect()))
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        let list = json!({"type": "array", "items": ImageEntry::schema(definitions)?});
        Ok(yaml::any_of([
            yaml::any_scalar(),
            list,
            Pairs::<String, ImageEntry>::schema(definitions)?,
        ]))
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// Each option with its values. Only its benchmark can tell whether they are right.
pub struct ArgsFile(pub Pairs<String, OneOrMore<Located<String>>>);

impl FromYaml for ArgsFile {
    fn from_yaml(node: &Node) -> Result<Self> {
        Pairs::from_yaml(node).map(Self)
    }

    /// Any key is taken, as those of a `custom` command are its own.
    fn schema(definitions: &mut Definitions) -> Result<Json> {
        let mut users: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for family in suites::families()? {
            family
                .options
                .iter()
                .for_each(|option| users.entry(&option.name).or_default().push(family.info.name));
        }
        let values = OneOrMore::<String>::schema(definitions)?;
        let describe = |(name, suites): (&str, Vec<&str>)| {
            (
                name.to_owned(),
                json!({"description": format!("An option of {}.", suites.join(", ")), "allOf": [values]}),
            )
        };
        let properties = serde_json::Map::from_iter(users.into_iter().map(describe));
        Ok(json!({"type": "object", "properties": properties, "additionalProperties": values}))
    }

    fn absent() -> Option<Self> {
        Pairs::absent().map(Self)
    }
}

pub struct BenchmarkName(pub String);

impl FromYaml for BenchmarkName {
    fn from_yaml(node: &Node) -> Result<Self> {
        String::from_yaml(node).map(Self)
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        Ok(yaml::text_suggesting(
            suites::all_benchmarks()?.iter().map(|benchmark| benchmark.name.clone()),
        ))
    }
}

/// A key of `paths`.
pub struct ProgramKey(pub &'static str);

fn program_keys() -> Result<Vec<&'static str>> {
    let programs = suites::families()?.iter().flat_map(|family| family.info.programs);
    Ok(IndexSet::<_>::from_iter(programs.map(|program| program.key)).into_iter().collect())
}

impl FromYaml for ProgramKey {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|typed| names::resolve("path", typed, &program_keys()?).map(Self))
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        Ok(yaml::one_of(program_keys()?))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Repeats {
    Auto,
    Fixed(u32),
}

impl FromStr for Repeats {
    type Err = String;

    fn from_str(typed: &str) -> std::result::Result<Self, String> {
        match typed.trim().parse() {
            Ok(count @ 1..=MAX_REPEATS) => Ok(Self::Fixed(count)),
            _ if names::same(typed, "auto") => Ok(Self::Auto),
            _ => Err(format!("give `auto`, or a number from 1 to {MAX_REPEATS}")),
        }
    }
}

impl fmt::Display for Repeats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Fixed(count) => count.fmt(out),
        }
    }
}

impl FromYaml for Repeats {
    fn from_yaml(node: &Node) -> Result<Self> {
        if names::same(node.text()?, "auto") {
            return Ok(Self::Auto);
        }
        Ok(Self::Fixed(Count::<MAX_REPEATS>::from_yaml(node)?.0))
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        Ok(yaml::any_of([Count::<MAX_REPEATS>::schema(definitions)?, yaml::one_of(["auto"])]))
    }
}
