//! A plain grid of text, in any of the formats.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use super::{Format, csv};
use crate::config::text::printable;

#[derive(Default)]
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Sheet {
    pub fn new(header: &[&str]) -> Self {
        Self { header: header.iter().map(|name| (*name).to_owned()).collect(), rows: Vec::new() }
    }

    pub fn add<T: ToString>(&mut self, row: impl IntoIterator<Item = T>) {
        self.rows.push(row.into_iter().map(|cell| cell.to_string()).collect());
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

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        match format {
            Format::Table | Format::Markdown => writeln!(out, "{}", self.table(format).trim_fmt()),
            Format::Csv => {
                let mut writer = ::csv::Writer::from_writer(out);
                for row in [&self.header].into_iter().chain(&self.rows) {
                    writer
                        .write_record(row.iter().map(|cell| csv::inert(cell).into_owned()))
                        .map_err(csv::io_error)?;
                }
                writer.flush()
            }
            Format::Json => {
                let columns: Vec<_> = (0..self.header.len())
                    .map(|column| {
                        self.holds_only(column, |cell| cell.parse::<serde_json::Number>().is_ok())
                    })
                    .collect();
                let value = |(cell, is_number): (&String, &bool)| match cell
                    .parse::<serde_json::Number>()
                {
                    Ok(number) if *is_number => number.into(),
                    _ => Some(cell.as_str()).filter(|cell| !cell.is_empty()).into(),
                };
                let object = |row: &Vec<String>| {
                    self.header.iter().cloned().zip(row.iter().zip(&columns).map(value)).collect()
                };
                let objects: Vec<serde_json::Map<_, _>> = self.rows.iter().map(object).collect();
                serde_json::to_writer_pretty(&mut *out, &objects)?;
                writeln!(out)
            }
        }
    }

    fn holds_only(&self, column: usize, fits: impl Fn(&str) -> bool) -> bool {
        self.rows.iter().all(|row| row[column].is_empty() || fits(&row[column]))
    }

    fn table(&self, format: Format) -> Table {
        let mut table = Table::new();
        table.load_preset(if format == Format::Markdown {
            presets::ASCII_MARKDOWN
        } else {
            presets::UTF8_FULL_CONDENSED
        });
        table.set_style(
            comfy_table::TableComponent::VerticalLines,
            if format == Format::Markdown { '|' } else { '\u{2502}' },
        );
        // Only a heading may have several lines.
        let heading = |name: &String| {
            let lines: Vec<_> = name.split('\n').map(|line| text(line, format)).collect();
            lines.join(if format == Format::Markdown { " " } else { "\n" })
        };
        table.set_header(self.header.iter().map(heading));
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|cell| text(cell, format))));
        for (at, column) in table.column_iter_mut().enumerate() {
            if self.holds_only(at, |cell| {
                cell.trim_start_matches("* ").starts_with(|c: char| c.is_ascii_digit())
            }) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }
}

/// Text that neither a terminal nor a Markdown viewer will act on.
pub fn text(raw: &str, format: Format) -> String {
    let raw = printable(raw);
    if format != Format::Markdown {
        return raw.into_owned();
    }
    let escape = |c: char| "\\`*[]<>|&#!~".contains(c).then_some('\\').into_iter().chain([c]);
    raw.chars().flat_map(escape).collect()
}
