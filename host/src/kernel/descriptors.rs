//! Descriptors, and the open files that they share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::pipe::Pipe;
use super::{Charge, Description, Fd, Holder, Kernel, MAX_DESCRIPTORS, Reply, Status, Stream};
use crate::error::Result;
use crate::store::{Entry, Kind};
use crate::vfs::{Builtin, Device, Errno, Fallible, Located, Node, require, shown};

/// Where every process finds `/`.
pub(crate) const ROOT_FD: Fd = 3;
/// Where a process finds what it was given as number 3, since `/` is there. Nothing else gets
/// a number so high, under any limit.
const DISPLACED_FD: Fd = 2 * MAX_DESCRIPTORS as Fd;
/// What the host keeps for an open file, and for an entry of a listing, beyond their names.
const OPEN_BYTES: usize = 256;
pub(super) const ENTRY_BYTES: usize = 64;

pub(super) type Shared = Rc<RefCell<Open>>;

/// An open file: what `dup` and inheritance share.
pub(super) struct Open {
    pub object: Object,
    pub read: bool,
    pub write: bool,
    pub status: Status,
    pub position: u64,
    /// Whether closing it may send it to a served mount.
    pub may_send: bool,
    charge: Option<Charge>,
}

pub(super) enum Object {
    File(Located),
    Directory {
        dir: Located,
        /// As it stood when reading began, so that changes cannot shift the entries still to come.
        listing: Vec<Entry>,
        is_preopen: bool,
    },
    Device(Device, Located),
    Stream(Stream),
    Pipe(Rc<RefCell<Pipe>>),
}

impl Open {
    pub fn new(object: Object, read: bool, write: bool) -> Self {
        Self {
            object,
            read,
            write,
            status: Status::default(),
            position: 0,
            may_send: false,
            charge: None,
        }
    }

    /// Counts the path and the listing, as they are now, towards the run's memory.
    pub fn recharge(&mut self) {
        let mut bytes = OPEN_BYTES + self.located().map_or(0, |file| file.path.capacity());
        if let Object::Directory { listing, .. } = &self.object {
            let entries = listing.iter().map(|entry| entry.0.len() + ENTRY_BYTES);
            bytes += entries.sum::<usize>();
        }
        self.charge.iter_mut().for_each(|charge| charge.set(bytes));
    }

    pub fn located(&self) -> Option<&Located> {
        match &self.object {
            Object::File(file) | Object::Directory { dir: file, .. } | Object::Device(_, file) => {
                Some(file)
            }
            Object::Stream(_) | Object::Pipe(_) => None,
        }
    }
}

#[derive(Clone)]
struct Slot {
    open: Shared,
    /// Whether the process was started with it.
    given: bool,
}

#[derive(Clone, Default)]
pub(super) struct Table(BTreeMap<Fd, Slot>);

impl Table {
    pub fn get(&self, fd: Fd) -> Result<&Shared, Errno> {
        self.0
            .get(&fd)
            .map(|slot| &slot.open)
            .ok_or(Errno::BadDescriptor)
    }

    /// What `/dev/fd/NUMBER` stands for.
    pub fn numbered(&self, number: u32) -> Result<Shared, Errno> {
        self.get(fd_for(number))
            .cloned()
            .map_err(|_| Errno::NoEntry)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The caller has checked for room.
    pub fn insert(&mut self, open: Shared) -> Fd {
        let mut fd = ROOT_FD;
        for (&taken, _) in self.0.range(ROOT_FD..) {
            if taken != fd {
                break;
            }
            fd += 1;
        }
        self.0.insert(fd, Slot { open, given: false });
        fd
    }

    pub fn remove(&mut self, fd: Fd) -> Result<Shared, Errno> {
        self.0
            .remove(&fd)
            .map(|slot| slot.open)
            .ok_or(Errno::BadDescriptor)
    }

    /// Removes the descriptors of the chosen files, and returns them.
    pub fn extract(&mut self, is_chosen: impl Fn(&Shared) -> bool) -> Self {
        Self((self.0.extract_if(.., |_, slot| is_chosen(&slot.open))).collect())
    }

    /// The caller has checked that `fd` is free.
    pub fn put(&mut self, fd: Fd, open: Shared) {
        self.0.insert(fd, Slot { open, given: false });
    }

    pub fn files(&self) -> impl Iterator<Item = &Shared> {
        self.0.values().map(|slot| &slot.open)
    }

    /// The number and descriptor of each file that the process was started with.
    pub fn given(&self) -> Vec<(u32, Fd)> {
        let given = self.0.iter().filter(|(_, slot)| slot.given);
        given
            .map(|(&fd, _)| (if fd == DISPLACED_FD { ROOT_FD } else { fd }, fd))
            .collect()
    }
}

fn fd_for(number: u32) -> Fd {
    if number == ROOT_FD {
        DISPLACED_FD
    } else {
        number
    }
}

impl Kernel<'_> {
    /// The open file behind a descriptor, noted as what the call is about.
    pub(super) fn opened(&mut self, fd: Fd) -> Result<Shared, Errno> {
        let shared = self.current.descriptors.get(fd)?.clone();
        let open = shared.borrow();
        self.notes.path = open.located().map(|file| shown(&file.path).to_owned());
        match &open.object {
            Object::Stream(stream) => self.notes.stream = Some(*stream),
            Object::Pipe(pipe) => self.notes.pipe = Some(pipe.borrow().id),
            _ => {}
        }
        drop(open);
        Ok(shared)
    }

