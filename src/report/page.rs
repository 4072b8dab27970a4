//! Headings, paragraphs, notes and tables for people, in a terminal or as Markdown.

use std::io::{self, Write};

use super::format::Format;
use super::sheet::{Sheet, escape_text};
use crate::util::{text, window};

pub struct Page<'a> {
    pub out: &'a mut dyn Write,
    pub format: Format,
}

impl Page<'_> {
    /// A Markdown viewer breaks the lines itself.
    fn line(&mut self, line: &str) -> io::Result<()> {
        match self.format {
            Format::Markdown => writeln!(self.out, "{line}"),
            _ => writeln!(self.out, "{}", window::wrap(line, window::columns(), 2)),
        }
    }

    pub fn heading(&mut self, heading: &str) -> io::Result<()> {
        let heading = escape_text(heading, self.format);
        if self.format == Format::Markdown {
            writeln!(self.out, "### {heading}\n")
        } else {
            self.line(&heading)
        }
    }

    pub fn paragraph(&mut self, words: &str) -> io::Result<()> {
        let end = if self.format == Format::Markdown { "\n" } else { "" };
        self.line(&(escape_text(words, self.format) + end))
    }

    /// Words, and perhaps a command on a line of its own, to be pasted as it is.
    pub fn instruction(&mut self, words: &str, command: Option<&str>) -> io::Result<()> {
        let Some(command) = command.map(text::printable) else { return self.paragraph(words) };
        self.paragraph(&format!("{words}:"))?;
        // Unlike a fence, an indented block can't be ended by anything in the command.
        if self.format == Format::Markdown {
            writeln!(self.out, "    {command}\n")
        } else {
            writeln!(self.out, "  {command}")
        }
    }

    /// Markdown's blocks end in a blank line of their own.
    pub fn gap(&mut self) -> io::Result<()> {
        if self.format == Format::Markdown { Ok(()) } else { writeln!(self.out) }
    }

    pub fn notes(&mut self, notes: impl IntoIterator<Item = String>) -> io::Result<()> {
        let mut notes = notes.into_iter().peekable();
        let ends_list = self.format == Format::Markdown && notes.peek().is_some();
        for note in notes {
            let (indent, text) = (
                if note.starts_with("  ") { "  " } else { "" },
                escape_text(note.trim_start(), self.format),
            );
            let bullet = if self.format == Format::Markdown { "-" } else { " " };
            self.line(&format!("{indent}{bullet} {text}"))?;
        }
        if ends_list { writeln!(self.out) } else { Ok(()) }
    }

    pub fn sheet(&mut self, sheet: Sheet) -> io::Result<()> {
        sheet.without_empty_columns().write(self.out, self.format)?;
        if self.format == Format::Markdown { writeln!(self.out) } else { Ok(()) }
    }
}
