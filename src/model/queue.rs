//! A job as its scheduler sees it.

#[derive(Clone, Debug)]
pub struct QueuedJob {
    pub id: String,
    pub state: JobState,
    /// The scheduler's own word for that state, to show.
    pub state_name: String,
    /// Why it waits, or why it ended.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobState {
    Pending,
    Running,
    /// Starting, suspended or cleaning up.
    InTransition,
    Cancelled,
    Ended,
}

impl QueuedJob {
    pub fn new(id: String, state: JobState) -> Self {
        Self { id, state, state_name: format!("{state:?}").to_uppercase(), reason: None }
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.state, JobState::Cancelled | JobState::Ended)
    }
}
