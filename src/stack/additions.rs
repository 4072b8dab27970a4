//! What a user adds to the image.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde::Serialize;

use crate::util::{Error, Result};

/// They are held in memory.
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Additions {
    pub packages: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Dockerfile instructions.
    pub fragments: Vec<String>,
    /// Whether the image keeps the tools that its components were built with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compilers: bool,
    /// What fragments can `COPY` from `files/`.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

pub struct AddedFile {
    /// Within `files/`.
    pub path: PathBuf,
    pub contents: Vec<u8>,
    pub is_executable: bool,
}

impl Additions {
    pub fn read_files(&self) -> Result<Vec<AddedFile>> {
        let (mut files, mut total) = (Vec::new(), 0);
        for root in &self.files {
            for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
                let entry = entry?;
                let metadata = entry.metadata()?;
                total += metadata.len();
                if total > MAX_FILE_BYTES {
                    return Err(Error::new("`files` come to more than the limit of 256 MiB")
                        .hint("download large files in the fragment"));
                }
                if metadata.is_file() {
                    let inside = entry.path().strip_prefix(root.parent().unwrap_or(root));
                    files.push(AddedFile {
                        path: inside.map_err(Error::internal)?.to_owned(),
                        contents: fs_err::read(entry.path())?,
                        is_executable: metadata.permissions().mode() & 0o100 != 0,
                    });
                }
            }
        }
        Ok(files)
    }
}
