//! One of a run's output streams: the whole, or its two ends.

use serde::Serialize;

use super::budget::Share;
use super::text::{self, Bytes, cost};
use crate::error::Result;
use crate::store::{Db, PayloadId};

/// How far a cut moves to fall between lines.
const LINE_REACH: usize = 400;

#[derive(Default, Serialize)]
pub(super) struct Output {
    /// All the bytes that the run wrote to the stream.
    pub size: u64,
    head: Bytes,
    /// The bytes between the head and the tail.
    pub left_out: u64,
    tail: Bytes,
}

impl Output {
    /// Loads only the payloads at the ends.
    pub fn load(&mut self, db: &Db, payloads: &[PayloadId], share: &mut Share) -> Result<()> {
        let (room, mut payloads) = (share.room(), payloads.iter());
        let front = load_past(db, &mut payloads, room)?.concat();
        let mut back = load_past(db, &mut payloads.by_ref().rev(), room / 2)?;
        back.reverse();
        // Any payloads that were skipped lie in the part of this that does not fit.
        let ends = [front, back.concat()].concat();
        if cost(&ends) <= room {
            self.head = Bytes(ends);
        } else {
            let head = without_last_part(text::head(&ends, room / 2));
            let tail = without_first_part(text::tail(&ends[head.len()..], room / 2));
            self.left_out = self.size.saturating_sub((head.len() + tail.len()) as u64);
            (self.head, self.tail) = (Bytes(head.into()), Bytes(tail.into()));
        }
        share.take(cost(&self.head.0) + cost(&self.tail.0));
        Ok(())
    }
}

/// Loads payloads until they have more than `bytes` together.
fn load_past<'a>(
    db: &Db,
    payloads: &mut impl Iterator<Item = &'a PayloadId>,
    bytes: usize,
) -> Result<Vec<Vec<u8>>> {
    let (mut blocks, mut size) = (Vec::new(), 0);
    while size <= bytes
        && let Some(&id) = payloads.next()
    {
        let block = db.load_payload(id)?;
        size += block.len();
        blocks.push(block);
    }
    Ok(blocks)
}

fn without_last_part(bytes: &[u8]) -> &[u8] {
    let mut near_end = bytes.iter().rev().take(LINE_REACH);
    let part = near_end.position(|&byte| byte == b'\n').unwrap_or(0);
    &bytes[..bytes.len() - part]
}

fn without_first_part(bytes: &[u8]) -> &[u8] {
    let mut near_start = bytes.iter().take(LINE_REACH);
    let newline = near_start.position(|&byte| byte == b'\n');
    &bytes[newline.map_or(0, |at| at + 1)..]
}
