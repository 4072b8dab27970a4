//! What is compiled in: profiles, sweeps and catalogues, and users' additions to the catalogues.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

use super::error::{Error, ErrorKind, Result};
use super::yaml::{self, Node};
use super::{files, names};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/profiles");

/// Names a folder of catalogue files whose entries come before the built-in ones.
const CATALOGUE_VARIABLE: &str = "FABRICBENCH_CATALOGUE";

/// A kind of file that users give either by path or by a built-in name.
#[derive(Clone, Copy)]
pub enum FileKind {
    Profile,
    Sweep,
}

impl FileKind {
    fn folder(self) -> &'static Dir<'static> {
        match self {
            Self::Profile => &FILES,
            Self::Sweep => FILES.get_dir("sweeps").expect("the sweeps are built in"),
        }
    }

    /// Each built-in file's name and text.
    pub fn all(self) -> Vec<(&'static str, &'static str)> {
        let files = self.folder().files();
        let named =
            files.filter_map(|f| Some((f.path().file_stem()?.to_str()?, f.contents_utf8()?)));
        let mut all: Vec<_> = named.collect();
        all.sort();
        all
    }

    /// Opens the file at `typed`, relative to `folder`, or else the built-in one of that name.
    pub fn open(self, typed: &str, folder: &Path) -> Result<Node> {
        let path = super::files::resolve(typed, folder);
        if path.exists() && !path.is_dir() {
            return yaml::read_file(&path);
        }
        self.open_built_in(typed, folder)
    }

    /// Opens what `document` names. A built-in one can only name others, and a file may share its
    /// name with the built-in one that it extends.
    pub fn open_from(self, typed: &str, document: &Node) -> Result<Node> {
        let path = super::files::resolve(typed, document.folder());
        match document.file() {
            Some(file) if file != path || typed.contains(['/', '.']) => {
                self.open(typed, document.folder())
            }
            _ => self.open_built_in(typed, document.folder()),
        }
    }

    fn open_built_in(self, typed: &str, folder: &Path) -> Result<Node> {
        let path = super::files::resolve(typed, folder);
        let all = self.all();
        if let Some((name, text)) = all.iter().find(|(name, _)| names::same(name, typed)) {
            return yaml::parse_built_in(name, text, folder);
        }
        let kind = match self {
            Self::Profile => "profile",
            Self::Sweep => "sweep",
        };
        let known: Vec<_> = all.iter().map(|(name, _)| *name).collect();
        if typed.contains(['/', '.']) {
            return Err(Error::new(format!("there is no {kind} file at {}", path.display()))
                .hint(format!("check the path, or name a built-in {kind}: {}", known.join(", "))));
        }
        Err(names::unknown(kind, typed, &known))
    }
}

/// The entries of the catalogue file `name`: the user's first, so that theirs win a look-up.
pub fn catalogue<T: DeserializeOwned>(name: &str) -> Result<Vec<T>> {
    let parse = |source: &str, text: &str| {
        serde_yaml::from_str::<Vec<T>>(text).map_err(|error| {
            Error::new(format!("{source}: {error}"))
                .hint(format!("entries take the form of those in profiles/catalogue/{name}"))
                .with_kind(ErrorKind::Catalogue)
        })
    };
    let mut entries = match user_catalogue()?.map(|folder| folder.join(name)) {
        Some(path) if path.exists() => parse(&path.to_string_lossy(), &files::read_text(&path)?)?,
        _ => Vec::new(),
    };
    let file = FILES.get_file(Path::new("catalogue").join(name)).and_then(|f| f.contents_utf8());
    entries.extend(parse(name, file.expect("callers name built-in catalogues"))?);
    Ok(entries)
}

fn user_catalogue() -> Result<Option<PathBuf>> {
    let Some(folder) = std::env::var_os(CATALOGUE_VARIABLE).filter(|value| !value.is_empty())
    else {
        return Ok(None);
    };
    let built_in = FILES.get_dir("catalogue").expect("the catalogues are built in").files();
    let known: Vec<_> = built_in.filter_map(|file| file.path().file_name()?.to_str()).collect();
    let in_context = |error: Error| error.context(CATALOGUE_VARIABLE);
    for entry in fs_err::read_dir(&folder).map_err(|error| in_context(error.into()))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if (name.ends_with(".yaml") || name.ends_with(".yml")) && !known.contains(&name.as_str()) {
            return Err(in_context(names::unknown("catalogue file", &name, &known)));
        }
    }
    Ok(Some(folder.into()))
}
