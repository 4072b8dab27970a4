//! One item under `benchmarks`: which tests, and the axes to run them over.

use std::time::Duration;

use super::MAX_REPEATS;
use crate::config::yaml::{Fields, Node};
use crate::config::{Error, Result, names, variables};
use crate::measurement::{Placement, parse_threshold};
use crate::suites::{self, Benchmark, Metrics, OptionSpec, SizeRange};

pub const KEYS: [&str; 13] = [
    "run",
    "placement",
    "nodes",
    "ranks_per_node",
    "sizes",
    "args",
    "env",
    "repeats",
    "timeout",
    "threshold",
    "name",
    "command",
    "metrics",
];
const MAX_NODES: u32 = 100_000;

/// What the sweep as a whole says.
pub struct Defaults {
    pub repeats: u32,
    pub forced_repeats: Option<u32>,
    pub timeout: Option<Duration>,
    pub threshold_percent: Option<f64>,
    pub env: Vec<Axis>,
}

pub struct Entry {
    pub node: Node,
    pub benchmarks: Vec<Selected>,
    /// Empty where the sweep leaves the choice to the benchmark.
    pub placements: Vec<Placement>,
    pub nodes: Vec<u32>,
    pub ranks_per_node: Vec<u32>,
    pub sizes: Vec<SizeRange>,
    pub args: Vec<Axis>,
    pub env: Vec<Axis>,
    pub repeats: u32,
    /// Whether that number is the benchmark's own, to which `repeats: auto` adds nothing.
    pub has_own_repeats: bool,
    pub timeout: Option<Duration>,
    pub threshold_percent: Option<f64>,
    /// For a `custom` benchmark.
    pub command: Vec<String>,
    pub metrics: Option<Metrics>,
}

pub struct Selected {
    pub benchmark: Benchmark,
    /// Chosen by a pattern, so that what it can't do is a skip and not an error.
    pub is_matched: bool,
}

#[derive(Clone)]
pub struct Axis {
    pub key: Node,
    pub values: Vec<Node>,
}

impl Entry {
    pub fn read(node: &Node, defaults: &Defaults) -> Result<Self> {
        // A bare name stands for `run: NAME`.
        let no_keys = Node::built_in("", "", node.folder())?;
        let fields = if node.is_map() { node } else { &no_keys }.fields(&KEYS)?;
        let run = if node.is_map() { fields.require("run", "nccl/all_reduce")? } else { node };
        let is_custom =
            run.text().is_ok_and(|name| names::same(name, "custom") || name.starts_with("custom/"));
        let mut env = read_env(fields.entries("env")?)?;
        let is_overridden =
            |shared: &&Axis| env.iter().any(|own| own.key.text().ok() == shared.key.text().ok());
        env.splice(
            0..0,
            defaults
                .env
                .iter()
                .filter(|shared| !is_overridden(shared))
                .cloned()
                .collect::<Vec<_>>(),
        );

        if let Some(own) = fields.get("repeats").filter(|own| super::repeats::is_auto(own)) {
            return Err(own
                .error("`repeats: auto` is for a whole sweep")
                .hint("write it once, beside `benchmarks`"));
        }
        let axis =
            |key, read: fn(&Node) -> Result<u32>| fields.read(key, |list| list.one_or_more(read));
        let own_repeats = fields.read("repeats", |node| node.count(MAX_REPEATS))?;
        let mut entry = Self {
            node: node.clone(),
            benchmarks: Vec::new(),
            placements: fields
                .read("placement", |list| list.one_or_more(Node::parse))?
                .unwrap_or_default(),
            nodes: axis("nodes", |node| node.count(MAX_NODES))?.unwrap_or_default(),
            ranks_per_node: axis("ranks_per_node", |node| node.count(1024))?.unwrap_or_default(),
            sizes: fields.read("sizes", |list| list.one_or_more(Node::parse))?.unwrap_or_default(),
            args: fields
                .entries("args")?
                .iter()
                .map(|entry| read_axis(entry, Node::string))
                .collect::<Result<_>>()?,
            env,
            repeats: defaults.forced_repeats.or(own_repeats).unwrap_or(defaults.repeats),
            has_own_repeats: own_repeats.is_some() && defaults.forced_repeats.is_none(),
            threshold_percent: fields
                .read("threshold", read_threshold)?
                .or(defaults.threshold_percent),
            timeout: fields.read("timeout", Node::duration)?.or(defaults.timeout),
            command: Vec::new(),
            metrics: None,
        };
        if is_custom {
            entry.read_custom(run, &fields)?;
        } else {
            entry.read_selection(run, &fields)?;
        }
        Ok(entry)
    }

