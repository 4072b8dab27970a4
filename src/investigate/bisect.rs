//! Building and running stacks between a good and a bad one, each against the good one.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::search::{Search, Set};
use super::{Driver, build_stale, repeats, sides, unfinished};
use crate::analysis::probe::{Reading, Symptom};
use crate::analysis::{self, Verdict};
use crate::config::{Error, Result, files, interrupt, text};
use crate::launch::{self, Ending};
use crate::measurement::Run;
use crate::report::verdict_line;
use crate::stack::{Between, Stack};
use crate::store::RunFolder;
use crate::sweep::{Configuration, Plan, Sweep};

/// Every set of them is checked against the rules.
const MOST_CHANGES: usize = 12;
const ENDS: &str = "ends";

/// Loads the sweep with these named images.
pub type Loader<'a> = &'a dyn Fn([(&str, &Path); 2]) -> Result<Sweep>;

pub struct Bisection<'a> {
    pub between: &'a Between,
    root: PathBuf,
    load: Loader<'a>,
    threshold: Option<f64>,
    search: Search,
}

pub struct Cost {
    pub compatible: usize,
    /// If one pin is the cause.
    pub most_tries: usize,
    pub most_node_hours: f64,
}

#[derive(Serialize)]
pub struct Try {
    pub changes: Vec<&'static str>,
    /// `regressed`, `fine`, `inconclusive` or `untestable`.
    pub outcome: &'static str,
    pub slowdown_percent: Option<f64>,
    /// Its run folder, or why it has none.
    pub note: String,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    /// The one that was followed, and the others. None if the bad stack shows none.
    pub regression: Option<String>,
    pub other_regressions: Vec<String>,
    pub tries: Vec<Try>,
    /// The smallest set that brings it, if `is_certain`; otherwise the changes that the cause is among.
    pub cause: Vec<&'static str>,
    pub is_certain: bool,
}

/// Whether a bisection was begun there.
pub fn is_at(root: &Path) -> bool {
    RunFolder::is_at(&root.join(ENDS))
}

impl<'a> Bisection<'a> {
    pub fn new(
        between: &'a Between,
        root: &Path,
        load: Loader<'a>,
        threshold: Option<f64>,
    ) -> Result<Self> {
        let count = between.changes.len();
        if !(1..=MOST_CHANGES).contains(&count) {
            return Err(Error::new(format!(
                "the profiles differ in {}",
                text::count(count, "pin")
            ))
            .hint(format!("give two that differ in 1 to {MOST_CHANGES}")));
        }
        if between.ends[0].name == between.ends[1].name {
            return Err(Error::new(format!("both profiles are called `{}`", between.ends[0].name))
                .hint("an image is named after its profile's file, so rename one of them"));
        }
        let search = Search::new(count, |set| between.stack(|at| set >> at & 1 == 1).is_ok());
        Ok(Self { between, root: files::absolute(root), load, threshold, search })
    }

    /// The two profiles' images are those that `build` writes, so that they are built only once.
    fn file_of_end(&self, end: usize) -> PathBuf {
        files::absolute(Path::new(&format!("{}.sqsh", self.between.ends[end].name)))
    }

    fn sweep(&self, other: &Path, name: &str) -> Result<Sweep> {
        (self.load)([("good", &self.file_of_end(0)), (name, other)])
    }

    pub fn cost(&self) -> Result<Cost> {
        let sweep = self.sweep(&self.file_of_end(1), "bad")?;
        let all = sweep.plan()?;
        let of_test = |test: &Configuration| {
            Ok(sweep.plan_where(|own| own.is_same_test(test))?.max_cost()?.node_hours)
        };
        let largest = all
            .configurations
            .iter()
            .max_by_key(|own| u64::from(own.layout.nodes) * own.timeout_seconds);
        let tries =
            (0..self.between.changes.len()).map(|at| self.search.clone().rehearse(1 << at).1);
        let most_tries = tries.max().unwrap_or(0);
        let one_try: Result<f64> = largest.map_or(Ok(0.0), of_test);
        Ok(Cost {
            compatible: self.search.untried(),
            most_tries,
            most_node_hours: all.max_cost()?.node_hours + most_tries as f64 * one_try?,
        })
    }

    fn measure(
        &self,
        name: &str,
        sweep: &Sweep,
        plan: Plan,
        driver: &mut dyn Driver,
    ) -> Result<(RunFolder, Vec<Run>)> {
        let folder = launch::write_or_resume(&self.root.join(name), plan, &sweep.text, None)?;
        let (folder, ending) = repeats::run(folder, self.threshold, driver)?;
        if ending != Ending::Finished {
            return Err(unfinished(&folder));
        }
        let runs = folder.results(files::shown(folder.root()))?;
        Ok((folder, runs))
    }

