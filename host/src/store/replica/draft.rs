//! Transactions that stay in the write-ahead log, whose layout is part of SQLite's file format.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::OpenFlags;
use rusqlite::config::DbConfig;
use tempfile::TempPath;

use super::{Opened, PAGE_BYTES, PageNumber, Replica};
use crate::error::{Error, OnHost, Result};
use crate::store::db::failure;
use crate::store::{Db, Resident, Supplier, beside};

const LOG_HEADER: u64 = 32;
/// It starts with the number of the frame's page.
const FRAME_HEADER: u64 = 24;

/// The store, open for writing. A replica has one at a time, and none during a patch.
pub(crate) struct Draft<'a> {
    replica: &'a Replica,
    // Declared before the log, so that it closes first.
    opened: Opened,
    log: TempPath,
    /// The frames that only made missing tables, which is not worth keeping by itself.
    preparation: u64,
}

impl Replica {
    pub fn draft(&self, name: &Path, tools: Arc<Supplier>) -> Result<Draft<'_>> {
        let log = TempPath::try_from_path(beside(&self.path, "-wal")).on_host(&self.path)?;
        let is_new = self.path.metadata().on_host(&self.path)?.len() == 0;
        let db = Db::open(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let keep_log = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
        (db.connection.set_db_config(keep_log, true)).map_err(failure)?;
        // The exclusive mode needs no `-shm` file.
        db.batch(&format!(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;
             PRAGMA page_size = {PAGE_BYTES}; PRAGMA wal_autocheckpoint = 0;
             PRAGMA journal_mode = WAL"
        ))?;
        if is_new {
            // That wrote the first page to the file. Making the tables puts it in the log too.
            self.patch(1)?;
        }
        let resident = Resident::new(db, name, tools)?;
        let opened = Opened(resident.clone());
        let db = resident.lend(Default::default())?;
        let has_run = "SELECT 1 FROM tape_runs WHERE chain NOT NULL LIMIT 1";
        if db.value::<bool>(has_run, [])?.is_some() {
            resident.assume_explained();
        }
        Ok(Draft {
            replica: self,
            preparation: committed_frames(&db)?,
            opened,
            log,
        })
    }
}

impl Draft<'_> {
    pub fn resident(&self) -> Arc<Resident> {
        self.opened.0.clone()
    }

    /// Closes the store, and returns what its transactions changed, if anything.
    pub fn finish(self) -> Result<Option<Changes>> {
        let db = (self.opened.0.take()).expect("only the draft takes its connection");
        if !self.replica.is_intact() {
            let cause =
                "the local copy was changed or removed during the work, so nothing was kept";
            return Err(io::Error::other(cause)).on_host(&self.replica.path);
        }
        let frames = committed_frames(&db)?;
        if frames == self.preparation {
            return Ok(None);
        }
        let mut changes = Changes {
            pages: db.value("PRAGMA page_count", [])?.unwrap_or_default(),
            log: File::open(&self.log).on_host(&self.log)?,
            path: self.log.to_path_buf(),
            places: BTreeMap::new(),
        };
        for frame in 0..frames {
            let (start, mut number) = (frame_start(frame), [0; 4]);
            (changes.log.read_exact_at(&mut number, start)).on_host(&self.log)?;
            let number = PageNumber::from_be_bytes(number);
            if number <= changes.pages {
                changes.places.insert(number, start + FRAME_HEADER);
            }
        }
        Ok(Some(changes))
    }
}

/// The pages that a draft wrote.
pub(crate) struct Changes {
    /// The size of the store with them.
    pub pages: PageNumber,
    log: File,
    /// Where the log was.
    path: PathBuf,
    /// Where the log has the last state of each.
    places: BTreeMap<PageNumber, u64>,
}

impl Changes {
    pub fn count(&self) -> u64 {
        self.places.len() as u64
    }

    pub fn scan(&self, mut visit: impl FnMut(PageNumber, &[u8]) -> Result<()>) -> Result<()> {
        let mut page = [0; PAGE_BYTES];
        self.places.iter().try_for_each(|(&number, &place)| {
            (self.log.read_exact_at(&mut page, place)).on_host(&self.path)?;
            visit(number, &page)
        })
    }
}

fn frame_start(frame: u64) -> u64 {
    LOG_HEADER + frame * (FRAME_HEADER + PAGE_BYTES as u64)
}

/// A transaction that was rolled back may have left more frames behind these.
fn committed_frames(db: &Db) -> Result<u64> {
    let frames = db.row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?;
    frames.ok_or_else(|| Error::damaged("the local copy has no write-ahead log"))
}
