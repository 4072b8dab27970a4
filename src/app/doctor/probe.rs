//! The short run with which `doctor` looks at the nodes. It is planned, submitted and followed as a
//! sweep's run is, so whatever would stop the sweep stops it too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::app::follow::{Event, Follower};
use crate::app::place::{self, Place};
use crate::app::{Ending, folders};
use crate::backend::{Backend, backend_of};
use crate::model::{
    Configuration, GinRequest, Image, ImageLocation, Job, Labels, Launch, Layout, Placement, Plan,
    Run, Step, Trouble,
};
use crate::store::Hosts;
use crate::util::{Error, Result, WithContext, files, interrupt, template};

const NAME: &str = "fabricbench-doctor";
/// For the job to start. Cloud nodes take minutes to boot.
const NODE_WAIT: Duration = Duration::from_secs(900);
/// For each step. apptainer may have to pull its image first.
const STEP_SECONDS: u64 = 300;
/// These decide which programs and libraries a step finds.
const SEARCH_PATHS: [&str; 2] = ["PATH", "LD_LIBRARY_PATH"];
const DESCRIBE_HOST: &str = r#"say() { echo "host $(uname -n | cut -d . -f 1) $1 $2"; }
for program in enroot apptainer nvidia-container-cli; do say $program "$(command -v $program || echo none)"; done
say folder "$([ -e steps/probe-0.r1 ] && echo seen || echo none)"
index=0
for file; do say image$index "$([ -r "$file" ] && echo readable || echo none)"; index=$((index + 1)); done"#;

/// What one step of the probe found.
pub struct ProbeStep {
    /// A position among the sweep's images, or None for the step that looks at the hosts.
    pub image: Option<usize>,
    pub run: Run,
    pub hosts: Hosts,
}

pub struct Probe {
    pub steps: Vec<ProbeStep>,
    pub troubles: Vec<Trouble>,
    /// Why it has not run to its end.
    pub failure: Option<Error>,
}

/// A step on the hosts, and one in each `started` image for each search path that its tests have.
/// The hosts come last among the images.
pub fn plan_probe(sweep: &Plan, started: &[usize], nodes: u32) -> Plan {
    let placement = if nodes == 1 { Placement::IntraNode } else { Placement::InterNode };
    let needs_gpus = sweep.configurations.iter().any(|test| test.needs_gpus);
    let step =
        |image, script: &str, words: Vec<String>, env: &BTreeMap<String, String>| Configuration {
            id: String::new(),
            shown_id: None,
            benchmark: "custom/probe".to_owned(),
            image,
            layout: Layout { placement, nodes, ranks_per_node: 1 },
            variant: Labels::default(),
            env: env.clone(),
            unset: Vec::new(),
            added: Vec::new(),
            axes: Vec::new(),
            command: ["sh", "-c", script, NAME]
                .into_iter()
                .map(String::from)
                .chain(words)
                .collect(),
            last_size: None,
            timeout_seconds: STEP_SECONDS,
            needs_gpus,
            min_gpus: 0,
            metrics: Some(Vec::new()),
            threshold_percent: None,
            has_own_repeats: false,
            must_show_efa: false,
            gin: None,
            launch: Launch::Mpi,
            program: None,
        };
    let mut programs = IndexMap::<_, (_, BTreeSet<String>)>::new();
    for test in sweep.configurations.iter().filter(|test| started.contains(&test.image)) {
        let key = (test.image, SEARCH_PATHS.map(|name| test.env.get(name)));
        let (_, of_step) = programs.entry(key).or_insert((&test.env, BTreeSet::new()));
        of_step.extend(test.command.first().into_iter().chain(&test.program).cloned());
    }
    let file = |image: &Image| match &image.location {
        ImageLocation::File(path) => path.display().to_string(),
        _ => String::new(),
    };
    let files = sweep.images.iter().map(file).collect();
    let of_gin = template::file("job/describe-gin.sh").expect("it is built in");
    let script = format!("{DESCRIBE_HOST}\n{of_gin}");
    let mut configurations = vec![step(sweep.images.len(), &script, files, &BTreeMap::new())];
    let script = template::file("job/describe-container.sh").expect("it is built in");
    // An image gets the mounts of its tests that use GIN, but the probe has no back end to show.
    let gin_in = |image| {
        let tests = sweep.configurations.iter().filter(|test| test.image == image);
        let uses_gin = tests.filter_map(|test| test.gin).next();
        uses_gin.map(|request| GinRequest { must_show: false, ..request })
    };
    // Likewise for those that start as torchrun does.
    let launch_in = |image| {
        let tests = sweep.configurations.iter().filter(|test| test.image == image);
        tests.map(|test| test.launch).find(|launch| !launch.is_default()).unwrap_or_default()
    };
    configurations.extend(programs.into_iter().map(|((image, _), (env, programs))| {
        Configuration {
            gin: gin_in(image),
            launch: launch_in(image),
            ..step(image, script, Vec::from_iter(programs), env)
        }
    }));
    configurations.iter_mut().enumerate().for_each(|(at, step)| step.id = format!("probe-{at}"));
    let longest = sweep.cluster.time_limit_seconds.unwrap_or(u64::MAX);
    let job = Job {
        name: "probe".to_owned(),
        nodes,
        tasks_per_node: sweep.jobs.iter().map(|job| job.tasks_per_node).max().unwrap_or(1),
        gpus_per_node: sweep.jobs.iter().filter_map(|job| job.gpus_per_node).max(),
        time_limit_minutes: (STEP_SECONDS * configurations.len() as u64).min(longest).div_ceil(60),
        nodelist: Vec::new(),
        steps: (0..configurations.len())
            .map(|configuration| Step { configuration, repeat: 1 })
            .collect(),
        launch: None,
    };
    // Without its digest, an image that the nodes can't read doesn't stop the job.
    let images = sweep.images.iter().map(|image| match image.location {
        ImageLocation::File(_) => Image { digest: None, contents: None, ..image.clone() },
        _ => image.clone(),
    });
    Plan {
        name: NAME.to_owned(),
        images: images.chain([Image::default()]).collect(),
        configurations,
        jobs: vec![job],
        interim_checks: Vec::new(),
        extensions: Vec::new(),
        max_node_hours: None,
        ..sweep.clone()
    }
}

