//! A perftest's command line. The perftests accept much that they then ignore or misread, so
//! whatever would not do what it says is refused here.

use std::collections::BTreeMap;

use crate::model::{Bytes, Configuration, Method};
use crate::suites::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use crate::suites::options::ValueKind::*;
use crate::suites::options::{self, OptionSpec};
use crate::util::{Error, Result, text};

const COMPONENT: &str = "nvshmem";
pub const PERFTESTS: ProgramPath = ProgramPath::new("nvshmem", "/opt/nvshmem/bin/perftest");

/// Several tests hold the size in an int.
const LARGEST_SIZE: Bytes = Bytes(1 << 30);

/// The help lists `int32_t` and its like, but the parser knows them only without `_t`.
const DATATYPES: &[&str] = &[
    "int",
    "uint",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "long",
    "longlong",
    "ulonglong",
    "size",
    "ptrdiff",
    "float",
    "double",
    "fp16",
    "bf16",
    "int32_t=int32",
    "uint32_t=uint32",
    "int64_t=int64",
    "uint64_t=uint64",
    "size_t=size",
    "ptrdiff_t=ptrdiff",
];
const BITWISE_TYPES: [&str; 6] = ["size", "uint", "int32", "uint32", "int64", "uint64"];
const ATOMICS: &[&str] = &[
    "inc",
    "add",
    "and",
    "or",
    "xor",
    "set",
    "swap",
    "compare_swap",
    "fetch_inc",
    "fetch_add",
    "fetch_and",
    "fetch_or",
    "fetch_xor",
];

pub fn option_specs() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("step", "-f", Number(2, 1 << 20)),
        OptionSpec::new("iterations", "-n", Number(1, 1 << 30)),
        OptionSpec::new("warmup", "-w", Number(0, 1 << 30)),
        OptionSpec::new("ctas", "-c", Number(1, 65_535)),
        OptionSpec::new("threads", "-t", Number(1, 1024)),
        OptionSpec::new("datatype", "-d", Choice(DATATYPES)),
        OptionSpec::new(
            "reduce_op",
            "-o",
            Choice(&["min", "max", "sum", "prod", "and", "or", "xor"]),
        ),
        OptionSpec::new("scope", "-s", Choice(&["thread", "warp", "block", "all"])),
        OptionSpec::new("stride", "-i", Number(1, 1 << 20)),
        OptionSpec::new("atomic_op", "-a", Choice(ATOMICS)),
        OptionSpec::new("bidir", "--bidir", Switch),
        OptionSpec::new("msgrate", "--msgrate", Switch),
        OptionSpec::new("direction", "--dir", Choice(&["read", "write"])),
        OptionSpec::new("issue", "--issue", Choice(&["on_stream", "host"])),
        OptionSpec::new("cudagraph", "--cudagraph", Switch),
        OptionSpec::new("repetitions", "--repetitions", Number(1, 10_000)),
    ]
}

/// `stream_latency` has flags of its own. Its `-d` takes 0 to put and 1 to get.
fn stream_latency_options() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("iterations", "-n", Number(1, 1 << 30)),
        OptionSpec::new("ctas", "-b", Number(1, 65_535)),
        OptionSpec::new("threads", "-t", Number(1, 1024)),
        OptionSpec::new("direction", "-d", Bit),
    ]
}

/// The common flags came with 3.2; these options came later. `--msgrate` is in the help of every
/// release, but up to 3.5 it is an unknown option that spoils the run.
const LATER_OPTIONS: [(&str, &str); 3] =
    [("cudagraph", "3.3"), ("msgrate", "3.6"), ("repetitions", "3.8")];

/// Unless this is set, NVSHMEM hands its host collectives to any NCCL that it finds.
const DISABLE_NCCL: &str = "NVSHMEM_DISABLE_NCCL";

