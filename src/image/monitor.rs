//! Turning an engine's reports of a build into a log, progress, and the cause of a failure.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use bollard::moby::buildkit::v1::StatusResponse;
use bollard::models::{BuildInfo, BuildInfoAux};
use regex::Regex;
use serde::Deserialize;

use super::logins;
use super::secrets::Redactor;
use crate::util::{Error, Result, builtin, files, text};

/// How much of a failed step's output is searched for a known cause, and how much is shown.
const KEPT_LINES: usize = 200;
const SHOWN_LINES: usize = 15;
/// Starts each of the engine's own lines in a build's log, and so the log itself.
const STEP_MARK: &str = "=> ";
/// podman runs one step at a time, so each has this key.
const PODMAN_STEP: &str = "podman";

/// As Docker's old and new releases say it, and podman.
static NO_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"secret \S+ not found|secret required but no secret").expect("it is valid")
});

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
    /// The engine's latest word on a push.
    Pushing(&'a str),
    /// Bytes of the image that have been converted.
    Converted(u64),
}

/// Refuses to write a build's log over a file that is not one.
pub fn check_log(log: &Path) -> Result<()> {
    let start = if log.exists() { files::read_start(log, STEP_MARK.len())? } else { Vec::new() };
    if start.is_empty() || start == STEP_MARK.as_bytes() {
        return Ok(());
    }
    Err(Error::new(format!("{} is there already, and is not the log of a build", log.display()))
        .hint("move that file away"))
}

pub struct BuildMonitor<'a> {
    log: fs_err::File,
    redactor: Redactor,
    on_progress: &'a mut dyn FnMut(BuildProgress),
    steps: HashMap<String, BuildStep>,
    /// The key of the first step that failed by itself; with podman, of the latest step.
    failed: Option<String>,
    /// What the engine calls the image that it has built.
    pub image_id: Option<String>,
}

#[derive(Default)]
struct BuildStep {
    stage: String,
    is_started: bool,
    is_done: bool,
    last_lines: VecDeque<String>,
    unfinished_line: Vec<u8>,
}

impl<'a> BuildMonitor<'a> {
    pub fn new(
        log: &Path,
        engine_version: &str,
        redactor: Redactor,
        on_progress: &'a mut dyn FnMut(BuildProgress),
    ) -> Result<Self> {
        let log = fs_err::File::create(log)?;
        let mut monitor = Self {
            log,
            redactor,
            on_progress,
            steps: HashMap::new(),
            failed: None,
            image_id: None,
        };
        monitor.note(&format!("engine: {engine_version}"))?;
        Ok(monitor)
    }

    fn note(&mut self, line: &str) -> Result<()> {
        Ok(self.log.write_all(format!("{STEP_MARK}{}\n", self.redactor.redact(line)).as_bytes())?)
    }

    pub fn follow(&mut self, info: BuildInfo) -> Result<()> {
        match info.aux {
            Some(BuildInfoAux::BuildKit(status)) => self.follow_buildkit(status)?,
            Some(BuildInfoAux::Default(image)) => self.image_id = image.id.or(self.image_id.take()),
            None => {}
        }
        info.stream.map_or(Ok(()), |text| self.follow_podman(&text))
    }

    fn follow_buildkit(&mut self, status: StatusResponse) -> Result<()> {
        for vertex in &status.vertexes {
            let step = self.steps.entry(vertex.digest.clone()).or_default();
            // A name reads `[nccl 2/3] RUN make ...`.
            let labelled = vertex.name.strip_prefix('[').and_then(|name| name.split_once("] "));
            let (label, instruction) = labelled.unwrap_or(("docker", &vertex.name));
            let stage = label.split(' ').next().unwrap_or(label);
            step.stage = stage.to_owned();
            if vertex.started.is_some() && !std::mem::replace(&mut step.is_started, true) {
                self.note(&format!(
                    "{}{}",
                    vertex.name,
                    if vertex.cached { " (cached)" } else { "" }
                ))?;
                self.announce(stage, instruction, vertex.cached);
            }
            if !vertex.error.is_empty() && !vertex.error.contains("context canceled") {
                self.failed.get_or_insert_with(|| vertex.digest.clone());
            }
        }
        status.logs.iter().try_for_each(|output| self.add_output(&output.vertex, &output.msg))?;
        for vertex in status.vertexes.iter().filter(|vertex| vertex.completed.is_some()) {
            self.end_step(&vertex.digest);
        }
        Ok(())
    }

