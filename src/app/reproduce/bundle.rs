//! Putting the folder together: a script and the logs for each problem, the images' recipes, and the README.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::columns::Columns;
use super::host_names::HostNames;
use super::images::ImageFiles;
use super::problems::Problem;
use super::script::{Script, ScriptRequest};
use super::scrub::Scrubber;
use crate::backend::backend_of;
use crate::model::{Plan, Run, SlurmKey};
use crate::report::reproducer::{self, ImageEntry, ProblemEntry, Readme};
use crate::report::{self, Format, Report};
use crate::store::{Hosts, RunFolder};
use crate::util::{Error, Result, files, host_list, names, text};

/// Of each image, for one problem.
const MAX_LOGS: usize = 5;

pub struct BundleOptions {
    pub hides_hosts: bool,
    /// The variables whose values are no secrets.
    pub shown: Vec<String>,
    /// Whether this shell has the values of `pass_env` that the run had.
    pub trusts_shell: bool,
}

pub struct Bundle {
    files: BTreeMap<PathBuf, Vec<u8>>,
    pub readme: Readme,
    /// Each host's stand-in. It is for the sender alone, and not in the folder.
    pub stand_ins: BTreeMap<String, String>,
}

struct Collector<'a> {
    folder: &'a RunFolder,
    /// As the scripts are to have it.
    plan: Plan,
    options: &'a BundleOptions,
    scrubber: Scrubber,
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// The lines that the nodes gave of themselves.
    node_facts: BTreeSet<String>,
}

impl Bundle {
    /// None if the report has no regression and no failure.
    pub fn collect(
        folder: &RunFolder,
        report: &Report,
        options: &BundleOptions,
    ) -> Result<Option<Self>> {
        let problems = Problem::all_of(report);
        if problems.is_empty() {
            return Ok(None);
        }
        let mut collector = Collector::new(folder, report, options)?;
        let entries =
            (1..).zip(&problems).map(|(number, problem)| collector.add_problem(number, problem));
        let entries = entries.collect::<Result<_>>()?;
        let images = problems.iter().flat_map(|problem| &problem.images);
        let images = BTreeMap::from_iter(images.map(|image| (image.test.image, image.name)));
        let images = images.into_iter().map(|(at, name)| collector.add_image(at, name));
        let images = images.collect::<Result<_>>()?;

        let Collector { scrubber, mut files, node_facts, .. } = collector;
        let node_facts = String::from_iter(node_facts.into_iter().map(|line| line + "\n"));
        let hosts = Hosts::parse(&node_facts);
        let facts = ["instance", "driver", "kernel", "efa-module", "efa-devices", "gpus"];
        let readme = Readme {
            problems: entries,
            images,
            instance: folder.plan.cluster.instance.as_ref().map(|instance| instance.name.clone()),
            node_facts: facts
                .into_iter()
                .filter_map(|key| Some((key, hosts.distinct(key)?)))
                .collect(),
            time: folder.provenance().time,
            has_queue: backend_of(&folder.plan.cluster)?.capabilities().has_queue,
            has_whole_logs: scrubber.knows_all_secrets,
            hides_hosts: options.hides_hosts,
        };
        files.insert("nodes.txt".into(), node_facts.into_bytes());
        let mut text = Vec::new();
        reproducer::write_readme(&mut text, &readme)?;
        files.insert("README.md".into(), text);
        Ok(Some(Self {
            files,
            readme,
            stand_ins: scrubber.hosts.map(|it| it.names).unwrap_or_default(),
        }))
    }

    pub fn check_free(root: &Path) -> Result<()> {
        if root.is_file() || !files::names_in(root)?.is_empty() {
            return Err(Error::new(format!(
                "{} is there already, and is not an empty folder",
                root.display()
            ))
            .hint("choose a new folder with -o"));
        }
        Ok(())
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(path, contents)| match contents.starts_with(b"#!") {
            true => files::write_executable(&root.join(path), contents),
            false => files::write(&root.join(path), contents),
        })
    }
}

impl<'a> Collector<'a> {
    fn new(folder: &'a RunFolder, report: &Report, options: &'a BundleOptions) -> Result<Self> {
        let (mut plan, mut hosts) = (folder.plan.clone(), None);
        if options.hides_hosts {
            let cases = report.gated.iter().flat_map(|dataset| &dataset.cases);
            let runs = cases.flat_map(|case| case.usable.iter().chain(&case.failed));
            let mut known = BTreeSet::from_iter(
                runs.flat_map(|run| run.hosts().into_iter().chain(run.facts.hosts.clone())),
            );
            for key in [SlurmKey::Nodelist, SlurmKey::Exclude] {
                known.extend(
                    plan.cluster
                        .slurm
                        .values
                        .remove(&key)
                        .iter()
                        .flat_map(|list| host_list::expand(list)),
                );
            }
            known.insert(rustix::system::uname().nodename().to_string_lossy().into_owned());
            hosts = Some(HostNames::new(known)?);
        }
        let scrubber = Scrubber::new(&plan, &options.shown, options.trusts_shell, hosts)?;
        let cluster = &mut plan.cluster;
        for flag in cluster.launcher_flags.iter_mut().chain(&mut cluster.slurm.other_flags) {
            *flag = scrubber.without_addresses(flag);
        }
        Ok(Self {
            folder,
            plan,
            options,
            scrubber,
            files: BTreeMap::new(),
            node_facts: BTreeSet::new(),
        })
    }