    pub(super) fn share(&mut self, mut open: Open) -> Shared {
        open.charge = Some(self.account.charge(Holder::Host, 0));
        open.recharge();
        if let Some(file) = open.located() {
            self.vfs.hold(file.node);
        }
        Rc::new(RefCell::new(open))
    }

    /// Lets go of an open file, and closes it if no other descriptor has it.
    pub(super) fn release(&mut self, shared: Shared) -> Result<()> {
        let Some(open) = Rc::into_inner(shared).map(RefCell::into_inner) else {
            return Ok(());
        };
        if let Object::Pipe(pipe) = &open.object {
            self.notes.dropped.extend(pipe.borrow_mut().close(&open));
        }
        match open.located().map(|file| self.vfs.release(file.node)) {
            Some(Err(crate::vfs::Fault::Host(error))) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn release_all(&mut self, table: Table) -> Result<()> {
        table
            .0
            .into_values()
            .try_for_each(|slot| self.release(slot.open))
    }

    pub(super) fn standard_streams(&mut self) -> Vec<(u32, Shared)> {
        let stdin = if self.stdio.has_input() {
            Object::Stream(Stream::Stdin)
        } else {
            let null = Located {
                node: Node::Builtin(Builtin::Device(Device::Null)),
                path: "/dev/null".into(),
            };
            Object::Device(Device::Null, null)
        };
        let output = |stream| Open::new(Object::Stream(stream), false, true);
        let streams = [
            Open::new(stdin, true, false),
            output(Stream::Stdout),
            output(Stream::Stderr),
        ];
        (0..).zip(streams.map(|open| self.share(open))).collect()
    }

    /// The descriptors of a program that starts: the numbered files, and `/`.
    pub(super) fn fresh_table(&mut self, numbered: Vec<(u32, Shared)>) -> Table {
        let slots = numbered
            .into_iter()
            .map(|(number, open)| (fd_for(number), Slot { open, given: true }));
        let mut table = Table(slots.collect());
        if self.has_files {
            let root = Object::Directory {
                dir: self.vfs.root().clone(),
                listing: Vec::new(),
                is_preopen: true,
            };
            table.insert(self.share(Open::new(root, true, false)));
        }
        table
    }

    pub(super) fn preopen(&mut self, fd: Fd) -> Fallible<Reply> {
        match self.opened(fd)?.borrow().object {
            Object::Directory {
                is_preopen: true, ..
            } => Ok(Reply::Path("/".into())),
            _ => Err(Errno::BadDescriptor.into()),
        }
    }

    pub(super) fn close(&mut self, fd: Fd) -> Fallible<()> {
        self.opened(fd)?;
        let open = self.current.descriptors.remove(fd)?;
        Ok(self.release(open)?)
    }

    pub(super) fn renumber(&mut self, fd: Fd, to: Fd) -> Fallible<()> {
        self.opened(fd)?;
        let table = &mut self.current.descriptors;
        table.get(to)?;
        if fd != to {
            let moved = table.remove(fd)?;
            let slot = table.0.get_mut(&to).ok_or(Errno::BadDescriptor)?;
            let replaced = std::mem::replace(&mut slot.open, moved);
            self.release(replaced)?;
        }
        Ok(())
    }

    pub(super) fn duplicate(&mut self, fd: Fd) -> Fallible<Fd> {
        let open = self.opened(fd)?;
        self.require_descriptors(1)?;
        Ok(self.current.descriptors.insert(open))
    }

    pub(super) fn describe(&mut self, fd: Fd) -> Fallible<Description> {
        let shared = self.opened(fd)?;
        let open = shared.borrow();
        Ok(Description {
            kind: self.kind(&open),
            read: open.read,
            write: open.write,
            status: open.status,
            terminal: matches!(open.object, Object::Stream(stream) if self.stdio.is_terminal(stream)),
        })
    }

    pub(super) fn kind(&self, open: &Open) -> Kind {
        match open.object {
            Object::File(_) => Kind::File,
            Object::Directory { .. } => Kind::Directory,
            Object::Device(..) => Kind::CharacterDevice,
            Object::Stream(stream) if self.stdio.is_terminal(stream) => Kind::CharacterDevice,
            Object::Stream(_) | Object::Pipe(_) => Kind::Fifo,
        }
    }

    pub(super) fn set_flags(&mut self, fd: Fd, status: Status) -> Fallible<()> {
        self.opened(fd)?.borrow_mut().status = status;
        Ok(())
    }

    /// Fails with `errno` for a stream or a pipe.
    pub(super) fn require_file(&mut self, fd: Fd, errno: Errno) -> Fallible<()> {
        Ok(require(
            self.opened(fd)?.borrow().located().is_some(),
            errno,
        )?)
    }
}
