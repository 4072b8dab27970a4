//! Gives a run the name that the plan or the user gave, unless its log contradicts that.

use crate::model::{FindingKind, Observation, Run};
use crate::suites::{Family, LogHints};

pub fn apply_name(
    run: &mut Run,
    observations: &mut Vec<Observation>,
    family: Option<&Family>,
    hints: LogHints,
) {
    let Some(name) = hints.benchmark else { return };
    let (suite, test) = name.split_once('/').unwrap_or((name, ""));
    if hints.is_our_step
        && family.is_some_and(|family| shows_other_test(run, observations, family, test))
    {
        let shown = if run.test.is_empty() { "another test".to_owned() } else { run.benchmark() };
        let cause = format!("the step should have run {name}, but its log is of {shown}");
        let remedy = "check the programs that `paths` and the image give";
        observations.push(Observation::new(FindingKind::WrongTest, cause).remedy(remedy));
    }
    if hints.is_our_step || run.suite.is_empty() || (run.suite == suite && run.test.is_empty()) {
        (run.suite, run.test) = (suite.to_owned(), test.to_owned());
        observations.retain(|seen| seen.kind != FindingKind::AmbiguousTest);
    } else if run.benchmark() != name {
        let cause =
            format!("--test names {name}, but the log shows {}, which stands", run.benchmark());
        observations.push(Observation::new(FindingKind::OtherTest, cause));
    }
}

/// A reader takes the planned test wherever the log fits it. So if it is left with several, none is that one.
fn shows_other_test(
    run: &Run,
    observations: &[Observation],
    family: &Family,
    planned: &str,
) -> bool {
    let is_known = family.benchmarks.iter().any(|benchmark| benchmark.test() == run.test);
    is_known && run.test != planned
        || observations.iter().any(|seen| seen.kind == FindingKind::AmbiguousTest)
}
