//! Single values, as people write them in YAML.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value as Json, json};

use super::node::Node;
use super::read::{FromYaml, ShortOrLong, yaml_struct};
use super::schema::{Definitions, any_of, one_of};
use crate::util::error::{Error, Result};
use crate::util::version::Version;
use crate::util::{names, text};

/// One line of text.
impl FromYaml for String {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.text().map(str::to_owned)
    }
}

/// Text that may have several lines, as a block scalar does.
#[derive(Clone)]
pub struct Lines(pub String);

impl FromYaml for Lines {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.lines().map(|text| Self(text.to_owned()))
    }
}

/// Text for people to read, on one line.
#[derive(Clone, Default)]
pub struct Prose(pub String);

impl FromYaml for Prose {
    fn from_yaml(node: &Node) -> Result<Self> {
        Ok(Self(Vec::from_iter(node.prose()?.split_whitespace()).join(" ")))
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl FromYaml for bool {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(text::parse_flag)
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        let words = one_of(["true", "false", "yes", "no", "on", "off", "1", "0"]);
        Ok(any_of([json!({"type": "boolean"}), json!({"enum": [0, 1]}), words]))
    }
}

/// A whole number from 1 to `MAX`.
#[derive(Clone, Copy)]
pub struct Count<const MAX: u32>(pub u32);

impl<const MAX: u32> FromYaml for Count<MAX> {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|text| {
            let number = text.trim().trim_end_matches(".0").parse().ok();
            number.filter(|number| (1..=MAX).contains(number)).map(Self).ok_or_else(|| {
                Error::new(format!("`{text}` is not a whole number from 1 to {MAX}"))
                    .hint("write one number, or a list as [1, 2] where the key takes several")
            })
        })
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        let quoted = json!({"type": "string", "pattern": r"^ *\+?[0-9]+(\.0)? *$"});
        Ok(any_of([json!({"type": "integer", "minimum": 1, "maximum": MAX}), quoted]))
    }
}

/// `90s`, `10m`, `1h 30m` or `H:MM:SS`, from a second to a year.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let spelt_out = match text.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => format!("{}h {minutes}m {seconds}s", hours.replace('-', "d ")),
        _ => text.to_lowercase(),
    };
    let allowed = Duration::from_secs(1)..=Duration::from_secs(365 * 86_400);
    humantime::parse_duration(&spelt_out).ok().filter(|duration| allowed.contains(duration))
}

impl FromYaml for Duration {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|text| {
            parse_duration(text).ok_or_else(|| {
                Error::new(format!("`{text}` is not a length of time from 1 second to 1 year"))
                    .hint("give a unit, as in 90s, 10m or 2h, or write H:MM:SS")
            })
        })
    }
}

/// Relative to the file that holds it.
impl FromYaml for PathBuf {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.path()
    }
}

impl FromYaml for Version {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(str::parse)
    }
}

/// Implements `FromYaml` for an enum that is written as the name of a variant.
macro_rules! yaml_enum {
    ($name:ty, $kind:literal) => {
        impl $crate::util::yaml::FromYaml for $name {
            fn from_yaml(node: &$crate::util::yaml::Node) -> $crate::util::Result<Self> {
                node.read_with(|typed| $crate::util::names::choose_variant($kind, typed))
            }

            fn schema(
                _: &mut $crate::util::yaml::Definitions,
            ) -> $crate::util::Result<serde_json::Value> {
                let variants = <Self as strum::VariantArray>::VARIANTS.iter();
                Ok($crate::util::yaml::one_of(variants.map(|variant| (*variant).into())))
            }
        }
    };
}
pub(crate) use yaml_enum;

#[derive(Clone, PartialEq)]
pub struct VariableName(pub String);

impl FromYaml for VariableName {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|name| names::check_variable(name).map(|()| Self(name.to_owned())))
    }

    fn schema(_: &mut Definitions) -> Result<Json> {
        Ok(json!({"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}))
    }
}

yaml_struct! {
    struct Literal {
        /// Text whose `$` or `~` is meant as it stands.
        literal: Lines = "'$TEXT'",
    }
}

/// Where unexpanded text stands, which decides how to get the expanded text.
pub trait TextUse {
    const REMEDY: &str;
    const HAS_LINES: bool = false;
}

/// A variable's value, a mount or a flag. Nothing expands it, so text that reads as if a shell
/// would is refused, unless it is written as `{ literal: TEXT }`.
#[derive(Clone)]
pub struct Unexpanded<U>(pub String, std::marker::PhantomData<U>);

impl<U: TextUse> FromYaml for Unexpanded<U> {
    fn from_yaml(node: &Node) -> Result<Self> {
        static EXPANDS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(\$\{?[A-Za-z_]\w*\}?)|(?:^|[:=, ])(~[\w.-]*/|~(?::|$))")
                .expect("the pattern is valid")
        });
        let text = if node.is_map() {
            Literal::from_yaml(node)?.literal.0
        } else {
            node.lines()?.to_owned()
        };
        if !U::HAS_LINES {
            node.get("literal").unwrap_or(node).text()?;
        }
        let expanded = EXPANDS.captures(&text).filter(|_| !node.is_map());
        let Some((_, [found])) = expanded.map(|groups| groups.extract()) else {
            return Ok(Self(text, std::marker::PhantomData));
        };
        // A password can hold a `$` too, so only what reads like a variable's name is quoted.
        let is_plain = found.chars().all(|c| c.is_ascii_uppercase() || "${}_~/:".contains(c));
        let found = if is_plain { found } else { &found[..1] };
        let error =
            node.error(format!("`{found}` would not be expanded here, as no shell reads it"));
        Err(error.hint(format!(
            "{}; if you mean these very characters, write the value as {{ literal: 'TEXT' }}",
            U::REMEDY
        )))
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        ShortOrLong::<String, Literal>::schema(definitions)
    }
}
