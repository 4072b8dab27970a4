//! A job as its scheduler sees it.

#[derive(Clone, Debug)]
pub struct QueuedJob {
    pub id: String,
    pub state: JobState,
    /// The scheduler's own word for that state, to show.
    pub state_name: String,
    /// Why it waits, or why it ended.
    pub reason: Option<String>,
    /// As the scheduler lists them, once it has any.
    pub nodes: Option<String>,
    /// The one that runs its script.
    pub first_node: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobState {
    Pending,
    /// Held by the scheduler after a launch that failed, until someone releases it.
    Stranded,
    /// Waiting for its nodes to boot.
    Starting,
    Running,
    /// Suspended, or being requeued.
    InTransition,
    /// Its script has ended, and some node has yet to confirm that. A dead or wedged one never will.
    Completing,
    Cancelled,
    /// Its script succeeded, so each of its steps has a record.
    Completed,
    /// Its script failed, or could not be started.
    Failed,
    /// In any other way.
    Ended,
}

impl QueuedJob {
    pub fn new(id: String, state: JobState) -> Self {
        let state_name = format!("{state:?}").to_uppercase();
        Self { id, state, state_name, reason: None, nodes: None, first_node: None }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, JobState::Pending | JobState::Stranded)
    }

    pub fn is_active(&self) -> bool {
        use JobState::*;
        !matches!(self.state, Cancelled | Completed | Failed | Ended)
    }
}
