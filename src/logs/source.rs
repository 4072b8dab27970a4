//! Bytes to lines, in bounded memory: gzip, UTF-16, any line ending, and the limits on input.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::util::{Error, ErrorKind, Result};

const MAX_LINE_BYTES: usize = 1 << 20;
const MAX_LOG_BYTES: u64 = 64 << 30;
const MAX_JSON_BYTES: u64 = 64 << 20;
/// Real logs pack 10 to 40 times. The ratio is checked once `FREE_EXPANSION` bytes have come out.
const MAX_EXPANSION: u64 = 200;
const FREE_EXPANSION: u64 = 32 << 20;
const CHUNK_BYTES: u64 = 64 << 10;

/// What lies between two line breaks, or beside a hole.
pub struct RawLine<'a> {
    pub number: u64,
    /// Empty only at a hole.
    pub bytes: &'a [u8],
    /// False after a hole, which may have taken the line's first characters.
    pub has_start: bool,
    pub end: LineEnd,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineEnd {
    Break,
    /// A run of NULs, which a crash leaves on a network file system in the place of what was written.
    Hole,
    EndOfInput,
}

pub struct LogSource<'a> {
    input: Box<dyn Read + 'a>,
    /// Read, and not yet handed out.
    buffer: Vec<u8>,
    total: u64,
    /// Bytes taken from the file, if it is compressed.
    packed: Option<Rc<Cell<u64>>>,
    ends_early: bool,
}

impl<'a> LogSource<'a> {
    pub fn open(input: impl Read + 'a) -> Result<Self> {
        let input = Box::new(input);
        let mut source =
            Self { input, buffer: Vec::new(), total: 0, packed: None, ends_early: false };
        source.fill()?;
        if source.buffer.starts_with(&[0x1f, 0x8b]) {
            let count = Rc::new(Cell::new(0));
            source.packed = Some(Rc::clone(&count));
            source.decode(|input| Box::new(MultiGzDecoder::new(Counted { input, count })))?;
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        source
            .decode(|input| Box::new(decoder.strip_bom(true).utf8_passthru(true).build(input)))?;
        // NUL is left out: crashed file systems leave runs of it in logs that are otherwise fine.
        let is_odd = |byte: u8| {
            (1..=6).contains(&byte) | (14..=26).contains(&byte) | (28..=31).contains(&byte)
        };
        let odd: u32 = source.buffer.iter().map(|byte| u32::from(is_odd(*byte))).sum();
        // A core dump is mostly NULs, and can hold the very rows that its process printed.
        if odd as usize > 8 + source.buffer.len() / 50 || source.buffer.starts_with(b"\x7fELF") {
            return Err(Error::new("this is a binary file, not a log")
                .with_kind(ErrorKind::NotText)
                .hint("give a text log; of compressed files, only .gz is read directly"));
        }
        Ok(source)
    }

    /// Starts again from the first byte, through a decoder.
    fn decode(
        &mut self,
        wrap: impl FnOnce(Box<dyn Read + 'a>) -> Box<dyn Read + 'a>,
    ) -> Result<()> {
        let rest = std::mem::replace(&mut self.input, Box::new(io::empty()));
        self.input = wrap(Box::new(Cursor::new(std::mem::take(&mut self.buffer)).chain(rest)));
        self.total = 0;
        self.fill().map(drop)
    }

    /// Reads more; false at the end.
    fn fill(&mut self) -> Result<bool> {
        let before = self.buffer.len();
        self.buffer.reserve(CHUNK_BYTES as usize);
        match self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.ends_early = true;
                self.input = Box::new(io::empty());
            }
            Err(error) if self.packed.is_some() && error.raw_os_error().is_none() => {
                return Err(Error::new(format!("the gzip data is damaged: {error}"))
                    .hint("copy the file again"));
            }
            other => drop(other?),
        }
        self.total += (self.buffer.len() - before) as u64;
        let allowed = self.packed.as_ref().map(|packed| packed.get() * MAX_EXPANSION);
        if allowed.is_some_and(|allowed| self.total > allowed.max(FREE_EXPANSION)) {
            return Err(Error::new(format!(
                "it unpacks to over the limit of {MAX_EXPANSION} times its size"
            ))
            .hint("if it really is a log, run `zcat FILE | fabricbench parse -`"));
        }
        if self.total > MAX_LOG_BYTES {
            return Err(
                Error::new("it is larger than the limit of 64 GiB").hint("split it into its runs")
            );
        }
        Ok(self.buffer.len() > before)
    }