    /// podman sends plain text, and each of its own lines as a message of its own.
    fn follow_podman(&mut self, text: &str) -> Result<()> {
        static STEP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^(?:\[\d+/\d+\] )?STEP (\d+/\d+): (.*)\n$").expect("it is valid")
        });
        if text.starts_with("--> ") {
            self.add_output(PODMAN_STEP, b"\n")?;
        }
        let Some((_, [number, instruction])) = STEP.captures(text).map(|found| found.extract())
        else {
            return self.add_output(PODMAN_STEP, text.as_bytes());
        };
        self.add_output(PODMAN_STEP, b"\n")?;
        self.end_step(PODMAN_STEP);
        let stage = match instruction.strip_prefix("FROM ") {
            Some(from) => from.rsplit_once(" AS ").map_or("docker", |(_, stage)| stage).to_owned(),
            None => self.steps[PODMAN_STEP].stage.clone(),
        };
        self.note(&format!("[{stage} {number}] {instruction}"))?;
        self.announce(&stage, instruction, false);
        self.steps.insert(PODMAN_STEP.to_owned(), BuildStep { stage, ..BuildStep::default() });
        self.failed = Some(PODMAN_STEP.to_owned());
        Ok(())
    }

    /// Mounts are left out, as they would fill the line before the command is reached.
    fn announce(&mut self, stage: &str, instruction: &str, is_cached: bool) {
        let instruction = self.redactor.redact(instruction);
        let words = instruction.split_whitespace().filter(|word| !word.starts_with("--mount="));
        let instruction = &Vec::from_iter(words).join(" ");
        (self.on_progress)(BuildProgress::Step { stage, instruction, is_cached });
    }

    fn end_step(&mut self, key: &str) {
        let step = self.steps.entry(key.to_owned()).or_default();
        if !std::mem::replace(&mut step.is_done, true) {
            (self.on_progress)(BuildProgress::StepDone { stage: &step.stage });
        }
    }

    /// Only whole lines go on, so that a secret which arrives in two parts is still found.
    fn add_output(&mut self, key: &str, bytes: &[u8]) -> Result<()> {
        let step = self.steps.entry(key.to_owned()).or_default();
        for part in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            step.unfinished_line.extend(part);
            if !matches!(part.last(), Some(b'\n' | b'\r')) {
                break;
            }
            let bytes = std::mem::take(&mut step.unfinished_line);
            let line = self.redactor.redact(String::from_utf8_lossy(&bytes).trim_end());
            if !line.is_empty() {
                self.log.write_all(format!("[{}] {line}\n", step.stage).as_bytes())?;
                (self.on_progress)(BuildProgress::Output { stage: &step.stage, line: &line });
                step.last_lines.drain(..step.last_lines.len().saturating_sub(KEPT_LINES));
                step.last_lines.push_back(line);
            }
        }
        Ok(())
    }

    /// Writes the lines that no step ended.
    pub fn finish(&mut self) -> Result<()> {
        Vec::from_iter(self.steps.keys().cloned())
            .iter()
            .try_for_each(|key| self.add_output(key, b"\n"))
    }

    /// `message` is the engine's, and `registry` is that of the base image.
    pub fn diagnose(mut self, message: &str, registry: &str) -> Result<Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Remedy {
            text: String,
            remedy: String,
            #[serde(rename = "source")]
            _source: String,
        }

        self.note(message)?;
        let step = self.failed.and_then(|key| self.steps.remove(&key)).unwrap_or_default();
        let mut lines = Vec::from(step.last_lines);
        // For a command that failed, the engine's message only repeats the command.
        let is_of_command = message.contains("exit code") || message.contains("exit status");
        if lines.is_empty() || !is_of_command {
            lines.extend(message.lines().map(|line| self.redactor.redact(line)));
        }
        let output = lines.join("\n").to_lowercase();
        let remedies = builtin::catalogue::<Remedy>("build-failures.yaml")?;
        let known = remedies.iter().find(|known| output.contains(&known.text.to_lowercase()));
        let mut remedy = known.map(|known| known.remedy.clone());
        if !is_of_command && NO_SECRET.is_match(message) {
            remedy = Some("give the secret with `build --secret id=NAME,env=VARIABLE`".to_owned());
        }
        let verifies = step.stage == "image" || step.stage.ends_with("-check");
        let place = match step.stage.as_str() {
            _ if !is_of_command && logins::is_refusal(message) => {
                remedy = Some(logins::remedy(registry));
                "a registry refused to give an image to the build".to_owned()
            }
            _ if verifies && output.contains("fabricbench: ") => {
                "the image failed verification".to_owned()
            }
            "" | "docker" | "internal" => "the build failed".to_owned(),
            stage => format!("the build failed in stage {stage}"),
        };
        let shown = lines[lines.len().saturating_sub(SHOWN_LINES)..]
            .iter()
            .map(|line| text::shorten(line, 400));
        let remedy = remedy.map(|remedy| format!("{remedy}; ")).unwrap_or_default();
        Ok(Error::new(place)
            .excerpt(shown)
            .hint(format!("{remedy}the whole log is {}", self.log.path().display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::secrets::Secrets;

    #[test]
    fn a_failed_check_is_a_failed_verification_and_a_split_secret_stays_hidden() {
        let (log, mut secrets, mut steps) =
            (tempfile::NamedTempFile::new().unwrap(), Secrets::default(), Vec::new());
        secrets.hide("sesame");
        let mut on_progress = |progress: BuildProgress| {
            if let BuildProgress::Step { stage, instruction, .. } = progress {
                steps.push(format!("{stage}: {instruction}"));
            }
        };
        let mut monitor =
            BuildMonitor::new(log.path(), "1", secrets.redactor().unwrap(), &mut on_progress)
                .unwrap();
        let texts = [
            "[2/3] STEP 1/2: FROM a AS nccl-check\n",
            "[2/3] STEP 2/2: RUN --mount=type=secret,id=a   probe\n",
            "ses",
            "ame\nfabricbench: wrong version",
        ];
        texts.iter().for_each(|text| monitor.follow_podman(text).unwrap());
        monitor.finish().unwrap();
        let error = monitor.diagnose("exit status 1", "").unwrap();
        assert_eq!(error.to_string(), "the image failed verification");
        assert_eq!(error.excerpt, ["[secret]", "fabricbench: wrong version"]);
        assert_eq!(steps[1], "nccl-check: RUN probe");
    }
}
