//! The limit on what a run adds to the store.
//!
//! Measuring means writing out the caches and asking SQLite, which is too slow for every call. So
//! each call adds the most that it could have cost, and only a sum near the limit is measured anew.

use super::{Call, Kernel, Limit, Reply, argument_bytes};
use crate::error::Result;
use crate::store::{Db, Tree};
use crate::vfs::{Errno, Fallible};

/// The most that a call's changes to names and inodes take, with their journal.
const CALL_BYTES: u64 = 16 << 10;
/// The same for a chunk, beyond its bytes and their earlier state.
const CHUNK_BYTES: u64 = 1 << 10;
/// Kept free for the row that ends the run, and for the pages that tables have begun.
const CLOSING_PAGES: u64 = 8;
const LEAST_CLOSING_BYTES: u64 = 32 << 10;
const EXIT_ROW_BYTES: u64 = 128;
/// What JSON puts around each element of a list in a row.
pub(super) const ELEMENT_BYTES: usize = 32;

pub(crate) struct Growth {
    /// The file's size when the run began, without the bundled wasm that it has added.
    start: u64,
    pub(super) chunk_size: u64,
    page_size: u64,
    is_dry_run: bool,
    /// No less than the growth so far.
    at_most: u64,
    /// What the recorder has yet to write.
    unwritten: u64,
}

impl Growth {
    pub fn from_now(db: &Db, tree: &Tree, bundled_bytes: u64, is_dry_run: bool) -> Result<Self> {
        Ok(Self {
            start: db.file_size()? - bundled_bytes,
            chunk_size: tree.rest_of_chunk(0) as u64,
            page_size: db.page_size()?,
            is_dry_run,
            at_most: 0,
            unwritten: 0,
        })
    }

    /// Counts bytes that are about to be stored. Pages and indexes never double them.
    pub(super) fn add(&mut self, bytes: u64) {
        self.at_most = self.at_most.saturating_add(bytes.saturating_mul(2));
    }

    /// No less than the size of the store, apart from the bundled wasm.
    pub(super) fn store_at_most(&self) -> u64 {
        self.start.saturating_add(self.at_most)
    }

    /// Counts a change to this many consecutive bytes of a file.
    pub(super) fn add_change(&mut self, bytes: u64) {
        let chunks = bytes / self.chunk_size + 2;
        self.add(chunks.saturating_mul(self.chunk_size + CHUNK_BYTES));
    }
}

impl Kernel<'_> {
    /// Counts what the recorder took for a call, and notes how much it has yet to write.
    pub fn count_row(&mut self, bytes: u64, unwritten: u64) {
        // A copy of a host file becomes a payload too when it is replaced or removed.
        let copied = 2 * self.vfs.take_copied_bytes();
        self.growth.add(bytes + copied + CALL_BYTES / 2);
        self.growth.unwritten = unwritten;
    }

    /// Fails, and stops the run, unless the store may grow by `bytes`.
    pub(super) fn require_store(&mut self, bytes: u64) -> Fallible<()> {
        match self.store_has_room(bytes)? {
            true => Ok(()),
            false => Err(Errno::NoSpace.into()),
        }
    }

    /// Whether the store may take a call's row. If not, the run stops.
    pub(super) fn may_record_call(&mut self, call: &Call) -> Result<bool> {
        self.store_has_room(match call {
            Call::Spawn(launch) | Call::Exec(launch) => argument_bytes(&launch.arguments),
            Call::Poll(waits) => (waits.len() * ELEMENT_BYTES) as u64,
            Call::Sql(call) => call.text_bytes(),
            _ => 0,
        })
    }

    /// The same for a reply. Those that can be large come from calls that change nothing.
    pub(super) fn may_record_reply(&mut self, reply: &Reply) -> Result<bool> {
        let bytes = match reply {
            Reply::Data(data) if self.notes.pipe.is_none() => data.unsaved_bytes(),
            Reply::Strings(strings) => argument_bytes(strings),
            Reply::Entries(entries) => (entries.iter())
                .map(|entry| (entry.0.len() + ELEMENT_BYTES) as u64)
                .sum(),
            _ => return Ok(true),
        };
        let has_room = self.store_has_room(bytes)?;
        self.growth.add(bytes);
        Ok(has_room)
    }

    fn store_has_room(&mut self, bytes: u64) -> Result<bool> {
        let limit = self.account.budget().store;
        // Large pages must not take all of a small limit.
        let pages = (CLOSING_PAGES * self.growth.page_size).min(limit / 2);
        let closing = pages.max(LEAST_CLOSING_BYTES) + EXIT_ROW_BYTES * self.others.len() as u64;
        let wanted = bytes.saturating_add(closing + self.growth.unwritten);
        let room = limit.checked_sub(wanted);
        if Some(self.growth.at_most) > room {
            self.growth.at_most = self.measure_growth()?;
            if Some(self.growth.at_most) > room {
                self.account.reach(Limit::Store);
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn measure_growth(&mut self) -> Result<u64> {
        self.vfs.flush()?;
        let exempt = self.growth.start + self.loader.bundled_bytes();
        let grown = self.journal.db.file_size()?.saturating_sub(exempt);
        Ok(match self.growth.is_dry_run {
            true => grown + self.journal.displaced_size()?,
            false => grown,
        })
    }
}
