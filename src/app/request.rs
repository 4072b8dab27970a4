//! A sweep as the command line asks for it.

use std::path::{Path, PathBuf};

use super::driver::Driver;
use super::each_node::find_nodes;
use super::images::{all_unbuilt, build_stale};
use super::selection::Selection;
use crate::backend;
use crate::model::{NodeHours, Plan, RunLabels};
use crate::store::RunFolder;
use crate::sweep::{Overrides, Repeats, Sweep, load_sweep};
use crate::util::builtin::FileKind;
use crate::util::{Result, files, names, text, yaml};

#[derive(Clone, Default)]
pub struct SweepRequest {
    /// A path or a built-in name.
    pub sweep: String,
    pub output: Option<PathBuf>,
    pub cluster: Option<PathBuf>,
    /// Each with its name, if it is given one.
    pub images: Vec<(Option<String>, String)>,
    pub repeats: Option<Repeats>,
    pub only: Selection,
    pub labels: RunLabels,
    pub max_node_hours: Option<NodeHours>,
}

impl SweepRequest {
    /// Whether it asks for what only a new run can have.
    pub fn is_for_new_run(&self) -> bool {
        self.output.is_some() || self.cluster.is_some() || !self.images.is_empty()
    }

    /// Whether it names a run folder, and not a sweep.
    pub fn names_folder(&self) -> bool {
        let is_built_in = FileKind::Sweep.all().iter().any(|(name, _)| *name == self.sweep);
        let path = Path::new(&self.sweep);
        RunFolder::is_at(path) || path.is_dir() && !is_built_in
    }

    pub fn plan(&self, sweep: &Sweep) -> Result<Plan> {
        self.complete(sweep.plan()?)
    }

    /// With its labels and its budget, and with only the selected tests.
    pub fn complete(&self, mut plan: Plan) -> Result<Plan> {
        plan.labels = self.labels.clone();
        plan.max_node_hours = self.max_node_hours.or(plan.max_node_hours);
        let selected = self.only.in_plan(&plan)?;
        if !selected.contains(&false) {
            return Ok(plan);
        }
        // Under the sweep's own name, a look at one test would pass for the sweep's latest run.
        let only = self.only.typed().join(" ").replace('*', "all");
        let name = format!("{}-only-{}", plan.name, text::shorten(&only, 40));
        Ok(Plan { name: names::slug_in_any_script(&name), ..plan.narrowed(|at| selected[at])? })
    }

    pub fn load(&self) -> Result<Sweep> {
        let cluster = self.cluster.as_deref().map(yaml::read_file).transpose()?;
        let overrides = Overrides { cluster, images: self.images.clone(), repeats: self.repeats };
        let file = FileKind::Sweep.open(&self.sweep, Path::new("."))?;
        let mut sweep = load_sweep(&file, &overrides, &backend::launchers())?;
        find_nodes(&mut sweep)?;
        Ok(sweep)
    }

    /// Builds the images that `sweep` lacks. It is then read again, for what those turn out to hold.
    pub fn with_built_images(&self, sweep: Sweep, driver: &mut dyn Driver) -> Result<Sweep> {
        let unbuilt = all_unbuilt(&self.plan(&sweep)?.images)?;
        if unbuilt.is_empty() {
            return Ok(sweep);
        }
        build_stale(&unbuilt, driver)?;
        self.load()
    }

    /// What runs this sweep again, from anywhere, in a new folder.
    pub fn command(&self) -> String {
        let cluster = self.cluster.iter().map(|file| ("--cluster", file.display().to_string()));
        let typed = |(name, image): &(Option<String>, String)| {
            name.iter().fold(image.clone(), |image, name| format!("{name}={image}"))
        };
        let images = self.images.iter().map(|image| ("--image", typed(image)));
        let repeats = self.repeats.map(|repeats| ("--repeats", repeats.to_string()));
        let flags = cluster
            .chain(images)
            .chain(repeats)
            .chain(self.only.typed().iter().map(|typed| ("--only", typed.clone())))
            .chain(self.max_node_hours.map(|hours| ("--max-node-hours", hours.to_string())))
            .map(|(flag, value)| format!(" {flag} {}", text::shell_word(&value)));
        let here = text::shell_word(&files::absolute(Path::new(".")).to_string_lossy());
        format!(
            "cd {here} && fabricbench run {}{}",
            text::shell_word(&self.sweep),
            String::from_iter(flags)
        )
    }
}

/// A sweep that is compiled in, with its relative paths from `folder`.
pub fn built_in_sweep(name: &str, text: &str, folder: &Path) -> Result<Sweep> {
    load_sweep(
        &yaml::parse_built_in(name, text, folder)?,
        &Overrides::default(),
        &backend::launchers(),
    )
}
