//! Text to `Node`s, in one pass over the parser's events.
//!
//! serde_yaml tells neither a value's place nor how a number was spelt, so users' files go through saphyr.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::node::{Document, Node, NodeContent, Position};
use super::{characters, slips};
use crate::util::error::{Error, Result};
use crate::util::{files, text};

/// Aliases can multiply a small file into a huge tree.
const MAX_NODES: usize = 200_000;
const MAX_DEPTH: usize = 100;

pub fn read_file(path: &Path) -> Result<Node> {
    let absolute = files::absolute(path);
    let folder = absolute.parent().unwrap_or(Path::new("/")).to_owned();
    let name = files::shown(&absolute).display().to_string();
    parse(name, Some(absolute), folder, files::read_small(path)?)
}

/// A document with no file of its own. Its relative paths start from `folder`.
pub fn parse_built_in(name: &str, text: &str, folder: &Path) -> Result<Node> {
    parse(name.to_owned(), None, files::absolute(folder), text.into())
}

fn parse(name: String, file: Option<PathBuf>, folder: PathBuf, bytes: Vec<u8>) -> Result<Node> {
    let text = characters::expand_tabs(&text::decode(&bytes));
    let document = Rc::new(Document { name, file, folder, bytes, text, ..Document::default() });
    let mut builder = TreeBuilder {
        document: &document,
        source: document.text.chars().collect(),
        events: Parser::new_from_str(&document.text),
        anchors: HashMap::new(),
        size: 0,
        texts_with_hash: Vec::new(),
    };
    let root = builder.root()?;
    document.comments.get_or_init(|| builder.comments());
    Ok(root)
}

struct TreeBuilder<'a> {
    document: &'a Rc<Document>,
    source: Vec<char>,
    events: Parser<'a, StrInput<'a>>,
    /// Each anchored value, with its size.
    anchors: HashMap<usize, (Node, usize)>,
    /// The number of values so far, with each alias counted as a copy.
    size: usize,
    /// The places in `source` of the values that hold a `#`, which starts no comment there.
    texts_with_hash: Vec<Range<usize>>,
}

fn too_deep() -> Error {
    Error::new(format!("values nest deeper than the limit of {MAX_DEPTH}"))
        .hint("close each bracket that is open, or check that this is the right file")
}

fn position_of(marker: Marker) -> Position {
    Position { line: marker.line().max(1), column: marker.col() }
}

