//! Multiplying out a sweep's axes, and checking each combination against its benchmark.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use indexmap::IndexMap;

use super::pack::{self, ImageGroup};
use super::variables::StepVariables;
use super::{gin, layout, naming, programs};
use crate::model::{
    ASSUMED_GPUS, COMMAND_LABEL, Configuration, Label, Labels, Layout, Placement, SizeRange,
    drop_single_values,
};
use crate::stack::GinStep;
use crate::suites::{Benchmark, InOurImages, Ranks, Request};
use crate::sweep::loaded::{Axis, BenchmarkEntry, EnvAxis, Selected, Sweep};
use crate::util::yaml::Located;
use crate::util::{Error, Result, names};

const MAX_STEPS: u64 = 200_000;
/// Each step has its own copy of its variables, in memory and in its script.
const MAX_VARIABLES_MIB: u64 = 256;
/// What a variable takes in memory besides its text.
const VARIABLE_BYTES: usize = 64;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// These say how much to measure and not what, so a test that lacks one still runs under a pattern.
const AMOUNTS: [&str; 4] = ["sizes", "step", "iterations", "warmup"];

#[derive(Default)]
pub struct Expansion {
    pub configurations: Vec<Configuration>,
    pub groups: Vec<ImageGroup>,
    pub notes: Vec<String>,
}

/// One value from each axis of `args`, `env` and `sizes`.
#[derive(Clone, Default)]
struct Combination {
    options: BTreeMap<String, String>,
    env: BTreeMap<String, Option<String>>,
    sizes: Option<SizeRange>,
}

struct Expander<'a> {
    sweep: &'a Sweep,

    expansion: Expansion,
    /// Each configuration's id, with the name and the values that the id may leave out.
    seen: HashSet<(String, String, Labels)>,
    /// For each group.
    details: Vec<naming::Details>,
    /// Each kind of note, with the benchmarks that it is about.
    notes: IndexMap<String, Vec<String>>,
}

