//! Rendering a stack's Dockerfile.
//!
//! A component's fragment is rendered once for each `part` of the Dockerfile that it can add to.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use crate::stack::{Origin, Pin, Stack};
use crate::util::template::Templates;
use crate::util::text::shell_word;
use crate::util::{Result, Version};

const MAIN: &str = "image/Dockerfile.tera";
const DOWNLOAD: &str = "image/shared/download.tera";
const APT: &str = "image/shared/apt.tera";

/// With `has_urls_in_context`, the addresses that may hold a token are read from the context's
/// `secrets` folder, and not from secrets that `docker build` is given.
pub fn render(stack: &Stack, has_urls_in_context: bool) -> Result<String> {
    let fragment = |pin: &Pin| format!("image/components/{}.tera", pin.component.name);
    let names: Vec<_> = [MAIN, DOWNLOAD, APT]
        .map(String::from)
        .into_iter()
        .chain(stack.pins.iter().map(fragment))
        .collect();
    let templates = Templates::load(&names)?;
    let mut shared = shared_values(stack);
    shared["has_urls_in_context"] = has_urls_in_context.into();

    let mut parts = Vec::new();
    let (mut path, mut libraries) = (Vec::new(), Vec::new());
    let mut fabric_tools = BTreeSet::from(["build-essential", "pkg-config"].map(String::from));
    fabric_tools.extend(stack.pin("efa").is_none().then(|| "libopenmpi-dev".to_owned()));
    for pin in &stack.pins {
        let mut values = shared.clone();
        values["pin"] = shared["pins"][&pin.component.name].clone();
        let download =
            pin.download.as_ref().map(|_| templates.render(DOWNLOAD, &values)).transpose()?;
        let mut part = |name: &str| {
            values["part"] = name.into();
            templates.render(&fragment(pin), &values).map(|text| text.trim().to_owned())
        };
        let words = |text: String| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        path.extend(words(part("path")?));
        libraries.extend(words(part("libraries")?));
        fabric_tools.extend(words(part("fabric_tools")?));
        let mut checks = vec![version_check(pin, &part("version")?)];
        checks.extend(part("checks")?.lines().map(str::to_owned));
        parts.push(json!({
            "name": pin.component.name,
            "download": download.as_deref().map(str::trim),
            "fabric": part("fabric")?,
            "stages": part("stages")?,
            "install": part("install")?,
            "checks": checks,
        }));
    }

    let mut values = shared;
    values["parts"] = parts.into();
    values["path"] = path.into();
    values["libraries"] = libraries.into();
    values["tools"] = tools(stack).into();
    values["fabric_tools"] = Vec::from_iter(fabric_tools).into();
    templates.render(MAIN, &values)
}

fn shared_values(stack: &Stack) -> Json {
    let pins: Map<_, _> =
        stack.pins.iter().map(|pin| (pin.component.name.clone(), pin_values(pin, stack))).collect();
    let sm = stack.instance.as_ref().map_or(0, |instance| instance.sm);
    let base = match &stack.base_digest {
        Some(digest) if !stack.base.contains('@') => format!("{}@{digest}", stack.base),
        _ => stack.base.clone(),
    };
    let distribution_mpi = format!("/usr/lib/{}-linux-gnu/openmpi", stack.arch.name());
    json!({
        "name": stack.name,
        "tag": stack.tag(),
        "summary": describe_pins(stack, true),
        "base": base,
        "arch": stack.arch.name(),
        "instance": stack.instance.as_ref().map_or("", |instance| &instance.name),
        "sm": sm,
        "gencode": format!("-gencode=arch=compute_{sm},code=sm_{sm}"),
        "mpi_home": if stack.pin("efa").is_some() { "/opt/amazon/openmpi" } else { &distribution_mpi },
        "cudarc_version": cudarc_version(stack),
        "pins": pins,
        "mirror": stack.mirror,
        "additions": stack.additions,
        "env": stack.additions.env.iter().map(|(name, value)| env_line(name, value)).collect::<Vec<_>>(),
    })
}

fn pin_values(pin: &Pin, stack: &Stack) -> Json {
    let download = pin.download.as_ref();
    json!({
        "name": pin.component.name,
        "from": pin.origin,
        // A version that is not known counts as older than any.
        "version": pin.version.as_ref().map_or("0".to_owned(), Version::to_string),
        "address": download.map(|download| stack.mirror.address(&download.location)),
        "is_requirement": download.is_some_and(|download| !download.location.contains("://")),
        "has_query": download.is_some_and(|download| download.query.is_some()),
        "sha256": download.and_then(|download| download.sha256.as_ref()),
    })
}

/// A line for the target, and one for each pin.
pub fn describe_pins(stack: &Stack, notes_checksums: bool) -> Vec<String> {
    let target = match &stack.instance {
        Some(instance) => format!("{} (sm_{}, {})", instance.name, instance.sm, stack.arch.name()),
        None => stack.arch.name().to_owned(),
    };
    let line = |pin: &Pin| {
        let version = pin.version.as_ref().map(ToString::to_string).unwrap_or_default();
        let is_unchecked = pin.download.as_ref().is_some_and(|download| download.sha256.is_none());
        let note = if is_unchecked && notes_checksums {
            "; no checksum until `fabricbench lock`"
        } else {
            ""
        };
        format!("{:<14} {version:<10} {}{note}", pin.component.title, pin.origin.name())
    };
    [format!("{:<14} {target}", "For")].into_iter().chain(stack.pins.iter().map(line)).collect()
}

/// The packages that fetching, and building without MPI, need.
fn tools(stack: &Stack) -> Vec<&'static str> {
    let has = |origin| stack.pins.iter().any(|pin| pin.origin == origin);
    let mut tools = vec!["ca-certificates", "curl", "xz-utils"];
    tools.extend(
        has(Origin::Source).then_some(["build-essential", "python3"]).into_iter().flatten(),
    );
    tools.extend(has(Origin::Wheel).then_some("python3-pip"));
    tools
}

fn version_check(pin: &Pin, probe: &str) -> String {
    let pinned = pin.version.as_ref().map(ToString::to_string).unwrap_or_default();
    let expected = pin
        .version
        .as_ref()
        .map(|version| version.leading(pin.component.readable))
        .unwrap_or_default();
    let (name, origin) = (&pin.component.name, pin.origin.name());
    format!(
        "component {name} {origin} {} {} \"$({probe})\"",
        shell_word(&pinned),
        shell_word(&expected)
    )
}

/// The oldest bindings of the image's major version, which every driver for that version can load.
fn cudarc_version(stack: &Stack) -> &'static str {
    match stack.pin("cuda").and_then(|pin| pin.version.as_ref()).map(|version| version.numbers()[0])
    {
        Some(..=11) => "11080",
        Some(12) => "12000",
        _ => "13000",
    }
}

/// Within double quotes, Docker acts only on these three characters.
fn env_line(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}
