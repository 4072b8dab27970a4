//! Ctrl-C as a request that long jobs notice, so that they can clean up before they stop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::error::{Error, ErrorKind, Result};

/// How long a waiting job may take to notice.
pub const TICK: Duration = Duration::from_millis(20);

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static DEADLINE: OnceLock<Instant> = OnceLock::new();

/// From now on a signal to stop only sets a flag. A second Ctrl-C ends the process at once.
pub fn catch() -> Result<()> {
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&REQUESTED))?;
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal)) {
        signal_hook::flag::register(signal, Arc::clone(&REQUESTED))?;
    }
    Ok(())
}

/// `nohup` asks us to outlive the terminal by ignoring SIGHUP, which a handler would undo.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    signal == SIGHUP && mask >> (signal - 1) & 1 == 1
}

/// From that moment on, all is as after Ctrl-C.
pub fn request_at(moment: Instant) {
    DEADLINE.get_or_init(|| moment);
}

fn is_overdue() -> bool {
    DEADLINE.get().is_some_and(|deadline| Instant::now() >= *deadline)
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed) || is_overdue()
}

pub fn check() -> Result<()> {
    if requested() { Err(error()) } else { Ok(()) }
}

pub fn error() -> Error {
    Error::new(if is_overdue() { "the deadline has come" } else { "interrupted" })
        .with_kind(ErrorKind::Interrupted)
}

/// Sleeps until the time is up or a stop is requested.
pub fn sleep(duration: Duration) {
    let start = Instant::now();
    while !requested() && start.elapsed() < duration {
        std::thread::sleep(TICK.min(duration));
    }
}
