//! Users' YAML as a tree of text, where every value can name its file and line in an error.
//!
//! Scalars stay text until their reader says what they are, so `1.10` is never the number 1.1.

mod document;
mod excerpt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::str::FromStr;
use std::time::Duration;

use self::document::Document;
use super::{Error, Result, files, names, text};

#[derive(Clone)]
pub struct Node {
    document: Rc<Document>,
    /// Its place in a walk of the document, from which the line is found when an error needs it.
    position: usize,
    value: Rc<Value>,
}

enum Value {
    Empty,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn read(path: &Path) -> Result<Self> {
        let absolute = files::absolute(path);
        let folder = absolute.parent().unwrap_or(Path::new("/")).to_owned();
        let name = files::shown(&absolute).display().to_string();
        Document::parse(name, Some(absolute), folder, &text::read(path)?)
    }

    /// A document with no file of its own. Its relative paths start from `folder`.
    pub fn built_in(name: &str, text: &str, folder: &Path) -> Result<Self> {
        Document::parse(name.to_owned(), None, files::absolute(folder), text)
    }

    pub fn file(&self) -> Option<&Path> {
        self.document.file.as_deref()
    }

    pub fn folder(&self) -> &Path {
        &self.document.folder
    }

    /// The file's name without its folder and extension, or the built-in name.
    pub fn document_stem(&self) -> String {
        let stem = self.file().and_then(Path::file_stem);
        stem.map_or_else(|| self.document.name.clone(), |stem| stem.to_string_lossy().into_owned())
    }

    pub fn document_text(&self) -> &str {
        &self.document.text
    }

    /// Adds this value's file and line to an error about it.
    pub fn locate(&self, error: Error) -> Error {
        self.document.locate(self.position, error)
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.locate(Error::new(message))
    }

    /// Reads this value's text with `read`, and locates its error.
    pub fn read_with<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        read(self.text()?).map_err(|error| self.locate(error))
    }

    pub fn is_map(&self) -> bool {
        matches!(*self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(*self.value, Value::List(_))
    }

    pub fn is_empty(&self) -> bool {
        matches!(*self.value, Value::Empty)
    }

    /// One line of text.
    pub fn text(&self) -> Result<&str> {
        match &*self.value {
            Value::Text(text) if text.trim_end_matches('\n').contains(char::is_control) => {
                Err(self
                    .error("this value holds a line break or another control character")
                    .hint("write it on one line"))
            }
            Value::Text(text) => Ok(text.trim_end_matches('\n')),
            Value::Empty => {
                Err(self.error("a value is missing here").hint("give one, or remove the key"))
            }
            Value::List(_) => {
                Err(self.error("expected a single value, not a list").hint("keep one value"))
            }
            Value::Map(_) => Err(self
                .error("expected a single value, not `key: value` pairs")
                .hint("check the indentation, and put a value that holds `: ` in quotes")),
        }
    }

    pub fn string(&self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn parse<T: FromStr<Err = Error>>(&self) -> Result<T> {
        self.read_with(str::parse)
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, most: u32) -> Result<u32> {
        self.read_with(|text| {
            let number = text.trim().trim_end_matches(".0").parse().ok();
            number.filter(|number| (1..=most).contains(number)).ok_or_else(|| {
                Error::new(format!("`{text}` is not a whole number from 1 to {most}"))
                    .hint("write one number, or a list as [1, 2] where the key takes several")
            })
        })
    }

    pub fn flag(&self) -> Result<bool> {
        self.read_with(parse_flag)
    }

    /// `90s`, `10m`, `1h 30m`, or Slurm's `H:MM:SS`.
    pub fn duration(&self) -> Result<Duration> {
        self.read_with(|text| {
            let spelt_out = match text.split(':').collect::<Vec<_>>()[..] {
                [hours, minutes, seconds] => {
                    format!("{}h {minutes}m {seconds}s", hours.replace('-', "d "))
                }
                _ => text.to_lowercase(),
            };
            let allowed = Duration::from_secs(1)..=Duration::from_secs(365 * 86_400);
            let duration = humantime::parse_duration(&spelt_out).ok();
            duration.filter(|duration| allowed.contains(duration)).ok_or_else(|| {
                Error::new(format!("`{text}` is not a length of time from 1 second to 1 year"))
                    .hint("give a unit, as in 90s, 10m or 2h, or write H:MM:SS")
            })
        })
    }

    /// A path, which is relative to the file that holds it.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(files::resolve(self.text()?, self.folder()))
    }

    /// A list; a single value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &*self.value {
            Value::Empty => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Each item of a list that must not be empty, read with `read`.
    pub fn one_or_more<T>(&self, read: impl FnMut(&Node) -> Result<T>) -> Result<Vec<T>> {
        if self.items().is_empty() {
            return Err(self.error("this list is empty").hint("give a value, or remove the key"));
        }
        self.items().iter().map(read).collect()
    }

    /// The pairs of a map whose keys the user chooses.
    pub fn entries(&self) -> Result<&[(Node, Node)]> {
        match &*self.value {
            Value::Empty => Ok(&[]),
            Value::Map(entries) => Ok(entries),
            _ => Err(self
                .error("expected `key: value` pairs")
                .hint("put a space after each colon, and check the indentation")),
        }
    }

    /// A map of environment variables, whose values `read_value` reads.
    pub fn variables(
        &self,
        read_value: impl Fn(&Node) -> Result<String>,
    ) -> Result<BTreeMap<String, String>> {
        let read = |(name, value): &(Node, Node)| {
            name.read_with(names::check_variable)?;
            Ok((name.string()?, read_value(value)?))
        };
        self.entries()?.iter().map(read).collect()
    }

    /// A map that may hold only the `known` keys, each at most once.
    pub fn fields<'k>(&self, known: &[&'k str]) -> Result<Fields<'k>> {
        let mut found: Vec<(&str, Node)> = Vec::new();
        for (key, value) in self.entries()? {
            let name = key.read_with(|typed| names::resolve("key", typed, known))?;
            if found.iter().any(|(earlier, _)| *earlier == name) {
                return Err(key.error(format!("`{name}` is given twice")).hint("keep one"));
            }
            found.push((name, value.clone()));
        }
        Ok(Fields { map: self.clone(), found })
    }
}

