//! A replay's pipes. The tape has none of their bytes, so each reader gets what its writer wrote.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::kernel::dequeue;
use crate::store::Data;

/// What a pipe takes beyond its bytes.
const PIPE_BYTES: usize = 128;

/// Those that have unread bytes.
#[derive(Default)]
pub(super) struct Pipes {
    queues: HashMap<u64, VecDeque<u8>>,
    capacity: usize,
}

impl Pipes {
    /// The memory that they take, which a false tape can make as much as it likes.
    pub fn bytes(&self) -> usize {
        self.capacity + self.queues.len() * PIPE_BYTES
    }

    pub fn write(&mut self, pipe: u64, bytes: &[u8]) {
        let queue = self.queues.entry(pipe).or_default();
        self.capacity -= queue.capacity();
        queue.extend(bytes);
        self.capacity += queue.capacity();
    }

    /// Up to `len` bytes.
    pub fn read(&mut self, pipe: u64, len: usize) -> Data {
        let Some(queue) = self.queues.get_mut(&pipe) else {
            return Data::default();
        };
        let data = dequeue(queue, len);
        if queue.is_empty() {
            self.remove(pipe);
        }
        data
    }

    pub fn remove(&mut self, pipe: u64) {
        self.capacity -= self
            .queues
            .remove(&pipe)
            .map_or(0, |queue| queue.capacity());
    }
}
