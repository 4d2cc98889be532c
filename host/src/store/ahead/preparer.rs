//! A thread that hashes blocks for the tape, and compresses those that are likely to be new payloads.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use crate::store::Block;

const MOST_WAITING_LOADS: usize = 8;

pub(super) struct Preparer(SyncSender<(Vec<Arc<Block>>, bool)>);

impl Preparer {
    pub fn start() -> Self {
        let (sender, loads) = mpsc::sync_channel::<(Vec<Arc<Block>>, _)>(MOST_WAITING_LOADS);
        let _ = thread::Builder::new().spawn(|| {
            for (blocks, packs) in loads {
                // From the far end, so that it meets the reader only once.
                (blocks.iter().rev()).for_each(|block| _ = block.prepare(packs));
            }
        });
        Self(sender)
    }

    /// Whatever the thread does not get to is done when the block is saved.
    pub fn offer(&self, blocks: Vec<Arc<Block>>, are_likely_new: bool) {
        let _ = self.0.try_send((blocks, are_likely_new));
    }
}
