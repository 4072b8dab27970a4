//! For `--cancel-on-exit`: a process that cancels the run if we are killed before we can.

use std::io::{PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::selection::Selection;
use crate::util::Result;

/// Its input ends when we do. A line before that says that all is in order.
const SCRIPT: &str = r#"trap '' INT TERM HUP; read -r _ || exec "$0" cancel "$@""#;

pub struct ExitGuard {
    pipe: PipeWriter,
    process: duct::Handle,
}

impl ExitGuard {
    pub fn start(run_folder: &Path, only: &Selection) -> Result<Self> {
        let (input, pipe) = std::io::pipe()?;
        let words = ["-c".into(), SCRIPT.into(), std::env::current_exe()?, run_folder.into()];
        let flags = only.typed().iter().map(|typed| format!("--only={typed}").into());
        let process = duct::cmd("sh", words.into_iter().chain(flags))
            .stdin_file(input)
            .stdout_null()
            .stderr_null()
            .unchecked()
            // CI servers kill the whole process group.
            .before_spawn(|command| Ok(_ = command.process_group(0)))
            .start()?;
        Ok(Self { pipe, process })
    }

    pub fn dismiss(mut self) {
        // If it has gone already, there is nothing to dismiss.
        let _ = writeln!(self.pipe).and_then(|()| self.process.wait().map(drop));
    }
}
