//! Making a store.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::OpenFlags;
use tempfile::TempPath;

use super::Db;
use crate::error::{Error, OnHost, Result};
use crate::store::{beside, schema};

/// SQLite makes a system call or two for each page that it reads, logs or moves from the log.
const PAGE_BYTES: usize = 16 << 10;
/// Each table and index takes a page, even if it is empty, and any change writes whole pages.
const SMALL_PAGE_BYTES: usize = 4 << 10;
const DRAFT_SUFFIX: &str = "-tapebox-draft";
const SQLITE_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

impl Db {
    pub(super) fn create(path: &Path) -> Result<()> {
        Self::create_with(path, PAGE_BYTES)
    }

    /// For an export, or a store of short runs. Nobody else may be creating it.
    pub fn create_small(path: &Path) -> Result<()> {
        Self::create_with(path, SMALL_PAGE_BYTES)
    }

    /// Makes the store under another name, so that no reader and no crash finds half of one.
    fn create_with(path: &Path, page_bytes: usize) -> Result<()> {
        let draft = beside(path, DRAFT_SUFFIX);
        // The log of a store that was deleted would be applied to the new one.
        remove_logs(path)?;
        remove_logs(&draft)?;
        remove_if_present(&draft)?;
        let draft = TempPath::try_from_path(draft).on_host(path)?;
        let filled = Self::fill(&draft, page_bytes);
        filled.and(remove_logs(&draft))?;
        (File::open(&draft).and_then(|file| file.sync_all())).on_host(path)?;
        (draft.persist_noclobber(path)).on_host(path)
    }

    fn fill(draft: &Path, page_bytes: usize) -> Result<()> {
        let mut options = File::options();
        let options = options.write(true).create_new(true).mode(0o644);
        // Unlike SQLite, this says why a file cannot be made.
        options.open(draft).on_host(draft)?;
        let db = Self::open(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.batch(&format!(
            "PRAGMA page_size = {page_bytes}; PRAGMA synchronous = OFF"
        ))?;
        schema::prepare_for_writing(&db, draft)?;
        db.batch("PRAGMA synchronous = OFF")?;
        db.checkpoint()?.then_some(()).ok_or(Error::Locked)
    }
}

fn remove_logs(store: &Path) -> Result<()> {
    (SQLITE_SUFFIXES.iter()).try_for_each(|suffix| remove_if_present(&beside(store, suffix)))
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.on_host(path),
    }
}
