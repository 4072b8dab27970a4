//! A grid of typed cells, in any of the formats.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use super::cell::Cell;
use super::csv_writer::{csv_writer, escape_formula, io_error};
use super::fitting::{Column, fit};
use super::format::Format;
use crate::util::{text, window};

#[derive(Clone, Default)]
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Sheet {
    pub fn new(header: &[&str]) -> Self {
        Self { header: header.iter().map(|name| (*name).to_owned()).collect(), rows: Vec::new() }
    }

    pub fn add(&mut self, row: impl IntoIterator<Item = Cell>) {
        self.rows.push(row.into_iter().collect());
    }

    /// For people's eyes; scripts get the same columns every time.
    pub fn without_empty_columns(mut self) -> Self {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column].is_empty()) {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    /// People are spared the columns that are empty in every row.
    pub fn write_compact(self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        if format.is_for_people() { self.without_empty_columns() } else { self }.write(out, format)
    }

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        match format {
            Format::Table => writeln!(out, "{}", fit(self.columns(format), window::columns())),
            Format::Markdown => writeln!(out, "{}", self.markdown()),
            Format::Csv => {
                let mut writer = csv_writer(out);
                writer.write_record(&self.header).map_err(io_error)?;
                // A minus sign in front of a number is no formula.
                let escaped = |cell: &Cell| {
                    if cell.is_text() {
                        escape_formula(&cell.to_string()).into_owned()
                    } else {
                        cell.to_string()
                    }
                };
                for row in &self.rows {
                    writer.write_record(row.iter().map(escaped)).map_err(io_error)?;
                }
                writer.flush()
            }
            Format::Json => {
                let value = |cell: &Cell| {
                    if cell.is_empty() { serde_json::Value::Null } else { cell.to_json() }
                };
                let object = |row: &Vec<Cell>| {
                    self.header.iter().cloned().zip(row.iter().map(value)).collect()
                };
                let objects: Vec<serde_json::Map<_, _>> = self.rows.iter().map(object).collect();
                serde_json::to_writer_pretty(&mut *out, &objects)?;
                writeln!(out)
            }
        }
    }

    fn columns(&self, format: Format) -> Vec<Column> {
        let column = |(at, name): (usize, &String)| {
            let lines = Vec::from_iter(name.split('\n').map(|line| escape_text(line, format)));
            let cells = || self.rows.iter().map(|row| &row[at]);
            Column {
                heading: lines.join(if format == Format::Markdown { " " } else { "\n" }),
                cells: cells().map(|cell| escape_text(&cell.to_string(), format)).collect(),
                is_figure: cells().all(|cell| cell.is_empty() || !cell.is_text()),
                is_label: cells()
                    .all(|it| matches!(it, Cell::Empty | Cell::Text(_) | Cell::Integer(_))),
            }
        };
        self.header.iter().enumerate().map(column).collect()
    }

    fn markdown(&self) -> String {
        let (columns, mut table) = (self.columns(Format::Markdown), Table::new());
        table.load_preset(presets::ASCII_MARKDOWN);
        table.set_header(columns.iter().map(|column| &column.heading));
        table.add_rows(
            (0..self.rows.len()).map(|row| columns.iter().map(move |column| &column.cells[row])),
        );
        for (drawn, _) in table.column_iter_mut().zip(&columns).filter(|(_, it)| it.is_figure) {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        table.trim_fmt()
    }
}

/// Text that neither a terminal nor a Markdown viewer will act on.
pub fn escape_text(raw: &str, format: Format) -> String {
    let raw = text::printable(raw);
    if format != Format::Markdown {
        return raw.into_owned();
    }
    let mut escaped = String::with_capacity(raw.len());
    for (at, c) in raw.char_indices() {
        // An underscore within a word, as in all_reduce, marks nothing.
        let is_in_word = || {
            raw[..at].ends_with(char::is_alphanumeric)
                && raw[at + 1..].starts_with(char::is_alphanumeric)
        };
        if "\\`*[]<>|&#!~$".contains(c) || c == '_' && !is_in_word() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
