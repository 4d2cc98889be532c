//! The memory that SQLite may keep pages in.
//!
//! A short run is faster with little, since fresh memory costs more than reading a page again. Work
//! on many files would then keep reading and logging the same pages of the indexes.

use rusqlite::Connection;

use super::{Db, failure};
use crate::error::Result;

const SMALL_KIB: u32 = 2000;
const LARGE_KIB: u32 = 16_000;
const MANY_STATEMENTS: u64 = 16_384;

impl Db {
    pub(in crate::store) fn start_with_small_cache(&self) -> Result<()> {
        self.statements.set(0);
        set_cache(&self.connection, SMALL_KIB)
    }

    pub(in crate::store) fn statements(&self) -> u64 {
        self.statements.get()
    }

    pub(in crate::store) fn count_statement(&self) -> Result<()> {
        if self.statements.replace(self.statements.get() + 1) == MANY_STATEMENTS {
            self.connection.require_no_failure()?;
            set_cache(&self.connection, LARGE_KIB)?;
        }
        Ok(())
    }

    /// For a connection that may be kept.
    pub(in crate::store) fn shrink_cache(&self) -> Result<()> {
        match self.statements.take() > MANY_STATEMENTS {
            true => self.start_with_small_cache(),
            false => Ok(()),
        }
    }
}

fn set_cache(connection: &Connection, kibibytes: u32) -> Result<()> {
    (connection.execute_batch(&format!("PRAGMA cache_size = -{kibibytes}"))).map_err(failure)
}
