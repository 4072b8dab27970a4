//! The shell words of a step that every back end shares: its container, and its variables.

use super::masks::Masks;
use crate::model::{Configuration, Container, ImageLocation, Launch, Plan};
use crate::util::{template, text};

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
/// Where apptainer's `--nv` puts libcuda. It names that folder in LD_LIBRARY_PATH, so whatever
/// replaces the variable must name it again.
const DRIVER_LIBRARIES: &str = "/.singularity.d/libs";

pub fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// They go inside the container, as pyxis lets an image's own variables win over the job's.
pub fn env_words(plan: &Plan, test: &Configuration, masks: &Masks) -> String {
    let has_apptainer = plan.cluster.container == Container::Apptainer
        && plan.images[test.image].location != ImageLocation::Host;
    let unset = test.unset.iter().map(|name| format!("-u {}", text::shell_word(name)));
    let set = test.variables().map(|(name, value)| {
        let has_driver = name == LIBRARY_PATH && has_apptainer;
        let end = if has_driver { format!(":{DRIVER_LIBRARIES}") } else { String::new() };
        match masks.reference(name) {
            Some(reference) => format!("{name}={reference}{end}"),
            None => text::shell_word(&format!("{name}={value}{end}")),
        }
    });
    let words = ["env".to_owned()].into_iter().chain(unset).chain(set);
    let rendezvous = (test.launch == Launch::Torchrun).then(|| rendezvous_words(test));
    Vec::from_iter(words.chain(rendezvous)).join(" ")
}

/// They set the variables that only the nodes can know, and then start the words after them.
fn rendezvous_words(test: &Configuration) -> String {
    let script = template::file("job/rendezvous.sh").expect("it is built in");
    let script = template::without_shellcheck_line(script);
    let [nodes, ranks] =
        [test.layout.nodes, test.layout.ranks_per_node].map(|count| count.to_string());
    let port = if test.env.contains_key(Launch::PORT_VARIABLE) { "set" } else { "any" };
    shell_words(&["sh", "-c", script, "rendezvous", &nodes, &ranks, port].map(String::from))
}

/// How apptainer names a test's image. None on the host.
pub fn apptainer_reference(plan: &Plan, test: &Configuration) -> Option<String> {
    let image = &plan.images[test.image];
    match (&image.location, image.pinned_name()) {
        (ImageLocation::Host, _) => None,
        (ImageLocation::File(path), _) => Some(path.display().to_string()),
        (_, Some((name, digest))) => Some(format!("docker://{name}@sha256:{digest}")),
        (ImageLocation::Registry(name), None) => Some(format!("docker://{name}")),
    }
}

/// The words that start a command in its image with apptainer, or none on the host. `image` is a
/// shell word in the place of the planned image.
pub fn apptainer_words(plan: &Plan, test: &Configuration, image: Option<&str>) -> String {
    let Some(reference) = apptainer_reference(plan, test) else { return String::new() };
    let (cluster, mounts) = (&plan.cluster, plan.mounts_of(test));
    let mut command = ["apptainer", "exec"].map(String::from).to_vec();
    command.extend(test.needs_gpus.then(|| "--nv".to_owned()));
    command.extend((!mounts.is_empty()).then(|| format!("--bind={}", mounts.join(","))));
    command.extend(cluster.container_flags.iter().cloned());
    let image = image.map_or_else(|| text::shell_word(&reference), str::to_owned);
    let start = format!("{} {image}", shell_words(&command));
    if !matches!(plan.images[test.image].location, ImageLocation::File(_)) {
        return start;
    }
    let load = load_environment(&Vec::from_iter(plan.passed_secrets()));
    format!("{start} sh -c {} -", text::shell_word(&load))
}

/// apptainer doesn't read the environment that enroot images keep in this file. The `kept`
/// variables win over the image's.
fn load_environment(kept: &[&str]) -> String {
    let kept = String::from_iter(kept.iter().map(|name| format!("{name}=*) ;; ")));
    format!(
        r#"[ ! -r /etc/environment ] || while IFS= read -r pair; do case $pair in {kept}{LIBRARY_PATH}=*) export "$pair:{DRIVER_LIBRARIES}";; [A-Za-z_]*=*) export "$pair";; esac; done </etc/environment; exec "$@""#
    )
}
