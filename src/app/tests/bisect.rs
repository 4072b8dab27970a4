//! Which stacks a bisection builds and runs, and what it concludes.

use std::path::Path;

use tempfile::TempDir;

use super::request_for;
use crate::analysis::bisect::BisectResult;
use crate::analysis::probe::TrialOutcome;
use crate::app::bisect::Bisection;
use crate::app::follow::Follower;
use crate::app::{Driver, Ending};
use crate::backend::fake::FakeBackend;
use crate::model::{ImageLocation, Step};
use crate::stack::{BisectSpace, Stack};
use crate::store::RunFolder;
use crate::util::{Error, Result, files};

const GOOD: &str = "gdrcopy: 2.4.4, nccl: 2.26.2-1, nccl-tests: 2.17.8, ucx: 1.19.0";
const BAD: &str = "gdrcopy: 2.5.1, nccl: 2.27.7-1, nccl-tests: 2.18.3, ucx: 1.20.1";
const SWEEP: &str = r"
repeats: 4
benchmarks:
  - {run: custom, name: it, command: it, metrics: {time: {pattern: '^= (?<value>\d+)$', unit: us}}}
  - {run: custom, name: other, command: other}
";

/// Its "images" are an empty squashfs superblock, followed by their pins as text.
struct FakeDriver {
    backend: FakeBackend,
    /// The name of a stack that fails to build.
    unbuildable: fn(&str) -> bool,
    built: Vec<String>,
}

impl Driver for FakeDriver {
    fn run(&mut self, folder: RunFolder) -> Result<(RunFolder, Ending)> {
        let ending = Follower::new(&folder, &self.backend, &mut |_| {})?.follow(false)?;
        Ok((folder, ending))
    }

    fn build(&mut self, stack: &Stack, file: &Path) -> Result<()> {
        if (self.unbuildable)(&stack.name) {
            return Err(Error::new("it doesn't compile"));
        }
        self.built.push(stack.name.clone());
        fs_err::create_dir_all(file.parent().unwrap())?;
        let pins =
            stack.pins.iter().filter_map(|pin| Some((pin.version.as_ref()?, pin.origin.name())));
        let pins = String::from_iter(pins.map(|(version, origin)| format!("{version} {origin}\n")));
        files::write(file, format!("{:\0<96}{pins}", "hsqs"))
    }

    fn say(&mut self, _: String) {}

    fn warn(&mut self, _: String) {}
}

impl FakeDriver {
    /// The benchmark is 20% slower in an image that has all of `slow_versions`, or for `A|B` either.
    fn new(slow_versions: &'static [&str]) -> Self {
        let log_of = move |folder: &RunFolder, step: Step| {
            let image = folder.plan.image(step);
            let ImageLocation::File(file) = &image.location else { panic!("the image is no file") };
            let contents = fs_err::read_to_string(file).unwrap();
            let is_slow =
                slow_versions.iter().all(|any| any.split('|').any(|it| contents.contains(it)));
            format!("= {}\n", if is_slow { 12_000 } else { 10_000 } + 7 * step.repeat)
        };
        Self { backend: FakeBackend::new(log_of), unbuildable: |_| false, built: Vec::new() }
    }

    fn bisect(&mut self) -> BisectResult {
        self.bisect_between(GOOD, BAD, false)
    }

    fn bisect_between(&mut self, good: &str, bad: &str, searches_releases: bool) -> BisectResult {
        let scratch = TempDir::new().unwrap();
        let [good, bad] = [("good", good), ("bad", bad)].map(|(name, pins)| {
            let file = scratch.path().join(format!("{name}.yaml"));
            let profile =
                format!("base: debian\ninstance: p5.48xlarge\nversions: {{cuda: 12.8.1, {pins}}}");
            fs_err::write(&file, profile).unwrap();
            file.display().to_string()
        });
        let (space, request) =
            (BisectSpace::new(&good, &bad).unwrap(), request_for(SWEEP, scratch.path()));
        let mut bisection = Bisection::new(&space, &request, scratch.path(), None).unwrap();
        bisection.searches_releases = searches_releases;
        bisection.run(self).unwrap()
    }
}

#[test]
fn one_slow_pin_among_four_takes_at_most_three_builds_and_only_its_test() {
    for (version, component) in [
        (&["2.5.1"], "gdrcopy"),
        (&["2.27.7"], "nccl"),
        (&["2.18.3"], "nccl-tests"),
        (&["1.20.1"], "ucx"),
    ] {
        let mut driver = FakeDriver::new(version);
        let result = driver.bisect();
        assert_eq!((result.cause, result.is_certain), (vec![component], true));
        assert!(driver.built.len() <= 2 + 3, "{:?}", driver.built);
        let launched = &driver.backend.state().launched;
        assert_eq!(launched.iter().filter(|step| step.starts_with("custom-other")).count(), 2 * 4);
    }
}

#[test]
fn two_pins_that_are_slow_only_together_are_both_named() {
    let result = FakeDriver::new(&["2.5.1", "1.20.1"]).bisect();
    assert_eq!((result.cause, result.is_certain), (vec!["gdrcopy", "ucx"], true));
}

#[test]
fn without_a_regression_only_the_two_ends_are_built() {
    let mut driver = FakeDriver::new(&["no such version"]);
    let result = driver.bisect();
    assert_eq!((result.regression, result.is_certain), (None, true));
    assert_eq!(driver.built, ["good", "bad"]);
}

#[test]
fn stacks_that_fail_to_build_leave_the_cause_uncertain() {
    let mut driver = FakeDriver {
        unbuildable: |name| name.starts_with("with-"),
        ..FakeDriver::new(&["2.27.7"])
    };
    let result = driver.bisect();
    assert_eq!((result.cause.len(), result.is_certain), (4, false));
    assert!(result.tries[1..].iter().all(|tried| tried.outcome == TrialOutcome::Untestable));
    assert_eq!(result.tries[1].note, "it doesn't compile");
}

#[test]
fn the_search_goes_on_into_the_releases_of_the_one_pin_that_is_the_cause() {
    let span = |slow: &'static [&str], good: &str, bad: &str| {
        let found = FakeDriver::new(slow).bisect_between(good, bad, true).releases.unwrap();
        [found.last_good, found.undecided.join(" "), found.first_bad].join(" < ")
    };
    assert_eq!(span(&["2.27.5|2.27.6|2.27.7"], GOOD, BAD), "2.27.3 <  < 2.27.5");
    assert_eq!(span(&["2.27.7"], GOOD, BAD), "2.27.6 <  < 2.27.7-1");
    assert_eq!(span(&["2.26.2|2.26.5"], "nccl: 2.27.7", "nccl: 2.26.2"), "2.26.6 <  < 2.26.5");
    // No release is to blame where the way of building is.
    let wheel = "nccl: {version: 2.27.7, from: wheel}";
    assert_eq!(span(&["wheel"], "nccl: 2.26.2", wheel), "2.26.2-1 <  < 2.26.2 wheel");
    let archive = "nccl: {version: 2.27.7, url: 'https://h/fork.tar.gz'}";
    assert_eq!(span(&["2.27.7"], "nccl: 2.27.6", archive), "2.27.6-1 <  < 2.27.7");
    // 2.26.6 has no wheel.
    assert_eq!(
        span(&["2.27."], "nccl: 2.26.2", wheel),
        "2.26.5 wheel < 2.26.6 wheel < 2.27.3 wheel"
    );

    let unasked = FakeDriver::new(&["2.27.7"]).bisect();
    assert_eq!((unasked.releases, unasked.releases_between), (None, 5));
}
