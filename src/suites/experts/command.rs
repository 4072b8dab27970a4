//! The options that give a library's test its shape, and the checks of that shape.

use super::shape::Shape;
use crate::suites::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use crate::suites::options::OptionSpec;
use crate::suites::options::ValueKind::Number;
use crate::suites::suite::{InOurImages, SuiteInfo};
use crate::suites::workload::spec::moe::{self, check_experts};
use crate::util::{Error, Result};

pub const DECODE: &str = "decode";
pub const PREFILL: &str = "prefill";
/// DeepEP's kernels for several nodes are compiled for this many.
pub const RANKS_PER_NODE: u32 = 8;

pub fn info(name: &'static str, programs: &'static [ProgramPath]) -> SuiteInfo {
    SuiteInfo { name, programs, in_our_images: InOurImages::IfListed, ..SuiteInfo::default() }
}

/// The programs differ in these flags and in their defaults, so all four are always given.
pub fn shape_options() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("tokens", "", Number(1, 1 << 16)),
        OptionSpec::new("hidden", "", Number(8, 1 << 16)),
        OptionSpec::new("top_k", "", Number(1, 32)),
        OptionSpec::new("experts", "", Number(1, 1 << 16)),
    ]
}

/// With the defaults of our own workload, which are DeepSeek-V3's.
pub fn planned_shape(benchmark: &Benchmark, request: &Request) -> Result<Shape> {
    let tokens = if benchmark.test() == DECODE { moe::DECODE_TOKENS } else { moe::PREFILL_TOKENS };
    let shape = Shape {
        tokens: request.number("tokens").unwrap_or(tokens),
        hidden: request.number("hidden").unwrap_or(moe::DEFAULT_HIDDEN),
        top_k: request.number("top_k").unwrap_or(moe::DEFAULT_TOP_K),
        experts: request.number("experts").unwrap_or(moe::DEFAULT_EXPERTS),
    };
    check_experts(shape.experts as usize, shape.top_k as usize, request.layout.ranks() as usize)?;
    Ok(shape)
}

/// `flags` are those of the tokens, the hidden size, the chosen experts and all experts.
pub fn shape_flags(shape: Shape, flags: [&str; 4]) -> impl Iterator<Item = String> {
    let values = [shape.tokens, shape.hidden, shape.top_k, shape.experts];
    flags.into_iter().zip(values).flat_map(|(flag, value)| [flag.to_owned(), value.to_string()])
}

/// Starts a test of DeepEP's, or of a project that has taken over its tests, with the flags for
/// `shape`.
pub fn script(
    starter: &str,
    request: &Request,
    place: &ProgramPath,
    name: &str,
    shape: Shape,
) -> Invocation {
    let file = format!("{}/{name}", request.folder(place, [name.to_owned()]));
    let flags = shape_flags(shape, ["--num-tokens", "--hidden", "--num-topk", "--num-experts"]);
    let command = [starter.to_owned(), file.clone()].into_iter().chain(flags).collect();
    Invocation { command, program: Some(file), ..Invocation::default() }
}

/// The name of the script that has this test, in DeepEP V1 and in UCCL.
pub fn v1_script_name(benchmark: &Benchmark, request: &Request) -> Result<&'static str> {
    let (layout, is_decode) = (request.layout, benchmark.test() == DECODE);
    match layout.nodes {
        _ if is_decode => Ok("test_low_latency.py"),
        1 => Ok("test_intranode.py"),
        _ if layout.ranks_per_node == RANKS_PER_NODE => Ok("test_internode.py"),
        _ => Err(Error::new(format!(
            "on several nodes it takes {RANKS_PER_NODE} ranks on each, not {}",
            layout.ranks_per_node
        ))
        .hint("use one node, or nodes with eight GPUs and no `ranks_per_node`")),
    }
}
