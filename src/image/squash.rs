//! Converting a local image to a squashfs file for enroot.

use std::io::{self, BufWriter, Read};
use std::path::Path;

use super::engine::Engine;
use super::{enroot, leftovers, sqsh};
use crate::util::{Error, ErrorKind, Result, Version, files, interrupt, trace};

/// zstd at level 1 halves enroot's default size, in less time than its lzo takes.
const MKSQUASHFS_FLAGS: &str = "-tar -all-root -root-mode 755 -noappend -no-xattrs -exit-on-error -quiet -no-progress -comp zstd -Xcompression-level 1";
const PIPE_BUFFER: usize = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Converter {
    /// Our own: the export goes straight into mksquashfs
    #[default]
    Stream,
    /// `enroot import`
    Enroot,
}

impl Converter {
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Stream => check_mksquashfs().map(drop),
            Self::Enroot => which::which("enroot").map(drop).map_err(|_| {
                Error::new("enroot is not installed")
                    .hint("install it, or leave out `--via enroot`")
            }),
        }
    }
}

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

/// An image may replace an image, but not some other file that was named by mistake.
pub(super) fn check_output(output: &Path) -> Result<()> {
    match output.metadata() {
        Ok(found) if !found.is_file() || found.len() > 0 && !sqsh::has_magic(output)? => {
            Err(Error::new(format!("{} exists, and is not a squashfs image", output.display()))
                .hint("name a new file, as in `-o image.sqsh`"))
        }
        _ => Ok(()),
    }
}

/// `output` is replaced only by a whole image. `on_progress` gets the bytes read so far.
pub fn squash(
    engine: &Engine,
    image: &str,
    output: &Path,
    converter: Converter,
    on_progress: &mut dyn FnMut(u64),
) -> Result<()> {
    check_output(output)?;
    converter.check()?;
    let missing = || {
        Error::new(format!("Docker has no image {image}"))
            .hint("see `docker images`, or `docker pull` it first")
    };
    let found = engine.inspect(image)?.ok_or_else(missing)?;
    let temp_file = leftovers::temp_image(output)?;
    match converter {
        Converter::Enroot => import(image, temp_file.path())?,
        Converter::Stream => engine.export(found.id.as_deref().unwrap_or(image), |export| {
            let export = Watched { inner: export, total: 0, on_progress };
            pack(temp_file.path(), |pipe| {
                enroot::rewrite(export, pipe, image, &found.config.unwrap_or_default())
            })
        })?,
    }
    interrupt::check()?;
    fs_err::File::open(temp_file.path())?.sync_all()?;
    files::publish(temp_file, output)
}

fn pack(output: &Path, write_tar: impl FnOnce(&mut dyn io::Write) -> Result<()>) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    // A larger pipe only saves time, so a refusal doesn't matter.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&writer, PIPE_BUFFER);
    let arguments = ["-".as_ref(), output.as_os_str()]
        .into_iter()
        .chain(MKSQUASHFS_FLAGS.split(' ').map(AsRef::as_ref));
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
        Some(error) => Err(error.clone().context("the export failed")),
        None if ended.status.success() && written.is_ok() => Ok(()),
        None => Err(tool_failure("mksquashfs", &ended.stdout)),
    }
}

fn import(image: &str, output: &Path) -> Result<()> {
    // enroot refuses a file that exists.
    fs_err::remove_file(output)?;
    trace::call("enroot", ["import", &format!("dockerd://{image}")]);
    let import = duct::cmd!("enroot", "import", "--output", output, format!("dockerd://{image}"));
    let ended = import.stdin_null().stderr_to_stdout().stdout_capture().unchecked().run()?;
    interrupt::check()?;
    if ended.status.success() { Ok(()) } else { Err(tool_failure("enroot", &ended.stdout)) }
}

fn tool_failure(tool: &str, output: &[u8]) -> Error {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let error =
        Error::new(format!("{tool} failed")).excerpt(&lines[lines.len().saturating_sub(10)..]);
    if output.contains("No space left") || output.contains("quota exceeded") {
        return error
            .hint("the disk is full: free some space, or write the image elsewhere with -o");
    }
    error
}

struct Watched<'a, R> {
    inner: R,
    total: u64,
    on_progress: &'a mut dyn FnMut(u64),
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.total += length as u64;
        (self.on_progress)(self.total);
        Ok(length)
    }
}
