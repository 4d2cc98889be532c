//! Archiving, collecting and exporting runs.

mod archive;
mod codec;
mod collect;
mod excerpt;
mod policy;
mod unpack;
mod whole_table;

pub(crate) use self::codec::Row;
pub use self::policy::ArchivePolicy;
pub(super) use self::unpack::Unpacker;
use super::Db;
use crate::error::Result;

impl Db {
    pub fn has_free_pages(&self) -> Result<bool> {
        Ok(self.value("PRAGMA freelist_count", [])?.unwrap_or_default())
    }

    /// Writes the file anew, which leaves nothing of what was deleted. Returns false if a reader
    /// keeps the old pages alive.
    pub fn vacuum(&self) -> Result<bool> {
        if self.is_resident() {
            return self.batch("VACUUM").map(|()| true);
        }
        self.batch("PRAGMA synchronous = FULL; VACUUM")?;
        // Old pages would otherwise stay in the log for as long as anyone has the store open.
        let is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)", [])?;
        Ok(is_busy != Some(true))
    }
}
