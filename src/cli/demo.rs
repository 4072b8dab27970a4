use std::io::Write;
use std::path::PathBuf;

use super::shared::{Terminal, output};
use crate::app::answer::{self, Exit};
use crate::app::compare::comparison_report;
use crate::app::datasets;
use crate::app::demo::{Demo, PROFILE};
use crate::app::page::PAGE;
use crate::report::{Format, VerdictFormat, plan_overview, write_runs};
use crate::util::{Result, files, interrupt};

/// Show the whole job on this machine, with no Docker, Slurm, MPI or GPU
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put the files
    #[arg(short, long, value_name = "DIR", default_value = "fabricbench-demo")]
    output: PathBuf,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let demo = Demo::new(&arguments.output)?;
    interrupt::catch()?;

    writeln!(out, "1. The profile {PROFILE}, rendered as a Dockerfile\n")?;
    demo.render()?.iter().try_for_each(|line| writeln!(out, "   {line}"))?;

    writeln!(
        out,
        "\n2. An NVSHMEM sweep over NVLink and EFA, written as Slurm scripts and not submitted\n"
    )?;
    let planned = demo.plan_for_slurm()?;
    plan_overview(&planned.plan).write(out, Format::Table)?;
    writeln!(out, "{}", output::plan_line(&planned)?)?;

    writeln!(out, "\n3. A 3D FFT in two precisions, really run on this machine's CPU\n")?;
    out.flush()?;
    let measured = demo.run_here(&mut Terminal::default())?;
    write_runs(out, &measured, Format::Table)?;

    writeln!(out, "\n4. NVSHMEM perftests, recorded earlier on an H200 and not run here")?;
    writeln!(out, "   Two PEs shared the one GPU, so these figures say nothing of a link.\n")?;
    write_runs(out, &demo.recorded_table()?, Format::Table)?;

    writeln!(
        out,
        "\n5. The verdict on a recorded slowdown: shmem_put_bw with half its thread blocks\n"
    )?;
    let recorded = demo.recorded_slowdown()?;
    let both = Vec::from_iter(
        recorded.iter().map(|(name, sources)| datasets::of_image(name.clone(), sources, None)),
    );
    let (report, page) = (comparison_report(&both, None)?, files::shown(&demo.root).join(PAGE));
    report.write(out, VerdictFormat::Table, false, false)?;
    out.flush()?;
    output::save_page(&report, &page)?;

    writeln!(out, "\nThe files")?;
    let places = [
        ("Dockerfile", demo.image.join("Dockerfile")),
        ("Slurm scripts", demo.slurm_run.join("scripts")),
        ("FFT run", demo.local_run),
        ("recorded logs", demo.recorded),
        ("HTML report", page),
    ];
    places.iter().try_for_each(|(what, path)| writeln!(out, "  {what:<14} {}", path.display()))?;
    writeln!(out, "\nNext: `fabricbench init` writes a profile and a sweep for your own cluster.")?;
    Ok(answer::of_runs(&measured))
}
