//! Random bytes for guests.

use super::MAX_TRANSFER;
use crate::error::{OnHost, Result};
use crate::store::Data;

const LARGEST_POOL: usize = 64 << 10;

/// Draws ahead by as much as has been used, so that many small draws share one payload and a single
/// draw keeps no more than itself.
#[derive(Default)]
pub(super) struct RandomPool {
    pool: Data,
    drawn: usize,
}

impl RandomPool {
    pub fn draw(&mut self, len: usize) -> Result<Data> {
        let len = len.min(MAX_TRANSFER);
        if self.pool.len < len {
            self.pool = Data::new(fresh_bytes(len.max(self.drawn))?);
        }
        self.drawn = (self.drawn + len).min(LARGEST_POOL);
        Ok(self.pool.take(len))
    }
}

pub(super) fn fresh_bytes(len: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; len];
    (getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string())))
        .on_host("the source of random bytes")?;
    Ok(bytes)
}
