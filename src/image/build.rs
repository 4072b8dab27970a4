//! Building a stack's image with BuildKit, and converting it.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::path::{Path, PathBuf};

use bollard::models::{BuildInfo, BuildInfoAux};
use bollard::query_parameters::{BuildImageOptions, BuilderVersion};
use serde::Deserialize;

use super::context::BuildContext;
use super::engine::Engine;
use super::freshness::Freshness;
use super::squash::{self, Converter};
use crate::stack::Stack;
use crate::util::{Error, Result, builtin, files, text};

/// How much of a failed step's output is searched for a known cause, and how much is shown.
const KEPT_LINES: usize = 200;
const SHOWN_LINES: usize = 15;
/// Starts each of the engine's own lines in a build's log, and so the log itself.
const STEP_MARK: &str = "=> ";

#[derive(Default)]
pub struct BuildOptions {
    /// The image's name in Docker, instead of `fabricbench:TAG`.
    pub tag: Option<String>,
    pub network: Option<String>,
    pub no_cache: bool,
    /// Compiler processes for each component.
    pub jobs: Option<u32>,
    pub converter: Converter,
}

pub enum BuildProgress<'a> {
    /// A step began, or was found in the cache.
    Step {
        stage: &'a str,
        instruction: &'a str,
        is_cached: bool,
    },
    Output {
        stage: &'a str,
        line: &'a str,
    },
    StepDone {
        stage: &'a str,
    },
    /// Bytes of the image that have been converted.
    Converted(u64),
}

pub struct Built {
    pub image: String,
    pub log: PathBuf,
    pub was_up_to_date: bool,
}

pub fn build(
    stack: &Stack,
    output: &Path,
    options: &BuildOptions,
    on_progress: &mut dyn FnMut(BuildProgress),
) -> Result<Built> {
    let engine = Engine::connect()?;
    let base_id = base_id(&engine, stack)?;
    let image = options.tag.clone().unwrap_or_else(|| format!("fabricbench:{}", stack.tag()));
    let mut built = Built { image, log: output.with_extension("build.log"), was_up_to_date: true };

    squash::check_output(output)?;
    if let Freshness::Fresh(sqsh) = Freshness::of(stack, output)? {
        let built_on = sqsh.manifest.and_then(|manifest| manifest.base_id);
        let has_base = built_on.zip(base_id.as_ref()).is_none_or(|(then, now)| then == *now);
        let has_tag = options.tag.is_none() || engine.inspect(&built.image)?.is_some();
        if has_base && has_tag && !options.no_cache {
            return Ok(built);
        }
    }
    check_log(&built.log)?;
    built.was_up_to_date = false;
    // Both of these would otherwise fail only after the build.
    options.converter.check()?;
    drop(files::temp_file(output, 0o600)?);

    let arguments = [
        ("FABRICBENCH_FINGERPRINT", Some(stack.fingerprint()?)),
        ("FABRICBENCH_PROFILE_ID", Some(stack.profile_id.clone())),
        ("FABRICBENCH_BASE_ID", base_id),
        ("JOBS", options.jobs.map(|jobs| jobs.to_string())),
    ];
    let arguments =
        arguments.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    let context = BuildContext::for_engine(stack)?;
    let request = BuildImageOptions {
        dockerfile: "Dockerfile".to_owned(),
        t: Some(built.image.clone()),
        version: BuilderVersion::BuilderBuildKit,
        session: Some(format!(
            "fabricbench-{}-{}",
            std::process::id(),
            jiff::Timestamp::now().as_nanosecond()
        )),
        buildargs: Some(arguments.collect()),
        platform: format!("linux/{}", stack.arch.docker_name()),
        networkmode: options.network.clone(),
        nocache: options.no_cache,
        ..Default::default()
    };
    let mut monitor = BuildMonitor {
        log: fs_err::File::create(&built.log)?,
        steps: HashMap::new(),
        failed: None,
    };
    if let Some(message) =
        engine.build(request, context, |info| monitor.follow(info, on_progress))?
    {
        writeln!(monitor.log, "{STEP_MARK}{message}")?;
        return Err(monitor.diagnose(&message, &built.log)?.context(&stack.name));
    }
    squash::squash(&engine, &built.image, output, options.converter, &mut |bytes| {
        on_progress(BuildProgress::Converted(bytes))
    })?;
    Ok(built)
}

/// Refuses to write a build's log over a file that is not one.
fn check_log(log: &Path) -> Result<()> {
    let start = if log.exists() { files::read_start(log, STEP_MARK.len())? } else { Vec::new() };
    if start.is_empty() || start == STEP_MARK.as_bytes() {
        return Ok(());
    }
    Err(Error::new(format!("{} is there already, and is not the log of a build", log.display()))
        .hint("move that file away"))
}

