//! Pipes between a run's processes.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::descriptors::{Object, Open};
use super::{Kernel, Reply};
use crate::store::{Data, length_through};
use crate::vfs::Fallible;

/// Linux's size, on which scripts depend more than they know.
const CAPACITY: usize = 64 << 10;
/// A write up to this size is never split, as POSIX promises.
const ATOMIC_WRITE: usize = 4096;

pub(super) struct Pipe {
    pub id: u64,
    bytes: VecDeque<u8>,
    pub has_reader: bool,
    pub has_writer: bool,
}

impl Pipe {
    pub fn unread(&self) -> usize {
        self.bytes.len()
    }

    /// How much a write of `len` bytes may put in now, unless it must wait.
    pub fn room_for(&self, len: usize) -> Option<usize> {
        let room = CAPACITY - self.bytes.len();
        (room >= len.min(ATOMIC_WRITE)).then_some(room.min(len))
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    pub fn read(&mut self, len: usize, until: Option<u8>) -> Data {
        let (front, back) = self.bytes.as_slices();
        let wanted = until.map_or(len, |delimiter| length_through([front, back], delimiter));
        dequeue(&mut self.bytes, len.min(wanted))
    }

    /// Closes one end. Returns the pipe's id if that loses bytes.
    pub fn close(&mut self, is_reader: bool) -> Option<u64> {
        if !is_reader {
            self.has_writer = false;
            return None;
        }
        self.has_reader = false;
        (!std::mem::take(&mut self.bytes).is_empty()).then_some(self.id)
    }
}

/// Removes up to `len` bytes from the front.
pub(crate) fn dequeue(queue: &mut VecDeque<u8>, len: usize) -> Data {
    let (front, back) = queue.as_slices();
    let front = &front[..len.min(front.len())];
    let bytes = [front, &back[..(len - front.len()).min(back.len())]].concat();
    queue.drain(..bytes.len());
    Data::new(bytes)
}

impl Kernel<'_> {
    pub(super) fn pipe(&mut self) -> Fallible<Reply> {
        self.current.descriptors.require_room(2)?;
        self.last_pipe += 1;
        self.notes.pipe = Some(self.last_pipe);
        let pipe = Rc::new(RefCell::new(Pipe {
            id: self.last_pipe,
            bytes: VecDeque::new(),
            has_reader: true,
            has_writer: true,
        }));
        let [reader, writer] = [true, false].map(|reads| {
            let end = self.share(Open::new(Object::Pipe(pipe.clone()), reads, !reads));
            self.current.descriptors.insert(end)
        });
        Ok(Reply::Fds(reader, writer))
    }
}
