//! Ending a rank that is stuck in a library's wait, which has no time-out of its own.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

unsafe extern "C" {
    safe fn _exit(code: i32) -> !;
}

/// It stops watching when it is dropped.
pub struct Watchdog(Sender<(&'static str, Duration)>);

impl Watchdog {
    pub fn start(rank: usize) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let Ok((mut stage, mut limit)) = receiver.recv() else { return };
            loop {
                match receiver.recv_timeout(limit) {
                    Ok(next) => (stage, limit) = next,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => break,
                }
            }
            eprintln!(
                "fabricbench-workload: error: rank {rank} on {}: timed out after {} s in {stage}; \
                 look for a rank that has stopped or a link that is down, or raise `timeout`",
                crate::host::name(),
                limit.as_secs()
            );
            // Only the main thread may call MPI, and CUDA's exit handlers would wait for the stuck GPU.
            _exit(2)
        });
        Self(sender)
    }

    /// Starts the clock again.
    pub fn enter(&self, stage: &'static str, limit: Duration) {
        self.0.send((stage, limit)).expect("its thread ends only with it, or with the process");
    }
}
