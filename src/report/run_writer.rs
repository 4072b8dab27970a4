//! Runs in any format, written as they come.

use std::io::{self, Write};

use super::format::Format;
use super::{csv, json, tables};
use crate::model::Run;

pub struct RunWriter {
    format: Format,
    has_written: bool,
}

impl RunWriter {
    pub fn start(out: &mut dyn Write, format: Format) -> io::Result<Self> {
        match format {
            Format::Csv => csv::write_header(out)?,
            Format::Json => json::write_start(out)?,
            Format::Table | Format::Markdown => {}
        }
        Ok(Self { format, has_written: false })
    }

    pub fn write(&mut self, out: &mut dyn Write, runs: &[Run]) -> io::Result<()> {
        let are_first = !self.has_written;
        self.has_written |= !runs.is_empty();
        match self.format {
            Format::Csv => csv::write(out, runs),
            Format::Json => json::write(out, runs, are_first),
            Format::Table | Format::Markdown => tables::write(out, runs, self.format, are_first),
        }
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        if self.format == Format::Json { json::write_end(out) } else { Ok(()) }
    }
}

pub fn write_runs(out: &mut dyn Write, runs: &[Run], format: Format) -> io::Result<()> {
    let mut writer = RunWriter::start(out, format)?;
    writer.write(out, runs)?;
    writer.finish(out)
}
