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

const DRAFT_SUFFIX: &str = "-tapebox-draft";
const SQLITE_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The bytes in each page of a new store.
#[derive(Clone, Copy)]
pub(crate) enum Pages {
    /// For an export, or a store of short runs: each table and index takes a page, even if it is
    /// empty, and any change writes whole pages.
    Small = 4 << 10,
    /// SQLite makes a system call or two for each page that it reads, logs or moves from the log.
    Large = 16 << 10,
}

impl Db {
    /// Makes the store under another name, so that no reader and no crash finds half of one. Nobody
    /// else may be creating it.
    pub fn create(path: &Path, pages: Pages) -> Result<()> {
        let draft = beside(path, DRAFT_SUFFIX);
        // The log of a store that was deleted would be applied to the new one.
        remove_logs(path)?;
        remove_logs(&draft)?;
        remove_if_present(&draft)?;
        let draft = TempPath::try_from_path(draft).on_host(path)?;
        let filled = Self::fill(&draft, pages);
        filled.and(remove_logs(&draft))?;
        (File::open(&draft).and_then(|file| file.sync_all())).on_host(path)?;
        (draft.persist_noclobber(path)).on_host(path)
    }

    fn fill(draft: &Path, pages: Pages) -> Result<()> {
        let mut options = File::options();
        let options = options.write(true).create_new(true).mode(0o644);
        // Unlike SQLite, this says why a file cannot be made.
        options.open(draft).on_host(draft)?;
        let db = Self::open(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.batch(&format!(
            "PRAGMA page_size = {}; PRAGMA synchronous = OFF",
            pages as u32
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
