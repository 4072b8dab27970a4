//! A sweep as the command line asks for it.

use std::path::{Path, PathBuf};

use super::driver::Driver;
use super::each_node::find_nodes;
use super::images::{all_unbuilt, build_stale};
use crate::backend;
use crate::sweep::{Overrides, Repeats, Sweep, load_sweep};
use crate::util::builtin::FileKind;
use crate::util::{Result, files, text, yaml};

#[derive(Clone, Default, PartialEq)]
pub struct SweepRequest {
    /// A path or a built-in name.
    pub sweep: String,
    pub output: Option<PathBuf>,
    pub cluster: Option<PathBuf>,
    /// Each with its name, if it is given one.
    pub images: Vec<(Option<String>, String)>,
    pub repeats: Option<Repeats>,
}

impl SweepRequest {
    pub fn has_options(&self) -> bool {
        *self != Self { sweep: self.sweep.clone(), ..Self::default() }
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
        let unbuilt = all_unbuilt(&sweep.images)?;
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
