//! Fitting a table into a terminal's width, without losing a cell.

use std::collections::HashSet;

use comfy_table::{CellAlignment, Table, TableComponent, presets};

use crate::util::window::{min_width, width_of, wrap};

const GAP: usize = 2;
/// Sentences in a narrower column are hard to read.
const MIN_TEXT_WIDTH: usize = 18;
const MIN_SHARED_WIDTH: usize = 12;

/// Its texts are safe to print. Only the heading may have several lines.
#[derive(Clone)]
pub struct Column {
    pub heading: String,
    pub cells: Vec<String>,
    /// It is aligned to the right, and never wrapped.
    pub is_figure: bool,
    /// Texts and counts, which tell the rows apart, and not measurements.
    pub is_label: bool,
}

impl Column {
    fn width(&self) -> usize {
        self.heading
            .lines()
            .chain(self.cells.iter().map(String::as_str))
            .map(width_of)
            .max()
            .unwrap_or(0)
    }

    fn min_width(&self) -> usize {
        let of_cell = |cell: &String| match self.is_figure {
            true => width_of(cell),
            false => min_width(cell).max(width_of(cell).min(MIN_TEXT_WIDTH)),
        };
        self.cells.iter().map(of_cell).fold(min_width(&self.heading), usize::max)
    }

    fn name(&self) -> String {
        self.heading.replace('\n', " ")
    }

    fn is_constant(&self) -> bool {
        self.cells.len() > 1 && self.cells.iter().all(|cell| *cell == self.cells[0])
    }
}

/// In order, until it fits: what all rows share moves above the table, text is wrapped, columns are
/// split among several tables, and each row becomes a list.
pub fn fit(mut columns: Vec<Column>, room: usize) -> String {
    let widths = Vec::from_iter(columns.iter().map(Column::width));
    if total(&widths) <= room {
        return draw(&columns, &widths);
    }
    // A short column, such as a status, is worth its room for as long as the table can spare it.
    let mut shared = take_shared(&mut columns, MIN_SHARED_WIDTH);
    let body = squeezed(&columns, room).unwrap_or_else(|| {
        shared.extend(take_shared(&mut columns, 0));
        squeezed(&columns, room)
            .or_else(|| in_several_tables(&columns, room))
            .unwrap_or_else(|| as_lists(&columns, room))
    });
    match shared.is_empty() {
        true => body,
        false => wrap(&format!("In every row: {}", shared.join("; ")), room, GAP) + "\n" + &body,
    }
}

/// Removes the labels of that width or more that all rows share, unless the rows are all alike.
fn take_shared(columns: &mut Vec<Column>, min_width: usize) -> Vec<String> {
    let has_variety = !columns.iter().all(Column::is_constant);
    let is_shared = |column: &mut Column| {
        has_variety && column.is_label && column.is_constant() && column.width() >= min_width
    };
    columns.extract_if(.., is_shared).map(|it| format!("{} = {}", it.name(), it.cells[0])).collect()
}

fn total(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1)
}

/// The column with the most to spare gives way first.
fn squeezed(columns: &[Column], room: usize) -> Option<String> {
    let mins = Vec::from_iter(columns.iter().map(Column::min_width));
    let mut widths = Vec::from_iter(columns.iter().map(|column| column.width().min(room)));
    if total(&mins) > room {
        return None;
    }
    while total(&widths) > room {
        let widest = (0..widths.len()).max_by_key(|at| widths[*at].saturating_sub(mins[*at]))?;
        widths[widest] -= 1;
    }
    Some(draw(columns, &widths))
}

/// Each table repeats the first columns, as many as it takes to tell the rows apart.
fn in_several_tables(columns: &[Column], room: usize) -> Option<String> {
    let labels = columns.iter().take_while(|column| column.is_label).count().max(1);
    let are_distinct = |count: &usize| {
        let name =
            |row: usize| Vec::from_iter(columns.iter().take(*count).map(|it| &it.cells[row]));
        (0..row_count(columns)).map(name).collect::<HashSet<_>>().len() == row_count(columns)
    };
    let (names, mut rest) =
        columns.split_at_checked((1..labels).find(are_distinct).unwrap_or(labels))?;
    let mut tables = Vec::new();
    while !rest.is_empty() {
        let with = |count: usize| {
            let columns = match tables.is_empty() {
                true => [names, &rest[..count]].concat(),
                false => without_blank_rows(names, &rest[..count]),
            };
            Some((squeezed(&columns, room)?, count))
        };
        let (table, count) = (1..=rest.len()).rev().find_map(with)?;
        tables.push(table);
        rest = &rest[count..];
    }
    (!tables.is_empty()).then(|| tables.join("\n\n"))
}

