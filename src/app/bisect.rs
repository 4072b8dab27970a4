//! Building and running stacks between a good and a bad one, each against the good one.

use std::path::{Path, PathBuf};

use super::driver::{Driver, Ending, unfinished_run};
use super::images::{ProfileImage, build_stale};
use super::inputs::Source;
use super::request::SweepRequest;
use super::selection::Selection;
use super::{datasets, folders, repeats};
use crate::analysis::bisect::{BisectResult, BisectTrial, FirstBadRelease};
use crate::analysis::probe::{Symptom, TrialOutcome};
use crate::analysis::{self, ChangeSet, Dataset, ReleaseSearch, Search, Verdict};
use crate::model::{Configuration, NodeHours, Plan};
use crate::report::verdict_line;
use crate::stack::{BisectSpace, ReleaseStack, Stack};
use crate::store::RunFolder;
use crate::sweep::Sweep;
use crate::util::{Error, ErrorKind, Result, files, text};

/// Every set of them is checked against the rules.
const MAX_CHANGES: usize = 12;
const MIN_REPEATS: u32 = 3;
const ENDS: &str = "ends";

pub struct Bisection<'a> {
    pub space: &'a BisectSpace,
    pub root: PathBuf,
    image_folder: PathBuf,
    request: &'a SweepRequest,
    threshold: Option<f64>,
    search: Search,
    /// Whether to go on from the one pin that is the cause into its releases.
    pub searches_releases: bool,
}

pub struct BisectCost {
    pub compatible: usize,
    /// If one pin is the cause.
    pub max_tries: usize,
    pub max_node_hours: NodeHours,
    pub budget: Option<NodeHours>,
}

impl<'a> Bisection<'a> {
    /// The two profiles' images are kept in `image_folder`.
    pub fn new(
        space: &'a BisectSpace,
        request: &'a SweepRequest,
        image_folder: &Path,
        threshold: Option<f64>,
    ) -> Result<Self> {
        let [good, bad] = space.ends.each_ref().map(|stack| &stack.name);
        let root =
            request.output.clone().unwrap_or_else(|| format!("runs/bisect-{good}-{bad}").into());
        // A search that was begun there is picked up.
        if !RunFolder::is_at(&root.join(ENDS)) {
            RunFolder::check_free(&root)?;
        }
        let count = space.changes.len();
        if !(1..=MAX_CHANGES).contains(&count) {
            return Err(Error::new(format!(
                "the profiles differ in {}",
                text::count(count, "pin")
            ))
            .hint(format!("give two that differ in 1 to {MAX_CHANGES}")));
        }
        if space.ends[0].name == space.ends[1].name {
            return Err(Error::new(format!("both profiles are called `{}`", space.ends[0].name))
                .hint("an image is named after its profile's file, so rename one of them"));
        }
        let search = Search::new(count, |set| space.stack(|at| set >> at & 1 == 1).is_ok());
        let (root, image_folder) = (files::absolute(&root), files::absolute(image_folder));
        Ok(Self { space, root, image_folder, request, threshold, search, searches_releases: false })
    }

    /// The two profiles' images are those that `build` writes, so that they are built only once.
    fn file_of_end(&self, end: usize) -> PathBuf {
        self.image_folder.join(format!("{}.sqsh", self.space.ends[end].name))
    }

    fn sweep(&self, other: &Path, name: &str) -> Result<Sweep> {
        let images = [("good", &*self.file_of_end(0)), (name, other)]
            .map(|(name, file)| (Some(name.to_owned()), file.display().to_string()));
        let sweep = SweepRequest { images: images.to_vec(), ..self.request.clone() }.load()?;
        if sweep.min_repeats() < MIN_REPEATS {
            return Err(Error::new(format!(
                "fewer than {MIN_REPEATS} repeats can't tell a regression from noise"
            ))
            .hint("pass --repeats 5"));
        }
        Ok(sweep)
    }