    fn read_selection(&mut self, run: &Node, fields: &Fields) -> Result<()> {
        if let Some(stray) =
            ["name", "command", "metrics"].into_iter().find_map(|key| fields.get(key))
        {
            return Err(stray
                .error("`name`, `command` and `metrics` are only for `run: custom`")
                .hint("remove it"));
        }
        for (typed, found) in
            run.one_or_more(|name| Ok((name.string()?, name.read_with(suites::select)?)))?
        {
            let is_matched = suites::is_pattern(&typed);
            self.benchmarks.extend(
                found
                    .into_iter()
                    .map(|benchmark| Selected { benchmark: benchmark.clone(), is_matched }),
            );
        }
        let specs = self
            .benchmarks
            .iter()
            .flat_map(|selected| suites::suite_of(&selected.benchmark).options());
        let specs: Vec<&OptionSpec> = specs.collect();
        for axis in &self.args {
            let typed = axis.key.text()?;
            if ["sizes", "min_size", "max_size"].iter().any(|name| names::same(name, typed)) {
                return Err(axis
                    .key
                    .error("sizes are not under `args`")
                    .hint("write them beside `run`, as in `sizes: 8..1GiB`"));
            }
            if !specs.iter().any(|spec| spec.is_named(typed)) {
                let mut known: Vec<_> = specs.iter().map(|spec| spec.name).collect();
                known.sort_unstable();
                known.dedup();
                return Err(axis.key.locate(names::unknown("option", typed, &known)));
            }
        }
        Ok(())
    }

    fn read_custom(&mut self, run: &Node, fields: &Fields) -> Result<()> {
        let command = fields.require("command", "[osu_bw, D, D]")?;
        let split = |text: &str| {
            shlex::split(text).ok_or_else(|| Error::new("a quote is not closed").hint("close it"))
        };
        self.command = if command.is_list() {
            command.one_or_more(Node::string)?
        } else {
            command.read_with(split)?
        };
        let is_operator = |word: &&String| {
            ["|", "||", "&&", ";", ">", ">>", "<", "2>&1"].contains(&word.as_str())
        };
        if let Some(operator) = self.command.iter().find(is_operator).filter(|_| !command.is_list())
        {
            return Err(command
                .error(format!(
                    "no shell runs the command, so `{operator}` would be passed to it as text"
                ))
                .hint("write `[sh, -c, 'THE COMMAND']`"));
        }
        let program = self
            .command
            .first_mut()
            .ok_or_else(|| command.error("the command is empty").hint("name a program"))?;
        let name = fields
            .read("name", Node::string)?
            .or(run.text()?.strip_prefix("custom/").map(str::to_owned));
        let name =
            name.unwrap_or_else(|| program.rsplit('/').next().unwrap_or_default().to_owned());
        if program.starts_with("./") || program.starts_with("../") || program.starts_with("~/") {
            *program =
                crate::config::files::resolve(program, command.folder()).display().to_string();
        }
        for axis in &self.args {
            let placeholder = format!("{{{}}}", axis.key.text()?);
            if !self.command.iter().any(|word| word.contains(&placeholder)) {
                return Err(axis
                    .key
                    .error("the command doesn't use this argument")
                    .hint(format!("write {placeholder} where its value goes")));
            }
        }
        self.metrics = Some(fields.read("metrics", Metrics::read)?.unwrap_or_default());
        self.benchmarks
            .push(Selected { benchmark: suites::custom_benchmark(&name), is_matched: false });
        Ok(())
    }
}

pub fn read_env(entries: &[(Node, Node)]) -> Result<Vec<Axis>> {
    entries
        .iter()
        .map(|entry| {
            entry
                .0
                .read_with(names::check_variable)
                .and_then(|()| read_axis(entry, variables::read_value))
        })
        .collect()
}

pub fn read_threshold(node: &Node) -> Result<f64> {
    node.read_with(|typed| {
        parse_threshold(typed)
            .map_err(|remedy| Error::new(format!("`{typed}` can't be a threshold")).hint(remedy))
    })
}

fn read_axis((key, values): &(Node, Node), check: fn(&Node) -> Result<String>) -> Result<Axis> {
    if values.is_empty() {
        return Err(key
            .error("a value is missing here")
            .hint("give one; write \"\" for an empty one"));
    }
    Ok(Axis {
        key: key.clone(),
        values: values.one_or_more(|value| check(value).map(|_| value.clone()))?,
    })
}