    fn add_problem(&mut self, number: usize, problem: &Problem) -> Result<ProblemEntry> {
        let test = problem.test();
        let program = names::slug(test.benchmark.rsplit('/').next().unwrap_or_default());
        let name = format!("{number}-{}-{program}-{}n", problem.kind, test.layout.nodes);
        let mut hosts = BTreeSet::new();
        for image in &problem.images {
            for (count, run) in (1..).zip(image.launches().take(MAX_LOGS)) {
                let failed = if run.status().is_usable() { "" } else { ".failed" };
                let stem =
                    format!("logs/{name}/{}.{count}{failed}", self.folder_name(image.test.image));
                self.add_log(&stem, run)?;
                hosts.extend(run.hosts().iter().map(|host| self.scrubber.without_hosts(host)));
            }
        }
        let columns = problem.slowdown.as_ref().and_then(|slowdown| {
            let run = problem.images[0].case.usable.first()?;
            Columns::find(&self.folder.log_of(run).ok()??, run, slowdown.curves[0])
        });
        let line = self.scrubber.without_addresses(&problem.line);
        let (plan, shown, scrubber) = (&self.plan, &self.options.shown, &self.scrubber);
        let script = Script::of(
            problem,
            &ScriptRequest { plan, name: &name, line: &line, columns, shown, scrubber },
        )?;
        let file = format!("{name}.{}", backend_of(&plan.cluster)?.extension());
        self.files.insert(file.clone().into(), script.text.into_bytes());
        let failed = problem.images.iter().flat_map(|image| &image.case.failed);
        let quote =
            failed.flat_map(|run| &run.findings).find_map(|finding| finding.excerpt.as_ref());
        Ok(ProblemEntry {
            script: file,
            line,
            figures: problem.slowdown.as_ref().map(|it| reproducer::figures(it.curves, it.sizes)),
            quote: quote.map(|quote| self.scrubber.log(quote)),
            larger: problem
                .larger
                .iter()
                .map(|title| self.scrubber.without_addresses(title))
                .collect(),
            hosts: host_list::compress(&hosts),
            sizes: script.sizes,
            variables: script.variables,
        })
    }

    fn add_log(&mut self, stem: &str, run: &Run) -> Result<()> {
        let (file, text) = match self.folder.log_of(run)? {
            Some(log) if self.scrubber.knows_all_secrets => (format!("{stem}.log"), log),
            _ => {
                let (mut table, source) = (Vec::new(), text::shorten(stem, 200));
                report::write_runs(&mut table, &[Run { source, ..run.clone() }], Format::Table)?;
                (format!("{stem}.txt"), String::from_utf8_lossy(&table).into_owned())
            }
        };
        self.files.insert(file.into(), self.scrubber.log(&text).into_bytes());
        let described = self.folder.description_of_hosts(run)?.unwrap_or_default();
        let lines = described
            .lines()
            .filter(|line| line.starts_with("host ") && !line.contains(" counter:"));
        self.node_facts.extend(lines.map(|line| self.scrubber.without_hosts(line)));
        Ok(())
    }

    /// Two images' names can differ only in what a file's name leaves out.
    fn folder_name(&self, image: usize) -> String {
        let slug = |at: usize| {
            names::slug_in_any_script(self.plan.images[at].name.as_deref().unwrap_or("host"))
        };
        let is_taken = slug(image).is_empty() || (0..image).any(|other| slug(other) == slug(image));
        if is_taken { format!("image-{}", image + 1) } else { slug(image) }
    }

    fn add_image(&mut self, at: usize, name: &str) -> Result<ImageEntry> {
        let image = &self.folder.plan.images[at];
        let ImageFiles { files, lack } = ImageFiles::of(image, &self.options.shown)?;
        let folder = format!("images/{}", self.folder_name(at));
        let has_dockerfile = files.iter().any(|(path, _)| path == Path::new("Dockerfile"));
        self.files.extend(
            files.into_iter().map(|(path, contents)| (Path::new(&folder).join(path), contents)),
        );
        let pins = image.software.pins().map(|(name, pin)| (name.clone(), pin)).collect();
        Ok(ImageEntry { name: name.to_owned(), folder, pins, has_dockerfile, lack })
    }
}