/// In a folder of its own within `place`, which it removes again. An error only after Ctrl-C, or if
/// that folder can't be made.
pub fn run_probe(plan: Plan, place: &Path, on_event: &mut dyn FnMut(Event)) -> Result<Probe> {
    let scratch = tempfile::Builder::new().prefix(".fabricbench-doctor-").tempdir_in(place);
    let scratch = scratch.context(format!("can't write to {}", place.display()))?;
    let folder = folders::write(scratch.path(), plan, b"", None)?;
    let allocation = place::choose(&folder, &folder.plan.jobs, Place::Best, false)?.allocation;
    let backend: &dyn Backend = match &allocation {
        Some(allocation) => &**allocation,
        None => backend_of(&folder.plan.cluster)?,
    };
    let follower = Follower::new(&folder, backend, on_event)?;
    let ending = follower.waiting_until(Instant::now() + NODE_WAIT).follow(false);
    if ending.as_ref().is_ok_and(|ending| *ending != Ending::Finished) {
        folders::cancel(&folder, backend)?;
    }
    interrupt::check()?;
    let failure = match ending {
        Ok(Ending::Finished) => None,
        Ok(Ending::Detached { .. }) => Some(
            Error::new(format!("it got no nodes within {} minutes", NODE_WAIT.as_secs() / 60))
                .hint("check with `sinfo` that nodes are free, or can be started"),
        ),
        Ok(_) => Some(Error::new("it did not run to its end").hint("see the warnings above")),
        Err(error) => Some(error),
    };
    let host = folder.plan.images.len() - 1;
    let read = |run: Run| {
        let step = run.step.as_ref().filter(|_| !run.is_pending() && !run.is_retried())?;
        let image = folder.plan.configurations[step.configuration].image;
        let hosts =
            Hosts::parse(&String::from_utf8_lossy(&std::fs::read(step.log.as_ref()?).ok()?));
        Some(ProbeStep { image: Some(image).filter(|image| *image != host), hosts, run })
    };
    let steps = folder.results(files::shown(folder.root()))?.into_iter().filter_map(read).collect();
    Ok(Probe { steps, troubles: folder.job_records()?.troubles(), failure })
}
