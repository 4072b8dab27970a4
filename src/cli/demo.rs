use std::io::Write;
use std::path::PathBuf;

use crate::analysis::assess::{Given, assess};
use crate::app::answer::{self, Exit};
use crate::app::compare::comparison_report;
use crate::app::demo::{Demo, FAILED_LOG, PROFILE, SLOW_LOG};
use crate::app::page::{PAGE, write_page};
use crate::app::{self, datasets};
use crate::report::{Format, Page, VerdictFormat, write_assessments, write_problems};
use crate::stack::find_instance;
use crate::util::{Result, files, interrupt, text};

/// Show a diagnosis, an assessment and a verdict, with no Docker, Slurm or GPU
///
/// It also writes a Dockerfile and Slurm scripts to look at, and runs a small FFT on this machine's CPU.
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to put the files
    #[arg(short, long, value_name = "DIR", default_value = "fabricbench-demo")]
    output: PathBuf,
}

const INSTANCE: &str = "p5.48xlarge";

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let demo = Demo::new(&arguments.output)?;
    interrupt::catch()?;
    let mut page = Page { out, format: Format::Table };
    let exit = show_a_run(&demo, &mut page)?;

    page.gap()?;
    page.heading("2. Why did it fail? A log that was recorded on an H200 without EFA")?;
    let failed = demo.single_log(FAILED_LOG)?;
    write_problems(page.out, &Vec::from_iter(&failed[0].runs), page.format)?;

    page.gap()?;
    page.heading("3. Is this result good? A made-up log of nccl-tests")?;
    page.gap()?;
    let slow = demo.single_log(SLOW_LOG)?;
    let (slow, instance) = (app::assess::datasets(&slow), find_instance(INSTANCE)?);
    let given = Given { instance: Some(&instance), ..Given::default() };
    let assessments = assess(&Vec::from_iter(&slow), given, app::assess::expectations()?);
    write_assessments(page.out, &assessments, page.format)?;

    page.gap()?;
    page.heading(
        "4. Did it regress? A perftest with half its thread blocks, recorded on one H200",
    )?;
    page.gap()?;
    let recorded = demo.recorded_slowdown()?;
    let both = Vec::from_iter(
        recorded.iter().map(|(name, sources)| datasets::of_image(name.clone(), sources, None)),
    );
    let (report, file) = (comparison_report(&both, None)?, files::shown(&demo.root).join(PAGE));
    report.write(page.out, VerdictFormat::Table, false, false)?;
    write_page(&report, &file)?;

    page.gap()?;
    page.paragraph(&format!(
        "The charts are in {}. For your own cluster, start with `fabricbench init`.",
        file.display()
    ))?;
    Ok(exit)
}

fn show_a_run(demo: &Demo, page: &mut Page) -> Result<Exit> {
    page.heading("1. What fabricbench writes and runs")?;
    page.gap()?;
    demo.render()?;
    let (planned, runs) = (demo.plan_for_slurm()?, demo.run_here()?);
    let passed = runs.iter().filter(|run| run.status().is_usable()).count();
    page.notes([
        format!("{}: the pinned stack {PROFILE}", demo.image.join("Dockerfile").display()),
        format!(
            "{}: {} of NVSHMEM for Slurm, not submitted",
            demo.slurm_run.join("scripts").display(),
            text::count(planned.plan.steps().count(), "step")
        ),
        format!(
            "{}: a 3D FFT, run just now on this CPU; {passed} of {} passed",
            demo.local_run.display(),
            text::count(runs.len(), "step")
        ),
    ])?;
    write_problems(page.out, &Vec::from_iter(&runs), page.format)?;
    Ok(answer::of_runs(&runs))
}
