//! Rendering a stack's Dockerfile.
//!
//! A component's fragment is rendered once for each `part` of the Dockerfile that it can add to.

use serde::Serialize;
use serde_json::{Map, Value as Json, json};

use crate::stack::{Authority, Origin, Pin, Stack};
use crate::util::template::Templates;
use crate::util::text::shell_word;
use crate::util::{Error, Result, Version, files};

const MAIN: &str = "image/Dockerfile.tera";
const DOWNLOAD: &str = "image/shared/download.tera";
const SOURCE: &str = "image/shared/source.tera";
const INCLUDED: [&str; 4] = [
    "image/shared/apt.tera",
    "image/shared/base.tera",
    "image/shared/build.tera",
    "image/shared/fabric.tera",
];
/// These are copied into the image last, since every layer after a changed one is made again.
const OFTEN_CHANGED: [&str; 4] = ["nvshmem", "aws-ofi-nccl", "nccl", "nccl-tests"];

/// A folder of one stage, and its place in the image.
#[derive(Clone, Serialize)]
struct Folder {
    stage: String,
    source: String,
    target: String,
}

/// What one component adds to the Dockerfile.
#[derive(Serialize)]
struct Part<'a> {
    name: &'a str,
    download: Option<String>,
    source: Option<String>,
    fabric: String,
    stages: String,
    folders: Vec<Folder>,
    install: String,
    /// What it needs at run time, and a base without compilers lacks.
    packages: Vec<String>,
    path: Vec<String>,
    libraries: Vec<String>,
    /// The components whose libraries it loads, if the image has them.
    uses: Vec<String>,
    /// Its own check starts from this stage, with these folders and this library path.
    checked_on: String,
    mounts: Vec<Folder>,
    library_path: Vec<String>,
    early_checks: Vec<String>,
    checks: Vec<String>,
}

pub fn render_dockerfile(stack: &Stack) -> Result<String> {
    let names = [MAIN, DOWNLOAD, SOURCE].into_iter().chain(INCLUDED).map(String::from);
    let templates =
        Templates::load(&Vec::from_iter(names.chain(stack.pins.iter().map(fragment_of))))?;
    let mut values = shared_values(stack);
    let mut parts: Vec<Part> = Vec::new();
    for pin in &stack.pins {
        let mut part = render_part(pin, stack, &templates, values.clone())?;
        for used in parts.iter().filter(|other| part.uses.iter().any(|name| name == other.name)) {
            part.mounts.extend(used.folders.iter().cloned());
            part.library_path.extend(used.libraries.iter().cloned());
        }
        // Later components are built against this one.
        values["pins"][part.name]["folders"] = json!(part.folders);
        values["pins"][part.name]["copy"] = copy_lines(&part.folders).into();
        parts.push(part);
    }
    let mut in_order = Vec::from_iter(&parts);
    in_order.sort_by_key(|part| OFTEN_CHANGED.iter().position(|name| *name == part.name));
    let installs =
        in_order.iter().flat_map(|part| [copy_lines(&part.folders), part.install.clone()]);
    values["installs"] = Json::from_iter(installs.filter(|lines| !lines.is_empty()));
    values["path"] = Json::from_iter(parts.iter().flat_map(|part| part.path.clone()));
    values["libraries"] = Json::from_iter(parts.iter().flat_map(|part| part.libraries.clone()));
    let packages = parts.iter().flat_map(|part| &part.packages).chain(&stack.additions.packages);
    values["packages"] = Json::from_iter(packages.cloned());
    values["parts"] = json!(parts);
    templates.render(MAIN, &values)
}

/// A patch's name in the context, by its place in the pin's list.
pub(super) fn patch_file(at: usize) -> String {
    format!("{}.patch", at + 1)
}

fn fragment_of(pin: &Pin) -> String {
    format!("image/components/{}.tera", pin.component.name)
}

fn render_part<'a>(
    pin: &'a Pin,
    stack: &Stack,
    templates: &Templates,
    mut values: Json,
) -> Result<Part<'a>> {
    let name = &pin.component.name;
    values["pin"] = values["pins"][name].clone();
    let shared = |template| Ok::<_, Error>(templates.render(template, &values)?.trim().to_owned());
    let download = pin.download.as_ref().map(|_| shared(DOWNLOAD)).transpose()?;
    let source = pin.source.is_changed().then(|| shared(SOURCE)).transpose()?;
    let mut part = |name: &str| {
        values["part"] = name.into();
        templates.render(&fragment_of(pin), &values).map(|text| text.trim().to_owned())
    };
    let words = |text: String| Vec::from_iter(text.split_whitespace().map(str::to_owned));
    let lines = |text: String| Vec::from_iter(text.lines().map(str::to_owned));

    let folder = |[stage, source, target]: [String; 3]| Folder { stage, source, target };
    let folders = Vec::from_iter(words(part("folders")?).as_chunks().0.iter().cloned().map(folder));
    let checksum = pin.download.iter().map(|_| {
        folder([format!("{name}-download"), "/download".to_owned(), "/tmp/download".to_owned()])
    });
    let checks = [vec![version_check(pin, &part("version")?)], lines(part("checks")?)].concat();
    // A profile's fragment comes after these, and may bring a library that they would miss.
    let early_count = if stack.additions.fragments.is_empty() { checks.len() } else { 1 };
    let libraries = words(part("libraries")?);
    Ok(Part {
        name,
        download,
        source,
        fabric: part("fabric")?,
        stages: part("stages")?,
        install: part("install")?,
        packages: words(part("packages")?),
        path: words(part("path")?),
        uses: words(part("uses")?),
        checked_on: words(part("checked_on")?).pop().unwrap_or_else(|| "system".to_owned()),
        mounts: checksum.chain(folders.iter().cloned()).collect(),
        library_path: libraries.clone(),
        early_checks: checks[..early_count].to_vec(),
        checks: [checks, lines(part("final_checks")?)].concat(),
        folders,
        libraries,
    })
}

