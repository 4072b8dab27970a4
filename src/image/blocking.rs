//! Blocking calls that notice Ctrl-C, around the libraries that are asynchronous.

use std::io::{self, Read};
use std::pin::pin;

use futures_util::{Stream, StreamExt};

use crate::util::{Error, Result, interrupt};

#[allow(deprecated, reason = "ring has no post-quantum exchange, but needs only a C compiler")]
pub fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub struct Runtime(tokio::runtime::Runtime);

impl Runtime {
    pub fn new() -> Result<Self> {
        // rustls panics without a provider. This fails only if there is one already.
        let _ = cryptography().install_default();
        Ok(Self(tokio::runtime::Builder::new_current_thread().enable_all().build()?))
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        self.0.block_on(async {
            let mut future = pin!(future);
            loop {
                let output = tokio::time::timeout(interrupt::TICK, &mut future).await;
                // Ctrl-C at a terminal also ends ssh, and that failure is not the one to report.
                interrupt::check()?;
                if let Ok(output) = output {
                    return Ok(output);
                }
            }
        })
    }

    /// Ignores Ctrl-C, for a call that cleans up.
    pub fn finish<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }

    /// Reads across the chunks of a stream.
    pub fn reader<B: AsRef<[u8]>>(&self, stream: impl Stream<Item = Result<B>>) -> impl Read {
        let mut stream = Box::pin(stream);
        Chunks { next: move || self.wait(stream.next())?.transpose(), chunk: None }
    }
}

struct Chunks<F, B> {
    next: F,
    chunk: Option<io::Cursor<B>>,
}

impl<F: FnMut() -> Result<Option<B>>, B: AsRef<[u8]>> Read for Chunks<F, B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.chunk.as_mut().map_or(Ok(0), |chunk| chunk.read(buffer))? {
                0 if !buffer.is_empty() => {}
                length => return Ok(length),
            }
            match (self.next)().map_err(io::Error::other::<Error>)? {
                Some(chunk) => self.chunk = Some(io::Cursor::new(chunk)),
                None => return Ok(0),
            }
        }
    }
}

/// An error and its causes. The network libraries say what happened only in the last one.
pub fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
