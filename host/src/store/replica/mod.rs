//! A local copy of a store that lives elsewhere, and that is changed only a page at a time.
//!
//! SQLite never writes to the file. A [`Draft`] leaves its transactions in the write-ahead log, from
//! which they are taken as pages, or dropped.

mod draft;

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::OpenFlags;

pub(crate) use self::draft::Changes;
use super::{Db, Resident, Supplier, schema};
use crate::error::{OnHost, Result};

pub(crate) const PAGE_BYTES: usize = 4096;
/// The file's modification time between patches, which any other write would change.
const SEALED: SystemTime = SystemTime::UNIX_EPOCH;

/// Counted from 1, as SQLite does.
pub(crate) type PageNumber = u32;

/// The file, which is removed on drop. Nobody may use the store during a [`Patch`].
pub(crate) struct Replica {
    path: PathBuf,
}

impl Replica {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create_new(&path).on_host(&path)?;
        file.set_modified(SEALED).on_host(&path)?;
        Ok(Self { path })
    }

    /// Whether the file is there, and as the last patch left it.
    pub fn is_intact(&self) -> bool {
        (self.path.metadata().and_then(|file| file.modified())).is_ok_and(|time| time == SEALED)
    }

    /// Starts a change, which leaves the store with this many pages.
    pub fn patch(&self, pages: PageNumber) -> Result<Patch<'_>> {
        let path = &self.path;
        let file = File::options().write(true).open(path).on_host(path)?;
        let patch = Patch { file, path };
        patch.file.set_len(bytes_of(pages)).on_host(path)?;
        Ok(patch)
    }

    /// Gives `visit` the first `count` pages, while patches go on. What a patch touches meanwhile
    /// may be old, new or torn.
    pub fn scan(
        &self,
        count: PageNumber,
        mut visit: impl FnMut(PageNumber, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let file = File::open(&self.path).on_host(&self.path)?;
        let mut page = [0; PAGE_BYTES];
        for number in 1..=count {
            match file.read_exact_at(&mut page, bytes_of(number - 1)) {
                Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => break,
                outcome => outcome.on_host(&self.path)?,
            }
            visit(number, &page)?;
        }
        Ok(())
    }

    /// Opens the store without locks, and so without seeing a draft's log.
    pub fn open_for_reading(&self, name: &Path, tools: Arc<Supplier>) -> Result<Opened> {
        let escaped: String = (self.path.as_os_str().as_bytes().iter())
            .map(|byte| format!("%{byte:02x}"))
            .collect();
        let db = Db::open_as(
            &self.path,
            format!("file:{escaped}?immutable=1").as_ref(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        schema::prepare_for_reading(&db, name)?;
        db.batch("COMMIT")?;
        Resident::for_reading(db, name, tools).map(Opened)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        // It may be gone already, and otherwise goes with its directory.
        let _ = fs::remove_file(&self.path);
    }
}

/// A connection that is closed on drop, whoever still has a sandbox on it.
pub(crate) struct Opened(pub Arc<Resident>);

impl Drop for Opened {
    fn drop(&mut self) {
        self.0.take();
    }
}

pub(crate) struct Patch<'a> {
    file: File,
    path: &'a Path,
}

impl Patch<'_> {
    pub fn write(&self, number: PageNumber, page: &[u8]) -> Result<()> {
        (self.file.write_all_at(page, bytes_of(number - 1))).on_host(self.path)
    }
}

impl Drop for Patch<'_> {
    fn drop(&mut self) {
        // A file that is not sealed is only fetched again.
        let _ = self.file.set_modified(SEALED);
    }
}

pub(crate) fn bytes_of(pages: PageNumber) -> u64 {
    u64::from(pages) * PAGE_BYTES as u64
}
