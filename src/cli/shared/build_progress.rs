//! Building an image, with its progress on stderr.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use indicatif::{HumanBytes, HumanDuration, MultiProgress, ProgressBar};

use super::ui;
use crate::image::{self, BuildOptions, BuildProgress};
use crate::stack::Stack;
use crate::util::{Result, files, text};

pub fn build_image(stack: &Stack, file: &Path, options: &BuildOptions) -> Result<()> {
    let start = Instant::now();
    let mut display = BuildDisplay::default();
    let built =
        image::build(stack, file, options, &mut |progress| display.show(&stack.name, progress));
    drop(display);
    let built = built?;
    if built.was_up_to_date {
        ui::say(format!("{} is up to date", file.display()));
    } else {
        let (size, time) =
            (HumanBytes(fs_err::metadata(file)?.len()), HumanDuration(start.elapsed()));
        ui::say(format!(
            "built and verified {} in {time}: {} ({size}); log: {}",
            built.image,
            file.display(),
            built.log.display()
        ));
    }
    if options.push {
        ui::say(format!("pushed {}", built.image));
    }
    let lock = files::shown(&stack.lock_path).display();
    // The image is good even where its profile's folder can't be written to.
    match image::lock_first_downloads(stack, file) {
        Ok(locked) if locked.is_empty() => {}
        Ok(locked) => ui::say(format!("locked the download of {} in {lock}", locked.join(", "))),
        Err(error) => ui::warn(format!("the downloads could not be locked in {lock}: {error}")),
    }
    Ok(())
}

/// A line for each step as it starts, and on a terminal a live line for each stage at work.
#[derive(Default)]
struct BuildDisplay {
    lines: MultiProgress,
    stages: HashMap<String, ProgressBar>,
}

impl BuildDisplay {
    fn show(&mut self, profile: &str, progress: BuildProgress) {
        match progress {
            BuildProgress::Step { stage: "internal" | "docker", .. } => {}
            BuildProgress::Step { stage, instruction, is_cached } => {
                let words = text::shorten(instruction, 70);
                self.lines.suspend(|| {
                    ui::say(format!(
                        "{profile} [{stage}] {words}{}",
                        if is_cached { " (cached)" } else { "" }
                    ))
                });
            }
            BuildProgress::Output { stage, line } => {
                self.line(stage).set_message(format!("{stage}: {}", text::printable(line)))
            }
            BuildProgress::StepDone { stage } => drop(self.stages.remove(stage)),
            BuildProgress::Pushing(status) => {
                self.line("transfer").set_message(format!("pushing: {}", text::printable(status)))
            }
            BuildProgress::Converted(bytes) => {
                self.line("transfer").set_message(format!("converting: {}", HumanBytes(bytes)))
            }
        }
    }

    fn line(&mut self, stage: &str) -> &ProgressBar {
        self.stages.entry(stage.to_owned()).or_insert_with(|| self.lines.add(ui::live_line()))
    }
}
