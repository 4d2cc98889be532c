//! Bytes on their way to a guest, shared so that many small reads of one chunk make one payload.

use std::sync::{Arc, OnceLock};

use super::payloads::{Hash, Packed, PayloadId};

/// Bytes that become one payload.
#[derive(Debug, Default)]
pub(crate) struct Block {
    bytes: Vec<u8>,
    pub(super) saved_as: OnceLock<(PayloadId, Hash)>,
    /// Its hash and perhaps its compressed form, which another thread may have worked out.
    pub(super) prepared: OnceLock<(Hash, Option<Packed>)>,
}

impl Block {
    /// Of the chunks of a new store. Other bytes are cut alike, so that a copy is the same payloads.
    pub const SIZE: usize = 64 << 10;

    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self {
            bytes,
            ..Self::default()
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes for changing. Whoever else holds the block keeps the old ones.
    pub(super) fn edit(self: &mut Arc<Self>) -> &mut Vec<u8> {
        let block = Arc::make_mut(self);
        block.saved_as.take();
        block.prepared.take();
        &mut block.bytes
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        Self {
            bytes: self.bytes.clone(),
            ..Self::default()
        }
    }
}

/// `len` bytes of the blocks laid end to end, from `skip` on.
#[derive(Debug, Default)]
pub(crate) struct Data {
    pub blocks: Vec<Arc<Block>>,
    pub skip: usize,
    pub len: usize,
}

impl Data {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self {
            len: bytes.len(),
            skip: 0,
            blocks: vec![Block::new(bytes)],
        }
    }

    /// `len` zeros, as one block of `block_size` repeated.
    pub fn zeros(len: usize, block_size: usize) -> Self {
        Self {
            blocks: vec![Block::new(vec![0; block_size.min(len)]); len.div_ceil(block_size)],
            skip: 0,
            len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn slices(&self) -> impl Iterator<Item = &[u8]> {
        let (mut skip, mut left) = (self.skip, self.len);
        self.blocks.iter().map(move |block| {
            let bytes = block.bytes().get(skip..).unwrap_or_default();
            let bytes = &bytes[..left.min(bytes.len())];
            skip = skip.saturating_sub(block.bytes().len());
            left -= bytes.len();
            bytes
        })
    }

    /// The most that putting this on the tape adds.
    pub fn unsaved_bytes(&self) -> u64 {
        let unsaved = (self.blocks.iter()).filter(|block| block.saved_as.get().is_none());
        unsaved.map(|block| block.bytes.len() as u64).sum()
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.slices().collect::<Vec<_>>().concat()
    }

    /// How many bytes there are through the first `delimiter`, or in all.
    pub fn length_through(&self, delimiter: u8) -> usize {
        length_through(self.slices(), delimiter)
    }

    /// Removes and returns up to `len` bytes from the front.
    pub fn take(&mut self, len: usize) -> Self {
        let len = len.min(self.len);
        if len == 0 {
            return Self::default();
        }
        let front = Self {
            blocks: self.blocks.clone(),
            skip: self.skip,
            len,
        };
        self.skip += len;
        self.len -= len;
        front
    }
}

/// How many bytes the slices have through the first `delimiter`, or in all.
pub(crate) fn length_through<'a>(
    slices: impl IntoIterator<Item = &'a [u8]>,
    delimiter: u8,
) -> usize {
    let mut length = 0;
    for slice in slices {
        match memchr::memchr(delimiter, slice) {
            Some(at) => return length + at + 1,
            None => length += slice.len(),
        }
    }
    length
}
