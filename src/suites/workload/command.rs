//! A workload's options in a sweep and its command line, both taken from its own parser.

use std::collections::BTreeMap;

use clap::{Arg, Args, Command};

use super::spec::common::{GlobalOptions, RankCounts, Refusal, WorkloadOptions};
use super::spec::fft::Size;
use super::spec::shape::Shape;
use crate::model::Bytes;
use crate::suites::benchmark::{Benchmark, Invocation, ProgramPath, Ranks, Request};
use crate::suites::options::{self, OptionSpec, ValueKind};
use crate::suites::suite::load_catalogue;
use crate::util::{Error, Result, names};

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.problem).hint(refusal.remedy)
    }
}

pub const WORKLOAD: ProgramPath = ProgramPath::new("workload", "/opt/fabricbench/bin");
pub const WORKLOAD_PROGRAM: &str = "fabricbench-workload";
/// Starts the program at `$0`, or in the folder at `$0`.
const FILE_OR_FOLDER: &str =
    r#"[ ! -d "$0" ] || exec "$0/fabricbench-workload" "$@"; exec "$0" "$@""#;
const SIZE: &str = "size";
/// The sweep's own option. With `weak`, `size` is one rank's share.
const SCALING: &str = "scaling";
const SHARE_GPU: &str = "share_gpu";

fn parser<W: WorkloadOptions>() -> Command {
    GlobalOptions::augment_args(W::augment_args(Command::new(W::NAME).no_binary_name(true)))
}

/// Every option of the workload, but for the one that names its test.
pub fn workload_options<W: WorkloadOptions>() -> Vec<OptionSpec> {
    let mut specs = Vec::new();
    for argument in
        parser::<W>().get_arguments().filter(|argument| argument.get_id() != W::TEST_OPTION)
    {
        let (name, copy) = (argument.get_id().to_string(), argument.clone());
        let kind = match argument.get_action().takes_values() {
            true => ValueKind::Other(Box::new(move |typed| normalise(&copy, typed.trim()))),
            false => ValueKind::Switch,
        };
        let flag = format!("--{}", argument.get_long().expect("every option has a long flag"));
        specs.push(OptionSpec { name: name.into(), flag: flag.into(), kind });
        if argument.get_id() == SIZE {
            specs.push(OptionSpec::new(SCALING, "", ValueKind::Choice(&["strong", "weak"])));
        }
    }
    specs
}

fn normalise(argument: &Arg, typed: &str) -> Result<String> {
    let (name, choices) = (argument.get_id().as_str(), argument.get_possible_values());
    if !choices.is_empty() {
        let known = Vec::from_iter(choices.iter().map(|choice| choice.get_name()));
        return names::resolve(name, typed, &known).map(str::to_owned);
    }
    let parser = Command::new("").no_binary_name(true).arg(argument.clone().long("value"));
    parser.try_get_matches_from([format!("--value={typed}")]).map_err(|error| {
        let reason = std::error::Error::source(&error).map(ToString::to_string);
        Error::new(format!("{name} can't be `{typed}`")).hint(reason.unwrap_or_default())
    })?;
    Ok(match (typed.parse(), typed.parse::<f64>()) {
        (Ok(Size::Given(shape)), _) if name == SIZE => size_word(&shape),
        (_, Ok(number)) => number.to_string(),
        _ => typed.to_lowercase(),
    })
}

fn size_word(shape: &Shape) -> String {
    if shape.0 == [shape.0[0]; 3] { shape.0[0].to_string() } else { shape.to_string() }
}

/// The words after the workload's name, and what its parser makes of them.
fn parse<W: WorkloadOptions>(
    test: &str,
    options: &BTreeMap<String, String>,
) -> Result<(Vec<String>, W)> {
    let mut words = vec![format!("--{}", W::TEST_OPTION), test.to_owned()];
    words.extend(options::flags(&workload_options::<W>(), options));
    let parsed = parser::<W>()
        .try_get_matches_from(&words)
        .and_then(|matches| W::from_arg_matches(&matches));
    let refusal = |error: clap::Error| {
        Error::new(format!("the workload refuses {}/{test}", W::NAME))
            .excerpt(error.to_string().lines().take(1))
            .hint("correct that option under `args`; `fabricbench-workload --help` explains each")
    };
    Ok((words, parsed.map_err(refusal)?))
}