    /// The whole input, if it is a JSON object.
    pub fn json_document(&mut self) -> Result<Option<serde_json::Value>> {
        let opening = self.buffer.trim_ascii_start().strip_prefix(b"{");
        if !opening.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"")) {
            return Ok(None);
        }
        // A log may just begin with a line of JSON; then text follows the first value.
        let mut values =
            serde_json::Deserializer::from_slice(&self.buffer).into_iter::<serde::de::IgnoredAny>();
        if let Some(Ok(_)) = values.next()
            && !self.buffer[values.byte_offset()..].trim_ascii().is_empty()
        {
            return Ok(None);
        }
        while self.fill()? {
            if self.total > MAX_JSON_BYTES {
                return Err(Error::new("it is larger than the limit of 64 MiB for JSON")
                    .hint("parse the run's text log"));
            }
        }
        // Only the position is reported: the text around it could be from the file's `env`.
        serde_json::from_slice(&self.buffer).map(Some).map_err(|error| {
            let problem = if error.is_eof() { "ends early" } else { "is damaged" };
            Error::new(format!(
                "the JSON {problem} at line {}, column {}",
                error.line(),
                error.column()
            ))
            .hint("a run that crashes leaves it unfinished: parse that run's text log")
        })
    }

    /// Calls `visit` for each line that is not empty, and at each hole.
    /// Returns whether a compressed stream ended before it should have.
    pub fn for_each_line(mut self, mut visit: impl FnMut(RawLine) -> Result<()>) -> Result<bool> {
        let mut number = 1;
        let (mut after_return, mut has_start) = (false, true);
        loop {
            let (mut start, mut from) = (0, 0);
            while let Some(length) = memchr::memchr3(b'\n', b'\r', 0, &self.buffer[from..]) {
                let end = from + length;
                let (bytes, rest) = (&self.buffer[start..end], &self.buffer[end..]);
                let nuls = rest.iter().take_while(|byte| **byte == 0).count();
                from = end + nuls.max(1);
                if nuls == 0 {
                    if !bytes.is_empty() {
                        visit(RawLine { number, bytes, has_start, end: LineEnd::Break })?;
                    }
                    let is_return = rest[0] == b'\r';
                    number += u64::from(!(bytes.is_empty() && after_return && !is_return));
                    (start, after_return, has_start) = (from, is_return, true);
                } else if nuls > 1 || bytes.is_empty() && !has_start {
                    // One NUL alone is a stray byte, unless it is the last of a hole.
                    visit(RawLine { number, bytes, has_start, end: LineEnd::Hole })?;
                    (start, after_return, has_start) = (from, false, false);
                }
            }
            self.buffer.drain(..start);
            if self.buffer.len() > MAX_LINE_BYTES {
                return Err(Error::new(format!("line {number} is longer than the limit of 1 MiB"))
                    .hint("no benchmark prints such a line; is this the right file?"));
            }
            if !self.fill()? {
                break;
            }
        }
        if !self.buffer.is_empty() {
            visit(RawLine { number, bytes: &self.buffer, has_start, end: LineEnd::EndOfInput })?;
        }
        Ok(self.ends_early)
    }
}

struct Counted<R> {
    input: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.count.set(self.count.get() + length as u64);
        Ok(length)
    }
}
