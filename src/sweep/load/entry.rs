//! From an item under `benchmarks` to the tests that it selects.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::{MetricPattern, Threshold};
use crate::suites::{self, check_metric_pattern, custom_benchmark, is_pattern};
use crate::sweep::file::{BenchmarkFile, BenchmarkName, EnvFile, EnvValue, MetricFile, Repeats};
use crate::sweep::loaded::{Axis, BenchmarkEntry, EnvAxis, Selected};
use crate::util::yaml::{FromYaml, Lines, Located, OneOrMore, Pairs, ShortOrLong, VariableName};
use crate::util::{Error, Result, files, names, text};

const CUSTOM: &str = "custom";
/// Enough to show that one node of two is slow. One launch never is.
const RANKING_REPEATS: u32 = 5;

/// What the sweep as a whole says.
pub struct EntryDefaults {
    pub repeats: u32,
    /// From the command line.
    pub forced_repeats: Option<u32>,
    pub are_repeats_given: bool,
    pub timeout: Option<Duration>,
    pub threshold: Option<Threshold>,
    pub env: Vec<EnvAxis>,
}

pub fn env_axes(env: EnvFile) -> Vec<EnvAxis> {
    let axis = |(name, values): (Located<VariableName>, OneOrMore<EnvValue>)| Axis {
        name: Located { value: name.value.0, node: name.node },
        values: values.0.into_iter().map(|value| value.0.map(|text| text.0)).collect(),
    };
    env.0.into_iter().map(axis).collect()
}

fn listed<T>(list: Option<OneOrMore<T>>) -> Vec<T> {
    list.map_or_else(Vec::new, |list| list.0)
}

pub fn load_entry(
    item: Located<ShortOrLong<BenchmarkName, BenchmarkFile>>,
    defaults: &EntryDefaults,
) -> Result<BenchmarkEntry> {
    let node = item.node;
    let file = match item.value {
        ShortOrLong::Long(file) => *file,
        ShortOrLong::Short(_) => BenchmarkFile::from_yaml(&node.under_key("run"))?,
    };
    let own_repeats = match file.repeats {
        Some(Located { value: Repeats::Auto, node }) => {
            return Err(node
                .error("`repeats: auto` is for a whole sweep")
                .hint("write it once, beside `benchmarks`"));
        }
        Some(Located { value: Repeats::Fixed(count), .. }) => Some(count),
        None => None,
    };
    let own_env = env_axes(file.env);
    let own_names = BTreeSet::from_iter(own_env.iter().map(|axis| &axis.name.value));
    let is_overridden = |shared: &EnvAxis| own_names.contains(&shared.name.value);
    let shared_env =
        Vec::from_iter(defaults.env.iter().filter(|axis| !is_overridden(axis)).cloned());
    let repeats = defaults.forced_repeats.or(own_repeats).unwrap_or(defaults.repeats);
    let has_figures = file.command.is_none() || file.metrics.is_some();
    let takes_default = has_figures && own_repeats.is_none() && !defaults.are_repeats_given;
    let mut entry = BenchmarkEntry {
        node,
        benchmarks: Vec::new(),
        placements: listed(file.placement),
        nodes: listed(file.nodes).into_iter().map(|count| count.0).collect(),
        ranks_per_node: listed(file.ranks_per_node).into_iter().map(|count| count.0).collect(),
        sizes: listed(file.sizes),
        args: file
            .args
            .0
            .0
            .into_iter()
            .map(|(name, values)| Axis { name, values: values.0 })
            .collect(),
        env: [shared_env, own_env].concat(),
        repeats,
        repeats_to_test_nodes: if takes_default && repeats == 1 {
            RANKING_REPEATS
        } else {
            repeats
        },
        has_own_repeats: own_repeats.is_some() && defaults.forced_repeats.is_none(),
        threshold_percent: file.threshold.or(defaults.threshold).map(|threshold| threshold.0),
        timeout: file.timeout.or(defaults.timeout),
        command: Vec::new(),
        metrics: None,
        measures_efa: has_figures && file.efa.as_ref().is_none_or(|efa| efa.value),
    };
    let (suite, test) =
        file.run.0[0].value.0.split_once('/').unwrap_or((&file.run.0[0].value.0, ""));
    if names::same(suite, CUSTOM) && file.run.0.len() == 1 {
        let missing = || {
            entry.node.error("`command` is missing").hint("add it, as in `command: [osu_bw, D, D]`")
        };
        entry.command = custom_command(file.command.ok_or_else(missing)?)?;
        entry.metrics =
            Some(file.metrics.map_or(Ok(Vec::new()), |metrics| metric_patterns(metrics.value))?);
        let program = entry.command[0].rsplit('/').next().unwrap_or_default();
        let name = file
            .name
            .as_ref()
            .map_or(if test.is_empty() { program } else { test }, |name| &name.value);
        let benchmark =
            custom_benchmark(name, file.launch.map(|launch| launch.value).unwrap_or_default());
        entry.benchmarks.push(Selected {
            family: suites::family_of(&benchmark)?,
            benchmark,
            is_matched: false,
        });
        check_placeholders(&entry)?;
        return Ok(entry);
    }
    let custom_keys = [
        file.name.map(|key| key.node),
        file.command.map(|key| key.node),
        file.metrics.map(|key| key.node),
        file.launch.map(|key| key.node),
        file.efa.map(|key| key.node),
    ];
    if let Some(stray) = custom_keys.iter().flatten().next() {
        return Err(stray
            .error("`name`, `command`, `metrics`, `launch` and `efa` are only for `run: custom`")
            .hint("remove it"));
    }
    for Located { value: typed, node } in &file.run.0 {
        for benchmark in node.read_with(suites::select_to_run)? {
            let (family, is_matched) = (suites::family_of(benchmark)?, is_pattern(&typed.0));
            entry.benchmarks.push(Selected { benchmark: benchmark.clone(), family, is_matched });
        }
    }
    check_option_names(&entry)?;
    Ok(entry)
}