    pub fn cost(&self) -> Result<BisectCost> {
        let sweep = self.sweep(&self.file_of_end(1), "bad")?;
        let all = self.request.plan(&sweep)?;
        if all.images.len() < 2 {
            return Err(Error::new("--only leaves one image, and a search compares two")
                .hint("leave out `image=`"));
        }
        let of_test = |test: &Configuration| {
            Ok(sweep
                .plan_where(|configuration| configuration.is_same_test(test))?
                .max_cost()?
                .node_hours
                .0)
        };
        let largest = all.configurations.iter().max_by_key(|configuration| {
            u64::from(configuration.layout.nodes) * configuration.timeout_seconds
        });
        let tries = (0..self.space.changes.len()).map(|at| {
            let of_releases = || {
                ReleaseSearch::new(self.releases(self.search.all, at).len(), |_| true).max_tries()
            };
            self.search.clone().rehearse(1 << at).1
                + if self.searches_releases { of_releases() } else { 0 }
        });
        let max_tries = tries.max().unwrap_or(0);
        let one_try: Result<f64> = largest.map_or(Ok(0.0), of_test);
        Ok(BisectCost {
            compatible: self.search.untried(),
            max_tries,
            max_node_hours: NodeHours(all.max_cost()?.node_hours.0 + max_tries as f64 * one_try?),
            budget: all.max_node_hours,
        })
    }

    fn measure(
        &self,
        name: &str,
        sweep: &Sweep,
        plan: Plan,
        driver: &mut dyn Driver,
    ) -> Result<[Source; 1]> {
        let plan =
            Plan { max_node_hours: self.request.max_node_hours.or(plan.max_node_hours), ..plan };
        let folder = folders::write_or_resume(&self.root.join(name), plan, &sweep.bytes, None)?;
        let (folder, ending) = repeats::run(folder, self.threshold, &Selection::default(), driver)?;
        if ending != Ending::Finished {
            return Err(unfinished_run(&folder, &ending));
        }
        Ok([Source::of_open_folder(&folder)?])
    }

    pub fn run(mut self, driver: &mut dyn Driver) -> Result<BisectResult> {
        let ends = [0, 1].map(|end| ProfileImage {
            profile: self.space.profile_names[end].clone(),
            stack: self.space.ends[end].clone(),
            file: self.file_of_end(end),
        });
        build_stale(&ends, driver)?;
        let sweep = self.sweep(&self.file_of_end(1), "bad")?;
        let plan = self.request.plan(&sweep)?;
        let ends = self.measure(ENDS, &sweep, plan.clone(), driver)?;
        let both = good_and_other(&ends, "bad");
        if both[0].cases.iter().all(|case| case.usable.is_empty()) {
            let run = both[0].cases[0].any_run();
            return Err(Error::new(format!("the good profile fails every test: {}", run.cause()))
                .hint(format!(
                    "see {}; then fix the sweep, and choose a new folder with -o",
                    run.source
                )));
        }
        let comparison = analysis::compare(&both[0], &[&both[1]], self.threshold).remove(0);
        let Some(symptom) = Symptom::of(&comparison) else {
            return Ok(BisectResult {
                is_certain: comparison.verdict() != Verdict::Inconclusive,
                ..BisectResult::default()
            });
        };
        let regressed = comparison.tests.iter().filter(|test| test.verdict() == Verdict::Regressed);
        let mut lines = regressed.map(|test| verdict_line(test, Verdict::Regressed));
        let mut outcome = BisectResult {
            regression: lines.next(),
            other_regressions: lines.collect(),
            ..BisectResult::default()
        };
        outcome
            .regression
            .iter()
            .for_each(|line| driver.say(format!("looking for the cause of: {line}")));
        outcome.tries.push(BisectTrial {
            outcome: TrialOutcome::Regressed,
            ..self.read(self.search.all, &symptom, &ends, "bad")
        });

        let test = &plan.configurations[symptom.configuration];
        let mut regressed_set = self.search.all;
        while let Some(set) = self.search.next() {
            let tried = self.try_set(
                set,
                &self.space.stack(|at| set >> at & 1 == 1)?,
                &symptom,
                test,
                driver,
            )?;
            driver.say(format!("with {}: {}", tried.changes.join(", "), tried.outcome));
            self.search.record(set, tried.outcome.is_bad());
            if tried.outcome == TrialOutcome::Regressed
                && set.count_ones() < regressed_set.count_ones()
            {
                regressed_set = set;
            }
            outcome.tries.push(tried);
        }
        let (cause, is_certain) = self.search.answer();
        (outcome.cause, outcome.is_certain) = (self.names(cause), is_certain);
        if !is_certain || cause.count_ones() != 1 {
            return Ok(outcome);
        }

        // The rules may not allow the cause alone, so its releases go into a stack that was seen to regress.
        let at = cause.ilog2() as usize;
        let (change, releases) = (&self.space.changes[at], self.releases(regressed_set, at));
        outcome.releases_between = releases.len();
        if !self.searches_releases {
            return Ok(outcome);
        }
        let mut search = search_of(&releases);
        while let Some(at) = search.next() {
            let ReleaseStack { pin, stack } = &releases[at];
            let tried = self.try_set(regressed_set, &stack.clone()?, &symptom, test, driver)?;
            driver.say(format!("with {} {pin}: {}", change.name, tried.outcome));
            search.record(at, tried.outcome.is_bad());
            outcome.tries.push(BisectTrial { release: Some(pin.clone()), ..tried });
        }
        let (open, pins) = (search.open(), Vec::from_iter(releases.into_iter().map(|it| it.pin)));
        outcome.releases = Some(FirstBadRelease {
            last_good: pins[..open.start].last().unwrap_or(&change.good).clone(),
            first_bad: pins.get(open.end).unwrap_or(&change.bad).clone(),
            undecided: pins[open].to_vec(),
        });
        Ok(outcome)
    }

