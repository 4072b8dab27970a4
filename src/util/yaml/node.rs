//! A value of a document, which can name its file and line in an error.
//!
//! Scalars stay text until a type reads them, so `1.10` is never the number 1.1.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{characters, excerpt};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{files, names, text, variables};

/// A longer line is quoted only around the place of the error.
const MAX_QUOTED: usize = 160;

#[derive(Default)]
pub struct Document {
    pub name: String,
    pub file: Option<PathBuf>,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// As the user saved it.
    pub bytes: Vec<u8>,
    /// As it was parsed.
    pub text: String,
    /// Where each comment starts.
    pub comments: OnceCell<Vec<Position>>,
}

/// A place in a document's text.
#[derive(Clone, Copy)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// In characters, from 0.
    pub column: usize,
}

#[derive(Clone)]
pub struct Node {
    pub(super) document: Rc<Document>,
    pub(super) position: Position,
    pub(super) content: Rc<NodeContent>,
}

pub enum NodeContent {
    Empty,
    /// `null` or `~`, written out. Only a value that can be unset tells it from `Empty`.
    Null,
    /// With the place and value of a curly quote that was probably meant as a straight one.
    Text(String, Option<(Position, char)>),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Document {
    /// Adds the place, and the line with a caret under that place.
    pub fn point_at(&self, Position { line, column }: Position, error: Error) -> Error {
        if self.text.is_empty() {
            return error.context(&self.name);
        }
        let original = text::decode(&self.bytes);
        let tabs = original.lines().nth(line - 1).map_or(0, characters::leading_tabs);
        let typed_column = column - tabs.min(column / 2) + 1;
        let error = error.context(format!("{}:{line}:{typed_column}", self.name));
        let Some(source) = excerpt::line(&self.text, line).filter(|_| error.excerpt.is_empty())
        else {
            return error;
        };
        // What is hidden has another length, so the caret stops where that begins.
        let whole = self.text.lines().nth(line - 1).unwrap_or_default();
        let column =
            column.min(source.chars().zip(whole.chars()).take_while(|(a, b)| a == b).count());
        let skipped = if column < MAX_QUOTED { 0 } else { column - MAX_QUOTED / 2 };
        let shown = String::from_iter(source.chars().skip(skipped));
        let before = String::from_iter(shown.chars().take(column - skipped));
        let [margin, indent] = [line.to_string().len(), text::printable(&before).chars().count()];
        error.excerpt([
            format!("{line} | {}", text::shorten(&shown, MAX_QUOTED)),
            format!("{:margin$} | {:indent$}^", "", ""),
        ])
    }
}

impl Node {
    /// A map that has no text of its own, such as a row of a spreadsheet. Its errors start with `place`.
    pub fn of_pairs(place: String, pairs: Vec<(&str, String)>) -> Self {
        let document = Rc::new(Document { name: place, ..Document::default() });
        let node = |content| Self {
            document: Rc::clone(&document),
            position: Position { line: 1, column: 0 },
            content: Rc::new(content),
        };
        let text = |text| node(NodeContent::Text(text, None));
        node(NodeContent::Map(
            pairs.into_iter().map(|(key, value)| (text(key.to_owned()), text(value))).collect(),
        ))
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

    pub fn document_bytes(&self) -> &[u8] {
        &self.document.bytes
    }

    /// Runs `check` on each comment of the whole document, and locates its error.
    pub fn check_comments(&self, check: impl Fn(&str) -> Result<()>) -> Result<()> {
        let lines = Vec::from_iter(self.document.text.lines());
        self.document.comments.get().into_iter().flatten().try_for_each(|position| {
            let comment = String::from_iter(lines[position.line - 1].chars().skip(position.column));
            check(&comment).map_err(|error| self.document.point_at(*position, error))
        })
    }

    /// Whether it is a key whose value has an anchor.
    pub(super) fn holds_anchor(&self) -> bool {
        let line = self.document.text.lines().nth(self.position.line - 1).unwrap_or_default();
        let rest = String::from_iter(line.chars().skip(self.position.column));
        rest.split_once(':').is_some_and(|(_, value)| value.trim_start().starts_with('&'))
    }

    /// Adds this value's file and line to an error about it.
    pub fn locate(&self, error: Error) -> Error {
        match error.kind {
            ErrorKind::Catalogue => error,
            _ => self.document.point_at(self.position, error),
        }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        self.locate(Error::new(message))
    }

    /// No value, at this one's place.
    pub fn emptied(&self) -> Self {
        Self { content: Rc::new(NodeContent::Empty), ..self.clone() }
    }

    /// A map of one key, at this value's place.
    pub fn under_key(&self, key: &str) -> Self {
        let with = |content| Self { content: Rc::new(content), ..self.clone() };
        with(NodeContent::Map(vec![(with(NodeContent::Text(key.to_owned(), None)), self.clone())]))
    }

    pub fn is_map(&self) -> bool {
        matches!(*self.content, NodeContent::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(*self.content, NodeContent::List(_))
    }

    pub fn is_empty(&self) -> bool {
        matches!(*self.content, NodeContent::Empty | NodeContent::Null)
    }

    pub fn is_null(&self) -> bool {
        matches!(*self.content, NodeContent::Null)
    }

    /// Text for people to read, in which any quote may be meant.
    pub fn prose(&self) -> Result<&str> {
        match &*self.content {
            NodeContent::Text(text, _) => Ok(text.trim_end_matches('\n')),
            NodeContent::Empty | NodeContent::Null => {
                Err(self.error("a value is missing here").hint("give one, or remove the key"))
            }
            NodeContent::List(_) => {
                Err(self.error("expected a single value, not a list").hint("keep one value"))
            }
            NodeContent::Map(_) => Err(self
                .error("expected a single value, not `key: value` pairs")
                .hint("check the indentation, and put a value that holds `: ` in quotes")),
        }
    }

    /// Text that may have several lines.
    pub fn lines(&self) -> Result<&str> {
        if let NodeContent::Text(_, Some((position, quote))) = *self.content {
            return Err(self.document.point_at(position, characters::explain(quote)));
        }
        let text = self.prose()?;
        if text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
            return Err(self.error("this value holds a control character").hint("remove it"));
        }
        Ok(text)
    }

    /// One line of text.
    pub fn text(&self) -> Result<&str> {
        let text = self.lines()?;
        if text.contains(['\n', '\t']) {
            return Err(self
                .error("this value holds a line break or a tab")
                .hint("write it on one line"));
        }
        Ok(text)
    }

    /// Reads this value's text with `read`, and locates its error.
    pub fn read_with<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        read(self.text()?).map_err(|error| self.locate(error))
    }

