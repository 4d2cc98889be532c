//! Rows that are loaded before they are asked for, on another thread while the guest computes.
//!
//! A tree that was put or copied has its inode numbers in the order of a walk, so what comes next
//! can be guessed. A walk earns what is loaded for it by what it has read, so a wrong guess costs little.

mod chunks;
mod listings;
mod preparer;

pub(super) use self::chunks::{ChunksAhead, Place};
pub(super) use self::listings::{Listing, ListingsAhead};
use super::Tree;
use crate::error::Result;

impl Tree<'_> {
    /// Takes in what has been loaded, and asks for more where it is due.
    ///
    /// # Safety
    ///
    /// No statement or other borrow of the connection may be alive.
    pub unsafe fn look_ahead(&mut self) -> Result<()> {
        let db = self.journal.db;
        let arrived = self.listings_ahead.poll();
        self.keep_listings(arrived);
        if self.listings_ahead.is_due() && self.takes_offers() {
            self.flush_inodes()?;
            // SAFETY: the caller's promise.
            unsafe { self.listings_ahead.ask(db) }?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.chunks.ahead.keep_up(db) }
    }
}
