//! A file that a mount has fetched whole.

use std::sync::Arc;

use crate::store::{Block, Data};

#[derive(Default)]
pub(crate) struct Fetched {
    blocks: Vec<Arc<Block>>,
    size: u64,
}

impl Fetched {
    pub fn new(bytes: &[u8]) -> Self {
        let blocks = bytes
            .chunks(Block::SIZE)
            .map(|part| Block::new(part.to_vec()));
        Self {
            blocks: blocks.collect(),
            size: bytes.len() as u64,
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn read(&self, offset: u64, len: usize) -> Data {
        let len = self.size.saturating_sub(offset).min(len as u64) as usize;
        if len == 0 {
            return Data::default();
        }
        let start = offset as usize;
        Data {
            blocks: self.blocks[start / Block::SIZE..(start + len).div_ceil(Block::SIZE)].to_vec(),
            skip: start % Block::SIZE,
            len,
        }
    }
}
