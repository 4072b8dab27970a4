//! A table of limits as a spreadsheet saves it, turned into the entries that a YAML file would have.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::suites;
use crate::util::yaml::{Node, is_extension_key};
use crate::util::{Error, Result, WithContext, files, names, numbers, text};

/// Headings of columns that are for people. Any other that we don't know may be meant to narrow a limit.
const REMARKS: &str = "note notes comment comments remark remarks description reason why source reference link url ticket owner author date";
/// The keys whose values are numbers with a unit.
const AMOUNTS: [&str; 3] = ["minimum", "maximum", "size"];

struct Row {
    line: u64,
    cells: Vec<String>,
}

enum Column {
    /// With the unit that its heading gives.
    Key(&'static str, Option<String>),
    /// The unit of each row's minimum or maximum.
    Unit,
    Remark,
    Unnamed,
}

struct Table {
    columns: Vec<Column>,
    delimiter: u8,
    /// Whether it may come from a country where `1.200` is 1200.
    point_may_group: bool,
}

/// A map of `keys` for each row. `notes` gets what was skipped.
pub fn read(path: &Path, keys: &[&'static str], notes: &mut Vec<String>) -> Result<Vec<Node>> {
    let (delimiter, rows) = split(&files::read_text(path)?, keys).context(path.display())?;
    let place = |row: &Row| format!("{}:{}", path.display(), row.line);
    let (titles, rows) = rows.split_at(find_header(&rows, keys).map_or(0, |(_, at)| at));
    let Some((header, rows)) = rows.split_first() else { return Ok(Vec::new()) };
    if let Some(limit) = titles.iter().find(|row| looks_like_limit(row)) {
        let error = Error::new("this limit is above the headings").hint("move it below them");
        return Err(error.context(place(limit)));
    }
    if !titles.is_empty() {
        let count = text::count(titles.len(), "row");
        notes.push(format!("skipped {count} above the headings in {}", place(header)));
    }
    let columns = header.cells.iter().map(|heading| Column::of(heading, keys));
    let columns = columns.collect::<Result<Vec<_>>>().context(place(header))?;
    let has_decimal_comma = |row: &Row| {
        columns
            .iter()
            .zip(&row.cells)
            .any(|(column, cell)| column.is_amount() && cell.contains(','))
    };
    let point_may_group = delimiter == b';' || rows.iter().any(has_decimal_comma);
    let table = Table { columns, delimiter, point_may_group };
    let mut entries = Vec::new();
    for row in rows {
        let pairs = table.pairs(&row.cells).context(place(row))?;
        entries.extend((!pairs.is_empty()).then(|| Node::of_pairs(place(row), pairs)));
    }
    Ok(entries)
}

/// The delimiter that gives the most headings, and the rows that have any text.
fn split(text: &str, keys: &[&'static str]) -> Result<(u8, Vec<Row>)> {
    let mut best = (None, b',', Vec::new());
    for delimiter in
        [b'\t', b';', b','].into_iter().filter(|d| *d == b',' || text.contains(char::from(*d)))
    {
        let rows = rows_of(text, delimiter)?;
        let headings = find_header(&rows, keys).map(|(count, _)| count);
        if headings >= best.0 {
            best = (headings, delimiter, rows);
        }
    }
    Ok((best.1, best.2))
}

fn rows_of(text: &str, delimiter: u8) -> Result<Vec<Row>> {
    // Each becomes a blank row, as the reader would number the row after an empty line wrongly.
    let is_remark =
        |line: &str| line.is_empty() || line.starts_with('#') || line.starts_with("sep=");
    let lines = text.lines().map(|line| if is_remark(line) { " " } else { line });
    let text = Vec::from_iter(lines).join("\n");
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let mut rows = Vec::new();
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record =
            record.map_err(|error| Error::new(error).hint("save the table as CSV again"))?;
        let cells = Vec::from_iter(record.iter().map(|cell| cell.trim().to_owned()));
        if cells.iter().any(|cell| !cell.is_empty()) {
            rows.push(Row { line: record.position().map_or(1, csv::Position::line), cells });
        }
    }
    Ok(rows)
}

/// The first row with two keys among its cells, or else with one: how many it has, and its place.
fn find_header(rows: &[Row], keys: &[&'static str]) -> Option<(usize, usize)> {
    let count = |row: &Row| row.cells.iter().filter(|cell| key_of(cell, keys).is_some()).count();
    let first_with = |min| rows.iter().map(count).zip(0..).find(|(count, _)| *count >= min);
    first_with(2).or_else(|| first_with(1))
}

fn is_number(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit())
}

fn looks_like_limit(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_number(cell))
        && row
            .cells
            .iter()
            .any(|cell| cell.starts_with("custom/") || suites::select_one(cell).is_ok())
}

/// The first word of a heading, and the rest without its brackets: `Minimum` and `GB/s`.
fn split_heading(heading: &str) -> (&str, &str) {
    let (word, rest) =
        heading.split_at(heading.find(|c: char| !c.is_alphabetic()).unwrap_or(heading.len()));
    let rest = rest.trim_matches(|c: char| c.is_whitespace() || "()[]_,:".contains(c));
    (word, rest.strip_prefix("in ").unwrap_or(rest))
}

fn key_of<'a>(heading: &'a str, keys: &[&'static str]) -> Option<(&'static str, &'a str)> {
    let (word, unit) = split_heading(heading);
    let key = keys.iter().find(|key| names::same(key, word))?;
    (unit.is_empty() || AMOUNTS.contains(key)).then_some((key, unit))
}

impl Column {
    fn of(heading: &str, keys: &[&'static str]) -> Result<Self> {
        let (word, _) = split_heading(heading);
        if let Some((key, unit)) = key_of(heading, keys) {
            let unit = if names::same(unit, "bytes") { "B" } else { unit };
            Ok(Self::Key(key, Some(unit.to_owned()).filter(|unit| !unit.is_empty())))
        } else if heading.is_empty() {
            Ok(Self::Unnamed)
        } else if names::same(heading, "unit") {
            Ok(Self::Unit)
        } else if is_extension_key(heading)
            || REMARKS.split(' ').any(|each| names::same(each, word))
        {
            Ok(Self::Remark)
        } else {
            let remedy = match names::closest(word, keys) {
                Some(key) => format!("did you mean `{key}`?"),
                None => format!("choose from: {}.", keys.join(", ")),
            };
            Err(Error::new(format!("unknown column `{heading}`")).hint(format!(
                "{remedy} To have the column skipped, call it `notes` or `x-{heading}`"
            )))
        }
    }

    fn is_amount(&self) -> bool {
        matches!(self, Self::Key(key, _) if AMOUNTS.contains(key))
    }
}

impl Table {
    fn pairs(&self, cells: &[String]) -> Result<Vec<(&'static str, String)>> {
        let mut of_row = self.columns.iter().zip(cells);
        let row_unit =
            of_row.find(|(column, cell)| matches!(column, Column::Unit) && !cell.is_empty());
        let mut pairs = Vec::new();
        for (at, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            match self.columns.get(at).unwrap_or(&Column::Unnamed) {
                column @ Column::Key(key, unit) if column.is_amount() => {
                    let unit =
                        row_unit.map(|(_, unit)| unit).filter(|_| *key != "size").or(unit.as_ref());
                    let plain = numbers::with_decimal_point(cell, self.point_may_group)?;
                    pairs.push((
                        *key,
                        unit.map_or(plain.to_string(), |unit| with_unit(&plain, unit)),
                    ));
                }
                Column::Key(key, _) => pairs.push((*key, cell.clone())),
                Column::Remark => self.check_remark(cells, at)?,
                Column::Unit => {}
                Column::Unnamed => {
                    return Err(Error::new(format!("`{}` is under no heading", text::shorten(cell, 80))).hint(
                        "write a decimal point, put a cell that holds a comma in quotes, and give every column a name",
                    ));
                }
            }
        }
        Ok(pairs)
    }