fn check_option_names(entry: &BenchmarkEntry) -> Result<()> {
    let specs = entry.benchmarks.iter().flat_map(|selected| &selected.family.options);
    let known = Vec::from_iter(BTreeSet::from_iter(specs.map(|spec| &*spec.name)));
    for Located { value: typed, node } in entry.args.iter().map(|axis| &axis.name) {
        if ["sizes", "min_size", "max_size"].iter().any(|name| names::same(name, typed)) {
            return Err(node
                .error("sizes are not under `args`")
                .hint("write them beside `run`, as in `sizes: 8..1GiB`"));
        }
        names::resolve("option", typed, &known).map_err(|error| node.locate(error))?;
    }
    Ok(())
}

fn check_placeholders(entry: &BenchmarkEntry) -> Result<()> {
    for Located { value: name, node } in entry.args.iter().map(|axis| &axis.name) {
        let placeholder = format!("{{{name}}}");
        if !entry.command.iter().any(|word| word.contains(&placeholder)) {
            let error = node.error("the command doesn't use this argument");
            return Err(error.hint(format!("write {placeholder} where its value goes")));
        }
    }
    Ok(())
}

fn custom_command(
    Located { value: items, node }: Located<OneOrMore<Lines>>,
) -> Result<Vec<String>> {
    let mut words = match &items.0[..] {
        [line] if !node.is_list() => split_command(&line.0).map_err(|error| node.locate(error))?,
        _ => items.0.into_iter().map(|word| word.0).collect(),
    };
    let program = words
        .first_mut()
        .ok_or_else(|| node.error("the command is empty").hint("name a program"))?;
    if ["./", "../", "~/"].iter().any(|start| program.starts_with(start)) {
        *program = files::resolve(program, node.folder()).display().to_string();
    }
    Ok(words)
}

/// Refuses what only a shell would understand.
fn split_command(command: &str) -> Result<Vec<String>> {
    let needs_shell = |what: &str| {
        Error::new(format!("no shell runs the command, so {what}"))
            .hint("write `[sh, -c, 'THE COMMAND']`")
    };
    let words = text::split_words(command)?;
    let is_operator =
        |word: &&String| ["|", "||", "&&", ";", ">", ">>", "<", "2>&1"].contains(&word.as_str());
    if let Some(operator) = words.iter().find(is_operator) {
        return Err(needs_shell(&format!("`{operator}` would be passed to it as text")));
    }
    // A line break adds a word here only where it is neither quoted nor escaped.
    if text::split_words(&command.replace("\\\n", "").replace('\n', "\n; "))?.len() > words.len() {
        return Err(needs_shell("its second line would be passed to it as arguments"));
    }
    Ok(words)
}

fn metric_patterns(metrics: Pairs<String, Located<MetricFile>>) -> Result<Vec<MetricPattern>> {
    let check = |(name, Located { value: file, node }): (Located<String>, Located<MetricFile>)| {
        let pattern = MetricPattern { name: name.value, unit: file.unit, pattern: file.pattern };
        check_metric_pattern(&pattern).map(|()| pattern).map_err(|error| node.locate(error))
    };
    metrics.0.into_iter().map(check).collect()
}
