//! What the suites of `fabricbench-workload` share: its command line, its grids, and its log.

mod reader;
#[path = "../../workload/fft/shape.rs"]
mod shape;

use std::collections::BTreeMap;

pub use self::reader::{Banner, ResultReader, wrong_values};
pub use self::shape::Shape;
use super::options::{self, Kind::*};
use super::{Benchmark, Invocation, OptionSpec, Ranks, Request};
use crate::config::{Error, Result};

/// The workload's own default.
const USUAL_SIZE: &str = "128";
/// Only the workload knows the memory that this depends on.
pub const LARGEST: &str = "max";

pub const SIZE: OptionSpec = OptionSpec::new("size", &["shape"], "--size", Other(normalise_size));
pub const SCALING: OptionSpec = OptionSpec::new("scaling", &[], "", Choice(&["strong", "weak"]));
pub const PRECISION: OptionSpec = OptionSpec::new(
    "precision",
    &[],
    "--precision",
    Choice(&["single", "double", "f32=single", "f64=double", "float32=single", "float64=double"]),
);
pub const THREADS: OptionSpec = OptionSpec::new("threads", &[], "--threads", Number(1, 1024));
pub const SHARE_GPU: OptionSpec = OptionSpec::new("share_gpu", &[], "--share-gpu", Switch);

pub fn ranks(benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
    let has = |name, value| options.get(name).is_some_and(|own| own == value);
    match benchmark.ranks {
        _ if has("device", "cpu") => Ranks::PerNode,
        Ranks::PerGpu if has(SHARE_GPU.name, "true") => Ranks::SharingGpus,
        usual => usual,
    }
}

/// The workload with these first words, and then the flags of `options`.
pub fn invocation(
    request: &Request,
    words: &[&str],
    specs: &[OptionSpec],
    options: &BTreeMap<String, String>,
) -> Invocation {
    let words = [request.software.path("workload")].into_iter().chain(words.iter().copied());
    Invocation {
        command: words.map(String::from).chain(options::flags(specs, options)).collect(),
        ..Invocation::default()
    }
}

/// The request's options, with `size` as the whole grid and no `scaling`; and that grid, unless it is
/// the largest that fits. In weak scaling, `size` is one rank's share. `splitters` ranks share the grid.
pub fn with_grid(
    request: &Request,
    splitters: u32,
    is_real: bool,
) -> Result<(BTreeMap<String, String>, Option<Shape>)> {
    let mut options = request.options.clone();
    let scaling = options.remove(SCALING.name);
    let size = options.get(SIZE.name).map_or(USUAL_SIZE, String::as_str);
    if size == LARGEST {
        return match scaling.as_deref() {
            Some("strong") => Err(Error::new("the largest size grows with the ranks")
                .hint("give a size, or write `scaling: weak`")),
            _ => Ok((options, None)),
        };
    }
    let mut shape: Shape = size.parse().map_err(Error::new)?;
    if scaling.as_deref() == Some("weak") {
        shape = shape.grown(request.layout.ranks() as usize);
        options.insert(SIZE.name.to_owned(), normalise_size(&shape.to_string())?);
    }
    shape.check_split(splitters as usize, is_real).map_err(with_remedy)?;
    Ok((options, Some(shape)))
}

/// The workload's messages end in their remedy.
fn with_remedy(message: String) -> Error {
    let (problem, remedy) = message.split_once("; ").unwrap_or((&message, ""));
    Error::new(problem).hint(remedy)
}

fn normalise_size(typed: &str) -> Result<String> {
    if typed.trim().eq_ignore_ascii_case(LARGEST) {
        return Ok(LARGEST.to_owned());
    }
    let shape: Shape = typed.parse().map_err(|remedy| {
        Error::new(format!("`{typed}` is not the size of a grid")).hint(remedy)
    })?;
    Ok(if shape.0 == [shape.0[0]; 3] { shape.0[0].to_string() } else { shape.to_string() })
}
