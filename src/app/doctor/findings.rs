//! From what the probe's steps printed to checks, against what the sweep's tests need.

use std::collections::BTreeSet;
use std::path::Path;

use super::probe::{Probe, ProbeStep};
use crate::backend::Check;
use crate::model::{Configuration, Container, ImageLocation, Plan, TroubleCause};
use crate::stack::check_driver;
use crate::store::Hosts;
use crate::util::{Error, Result, Version, text};

/// In MiB for each rank. A CUDA context with NCCL's host buffers takes most of the first.
const MIN_MEMORY_WITH_GPU: u32 = 1024;
const MIN_MEMORY: u32 = 256;

/// What the hosts say of `key`, or each host for which `holds` doesn't.
fn expect(hosts: &Hosts, key: &str, holds: impl Fn(&str) -> bool, remedy: &str) -> Result<String> {
    let wrong = hosts.values(key).filter(|(_, value)| !holds(value));
    let wrong = Vec::from_iter(wrong.map(|(host, value)| format!("{host}: {value}")));
    match hosts.values(key).next() {
        None => Err(Error::new("no node said").hint(remedy)),
        Some(_) if wrong.is_empty() => Ok(hosts.distinct(key).unwrap_or_default()),
        Some(_) => Err(Error::new(wrong.join(", ")).hint(remedy)),
    }
}

fn is_some(value: &str) -> bool {
    value != "none"
}

fn at_least(min: u32) -> impl Fn(&str) -> bool {
    move |count| count.parse().is_ok_and(|count: u32| count >= min)
}

/// Whether the job ran, whether its nodes saw `place`, and what they have outside any image.
pub fn of_hosts(probe: &Probe, sweep: &Plan, place: &Path) -> Vec<Check> {
    let on_hosts = probe.steps.iter().find(|step| step.image.is_none());
    let lacks_folder = probe.troubles.iter().any(|trouble| trouble.cause == TroubleCause::NoFolder);
    let mut checks = Vec::new();
    let unseen = |which: &str| {
        Error::new(format!("{which} can't see or write to {}", place.display())).hint(
            "work on a file system that every node mounts, or put the run folder on one with -o",
        )
    };
    let is_seen = |step: &ProbeStep| {
        let blind = step.hosts.values("folder").filter(|(_, state)| !is_some(state));
        match &Vec::from_iter(blind.map(|(host, _)| host))[..] {
            [] => Ok(place.display().to_string()),
            blind => Err(unseen(&blind.join(", "))),
        }
    };
    let outcome = on_hosts.map(is_seen).or(lacks_folder.then(|| Err(unseen("the nodes"))));
    checks.extend(outcome.map(|outcome| Check::new("run folder", outcome)));
    let names = |step: &ProbeStep| {
        Vec::from_iter(step.hosts.values("enroot").map(|(host, _)| host)).join(", ")
    };
    checks.push(Check::new(
        "probe job",
        match (&probe.failure, on_hosts) {
            (None, Some(step)) => started(step).map(|_| names(step)),
            (failure, _) => Err(failure.clone().unwrap_or_else(|| {
                Error::new("it left no log")
                    .hint("check that the nodes can write to the folder that -o names")
            })),
        },
    ));
    for trouble in probe.troubles.iter().filter(|_| on_hosts.is_some()) {
        let problem = Error::new(trouble.cause.description())
            .hint("add it to `exclude`, and tell the cluster's owner");
        checks.extend(
            trouble
                .nodes
                .iter()
                .map(|node| Check::new(&format!("node {node}"), Err(problem.clone()))),
        );
    }
    let Some(hosts) = described_hosts(probe) else { return checks };
    let needs_gpus = sweep.configurations.iter().any(|test| test.needs_gpus);
    let programs: &[_] = match sweep.cluster.container {
        Container::Pyxis if needs_gpus => &["enroot", "nvidia-container-cli"],
        Container::Pyxis => &["enroot"],
        Container::Apptainer => &["apptainer"],
        Container::None => &[],
    };
    for program in programs {
        let found = expect(hosts, program, is_some, "install it on every node");
        checks.push(Check::new(&format!("{program} on the nodes"), found));
    }
    for (at, image) in sweep.images.iter().enumerate() {
        if let ImageLocation::File(path) = &image.location {
            let remedy = "build the image, on a file system that every node mounts";
            checks.push(Check::new(
                &path.display().to_string(),
                expect(hosts, &format!("image{at}"), is_some, remedy),
            ));
        }
    }
    checks
}

/// None if the step that looks at the hosts did not run.
pub fn described_hosts(probe: &Probe) -> Option<&Hosts> {
    let step = probe.steps.iter().find(|step| step.image.is_none())?;
    started(step).is_ok().then_some(&step.hosts)
}

fn started(step: &ProbeStep) -> Result<String> {
    let Some(finding) = step.run.findings.first().filter(|_| !step.run.status().is_usable()) else {
        return Ok("starts".to_owned());
    };
    // The probe's folder will be gone, and its log with it.
    let log = step.run.step.iter().flat_map(|step| &step.end_of_log).flat_map(|log| log.lines());
    Err(Error::new(&finding.cause).excerpt(log).hint(finding.remedy.as_deref().unwrap_or_default()))
}