    /// A remark must not hide a part of a limit.
    fn check_remark(&self, cells: &[String], at: usize) -> Result<()> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^[0-9]+(\.[0-9]+)? ?([A-Za-zµμ/]{1,7})?$").expect("the pattern is valid")
        });
        let follows_digits = at > 0
            && self.columns[at - 1].is_amount()
            && cells[at - 1].ends_with(|c: char| c.is_ascii_digit());
        if self.delimiter == b',' && follows_digits && NUMBER.is_match(&cells[at]) {
            let number = format!("{},{}", cells[at - 1], cells[at]);
            return Err(Error::new(format!(
                "`{number}` may be one number that its comma has split"
            ))
            .hint(
                "write a decimal point and no thousands separator, or start the note with a word",
            ));
        }
        if cells[at].contains('\n') && cells[at].lines().skip(1).any(|line| self.is_row(line)) {
            return Err(Error::new(
                "a quote in this row is not closed, and takes in the limits below",
            )
            .hint("close it, or remove it"));
        }
        Ok(())
    }

    fn is_row(&self, line: &str) -> bool {
        let cells = line.split(char::from(self.delimiter)).map(|cell| cell.trim().to_owned());
        looks_like_limit(&Row { line: 0, cells: cells.collect() })
    }
}

/// Gives the unit to each number of the cell that has none of its own.
fn with_unit(cell: &str, unit: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)(\s*[\p{L}%]*)")
            .expect("the pattern is valid")
    });
    let complete = |found: &Captures| match found[2].trim() {
        "" | "to" => format!("{} {unit}{}", &found[1], &found[2]),
        _ => found[0].to_owned(),
    };
    NUMBER.replace_all(cell, complete).into_owned()
}