    pub fn run(mut self, driver: &mut dyn Driver) -> Result<Outcome> {
        let ends = [0, 1].map(|end| {
            (
                self.between.profile_names[end].as_str(),
                self.between.ends[end].clone(),
                self.file_of_end(end),
            )
        });
        build_stale(&ends, driver)?;
        let sweep = self.sweep(&self.file_of_end(1), "bad")?;
        let (ends, runs) = self.measure(ENDS, &sweep, sweep.plan()?, driver)?;
        let both = sides(&ends, &runs);
        if both[0].cases.iter().all(|case| case.usable.is_empty()) {
            let run = both[0].cases[0].any_run();
            return Err(Error::new(format!("the good profile fails every test: {}", run.cause()))
                .hint(format!(
                    "see {}; then mend the sweep, and choose a new folder with -o",
                    run.source
                )));
        }
        let comparison = analysis::compare(&both[0], &[&both[1]], self.threshold).remove(0);
        let Some(symptom) = Symptom::of(&comparison) else {
            return Ok(Outcome {
                is_certain: comparison.verdict() != Verdict::Inconclusive,
                ..Outcome::default()
            });
        };
        let regressed = comparison.tests.iter().filter(|test| test.verdict() == Verdict::Regressed);
        let mut lines = regressed.map(|test| verdict_line(test, Verdict::Regressed));
        let mut outcome = Outcome {
            regression: lines.next(),
            other_regressions: lines.collect(),
            ..Outcome::default()
        };
        outcome.regression.iter().for_each(|line| driver.say(format!("following: {line}")));
        outcome.tries.push(self.read(self.search.all, &symptom, &ends, &runs).1);
        outcome.tries[0].outcome = "regressed";

        let test = &ends.plan.configurations[symptom.configuration];
        while let Some(set) = self.search.next() {
            let (reading, tried) = self.try_set(
                set,
                &self.between.stack(|at| set >> at & 1 == 1)?,
                &symptom,
                test,
                driver,
            )?;
            driver.say(format!("with {}: {}", tried.changes.join(", "), tried.outcome));
            self.search.record(
                set,
                [Reading::Absent, Reading::Present]
                    .contains(&reading)
                    .then_some(reading == Reading::Present),
            );
            outcome.tries.push(tried);
        }
        let (cause, is_certain) = self.search.answer();
        Ok(Outcome { cause: self.names(cause), is_certain, ..outcome })
    }

    fn names(&self, set: Set) -> Vec<&'static str> {
        let changes = self.between.changes.iter().enumerate();
        changes.filter(|(at, _)| set >> at & 1 == 1).map(|(_, change)| change.name).collect()
    }

    fn try_set(
        &self,
        set: Set,
        stack: &Stack,
        symptom: &Symptom,
        test: &Configuration,
        driver: &mut dyn Driver,
    ) -> Result<(Reading, Try)> {
        let untestable = |why: Error| {
            let tried = Try {
                changes: self.names(set),
                outcome: "untestable",
                slowdown_percent: None,
                note: why.to_string(),
            };
            Ok((Reading::Untestable, tried))
        };
        let file = self.root.join("images").join(format!("{}.sqsh", stack.name));
        match driver.build(stack, &file) {
            Err(error) if interrupt::requested() => return Err(error),
            Err(error) => return untestable(error),
            Ok(()) => {}
        }
        let sweep = self.sweep(&file, &stack.name)?;
        match sweep.plan_where(|own| own.is_same_test(test)) {
            Ok(plan) => self
                .measure(&stack.name, &sweep, plan, driver)
                .map(|(folder, runs)| self.read(set, symptom, &folder, &runs)),
            Err(error) => untestable(error),
        }
    }

    fn read(
        &self,
        set: Set,
        symptom: &Symptom,
        folder: &RunFolder,
        runs: &[Run],
    ) -> (Reading, Try) {
        let sides = sides(folder, runs);
        let [good, other] =
            [0, 1].map(|at| sides[at].cases.iter().find(|case| symptom.is_of(case)));
        let (reading, slowdown) = good
            .zip(other)
            .map_or((Reading::Untestable, None), |(good, other)| symptom.read(good, other));
        let tried = Try {
            changes: self.names(set),
            outcome: ["fine", "regressed", "inconclusive", "untestable"][reading as usize],
            slowdown_percent: slowdown.map(|percent| (percent * 10.0).round() / 10.0),
            note: files::shown(folder.root()).display().to_string(),
        };
        (reading, tried)
    }
}
