//! Multiplying out a sweep's axes, and checking each combination against its benchmark.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::time::Duration;

use indexmap::IndexMap;

use super::entry::{Axis, Entry, Selected};
use super::environment::Environment;
use super::{Configuration, Launcher, Sweep, labels, layout, naming, pack};
use crate::config::{Error, Result, variables};
use crate::suites::{self, Benchmark, Layout, Ranks, Request, SizeRange};

const MAX_STEPS: u64 = 200_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// These say how much to measure and not what, so a test that lacks one still runs under a pattern.
const AMOUNTS: [&str; 4] = ["sizes", "step", "iterations", "warmup"];

#[derive(Default)]
pub struct Expansion {
    pub configurations: Vec<Configuration>,
    pub cases: Vec<Case>,
    pub notes: Vec<String>,
}

/// Configurations that differ only in their image, and so must run on the same nodes.
pub struct Case {
    pub configurations: Range<usize>,
    /// From 0.
    pub repeats: Range<u32>,
}

/// One value from each axis of `args`, `env` and `sizes`.
#[derive(Clone, Default)]
struct Choice {
    options: BTreeMap<String, String>,
    env: BTreeMap<String, String>,
    sizes: Option<SizeRange>,
}

struct Expander<'a> {
    sweep: &'a Sweep,
    environment: Environment,
    expansion: Expansion,
    /// Each configuration's id, with the values that the id leaves out.
    seen: HashSet<(String, String)>,
    /// For each case.
    details: Vec<naming::Details>,
    /// Each kind of note, with the benchmarks that it is about.
    notes: IndexMap<String, Vec<String>>,
}

pub fn expand(sweep: &Sweep) -> Result<Expansion> {
    check_size(sweep)?;
    let mut expander = Expander {
        sweep,
        environment: Environment::load()?,
        expansion: Expansion::default(),
        seen: HashSet::new(),
        details: Vec::new(),
        notes: IndexMap::new(),
    };
    for entry in &sweep.entries {
        for selected in &entry.benchmarks {
            expander.add_benchmark(entry, selected)?;
        }
    }
    naming::tell_namesakes_apart(&mut expander.expansion, &expander.details);
    labels::drop_single_values(&mut expander.expansion.configurations);
    naming::number_equal_ids(&mut expander.expansion.configurations);
    let notes: Vec<_> = expander
        .notes
        .into_iter()
        .map(|(note, benchmarks)| format!("{}: {note}", list(&benchmarks)))
        .collect();
    if expander.expansion.cases.is_empty() {
        return Err(Error::new("every benchmark of the sweep was skipped")
            .excerpt(notes)
            .hint("change what they were skipped for"));
    }
    Ok(Expansion { notes, ..expander.expansion })
}

/// Many names are easier to read without their folders.
fn list(benchmarks: &[String]) -> String {
    if benchmarks.len() <= 2 {
        return benchmarks.join(", ");
    }
    let programs: Vec<_> = benchmarks.iter().filter_map(|name| name.rsplit('/').next()).collect();
    format!("{} benchmarks ({})", programs.len(), programs.join(", "))
}

/// Counts before anything is multiplied out.
fn check_size(sweep: &Sweep) -> Result<()> {
    let steps = |entry: &Entry| {
        let axes = entry.args.iter().chain(&entry.env).map(|axis| axis.values.len());
        let is_pair =
            entry.benchmarks.iter().any(|selected| selected.benchmark.ranks == Ranks::Pair);
        let spreads = (entry.placements.len().max(1) * entry.nodes.len().max(1))
            .max(1 + usize::from(is_pair));
        let others = [
            sweep.images.len(),
            entry.benchmarks.len(),
            spreads,
            entry.ranks_per_node.len(),
            entry.sizes.len(),
        ];
        let budget = sweep.looks.last().filter(|_| !entry.has_own_repeats);
        axes.chain(others).fold(u64::from(*budget.unwrap_or(&entry.repeats)), |product, count| {
            product.saturating_mul(count.max(1) as u64)
        })
    };
    match sweep.entries.iter().map(steps).fold(0, u64::saturating_add) {
        total if total > MAX_STEPS => Err(Error::new(format!(
            "the sweep can come to {total} steps, and the limit is {MAX_STEPS}"
        ))
        .hint("lists and repeats multiply: shorten some lists, give a number for `repeats`, or split the sweep")),
        _ => Ok(()),
    }
}

