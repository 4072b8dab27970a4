//! When to ask the scheduler next, and when to look at the run folder.

use std::time::{Duration, Instant};

const SLOWEST_QUEUE_POLL: Duration = Duration::from_secs(30);
const FILE_POLL: Duration = Duration::from_millis(50);
const SLOWEST_FILE_POLL: Duration = Duration::from_secs(2);
/// On a slow file system, reading the folder takes at most one part in this many of the time.
const READING_SHARE: u32 = 20;

/// The pause starts at the back end's own, and grows while nothing happens.
pub struct QueuePace {
    default: Duration,
    pause: Duration,
    next: Instant,
}

impl QueuePace {
    pub fn new(default: Duration) -> Self {
        Self { default, pause: default, next: Instant::now() }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    /// After a round of so many calls that changed nothing.
    pub fn rest(&mut self, calls: u32) {
        self.next = Instant::now() + self.pause.max(self.pause.min(self.default) * calls);
        self.pause = match self.pause < self.default {
            true => (self.pause * 3).min(self.default),
            false => self.pause.mul_f32(1.5).min(SLOWEST_QUEUE_POLL),
        };
    }

    /// After a change, as more may follow.
    pub fn restart(&mut self) {
        self.pause = self.pause.min(self.default);
    }

    /// The folder shows that the queue is about to change, in a way that we wait for.
    pub fn hurry(&mut self, pause: Duration) {
        self.pause = pause.min(self.default);
        self.next = self.next.min(Instant::now() + self.pause);
    }
}

pub struct FilePace(Duration);

impl FilePace {
    pub fn new() -> Self {
        Self(FILE_POLL)
    }

    pub fn pause(&self) -> Duration {
        self.0
    }

    pub fn adapt(&mut self, has_news: bool, reading_time: Duration) {
        let pause = if has_news { FILE_POLL } else { self.0.mul_f32(1.1).min(SLOWEST_FILE_POLL) };
        self.0 = pause.max((reading_time * READING_SHARE).min(SLOWEST_QUEUE_POLL));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn while_nothing_changes_each_call_has_a_whole_pause() {
        let default = Duration::from_secs(5);
        for calls in [1, 2, 3] {
            let mut pace = QueuePace::new(default);
            for _ in 0..10 {
                let now = Instant::now();
                pace.rest(calls);
                assert!(pace.next >= now + default * calls && pace.pause <= SLOWEST_QUEUE_POLL);
            }
        }
    }

    #[test]
    fn a_hurry_lasts_for_three_calls() {
        let mut pace = QueuePace::new(Duration::from_secs(5));
        pace.hurry(Duration::from_millis(250));
        (0..3).for_each(|_| pace.rest(1));
        assert_eq!(pace.pause, pace.default);
    }
}
