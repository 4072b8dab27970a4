//! `--only`: which tests of a sweep, a run or some logs a command is about.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use wildmatch::WildMatch;

use crate::model::{Configuration, Label, Labels, Limit, Placement, Plan, Run};
use crate::suites::{self, NamePattern};
use crate::util::{Error, Result, names, text};

const MAX_NEAREST: usize = 5;

/// The default selects everything.
#[derive(Clone, Default)]
pub struct Selection {
    patterns: Option<Arc<Patterns>>,
    keeps_baselines: bool,
}

struct Patterns {
    typed: Vec<String>,
    /// A test must match one of these, if there are any.
    named: Vec<Named>,
    /// From the patterns that have no name.
    conditions: Conditions,
    /// Every test that has been offered, for the error if none matches.
    offered: Mutex<IndexSet<Test>>,
}

struct Named {
    typed: String,
    name: NamePattern,
    conditions: Conditions,
}

/// Each key with its values, of which a test must have one.
#[derive(Clone, Default)]
struct Conditions(IndexMap<String, Vec<String>>);

/// As much as is known of it.
#[derive(PartialEq, Eq, Hash)]
struct Test {
    /// None if a log doesn't tell.
    benchmark: Option<String>,
    /// Its own and those of the same test on other images.
    ids: Vec<String>,
    labels: Labels,
    /// What is not known of it may be anything. A launch that failed early must not be dropped for that.
    may_be_any: bool,
}

impl Selection {
    pub fn parse(typed: &[String]) -> Result<Self> {
        let (mut named, mut shared) = (Vec::new(), Conditions::default());
        for pattern in typed {
            let (names, conditions) = split(pattern).map_err(|error| error.context("--only"))?;
            for typed in &names {
                let (name, conditions) = (suites::name_pattern(typed)?, conditions.clone());
                named.push(Named { typed: typed.clone(), name, conditions });
            }
            for (key, values) in conditions.0.into_iter().filter(|_| names.is_empty()) {
                shared.0.entry(key).or_default().extend(values);
            }
        }
        let (typed, offered) = (typed.to_vec(), Mutex::default());
        let patterns = Patterns { typed, named, conditions: shared, offered };
        let patterns = (!patterns.typed.is_empty()).then(|| Arc::new(patterns));
        Ok(Self { patterns, keeps_baselines: false })
    }

    /// For a verdict: a test of one image comes with its baseline, or its regression would pass unseen.
    pub fn with_baselines(self) -> Self {
        Self { keeps_baselines: true, ..self }
    }

    pub fn is_all(&self) -> bool {
        self.patterns.is_none()
    }

    pub fn typed(&self) -> &[String] {
        self.patterns.as_ref().map_or(&[], |patterns| &patterns.typed)
    }

    /// The flags that make it, each after a space.
    pub fn flags(&self) -> String {
        self.typed().iter().map(|typed| format!(" --only {}", text::shell_word(typed))).collect()
    }

    /// For each of the plan's configurations, whether it is selected.
    pub fn among(&self, plan: &Plan) -> Vec<bool> {
        let of_images = |images: &[Configuration]| {
            let offer = |test| self.offer(|| Test::planned(plan, test, images));
            let mut selected = Vec::from_iter(images.iter().map(offer));
            let baseline = images.iter().position(|it| plan.images[it.image].name == plan.baseline);
            if let Some(at) = baseline.filter(|_| self.keeps_baselines) {
                selected[at] = selected.contains(&true);
            }
            selected
        };
        plan.configurations.chunk_by(Configuration::is_same_test).flat_map(of_images).collect()
    }

    /// The same, where the plan is all that there is to select from.
    pub fn in_plan(&self, plan: &Plan) -> Result<Vec<bool>> {
        let selected = self.among(plan);
        self.check().map(|()| selected)
    }

    pub fn has_log(&self, run: &Run) -> bool {
        self.offer(|| Test::logged(run))
    }

