//! Running a program that may hang: within a time limit, and only until Ctrl-C.

use std::io::{self, PipeWriter, Read};
use std::process::Output;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use duct::Expression;

use super::interrupt;

/// For a call that is made after Ctrl-C, to clean up.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);

pub enum ProgramEnd {
    Exited(Output),
    /// It was killed for what it had said on its standard error, which is this.
    GivenUp(Vec<u8>),
    TimedOut(Duration),
    Interrupted,
}

/// `is_hopeless` is asked about its standard error so far.
pub fn run_within(
    program: &Expression,
    limit: Duration,
    is_hopeless: impl Fn(&[u8]) -> bool,
) -> io::Result<ProgramEnd> {
    let is_clean_up = interrupt::requested();
    let limit = if is_clean_up { limit.min(CLEAN_UP_LIMIT) } else { limit };
    let ((stdout, into_stdout), (stderr, into_stderr)) = (Capture::start()?, Capture::start()?);
    let child = program
        .stdin_null()
        .stdout_file(into_stdout)
        .stderr_file(into_stderr)
        .unchecked()
        .start()?;
    let start = Instant::now();
    let end = loop {
        // First, as Ctrl-C at a terminal also ends the program.
        if interrupt::requested() && !is_clean_up {
            break ProgramEnd::Interrupted;
        }
        let is_read = stdout.reader.is_finished() && stderr.reader.is_finished();
        if let Some(ended) = child.try_wait()?.filter(|_| is_read) {
            let output =
                Output { status: ended.status, stdout: stdout.so_far(), stderr: stderr.so_far() };
            return Ok(ProgramEnd::Exited(output));
        }
        if is_hopeless(&stderr.so_far()) {
            break ProgramEnd::GivenUp(stderr.so_far());
        }
        if start.elapsed() > limit {
            break ProgramEnd::TimedOut(limit);
        }
        std::thread::sleep(POLL);
    };
    child.kill()?;
    Ok(end)
}

/// What comes through a pipe, readable before the pipe is closed.
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn start() -> io::Result<(Self, PipeWriter)> {
        let ((mut pipe, writer), bytes) = (io::pipe()?, Arc::<Mutex<Vec<u8>>>::default());
        let shared = Arc::clone(&bytes);
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                shared.lock().expect("no holder panics").extend(&chunk[..length]);
            }
        });
        Ok((Self { bytes, reader }, writer))
    }

    fn so_far(&self) -> Vec<u8> {
        self.bytes.lock().expect("no holder panics").clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(script: &str, limit: Duration) -> ProgramEnd {
        run_within(&duct::cmd!("sh", "-c", script), limit, |said| said.starts_with(b"retrying"))
            .unwrap()
    }

    #[test]
    fn a_program_ends_by_itself_by_the_limit_or_by_its_words() {
        let long = Duration::from_secs(600);
        let ProgramEnd::Exited(output) = run("seq 100000; exit 3", long) else { panic!() };
        assert!(output.status.code() == Some(3) && output.stdout.ends_with(b"\n100000\n"));
        assert!(matches!(run("exec sleep 600", POLL), ProgramEnd::TimedOut(_)));
        assert!(matches!(run("echo retrying >&2; exec sleep 600", long), ProgramEnd::GivenUp(_)));
    }
}
