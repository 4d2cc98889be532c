//! `tape_payloads`: bytes kept once by their BLAKE3 hash, compressed where that makes them smaller.
//!
//! In a [`Resident`](super::Resident) store, the payload of a bundled tool is hollow: it has a size,
//! and an empty blob as its data. No file that a user gets has such a row.

use std::cell::RefCell;

use rusqlite::{Connection, OptionalExtension, params};
use zstd::bulk::Compressor;

use super::db::{Lent, failure};
use super::{Block, Db};
use crate::error::{Error, Result};

pub(crate) type PayloadId = u64;
pub(crate) type Hash = [u8; 32];
/// A Zstandard frame, unless that is no shorter than the bytes.
pub(super) type Packed = Option<Vec<u8>>;
/// Gives the wasm of the bundled tool with this hash, as a Zstandard frame.
pub(crate) type Supplier = dyn Fn(&Hash) -> Result<Option<Vec<u8>>> + Send + Sync;

/// Above the largest program, the largest thing that is ever one payload.
const MAX_PAYLOAD: usize = 512 << 20;
/// Shorter payloads rarely shrink by more than the frame adds.
const WORTH_COMPRESSING: usize = 96;
const COMPRESSION_LEVEL: i32 = 1;
const FIND: &str = "SELECT id FROM tape_payloads WHERE hash = ? AND data NOT NULL";
const IS_HOLLOW: &str = "size > 0 AND octet_length(data) = 0";

thread_local! {
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> =
        RefCell::new(Compressor::new(COMPRESSION_LEVEL).ok());
}

impl Db {
    pub fn save_block(&self, block: &Block) -> Result<(PayloadId, Hash)> {
        if let Some(&saved) = block.saved_as.get() {
            return Ok(saved);
        }
        let (hash, packed) = block.prepare(false);
        let saved = self.save_hashed(block.bytes(), hash, packed.as_ref())?;
        Ok(*block.saved_as.get_or_init(|| saved))
    }

    pub fn save_payload(&self, bytes: &[u8]) -> Result<(PayloadId, Hash)> {
        self.save_hashed(bytes, &blake3::hash(bytes).into(), None)
    }

    fn save_hashed(
        &self,
        bytes: &[u8],
        hash: &Hash,
        packed: Option<&Packed>,
    ) -> Result<(PayloadId, Hash)> {
        let found = self.find_payload(hash)?;
        self.last_payload_was_new.set(found.is_none());
        let insert = |packed: &Packed| {
            self.insert_payload(hash, bytes.len(), packed.as_deref().unwrap_or(bytes))
        };
        let id = match (found, packed) {
            (Some(id), _) => id,
            (None, Some(packed)) => insert(packed)?,
            (None, None) => insert(&compress(bytes))?,
        };
        Ok((id, *hash))
    }

    /// `data` is either the `size` bytes themselves or a shorter Zstandard frame of them.
    pub fn insert_payload(&self, hash: &Hash, size: usize, data: &[u8]) -> Result<PayloadId> {
        // A row that has lost its data gets it back, under the id that older runs know.
        let sql = "INSERT INTO tape_payloads (hash, size, data) VALUES (?, ?, ?)
                   ON CONFLICT DO UPDATE SET size = excluded.size, data = excluded.data";
        // SAFETY: the statement is dropped before this returns.
        self.execute(sql, params![hash, size, unsafe { Lent::new(data) }])?;
        self.payload_with_hash(hash)
    }

    /// Like [`insert_payload`](Self::insert_payload), for the wasm of a bundled tool.
    pub fn insert_tool(&self, hash: &Hash, size: usize, packed: &[u8]) -> Result<PayloadId> {
        self.insert_payload(hash, size, if self.is_resident() { &[] } else { packed })
    }

    /// The bundled tools that the store has only the hashes of.
    pub fn hollow_payloads(&self) -> Result<Vec<Hash>> {
        let sql = format!("SELECT hash FROM tape_payloads WHERE {IS_HOLLOW}");
        self.rows(&sql, [], |row| row.get(0))
    }

    /// Fills the hollow payloads in a copy of this store.
    pub fn embed_tools(&self, copy: &Self) -> Result<()> {
        if !self.is_resident() {
            return Ok(());
        }
        (copy.hollow_payloads()?.iter())
            .try_for_each(|hash| self.embed_payload(copy, copy.payload_with_hash(hash)?))
    }