/// `without_mpi` is a second probe, made if an image did not start in the first.
pub fn of_image(
    at: usize,
    probe: &Probe,
    without_mpi: Option<&Probe>,
    sweep: &Plan,
    has_queue: bool,
) -> Vec<Check> {
    let is_of_image = |step: &&ProbeStep| step.image == Some(at);
    let plain = without_mpi.filter(|second| second.failure.is_none()).unwrap_or(probe);
    let steps = Vec::from_iter(plain.steps.iter().filter(is_of_image));
    let Some(first) = steps.first() else { return Vec::new() };
    let (image, cluster) = (&sweep.images[at], &sweep.cluster);
    let mut checks = Vec::new();
    if image.location != ImageLocation::Host || started(first).is_err() {
        checks.push(("start".to_owned(), started(first)));
    }
    if started(first).is_ok() {
        let with_mpi = probe.steps.iter().find(is_of_image);
        if let Some(step) = with_mpi.filter(|_| has_queue && cluster.mpi != "none") {
            let remedy =
                "Slurm gave the ranks no PMI variables: check `mpi` against `srun --mpi=list`";
            let has_ranks =
                || expect(&step.hosts, "rank", is_some, remedy).map(|_| "starts".to_owned());
            checks.push((
                format!("start under --mpi={}", cluster.mpi),
                started(step).and_then(|_| has_ranks()),
            ));
        }
        let tests = Vec::from_iter(sweep.configurations.iter().filter(|test| test.image == at));
        let inside = of_devices(&first.hosts, &tests, sweep, at)
            .into_iter()
            .chain(of_programs(&steps, &tests));
        checks.extend(inside.map(|(subject, outcome)| (subject.to_owned(), outcome)));
    }
    let within =
        image.name.as_ref().map(|name| format!("{}: ", text::printable(name))).unwrap_or_default();
    checks
        .into_iter()
        .map(|(subject, outcome)| Check::new(&format!("{within}{subject}"), outcome))
        .collect()
}

fn of_programs(
    steps: &[&ProbeStep],
    tests: &[&Configuration],
) -> Option<(&'static str, Result<String>)> {
    let remedy =
        "use an image that has them, or say where they are under `paths`, or in LD_LIBRARY_PATH";
    let has_all = |step: &&ProbeStep| {
        expect(&step.hosts, "missing", |names| !is_some(names), remedy).map(drop)
    };
    let outcome = steps.iter().try_for_each(has_all).map_err(|error| error.context("not found"));
    let has_programs = tests.iter().any(|test| !test.command.is_empty());
    has_programs
        .then(|| ("programs", outcome.map(|()| "all there, with their libraries".to_owned())))
}

fn of_devices(
    hosts: &Hosts,
    tests: &[&Configuration],
    sweep: &Plan,
    image: usize,
) -> Vec<(&'static str, Result<String>)> {
    let (cluster, mut checks) = (&sweep.cluster, Vec::new());
    let on_gpus = tests.iter().filter(|test| test.needs_gpus);
    if let Some(used) = on_gpus.map(|test| test.min_gpus.max(1)).max() {
        let gpus = cluster.gpus_per_node.unwrap_or(used);
        let remedy = format!(
            "each node needs {gpus}; check the NVIDIA driver with nvidia-smi, `instance`, and that the container gets the GPUs"
        );
        checks.push(("GPUs", expect(hosts, "gpus", at_least(gpus), &remedy)));
        let remedy = "install NVIDIA's driver on the host; under pyxis the image needs NVIDIA_VISIBLE_DEVICES=all and NVIDIA_DRIVER_CAPABILITIES=compute,utility";
        checks.push(("libcuda", expect(hosts, "libcuda", is_some, remedy)));
        checks.push(("driver", suits_cuda(hosts, sweep, image)));
    }
    if cluster.efa {
        let efas = cluster.instance.as_ref().map_or(1, |instance| instance.efa_devices);
        let remedy = format!(
            "each node needs {efas}; enable every EFA interface in the launch template, load the efa module, and let the container see /dev/infiniband"
        );
        checks.push(("EFA devices", expect(hosts, "efa-devices", at_least(efas), &remedy)));
        let remedy = "NVSHMEM and GIN need it on EFA: install GDRCopy's kernel module on the host";
        checks.push(("gdrdrv", expect(hosts, "gdrdrv", is_some, remedy)));
        let remedy = "it must be unlimited, and not a number of bytes; set LimitMEMLOCK=infinity for slurmd, and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf";
        checks.push((
            "memlock limit",
            expect(hosts, "memlock", |limit| limit == "unlimited", remedy),
        ));
    }
    let need = |test: &&Configuration| {
        test.layout.ranks_per_node * if test.needs_gpus { MIN_MEMORY_WITH_GPU } else { MIN_MEMORY }
    };
    let memory = tests.iter().map(need).max().unwrap_or(MIN_MEMORY);
    let remedy =
        format!("each node needs {memory} MiB or more; ask for it with --mem in `sbatch_flags`");
    checks.push(("memory (MiB)", expect(hosts, "memory", at_least(memory), &remedy)));
    checks
}

fn suits_cuda(hosts: &Hosts, sweep: &Plan, image: usize) -> Result<String> {
    let is_version = |driver: &str| driver.parse::<Version>().is_ok();
    let drivers = expect(hosts, "driver", is_version, "install and load the NVIDIA driver")?;
    let declared = sweep.images[image].software.versions.get("cuda").cloned();
    let cuda = declared.or_else(|| hosts.values("cuda").next()?.1.parse().ok());
    let mut warnings = BTreeSet::new();
    for (host, driver) in hosts.values("driver") {
        let checked =
            check_driver(&driver.parse()?, cuda.as_ref(), sweep.cluster.instance.as_ref());
        warnings.extend(checked.map_err(|error| error.context(format!("{host} has {driver}")))?);
    }
    let found = match cuda {
        Some(cuda) => format!("{drivers}, which runs CUDA {cuda}"),
        None => format!("{drivers}; give `cuda` under `versions` to have it compared with that"),
    };
    Ok(warnings.iter().fold(found, |found, warning| format!("{found}; {warning}")))
}
