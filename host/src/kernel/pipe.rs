//! Pipes between a run's processes, with or without a name.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use super::descriptors::{Object, Open, Shared};
use super::{Charge, Holder, Kernel, OpenFlags, Reply};
use crate::store::{Data, Ino, length_through};
use crate::vfs::{Errno, Fallible, require};

/// Linux's size, on which scripts depend more than they know.
const CAPACITY: usize = 64 << 10;
/// A write up to this size is never split, as POSIX promises.
const ATOMIC_WRITE: usize = 4096;

pub(super) struct Pipe {
    pub id: u64,
    bytes: VecDeque<u8>,
    readers: Ends,
    writers: Ends,
    charge: Charge,
}

#[derive(Default)]
struct Ends {
    open: u32,
    ever_opened: u64,
}

/// An end of a named pipe that waits for the other. It counts as open meanwhile, as on Linux, which
/// is how the two find each other.
pub(super) struct Opening {
    pub end: Shared,
    /// How often the other end had been opened when the wait began.
    peers_before: u64,
}

impl Pipe {
    pub fn has_reader(&self) -> bool {
        self.readers.open > 0
    }

    pub fn has_writer(&self) -> bool {
        self.writers.open > 0
    }

    fn peers(&self, of_reader: bool) -> &Ends {
        if of_reader {
            &self.writers
        } else {
            &self.readers
        }
    }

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
        self.charge.set(self.bytes.capacity());
    }

    pub fn read(&mut self, len: usize, until: Option<u8>) -> Data {
        let (front, back) = self.bytes.as_slices();
        let wanted = until.map_or(len, |delimiter| length_through([front, back], delimiter));
        dequeue(&mut self.bytes, len.min(wanted))
    }

    /// Closes an end. Returns the pipe's id if it was the last, and bytes are lost with it.
    pub fn close(&mut self, end: &Open) -> Option<u64> {
        self.readers.open -= u32::from(end.read);
        self.writers.open -= u32::from(end.write);
        (!self.has_reader() && !self.has_writer() && self.unread() > 0).then_some(self.id)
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
        self.require_descriptors(2)?;
        let pipe = self.new_pipe();
        let [reader, writer] = [true, false].map(|reads| {
            let end = self.open_end(&pipe, reads, !reads);
            self.current.descriptors.insert(end)
        });
        Ok(Reply::Fds(reader, writer))
    }

    /// Opens a named pipe. If that must wait for the other end, the process holds it as `opening`.
    pub(super) fn open_fifo(&mut self, ino: Ino, flags: OpenFlags) -> Fallible<Shared> {
        require(flags.read || flags.write, Errno::Invalid)?;
        self.fifos.retain(|_, pipe| pipe.strong_count() > 0);
        let pipe = self
            .fifos
            .get(&ino)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| self.new_pipe());
        self.fifos.insert(ino, Rc::downgrade(&pipe));
        require(
            flags.read || !flags.status.nonblocking || pipe.borrow().has_reader(),
            Errno::NoDevice,
        )?;
        let end = self.open_end(&pipe, flags.read, flags.write);
        end.borrow_mut().status = flags.status;
        let pipe = pipe.borrow();
        let peers = pipe.peers(flags.read);
        if peers.open == 0 && !flags.status.nonblocking {
            let peers_before = peers.ever_opened;
            self.current.opening = Some(Opening {
                end: end.clone(),
                peers_before,
            });
        }
        Ok(end)
    }

    fn new_pipe(&mut self) -> Rc<RefCell<Pipe>> {
        self.last_pipe += 1;
        Rc::new(RefCell::new(Pipe {
            id: self.last_pipe,
            bytes: VecDeque::new(),
            readers: Ends::default(),
            writers: Ends::default(),
            charge: self.account.charge(Holder::Host, 0),
        }))
    }

    fn open_end(&mut self, shared: &Rc<RefCell<Pipe>>, read: bool, write: bool) -> Shared {
        let pipe = &mut *shared.borrow_mut();
        for (ends, opens) in [(&mut pipe.readers, read), (&mut pipe.writers, write)] {
            ends.open += u32::from(opens);
            ends.ever_opened += u64::from(opens);
        }
        self.notes.pipe = Some(pipe.id);
        self.share(Open::new(Object::Pipe(shared.clone()), read, write))
    }
}

impl Opening {
    /// Whether the other end has been opened, even if it was closed again.
    pub fn has_met_peer(&self) -> bool {
        let end = self.end.borrow();
        matches!(&end.object, Object::Pipe(pipe) if pipe.borrow().peers(end.read).ever_opened > self.peers_before)
    }
}