    /// The same for one payload, if it is hollow.
    pub fn embed_payload(&self, copy: &Self, id: PayloadId) -> Result<()> {
        let sql = format!("SELECT hash FROM tape_payloads WHERE id = ? AND {IS_HOLLOW}");
        if let Some(hash) = copy.value(&sql, [id])? {
            let sql = "UPDATE tape_payloads SET data = ? WHERE id = ?";
            copy.execute(sql, params![self.supplied(id, &hash)?, id])?;
            copy.load_payload(id)?;
        }
        Ok(())
    }

    fn supplied(&self, id: PayloadId, hash: &Hash) -> Result<Vec<u8>> {
        let packed = self.tools.as_ref().map(|supply| supply(hash));
        packed.transpose()?.flatten().ok_or_else(|| missing(id))
    }

    pub fn find_payload(&self, hash: &Hash) -> Result<Option<PayloadId>> {
        self.value(FIND, [hash])
    }

    pub fn payload_with_hash(&self, hash: &Hash) -> Result<PayloadId> {
        self.find_payload(hash)?
            .ok_or_else(|| Error::damaged(format!("the payload {} is missing", hex::encode(hash))))
    }

    pub fn payload_hash(&self, id: PayloadId) -> Result<Hash> {
        self.value("SELECT hash FROM tape_payloads WHERE id = ?", [id])?
            .ok_or_else(|| missing(id))
    }

    pub fn load_payload_by_hash(&self, hash: &Hash) -> Result<Vec<u8>> {
        self.load_payload(self.payload_with_hash(hash)?)
    }

    /// The payload's bytes, checked against its hash.
    pub fn load_payload(&self, id: PayloadId) -> Result<Vec<u8>> {
        let sql = "SELECT hash, size, data FROM tape_payloads WHERE id = ? AND data IS NOT NULL";
        let (hash, size, mut data): (Hash, usize, Vec<u8>) =
            (self.row(sql, [id], |row| row.try_into())?).ok_or_else(|| missing(id))?;
        if data.is_empty() && size > 0 {
            data = self.supplied(id, &hash)?;
        }
        let bytes = if data.len() == size {
            Some(data)
        } else if size <= MAX_PAYLOAD {
            zstd::bulk::decompress(&data, size).ok()
        } else {
            None
        };
        bytes
            .filter(|bytes| bytes.len() == size && blake3::hash(bytes) == hash)
            .ok_or_else(|| Error::damaged(format!("payload {id} does not match its hash")))
    }

    /// Each payload's id, and whether it has its bytes.
    pub fn payloads(&self) -> Result<Vec<(PayloadId, bool)>> {
        let sql = "SELECT id, typeof(data) <> 'null' FROM tape_payloads ORDER BY id";
        self.rows(sql, [], |row| row.try_into())
    }

    /// Frees a payload's bytes, and keeps its hash.
    pub fn empty_payload(&self, id: PayloadId) -> Result<()> {
        let sql = "UPDATE tape_payloads SET data = NULL WHERE id = ?";
        self.execute(sql, [id]).map(drop)
    }

    pub fn delete_payload(&self, id: PayloadId) -> Result<()> {
        let sql = "DELETE FROM tape_payloads WHERE id = ?";
        self.execute(sql, [id]).map(drop)
    }
}

impl Block {
    pub(super) fn prepare(&self, packs: bool) -> &(Hash, Option<Packed>) {
        let work = |bytes| (blake3::hash(bytes).into(), packs.then(|| compress(bytes)));
        self.prepared.get_or_init(|| work(self.bytes()))
    }
}

/// Hashes the blocks, and marks those as saved that are payloads already.
pub(super) fn recognize<'a>(
    connection: &Connection,
    blocks: impl Iterator<Item = &'a Block>,
) -> Result<()> {
    let mut find = connection.prepare_cached(FIND).map_err(failure)?;
    for block in blocks {
        let &(hash, _) = block.prepare(false);
        let found = find.query_row([hash], |row| row.get(0)).optional();
        if let Some(id) = found.map_err(failure)? {
            block.saved_as.get_or_init(|| (id, hash));
        }
    }
    Ok(())
}

fn compress(bytes: &[u8]) -> Packed {
    if bytes.len() < WORTH_COMPRESSING {
        return None;
    }
    COMPRESSOR
        .with_borrow_mut(|compressor| compressor.as_mut()?.compress(bytes).ok())
        .filter(|packed| packed.len() < bytes.len())
}

fn missing(id: PayloadId) -> Error {
    Error::damaged(format!("payload {id} is missing"))
}