pub fn expand(sweep: &Sweep) -> Result<Expansion> {
    check_size(sweep)?;
    let mut expander = Expander {
        sweep,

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
    naming::tell_namesakes_apart(
        &mut expander.expansion.configurations,
        &expander.expansion.groups,
        &expander.details,
    );
    drop_single_values(&mut expander.expansion.configurations);
    naming::number_equal_ids(&mut expander.expansion.configurations);
    let notes: Vec<_> = expander
        .notes
        .into_iter()
        .map(|(note, benchmarks)| format!("{}: {note}", list(&benchmarks)))
        .collect();
    if expander.expansion.groups.is_empty() {
        return Err(Error::new("every benchmark of the sweep was skipped")
            .excerpt(notes)
            .hint("change what they were skipped for"));
    }
    Ok(Expansion { notes, ..expander.expansion })
}

/// Many names are easier to read without their folders, unless only those tell them apart.
fn list(benchmarks: &[String]) -> String {
    if benchmarks.len() <= 2 {
        return benchmarks.join(", ");
    }
    let mut programs: Vec<_> =
        benchmarks.iter().filter_map(|name| name.rsplit('/').next()).collect();
    if HashSet::<_>::from_iter(&programs).len() < programs.len() {
        programs = benchmarks.iter().map(String::as_str).collect();
    }
    format!("{} benchmarks ({})", programs.len(), programs.join(", "))
}

/// Counts before anything is multiplied out.
fn check_size(sweep: &Sweep) -> Result<()> {
    let steps = |entry: &BenchmarkEntry| {
        let axes = entry
            .args
            .iter()
            .map(|axis| axis.values.len())
            .chain(entry.env.iter().map(|axis| axis.values.len()));
        let is_pair =
            entry.benchmarks.iter().any(|selected| selected.benchmark.ranks == Ranks::Pair);
        let requests = (entry.placements.len().max(1) * entry.nodes.len().max(1))
            .max(1 + usize::from(is_pair));
        let others = [
            sweep.images.len(),
            entry.benchmarks.len(),
            requests,
            entry.ranks_per_node.len(),
            entry.sizes.len(),
        ];
        let budget = sweep.interim_checks.last().filter(|_| !entry.has_own_repeats);
        axes.chain(others).fold(u64::from(*budget.unwrap_or(&entry.repeats)), |product, count| {
            product.saturating_mul(count.max(1) as u64)
        })
    };
    let variables = |entry: &BenchmarkEntry| {
        let longest =
            |axis: &EnvAxis| axis.values.iter().flatten().map(String::len).max().unwrap_or(0);
        let lengths = entry.env.iter().map(|axis| axis.name.value.len() + longest(axis));
        steps(entry).saturating_mul(lengths.map(|length| (length + VARIABLE_BYTES) as u64).sum())
    };
    let variables_mib = sweep.entries.iter().map(variables).fold(0, u64::saturating_add) >> 20;
    check_steps(sweep.entries.iter().map(steps).fold(0, u64::saturating_add))?;
    if variables_mib > MAX_VARIABLES_MIB {
        return Err(Error::new(format!(
            "the variables of all steps can come to {variables_mib} MiB, and the limit is {MAX_VARIABLES_MIB} MiB"
        ))
        .hint("each step has a copy of `env`: set fewer variables, or split the sweep"));
    }
    Ok(())
}

pub fn check_steps(total: u64) -> Result<()> {
    if total > MAX_STEPS {
        return Err(Error::new(format!("the sweep can come to {total} steps, and the limit is {MAX_STEPS}"))
            .hint("lists and repeats multiply: shorten some lists, give a number for `repeats`, or split the sweep"));
    }
    Ok(())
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
        entry: &BenchmarkEntry,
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

    fn add_benchmark(&mut self, entry: &BenchmarkEntry, selected: &Selected) -> Result<()> {
        let (benchmark, cluster) = (&selected.benchmark, &self.sweep.cluster);
        let combinations = self.combinations(entry, selected)?;
        let mut assumes_gpus = false;
        for request in layout::requests(entry, benchmark, self.sweep.launcher)
            .map_err(|error| entry.node.locate(error))?
        {
            for combination in &combinations {
                let ranks = selected.family.suite.ranks(benchmark, &combination.options);
                assumes_gpus |= ranks == Ranks::PerGpu && request.ranks_per_node.is_none();
                let layout = request.layout(ranks, entry, selected, self.sweep);
                if let Some(layout) = self.allow(entry, selected, layout)? {
                    self.add_group(entry, selected, layout, combination)?;
                }
            }
        }
        if !self.sweep.launcher.has_queue
            && entry.placements.is_empty()
            && entry.nodes.iter().any(|nodes| *nodes > 1)
        {
            self.note(
                benchmark,
                format!(
                    "the {} launcher puts the ranks of all nodes on this one",
                    cluster.launcher
                ),
            );
        }
        for image in &self.sweep.images {
            if let InOurImages::WithComponent(component) = selected.family.info.in_our_images
                && image.software.unpinned.contains(&benchmark.suite())
                && image.software.may_have_more
            {
                let name = image.name.as_deref().unwrap_or_default();
                self.note(
                    benchmark,
                    format!("image `{name}` doesn't include the programs of {component}"),
                );
            }
        }
        if cluster.gpus_per_node.is_none() && assumes_gpus {
            self.note(
                benchmark,
                format!("assuming {} GPUs on a node; set `instance` under `cluster`", ASSUMED_GPUS),
            );
        }
        Ok(())
    }

    fn combinations(
        &mut self,
        entry: &BenchmarkEntry,
        selected: &Selected,
    ) -> Result<Vec<Combination>> {
        let mut combinations = vec![Combination::default()];
        if !entry.sizes.is_empty() && self.takes(entry, selected, "sizes", &mut combinations)? {
            combinations = multiply(combinations, &entry.sizes, |combination, sizes| {
                combination.sizes = Some(*sizes)
            });
        }
        for Axis { name: Located { value: typed, node: key }, values } in &entry.args {
            let spec = selected.family.options.iter().find(|spec| names::same(&spec.name, typed));
            let name = spec.map_or(typed.as_str(), |spec| &spec.name);
            if combinations
                .first()
                .is_some_and(|combination| combination.options.contains_key(name))
            {
                return Err(key.error(format!("`{name}` is given twice")).hint("keep one"));
            }
            if entry.metrics.is_some() || self.takes(entry, selected, name, &mut combinations)? {
                let normalise = |typed: &str| {
                    spec.map_or_else(|| Ok(typed.to_owned()), |spec| spec.normalise(typed))
                };
                let values = values
                    .iter()
                    .map(|value| value.node.read_with(normalise))
                    .collect::<Result<Vec<_>>>()?;
                combinations = multiply(combinations, &values, |combination, value| {
                    drop(combination.options.insert(name.to_owned(), value.clone()))
                });
            }
        }
        for Axis { name: Located { value: name, node: key }, values } in &entry.env {
            if let Some(image) = self.sweep.images.iter().find(|image| image.env.contains_key(name))
            {
                let message = format!(
                    "`{name}` is also set for the image {}",
                    image.name.as_deref().unwrap_or_default()
                );
                return Err(key.error(message).hint("set it in one of the two places"));
            }
            combinations = multiply(combinations, values, |combination, value| {
                drop(combination.env.insert(name.clone(), value.clone()))
            });
        }
        Ok(combinations)
    }

    /// Whether the benchmark honours an option. If it is skipped for lack of it, no choice is left.
    fn takes(
        &mut self,
        entry: &BenchmarkEntry,
        selected: &Selected,
        option: &str,
        combinations: &mut Vec<Combination>,
    ) -> Result<bool> {
        let benchmark = &selected.benchmark;
        if benchmark.honours(option) {
            return Ok(true);
        }
        if selected.is_matched && AMOUNTS.contains(&option) {
            self.note(
                benchmark,
                format!("it runs without `{option}`, as it would ignore that option"),
            );
            return Ok(false);
        }
        let hint = match benchmark.options[..] {
            [] => "remove it: this benchmark takes no options".to_owned(),
            _ => format!("remove it; this benchmark takes {}", benchmark.options.join(", ")),
        };
        combinations.clear();
        self.allow(
            entry,
            selected,
            Err::<(), _>(Error::new(format!("it would ignore `{option}`")).hint(hint)),
        )
        .map(|_| false)
    }

    fn add_group(
        &mut self,
        entry: &BenchmarkEntry,
        selected: &Selected,
        layout: Layout,
        combination: &Combination,
    ) -> Result<()> {
        let first = self.expansion.configurations.len();
        for (index, image) in self.sweep.images.iter().enumerate() {
            let on_image = |mut error: Error| {
                error.message.extend(image.name.iter().map(|name| format!(" (image {name})")));
                error
            };
            let attempt =
                self.configure(entry, selected, layout, combination, index).map_err(on_image);
            match self.allow(entry, selected, attempt)? {
                Some(configuration)
                    if self.seen.insert((
                        configuration.id.clone(),
                        configuration.benchmark.clone(),
                        configuration.variant.clone(),
                    )) =>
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
            let repeats = 0..entry.repeats_with(layout.placement, self.sweep.is_node_check);
            self.expansion.groups.push(ImageGroup { configurations, repeats });
            let sizes =
                combination.sizes.map_or_else(|| "default".to_owned(), |sizes| sizes.to_string());
            self.details.push([
                Label::new("sizes", sizes),
                Label::new(COMMAND_LABEL, entry.command.join(" ")),
            ]);
        }
        Ok(())
    }

    fn configure(
        &mut self,
        entry: &BenchmarkEntry,
        selected: &Selected,
        layout: Layout,
        combination: &Combination,
        index: usize,
    ) -> Result<Configuration> {
        let Selected { benchmark, family, .. } = selected;
        let sweep = self.sweep;
        let (image, cluster) = (&sweep.images[index], &sweep.cluster);
        let Combination { options, sizes, .. } = combination;
        let request = Request {
            options,
            sizes: *sizes,
            layout,
            software: &image.software,
            catalogue: &family.benchmarks,
            command: &entry.command,
        };
        let invocation = family.suite.invocation(benchmark, &request)?;
        let program = &invocation.command[0];
        programs::check_has(image, family, invocation.program.as_ref().unwrap_or(program))?;
        if let Some((memory, needed)) = self.sweep.gpu_memory.as_ref().zip(invocation.gpu_bytes) {
            memory.check_holds(benchmark, needed, layout.nodes)?;
        }
        // Steps start through `env`, which would take these for a variable or a flag.
        if program.contains('=') || program.starts_with('-') {
            return Err(Error::new(format!("a program can't be called `{program}`"))
                .hint("set variables under `env`, and keep `=` out of its path"));
        }
        if let Some(gpus) = cluster.gpus_per_node.filter(|gpus| *gpus < invocation.min_gpus) {
            let message = format!("it takes {} GPUs, and a node has {gpus}", invocation.min_gpus);
            return Err(Error::new(message).hint("ask for fewer under `args`"));
        }
        layout::check_one_node(invocation.one_node_only.as_deref(), layout, cluster)?;
        let variables_with = |more_libraries: &[&str]| {
            let catalogued = sweep.environment.of(
                &[&[benchmark.suite()], invocation.libraries, more_libraries].concat(),
                layout,
                image,
                cluster,
                sweep.launcher,
                sweep.is_node_check,
            );
            let written = [&image.env, &combination.env];
            StepVariables::new(catalogued, &invocation.env, &sweep.passed.settings, written)
        };
        let (mut variables, mut notes) = (variables_with(&[]), invocation.notes.clone());
        let gin_use = gin::use_of(benchmark, &invocation);
        let needs_network =
            layout.placement == Placement::NetworkOnly || layout::leaves_nvlink(layout, cluster);
        let gin = gin::request(gin_use, &variables.env, layout.uses_network(), needs_network)?;
        if let Some(request) = gin {
            variables = variables_with(gin::libraries(request));
            notes.extend(GinStep { request, image, cluster, options }.check(sweep.gin_rules)?);
            notes.extend(gin::doubt(gin_use, request, &variables.env));
        }
        for mut note in notes {
            note.extend(image.name.iter().map(|name| format!(" (image {name})")));
            self.note(benchmark, note);
        }
        variables.check_launch(benchmark.launch)?;
        let StepVariables { env, unset, added } = variables;

        let label = |(name, value): (&String, &String)| Label::new(name, value);
        let variables =
            combination.env.iter().map(|(name, value)| Label::of_variable(name, value.as_deref()));
        let varied_sizes =
            sizes.filter(|_| entry.sizes.len() > 1).map(|sizes| Label::new("sizes", sizes));
        let arguments =
            Labels::from_iter(varied_sizes.into_iter().chain(options.iter().map(label)));
        let axes = entry.env.iter().filter(|axis| axis.values.len() > 1);
        let axes = Vec::from_iter(axes.map(|axis| axis.name.value.clone()));
        let point = naming::AxisPoint { arguments: &arguments, env: &combination.env, axes: &axes };
        let timeout = entry.timeout.unwrap_or_else(|| {
            DEFAULT_TIMEOUT.min(pack::longest_step(cluster, self.sweep.images.len()))
        });
        Ok(Configuration {
            id: naming::id(benchmark, image, layout, &point, *sizes, &entry.command),
            shown_id: None,
            benchmark: benchmark.name.clone(),
            image: index,
            layout,
            variant: arguments.iter().cloned().chain(variables).collect(),
            axes,
            env,
            unset,
            added,
            command: invocation.command,
            program: invocation.program,
            last_size: sizes.map(|sizes| sizes.last),
            timeout_seconds: timeout.as_secs(),
            needs_gpus: invocation.needs_gpus.unwrap_or(match entry.metrics {
                Some(_) => cluster.gpus_per_node.is_some(),
                None => benchmark.ranks != Ranks::PerNode,
            }),
            min_gpus: invocation.min_gpus,
            metrics: entry.metrics.clone(),
            must_show_efa: cluster.efa && layout.uses_network() && entry.measures_efa,
            gin,
            launch: benchmark.launch,
            threshold_percent: entry.threshold_percent,
            has_own_repeats: entry.has_own_repeats && !self.sweep.interim_checks.is_empty(),
        })
    }
}

/// Copies only for a further value, so that many variables of one value each cost little.
fn multiply<T>(
    combinations: Vec<Combination>,
    values: &[T],
    set: impl Fn(&mut Combination, &T),
) -> Vec<Combination> {
    let with = |(mut combination, value): (Combination, &T)| {
        set(&mut combination, value);
        combination
    };
    let copies = |combination| std::iter::repeat_n(combination, values.len()).zip(values);
    combinations.into_iter().flat_map(copies).map(with).collect()
}
