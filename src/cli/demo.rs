use std::io::Write;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::driver::Terminal;
use super::inputs::{LogArguments, Source};
use super::{Outcome, answer, plan, sides};
use crate::analysis;
use crate::config::builtin::Kind;
use crate::config::yaml::Node;
use crate::config::{Error, Result, Written, files, interrupt};
use crate::image::Context;
use crate::investigate::Driver;
use crate::launch::{self, Ending};
use crate::report::{self, Findings, Format, VerdictFormat};
use crate::stack::Stack;
use crate::store::RunFolder;
use crate::sweep::{Overrides, Sweep};

const PROFILE: &str = "efa-2025-03";
const SLURM_SWEEP: &str = include_str!("../../samples/demo/nvshmem.yaml");
const LOCAL_SWEEP: &str = include_str!("../../samples/demo/fft.yaml");
/// A real slowdown: the same perftest with 32 thread blocks, and with 16.
static RECORDED: [(&str, Dir); 2] = [
    ("32-blocks", include_dir!("$CARGO_MANIFEST_DIR/samples/h200/repeats/shmem_put_bw.ctas32")),
    ("16-blocks", include_dir!("$CARGO_MANIFEST_DIR/samples/h200/repeats/shmem_put_bw.ctas16")),
];
const RECORDED_TABLE: (&str, &[u8]) =
    ("shmem_put_latency.log", include_bytes!("../../samples/h200/shmem_put_latency.2pe.log"));
/// Marks a folder as the demo's, so that the next demo may use it too.
const MARKER: &str = ".fabricbench-demo";
const PARTS: [&str; 4] = ["image", "nvshmem", "fft", "recorded"];

/// Show the whole job on this machine, with no Docker, Slurm, MPI or GPU
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put the files
    #[arg(short, long, value_name = "DIR", default_value = "fabricbench-demo")]
    output: PathBuf,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let root = files::absolute(&arguments.output);
    claim(&root)?;
    interrupt::catch()?;
    let [image, nvshmem, fft, recorded] = PARTS.map(|part| files::shown(&root).join(part));
    // An earlier demo's run is kept, like any run.
    let later = (2..).map(|number| fft.with_file_name(format!("fft-{number}")));
    let fft = [fft.clone()].into_iter().chain(later).find(|own| !own.exists()).unwrap_or_default();
    write_recorded(&root)?;

    writeln!(out, "1. The profile {PROFILE}, rendered as a Dockerfile\n")?;
    let (name, text) =
        Kind::Profile.all().into_iter().find(|(name, _)| *name == PROFILE).expect("it is built in");
    let context =
        Context::new(&Stack::read(&Node::built_in(name, text, &root)?, &[])?.checked(false)?)?;
    context.write(&image)?;
    for line in context.dockerfile.lines().skip(2).take_while(|line| line.len() > 1) {
        writeln!(out, "{}", line[1..].split(';').next().unwrap_or_default())?;
    }

    writeln!(
        out,
        "\n2. An NVSHMEM sweep over NVLink and EFA, written as Slurm scripts and not submitted\n"
    )?;
    let planned = write_sweep(SLURM_SWEEP, &root, &nvshmem)?;
    plan::overview(&planned.plan).write(out, Format::Table)?;
    writeln!(out, "{}", plan::describe(&planned.plan)?)?;

    writeln!(out, "\n3. A 3D FFT in two precisions, really run on this machine's CPU\n")?;
    out.flush()?;
    let (folder, ending) = Terminal::default().run(write_sweep(LOCAL_SWEEP, &root, &fft)?)?;
    if ending != Ending::Finished {
        return Err(Error::new("the FFT sweep stopped early")
            .hint(format!("see {}", folder.jobs().display())));
    }
    let measured = folder.results(&fft)?;
    report::write_runs(out, &measured, Format::Table)?;

    writeln!(out, "\n4. NVSHMEM perftests, recorded earlier on an H200 and not run here")?;
    writeln!(out, "   Two PEs shared the one GPU, so these figures say nothing of a link.\n")?;
    let latency = recorded.join(RECORDED_TABLE.0);
    report::write_runs(out, &read(&[latency])?[0][0].runs, Format::Table)?;

    writeln!(
        out,
        "\n5. The verdict on a recorded slowdown: shmem_put_bw with half its thread blocks\n"
    )?;
    let page = files::shown(&root).join(answer::PAGE);
    compare_recorded(&recorded, &page, out)?;

    writeln!(out, "\nThe files")?;
    let places = [
        ("Dockerfile", image.join("Dockerfile")),
        ("Slurm scripts", nvshmem.join("scripts")),
        ("FFT run", fft),
        ("recorded logs", recorded),
        ("HTML report", page),
    ];
    places.iter().try_for_each(|(what, path)| writeln!(out, "  {what:<14} {}", path.display()))?;
    writeln!(out, "\nNext: `fabricbench init` writes a profile and a sweep for your own cluster.")?;
    Ok(answer::of_runs(&measured))
}

fn read(paths: &[PathBuf]) -> Result<Vec<Vec<Source>>> {
    let (sources, errors) = LogArguments::default().read(paths)?;
    errors.into_iter().next().map_or(Ok(sources), Err)
}

fn write_recorded(root: &Path) -> Result<()> {
    let (mut written, folder) = (Written::open(root), Path::new("recorded"));
    for (name, logs) in &RECORDED {
        for log in logs.files() {
            written.write(&folder.join(name).join(log.path()), log.contents(), false)?;
        }
    }
    written.write(&folder.join(RECORDED_TABLE.0), RECORDED_TABLE.1, false)
}

fn compare_recorded(folder: &Path, page: &Path, out: &mut dyn Write) -> Result<()> {
    let sources = read(&RECORDED.each_ref().map(|(name, _)| folder.join(name)))?;
    let [base, new] =
        [0, 1].map(|at| sides::side(format!("{}, recorded", RECORDED[at].0), &sources[at], None));
    let comparisons = analysis::compare(&base, &[&new], None);
    let findings = Findings { sides: vec![&base, &new], comparisons, ..Findings::default() };
    findings.write(out, VerdictFormat::Table, false, false)?;
    out.flush()?;
    answer::write_page(&findings, page)
}

fn write_sweep(text: &str, root: &Path, folder: &Path) -> Result<RunFolder> {
    let sweep = Sweep::read(&Node::built_in("demo", text, root)?, &Overrides::default())?;
    launch::write(folder, sweep.plan()?, text, None)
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
