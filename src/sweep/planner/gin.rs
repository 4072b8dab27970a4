//! Whether a step uses GIN, going by its benchmark, its nodes and its variables.

use std::collections::BTreeMap;

use crate::model::{GinBackend, GinRequest, GinUse};
use crate::suites::{Benchmark, Invocation};
use crate::util::{Error, Result};

/// The values with which a variable turns GIN off.
const SWITCHES: [(&str, &str); 2] = [(GinBackend::VARIABLE, "0"), ("NCCL_GIN_ENABLE", "0")];
/// NCCL's own default for the type.
const ANY_TYPE: &str = "-1";

/// Where neither says, only a program that may load NCCL can answer to NCCL's variable.
pub fn use_of(benchmark: &Benchmark, invocation: &Invocation) -> GinUse {
    let may_load_nccl =
        matches!(benchmark.suite(), "nccl" | "custom") || invocation.libraries.contains(&"nccl");
    let default = if may_load_nccl { GinUse::IfAsked } else { GinUse::Never };
    invocation.gin.or(benchmark.gin).unwrap_or(default)
}

/// None if the step doesn't use GIN. `needs_network` is false if NVLink joins all of its ranks.
pub fn request(
    usage: GinUse,
    env: &BTreeMap<String, String>,
    uses_network: bool,
    needs_network: bool,
) -> Result<Option<GinRequest>> {
    if usage == GinUse::Never || usage == GinUse::BetweenNodes && !uses_network {
        return Ok(None);
    }
    let value = |name: &str| env.get(name).map(|value| value.trim());
    if let Some((name, off)) = SWITCHES.into_iter().find(|(name, off)| value(name) == Some(off)) {
        if usage == GinUse::IfAsked {
            return Ok(None);
        }
        return Err(Error::new(format!("it needs GIN, which {name}={off} turns off"))
            .hint(format!("set {name} to null for this benchmark")));
    }
    let typed = value(GinBackend::VARIABLE).filter(|typed| !["", ANY_TYPE].contains(typed));
    let backend = typed.map(backend_numbered).transpose()?;
    let must_show = usage == GinUse::Always || needs_network;
    Ok((backend.is_some() || usage != GinUse::IfAsked).then_some(GinRequest { backend, must_show }))
}

fn backend_numbered(typed: &str) -> Result<GinBackend> {
    GinBackend::numbered(typed).ok_or_else(|| {
        Error::new(format!("{}={typed} is no back end of GIN", GinBackend::VARIABLE))
            .hint("on EFA, give 2 for the proxy or 5 for EFA-GDA; 3 is GDAKI, and 4 is GPI")
    })
}

/// The names under which `environment.yaml` has the variables for it.
pub fn libraries(request: GinRequest) -> &'static [&'static str] {
    match request.backend {
        Some(GinBackend::EfaGda) => &["gin", "efa-gda"],
        _ => &["gin"],
    }
}

/// Why the step may run and yet not earn a pass, so that the user knows before it costs anything.
pub fn doubt(usage: GinUse, request: GinRequest, env: &BTreeMap<String, String>) -> Option<String> {
    let is_telling = |level: &String| ["INFO", "TRACE"].contains(&&*level.to_uppercase());
    let has_debug =
        env.get("NCCL_DEBUG").is_some_and(is_telling) && !env.contains_key("NCCL_DEBUG_FILE");
    let doubt = if !has_debug {
        "it will be inconclusive, as only NCCL's INFO lines in its log can show GIN's back end; leave NCCL_DEBUG and NCCL_DEBUG_FILE out"
    } else if usage == GinUse::IfAsked {
        "it sets NCCL_GIN_TYPE, and so is inconclusive unless its log shows that back end; if it is not meant to use GIN, set that variable to null"
    } else {
        return None;
    };
    request.must_show.then(|| doubt.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_that_uses_gin_between_nodes_asks_nothing_of_one_node() {
        let env = BTreeMap::from([(GinBackend::VARIABLE.to_owned(), "5".to_owned())]);
        let on =
            |env, nodes: u32| request(GinUse::BetweenNodes, env, nodes > 1, nodes > 1).unwrap();
        assert_eq!(on(&env, 1), None);
        let backend = Some(GinBackend::EfaGda);
        assert_eq!(on(&env, 2), Some(GinRequest { backend, must_show: true }));
        let unset = BTreeMap::new();
        assert_eq!(on(&unset, 2), Some(GinRequest { backend: None, must_show: true }));
    }
}
