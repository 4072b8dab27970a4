//! Turning YAML text into `Node`s, and a node back into a line of that text.
//!
//! serde_yaml gives a scalar's own spelling only to a reader that asks for a string, and a position
//! only with an error. So one pass learns the document's shape, a second reads it by that shape,
//! and a line is found by reading again and failing on purpose at the node in question.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, Visitor};
use serde_yaml::Value as Shape;

use super::{Node, Value, excerpt};
use crate::config::{Error, Result, text};

/// Aliases can multiply a small file into a huge tree.
const MAX_NODES: usize = 200_000;
/// The scanner slows with the square of the depth of brackets.
const MAX_BRACKET_DEPTH: i32 = 100;

pub struct Document {
    pub name: String,
    pub file: Option<PathBuf>,
    pub folder: PathBuf,
    pub text: String,
    shape: Shape,
}

impl Document {
    pub fn parse(name: String, file: Option<PathBuf>, folder: PathBuf, text: &str) -> Result<Node> {
        let (text, shape) = read_shape(&name, &undo_typography(text))?;
        let document = Rc::new(Self { name, file, folder, text, shape });
        document.walk(None).map_err(|error| syntax_error(&document.name, &document.text, &error))
    }

    pub fn locate(self: &Rc<Self>, position: usize, error: Error) -> Error {
        let location = self.walk(Some(position)).err().and_then(|stop| stop.location());
        point_at(&self.name, &self.text, location, error)
    }

    fn walk(self: &Rc<Self>, stop_at: Option<usize>) -> Result<Node, serde_yaml::Error> {
        let walker = Walker { document: self, shape: &self.shape, next: &Cell::new(0), stop_at };
        walker.deserialize(serde_yaml::Deserializer::from_str(&self.text))
    }
}

/// Web pages and word processors swap in characters that look the same but mean nothing to YAML.
fn undo_typography(text: &str) -> String {
    let plain = |c| match c {
        '\u{a0}' | '\u{202f}' => Some(' '),
        '\u{201c}' | '\u{201d}' if !text.contains('"') => Some('"'),
        '\u{2018}' | '\u{2019}' if !text.contains('\'') => Some('\''),
        '\u{200b}' | '\u{feff}' | '\u{1a}' => None,
        c => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// YAML forbids tabs in indentation. They are accepted where every usual width that makes the
/// file valid gives it the same meaning.
fn read_shape(name: &str, text: &str) -> Result<(String, Shape)> {
    let step = |c| i32::from(matches!(c, '[' | '{')) - i32::from(matches!(c, ']' | '}'));
    let mut depth = 0;
    if text.chars().any(|c| {
        depth = (depth + step(c)).max(0);
        depth > MAX_BRACKET_DEPTH
    }) {
        let message = format!("{name}: brackets nest deeper than the limit of {MAX_BRACKET_DEPTH}");
        return Err(Error::new(message).hint("is it the right file?"));
    }
    let read = |width| {
        let text = expand_tabs(text, width);
        serde_yaml::from_str::<Counter>(&text)
            .and_then(|_| serde_yaml::from_str::<Shape>(&text))
            .map_err(|error| syntax_error(name, &text, &error))
            .map(|shape| (text, shape))
    };
    if !text.contains('\t') {
        return read(2);
    }
    let readings: Vec<_> = [2, 4, 8].into_iter().filter_map(|width| read(width).ok()).collect();
    if readings.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        return Err(Error::new(format!("{name}: its meaning depends on how wide a tab is"))
            .hint("indent with spaces only"));
    }
    readings.into_iter().next().map_or_else(|| read(2), Ok)
}

fn expand_tabs(text: &str, width: usize) -> String {
    let mut expanded = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        let indent = line[..line.len() - content.len()].chars();
        let column =
            indent.fold(0, |at, c| if c == '\t' { at + width - at % width } else { at + 1 });
        expanded.extend(std::iter::repeat_n(' ', column));
        expanded.push_str(&content.replacen("-\t", "- ", usize::from(content.starts_with("-\t"))));
    }
    expanded
}