fn copy_lines(folders: &[Folder]) -> String {
    let line = |Folder { stage, source, target }: &Folder| {
        format!("COPY --from={stage} {source} {target}")
    };
    Vec::from_iter(folders.iter().map(line)).join("\n")
}

fn with_digest(image: &str, digest: &Option<String>) -> String {
    match digest {
        Some(digest) if !image.contains('@') => format!("{image}@{digest}"),
        _ => image.to_owned(),
    }
}

fn shared_values(stack: &Stack) -> Json {
    let pins: Map<_, _> =
        stack.pins.iter().map(|pin| (pin.component.name.clone(), pin_values(pin, stack))).collect();
    let sm = stack.compiled_sm().unwrap_or(0);
    let has = |origin| stack.pins.iter().any(|pin| pin.origin == origin);
    let distribution_mpi = format!("/usr/lib/{}-linux-gnu/openmpi", stack.arch.name());
    json!({
        "name": stack.name,
        "tag": stack.tag(),
        "summary": describe_pins(stack),
        "base": with_digest(&stack.base, &stack.base_digest),
        "runtime_base": stack.runtime_base.as_ref().map(|base| with_digest(&base.name, &base.digest)),
        "has_downloads": stack.pins.iter().any(|pin| pin.download.is_some()),
        "has_wheels": has(Origin::Wheel),
        "has_sources": has(Origin::Source),
        "needs_own_context": !stack.additions.files.is_empty() || stack.pins.iter().any(|pin| pin.source.is_changed()),
        "mount_jobs": "--mount=type=secret,id=jobs",
        "jobs": r#""$(cat /run/secrets/jobs 2>/dev/null || nproc)""#,
        "autogen": "if [ -f autogen.sh ]; then bash autogen.sh; elif [ -f configure.ac ]; then autoreconf --force --install; fi",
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
    let (download, source) = (pin.download.as_ref(), &pin.source);
    let checksum = |is_first: bool| {
        let fitting = download.filter(|it| (it.checksum_from == Authority::FirstBuild) == is_first);
        fitting?.sha256.as_ref()
    };
    let patches = source.patches.iter().enumerate();
    json!({
        "name": pin.component.name,
        "from": pin.origin,
        // A version that is not known counts as older than any.
        "version": pin.version.as_ref().map_or("0".to_owned(), Version::to_string),
        "address": download.map(|download| stack.mirror.address(&download.location)),
        "is_requirement": download.is_some_and(|download| !download.location.contains("://")),
        "has_query": download.is_some_and(|download| download.query.is_some()),
        "url_digest": download.filter(|it| it.checksum_from != Authority::Profile).map(|it| files::sha256(it.url())[..8].to_owned()),
        "sha256": checksum(false),
        "first_sha256": checksum(true),
        "is_changed": source.is_changed(),
        "is_checkout": source.checkout.is_some(),
        "has_changed_files": source.has_changed_files(),
        "patches": Vec::from_iter(patches.map(|(at, it)| json!({"file": patch_file(at), "name": it.name}))),
        "flags": String::from_iter(source.flags.iter().map(|flag| format!(" {}", shell_word(flag)))),
    })
}

/// A line for the target, and one for each pin.
fn describe_pins(stack: &Stack) -> Vec<String> {
    let target = match &stack.instance {
        Some(instance) => format!("{} (sm_{}, {})", instance.name, instance.sm, stack.arch.name()),
        None => stack.arch.name().to_owned(),
    };
    let line = |pin: &Pin| {
        let version = pin.version.as_ref().map(ToString::to_string).unwrap_or_default();
        let is_unchecked = pin.download.as_ref().is_some_and(|download| download.sha256.is_none());
        let note = if is_unchecked { "; its first build locks its checksum" } else { "" };
        let changes =
            pin.source.changes().map(|changes| format!("; {changes}")).unwrap_or_default();
        format!("{:<14} {version:<10} {}{changes}{note}", pin.component.title, pin.origin.name())
    };
    [format!("{:<14} {target}", "For")].into_iter().chain(stack.pins.iter().map(line)).collect()
}

fn version_check(pin: &Pin, probe: &str) -> String {
    let (name, origin) = (&pin.component.name, pin.origin.name());
    let pinned = pin.version.as_ref().map(ToString::to_string).unwrap_or_default();
    // A branch is only taken for its pin's release, and may state any version.
    let release = pin.version.as_ref().filter(|_| pin.source.checkout.is_none());
    let expected = release.map(|it| it.leading(pin.component.readable)).unwrap_or_default();
    let changes = pin.source.changes().map(|it| format!(" {}", shell_word(&json!(it).to_string())));
    format!(
        "component {name} {origin} {} {} \"$({probe})\"{}",
        shell_word(&pinned),
        shell_word(&expected),
        changes.unwrap_or_default()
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
