//! The options that benchmarks take in a sweep, and how they become flags.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::config::yaml::parse_flag;
use crate::config::{Error, Result, names};
use crate::measurement::Bytes;

pub struct OptionSpec {
    pub name: &'static str,
    /// Other names that the benchmark's help or its guides use.
    pub aliases: &'static [&'static str],
    pub flag: &'static str,
    pub kind: Kind,
}

pub enum Kind {
    /// A whole number from the first to the second.
    Number(u32, u32),
    /// Each spelling that is accepted, with what is sent for it if that differs: `int32_t=int32`.
    Choice(&'static [&'static str]),
    /// A flag with no value.
    Switch,
    /// A flag that takes 0 or 1.
    Bit,
    Other(fn(&str) -> Result<String>),
}

impl OptionSpec {
    pub const fn new(
        name: &'static str,
        aliases: &'static [&'static str],
        flag: &'static str,
        kind: Kind,
    ) -> Self {
        Self { name, aliases, flag, kind }
    }

    pub fn is_named(&self, typed: &str) -> bool {
        names::same(self.name, typed) || self.aliases.iter().any(|alias| names::same(alias, typed))
    }

    /// The one spelling of a value.
    pub fn normalise(&self, typed: &str) -> Result<String> {
        match self.kind {
            Kind::Number(least, most) => {
                let number =
                    typed.trim().parse::<u32>().ok().filter(|n| (least..=most).contains(n));
                number.map(|number| number.to_string()).ok_or_else(|| {
                    Error::new(format!("{} can't be `{typed}`", self.name))
                        .hint(format!("give a whole number from {least} to {most}"))
                })
            }
            Kind::Choice(choices) => {
                let pairs =
                    choices.iter().map(|choice| choice.split_once('=').unwrap_or((choice, choice)));
                names::choose(self.name, typed, &pairs.collect::<Vec<_>>()).map(str::to_owned)
            }
            Kind::Switch | Kind::Bit => parse_flag(typed).map(|on| on.to_string()),
            Kind::Other(normalise) => normalise(typed),
        }
    }
}

/// The flags for `options`, in the order of `specs`.
pub fn flags(specs: &[OptionSpec], options: &BTreeMap<String, String>) -> Vec<String> {
    let mut words = Vec::new();
    for (spec, value) in specs.iter().filter_map(|spec| Some((spec, options.get(spec.name)?))) {
        match spec.kind {
            Kind::Switch => words.extend((value == "true").then(|| spec.flag.to_owned())),
            Kind::Bit => {
                words.extend([spec.flag.to_owned(), u8::from(value == "true").to_string()])
            }
            _ => words.extend([spec.flag.to_owned(), value.clone()]),
        }
    }
    words
}

/// Message sizes from the first to the last: `8..16GiB`, or one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeRange {
    pub first: Bytes,
    pub last: Bytes,
}

impl SizeRange {
    pub fn flags(self, first: &str, last: &str) -> [String; 4] {
        [first.to_owned(), self.first.0.to_string(), last.to_owned(), self.last.0.to_string()]
    }
}

impl FromStr for SizeRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let ends = ["...", "..=", "..", "\u{2026}", "\u{2013}", " to ", "-"]
            .iter()
            .find_map(|dots| text.split_once(dots));
        let (first, last) = ends.filter(|ends| !ends.0.is_empty()).unwrap_or((text, text));
        let range = Self { first: first.parse()?, last: last.parse()? };
        if range.first.0 == 0 || range.first > range.last {
            return Err(Error::new(format!("`{text}` is not a range of sizes"))
                .hint("go from a size above 0 up to a larger one, as in 8..16GiB"));
        }
        Ok(range)
    }
}

impl std::fmt::Display for SizeRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{}..{}", self.first, self.last).replace(' ', ""))
    }
}
