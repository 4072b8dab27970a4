//! Types that are read from YAML: the trait, the containers, and a macro for structs.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::node::Node;
use super::schema::{Definitions, any_of, any_scalar};
use crate::util::error::Result;
use crate::util::names;

pub trait FromYaml: Sized {
    fn from_yaml(node: &Node) -> Result<Self>;

    /// What an editor should accept and offer for it.
    fn schema(_definitions: &mut Definitions) -> Result<Json> {
        Ok(any_scalar())
    }

    /// What stands for it where its key is left out, or has nothing after it. None if it is required.
    fn absent() -> Option<Self> {
        None
    }

    /// Whether `null` is one of its values.
    const TAKES_NULL: bool = false;
}

/// The JSON Schema of a whole file.
pub fn schema_of<T: FromYaml>(title: &str) -> Result<Json> {
    let mut definitions = Definitions::default();
    let root = T::schema(&mut definitions)?;
    Ok(definitions.into_document(title, root))
}

/// Defines a struct with its reader and its schema. A field's comment is the help that an editor
/// shows, and the example after a required field is the hint for a file that lacks it.
macro_rules! yaml_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $help:literal])+ $field:ident: $kind:ty $(= $example:literal)?,)*
        }
    ) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[doc = $help])+ pub $field: $kind,)*
        }

        impl $name {
            pub const KEYS: &[&str] = &[$($crate::util::yaml::key_of(stringify!($field))),*];
        }

        impl $crate::util::yaml::FromYaml for $name {
            fn from_yaml(node: &$crate::util::yaml::Node) -> $crate::util::Result<Self> {
                $crate::util::yaml::check_keys(node, Self::KEYS)?;
                Ok(Self {
                    $($field: $crate::util::yaml::read_key(node, $crate::util::yaml::key_of(stringify!($field)), concat!($($example)?))?,)*
                })
            }

            fn schema(
                definitions: &mut $crate::util::yaml::Definitions,
            ) -> $crate::util::Result<serde_json::Value> {
                let keys = vec![$($crate::util::yaml::KeySchema {
                    name: $crate::util::yaml::key_of(stringify!($field)).to_owned(),
                    description: concat!($($help),+).trim().to_owned(),
                    is_required: <$kind as $crate::util::yaml::FromYaml>::absent().is_none(),
                    value: <$kind as $crate::util::yaml::FromYaml>::schema(definitions)?,
                }),*];
                Ok(definitions.object(stringify!($name), keys))
            }
        }
    };
}
pub(crate) use yaml_struct;

/// Whether it is a key of the user's own, such as `x-defaults`, which is there to hold anchors.
pub fn is_extension_key(key: &str) -> bool {
    key.starts_with("x-") || key.starts_with("X-")
}

/// A map may hold only the `known` keys, each at most once, and extension keys.
pub fn check_keys(map: &Node, known: &[&str]) -> Result<()> {
    let mut seen = HashSet::new();
    for (key, _) in map.entries()? {
        let typed = key.text()?;
        if is_extension_key(typed) {
            continue;
        }
        let name = names::resolve("key", typed, known).map_err(|error| {
            if key.holds_anchor() && names::closest(typed, known).is_none() {
                let name = typed.trim_start_matches(['.', '_']);
                return error.hint(format!("if it only holds an anchor, call it `x-{name}`"));
            }
            error
        });
        let name = name.map_err(|error| key.locate(error))?;
        if !seen.insert(name) {
            return Err(key.error(format!("`{name}` is given twice")).hint("keep one"));
        }
    }
    Ok(())
}

pub fn read_key<T: FromYaml>(map: &Node, key: &str, example: &str) -> Result<T> {
    match map.get(key).filter(|value| T::TAKES_NULL || !value.is_empty()) {
        Some(value) => T::from_yaml(value),
        None => T::absent().ok_or_else(|| {
            map.error(format!("`{key}` is missing"))
                .hint(format!("add it, as in `{key}: {example}`"))
        }),
    }
}