pub fn parse_flag(text: &str) -> Result<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => {
            Err(Error::new(format!("`{text}` is neither true nor false"))
                .hint("write true or false"))
        }
    }
}

pub struct Fields<'k> {
    map: Node,
    found: Vec<(&'k str, Node)>,
}

impl Fields<'_> {
    /// A key with nothing after it counts as absent.
    pub fn get(&self, name: &str) -> Option<&Node> {
        let value = self.found.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
        value.filter(|value| !value.is_empty())
    }

    pub fn require(&self, name: &str, example: &str) -> Result<&Node> {
        self.get(name).ok_or_else(|| {
            self.map
                .error(format!("`{name}` is missing"))
                .hint(format!("add it, as in `{name}: {example}`"))
        })
    }

    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Node) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }

    /// Each item of the list at `name`; none if the key is absent.
    pub fn list<T>(&self, name: &str, read: impl FnMut(&Node) -> Result<T>) -> Result<Vec<T>> {
        self.get(name).map_or(&[][..], Node::items).iter().map(read).collect()
    }

    /// The pairs of the map at `name`; none if the key is absent.
    pub fn entries(&self, name: &str) -> Result<&[(Node, Node)]> {
        self.get(name).map_or(Ok(&[]), Node::entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Node> {
        Node::built_in("test.yaml", text, Path::new("/"))
    }

    #[test]
    fn numbers_keep_their_spelling() {
        let fields = parse("A-B: [1.10, 0x10, no, 010]").unwrap().fields(&["a_b"]).unwrap();
        assert_eq!(fields.list("a_b", Node::string).unwrap(), ["1.10", "0x10", "no", "010"]);
    }

    #[test]
    fn an_error_shows_the_line_of_its_value() {
        let root = parse("# note\nouter:\n  - one: 1\n    tow: 2\n").unwrap();
        let inner = root.fields(&["outer"]).unwrap().get("outer").unwrap().items()[0].clone();
        let error = inner.fields(&["one", "two"]).err().unwrap();
        assert_eq!(error.message, "test.yaml:4:5: unknown key `tow`");
        assert_eq!(error.hint.unwrap(), "did you mean `two`?");
    }

    #[test]
    fn tabs_and_no_break_spaces_indent_like_spaces() {
        for text in
            ["a:\n\t- b: 1\n\t\tc: 2\n", "a:\n\u{a0}\u{a0}- b: 1\n\u{a0}\u{a0}  c:\u{a0}2\n"]
        {
            let root = parse(text).unwrap();
            let item = root.entries().unwrap()[0].1.items()[0].fields(&["b", "c"]).unwrap();
            assert_eq!(item.get("c").unwrap().text().unwrap(), "2");
        }
    }

    #[test]
    fn merge_keys_fill_in_what_a_map_lacks() {
        let root = parse("- &first {a: 1, b: 2}\n- {<<: *first, b: 3}\n").unwrap();
        let second = root.items()[1].fields(&["a", "b"]).unwrap();
        assert_eq!(["a", "b"].map(|key| second.get(key).unwrap().count(9).unwrap()), [1, 3]);
    }

    #[test]
    fn times_need_a_unit() {
        let seconds = |text| parse(text).unwrap().duration().map(|time| time.as_secs()).ok();
        let found = ["90s", "1H 30m", "1-00:00:05", "10"].map(seconds);
        assert_eq!(found, [Some(90), Some(5400), Some(86_405), None]);
    }
}
