//! The demo's files: a profile, two sweeps and some recorded logs.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::driver::Ending;
use super::execution::Execution;
use super::folders;
use super::inputs::{LogOptions, Source};
use super::request::built_in_sweep;
use crate::image::BuildContext;
use crate::model::Run;
use crate::stack::read_stack;
use crate::store::RunFolder;
use crate::util::builtin::FileKind;
use crate::util::{Error, Result, Written, files, yaml};

pub const PROFILE: &str = "efa-2025-03";

const SLURM_SWEEP: &str = include_str!("../../samples/demo/nvshmem.yaml");

const LOCAL_SWEEP: &str = include_str!("../../samples/demo/fft.yaml");

/// A real slowdown: the same perftest with 32 thread blocks, and with 16.
static RECORDED: [(&str, Dir); 2] = [
    ("32-blocks", include_dir!("$CARGO_MANIFEST_DIR/samples/h200/repeats/shmem_put_bw.ctas32")),
    ("16-blocks", include_dir!("$CARGO_MANIFEST_DIR/samples/h200/repeats/shmem_put_bw.ctas16")),
];

/// Paths under the demo's folder.
pub const FAILED_LOG: &str = "recorded/no-efa.log";
pub const SLOW_LOG: &str = "recorded/made-up-all_reduce.log";

const SINGLE_LOGS: [(&str, &[u8]); 3] = [
    (
        "recorded/shmem_put_latency.log",
        include_bytes!("../../samples/h200/shmem_put_latency.2pe.log"),
    ),
    (FAILED_LOG, include_bytes!("../../samples/h200/shmem_put_bw.noefa.2pe.log")),
    (SLOW_LOG, include_bytes!("../../samples/demo/all_reduce.log")),
];

/// Marks a folder as the demo's, so that the next demo may use it too.
const MARKER: &str = ".fabricbench-demo";

const PARTS: [&str; 4] = ["image", "nvshmem", "fft", "recorded"];

/// Where the demo puts each part, as the user would type it.
pub struct Demo {
    pub root: PathBuf,
    pub image: PathBuf,
    pub slurm_run: PathBuf,
    pub local_run: PathBuf,
    pub recorded: PathBuf,
}

impl Demo {
    /// Takes the folder for the demo, and writes the recorded logs into it.
    pub fn new(output: &Path) -> Result<Self> {
        let root = files::absolute(output);
        claim(&root)?;
        write_recorded(&root)?;
        let [image, slurm_run, first_run, recorded] =
            PARTS.map(|part| files::shown(&root).join(part));
        // An earlier demo's run is kept, like any run.
        let later = (2..).map(|number| first_run.with_file_name(format!("fft-{number}")));
        let local_run = [first_run.clone()].into_iter().chain(later).find(|path| !path.exists());
        Ok(Self { root, image, slurm_run, local_run: local_run.unwrap_or_default(), recorded })
    }

    /// Writes the build context.
    pub fn render(&self) -> Result<()> {
        let (name, text) = FileKind::Profile
            .all()
            .into_iter()
            .find(|(name, _)| *name == PROFILE)
            .expect("it is built in");
        let stack =
            read_stack(&yaml::parse_built_in(name, text, &self.root)?, &[])?.checked(false)?;
        BuildContext::new(&stack)?.write(&self.image).map(drop)
    }

    pub fn plan_for_slurm(&self) -> Result<RunFolder> {
        self.write_sweep(SLURM_SWEEP, &self.slurm_run)
    }

    pub fn run_here(&self) -> Result<Vec<Run>> {
        let folder = folders::prepare(self.write_sweep(LOCAL_SWEEP, &self.local_run)?)?;
        if Execution::default().follow(&folder, &mut |_| {})? != Ending::Finished {
            return Err(Error::new("the FFT sweep stopped early")
                .hint(format!("see {}", folder.jobs().display())));
        }
        folder.results(&self.local_run)
    }

    pub fn single_log(&self, path: &str) -> Result<Vec<Source>> {
        read(files::shown(&self.root).join(path))
    }

    /// The baseline and the slower candidate, each with its name.
    pub fn recorded_slowdown(&self) -> Result<Vec<(String, Vec<Source>)>> {
        RECORDED
            .iter()
            .map(|(name, _)| Ok(((*name).to_owned(), read(self.recorded.join(name))?)))
            .collect()
    }

    fn write_sweep(&self, text: &str, folder: &Path) -> Result<RunFolder> {
        folders::write(
            folder,
            built_in_sweep("demo", text, &self.root)?.plan()?,
            text.as_bytes(),
            None,
        )
    }
}

fn read(path: PathBuf) -> Result<Vec<Source>> {
    let mut inputs = LogOptions::default().list(&[path])?.read();
    inputs.errors.into_iter().next().map_or(Ok(inputs.sources.remove(0)), Err)
}

fn write_recorded(root: &Path) -> Result<()> {
    let (mut written, folder) = (Written::open(root), Path::new("recorded"));
    for (name, logs) in &RECORDED {
        for log in logs.files() {
            written.write(&folder.join(name).join(log.path()), log.contents(), false)?;
        }
    }
    SINGLE_LOGS.iter().try_for_each(|(path, log)| written.write(Path::new(path), log, false))
}

fn claim(root: &Path) -> Result<()> {
    let mut parts = PARTS.iter().map(|part| root.join(part));
    if let Some(part) = parts.find(|part| part.exists() && !root.join(MARKER).exists()) {
        return Err(Error::new(format!(
            "{} is there already, and is not the demo's",
            part.display()
        ))
        .hint("choose another folder with -o"));
    }
    files::write(&root.join(MARKER), "")
}