/// A field's name without the `r#` that a Rust keyword needs.
pub const fn key_of(field: &'static str) -> &'static str {
    if let [b'r', b'#', ..] = field.as_bytes() { field.split_at(2).1 } else { field }
}

impl<T: FromYaml> FromYaml for Option<T> {
    const TAKES_NULL: bool = T::TAKES_NULL;

    fn from_yaml(node: &Node) -> Result<Self> {
        T::from_yaml(node).map(Some)
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        T::schema(definitions)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

/// A value, or None for a `null` that is written out. A key with nothing after it is still a slip.
#[derive(Clone)]
pub struct OrNull<T>(pub Option<T>);

impl<T: FromYaml> FromYaml for OrNull<T> {
    const TAKES_NULL: bool = true;

    fn from_yaml(node: &Node) -> Result<Self> {
        (!node.is_null()).then(|| T::from_yaml(node)).transpose().map(Self)
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        Ok(any_of([T::schema(definitions)?, json!({"type": "null"})]))
    }
}

/// A value with its place, for an error that only shows once more is known.
#[derive(Clone)]
pub struct Located<T> {
    pub value: T,
    pub node: Node,
}

impl<T: FromYaml> FromYaml for Located<T> {
    fn from_yaml(node: &Node) -> Result<Self> {
        Ok(Self { value: T::from_yaml(node)?, node: node.clone() })
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        T::schema(definitions)
    }
}

/// A single value stands for a list of one.
impl<T: FromYaml> FromYaml for Vec<T> {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.items().iter().map(T::from_yaml).collect()
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        let item = T::schema(definitions)?;
        Ok(any_of([item.clone(), json!({"type": "array", "items": item})]))
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }
}

/// A list that must not be empty.
#[derive(Clone)]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T: FromYaml> FromYaml for OneOrMore<T> {
    const TAKES_NULL: bool = T::TAKES_NULL;

    fn from_yaml(node: &Node) -> Result<Self> {
        if node.is_null() && T::TAKES_NULL {
            return Ok(Self(vec![T::from_yaml(node)?]));
        }
        if node.items().is_empty() {
            return Err(node.error("this list is empty").hint("give a value, or remove the key"));
        }
        Vec::from_yaml(node).map(Self)
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        let item = T::schema(definitions)?;
        Ok(any_of([item.clone(), json!({"type": "array", "items": item, "minItems": 1})]))
    }
}

/// The pairs of a map whose keys the user chooses, in the order of the file.
#[derive(Clone)]
pub struct Pairs<K, V>(pub Vec<(Located<K>, V)>);

impl<K: FromYaml, V: FromYaml> FromYaml for Pairs<K, V> {
    fn from_yaml(node: &Node) -> Result<Self> {
        let read = |(key, value): &(Node, Node)| {
            let name = Located::from_yaml(key)?;

            let missing = || {
                key.error("a value is missing here").hint("give one; write \"\" for an empty one")
            };
            if value.is_empty() && V::absent().is_none() && !(value.is_null() && V::TAKES_NULL) {
                return Err(missing());
            }
            Ok((name, V::from_yaml(value)?))
        };
        node.entries()?.iter().map(read).collect::<Result<_>>().map(Self)
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        let empty = V::absent().map(|_| json!({"type": "null"}));
        let value = any_of([V::schema(definitions)?].into_iter().chain(empty));
        Ok(
            json!({"type": "object", "propertyNames": K::schema(definitions)?, "additionalProperties": value}),
        )
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// A value in its short form, or a map with the keys of its long form.
#[derive(Clone)]
pub enum ShortOrLong<S, L> {
    Short(S),
    Long(Box<L>),
}

impl<S: FromYaml, L: FromYaml> FromYaml for ShortOrLong<S, L> {
    fn from_yaml(node: &Node) -> Result<Self> {
        if node.is_map() {
            return L::from_yaml(node).map(|long| Self::Long(Box::new(long)));
        }
        S::from_yaml(node).map(Self::Short)
    }

    fn schema(definitions: &mut Definitions) -> Result<Json> {
        Ok(any_of([S::schema(definitions)?, L::schema(definitions)?]))
    }
}