fn without_blank_rows(names: &[Column], others: &[Column]) -> Vec<Column> {
    let is_filled = |row: &usize| others.iter().any(|column| !column.cells[*row].is_empty());
    let rows = Vec::from_iter((0..row_count(names)).filter(is_filled));
    let kept = |column: &Column| Column {
        heading: column.heading.clone(),
        cells: rows.iter().map(|row| column.cells[*row].clone()).collect(),
        ..*column
    };
    names.iter().chain(others).map(kept).collect()
}

/// A row's cells share lines where they fit, and each has its heading.
fn as_lists(columns: &[Column], room: usize) -> String {
    let mut lines = Vec::<String>::new();
    for row in 0..row_count(columns) {
        let filled = columns.iter().filter(|column| !column.cells[row].is_empty());
        for (at, column) in filled.enumerate() {
            let cell = format!("{}: {}", column.name(), column.cells[row]);
            match lines.last_mut() {
                _ if at == 0 => lines.push(cell),
                Some(line) if width_of(line) + 2 + width_of(&cell) <= room => {
                    *line += &format!("; {cell}");
                }
                _ => lines.push(format!("  {cell}")),
            }
        }
    }
    Vec::from_iter(lines.iter().map(|line| wrap(line, room, 2 * GAP))).join("\n")
}

fn row_count(columns: &[Column]) -> usize {
    columns.first().map_or(0, |column| column.cells.len())
}

fn draw(columns: &[Column], widths: &[usize]) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_style(TableComponent::HeaderLines, '\u{2500}');
    table.set_style(TableComponent::MiddleHeaderIntersections, '\u{2500}');
    let sized = || columns.iter().zip(widths.iter().copied());
    table.set_header(sized().map(|(column, width)| wrap(&column.heading, width, 0)));
    table.add_rows(
        (0..row_count(columns))
            .map(|row| sized().map(move |(it, width)| wrap(&it.cells[row], width, 0))),
    );
    for (at, drawn) in table.column_iter_mut().enumerate() {
        // The space that stands for a vertical line is the other half of the gap.
        drawn.set_padding((u16::from(at > 0), 0));
        if columns[at].is_figure {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(heading: &str, cells: [&str; 2]) -> Column {
        let is_figure = cells[0].starts_with(|c: char| c.is_ascii_digit());
        Column {
            heading: heading.to_owned(),
            cells: cells.map(str::to_owned).to_vec(),
            is_figure,
            is_label: !is_figure,
        }
    }

    #[test]
    fn every_cell_survives_at_every_width() {
        let columns = vec![
            column("test", ["all_reduce", "alltoall"]),
            column("image", ["candidate", "candidate"]),
            column("busbw (GB/s)", ["104.0", "54.07"]),
            column("remedy", ["check the security group of the nodes", "\u{4e2d}\u{6587} too"]),
        ];
        for room in 20..=90 {
            let text = fit(columns.clone(), room);
            assert!(text.lines().all(|line| width_of(line) <= room), "{room}:\n{text}");
            let all = columns.iter().flat_map(|it| it.cells.iter().chain([&it.heading]));
            assert!(all.flat_map(|it| it.split(' ')).all(|word| text.contains(word)), "{text}");
        }
    }

    #[test]
    fn figures_are_split_among_tables_that_repeat_the_sizes() {
        let columns = vec![
            column("size", ["1 KiB", "2 KiB"]),
            column("a", ["1.000", "2.000"]),
            column("b", ["3.000", "4.000"]),
        ];
        let text = fit(columns, 15);
        let rows = Vec::from_iter(text.lines().filter(|line| line.starts_with("2 KiB")));
        assert_eq!(rows, ["2 KiB  2.000", "2 KiB  4.000"]);
    }
}