fn syntax_error(name: &str, text: &str, error: &serde_yaml::Error) -> Error {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or(&message);
    let hint = if cause.contains("duplicate") {
        "keep one of the two"
    } else if cause.contains("more than one document") {
        "remove the `---` line and what follows it"
    } else {
        "check the indentation, and put values that start with * or hold `: ` in quotes"
    };
    let invalid = Error::new(format!("not valid YAML: {}", text::shorten(cause, 200))).hint(hint);
    point_at(name, text, error.location(), invalid)
}

fn point_at(name: &str, text: &str, location: Option<serde_yaml::Location>, error: Error) -> Error {
    let Some(location) = location else { return error.context(name) };
    let (line, column) = (location.line(), location.column());
    let error = error.context(format!("{name}:{line}:{column}"));
    match excerpt::line(text, line) {
        Some(source) if error.excerpt.is_empty() => {
            error.excerpt([format!("{line} | {}", text::shorten(&source, 160))])
        }
        _ => error,
    }
}

/// The number of nodes under a value, found without building them.
struct Counter(usize);

impl<'de> Deserialize<'de> for Counter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Counter(1))
    }
}

impl Counter {
    fn add<E: de::Error>(&mut self, inner: Counter) -> Result<(), E> {
        self.0 += inner.0;
        if self.0 > MAX_NODES {
            return Err(E::custom(format!("it expands to more than {MAX_NODES} values")));
        }
        Ok(())
    }
}

macro_rules! count_scalars {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Counter {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value without a `!tag`")
    }

    count_scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_i64(i64), visit_u64(u64));
    count_scalars!(visit_i128(i128), visit_u128(u128), visit_f64(f64));

    /// Long text counts for more, since each alias of it is a copy.
    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(1 + text.len() / 64))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.add(item)?;
        }
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.add(key)?;
            self.add(value)?;
        }
        Ok(self)
    }
}

#[derive(Clone, Copy)]
struct Walker<'a> {
    document: &'a Rc<Document>,
    shape: &'a Shape,
    next: &'a Cell<usize>,
    stop_at: Option<usize>,
}

impl<'de> DeserializeSeed<'de> for Walker<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        let position = self.next.replace(self.next.get() + 1);
        let value = match self.shape {
            _ if self.stop_at == Some(position) => deserializer.deserialize_any(Stop)?,
            Shape::Null => IgnoredAny::deserialize(deserializer).map(|_| Value::Empty)?,
            Shape::Sequence(_) => deserializer.deserialize_seq(self)?,
            Shape::Mapping(_) => deserializer.deserialize_map(self)?,
            _ => Value::Text(String::deserialize(deserializer)?),
        };
        Ok(Node { document: Rc::clone(self.document), position, value: Rc::new(value) })
    }
}

impl<'de> Visitor<'de> for Walker<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first pass found")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        for shape in self.shape.as_sequence().into_iter().flatten() {
            items.extend(access.next_element_seed(Self { shape, ..self })?);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        for (key, value) in self.shape.as_mapping().into_iter().flatten() {
            let (key, value) = (Self { shape: key, ..self }, Self { shape: value, ..self });
            entries.extend(access.next_entry_seed(key, value)?);
        }
        Ok(Value::Map(apply_merges(entries)))
    }
}

/// Replaces `<<: *other` by the entries of `other` that this map doesn't have.
fn apply_merges(entries: Vec<(Node, Node)>) -> Vec<(Node, Node)> {
    let name = |key: &Node| match &*key.value {
        Value::Text(name) => Some(name.clone()),
        _ => None,
    };
    let (merges, mut own): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(key, value)| {
        name(key).as_deref() == Some("<<") && value.items().iter().all(Node::is_map)
    });
    for map in merges.iter().flat_map(|(_, maps)| maps.items()) {
        for (key, value) in map.entries().unwrap_or_default() {
            if !own.iter().any(|(present, _)| name(present) == name(key)) {
                own.push((key.clone(), value.clone()));
            }
        }
    }
    own
}

/// Accepts no value at all, which makes serde_yaml say where it stands.
struct Stop;

impl Visitor<'_> for Stop {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("nothing")
    }
}