/// The catalogue's tests. One that lists no options gets those that the workload honours in it.
pub fn workload_benchmarks<W: WorkloadOptions>() -> Result<Vec<Benchmark>> {
    let mut benchmarks = load_catalogue(W::NAME)?;
    for benchmark in benchmarks.iter_mut().filter(|benchmark| benchmark.options.is_empty()) {
        let (_, defaults) = parse::<W>(benchmark.test(), &BTreeMap::new())?;
        let names = workload_options::<W>().into_iter().map(|spec| spec.name.into_owned());
        let is_honoured =
            |name: &String| defaults.honours(name) && (name != SHARE_GPU || defaults.uses_gpus());
        benchmark.options = names.filter(is_honoured).collect();
    }
    Ok(benchmarks)
}

pub fn workload_ranks<W: WorkloadOptions>(
    benchmark: &Benchmark,
    options: &BTreeMap<String, String>,
) -> Ranks {
    let mut options = options.clone();
    options.remove(SCALING);
    match parse::<W>(benchmark.test(), &options) {
        Ok((_, parsed)) if !parsed.uses_gpus() => Ranks::PerNode,
        _ if options.get(SHARE_GPU).is_some_and(|value| value == "true") => Ranks::SharingGpus,
        _ => benchmark.ranks,
    }
}

/// The command of a request that the workload's own check passes, and its options as the workload sees them.
pub fn workload_invocation<W: WorkloadOptions>(
    test: &str,
    request: &Request,
) -> Result<(Invocation, W)> {
    let (words, parsed) = parse::<W>(test, &with_whole_grid::<W>(request)?)?;
    let layout = request.layout;
    let ranks =
        RankCounts { all: layout.ranks() as usize, per_host: layout.ranks_per_node as usize };
    parsed.check(ranks)?;
    let typed = request.folder(&WORKLOAD, []);
    let (start, program) = match request.file(&WORKLOAD, WORKLOAD_PROGRAM) {
        Some(file) => (vec![file], None),
        None => {
            (["sh", "-c", FILE_OR_FOLDER, typed].map(String::from).to_vec(), Some(typed.into()))
        }
    };
    let command = [start, vec![W::NAME.to_owned()], words].concat();
    let needs_gpus = Some(parsed.uses_gpus());
    let gpu_bytes = parsed.min_rank_bytes(ranks).filter(|_| parsed.uses_gpus()).map(Bytes);
    Ok((Invocation { command, program, needs_gpus, gpu_bytes, ..Invocation::default() }, parsed))
}

/// The request's options without `scaling`, and with `size` as the grid of all ranks.
fn with_whole_grid<W: WorkloadOptions>(request: &Request) -> Result<BTreeMap<String, String>> {
    let mut options = request.options.clone();
    let Some(scaling) = options.remove(SCALING) else { return Ok(options) };
    match (requested_size::<W>(request)?, scaling.as_str()) {
        (Size::Largest, "strong") => {
            return Err(Error::new("the largest size grows with the ranks")
                .hint("give a size, or write `scaling: weak`"));
        }
        (Size::Given(_), "weak") => {
            _ = options.insert(SIZE.to_owned(), size_word(&whole_grid::<W>(request)?))
        }
        _ => {}
    }
    Ok(options)
}

fn requested_size<W: WorkloadOptions>(request: &Request) -> Result<Size> {
    let parser = parser::<W>();
    let defaults = parser
        .get_arguments()
        .filter(|argument| argument.get_id() == SIZE)
        .flat_map(Arg::get_default_values);
    let default = defaults.filter_map(|value| value.to_str()).next();
    request.option(SIZE).or(default).unwrap_or_default().parse().map_err(Error::internal)
}

/// The grid of all ranks.
pub fn whole_grid<W: WorkloadOptions>(request: &Request) -> Result<Shape> {
    let Size::Given(shape) = requested_size::<W>(request)? else {
        return Err(Error::new("it has no largest size").hint("give a size"));
    };
    let is_weak = request.option(SCALING) == Some("weak");
    Ok(if is_weak { shape.grown(request.layout.ranks() as usize) } else { shape })
}
