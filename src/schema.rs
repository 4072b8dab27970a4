//! JSON Schemas of profiles and sweeps. Their keys and names come from the readers and catalogues.
//!
//! They describe the usual spelling. The readers take more, such as `NCCL` for `nccl`.

use serde_json::{Map, Value as Json, json};

use crate::config::Result;
use crate::stack::{self, Instance};
use crate::suites::{self, Software};
use crate::sweep;

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

fn text() -> Json {
    json!({"type": "string"})
}

fn scalar() -> Json {
    json!({"type": ["string", "number", "boolean"]})
}

fn count() -> Json {
    json!({"type": "integer", "minimum": 1})
}

fn flag() -> Json {
    json!({"type": "boolean"})
}

fn one_of(choices: &[&str]) -> Json {
    json!({"enum": choices})
}

/// Any text, with these offered.
fn suggesting(choices: impl IntoIterator<Item = String>) -> Json {
    json!({"anyOf": [{"enum": Vec::from_iter(choices)}, text()]})
}

fn either(a: Json, b: Json) -> Json {
    json!({"anyOf": [a, b]})
}

fn one_or_more(item: Json) -> Json {
    either(item.clone(), json!({"type": "array", "items": item}))
}

/// A variable's value or a mount.
fn unexpanded() -> Json {
    either(scalar(), object(["literal"], |_| scalar()))
}

fn map_of(value: Json) -> Json {
    json!({"type": ["object", "null"], "additionalProperties": value})
}

fn object<'a>(keys: impl IntoIterator<Item = &'a str>, value: impl Fn(&str) -> Json) -> Json {
    let properties = Map::from_iter(keys.into_iter().map(|key| (key.to_owned(), value(key))));
    json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}

fn instance() -> Result<Json> {
    Ok(suggesting(Instance::all()?.into_iter().map(|instance| instance.name)))
}

fn document(title: &str, mut schema: Json) -> Json {
    (schema["$schema"], schema["title"]) = (DRAFT.into(), title.into());
    schema
}

pub fn profile() -> Result<Json> {
    let (components, instance) = (stack::components()?, instance()?);
    let pin = |name: &str| {
        let origins = components
            .iter()
            .find(|own| own.name == name)
            .map(|own| own.origin_names())
            .unwrap_or_default();
        either(
            scalar(),
            object(stack::PIN_KEYS, |key| if key == "from" { one_of(&origins) } else { scalar() }),
        )
    };
    let value = |key: &str| match key {
        "instance" => instance.clone(),
        "arch" => one_of(&["x86_64", "aarch64"]),
        "versions" => object(components.iter().map(|own| own.name.as_str()), pin),
        "packages" | "fragment" | "files" => one_or_more(text()),
        "env" => map_of(unexpanded()),
        "mirror" => either(text(), object(["files", "apt", "wheels", "crates"], |_| text())),
        _ => scalar(),
    };
    Ok(document("fabricbench profile", object(stack::PROFILE_KEYS, value)))
}

fn cluster() -> Result<Json> {
    let instance = instance()?;
    Ok(object(sweep::CLUSTER_KEYS, |key| match key {
        "launcher" => one_of(&["slurm", "local"]),
        "container" => one_of(&["pyxis", "apptainer", "none"]),
        "nvshmem_bootstrap" => one_of(&["pmix", "pmi2", "mpi"]),
        "instance" => instance.clone(),
        "mounts" | "launcher_flags" | "container_flags" => one_or_more(unexpanded()),
        "gpus_per_node" | "max_jobs" => count(),
        "efa" | "exclusive" | "gres" => flag(),
        _ => one_or_more(scalar()),
    }))
}

fn benchmark() -> Result<Json> {
    let all = suites::all()?;
    let run = suggesting(all.iter().map(|own| own.name.clone()));
    let options = all.iter().flat_map(|own| &own.options).filter(|option| *option != "sizes");
    let mut arguments = object(options.map(String::as_str), |_| one_or_more(scalar()));
    // Those of a `custom` command are its own.
    arguments["additionalProperties"] = one_or_more(scalar());
    let mut entry = object(sweep::BENCHMARK_KEYS, |key| match key {
        "run" => one_or_more(run.clone()),
        "placement" => one_or_more(one_of(&["intra-node", "inter-node", "network-only"])),
        "nodes" | "ranks_per_node" => one_or_more(count()),
        "repeats" => count(),
        "threshold" => scalar(),
        "args" => arguments.clone(),
        "env" => map_of(one_or_more(unexpanded())),
        "metrics" => map_of(object(["pattern", "unit"], |_| text())),
        _ => one_or_more(scalar()),
    });
    entry["required"] = json!(["run"]);
    Ok(either(run, entry))
}

pub fn sweep() -> Result<Json> {
    let (cluster, benchmark) = (cluster()?, benchmark()?);
    let of_image = |key: &str| match key {
        "image" => text(),
        "paths" => object(Software::USUAL_PATHS.map(|usual| usual.0), |_| text()),
        "env" => map_of(unexpanded()),
        _ => map_of(scalar()),
    };
    let image = either(text(), object(["image", "versions", "paths", "env"], of_image));
    let mut schema = object(sweep::KEYS, |key| match key {
        "cluster" => either(text(), cluster.clone()),
        "images" => either(one_or_more(image.clone()), map_of(image.clone())),
        "repeats" => either(count(), one_of(&["auto"])),
        "max_repeats" => count(),
        "pass_env" => one_or_more(text()),
        "env" => map_of(one_or_more(unexpanded())),
        "paths" | "versions" => of_image(key),
        "benchmarks" => one_or_more(benchmark.clone()),
        _ => scalar(),
    });
    schema["required"] = json!(["benchmarks"]);
    Ok(document("fabricbench sweep", schema))
}
