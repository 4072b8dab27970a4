//! The build context: the Dockerfile and the files that it reads, at their paths in our source tree.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::dockerfile;
use crate::stack::Stack;
use crate::util::{Result, WithContext, Written, template};

static WORKLOAD: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/workload");
const MANIFEST: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"));
const LOCK: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"));

const DOCKERFILE: &str = "Dockerfile";
/// The first line of every Dockerfile of ours holds this.
const SIGNATURE: &str = "rendered by fabricbench";

pub struct BuildContext {
    files: BTreeMap<PathBuf, File>,
}

struct File {
    contents: Cow<'static, [u8]>,
    is_executable: bool,
}

impl BuildContext {
    /// It holds no token. A repository's files are fetched for it.
    pub fn new(stack: &Stack) -> Result<Self> {
        let mut context = Self::without_own_files(stack)?;
        for pin in &stack.pins {
            if let Some(checkout) = &pin.source.checkout {
                let name = &pin.component.name;
                context.add(format!("sources/{name}.tar"), checkout.archive().context(name)?);
            }
        }
        for added in stack.additions.read_files()? {
            let file = File { contents: added.contents.into(), is_executable: added.is_executable };
            context.files.insert(Path::new("files").join(added.path), file);
        }
        Ok(context)
    }

    /// For someone else: without the user's checkouts and `files`, which may be private.
    pub fn public_files(stack: &Stack) -> Result<impl Iterator<Item = (PathBuf, Vec<u8>)> + use<>> {
        let files = Self::without_own_files(stack)?.files.into_iter();
        Ok(files.map(|(path, file)| (path, file.contents.into_owned())))
    }

    fn without_own_files(stack: &Stack) -> Result<Self> {
        let mut context = Self { files: BTreeMap::new() };
        context.add(DOCKERFILE, dockerfile::render_dockerfile(stack)?.into_bytes());
        for script in ["image/source.sh", "image/verify.sh"] {
            let contents = template::file(script).expect("it is built in");
            context.add(Path::new("templates").join(script), contents.as_bytes());
        }
        for pin in &stack.pins {
            let name = &pin.component.name;
            for (at, patch) in pin.source.patches.iter().enumerate() {
                let file = dockerfile::patch_file(at);
                context.add(format!("patches/{name}/{file}"), patch.contents.clone());
            }
        }
        context.add("Cargo.toml", MANIFEST);
        context.add("Cargo.lock", LOCK);
        let mut folders = vec![&WORKLOAD];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            folder.files().for_each(|file| {
                context.add(Path::new("src/workload").join(file.path()), file.contents())
            });
        }
        Ok(context)
    }

    fn add(&mut self, path: impl Into<PathBuf>, contents: impl Into<Cow<'static, [u8]>>) {
        self.files.insert(path.into(), File { contents: contents.into(), is_executable: false });
    }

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
        let mut written = Written::open(folder);
        let starts = |name: &str, signature: &str| {
            let text = std::fs::read_to_string(folder.join(name)).unwrap_or_default();
            text.lines().take(2).any(|line| line.contains(signature))
        };
        // A Dockerfile of ours alone may have been saved into someone's own project.
        if !Written::is_kept_in(folder)
            && starts(DOCKERFILE, SIGNATURE)
            && starts("Cargo.toml", "name = \"fabricbench\"")
        {
            let built_in = self.files.keys().filter(|path| !path.starts_with("files"));
            built_in.for_each(|path| written.adopt(path, "templates/image/verify.sh".as_ref()));
        }
        let mut changed =
            self.files.iter().filter(|(path, file)| !written.holds(path, &file.contents));
        changed.try_for_each(|(path, _)| written.check(path))?;
        written.remove_all()?;
        let mut files = self.files.iter();
        files.try_for_each(|(path, file)| written.write(path, &file.contents, file.is_executable))
    }
}
