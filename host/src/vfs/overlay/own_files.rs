//! The store's own files, which no host mount shows.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::file_id::{FileId, file_id};

pub(super) struct OwnFiles(Vec<OwnFile>);

struct OwnFile {
    directory: FileId,
    name: OsString,
    /// If it is there already, in case of a hard link.
    id: Option<FileId>,
}

impl OwnFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let id = |path: &Path| path.metadata().ok().map(|found| file_id(&found));
        let own = |path: PathBuf| {
            Some(OwnFile {
                directory: id(path.parent()?)?,
                name: path.file_name()?.into(),
                id: id(&path),
            })
        };
        Self(paths.into_iter().filter_map(own).collect())
    }

    pub fn include(&self, dir: &Dir, name: &str, file: FileId) -> io::Result<bool> {
        for own in &self.0 {
            if own.id == Some(file)
                || (own.name == name && file_id(&dir.dir_metadata()?) == own.directory)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