pub fn invocation(benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
    check(benchmark, request)?;
    let mut options = request.options.clone();
    let programs = request.catalogue.iter().map(|test| test.test().to_owned());
    let mut command =
        vec![format!("{}/{}", request.folder(&PERFTESTS, programs), benchmark.test())];
    let mut env = BTreeMap::new();
    if benchmark.program() == "stream_latency" {
        options
            .entry("direction".to_owned())
            .and_modify(|direction| *direction = (direction == "read").to_string());
        command.extend(request.sizes.iter().flat_map(|sizes| sizes.flags("-s", "-S")));
        command.extend(options::flags(&stream_latency_options(), &options));
    } else {
        // Before 3.5, its default type moves four times the stated size, past the end of its buffer.
        if benchmark.program() == "shmem_g_bw"
            && request.software.require(COMPONENT, &"3.2".parse()?, "").is_ok()
        {
            options.entry("datatype".to_owned()).or_insert_with(|| "double".to_owned());
        }
        command.extend(request.sizes.iter().flat_map(|sizes| sizes.flags("-b", "-e")));
        command.extend(options::flags(&option_specs(), &options));
    }
    // The default heap of 1 GiB must hold two buffers of the largest size.
    if let Some(sizes) = request.sizes.filter(|sizes| sizes.last.0 * 2 >= LARGEST_SIZE.0) {
        env.insert(
            "NVSHMEM_SYMMETRIC_SIZE".to_owned(),
            (sizes.last.0 * 2 + LARGEST_SIZE.0).to_string(),
        );
    }
    if benchmark.test().contains("/coll/") {
        env.insert(DISABLE_NCCL.to_owned(), "1".to_owned());
    }
    // The test measures TMA only if the library is told to use it.
    if benchmark.program() == "shmem_put_tma_bw" {
        env.insert("NVSHMEM_TMA_POLICY".to_owned(), "ENABLE".to_owned());
    }
    Ok(Invocation { command, env, ..Invocation::default() })
}

/// NCCL serves the host collectives that move data, and no barrier or sync.
pub fn method(step: &Configuration) -> Option<Method> {
    step.suite_and_test()
        .1
        .strip_prefix("host/coll/")
        .filter(|name| !name.starts_with("barrier") && !name.starts_with("sync"))?;
    let value = step.env.get(DISABLE_NCCL);
    let what = match value.is_some_and(|value| text::parse_flag(value).unwrap_or(true)) {
        true => "NVSHMEM's own collective",
        false => "the collective through NCCL",
    };
    Some(Method { what, is_chosen: value.is_some(), wide_nvlink: None })
}

fn check(benchmark: &Benchmark, request: &Request) -> Result<()> {
    let software = request.software;
    let option = |name: &str| {
        request.options.get(name).map(String::as_str).filter(|value| *value != "false")
    };
    if let Some(since) = &benchmark.since {
        software.require(COMPONENT, since, "this test")?;
    }
    if benchmark.program() != "stream_latency"
        && (request.sizes.is_some() || !request.options.is_empty())
    {
        software.require(COMPONENT, &"3.2".parse()?, "setting sizes or options")?;
    }
    for (name, since) in LATER_OPTIONS.into_iter().filter(|(name, _)| option(name).is_some()) {
        software.require(COMPONENT, &since.parse()?, &format!("`{name}`"))?;
    }
    if benchmark.program() == "shmem_put_bw" && option("scope").is_some() {
        software.require(COMPONENT, &"3.5".parse()?, "`scope` in this test")?;
    }
    if request.sizes.is_some_and(|sizes| sizes.last > LARGEST_SIZE) {
        return Err(Error::new(format!("the perftests overflow on sizes above {LARGEST_SIZE}"))
            .hint("end `sizes` at 1GiB or below"));
    }
    if benchmark.program() == "reduction_latency" && option("step").is_some_and(|step| step != "2")
    {
        return Err(Error::new("it always doubles the size, and would mislabel its rows")
            .hint("remove `step`"));
    }
    let datatype = option("datatype").unwrap_or("int");
    if matches!(option("reduce_op"), Some("and" | "or" | "xor"))
        && !BITWISE_TYPES.contains(&datatype)
    {
        return Err(Error::new(format!("bitwise reductions don't work on `{datatype}`"))
            .hint(format!("set `datatype` to one of: {}", BITWISE_TYPES.join(", "))));
    }
    Ok(())
}
