//! Checks of this host and its cluster, each problem with its remedy.

mod findings;
mod gin;
mod probe;

use std::path::Path;

use self::probe::{plan_probe, run_probe};
use super::follow::Event;
use super::place::{self, Place};
use super::request::SweepRequest;
use super::selection::Selection;
use crate::backend::{self, Check, backend_of};
use crate::image::{self, Engine};
use crate::model::{Container, Image, ImageLocation, Plan};
use crate::stack::gin_rules;
use crate::sweep::{Overrides, load_cluster, load_sweep};
use crate::util::builtin::FileKind;
use crate::util::yaml::{self, Node};
use crate::util::{Error, Result, files};

/// For a cluster that is checked without a sweep: any test that runs on its GPUs.
const ANY_GPU_TEST: &str = "benchmarks: [{run: nccl/all_reduce}]";

/// What `doctor` checks.
pub struct DoctorTarget {
    plan: Plan,
    needs_builder: bool,
}

impl DoctorTarget {
    /// Either argument may be a sweep or a cluster file. With both, the second replaces the sweep's cluster.
    pub fn load(first: Option<&str>, second: Option<&str>, only: &Selection) -> Result<Self> {
        let open = |typed: &str| FileKind::Sweep.open(typed, Path::new("."));
        let root = match first.or(second) {
            Some(typed) => open(typed)?,
            None => yaml::parse_built_in("cluster", "", Path::new("."))?,
        };
        let cluster = first.and(second).map(open).transpose()?;
        if cluster.is_none() && root.get("benchmarks").is_none() {
            if !only.is_all() {
                return Err(Error::new("--only selects a sweep's tests, and no sweep is named")
                    .hint("name one, or leave the flag out"));
            }
            return Self::of_cluster(root);
        }
        let mut sweep = load_sweep(
            &root,
            &Overrides { cluster, ..Overrides::default() },
            &backend::launchers(),
        )?;
        // For `each-node`. The probe takes whichever nodes it gets.
        sweep.nodes = vec!["any".to_owned()];
        let plan = SweepRequest { only: only.clone(), ..SweepRequest::default() }.plan(&sweep)?;
        Ok(Self { needs_builder: plan.images.iter().any(|image| image.profile.is_some()), plan })
    }

    fn of_cluster(file: Node) -> Result<Self> {
        let (cluster, needs_builder) =
            (load_cluster(&file, &backend::launchers())?.cluster, file.is_empty());
        let sweep = yaml::parse_built_in("doctor", ANY_GPU_TEST, Path::new("."))?;
        let overrides = Overrides { cluster: Some(file), ..Overrides::default() };
        let mut plan = load_sweep(&sweep, &overrides, &backend::launchers())?.plan()?;
        plan.configurations.iter_mut().for_each(|test| test.command.clear());
        for job in &mut plan.jobs {
            job.tasks_per_node = 1;
            job.gpus_per_node = cluster.gpus_per_node.filter(|_| cluster.gres);
        }
        Ok(Self { plan: Plan { cluster, ..plan }, needs_builder })
    }

    pub fn is_local(&self) -> Result<bool> {
        Ok(!backend_of(&self.plan.cluster)?.capabilities().has_queue)
    }

    /// All that shows without a job.
    pub fn check_host(&self) -> Result<Vec<Check>> {
        let mut checks = if self.needs_builder { check_builder() } else { Vec::new() };
        let cluster = &self.plan.cluster;
        let has_apptainer = cluster.container == Container::Apptainer;
        checks.extend(
            has_apptainer.then(|| Check::installed("apptainer", "install it on every node")),
        );
        checks.extend(backend_of(cluster)?.doctor(cluster));
        let note = place::for_plan(&self.plan, &self.plan.jobs, Place::Best, false)?.note;
        checks.extend(
            note.map(|note| Check::new("allocation", Ok(format!("`run` would be {note}")))),
        );
        Ok(checks)
    }

    /// Checks `nodes` nodes, and each image on them, from a short run where `run_folder` would be.
    /// `of_host` are the checks so far.
    pub fn check_nodes(
        &self,
        nodes: u32,
        run_folder: &Path,
        of_host: &[Check],
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Vec<Check>> {
        let run_folder = files::absolute(run_folder);
        let place = run_folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&run_folder);
        let (mut sweep, has_queue) = (self.plan.clone(), !self.is_local()?);
        let has_problem = |subject: &str| {
            of_host.iter().any(|check| check.subject == subject && check.outcome.is_err())
        };
        let has_containers = !has_problem(sweep.cluster.container.into());
        let can_start = |at: &usize| match &sweep.images[*at].location {
            ImageLocation::Host => true,
            ImageLocation::File(path) => has_containers && path.is_file(),
            ImageLocation::Registry(_) => has_containers,
        };
        let mut started = Vec::from_iter((0..sweep.images.len()).filter(can_start));
        if started.is_empty() {
            // The hosts' own devices can still be checked.
            started.push(sweep.images.len());
            sweep.images.push(Image::default());
            for test in &mut sweep.configurations {
                (test.image, test.command, test.program) = (started[0], Vec::new(), None);
            }
        }
        let sweep = &sweep;
        let mut plan = plan_probe(sweep, &started, if has_queue { nodes } else { 1 });
        if !has_containers {
            plan.cluster.container = Container::None;
        }
        let probe = run_probe(plan.clone(), place, on_event)?;
        let has_failed = probe.steps.iter().any(|step| !step.run.status().is_usable());
        let is_mpi_suspect = has_failed && has_queue && plan.cluster.mpi != "none";
        plan.cluster.mpi = "none".to_owned();
        let without_mpi = is_mpi_suspect.then(|| run_probe(plan, place, on_event)).transpose()?;
        let mut checks = findings::of_hosts(without_mpi.as_ref().unwrap_or(&probe), sweep, place);
        if let Some(hosts) = findings::described_hosts(without_mpi.as_ref().unwrap_or(&probe)) {
            let requests = Vec::from_iter(sweep.configurations.iter().filter_map(|test| test.gin));
            checks.extend(gin::checks(gin_rules()?, hosts, &sweep.cluster, &requests));
        }
        for image in started {
            checks.extend(findings::of_image(
                image,
                &probe,
                without_mpi.as_ref(),
                sweep,
                has_queue,
            ));
        }
        Ok(checks)
    }
}

/// What building images needs.
fn check_builder() -> Vec<Check> {
    vec![
        Check::new("Docker", Engine::connect().map(|engine| engine.version)),
        Check::new("mksquashfs", image::check_mksquashfs()),
    ]
}
