//! The bytes of files: `fs_data`'s chunks behind a small write-back cache.
//!
//! Holes are written out as zeros, because the SDKs return wrong bytes around a missing chunk.
//! Holes that another writer left are read as zeros.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use foldhash::HashSet;
use rusqlite::params;

use super::ahead::{ChunksAhead, Place};
use super::db::{Lent, failure};
use super::{Block, Data, Db, Ino, Time, Tree};
use crate::error::{Error, Result};

const CACHE_BYTES: usize = 16 << 20;
const KEPT_BEHIND: u64 = 1 << 20;
const MAX_CACHED_CHUNKS: usize = 4096;

pub(super) struct ChunkCache {
    chunk_size: usize,
    chunks: BTreeMap<Place, Chunk>,
    /// The most that the chunks may take: their length if they were only read, else a whole chunk.
    bytes: usize,
    /// Files in which a chunk was changed after it had been put on the tape.
    volatile: HashSet<Ino>,
    pub ahead: ChunksAhead,
}

struct Chunk {
    block: Arc<Block>,
    dirty: bool,
}

#[derive(Clone, Copy)]
enum Purpose {
    Reading,
    Changing,
}

impl ChunkCache {
    pub fn new(chunk_size: usize) -> Self {
        Self {
            chunk_size,
            chunks: BTreeMap::new(),
            bytes: 0,
            volatile: HashSet::default(),
            ahead: ChunksAhead::default(),
        }
    }

    fn is_full(&self) -> bool {
        self.chunks.len() >= MAX_CACHED_CHUNKS
            || (self.bytes >= CACHE_BYTES && self.chunks.len() >= 2)
    }

    /// A file that the cache cannot hold would only drive out the others as it is read through.
    fn drop_behind(&mut self, (ino, index): Place, size: u64) {
        if size > CACHE_BYTES as u64
            && let Some(behind) = index.checked_sub(self.locate(KEPT_BEHIND).0 + 1)
            && self.chunks.contains_key(&(ino, index - 1))
            && let Entry::Occupied(chunk) = self.chunks.entry((ino, behind))
            && !chunk.get().dirty
        {
            self.bytes -= chunk.remove().block.bytes().len();
        }
    }

    /// The chunk that holds a file's byte, and the byte's place in it.
    fn locate(&self, offset: u64) -> (u64, usize) {
        let chunk_size = self.chunk_size as u64;
        (offset / chunk_size, (offset % chunk_size) as usize)
    }

    /// How long a chunk is in a file of `size` bytes.
    fn length(&self, index: u64, size: u64) -> usize {
        let chunk_size = self.chunk_size as u64;
        size.saturating_sub(index * chunk_size).min(chunk_size) as usize
    }
}

