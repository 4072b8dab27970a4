//! CSV that a spreadsheet opens as it was meant.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::util::text;

pub fn csv_writer<W: Write>(out: W) -> ::csv::Writer<W> {
    // The crate quotes any cell that holds the comment character. Some locales split cells at `;`.
    ::csv::WriterBuilder::new().comment(Some(b';')).from_writer(out)
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn escape_formula(cell: &str) -> Cow<'_, str> {
    let cell = text::printable(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}").into()
    } else {
        cell
    }
}

/// Keeps the kind of an I/O error, so that a closed pipe is known for one.
pub fn io_error(error: ::csv::Error) -> io::Error {
    match error.into_kind() {
        ::csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
