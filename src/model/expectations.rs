//! What results are assessed against: the hardware's rates, and the figures that others have published.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::instance::Instance;
use super::size::Bytes;

pub struct Expectations {
    pub instances: Vec<Instance>,
    pub gpus: Vec<Gpu>,
    pub references: Vec<Reference>,
    pub throttles: Vec<Throttle>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    /// Whole words of the name that CUDA gives it.
    pub name: String,
    pub instances: Vec<String>,
    /// As it is sold, which is a little more than a program can have.
    pub memory_gib: Option<u64>,
    /// One way, in GB/s. None without NVLink.
    pub nvlink: Option<f64>,
    /// Whether its NVLink switches can do a reduction's sums (NVLS).
    #[serde(default)]
    pub has_nvls: bool,
    #[serde(rename = "source")]
    _source: String,
}

/// The published figures of one test on one kind of cluster.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub instance: String,
    /// Instance types with the same links.
    #[serde(default)]
    pub also: Vec<String>,
    pub test: String,
    pub nodes: u32,
    /// In GB/s, by size. For a collective it is the bus bandwidth, with a rank on every GPU.
    #[serde(default, deserialize_with = "by_typed_size")]
    pub rates: BTreeMap<Bytes, f64>,
    /// In microseconds, at the smallest sizes.
    pub latency: Option<f64>,
    pub date: String,
    pub source: String,
}

/// A variable or an option with which users hold a benchmark back on purpose.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Throttle {
    pub name: String,
    /// A value that includes one of these leaves the full speed.
    #[serde(default)]
    pub unless: Vec<String>,
    /// So does a number from this up.
    pub full_from: Option<u32>,
    #[serde(rename = "source")]
    _source: String,
}

fn by_typed_size<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<Bytes, f64>, D::Error> {
    let parse =
        |(size, rate): (String, f64)| Ok((size.parse().map_err(serde::de::Error::custom)?, rate));
    BTreeMap::<String, f64>::deserialize(deserializer)?.into_iter().map(parse).collect()
}

impl Expectations {
    pub fn instance(&self, name: &str) -> Option<&Instance> {
        self.instances.iter().find(|instance| instance.name == name)
    }

    pub fn gpu_of(&self, instance: &Instance) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.instances.contains(&instance.name))
    }

    /// The GPU that a log names like this.
    pub fn gpu_named(&self, printed: &str) -> Option<&Gpu> {
        self.gpus.iter().find(|gpu| gpu.is_named_in(printed))
    }
}

impl Gpu {
    fn is_named_in(&self, printed: &str) -> bool {
        format!(" {printed} ").contains(&format!(" {} ", self.name))
    }

    /// A name with no model number, or one that someone has shortened, rules nothing out.
    pub fn cannot_be(&self, printed: &str) -> bool {
        let is_shortened = printed.rsplit(' ').next().is_some_and(|end| self.name.starts_with(end));
        printed.contains(|c: char| c.is_ascii_digit())
            && !self.is_named_in(printed)
            && !is_shortened
    }
}

impl Throttle {
    /// A value that starts with `^` lists what is not to be used.
    pub fn applies_to(&self, value: &str) -> bool {
        let listed = Vec::from_iter(value.split(|c: char| !c.is_ascii_alphanumeric()));
        let is_listed = |word: &String| listed.iter().any(|it| it.eq_ignore_ascii_case(word));
        let is_enough =
            self.full_from.zip(value.parse().ok()).is_some_and(|(full, own)| full <= own);
        !is_enough && !self.unless.iter().any(|word| is_listed(word) != value.starts_with('^'))
    }
}

impl Reference {
    pub fn is_for(&self, instance: &Instance) -> bool {
        self.instance == instance.name || self.also.contains(&instance.name)
    }
}
