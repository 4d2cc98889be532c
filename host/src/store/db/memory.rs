//! Databases that are in no file, and their way to and from a file's bytes.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::{Db, failure};
use crate::error::{Error, Result};
use crate::store::inspect::{inspect, not_a_store};
use crate::store::{Time, schema};

const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_BYTES: usize = 100;
/// Where a file's header says what kind of journal it has.
const JOURNAL_KIND: Range<usize> = 18..20;
const ROLLBACK: u8 = 1;
const WAL: u8 = 2;
/// SQLite makes no larger allocation.
const MAX_BYTES: u64 = 0x7fff_fefe;

impl Db {
    pub(in crate::store) fn in_memory() -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = Self::adopt(Connection::open_in_memory_with_flags(flags).map_err(failure)?)?;
        // Large sorts, statement journals and VACUUM would otherwise use temporary files.
        db.batch("PRAGMA temp_store = MEMORY")?;
        Ok(db)
    }

    /// A new store that is in no file.
    pub fn blank_store() -> Result<Self> {
        // Copying its pages takes a fraction of the time that making its tables does.
        static TEMPLATE: Mutex<Option<Db>> = Mutex::new(None);
        let mut db = Self::in_memory()?;
        match &mut *crate::lock(&TEMPLATE) {
            Some(template) => template.copy_into(&mut db)?,
            empty => {
                let template = Self::in_memory()?;
                schema::prepare_for_writing(&template, Path::new(""))?;
                empty.insert(template).copy_into(&mut db)?;
            }
        }
        db.renew_root()?;
        Ok(db)
    }

    fn renew_root(&self) -> Result<()> {
        let sql = "UPDATE fs_inode SET atime = ?1, mtime = ?1, ctime = ?1,
                                       atime_nsec = ?2, mtime_nsec = ?2, ctime_nsec = ?2";
        let Time(seconds, nanos) = Time::now();
        self.execute(sql, (seconds, nanos)).map(drop)
    }

    /// Refuses what would be refused as a file. `name` is for messages.
    pub(in crate::store) fn from_bytes(bytes: &[u8], name: &Path) -> Result<Self> {
        let (header, rest) = match bytes.split_first_chunk::<HEADER_BYTES>() {
            Some(parts) if bytes.starts_with(MAGIC) => parts,
            _ if bytes.is_empty() => return Err(not_a_store(name, "it is empty")),
            _ => return Err(not_a_store(name, "it is not a SQLite database")),
        };
        require_room(bytes.len() as u64)?;
        // A database in memory can have no write-ahead log.
        let mut header = *header;
        if header[JOURNAL_KIND] == [WAL; 2] {
            header[JOURNAL_KIND].fill(ROLLBACK);
        }
        let mut image = Self::in_memory()?;
        (image.connection)
            .deserialize_read_exact(MAIN_DB, (&header[..]).chain(rest), bytes.len(), true)
            .map_err(failure)?;
        inspect(&image, name)?;
        // An image is one allocation, so it could grow only by being copied, and not far.
        image.copy_to_memory()
    }

    /// A copy of the moment that this connection reads.
    pub fn copy_to_memory(&self) -> Result<Self> {
        let mut copy = Self::in_memory()?;
        self.copy_into(&mut copy).map(|()| copy)
    }

    /// What the database's file would hold.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        self.require_size_of_bytes()?;
        let image = self.connection.serialize(MAIN_DB).map_err(failure)?;
        let mut bytes = image.to_vec();
        bytes[JOURNAL_KIND].fill(WAL);
        Ok(bytes)
    }

    pub fn require_size_of_bytes(&self) -> Result<()> {
        require_room(self.file_size()?)
    }

    fn copy_into(&self, copy: &mut Self) -> Result<()> {
        let backup = Backup::new(&self.connection, &mut copy.connection).map_err(failure)?;
        match backup.step(-1).map_err(failure)? {
            StepResult::Done => Ok(()),
            _ => Err(Error::Locked),
        }
    }
}

fn require_room(bytes: u64) -> Result<()> {
    let refusal = || Error::invalid("a store of 2 GiB or more cannot be bytes, only a file");
    (bytes <= MAX_BYTES).then_some(()).ok_or_else(refusal)
}
