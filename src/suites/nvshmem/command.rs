//! A perftest's command line. The perftests accept much that they then ignore or misread, so
//! whatever would not do what it says is refused here.

use std::collections::BTreeMap;

use super::NAME;
use crate::config::yaml::parse_flag;
use crate::config::{Error, Result};
use crate::measurement::{Bytes, Method};
use crate::suites::options::{self, Kind::*};
use crate::suites::{Benchmark, Invocation, OptionSpec, Request};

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
    "half=fp16",
    "bfloat16=bf16",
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

pub const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("step", &["step_factor"], "-f", Number(2, 1 << 20)),
    OptionSpec::new("iterations", &["iters"], "-n", Number(1, 1 << 30)),
    OptionSpec::new("warmup", &["warmup_iters", "warm_up"], "-w", Number(0, 1 << 30)),
    OptionSpec::new("ctas", &["blocks"], "-c", Number(1, 65_535)),
    OptionSpec::new("threads", &["threads_per_cta"], "-t", Number(1, 1024)),
    OptionSpec::new("datatype", &["type", "dtype"], "-d", Choice(DATATYPES)),
    OptionSpec::new(
        "reduce_op",
        &["op", "redop"],
        "-o",
        Choice(&["min", "max", "sum", "prod", "and", "or", "xor"]),
    ),
    OptionSpec::new("scope", &[], "-s", Choice(&["thread", "warp", "block", "all"])),
    OptionSpec::new("stride", &[], "-i", Number(1, 1 << 20)),
    OptionSpec::new("atomic_op", &["atomic"], "-a", Choice(ATOMICS)),
    OptionSpec::new("bidir", &["bidirectional"], "--bidir", Switch),
    OptionSpec::new("msgrate", &["report_msgrate"], "--msgrate", Switch),
    OptionSpec::new(
        "direction",
        &["dir"],
        "--dir",
        Choice(&["read", "write", "get=read", "put=write"]),
    ),
    OptionSpec::new("issue", &["issue_mode"], "--issue", Choice(&["on_stream", "host"])),
    OptionSpec::new("cudagraph", &[], "--cudagraph", Switch),
    OptionSpec::new("repetitions", &[], "--repetitions", Number(1, 10_000)),
];

/// `stream_latency` has flags of its own. Its `-d` takes 0 to put and 1 to get.
const STREAM_LATENCY_OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("iterations", &[], "-n", Number(1, 1 << 30)),
    OptionSpec::new("ctas", &[], "-b", Number(1, 65_535)),
    OptionSpec::new("threads", &[], "-t", Number(1, 1024)),
    OptionSpec::new("direction", &[], "-d", Bit),
];

/// The common flags came with 3.2; these options came later. `--msgrate` is in the help of every
/// release, but up to 3.5 it is an unknown option that spoils the run.
const LATER_OPTIONS: [(&str, &str); 3] =
    [("cudagraph", "3.3"), ("msgrate", "3.6"), ("repetitions", "3.8")];

/// Unless this is set, NVSHMEM hands its host collectives to any NCCL that it finds.
const DISABLE_NCCL: &str = "NVSHMEM_DISABLE_NCCL";

pub fn invocation(benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
    check(benchmark, request)?;
    let mut options = request.options.clone();
    let mut command = vec![format!("{}/{}", request.software.path(NAME), benchmark.test())];
    let mut env = BTreeMap::new();
    if benchmark.program() == "stream_latency" {
        options
            .entry("direction".to_owned())
            .and_modify(|direction| *direction = (direction == "read").to_string());
        command.extend(request.sizes.iter().flat_map(|sizes| sizes.flags("-s", "-S")));
        command.extend(options::flags(STREAM_LATENCY_OPTIONS, &options));
    } else {
        // Before 3.5, its default type moves four times the stated size, past the end of its buffer.
        if benchmark.program() == "shmem_g_bw"
            && request.software.require(NAME, &"3.2".parse()?, "").is_ok()
        {
            options.entry("datatype".to_owned()).or_insert_with(|| "double".to_owned());
        }
        command.extend(request.sizes.iter().flat_map(|sizes| sizes.flags("-b", "-e")));
        command.extend(options::flags(OPTIONS, &options));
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
    Ok(Invocation { command, env, ..Invocation::default() })
}

/// NCCL serves the host collectives that move data, and no barrier or sync.
pub fn method(test: &str, env: &[String]) -> Option<Method> {
    test.strip_prefix("host/coll/")
        .filter(|name| !name.starts_with("barrier") && !name.starts_with("sync"))?;
    let value = env.iter().find_map(|pair| pair.strip_prefix(DISABLE_NCCL)?.strip_prefix('='));
    let what = match value.is_some_and(|value| parse_flag(value).unwrap_or(true)) {
        true => "NVSHMEM's own collective",
        false => "the collective through NCCL",
    };
    Some(Method { what, is_chosen: value.is_some() })
}

fn check(benchmark: &Benchmark, request: &Request) -> Result<()> {
    let software = request.software;
    let option = |name: &str| {
        request.options.get(name).map(String::as_str).filter(|value| *value != "false")
    };
    if let Some(since) = &benchmark.since {
        software.require(NAME, since, "this test")?;
    }
    if benchmark.program() != "stream_latency"
        && (request.sizes.is_some() || !request.options.is_empty())
    {
        software.require(NAME, &"3.2".parse()?, "setting sizes or options")?;
    }
    for (name, since) in LATER_OPTIONS.into_iter().filter(|(name, _)| option(name).is_some()) {
        software.require(NAME, &since.parse()?, &format!("`{name}`"))?;
    }
    if benchmark.program() == "shmem_put_bw" && option("scope").is_some() {
        software.require(NAME, &"3.5".parse()?, "`scope` in this test")?;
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
