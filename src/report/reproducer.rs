//! The README of a reproducer's folder, which can be pasted into a bug report as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use super::tables::metric_heading;
use crate::analysis::Curve;
use crate::model::SizeRange;
use crate::util::text;

pub struct Readme {
    pub problems: Vec<ProblemEntry>,
    pub images: Vec<ImageEntry>,
    pub instance: Option<String>,
    /// Each with the different values that the nodes have.
    pub node_facts: Vec<(&'static str, String)>,
    pub time: jiff::Timestamp,
    pub has_queue: bool,
    pub has_whole_logs: bool,
    pub hides_hosts: bool,
}

pub struct ProblemEntry {
    /// Its file's name.
    pub script: String,
    pub line: String,
    pub figures: Option<Sheet>,
    /// The line of a log that shows its cause.
    pub quote: Option<String>,
    /// The titles of larger tests that show it too.
    pub larger: Vec<String>,
    pub hosts: String,
    pub sizes: Option<SizeRange>,
    /// Those that the script's caller must set, each with what it is for.
    pub variables: BTreeMap<String, String>,
}

pub struct ImageEntry {
    pub name: String,
    pub folder: String,
    pub pins: BTreeMap<String, String>,
    pub has_dockerfile: bool,
    /// What its folder lacks, as the end of a sentence.
    pub lack: Option<String>,
}

/// The medians of the baseline and the candidate at these sizes.
pub fn figures([baseline, candidate]: [&Curve; 2], sizes: Option<SizeRange>) -> Sheet {
    let heading = |role| format!("{role}: {}", metric_heading(&baseline.metric));
    let mut sheet = Sheet::new(&["size", &heading("baseline"), &heading("candidate"), "change"]);
    for (at, size) in baseline.sizes.iter().enumerate() {
        let is_wanted =
            sizes.zip(*size).is_none_or(|(sizes, size)| (sizes.first..=sizes.last).contains(&size));
        let Some(other) = candidate.position(*size).filter(|_| is_wanted) else { continue };
        let (before, after) = (baseline.spread(at).median, candidate.spread(other).median);
        let change = Cell::Figure(format!("{:+.0}%", 100.0 * (after / before - 1.0)));
        sheet.add(row![
            Cell::size(*size),
            Cell::significant(before),
            Cell::significant(after),
            change
        ]);
    }
    sheet
}

pub fn write_readme(out: &mut dyn Write, readme: &Readme) -> io::Result<()> {
    let mut page = Page { out, format: Format::Markdown };
    for (number, problem) in (1..).zip(&readme.problems) {
        write_problem(&mut page, number, problem, readme.has_queue)?;
    }
    page.heading("Software")?;
    write_pins(&mut page, &readme.images)?;
    page.heading("Nodes")?;
    let instance = readme.instance.iter().map(|name| format!("instance type: {name}"));
    let facts =
        readme.node_facts.iter().filter(|(key, _)| *key != "instance" || readme.instance.is_none());
    let facts = facts.map(|(key, values)| format!("{key}: {values}"));
    let time = readme.time.strftime("measured on %Y-%m-%d at %H:%M UTC").to_string();
    page.notes(instance.chain(facts).chain([time]))?;
    page.heading("This folder")?;
    page.notes(contents(readme))?;
    if let Some(image) = readme.images.iter().find(|image| image.has_dockerfile) {
        let build = format!(
            "docker build -t image {} && enroot import -o image.sqsh dockerd://image",
            image.folder
        );
        page.instruction("An image is built like this", Some(&build))?;
    }
    Ok(())
}

fn write_problem(
    page: &mut Page,
    number: usize,
    problem: &ProblemEntry,
    has_queue: bool,
) -> io::Result<()> {
    page.heading(&format!("{number}. {}", problem.line))?;
    if let Some(figures) = &problem.figures {
        page.paragraph("These are the medians of launches that took turns on the same nodes.")?;
        page.sheet(figures.clone())?;
    }
    if let Some(quote) = &problem.quote {
        page.instruction("The log says", Some(quote))?;
    }
    let hosts = Some(&problem.hosts).filter(|hosts| !hosts.is_empty());
    let larger = Some(problem.larger.join("; ")).filter(|larger| !larger.is_empty());
    let notes = [
        hosts.map(|hosts| format!("It ran on {hosts}.")),
        larger.map(|larger| format!("Larger tests show it too: {larger}.")),
        problem.sizes.map(|it| {
            format!(
                "The script measures only the sizes from {} to {}.",
                it.first.rounded(),
                it.last.rounded()
            )
        }),
    ];
    let needs = problem
        .variables
        .iter()
        .map(|(name, purpose)| format!("Export {name} first, for {purpose}."));
    page.notes(notes.into_iter().flatten().chain(needs))?;
    let command = format!(
        "{} {}",
        if has_queue { "sbatch" } else { "bash" },
        text::shell_word(&problem.script)
    );
    page.instruction("To see it again, run this in a copy of this folder", Some(&command))
}

fn write_pins(page: &mut Page, images: &[ImageEntry]) -> io::Result<()> {
    let components = BTreeSet::from_iter(images.iter().flat_map(|image| image.pins.keys()));
    if components.is_empty() {
        return page.paragraph("No versions were pinned. The logs name those that were loaded.");
    }
    let names = images.iter().map(|image| image.name.as_str());
    let mut sheet = Sheet::new(&Vec::from_iter(["component"].into_iter().chain(names)));
    for component in components {
        let pins = images.iter().map(|image| Cell::from(image.pins.get(component)));
        sheet.add([component.into()].into_iter().chain(pins));
    }
    page.sheet(sheet)
}

fn contents(readme: &Readme) -> Vec<String> {
    let logs = match readme.has_whole_logs {
        true => "logs/ has the logs of the launches above.",
        false => {
            "logs/ has the tables of the launches above, and not their logs, which may hold a secret."
        }
    };
    let hosts = if readme.hides_hosts {
        " Host names and private addresses have been replaced."
    } else {
        ""
    };
    let flags = if readme.has_queue {
        " sbatch's own flags, such as --partition, win over a script's."
    } else {
        ""
    };
    let mut notes = vec![
        format!("{logs} nodes.txt has what each node said of itself.{hosts}"),
        "A script's exit code covers only its launches' exit codes. A loss or a wrong value shows in what it prints.".to_owned(),
        format!(
            "BASELINE_IMAGE and CANDIDATE_IMAGE give a script other images, and REPEATS another number of launches.{flags}"
        ),
    ];
    for image in &readme.images {
        let has = format!(
            "{}/ has the Dockerfile of {}, with its pins and any lock file.",
            image.folder, image.name
        );
        notes.extend(image.has_dockerfile.then_some(has));
        notes.extend(image.lack.iter().map(|lack| format!("The image {} {lack}.", image.name)));
    }
    notes
}
