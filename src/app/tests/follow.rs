//! What the follower submits, and when it gives up.

use tempfile::TempDir;

use super::request_for;
use crate::app::follow::{Event, Follower};
use crate::app::{Ending, folders};
use crate::backend::fake::{FakeBackend, Fate};
use crate::store::RunFolder;
use crate::util::{ErrorKind, Result};

struct FakeRun {
    folder: RunFolder,
    backend: FakeBackend,
    warnings: Vec<String>,
    _scratch: TempDir,
}

impl FakeRun {
    /// With a job of five steps for each number of nodes from 1 to `jobs`.
    fn new(jobs: u32, cluster: &str, fates: &[Fate]) -> Self {
        let (scratch, nodes) = (TempDir::new().unwrap(), Vec::from_iter(1..=jobs));
        let sweep = format!(
            "cluster: {{{cluster}}}\nrepeats: 5\nbenchmarks: [{{run: custom, command: 'true', nodes: {nodes:?}}}]"
        );
        let request = request_for(&sweep, scratch.path());
        let plan = request.load().unwrap().plan().unwrap();
        let folder =
            folders::write(&request.output.unwrap(), plan, sweep.as_bytes(), None).unwrap();
        let backend = FakeBackend::new(|_, _| String::new());
        backend.state().fates.extend(fates);
        Self { folder, backend, warnings: Vec::new(), _scratch: scratch }
    }

    /// Each call is a new process that knows only the folder and the queue.
    fn follow_or_detach(&mut self, detach: bool) -> Result<Ending> {
        Follower::new(&self.folder, &self.backend)?.follow(detach, &mut |event| {
            if let Event::Warning(warning) = event {
                self.warnings.push(warning);
            }
        })
    }

    fn follow(&mut self) -> Ending {
        self.follow_or_detach(false).unwrap()
    }

    fn submissions(&self) -> usize {
        self.backend.state().submitted.len()
    }

    fn missing_steps(&self) -> usize {
        self.folder.missing_steps().unwrap()
    }
}

#[test]
fn a_finished_run_submits_nothing_again() {
    let mut run = FakeRun::new(3, "", &[]);
    assert_eq!([run.follow(), run.follow()], [Ending::Finished, Ending::Finished]);
    assert_eq!((run.submissions(), run.missing_steps()), (3, 0));
    assert_eq!(run.warnings, [""; 0]);
}

#[test]
fn a_job_that_finishes_no_step_gets_three_launches() {
    let mut run = FakeRun::new(1, "", &[Fate::Dies(0); 4]);
    assert_eq!((run.follow(), run.submissions()), (Ending::GivenUp, 3));
    assert!(run.warnings[1].ends_with("5 of its steps undone; submitting it again"));
    assert!(run.warnings[2].contains("its output is in"), "{:?}", run.warnings);

    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 5));
}

#[test]
fn a_job_that_finishes_a_step_each_time_is_never_given_up() {
    let mut run = FakeRun::new(1, "", &[Fate::Dies(1); 5]);
    assert_eq!((run.follow(), run.submissions(), run.missing_steps()), (Ending::Finished, 5, 0));
}

#[test]
fn one_job_that_is_given_up_stops_no_other() {
    let [dies, completes] = [Fate::Dies(0), Fate::Completes];
    let mut run = FakeRun::new(2, "", &[dies, completes, dies, dies]);
    assert_eq!((run.follow(), run.missing_steps()), (Ending::GivenUp, 5));
}

#[test]
fn a_full_queue_is_waited_out_with_one_warning() {
    let mut run = FakeRun::new(2, "", &[Fate::IsRefused(ErrorKind::Transient); 5]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 2));
    assert_eq!(run.warnings, ["the scheduler refuses the job; still trying"]);
}

#[test]
fn another_refusal_ends_the_run() {
    let mut run = FakeRun::new(2, "", &[Fate::IsRefused(ErrorKind::Other)]);
    assert_eq!(
        run.follow_or_detach(false).unwrap_err().to_string(),
        "the scheduler refuses the job"
    );
    assert_eq!(run.submissions(), 0);
}

#[test]
fn no_more_jobs_are_queued_than_the_cap() {
    let mut run = FakeRun::new(5, "max_jobs: 2", &[]);
    assert_eq!(run.follow_or_detach(true).unwrap(), Ending::Detached { unsubmitted: 3 });
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 5));
    assert_eq!(run.backend.state().max_active, 2);
}

#[test]
fn nothing_is_submitted_while_the_queue_is_unknown() {
    let run = FakeRun::new(1, "", &[]);
    let mut warnings = Vec::new();
    let ending =
        Follower::new(&run.folder, &run.backend).unwrap().follow(false, &mut |event| match event {
            Event::Submitted { .. } => run.backend.state().outages = 4,
            Event::Warning(warning) => warnings.push(warning),
            _ => {}
        });
    assert_eq!((ending.unwrap(), run.submissions()), (Ending::Finished, 1));
    assert_eq!(warnings, ["the scheduler doesn't answer; still trying"]);
}

#[test]
fn a_cancelled_job_cancels_the_run_until_it_is_followed_again() {
    let mut run = FakeRun::new(2, "max_jobs: 1", &[Fate::IsCancelled]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Cancelled, 1));
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 3));
}

#[test]
fn cancel_stops_only_the_jobs_that_are_under_way() {
    let mut run = FakeRun::new(3, "max_jobs: 2", &[Fate::StaysPending; 2]);
    run.follow_or_detach(true).unwrap();
    let cancel = || folders::cancel(&run.folder, &run.backend).unwrap();
    assert_eq!([cancel(), cancel()], [2, 0]);
    assert!(run.folder.is_cancelled());
}

#[test]
fn a_job_for_a_node_that_leaves_is_cancelled_and_holds_nothing_up() {
    let mut run = FakeRun::new(2, "", &[Fate::StaysPending]);
    run.folder.plan.jobs[0].nodelist = vec!["n1".to_owned()];
    run.follow_or_detach(true).unwrap();
    run.backend.state().out_of_service.insert("n1".to_owned(), "drained".to_owned());
    assert_eq!((run.follow(), run.missing_steps()), (Ending::GivenUp, 5));
    assert!(run.warnings[0].starts_with("n1 is drained"), "{:?}", run.warnings);
    assert_eq!(folders::cancel(&run.folder, &run.backend).unwrap(), 0);
}