impl Tree<'_> {
    /// How many bytes lie between `offset` and the end of its chunk.
    pub fn rest_of_chunk(&self, offset: u64) -> usize {
        self.chunks.chunk_size - self.chunks.locate(offset).1
    }

    pub fn read(&mut self, ino: Ino, offset: u64, len: usize) -> Result<Data> {
        let size = self.inode(ino)?.size;
        let len = size.saturating_sub(offset).min(len as u64) as usize;
        if len == 0 {
            // A size that is too small shows in the last chunk, unless it falls between two.
            if let (next, 0) = self.chunks.locate(size) {
                let beyond = self.journal.db.read_chunk(ino, next)?;
                check_length(ino, &beyond.unwrap_or_default(), 0)?;
            }
            return Ok(Data::default());
        }
        let (first, skip) = self.chunks.locate(offset);
        let (last, _) = self.chunks.locate(offset + len as u64 - 1);
        let blocks = (first..=last)
            .map(|index| Ok((self.chunk((ino, index), size, Purpose::Reading)?.block).clone()))
            .collect::<Result<Vec<_>>>()?;
        let spanned: usize = blocks.iter().map(|block| block.bytes().len()).sum();
        let data = Data { blocks, skip, len };
        // A guest that alternates small writes and reads would put every version of the whole
        // chunk on the tape.
        if spanned > 2 * len && self.chunks.volatile.contains(&ino) {
            return Ok(Data::new(data.to_vec()));
        }
        Ok(data)
    }

    /// Visits a file's rows in order, each with its offset. What lies between them is a hole.
    /// The tree must have no unwritten changes.
    pub fn scan_chunks(
        &mut self,
        ino: Ino,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (size, chunk_size) = (self.inode(ino)?.size, self.chunks.chunk_size as u64);
        let sql = "SELECT chunk_index, data FROM fs_data
                   WHERE ino = ? AND chunk_index >= 0 AND chunk_index <= ? ORDER BY chunk_index";
        let mut statement = self.journal.db.statement(sql)?;
        let mut rows = statement
            .query([ino, size.div_ceil(chunk_size)])
            .map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let read = || Ok((row.get::<_, u64>(0)?, row.get_ref(1)?.as_bytes()?));
            let (index, bytes) = read().map_err(failure)?;
            check_length(ino, bytes, self.chunks.length(index, size))?;
            visit(index * chunk_size, bytes)?;
        }
        Ok(())
    }

    pub fn write(&mut self, ino: Ino, mut offset: u64, mut bytes: &[u8], now: Time) -> Result<()> {
        let mut size = self.inode(ino)?.size;
        if offset > size {
            self.extend(ino, size, offset)?;
            size = offset;
        }
        while !bytes.is_empty() {
            let (index, start) = self.chunks.locate(offset);
            let (part, rest) = bytes.split_at(bytes.len().min(self.chunks.chunk_size - start));
            let chunk = self.edit_chunk(ino, index, size)?;
            let (over, beyond) = part.split_at(part.len().min(chunk.len() - start));
            chunk[start..start + over.len()].copy_from_slice(over);
            chunk.extend_from_slice(beyond);
            offset += part.len() as u64;
            size = size.max(offset);
            bytes = rest;
        }
        self.set_size(ino, size, now)
    }

    pub fn resize(&mut self, ino: Ino, new_size: u64, now: Time) -> Result<()> {
        let size = self.inode(ino)?.size;
        if new_size > size {
            self.extend(ino, size, new_size)?;
        } else if new_size < size {
            let (index, kept) = self.chunks.locate(new_size);
            if kept > 0 {
                self.edit_chunk(ino, index, size)?.truncate(kept);
            }
            self.remove_chunks(ino, index + u64::from(kept > 0))?;
        }
        self.set_size(ino, new_size, now)
    }

    fn set_size(&mut self, ino: Ino, size: u64, now: Time) -> Result<()> {
        let change = |inode: &mut super::Inode| {
            inode.size = size;
            inode.mark_modified(now);
        };
        self.update(ino, change).map(drop)
    }

    fn extend(&mut self, ino: Ino, size: u64, new_size: u64) -> Result<()> {
        for index in self.chunks.locate(size).0..=self.chunks.locate(new_size - 1).0 {
            let length = self.chunks.length(index, new_size);
            self.edit_chunk(ino, index, size)?.resize(length, 0);
        }
        Ok(())
    }

    /// Removes a file's chunks from `first` on.
    pub(super) fn remove_chunks(&mut self, ino: Ino, first: u64) -> Result<()> {
        let cached = self
            .chunks
            .chunks
            .extract_if((ino, first)..=(ino, u64::MAX), |_, _| true);
        let dirty = cached.filter(|(_, chunk)| chunk.dirty).count();
        self.chunks.bytes -= dirty * self.chunks.chunk_size;
        self.chunks.ahead.forget(ino);
        let sql = "SELECT chunk_index FROM fs_data WHERE ino = ? AND chunk_index >= ?";
        for index in self.journal.db.rows(sql, [ino, first], |row| row.get(0))? {
            self.journal.set_chunk(ino, index, None, self.is_new(ino))?;
        }
        Ok(())
    }

    pub(super) fn flush_chunks(&mut self) -> Result<()> {
        self.chunks.bytes = 0;
        for ((ino, index), chunk) in std::mem::take(&mut self.chunks.chunks) {
            if chunk.dirty {
                self.chunks.ahead.forget(ino);
                let bytes = Some(chunk.block.bytes());
                self.journal
                    .set_chunk(ino, index, bytes, self.is_new(ino))?;
            }
        }
        Ok(())
    }

    fn edit_chunk(&mut self, ino: Ino, index: u64, size: u64) -> Result<&mut Vec<u8>> {
        let chunk = self.chunk((ino, index), size, Purpose::Changing)?;
        let (is_on_tape, was_dirty) = (chunk.block.saved_as.get().is_some(), chunk.dirty);
        let length = chunk.block.bytes().len();
        if is_on_tape {
            self.chunks.volatile.insert(ino);
        }
        if !was_dirty {
            self.chunks.bytes += self.chunks.chunk_size - length;
        }
        let chunk = self.chunk((ino, index), size, Purpose::Changing)?;
        chunk.dirty = true;
        Ok(chunk.block.edit())
    }

    /// A chunk of a file of `size` bytes, at exactly the length that this size gives it.
    fn chunk(&mut self, place: Place, size: u64, purpose: Purpose) -> Result<&mut Chunk> {
        let mut loaded = None;
        if !self.chunks.chunks.contains_key(&place) {
            if self.chunks.is_full() {
                self.flush_chunks()?;
            }
            let length = self.chunks.length(place.1, size);
            if length > 0 {
                loaded = Some(self.load_chunk(place, length, purpose)?);
                self.chunks.bytes += length;
                self.chunks.drop_behind(place, size);
            }
        }
        Ok(self.chunks.chunks.entry(place).or_insert_with(|| Chunk {
            block: loaded.unwrap_or_default(),
            dirty: false,
        }))
    }

    fn load_chunk(&mut self, place: Place, length: usize, purpose: Purpose) -> Result<Arc<Block>> {
        let (db, (ino, index)) = (self.journal.db, place);
        let mut block = match purpose {
            Purpose::Reading => self.chunks.ahead.read(db, place)?,
            Purpose::Changing => Block::new(db.read_chunk(ino, index)?.unwrap_or_default()),
        };
        check_length(ino, block.bytes(), length)?;
        if block.bytes().len() < length {
            block.edit().resize(length, 0);
        }
        Ok(block)
    }
}

