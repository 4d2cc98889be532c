//! Reading archived rows.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};

use super::codec::{Row, Rows};
use crate::error::{Error, Result};
use crate::store::db::failure;

thread_local! {
    /// Replaying many small runs opens the store for each, and asks for the same block each time.
    static LAST_DECODED: RefCell<Option<(blake3::Hash, Arc<Rows>)>> = const { RefCell::new(None) };
}

/// A place among the archived rows. It holds one block at a time.
#[derive(Clone, Default)]
pub(in crate::store) struct Unpacker {
    block: Option<Block>,
    index: usize,
    last: u64,
}

#[derive(Clone)]
pub(super) struct Block {
    ids: RangeInclusive<u64>,
    pub rows: Arc<Rows>,
}

impl Unpacker {
    /// Goes to the first of the rows with these ids, and will stop after the last.
    pub fn seek(&mut self, connection: &Connection, ids: RangeInclusive<u64>) -> Result<()> {
        let (first, last) = ids.into_inner();
        if !(self.block.as_ref()).is_some_and(|block| block.ids.contains(&first)) {
            self.block = Block::first_among(connection, first..=last)?;
        }
        self.index = (self.block.as_ref()).map_or(0, |block| block.rows.position(first));
        self.last = last;
        Ok(())
    }

    pub fn peek(&self) -> Option<(u64, Row<'_>)> {
        let row = self.block.as_ref()?.rows.get(self.index);
        row.filter(|&(id, _)| id <= self.last)
    }

    pub fn advance(&mut self, connection: &Connection) -> Result<()> {
        self.index += 1;
        match &self.block {
            Some(block) if self.index == block.rows.count() && *block.ids.end() < self.last => {
                self.seek(connection, block.ids.end() + 1..=self.last)
            }
            _ => Ok(()),
        }
    }
}

impl Block {
    /// The first block that reaches into these ids.
    pub fn first_among(connection: &Connection, ids: RangeInclusive<u64>) -> Result<Option<Self>> {
        let sql = "SELECT first_call, last_call, calls, iif(first_call <= ?2, data, NULL)
                   FROM tape_archive WHERE last_call >= ?1 ORDER BY last_call LIMIT 1";
        let mut statement = connection.prepare_cached(sql).map_err(failure)?;
        let found = statement.query_row([ids.start(), ids.end()], |row| row.try_into());
        let found: Option<(u64, u64, usize, Option<Vec<u8>>)> =
            found.optional().map_err(failure)?;
        let Some((first, last, count, Some(data))) = found else {
            return Ok(None);
        };
        let is_as_listed = |rows: &Arc<Rows>| {
            let id = |index| rows.get(index).map(|(id, _)| id);
            rows.count() == count && id(0) == Some(first) && id(count - 1) == Some(last)
        };
        match decode(&data).filter(is_as_listed) {
            Some(rows) => Ok(Some(Self {
                ids: first..=last,
                rows,
            })),
            None => Err(Error::damaged(format!(
                "the archive of calls {first} to {last} cannot be read"
            ))),
        }
    }
}

fn decode(data: &[u8]) -> Option<Arc<Rows>> {
    let hash = blake3::hash(data);
    LAST_DECODED.with_borrow_mut(|last| {
        if last.as_ref().is_none_or(|(known, _)| *known != hash) {
            *last = Rows::decode(data).map(|rows| (hash, Arc::new(rows)));
        }
        last.as_ref().map(|(_, rows)| rows.clone())
    })
}