impl<'a> TreeBuilder<'a> {
    fn root(&mut self) -> Result<Node> {
        // The parser would take a NUL for the end of the file.
        if let Some(at) = self.source.iter().position(|c| *c == '\0') {
            return Err(self.explain_character(at));
        }
        let mut root = self.node(Position { line: 1, column: 0 }, NodeContent::Empty);
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(root),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, span) => match self.value(event, span, 0)? {
                    value if value.is_empty() => {}
                    value if root.is_empty() => root = value,
                    value => {
                        let error = value.error("a second YAML document starts here");
                        return Err(error.hint("remove the `---` line above it"));
                    }
                },
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        let event = self.events.next().expect("nothing is read after the stream's end");
        event.map_err(|error| self.syntax_error(&error))
    }

    fn node(&self, position: Position, content: NodeContent) -> Node {
        Node { document: Rc::clone(self.document), position, content: Rc::new(content) }
    }

    fn value(&mut self, event: Event, span: Span, depth: usize) -> Result<Node> {
        let (position, size_before, document) = (position_of(span.start), self.size, self.document);
        let refuse =
            |problem: &str, remedy| document.point_at(position, Error::new(problem).hint(remedy));
        if depth > MAX_DEPTH {
            return Err(document.point_at(position, too_deep()));
        }
        let (content, anchor, tag) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                // Long text counts for more, since each alias of it is a copy.
                self.size += text.len() / 64;
                if text.contains('#') {
                    self.texts_with_hash.push(span.start.index()..span.end.index());
                }
                (self.scalar(text.into_owned(), style, span)?, anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => {
                (NodeContent::List(self.items(depth)?), anchor, tag)
            }
            Event::MappingStart(anchor, tag) => (map_of(&self.pairs(depth)?)?, anchor, tag),
            Event::Alias(anchor) => {
                let circle =
                    || refuse("this alias is inside its own anchor", "write the value out");
                let (node, size) = self.anchors.get(&anchor).cloned().ok_or_else(circle)?;
                self.size += size;
                if self.size > MAX_NODES {
                    let problem = format!("aliases expand this file to over {MAX_NODES} values");
                    return Err(refuse(
                        &problem,
                        "each alias counts as a copy of its anchor, so use fewer, above all within other anchors",
                    ));
                }
                return Ok(node);
            }
            _ => unreachable!("the parser gives a value here"),
        };
        if tag.is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(refuse(
                "a value can't start with `!`, which marks a tag",
                "put it in quotes",
            ));
        }
        self.size += 1;
        let node = self.node(position, content);
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.size - size_before));
        }
        Ok(node)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                (event, span) => items.push(self.value(event, span, depth + 1)?),
            }
        }
    }

    fn pairs(&mut self, depth: usize) -> Result<Vec<(Node, Node)>> {
        let mut pairs: Vec<(Node, Node)> = Vec::new();
        loop {
            let (key, key_end) = match self.next()? {
                (Event::MappingEnd, _) => return Ok(pairs),
                (event, span) => (self.value(event, span, depth + 1)?, span.end.index()),
            };
            let (event, span) = self.next()?;
            let value = self.value(event, span, depth + 1)?;
            let after_key = self.source.iter().skip(key_end).find(|c| !c.is_whitespace());
            if let Some((_, before)) = pairs.last().filter(|_| matches!(after_key, Some(',' | '}')))
            {
                slips::check_split_value(before, &key)?;
            }
            pairs.push((key, value));
        }
    }

    /// Where each comment starts.
    fn comments(&self) -> Vec<Position> {
        let is_in_text = |index: usize| {
            let at = self.texts_with_hash.partition_point(|text| text.end <= index);
            self.texts_with_hash.get(at).is_some_and(|text| text.contains(&index))
        };
        let (mut comments, mut start) = (Vec::new(), 0);
        for (line, characters) in (1..).zip(self.source.split(|c| *c == '\n')) {
            let starts_comment = |at: &usize| characters[*at] == '#' && !is_in_text(start + at);
            let column = (0..characters.len()).find(starts_comment);
            comments.extend(column.map(|column| Position { line, column }));
            start += characters.len() + 1;
        }
        comments
    }

    fn scalar(&self, text: String, style: ScalarStyle, span: Span) -> Result<NodeContent> {
        let is_plain = style == ScalarStyle::Plain;
        if is_plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL") {
            return Ok(if text.is_empty() { NodeContent::Empty } else { NodeContent::Null });
        }
        if text.is_ascii() && !text.contains(characters::is_damage) {
            return Ok(NodeContent::Text(text, None));
        }
        let start = span.start.index();
        let typed = self.source.get(start..span.end.index()).unwrap_or_default();
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
        let is_doubtful =
            |c: &char| characters::is_damage(*c) || !is_quoted && characters::is_invisible(*c);
        if let Some(at) = typed.iter().position(|c| is_doubtful(c) && text.contains(*c)) {
            return Err(self.explain_character(start + at));
        }
        let quote = characters::find_curly_quote(typed).filter(|_| !is_quoted);
        Ok(NodeContent::Text(text, quote.map(|at| (self.position_at(start + at), typed[at]))))
    }

    fn position_at(&self, index: usize) -> Position {
        let mut lines = self.source[..index].split(|c| *c == '\n');
        Position { line: lines.clone().count(), column: lines.next_back().map_or(0, <[_]>::len) }
    }

    fn explain_character(&self, index: usize) -> Error {
        self.document.point_at(self.position_at(index), characters::explain(self.source[index]))
    }

    /// A character that can't be seen is the likely cause if it is on the error's line or the one before.
    fn syntax_error(&self, error: &ScanError) -> Error {
        let position = position_of(*error.marker());
        if let Some((line, fence)) = slips::markdown_fence(&self.document.text, position.line) {
            return self.document.point_at(Position { line, column: 0 }, fence);
        }
        let nearby = (1..).zip(self.document.text.lines()).take(position.line);
        for (line, text) in nearby.skip(position.line.saturating_sub(2)) {
            let typed = Vec::from_iter(text.chars().take_while(|c| *c != '#'));
            let odd = typed
                .iter()
                .position(|c| characters::is_invisible(*c) || characters::is_damage(*c));
            if let Some(column) = odd.or_else(|| characters::find_curly_quote(&typed)) {
                return self
                    .document
                    .point_at(Position { line, column }, characters::explain(typed[column]));
            }
        }
        let invalid = Error::new(format!("not valid YAML: {}", text::shorten(error.info(), 200)));
        // The parser tells its errors apart only by their text.
        let explained = match error.info() {
            "recursion limit exceeded" => too_deep(),
            info if info.ends_with("unknown anchor") => invalid.hint(
                "put a value that starts with * in quotes, or define the anchor with `&NAME` above its alias",
            ),
            _ => invalid.hint(
                "check the indentation, and put values that start with * or hold `: ` in quotes",
            ),
        };
        self.document.point_at(position, explained)
    }
}

/// `<<: *other` stands for the entries of `other` that this map lacks.
fn map_of(pairs: &[(Node, Node)]) -> Result<NodeContent> {
    let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
    for (key, value) in pairs {
        let name = key.prose()?;
        if name == "<<" && value.items().iter().all(Node::is_map) {
            merged.extend(value.items());
        } else if keys.insert(name) {
            entries.push((key.clone(), value.clone()));
        } else {
            // In `{TOKEN=value}` the key holds the value too.
            let name = name.split('=').next().unwrap_or_default();
            return Err(key.error(format!("`{name}` is given twice")).hint("keep one"));
        }
    }
    for map in merged {
        for (key, value) in map.entries()? {
            if keys.insert(key.prose()?) {
                entries.push((key.clone(), value.clone()));
            }
        }
    }
    Ok(NodeContent::Map(entries))
}
