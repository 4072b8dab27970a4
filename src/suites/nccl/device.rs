//! nccl-tests' own kernels, which use NCCL's device API in the place of a collective's host call.

use std::collections::BTreeMap;

use crate::model::{GinUse, Placement};
use crate::suites::benchmark::{Benchmark, Invocation, Request};
use crate::util::{Error, Result};

pub const IMPLEMENTATION: &str = "device_implementation";
pub const CTAS: &str = "ctas";
pub const REGISTER: &str = "register";
/// The implementation that is NCCL's own collective.
const HOST: &str = "0";
/// The value of `register` for symmetric memory.
const SYMMETRIC: &str = "2";

/// Test, number, what the kernel is, and its use of GIN. One that never uses GIN needs NVLink or
/// PCIe between all ranks. They are from nccl-tests' all_reduce.cu and alltoall.cu.
const KERNELS: [(&str, &str, &str, GinUse); 8] = [
    ("all_reduce", "1", "loads and stores", GinUse::Never),
    ("all_reduce", "2", "vector loads and stores", GinUse::Never),
    ("all_reduce", "3", "multimem", GinUse::Never),
    ("all_reduce", "4", "vector multimem", GinUse::Never),
    ("alltoall", "1", "loads and stores", GinUse::Never),
    ("alltoall", "2", "vector loads and stores", GinUse::Never),
    ("alltoall", "3", "GIN to every rank", GinUse::Always),
    ("alltoall", "4", "GIN between nodes", GinUse::AlwaysSetUp),
];
/// The kernels of nccl-tests 2.19 are not compiled for these, nor for any operation but the sum.
const OTHER_DATATYPES: [&str; 4] = ["bfloat16", "f8e4m3", "f8e5m2", "all"];

/// Checks the device API's options, and leaves in `options` those that become flags.
pub fn configure(
    benchmark: &Benchmark,
    request: &Request,
    options: &mut BTreeMap<String, String>,
    invocation: &mut Invocation,
) -> Result<()> {
    let number = match request.option(IMPLEMENTATION) {
        None | Some(HOST) if options.contains_key(CTAS) => {
            return Err(Error::new(format!("it would ignore `{CTAS}`")).hint(format!(
                "give it only with a `{IMPLEMENTATION}` above 0, and list the benchmark again for NCCL's own collective"
            )));
        }
        None => return Ok(()),
        Some(HOST) => {
            // An older release would refuse the flag, even with this value.
            options.remove(IMPLEMENTATION);
            invocation.gin = Some(GinUse::Never);
            return Ok(());
        }
        Some(number) => number,
    };
    let (what, gin) = (format!("`{IMPLEMENTATION}: {number}`"), gin_use(benchmark, number)?);
    request.software.require("nccl", &"2.28".parse()?, &what)?;
    if options.entry(REGISTER.to_owned()).or_insert_with(|| SYMMETRIC.to_owned()) != SYMMETRIC {
        return Err(Error::new(format!("{what} needs symmetric memory"))
            .hint(format!("leave `{REGISTER}` out, or set it to {SYMMETRIC}")));
    }
    if gin == GinUse::Never {
        if request.layout.placement == Placement::NetworkOnly {
            return Err(Error::new(format!("{what} can't use the network"))
                .hint("use `placement: intra-node`"));
        }
        invocation.one_node_only = Some(format!("{what} needs direct access to every GPU"));
    }
    invocation.gin = Some(gin);
    invocation.notes.extend(check_release(request, &what, gin)?);
    Ok(())
}

fn gin_use(benchmark: &Benchmark, number: &str) -> Result<GinUse> {
    let kernels = KERNELS.iter().filter(|(test, ..)| *test == benchmark.test());
    let found = kernels.clone().find(|(_, own, ..)| *own == number);
    found.map(|(.., gin)| *gin).ok_or_else(|| {
        let choices = kernels.map(|(_, number, what, _)| format!(", {number} ({what})"));
        Error::new(format!("it has no device implementation {number}"))
            .hint(format!("choose from: {HOST} (NCCL's own){}", String::from_iter(choices)))
    })
}

/// Refuses what this nccl-tests is known to lack, and returns a warning for what it may lack.
fn check_release(request: &Request, what: &str, gin: GinUse) -> Result<Vec<String>> {
    let version = request.software.versions.get("nccl-tests");
    let is_before = |release: &str| -> Result<bool> {
        let release = release.parse()?;
        Ok(version.is_some_and(|version| version.compare(&release).is_lt()))
    };
    let mut warnings = Vec::new();
    let since = if gin == GinUse::Never { "2.17" } else { "2.17.6" };
    if is_before(since)? {
        warnings.push(format!("{what} may need nccl-tests {since} or newer"));
    }
    let datatype = request.option("datatype").filter(|name| OTHER_DATATYPES.contains(name));
    let operation = request.option("reduce_op").filter(|name| *name != "sum");
    for (option, value) in [("datatype", datatype), ("reduce_op", operation)] {
        let Some(value) = value else { continue };
        let lack = format!("{what} has no kernel for `{option}: {value}`");
        if is_before("2.19.1")? {
            return Err(Error::new(lack).hint(format!("leave `{option}` out")));
        }
        warnings.push(format!("{lack} in nccl-tests 2.19, and may have none in a later release"));
    }
    Ok(warnings)
}