    /// The stack of `set` with each release of the change `at`.
    fn releases(&self, set: ChangeSet, at: usize) -> Vec<ReleaseStack> {
        self.space.releases(|at| set >> at & 1 == 1, &self.space.changes[at])
    }

    fn names(&self, set: ChangeSet) -> Vec<&'static str> {
        let changes = self.space.changes.iter().enumerate();
        changes.filter(|(at, _)| set >> at & 1 == 1).map(|(_, change)| change.name).collect()
    }

    fn try_set(
        &self,
        set: ChangeSet,
        stack: &Stack,
        symptom: &Symptom,
        test: &Configuration,
        driver: &mut dyn Driver,
    ) -> Result<BisectTrial> {
        let untestable = |why: Error| {
            Ok(BisectTrial {
                changes: self.names(set),
                release: None,
                outcome: TrialOutcome::Untestable,
                slowdown_percent: None,
                note: why.to_string(),
            })
        };
        let file = self.root.join("images").join(format!("{}.sqsh", stack.name));
        // What only this search downloads stays out of the profiles' own lock files.
        let mut stack = stack.clone();
        stack.lock_path = file.with_extension("lock");
        let stack = stack.held_to_lock_file()?;
        match driver.build(&stack, &file) {
            Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(error) => return untestable(error),
            Ok(()) => {}
        }
        let sweep = self.sweep(&file, &stack.name)?;
        match sweep.plan_where(|configuration| configuration.is_same_test(test)) {
            Ok(plan) => self
                .measure(&stack.name, &sweep, plan, driver)
                .map(|sources| self.read(set, symptom, &sources, &stack.name)),
            Err(error) => untestable(error),
        }
    }

    fn read(
        &self,
        set: ChangeSet,
        symptom: &Symptom,
        sources: &[Source; 1],
        name: &str,
    ) -> BisectTrial {
        let both = good_and_other(sources, name);
        let [good, other] =
            both.each_ref().map(|dataset| dataset.cases.iter().find(|case| symptom.is_of(case)));
        let (outcome, slowdown) = good
            .zip(other)
            .map_or((TrialOutcome::Untestable, None), |(good, other)| symptom.read(good, other));
        BisectTrial {
            changes: self.names(set),
            release: None,
            outcome,
            slowdown_percent: slowdown.map(|percent| (percent * 10.0).round() / 10.0),
            note: sources[0].path.display().to_string(),
        }
    }
}

fn search_of(releases: &[ReleaseStack]) -> ReleaseSearch {
    ReleaseSearch::new(releases.len(), |at| releases[at].stack.is_ok())
}

fn good_and_other<'a>(sources: &'a [Source], other: &str) -> [Dataset<'a>; 2] {
    ["good", other].map(|image| datasets::of_image(image.to_owned(), sources, Some(image)))
}