/// The id of the base image, if the engine has it under that name.
fn base_id(engine: &Engine, stack: &Stack) -> Result<Option<String>> {
    if stack.base_digest.is_some() {
        return Ok(None);
    }
    let id = engine.inspect(&stack.base)?.and_then(|image| image.id);
    match &stack.base_id {
        Some(locked) if id.as_ref() != Some(locked) => {
            let lock = stack.lock_path.display();
            Err(Error::new(format!(
                "the base image {} is not the one that {lock} records",
                stack.base
            ))
            .hint("restore that image, or accept this one with `fabricbench lock --update`"))
        }
        _ => Ok(id),
    }
}

/// Turns BuildKit's reports into a log and progress.
struct BuildMonitor {
    log: fs_err::File,
    steps: HashMap<String, BuildStep>,
    /// The digest of the first step that failed by itself.
    failed: Option<String>,
}

#[derive(Default)]
struct BuildStep {
    stage: String,
    is_started: bool,
    is_done: bool,
    last_lines: VecDeque<String>,
    unfinished_line: Vec<u8>,
}

impl BuildMonitor {
    fn follow(
        &mut self,
        info: BuildInfo,
        on_progress: &mut dyn FnMut(BuildProgress),
    ) -> Result<()> {
        let Some(BuildInfoAux::BuildKit(status)) = info.aux else { return Ok(()) };
        for vertex in &status.vertexes {
            let step = self.steps.entry(vertex.digest.clone()).or_default();
            // A name reads `[nccl 2/3] RUN make ...`.
            let labelled = vertex.name.strip_prefix('[').and_then(|name| name.split_once("] "));
            let (label, instruction) = labelled.unwrap_or(("docker", &vertex.name));
            step.stage = label.split(' ').next().unwrap_or(label).to_owned();
            if vertex.started.is_some() && !std::mem::replace(&mut step.is_started, true) {
                writeln!(
                    self.log,
                    "{STEP_MARK}{}{}",
                    vertex.name,
                    if vertex.cached { " (cached)" } else { "" }
                )?;
                on_progress(BuildProgress::Step {
                    stage: &step.stage,
                    instruction,
                    is_cached: vertex.cached,
                });
            }
            if vertex.completed.is_some() && !std::mem::replace(&mut step.is_done, true) {
                on_progress(BuildProgress::StepDone { stage: &step.stage });
            }
            if !vertex.error.is_empty() && !vertex.error.contains("context canceled") {
                self.failed.get_or_insert_with(|| vertex.digest.clone());
            }
        }
        for output in status.logs {
            let step = self.steps.entry(output.vertex).or_default();
            step.unfinished_line.extend(output.msg);
            while let Some(end) =
                step.unfinished_line.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
            {
                let bytes: Vec<_> = step.unfinished_line.drain(..=end).collect();
                let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
                if !line.is_empty() {
                    self.log.write_all(format!("[{}] {line}\n", step.stage).as_bytes())?;
                    on_progress(BuildProgress::Output { stage: &step.stage, line: &line });
                    step.last_lines.drain(..step.last_lines.len().saturating_sub(KEPT_LINES));
                    step.last_lines.push_back(line);
                }
            }
        }
        Ok(())
    }

    fn diagnose(mut self, message: &str, log: &Path) -> Result<Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Remedy {
            text: String,
            remedy: String,
            #[serde(rename = "source")]
            _source: String,
        }

        let step = self.failed.and_then(|digest| self.steps.remove(&digest)).unwrap_or_default();
        let mut lines = Vec::from(step.last_lines);
        lines.extend(
            (!step.unfinished_line.is_empty())
                .then(|| String::from_utf8_lossy(&step.unfinished_line).into_owned()),
        );
        // For a command that failed, the engine's message only repeats the command.
        if lines.is_empty() || !message.contains("exit code") {
            lines.push(message.to_owned());
        }
        let output = lines.join("\n").to_lowercase();
        let remedies = builtin::catalogue::<Remedy>("build-failures.yaml")?;
        let remedy = remedies.iter().find(|known| output.contains(&known.text.to_lowercase()));
        let place = match step.stage.as_str() {
            "image" if output.contains("fabricbench: ") => {
                "the image failed verification".to_owned()
            }
            "" | "docker" | "internal" => "the build failed".to_owned(),
            stage => format!("the build failed in stage {stage}"),
        };
        let shown = lines[lines.len().saturating_sub(SHOWN_LINES)..]
            .iter()
            .map(|line| text::shorten(line, 400));
        let remedy = remedy.map(|known| format!("{}; ", known.remedy)).unwrap_or_default();
        Ok(Error::new(place)
            .excerpt(shown)
            .hint(format!("{remedy}the whole log is {}", log.display())))
    }
}
