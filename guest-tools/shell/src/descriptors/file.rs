//! An open file, which any number of the script's descriptors may share.

use std::cell::{Cell, OnceCell};
use std::fs;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;
use std::time::Duration;

use tapebox_sys::Status;

use super::PIPE_CAPACITY;
use crate::refusals;
use crate::text::Bytes;

pub struct File {
    file: ManuallyDrop<fs::File>,
    /// Whether the shell opened it by name, and so may be the last to close it.
    pub(super) is_named: bool,
    /// Whether a write has succeeded. Until then writes are not buffered, so that errors show.
    pub(super) writable: Cell<bool>,
    /// The device and inode of a regular file, once somebody has asked.
    identity: OnceCell<Option<(u64, u64)>>,
}

pub fn os_error(errno: i32) -> io::Error {
    io::Error::from_raw_os_error(errno)
}

pub fn path(bytes: &[u8]) -> io::Result<&str> {
    match bytes {
        [] => Err(os_error(libc::ENOENT)),
        _ => str::from_utf8(bytes).map_err(|_| os_error(libc::EILSEQ)),
    }
}

/// The end to read from, then the end to write to.
pub fn pipe() -> io::Result<(Rc<File>, Rc<File>)> {
    let (reader, writer) = tapebox_process::pipe()?;
    let writer = File::new(writer);
    writer.writable.set(true);
    Ok((File::new(reader), writer))
}

impl File {
    pub(super) fn new(file: fs::File) -> Rc<Self> {
        Self::with(file, false)
    }

    pub(super) fn with(file: fs::File, is_named: bool) -> Rc<Self> {
        Rc::new(Self {
            file: ManuallyDrop::new(file),
            is_named,
            writable: Cell::new(false),
            identity: OnceCell::new(),
        })
    }

    pub fn raw(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub(super) fn identity(&self) -> Option<(u64, u64)> {
        *self.identity.get_or_init(|| {
            let status = tapebox_sys::status_of(self.raw())
                .ok()
                .filter(Status::is_file)?;
            Some((status.device, status.inode))
        })
    }

    pub fn may_block(&self) -> bool {
        self.identity().is_none()
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    pub fn read_until(&self, delimiter: u8, limit: usize) -> io::Result<Bytes> {
        tapebox_process::read_until(self.raw(), delimiter, limit)
    }

    pub fn read_to_end(&self) -> io::Result<Bytes> {
        let mut text = Vec::new();
        while self.read_more(&mut text)? {}
        Ok(text)
    }

    /// Adds one read to `text`, and tells whether there may be more.
    pub fn read_more(&self, text: &mut Bytes) -> io::Result<bool> {
        let start = text.len();
        // A small first read keeps the heap, which every fork copies, small.
        let most = if start < PIPE_CAPACITY * 4 || self.may_block() {
            PIPE_CAPACITY
        } else {
            1 << 20
        };
        text.resize(start + (start * 3).clamp(4096, most), 0);
        let count = (&*self.file).read(&mut text[start..]);
        text.truncate(start + count.as_ref().unwrap_or(&0));
        Ok(count? > 0)
    }

    pub fn write(&self, text: &[u8]) -> io::Result<()> {
        (&*self.file).write_all(text)
    }

    pub fn rewind(&self) -> io::Result<()> {
        (&*self.file).rewind()
    }

    /// Whether there is input, or its end, before `timeout` passes.
    pub fn is_readable_within(&self, timeout: Duration) -> bool {
        let mut request = libc::pollfd {
            fd: self.raw(),
            events: libc::POLLIN,
            revents: 0,
        };
        let milliseconds = i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX);
        // SAFETY: the pointer is to one valid `pollfd`.
        unsafe { libc::poll(&raw mut request, 1, milliseconds) != 0 }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this file's, and `ManuallyDrop` keeps it from a second close.
        if unsafe { libc::close(self.raw()) } != 0 {
            refusals::collect();
        }
    }
}
