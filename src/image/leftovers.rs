//! What a `squash` that was killed leaves behind, and the next one removes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, test_kill_process};
use tempfile::NamedTempFile;

use crate::util::{Result, files};

const PREFIX: &str = ".fabricbench-squash-";
/// No conversion takes this long, on whichever host it was.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);

/// This process, as `HOST-PID`. A process id means something only on its host and in its namespace.
pub fn owner() -> String {
    format!("{}-{}", host(), std::process::id())
}

fn host() -> String {
    let namespace = Path::new("/proc/self/ns/pid").metadata().map(|link| link.ino());
    let name = format!("{:?} {:?}", rustix::system::uname().nodename(), namespace.ok());
    files::sha256(name)[..8].to_owned()
}

/// `owner` may have more after a further dash.
pub fn is_abandoned(owner: &str, made: SystemTime) -> bool {
    let mut parts = owner.split('-');
    let is_here = parts.next() == Some(&host());
    let pid = parts.next().and_then(|pid| Pid::from_raw(pid.parse().ok()?)).filter(|_| is_here);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
        || made.elapsed().is_ok_and(|age| age > MAX_AGE)
}

/// The file in which `output` is made. Those that are abandoned beside it are removed, if they can be.
pub fn temp_image(output: &Path) -> Result<NamedTempFile> {
    let file = files::temp_file_named(&format!("{PREFIX}{}-", owner()), output, 0o666)?;
    let folder = file.path().parent().expect("it is in a folder");
    for name in files::names_in(folder)? {
        let Some(owner) = name.strip_prefix(PREFIX) else { continue };
        let written = folder.join(&name).metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|written| is_abandoned(owner, written)) {
            let _ = std::fs::remove_file(folder.join(&name));
        }
    }
    Ok(file)
}
