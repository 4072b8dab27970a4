//! The options that benchmarks take in a sweep, and how they become flags.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::model::SizeRange;
use crate::util::{Error, Result, names, text};

pub struct OptionSpec {
    /// Its key under `args`.
    pub name: Cow<'static, str>,
    pub flag: Cow<'static, str>,
    pub kind: ValueKind,
}

pub enum ValueKind {
    /// A whole number from the first to the second.
    Number(u32, u32),
    /// Each spelling that is accepted, with what is sent for it if that differs: `int32_t=int32`.
    Choice(&'static [&'static str]),
    /// A flag with no value.
    Switch,
    /// A flag that takes 0 or 1.
    Bit,
    /// Anything else, with a function that checks it and gives its one spelling.
    Other(Normaliser),
}

pub type Normaliser = Box<dyn Fn(&str) -> Result<String> + Send + Sync>;

impl OptionSpec {
    pub const fn new(name: &'static str, flag: &'static str, kind: ValueKind) -> Self {
        Self { name: Cow::Borrowed(name), flag: Cow::Borrowed(flag), kind }
    }

    /// The one spelling of a value.
    pub fn normalise(&self, typed: &str) -> Result<String> {
        match &self.kind {
            ValueKind::Number(min, max) => {
                let number = typed.trim().parse::<u32>().ok().filter(|n| (min..=max).contains(&n));
                number.map(|number| number.to_string()).ok_or_else(|| {
                    Error::new(format!("{} can't be `{typed}`", self.name))
                        .hint(format!("give a whole number from {min} to {max}"))
                })
            }
            ValueKind::Choice(choices) => {
                let pairs =
                    choices.iter().map(|choice| choice.split_once('=').unwrap_or((choice, choice)));
                names::choose(&self.name, typed, &pairs.collect::<Vec<_>>()).map(str::to_owned)
            }
            ValueKind::Switch | ValueKind::Bit => text::parse_flag(typed).map(|on| on.to_string()),
            ValueKind::Other(normalise) => normalise(typed),
        }
    }
}

/// The flags for `options`, in the order of `specs`.
pub fn flags(specs: &[OptionSpec], options: &BTreeMap<String, String>) -> Vec<String> {
    let mut words = Vec::new();
    for (spec, value) in specs.iter().filter_map(|spec| Some((spec, options.get(&*spec.name)?))) {
        match spec.kind {
            ValueKind::Switch => words.extend((value == "true").then(|| spec.flag.to_string())),
            ValueKind::Bit => {
                words.extend([spec.flag.to_string(), u8::from(value == "true").to_string()])
            }
            _ => words.extend([spec.flag.to_string(), value.clone()]),
        }
    }
    words
}

/// For a command whose sizes go from `first` to `last`, each so many times the one before as `step` says.
/// A collective prints a size rounded down to its ranks, so the ends are the next sizes that it had.
pub fn narrow_sizes(
    command: &mut [String],
    [first, last, step]: [&str; 3],
    sizes: SizeRange,
) -> bool {
    let place = |flag| Some(command.iter().position(|word| word == flag)? + 1);
    let number = |flag| command.get(place(flag)?)?.parse::<u64>().ok();
    let (Some(start), Some(end)) = (number(first), number(last)) else { return false };
    let factor = number(step).unwrap_or(2).max(2);
    let all = std::iter::successors(Some(start), |size| size.checked_mul(factor));
    let from = |wanted: u64| all.clone().find(|size| *size >= wanted).unwrap_or(end).min(end);
    for (at, size) in [(place(first), from(sizes.first.0)), (place(last), from(sizes.last.0))] {
        command[at.expect("its number was read")] = size.to_string();
    }
    true
}