impl Expander<'_> {
    fn note(&mut self, benchmark: &Benchmark, note: String) {
        let benchmarks = self.notes.entry(note).or_default();
        if !benchmarks.contains(&benchmark.name) {
            benchmarks.push(benchmark.name.clone());
        }
    }

    /// What a named benchmark can't do is an error; what a matched one can't do is left out.
    fn allow<T>(
        &mut self,
        entry: &Entry,
        selected: &Selected,
        attempt: Result<T>,
    ) -> Result<Option<T>> {
        match attempt {
            Ok(value) => Ok(Some(value)),
            Err(error) if selected.is_matched => {
                self.note(&selected.benchmark, format!("skipped, as {error}"));
                Ok(None)
            }
            Err(error) => Err(entry.node.locate(error.context(&selected.benchmark.name))),
        }
    }

    fn add_benchmark(&mut self, entry: &Entry, selected: &Selected) -> Result<()> {
        let (benchmark, cluster) = (&selected.benchmark, &self.sweep.cluster);
        let choices = self.choices(entry, selected)?;
        let mut assumes_gpus = false;
        for spread in
            layout::spreads(entry, benchmark, cluster).map_err(|error| entry.node.locate(error))?
        {
            for choice in &choices {
                let ranks = suites::suite_of(benchmark).ranks(benchmark, &choice.options);
                assumes_gpus |= ranks == Ranks::PerGpu && spread.ranks_per_node.is_none();
                let layout = spread.layout(ranks, entry, benchmark, cluster);
                if let Some(layout) = self.allow(entry, selected, layout)? {
                    self.add_case(entry, selected, layout, choice)?;
                }
            }
        }
        if cluster.launcher == Launcher::Local
            && entry.placements.is_empty()
            && entry.nodes.iter().any(|nodes| *nodes > 1)
        {
            self.note(
                benchmark,
                "the local launcher puts the ranks of all nodes on this one".to_owned(),
            );
        }
        for image in &self.sweep.images {
            if image.software.unpinned.contains(&benchmark.suite()) {
                let name = image.name.as_deref().unwrap_or_default();
                self.note(benchmark, format!("no pin of the image {name} brings its program"));
            }
        }
        if cluster.gpus_per_node.is_none() && assumes_gpus {
            self.note(
                benchmark,
                format!(
                    "assuming {} GPUs on a node; set `instance` under `cluster`",
                    layout::ASSUMED_GPUS
                ),
            );
        }
        Ok(())
    }

    fn choices(&mut self, entry: &Entry, selected: &Selected) -> Result<Vec<Choice>> {
        let mut choices = vec![Choice::default()];
        if !entry.sizes.is_empty() && self.takes(entry, selected, "sizes", &mut choices)? {
            choices = multiply(&choices, &entry.sizes, |choice, sizes| choice.sizes = Some(*sizes));
        }
        let specs = suites::suite_of(&selected.benchmark).options();
        for Axis { key, values } in &entry.args {
            let spec = specs.iter().find(|spec| key.text().is_ok_and(|typed| spec.is_named(typed)));
            let name = spec.map_or(key.text()?, |spec| spec.name);
            if choices.first().is_some_and(|choice| choice.options.contains_key(name)) {
                return Err(key.error(format!("`{name}` is given twice")).hint("keep one"));
            }
            if entry.metrics.is_some() || self.takes(entry, selected, name, &mut choices)? {
                let normalise = |typed: &str| {
                    spec.map_or_else(|| Ok(typed.to_owned()), |spec| spec.normalise(typed))
                };
                let values = values
                    .iter()
                    .map(|value| value.read_with(normalise))
                    .collect::<Result<Vec<_>>>()?;
                choices = multiply(&choices, &values, |choice, value| {
                    drop(choice.options.insert(name.to_owned(), value.clone()))
                });
            }
        }
        for Axis { key, values } in &entry.env {
            let (name, values) = (
                key.string()?,
                values.iter().map(variables::read_value).collect::<Result<Vec<_>>>()?,
            );
            if let Some(image) =
                self.sweep.images.iter().find(|image| image.env.contains_key(&name))
            {
                let message = format!(
                    "`{name}` is also set for the image {}",
                    image.name.as_deref().unwrap_or_default()
                );
                return Err(key.error(message).hint("set it in one of the two places"));
            }
            choices = multiply(&choices, &values, |choice, value| {
                drop(choice.env.insert(name.clone(), value.clone()))
            });
        }
        Ok(choices)
    }

    /// Whether the benchmark honours an option. If it is skipped for lack of it, no choice is left.
    fn takes(
        &mut self,
        entry: &Entry,
        selected: &Selected,
        option: &str,
        choices: &mut Vec<Choice>,
    ) -> Result<bool> {
        let benchmark = &selected.benchmark;
        if benchmark.honours(option) {
            return Ok(true);
        }
        if selected.is_matched && AMOUNTS.contains(&option) {
            self.note(
                benchmark,
                format!("run without `{option}`, which is skipped as it would be ignored"),
            );
            return Ok(false);
        }
        let hint = match benchmark.options[..] {
            [] => "remove it: this benchmark takes no options".to_owned(),
            _ => format!("remove it; this benchmark takes {}", benchmark.options.join(", ")),
        };
        choices.clear();
        self.allow(
            entry,
            selected,
            Err::<(), _>(Error::new(format!("it would ignore `{option}`")).hint(hint)),
        )
        .map(|_| false)
    }

    fn add_case(
        &mut self,
        entry: &Entry,
        selected: &Selected,
        layout: Layout,
        choice: &Choice,
    ) -> Result<()> {
        let first = self.expansion.configurations.len();
        for (index, image) in self.sweep.images.iter().enumerate() {
            let on_image = |mut error: Error| {
                error.message.extend(image.name.iter().map(|name| format!(" (image {name})")));
                error
            };
            let attempt =
                self.configure(entry, &selected.benchmark, layout, choice, index).map_err(on_image);
            match self.allow(entry, selected, attempt)? {
                Some(configuration)
                    if self
                        .seen
                        .insert((configuration.id.clone(), configuration.variant.clone())) =>
                {
                    self.expansion.configurations.push(configuration)
                }
                Some(_) => self.note(
                    &selected.benchmark,
                    "the same steps are listed twice, and run once".to_owned(),
                ),
                None => {}
            }
        }
        let configurations = first..self.expansion.configurations.len();
        if !configurations.is_empty() {
            self.expansion.cases.push(Case { configurations, repeats: 0..entry.repeats });
            let sizes =
                choice.sizes.map_or_else(|| "default".to_owned(), |sizes| sizes.to_string());
            self.details
                .push([format!("sizes={sizes}"), format!("command={}", entry.command.join(" "))]);
        }
        Ok(())
    }

    fn configure(
        &self,
        entry: &Entry,
        benchmark: &Benchmark,
        layout: Layout,
        choice: &Choice,
        index: usize,
    ) -> Result<Configuration> {
        let (image, cluster) = (&self.sweep.images[index], &self.sweep.cluster);
        let Choice { options, sizes, .. } = choice;
        let request = Request {
            options,
            sizes: *sizes,
            layout,
            software: &image.software,
            command: &entry.command,
        };
        let invocation = suites::suite_of(benchmark).invocation(benchmark, &request)?;
        let program = &invocation.command[0];
        if entry.metrics.is_none()
            && image.software.programs.as_ref().is_some_and(|programs| {
                !programs.contains(invocation.program.as_ref().unwrap_or(program))
            })
        {
            return Err(Error::new("the image doesn't have it")
                .hint("`fabricbench inspect` shows what an image holds"));
        }
        // Steps start through `env`, which would take these for a variable or a flag.
        if program.contains('=') || program.starts_with('-') {
            return Err(Error::new(format!("a program can't be called `{program}`"))
                .hint("set variables under `env`, and keep `=` out of its path"));
        }
        if let Some(gpus) = cluster.gpus_per_node.filter(|gpus| *gpus < invocation.least_gpus) {
            let message = format!("it takes {} GPUs, and a node has {gpus}", invocation.least_gpus);
            return Err(Error::new(message).hint("ask for fewer under `args`"));
        }
        let mut env = self.environment.of(
            &[&[benchmark.suite()], invocation.libraries].concat(),
            layout,
            image,
            cluster,
        );
        let own = [&invocation.env, &self.sweep.passed.settings, &image.env, &choice.env]
            .into_iter()
            .flatten();
        env.extend(own.map(|(name, value)| (name.as_str(), value.as_str())));

        let pair = |(name, value): (&String, &String)| format!("{name}={value}");
        let varied_sizes =
            sizes.filter(|_| entry.sizes.len() > 1).map(|sizes| format!("sizes={sizes}"));
        let arguments = Vec::from_iter(varied_sizes.into_iter().chain(options.iter().map(pair)));
        let axes = entry.env.iter().filter(|axis| axis.values.len() > 1);
        let axes = axes.map(|axis| axis.key.string()).collect::<Result<Vec<_>>>()?;
        let point = naming::Point { arguments: &arguments, env: &choice.env, axes: &axes };
        let timeout = entry.timeout.unwrap_or_else(|| {
            DEFAULT_TIMEOUT.min(pack::longest_step(cluster, self.sweep.images.len()))
        });
        Ok(Configuration {
            id: naming::id(benchmark, image, layout, &point, *sizes, &entry.command),
            shown_id: None,
            benchmark: benchmark.name.clone(),
            image: index,
            layout,
            variant: [arguments, choice.env.iter().map(pair).collect()].concat().join(" "),
            axes,
            env: env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            command: invocation.command,
            timeout_seconds: timeout.as_secs(),
            needs_gpus: invocation.needs_gpus.unwrap_or(
                benchmark.ranks != Ranks::PerNode
                    || entry.metrics.is_some() && cluster.gpus_per_node.is_some(),
            ),
            least_gpus: invocation.least_gpus,
            metrics: entry.metrics.clone(),
            threshold_percent: entry.threshold_percent,
            has_own_repeats: entry.has_own_repeats && !self.sweep.looks.is_empty(),
        })
    }
}

fn multiply<T>(choices: &[Choice], values: &[T], set: impl Fn(&mut Choice, &T)) -> Vec<Choice> {
    let with = |choice: &Choice, value| {
        let mut choice = choice.clone();
        set(&mut choice, value);
        choice
    };
    choices.iter().flat_map(|choice| values.iter().map(move |value| with(choice, value))).collect()
}