/// A short chunk is a hole, but cutting a long one would give a wrong file in silence.
fn check_length(ino: Ino, chunk: &[u8], length: usize) -> Result<()> {
    match chunk.len() <= length {
        true => Ok(()),
        false => Err(Error::damaged(format!(
            "inode {ino} holds bytes that do not fit its size"
        ))),
    }
}

impl Db {
    /// As on ext4. Only a sparse file can claim more.
    pub const MAX_FILE_SIZE: u64 = 1 << 44;

    pub(super) fn read_chunk(&self, ino: Ino, index: u64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM fs_data WHERE ino = ? AND chunk_index = ?";
        self.row(sql, [ino, index], |row| {
            Ok(row.get_ref(0)?.as_bytes()?.to_vec())
        })
    }

    pub(super) fn write_chunk(&self, ino: Ino, index: u64, bytes: Option<&[u8]>) -> Result<()> {
        match bytes {
            Some(bytes) => self.execute(
                "INSERT INTO fs_data (ino, chunk_index, data) VALUES (?, ?, ?)
                 ON CONFLICT DO UPDATE SET data = excluded.data",
                // SAFETY: the statement is dropped before this returns.
                params![ino, index, unsafe { Lent::new(bytes) }],
            ),
            None => self.execute(
                "DELETE FROM fs_data WHERE ino = ? AND chunk_index = ?",
                [ino, index],
            ),
        }
        .map(drop)
    }
}
