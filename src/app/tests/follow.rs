//! What the follower submits, and when it gives up.

use std::time::Duration;

use tempfile::TempDir;

use super::request_for;
use crate::app::follow::{Event, Follower};
use crate::app::{Ending, folders};
use crate::backend::fake::{FakeBackend, Fate};
use crate::report::describe_troubles;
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
        let mut on_event = |event: Event| {
            if let Event::Warning(warning) = event {
                self.warnings.push(warning);
            }
        };
        Follower::new(&self.folder, &self.backend, &mut on_event)?.follow(detach)
    }

    fn follow(&mut self) -> Ending {
        self.follow_or_detach(false).unwrap()
    }

    fn submissions(&self) -> usize {
        self.backend.state().submitted.len()
    }

    fn troubles(&self) -> Vec<String> {
        describe_troubles(&self.folder.records().unwrap().troubles())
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
    let mut on_event = |event: Event| match event {
        Event::Submitted { .. } => run.backend.state().outages = 4,
        Event::Warning(warning) => warnings.push(warning),
        _ => {}
    };
    let ending = Follower::new(&run.folder, &run.backend, &mut on_event).unwrap().follow(false);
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

#[test]
fn detaching_waits_until_some_job_is_queued() {
    let full = Fate::IsRefused(ErrorKind::Transient);
    let mut run = FakeRun::new(2, "", &[full, full, Fate::StaysPending, full]);
    assert_eq!(run.follow_or_detach(true).unwrap(), Ending::Detached { unsubmitted: 1 });
}

#[test]
fn a_job_that_loses_a_node_goes_on_without_it_and_does_not_wait_for_it() {
    let mut run = FakeRun::new(
        1,
        "",
        &[Fate::LosesNode("n2"), Fate::DiesWithNode("n3"), Fate::LosesNode("n2")],
    );
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 4));
    assert_eq!(run.backend.state().avoided, ["n2", "n3"]);
    assert_eq!(run.backend.state().launched.len(), 5);
    assert_eq!(
        run.troubles(),
        [
            "trouble on n2: the node stopped answering; it cost 2 attempts, which no verdict counts",
            "trouble on n3: the node stopped answering; it cost 1 attempt, which no verdict counts"
        ]
    );
}

#[test]
fn a_job_for_certain_nodes_is_not_submitted_to_a_faulty_one_again() {
    let mut run = FakeRun::new(1, "", &[Fate::LosesNode("n1")]);
    run.folder.plan.jobs[0].nodelist = vec!["n1".to_owned()];
    assert_eq!((run.follow(), run.submissions()), (Ending::GivenUp, 1));
}

#[test]
fn one_node_may_lack_the_folder_but_with_two_it_is_not_shared() {
    let mut run = FakeRun::new(1, "", &[Fate::FindsNoFolder("n1")]);
    assert_eq!((run.follow(), run.backend.state().avoided.len()), (Ending::Finished, 1));

    let mut run = FakeRun::new(1, "", &[Fate::FindsNoFolder("n1"), Fate::FindsNoFolder("n2")]);
    assert_eq!((run.follow(), run.submissions()), (Ending::GivenUp, 2));
    assert!(run.warnings.last().unwrap().contains("a file system that they share"));
}

#[test]
fn records_that_the_file_system_shows_late_are_waited_for() {
    let run = FakeRun::new(1, "", &[Fate::CompletesUnseen]);
    run.backend.state().file_delay = Duration::from_secs(600);
    let mut polls_since_end = None;
    let mut on_event = |event: Event| match (event, &mut polls_since_end) {
        (Event::Warning(_), polls) => *polls = Some(0),
        (Event::Progress(_), Some(3)) => {
            drop(run.backend.run_steps(&run.folder, &run.folder.plan.jobs[0], 5))
        }
        (Event::Progress(_), Some(polls)) => *polls += 1,
        _ => {}
    };
    let ending = Follower::new(&run.folder, &run.backend, &mut on_event).unwrap().follow(false);
    assert_eq!((ending.unwrap(), run.submissions()), (Ending::Finished, 1));
}

#[test]
fn records_that_never_appear_are_waited_for_only_so_long() {
    let mut run = FakeRun::new(1, "", &[Fate::CompletesUnseen]);
    run.backend.state().file_delay = Duration::from_millis(100);
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 2));
}

#[test]
fn a_cancelled_job_that_the_queue_has_forgotten_is_not_submitted_again() {
    let mut run = FakeRun::new(1, "", &[Fate::IsCancelledAndForgotten]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Cancelled, 1));
}

#[test]
fn a_run_that_fails_fast_cancels_its_queued_jobs_and_submits_no_more() {
    let mut run = FakeRun::new(3, "max_jobs: 2", &[]);
    run.backend = FakeBackend::new(|_, _| "Segmentation fault".to_owned());
    run.backend.state().fates.push_back(Fate::StaysPending);
    run.folder.set_fail_fast(true).unwrap();
    assert_eq!((run.follow(), run.submissions(), run.missing_steps()), (Ending::Finished, 2, 0));
    assert_eq!(folders::cancel(&run.folder, &run.backend).unwrap(), 0);
}

#[test]
fn a_job_that_is_held_after_a_failed_launch_is_replaced() {
    let mut run = FakeRun::new(1, "", &[Fate::IsStranded]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 2));
    assert!(run.warnings[0].contains("could not be launched"), "{:?}", run.warnings);
}

#[test]
fn a_job_that_can_not_be_cancelled_gets_no_twin() {
    let mut run = FakeRun::new(1, "", &[Fate::LosesNode("n2")]);
    run.backend.state().refuses_cancel = true;
    let mut polls = 0;
    let mut on_event = |event: Event| match event {
        Event::Warning(warning) => run.warnings.push(warning),
        Event::Progress(_) if polls < 6 => polls += 1,
        // It has requeued itself, and does the rest.
        _ if polls == 6 => drop(run.backend.run_steps(&run.folder, &run.folder.plan.jobs[0], 5)),
        _ => {}
    };
    let ending = Follower::new(&run.folder, &run.backend, &mut on_event).unwrap().follow(false);
    assert_eq!((ending.unwrap(), run.submissions()), (Ending::Finished, 1));
    assert!(run.warnings.iter().any(|warning| warning.ends_with("following that job as it is")));
}

#[test]
fn one_node_without_the_folder_ends_no_run_however_many_jobs_it_takes() {
    let mut run = FakeRun::new(3, "", &[Fate::FindsNoFolder("n1"); 3]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 6));
}

#[test]
fn a_disk_that_is_full_for_a_while_is_waited_out() {
    let mut run = FakeRun::new(1, "", &[Fate::IsRefused(ErrorKind::DiskFull); 2]);
    assert_eq!((run.follow(), run.submissions()), (Ending::Finished, 1));
    assert_eq!(run.warnings, ["the run folder's disk is full; still trying"]);
}
