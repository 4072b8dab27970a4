//! Formatting many things side by side, and writing them in order, in bounded memory.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::model::Run;

/// The rows whose text may be in memory at once.
const BATCH_ROWS: usize = 8192;

pub fn rows_of(run: &Run) -> usize {
    1 + run.series.iter().map(|series| series.rows.len()).sum::<usize>()
}

/// `write` gets each item with its place. An item with more `rows` than a batch goes straight to `out`.
pub fn write_each<T: Sync>(
    out: &mut dyn Write,
    items: &[T],
    rows: impl Fn(&T) -> usize,
    write: impl Fn(&mut dyn Write, usize, &T) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let mut start = 0;
    while start < items.len() {
        let mut total = 0;
        let fitting = items[start..].iter().take_while(|item| {
            total += rows(item);
            total <= BATCH_ROWS
        });
        let end = start + fitting.count();
        if end == start {
            write(out, start, &items[start])?;
        }
        let format = |at: usize| {
            let mut text = Vec::new();
            write(&mut text, at, &items[at]).map(|()| text)
        };
        for text in (start..end).into_par_iter().map(format).collect::<Vec<_>>() {
            out.write_all(&text?)?;
        }
        start = end.max(start + 1);
    }
    Ok(())
}