    /// A path, which is relative to the file that holds it.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(files::resolve(self.text()?, self.folder()))
    }

    /// A list; a single value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &*self.content {
            NodeContent::Empty | NodeContent::Null => &[],
            NodeContent::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self) -> Result<&[(Node, Node)]> {
        match &*self.content {
            NodeContent::Empty | NodeContent::Null => Ok(&[]),
            NodeContent::Map(entries) => Ok(entries),
            _ => Err(self.error("expected `key: value` pairs").hint(self.remedy_for_pairs())),
        }
    }

    fn remedy_for_pairs(&self) -> String {
        let first = self.items().first().unwrap_or(self);
        if first.is_map() {
            return "leave out the dashes or the square brackets of the list".to_owned();
        }
        let typed = first.prose().unwrap_or_default().trim_start_matches("export ");
        let assignment = typed.split_whitespace().next().and_then(|word| word.split_once('='));
        let is_name = |name: &str| names::check_variable(&name.replace('-', "_")).is_ok();
        match assignment.filter(|(name, _)| is_name(name)) {
            Some((name, value)) => {
                // The value of any other variable may be a secret.
                let value = if variables::is_library_setting(name) { value } else { "VALUE" };
                format!(
                    "write each as `{name}: {value}`, on a line of its own with no dash and no `=`"
                )
            }
            None => "put a space after each colon, and check the indentation".to_owned(),
        }
    }

    /// The value of a map's key, in any of its spellings.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let NodeContent::Map(entries) = &*self.content else { return None };
        let is_named = |name: &Node| name.prose().is_ok_and(|name| names::same(name, key));
        entries.iter().find(|(name, _)| is_named(name)).map(|(_, value)| value)
    }
}
