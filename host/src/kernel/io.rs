//! Reading, writing and seeking through a descriptor.

use super::descriptors::{ENTRY_BYTES, Object, Open};
use super::{
    Attempt, Blocked, Fd, Holder, Kernel, Limit, MAX_TRANSFER, Place, Read, Reply, Stream, Whence,
    entry_size, signals,
};
use crate::store::{Data, Entry, Kind};
use crate::vfs::{Device, Errno, Fallible, Fault, Located, Node, require};

/// Larger reads of `/dev/zero` repeat one payload of this size.
const ZERO_BLOCK: usize = 64 << 10;
/// How far one read of a device looks for a delimiter.
const DEVICE_LINE: usize = 1024;
/// A name in the store has a row and two index entries, so a listing cannot take more than this.
const LISTING_PER_STORED_BYTE: u64 = 4;

impl Kernel<'_> {
    pub(super) fn read(&mut self, read: Read) -> Attempt {
        let shared = self.opened(read.fd)?;
        let open = &mut *shared.borrow_mut();
        check_offset(open, read.offset)?;
        require(open.read, Errno::BadDescriptor)?;
        let len = read.len.min(MAX_TRANSFER);
        let data = match &open.object {
            Object::Directory { .. } => return Err(Errno::IsDirectory.into()),
            _ if len == 0 => Ok(Data::default()),
            Object::File(file) => {
                let offset = read.offset.unwrap_or(open.position);
                let data = match read.until {
                    Some(delimiter) => self.vfs.read_until(file.node, offset, len, delimiter)?,
                    None => self.vfs.read(file.node, offset, len)?,
                };
                if read.offset.is_none() {
                    open.position += data.len as u64;
                }
                Ok(data)
            }
            Object::Device(device, _) => Ok(self.read_device(*device, len, read.until)?),
            Object::Stream(_) => self.stdio.read(len, read.until)?.ok_or(Blocked::ON_HOST),
            Object::Pipe(pipe) => match &mut *pipe.borrow_mut() {
                pipe if pipe.unread() == 0 && pipe.has_writer() => Err(Blocked::default()),
                pipe => Ok(pipe.read(len, read.until)),
            },
        };
        unless_nonblocking(
            data.map(Reply::Data),
            open.status.nonblocking || read.nonblocking,
        )
    }

    fn read_device(&mut self, device: Device, len: usize, until: Option<u8>) -> Fallible<Data> {
        let len = if until.is_some() {
            len.min(DEVICE_LINE)
        } else {
            len
        };
        let mut data = match device {
            Device::Null => return Ok(Data::default()),
            Device::Zero | Device::Full => Data::zeros(len, ZERO_BLOCK),
            Device::Random => self.random.draw(len)?,
        };
        Ok(match until {
            Some(delimiter) => data.take(data.length_through(delimiter)),
            None => data,
        })
    }

    pub(super) fn write(&mut self, fd: Fd, place: Place, bytes: &[u8]) -> Attempt {
        let shared = self.opened(fd)?;
        let open = &mut *shared.borrow_mut();
        let offset = if let Place::Offset(offset) = place {
            Some(offset)
        } else {
            None
        };
        check_offset(open, offset)?;
        require(open.write, Errno::BadDescriptor)?;
        let written = match &open.object {
            _ if bytes.is_empty() => Ok(0),
            Object::File(file) => {
                // As on Linux, appending outranks even an explicit offset.
                let start = match open.status.append || place == Place::End {
                    true => self.vfs.inode(file.node)?.size,
                    false => offset.unwrap_or(open.position),
                };
                self.current.dealings.has_written |= open.may_send;
                self.write_file(file.node, start, bytes)?;
                if place == Place::Position {
                    open.position = start + bytes.len() as u64;
                }
                Ok(bytes.len())
            }
            Object::Directory { .. } => return Err(Errno::BadDescriptor.into()),
            Object::Device(Device::Full, _) => return Err(Errno::NoSpace.into()),
            Object::Device(..) => Ok(bytes.len()),
            Object::Stream(stream) => {
                self.require_store(bytes.len() as u64)?;
                self.write_stream(*stream, bytes)?
            }
            Object::Pipe(pipe) => {
                let pipe = &mut *pipe.borrow_mut();
                if !pipe.has_reader() {
                    return Err(self.broken_pipe());
                }
                let room = pipe.room_for(bytes.len()).ok_or(Blocked::default());
                room.inspect(|&room| pipe.write(&bytes[..room]))
            }
        };
        unless_nonblocking(written.map(Reply::Written), open.status.nonblocking)
    }

    /// Writes as much as the limit on output allows. If that is not all, the run stops.
    fn write_stream(&mut self, stream: Stream, bytes: &[u8]) -> Fallible<Result<usize, Blocked>> {
        let allowed = self.stdio.allowance(stream, self.account.budget());
        let part = &bytes[..allowed.min(bytes.len() as u64) as usize];
        if !part.is_empty() {
            match self.stdio.write(stream, part) {
                Ok(true) => {}
                Ok(false) => return Ok(Err(Blocked::ON_HOST)),
                Err(Errno::BrokenPipe) => return Err(self.broken_pipe()),
                Err(errno) => return Err(errno.into()),
            }
        }
        if part.len() < bytes.len() {
            self.account.reach(Limit::Output);
        }
        require(!part.is_empty(), Errno::FileTooLarge)?;
        Ok(Ok(part.len()))
    }

    fn broken_pipe(&mut self) -> Fault {
        self.deliver(self.current.pid, signals::PIPE);
        Errno::BrokenPipe.into()
    }

    pub(super) fn seek(&mut self, fd: Fd, offset: i64, whence: Whence) -> Fallible<u64> {
        let shared = self.opened(fd)?;
        let open = &mut *shared.borrow_mut();
        let file = match &open.object {
            Object::File(file) => file.node,
            Object::Device(..) => return Ok(0),
            Object::Directory { .. } => return Err(Errno::IsDirectory.into()),
            Object::Stream(_) | Object::Pipe(_) => return Err(Errno::IllegalSeek.into()),
        };
        let origin = match whence {
            Whence::Start => 0,
            Whence::Current => open.position,
            Whence::End => self.vfs.inode(file)?.size,
        };
        open.position = check_position(origin.checked_add_signed(offset))?;
        Ok(open.position)
    }

    pub(super) fn allocate(&mut self, fd: Fd, offset: u64, len: u64) -> Fallible<()> {
        let file = self.writable_file(fd, Errno::BadDescriptor)?;
        require(len > 0, Errno::Invalid)?;
        let end = offset.checked_add(len).ok_or(Errno::FileTooLarge)?;
        if end > self.vfs.inode(file)?.size {
            self.resize(file, end)?;
        }
        Ok(())
    }

    pub(super) fn truncate(&mut self, fd: Fd, size: u64) -> Fallible<()> {
        let file = self.writable_file(fd, Errno::Invalid)?;
        self.resize(file, check_position(Some(size))?)
    }

    fn writable_file(&mut self, fd: Fd, otherwise: Errno) -> Result<Node, Errno> {
        match &*self.opened(fd)?.borrow() {
            Open {
                object: Object::File(file),
                write: true,
                ..
            } => Ok(file.node),
            _ => Err(otherwise),
        }
    }

    pub(super) fn read_directory(
        &mut self,
        fd: Fd,
        cookie: u64,
        room: usize,
    ) -> Fallible<Vec<Entry>> {
        let shared = self.opened(fd)?;
        let open = &mut *shared.borrow_mut();
        if let Object::Directory { dir, listing, .. } = &mut open.object
            && (cookie == 0 || listing.is_empty())
        {
            *listing = self.list(dir)?;
            open.recharge();
        }
        let Object::Directory { listing, .. } = &open.object else {
            return Err(Errno::NotDirectory.into());
        };
        let mut used = 0;
        let fits = |entry: &&Entry| {
            let before = used;
            used += entry_size(entry);
            before < room
        };
        let rest = usize::try_from(cookie)
            .ok()
            .and_then(|first| listing.get(first..));
        Ok(rest
            .unwrap_or_default()
            .iter()
            .take_while(fits)
            .cloned()
            .collect())
    }

    /// Stops the run, in place of a call that would need more memory than it has left.
    pub(super) fn out_of_memory(&self) -> Fault {
        self.account.reach(Limit::Memory);
        Errno::NoSpace.into()
    }

    fn list(&mut self, dir: &Located) -> Fallible<Vec<Entry>> {
        if self.vfs.is_removed(dir.node)? {
            return Ok(Vec::new());
        }
        let room = self.account.room(Holder::Host);
        if let Node::Stored(ino) = dir.node
            && self.growth.store_at_most() > room / LISTING_PER_STORED_BYTE
            && self.vfs.listing_size(ino, ENTRY_BYTES)? > room
        {
            return Err(self.out_of_memory());
        }
        let parent = self.vfs.parent(dir)?;
        let mut listing = vec![
            Entry(".".into(), self.vfs.number(dir.node), Kind::Directory),
            Entry("..".into(), self.vfs.number(parent), Kind::Directory),
        ];
        listing.append(&mut self.vfs.entries(dir)?);
        Ok(listing)
    }
}

fn unless_nonblocking(outcome: Result<Reply, Blocked>, nonblocking: bool) -> Attempt {
    require(outcome.is_ok() || !nonblocking, Errno::Again)?;
    Ok(outcome)
}

fn check_offset(open: &Open, offset: Option<u64>) -> Result<(), Errno> {
    if offset.is_some() {
        check_position(offset)?;
        require(open.located().is_some(), Errno::IllegalSeek)?;
    }
    Ok(())
}

/// Positions are signed on Linux.
fn check_position(position: Option<u64>) -> Result<u64, Errno> {
    position
        .filter(|&position| i64::try_from(position).is_ok())
        .ok_or(Errno::Invalid)
}
