//! Moving rows from `tool_calls` to `tape_archive`.
//!
//! Blocks never overlap, but one may reach across rows that are still in the table.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rusqlite::params;

use super::codec::{Encoder, MAX_ROWS, Row, Rows};
use super::unpack::Block;
use crate::error::{Error, OnHost, Result};
use crate::store::{Db, Run};

impl Db {
    /// Packs these finished runs, which are given oldest first. `progress` gets the rows so far.
    pub fn archive(&self, runs: &[Run], mut progress: impl FnMut(u64)) -> Result<()> {
        let seals = runs.iter().filter_map(|run| run.seal.as_ref());
        let mut ranges: Vec<_> = seals.map(|seal| seal.calls.clone()).collect();
        // SQLite numbers a new row from the highest in the table. So the tape's last row stays
        // there until a later archive finds another above it, and no id is used twice.
        let last_row = |condition| {
            let sql = format!("SELECT last_call FROM tape_runs WHERE {condition} ORDER BY id DESC");
            self.value::<u64>(&sql, [])
        };
        let highest = last_row("last_call NOT NULL")?;
        ranges.extend(last_row("archived")?.map(|id| id..=id));
        ranges.sort_by_key(|ids| *ids.start());

        let mut packer = Packer::new(self, ranges.first().map_or(0, |ids| *ids.start()))?;
        let (mut moved, mut count) = (Vec::<RangeInclusive<u64>>::new(), 0);
        for ids in ranges {
            self.scan_table(ids, |id, row| {
                if Some(id) != highest && row.fits_a_block() {
                    packer.add(id, row)?;
                    let before = moved.pop_if(|ids| ids.end() + 1 == id);
                    moved.push(before.map_or(id, |ids| *ids.start())..=id);
                }
                count += 1;
                if count % MAX_ROWS as u64 == 0 {
                    progress(count);
                }
                Ok(None::<()>)
            })?;
        }
        packer.finish()?;
        for ids in moved {
            let sql = "DELETE FROM tool_calls WHERE id BETWEEN ? AND ?";
            self.execute(sql, [ids.start(), ids.end()])?;
        }
        for run in runs {
            self.execute("UPDATE tape_runs SET archived = 1 WHERE id = ?", [run.id])?;
        }
        self.measure_backlog()
    }

    /// Removes every row after `last`, and leaves that one in the table as its highest.
    pub(super) fn drop_calls_after(&self, last: u64) -> Result<()> {
        self.execute("DELETE FROM tool_calls WHERE id > ?", [last])?;
        let cut = Block::first_among(&self.connection, last..=last)?;
        self.execute("DELETE FROM tape_archive WHERE last_call >= ?", [last])?;
        let Some(Block { rows, .. }) = cut else {
            return Ok(());
        };
        let mut packer = Packer::new(self, last)?;
        for (id, row) in (0..rows.position(last + 1)).filter_map(|index| rows.get(index)) {
            if id == last {
                self.add_call_as(id, &row)?;
            } else {
                packer.add(id, &row)?;
            }
        }
        packer.finish()
    }
}

/// Writes blocks of the rows that it is given in order, merged with the blocks that they fall in
/// and with small ones that they follow.
struct Packer<'db> {
    db: &'db Db,
    /// The first id, last id and count of each older block that has not been reached.
    ahead: VecDeque<(u64, u64, usize)>,
    /// An older block that was taken out, and the index of its next row.
    opened: Option<(Arc<Rows>, usize)>,
    encoder: Encoder,
    /// The same three numbers for what `encoder` has.
    filled: Option<(u64, u64, usize)>,
}

impl<'db> Packer<'db> {
    fn new(db: &'db Db, first: u64) -> Result<Self> {
        let sql = "SELECT first_call, last_call, calls FROM tape_archive
                   WHERE last_call >= (SELECT coalesce(max(last_call), 0) FROM tape_archive
                                       WHERE last_call < ?)
                   ORDER BY last_call";
        Ok(Self {
            db,
            ahead: db.rows(sql, [first], |row| row.try_into())?.into(),
            opened: None,
            encoder: Encoder::default(),
            filled: None,
        })
    }

    fn add(&mut self, id: u64, row: &Row) -> Result<()> {
        while self.push_opened_through(id)?
            && let Some((first, last, count)) = self.ahead.pop_front_if(|block| block.0 <= id)
        {
            if last < id && count >= MAX_ROWS / 2 {
                self.flush()?;
            } else {
                let block = Block::first_among(&self.db.connection, first..=last)?;
                self.opened = block.map(|block| (block.rows, 0));
                (self.db).execute("DELETE FROM tape_archive WHERE last_call = ?", [last])?;
            }
        }
        self.push(id, row)
    }

    fn finish(mut self) -> Result<()> {
        self.push_opened_through(u64::MAX)?;
        self.flush()
    }

    /// Returns whether the opened block is used up.
    fn push_opened_through(&mut self, last: u64) -> Result<bool> {
        let Some((rows, mut index)) = self.opened.take() else {
            return Ok(true);
        };
        while let Some((id, row)) = rows.get(index) {
            if id > last {
                self.opened = Some((rows, index));
                return Ok(false);
            }
            self.push(id, &row)?;
            index += 1;
        }
        Ok(true)
    }

    fn push(&mut self, id: u64, row: &Row) -> Result<()> {
        let disorder =
            || Error::damaged(format!("call {id} is on the tape twice, or out of order"));
        if self.filled.is_some_and(|(_, last, _)| id <= last) {
            return Err(disorder());
        }
        if !self.encoder.push(id, row) {
            self.flush()?;
            self.encoder
                .push(id, row)
                .then_some(())
                .ok_or_else(disorder)?;
        }
        let (first, _, count) = self.filled.unwrap_or((id, id, 0));
        self.filled = Some((first, id, count + 1));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if let Some((first, last, count)) = self.filled.take() {
            let data = std::mem::take(&mut self.encoder)
                .finish()
                .on_host("the archive")?;
            let sql = "INSERT INTO tape_archive (first_call, last_call, calls, data)
                       VALUES (?, ?, ?, ?)";
            self.db.execute(sql, params![first, last, count, data])?;
        }
        Ok(())
    }
}