    /// Whether the limit may be about a selected test.
    pub fn may_have(&self, limit: &Limit) -> bool {
        let mut labels = Labels::default();
        limit.nodes.iter().for_each(|nodes| labels.push("nodes", nodes));
        limit.placement.iter().for_each(|placement| labels.push("placement", placement.name()));
        labels.extend(
            limit
                .variant
                .iter()
                .filter_map(|it| it.split_once('='))
                .map(|(name, value)| Label::new(name, value)),
        );
        let test = Test {
            benchmark: Some(limit.benchmark.clone()),
            ids: Vec::new(),
            labels,
            may_be_any: true,
        };
        self.patterns.as_ref().is_none_or(|patterns| patterns.selects(&test))
    }

    fn offer(&self, test: impl FnOnce() -> Test) -> bool {
        let Some(patterns) = &self.patterns else { return true };
        let test = test();
        let is_selected = patterns.selects(&test);
        patterns.offered.lock().expect("no holder panics").insert(test);
        is_selected
    }

    /// Once every test has been offered: an error if any name or value has selected none.
    pub fn check(&self) -> Result<()> {
        let Some(patterns) = &self.patterns else { return Ok(()) };
        let offered = patterns.offered.lock().expect("no holder panics");
        let selected = Vec::from_iter(offered.iter().filter(|test| patterns.selects(test)));
        let idle_name = patterns.named.iter().find(|it| !selected.iter().any(|test| it.has(test)));
        let all =
            patterns.named.iter().map(|named| &named.conditions).chain([&patterns.conditions]);
        let mut values = all.flat_map(|conditions| &conditions.0).flat_map(|(key, values)| {
            let is_idle = |value: &&String| {
                let has = |test: &&Test| test.has(key, value) || test.has(key, &values.join(","));
                !selected.iter().any(has)
            };
            values.iter().find(is_idle).map(|value| format!("{key}={value}"))
        });
        let idle = match idle_name {
            _ if offered.is_empty() => return Ok(()),
            _ if selected.is_empty() => patterns.typed.join(" "),
            Some(named) => format!("{}{}{}", named.typed, named.conditions, patterns.conditions),
            None => match values.next() {
                Some(value) => value,
                None => return Ok(()),
            },
        };
        Err(Error::new(format!("--only: no test matches `{idle}`; the nearest are:"))
            .excerpt(patterns.nearest(&offered, idle_name))
            .hint("give a name, KEY=VALUE or both, as in --only 'nccl/all_* nodes=4'"))
    }
}

/// A pattern's names and its conditions. It may be a test's title, pasted from a verdict.
fn split(pattern: &str) -> Result<(Vec<String>, Conditions)> {
    static COUNT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(\d+) (node|rank)s?\b").expect("the pattern is valid"));
    let (mut names, mut conditions) = (Vec::new(), Conditions::default());
    for word in COUNT.replace_all(pattern, "${2}s=$1").split_whitespace() {
        let mut key = None;
        for part in word.split(',').filter(|part| !part.is_empty()) {
            let placement = names::choose_variant::<Placement>("placement", part);
            let (own_key, value) = match (part.split_once('='), key) {
                (Some((name, value)), _) => (*key.insert(name), value),
                (None, _) if placement.is_ok() => ("placement", part),
                (None, Some(key)) if !part.contains('/') => (key, part),
                (None, _) => {
                    names.push(part.to_owned());
                    continue;
                }
            };
            conditions.0.entry(own_key.to_owned()).or_default().push(value.to_owned());
        }
    }
    if names.is_empty() && conditions.0.is_empty() {
        return Err(Error::new("the pattern is empty").hint("give a test's name, or KEY=VALUE"));
    }
    Ok((names, conditions))
}

impl Patterns {
    fn selects(&self, test: &Test) -> bool {
        self.conditions.misses(test) == 0
            && (self.named.is_empty() || self.named.iter().any(|named| named.has(test)))
    }

