//! Packing a tar stream with mksquashfs.

use std::io::{self, BufWriter};
use std::path::Path;

use crate::util::{Error, ErrorKind, Result, Version, interrupt, trace};

/// zstd at level 1 halves enroot's default size, in less time than its lzo takes.
const FLAGS: &str = "-tar -all-root -root-mode 755 -noappend -no-xattrs -exit-on-error -quiet -no-progress -comp zstd -Xcompression-level 1";
/// By its CHANGES file, 4.7 to 4.7.4 can corrupt an image that has a file of zeros, and up to 4.7.5
/// the search for duplicates has data races. These flags leave that code out.
const FLAGS_FOR_FAULTY: [&str; 2] = ["-no-sparse", "-no-duplicates"];
const FAULTY: std::ops::Range<&[u32]> = &[4, 7]..&[4, 7, 6];
const PIPE_BUFFER: usize = 1 << 20;

/// Its version, if it is new enough to read a tar stream.
pub fn check_mksquashfs() -> Result<String> {
    let hint = "install squashfs-tools 4.5 or newer, or pass `--via enroot`";
    let banner = duct::cmd!("mksquashfs", "-version").stderr_null().unchecked().read();
    let banner = banner.map_err(|_| Error::new("mksquashfs is not installed").hint(hint))?;
    let version = banner.split_whitespace().nth(2).unwrap_or_default();
    if version.parse::<Version>().is_ok_and(|version| version.numbers() < &[4, 5][..]) {
        return Err(Error::new(format!("mksquashfs {version} can't read a tar stream")).hint(hint));
    }
    Ok(version.to_owned())
}

fn is_faulty(version: &str) -> bool {
    version.parse::<Version>().is_ok_and(|version| FAULTY.contains(&version.numbers()))
}

pub fn pack(output: &Path, write_tar: impl FnOnce(&mut dyn io::Write) -> Result<()>) -> Result<()> {
    let more_flags = if is_faulty(&check_mksquashfs()?) { &FLAGS_FOR_FAULTY[..] } else { &[] };
    let (reader, writer) = io::pipe()?;
    // A larger pipe only saves time, so a refusal doesn't matter.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&writer, PIPE_BUFFER);
    let flags = FLAGS.split(' ').chain(more_flags.iter().copied());
    let arguments = ["-".as_ref(), output.as_os_str()].into_iter().chain(flags.map(AsRef::as_ref));
    trace::call("mksquashfs", arguments.clone());
    let process = duct::cmd("mksquashfs", arguments)
        .stdin_file(reader)
        .stderr_to_stdout()
        .stdout_capture()
        .unchecked()
        .start()?;
    let written = write_tar(&mut BufWriter::with_capacity(PIPE_BUFFER, writer));
    let own_failure = written.as_ref().err().filter(|error| error.kind != ErrorKind::BrokenPipe);
    if own_failure.is_some() {
        process.kill()?;
    }
    let ended = process.wait()?;
    interrupt::check()?;
    match own_failure {
        Some(error) => Err(error.clone().context("the image can't be read")),
        None if ended.status.success() && written.is_ok() => Ok(()),
        None => Err(tool_failure("mksquashfs", &ended.stdout)),
    }
}

/// Of mksquashfs, or of a tool that runs it.
pub fn tool_failure(tool: &str, output: &[u8]) -> Error {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let error =
        Error::new(format!("{tool} failed")).excerpt(&lines[lines.len().saturating_sub(10)..]);
    if output.contains("No space left") || output.contains("quota exceeded") {
        return error
            .hint("the disk is full: free some space, or write the image elsewhere with -o");
    }
    error.hint(format!("{tool}'s own words are above; `fabricbench doctor` checks its version"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_releases_with_races_lose_their_optimisations() {
        let versions = ["4.5.1", "4.6.1", "4.7", "4.7.4", "4.7.5", "4.7.6", "4.8"];
        assert_eq!(versions.map(super::is_faulty), [false, false, true, true, true, false, false]);
    }
}
