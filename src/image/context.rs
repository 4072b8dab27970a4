//! The build context: the Dockerfile and the files that it reads, at their paths in our source tree.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::dockerfile;
use crate::config::{Error, Result, files, template};
use crate::stack::Stack;

static WORKLOAD: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/workload");
const MANIFEST: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
const LOCK: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"));

const DOCKERFILE: &str = "Dockerfile";
/// The first line of every Dockerfile of ours holds this.
const SIGNATURE: &str = "rendered by fabricbench";

pub struct Context {
    pub dockerfile: String,
    files: BTreeMap<PathBuf, File>,
}

struct File {
    contents: Cow<'static, [u8]>,
    is_executable: bool,
}

impl Context {
    pub fn new(stack: &Stack) -> Result<Self> {
        let mut context = Self { dockerfile: dockerfile::render(stack)?, files: BTreeMap::new() };
        context.add(DOCKERFILE, context.dockerfile.clone().into_bytes());
        context.add(
            "templates/image/verify.sh",
            template::file("image/verify.sh").expect("it is built in").as_bytes(),
        );
        context.add("Cargo.toml", MANIFEST);
        context.add("Cargo.lock", LOCK);
        let mut folders = vec![&WORKLOAD];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            folder.files().for_each(|file| {
                context.add(Path::new("src/workload").join(file.path()), file.contents())
            });
        }
        for added in stack.additions.read_files()? {
            let file = File { contents: added.contents.into(), is_executable: added.is_executable };
            context.files.insert(Path::new("files").join(added.path), file);
        }
        Ok(context)
    }

    fn add(&mut self, path: impl Into<PathBuf>, contents: impl Into<Cow<'static, [u8]>>) {
        self.files.insert(path.into(), File { contents: contents.into(), is_executable: false });
    }

    /// The same bytes for the same context, so that they also identify it.
    pub(super) fn to_tar(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, file) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(file.contents.len() as u64);
            header.set_mode(if file.is_executable { 0o755 } else { 0o644 });
            header.set_uid(0);
            header.set_gid(0);
            archive.append_data(&mut header, path, &*file.contents)?;
        }
        Ok(archive.into_inner()?)
    }

    /// Writes over an earlier context, but over nothing else.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let earlier = fs_err::read_to_string(folder.join(DOCKERFILE)).unwrap_or_default();
        let is_ours = earlier.lines().next().is_some_and(|line| line.contains(SIGNATURE));
        if let Some(path) =
            self.files.keys().map(|path| folder.join(path)).find(|path| !is_ours && path.exists())
        {
            return Err(Error::new(format!(
                "{} is there already, and is not fabricbench's",
                path.display()
            ))
            .hint("choose an empty folder"));
        }
        self.files.iter().try_for_each(|(path, file)| match file.is_executable {
            true => files::write_executable(&folder.join(path), &file.contents),
            false => files::write(&folder.join(path), &file.contents),
        })
    }
}
