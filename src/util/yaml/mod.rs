//! Users' YAML. `parse` makes a tree of text in which every value knows its place, and `FromYaml`
//! turns that tree into a type. The same type gives the JSON Schema.

mod characters;
mod excerpt;
mod node;
mod parse;
mod read;
mod schema;
mod slips;
mod values;

#[cfg(test)]
mod tests;

pub use self::node::Node;
pub use self::parse::{parse_built_in, read_file};
pub(crate) use self::read::yaml_struct;
pub use self::read::{
    FromYaml, Located, OneOrMore, OrNull, Pairs, ShortOrLong, check_keys, is_extension_key, key_of,
    read_key, schema_of,
};
pub use self::schema::{Definitions, KeySchema, any_of, any_scalar, one_of, text_suggesting};
pub(crate) use self::values::yaml_enum;
pub use self::values::{Count, Lines, Prose, TextUse, Unexpanded, VariableName, parse_duration};
