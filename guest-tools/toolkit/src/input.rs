use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::os::fd::{AsRawFd, RawFd};

use crate::output::{BUFFER_BYTES, Standard, Stdout};

/// A file or standard input, read in blocks and lent out by the line.
pub struct Input {
    /// None for standard input.
    file: Option<File>,
    buffer: Vec<u8>,
    start: usize,
    /// Whether a short read is the last, as in a regular file.
    reads_in_full: bool,
    at_end: bool,
}

impl Input {
    /// `-` is standard input.
    pub fn open(name: &[u8]) -> io::Result<Self> {
        match name {
            b"-" => Ok(Self::stdin()),
            _ => File::open(crate::path(name)).map(Self::from),
        }
    }

    /// For a file that is known to be regular, which spares the call that would confirm its end.
    pub fn regular(file: File) -> Self {
        Self {
            reads_in_full: true,
            ..file.into()
        }
    }

    pub fn stdin() -> Self {
        Self {
            file: None,
            buffer: Vec::new(),
            start: 0,
            reads_in_full: false,
            at_end: false,
        }
    }

    /// The next line, with its delimiter unless the input ends without one.
    #[inline]
    pub fn line(&mut self, delimiter: u8) -> io::Result<Option<&[u8]>> {
        let mut searched = 0;
        let length = loop {
            if let Some(at) = memchr::memchr(delimiter, &self.buffered()[searched..]) {
                break searched + at + 1;
            }
            searched = self.buffered().len();
            if !self.read_more()? {
                break searched;
            }
        };
        self.start += length;
        Ok((length > 0).then(|| &self.buffer[self.start - length..self.start]))
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Adds to [`Input::buffered`]. Returns false at the end of the input.
    pub fn read_more(&mut self) -> io::Result<bool> {
        if self.at_end {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        if self.file.is_none() {
            // Whoever feeds us may be waiting for our answer to the last line.
            Stdout.flush()?;
        }
        let file = self.file.as_ref().map_or(0, File::as_raw_fd);
        let count = append_from(file, &mut self.buffer, BUFFER_BYTES)?;
        self.at_end = count == 0 || (self.reads_in_full && count < BUFFER_BYTES);
        Ok(count > 0)
    }
}

impl From<File> for Input {
    fn from(file: File) -> Self {
        Self {
            file: Some(file),
            ..Self::stdin()
        }
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.buffered().is_empty() {
            self.read_more()?;
        }
        Ok(self.buffered())
    }

    fn consume(&mut self, count: usize) {
        self.start = (self.start + count).min(self.buffer.len());
    }
}

/// Adds at most `limit` bytes to `bytes` in one call, and returns how many.
///
/// The memory is not cleared first, since a new process pays for each page that it touches.
pub fn append_from(file: RawFd, bytes: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
    bytes.reserve(limit);
    let room = bytes.spare_capacity_mut().as_mut_ptr();
    // SAFETY: there is room for `limit` bytes.
    let count = unsafe { libc::read(file, room.cast(), limit) };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    // SAFETY: the host has filled that many.
    unsafe { bytes.set_len(bytes.len() + count) };
    Ok(count)
}

/// Leaves the last `count` bytes that were read to the next reader of standard input.
pub fn unread_stdin(count: u64) {
    if count > 0 {
        // A pipe cannot give them back, and POSIX does not expect it to.
        let _ = Standard(0).file().seek_relative(-count.cast_signed());
    }
}