    /// Those with the most similar name, and of them those that miss the fewest conditions.
    fn nearest(&self, offered: &IndexSet<Test>, named: Option<&Named>) -> Vec<String> {
        let distance = |test: &&Test| {
            let (Some(named), Some(benchmark)) = (named, &test.benchmark) else {
                return (0, self.conditions.misses(test));
            };
            let ends = benchmark.match_indices('/').map(|(at, _)| &benchmark[at + 1..]);
            let edits = |name| strsim::damerau_levenshtein(&text::shorten(&named.typed, 100), name);
            let edits = ends.chain([benchmark.as_str()]).map(edits).min().unwrap_or(0);
            let is_near = named.name.matches(benchmark) || benchmark.contains(&named.typed);
            let misses = self.conditions.misses(test) + named.conditions.misses(test);
            (if is_near { 0 } else { edits }, misses)
        };
        let mut tests = Vec::from_iter(offered);
        tests.sort_by_cached_key(distance);
        let names_image = self.typed.iter().any(|typed| typed.contains("image="));
        let line = |test: &Test| {
            let labels = test.labels.filter(|label| names_image || label.name != "image");
            format!("{} {labels}", test.benchmark.as_deref().unwrap_or("unknown benchmark"))
        };
        IndexSet::<_>::from_iter(tests.into_iter().map(line))
            .into_iter()
            .take(MAX_NEAREST)
            .collect()
    }
}

impl Named {
    fn has(&self, test: &Test) -> bool {
        let is_step = |id: &String| {
            self.typed
                .strip_prefix(id)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(".r"))
        };
        let has_name = test.benchmark.as_ref().map_or(test.may_be_any, |it| self.name.matches(it));
        (has_name || test.ids.iter().any(is_step)) && self.conditions.misses(test) == 0
    }
}

impl Conditions {
    /// A value may hold a comma itself, as `Ring,Tree` does.
    fn misses(&self, test: &Test) -> usize {
        let is_met = |(key, values): &(&String, &Vec<String>)| {
            values.iter().chain([&values.join(",")]).any(|value| test.has(key, value))
        };
        self.0.iter().filter(|condition| !is_met(condition)).count()
    }
}

/// Each after a space.
impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(key, values)| write!(f, " {key}={}", values.join(",")))
    }
}

impl Test {
    fn planned(plan: &Plan, test: &Configuration, images: &[Configuration]) -> Self {
        let layout = test.layout;
        let mut labels = Labels::default()
            .with("nodes", layout.nodes)
            .with("ranks", layout.ranks())
            .with("placement", layout.placement.name());
        plan.images[test.image].name.iter().for_each(|name| labels.push("image", name));
        labels.extend(test.variant.iter().cloned());
        let ids = images.iter().map(|it| it.id.clone()).collect();
        Self { benchmark: Some(test.benchmark.clone()), ids, labels, may_be_any: false }
    }

    fn logged(run: &Run) -> Self {
        let mut labels = Labels::default();
        run.nodes().iter().for_each(|nodes| labels.push("nodes", nodes));
        run.ranks().iter().for_each(|ranks| labels.push("ranks", ranks));
        run.placement().iter().for_each(|placement| labels.push("placement", placement.name()));
        let benchmark = (!run.test.is_empty()).then(|| run.benchmark());
        Self { benchmark, ids: Vec::new(), labels, may_be_any: !run.status().is_usable() }
    }

    /// A hidden value is matched as it is shown.
    fn has(&self, key: &str, wanted: &str) -> bool {
        let fold = |value: &str| value.to_lowercase().replace('-', "_");
        let mut labels =
            self.labels.iter().filter(|label| names::same(&label.name, key)).peekable();
        let is_unknown = labels.peek().is_none();
        let wanted = WildMatch::new(&fold(wanted));
        is_unknown && self.may_be_any
            || labels.any(|label| wanted.matches(&fold(&label.shown_value())))
    }
}
