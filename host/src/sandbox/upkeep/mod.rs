//! Keeping the tape small, and handing part of it on.

mod archive;
mod export;
mod gc;

pub use self::archive::Archived;
pub use self::export::Exported;
pub use self::gc::Collected;
pub(super) use self::gc::{free_payloads, needed_payloads};
use super::Sandbox;
use crate::error::Result;
use crate::store::Store;
use crate::store::upkeep::ArchivePolicy;

impl Sandbox {
    /// Like `write`, but creates no store.
    fn write_existing(&self) -> Result<Store> {
        self.read()?;
        self.write()
    }

    /// Gives free space back to the filesystem. `done` says what has been committed before.
    fn shrink(&self, store: &Store, done: &str) -> Result<()> {
        let is_complete = store.db.vacuum().inspect_err(|_| {
            self.warn(&format!(
                "{done}, but the file holds the old bytes until the same command succeeds, which \
                 needs room for two more copies of the store"
            ));
        })?;
        if !is_complete {
            self.warn("the file holds the old bytes until its last reader has closed it");
        }
        Ok(())
    }
}
